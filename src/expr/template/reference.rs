//! `$(./../other)`: one part of a policy's pattern or patch standing in for another.

use super::{Place, Step};
use crate::text::anchor::Anchor;
use crate::text::go_format::Fixed;
use crate::value::Value;

const OPERATORS: [&str; 5] = [">=", "<=", ">", "<", "!"];

/// `text` with its references replaced and `\$(` unescaped, or the reference that leads nowhere.
pub(super) fn resolve<'t>(text: &'t str, place: &Place<'_>) -> Result<String, &'t str> {
    let mut resolved = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("$(") {
        // A reference runs to the last parenthesis of its word, so that it can hold anchors.
        let word = after.split(' ').next().unwrap_or_default();
        let end = word.rfind(')').filter(|&end| end > 0);
        match (before.strip_suffix('\\'), end.and_then(|end| after.split_at_checked(end))) {
            (None, Some((reference, closing))) => {
                resolved.extend([before, &follow(reference, place).ok_or(reference)?]);
                rest = closing.strip_prefix(')').unwrap_or_default();
            }
            (unescaped, _) => {
                resolved.extend([unescaped.filter(|_| end.is_some()).unwrap_or(before), "$("]);
                rest = after;
            }
        }
    }
    Ok(resolved + rest)
}

/// The first reference in `root` that leads nowhere, and the path of the string that holds it.
pub fn dangling_reference(root: Value<'_>) -> Option<(&str, Vec<Step>)> {
    let mut pending = vec![(root, Vec::new())];
    while let Some((value, path)) = pending.pop() {
        let below = |step| [path.as_slice(), &[step]].concat();
        match value {
            Value::Array(items) => {
                pending.extend(items.iter().enumerate().map(|(at, &item)| (item, below(Step::Index(at)))))
            }
            Value::Object(object) => {
                pending.extend(object.iter().map(|(key, member)| (member, below(Step::Key(key.to_owned())))))
            }
            Value::String(text) => {
                let place = Place { root, path };
                if let Err(reference) = resolve(text, &place) {
                    return Some((reference, place.path));
                }
            }
            _ => {}
        }
    }
    None
}

fn follow(reference: &str, place: &Place<'_>) -> Option<String> {
    let operator = OPERATORS.into_iter().find(|operator| reference.starts_with(operator)).unwrap_or_default();
    let path = reference.strip_prefix(operator)?;
    let mut steps = if path.starts_with('/') { Vec::new() } else { place.path.clone() };
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." => drop(steps.pop()),
            key => steps.push(Step::Key(key.to_owned())),
        }
    }
    match steps.iter().try_fold(place.root, child)? {
        Value::String(text) => Some(format!("{operator}{text}")),
        number if !operator.is_empty() => Some(format!("{operator}{}", Fixed(number.as_f64()?))),
        _ => None,
    }
}

fn child<'d>(parent: Value<'d>, step: &Step) -> Option<Value<'d>> {
    match (parent, step) {
        (Value::Array(items), Step::Index(index)) => items.get(*index).copied(),
        (Value::Array(items), Step::Key(index)) => items.get(index.parse::<usize>().ok()?).copied(),
        (Value::Object(object), Step::Key(wanted)) => {
            object.iter().find(|(key, _)| Anchor::strip(key) == Anchor::strip(wanted)).map(|(_, value)| value)
        }
        _ => None,
    }
}
