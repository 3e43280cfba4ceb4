//! `preconditions`, `deny` and the other conditions, and the operators that compare two values.

use super::comparisons::error;
use serde_json::{Value as Json, json};

use super::{Form, Operand, Translated, Translator, after, within_limit};
use crate::cli::convert::cel::Cel;
use crate::cli::convert::clues::example_of;
use crate::cli::convert::shape::Shape;
use crate::engine::Phase;
use crate::engine::conditions::{Purpose, Unset, has_empty_default, holds_of_constants, reads_of};
use crate::policy::classic::{Condition, ConditionOperator as Operator, Conditions};
use crate::text::wildcard::has_wildcard;

/// How one condition reads its operands.
#[derive(Clone, Copy)]
pub(super) struct Reading {
    pub operator: Operator,
    /// Whether a `*` or `?` that the request brings is a wildcard. The engine takes the reading that is worse for it.
    pub as_pattern: bool,
    pub unset: Unset,
    /// The value was looked up, so that null makes the condition false.
    pub is_looked_up: bool,
}

impl Translator<'_> {
    pub fn conditions(&mut self, written: Option<&Conditions>, purpose: Purpose) -> Translated {
        let Some(Conditions { any, all, .. }) = written else { return Ok(true.into()) };
        let mut each = |list: &[Condition]| {
            list.iter().map(|it| self.condition(it, purpose)).collect::<Translated<Vec<_>>>()
        };
        let any = any.as_deref().map(&mut each).transpose()?;
        let any = any
            .map_or(true.into(), |any| any.iter().rev().fold(Cel::from(false), |rest, it| it.or_else(&rest)));
        let all = each(all)?.iter().rev().fold(Cel::from(true), |rest, it| it.and_then(&rest));
        // The engine looks at `all` whatever came of `any`, so an error in either stands.
        let both = match all.raises && !any.is(true) {
            true => Cel::list(&[any, all]).equals(&Cel::atom("[true, true]")),
            false => any.and_then(&all),
        };
        within_limit(&both).map(|()| both)
    }

    /// One that has the same answer for every operation that the rule matches is a constant.
    fn condition(&mut self, written: &Condition, purpose: Purpose) -> Translated {
        if reads_of(&written.key).names(&["request", "operation"]) {
            let mut answers = self.setting.operations.iter().map(|&operation| {
                let mut trial = self.clone();
                trial.setting.operations = vec![operation];
                trial.comparison(written, purpose).ok()?.truth()
            });
            if let Some(first) = answers.next().flatten().filter(|first| answers.all(|it| it == Some(*first)))
            {
                return Ok(first.into());
            }
        }
        self.scoped(|it| it.comparison(written, purpose))
    }

    fn comparison(&mut self, written: &Condition, purpose: Purpose) -> Translated {
        let (operands, demands) =
            self.demanding(|it| [&written.key, &written.value].map(|operand| it.template(operand)));
        let [key, value] = operands;
        let (key, value) = (key?, value?);
        let operator = written.operator;
        let is_positive =
            matches!(operator, Operator::Equals | Operator::AnyIn | Operator::AllIn | Operator::In);
        let as_pattern = match purpose {
            Purpose::Permission => !is_positive,
            _ if self.setting.phase == Phase::Validate => is_positive,
            _ => !matches!(operator, Operator::Equals | Operator::NotEquals),
        };
        let reads = [&written.key, &written.value].map(reads_of);
        let null = purpose != Purpose::Denial;
        let unset = Unset { null, empty: null || has_empty_default(&reads) };
        let is_looked_up = operator != Operator::NotEquals && self.reads_lookup(&reads[1]);
        self.clue(&key, value.as_constant().map(near).unwrap_or_default());
        self.clue(&value, key.as_constant().map(near).unwrap_or_default());
        let holds = self.holds(&key, &value, Reading { operator, as_pattern, unset, is_looked_up })?;
        Ok(after(&demands, holds))
    }

    fn holds(&mut self, key: &Operand, value: &Operand, reading: Reading) -> Translated {
        if let Form::Choice(it) = &key.form {
            return Ok(Cel::choose(
                &it.0,
                &self.holds(&it.1, value, reading)?,
                &self.holds(&it.2, value, reading)?,
            ));
        }
        if let Form::Choice(it) = &value.form {
            return Ok(Cel::choose(
                &it.0,
                &self.holds(key, &it.1, reading)?,
                &self.holds(key, &it.2, reading)?,
            ));
        }
        if key.present.truth().is_none() {
            let (absent, there) =
                (self.holds(&Operand::null(), value, reading)?, self.holds(&key.assumed(), value, reading)?);
            return Ok(unless_implied(key, &there, &absent, reading));
        }
        if value.present.truth().is_none() {
            let (absent, there) =
                (self.holds(key, &Operand::null(), reading)?, self.holds(key, &value.assumed(), reading)?);
            return Ok(Cel::choose(&value.present, &there, &absent));
        }
        let (key_is_null, value_is_null) = (key.present.is(false), value.present.is(false));
        let is_unconfigured = value_is_null && reading.is_looked_up;
        let unset = if is_unconfigured { Unset { null: true, empty: true } } else { reading.unset };
        let of_constants = |key: &Json, value: &Json| {
            holds_of_constants(key, reading.operator, value, unset).map_or_else(error, Cel::from)
        };
        match (key.as_constant(), value.as_constant()) {
            (Some(key), Some(value)) => return Ok(of_constants(key, value)),
            (None, Some(value)) if key.shape == Shape::Bool => {
                return Ok(Cel::choose(
                    &key.cel,
                    &of_constants(&true.into(), value),
                    &of_constants(&false.into(), value),
                ));
            }
            _ => {}
        }
        let ordering = |this: &mut Self, operator, is_timed| match key_is_null || value_is_null {
            true => Ok(if unset.null { false.into() } else { error() }),
            false => this.order(key, operator, value, is_timed, unset),
        };
        match reading.operator {
            Operator::Equals => self.equals(key, value, reading.as_pattern),
            _ if unset.null && key_is_null => Ok(false.into()),
            Operator::NotEquals => Ok(self.equals(key, value, reading.as_pattern)?.not()),
            Operator::GreaterThanOrEquals => ordering(self, ">=", false),
            Operator::GreaterThan => ordering(self, ">", false),
            Operator::LessThanOrEquals => ordering(self, "<=", false),
            Operator::LessThan => ordering(self, "<", false),
            Operator::DurationGreaterThanOrEquals => ordering(self, ">=", true),
            Operator::DurationGreaterThan => ordering(self, ">", true),
            Operator::DurationLessThanOrEquals => ordering(self, "<=", true),
            Operator::DurationLessThan => ordering(self, "<", true),
            _ if unset.null && value_is_null => Ok(false.into()),
            _ => self.membership(key, value, reading),
        }
    }
}

/// A question about the elements of an absent list has the answer for an empty one, which the loops already give.
fn unless_implied(key: &Operand, there: &Cel, absent: &Cel, reading: Reading) -> Cel {
    let of_none = match reading.operator {
        Operator::AnyIn | Operator::AnyNotIn | Operator::NotIn => Some(false),
        Operator::AllIn | Operator::In | Operator::AllNotIn => Some(true),
        _ => None,
    };
    let is_implied = matches!(key.form, Form::Elements(_)) && of_none.is_some() && absent.truth() == of_none;
    if is_implied { there.clone() } else { Cel::choose(&key.present, there, absent) }
}

/// The values on either side of a constant that a policy compares with.
pub(super) fn near(json: &Json) -> Vec<Json> {
    let text = json.as_str().map_or_else(|| json.to_string(), String::from);
    let (digits, unit) = text
        .split_at_checked(text.find(|it: char| !it.is_ascii_digit()).unwrap_or(text.len()))
        .unwrap_or_default();
    match (json, digits.parse::<i64>()) {
        (Json::Array(items), _) => {
            items.iter().flat_map(near).chain(items.is_empty().then(|| json.clone())).collect()
        }
        (_, Ok(number)) if unit.is_empty() => {
            vec![json.clone(), json!(number.saturating_add(1)), json!(number - 1)]
        }
        (Json::String(_), Ok(number)) if !has_wildcard(unit) => {
            [number, number.saturating_add(1), (number - 1).max(0)]
                .map(|it| format!("{it}{unit}").into())
                .into()
        }
        (Json::String(text), _) if has_wildcard(text) => {
            vec![
                example_of(text).into(),
                text.replace('*', "").replace('?', "x").into(),
                format!("y{}y", example_of(text)).into(),
            ]
        }
        (Json::String(text), _) => vec![json.clone(), format!("{text}x").into()],
        _ => vec![json.clone()],
    }
}
