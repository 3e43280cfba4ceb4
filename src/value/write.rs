//! A value as compact JSON.

use std::fmt::{self, Write};

use bumpalo::Bump;

use super::{Object, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Escape {
    /// Only what JSON demands.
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
            Self::Float(number) => write_float(out, number),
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

/// Go's spelling: whole floats have no fraction, and only very large or small ones an exponent.
fn write_float(out: &mut impl Write, number: f64) -> fmt::Result {
    if !number.is_finite() {
        return out.write_str("null");
    }
    if number == 0.0 || (1e-6..1e21).contains(&number.abs()) {
        return write!(out, "{number}");
    }
    let mut buffer = ryu::Buffer::new();
    let shortest = buffer.format_finite(number);
    match shortest.split_once('e') {
        Some((digits, exponent)) if !exponent.starts_with('-') => write!(out, "{digits}e+{exponent}"),
        _ => out.write_str(shortest),
    }
}

/// Writes `text` in quotes.
pub fn write_json_string(out: &mut impl Write, text: &str, escape: Escape) -> fmt::Result {
    // 0xe2 begins U+2028 and U+2029.
    let is_special = |byte: u8| {
        matches!(byte, ..0x20 | b'"' | b'\\')
            || (escape == Escape::Html && matches!(byte, b'<' | b'>' | b'&' | 0xe2))
    };
    out.write_char('"')?;
    let mut rest = text;
    while let Some((plain, special)) =
        rest.bytes().position(is_special).and_then(|at| rest.split_at_checked(at))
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
