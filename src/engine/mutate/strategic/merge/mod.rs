//! Merges a patch without anchors: null deletes, `$patch` directs, and keyed lists merge by element.

pub(super) mod list;

use self::list::MergedList;
use super::scalar_text;
use crate::engine::mutate::members::Edited;
use crate::engine::schema::Shape;
use crate::expr::{Eval, Fault, Runtime};
use crate::value::{ArenaVec, Object, Value};

pub(super) const DIRECTIVE: &str = "$patch";

#[derive(Clone, Copy, PartialEq)]
enum Directive {
    Merge,
    Replace,
    Delete,
}

impl Directive {
    fn of<'a>(patch: Value<'a>, rt: &Runtime<'a>) -> Eval<'a, Option<Self>> {
        let Some(name) = patch.get(DIRECTIVE) else { return Ok(None) };
        match scalar_text(name, rt).text() {
            "merge" => Ok(Some(Self::Merge)),
            "replace" => Ok(Some(Self::Replace)),
            "delete" => Ok(Some(Self::Delete)),
            other => Err(rt.error(format_args!("unknown patch strategy '{other}'"))),
        }
    }
}

/// `target`, null if absent, with `patch` merged in. `None` deletes it.
pub(super) fn merge<'a>(
    target: Value<'a>,
    patch: Value<'a>,
    shape: Shape<'_>,
    rt: &Runtime<'a>,
) -> Eval<'a, Option<Value<'a>>> {
    rt.spend(1)?;
    match (target, patch) {
        (_, Value::Null) => Ok(None),
        (Value::Null | Value::Object(_), Value::Object(members)) => merge_map(target, members, shape, rt),
        (Value::Null | Value::Array(_), Value::Array(elements)) => merge_list(target, elements, shape, rt),
        (Value::Object(_) | Value::Array(_), _) | (_, Value::Object(_) | Value::Array(_)) => {
            Err(wrong_kind(target, patch, rt))
        }
        (Value::String(old), Value::Bool(_) | Value::Int(_) | Value::Float(_)) if needs_quotes(old) => {
            Ok(Some(scalar_text(patch, rt)))
        }
        _ => Ok(Some(patch)),
    }
}

fn merge_map<'a>(
    target: Value<'a>,
    patch: Object<'a>,
    shape: Shape<'_>,
    rt: &Runtime<'a>,
) -> Eval<'a, Option<Value<'a>>> {
    let base = match Directive::of(patch.into(), rt)? {
        Some(Directive::Delete) => return Ok(None),
        Some(Directive::Replace) => Value::Null,
        Some(Directive::Merge) | None => target,
    };
    let mut edited = Edited::new(base);
    for (key, value) in patch.iter().filter(|member| member.0 != DIRECTIVE) {
        let shape =
            if let Value::Object(_) | Value::Array(_) = value { shape.field(key) } else { Shape::DEDUCED };
        edited.update(key, rt, |old| merge(old, value, shape, rt))?;
    }
    Ok(Some(edited.finish()))
}

/// An element that holds nothing but `$patch` directs its whole list.
pub(super) fn directs_list(element: Value<'_>) -> bool {
    element.get(DIRECTIVE).is_some() && element.members().nth(1).is_none()
}

fn merge_list<'a>(
    target: Value<'a>,
    patch: &'a [Value<'a>],
    shape: Shape<'_>,
    rt: &Runtime<'a>,
) -> Eval<'a, Option<Value<'a>>> {
    rt.spend(patch.len())?;
    let directive = patch.iter().find(|element| directs_list(**element));
    let elements = patch.iter().copied().filter(|element| !directs_list(*element));
    let base = match (Directive::of(directive.copied().unwrap_or_default(), rt)?, shape.strategic_keys()) {
        (Some(Directive::Delete), _) => return Ok(None),
        (None, None) => return Ok(Some(keep_if_equal(target, Value::Array(patch)))),
        (Some(Directive::Replace), None) => {
            let replacement = ArenaVec::from_iter_in(elements, rt.arena()).into_bump_slice();
            return Ok(Some(keep_if_equal(target, Value::Array(replacement))));
        }
        (Some(Directive::Replace), Some(_)) => &[],
        (Some(Directive::Merge) | None, _) => target.items(),
    };
    let mut list = MergedList::new(base, patch.len(), shape, rt)?;
    // Backwards, so that the first element ends up in front and wins over a later one with its key.
    for element in elements.rev() {
        list.merge(element)?;
    }
    Ok(Some(list.finish()))
}

fn keep_if_equal<'a>(old: Value<'a>, new: Value<'a>) -> Value<'a> {
    if old == new { old } else { new }
}

/// Kyverno merges YAML, where a replaced scalar keeps its quotes: `"1"` patched with `2` gives `"2"`.
fn needs_quotes(text: &str) -> bool {
    const WORDS: [&str; 11] = ["", "~", "null", "true", "false", "y", "n", "yes", "no", "on", "off"];
    WORDS.iter().any(|word| word.eq_ignore_ascii_case(text)) || text.parse::<f64>().is_ok_and(f64::is_finite)
}

pub(super) fn wrong_kind<'a>(expected: Value<'_>, found: Value<'_>, rt: &Runtime<'a>) -> Fault<'a> {
    let kind = |value| match value {
        Value::Object(_) => "MappingNode",
        Value::Array(_) => "SequenceNode",
        _ => "ScalarNode",
    };
    let (expected, kind) = (kind(expected), kind(found));
    rt.error(format_args!("wrong node kind: expected {expected} but got {kind}: node contents:\n{found}\n"))
}
