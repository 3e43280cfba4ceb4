//! Kyverno's functions on regular expressions and wildcards.

use std::fmt::{self, Write};

use regex::Regex;

use super::Function;
use super::Type::{self, Bool, Number, OneOf, Text};
use super::call::Call;
use crate::expr::{Eval, patterns};
use crate::text::{go_regex, wildcard};
use crate::value::Value;

const SCALAR: Type = OneOf(&[Text, Number]);

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("pattern_match", &[Text, SCALAR], Bool, pattern_match)
        .note("tests the second argument against a wildcard: '*' is any run of characters and '?' is one"),
    Function::new("regex_match", &[Type::Regex, SCALAR], Bool, regex_match)
        .note("tells whether a regular expression matches anywhere in the second argument"),
    Function::new("regex_replace_all", &[Type::Regex, SCALAR, SCALAR], Text, |call| {
        replace(call, go_regex::replace_all)
    })
    .note("replaces each match in the second argument with the third, in which ${1} or ${name} is a group"),
    Function::new("regex_replace_all_literal", &[Type::Regex, SCALAR, SCALAR], Text, |call| {
        replace(call, go_regex::replace_all_literal)
    })
    .note("replaces each match in the second argument with the third, taken as it stands"),
];

fn regex<'a>(call: &Call<'a, '_>) -> Eval<'a, &'a Regex> {
    if let Some(precompiled) = &call.site.regex {
        return Ok(precompiled);
    }
    Ok(call.rt.keep(call.attributed(patterns::compile(call.text(0), call.rt))?).as_ref())
}

/// The text to search, paid for at the worst case of the pattern's length at each position.
fn subject<'a>(call: &Call<'a, '_>) -> Eval<'a, &'a str> {
    let text = call.scalar_text(call.value(1))?;
    call.rt.spend(text.len().saturating_mul(call.text(0).len()) / 256)?;
    Ok(text)
}

fn pattern_match<'a>(call: &Call<'a, '_>) -> Eval<'a> {
    Ok(Value::Bool(wildcard::matches(call.text(0), subject(call)?)))
}

fn regex_match<'a>(call: &Call<'a, '_>) -> Eval<'a> {
    Ok(Value::Bool(regex(call)?.is_match(subject(call)?)))
}

fn replace<'a>(call: &Call<'a, '_>, how: fn(&Regex, &str, &str, &mut dyn Write) -> fmt::Result) -> Eval<'a> {
    let (regex, text, replacement) = (regex(call)?, subject(call)?, call.scalar_text(call.value(2))?);
    call.write(|out| how(regex, text, replacement, out))
}
