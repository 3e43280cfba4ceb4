//! Reads an object that holds no array straight from simd-json's tape.

use simd_json::{Node, StaticNode};

use super::Object;
use crate::text;
use crate::value::Value;

#[inline]
pub(in crate::value) fn descendants(node: &Node<'_>) -> usize {
    if let Node::Object { count, .. } = node { *count } else { 0 }
}

/// The value of a node that holds no array. `rest` is the tape after it.
#[inline]
pub(in crate::value) fn read_in_place<'a>(node: &Node<'a>, rest: &'a [Node<'a>]) -> Value<'a> {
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

/// Returns the tape from the value of `wanted` onwards, which is empty if the key is absent. This is not inlined,
/// because the result fits in two registers.
#[inline(never)]
fn seek<'a>(mut nodes: &'a [Node<'a>], wanted: &str) -> &'a [Node<'a>] {
    while let [Node::String(key), from_value @ ..] = nodes {
        if text::equal(key, wanted) {
            return from_value;
        }
        nodes =
            from_value.first().and_then(|node| from_value.get(1 + descendants(node)..)).unwrap_or_default();
    }
    &[]
}
