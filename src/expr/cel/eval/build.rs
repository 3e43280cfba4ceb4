//! Building lists and maps in the arena.

use super::{Entries, Scope};
use crate::expr::Eval;
use crate::expr::cel::Val;
use crate::expr::cel::node::{Item, Node};
use crate::value::ArenaVec;

impl Item {
    #[inline(always)]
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
