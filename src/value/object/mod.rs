//! JSON objects: members in document order, read in place where the parser's tape allows it.

pub(super) mod in_place;

use std::collections::HashMap;
use std::slice;

use bumpalo::Bump;
use simd_json::Node;

use super::{ArenaVec, Value, same_slice};
use crate::text;

pub type Member<'a> = (&'a str, Value<'a>);

/// Below this many members, comparing keys one by one beats hashing them.
pub(super) const FEW_MEMBERS: usize = 32;

#[derive(Clone, Copy)]
pub struct Object<'a>(Storage<'a>);

#[derive(Clone, Copy)]
enum Storage<'a> {
    Built(&'a [Member<'a>]),
    /// Keys and values as they lie on the tape, with no array among them at any depth.
    Tape(&'a [Node<'a>]),
    Unparsed(&'a dyn Unparsed),
}

/// The text of an object, which is parsed when it is first read.
pub(super) trait Unparsed: Sync {
    fn members(&self) -> &[Member<'_>];
}

impl<'a> Object<'a> {
    pub const EMPTY: Self = Self::from_members(&[]);

    /// The keys of `members` must differ.
    pub const fn from_members(members: &'a [Member<'a>]) -> Self {
        Self(Storage::Built(members))
    }

    fn on_tape(nodes: &'a [Node<'a>]) -> Self {
        Self(Storage::Tape(nodes))
    }

    pub(super) fn unparsed(text: &'a dyn Unparsed) -> Self {
        Self(Storage::Unparsed(text))
    }

    pub(super) fn is_unparsed(self) -> bool {
        matches!(self.0, Storage::Unparsed(_))
    }

    /// The members, if they lie in a slice, as those in a [`Document`](super::Document) do.
    pub(super) fn as_members(self) -> Option<&'a [Member<'a>]> {
        if let Storage::Built(members) = self.0 { Some(members) } else { None }
    }

    #[inline(always)]
    pub fn get(self, key: &str) -> Option<Value<'a>> {
        match self.0 {
            Storage::Built(members) => find(members, key).copied(),
            Storage::Tape(nodes) => in_place::find(nodes, key),
            Storage::Unparsed(text) => find_in_unparsed(text, key).copied(),
        }
    }

    #[inline]
    pub fn iter(self) -> Members<'a> {
        Members(match self.0 {
            Storage::Built(members) => Cursor::Built(members.iter()),
            Storage::Tape(nodes) => Cursor::Tape(nodes),
            Storage::Unparsed(text) => Cursor::Built(text.members().iter()),
        })
    }

    /// This may walk all members, so do not call it in a loop over them.
    pub fn len(self) -> usize {
        match self.0 {
            Storage::Built(members) => members.len(),
            _ => self.iter().count(),
        }
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        match self.0 {
            Storage::Built(members) => members.is_empty(),
            Storage::Tape(nodes) => nodes.is_empty(),
            Storage::Unparsed(text) => text.members().is_empty(),
        }
    }

    /// Whether both share their memory.
    #[inline]
    pub fn same(self, other: Object<'_>) -> bool {
        match (self.0, other.0) {
            (Storage::Built(left), Storage::Built(right)) => same_slice(left, right),
            (Storage::Tape(left), Storage::Tape(right)) => same_slice(left, right),
            (Storage::Unparsed(left), Storage::Unparsed(right)) => std::ptr::addr_eq(left, right),
            (Storage::Unparsed(_), _) | (_, Storage::Unparsed(_)) => false,
            _ => self.is_empty() && other.is_empty(),
        }
    }

    /// The members of both, less those at the front that a copy has taken over unchanged.
    #[inline]
    pub(super) fn past_shared_members<'b>(self, other: Object<'b>) -> (Members<'a>, Members<'b>) {
        let (Storage::Built(ours), Storage::Built(theirs)) = (self.0, other.0) else {
            return (self.iter(), other.iter());
        };
        let is_shared = |(left, right): &(&Member<'_>, &Member<'_>)| is_shared(left, right);
        let shared = ours.iter().zip(theirs).take_while(is_shared).count();
        (
            Object::from_members(ours.split_at(shared).1).iter(),
            Object::from_members(theirs.split_at(shared).1).iter(),
        )
    }

    /// A copy of the members to edit, with room for `spare` more.
    pub fn to_vec(self, spare: usize, arena: &'a Bump) -> ArenaVec<'a, Member<'a>> {
        let mut copy = ArenaVec::with_capacity_in(self.len() + spare, arena);
        match self.0 {
            Storage::Built(members) => copy.extend_from_slice_copy(members),
            _ => copy.extend(self.iter()),
        }
        copy
    }

    /// This object with `key` set: in its old place, or else last.
    pub fn with(self, key: &'a str, value: Value<'a>, arena: &'a Bump) -> Self {
        let mut members = self.to_vec(1, arena);
        match members.iter_mut().find(|member| text::equal(member.0, key)) {
            Some(member) => member.1 = value,
            None => members.push((key, value)),
        }
        members.into()
    }

    pub fn without(self, key: &str, arena: &'a Bump) -> Self {
        if self.get(key).is_none() {
            return self;
        }
        let mut members = self.to_vec(0, arena);
        members.retain(|member| !text::equal(member.0, key));
        members.into()
    }
}

/// This is not inlined and returns a reference, so the result fits in a register and the caller loads only the part
/// that it needs.
#[inline(never)]
fn find<'a>(members: &'a [Member<'a>], key: &str) -> Option<&'a Value<'a>> {
    members.iter().find(|member| text::equal(member.0, key)).map(|member| &member.1)
}

#[cold]
fn find_in_unparsed<'a>(text: &'a dyn Unparsed, key: &str) -> Option<&'a Value<'a>> {
    find(text.members(), key)
}

/// Whether a copy of an object has taken the member over unchanged.
#[inline]
fn is_shared(left: &Member<'_>, right: &Member<'_>) -> bool {
    std::ptr::eq(left.0, right.0) && left.1.same(right.1)
}

/// `None` from the first pair whose keys differ. A key that is in step needs no search, whatever comes after it.
#[inline]
fn equal_in_step<'a, 'b>(pairs: impl Iterator<Item = (Member<'a>, Member<'b>)>) -> Option<bool> {
    for (left, right) in pairs {
        if !text::equal(left.0, right.0) {
            return None;
        }
        if left.1 != right.1 {
            return Some(false);
        }
    }
    Some(true)
}

impl<'a> From<ArenaVec<'a, Member<'a>>> for Object<'a> {
    fn from(members: ArenaVec<'a, Member<'a>>) -> Self {
        Self::from_members(members.into_bump_slice())
    }
}

impl<'b> PartialEq<Object<'b>> for Object<'_> {
    fn eq(&self, other: &Object<'b>) -> bool {
        if self.same(*other) {
            return true;
        }
        let count = self.len();
        if count != other.len() {
            return false;
        }
        // Mostly the keys are in the same order.
        let in_step = match (self.0, other.0) {
            (Storage::Built(ours), Storage::Built(theirs)) => {
                let unshared = ours.iter().zip(theirs).filter(|(left, right)| !is_shared(left, right));
                equal_in_step(unshared.map(|(left, right)| (*left, *right)))
            }
            _ => equal_in_step(self.iter().zip(other.iter())),
        };
        if let Some(is_equal) = in_step {
            return is_equal;
        }
        if count <= FEW_MEMBERS {
            return self.iter().all(|(key, value)| other.get(key).is_some_and(|theirs| value == theirs));
        }
        let theirs: HashMap<_, _> = other.iter().collect();
        self.iter().all(|(key, value)| theirs.get(key).is_some_and(|theirs| value == *theirs))
    }
}

impl std::fmt::Debug for Object<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        Value::Object(*self).fmt(formatter)
    }
}

impl<'a> IntoIterator for Object<'a> {
    type Item = Member<'a>;
    type IntoIter = Members<'a>;

    fn into_iter(self) -> Members<'a> {
        self.iter()
    }
}

/// The members of an object, in document order.
#[derive(Clone)]
pub struct Members<'a>(Cursor<'a>);

#[derive(Clone)]
enum Cursor<'a> {
    Built(slice::Iter<'a, Member<'a>>),
    Tape(&'a [Node<'a>]),
}

impl<'a> Iterator for Members<'a> {
    type Item = Member<'a>;

    #[inline]
    fn next(&mut self) -> Option<Member<'a>> {
        match &mut self.0 {
            Cursor::Built(members) => members.next().copied(),
            Cursor::Tape(nodes) => in_place::take_member(nodes),
        }
    }
}
