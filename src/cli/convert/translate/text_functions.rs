//! The JMESPath functions on texts and times that CEL has an equal of.

use super::{Form, Operand, Translated, Translator, unsupported};
use crate::cli::convert::cel::Cel;
use crate::cli::convert::clues::Step;
use crate::cli::convert::shape::Shape;
use serde_json::Value as Json;

impl Translator<'_> {
    pub(super) fn of_texts(&mut self, name: &str, arguments: &[Operand]) -> Translated<Operand> {
        let method = |text: &Operand, name, rest: &[Operand], shape| {
            text.computed(text.cel.method(name, &Vec::from_iter(rest.iter().map(|it| it.cel.clone()))), shape)
        };
        let like = |text: &Operand| if text.shape == Shape::Name { Shape::Name } else { Shape::Text };
        let time = |it: &Operand| match &it.form {
            Form::Time(time) => time.clone(),
            _ if it.as_literal() == Some("") => Cel::atom("time.now()"),
            _ => it.cel.wrapped("timestamp").raising(true),
        };
        let between = |from: &Operand, to: &Operand| {
            let span = time(to).arithmetic('-', &time(from));
            from.computed(span.wrapped("string"), Shape::Name).with_form(Form::Duration(span))
        };
        Ok(match (name, arguments) {
            ("contains", [text, rest @ ..]) => method(text, "contains", rest, Shape::Bool),
            ("starts_with", [text, rest @ ..]) => method(text, "startsWith", rest, Shape::Bool),
            ("ends_with", [text, rest @ ..]) => method(text, "endsWith", rest, Shape::Bool),
            ("split", [text, rest @ ..]) => method(text, "split", rest, Shape::list(like(text))),
            ("replace_all", [text, rest @ ..]) => method(text, "replace", rest, like(text)),
            ("to_upper" | "to_lower", [text]) => {
                self.note(format_args!("`{name}` changes the case of ASCII letters only"));
                method(text, if name == "to_upper" { "upperAscii" } else { "lowerAscii" }, &[], like(text))
            }
            ("trim_prefix", [text, prefix]) => {
                let rest = text.cel.method("substring", &[prefix.cel.wrapped("size")]);
                text.computed(
                    Cel::choose(
                        &text.cel.method("startsWith", std::slice::from_ref(&prefix.cel)),
                        &rest,
                        &text.cel,
                    ),
                    like(text),
                )
            }
            ("regex_match", [regex, text]) => {
                self.clue(text, regex.as_literal().map(examples_of_regex).unwrap_or_default());
                Operand::boolean(text.text().method("matches", std::slice::from_ref(&regex.cel)))
            }
            ("pattern_match", [pattern, text]) => Operand::boolean(match pattern.as_literal() {
                Some(pattern) => text.text().fits(pattern),
                None => text.text().fits_computed(&pattern.cel),
            }),
            ("regex_replace_all" | "regex_replace_all_literal", [regex, text, with])
                if let Some(with) = with.as_literal() =>
            {
                self.clue(text, regex.as_literal().map(examples_of_regex).unwrap_or_default());
                text.computed(self.regex_replaced(text, regex, with, name.ends_with("literal"))?, Shape::Text)
            }
            ("base64_encode", [text]) => {
                text.computed(text.cel.wrapped("bytes").wrapped("base64.encode"), Shape::Name)
            }
            ("base64_decode", [text]) => {
                self.clue(text, ["YQ==".into()]);
                text.computed(text.cel.wrapped("base64.decode").wrapped("string").raising(true), Shape::Text)
            }
            ("parse_json" | "parse_yaml", [text]) => {
                self.note(format_args!(
                    "what `{name}` gives is taken to be of the form that the policy reads"
                ));
                let function = if name == "parse_json" { "json.unmarshal" } else { "yaml.parse" };
                let places = text.places.iter().map(|it| it.then(Step::Parsed)).collect();
                Operand {
                    is_authored: text.is_authored,
                    places,
                    ..Operand::new(text.cel.wrapped(function).raising(true), Shape::Unknown)
                }
            }
            ("time_now_utc", []) => {
                let second = Cel::atom("timestamp(int(time.now()))");
                Operand::new(second.wrapped("string"), Shape::Name).with_form(Form::Time(second))
            }
            ("time_to_cron", [when]) if matches!(when.form, Form::Time(_)) => {
                Operand::new(time(when).wrapped("time.toCron"), Shape::Text)
            }
            ("time_diff", [from, to]) | ("time_since", [Operand { .. }, from, to])
                if arguments.len() == 2 || arguments.first().and_then(Operand::as_literal) == Some("") =>
            {
                self.clue(from, ["2001-01-01T00:00:00Z".into(), "2201-01-01T00:00:00Z".into()]);
                between(from, to)
            }
            _ => {
                return unsupported(format_args!(
                    "the function `{name}`, as it is called here, has no exact counterpart in CEL"
                ));
            }
        })
    }
}

/// Texts that a regular expression is likely to match: one by its first alternatives, and one by its last.
pub(super) fn examples_of_regex(regex: &str) -> Vec<Json> {
    use regex_syntax::hir::{Class, Hir, HirKind};
    fn example(hir: &Hir, is_last: bool) -> String {
        match hir.kind() {
            HirKind::Literal(literal) => String::from_utf8_lossy(&literal.0).into(),
            HirKind::Class(Class::Unicode(class)) => {
                let has =
                    |it: &char| class.ranges().iter().any(|range| (range.start()..=range.end()).contains(it));
                let preferred = if is_last { "z9 " } else { "a1 " };
                preferred.chars().chain('!'..='~').find(has).map(String::from).unwrap_or_default()
            }
            HirKind::Repetition(it) => example(&it.sub, is_last)
                .repeat(it.min.clamp(u32::from(is_last), 64) as usize)
                .chars()
                .take(256)
                .collect(),
            HirKind::Capture(it) => example(&it.sub, is_last),
            HirKind::Concat(parts) => parts.iter().map(|it| example(it, is_last)).collect(),
            HirKind::Alternation(all) => if is_last { all.last() } else { all.first() }
                .map(|it| example(it, is_last))
                .unwrap_or_default(),
            _ => String::new(),
        }
    }
    regex_syntax::parse(regex)
        .iter()
        .flat_map(|hir| [false, true].map(|is_last| example(hir, is_last).into()))
        .collect()
}
