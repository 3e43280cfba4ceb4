//! Duplicate keys, which raw fields of built-in kinds can carry. As in Go, the last one counts.

use std::collections::HashMap;

use bumpalo::Bump;

use super::object::FEW_MEMBERS;
use super::{ArenaVec, Object, Value};

impl<'a> Value<'a> {
    pub fn without_duplicate_keys(self, arena: &'a Bump) -> Self {
        if has_duplicates(self, arena) { keep_last(self, arena) } else { self }
    }
}

fn has_duplicates(value: Value<'_>, arena: &Bump) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|&item| has_duplicates(item, arena)),
        // It loses its duplicates when it is parsed.
        Value::Object(object) if object.is_unparsed() => false,
        Value::Object(object) => {
            repeats_a_key(object, arena) || object.iter().any(|(_, member)| has_duplicates(member, arena))
        }
        _ => false,
    }
}

fn repeats_a_key(object: Object<'_>, arena: &Bump) -> bool {
    let keys = || object.iter().map(|(key, _)| key);
    // The API server sends maps and custom resources with sorted keys, and strictly sorted keys cannot repeat.
    if keys().is_sorted_by(|earlier, later| earlier < later) {
        return false;
    }
    if object.len() <= FEW_MEMBERS {
        return keys().enumerate().any(|(index, key)| keys().take(index).any(|earlier| earlier == key));
    }
    let mut sorted = ArenaVec::from_iter_in(keys(), arena);
    sorted.sort_unstable();
    !sorted.is_sorted_by(|earlier, later| earlier < later)
}

fn keep_last<'a>(value: Value<'a>, arena: &'a Bump) -> Value<'a> {
    match value {
        Value::Array(items) => {
            Value::Array(arena.alloc_slice_fill_iter(items.iter().map(|&item| keep_last(item, arena))))
        }
        Value::Object(object) => {
            let mut last: HashMap<_, _> = object.iter().collect();
            let members =
                object.iter().filter_map(|(key, _)| Some((key, keep_last(last.remove(key)?, arena))));
            Object::from(ArenaVec::from_iter_in(members, arena)).into()
        }
        scalar => scalar,
    }
}
