//! Values known at compile time, owned by the program.

use std::sync::Arc;

use super::Val;
use super::library::Opaque;
use crate::expr::Runtime;
use crate::value::{Document, Value};

/// A list or map of more values and bytes than this is built when it runs. Shared parts make it cheap
/// to build values that would be enormous to copy.
const LARGEST: usize = 1 << 16;

#[derive(Clone, Debug)]
pub enum Constant {
    Scalar(Val<'static>),
    String(Arc<str>),
    Bytes(Arc<[u8]>),
    Json(Arc<Document>),
    Opaque(Box<Opaque<'static>>),
}

impl Constant {
    /// `None` for what a program cannot own.
    pub fn copy_of<'a>(value: Val<'a>, runtime: &Runtime<'a>) -> Option<Self> {
        Some(match value {
            Val::Null => Self::Scalar(Val::Null),
            Val::Bool(truth) => Self::Scalar(Val::Bool(truth)),
            Val::Int(number) => Self::Scalar(Val::Int(number)),
            Val::Uint(number) => Self::Scalar(Val::Uint(number)),
            Val::Double(number) => Self::Scalar(Val::Double(number)),
            Val::Duration(span) => Self::Scalar(Val::Duration(span)),
            Val::Timestamp(time) => Self::Scalar(Val::Timestamp(time)),
            Val::Type(kind) => Self::Scalar(Val::Type(kind)),
            Val::Optional(None) => Self::Scalar(Val::Optional(None)),
            Val::Optional(Some(_)) => return None,
            Val::String(text) => Self::String(text.into()),
            Val::Bytes(bytes) => Self::Bytes(bytes.into()),
            Val::Opaque(opaque) => Self::Opaque(Box::new(opaque.detached()?)),
            Val::Array([]) | Val::List([]) => Self::Scalar(Val::Array(&[])),
            Val::Array(_) | Val::Object(_) | Val::List(_) | Val::Map(_) => {
                let json = value.to_json(runtime).ok().filter(|_| value.is_json())?;
                room_after(json, LARGEST, 0)?;
                Self::Json(Arc::new(Document::copy_of(json)))
            }
        })
    }

    #[inline]
    pub fn value(&self) -> Val<'_> {
        match self {
            Self::Scalar(value) => *value,
            Self::String(text) => Val::String(text),
            Self::Bytes(bytes) => Val::Bytes(bytes),
            Self::Json(document) => document.value().into(),
            Self::Opaque(opaque) => Val::Opaque(opaque),
        }
    }
}

/// What is left of `room` once `json` is in it, if it fits and is of a modest depth.
fn room_after(json: Value<'_>, room: usize, depth: usize) -> Option<usize> {
    let room = room.checked_sub(1 + json.text().len()).filter(|_| depth < 32)?;
    let room = json.items().iter().try_fold(room, |room, item| room_after(*item, room, depth + 1))?;
    json.members()
        .try_fold(room, |room, (key, value)| room_after(value, room.checked_sub(key.len())?, depth + 1))
}
