//! `has(a.b) && has(a.b.c)` is one walk, `a.?b.?c.hasValue()`. So is `!has(a.b) || !has(a.b.c)`, negated.

use crate::expr::cel::node::{Key, Node, Path};

/// The terms of `&&`, or with `are_negated` those of `||`, without each test that the next one takes over.
pub fn merged(terms: Vec<Node>, are_negated: bool) -> Vec<Node> {
    let mut kept: Vec<Node> = Vec::with_capacity(terms.len());
    for mut term in terms {
        let earlier = kept.last_mut().and_then(|earlier| tested(earlier, are_negated));
        if earlier.zip(tested(&mut term, are_negated)).is_some_and(|(outer, inner)| takes_over(inner, outer))
        {
            kept.pop();
        }
        kept.push(term);
    }
    kept
}

fn tested(term: &mut Node, is_negated: bool) -> Option<&mut Path> {
    match term {
        Node::Not(operand) if is_negated => tested(operand, false),
        Node::HasValue(path) if !is_negated => Some(path),
        _ => None,
    }
}

/// If `inner` is `outer` and one more optional step, makes it optional wherever `outer` is.
fn takes_over(inner: &mut Path, outer: &Path) -> bool {
    let has_same_base = matches!(
        (&inner.base, &outer.base),
        (Node::Local(a), Node::Local(b)) | (Node::Global(a), Node::Global(b)) if a == b
    );
    let Some((last, leading)) = inner.steps.split_last_mut() else { return false };
    let mut keys = leading.iter().zip(&outer.steps).map(|(own, its)| (&own.key, &its.key));
    let continues = has_same_base
        && last.optional
        && leading.len() == outer.steps.len()
        && outer.steps.iter().any(|step| step.optional)
        && keys.all(|pair| matches!(pair, (Key::Field(own), Key::Field(its)) if own == its));
    if continues {
        leading.iter_mut().zip(&outer.steps).for_each(|(own, its)| own.optional |= its.optional);
    }
    continues
}
