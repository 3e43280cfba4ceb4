//! Conversions between the scalar types, and `type`.

use super::Body::{Pure, Quick};
use super::arithmetic::{int, uint};
use super::{Answer, Arguments, Function};
use crate::expr::Fault;
use crate::expr::cel::Val;
use crate::text::go_format::General;

pub const FUNCTIONS: &[Function] = &[
    ("type(dyn): type", Quick(|call| Ok(Val::Type(call.get(0).kind())))),
    ("bool(bool): bool", Quick(unchanged)),
    ("bool(string): bool", Quick(parse_bool)),
    ("int(int): int", Quick(unchanged)),
    ("int(uint): int", Quick(|call| int(call.uint(0).try_into().ok()))),
    (
        "int(double): int",
        Quick(|call| int((call.double(0).abs() < i64::MAX as f64).then(|| call.double(0) as i64))),
    ),
    ("int(string): int", Pure(|call| parsed(call.text(0).parse().ok().map(Val::Int), "int", call))),
    ("uint(uint): uint", Quick(unchanged)),
    ("uint(int): uint", Quick(|call| uint(call.int(0).try_into().ok()))),
    (
        "uint(double): uint",
        Quick(|call| uint((0.0..u64::MAX as f64).contains(&call.double(0)).then(|| call.double(0) as u64))),
    ),
    ("uint(string): uint", Pure(parse_uint)),
    ("double(N): double for N in double int uint", Quick(|call| Ok(Val::Double(call.double(0))))),
    ("double(string): double", Pure(parse_double)),
    ("string(string): string", Quick(unchanged)),
    ("string(bool): string", Quick(|call| call.string(matches!(call.get(0), Val::Bool(true))))),
    ("string(int): string", Quick(|call| call.string(call.int(0)))),
    ("string(uint): string", Quick(|call| call.string(call.uint(0)))),
    ("string(double): string", Quick(|call| call.string(General(call.double(0))))),
    ("string(bytes): string", Pure(|call| str::from_utf8(call.bytes(0)).map(Val::String).or(Err(NOT_UTF8)))),
    ("bytes(N): bytes for N in bytes string", Quick(|call| Ok(Val::Bytes(call.bytes(0))))),
];

const NOT_UTF8: Fault<'static> = Fault::Error("invalid UTF-8 in bytes, cannot convert to string");

pub fn unchanged<'a>(call: &Arguments<'a, '_>) -> Answer<'a> {
    Ok(call.get(0))
}

/// What a string was read as, or the error for one that is no `target`.
pub fn parsed<'a>(value: Option<Val<'a>>, target: &str, call: &Arguments<'a, '_>) -> Answer<'a> {
    value.ok_or_else(|| call.runtime.error(format_args!("type conversion error from 'string' to '{target}'")))
}

fn parse_bool<'a>(call: &Arguments<'a, '_>) -> Answer<'a> {
    let truth = match call.text(0) {
        "1" | "t" | "T" | "true" | "TRUE" | "True" => Some(true),
        "0" | "f" | "F" | "false" | "FALSE" | "False" => Some(false),
        _ => None,
    };
    parsed(truth.map(Val::Bool), "bool", call)
}

fn parse_uint<'a>(call: &Arguments<'a, '_>) -> Answer<'a> {
    let text = call.text(0);
    parsed(text.parse().ok().filter(|_| !text.starts_with('+')).map(Val::Uint), "uint", call)
}

/// Digits too large for a double are an error, though the word for infinity is not.
fn parse_double<'a>(call: &Arguments<'a, '_>) -> Answer<'a> {
    let text = call.text(0);
    let in_range =
        |number: &f64| number.is_finite() || !text.contains(|letter: char| letter.is_ascii_digit());
    parsed(text.parse().ok().filter(in_range).map(Val::Double), "double", call)
}
