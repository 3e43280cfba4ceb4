//! `AnyIn` and the other operators of membership. They compare as text, and either side may hold wildcards.

use serde_json::Value as Json;

use super::comparisons::error;
use super::conditions::Reading;
use super::projection::listed;
use super::{Elements, Form, Operand, Translated, Translator, unsupported};
use crate::cli::convert::cel::Cel;
use crate::cli::convert::shape::Shape;
use crate::engine::conditions::{Unset, holds_of_constants};
use crate::engine::pattern::is_range;
use crate::policy::classic::ConditionOperator as Operator;
use crate::text::wildcard::has_wildcard;

impl Translator<'_> {
    pub(super) fn membership(&mut self, key: &Operand, value: &Operand, reading: Reading) -> Translated {
        // Each operator asks whether any key is a member, or any is none, and may negate the answer.
        let (seeks_member, is_negated) = match reading.operator {
            Operator::AnyIn => (true, false),
            Operator::AllNotIn => (true, true),
            Operator::AnyNotIn | Operator::NotIn => (false, false),
            _ => (false, true),
        };
        if key.shape.is_map() || value.shape.is_map() {
            return unsupported("a map stands where a list is expected");
        }
        let sought = |this: &mut Self, each: &Operand| {
            let is_member = match value.present.is(false) && !key.shape.is_list() {
                // A field that is absent on both sides is the same on both.
                true => each
                    .as_constant()
                    .map_or_else(|| each.text().equals(&Cel::string("")), |it| (*it == "").into()),
                false => this.scoped(|it| it.is_member(each, value, reading.as_pattern))?,
            };
            Ok(if seeks_member { is_member } else { is_member.not() })
        };
        let is_found = match (&key.form, &key.shape) {
            _ if key.present.is(false) => false.into(),
            (Form::Constant(Json::Array(items)), _)
                if items.len() < 2
                    || !items.iter().all(|it| it.as_str().is_some_and(|it| !has_wildcard(it))) =>
            {
                Cel::any_of(
                    items
                        .iter()
                        .map(|it| sought(self, &Operand::constant(it.clone())))
                        .collect::<Translated<Vec<_>>>()?,
                )
            }
            (_, Shape::List(_) | Shape::Unknown) => {
                let keys = self.texts_of(key);
                keys.any(&sought(self, &keys.item)?)
            }
            _ => sought(self, key)?,
        };
        Ok(if is_negated { is_found.not() } else { is_found })
    }

    fn texts_of(&mut self, list: &Operand) -> Elements {
        let mut elements = self.elements(&listed(list));
        if list.as_constant().is_some() {
            elements.item.shape = Shape::Name;
        }
        elements
    }

    fn is_member(&mut self, key: &Operand, values: &Operand, as_pattern: bool) -> Translated {
        if let Form::Choice(it) = &key.form {
            return Ok(Cel::choose(
                &it.0,
                &self.is_member(&it.1, values, as_pattern)?,
                &self.is_member(&it.2, values, as_pattern)?,
            ));
        }
        if let Some(constant) = values.as_constant() {
            return self.is_among(key, constant, as_pattern);
        }
        let key = self.as_text(key)?;
        let may_be_json =
            matches!(values.shape, Shape::Text | Shape::Scalar) && !matches!(values.form, Form::Measure);
        let values = if may_be_json {
            self.note(
                "a field that is used as a list is read as a JSON array or as one value, and not as a range",
            );
            self.clue(values, [r#"["a", "b"]"#.into()]);
            let text = values.text();
            let list = Cel::choose(
                &text.matches(r"^\s*\["),
                &text.wrapped("json.unmarshal"),
                &Cel::list(std::slice::from_ref(&text)).wrapped("dyn"),
            );
            values.computed(list, Shape::list(Shape::Scalar))
        } else {
            values.clone()
        };
        if values.shape.is_single() {
            let only = self.as_text(&values)?;
            return Ok(self.same_text(&key, &only, as_pattern));
        }
        let all = self.texts_of(&values);
        self.clue_of_member(&all.item, key.as_literal().as_slice());
        let each = self.as_text(&all.item)?;
        Ok(all.any(&self.same_text(&key, &each, as_pattern)))
    }

    fn is_among(&mut self, key: &Operand, values: &Json, as_pattern: bool) -> Translated {
        let of_constant = |key: &Json| {
            holds_of_constants(key, Operator::AnyIn, values, Unset::default()).map_or_else(error, Cel::from)
        };
        let parsed = values.as_str().and_then(|it| serde_json::from_str::<Vec<Json>>(it).ok());
        let items = match (key.as_constant(), values) {
            (Some(key), _) => return Ok(of_constant(key)),
            _ if key.shape == Shape::Bool => {
                return Ok(Cel::choose(&key.cel, &of_constant(&true.into()), &of_constant(&false.into())));
            }
            (_, Json::String(range)) if is_range(range) => {
                let is_spelt_out =
                    if key.shape.is_number() { false.into() } else { key.text().is_among(&[range]) };
                return Ok(self.scalar(&range.as_str().into(), key)?.or(&is_spelt_out));
            }
            (_, Json::Null) => Vec::new(),
            (_, Json::Array(items)) => items.clone(),
            (_, only) => parsed.unwrap_or_else(|| vec![only.clone()]),
        };
        let texts: Vec<_> =
            items.iter().map(|it| it.as_str().map_or_else(|| it.to_string(), String::from)).collect();
        self.clue_of_member(
            key,
            &Vec::from_iter(texts.iter().map(String::as_str).filter(|it| !has_wildcard(it))),
        );
        if key.shape == Shape::Int && !texts.iter().any(|it| has_wildcard(it)) {
            let numbers: Vec<_> =
                texts.iter().filter_map(|it| it.parse::<i64>().ok()).map(Cel::atom).collect();
            return Ok(if numbers.is_empty() {
                false.into()
            } else {
                key.cel.compare("in", &Cel::list(&numbers))
            });
        }
        let key = self.as_text(key)?;
        let covers_one = match &texts[..] {
            [only] => self.as_wildcard(&key, &Operand::constant(only.as_str()), as_pattern),
            _ => {
                let listed = self.local("listed");
                Cel::strings(&texts).exists(
                    &listed,
                    &self.as_wildcard(&key, &Operand::new(Cel::atom(&listed), Shape::Name), as_pattern),
                )
            }
        };
        Ok(key.cel.fits_any(&texts).or(&covers_one))
    }
}
