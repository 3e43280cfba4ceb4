//! An object under edit, which is copied only when a member really changes.

use crate::expr::{Eval, Runtime};
use crate::text::equal;
use crate::value::{ArenaVec, Member, Object, Value};

/// Keys that can be compared for one unit of fuel.
const KEYS_PER_FUEL: usize = 16;

pub(super) struct Edited<'a> {
    original: Object<'a>,
    size: usize,
    copy: Option<ArenaVec<'a, Member<'a>>>,
}

impl<'a> Edited<'a> {
    /// What is no object counts as an empty one.
    pub(super) fn new(original: Value<'a>) -> Self {
        let original = original.as_object().unwrap_or(Object::EMPTY);
        Self { original, size: original.len(), copy: None }
    }

    /// Sets `key` to what `change` makes of its original value, null if absent. `None` removes the key.
    pub(super) fn update(
        &mut self,
        key: &'a str,
        rt: &Runtime<'a>,
        change: impl FnOnce(Value<'a>) -> Eval<'a, Option<Value<'a>>>,
    ) -> Eval<'a, ()> {
        let old = self.original.get(key);
        let new = change(old.unwrap_or_default())?;
        let unchanged = old.zip(new).map_or(old.is_none() && new.is_none(), |(old, new)| old.same(new));
        rt.spend(self.copy.as_ref().map_or(self.size, |members| members.len()) / KEYS_PER_FUEL)?;
        if unchanged {
            return Ok(());
        }
        let members = self.copy.get_or_insert_with(|| self.original.to_vec(2, rt.arena()));
        match (members.iter_mut().find(|member| equal(member.0, key)), new) {
            (Some(member), Some(new)) => member.1 = new,
            (None, Some(new)) => members.push((key, new)),
            (_, None) => members.retain(|member| member.0 != key),
        }
        Ok(())
    }

    pub(super) fn finish(self) -> Value<'a> {
        self.copy.map_or(self.original, Object::from).into()
    }
}
