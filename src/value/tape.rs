//! Turns simd-json's tape into a value, building as little as it can.
//!
//! Arrays become slices, so that all code can index them. An object with no array inside stays on the tape
//! and costs nothing until it is read. That covers `managedFields`, about half of a review's nodes.

use bumpalo::Bump;
use simd_json::{Node, StaticNode};

use super::object::is_key;
use super::{Object, Value};

pub(super) fn to_value<'a>(nodes: &'a [Node<'a>], arena: &'a Bump) -> Value<'a> {
    let mut builder = Builder { nodes, arena, next: 0, next_array: 0 };
    builder.seek_array();
    builder.value()
}

struct Builder<'a> {
    nodes: &'a [Node<'a>],
    arena: &'a Bump,
    next: usize,
    /// Where the first array at or after `next` begins.
    next_array: usize,
}

impl<'a> Builder<'a> {
    fn seek_array(&mut self) {
        let rest = self.nodes.get(self.next..).unwrap_or_default();
        let is_array = |node: &Node<'_>| matches!(node, Node::Array { .. });
        // Four nodes to a branch.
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
            Node::Array { len, .. } => self.array(len),
            Node::Object { len, count } if self.next_array < self.next + count => self.object(len),
            _ => {
                self.next += descendants(node);
                read_in_place(node, rest)
            }
        }
    }

    fn array(&mut self, len: usize) -> Value<'a> {
        self.seek_array();
        Value::Array(self.arena.alloc_slice_fill_with(len, |_| self.value()))
    }

    fn object(&mut self, len: usize) -> Value<'a> {
        let members = self.arena.alloc_slice_fill_with(len, |_| {
            let key = if let Some(Node::String(key)) = self.nodes.get(self.next) { *key } else { "" };
            self.next += 1;
            (key, self.value())
        });
        Object::from_members(members).into()
    }
}

#[inline]
fn descendants(node: &Node<'_>) -> usize {
    if let Node::Object { count, .. } = node { *count } else { 0 }
}

/// The value of a node that holds no array. `rest` is the tape after it.
#[inline]
fn read_in_place<'a>(node: &Node<'a>, rest: &'a [Node<'a>]) -> Value<'a> {
    match *node {
        Node::String(text) => Value::String(text),
        Node::Object { count, .. } => Object::on_tape(rest.get(..count).unwrap_or_default()).into(),
        Node::Static(StaticNode::Bool(truth)) => Value::Bool(truth),
        Node::Static(StaticNode::I64(number)) => Value::Int(number),
        Node::Static(StaticNode::U64(number)) => {
            i64::try_from(number).map_or(Value::Float(number as f64), Value::Int)
        }
        Node::Static(StaticNode::F64(number)) => Value::Float(number),
        Node::Static(StaticNode::Null) | Node::Array { .. } => Value::Null,
    }
}

#[inline]
pub(super) fn take_member<'a>(nodes: &mut &'a [Node<'a>]) -> Option<(&'a str, Value<'a>)> {
    let [Node::String(key), node, rest @ ..] = *nodes else { return None };
    *nodes = rest.get(descendants(node)..)?;
    Some((key, read_in_place(node, rest)))
}

#[inline]
pub(super) fn find<'a>(nodes: &'a [Node<'a>], wanted: &str) -> Option<Value<'a>> {
    seek(nodes, wanted).split_first().map(|(node, rest)| read_in_place(node, rest))
}

/// The tape from the value of `wanted` on, or nothing. Out of line, since this answer fits two registers.
#[inline(never)]
fn seek<'a>(mut nodes: &'a [Node<'a>], wanted: &str) -> &'a [Node<'a>] {
    while let [Node::String(key), from_value @ ..] = nodes {
        if is_key(key, wanted) {
            return from_value;
        }
        nodes =
            from_value.first().and_then(|node| from_value.get(1 + descendants(node)..)).unwrap_or_default();
    }
    &[]
}
