//! Equality and order between values that may be numbers, durations, quantities or versions.

use std::cmp::Ordering;

use semver::Version;

use crate::text::{Quantity, duration, wildcard};
use crate::value::Value;

/// `None` where neither Equals nor NotEquals holds.
pub(super) fn equals(key: Value<'_>, value: Value<'_>) -> Option<bool> {
    match (key, value) {
        (Value::Null, _) => None,
        (Value::Int(_) | Value::Float(_), Value::String(text)) => Some(text.parse().ok() == key.as_f64()),
        (Value::String(text), _) if may_be_measure(text) => measures_equal(text, value),
        (Value::String(text), Value::String(pattern)) => Some(wildcard::matches(pattern, text)),
        _ => Some(key == value),
    }
}

#[inline]
fn may_be_measure(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_digit() || matches!(first, '+' | '-' | '.'))
}

fn measures_equal(key: &str, value: Value<'_>) -> Option<bool> {
    if let Some(ordering) = order_if_either_is_duration(key.into(), value) {
        return Some(ordering.is_eq());
    }
    match (Quantity::parse(key), value) {
        (Some(quantity), Value::String(text)) if !text.is_empty() => Some(quantity == Quantity::parse(text)?),
        (_, Value::String(pattern)) => Some(wildcard::matches(pattern, key)),
        _ => Some(false),
    }
}

pub(super) fn order(key: Value<'_>, value: Value<'_>) -> Option<Ordering> {
    let as_number = |value: Value<'_>| value.as_f64().or_else(|| value.as_str()?.parse().ok());
    let as_quantity = |value: Value<'_>| Quantity::parse(value.as_str()?);
    let as_version = |value: Value<'_>| Version::parse(value.as_str()?).ok();
    order_if_either_is_duration(key, value)
        .or_else(|| Some(as_quantity(key)?.cmp(&as_quantity(value)?)))
        .or_else(|| order_if_either_is_duration(Value::Float(as_number(key)?), value))
        .or_else(|| as_number(key)?.partial_cmp(&as_number(value)?))
        .or_else(|| Some(as_version(key)?.cmp_precedence(&as_version(value)?)))
}

/// `"0"` could be anything, so it does not count as a duration here.
fn order_if_either_is_duration(key: Value<'_>, value: Value<'_>) -> Option<Ordering> {
    let is_text = |value: Value<'_>| value.as_str().is_some();
    let is_zero = |value: Value<'_>| value.as_str() == Some("0");
    order_durations(key, value)
        .filter(|_| (is_text(key) || is_text(value)) && !is_zero(key) && !is_zero(value))
}

/// A number counts as whole seconds.
pub(super) fn order_durations(key: Value<'_>, value: Value<'_>) -> Option<Ordering> {
    let nanoseconds = |value: Value<'_>| match value {
        Value::String(text) => duration::parse(text),
        number => Some((number.as_f64()? as i64).saturating_mul(duration::SECOND)),
    };
    Some(nanoseconds(key)?.cmp(&nanoseconds(value)?))
}
