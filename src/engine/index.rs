//! Finds the rules that may match a request without looking at the others.
//!
//! Rules are filed by kind or by resource, and then by namespace. Group and version seldom tell two rules apart and are
//! mostly wildcards, so the matcher checks them.

use bumpalo::Bump;
use foldhash::HashMap;

use super::Subject;
use super::matching::IndexKey;
use crate::text::plural;
use crate::value::ArenaVec;

/// A rule's position in the snapshot. Slots ascend in the order of evaluation.
pub(super) type Slot = u32;

#[derive(Default)]
pub(super) struct Index {
    by_kind: HashMap<Box<str>, Shelf>,
    by_resource: HashMap<Box<str>, Shelf>,
    any_kind: Shelf,
    /// The filed kinds by their usual resource name, since a subresource's request does not name its parent.
    kind_by_resource: HashMap<Box<str>, Box<str>>,
}

#[derive(Default)]
struct Shelf {
    by_namespace: HashMap<Box<str>, Vec<Slot>>,
    any_namespace: Vec<Slot>,
}

impl Index {
    /// Slots must be added in ascending order.
    pub fn add(&mut self, key: IndexKey<'_>, slot: Slot) {
        if let Some(kind) = key.kind.filter(|&kind| !self.by_kind.contains_key(kind)) {
            self.by_kind.insert(kind.into(), Shelf::default());
            self.kind_by_resource.insert(plural(kind).into(), kind.into());
        }
        let shelf = match key.resource {
            Some(resource) => self.by_resource.entry(resource.into()).or_default(),
            None => key.kind.and_then(|kind| self.by_kind.get_mut(kind)).unwrap_or(&mut self.any_kind),
        };
        let slots = match key.namespace {
            Some(namespace) => shelf.by_namespace.entry(namespace.into()).or_default(),
            None => &mut shelf.any_namespace,
        };
        if slots.last() != Some(&slot) {
            slots.push(slot);
        }
    }

    pub fn kind_of(&self, resource: &str) -> Option<&str> {
        self.kind_by_resource.get(resource).map(|kind| &**kind)
    }

    /// In ascending order, each once.
    pub fn candidates<'a>(&'a self, subject: &Subject<'_>, arena: &'a Bump) -> &'a [Slot] {
        let (kind, resource, namespace) =
            (subject.kind.kind, subject.request.resource.resource, subject.namespace);
        let shelves = [self.by_kind.get(kind), self.by_resource.get(resource), Some(&self.any_kind)];
        let shelves = shelves.into_iter().flatten();
        let lists = shelves.flat_map(|shelf| [Some(&shelf.any_namespace), shelf.by_namespace.get(namespace)]);
        let mut lists = lists.flatten().filter(|slots| !slots.is_empty()).peekable();
        let first = lists.next().map_or(&[][..], Vec::as_slice);
        if lists.peek().is_none() {
            return first;
        }
        let mut merged = ArenaVec::from_iter_in(first.iter().chain(lists.flatten()).copied(), arena);
        merged.sort_unstable();
        merged.dedup();
        merged.into_bump_slice()
    }
}
