//! Building lists and maps in the arena.

use super::Scope;
use crate::expr::cel::Val;
use crate::expr::cel::node::{Item, Node};
use crate::expr::cel::val::Entry;
use crate::expr::{Eval, Runtime};
use crate::value::ArenaVec;

impl Item {
    fn evaluate<'a>(&'a self, scope: &Scope<'a, '_>) -> Eval<'a, Option<Val<'a>>> {
        match self.value.value(scope)? {
            value if !self.optional => Ok(Some(value)),
            Val::Optional(inner) => Ok(inner.copied()),
            other => Err(scope
                .runtime()
                .error(format_args!("cannot initialize an optional entry from {}", other.kind().name()))),
        }
    }
}

#[inline(never)]
pub(super) fn list<'a>(items: &'a [Item], scope: &Scope<'a, '_>) -> Eval<'a, Val<'a>> {
    let mut list = ArenaVec::with_capacity_in(items.len(), scope.runtime().arena());
    for item in items {
        list.extend(item.evaluate(scope)?);
    }
    Ok(Val::List(list.into_bump_slice()))
}

#[inline(never)]
pub(super) fn map<'a>(entries: &'a [(Node, Item)], scope: &Scope<'a, '_>) -> Eval<'a, Val<'a>> {
    let runtime = scope.runtime();
    let mut map = Entries::with_capacity(entries.len(), runtime);
    for (key, item) in entries {
        let key = key.value(scope)?;
        if let Some(value) = item.evaluate(scope)? {
            // Of two entries with one key the later wins, as in Kubernetes.
            map.insert(key, value, runtime)?;
        }
    }
    Ok(map.finish())
}

/// A map under construction.
pub struct Entries<'a>(ArenaVec<'a, Entry<'a>>);

impl<'a> Entries<'a> {
    pub fn with_capacity(capacity: usize, runtime: &Runtime<'a>) -> Self {
        Self(ArenaVec::with_capacity_in(capacity, runtime.arena()))
    }

    /// Sets `key`, and tells whether it is new.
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
