//! Strings and bytes. Positions count characters, not bytes.

use super::Body::{Pure, Quick};
use super::{Answer, Arguments, Function, count};
use crate::expr::Eval;
use crate::expr::cel::Val;
use crate::value::{ArenaString, ArenaVec};

pub const FUNCTIONS: &[Function] = &[
    ("_+_(string, string): string", Quick(|call| joined(call, [call.text(0), call.text(1)].into_iter(), ""))),
    ("_+_(bytes, bytes): bytes", Quick(concatenate_bytes)),
    ("size(string): int", Pure(|call| Ok(count(call.text(0).chars().count())))),
    ("string::size(): int", Pure(|call| Ok(count(call.text(0).chars().count())))),
    ("size(bytes): int", Quick(|call| Ok(count(call.bytes(0).len())))),
    ("bytes::size(): int", Quick(|call| Ok(count(call.bytes(0).len())))),
    ("string::contains(string): bool", Pure(|call| Ok(Val::Bool(call.text(0).contains(call.text(1)))))),
    ("string::startsWith(string): bool", Pure(|call| Ok(Val::Bool(call.text(0).starts_with(call.text(1)))))),
    ("string::endsWith(string): bool", Pure(|call| Ok(Val::Bool(call.text(0).ends_with(call.text(1)))))),
    ("string::charAt(int): string", Pure(char_at)),
    ("string::indexOf(string, int?): int", Pure(index_of)),
    (
        "string::lastIndexOf(string): int",
        Pure(|call| Ok(position(call.text(0), call.text(0).rfind(call.text(1))))),
    ),
    ("string::lastIndexOf(string, int): int", Pure(last_index_from)),
    ("string::lowerAscii(): string", Pure(|call| edited(call, str::make_ascii_lowercase))),
    ("string::upperAscii(): string", Pure(|call| edited(call, str::make_ascii_uppercase))),
    ("string::replace(string, string, int?): string", Pure(replace)),
    ("string::split(string): list<string>", Quick(|call| call.derive("string::split", split))),
    ("string::split(string, int): list<string>", Pure(split)),
    ("string::substring(int, int?): string", Pure(substring)),
    ("string::trim(): string", Pure(|call| Ok(Val::String(call.text(0).trim())))),
    ("string::reverse(): string", Pure(|call| joined(call, characters(call.text(0)).rev(), ""))),
    ("list<string>::join(string?): string", Pure(join)),
    ("strings.quote(string): string", Pure(quote)),
    ("jsonpatch.escapeKey(string): string", Pure(escape_key)),
];

fn characters(text: &str) -> impl DoubleEndedIterator<Item = &str> + Clone {
    text.matches(|_: char| true)
}

fn joined<'a, 't>(
    call: &Arguments<'a, '_>,
    parts: impl Iterator<Item = &'t str> + Clone,
    separator: &str,
) -> Answer<'a> {
    let size = parts.clone().fold(0, |size: usize, part| size.saturating_add(part.len() + separator.len()));
    call.runtime.reserve(size)?;
    let mut text = ArenaString::with_capacity_in(size, call.runtime.arena());
    for (index, part) in parts.enumerate() {
        text.push_str(if index == 0 { "" } else { separator });
        text.push_str(part);
    }
    Ok(Val::String(text.into_bump_str()))
}

fn concatenate_bytes<'a>(call: &Arguments<'a, '_>) -> Answer<'a> {
    call.runtime.reserve(call.bytes(0).len() + call.bytes(1).len())?;
    let mut both = ArenaVec::new_in(call.runtime.arena());
    both.extend_from_slices_copy(&[call.bytes(0), call.bytes(1)]);
    Ok(Val::Bytes(both.into_bump_slice()))
}

fn edited<'a>(call: &Arguments<'a, '_>, edit: fn(&mut str)) -> Answer<'a> {
    call.runtime.reserve(call.text(0).len())?;
    let copy = call.runtime.arena().alloc_str(call.text(0));
    edit(copy);
    Ok(Val::String(copy))
}

/// The receiver, split before the character at `index`, which may be its length.
fn split_at<'a>(call: &Arguments<'a, '_>, index: i64) -> Eval<'a, (&'a str, &'a str)> {
    let text = call.text(0);
    let mut boundaries = text.char_indices().map(|(offset, _)| offset).chain([text.len()]);
    match usize::try_from(index).ok().and_then(|index| boundaries.nth(index)) {
        Some(offset) => Ok(text.split_at(offset)),
        None => call.fail(format_args!("index out of range: {index}")),
    }
}

/// The index of the character at a byte offset, or -1.
fn position(text: &str, offset: Option<usize>) -> Val<'static> {
    offset.and_then(|offset| text.get(..offset)).map_or(Val::Int(-1), |before| count(before.chars().count()))
}

fn char_at<'a>(call: &Arguments<'a, '_>) -> Answer<'a> {
    Ok(Val::String(characters(split_at(call, call.int(1))?.1).next().unwrap_or_default()))
}

/// What a search gives that starts beyond the text. Only the empty string is found there.
fn past_the_end(call: &Arguments<'_, '_>) -> Option<Val<'static>> {
    let length = call.text(0).chars().count();
    (call.int(2) >= length as i64).then(|| Val::Int(if call.text(1).is_empty() { call.int(2) } else { -1 }))
}

fn index_of<'a>(call: &Arguments<'a, '_>) -> Answer<'a> {
    if let Some(answer) = past_the_end(call) {
        return Ok(answer);
    }
    let (before, rest) = split_at(call, call.int(2))?;
    Ok(position(call.text(0), rest.find(call.text(1)).map(|offset| before.len() + offset)))
}

fn last_index_from<'a>(call: &Arguments<'a, '_>) -> Answer<'a> {
    if let Some(answer) = past_the_end(call) {
        return Ok(answer);
    }
    let (text, wanted) = (call.text(0), call.text(1));
    let end = text.floor_char_boundary(split_at(call, call.int(2))?.0.len() + wanted.len());
    Ok(position(text, text.split_at(end).0.rfind(wanted)))
}

fn substring<'a>(call: &Arguments<'a, '_>) -> Answer<'a> {
    let (start, end) = (call.int(1), call.int_or(2, i64::MAX));
    if start > end {
        return call.fail(format_args!("invalid substring range. start: {start}, end: {end}"));
    }
    let skipped = split_at(call, start)?.0.len();
    let through = if call.values.len() > 2 { split_at(call, end)?.0 } else { call.text(0) };
    Ok(Val::String(through.get(skipped..).unwrap_or_default()))
}

/// A count in which any negative number means no limit.
pub fn limit(call: &Arguments<'_, '_>, position: usize) -> usize {
    usize::try_from(call.int_or(position, -1)).unwrap_or(usize::MAX)
}

fn replace<'a>(call: &Arguments<'a, '_>) -> Answer<'a> {
    call.runtime.spend(call.text(0).len() / 4)?;
    joined(call, call.text(0).splitn(limit(call, 3).saturating_add(1), call.text(1)), call.text(2))
}

fn split<'a>(call: &Arguments<'a, '_>) -> Answer<'a> {
    let (text, separator, limit) = (call.text(0), call.text(1), limit(call, 2));
    if separator.is_empty() {
        return call.collect(splitn_characters(text, limit).map(Val::String));
    }
    // A search for one character needs no preparation.
    match separator.parse::<char>() {
        Ok(separator) => call.collect(text.splitn(limit, separator).map(Val::String)),
        Err(_) => call.collect(text.splitn(limit, separator).map(Val::String)),
    }
}

/// Each character by itself, but for the last of `limit` pieces, which takes the rest.
fn splitn_characters(text: &str, limit: usize) -> impl Iterator<Item = &str> {
    text.char_indices().take(limit).enumerate().filter_map(move |(index, (offset, letter))| {
        text.get(offset..if index + 1 == limit { text.len() } else { offset + letter.len_utf8() })
    })
}

fn join<'a>(call: &Arguments<'a, '_>) -> Answer<'a> {
    if let Some(other) = call.list(0).iter().find(|item| item.as_str().is_none()) {
        return call.fail(format_args!("join: invalid input: {}", other.kind().name()));
    }
    joined(call, call.list(0).iter().filter_map(Val::as_str), call.text(1))
}

fn quote<'a>(call: &Arguments<'a, '_>) -> Answer<'a> {
    let escaped = characters(call.text(0)).map(|letter| match letter {
        "\x07" => "\\a",
        "\x08" => "\\b",
        "\x0c" => "\\f",
        "\n" => "\\n",
        "\r" => "\\r",
        "\t" => "\\t",
        "\x0b" => "\\v",
        "\\" => "\\\\",
        "\"" => "\\\"",
        plain => plain,
    });
    joined(call, ["\""].into_iter().chain(escaped).chain(["\""]), "")
}

fn escape_key<'a>(call: &Arguments<'a, '_>) -> Answer<'a> {
    let escaped = characters(call.text(0)).map(|letter| match letter {
        "~" => "~0",
        "/" => "~1",
        plain => plain,
    });
    joined(call, escaped, "")
}
