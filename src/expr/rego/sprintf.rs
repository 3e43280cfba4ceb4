//! `sprintf`. That of regorus fails where verbs and arguments do not fit, and an undefined message would hide its
//! violation. Go writes what is amiss into the text.

use std::sync::LazyLock;

use regex::Regex;
use regorus::Value as Term;

use super::meter::{charge, charge_whole};
use crate::text::go_format::{General, Quoted};

/// The flags, the width, the precision, the position of the argument and the verb.
#[expect(clippy::unwrap_used, reason = "the pattern is fixed")]
static VERB: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)%([-+# 0]*)([0-9]{0,6})(\.[0-9]{0,4})?(?:\[([0-9]{1,6})\])?(.?)").unwrap()
});

pub fn sprintf(arguments: Vec<Term>) -> anyhow::Result<Term> {
    let [Term::String(format), all @ Term::Array(values)] = arguments.as_slice() else {
        return Ok(Term::Undefined);
    };
    charge_whole(all)?;
    let (mut out, mut copied, mut next, mut is_reordered) = (String::new(), 0, 0, false);
    for found in VERB.captures_iter(format) {
        let [flags, width, precision, position, verb] =
            [1, 2, 3, 4, 5].map(|group| found.get(group).map_or("", |it| it.as_str()));
        out += format.get(copied..found.get_match().start()).unwrap_or_default();
        copied = found.get_match().end();
        if let Ok(position) = position.parse::<usize>() {
            (next, is_reordered) = (position.saturating_sub(1), true);
        }
        let piece = match (verb, values.get(next)) {
            ("%", _) => "%".to_owned(),
            ("", _) => "%!(NOVERB)".to_owned(),
            (_, None) => format!("%!{verb}({})", if position.is_empty() { "MISSING" } else { "BADINDEX" }),
            (_, Some(value)) => {
                next += 1;
                let precision = precision.strip_prefix('.').map(|digits| digits.parse().unwrap_or(0));
                match formatted(value, flags, precision, verb) {
                    // With `%v`, a plus asks for the names of fields, and not for a sign.
                    Some(text) => padded(
                        &text,
                        value.as_number().is_ok() && verb != "v",
                        flags,
                        width.parse().unwrap_or(0),
                    ),
                    None => format!("%!{verb}({})", typed(value)),
                }
            }
        };
        charge(piece.len())?;
        out += &piece;
    }
    out += format.get(copied..).unwrap_or_default();
    if next < values.len() && !is_reordered {
        let extra: Vec<_> = values.iter().skip(next).map(typed).collect();
        out += &format!("%!(EXTRA {})", extra.join(", "));
    }
    charge(format.len())?;
    Ok(out.into())
}

/// What OPA hands to Go: any value that is no number goes as its text.
fn go_type(value: &Term) -> &'static str {
    value.as_number().map_or("string", |number| if number.is_integer() { "int" } else { "float64" })
}

fn typed(value: &Term) -> String {
    format!("{}={}", go_type(value), plain(value))
}

/// `%v`.
fn plain(value: &Term) -> String {
    match value {
        Term::String(text) => text.to_string(),
        Term::Number(number) if !number.is_integer() => {
            General(number.as_f64().unwrap_or(f64::NAN)).to_string()
        }
        _ => literal(value),
    }
}

/// `value` as it is written in Rego.
fn literal(value: &Term) -> String {
    let inner = |part: &Term| stacker::maybe_grow(32 << 10, 1 << 20, || literal(part));
    match value {
        Term::Bool(truth) => truth.to_string(),
        Term::Number(number) => number.format_decimal(),
        Term::String(text) => Quoted(text).to_string(),
        Term::Array(items) => format!("[{}]", items.iter().map(inner).collect::<Vec<_>>().join(", ")),
        Term::Set(items) if items.is_empty() => "set()".to_owned(),
        Term::Set(items) => {
            let mut items: Vec<&Term> = items.iter().collect();
            items.sort();
            format!("{{{}}}", items.into_iter().map(inner).collect::<Vec<_>>().join(", "))
        }
        Term::Object(members) => {
            let mut members: Vec<(&Term, &Term)> = members.iter().collect();
            members.sort();
            let members = members.into_iter().map(|(key, value)| format!("{}: {}", inner(key), inner(value)));
            format!("{{{}}}", members.collect::<Vec<_>>().join(", "))
        }
        _ => "null".to_owned(),
    }
}

/// `None` if the verb is not for a value of this type.
fn formatted(value: &Term, flags: &str, precision: Option<usize>, verb: &str) -> Option<String> {
    Some(match (go_type(value), verb) {
        (name, "T") => name.to_owned(),
        ("string", "v") if flags.contains('#') => Quoted(&plain(value)).to_string(),
        ("string", "q") => Quoted(&plain(value)).to_string(),
        ("string", "v" | "s") => plain(value).chars().take(precision.unwrap_or(usize::MAX)).collect(),
        ("string", "x") => hex::encode(plain(value)),
        ("string", "X") => hex::encode_upper(plain(value)),
        (_, "v") | ("int", "d") => plain(value),
        ("int", _) => integer(value.as_number().ok()?.as_i128()?, verb)?,
        ("float64", _) => float(value.as_f64().ok()?, precision, verb)?,
        _ => return None,
    })
}

fn integer(number: i128, verb: &str) -> Option<String> {
    let (sign, size) = (if number < 0 { "-" } else { "" }, number.unsigned_abs());
    Some(match verb {
        "b" => format!("{sign}{size:b}"),
        "o" => format!("{sign}{size:o}"),
        "x" => format!("{sign}{size:x}"),
        "X" => format!("{sign}{size:X}"),
        "c" => char::from_u32(u32::try_from(number).ok()?)?.to_string(),
        _ => return None,
    })
}

fn float(number: f64, precision: Option<usize>, verb: &str) -> Option<String> {
    let digits = precision.unwrap_or(6);
    Some(match verb {
        "f" | "F" => format!("{number:.digits$}"),
        "e" | "E" => {
            let text = format!("{number:.digits$e}");
            let (mantissa, exponent) = text.split_once('e')?;
            format!("{mantissa}{verb}{:+03}", exponent.parse::<i32>().ok()?)
        }
        "g" | "G" => {
            let places = precision.unwrap_or(17).saturating_sub(1);
            General(format!("{number:.places$e}").parse().ok()?).to_string()
        }
        _ => return None,
    })
}

/// Zeros go between the sign of a number and its digits.
fn padded(text: &str, is_signed: bool, flags: &str, width: usize) -> String {
    let (sign, rest) = match text.strip_prefix('-') {
        Some(rest) if is_signed => ("-", rest),
        _ => (if is_signed && flags.contains('+') { "+" } else { "" }, text),
    };
    let missing = width.saturating_sub(sign.len() + rest.chars().count());
    match flags {
        _ if flags.contains('-') => format!("{sign}{rest}{}", " ".repeat(missing)),
        _ if flags.contains('0') => format!("{sign}{}{rest}", "0".repeat(missing)),
        _ => format!("{}{sign}{rest}", " ".repeat(missing)),
    }
}
