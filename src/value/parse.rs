//! JSON text to a value, through simd-json.

use bumpalo::Bump;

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
