//! From CEL's values back to JSON.

use super::library::encoding::base64;
use super::library::time::Seconds;
use super::{Val, descend};
use crate::expr::{Eval, Runtime};
use crate::value::{ArenaVec, MAX_DEPTH, Value};

impl<'a> Val<'a> {
    /// JSON that came in goes out untouched. Bytes become base64, times become their text, and an
    /// empty optional becomes null.
    #[inline]
    pub fn to_json(self, runtime: &Runtime<'a>) -> Eval<'a> {
        match self {
            Self::String(text) => Ok(Value::String(text)),
            Self::Array(items) => Ok(Value::Array(items)),
            _ => self.to_json_in_general(runtime),
        }
    }

    fn to_json_in_general(self, runtime: &Runtime<'a>) -> Eval<'a> {
        let json = self.to_json_within(MAX_DEPTH, runtime)?;
        if matches!(self, Self::List(_) | Self::Map(_) | Self::Optional(_)) {
            runtime.afford(json)?;
        }
        Ok(json)
    }

    fn to_json_within(self, depth: usize, runtime: &Runtime<'a>) -> Eval<'a> {
        runtime.spend(1)?;
        let Some(below) = depth.checked_sub(1) else {
            return Err(runtime.error(format_args!("the value is nested too deeply")));
        };
        let inner = |item: Self| descend(|| item.to_json_within(below, runtime));
        Ok(match self {
            Self::Null | Self::Optional(None) => Value::Null,
            Self::Bool(truth) => Value::Bool(truth),
            Self::Int(number) => Value::Int(number),
            Self::Uint(number) => i64::try_from(number).map_or(Value::Float(number as f64), Value::Int),
            Self::Double(number) if number.is_finite() => Value::Float(number),
            Self::String(text) => Value::String(text),
            Self::Bytes(bytes) => Value::String(base64(bytes, runtime)?),
            Self::Array(items) => Value::Array(items),
            Self::Object(object) => Value::Object(object),
            Self::Optional(Some(value)) => inner(*value)?,
            Self::Timestamp(time) => Value::String(runtime.text(format_args!("{time}"))),
            Self::Duration(span) => Value::String(runtime.text(format_args!("{}", Seconds(span)))),
            Self::List(items) => {
                let mut array = ArenaVec::with_capacity_in(items.len(), runtime.arena());
                for item in items {
                    array.push(inner(*item)?);
                }
                Value::Array(array.into_bump_slice())
            }
            Self::Map(entries) => {
                let mut members = ArenaVec::with_capacity_in(entries.len(), runtime.arena());
                for (key, value) in entries {
                    let name = key.as_str().ok_or_else(|| {
                        runtime.error(format_args!("a JSON key must be a string, not {}", key.kind().name()))
                    })?;
                    members.push((name, inner(*value)?));
                }
                Value::Object(members.into())
            }
            Self::Double(_) | Self::Type(_) | Self::Opaque(_) => {
                return Err(runtime.error(format_args!("this {} has no JSON form", self.kind().name())));
            }
        })
    }

    /// Whether JSON holds it exactly, so that it reads back as the same value.
    pub(super) fn is_json(self) -> bool {
        match self {
            Self::Null
            | Self::Bool(_)
            | Self::Int(_)
            | Self::String(_)
            | Self::Array(_)
            | Self::Object(_) => true,
            Self::Double(number) => number.is_finite(),
            Self::List(items) => items.iter().all(|item| item.is_json()),
            Self::Map(entries) => {
                entries.iter().all(|(key, value)| key.as_str().is_some() && value.is_json())
            }
            _ => false,
        }
    }
}
