//! A pattern's compiled form, with its keys in the order that Kyverno visits them.

use std::cmp::Reverse;

use bumpalo::Bump;

use super::scalar::Scalar;
use crate::text::anchor::{Anchor, AnchorKind};
use crate::text::wildcard::has_wildcard;
use crate::value::{Object, Value};

#[derive(Clone, Copy)]
pub enum Pattern<'a> {
    Scalar(&'a Scalar<'a>),
    Map(&'a Map<'a>),
    List(&'a [Pattern<'a>]),
}

pub struct Map<'a> {
    /// Visited first: conditions, `=()`, `X()` and `^()`.
    pub anchors: &'a [Field<'a>],
    pub others: &'a [Field<'a>],
}

#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub key: &'a str,
    pub anchor: Option<AnchorKind>,
    /// The key is a wildcard over labels or annotations.
    pub is_wildcard: bool,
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
        Compiler { arena }.pattern(value, Region::Elsewhere)
    }
}

struct Compiler<'a> {
    arena: &'a Bump,
}

impl<'a> Compiler<'a> {
    fn pattern(&self, value: Value<'a>, region: Region) -> Pattern<'a> {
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
    fn map(&self, object: Object<'a>, region: Region) -> Map<'a> {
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
        Map { anchors, others }
    }

    fn field(&self, written: &'a str, value: Value<'a>, region: Region) -> Field<'a> {
        let anchor = anchor_of(written);
        let key = if anchor.is_some() { Anchor::strip(written) } else { written };
        let inner = match (region, key) {
            (Region::Metadata, "labels" | "annotations") => Region::Tags,
            (_, "metadata") => Region::Metadata,
            _ => Region::Elsewhere,
        };
        Field {
            key,
            anchor,
            is_wildcard: region == Region::Tags && has_wildcard(key),
            pattern: self.pattern(value, inner),
        }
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
