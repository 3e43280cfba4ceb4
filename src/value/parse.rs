//! JSON text to a value, through simd-json.

use std::sync::LazyLock;

use bumpalo::Bump;
use memchr::memmem::Finder;

use super::{Value, repair, tape};

#[derive(Debug, thiserror::Error)]
#[error("invalid JSON at byte {offset}: {reason}")]
pub struct ParseError {
    offset: usize,
    reason: String,
}

impl From<simd_json::Error> for ParseError {
    fn from(error: simd_json::Error) -> Self {
        let reason = match error.error() {
            simd_json::ErrorType::DepthLimitExceeded => "nested too deeply".to_owned(),
            simd_json::ErrorType::Eof => "unexpected end of input".to_owned(),
            other => format!("{other:?}"),
        };
        Self { offset: error.index(), reason }
    }
}

impl<'a> Value<'a> {
    /// Parses JSON nested up to 1,024 levels into the arena, as Go would read it.
    pub fn parse(json: impl AsRef<[u8]>, arena: &'a Bump) -> Result<Self, ParseError> {
        let input = arena.alloc_slice_copy(&repair::repair(json.as_ref()));
        let nodes = arena.alloc_slice_copy(&simd_json::to_tape(input)?.0);
        Ok(tape::to_value(nodes, arena).without_duplicate_keys(arena))
    }
}

/// regorus switches on serde_json's feature `raw_value`, with which a `Json` takes an object that starts with this
/// key for the JSON in that key's text.
pub const RESERVED_KEY: &str = "$serde_json::private::RawValue";

/// Parses with serde_json, which keeps numbers exact. `None` leaves the text to another parser.
pub fn exact_json(text: &[u8]) -> Option<serde_json::Value> {
    static FINDER: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(RESERVED_KEY));
    FINDER.find(text).is_none().then(|| serde_json::from_slice(text).ok())?
}
