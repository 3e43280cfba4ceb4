//! Texts and trees with `{{ variables }}` in them.
//!
//! Each variable is translated and leaves a mark in the text. The text is then read as the engine reads it, as
//! JMESPath, a pattern or YAML, and each mark stands for its operand.

use serde_json::Value as Json;

use super::request::{OLD_POD, POD};
use super::{Form, Operand, Translated, Translator, unsupported};
use crate::cli::convert::cel::Cel;
use crate::cli::convert::shape::Shape;
use crate::expr::jmespath::Ast;
use crate::expr::template::replace_variables;

/// Stands on both sides of a variable's number. Unicode reserves it for a program's own use.
pub const MARK: char = '\u{fdd5}';

/// Leads the mark of a variable that was written as a JSON literal.
const AS_JSON: char = '\u{fdd6}';

impl Translator<'_> {
    pub(super) fn marked(&mut self, text: &str) -> Translated<String> {
        if text.contains([MARK, AS_JSON]) {
            return unsupported("it holds a code point that is not a character");
        }
        if text
            .replace("\\$(", "")
            .split("$(")
            .skip(1)
            .any(|rest| rest.split(' ').next().is_some_and(|it| it.contains(')')))
        {
            return unsupported("a `$(…)` reference has no counterpart in CEL");
        }
        let mut failure = None;
        let marked = replace_variables(&text.replace("\\$(", "$("), &mut |source| {
            let source = source.trim().strip_prefix('-').unwrap_or(source);
            let scope = Self::scope();
            let outer = std::mem::replace(&mut self.is_in_braces, true);
            let found = self.search(source, &scope);
            self.is_in_braces = outer;
            match found {
                Ok(operand) => {
                    self.demand(&operand.strict());
                    self.holes.push(operand.strict());
                }
                Err(reason) => _ = failure.get_or_insert(reason),
            }
            format!("{MARK}{}{MARK}", self.holes.len().saturating_sub(1))
        });
        failure.map_or(Ok(marked), Err)
    }

    pub(super) fn marked_tree(&mut self, json: &Json) -> Translated<Json> {
        Ok(match json {
            Json::String(text) => {
                let marked = self.marked(text)?;
                self.filled(&marked).ok().and_then(|it| it.as_constant().cloned()).unwrap_or(marked.into())
            }
            Json::Array(items) => items.iter().map(|it| self.marked_tree(it)).collect::<Translated<_>>()?,
            Json::Object(members) => {
                let members = members.iter().map(|(key, it)| Ok((self.marked(key)?, self.marked_tree(it)?)));
                Json::Object(members.collect::<Translated<_>>()?)
            }
            other => other.clone(),
        })
    }

    pub(super) fn scope() -> Operand {
        Operand::new(Cel::atom("variables"), Shape::Unknown).with_form(Form::Scope)
    }

    /// A bare JMESPath expression, as in `list` and `jmesPath`, applied to `current`.
    pub(super) fn expression(&mut self, source: &str, current: &Operand) -> Translated<Operand> {
        let marked = self.marked(source)?;
        self.search(&marked, current)
    }

    fn search(&mut self, marked: &str, current: &Operand) -> Translated<Operand> {
        let mut source = quote_marks(marked.trim());
        for (from, to) in
            [("object", POD), ("oldObject", OLD_POD)].iter().filter(|_| self.setting.covers_templates)
        {
            for field in ["spec", "metadata"] {
                source = source.replace(&format!("request.{from}.{field}"), &format!("request.{to}.{field}"));
            }
        }
        match Ast::parse(&source) {
            Ok(ast) => self.evaluate(&ast, current),
            Err(_) => {
                unsupported(format_args!("`{}` is put together at request time", marked.replace(MARK, "")))
            }
        }
    }

    /// A marked text as one operand. A variable that stands alone keeps its type.
    pub(super) fn filled(&mut self, marked: &str) -> Translated<Operand> {
        match &self.pieces(marked.trim_start_matches(AS_JSON))[..] {
            [only] => Ok(only.clone()),
            pieces => self.concatenated(pieces),
        }
    }

    /// A marked text as the string that it gives.
    pub(super) fn filled_text(&mut self, marked: &str) -> Translated<Operand> {
        match marked.strip_prefix(AS_JSON) {
            Some(json) => self.filled(json),
            None => self.concatenated(&self.pieces(marked)),
        }
    }

    pub(super) fn pieces(&self, marked: &str) -> Vec<Operand> {
        let piece = |(position, text): (usize, &str)| match position % 2 {
            0 => (!text.is_empty()).then(|| Operand::constant(text)),
            _ => self.holes.get(text.parse::<usize>().ok()?).cloned(),
        };
        marked.split(MARK).enumerate().filter_map(piece).collect()
    }

    pub(super) fn concatenated(&mut self, pieces: &[Operand]) -> Translated<Operand> {
        let mut texts: Vec<Operand> = Vec::new();
        for piece in pieces {
            let text = self.as_text(piece)?;
            match texts
                .last_mut()
                .and_then(|last| Some((format!("{}{}", last.as_literal()?, text.as_literal()?), last)))
            {
                Some((both, last)) => *last = Operand::constant(both),
                None => texts.push(text),
            }
        }
        let Some((first, rest)) = texts.split_first() else { return Ok(Operand::constant("")) };
        if rest.is_empty() {
            return Ok(first.clone());
        }
        let is_wild =
            |it: &Operand| it.as_literal().map_or(it.shape != Shape::Name, |it| it.contains(['*', '?']));
        let shape = if texts.iter().any(is_wild) { Shape::Text } else { Shape::Name };
        Ok(Operand {
            is_authored: texts.iter().any(|it| it.is_authored && is_wild(it)),
            origins: texts.iter().flat_map(Operand::sources).collect(),
            ..Operand::new(rest.iter().fold(first.cel.clone(), |all, it| all.plus(&it.cel)), shape)
        })
    }

    /// The text that a variable leaves in a string, which for null is `null`.
    pub(super) fn as_text(&mut self, operand: &Operand) -> Translated<Operand> {
        let text = match &operand.form {
            Form::Constant(Json::String(_)) => return Ok(operand.clone()),
            Form::Constant(json) => return Ok(Operand::constant(json.to_string())),
            Form::Choice(choice) => {
                return Ok(Operand::choice(&choice.0, self.as_text(&choice.1)?, self.as_text(&choice.2)?));
            }
            _ if operand.shape.is_text() => operand.assumed(),
            _ => {
                self.single(operand)?;
                let shape = if matches!(operand.shape, Shape::Scalar | Shape::Unknown) {
                    Shape::Text
                } else {
                    Shape::Name
                };
                let text = operand.computed(operand.text(), shape);
                if operand.shape.is_number() || operand.shape == Shape::Quantity {
                    text.with_form(Form::Measure)
                } else {
                    text
                }
            }
        };
        Ok(Operand::choice(&operand.present, text, Operand::constant("null")))
    }

    pub(super) fn text(&mut self, written: &str) -> Translated<Operand> {
        let marked = self.marked(written)?;
        self.filled_text(&marked)
    }

    pub(super) fn template(&mut self, written: &Json) -> Translated<Operand> {
        let marked = self.marked_tree(written)?;
        self.filled_tree(&marked)
    }

    pub(super) fn filled_tree(&mut self, marked: &Json) -> Translated<Operand> {
        Ok(match marked {
            _ if !marked.to_string().contains(MARK) => Operand::constant(marked.clone()),
            Json::Array(items) => {
                Operand::tuple(items.iter().map(|it| self.filled_tree(it)).collect::<Translated<_>>()?)
            }
            Json::Object(members) if members.keys().any(|key| key.contains(MARK)) => {
                let members = members
                    .iter()
                    .map(|(key, it)| Ok((self.filled_text(key)?.cel, self.filled_tree(it)?.or_null())));
                Operand::new(Cel::map(members.collect::<Translated<_>>()?), Shape::map(Shape::Unknown))
            }
            Json::Object(members) => {
                let members = members.iter().map(|(key, it)| Ok((key.clone(), self.filled_tree(it)?)));
                Operand::record(members.collect::<Translated<_>>()?)
            }
            text => self.filled(text.as_str().unwrap_or_default())?,
        })
    }

    /// A message. Unlike in other texts, a list or a map may stand in it, in CEL's spelling.
    pub(super) fn message(&mut self, written: &str) -> Translated {
        let marked = self.marked(written)?;
        let show = |it: Operand| match it.shape.is_single() {
            true => it,
            false => {
                Operand::new(Cel::string("%s").method("format", &[Cel::list(&[it.or_null()])]), Shape::Text)
            }
        };
        let pieces: Vec<_> = self.pieces(&marked).into_iter().map(show).collect();
        let text = self.concatenated(&pieces)?.cel;
        // The API server wants to see that it is a string.
        Ok(if pieces.len() == 1 { text.wrapped("string") } else { text })
    }
}

/// Makes JMESPath of a text whose marks stand where a name or a JSON literal does.
fn quote_marks(marked: &str) -> String {
    let parts: Vec<_> = marked.split(MARK).collect();
    let (mut quoted, mut quote) = (String::new(), None);
    for (position, part) in parts.iter().enumerate() {
        match quote {
            _ if position % 2 == 0 => {
                let is_closed = quoted.ends_with(&format!("{MARK}'")) && quote == Some('`');
                quoted += if is_closed { part.strip_prefix('`').unwrap_or(part) } else { part };
                let toggle = |quote: Option<char>, it| match quote {
                    None if matches!(it, '\'' | '"' | '`') => Some(it),
                    open => open.filter(|open| *open != it),
                };
                quote = part.replace("\\'", "").replace("\\\"", "").chars().fold(quote, toggle);
            }
            Some('`') if quoted.ends_with('`') => {
                quoted.pop();
                quoted += &format!("'{AS_JSON}{MARK}{part}{MARK}'");
            }
            None if quoted.ends_with('.') => quoted += &format!("\"{MARK}{part}{MARK}\""),
            _ => quoted += &format!("{MARK}{part}{MARK}"),
        }
    }
    quoted
}
