//! Patches that wait to be applied.
//!
//! The elements of a `foreach` cannot see each other's changes, so their patches are gathered and applied
//! together: a list is then copied once, not once for each of its elements.

use super::strategic;
use crate::expr::{Context as _, Eval, Runtime};
use crate::value::patch::{Dialect, Patcher};
use crate::value::{ArenaVec, Value};

/// About what opening the containers on one path costs.
const FUEL_PER_OPERATION: usize = 8;

pub(super) struct Pending<'a> {
    object: Value<'a>,
    /// At most one of the two holds anything.
    merges: ArenaVec<'a, Value<'a>>,
    json_patches: ArenaVec<'a, Value<'a>>,
    rt: &'a Runtime<'a>,
}

impl<'a> Pending<'a> {
    pub(super) fn new(object: Value<'a>, rt: &'a Runtime<'a>) -> Self {
        Self { object, merges: ArenaVec::new_in(rt.arena()), json_patches: ArenaVec::new_in(rt.arena()), rt }
    }

    pub(super) fn merge(&mut self, patch: Value<'a>) -> Eval<'a, ()> {
        if !self.json_patches.is_empty() {
            self.apply()?;
        }
        self.merges.push(patch);
        Ok(())
    }

    pub(super) fn patch(&mut self, operations: Value<'a>) -> Eval<'a, ()> {
        if !self.merges.is_empty() {
            self.apply()?;
        }
        self.json_patches.push(operations);
        Ok(())
    }

    /// The object with every patch so far.
    pub(super) fn apply(&mut self) -> Eval<'a> {
        let patched = if self.json_patches.is_empty() {
            strategic::apply_all(self.object, &self.merges, self.rt)
        } else {
            self.apply_json_patches()
        };
        self.object = patched.context(self.rt, "failed to patch resource")?;
        self.merges.clear();
        self.json_patches.clear();
        Ok(self.object)
    }

    fn apply_json_patches(&self) -> Eval<'a> {
        let mut patcher = Patcher::new(self.object, Dialect::Kyverno, self.rt.arena());
        for operations in &self.json_patches {
            self.rt.spend(operations.items().len() * FUEL_PER_OPERATION)?;
            patcher.apply(*operations).map_err(|error| self.rt.error(format_args!("{error}")))?;
        }
        Ok(patcher.finish())
    }
}
