//! A value as compact JSON.

use std::fmt::{self, Write};

use bumpalo::Bump;

use super::{Object, Value};
use crate::text::go_format::{General, JsonNumber};

#[derive(Clone, Copy, PartialEq)]
pub enum Escape {
    /// Escapes only what JSON requires.
    Minimal,
    /// Also `<`, `>`, `&`, U+2028 and U+2029, as Go's `json.Marshal` does.
    Html,
}

impl<'a> Value<'a> {
    pub fn write_json(self, out: &mut impl Write, escape: Escape) -> fmt::Result {
        match self {
            Self::Null => out.write_str("null"),
            Self::Bool(truth) => out.write_str(if truth { "true" } else { "false" }),
            Self::Int(number) => out.write_str(itoa::Buffer::new().format(number)),
            Self::Float(number) if number.is_finite() => write!(out, "{}", JsonNumber(number)),
            Self::Float(_) => out.write_str("null"),
            Self::String(text) => write_json_string(out, text, escape),
            Self::Array(items) => {
                out.write_char('[')?;
                for (index, item) in items.iter().enumerate() {
                    out.write_str(if index == 0 { "" } else { "," })?;
                    item.write_json(out, escape)?;
                }
                out.write_char(']')
            }
            Self::Object(object) => {
                out.write_char('{')?;
                for (index, (key, value)) in object.iter().enumerate() {
                    out.write_str(if index == 0 { "" } else { "," })?;
                    write_json_string(out, key, escape)?;
                    out.write_char(':')?;
                    value.write_json(out, escape)?;
                }
                out.write_char('}')
            }
        }
    }

    /// Whether its JSON is at most `limit` bytes long. It reads no further than that.
    pub fn fits_in(self, limit: usize) -> bool {
        struct Room(usize);
        impl Write for Room {
            fn write_str(&mut self, text: &str) -> fmt::Result {
                self.0 = self.0.checked_sub(text.len()).ok_or(fmt::Error)?;
                Ok(())
            }
        }
        write!(Room(limit), "{self}").is_ok()
    }

    /// Writes what Go's `json.Marshal` would: sorted keys and HTML escapes.
    pub fn write_go_json(self, out: &mut impl Write, arena: &'a Bump) -> fmt::Result {
        self.sorted(arena).write_json(out, Escape::Html)
    }

    /// A copy with the keys of every object in order.
    pub fn sorted(self, arena: &'a Bump) -> Self {
        match self {
            Self::Array(items) => {
                Self::Array(arena.alloc_slice_fill_iter(items.iter().map(|item| item.sorted(arena))))
            }
            Self::Object(object) => {
                let mut members = object.to_vec(0, arena);
                members.sort_unstable_by_key(|member| member.0);
                members.iter_mut().for_each(|member| member.1 = member.1.sorted(arena));
                Object::from(members).into()
            }
            scalar => scalar,
        }
    }
}

/// Writes `text` in quotes.
pub fn write_json_string(out: &mut impl Write, text: &str, escape: Escape) -> fmt::Result {
    // 0xe2 begins U+2028 and U+2029.
    let is_special = |byte: u8| {
        let is_html = (byte == b'<') | (byte == b'>') | (byte == b'&') | (byte == 0xe2);
        (byte < 0x20) | (byte == b'"') | (byte == b'\\') | (is_html & (escape == Escape::Html))
    };
    out.write_char('"')?;
    let mut rest = text;
    while let Some((plain, special)) =
        position(rest.as_bytes(), is_special).and_then(|at| rest.split_at_checked(at))
    {
        out.write_str(plain)?;
        let mut characters = special.chars();
        match characters.next().unwrap_or_default() {
            '"' => out.write_str("\\\""),
            '\\' => out.write_str("\\\\"),
            '\n' => out.write_str("\\n"),
            '\r' => out.write_str("\\r"),
            '\t' => out.write_str("\\t"),
            '\u{8}' => out.write_str("\\b"),
            '\u{c}' => out.write_str("\\f"),
            other @ (..='>' | '\u{2028}' | '\u{2029}') => write!(out, "\\u{:04x}", u32::from(other)),
            other => out.write_char(other),
        }?;
        rest = characters.as_str();
    }
    out.write_str(rest)?;
    out.write_char('"')
}

/// Skips whole blocks first. Their check has no early exit, so it compiles to vector instructions.
#[inline]
fn position(bytes: &[u8], is_wanted: impl Fn(u8) -> bool) -> Option<usize> {
    let is_clear = |block: &[u8; 16]| !block.iter().fold(false, |any, &byte| any | is_wanted(byte));
    let passed = 16 * bytes.as_chunks::<16>().0.iter().take_while(|block| is_clear(block)).count();
    if bytes.len() - passed < 16 && bytes.last_chunk().is_some_and(is_clear) {
        return None;
    }
    Some(passed + bytes.get(passed..)?.iter().position(|&byte| is_wanted(byte))?)
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write_json(formatter, Escape::Minimal)
    }
}

impl fmt::Debug for Value<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// A value as Go's `%v` prints it, which Kyverno compares and quotes in messages.
pub struct GoValue<'a>(pub Value<'a>);

impl fmt::Display for GoValue<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gap = |index| if index == 0 { "" } else { " " };
        match self.0 {
            Value::Null => formatter.write_str("<nil>"),
            Value::String(text) => formatter.write_str(text),
            Value::Float(number) => General(number).fmt(formatter),
            Value::Array(items) => {
                formatter.write_char('[')?;
                for (index, &item) in items.iter().enumerate() {
                    write!(formatter, "{}{}", gap(index), GoValue(item))?;
                }
                formatter.write_char(']')
            }
            Value::Object(object) => {
                let mut members: Vec<_> = object.iter().collect();
                members.sort_unstable_by_key(|member| member.0);
                formatter.write_str("map[")?;
                for (index, (key, value)) in members.into_iter().enumerate() {
                    write!(formatter, "{}{key}:{}", gap(index), GoValue(value))?;
                }
                formatter.write_char(']')
            }
            other => other.fmt(formatter),
        }
    }
}
