//! The membership operators. They compare as text, and either side may hold wildcards.

use crate::engine::pattern::{is_range, scalar_matches};
use crate::expr::{Eval, Runtime};
use crate::text::equal;
use crate::text::wildcard::{self, has_wildcard};
use crate::value::{GoValue, Value};

/// From this many pairs on, sorting the values costs less than comparing every pair.
const MANY_PAIRS: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quantifier {
    Any,
    All,
    AnyNot,
    AllNot,
}

impl Quantifier {
    fn over<'a>(
        self,
        keys: &[Value<'a>],
        rt: &Runtime<'a>,
        is_member: impl Fn(&'a str) -> Eval<'a, bool>,
    ) -> Eval<'a, bool> {
        // Each quantifier is settled by the first key that is, or is not, a member.
        let (settling, verdict) = match self {
            Self::Any => (true, true),
            Self::All => (false, false),
            Self::AnyNot => (false, true),
            Self::AllNot => (true, false),
        };
        for &key in keys {
            if is_member(as_text(key, rt))? == settling {
                return Ok(verdict);
            }
        }
        Ok(!verdict)
    }
}

pub(super) fn holds<'a>(
    key: Value<'a>,
    quantifier: Quantifier,
    value: Value<'a>,
    rt: &Runtime<'a>,
) -> Eval<'a, bool> {
    let keys = list_of(&key, rt)?;
    match value {
        // A field that is absent on both sides is the same on both.
        Value::Null if key == Value::String("") => quantifier.over(keys, rt, |_| Ok(true)),
        Value::String(range) if is_range(range) => {
            quantifier.over(keys, rt, |key| Ok(key == range || scalar_matches(value, key.into(), rt.arena())))
        }
        Value::String(text) if keys != [value] => among(keys, quantifier, listed_in(text, rt)?, rt),
        _ => among(keys, quantifier, list_of(&value, rt)?, rt),
    }
}

/// An absent value is an empty list, and a scalar is a list of one.
#[inline]
fn list_of<'k, 'a>(operand: &'k Value<'a>, rt: &Runtime<'a>) -> Eval<'a, &'k [Value<'a>]> {
    match *operand {
        Value::Null => Ok(&[]),
        Value::Array(items) => Ok(items),
        Value::Object(members) if members.is_empty() => Ok(&[]),
        Value::Object(_) => Err(rt.error(format_args!("expected a list or a single value, found {operand}"))),
        _ => Ok(std::slice::from_ref(operand)),
    }
}

fn among<'a>(
    keys: &[Value<'a>],
    quantifier: Quantifier,
    values: &[Value<'a>],
    rt: &Runtime<'a>,
) -> Eval<'a, bool> {
    let is_pair = |key: &str, value: &str| wildcard::matches(value, key) || wildcard::matches(key, value);
    let sorted = match rt.kept(Value::Array(values), ("literals and patterns", ""), &|| sort(values, rt))? {
        Some(kept) => kept,
        None if keys.len().saturating_mul(values.len()) >= MANY_PAIRS => sort(values, rt)?,
        None => {
            rt.spend(keys.len() * values.len())?;
            return quantifier.over(keys, rt, |key| {
                let is_spelled_out =
                    values.iter().any(|value| value.as_str().is_some_and(|it| equal(it, key)));
                Ok(is_spelled_out || values.iter().any(|&value| is_pair(key, as_text(value, rt))))
            });
        }
    };
    let (literals, patterns) = (sorted.field("literals").items(), sorted.field("patterns").items());
    quantifier.over(keys, rt, |key| {
        let matched_by_key = if has_wildcard(key) { literals } else { &[] };
        rt.spend(1 + patterns.len() + matched_by_key.len())?;
        Ok(literals.binary_search_by_key(&key, |it| it.text()).is_ok()
            || patterns.iter().chain(matched_by_key).any(|value| is_pair(key, value.text())))
    })
}

/// `values` as texts: the `literals` in order, and the `patterns`.
fn sort<'a>(values: &[Value<'a>], rt: &Runtime<'a>) -> Eval<'a> {
    rt.spend(values.len())?;
    let texts = values.iter().map(|&value| Value::String(as_text(value, rt)));
    let texts = rt.arena().alloc_slice_fill_iter(texts);
    texts.sort_unstable_by_key(|it| (has_wildcard(it.text()), it.text()));
    let (literals, patterns) = texts.split_at(texts.partition_point(|it| !has_wildcard(it.text())));
    Ok(Value::object(
        &[("literals", Value::Array(literals)), ("patterns", Value::Array(patterns))],
        rt.arena(),
    ))
}

/// A JSON array stands for its elements, and any other text for itself.
fn listed_in<'a>(text: &'a str, rt: &Runtime<'a>) -> Eval<'a, &'a [Value<'a>]> {
    if text.trim_start().starts_with('[') {
        let parsed = rt.derive(text.into(), ("JSON or null", ""), || {
            rt.spend(text.len())?;
            Ok(Value::parse(text, rt.arena()).unwrap_or_default())
        })?;
        if let Value::Array(values) = parsed {
            return Ok(values);
        }
    }
    Ok(rt.arena().alloc([text.into()]))
}

#[inline]
fn as_text<'a>(value: Value<'a>, rt: &Runtime<'a>) -> &'a str {
    value.as_str().unwrap_or_else(|| rt.text(format_args!("{}", GoValue(value))))
}
