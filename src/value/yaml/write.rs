//! Writes YAML the way kubectl and Kyverno do: sorted keys, lists not indented, long text folded.

use std::cmp::Ordering;
use std::fmt::{self, Write};

use serde_json::{Map, Value as Json};

use super::write_text::{Emitter, INDENT};

/// A longer key is written after `? `.
const MAX_SIMPLE_KEY: usize = 128;

/// `json` as one YAML document that ends in a line break.
pub fn to_string(json: &Json) -> String {
    document(json, natural_order)
}

/// As [`to_string`], with the keys in their own order, for files that people go on to edit.
pub fn to_string_in_order(json: &Json) -> String {
    document(json, |_, _| Ordering::Equal)
}

type Order = fn(&str, &str) -> Ordering;

fn document(json: &Json, order: Order) -> String {
    let mut text = String::new();
    let mut emitter = Emitter::new(&mut text);
    // Writing to a `String` cannot fail.
    let _ = item(&mut emitter, json, 0, order).and_then(|()| emitter.end_line());
    text
}

/// Appends `key: text` and a line break, at `indent`. `out` must be at the start of a line.
pub fn write_entry(out: &mut dyn Write, indent: usize, key: &str, text: &str) -> fmt::Result {
    let mut emitter = Emitter::new(out);
    self::key(&mut emitter, key, indent)?;
    emitter.write_char(' ')?;
    emitter.text(text, indent + INDENT)?;
    emitter.end_line()
}

/// Appends the `key:` line that opens a map of entries. `out` must be at the start of a line.
pub fn write_key(out: &mut dyn Write, indent: usize, key: &str) -> fmt::Result {
    let mut emitter = Emitter::new(out);
    self::key(&mut emitter, key, indent)?;
    emitter.end_line()
}

fn key(out: &mut Emitter<'_>, key: &str, indent: usize) -> fmt::Result {
    out.pad_to(indent)?;
    if key.len() <= MAX_SIMPLE_KEY && !key.contains('\n') {
        out.key(key)?;
    } else {
        out.write_str("? ")?;
        out.text(key, indent + INDENT)?;
        out.start_line(indent)?;
    }
    out.write_char(':')
}

/// Writes `json` from the current column on; its further lines start at `indent`.
fn item(out: &mut Emitter<'_>, json: &Json, indent: usize, order: Order) -> fmt::Result {
    match json {
        Json::Object(map) if !map.is_empty() => members(out, map, indent, order),
        Json::Array(items) if !items.is_empty() => {
            items.iter().enumerate().try_for_each(|(index, element)| {
                if index > 0 {
                    out.start_line(indent)?;
                }
                out.write_str("- ")?;
                item(out, element, indent + INDENT, order)
            })
        }
        Json::String(text) => out.text(text, indent.max(INDENT)),
        _ => write!(out, "{json}"),
    }
}

fn members(out: &mut Emitter<'_>, map: &Map<String, Json>, indent: usize, order: Order) -> fmt::Result {
    let mut sorted: Vec<_> = map.iter().collect();
    sorted.sort_by(|(left, _), (right, _)| order(left, right));
    for (index, (name, value)) in sorted.into_iter().enumerate() {
        if index > 0 {
            out.end_line()?;
        }
        key(out, name, indent)?;
        let is_list = value.as_array().is_some_and(|items| !items.is_empty());
        let inner = if is_list { indent } else { indent + INDENT };
        if is_list || value.as_object().is_some_and(|map| !map.is_empty()) {
            out.start_line(inner)?;
        } else {
            out.write_char(' ')?;
        }
        item(out, value, inner, order)?;
    }
    Ok(())
}

/// go-yaml's order of keys: punctuation, then numbers by value, then letters.
fn natural_order(left: &str, right: &str) -> Ordering {
    tokens(left).cmp(tokens(right))
}

fn tokens(mut rest: &str) -> impl Iterator<Item = (u8, usize, &str, usize)> {
    std::iter::from_fn(move || {
        let first = rest.chars().next()?;
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        let token;
        (token, rest) = rest.split_at_checked(digits.max(first.len_utf8()))?;
        let significant = token.trim_start_matches('0');
        Some(match digits {
            0 => (if first.is_alphabetic() { 2 } else { 0 }, 0, token, 0),
            _ => (1, significant.len(), significant, digits),
        })
    })
}
