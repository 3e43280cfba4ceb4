//! Turns simd-json's tape into a value, building as little as it can.
//!
//! Arrays become slices, so that all code can index them. An object with no array inside stays on the tape
//! and costs nothing until it is read.

use bumpalo::Bump;
use simd_json::Node;

use super::object::in_place::{descendants, read_in_place};
use super::{Member, Object, Value};

pub(super) fn to_value<'a>(nodes: &'a [Node<'a>], arena: &'a Bump) -> Value<'a> {
    with_lists_refilled(nodes, &mut |_| &[], arena)
}

/// As [`to_value`]. For each empty list in turn, `refill` gets the string before it and gives its elements.
pub(super) fn with_lists_refilled<'a>(
    nodes: &'a [Node<'a>],
    refill: Refill<'_, 'a>,
    arena: &'a Bump,
) -> Value<'a> {
    let mut builder = Builder { nodes, refill, arena, next: 0, next_array: 0 };
    builder.seek_array();
    builder.value()
}

type Refill<'r, 'a> = &'r mut dyn FnMut(&str) -> &'a [Value<'a>];

struct Builder<'r, 'a> {
    nodes: &'a [Node<'a>],
    refill: Refill<'r, 'a>,
    arena: &'a Bump,
    next: usize,
    /// Where the first array at or after `next` begins.
    next_array: usize,
}

impl<'a> Builder<'_, 'a> {
    fn seek_array(&mut self) {
        let rest = self.nodes.get(self.next..).unwrap_or_default();
        let is_array = |node: &Node<'_>| matches!(node, Node::Array { .. });
        // Testing four nodes at once takes a quarter of the branches.
        let fours = rest.as_chunks::<4>().0.iter();
        let passed =
            4 * fours.take_while(|four| !four.iter().fold(false, |any, it| any | is_array(it))).count();
        let further = rest.iter().skip(passed).take_while(|node| !is_array(node)).count();
        self.next_array = self.next + passed + further;
    }

    #[inline(always)]
    fn value(&mut self) -> Value<'a> {
        let Some((node, rest)) = self.nodes.get(self.next..).and_then(<[_]>::split_first) else {
            return Value::Null;
        };
        self.next += 1;
        match *node {
            Node::Array { len, .. } => Value::Array(self.array(len)),
            Node::Object { len, count } if self.next_array < self.next + count => {
                Object::from_members(self.object(len)).into()
            }
            _ => {
                self.next += descendants(node);
                read_in_place(node, rest)
            }
        }
    }

    /// This and the next give a slice and not a value, since that comes back in registers.
    fn array(&mut self, len: usize) -> &'a [Value<'a>] {
        self.seek_array();
        if len == 0
            && let Some(Node::String(key)) = self.nodes.get(self.next.wrapping_sub(2))
        {
            return (self.refill)(key);
        }
        self.arena.alloc_slice_fill_with(len, |_| self.value())
    }

    fn object(&mut self, len: usize) -> &'a [Member<'a>] {
        self.arena.alloc_slice_fill_with(len, |_| {
            let key = if let Some(Node::String(key)) = self.nodes.get(self.next) { *key } else { "" };
            self.next += 1;
            (key, self.value())
        })
    }
}
