//! YAML as Kubernetes reads and writes it: the YAML 1.1 of go-yaml, seen as JSON.

mod locate;
mod pieces;
mod read;
mod scalar;
mod simple;
#[cfg(test)]
mod tests;
mod write;
mod write_text;

use std::ops::Range;

pub use locate::{Location, Step, locate, locator};
pub use pieces::{is_list_kind, map_documents};
pub use read::{Document, documents, most_copied, parse, parse_one, parse_with_strict_booleans};
pub use scalar::{plain_scalars, plain_value};
pub use write::{to_string, to_string_in_order, write_entry, write_key};

/// Why a text is not YAML that Kubernetes would accept.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct Error {
    pub message: String,
    pub help: Option<&'static str>,
    /// Counted from 1.
    pub line: usize,
    /// The offending bytes of the text.
    pub span: Range<usize>,
}

/// Decodes UTF-8, or UTF-16 with a byte order mark, as `kubectl` does.
pub fn text_of(bytes: Vec<u8>) -> Result<String, Error> {
    let bytes = match String::from_utf8(bytes) {
        Ok(text) if !text.starts_with('\u{feff}') => return Ok(text),
        Ok(marked) => marked.into_bytes(),
        Err(error) => error.into_bytes(),
    };
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if !is_malformed {
        return Ok(text.into_owned());
    }
    let readable = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
    Err(Error {
        message: format!("the text is not valid {}", encoding.name()),
        help: Some("save the file as UTF-8"),
        line: readable.matches('\n').count() + 1,
        span: readable.len()..readable.len(),
    })
}

fn parser(text: &str) -> granit_parser::Parser<'_, granit_parser::StrInput<'_>> {
    let options = granit_parser::options! { block_scalar_eof_without_line_feed: true, emit_comments: false };
    granit_parser::Parser::new_from_str_with_options(text, options)
}
