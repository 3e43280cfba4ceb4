//! What an unquoted scalar means to go-yaml.

use std::borrow::Cow;

use granit_parser::{Event, ScalarStyle};
use serde_json::Value as Json;

use crate::value::Value;

/// The value of `text` if it were an unquoted scalar, whatever syntax it holds.
pub fn plain_value(text: &str) -> Value<'_> {
    let plain = Plain::of(text);
    match (plain != Plain::Text).then(|| plain.into_json(text.into())).flatten() {
        Some(Json::Null) => Value::Null,
        Some(Json::Bool(flag)) => Value::Bool(flag),
        Some(number) => number.as_i64().map_or(Value::Float(number.as_f64().unwrap_or_default()), Value::Int),
        None => Value::String(text),
    }
}

/// The text of each scalar in `yaml` that has neither quotes nor a tag.
pub fn plain_scalars(yaml: &str) -> Vec<String> {
    let plain = |(event, _)| match event {
        Event::Scalar(text, ScalarStyle::Plain, _, None) => Some(Cow::into_owned(text)),
        _ => None,
    };
    super::parser(yaml).map_while(Result::ok).filter_map(plain).collect()
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Plain {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Float(f64),
    Text,
}

impl Plain {
    pub(super) fn of(text: &str) -> Self {
        match text {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
                Self::Bool(true)
            }
            "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
                Self::Bool(false)
            }
            ".nan" | ".NaN" | ".NAN" => Self::Float(f64::NAN),
            ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Self::Float(f64::INFINITY),
            "-.inf" | "-.Inf" | "-.INF" => Self::Float(f64::NEG_INFINITY),
            _ if text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => {
                number(text).unwrap_or(Self::Text)
            }
            _ => Self::Text,
        }
    }

    /// `None` for the floats that JSON lacks.
    pub(super) fn into_json(self, text: Cow<'_, str>) -> Option<Json> {
        Some(match self {
            Self::Null => Json::Null,
            Self::Bool(flag) => flag.into(),
            Self::Int(int) => int.into(),
            Self::Uint(int) => int.into(),
            // Kubernetes converts YAML to JSON text, which turns `1.0` into `1`.
            Self::Float(float) if float.fract() == 0.0 && float.abs() < 9e18 => (float as i64).into(),
            Self::Float(float) => serde_json::Number::from_f64(float)?.into(),
            Self::Text => text.into_owned().into(),
        })
    }
}

fn number(text: &str) -> Option<Plain> {
    if !text.bytes().all(|byte| byte.is_ascii_hexdigit() || b"+-._xXoO".contains(&byte)) {
        return None;
    }
    let text: Cow<'_, str> = if text.contains('_') { text.replace('_', "").into() } else { text.into() };
    integer(&text).or_else(|| text.parse().ok().filter(|float: &f64| float.is_finite()).map(Plain::Float))
}

fn integer(text: &str) -> Option<Plain> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (16, digits),
        Some(("0o" | "0O", digits)) => (8, digits),
        Some(("0b" | "0B", digits)) => (2, digits),
        _ if unsigned.starts_with('0') => (8, unsigned),
        _ => (10, unsigned),
    };
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = u64::from_str_radix(digits, radix).ok()?;
    if text.starts_with('-') {
        0_i64.checked_sub_unsigned(magnitude).map(Plain::Int)
    } else {
        Some(i64::try_from(magnitude).map_or(Plain::Uint(magnitude), Plain::Int))
    }
}

/// Whether some YAML 1.1 reader would take `text`, unquoted, for something other than text.
pub(super) fn is_ambiguous(text: &str) -> bool {
    let may_be_a_time = text.starts_with(|c: char| c.is_ascii_digit() || c == '+' || c == '-');
    Plain::of(text) != Plain::Text
        || text == "<<"
        || may_be_a_time && (is_timestamp(text) || is_base_60(text))
}

fn is_digits(text: &str, lengths: std::ops::RangeInclusive<usize>) -> bool {
    lengths.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_timestamp(text: &str) -> bool {
    let (date, time) = text.split_once(['T', 't', ' ']).unwrap_or((text, "0:0"));
    let mut parts = date.split('-');
    [4..=4, 1..=2, 1..=2].into_iter().all(|lengths| parts.next().is_some_and(|part| is_digits(part, lengths)))
        && parts.next().is_none()
        && time.contains(':')
        && time.bytes().all(|byte| byte.is_ascii_digit() || b":.+-Z".contains(&byte))
}

/// YAML 1.1 reads a text such as `12:30` as a number in base 60.
fn is_base_60(text: &str) -> bool {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let is_decimal = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_');
    whole.split_once(':').is_some_and(|(first, rest)| {
        first.starts_with(|c: char| c.is_ascii_digit())
            && is_decimal(first)
            && is_decimal(fraction)
            && rest.split(':').all(|part| is_digits(part, 1..=2) && (part.len() == 1 || part < "60"))
    })
}
