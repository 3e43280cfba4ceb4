//! Base64, hashes, JSON, YAML and certificates.

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};
use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use bumpalo::Bump;
use md5::{Digest, Md5};

use super::Body::{Pure, Quick};
use super::{Answer, Arguments, Function};
use crate::expr::cel::{Val, descend};
use crate::expr::{Eval, Runtime, x509};
use crate::value::{ArenaString, ArenaVec, Value, yaml};

pub const FUNCTIONS: &[Function] = &[
    ("base64.encode(bytes): string", Pure(|call| base64(call.bytes(0), call.runtime).map(Val::String))),
    ("base64.decode(string): bytes", Pure(decode_base64)),
    ("md5(string): string", Pure(|call| hex(call, &Md5::digest(call.bytes(0))))),
    (
        "sha1(string): string",
        Pure(|call| hex(call, digest(&SHA1_FOR_LEGACY_USE_ONLY, call.bytes(0)).as_ref())),
    ),
    ("sha256(string): string", Pure(|call| hex(call, digest(&SHA256, call.bytes(0)).as_ref()))),
    ("json.unmarshal(string): dyn", Quick(|call| call.derive("json.unmarshal", parse_json))),
    ("json.marshal(dyn): string", Pure(write_json)),
    ("yaml.parse(string): dyn", Quick(|call| call.derive("yaml.parse", parse_yaml))),
    (
        "x509.decode(string): dyn",
        Pure(|call| decoded(x509::decode(call.text(0), call.runtime)?, call.runtime)),
    ),
];

/// Writes padding, and like Go reads text with or without it.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

pub fn base64<'a>(bytes: &[u8], runtime: &Runtime<'a>) -> Eval<'a, &'a str> {
    runtime.reserve(bytes.len().saturating_mul(2))?;
    Ok(runtime.text(format_args!("{}", base64::display::Base64Display::new(bytes, &BASE64))))
}

fn decode_base64<'a>(call: &Arguments<'a, '_>) -> Answer<'a> {
    let (text, arena) = (call.bytes(0), call.runtime.arena());
    call.runtime.reserve(text.len().saturating_mul(2))?;
    let unbroken =
        ArenaVec::from_iter_in(text.iter().copied().filter(|byte| !matches!(byte, b'\r' | b'\n')), arena);
    let buffer = arena.alloc_slice_fill_copy(base64::decoded_len_estimate(unbroken.len()), 0);
    let length = BASE64
        .decode_slice(&unbroken, buffer)
        .or_else(|error| call.fail(format_args!("illegal base64 data: {error}")))?;
    Ok(Val::Bytes(buffer.get(..length).unwrap_or_default()))
}

fn hex<'a>(call: &Arguments<'a, '_>, bytes: &[u8]) -> Answer<'a> {
    call.string(std::fmt::from_fn(|out| bytes.iter().try_for_each(|byte| write!(out, "{byte:02x}"))))
}

/// Parsing costs far more than the one pass that is paid for.
fn charge_for_parsing<'a>(call: &Arguments<'a, '_>, fuel_per_byte: usize) -> Eval<'a, ()> {
    call.runtime.reserve(call.text(0).len().saturating_mul(size_of::<Value<'_>>()))?;
    Ok(call.runtime.spend(call.text(0).len().saturating_mul(fuel_per_byte))?)
}

fn parse_json<'a>(call: &Arguments<'a, '_>) -> Answer<'a> {
    charge_for_parsing(call, 0)?;
    let json = Value::parse(call.text(0), call.runtime.arena())
        .or_else(|error| call.fail(format_args!("invalid JSON: {error}")))?;
    decoded(json, call.runtime)
}

fn write_json<'a>(call: &Arguments<'a, '_>) -> Answer<'a> {
    let (json, arena) = (call.get(0).to_json(call.runtime)?, call.runtime.arena());
    // The sorted copy takes as much again, and an escape writes six bytes for one.
    call.runtime.reserve(json.footprint().saturating_mul(7))?;
    let mut text = ArenaString::new_in(arena);
    json.write_go_json(&mut text, arena)?;
    Ok(Val::String(text.into_bump_str()))
}

fn parse_yaml<'a>(call: &Arguments<'a, '_>) -> Answer<'a> {
    charge_for_parsing(call, 4)?;
    call.runtime.reserve(yaml::most_copied(call.text(0)))?;
    let documents =
        yaml::parse(call.text(0)).or_else(|error| call.fail(format_args!("invalid YAML: {error}")))?;
    let first = call.runtime.keep(documents.into_iter().next().unwrap_or_default());
    decoded(Value::from_json(first, call.runtime.arena()), call.runtime)
}

/// JSON as Kyverno's decoders give it to expressions: every number is a double.
pub fn decoded<'a>(json: Value<'a>, runtime: &Runtime<'a>) -> Answer<'a> {
    fn with_doubles<'a>(json: Value<'a>, arena: &'a Bump) -> Value<'a> {
        match json {
            Value::Int(number) => Value::Float(number as f64),
            Value::Array(items) => Value::Array(
                arena.alloc_slice_fill_iter(items.iter().map(|item| descend(|| with_doubles(*item, arena)))),
            ),
            Value::Object(object) => {
                let mut members = object.to_vec(0, arena);
                members.iter_mut().for_each(|member| member.1 = descend(|| with_doubles(member.1, arena)));
                Value::Object(members.into())
            }
            scalar => scalar,
        }
    }
    runtime.reserve(json.footprint())?;
    Ok(with_doubles(json, runtime.arena()).into())
}
