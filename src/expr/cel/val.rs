//! CEL's value: `Copy`, three words wide, and wrapping JSON containers as they are.

use super::Kind;
use super::library::{Opaque, Timestamp};
use crate::expr::Runtime;
use crate::value::{Members, Object, Value};

#[derive(Clone, Copy, Debug)]
pub enum Val<'a> {
    // The first seven mirror `Value` in order, which makes the conversion a plain copy.
    Null,
    Bool(bool),
    Int(i64),
    Double(f64),
    String(&'a str),
    Array(&'a [Value<'a>]),
    Object(Object<'a>),
    Uint(u64),
    Bytes(&'a [u8]),
    List(&'a [Val<'a>]),
    /// Its keys differ.
    Map(&'a [Entry<'a>]),
    Optional(Option<&'a Val<'a>>),
    /// Nanoseconds.
    Duration(i64),
    Timestamp(Timestamp),
    Type(Kind),
    Opaque(&'a Opaque<'a>),
}

pub type Entry<'a> = (Val<'a>, Val<'a>);

impl<'a> From<Value<'a>> for Val<'a> {
    #[inline]
    fn from(value: Value<'a>) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(truth) => Self::Bool(truth),
            Value::Int(number) => Self::Int(number),
            Value::Float(number) => Self::Double(number),
            Value::String(text) => Self::String(text),
            Value::Array(items) => Self::Array(items),
            Value::Object(object) => Self::Object(object),
        }
    }
}

impl<'a> Val<'a> {
    #[inline]
    pub fn kind(self) -> Kind {
        match self {
            Self::Null => Kind::Null,
            Self::Bool(_) => Kind::Bool,
            Self::Int(_) => Kind::Int,
            Self::Uint(_) => Kind::Uint,
            Self::Double(_) => Kind::Double,
            Self::String(_) => Kind::String,
            Self::Bytes(_) => Kind::Bytes,
            Self::Array(_) | Self::List(_) => Kind::List,
            Self::Object(_) | Self::Map(_) => Kind::Map,
            Self::Optional(_) => Kind::Optional,
            Self::Duration(_) => Kind::Duration,
            Self::Timestamp(_) => Kind::Timestamp,
            Self::Type(_) => Kind::Type,
            Self::Opaque(opaque) => opaque.kind(),
        }
    }

    #[inline]
    pub fn as_str(self) -> Option<&'a str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    #[inline]
    pub fn as_list(self) -> Option<List<'a>> {
        match self {
            Self::Array(items) => Some(List::Json(items)),
            Self::List(items) => Some(List::Built(items)),
            _ => None,
        }
    }

    #[inline]
    pub fn as_map(self) -> Option<Map<'a>> {
        match self {
            Self::Object(object) => Some(Map::Json(object)),
            Self::Map(entries) => Some(Map::Built(entries)),
            _ => None,
        }
    }

    pub(super) fn optional(inner: Option<Self>, runtime: &Runtime<'a>) -> Self {
        Self::Optional(inner.map(|inner| &*runtime.arena().alloc(inner)))
    }

    /// The fuel that one pass over it costs, not counting what its elements hold.
    #[inline]
    pub(super) fn weight(self) -> usize {
        match self {
            Self::String(text) => text.len() / 32,
            Self::Bytes(bytes) => bytes.len() / 32,
            Self::Array(items) => items.len() / 4,
            Self::List(items) => items.len() / 4,
            Self::Object(object) => object.len() / 8,
            Self::Map(entries) => entries.len() / 4,
            _ => 0,
        }
    }
}

/// A list, whether it came from JSON or from an expression.
#[derive(Clone, Copy, Debug)]
pub enum List<'a> {
    Json(&'a [Value<'a>]),
    Built(&'a [Val<'a>]),
}

impl<'a> List<'a> {
    #[inline]
    pub fn len(self) -> usize {
        match self {
            Self::Json(items) => items.len(),
            Self::Built(items) => items.len(),
        }
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn get(self, index: usize) -> Option<Val<'a>> {
        match self {
            Self::Json(items) => items.get(index).copied().map(Val::from),
            Self::Built(items) => items.get(index).copied(),
        }
    }

    #[inline]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = Val<'a>> + ExactSizeIterator + Clone {
        (0..self.len()).map(move |index| self.get(index).unwrap_or(Val::Null))
    }
}

/// A map, whether it came from JSON or from an expression.
#[derive(Clone, Copy, Debug)]
pub enum Map<'a> {
    Json(Object<'a>),
    Built(&'a [Entry<'a>]),
}

impl<'a> Map<'a> {
    pub fn len(self) -> usize {
        match self {
            Self::Json(object) => object.len(),
            Self::Built(entries) => entries.len(),
        }
    }

    pub fn is_empty(self) -> bool {
        self.iter().next().is_none()
    }

    /// Numbers find each other whatever their kind.
    pub fn get(self, key: Val<'_>) -> Option<Val<'a>> {
        match self {
            Self::Json(object) => object.get(key.as_str()?).map(Val::from),
            Self::Built(entries) => {
                entries.iter().find(|entry| entry.0.is_same_key(key)).map(|entry| entry.1)
            }
        }
    }

    pub fn iter(self) -> impl Iterator<Item = Entry<'a>> {
        match self {
            Self::Json(object) => Entries::Json(object.iter()),
            Self::Built(entries) => Entries::Built(entries.iter()),
        }
    }
}

enum Entries<'a> {
    Json(Members<'a>),
    Built(std::slice::Iter<'a, Entry<'a>>),
}

impl<'a> Iterator for Entries<'a> {
    type Item = Entry<'a>;

    fn next(&mut self) -> Option<Entry<'a>> {
        match self {
            Self::Json(members) => members.next().map(|(key, value)| (Val::String(key), value.into())),
            Self::Built(entries) => entries.next().copied(),
        }
    }
}
