//! Expressions that several policies write alike, such as the list of all containers, are computed once in a review.

use std::cell::{Cell, OnceCell};

use aws_lc_rs::digest::{SHA256, digest};

use super::Val;
use crate::expr::{Eval, Runtime};
use crate::value::Object;

/// Two expressions that fall on one place take it in turns, so a review never searches.
const PLACES: usize = 256;

/// Stands for an expression whose value depends on one object alone. It is a cryptographic digest, so that no tenant
/// can write an expression that is taken for one of a cluster-wide policy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::expr) struct Identity([u8; 32]);

impl Identity {
    /// `description` must hold all that decides what the expression means.
    pub fn of(description: &str) -> Self {
        let mut bytes = [0; 32];
        bytes.copy_from_slice(digest(&SHA256, description.as_bytes()).as_ref());
        Self(bytes)
    }

    /// The expression's value for `object`. With a trail nothing is shared, which gives tests the plain evaluation.
    #[inline]
    pub fn value<'a>(
        &'a self,
        object: Object<'a>,
        runtime: &Runtime<'a>,
        compute: impl FnOnce() -> Eval<'a, Val<'a>>,
    ) -> Eval<'a, Val<'a>> {
        let places = runtime
            .shared
            .0
            .get_or_init(|| runtime.arena().alloc_with(|| [const { Cell::new(None) }; PLACES]));
        let place = &places[usize::from(self.0[0])];
        let is_known =
            |it: &&Computed<'_>| it.identity == self && it.object.same(object) && !runtime.keeps_trail();
        if let Some(known) = place.get().filter(is_known) {
            return Ok(known.value);
        }
        let value = compute()?;
        place.set(Some(runtime.arena().alloc(Computed { identity: self, object, value })));
        Ok(value)
    }
}

/// What one attempt at a request has computed.
#[derive(Default)]
pub(in crate::expr) struct SharedValues<'a>(OnceCell<&'a [Cell<Option<&'a Computed<'a>>>; PLACES]>);

struct Computed<'a> {
    identity: &'a Identity,
    object: Object<'a>,
    value: Val<'a>,
}
