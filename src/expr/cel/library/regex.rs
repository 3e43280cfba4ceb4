//! Regular expressions in Go's syntax.

use super::Body::{Impure, Pure};
use super::strings::limit;
use super::{Answer, Arguments, Function};
use crate::expr::cel::Val;
use crate::expr::random;

pub const FUNCTIONS: &[Function] = &[
    ("matches(string, regex): bool", Pure(matches)),
    ("string::matches(regex): bool", Pure(matches)),
    ("string::find(regex): string", Pure(find)),
    ("string::findAll(regex, int?): list<string>", Pure(find_all)),
    ("random(string?): string", Impure(random)),
];

fn matches<'a>(call: &Arguments<'a, '_>) -> Answer<'a> {
    call.with_regex(1, |regex| Ok(Val::Bool(regex.is_match(call.text(0)))))
}

fn find<'a>(call: &Arguments<'a, '_>) -> Answer<'a> {
    call.with_regex(1, |regex| Ok(Val::String(regex.find(call.text(0)).map_or("", |found| found.as_str()))))
}

fn find_all<'a>(call: &Arguments<'a, '_>) -> Answer<'a> {
    call.with_regex(1, |regex| {
        call.collect(
            regex.find_iter(call.text(0)).take(limit(call, 2)).map(|found| Val::String(found.as_str())),
        )
    })
}

fn random<'a>(call: &Arguments<'a, '_>) -> Answer<'a> {
    random::matching(call.get(0).as_str().unwrap_or("[0-9a-z]{8}"), call.runtime).map(Val::String)
}
