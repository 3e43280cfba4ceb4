//! The functions of the JMESPath specification. Kyverno replaces `sum` with its own.

use std::cmp::Ordering;

use super::Function;
use super::Type::{self, Any, Array, Bool, Expression, Number, Numbers, Object, OneOf, Text, Texts};
use super::call::{Call, number};
use super::collections::last_of_each_key;
use crate::expr::Eval;
use crate::expr::jmespath::equality::equal;
use crate::value::{ArenaString, ArenaVec, Value};

const SORTABLE: Type = OneOf(&[Numbers, Texts]);

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("abs", &[Number], Number, |call| Ok(number(call.number(0).abs()))),
    Function::new("avg", &[Numbers], Number, avg),
    Function::new("ceil", &[Number], Number, |call| Ok(number(call.number(0).ceil()))),
    Function::new("contains", &[OneOf(&[Array, Text]), Any], Bool, contains).paying_itself(),
    Function::new("ends_with", &[Text, Text], Bool, |call| {
        Ok(Value::Bool(call.text(0).ends_with(call.text(1))))
    }),
    Function::new("floor", &[Number], Number, |call| Ok(number(call.number(0).floor()))),
    Function::new("join", &[Text, Texts], Text, join),
    Function::new("keys", &[Object], Texts, |call| {
        call.array(call.value(0).members().map(|(key, _)| key.into()))
    }),
    Function::new("length", &[OneOf(&[Text, Array, Object])], Number, length),
    Function::new("map", &[Expression, Array], Array, map),
    Function::new("max", &[SORTABLE], Any, |call| extreme(call, Ordering::Greater)),
    Function::new("max_by", &[Array, Expression], Any, |call| extreme(call, Ordering::Greater)),
    Function::new("merge", &[Object], Object, merge).variadic(),
    Function::new("min", &[SORTABLE], Any, |call| extreme(call, Ordering::Less)),
    Function::new("min_by", &[Array, Expression], Any, |call| extreme(call, Ordering::Less)),
    Function::new("not_null", &[Any], Any, not_null).variadic(),
    Function::new("reverse", &[OneOf(&[Array, Text])], Any, reverse),
    Function::new("sort", &[SORTABLE], Array, sort),
    Function::new("sort_by", &[Array, Expression], Array, sort),
    Function::new("starts_with", &[Text, Text], Bool, |call| {
        Ok(Value::Bool(call.text(0).starts_with(call.text(1))))
    }),
    Function::new("to_array", &[Any], Array, |call| {
        Ok(Value::Array(call.value(0).as_array().unwrap_or(call.arguments)))
    }),
    Function::new("to_number", &[Any], Number, to_number),
    Function::new("to_string", &[Any], Text, to_string),
    Function::new("type", &[Any], Text, |call| Ok(call.value(0).type_name().into())),
    Function::new("values", &[Object], Array, |call| {
        call.array(call.value(0).members().map(|(_, value)| value))
    }),
];

fn avg<'a>(call: &Call<'a, '_>) -> Eval<'a> {
    let items = call.items(0);
    let total: f64 = items.iter().filter_map(|item| item.as_f64()).sum();
    Ok(if items.is_empty() { Value::Null } else { number(total / items.len() as f64) })
}

fn contains<'a>(call: &Call<'a, '_>) -> Eval<'a> {
    let wanted = call.value(1);
    call.pay_for(wanted)?;
    if let Value::String(text) = wanted
        && let Some(is_listed) = call.rt.lists(call.items(0), text)?
    {
        return Ok(Value::Bool(is_listed));
    }
    call.pay_for(call.value(0))?;
    if let Value::String(text) = call.value(0) {
        return Ok(Value::Bool(wanted.as_str().is_some_and(|part| text.contains(part))));
    }
    for &item in call.items(0) {
        if equal(item, wanted, call.rt)? {
            return Ok(Value::Bool(true));
        }
    }
    Ok(Value::Bool(false))
}

fn join<'a>(call: &Call<'a, '_>) -> Eval<'a> {
    let separators = std::iter::once("").chain(std::iter::repeat(call.text(0)));
    let mut pieces = separators.zip(call.items(1)).flat_map(|(before, item)| [before, item.text()]);
    call.write(|out| pieces.try_for_each(|piece| out.write_str(piece)))
}

fn length<'a>(call: &Call<'a, '_>) -> Eval<'a> {
    Ok(Value::Int(match call.value(0) {
        Value::String(text) => text.chars().count(),
        Value::Object(object) => object.len(),
        array => array.items().len(),
    } as i64))
}

fn map<'a>(call: &Call<'a, '_>) -> Eval<'a> {
    let results = call.rt.arena().alloc_slice_copy(call.items(0));
    for item in results.iter_mut() {
        *item = call.apply(*item)?;
    }
    Ok(Value::Array(results))
}

fn merge<'a>(call: &Call<'a, '_>) -> Eval<'a> {
    let members = call.arguments.iter().flat_map(|object| object.members());
    Ok(last_of_each_key(ArenaVec::from_iter_in(members, call.rt.arena())))
}

fn not_null<'a>(call: &Call<'a, '_>) -> Eval<'a> {
    Ok(call.arguments.iter().copied().find(|argument| !argument.is_null()).unwrap_or_default())
}

fn reverse<'a>(call: &Call<'a, '_>) -> Eval<'a> {
    match call.value(0) {
        Value::String(text) => {
            Ok(ArenaString::from_iter_in(text.chars().rev(), call.rt.arena()).into_bump_str().into())
        }
        array => call.array(array.items().iter().rev().copied()),
    }
}

/// The value that each element is ordered by: all numbers, or all strings.
fn sort_keys<'a>(call: &Call<'a, '_>) -> Eval<'a, &'a [Value<'a>]> {
    // Kyverno does not look at the key of a lone element.
    if call.site.reference.is_none() || call.items(0).len() < 2 {
        return Ok(call.items(0));
    }
    let keys = map(call)?;
    if !SORTABLE.accepts(keys) {
        return Err(call.error("the expression must give all numbers or all strings"));
    }
    Ok(keys.items())
}

fn order(left: Value<'_>, right: Value<'_>) -> Ordering {
    match left.as_f64().zip(right.as_f64()) {
        Some((left, right)) => left.total_cmp(&right),
        None => left.text().cmp(right.text()),
    }
}

/// The first element that no other lies beyond in `direction`.
fn extreme<'a>(call: &Call<'a, '_>, direction: Ordering) -> Eval<'a> {
    let keyed = sort_keys(call)?.iter().zip(call.items(0));
    let best = keyed.reduce(|best, next| if order(*next.0, *best.0) == direction { next } else { best });
    Ok(best.map_or(Value::Null, |(_, item)| *item))
}

fn sort<'a>(call: &Call<'a, '_>) -> Eval<'a> {
    let keyed = sort_keys(call)?.iter().zip(call.items(0)).enumerate();
    let keyed = call.rt.arena().alloc_slice_fill_iter(keyed);
    call.rt.spend(keyed.len() * keyed.len().max(1).ilog2() as usize)?;
    // The stable sort would allocate on the heap, so positions break the ties.
    keyed.sort_unstable_by(|(i, left), (j, right)| order(*left.0, *right.0).then(i.cmp(j)));
    call.array(keyed.iter().map(|(_, (_, item))| **item))
}

fn to_number<'a>(call: &Call<'a, '_>) -> Eval<'a> {
    Ok(match call.value(0) {
        already @ (Value::Int(_) | Value::Float(_)) => already,
        Value::String(text) => {
            let overflows =
                |parsed: f64| parsed.is_infinite() && text.ends_with(|c: char| c.is_ascii_digit());
            text.parse().ok().filter(|&parsed| !overflows(parsed)).map_or(Value::Null, number)
        }
        _ => Value::Null,
    })
}

fn to_string<'a>(call: &Call<'a, '_>) -> Eval<'a> {
    let value = call.value(0);
    if let Value::String(_) = value {
        return Ok(value);
    }
    // Sorting the keys copies the value, and a node takes several times the bytes of its text.
    call.rt.reserve(call.rt.weigh(value)?.saturating_mul(4))?;
    call.write(|mut out| value.write_go_json(&mut out, call.rt.arena()))
}
