//! Builds a map, one entry at a time.

use super::Val;
use super::val::Entry;
use crate::expr::{Eval, Runtime};
use crate::value::ArenaVec;

/// A map under construction.
pub struct Entries<'a>(ArenaVec<'a, Entry<'a>>);

impl<'a> Entries<'a> {
    pub fn with_capacity(capacity: usize, runtime: &Runtime<'a>) -> Self {
        Self(ArenaVec::with_capacity_in(capacity, runtime.arena()))
    }

    /// Sets `key`, and tells whether it is new.
    #[inline]
    pub fn insert(&mut self, key: Val<'a>, value: Val<'a>, runtime: &Runtime<'a>) -> Eval<'a, bool> {
        if !matches!(key, Val::String(_) | Val::Int(_) | Val::Uint(_) | Val::Bool(_)) {
            return Err(runtime.error(format_args!("unsupported key type: {}", key.kind().name())));
        }
        runtime.spend(self.0.len() / 4)?;
        if let Some(entry) = self.0.iter_mut().find(|entry| entry.0.is_same_key(key)) {
            entry.1 = value;
            return Ok(false);
        }
        self.0.push((key, value));
        Ok(true)
    }

    pub fn insert_new(&mut self, key: Val<'a>, value: Val<'a>, runtime: &Runtime<'a>) -> Eval<'a, ()> {
        if self.insert(key, value, runtime)? {
            return Ok(());
        }
        let key = key.to_json(runtime)?;
        Err(runtime.error(format_args!("insert failed: key {key} already exists")))
    }

    pub fn finish(self) -> Val<'a> {
        Val::Map(self.0.into_bump_slice())
    }
}
