//! A pattern's compiled form, with its keys in the order that Kyverno visits them.

use std::cmp::Reverse;

use bumpalo::Bump;

use super::scalar::Scalar;
use crate::text::anchor::{Anchor, AnchorKind};
use crate::text::wildcard::has_wildcard;
use crate::value::{ArenaVec, Object, Value};

#[derive(Clone, Copy)]
pub enum Pattern<'a> {
    Scalar(&'a Scalar<'a>),
    Map(&'a Map<'a>),
    List(&'a [Pattern<'a>]),
}

pub struct Map<'a> {
    /// Visited first: conditions, `=()`, `X()` and `^()`.
    pub(super) anchors: &'a [Field<'a>],
    pub(super) others: &'a [Field<'a>],
    /// Whether any field has a `tracked` bit.
    pub(super) tracks: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    pub key: &'a str,
    pub anchor: Option<AnchorKind>,
    /// The key is a wildcard over labels or annotations.
    pub is_wildcard: bool,
    /// For a condition or `^()`, a bit that stands for its key wherever that occurs in the pattern.
    pub tracked: u64,
    pub pattern: Pattern<'a>,
}

/// Wildcard keys are special only in `metadata.labels` and `metadata.annotations`.
#[derive(Clone, Copy, PartialEq)]
enum Region {
    Elsewhere,
    Metadata,
    Tags,
}

impl<'a> Pattern<'a> {
    pub fn compile(value: Value<'a>, arena: &'a Bump) -> Self {
        Compiler { arena, tracked: ArenaVec::new_in(arena) }.pattern(value, Region::Elsewhere)
    }
}

struct Compiler<'a> {
    arena: &'a Bump,
    tracked: ArenaVec<'a, &'a str>,
}

impl<'a> Compiler<'a> {
    fn pattern(&mut self, value: Value<'a>, region: Region) -> Pattern<'a> {
        let arena = self.arena;
        match value {
            Value::Object(object) => Pattern::Map(arena.alloc(self.map(object, region))),
            Value::Array(items) => Pattern::List(
                arena.alloc_slice_fill_iter(items.iter().map(|&item| self.pattern(item, Region::Elsewhere))),
            ),
            scalar => Pattern::Scalar(arena.alloc(Scalar::compile(scalar, arena))),
        }
    }

    /// The order decides which path a failure names.
    fn map(&mut self, object: Object<'a>, region: Region) -> Map<'a> {
        let arena = self.arena;
        let mut members = object.to_vec(0, arena);
        members.sort_unstable_by_key(|&(key, value)| match anchor_of(key) {
            Some(kind) if kind != AnchorKind::Global => (0, Reverse(""), key),
            kind if kind.is_some() || holds_anchors(value) => (1, Reverse(key), ""),
            _ => (2, Reverse(""), key),
        });
        let fields =
            &*arena.alloc_slice_fill_iter(members.iter().map(|&(key, value)| self.field(key, value, region)));
        let leading =
            fields.partition_point(|field| field.anchor.is_some_and(|kind| kind != AnchorKind::Global));
        let (anchors, others) = fields.split_at(leading);
        Map { anchors, others, tracks: anchors.iter().any(|field| field.tracked != 0) }
    }

    fn field(&mut self, written: &'a str, value: Value<'a>, region: Region) -> Field<'a> {
        let anchor = anchor_of(written);
        let key = if anchor.is_some() { Anchor::strip(written) } else { written };
        let inner = match (region, key) {
            (Region::Metadata, "labels" | "annotations") => Region::Tags,
            (_, "metadata") => Region::Metadata,
            _ => Region::Elsewhere,
        };
        let is_tracked = matches!(anchor, Some(AnchorKind::Condition | AnchorKind::Existence));
        Field {
            key,
            anchor,
            is_wildcard: region == Region::Tags && has_wildcard(key),
            tracked: if is_tracked { self.bit_for(written) } else { 0 },
            pattern: self.pattern(value, inner),
        }
    }

    fn bit_for(&mut self, key: &'a str) -> u64 {
        let known = self.tracked.iter().position(|&known| known == key);
        if known.is_none() && self.tracked.len() < u64::BITS as usize {
            self.tracked.push(key);
        }
        1 << known.unwrap_or(self.tracked.len() - 1)
    }
}

/// `+()` belongs to mutation; in a pattern it is part of an ordinary key.
fn anchor_of(key: &str) -> Option<AnchorKind> {
    Anchor::parse(key).map(|anchor| anchor.kind).filter(|&kind| kind != AnchorKind::AddIfAbsent)
}

fn holds_anchors(value: Value<'_>) -> bool {
    value.items().iter().any(|&item| holds_anchors(item))
        || value.members().any(|(key, member)| anchor_of(key).is_some() || holds_anchors(member))
}
