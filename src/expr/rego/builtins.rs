//! The built-in functions that regorus lacks or gives another meaning, and a meter around those that build data.
//!
//! As in OPA, a function that gets arguments of the wrong type is undefined.

use std::collections::BTreeSet;
use std::sync::Arc;

use bumpalo::Bump;
use regex::Regex;
use regorus::unstable::{BUILTINS, Expr, Ref};
use regorus::{Extension, LimitError, Value as Term};

use super::data;
use super::meter::{self, ELEMENT, charge, charge_surface, charge_whole};
use crate::expr::patterns;
use crate::text::go_regex;
use crate::value::{Value, yaml};

/// A function, with the number of its arguments.
pub type Provided = (u8, Box<dyn Extension>);

/// A number that has more digits is of no use to a policy, and squaring it would take ever longer.
const LARGEST_NUMBER: f64 = 1e300;

pub fn text(term: &Term) -> Option<&str> {
    term.as_string().ok().map(|text| &**text)
}

fn elements(term: &Term) -> Option<Vec<&Term>> {
    match term {
        Term::Array(items) => Some(items.iter().collect()),
        Term::Set(items) => Some(items.iter().collect()),
        _ => None,
    }
}

/// Also charges for the result.
fn function<const N: usize>(body: fn(&[Term; N]) -> Option<Term>) -> Provided {
    let call = move |arguments: Vec<Term>| {
        let result = arguments.as_slice().try_into().ok().and_then(body).unwrap_or(Term::Undefined);
        charge_surface(&result)?;
        Ok(result)
    };
    (N as u8, Box::new(call))
}

/// Those that usher implements. The names that start with `usher.` are for the rewritten program alone.
pub fn own(name: &str) -> Option<Provided> {
    Some(match name {
        "usher.keep" => function(|[element]| charge(4 * ELEMENT).ok().map(|()| element.clone())),
        "usher.inventory" => {
            (1, Box::new(|scope: Vec<Term>| Ok(scope.first().map_or(Term::Undefined, meter::inventory))))
        }
        "usher.plus" | "plus" => {
            function(|[a, b]| Some(a.as_number().ok()?.add(b.as_number().ok()?).ok()?.into()))
        }
        "usher.minus" | "minus" | "set_diff" => function(|[a, b]| match (a, b) {
            (Term::Number(a), Term::Number(b)) => Some(a.sub(b).ok()?.into()),
            _ => subset(a, b, false),
        }),
        "usher.mul" | "mul" => (2, Box::new(multiply)),
        "usher.div" | "div" => function(|[a, b]| {
            Some(a.as_number().ok()?.clone().divide(divisor(b)?.as_number().ok()?).ok()?.into())
        }),
        "usher.rem" | "rem" => function(|[a, b]| {
            let (a, b) = (a.as_number().ok()?, divisor(b)?.as_number().ok()?);
            (a.is_integer() && b.is_integer()).then(|| a.clone().modulo(b).ok())?.map(Term::from)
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
        "any" => function(|[all]| Some(elements(all)?.contains(&&Term::Bool(true)).into())),
        "all" => function(|[all]| Some(elements(all)?.iter().all(|it| **it == Term::Bool(true)).into())),
        "to_number" => function(|[value]| to_number(value)),
        "regex.match" | "re_match" => {
            function(|[pattern, value]| Some(regex(pattern)?.is_match(text(value)?).into()))
        }
        "regex.is_valid" => function(|[pattern]| Some(regex(pattern).is_some().into())),
        "regex.split" => function(|[pattern, value]| Some(strings(split(&*regex(pattern)?, text(value)?)?))),
        "regex.find_n" => function(|[pattern, value, most]| {
            let (regex, value) = (regex(pattern)?, by_character(value)?);
            Some(strings(regex.find_iter(value).take(limit(most)?).map(|it| it.as_str())))
        }),
        "regex.find_all_string_submatch_n" => function(|[pattern, value, most]| {
            let (regex, value) = (regex(pattern)?, by_character(value)?);
            let groups =
                |all: regex::Captures<'_>| strings(all.iter().map(|it| it.map_or("", |it| it.as_str())));
            Some(regex.captures_iter(value).take(limit(most)?).map(groups).collect::<Vec<_>>().into())
        }),
        "regex.replace" => function(|[value, pattern, template]| {
            let (value, template, mut out) = (text(value)?, text(template)?, String::new());
            charge((value.len() + 1).saturating_mul(template.len())).ok()?;
            go_regex::replace_all(&*regex(pattern)?, value, template, &mut out).ok()?;
            Some(out.into())
        }),
        "yaml.unmarshal" => function(|[value]| {
            let json = yaml::parse_one(by_character(value)?).ok()?;
            Some(data::term(Value::from_json(&json, &Bump::new())))
        }),
        "yaml.is_valid" => {
            function(|[value]| Some(text(value).is_some_and(|it| yaml::parse_one(it).is_ok()).into()))
        }
        _ => return None,
    })
}

/// The elements of the set `a` that are in the set `b`, or those that are not.
fn subset(a: &Term, b: &Term, are_in_b: bool) -> Option<Term> {
    let (a, b) = (a.as_set().ok()?, b.as_set().ok()?);
    Some(a.iter().filter(|it| b.contains(it) == are_in_b).cloned().collect::<BTreeSet<_>>().into())
}

fn multiply(factors: Vec<Term>) -> anyhow::Result<Term> {
    let [Term::Number(a), Term::Number(b)] = factors.as_slice() else { return Ok(Term::Undefined) };
    let (product, largest) = (Term::from(a.mul(b)?), LARGEST_NUMBER);
    anyhow::ensure!(
        (Term::from(-largest)..Term::from(largest)).contains(&product),
        "a product exceeds {largest:e}"
    );
    Ok(product)
}

fn divisor(term: &Term) -> Option<&Term> {
    Some(term).filter(|term| **term != Term::from(0))
}

/// regorus reads a string as JSON, which has no `007`, `+1` or `.5`, and may have spaces around it.
fn to_number(value: &Term) -> Option<Term> {
    match value {
        Term::Null => Some(0.into()),
        Term::Bool(truth) => Some(i32::from(*truth).into()),
        Term::Number(_) => Some(value.clone()),
        Term::String(text) => text.parse::<i128>().map(Term::from).ok().or_else(|| {
            let number = text.parse::<f64>().ok().filter(|number| number.is_finite())?;
            Some(data::term(Value::Float(number)))
        }),
        _ => None,
    }
}

/// With Go's syntax, in which `\w` and `\d` are ASCII.
fn regex(pattern: &Term) -> Option<Arc<Regex>> {
    patterns::compile_unmetered(text(pattern)?).ok()
}

/// The text, once there is room for an element for each of its bytes.
fn by_character(value: &Term) -> Option<&str> {
    text(value).filter(|text| charge(text.len() * ELEMENT).is_ok())
}

fn limit(most: &Term) -> Option<usize> {
    Some(most.as_i64().ok()?.try_into().unwrap_or(usize::MAX))
}

fn strings<'t>(texts: impl IntoIterator<Item = &'t str>) -> Term {
    texts.into_iter().map(Term::from).collect::<Vec<_>>().into()
}

/// As in Go, an empty match at either end parts nothing.
fn split<'t>(regex: &Regex, text: &'t str) -> Option<Vec<&'t str>> {
    charge(text.len() * ELEMENT).ok()?;
    let (mut parts, mut start) = (Vec::new(), 0);
    for found in regex.find_iter(text).filter(|it| !it.is_empty() || (1..text.len()).contains(&it.start())) {
        parts.extend(text.get(start..found.start()));
        start = found.end();
    }
    parts.extend(text.get(start..));
    Some(parts)
}

/// regorus's own function, unless its result is too small to count. `call` is a place to which errors can point.
pub fn metered(name: &str, call: &Ref<Expr>) -> Option<Provided> {
    let builds_nothing = ["is_", "object.get", "count", "startswith", "endswith", "contains", "strings.any_"];
    // Of these regorus remembers the first result, so that one evaluation sees one time.
    let is_remembered = matches!(name, "time.now_ns" | "rand.intn");
    let (&name, &(builtin, arity)) = BUILTINS.get_key_value(name)?;
    if is_remembered || builds_nothing.iter().any(|start| name.starts_with(start)) {
        return None;
    }
    let (span, places): (_, Arc<[_]>) = (call.span().clone(), vec![call.clone(); arity.into()].into());
    let call = move |mut arguments: Vec<Term>| {
        prepare(name, &mut arguments)?;
        match builtin(&span, &places, &arguments, false) {
            Ok(result) => Ok(charge_surface(&result).map(|()| result)?),
            // OPA would have written a text, and an undefined message would hide the violation.
            Err(error) if name == "sprintf" && arguments.get(1).is_some_and(|it| it.as_array().is_ok()) => {
                Err(error)
            }
            Err(error) if error.is::<LimitError>() => Err(error),
            Err(_) => Ok(Term::Undefined),
        }
    };
    Some((arity, Box::new(call)))
}

/// Charges beforehand for a result that can be far larger than the arguments.
fn prepare(name: &str, arguments: &mut [Term]) -> Result<(), LimitError> {
    let length = |term: &Term| text(term).map_or(0, str::len);
    match (name, arguments) {
        ("numbers.range" | "numbers.range_step", [from, to, step @ ..]) => {
            let [from, to, step] = [Some(&*from), Some(&*to), step.first()].map(|it| it?.as_f64().ok());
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
        ("strings.replace_n", [pairs, value]) => {
            let longest = pairs.as_object().ok().and_then(|it| it.iter().map(|(_, new)| length(new)).max());
            charge((length(value) + 1).saturating_mul(longest.unwrap_or(0)))
        }
        ("concat", [separator, parts]) => {
            charge(elements(parts).map_or(0, |parts| parts.len()).saturating_mul(length(separator)))?;
            charge_whole(parts)
        }
        ("bits.lsh", [_, distance]) => charge(distance.as_u64().map_or(0, |bits| bits as usize)),
        ("split" | "indexof_n" | "json.unmarshal", [value, ..]) => charge(length(value) * ELEMENT / 2),
        (
            "sprintf" | "walk" | "json.marshal" | "json.marshal_with_options" | "urlquery.encode_object",
            all,
        ) => all.iter().try_for_each(charge_whole),
        // The zone of the machine would come from its environment and its files.
        (_, all) if name.starts_with("time.") => {
            let zones = all.iter_mut().filter_map(|it| it.as_array_mut().ok()?.get_mut(1));
            zones.filter(|zone| text(zone) == Some("Local")).for_each(|zone| *zone = "UTC".into());
            Ok(())
        }
        _ => Ok(()),
    }
}
