//! The leaves of a pattern: values, wildcards, comparisons and ranges, joined by `|` and `&`.

use std::cmp::Ordering;

use bumpalo::Bump;

use crate::text::go_format::{Fixed, Scientific};
use crate::text::{Quantity, duration, equal, wildcard};
use crate::value::{ArenaString, ArenaVec, Value};

pub struct Scalar<'a> {
    pub written: Value<'a>,
    /// The pattern is `*`, which any value that is present fits.
    pub is_anything: bool,
    /// For a string: one of these must hold, with all of its terms.
    pub alternatives: &'a [&'a [Term<'a>]],
}

pub enum Term<'a> {
    Compare(Operator, Operand<'a>),
    Within(Operand<'a>, Operand<'a>),
    Outside(Operand<'a>, Operand<'a>),
}

#[derive(Clone, Copy)]
pub enum Operator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

/// Text, with each other reading that it has.
pub struct Operand<'a> {
    pub text: &'a str,
    has_wildcard: bool,
    /// It holds a `*` or `?` that is plain text.
    has_mask: bool,
    pub duration: Option<i64>,
    pub quantity: Option<Quantity>,
}

pub fn scalar_matches(pattern: Value<'_>, value: Value<'_>, arena: &Bump) -> bool {
    Scalar::compile(pattern, arena).matches(value, arena)
}

/// Whether `text` has the form `1-10` or `1Gi-2Gi`.
pub fn is_range(text: &str) -> bool {
    range(text, "-").is_some()
}

impl<'a> Scalar<'a> {
    pub fn compile(written: Value<'a>, arena: &'a Bump) -> Self {
        let terms = |alternative: &'a str| {
            let terms = alternative.split('&').map(|term| Term::parse(term.trim_matches(' ')));
            ArenaVec::from_iter_in(terms, arena).into_bump_slice()
        };
        let alternatives = written.as_str().into_iter().flat_map(|text| text.split('|')).map(terms);
        let alternatives = ArenaVec::from_iter_in(alternatives, arena).into_bump_slice();
        Self { written, is_anything: written.as_str() == Some("*"), alternatives }
    }

    pub(super) fn matches(&self, value: Value<'_>, arena: &Bump) -> bool {
        match (self.written, value) {
            (Value::String(pattern), Value::String(text)) if equal(pattern, text) => true,
            (Value::String(_), _) => {
                self.alternatives.iter().any(|terms| terms.iter().all(|term| term.holds(value, arena)))
            }
            (Value::Int(_) | Value::Float(_), Value::String(text)) => {
                text.parse().ok() == self.written.as_f64()
            }
            (Value::Null, _) => {
                matches!(value, Value::Null | Value::Bool(false) | Value::String(""))
                    || value == Value::Int(0)
            }
            (written, _) => written == value,
        }
    }
}

impl<'a> Term<'a> {
    fn parse(text: &'a str) -> Self {
        const PREFIXES: [(&str, Operator); 5] = [
            (">=", Operator::GreaterOrEqual),
            ("<=", Operator::LessOrEqual),
            (">", Operator::Greater),
            ("<", Operator::Less),
            ("!", Operator::NotEqual),
        ];
        for (prefix, operator) in PREFIXES {
            if let Some(operand) = text.strip_prefix(prefix).filter(|_| text.len() > 1) {
                return Self::Compare(operator, Operand::new(operand));
            }
        }
        if let Some((low, high)) = range(text, "!-") {
            return Self::Outside(Operand::new(low), Operand::new(high));
        }
        match range(text, "-") {
            Some((low, high)) => Self::Within(Operand::new(low), Operand::new(high)),
            None => Self::Compare(Operator::Equal, Operand::new(text)),
        }
    }

    fn holds(&self, value: Value<'_>, arena: &Bump) -> bool {
        let is = |operator, operand: &Operand<'_>| operand.compare(value, operator, arena);
        match self {
            Self::Compare(operator, operand) => is(*operator, operand),
            Self::Within(low, high) => is(Operator::GreaterOrEqual, low) && is(Operator::LessOrEqual, high),
            Self::Outside(low, high) => is(Operator::Less, low) || is(Operator::Greater, high),
        }
    }
}

fn range<'t>(text: &'t str, separator: &str) -> Option<(&'t str, &'t str)> {
    let (low, _) = text.split_at_checked(endpoint_length(text)?)?;
    let high = text.strip_prefix(low)?.strip_prefix(separator)?;
    (endpoint_length(high)? == high.len()).then_some((low, high))
}

/// The length of the signed number, with its unit, that `text` starts with.
fn endpoint_length(text: &str) -> Option<usize> {
    fn digits(text: &str) -> Option<&str> {
        let rest = text.trim_start_matches(|character: char| character.is_ascii_digit());
        (rest.len() < text.len()).then_some(rest)
    }
    let rest = digits(text.strip_prefix(['-', '+']).unwrap_or(text))?;
    let rest = rest.strip_prefix('.').and_then(digits).unwrap_or(rest);
    Some(text.len() - rest.trim_start_matches(|character: char| character.is_ascii_alphabetic()).len())
}

impl Operator {
    fn accepts(self, ordering: Ordering) -> bool {
        match self {
            Self::Equal => ordering.is_eq(),
            Self::NotEqual => ordering.is_ne(),
            Self::Less => ordering.is_lt(),
            Self::LessOrEqual => ordering.is_le(),
            Self::Greater => ordering.is_gt(),
            Self::GreaterOrEqual => ordering.is_ge(),
        }
    }
}

impl<'a> Operand<'a> {
    fn new(text: &'a str) -> Self {
        let text = text.trim();
        let (duration, quantity) = (duration::parse(text), Quantity::parse(text));
        Self {
            text,
            has_wildcard: wildcard::has_wildcard(text),
            has_mask: wildcard::has_mask(text),
            duration,
            quantity,
        }
    }

    /// Compares as durations, else as quantities, else as text.
    fn compare(&self, value: Value<'_>, operator: Operator, arena: &Bump) -> bool {
        if let Some(ordering) = self.measure(value, arena) {
            return operator.accepts(ordering);
        }
        let mut digits = itoa::Buffer::new();
        let text = match value {
            Value::String(text) => text,
            Value::Bool(truth) => {
                if truth {
                    "true"
                } else {
                    "false"
                }
            }
            Value::Int(number) => digits.format(number),
            Value::Float(number) => bumpalo::format!(in arena, "{}", Scientific(number)).into_bump_str(),
            _ => return false,
        };
        let masked = || ArenaString::from_iter_in(text.chars().map(wildcard::masked), arena).into_bump_str();
        let text = if self.has_mask { masked() } else { text };
        let is_equal =
            if self.has_wildcard { wildcard::matches(self.text, text) } else { equal(self.text, text) };
        match operator {
            Operator::Equal => is_equal,
            Operator::NotEqual => !is_equal,
            _ => false,
        }
    }

    fn measure(&self, value: Value<'_>, arena: &Bump) -> Option<Ordering> {
        if self.duration.is_none() && self.quantity.is_none() {
            return None;
        }
        let mut digits = itoa::Buffer::new();
        let text = match value {
            Value::Null => "0",
            Value::String(text) => text,
            Value::Int(number) => digits.format(number),
            Value::Float(number) => bumpalo::format!(in arena, "{}", Fixed(number)).into_bump_str(),
            _ => return None,
        };
        let as_durations = self.duration.and_then(|limit| Some(duration::parse(text)?.cmp(&limit)));
        as_durations.or_else(|| Some(Quantity::parse(text)?.cmp(self.quantity.as_ref()?)))
    }
}
