//! The evaluator. Conditions go through [`Node::truth`], which builds no value.

mod build;
mod comprehension;
mod path;

use super::Entries;
use super::error::no_such_overload;
use super::library::{Arguments, Body};
use super::node::{Call, Node, Relation};
use super::signature::MAX_ARGUMENTS;
use super::{Activation, Val};
use crate::expr::{Eval, Fault, Runtime};

/// The variables of the enclosing macros: a list that lives on the call stack.
pub struct Scope<'a, 's> {
    activation: &'s Activation<'a, 's>,
    /// `cel.bind` holds on to an error until its variable is read.
    innermost: Eval<'a, Val<'a>>,
    outer: Option<&'s Scope<'a, 's>>,
}

impl<'a, 's> Scope<'a, 's> {
    #[inline]
    pub fn outermost(activation: &'s Activation<'a, 's>) -> Self {
        Self { activation, innermost: Ok(Val::Null), outer: None }
    }

    #[inline]
    fn with(&'s self, innermost: Eval<'a, Val<'a>>) -> Self {
        Self { activation: self.activation, innermost, outer: Some(self) }
    }

    #[inline]
    fn outward(&self, distance: usize) -> &Self {
        if distance == 0 { self } else { (0..distance).fold(self, |scope, _| scope.outer.unwrap_or(scope)) }
    }

    #[inline]
    fn runtime(&self) -> &'s Runtime<'a> {
        self.activation.runtime
    }
}

impl Node {
    /// Half of all nodes are leaves, which are read here without a call.
    #[inline(always)]
    pub fn value<'a>(&'a self, scope: &Scope<'a, '_>) -> Eval<'a, Val<'a>> {
        match self {
            Self::Constant(constant) => Ok(constant.value()),
            Self::Local(distance) => scope.outward(*distance).innermost,
            Self::Global(index) => scope.activation.global(*index),
            _ => self.compute(scope),
        }
    }

    /// Each arm is a call in tail position, so this saves no register.
    #[inline(never)]
    fn compute<'a>(&'a self, scope: &Scope<'a, '_>) -> Eval<'a, Val<'a>> {
        match self {
            Self::Constant(_) | Self::Local(_) | Self::Global(_) => self.leaf(scope),
            Self::Shared(program) => scope.activation.evaluate(program),
            Self::Path(path) => path.value(scope),
            Self::OrValue(pair) => pair.0.or_value(&pair.1, scope),
            Self::OrOptional(pair) => pair.0.or_optional(&pair.1, scope),
            Self::Conditional(parts) => conditional(parts, scope),
            Self::List(items) => build::list(items, scope),
            Self::Map(entries) => build::map(entries, scope),
            Self::Call(call) => call.run(scope),
            Self::Bind(parts) => bind(parts, scope),
            Self::FlatMap(parts) => flat_map(parts, scope),
            Self::Collect(collector, each) => each.collect(*collector, scope),
            Self::HasValue(_)
            | Self::Not(_)
            | Self::And(_)
            | Self::Or(_)
            | Self::Relation(..)
            | Self::Quantify(..) => self.truth_as_value(scope),
        }
    }

    #[cold]
    fn leaf<'a>(&'a self, scope: &Scope<'a, '_>) -> Eval<'a, Val<'a>> {
        self.value(scope)
    }

    #[inline(never)]
    fn truth_as_value<'a>(&'a self, scope: &Scope<'a, '_>) -> Eval<'a, Val<'a>> {
        self.truth(scope).map(Val::Bool)
    }

    #[inline(never)]
    fn value_as_truth<'a>(&'a self, scope: &Scope<'a, '_>) -> Eval<'a, bool> {
        match self.value(scope)? {
            Val::Bool(truth) => Ok(truth),
            other => Err(not_a_bool(other, scope.runtime())),
        }
    }

    /// Inlined, so that each caller has a jump of its own for the processor to predict.
    #[inline(always)]
    pub fn truth<'a>(&'a self, scope: &Scope<'a, '_>) -> Eval<'a, bool> {
        match self {
            Self::HasValue(path) => path.has_value(scope),
            Self::Not(operand) => negate(operand, scope),
            Self::And(terms) => settle(terms, false, scope),
            Self::Or(terms) => settle(terms, true, scope),
            Self::Relation(relation, operands) => relate(*relation, operands, scope),
            Self::Quantify(quantifier, each) => each.quantify(*quantifier, scope),
            _ => self.value_as_truth(scope),
        }
    }
}

#[cold]
fn not_a_bool<'a>(value: Val<'a>, runtime: &Runtime<'a>) -> Fault<'a> {
    runtime.error(format_args!("no such overload: expected a bool, found {}", value.kind().name()))
}

/// `&&`, `||`, `all` and `exists`: one decisive term settles the answer, whatever errors the others gave.
struct ShortCircuit<'a> {
    decisive: bool,
    first_error: Option<Fault<'a>>,
}

impl<'a> ShortCircuit<'a> {
    #[inline]
    fn settled_by(decisive: bool) -> Self {
        Self { decisive, first_error: None }
    }

    /// Whether `term` settles it. A halt is no error of the expression, and ends everything.
    #[inline]
    fn hear(&mut self, term: Eval<'a, bool>) -> Eval<'a, bool> {
        match term {
            Ok(truth) => Ok(truth == self.decisive),
            Err(Fault::Halt(halt)) => Err(halt.into()),
            Err(error) => {
                self.first_error.get_or_insert(error);
                Ok(false)
            }
        }
    }

    #[inline]
    fn unsettled(self) -> Eval<'a, bool> {
        self.first_error.map_or(Ok(!self.decisive), Err)
    }
}

#[inline(never)]
fn negate<'a>(operand: &'a Node, scope: &Scope<'a, '_>) -> Eval<'a, bool> {
    operand.truth(scope).map(|truth| !truth)
}

#[inline(never)]
fn settle<'a>(mut terms: &'a [Node], decisive: bool, scope: &Scope<'a, '_>) -> Eval<'a, bool> {
    while let [term, rest @ ..] = terms {
        let heard = match term {
            Node::Not(operand) => operand.truth(scope).map(|truth| !truth),
            _ => term.truth(scope),
        };
        match heard {
            Ok(truth) if truth == decisive => return Ok(decisive),
            Ok(_) => terms = rest,
            Err(fault) => return settle_after(fault, rest, decisive, scope),
        }
    }
    Ok(!decisive)
}

#[cold]
fn settle_after<'a>(
    fault: Fault<'a>,
    terms: &'a [Node],
    decisive: bool,
    scope: &Scope<'a, '_>,
) -> Eval<'a, bool> {
    let mut short_circuit = ShortCircuit::settled_by(decisive);
    for heard in std::iter::once(Err(fault)).chain(terms.iter().map(|term| term.truth(scope))) {
        if short_circuit.hear(heard)? {
            return Ok(decisive);
        }
    }
    short_circuit.unsettled()
}

#[inline(never)]
fn relate<'a>(relation: Relation, [left, right]: &'a [Node; 2], scope: &Scope<'a, '_>) -> Eval<'a, bool> {
    let (left, right, runtime) = (left.value(scope)?, right.value(scope)?, scope.runtime());
    match relation {
        Relation::Equal | Relation::NotEqual => {
            Ok(left.equals(right, runtime)? == matches!(relation, Relation::Equal))
        }
        Relation::In => left.is_in(right, runtime),
        Relation::Is(wanted) => Ok(left.order(right, runtime)? == wanted),
        Relation::IsNot(unwanted) => Ok(left.order(right, runtime)? != unwanted),
    }
}

#[inline(never)]
fn conditional<'a>([condition, then, otherwise]: &'a [Node; 3], scope: &Scope<'a, '_>) -> Eval<'a, Val<'a>> {
    if condition.truth(scope)? { then } else { otherwise }.value(scope)
}

#[inline(never)]
fn bind<'a>([value, body]: &'a [Node; 2], scope: &Scope<'a, '_>) -> Eval<'a, Val<'a>> {
    match value.value(scope) {
        halt @ Err(Fault::Halt(_)) => halt,
        bound => body.value(&scope.with(bound)),
    }
}

#[inline(never)]
fn flat_map<'a>([optional, body]: &'a [Node; 2], scope: &Scope<'a, '_>) -> Eval<'a, Val<'a>> {
    match optional.value(scope)? {
        Val::Optional(Some(inner)) => body.value(&scope.with(Ok(*inner))),
        Val::Optional(None) => Ok(Val::Optional(None)),
        _ => Err(no_such_overload()),
    }
}

impl Call {
    #[inline(never)]
    fn run<'a>(&'a self, scope: &Scope<'a, '_>) -> Eval<'a, Val<'a>> {
        match self.arguments.as_slice() {
            [only] => self.run_with(&[only.value(scope)?], scope),
            [first, second] => self.run_with(&[first.value(scope)?, second.value(scope)?], scope),
            arguments => {
                let mut values = [Val::Null; MAX_ARGUMENTS];
                for (argument, value) in arguments.iter().zip(&mut values) {
                    *value = argument.value(scope)?;
                }
                self.run_with(values.get(..arguments.len()).unwrap_or_default(), scope)
            }
        }
    }

    #[inline(always)]
    fn run_with<'a>(&'a self, values: &[Val<'a>], scope: &Scope<'a, '_>) -> Eval<'a, Val<'a>> {
        let takes = |allowed: &[u32; MAX_ARGUMENTS]| {
            values.iter().zip(allowed).all(|(value, allowed)| value.kind().bit() & allowed != 0)
        };
        let overload =
            self.overloads.iter().find(|overload| takes(&overload.kinds)).ok_or_else(no_such_overload)?;
        let runtime = scope.runtime();
        let arguments = Arguments { values, runtime, regex: self.regex.as_ref() };
        match overload.body {
            Body::Quick(run) => run(&arguments),
            Body::Pure(run) | Body::Impure(run) => {
                runtime.spend(values.iter().map(|value| value.weight()).sum::<usize>() + 1)?;
                run(&arguments)
            }
            Body::Host => scope.activation.host.call(self.name, values, runtime),
        }
    }
}
