//! Equality and order between values that may be texts, numbers, quantities, durations or versions.

use super::functions::NUMBER;
use super::jmespath::are_equal;
use super::{Form, Operand, Translated, Translator};
use crate::cli::convert::cel::Cel;
use crate::cli::convert::shape::Shape;
use crate::engine::conditions::Unset;
use crate::text::wildcard::has_wildcard;
use crate::text::{Quantity, duration};
use serde_json::Value as Json;

impl Translator<'_> {
    pub(super) fn equals(&mut self, left: &Operand, right: &Operand, as_pattern: bool) -> Translated {
        let (left, right) = if left.as_constant().is_some() { (right, left) } else { (left, right) };
        let is_collection = |it: &Operand| it.shape.is_list() || it.shape.is_map() || it.shape == Shape::Bool;
        let is_measure = |it: &Operand| {
            it.shape.is_number() || it.shape == Shape::Quantity || matches!(it.form, Form::Measure)
        };
        Ok(match right.as_constant() {
            Some(Json::Null) if left.shape.is_number() || is_collection(left) => false.into(),
            Some(Json::Null) => left.cel.equals(&Cel::string("")),
            Some(Json::Array(items)) if items.is_empty() && left.shape.is_list() => {
                left.cel.wrapped("size").equals(&Cel::atom(0))
            }
            _ if is_collection(left)
                || is_collection(right)
                || left.shape.is_number() && right.shape.is_number() =>
            {
                are_equal(left, right)
            }
            Some(json) if left.shape.is_number() => match quantity_of(json) {
                Some(number) => left.cel.equals(&number_like(number, &left.shape)),
                None => false.into(),
            },
            Some(json) if quantity_of(json).is_some() => {
                self.single(left)?;
                let text = left.text();
                let same = text.wrapped("isQuantity").and(&ordered_quantities(&text, "==", &right.text()));
                if json.is_string() { same.or(&self.as_wildcard(left, right, as_pattern)) } else { same }
            }
            Some(Json::String(text)) if duration::parse(text).is_some() => {
                let text = left.text();
                text.matches(DURATION).and(&text.wrapped("duration").equals(&right.cel.wrapped("duration")))
            }
            None if is_measure(left) || is_measure(right) => {
                let (one, other) = (left.text(), right.text());
                let are_quantities = one.wrapped("isQuantity").and(&other.wrapped("isQuantity"));
                Cel::choose(&are_quantities, &ordered_quantities(&one, "==", &other), &one.equals(&other))
            }
            constant => {
                if constant.is_none() {
                    self.note(AS_TEXT);
                }
                self.same_text(left, right, as_pattern)
            }
        })
    }

    /// Whether `pattern`, which is no constant, has a wildcard and `text` fits it.
    pub(super) fn as_wildcard(&mut self, pattern: &Operand, text: &Operand, as_pattern: bool) -> Cel {
        let may_be_wild = matches!(pattern.shape, Shape::Text | Shape::Scalar | Shape::Unknown)
            && pattern.as_constant().is_none();
        if !may_be_wild || !(as_pattern || pattern.is_authored) {
            return false.into();
        }
        self.clue(pattern, ["*".into()]);
        let is_string = if pattern.shape.is_text() {
            true.into()
        } else {
            pattern.cel.wrapped("type").equals(&Cel::atom("string"))
        };
        is_string.and(&pattern.cel.matches("[*?]")).and(&text.text().fits_computed(&pattern.cel))
    }

    /// Whether two texts are the same, or either is a pattern that the other fits.
    pub(super) fn same_text(&mut self, left: &Operand, right: &Operand, as_pattern: bool) -> Cel {
        let plainly = match (left.as_literal(), right.as_literal()) {
            (_, Some(pattern)) if has_wildcard(pattern) => left.text().fits(pattern),
            (Some(pattern), _) if has_wildcard(pattern) => right.text().fits(pattern),
            (Some(_), _) => right.cel.equals(&left.cel),
            _ => left.cel.equals(&right.cel),
        };
        plainly.or(&self.as_wildcard(left, right, as_pattern)).or(&self.as_wildcard(right, left, as_pattern))
    }

    pub(super) fn order(
        &mut self,
        left: &Operand,
        operator: &str,
        right: &Operand,
        is_timed: bool,
        unset: Unset,
    ) -> Translated {
        let is_empty = |it: &Operand| match it.as_constant() {
            Some(json) => (*json == "").into(),
            None if it.shape.is_number()
                || matches!(it.form, Form::Duration(_) | Form::Measure)
                || it.shape == Shape::Quantity =>
            {
                false.into()
            }
            None => it.cel.equals(&Cel::string("")),
        };
        let is_unset = is_empty(left).or(&is_empty(right));
        if is_unset.is(true) {
            return Ok(if unset.empty { false.into() } else { error() });
        }
        self.single(left).and(self.single(right))?;
        let limit = right.as_constant().or(left.as_constant());
        let is_duration = |it: &Operand| matches!(it.form, Form::Duration(_));
        let is_version = limit.and_then(Json::as_str).is_some_and(|it| semver::Version::parse(it).is_ok());
        let as_number = |it: &Operand, other: &Operand| match it.as_constant() {
            Some(json) => quantity_of(json).map(|number| number_like(number, &other.shape)),
            None => it.shape.is_number().then(|| it.cel.clone()),
        };
        let holds = if is_timed
            || is_duration(left)
            || is_duration(right)
            || limit.is_some_and(|it| quantity_of(it).is_none()) && !is_version
        {
            as_duration(left).compare(operator, &as_duration(right))
        } else if is_version {
            left.text()
                .wrapped("semver")
                .method("compareTo", &[right.text().wrapped("semver")])
                .compare(operator, &Cel::atom(0))
                .raising(true)
        } else if let Some((one, other)) = as_number(left, right).zip(as_number(right, left)) {
            one.compare(operator, &other)
        } else {
            let is_sure = |it: &Operand| {
                it.as_constant().is_some()
                    || it.shape.is_number()
                    || it.shape == Shape::Quantity
                    || matches!(it.form, Form::Measure)
            };
            if !is_sure(left) || !is_sure(right) {
                self.note("an ordering compares numbers and quantities; the classic policy also compares durations and versions");
            }
            ordered_quantities(&left.text(), operator, &right.text())
                .raising(!is_sure(left) || !is_sure(right))
        };
        Ok(if unset.empty { is_unset.not().and_then(&holds) } else { holds })
    }
}

pub const AS_TEXT: &str =
    "two fields are compared as text; the classic policy also takes `1.0` and `1` for equal";

pub const DURATION: &str = r"^[-+]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$";

/// An expression that fails, for where the classic rule does.
pub(super) fn error() -> Cel {
    Cel::atom("[true][1]").raising(true)
}

pub(super) fn quantity_of(json: &Json) -> Option<Quantity> {
    Quantity::parse(&json.as_str().map_or_else(|| json.to_string(), String::from))
}

/// A literal that CEL can compare with a number of this shape.
pub(super) fn number_like(number: Quantity, shape: &Shape) -> Cel {
    match (number.as_i64(), shape) {
        (Some(whole), Shape::Int) => Cel::atom(whole),
        (_, Shape::Int) => Cel::json(&number.as_f64().into()).wrapped("dyn"),
        _ => Cel::json(&number.as_f64().into()),
    }
}

pub(super) fn ordered_quantities(left: &Cel, operator: &str, right: &Cel) -> Cel {
    left.wrapped("quantity")
        .method("compareTo", &[right.wrapped("quantity")])
        .compare(operator, &Cel::atom(0))
}

/// A number counts as seconds.
pub(super) fn as_duration(operand: &Operand) -> Cel {
    let (text, seconds) = (operand.text(), operand.text().plus(&Cel::string("s")));
    match &operand.form {
        Form::Duration(span) => span.clone(),
        Form::Constant(Json::String(_)) => text.wrapped("duration"),
        _ if operand.shape.is_number() => seconds.wrapped("duration"),
        _ => Cel::choose(&text.matches(NUMBER), &seconds, &text).wrapped("duration").raising(true),
    }
}
