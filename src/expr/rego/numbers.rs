//! Arithmetic, and the functions that read numbers from text.

use regorus::Value as Term;

use super::data;
use super::function::{Provided, function, text};
use crate::value::Value;

/// A number that has more digits is of no use to a policy, and squaring it would take ever longer.
const LARGEST_NUMBER: f64 = 1e300;

pub fn own(name: &str) -> Option<Provided> {
    Some(match name {
        "usher.plus" | "plus" => {
            function(|[a, b]| Some(settled(a.as_number().ok()?.add(b.as_number().ok()?).ok()?.into())))
        }
        "usher.mul" | "mul" => (2, Box::new(multiply)),
        "usher.div" | "div" => function(|[a, b]| {
            Some(settled(a.as_number().ok()?.clone().divide(divisor(b)?.as_number().ok()?).ok()?.into()))
        }),
        "usher.rem" | "rem" => function(|[a, b]| {
            let (a, b) = (a.as_number().ok()?, divisor(b)?.as_number().ok()?);
            (a.is_integer() && b.is_integer()).then(|| a.clone().modulo(b).ok())?.map(Term::from)
        }),
        "to_number" => function(|[value]| to_number(value)),
        "units.parse" => function(|[value]| {
            let (amount, unit) = amount_and_unit(text(value)?)?;
            match unit.as_str() {
                "m" => float(amount.parse::<f64>().ok()? / 1000.0),
                unit => scaled(&amount, &unit.to_ascii_lowercase()),
            }
        }),
        "units.parse_bytes" => function(|[value]| {
            let (amount, unit) = amount_and_unit(&text(value)?.to_ascii_lowercase())?;
            let bytes = scaled(&amount, unit.strip_suffix('b').filter(|it| !it.is_empty()).unwrap_or(&unit))?;
            fraction(&bytes).map_or(Some(bytes), |bytes| float(bytes.trunc()))
        }),
        _ => return None,
    })
}

/// OPA computes with more digits, so that `2.01 * 1000` is 2010. A result that all but equals a short decimal becomes it.
pub fn settled(result: Term) -> Term {
    let Some(number) = fraction(&result) else { return result };
    let rounded = |digits: usize| format!("{number:.digits$e}").parse::<f64>().ok();
    rounded(11)
        .filter(|short| Some(*short) == rounded(14))
        .map_or(result, |short| data::term(Value::Float(short)))
}

/// A number that is not whole.
fn fraction(term: &Term) -> Option<f64> {
    term.as_number().ok().filter(|number| !number.is_integer())?.as_f64()
}

fn float(number: f64) -> Option<Term> {
    number.is_finite().then(|| settled(data::term(Value::Float(number))))
}

fn multiply(factors: Vec<Term>) -> anyhow::Result<Term> {
    let [Term::Number(a), Term::Number(b)] = factors.as_slice() else { return Ok(Term::Undefined) };
    let (product, largest) = (Term::from(a.mul(b)?), LARGEST_NUMBER);
    anyhow::ensure!(
        (Term::from(-largest)..Term::from(largest)).contains(&product),
        "a product exceeds {largest:e}"
    );
    Ok(settled(product))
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
        Term::String(text) => {
            let text = ungrouped(text)?;
            text.parse::<i128>().map(Term::from).ok().or_else(|| {
                let number = text.parse::<f64>().ok().filter(|number| number.is_finite())?;
                Some(data::term(Value::Float(number)))
            })
        }
        _ => None,
    }
}

/// Go allows an underscore between two digits.
fn ungrouped(number: &str) -> Option<String> {
    let is_digit = |index: usize| number.as_bytes().get(index).is_some_and(u8::is_ascii_digit);
    let is_sound = number.match_indices('_').all(|(at, _)| at > 0 && is_digit(at - 1) && is_digit(at + 1));
    is_sound.then(|| number.replace('_', ""))
}

/// OPA passes over quotation marks.
fn amount_and_unit(quantity: &str) -> Option<(String, String)> {
    let quantity = quantity.replace('"', "");
    let amount = quantity.trim_end_matches(|it: char| it.is_ascii_alphabetic());
    Some((amount.to_owned(), quantity.strip_prefix(amount)?.to_owned()))
}

/// `unit` is in lower case. regorus knows more units than OPA, and works out every digit of `1e99999999`.
fn scaled(amount: &str, unit: &str) -> Option<Term> {
    let (prefix, base) = match unit.strip_suffix('i') {
        Some(prefix) if !prefix.is_empty() => (prefix, 1024_i128),
        _ => (unit, 1000),
    };
    let power = ["", "k", "m", "g", "t", "p", "e"].iter().position(|it| *it == prefix)?;
    let factor = base.pow(power as u32);
    let whole = amount.parse::<i128>().ok().and_then(|amount| amount.checked_mul(factor));
    whole.map(Term::from).or_else(|| float(amount.parse::<f64>().ok()? * factor as f64))
}
