//! The functions for regular expressions and globs. Those of regorus have the syntax of Rust's crates, not of Go's.

use std::iter::Peekable;
use std::str::Chars;
use std::sync::Arc;

use regex::Regex;
use regorus::Value as Term;

use super::function::{Provided, by_character, elements, function, text};
use super::meter::{ELEMENT, charge};
use crate::expr::patterns::compile_unmetered;
use crate::text::go_regex;

pub fn own(name: &str) -> Option<Provided> {
    Some(match name {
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
        "glob.match" => function(|[pattern, delimiters, value]| {
            let (pattern, value) = (text(pattern)?, text(value)?);
            let regex = compile_unmetered(&glob(pattern, delimiters)?).ok()?;
            Some((regex.is_match(value) || has_both_ends(pattern, delimiters, value)).into())
        }),
        "glob.quote_meta" => function(|[pattern]| {
            let quoted = |it: char| r"*?\[]{}".contains(it).then_some('\\').into_iter().chain([it]);
            Some(text(pattern)?.chars().flat_map(quoted).collect::<String>().into())
        }),
        _ => return None,
    })
}

/// With Go's syntax, in which `\w` and `\d` are ASCII.
fn regex(pattern: &Term) -> Option<Arc<Regex>> {
    compile_unmetered(text(pattern)?).ok()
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

/// Where a glob is two texts with anything between them, OPA lets them overlap, so that `a/**/b` matches `a/b`.
fn has_both_ends(pattern: &str, delimiters: &Term, value: &str) -> bool {
    let ends = pattern.split_once("**").or(pattern.split_once('*').filter(|_| *delimiters == Term::Null));
    ends.is_some_and(|(start, end)| {
        let is_plain = |part: &str| !part.contains(['*', '?', '[', '{', '\\']);
        is_plain(start) && is_plain(end) && value.starts_with(start) && value.ends_with(end)
    })
}

/// The regular expression for a glob, in which `*` and `?` match no delimiter. An empty list of delimiters
/// stands for a dot, and null for no delimiter.
fn glob(pattern: &str, delimiters: &Term) -> Option<String> {
    let one = match elements(delimiters).as_deref() {
        None if *delimiters == Term::Null => ".".to_owned(),
        Some([]) => "[^.]".to_owned(),
        all => {
            let all = all?.iter().map(|it| text(it)?.parse().ok().map(literal));
            format!("[^{}]", all.collect::<Option<String>>()?)
        }
    };
    let (mut out, mut rest, mut depth) = (String::from("(?s)^"), pattern.chars().peekable(), 0_usize);
    while let Some(character) = rest.next() {
        out += &match character {
            '*' if rest.next_if_eq(&'*').is_some() => ".*".to_owned(),
            '*' => format!("{one}*"),
            '?' => one.clone(),
            '[' => class(&mut rest)?,
            '{' => {
                depth += 1;
                "(?:".to_owned()
            }
            ',' if depth > 0 => "|".to_owned(),
            '}' if depth > 0 => {
                depth -= 1;
                ")".to_owned()
            }
            '\\' => rest.next().map(literal).unwrap_or_default(),
            other => literal(other),
        };
    }
    // OPA closes the braces that are left open.
    Some(out + &")".repeat(depth) + "$")
}

/// What follows a `[`. It is either one range or a list of characters, in which a hyphen stands for itself.
fn class(rest: &mut Peekable<Chars<'_>>) -> Option<String> {
    let negation = rest.next_if_eq(&'!').map_or("", |_| "^");
    if rest.clone().nth(1) == Some('-') {
        let (low, high) = (literal(rest.next()?), literal(rest.nth(1)?));
        return rest.next_if_eq(&']').map(|_| format!("[{negation}{low}-{high}]"));
    }
    let mut listed = String::new();
    loop {
        listed += &match rest.next()? {
            ']' => return (!listed.is_empty()).then(|| format!("[{negation}{listed}]")),
            '\\' => literal(rest.next()?),
            other => literal(other),
        };
    }
}

fn literal(character: char) -> String {
    format!(r"\x{{{:x}}}", u32::from(character))
}
