//! Equality and order between values that may be numbers, durations, quantities or versions.

use std::cmp::Ordering;

use semver::Version;

use crate::text::{Quantity, duration, wildcard};
use crate::value::Value;

/// Symmetric. Either side may be a wildcard pattern, and an absent value equals the empty text.
pub(super) fn equals(left: Value<'_>, right: Value<'_>) -> bool {
    match (left, right) {
        (Value::Null, Value::String("")) | (Value::String(""), Value::Null) => true,
        (Value::String(one), Value::String(other)) => {
            wildcard::matches(other, one)
                || wildcard::matches(one, other)
                || may_be_measure(one) && measure(left, right).is_some_and(Ordering::is_eq)
        }
        (Value::String(_), _) | (_, Value::String(_)) => measure(left, right).is_some_and(Ordering::is_eq),
        _ => left == right,
    }
}

#[inline]
fn may_be_measure(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_digit() || matches!(first, '+' | '-' | '.'))
}

/// Whether other texts can equal `text`, as `1000m` equals `1`.
pub(super) fn is_measure(text: &str) -> bool {
    Quantity::parse(text).is_some() || duration::parse(text).is_some()
}

/// `None` if the two have no reading in common.
pub(super) fn order(left: Value<'_>, right: Value<'_>) -> Option<Ordering> {
    let as_version = |value: Value<'_>| Version::parse(value.as_str()?).ok();
    measure(left, right).or_else(|| Some(as_version(left)?.cmp_precedence(&as_version(right)?)))
}

/// Quantities go before durations, so `500m` is half of one against a number, and 500 minutes against `2h`.
fn measure(left: Value<'_>, right: Value<'_>) -> Option<Ordering> {
    let as_quantity = |value: Value<'_>| match value {
        Value::Int(number) => Some(Quantity::from(number)),
        Value::Float(number) => Quantity::parse(ryu::Buffer::new().format(number)),
        _ => Quantity::parse(value.as_str()?),
    };
    let as_seconds = |value| as_quantity(value).filter(|_| is_plain_number(value)).map(Quantity::as_f64);
    match (left, right) {
        (Value::Int(one), Value::Int(other)) => Some(one.cmp(&other)),
        (Value::Int(_) | Value::Float(_), Value::Int(_) | Value::Float(_)) => {
            left.as_f64()?.partial_cmp(&right.as_f64()?)
        }
        _ => as_quantity(left).zip(as_quantity(right)).map(|(one, other)| one.cmp(&other)).or_else(|| {
            order_durations(
                as_seconds(left).map_or(left, Value::Float),
                as_seconds(right).map_or(right, Value::Float),
            )
        }),
    }
}

fn is_plain_number(value: Value<'_>) -> bool {
    value.as_str().is_none_or(|text| text.parse::<f64>().is_ok())
}

/// A number counts as seconds.
pub(super) fn order_durations(left: Value<'_>, right: Value<'_>) -> Option<Ordering> {
    let nanoseconds = |value: Value<'_>| match value {
        Value::String(text) => duration::parse(text),
        number => Some((number.as_f64()? * duration::SECOND as f64) as i64),
    };
    Some(nanoseconds(left)?.cmp(&nanoseconds(right)?))
}
