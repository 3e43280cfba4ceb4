//! Finds the rules that may match a request without looking at the others.
//!
//! Rules are filed by kind or resource, and by namespace. Group and version seldom tell two rules apart and
//! are mostly wildcards, so the matcher checks them. It checks the rest again too, so the index can hold
//! hashes in place of names: a collision costs one needless match. Each rule brings its hashes along, which
//! makes rebuilding the index after a change a matter of sorting numbers.

use std::hash::BuildHasher;
use std::ops::Range;

use bumpalo::Bump;
use foldhash::HashMap;
use foldhash::quality::FixedState;

use super::Subject;
use crate::value::ArenaVec;

/// The position of a rule or an exception in the snapshot. Slots ascend in the order of evaluation.
pub(super) type Slot = u32;

/// Where a rule is filed. The default stands for every kind in every namespace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct IndexKey {
    subject: u64,
    namespace: u64,
}

impl IndexKey {
    /// `subject` is a kind or a resource. `None` stands for all.
    pub fn new(subject: Option<&str>, namespace: Option<&str>) -> Self {
        Self { subject: hash(subject), namespace: hash(namespace) }
    }

    /// This key for a policy that lives in `policy_namespace`, if it has one.
    pub(super) fn confined_to(self, policy_namespace: Option<&str>) -> Self {
        policy_namespace.map_or(self, |_| Self { namespace: hash(policy_namespace), ..self })
    }

    pub(super) fn is_for(self, subject: Option<&str>) -> bool {
        self.subject == hash(subject)
    }

    pub(super) fn hash(self) -> u64 {
        self.subject ^ self.namespace.rotate_left(1)
    }

    /// The hashes of all keys under which a rule that matches `request` can be filed.
    pub(super) fn offered_by(request: &Subject<'_>) -> [u64; 6] {
        let subjects = [Some(request.kind.kind), Some(request.request.resource.resource), None].map(hash);
        let namespaces = [Some(request.namespace), None].map(hash);
        std::array::from_fn(|it| Self { subject: subjects[it / 2], namespace: namespaces[it % 2] }.hash())
    }
}

fn hash(name: Option<&str>) -> u64 {
    name.map_or(0, |name| FixedState::default().hash_one(name))
}

/// Slots by the hashes of their keys.
#[derive(Default)]
pub(super) struct Index {
    /// Each key's part of `slots`.
    shelves: HashMap<u64, Range<usize>>,
    slots: Vec<Slot>,
}

impl Index {
    pub fn new(mut filed: Vec<(u64, Slot)>) -> Self {
        filed.sort_unstable();
        filed.dedup();
        let mut index = Self::default();
        index.shelves.reserve(filed.len());
        for (position, (key, slot)) in filed.into_iter().enumerate() {
            index.shelves.entry(key).or_insert(position..position).end += 1;
            index.slots.push(slot);
        }
        index
    }

    /// The slots that are filed under any of `keys`, in ascending order and each once.
    pub fn find<'a>(&'a self, keys: impl IntoIterator<Item = u64>, arena: &'a Bump) -> &'a [Slot] {
        let mut shelves =
            keys.into_iter().filter_map(|key| self.slots.get(self.shelves.get(&key)?.clone())).peekable();
        let first = shelves.next().unwrap_or_default();
        if shelves.peek().is_none() {
            return first;
        }
        let mut merged = ArenaVec::from_iter_in(first.iter().chain(shelves.flatten()).copied(), arena);
        merged.sort_unstable();
        merged.dedup();
        merged.into_bump_slice()
    }
}
