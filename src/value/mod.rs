//! The one JSON value type, and the ways to read, write and own it.

mod convert;
mod derivation;
pub mod diff;
mod document;
mod duplicates;
mod managed_fields;
mod object;
mod parse;
mod parser;
pub mod patch;
pub mod pointer;
mod repair;
mod tape;
mod write;
pub mod yaml;

pub use derivation::Derivation;
pub use document::Document;
pub use object::{Member, Members, Object};
pub use parse::{ParseError, RESERVED_KEY, exact_json};
pub use parser::{MAX_DEPTH, Parser};
pub use write::{Escape, GoValue, write_json_string};

/// A vector in the arena. `into_bump_slice` turns it into the contents of a value.
pub type ArenaVec<'a, T> = bumpalo::collections::Vec<'a, T>;
/// A string in the arena. `into_bump_str` turns it into the contents of a value.
pub type ArenaString<'a> = bumpalo::collections::String<'a>;

/// JSON that borrows from the request buffer, the arena or the policy snapshot.
#[derive(Clone, Copy, Default)]
pub enum Value<'a> {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    String(&'a str),
    Array(&'a [Value<'a>]),
    Object(Object<'a>),
}

impl<'a> Value<'a> {
    pub const EMPTY_OBJECT: Self = Self::Object(Object::EMPTY);

    /// An object of `members`, whose keys must differ.
    pub fn object(members: &[Member<'a>], arena: &'a bumpalo::Bump) -> Self {
        Self::Object(Object::from_members(arena.alloc_slice_copy(members)))
    }

    #[inline]
    pub fn get(self, key: &str) -> Option<Self> {
        self.as_object()?.get(key)
    }

    /// The member `key`, or null where there is none.
    #[inline]
    pub fn field(self, key: &str) -> Self {
        self.get(key).unwrap_or_default()
    }

    /// The value under a chain of keys, or null where the chain breaks.
    #[inline]
    pub fn at(self, keys: &[&str]) -> Self {
        keys.iter().fold(self, |value, key| value.field(key))
    }

    #[inline]
    pub fn is_null(self) -> bool {
        matches!(self, Self::Null)
    }

    #[inline]
    pub fn as_bool(self) -> Option<bool> {
        if let Self::Bool(truth) = self { Some(truth) } else { None }
    }

    /// A whole number, however it was written.
    #[inline]
    pub fn as_i64(self) -> Option<i64> {
        match self {
            Self::Int(number) => Some(number),
            Self::Float(number) if number.fract() == 0.0 && number.abs() < i64::MAX as f64 => {
                Some(number as i64)
            }
            _ => None,
        }
    }

    #[inline]
    pub fn as_f64(self) -> Option<f64> {
        match self {
            Self::Int(number) => Some(number as f64),
            Self::Float(number) => Some(number),
            _ => None,
        }
    }

    #[inline]
    pub fn as_str(self) -> Option<&'a str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    #[inline]
    pub fn as_array(self) -> Option<&'a [Self]> {
        if let Self::Array(items) = self { Some(items) } else { None }
    }

    #[inline]
    pub fn as_object(self) -> Option<Object<'a>> {
        if let Self::Object(object) = self { Some(object) } else { None }
    }

    /// The text of a string; empty for anything else.
    #[inline]
    pub fn text(self) -> &'a str {
        self.as_str().unwrap_or_default()
    }

    /// The elements of an array; none for anything else.
    #[inline]
    pub fn items(self) -> &'a [Self] {
        self.as_array().unwrap_or_default()
    }

    /// The members of an object; none for anything else.
    #[inline]
    pub fn members(self) -> Members<'a> {
        self.as_object().unwrap_or(Object::EMPTY).iter()
    }

    pub fn type_name(self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "boolean",
            Self::Int(_) | Self::Float(_) => "number",
            Self::String(_) => "string",
            Self::Array(_) => "array",
            Self::Object(_) => "object",
        }
    }

    /// Equality that never descends: containers are the same only if they share their memory.
    #[inline(always)]
    pub fn same(self, other: Value<'_>) -> bool {
        match (self, other) {
            (Self::Array(left), Value::Array(right)) => same_slice(left, right),
            (Self::Object(left), Value::Object(right)) => left.same(right),
            (Self::String(left), Value::String(right)) => std::ptr::eq(left, right) || left == right,
            (Self::Array(_) | Self::Object(_) | Self::String(_), _) => false,
            _ => self == other,
        }
    }
}

fn same_slice<A, B>(left: &[A], right: &[B]) -> bool {
    left.len() == right.len() && (left.is_empty() || std::ptr::addr_eq(left.as_ptr(), right.as_ptr()))
}

/// JSON equality: the order of keys does not matter, and `1` equals `1.0`.
impl<'b> PartialEq<Value<'b>> for Value<'_> {
    fn eq(&self, other: &Value<'b>) -> bool {
        match (*self, *other) {
            (Value::Null, Value::Null) => true,
            (Value::Bool(left), Value::Bool(right)) => left == right,
            (Value::Int(left), Value::Int(right)) => left == right,
            (Value::Float(left), Value::Float(right)) => left == right,
            (Value::Int(whole), Value::Float(real)) | (Value::Float(real), Value::Int(whole)) => {
                whole as f64 == real
            }
            (Value::String(left), Value::String(right)) => std::ptr::eq(left, right) || left == right,
            (Value::Array(left), Value::Array(right)) => same_slice(left, right) || left == right,
            (Value::Object(left), Value::Object(right)) => left == right,
            _ => false,
        }
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::String(text)
    }
}

impl<'a> From<Object<'a>> for Value<'a> {
    fn from(object: Object<'a>) -> Self {
        Self::Object(object)
    }
}

#[cfg(test)]
mod tests;
