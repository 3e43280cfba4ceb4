//! An expression that has variables in it, such as `split('{{ element.image }}', ':')`.
//!
//! It means what its text means once the variables are filled in. Mostly they stand between quotes, where they cannot
//! change the syntax. The expression is then parsed once, with a hole for each such string.

use std::fmt::Write;
use std::ops::Range;

use super::{Part, Source, Text, stringify};
use crate::expr::jmespath::{Expression, HOLE};
use crate::expr::{Eval, Runtime};
use crate::text::wildcard::has_wildcard;
use crate::value::{ArenaString, ArenaVec, Escape, write_json_string};

#[derive(Debug)]
pub(super) struct Built {
    pub text: Text,
    prepared: Option<(Expression, Box<[Hole]>)>,
}

/// A quoted string with variables: some parts of the text, and what stands between them and the quotes.
#[derive(Debug)]
struct Hole {
    before: Box<str>,
    parts: Range<usize>,
    after: Box<str>,
}

impl Built {
    pub fn new(text: Text) -> Self {
        Self { prepared: prepare(&text.parts), text }
    }

    pub fn is_one_variable(&self) -> bool {
        self.text.parts.len() == 1
    }

    pub fn run<'a>(
        &'a self,
        source: &dyn Source<'a>,
        rt: &Runtime<'a>,
        search: &dyn Fn(&'a Expression) -> Eval<'a>,
    ) -> Eval<'a> {
        if let Some((expression, holes)) = self.prepared.as_ref().filter(|_| !rt.keeps_trail())
            && let Some(texts) = self.fill(holes, source, rt)?
        {
            return rt.with_holes(texts, || search(expression));
        }
        search(parse(&self.text, source, rt)?)
    }

    /// `None` where a text means more than itself, so that only parsing gives the right result.
    fn fill<'a>(
        &'a self,
        holes: &'a [Hole],
        source: &dyn Source<'a>,
        rt: &Runtime<'a>,
    ) -> Eval<'a, Option<&'a [&'a str]>> {
        let mut texts = ArenaVec::with_capacity_in(holes.len(), rt.arena());
        for hole in holes {
            let mut whole = ArenaString::from_str_in(&hole.before, rt.arena());
            for part in self.text.parts.get(hole.parts.clone()).unwrap_or_default() {
                let text = stringify(part.value(source, rt)?, rt)?;
                if text.ends_with('\\') || part.may_expand(source) && text.contains("{{") {
                    return Ok(None);
                }
                rt.reserve(text.len())?;
                whole.push_str(text);
            }
            whole.push_str(&hole.after);
            // The expression would have to tell that it has a wildcard among its literals.
            if has_wildcard(&whole) {
                return Ok(None);
            }
            texts.push(whole.into_bump_str());
        }
        Ok(Some(texts.into_bump_slice()))
    }
}

fn prepare(parts: &[Part]) -> Option<(Expression, Box<[Hole]>)> {
    let (mut source, mut holes) = (String::new(), Vec::new());
    let mut open: Option<(char, String, usize)> = None;
    // Such text would have to be unescaped first.
    let is_plain = |text: &str| !text.contains(|it: char| it == '\\' || it.is_control());
    for (position, part) in parts.iter().enumerate() {
        match (part, &open) {
            (Part::Literal(text), _) if text.contains(HOLE) => return None,
            (Part::Literal(text), None) => source.push_str(text),
            (Part::Literal(text), Some((quote, before, start))) => {
                let (inside, rest) = text.split_at(text.find(*quote).unwrap_or(text.len()));
                if !is_plain(inside) || !is_plain(before) {
                    return None;
                }
                if !rest.is_empty() {
                    write!(source, "{HOLE}{}{rest}", holes.len()).ok()?;
                    holes.push(Hole {
                        before: before.as_str().into(),
                        parts: *start..position,
                        after: inside.into(),
                    });
                    open = None;
                }
            }
            (_, None) => {
                let (offset, quote) = open_quote(&source).filter(|&(_, quote)| quote != '`')?;
                open = Some((quote, source.split_off(offset + 1), position));
            }
            (_, Some(_)) => {}
        }
    }
    let expression = Expression::parse_with_holes(without_marker(&source)).filter(|_| open.is_none())?;
    Some((expression, holes.into()))
}

/// Parses `text` with its variables filled in, at the request's expense.
pub(super) fn parse<'a>(
    text: &'a Text,
    source: &dyn Source<'a>,
    rt: &Runtime<'a>,
) -> Eval<'a, &'a Expression> {
    Expression::parse_in(without_marker(text.escaped(within_jmespath_quotes, source, rt)?), rt)
}

fn without_marker(expression: &str) -> &str {
    expression.trim_start_matches('-').trim()
}

/// Text that lands between the quotes of an expression cannot close them.
fn within_jmespath_quotes(out: &mut ArenaString<'_>, text: &str) -> Result<(), &'static str> {
    match open_quote(out).map(|(_, quote)| quote) {
        None => out.push_str(text),
        Some('"') => {
            let mut quoted = ArenaString::new_in(out.bump());
            write_json_string(&mut quoted, text, Escape::Minimal).map_err(|_| "cannot be written")?;
            out.push_str(quoted.get(1..quoted.len() - 1).unwrap_or_default());
        }
        Some(_) if text.ends_with('\\') => return Err("ends in a backslash, which JMESPath cannot quote"),
        Some(quote) => {
            for character in text.chars() {
                if character == quote {
                    out.push('\\');
                }
                out.write_char(character).map_err(|_| "cannot be written")?;
            }
        }
    }
    Ok(())
}

/// The quote that is open at the end of `expression`, and its offset.
fn open_quote(expression: &str) -> Option<(usize, char)> {
    let mut open = None;
    let mut characters = expression.char_indices().peekable();
    while let Some((offset, character)) = characters.next() {
        match (open, character) {
            (None, '"' | '\'' | '`') => open = Some((offset, character)),
            // In a raw string a backslash escapes nothing but the quote.
            (Some((_, quote)), '\\') => drop(characters.next_if(|&(_, next)| quote != '\'' || next == quote)),
            (Some((_, quote)), _) if quote == character => open = None,
            _ => {}
        }
    }
    open
}
