//! The leaves of a pattern: values, wildcards, comparisons and ranges.

use bumpalo::Bump;
use serde_json::Value as Json;

use super::comparisons::{AS_TEXT, DURATION, number_like, ordered_quantities};
use super::conditions::near;
use super::functions::NUMBER;
use super::template::MARK;
use super::{Operand, Translated, Translator, unsupported};
use crate::cli::convert::cel::Cel;
use crate::cli::convert::shape::Shape;
use crate::engine::pattern::{self, Operator, Scalar, Term, scalar_matches};
use crate::value::Value;

impl Translator<'_> {
    /// Whether `value` fits `pattern`, which may have marks. Of a list, every element must.
    pub(super) fn scalar(&mut self, pattern: &Json, value: &Operand) -> Translated {
        if let Some(marked) = pattern.as_str().filter(|it| it.contains(MARK)) {
            return self.computed_scalar(marked, value);
        }
        let arena = Bump::new();
        let written = Value::from_json(pattern, &arena);
        let fits = |value: Value<'_>| Cel::from(scalar_matches(written, value, &arena));
        let scalar = Scalar::compile(written, &arena);
        let operands =
            scalar.alternatives.iter().flat_map(|terms| terms.iter()).flat_map(|term| match term {
                Term::Compare(_, only) => vec![only.text],
                Term::Within(low, high) | Term::Outside(low, high) => vec![low.text, high.text],
            });
        let examples = if pattern.is_string() {
            operands.flat_map(|it| near(&it.into())).collect()
        } else {
            near(pattern)
        };
        self.clue(value, examples);
        value.test(fits(Value::Null), |value| match (&value.shape, pattern) {
            (Shape::List(_), _) => self.scoped(|this| {
                let elements = this.elements(value);
                Ok(elements.all(&this.scalar(pattern, &elements.item)?))
            }),
            (Shape::Map(_) | Shape::Object(_), _) => Ok(fits(Value::EMPTY_OBJECT)),
            (Shape::Bool, _) => {
                Ok(Cel::choose(&value.cel, &fits(Value::Bool(true)), &fits(Value::Bool(false))))
            }
            (_, Json::Null) => {
                Ok(value.cel.wrapped("dyn").compare("in", &Cel::json(&serde_json::json!(["", false, 0]))))
            }
            (Shape::Unknown, Json::Bool(_)) | (Shape::Int | Shape::Float, Json::Number(_)) => {
                self.single(value).map(|()| value.cel.equals(&Cel::json(pattern)))
            }
            (_, Json::Bool(_)) => Ok(false.into()),
            (_, Json::Number(number)) => {
                self.single(value)?;
                let wanted = Cel::json(&number.as_f64().into());
                Ok(value.text().matches(NUMBER).and(&value.cel.wrapped("double").equals(&wanted)))
            }
            _ => self.single(value).map(|()| alternatives(&scalar, value)),
        })
    }

    fn computed_scalar(&mut self, marked: &str, value: &Operand) -> Translated {
        let wanted = self.filled(marked)?;
        let is_plain = |it: &Operand| match it.as_literal() {
            Some(text) => !text.contains(['|', '&', '!', '<', '>', ' ']),
            None => it.shape == Shape::Name || it.shape.is_number() || it.shape == Shape::Quantity,
        };
        if !self.pieces(marked).iter().all(is_plain) || !wanted.present.is(true) {
            return unsupported(
                "a variable in a pattern could bring operators of its own, which CEL cannot read",
            );
        }
        self.single(value)?;
        let same = if wanted.shape.is_number() || wanted.shape == Shape::Quantity {
            value.text().wrapped("isQuantity").and(&ordered_quantities(&value.text(), "==", &wanted.text()))
        } else if wanted.is_authored {
            value.text().fits_computed(&wanted.cel)
        } else {
            self.note(AS_TEXT);
            value.text().equals(&wanted.cel)
        };
        Ok(value.present.and(&same))
    }
}

fn alternatives(scalar: &Scalar<'_>, value: &Operand) -> Cel {
    let as_text = |terms: &[Term<'_>]| match terms {
        [Term::Compare(Operator::Equal, it)] if it.quantity.is_none() && it.duration.is_none() => {
            Some(it.text.to_owned())
        }
        _ => None,
    };
    let texts: Vec<_> = scalar.alternatives.iter().filter_map(|it| as_text(it)).collect();
    let others = scalar.alternatives.iter().filter(|it| as_text(it).is_none());
    let is_never_empty = value.shape.is_number() || value.shape == Shape::Quantity;
    let listed = if is_never_empty && texts.iter().any(|it| it == "?*" || it == "*?") {
        true.into()
    } else {
        value.text().fits_any(&texts)
    };
    listed.or(&Cel::any_of(others.map(|terms| Cel::all_of(terms.iter().map(|it| term(it, value))))))
}

fn term(term: &Term<'_>, value: &Operand) -> Cel {
    let is = |operator, limit| compared(value, operator, limit);
    match term {
        Term::Compare(operator, limit) => is(*operator, limit),
        Term::Within(low, high) => is(Operator::GreaterOrEqual, low).and(&is(Operator::LessOrEqual, high)),
        Term::Outside(low, high) => is(Operator::Less, low).or(&is(Operator::Greater, high)),
    }
}

/// Compares as durations, else as quantities, else as text.
fn compared(value: &Operand, operator: Operator, limit: &pattern::Operand<'_>) -> Cel {
    let (text, written) = (value.text(), Cel::string(limit.text));
    let is_measure = limit.quantity.is_some() || limit.duration.is_some();
    let is_equal = if is_measure { false.into() } else { text.fits(limit.text) };
    let (sign, mut holds) = match operator {
        Operator::Equal => ("==", is_equal),
        Operator::NotEqual => ("!=", is_equal.not()),
        Operator::Less => ("<", false.into()),
        Operator::LessOrEqual => ("<=", false.into()),
        Operator::Greater => (">", false.into()),
        Operator::GreaterOrEqual => (">=", false.into()),
    };
    if let Some(quantity) = limit.quantity {
        let as_quantities = ordered_quantities(&text, sign, &written);
        holds = match value.shape {
            Shape::Int | Shape::Float => {
                return value.cel.compare(sign, &number_like(quantity, &value.shape));
            }
            Shape::Quantity => return as_quantities,
            _ => Cel::choose(&text.wrapped("isQuantity"), &as_quantities, &holds),
        };
    }
    if limit.duration.is_some() {
        holds = Cel::choose(
            &text.matches(DURATION),
            &text.wrapped("duration").compare(sign, &written.wrapped("duration")),
            &holds,
        );
    }
    holds
}
