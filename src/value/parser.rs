//! The parser of reviews. It copies no string, and accepts whatever the API server sends.

use bumpalo::Bump;
use simd_json::{Buffers, Tape};

use super::{ParseError, Value, managed_fields, repair, tape};

/// How deep a review may nest. The API server stops at 10,002.
pub const MAX_DEPTH: usize = 12_000;

/// Room for the deepest recursion over a value of `MAX_DEPTH`. Pages that go unused cost nothing.
const DEEP_STACK: usize = 128 << 20;

/// Keeps its buffers between documents, so that it allocates nothing when warm.
pub struct Parser {
    /// This holds a copy of the input, because simd-json unescapes in place and a second attempt needs the
    /// original.
    input: Vec<u8>,
    buffers: Buffers,
    tape: Option<Tape<'static>>,
}

impl Default for Parser {
    fn default() -> Self {
        Self { input: Vec::new(), buffers: Buffers::new(1024), tape: None }
    }
}

impl Parser {
    /// Parses `json` and calls `read` with its value. It accepts whatever the API server sends: invalid UTF-8, lone
    /// surrogates, numbers out of range and nesting up to [`MAX_DEPTH`]. Duplicate keys are kept.
    pub fn parse<R>(
        &mut self,
        json: &[u8],
        arena: &Bump,
        read: impl FnOnce(Value<'_>) -> R,
    ) -> Result<R, ParseError> {
        self.input.clear();
        self.input.reserve(json.len() + simd_json::INPUT_PADDING);
        let entries = managed_fields::cut(json, &mut self.input, arena);
        let (text, length) = (self.input.as_ptr().addr(), self.input.len());
        // With padding of our own, simd-json does not copy the input a second time.
        self.input.extend_from_slice(&[b' '; simd_json::INPUT_PADDING]);
        let mut tape = self.tape.take().map_or(Tape(Vec::new()), Tape::reset);
        let result = match simd_json::fill_tape_padded(&mut self.input, length, &mut self.buffers, &mut tape)
        {
            Ok(()) => {
                // A key without escapes still lies in the text, so its address tells which list it names.
                let mut entries = entries.as_slice();
                let refill = &mut |key: &str| {
                    managed_fields::take(&mut entries, key.as_ptr().addr().wrapping_sub(text), arena)
                };
                Ok(read(tape::with_lists_refilled(&tape.0, refill, arena)))
            }
            Err(_) => {
                // The lenient parse has buffers of its own, and a huge document must not fill both.
                drop(tape);
                *self = Self::default();
                return parse_leniently(json, arena, read);
            }
        };
        self.tape = Some(tape.reset());
        result
    }

    /// The most memory that parsing `json` can take: two copies of the text, and for each value two indexes, a
    /// node and its place in an array.
    pub fn footprint(json: &[u8]) -> usize {
        const PER_VALUE: usize = 2 * size_of::<u32>() + size_of::<simd_json::Node>() + size_of::<Value>();
        let values = json.iter().filter(|byte| matches!(byte, b',' | b':' | b'[' | b'{')).count();
        2 * json.len() + values * PER_VALUE
    }

    /// The size of the largest document that the buffers have held.
    pub fn capacity(&self) -> usize {
        self.input.capacity()
    }
}

#[cold]
fn parse_leniently<R>(json: &[u8], arena: &Bump, read: impl FnOnce(Value<'_>) -> R) -> Result<R, ParseError> {
    let mut repaired = repair::repair(json);
    let mut buffers = Buffers::with_max_depth(repaired.len(), MAX_DEPTH);
    let tape = simd_json::to_tape_with_buffers(&mut repaired, &mut buffers)?;
    Ok(stacker::grow(DEEP_STACK, || read(tape::to_value(&tape.0, arena))))
}
