//! A value that owns its memory, for whatever outlives a request.

use std::fmt;

use bumpalo::Bump;
use self_cell::{MutBorrow, self_cell};

use super::{ParseError, Value};

self_cell!(
    // `MutBorrow` seals the arena once the value is built, which makes the document `Sync`.
    struct Sealed {
        owner: MutBorrow<Bump>,
        #[covariant]
        dependent: Value,
    }
);

pub struct Document {
    sealed: Sealed,
    size: usize,
}

impl Document {
    pub fn copy_of(value: Value<'_>) -> Self {
        let arena = Bump::with_capacity(value.footprint());
        let size = arena.allocated_bytes() + size_of::<Self>();
        Self { sealed: Sealed::new(MutBorrow::new(arena), |arena| value.copy_into(arena.borrow_mut())), size }
    }

    pub fn from_json(json: &serde_json::Value) -> Self {
        Self::copy_of(Value::from_json(json, &Bump::new()))
    }

    /// Accepts what [`Value::parse`] accepts.
    pub fn parse(json: &[u8]) -> Result<Self, ParseError> {
        let arena = Bump::new();
        Value::parse(json, &arena).map(Self::copy_of)
    }

    #[inline]
    pub fn value(&self) -> Value<'_> {
        *self.sealed.borrow_dependent()
    }

    /// The memory that it holds, in bytes.
    pub fn size(&self) -> usize {
        self.size
    }
}

impl Clone for Document {
    fn clone(&self) -> Self {
        Self::copy_of(self.value())
    }
}

impl PartialEq for Document {
    fn eq(&self, other: &Self) -> bool {
        self.value() == other.value()
    }
}

impl fmt::Debug for Document {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value().fmt(formatter)
    }
}
