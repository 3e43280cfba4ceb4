//! Where an expression is evaluated: a rule, a request, and the variables defined so far.

use super::builtin;
use super::context::{Context, Entry};
use super::wildcards::{self, Authors};
use crate::engine::subject::Lazy;
use crate::engine::{CompiledPolicy, Rule, Subject};
use crate::expr::jmespath::{Expression, Variables};
use crate::expr::template::{Ingredient, Source, Template, Text};
use crate::expr::{Eval, Fault, Runtime};
use crate::policy::Operation;
use crate::value::{ArenaVec, Member, Object, Value};

/// How many context entries may wait for each other, each reading the next.
const MAX_CHAIN: u32 = 100;

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub rt: &'a Runtime<'a>,
    pub subject: &'a Subject<'a>,
    pub policy: &'a CompiledPolicy,
    pub rule: &'a Rule,
    innermost: Option<&'a Binding<'a>>,
    /// The context entries that are being loaded.
    chain: u32,
    /// Whether `request` holds the user's roles.
    pub(super) has_roles: bool,
}

struct Binding<'a> {
    definition: Definition<'a>,
    outer: Option<&'a Binding<'a>>,
}

enum Definition<'a> {
    /// Loaded when first read, so that an unused entry costs nothing and cannot fail.
    Entry(&'a Entry, Lazy<'a>),
    /// `element` and `elementIndex`, also with the depth of their loop appended.
    Element {
        depth: usize,
        index: usize,
        value: Value<'a>,
        list: &'a Text,
    },
    Value(&'a str, Value<'a>),
}

impl<'a> Scope<'a> {
    #[inline]
    pub fn new(
        rt: &'a Runtime<'a>,
        subject: &'a Subject<'a>,
        policy: &'a CompiledPolicy,
        rule: &'a Rule,
    ) -> Self {
        Self { rt, subject, policy, rule, innermost: None, chain: 0, has_roles: policy.reads_roles }
    }

    #[inline]
    pub fn with_context(self, context: &'a Context) -> Self {
        context
            .entries
            .iter()
            .fold(self, |scope, entry| scope.with(Definition::Entry(entry, Lazy::default())))
    }

    #[inline]
    pub fn with_element(self, index: usize, value: Value<'a>, list: &'a Text) -> Self {
        let depth = self.innermost_element().map_or(0, |(depth, _)| depth + 1);
        self.with(Definition::Element { depth, index, value, list })
    }

    /// For conditions that are not the policy's own, and may need roles where it does not.
    pub fn with_roles(self, needed: bool) -> Self {
        Self { has_roles: self.has_roles || needed, ..self }
    }

    pub fn with_variable(self, name: &'a str, value: Value<'a>) -> Self {
        self.with(Definition::Value(name, value))
    }

    /// This scope after a mutation, which `request.object` now shows.
    pub fn with_object(self, object: Value<'a>) -> Self {
        Self { subject: self.subject.with_object(object, self.rt), ..self }
    }

    #[inline]
    fn with(self, definition: Definition<'a>) -> Self {
        Self { innermost: Some(self.rt.arena().alloc(Binding { definition, outer: self.innermost })), ..self }
    }

    #[inline]
    pub fn render(&self, template: &'a Template) -> Eval<'a> {
        template.render(&Braces(self), self.rt)
    }

    /// As [`Self::render`], but each `*` and `?` that the request brought is plain text.
    pub fn render_masked(&self, template: &'a Template) -> Eval<'a> {
        template.render(&Masked(Braces(self)), self.rt)
    }

    /// Who can have written the wildcards in the variable `name`. `steps` bounds the work on a long chain of entries.
    fn authors(&self, name: &str, steps: &mut u32) -> Authors {
        let defines = |binding: &&Binding<'_>| match binding.definition {
            Definition::Entry(entry, _) => *entry.name == *name,
            Definition::Value(bound, _) => bound == name,
            Definition::Element { depth, .. } => {
                name.strip_prefix("element").is_some_and(|rest| rest.is_empty() || rest.parse() == Ok(depth))
            }
        };
        let Some(binding) = self.bindings().find(defines) else {
            return if builtin::NAMES.contains(&name) { Authors::REQUEST } else { Authors::default() };
        };
        let Some(left) = steps.checked_sub(1) else { return Authors::BOTH };
        *steps = left;
        let (outer, mut all) = (Self { innermost: binding.outer, ..*self }, Authors::default());
        let mut add =
            |it: Ingredient<'_>| all = all.and(Authors::of(&it, &mut |name| outer.authors(name, steps)));
        match binding.definition {
            Definition::Entry(entry, _) if entry.looks_up() => return Authors::POLICY,
            Definition::Entry(entry, _) => entry.visit(&mut add),
            Definition::Element { list, .. } => list.visit(&mut add),
            Definition::Value(..) => return Authors::REQUEST,
        }
        all
    }

    pub fn text(&self, text: &'a Text) -> Eval<'a, &'a str> {
        text.string(&Braces(self), self.rt)
    }

    /// The variables as text between `{{ }}` sees them.
    pub fn braces(&self) -> impl Source<'a> {
        Braces(self)
    }

    /// Evaluates a bare expression against the variables.
    #[inline]
    pub fn search(&self, expression: &'a Text) -> Eval<'a> {
        expression.with_expression(&Braces(self), self.rt, |it| it.search_in(self, self.rt))
    }

    /// Evaluates a bare expression against `data`.
    pub fn search_within(&self, expression: &'a Text, data: Value<'a>) -> Eval<'a> {
        expression.with_expression(&Braces(self), self.rt, |it| it.search(data, self.rt))
    }

    /// The context entry that `name` stands for, if it stands for one.
    fn entry(&self, name: &str) -> Option<&'a Entry> {
        self.bindings().find_map(|binding| match binding.definition {
            Definition::Entry(entry, _) if *entry.name == *name => Some(entry),
            _ => None,
        })
    }

    /// Whether `name` is a context entry that is looked up.
    pub fn looks_up(&self, name: &str) -> bool {
        self.entry(name).is_some_and(Entry::looks_up)
    }

    fn bindings(&self) -> impl Iterator<Item = &'a Binding<'a>> + use<'a> {
        std::iter::successors(self.innermost, |binding| binding.outer)
    }

    /// The depth of the innermost loop and the index of its element.
    fn innermost_element(&self) -> Option<(usize, usize)> {
        self.bindings().find_map(|binding| match binding.definition {
            Definition::Element { depth, index, .. } => Some((depth, index)),
            _ => None,
        })
    }

    /// What a values file gives for this rule; null without one.
    fn overrides(&self) -> Value<'a> {
        let Some(overrides) = self.subject.request.overrides else { return Value::Null };
        let element = self.innermost_element().map(|(_, index)| index);
        overrides.variables(&self.policy.metadata.name, &self.rule.name, element).unwrap_or_default()
    }

    fn load(
        &self,
        binding: &'a Binding<'a>,
        entry: &'a Entry,
        loaded: &Lazy<'a>,
    ) -> Eval<'a, Option<Value<'a>>> {
        if entry.looks_up()
            && let Some(given) = self.overrides().get(&entry.name)
        {
            return Ok(Some(given));
        }
        // An entry sees only what was defined before it, so entries cannot form a cycle.
        let scope = Self { innermost: binding.outer, chain: self.chain + 1, ..*self };
        let load = || match scope.chain {
            ..=MAX_CHAIN => stacker::maybe_grow(512 << 10, 4 << 20, || entry.load(&scope)),
            // Not an error that a default would pass over.
            _ => Err(Fault::Lookup(
                self.rt.text(format_args!("context entries read each other over {MAX_CHAIN} levels")),
            )),
        };
        // An entry has one value, whichever expression reads it first.
        let (rt, forgives) = (self.rt, self.rt.forgives_absence());
        match rt.forgiving_absence(false, || loaded.get_or(load)) {
            Err(Fault::NotFound(_)) => Ok(None),
            Err(Fault::Error(_))
                if forgives && rt.forgiving_absence(false, || entry.is_absent(&scope))? =>
            {
                Ok(None)
            }
            other => other.map(Some),
        }
    }
}

impl<'a> Variables<'a> for Scope<'a> {
    fn get(&self, name: &str) -> Eval<'a, Option<Value<'a>>> {
        for binding in self.bindings() {
            match binding.definition {
                Definition::Entry(entry, ref loaded) if *entry.name == *name => {
                    return self.load(binding, entry, loaded);
                }
                Definition::Value(bound, value) if bound == name => return Ok(Some(value)),
                Definition::Element { depth, index, value, .. } => {
                    let is_this_loop = |suffix: &str| suffix.is_empty() || suffix.parse() == Ok(depth);
                    match name.strip_prefix("element") {
                        Some(suffix) if is_this_loop(suffix) => return Ok(Some(value)),
                        Some(suffix) if suffix.strip_prefix("Index").is_some_and(is_this_loop) => {
                            return Ok(Some(Value::Int(index as i64)));
                        }
                        _ => {}
                    }
                }
                _ => {}
            }
        }
        let builtin = builtin::get(name, self)?;
        Ok(match self.overrides().get(name) {
            Some(given) => Some(builtin::overlay(builtin.unwrap_or_default(), given, self.rt.arena())),
            None => builtin,
        })
    }

    fn all(&self) -> Eval<'a> {
        let defined = self.bindings().flat_map(|binding| match binding.definition {
            Definition::Entry(entry, _) => [Some(&*entry.name), None],
            Definition::Value(name, _) => [Some(name), None],
            Definition::Element { .. } => [Some("element"), Some("elementIndex")],
        });
        let given = self.overrides().members().map(|(name, _)| name);
        let mut all = Object::EMPTY;
        for name in builtin::NAMES.into_iter().chain(given).chain(defined.flatten()) {
            if let Some(value) = self.get(name)? {
                self.rt.reserve(all.len() * size_of::<Member>())?;
                all = all.with(name, value, self.rt.arena());
            }
        }
        Ok(all.into())
    }
}

/// Between `{{ }}`, and only there, `request.object` on DELETE means the object that is being deleted.
struct Braces<'s, 'a>(&'s Scope<'a>);

impl<'a> Variables<'a> for Braces<'_, 'a> {
    #[inline]
    fn get(&self, name: &str) -> Eval<'a, Option<Value<'a>>> {
        let Scope { subject, rt, .. } = *self.0;
        Ok(match self.0.get(name)? {
            Some(Value::Object(request))
                if subject.request.operation == Operation::Delete && name == "request" =>
            {
                Some(request.with("object", request.get("oldObject").unwrap_or_default(), rt.arena()).into())
            }
            other => other,
        })
    }

    fn all(&self) -> Eval<'a> {
        self.0.all()
    }
}

impl<'a> Source<'a> for Braces<'_, 'a> {
    fn is_authored(&self, name: &str) -> bool {
        self.0.entry(name).is_some_and(Entry::is_authored)
    }
}

/// The variables, with each wildcard that the request brought made plain text.
struct Masked<'s, 'a>(Braces<'s, 'a>);

impl<'a> Variables<'a> for Masked<'_, 'a> {
    fn get(&self, name: &str) -> Eval<'a, Option<Value<'a>>> {
        self.0.get(name)
    }

    fn all(&self) -> Eval<'a> {
        self.0.all()
    }
}

impl<'a> Source<'a> for Masked<'_, 'a> {
    fn is_authored(&self, name: &str) -> bool {
        self.0.is_authored(name)
    }

    fn screen(&self, expression: &Expression, value: Value<'a>) -> Eval<'a> {
        let (scope, mut steps) = (self.0.0, MAX_CHAIN);
        let authors =
            Authors::of(&Ingredient::Expression(expression), &mut |it| scope.authors(it, &mut steps));
        if !authors.request || !wildcards::holds_wildcard(value) {
            return Ok(value);
        }
        let (rt, size) = (scope.rt, value.footprint());
        rt.reserve(size)?;
        if !authors.policy {
            return Ok(wildcards::mask(value, &|_| true, rt.arena()));
        }
        // Where both had a hand in it, a text is the request's if it is a part of one there, or has one as a part.
        let (request, mut brought) = (scope.subject.request_value(rt)?, ArenaVec::new_in(rt.arena()));
        wildcards::collect(request, &mut brought);
        rt.spend(request.footprint() / 64 + brought.len().saturating_mul(1 + size / 64))?;
        let is_brought = |text: &str| brought.iter().any(|it| it.contains(text) || text.contains(it));
        Ok(wildcards::mask(value, &is_brought, rt.arena()))
    }
}
