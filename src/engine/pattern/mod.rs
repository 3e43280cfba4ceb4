//! Overlay patterns: a tree with anchors and operators that a resource must fit.
//!
//! A pattern compiles into an arena, so the same code serves constant patterns, compiled once, and patterns
//! with variables, compiled for each request.

mod compile;
mod mismatch;
mod scalar;
mod set;
mod walk;

use bumpalo::Bump;
pub use compile::{Field, Map, Pattern};
pub use mismatch::Mismatch;
pub use scalar::{Operand, Operator, Scalar, Term, is_range, scalar_matches};
use self_cell::{MutBorrow, self_cell};
pub use set::{Member, PatternSet};

use crate::engine::Scope;
use crate::engine::variables::wildcards::holds_wildcard;
use crate::expr::template::Template;
use crate::expr::{Context as _, Eval, Halt, Runtime};
use crate::value::Value;

self_cell!(
    pub struct ConstantPattern {
        owner: MutBorrow<Bump>,
        #[covariant]
        dependent: Pattern,
    }
);

/// A pattern as a rule holds it.
pub enum RulePattern {
    Constant { pattern: ConstantPattern, is_plain: bool },
    Templated(Template),
}

impl RulePattern {
    pub fn new(template: Template) -> Self {
        let Some(value) = template.as_constant() else { return Self::Templated(template) };
        // A trial run tells the size. In one piece, a pattern takes less memory and fewer cache misses.
        let mut trial = Bump::new();
        let is_plain = Pattern::compile(value, &trial).is_plain();
        let size = value.footprint() + trial.iter_allocated_chunks().map(<[_]>::len).sum::<usize>();
        let pattern = ConstantPattern::new(MutBorrow::new(Bump::with_capacity(size)), |arena| {
            let arena = &*arena.borrow_mut();
            Pattern::compile(value.copy_into(arena), arena)
        });
        Self::Constant { pattern, is_plain }
    }

    /// The pattern, if a [`PatternSet`] can hold it.
    pub fn as_plain(&self) -> Option<Pattern<'_>> {
        if let Self::Constant { pattern, is_plain: true } = self {
            Some(*pattern.borrow_dependent())
        } else {
            None
        }
    }

    /// `None` means that `resource` fits.
    #[inline]
    pub fn check<'a>(&'a self, resource: Value<'a>, scope: &Scope<'a>) -> Eval<'a, Option<Mismatch<'a>>> {
        match self {
            Self::Constant { pattern, .. } => Ok(pattern.borrow_dependent().check(resource, scope.rt)?),
            Self::Templated(template) => {
                let mismatch = check_templated(template, resource, scope)?;
                let hides_path = || scope.rt.conceals() && has_variable_key(template);
                Ok(mismatch.map(|it| if hides_path() { it.without_keys() } else { it }))
            }
        }
    }
}

fn has_variable_key(template: &Template) -> bool {
    match template {
        Template::Constant(_) | Template::Text(_) => false,
        Template::Array(items) => items.iter().any(has_variable_key),
        Template::Object(members) => {
            members.iter().any(|(key, it)| key.as_literal().is_none() || has_variable_key(it))
        }
    }
}

/// A `*` or `?` from the request is read both as a pattern and as text, and the worse result holds.
fn check_templated<'a>(
    template: &'a Template,
    resource: Value<'a>,
    scope: &Scope<'a>,
) -> Eval<'a, Option<Mismatch<'a>>> {
    const UNRESOLVED: &str = "variable substitution failed";
    let (rt, pattern) = (scope.rt, scope.render(template).context(scope.rt, UNRESOLVED)?);
    rt.reserve(pattern.footprint())?;
    let as_pattern = check_value(pattern, resource, rt)?;
    let violates = |mismatch: &Mismatch<'_>| !mismatch.is_skip();
    if as_pattern.as_ref().is_some_and(violates) || !holds_wildcard(pattern) {
        return Ok(as_pattern);
    }
    let masked = scope.render_masked(template).context(rt, UNRESOLVED)?;
    if masked == pattern {
        return Ok(as_pattern);
    }
    Ok(check_value(masked, resource, rt)?.filter(violates).or(as_pattern))
}

/// Checks `resource` against a pattern that has not been compiled. `None` means that it fits.
pub fn check_value<'a>(
    pattern: Value<'a>,
    resource: Value<'a>,
    rt: &Runtime<'a>,
) -> Result<Option<Mismatch<'a>>, Halt> {
    rt.arena().alloc(Pattern::compile(pattern, rt.arena())).check(resource, rt)
}

pub fn matches_value<'a>(pattern: Value<'a>, resource: Value<'a>, rt: &Runtime<'a>) -> Result<bool, Halt> {
    check_value(pattern, resource, rt).map(|mismatch| mismatch.is_none())
}

#[cfg(test)]
mod tests;
