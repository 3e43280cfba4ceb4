//! JSON Pointer segments (RFC 6901).

use std::fmt;

use bumpalo::Bump;

use super::ArenaString;

/// A key, displayed as one segment of a pointer.
pub struct Segment<'a>(pub &'a str);

impl fmt::Display for Segment<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rest = self.0;
        while let Some((plain, special)) =
            memchr::memchr2(b'~', b'/', rest.as_bytes()).map(|at| rest.split_at(at))
        {
            formatter.write_str(plain)?;
            formatter.write_str(if special.starts_with('~') { "~0" } else { "~1" })?;
            rest = special.split_at(1).1;
        }
        formatter.write_str(rest)
    }
}

/// The key that a segment of a pointer names.
pub fn unescape<'a>(segment: &'a str, arena: &'a Bump) -> &'a str {
    if !segment.contains('~') {
        return segment;
    }
    let mut key = ArenaString::with_capacity_in(segment.len(), arena);
    let mut characters = segment.chars().peekable();
    while let Some(character) = characters.next() {
        let escaped = characters.next_if(|next| character == '~' && matches!(next, '0' | '1'));
        key.push(if escaped == Some('1') { '/' } else { character });
    }
    key.into_bump_str()
}
