//! Finds the elements of a list by a key, so that merging two lists takes linear time.

use std::hash::BuildHasher;

use bumpalo::Bump;
use foldhash::fast::RandomState;

use crate::value::{ArenaVec, Value};

/// Up to this many elements, trying each is faster than hashing.
const FEW: usize = 8;

/// A chained hash table in the arena, from keys to positions in a list.
pub(super) struct Index<'a> {
    hasher: RandomState,
    /// For each bucket its latest position, and for each position the one before it.
    heads: &'a mut [Option<usize>],
    links: ArenaVec<'a, Option<usize>>,
}

impl<'a> Index<'a> {
    pub(super) fn with_capacity(capacity: usize, arena: &'a Bump) -> Self {
        let buckets = if capacity <= FEW { 1 } else { capacity };
        let heads = arena.alloc_slice_fill_copy(buckets, None);
        Self { hasher: RandomState::default(), heads, links: ArenaVec::with_capacity_in(capacity, arena) }
    }

    /// Records the key of the list's next element.
    pub(super) fn push(&mut self, key: Value<'_>) {
        let (bucket, position) = (self.bucket(key), self.links.len());
        self.links.push(self.heads.get_mut(bucket).and_then(|head| head.replace(position)));
    }

    /// The positions that may have `key`, from the last to the first.
    pub(super) fn candidates(&self, key: Value<'_>) -> impl Iterator<Item = usize> {
        std::iter::successors(self.last(key), |position| self.before(*position))
    }

    /// The last position that may have `key`. [`Self::before`] gives the others.
    pub(super) fn last(&self, key: Value<'_>) -> Option<usize> {
        *self.heads.get(self.bucket(key))?
    }

    pub(super) fn before(&self, position: usize) -> Option<usize> {
        *self.links.get(position)?
    }

    /// A number hashes as its text does, because a patch may quote a port.
    fn bucket(&self, key: Value<'_>) -> usize {
        if self.heads.len() == 1 {
            return 0;
        }
        let hash = match key {
            Value::String(text) => self.hasher.hash_one(text),
            _ => self.hasher.hash_one(itoa::Buffer::new().format(key.as_f64().unwrap_or_default() as i64)),
        };
        hash as usize % self.heads.len()
    }
}
