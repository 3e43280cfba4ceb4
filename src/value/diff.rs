//! The JSON Patch that turns one value into another.
//!
//! Subtrees that both values share are skipped unread, so the cost follows the size of the change. Only
//! `add`, `remove` and `replace` are used, each on a parent that exists, which is what the API server demands.

use std::fmt::{self, Write};

use bumpalo::Bump;

use super::pointer::Segment;
use super::{ArenaString, ArenaVec, Escape, Member, Members, Object, Value, write_json_string};
use crate::text;

/// Below this depth a changed value is replaced whole.
const MAX_DEPTH: usize = 64;

/// How far ahead an element's counterpart is looked for. A bound keeps the cost linear.
const LOOKAHEAD: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change<'a> {
    Add(Value<'a>),
    Remove,
    Replace(Value<'a>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Operation<'a> {
    /// A JSON Pointer, escaped as such but not as a JSON string.
    pub path: &'a str,
    pub change: Change<'a>,
}

impl Operation<'_> {
    fn write_json(&self, out: &mut impl Write) -> fmt::Result {
        let (start, value) = match self.change {
            Change::Add(value) => (r#"{"op":"add","path":"#, Some(value)),
            Change::Remove => (r#"{"op":"remove","path":"#, None),
            Change::Replace(value) => (r#"{"op":"replace","path":"#, Some(value)),
        };
        out.write_str(start)?;
        write_json_string(out, self.path, Escape::Minimal)?;
        if let Some(value) = value {
            out.write_str(r#","value":"#)?;
            value.write_json(out, Escape::Minimal)?;
        }
        out.write_char('}')
    }
}

/// Writes `operations` as an RFC 6902 document.
pub fn write_patch(operations: &[Operation<'_>], out: &mut impl Write) -> fmt::Result {
    out.write_char('[')?;
    for (index, operation) in operations.iter().enumerate() {
        if index > 0 {
            out.write_char(',')?;
        }
        operation.write_json(out)?;
    }
    out.write_char(']')
}

/// The operations that, applied in order, turn `before` into `after`. None if the two are equal.
pub fn diff<'a>(before: Value<'a>, after: Value<'a>, arena: &'a Bump) -> &'a [Operation<'a>] {
    if before.same(after) {
        return &[];
    }
    let (path, operations) = (ArenaVec::with_capacity_in(8, arena), ArenaVec::with_capacity_in(8, arena));
    let mut differ = Differ { arena, path, operations };
    differ.values(before, after);
    differ.operations.into_bump_slice()
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

struct Differ<'a> {
    arena: &'a Bump,
    path: ArenaVec<'a, Step<'a>>,
    operations: ArenaVec<'a, Operation<'a>>,
}

impl<'a> Differ<'a> {
    fn values(&mut self, before: Value<'a>, after: Value<'a>) {
        let descend = self.path.len() < MAX_DEPTH;
        match (before, after) {
            (Value::Object(before), Value::Object(after)) if descend => self.objects(before, after),
            (Value::Array(before), Value::Array(after)) if descend => self.arrays(before, after),
            _ if before == after => {}
            _ => self.emit(None, Change::Replace(after)),
        }
    }

    #[inline(always)]
    fn child(&mut self, step: Step<'a>, before: Value<'a>, after: Value<'a>) {
        if !before.same(after) {
            self.path.push(step);
            self.values(before, after);
            self.path.pop();
        }
    }

    /// Mutations keep the order of keys, so the two objects are first read side by side.
    fn objects(&mut self, before: Object<'a>, after: Object<'a>) {
        let (mut before, mut after) = before.past_shared_members(after);
        loop {
            let rest = (before.clone(), after.clone());
            match (before.next(), after.next()) {
                (Some((key, old)), Some((same_key, new))) if text::equal(key, same_key) => {
                    self.child(Step::Key(key), old, new);
                }
                (None, None) => return,
                (None, Some(_)) => {
                    return rest.1.for_each(|(key, it)| self.emit(Some(Step::Key(key)), Change::Add(it)));
                }
                _ => return self.unaligned_members(rest.0, rest.1),
            }
        }
    }

    fn unaligned_members(&mut self, before: Members<'a>, after: Members<'a>) {
        let (old, new) = (self.by_key(before.clone()), self.by_key(after.clone()));
        for (key, value) in before {
            match find(&new, key) {
                Some(changed) => self.child(Step::Key(key), value, changed),
                None => self.emit(Some(Step::Key(key)), Change::Remove),
            }
        }
        for (key, value) in after.filter(|(key, _)| find(&old, key).is_none()) {
            self.emit(Some(Step::Key(key)), Change::Add(value));
        }
    }

    fn by_key(&self, members: Members<'a>) -> ArenaVec<'a, Member<'a>> {
        let mut sorted = ArenaVec::from_iter_in(members, self.arena);
        sorted.sort_unstable_by_key(|member| member.0);
        sorted
    }

    /// `index` is where the first of both remainders lies in the list as patched so far.
    fn arrays(&mut self, mut before: &'a [Value<'a>], mut after: &'a [Value<'a>]) {
        let mut index = 0;
        loop {
            let step = Step::Index(index);
            match (align(before, after), before, after) {
                (Alignment::Pair, [old, old_rest @ ..], [new, new_rest @ ..]) => {
                    self.child(step, *old, *new);
                    (before, after, index) = (old_rest, new_rest, index + 1);
                }
                (Alignment::Added, _, [new, rest @ ..]) => {
                    self.emit(Some(step), Change::Add(*new));
                    (after, index) = (rest, index + 1);
                }
                (_, [_, rest @ ..], _) => {
                    self.emit(Some(step), Change::Remove);
                    before = rest;
                }
                _ => return,
            }
        }
    }

    fn emit(&mut self, last: Option<Step<'a>>, change: Change<'a>) {
        let mut path = ArenaString::with_capacity_in(64, self.arena);
        for step in self.path.iter().chain(&last) {
            path.push('/');
            match *step {
                Step::Index(index) => path.push_str(itoa::Buffer::new().format(index)),
                // Writing to a string cannot fail.
                Step::Key(key) if key.bytes().any(|byte| matches!(byte, b'~' | b'/')) => {
                    _ = write!(path, "{}", Segment(key))
                }
                Step::Key(key) => path.push_str(key),
            }
        }
        self.operations.push(Operation { path: path.into_bump_str(), change });
    }
}

fn find<'a>(sorted: &[Member<'a>], key: &str) -> Option<Value<'a>> {
    let position = sorted.binary_search_by_key(&key, |member| member.0).ok()?;
    sorted.get(position).map(|member| member.1)
}

/// Decides whether the first element of a list was changed, added or removed. Any answer gives a correct patch, and
/// a good answer gives a short one.
enum Alignment {
    Pair,
    Added,
    Removed,
}

fn align(before: &[Value<'_>], after: &[Value<'_>]) -> Alignment {
    let (Some(&old), Some(&new)) = (before.first(), after.first()) else {
        return if before.is_empty() { Alignment::Added } else { Alignment::Removed };
    };
    let distance =
        |list: &[Value<'_>], wanted| list.iter().take(LOOKAHEAD).position(|&item| kindred(item, wanted));
    if kindred(old, new) {
        return Alignment::Pair;
    }
    match (distance(after, old), distance(before, new)) {
        (Some(added), Some(removed)) if added > removed => Alignment::Removed,
        (Some(_), _) => Alignment::Added,
        (None, Some(_)) => Alignment::Removed,
        (None, None) => match before.len().cmp(&after.len()) {
            std::cmp::Ordering::Less => Alignment::Added,
            std::cmp::Ordering::Equal => Alignment::Pair,
            std::cmp::Ordering::Greater => Alignment::Removed,
        },
    }
}

/// Returns whether two elements are versions of the same item. Most Kubernetes lists identify their items by
/// `name`.
fn kindred(left: Value<'_>, right: Value<'_>) -> bool {
    left.same(right)
        || match (left.get("name"), right.get("name")) {
            (Some(left), Some(right)) => left == right,
            _ => left == right,
        }
}

#[cfg(test)]
mod tests;
