//! A GeneratingPolicy's `generate`: expressions that call `generator.Apply`.

use std::cell::RefCell;

use super::{Expressions, Roots, compile_as};
use crate::engine::generate::object::{self, Address};
use crate::engine::{Effect, RuleResult, Scope, Verdict};
use crate::expr::cel::{Environment, Host, Program, Type, Val};
use crate::expr::{Eval, Runtime};
use crate::policy::cel::Generation;
use crate::policy::{Invalid, Locate};
use crate::value::ArenaVec;

pub struct Generations(Box<[Program]>);

impl Generations {
    /// Call it before any expression is compiled. A namespaced policy may leave its namespace out.
    pub fn declare(environment: &mut Environment, is_namespaced: bool) -> Result<(), Invalid> {
        let signatures = ["generator.Apply(string, list): bool", "generator.Apply(list): bool"];
        let mut signatures = signatures.into_iter().take(if is_namespaced { 2 } else { 1 });
        signatures.try_for_each(|signature| environment.declare_function(signature)).map_err(Invalid::new)
    }

    pub fn compile(environment: &Environment, written: &[Generation]) -> Result<Self, Invalid> {
        let programs = written.iter().enumerate().map(|(index, it)| {
            compile_as(environment, &it.expression, &Type::BOOL).within("expression").at_index(index)
        });
        programs.collect::<Result<_, _>>().map(Self).within("generate")
    }

    pub fn evaluate<'a>(
        &'a self,
        expressions: &'a Expressions,
        roots: Roots<'a, '_>,
        scope: &Scope<'a>,
        result: &mut RuleResult<'a>,
    ) -> Eval<'a, Verdict<'a>> {
        let generator =
            Generator { roots, scope: *scope, effects: ArenaVec::new_in(scope.rt.arena()).into() };
        let activation = expressions.activate(&generator, scope.rt);
        self.0.iter().try_for_each(|program| activation.holds(program).map(drop))?;
        result.effects = generator.effects.into_inner().into_bump_slice();
        Ok(Verdict::pass("policy evaluated successfully"))
    }
}

/// Collects what is applied, and writes nothing.
struct Generator<'a, 's> {
    roots: Roots<'a, 's>,
    scope: Scope<'a>,
    effects: RefCell<ArenaVec<'a, Effect<'a>>>,
}

impl<'a> Host<'a> for Generator<'a, '_> {
    fn root(&self, name: &str, rt: &Runtime<'a>) -> Eval<'a, Val<'a>> {
        self.roots.root(name, rt)
    }

    fn call(&self, _: &str, arguments: &[Val<'a>], rt: &Runtime<'a>) -> Eval<'a, Val<'a>> {
        let (namespace, objects) = match arguments {
            [namespace, objects] => (namespace.to_json(rt)?.text(), objects),
            [objects] => (self.scope.policy.home().unwrap_or_default(), objects),
            _ => return Err(rt.error(format_args!("generator.Apply takes a namespace and a list"))),
        };
        let (address, given) = (Address { namespace, ..Address::default() }, objects.to_json(rt)?);
        // What `resource.List` gives stands for its items.
        let objects = given
            .items()
            .iter()
            .flat_map(|it| it.field("items").as_array().unwrap_or(std::slice::from_ref(it)));
        for &object in objects {
            rt.spend(16)?;
            let effect = match object.at(&["metadata", "uid"]).text() {
                "" => Some(object::from_data(object, address, &self.scope)?),
                _ => object::from_source(object, address, &self.scope)?,
            };
            self.effects.borrow_mut().extend(effect);
        }
        Ok(Val::Bool(true))
    }
}
