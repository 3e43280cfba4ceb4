//! The built-in functions that regorus lacks or gives another meaning, and a meter around those that build data.

use std::collections::BTreeSet;
use std::sync::Arc;

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};
use bumpalo::Bump;
use md5::{Digest, Md5};
use regorus::unstable::{BUILTINS, Expr, Ref};
use regorus::{LimitError, Value as Term};

use super::function::{Provided, by_character, elements, function, text};
use super::meter::{self, ELEMENT, charge, charge_surface, charge_whole};
use super::sprintf::sprintf;
use super::{amend, data, networks, numbers, patterns, strings, time};
use crate::value::{Value, yaml};

/// Those that usher implements. The names that start with `usher.` are for the rewritten program alone.
pub fn own(name: &str) -> Option<Provided> {
    Some(match name {
        "usher.keep" => function(|[element]| charge(4 * ELEMENT).ok().map(|()| element.clone())),
        "usher.inventory" => {
            (1, Box::new(|scope: Vec<Term>| Ok(scope.first().map_or(Term::Undefined, meter::inventory))))
        }
        "usher.minus" | "minus" | "set_diff" => function(|[a, b]| match (a, b) {
            (Term::Number(a), Term::Number(b)) => Some(numbers::settled(a.sub(b).ok()?.into())),
            _ => subset(a, b, false),
        }),
        "usher.and" | "and" => function(|[a, b]| subset(a, b, true)),
        "usher.or" | "or" => function(|[a, b]| {
            Some(
                a.as_set()
                    .ok()?
                    .iter()
                    .chain(b.as_set().ok()?.iter())
                    .cloned()
                    .collect::<BTreeSet<_>>()
                    .into(),
            )
        }),
        "usher.collection" => (
            1,
            Box::new(|mut term: Vec<Term>| Ok(term.pop().filter(is_collection).unwrap_or(Term::Undefined))),
        ),
        "usher.member" => function(|[value, collection]| {
            Some(Term::Bool(match collection {
                Term::Array(items) => items.contains(value),
                Term::Set(items) => items.contains(value),
                Term::Object(members) => members.iter().any(|(_, member)| member == value),
                _ => false,
            }))
        }),
        "usher.member_at" => function(|[key, value, collection]| Some((collection[key] == *value).into())),
        // regorus counts a text in UTF-16.
        "count" => function(|[value]| {
            Some(Term::from(match value {
                Term::String(text) => text.chars().count(),
                Term::Array(items) => items.len(),
                Term::Set(items) => items.len(),
                Term::Object(members) => members.len(),
                _ => return None,
            }))
        }),
        "array.flatten" => function(|[all]| {
            let parts = all.as_array().ok()?.iter().map(|part| match part {
                Term::Array(items) => charge_surface(part).ok().map(|()| items.iter().cloned().collect()),
                _ => Some(vec![part.clone()]),
            });
            Some(parts.collect::<Option<Vec<Vec<Term>>>>()?.into_iter().flatten().collect::<Vec<_>>().into())
        }),
        "object.subset" => function(|[whole, part]| {
            Some(Term::Bool(match (whole, part) {
                // OPA counts an element as often as the array has it.
                (Term::Array(items), Term::Set(wanted)) => {
                    !items.is_empty() && items.iter().filter(|it| wanted.contains(it)).count() >= wanted.len()
                }
                _ => includes(whole, part)?,
            }))
        }),
        "trace" => function(|[note]| text(note).map(|_| Term::Bool(true))),
        "any" => function(|[all]| Some(elements(all)?.contains(&&Term::Bool(true)).into())),
        "all" => function(|[all]| Some(elements(all)?.iter().all(|it| **it == Term::Bool(true)).into())),
        "yaml.unmarshal" => function(|[value]| {
            let json = yaml::parse_one(by_character(value)?).ok()?;
            Some(data::term(Value::from_json(&json, &Bump::new())))
        }),
        "yaml.is_valid" => {
            function(|[value]| Some(text(value).is_some_and(|it| yaml::parse_one(it).is_ok()).into()))
        }
        "sprintf" => (2, Box::new(sprintf)),
        "crypto.sha256" => {
            function(|[value]| Some(hex::encode(digest(&SHA256, text(value)?.as_bytes())).into()))
        }
        "crypto.sha1" => function(|[value]| {
            Some(hex::encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, text(value)?.as_bytes())).into())
        }),
        "crypto.md5" => function(|[value]| Some(hex::encode(Md5::digest(text(value)?)).into())),
        _ => {
            return [networks::own, numbers::own, patterns::own, strings::own, time::own]
                .iter()
                .find_map(|own| own(name));
        }
    })
}

fn is_collection(term: &Term) -> bool {
    matches!(term, Term::Array(_) | Term::Set(_) | Term::Object(_))
}

/// `None` unless both are collections of one type.
fn includes(whole: &Term, part: &Term) -> Option<bool> {
    let inner = |a: &Term, b: &Term| {
        stacker::maybe_grow(32 << 10, 1 << 20, || includes(a, b)).unwrap_or_else(|| a == b)
    };
    Some(match (whole, part) {
        (Term::Object(_), Term::Object(members)) => {
            members.iter().all(|(key, member)| inner(&whole[key], member))
        }
        (Term::Set(items), Term::Set(wanted)) => wanted.iter().all(|it| items.contains(it)),
        (Term::Array(_), Term::Array(_)) => {
            let (items, wanted) = (elements(whole)?, elements(part)?);
            wanted.is_empty() || items.windows(wanted.len()).any(|run| run == wanted.as_slice())
        }
        _ => return None,
    })
}

/// The elements of the set `a` that are in the set `b`, or those that are not.
fn subset(a: &Term, b: &Term, are_in_b: bool) -> Option<Term> {
    let (a, b) = (a.as_set().ok()?, b.as_set().ok()?);
    Some(a.iter().filter(|it| b.contains(it) == are_in_b).cloned().collect::<BTreeSet<_>>().into())
}

/// regorus's own function, unless its result is too small to count. `call` is a place to which errors can point.
pub fn metered(name: &str, call: &Ref<Expr>) -> Option<Provided> {
    let builds_nothing = ["is_", "object.get", "startswith", "endswith", "contains", "strings.any_"];
    // regorus gives one evaluation the same number for the same arguments.
    let is_remembered = name == "rand.intn";
    let (&name, &(builtin, arity)) = BUILTINS.get_key_value(name)?;
    if is_remembered || builds_nothing.iter().any(|start| name.starts_with(start)) {
        return None;
    }
    let (span, places): (_, Arc<[_]>) = (call.span().clone(), vec![call.clone(); arity.into()].into());
    let call = move |arguments: Vec<Term>| {
        let Some(arguments) = amend::arguments(name, arguments) else { return Ok(Term::Undefined) };
        prepare(name, &arguments)?;
        match builtin(&span, &places, &arguments, false).map(|result| amend::result(name, result)) {
            Ok(result) => Ok(charge_surface(&result).map(|()| result)?),
            Err(error) if error.is::<LimitError>() => Err(error),
            Err(_) => Ok(Term::Undefined),
        }
    };
    Some((arity, Box::new(call)))
}

/// Charges beforehand for a result that can be far larger than the arguments.
fn prepare(name: &str, arguments: &[Term]) -> Result<(), LimitError> {
    let length = |term: &Term| text(term).map_or(0, str::len);
    match (name, arguments) {
        ("numbers.range" | "numbers.range_step", [from, to, step @ ..]) => {
            let [from, to, step] = [Some(from), Some(to), step.first()].map(|it| it?.as_f64().ok());
            let distance = (to.unwrap_or(f64::MAX) - from.unwrap_or(0.0)).abs();
            let is_range = from.is_some() && to.is_some();
            charge(if is_range {
                ((distance / step.unwrap_or(1.0).max(1.0)) as usize).saturating_mul(ELEMENT)
            } else {
                0
            })
        }
        ("replace", [value, old, new]) => {
            let count = text(value).zip(text(old)).map_or(0, |(value, old)| value.matches(old).count());
            charge(count.saturating_mul(length(new)))
        }
        ("concat", [separator, parts]) => {
            charge(elements(parts).map_or(0, |parts| parts.len()).saturating_mul(length(separator)))?;
            charge_whole(parts)
        }
        ("bits.lsh", [_, distance]) => charge(distance.as_u64().map_or(0, |bits| bits as usize)),
        ("split" | "indexof_n" | "json.unmarshal", [value, ..]) => charge(length(value) * ELEMENT / 2),
        ("walk" | "json.marshal" | "json.marshal_with_options" | "urlquery.encode_object", all) => {
            all.iter().try_for_each(charge_whole)
        }
        _ => Ok(()),
    }
}
