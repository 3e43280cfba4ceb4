//! Overlay patterns: a tree with anchors and operators that a resource must fit.
//!
//! A pattern compiles into an arena, so the same code serves constant patterns, compiled once, and patterns
//! with variables, compiled for each request.

mod compile;
mod mismatch;
mod scalar;
mod walk;

use bumpalo::Bump;
pub use compile::Pattern;
pub use mismatch::Mismatch;
pub use scalar::{is_range, scalar_matches};
use self_cell::{MutBorrow, self_cell};

use crate::engine::Scope;
use crate::expr::template::Template;
use crate::expr::{Eval, Halt, Runtime};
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
    Constant(ConstantPattern),
    Templated(Template),
}

impl RulePattern {
    pub fn new(template: Template) -> Self {
        let Some(value) = template.as_constant() else { return Self::Templated(template) };
        // A trial run tells the size. In one piece, a pattern takes less memory and fewer cache misses.
        let mut trial = Bump::new();
        Pattern::compile(value, &trial);
        let size = value.footprint() + trial.iter_allocated_chunks().map(<[_]>::len).sum::<usize>();
        Self::Constant(ConstantPattern::new(MutBorrow::new(Bump::with_capacity(size)), |arena| {
            let arena = &*arena.borrow_mut();
            Pattern::compile(value.copy_into(arena), arena)
        }))
    }

    #[inline]
    pub fn resolve<'a>(&'a self, scope: &Scope<'a>) -> Eval<'a, &'a Pattern<'a>> {
        match self {
            Self::Constant(pattern) => Ok(pattern.borrow_dependent()),
            Self::Templated(template) => {
                let (value, arena) = (scope.render(template)?, scope.rt.arena());
                scope.rt.reserve(value.footprint())?;
                Ok(arena.alloc(Pattern::compile(value, arena)))
            }
        }
    }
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
