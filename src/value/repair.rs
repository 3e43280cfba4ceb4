//! Rewrites JSON that Go accepts and simd-json refuses into strict JSON of the meaning that Go gives it.
//!
//! Repairing the text and parsing again keeps a single parser, so the two paths cannot disagree.

const REPLACEMENT: &str = "\u{fffd}";

/// An integer of fewer characters always fits in 64 bits.
const SHORT_NUMBER: usize = 19;

pub(super) fn repair(json: &[u8]) -> Vec<u8> {
    let text = replace_invalid_utf8(json);
    let mut repaired = Vec::with_capacity(text.len());
    let mut rest = text.as_slice();
    while let Some(&byte) = rest.first() {
        let taken = match byte {
            b'"' => copy_string(rest, &mut repaired),
            b'-' | b'0'..=b'9' => copy_number(rest, &mut repaired),
            _ => {
                repaired.push(byte);
                1
            }
        };
        rest = rest.get(taken..).unwrap_or_default();
    }
    repaired
}

/// Go replaces each invalid byte, where `String::from_utf8_lossy` would replace each run.
fn replace_invalid_utf8(json: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(json.len());
    for chunk in json.utf8_chunks() {
        text.extend_from_slice(chunk.valid().as_bytes());
        chunk.invalid().iter().for_each(|_| text.extend_from_slice(REPLACEMENT.as_bytes()));
    }
    text
}

/// Copies the string that `json` starts with, less its lone surrogates, and gives the length read.
fn copy_string(json: &[u8], out: &mut Vec<u8>) -> usize {
    out.push(b'"');
    let mut at = 1;
    loop {
        let rest = json.get(at..).unwrap_or_default();
        let length = match (rest, code_unit(rest)) {
            ([], _) => return at,
            ([b'"', ..], _) => {
                out.push(b'"');
                return at + 1;
            }
            (_, Some(0xd800..=0xdbff))
                if matches!(rest.get(6..).and_then(code_unit), Some(0xdc00..=0xdfff)) =>
            {
                12
            }
            (_, Some(0xd800..=0xdfff)) => {
                out.extend_from_slice(REPLACEMENT.as_bytes());
                at += 6;
                continue;
            }
            ([b'\\', ..], _) => 2,
            _ => memchr::memchr2(b'"', b'\\', rest).unwrap_or(rest.len()),
        };
        out.extend_from_slice(rest.get(..length).unwrap_or(rest));
        at += length;
    }
}

/// The value of the `\uXXXX` escape that `json` starts with.
fn code_unit(json: &[u8]) -> Option<u32> {
    let digits = json.strip_prefix(b"\\u")?.get(..4)?;
    digits.iter().try_fold(0, |unit, &digit| Some(unit * 16 + char::from(digit).to_digit(16)?))
}

/// Copies the number that `json` starts with, as the nearest finite float if it may be out of range.
fn copy_number(json: &[u8], out: &mut Vec<u8>) -> usize {
    let length =
        json.iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E')).count();
    let literal = json.get(..length).unwrap_or_default();
    let text = str::from_utf8(literal).unwrap_or_default();
    let may_overflow = (length >= SHORT_NUMBER || text.contains(['e', 'E'])) && text.parse::<i64>().is_err();
    match text.parse::<f64>() {
        Ok(number) if may_overflow => {
            out.extend_from_slice(ryu::Buffer::new().format(number.clamp(f64::MIN, f64::MAX)).as_bytes());
        }
        _ => out.extend_from_slice(literal),
    }
    length
}
