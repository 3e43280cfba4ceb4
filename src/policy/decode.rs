//! Turns JSON into the model's structs the way Go would, with errors that know their path.
//!
//! Go reads `null` as the zero value of any type, and people rely on it: `annotations:` with
//! nothing after it is common. serde_json's own deserializer refuses that and loses the path.

use std::fmt;

use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned, DeserializeSeed, Expected, Unexpected, Visitor};
use serde_json::Value as Json;

use super::invalid::UNKNOWN_FIELD;
use super::{Invalid, Locate};
use crate::value::RESERVED_KEY;

/// Reads `json` as a `T`. A misspelt field or variant comes back with its path and a suggestion.
pub fn decode<T: DeserializeOwned>(json: &Json) -> Result<T, Invalid> {
    T::deserialize(Decoder(json))
}

impl de::Error for Invalid {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self::new(message)
    }

    fn unknown_field(field: &str, known: &'static [&'static str]) -> Self {
        Self::new(format_args!("{UNKNOWN_FIELD} `{field}`")).suggesting(field, known)
    }

    fn unknown_variant(variant: &str, known: &'static [&'static str]) -> Self {
        Self::new(format_args!("Unsupported value: {variant:?}")).suggesting(variant, known)
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        let expected = match expected.to_string() {
            name if name.starts_with("struct ") => "a map".to_owned(),
            name if name == "a sequence" => "a list".to_owned(),
            name => name,
        };
        let invalid = match found {
            Unexpected::Seq => Self::new(format_args!("expected {expected}, found a list")),
            Unexpected::Map => Self::new(format_args!("expected {expected}, found a map")),
            _ => Self::new(format_args!("expected {expected}, found {found}")),
        };
        match (expected.as_str(), found) {
            ("a string", Unexpected::Seq) => invalid,
            ("a string", _) => invalid.with_help("put the value in quotes if it is meant as text"),
            ("a list", _) => invalid.with_help("start each item with `- `"),
            _ => invalid,
        }
    }
}

#[derive(Clone, Copy)]
struct Decoder<'a>(&'a Json);

impl Decoder<'_> {
    fn mismatch(self, expected: &dyn Expected) -> Invalid {
        let found = match self.0 {
            Json::Null => Unexpected::Other("nothing"),
            Json::Bool(flag) => Unexpected::Bool(*flag),
            Json::Number(_) => Unexpected::Other("a number"),
            Json::String(text) => Unexpected::Str(text),
            Json::Array(_) => Unexpected::Seq,
            Json::Object(_) => Unexpected::Map,
        };
        de::Error::invalid_type(found, expected)
    }
}

impl<'de> de::Deserializer<'de> for Decoder<'_> {
    type Error = Invalid;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        match self.0 {
            Json::Null => visitor.visit_unit(),
            Json::Bool(flag) => visitor.visit_bool(*flag),
            Json::Number(number) => match (number.as_i64(), number.as_u64()) {
                (Some(signed), _) => visitor.visit_i64(signed),
                (_, Some(unsigned)) => visitor.visit_u64(unsigned),
                _ => visitor.visit_f64(number.as_f64().unwrap_or_default()),
            },
            Json::String(text) => visitor.visit_str(text),
            Json::Array(_) => self.deserialize_seq(visitor),
            Json::Object(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        match self.0 {
            Json::Null => visitor.visit_bool(false),
            Json::Bool(flag) => visitor.visit_bool(*flag),
            _ => Err(self.mismatch(&"true or false")),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        match self.0 {
            Json::Null => visitor.visit_str(""),
            Json::String(text) => visitor.visit_str(text),
            _ => Err(self.mismatch(&"a string")),
        }
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        self.deserialize_str(visitor)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        let items = match self.0 {
            Json::Null => &[][..],
            Json::Array(items) => items,
            _ => return Err(self.mismatch(&visitor)),
        };
        visitor.visit_seq(Elements(items.iter().enumerate()))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        match self.0 {
            Json::Null => {
                visitor.visit_map(de::value::MapDeserializer::new(std::iter::empty::<(&str, &str)>()))
            }
            Json::Object(map) => visitor.visit_map(Members { rest: map.iter(), current: None }),
            _ => Err(self.mismatch(&visitor)),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Invalid> {
        self.deserialize_map(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Invalid> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Invalid> {
        match self.0 {
            Json::String(text) => visitor.visit_enum(StrDeserializer::new(text)),
            _ => Err(self.mismatch(&format!("one of {}", variants.join(", ")).as_str())),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Invalid> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char bytes byte_buf
        unit unit_struct tuple tuple_struct identifier
    }
}

struct Elements<'a>(std::iter::Enumerate<std::slice::Iter<'a, Json>>);

impl<'de> de::SeqAccess<'de> for Elements<'_> {
    type Error = Invalid;

    fn next_element_seed<S>(&mut self, seed: S) -> Result<Option<S::Value>, Invalid>
    where
        S: DeserializeSeed<'de>,
    {
        let next = self.0.next();
        next.map(|(index, item)| seed.deserialize(Decoder(item)).at_index(index)).transpose()
    }
}

struct Members<'a> {
    rest: serde_json::map::Iter<'a>,
    current: Option<(&'a String, &'a Json)>,
}

impl<'de> de::MapAccess<'de> for Members<'_> {
    type Error = Invalid;

    fn next_key_seed<S>(&mut self, seed: S) -> Result<Option<S::Value>, Invalid>
    where
        S: DeserializeSeed<'de>,
    {
        self.current = self.rest.next();
        if self.current.is_some_and(|(key, _)| key == RESERVED_KEY) {
            return Err(Invalid::new("this key is reserved").within(RESERVED_KEY));
        }
        self.current.map(|(key, _)| seed.deserialize(StrDeserializer::new(key)).within(key)).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Invalid> {
        let (key, value) = self.current.ok_or_else(|| Invalid::new("a value without a key"))?;
        seed.deserialize(Decoder(value)).within(key)
    }
}

/// Reads the `spec` of the object `json`.
pub(super) fn decode_spec<T: DeserializeOwned>(json: &Json) -> Result<T, Invalid> {
    decode(json.get("spec").unwrap_or(&Json::Null)).within("spec")
}
