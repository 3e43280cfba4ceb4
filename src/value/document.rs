//! A value that owns its memory, for whatever outlives a request.

use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use bumpalo::Bump;
use elsa::sync::FrozenMap;
use self_cell::{MutBorrow, self_cell};

use super::{Derivation, ParseError, Value};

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
    /// The addresses of its parts.
    memory: Range<usize>,
    /// What has been worked out from its parts.
    derived: OnceLock<Box<FrozenMap<Derivation, Box<Derived>>>>,
}

/// A document whose memory counts in [`DERIVED_BYTES`].
struct Derived(Document);

static DERIVED_BYTES: AtomicUsize = AtomicUsize::new(0);

impl Drop for Derived {
    fn drop(&mut self) {
        DERIVED_BYTES.fetch_sub(size_of::<Derivation>() + self.0.size, Ordering::Relaxed);
    }
}

impl Document {
    pub fn copy_of(value: Value<'_>) -> Self {
        let mut arena = Bump::with_capacity(value.footprint());
        let size = arena.allocated_bytes() + size_of::<Self>();
        // A chunk fills from its end, so that is where the used part of an empty one lies.
        let end = arena.iter_allocated_chunks().next().map_or(0, |used| used.as_ptr().addr());
        let memory = end.saturating_sub(arena.chunk_capacity())..end;
        let sealed = Sealed::new(MutBorrow::new(arena), |arena| value.copy_into(arena.borrow_mut()));
        Self { sealed, size, memory, derived: OnceLock::new() }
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

    /// Whether `derivation` starts from a part of this document.
    pub fn is_source_of(&self, derivation: &Derivation) -> bool {
        self.memory.contains(&derivation.address)
    }

    pub fn derived(&self, derivation: &Derivation) -> Option<&Self> {
        Some(&self.derived.get()?.get(derivation)?.0)
    }

    /// Keeps a copy of `value`, unless another thread was first.
    pub fn keep_derived(&self, derivation: Derivation, value: Value<'_>) -> &Self {
        let copy = Self::copy_of(value);
        DERIVED_BYTES.fetch_add(size_of::<Derivation>() + copy.size, Ordering::Relaxed);
        &self.derived.get_or_init(Box::default).insert(derivation, Box::new(Derived(copy))).0
    }

    /// The memory that the derived values of all documents take together.
    pub fn derived_bytes() -> usize {
        DERIVED_BYTES.load(Ordering::Relaxed)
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
