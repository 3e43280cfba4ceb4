//! Kyverno's functions that encode, decode and hash.

use std::fmt::Write;

use aws_lc_rs::digest;
use base64::Engine;
use base64::display::Base64Display;
use base64::engine::general_purpose::{GeneralPurpose, PAD, STANDARD};
use md5::{Digest, Md5};

use super::Function;
use super::Type::{Any, Text};
use super::call::Call;
use crate::expr::Eval;
use crate::value::{ArenaString, ArenaVec, Value, yaml};

/// Go does not mind stray bits in the last character.
const LENIENT: GeneralPurpose =
    GeneralPurpose::new(&base64::alphabet::STANDARD, PAD.with_decode_allow_trailing_bits(true));

/// Bytes of memory that a byte of a document can take once it is parsed.
const PARSED_GROWTH: usize = 32;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("base64_decode", &[Text], Text, base64_decode).note("decodes standard, padded base64"),
    Function::new("base64_encode", &[Text], Text, base64_encode)
        .note("encodes a string as standard, padded base64"),
    Function::new("md5", &[Text], Text, |call| hex(call, &Md5::digest(call.text(0))))
        .note("gives the MD5 digest in hexadecimal"),
    Function::new("parse_json", &[Text], Any, |call| call.derive(parse_json))
        .paying_itself()
        .note("reads a string of JSON"),
    Function::new("parse_yaml", &[Text], Any, |call| call.derive(parse_yaml))
        .paying_itself()
        .note("reads the first document in a string of YAML"),
    Function::new("sha1", &[Text], Text, |call| sha(call, &digest::SHA1_FOR_LEGACY_USE_ONLY))
        .note("gives the SHA-1 digest in hexadecimal"),
    Function::new("sha256", &[Text], Text, |call| sha(call, &digest::SHA256))
        .note("gives the SHA-256 digest in hexadecimal"),
];

fn base64_decode<'a>(call: &Call<'a, '_>) -> Eval<'a> {
    let arena = call.rt.arena();
    let encoded =
        ArenaVec::from_iter_in(call.text(0).bytes().filter(|byte| !matches!(byte, b'\r' | b'\n')), arena);
    let decoded = arena.alloc_slice_fill_copy(base64::decoded_len_estimate(encoded.len()), 0);
    let length =
        LENIENT.decode_slice(&encoded, decoded).map_err(|_| call.error("the text is not valid base64"))?;
    // As when Go writes JSON, each byte that is not UTF-8 becomes one replacement character.
    let mut text = ArenaString::with_capacity_in(length, arena);
    for chunk in decoded.get(..length).unwrap_or_default().utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|_| char::REPLACEMENT_CHARACTER));
    }
    Ok(text.into_bump_str().into())
}

fn base64_encode<'a>(call: &Call<'a, '_>) -> Eval<'a> {
    call.write(|out| write!(out, "{}", Base64Display::new(call.text(0).as_bytes(), &STANDARD)))
}

fn sha<'a>(call: &Call<'a, '_>, algorithm: &'static digest::Algorithm) -> Eval<'a> {
    hex(call, digest::digest(algorithm, call.text(0).as_bytes()).as_ref())
}

fn hex<'a>(call: &Call<'a, '_>, bytes: &[u8]) -> Eval<'a> {
    let mut text = ArenaString::with_capacity_in(2 * bytes.len(), call.rt.arena());
    bytes.iter().try_for_each(|byte| write!(text, "{byte:02x}"))?;
    Ok(text.into_bump_str().into())
}

fn parse_json<'a>(call: &Call<'a, '_>) -> Eval<'a> {
    call.rt.reserve(call.text(0).len().saturating_mul(PARSED_GROWTH))?;
    Value::parse(call.text(0), call.rt.arena()).map_err(|error| call.error(error))
}

fn parse_yaml<'a>(call: &Call<'a, '_>) -> Eval<'a> {
    let text = call.text(0);
    call.rt.reserve(text.len().saturating_mul(PARSED_GROWTH) + yaml::most_copied(text))?;
    let json = yaml::parse_one(text).map_err(|error| call.error(error))?;
    let parsed = Value::from_json(&json, call.rt.arena());
    // Aliases can make a document much larger than its text.
    call.rt.afford(parsed)?;
    Ok(parsed.copy_into(call.rt.arena()))
}
