//! Copies between arenas, and to and from serde's types for everything off the request path.

use bumpalo::Bump;
use serde::{Serialize, Serializer};
use serde_json::Value as Json;

use super::{Member, Object, Value};

impl<'a> Value<'a> {
    /// Borrows the strings of `json`.
    pub fn from_json(json: &'a Json, arena: &'a Bump) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::Bool(truth) => Self::Bool(*truth),
            Json::Number(number) => {
                number.as_i64().map(Self::Int).or(number.as_f64().map(Self::Float)).unwrap_or_default()
            }
            Json::String(text) => Self::String(text),
            Json::Array(items) => Self::Array(
                arena.alloc_slice_fill_iter(items.iter().map(|item| Self::from_json(item, arena))),
            ),
            Json::Object(members) => {
                let members =
                    members.iter().map(|(key, value)| (key.as_str(), Self::from_json(value, arena)));
                Object::from_members(arena.alloc_slice_fill_iter(members)).into()
            }
        }
    }

    /// A whole float becomes an integer, as it would by way of Go's JSON text.
    pub fn to_json(self) -> Json {
        match self {
            Self::Null => Json::Null,
            Self::Bool(truth) => truth.into(),
            Self::Int(number) => number.into(),
            Self::Float(number) => self.as_i64().map_or(number.into(), Json::from),
            Self::String(text) => text.into(),
            Self::Array(items) => items.iter().map(|item| item.to_json()).collect(),
            Self::Object(object) => object.iter().map(|(key, value)| (key, value.to_json())).collect(),
        }
    }

    /// A deep copy that borrows from `arena` alone.
    pub fn copy_into(self, arena: &Bump) -> Value<'_> {
        match self {
            Self::Null => Value::Null,
            Self::Bool(truth) => Value::Bool(truth),
            Self::Int(number) => Value::Int(number),
            Self::Float(number) => Value::Float(number),
            Self::String(text) => Value::String(arena.alloc_str(text)),
            Self::Array(items) => {
                Value::Array(arena.alloc_slice_fill_iter(items.iter().map(|item| item.copy_into(arena))))
            }
            Self::Object(object) => {
                let mut members = object.iter();
                let copies = arena.alloc_slice_fill_with(object.len(), |_| {
                    let (key, value) = members.next().unwrap_or_default();
                    (&*arena.alloc_str(key), value.copy_into(arena))
                });
                Object::from_members(copies).into()
            }
        }
    }

    /// The bytes that [`Self::copy_into`] takes, with the most padding that it can need.
    pub fn footprint(self) -> usize {
        let text = |text: &str| text.len().next_multiple_of(align_of::<Self>());
        match self {
            Self::String(string) => text(string),
            Self::Array(items) => items.iter().map(|item| size_of::<Self>() + item.footprint()).sum(),
            Self::Object(object) => {
                object.iter().map(|(key, value)| size_of::<Member>() + text(key) + value.footprint()).sum()
            }
            _ => 0,
        }
    }
}

impl Serialize for Value<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(truth) => serializer.serialize_bool(truth),
            Self::Int(number) => serializer.serialize_i64(number),
            Self::Float(number) => match self.as_i64() {
                Some(whole) => serializer.serialize_i64(whole),
                None => serializer.serialize_f64(number),
            },
            Self::String(text) => serializer.serialize_str(text),
            Self::Array(items) => serializer.collect_seq(items),
            Self::Object(object) => serializer.collect_map(object),
        }
    }
}
