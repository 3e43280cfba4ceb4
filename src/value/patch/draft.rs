//! A value under edit: containers on the edited paths are vectors, and the rest stays shared.

use bumpalo::Bump;

use super::{Dialect, MAX_PADDING};
use crate::value::{ArenaVec, Object, Value};

pub(super) enum Draft<'a> {
    Shared(Value<'a>),
    Object(ArenaVec<'a, (&'a str, Draft<'a>)>),
    Array(ArenaVec<'a, Draft<'a>>),
}

impl<'a> Draft<'a> {
    /// Makes a container editable. A scalar gives `None`.
    pub(super) fn open(&mut self, arena: &'a Bump) -> Option<&mut Self> {
        match *self {
            Self::Shared(Value::Object(object)) => {
                let mut members = ArenaVec::with_capacity_in(object.len() + 1, arena);
                members.extend(object.iter().map(|(key, value)| (key, Self::Shared(value))));
                *self = Self::Object(members);
            }
            Self::Shared(Value::Array(array)) => {
                let mut items = ArenaVec::with_capacity_in(array.len() + 1, arena);
                items.extend(array.iter().copied().map(Self::Shared));
                *self = Self::Array(items);
            }
            Self::Shared(_) => return None,
            Self::Object(_) | Self::Array(_) => {}
        }
        Some(self)
    }

    pub(super) fn value(&self, arena: &'a Bump) -> Value<'a> {
        match self {
            Self::Shared(value) => *value,
            Self::Object(members) => {
                let members = members.iter().map(|(key, draft)| (*key, draft.value(arena)));
                Object::from_members(arena.alloc_slice_fill_iter(members)).into()
            }
            Self::Array(items) => {
                Value::Array(arena.alloc_slice_fill_iter(items.iter().map(|draft| draft.value(arena))))
            }
        }
    }

    pub(super) fn is_null(&self) -> bool {
        matches!(self, Self::Shared(Value::Null))
    }

    pub(super) fn position(&self, key: &str, dialect: Dialect) -> Option<usize> {
        match self {
            Self::Shared(_) => None,
            Self::Object(members) => members.iter().position(|member| member.0 == key),
            Self::Array(items) => dialect.index(key, items.len()),
        }
    }

    pub(super) fn child(&mut self, position: usize) -> Option<&mut Self> {
        match self {
            Self::Shared(_) => None,
            Self::Object(members) => members.get_mut(position).map(|member| &mut member.1),
            Self::Array(items) => items.get_mut(position),
        }
    }

    pub(super) fn remove(&mut self, position: usize) -> Option<Self> {
        match self {
            Self::Object(members) if position < members.len() => Some(members.remove(position).1),
            Self::Array(items) if position < items.len() => Some(items.remove(position)),
            _ => None,
        }
    }

    /// Sets a member or inserts an element, and tells its position.
    pub(super) fn insert(&mut self, key: &'a str, value: Value<'a>, dialect: Dialect) -> Option<usize> {
        match self {
            Self::Shared(_) => None,
            Self::Object(members) => {
                let position = members.iter().position(|member| member.0 == key).unwrap_or(members.len());
                match members.get_mut(position) {
                    Some(member) => member.1 = Self::Shared(value),
                    None => members.push((key, Self::Shared(value))),
                }
                Some(position)
            }
            Self::Array(items) => {
                let position = if key == "-" { items.len() } else { dialect.index(key, items.len() + 1)? };
                items.insert(position, Self::Shared(value));
                Some(position)
            }
        }
    }

    /// Puts a missing parent under `key`, in place of the null at `null` if there is one.
    pub(super) fn create(&mut self, key: &'a str, null: Option<usize>, parent: Value<'a>) -> Option<usize> {
        if let Some(position) = null {
            *self.child(position)? = Self::Shared(parent);
            return null;
        }
        if let Self::Array(items) = self {
            let index = usize::try_from(key.parse::<i64>().ok()?).unwrap_or_default();
            let padding = Some(index.saturating_sub(items.len())).filter(|gap| *gap <= MAX_PADDING)?;
            items.extend((0..padding).map(|_| Self::Shared(Value::Null)));
        }
        self.insert(key, parent, Dialect::Kyverno)
    }
}
