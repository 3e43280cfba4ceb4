//! Bytes to text, for files as editors and shells save them.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::Error;

/// Decodes UTF-8 or UTF-16 and drops the byte order mark. Line ends stay as they are.
pub fn text_of(bytes: Vec<u8>) -> Result<String, Error> {
    // A file without a mark starts with ASCII, which in UTF-16 has a zero beside it.
    let (encoding, mark) = Encoding::for_bom(&bytes).unwrap_or(match bytes.as_slice() {
        [1..=127, 0, ..] => (UTF_16LE, 0),
        [0, 1..=127, ..] => (UTF_16BE, 0),
        _ => (UTF_8, 0),
    });
    if encoding == UTF_8 && mark == 0 {
        return String::from_utf8(bytes).map_err(|error| undecodable(UTF_8, error.as_bytes()));
    }
    let body = bytes.get(mark..).unwrap_or_default();
    let text = encoding.decode_without_bom_handling_and_without_replacement(body);
    text.map(String::from).ok_or_else(|| undecodable(encoding, body))
}

fn undecodable(encoding: &'static Encoding, bytes: &[u8]) -> Error {
    let (lossy, _) = encoding.decode_without_bom_handling(bytes);
    let readable = lossy.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
    Error {
        message: format!("the text is not valid {}", encoding.name()),
        help: Some("save the file as UTF-8"),
        line: readable.matches('\n').count() + 1,
        span: readable.len()..readable.len(),
    }
}
