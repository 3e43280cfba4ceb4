//! `sprintf`. That of regorus fails where verbs and arguments do not fit, and an undefined message would hide its
//! violation. Go writes what is amiss into the text, so regorus is given one verb at a time.

use std::sync::LazyLock;

use anyhow::Context;
use regex::Regex;
use regorus::unstable::{BUILTINS, Expr, Ref, Span};
use regorus::{Source, Value as Term};

use super::function::text;
use super::meter::{charge, charge_whole};

/// The flags, the width, the precision and the verb.
#[expect(clippy::unwrap_used, reason = "the pattern is fixed")]
static VERB: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)%([-+# 0]*)([0-9]{0,6})(\.[0-9]{0,6})?(.?)").unwrap());

pub fn sprintf(arguments: Vec<Term>) -> anyhow::Result<Term> {
    let [Term::String(format), all @ Term::Array(values)] = arguments.as_slice() else {
        return Ok(Term::Undefined);
    };
    charge_whole(all)?;
    let (mut out, mut copied, mut values) = (String::new(), 0, values.iter());
    for found in VERB.captures_iter(format) {
        let [flags, width, precision, verb] =
            [1, 2, 3, 4].map(|group| found.get(group).map_or("", |it| it.as_str()));
        out += format.get(copied..found.get_match().start()).unwrap_or_default();
        copied = found.get_match().end();
        out += &match verb {
            "%" => "%".to_owned(),
            "" => "%!(NOVERB)".to_owned(),
            _ => match values.next() {
                None => format!("%!{verb}(MISSING)"),
                Some(value) => {
                    let width = width.parse().unwrap_or(0);
                    charge(width + precision.trim_start_matches('.').parse().unwrap_or(0))?;
                    padded(formatted(value, precision, verb)?, flags, width)
                }
            },
        };
    }
    out += format.get(copied..).unwrap_or_default();
    let extra = values.map(typed).collect::<anyhow::Result<Vec<_>>>()?;
    if !extra.is_empty() {
        out += &format!("%!(EXTRA {})", extra.join(", "));
    }
    charge(out.len())?;
    Ok(out.into())
}

/// What OPA hands to Go: any value that is no number goes as its text.
fn go_type(value: &Term) -> &'static str {
    value.as_number().map_or("string", |number| if number.is_integer() { "int" } else { "float64" })
}

fn typed(value: &Term) -> anyhow::Result<String> {
    Ok(format!("{}={}", go_type(value), by_regorus("%v", value)?))
}

fn formatted(value: &Term, precision: &str, verb: &str) -> anyhow::Result<String> {
    match (go_type(value), verb) {
        (_, "v") | ("string", "s") => {
            let most = precision
                .strip_prefix('.')
                .and_then(|it| it.parse().ok())
                .filter(|_| go_type(value) == "string");
            Ok(by_regorus("%v", value)?.chars().take(most.unwrap_or(usize::MAX)).collect())
        }
        ("string", "q") => by_regorus("%q", &by_regorus("%v", value)?.into()),
        ("string", "x") => Ok(hex::encode(by_regorus("%v", value)?)),
        ("int", "d" | "b" | "o" | "x" | "X" | "c") | ("float64", "f" | "F" | "e" | "E" | "g" | "G") => {
            by_regorus(&format!("%{precision}{verb}"), value)
        }
        _ => Ok(format!("%!{verb}({})", typed(value)?)),
    }
}

fn padded(text: String, flags: &str, width: usize) -> String {
    let missing = width.saturating_sub(text.chars().count());
    match flags {
        _ if flags.contains('-') => text + &" ".repeat(missing),
        _ if flags.contains('0') => "0".repeat(missing) + &text,
        _ => " ".repeat(missing) + &text,
    }
}

fn by_regorus(verb: &str, value: &Term) -> anyhow::Result<String> {
    /// Its errors have to point somewhere.
    static PLACES: LazyLock<Option<[Ref<Expr>; 2]>> = LazyLock::new(|| {
        let span = Span {
            source: Source::from_contents("0".into(), "sprintf".into()).ok()?,
            line: 1,
            col: 1,
            start: 0,
            end: 7,
        };
        Some([(); 2].map(|()| Ref::new(Expr::Null { span: span.clone(), value: Term::Null, eidx: 0 })))
    });
    if value.as_set().is_ok_and(|set| set.is_empty()) {
        return Ok("set()".into());
    }
    let ((sprintf, _), places) =
        BUILTINS.get("sprintf").zip(PLACES.as_ref()).context("regorus lacks sprintf")?;
    let written = sprintf(places[0].span(), places, &[verb.into(), vec![value.clone()].into()], true)?;
    text(&written).map(String::from).context("sprintf gave no text")
}
