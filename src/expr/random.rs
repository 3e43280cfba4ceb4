//! A random string that a regular expression matches. Policies make passwords with it, so the
//! choices come from a cryptographic generator.

use std::fmt::{self, Write};
use std::ops::RangeInclusive;

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind};

use super::{Eval, Fault, Runtime, metered};
use crate::text::go_regex;

/// How often `*` and `+` repeat at most, as in Kyverno.
const MAX_REPEATS: u32 = 4096;

/// What reading a pattern costs, besides its length.
const PARSE_FUEL: usize = 1_000;

pub fn matching<'a>(pattern: &str, rt: &Runtime<'a>) -> Eval<'a, &'a str> {
    if pattern.is_empty() {
        return Err(Fault::Error("the pattern is empty"));
    }
    rt.spend(PARSE_FUEL + 16 * pattern.len())?;
    let syntax = go_regex::parse(pattern).map_err(|error| rt.error(format_args!("{error}")))?;
    metered::write(rt, |out| generate(&syntax, out))
}

/// The parser bounds the depth of `syntax`, and `out` the work.
fn generate(syntax: &Hir, out: &mut dyn Write) -> fmt::Result {
    match syntax.kind() {
        // Writing nothing still costs fuel, which ends a vast repetition of nothing.
        HirKind::Empty | HirKind::Look(_) => out.write_str(""),
        HirKind::Literal(literal) => out.write_str(&String::from_utf8_lossy(&literal.0)),
        HirKind::Class(Class::Unicode(class)) => out.write_char(member(class)?),
        // Only a class without members is a class of bytes here.
        HirKind::Class(Class::Bytes(_)) => Err(fmt::Error),
        HirKind::Capture(group) => generate(&group.sub, out),
        HirKind::Concat(parts) => parts.iter().try_for_each(|part| generate(part, out)),
        HirKind::Alternation(choices) => {
            let choice = choose(0..=choices.len().saturating_sub(1) as u32)?;
            generate(choices.get(choice as usize).ok_or(fmt::Error)?, out)
        }
        HirKind::Repetition(repetition) => {
            let count = choose(repetition.min..=repetition.max.unwrap_or(MAX_REPEATS))?;
            out.write_str("")?;
            (0..count).try_for_each(|_| generate(&repetition.sub, out))
        }
    }
}

/// From `.` and negated classes, which span all of Unicode, only printable ASCII is drawn.
fn member(class: &ClassUnicode) -> Result<char, fmt::Error> {
    let mut printable = ClassUnicode::new([ClassUnicodeRange::new('!', '~')]);
    printable.intersect(class);
    let is_open_ended = class.ranges().last().is_some_and(|range| range.end() == char::MAX);
    let class = if is_open_ended && !printable.ranges().is_empty() { &printable } else { class };
    let members = || class.iter().flat_map(|range| range.start()..=range.end());
    let count: usize = class.iter().map(|range| (range.start()..=range.end()).size_hint().0).sum();
    members().nth(choose(0..=count.saturating_sub(1) as u32)? as usize).ok_or(fmt::Error)
}

fn choose(range: RangeInclusive<u32>) -> Result<u32, fmt::Error> {
    let mut bytes = [0; 8];
    aws_lc_rs::rand::fill(&mut bytes).map_err(|_| fmt::Error)?;
    let choices = u64::from(range.end().saturating_sub(*range.start())) + 1;
    Ok(range.start() + (u64::from_le_bytes(bytes) % choices) as u32)
}
