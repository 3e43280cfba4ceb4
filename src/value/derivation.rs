//! Names a value that is worked out from a part of a document.

use super::Value;

/// A document never changes, so the place of a part stands for its contents.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Derivation {
    pub(super) address: usize,
    length: usize,
    source_type: &'static str,
    function: &'static str,
    /// A short argument, such as a separator, and its length.
    argument: ([u8; 8], usize),
}

impl Derivation {
    /// `None` if `source` is too small for its derived values to be worth keeping.
    pub fn new(source: Value<'_>, function: &'static str, argument: &str) -> Option<Self> {
        let (address, length) = match source {
            Value::String(text) if text.len() >= 128 => (text.as_ptr().addr(), text.len()),
            Value::Array(items) if items.len() >= 16 => (items.as_ptr().addr(), items.len()),
            Value::Object(object) => {
                object.as_members().filter(|it| !it.is_empty()).map(|it| (it.as_ptr().addr(), it.len()))?
            }
            _ => return None,
        };
        let mut bytes = [0; 8];
        bytes.get_mut(..argument.len())?.copy_from_slice(argument.as_bytes());
        Some(Self {
            address,
            length,
            source_type: source.type_name(),
            function,
            argument: (bytes, argument.len()),
        })
    }
}
