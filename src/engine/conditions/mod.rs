//! The conditions of `preconditions`, `deny` and exceptions.

mod compare;
mod sets;

use serde_json::Value as Json;

use super::variables::compile_template;
use super::variables::wildcards::holds_wildcard;
use super::{Phase, Scope};
use crate::expr::template::{Template, Text};
use crate::expr::{
    Budget, Context as _, Eval, NoLookup, Note, Observation, Reads, Requirement, Runtime, Scratch,
};
use crate::policy::classic::{self, ConditionOperator as Operator};
use crate::policy::{Invalid, Locate};
use crate::text::Wildcard;
use crate::value::{ArenaVec, Value};

/// A list in a policy that has this many values is sorted once, and searched from then on.
const LONG_LIST: usize = 32;

/// What follows when conditions hold. It decides which way a doubt falls, so that no doubt helps the request.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Purpose {
    /// The rule applies. An absent key makes a condition false, which policies use to ask whether a field is set.
    #[default]
    Precondition,
    /// The request is denied.
    Denial,
    /// Something is let through or deleted: an exception applies, an attestation counts, an object is cleaned up.
    Permission,
}

/// Holds when one of `any` holds and every one of `all` does. So no conditions at all hold.
#[derive(Default)]
pub struct Conditions {
    any: Option<Box<[Condition]>>,
    all: Box<[Condition]>,
    is_list: bool,
    purpose: Purpose,
}

struct Condition {
    written_key: Box<str>,
    key: Template,
    operator: Operator,
    value: Template,
    message: Option<Text>,
    /// An empty operand may be the policy's own default for an absent field, as in `limit || ''`.
    has_empty_default: bool,
    reads_user: bool,
    /// The variables that `value` reads.
    value_roots: Box<[Box<str>]>,
}

/// Which operands stand for a field that is not set, and so make a condition false.
#[derive(Clone, Copy, Default)]
pub struct Unset {
    pub null: bool,
    /// Only in an ordering. Elsewhere the empty text is a value like any other.
    pub empty: bool,
}

impl Conditions {
    pub fn compile(written: Option<&classic::Conditions>, purpose: Purpose) -> Result<Self, Invalid> {
        let Some(written) = written else { return Ok(Self::default()) };
        let compile = |list: &[classic::Condition]| -> Result<Box<[_]>, Invalid> {
            list.iter()
                .enumerate()
                .map(|(index, condition)| Condition::compile(condition).at_index(index))
                .collect()
        };
        Ok(Self {
            any: written.any.as_deref().map(compile).transpose().within("any")?,
            all: if written.is_list {
                compile(&written.all)?
            } else {
                compile(&written.all).within("all")?
            },
            is_list: written.is_list,
            purpose,
        })
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.any.is_none() && self.all.is_empty()
    }

    #[inline]
    pub fn hold<'a>(&'a self, scope: &Scope<'a>) -> Eval<'a, bool> {
        if self.is_empty() {
            return Ok(true);
        }
        self.visit(scope, |_, _| {})
    }

    /// What a request must have for these to hold, where their purpose is [`Purpose::Permission`].
    pub fn requirement(&self) -> Requirement {
        let any =
            self.any.iter().map(|any| Requirement::Any(any.iter().map(Condition::requirement).collect()));
        Requirement::All(any.chain(self.all.iter().map(Condition::requirement)).collect())
    }

    /// The messages of the conditions that decided, which are those whose truth equals the whole's.
    pub fn messages<'a>(&'a self, scope: &Scope<'a>) -> Eval<'a, &'a str> {
        if self.any.iter().flatten().chain(&self.all).all(|condition| condition.message.is_none()) {
            return Ok("");
        }
        let mut seen = ArenaVec::new_in(scope.rt.arena());
        let whole =
            scope.rt.unnoted(|| self.visit(scope, |condition, holds| seen.push((condition, holds))))?;
        let deciding = seen.iter().filter(|(_, holds)| *holds == whole);
        let mut joined = "";
        for message in deciding.filter_map(|(condition, _)| condition.message.as_ref()) {
            let message = scope.text(message).or_else(|fault| fault.recoverable().map(|_| ""))?;
            joined = join(joined, if self.is_list { ";" } else { "; " }, message, scope.rt);
        }
        Ok(joined)
    }

    /// Stops within `any` and within `all` as soon as each is decided.
    fn visit<'a>(&'a self, scope: &Scope<'a>, mut saw: impl FnMut(&'a Condition, bool)) -> Eval<'a, bool> {
        let mut any_is = |conditions: &'a [Condition], wanted: bool| -> Eval<'a, bool> {
            for condition in conditions {
                let holds = condition.holds(self.purpose, scope)?;
                saw(condition, holds);
                if holds == wanted {
                    return Ok(true);
                }
            }
            Ok(false)
        };
        let any_holds = self.any.as_deref().map_or(Ok(true), |any| any_is(any, true))?;
        let one_fails = any_is(&self.all, false)?;
        Ok(any_holds && !one_fails)
    }
}

/// Both texts with `separator` between them, or just the one that is not empty.
pub fn join<'a>(first: &'a str, separator: &str, second: &'a str, rt: &Runtime<'a>) -> &'a str {
    match (first, second) {
        (only, "") | ("", only) => only,
        _ => rt.text(format_args!("{first}{separator}{second}")),
    }
}

impl Condition {
    fn compile(written: &classic::Condition) -> Result<Self, Invalid> {
        let reads = [&written.key, &written.value].map(reads_of);
        Ok(Self {
            written_key: written.key.as_str().unwrap_or_default().into(),
            has_empty_default: has_empty_default(&reads),
            reads_user: reads.iter().any(|it| it.names(&["request", "userInfo"])),
            value_roots: reads[1].roots().map(Box::from).collect(),
            key: compile_template(&written.key).within("key")?,
            operator: written.operator,
            value: compile_template(&written.value).within("value")?,
            message: (!written.message.is_empty()).then(|| Text::compile_leniently(&written.message)),
        })
    }

    fn requirement(&self) -> Requirement {
        let Template::Text(key) = &self.key else { return Requirement::NONE };
        let Some((path, value)) = key.as_path().zip(self.value.as_constant()) else {
            return Requirement::NONE;
        };
        let choices = match (self.operator, value) {
            (Operator::Equals, Value::String(text)) if !compare::is_measure(text) => {
                std::slice::from_ref(&value)
            }
            (Operator::AnyIn | Operator::AllIn | Operator::In, Value::Array(items)) => items,
            _ => return Requirement::NONE,
        };
        let choices =
            choices.iter().map(|choice| Requirement::matching(&path, &Wildcard::new(choice.text())));
        Requirement::Any(choices.collect())
    }

    fn holds<'a>(&'a self, purpose: Purpose, scope: &Scope<'a>) -> Eval<'a, bool> {
        let key =
            scope.render(&self.key).context(scope.rt, "failed to substitute variables in condition key")?;
        let value = scope
            .render(&self.value)
            .context(scope.rt, "failed to substitute variables in condition value")?;
        if let Template::Constant(list) = &self.value
            && value.items().len() >= LONG_LIST
        {
            scope.rt.derive_from(list);
        }
        let mut holds = evaluate(key, self.operator, value, self.unset(purpose, value, scope), scope.rt)?;
        let may_be_brought = |template: &Template, operand| -> Eval<'a, bool> {
            let search = || Ok(Value::Bool(holds_wildcard(operand)));
            Ok(template.as_constant().is_none()
                && scope.rt.derive(operand, ("has wildcard", ""), search)?.as_bool() == Some(true))
        };
        if may_be_brought(&self.key, key)? || may_be_brought(&self.value, value)? {
            holds = self.holds_with_wildcards(holds, purpose, scope)?;
        }
        scope.rt.note(|| {
            Note::Saw(Observation::Condition {
                written: self.written_key.to_string(),
                key: key.to_json(),
                operator: format!("{:?}", self.operator),
                value: value.to_json(),
                holds,
            })
        });
        Ok(holds)
    }

    #[inline]
    fn unset(&self, purpose: Purpose, value: Value<'_>, scope: &Scope<'_>) -> Unset {
        // The command line may be given no user. Their groups are then unknown, which is not the same as none.
        let lacks_user = || self.reads_user && scope.subject.request.username().is_empty();
        // Policies look a list or a limit up, and rely on there being no restriction where none is configured.
        let is_unconfigured = || {
            value.is_null()
                && self.operator != Operator::NotEquals
                && self.value_roots.iter().any(|name| scope.looks_up(name))
        };
        let null = purpose != Purpose::Denial || lacks_user() || is_unconfigured();
        Unset { null, empty: null || self.has_empty_default }
    }

    /// A `*` or `?` from the request can be read as a pattern or as text. The reading that is worse for it holds.
    #[cold]
    fn holds_with_wildcards<'a>(
        &'a self,
        as_pattern: bool,
        purpose: Purpose,
        scope: &Scope<'a>,
    ) -> Eval<'a, bool> {
        let as_text = || {
            let (key, value) = (scope.render_masked(&self.key)?, scope.render_masked(&self.value)?);
            evaluate(key, self.operator, value, self.unset(purpose, value, scope), scope.rt)
        };
        match purpose {
            Purpose::Permission => Ok(as_pattern && as_text()?),
            _ if scope.rule.phase == Phase::Validate => Ok(as_pattern || as_text()?),
            // A rule that writes has no stricter reading. There a request's `*` equals no other text.
            _ if matches!(self.operator, Operator::Equals | Operator::NotEquals) => as_text(),
            _ => Ok(as_pattern),
        }
    }
}

pub fn has_empty_default(reads: &[Reads]) -> bool {
    // A context entry may have a default of its own.
    let is_entry = |name: &str| name != "request" && !name.starts_with("element");
    reads.iter().any(|it| it.has_literal("") || it.roots().any(is_entry))
}

/// Whether a condition without variables holds. `None` if it is an error.
pub fn holds_of_constants(key: &Json, operator: Operator, value: &Json, unset: Unset) -> Option<bool> {
    let scratch = Scratch::default();
    let [key, value] = [key, value].map(|it| Value::from_json(it, scratch.arena()));
    evaluate(key, operator, value, unset, &Runtime::new(&scratch, &NoLookup, Budget::full())).ok()
}

pub fn reads_of(operand: &Json) -> Reads {
    let mut reads = Reads::default();
    reads.add_template(operand.as_str().unwrap_or_default());
    reads
}

/// Operands that the operator cannot compare are an error.
fn evaluate<'a>(
    key: Value<'a>,
    operator: Operator,
    value: Value<'a>,
    unset: Unset,
    rt: &Runtime<'a>,
) -> Eval<'a, bool> {
    use std::cmp::Ordering;

    use sets::Quantifier::{All, AllNot, Any, AnyNot};
    let is_unset = |it: Value<'_>| unset.null && it.is_null() || unset.empty && it == Value::String("");
    let accept = |order: Option<Ordering>, accepts: fn(Ordering) -> bool| match order {
        Some(order) => Ok(accepts(order)),
        None if is_unset(key) || is_unset(value) => Ok(false),
        None => Err(rt.error(format_args!("{operator:?} cannot compare {key} with {value}"))),
    };
    let ordered = |accepts| accept(compare::order(key, value), accepts);
    let timed = |accepts| accept(compare::order_durations(key, value), accepts);
    match operator {
        Operator::Equals => Ok(compare::equals(key, value)),
        _ if unset.null && key.is_null() => Ok(false),
        Operator::NotEquals => Ok(!compare::equals(key, value)),
        Operator::GreaterThanOrEquals => ordered(Ordering::is_ge),
        Operator::GreaterThan => ordered(Ordering::is_gt),
        Operator::LessThanOrEquals => ordered(Ordering::is_le),
        Operator::LessThan => ordered(Ordering::is_lt),
        Operator::DurationGreaterThanOrEquals => timed(Ordering::is_ge),
        Operator::DurationGreaterThan => timed(Ordering::is_gt),
        Operator::DurationLessThanOrEquals => timed(Ordering::is_le),
        Operator::DurationLessThan => timed(Ordering::is_lt),
        _ if unset.null && value.is_null() => Ok(false),
        Operator::AnyIn => sets::holds(key, Any, value, rt),
        Operator::AllIn | Operator::In => sets::holds(key, All, value, rt),
        Operator::AnyNotIn | Operator::NotIn => sets::holds(key, AnyNot, value, rt),
        Operator::AllNotIn => sets::holds(key, AllNot, value, rt),
    }
}

#[cfg(test)]
mod tests;
