//! Small changes to the arguments and results of regorus's functions, after which they agree with OPA's.

use regorus::Value as Term;

use super::function::{elements, text};

/// `None` where OPA's function is undefined.
pub fn arguments(name: &str, mut all: Vec<Term>) -> Option<Vec<Term>> {
    match (name, all.as_mut_slice()) {
        ("indexof" | "indexof_n", [_, part]) if text(part) == Some("") => return None,
        ("substring", [_, start, length]) if start.as_i64().is_err() || length.as_i64().is_err() => {
            return None;
        }
        ("base64.decode" | "base64.is_valid", [value]) => {
            if let Some(joined) = text(value).map(|it| it.replace(['\r', '\n'], "")) {
                *value = joined.into();
            }
        }
        ("json.filter" | "json.remove", [_, paths]) => {
            let split: Vec<Term> = elements(paths)?.into_iter().map(steps).collect();
            *paths = split.into();
        }
        _ => {}
    }
    Some(all)
}

pub fn result(name: &str, result: Term) -> Term {
    let replacements: &[(&str, &str)] = match name {
        "json.marshal" | "json.marshal_with_options" => {
            &[("<", r"\u003c"), (">", r"\u003e"), ("&", r"\u0026")]
        }
        "urlquery.encode" | "urlquery.encode_object" => &[("%7E", "~"), ("*", "%2A")],
        _ => return result,
    };
    let replaced =
        |whole: &str| replacements.iter().fold(whole.to_owned(), |it, &(old, new)| it.replace(old, new));
    text(&result).map(replaced).map_or(Term::Undefined, Term::from)
}

/// A path that is a text is a JSON pointer, whose first slash may be left out.
fn steps(path: &Term) -> Term {
    let Some(pointer) = text(path).filter(|it| !it.is_empty()) else { return path.clone() };
    let steps = pointer.trim_start_matches('/').split('/');
    steps.map(|step| Term::from(step.replace("~1", "/").replace("~0", "~"))).collect::<Vec<_>>().into()
}
