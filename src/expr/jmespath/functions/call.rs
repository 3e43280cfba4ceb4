//! One call of a function: its checked arguments, and the means to build its result.

use std::fmt::{self, Display, Write};

use super::Type;
use crate::expr::jmespath::node::{CallSite, Node};
use crate::expr::weight::BYTES_PER_FUEL;
use crate::expr::{Eval, Fault, Runtime, metered};
use crate::value::{ArenaVec, Value};

/// Above this, a float no longer holds every whole number.
const MAX_EXACT: f64 = (1_u64 << 53) as f64;

pub(super) struct Call<'a, 'r> {
    pub site: &'a CallSite,
    /// They have the types of the function's signature, less the `&expression`.
    pub arguments: &'a [Value<'a>],
    pub rt: &'r Runtime<'a>,
}

impl CallSite {
    /// Checks the arguments, pays for one pass over each, and runs the function.
    pub(in crate::expr::jmespath) fn call<'a>(
        &'a self,
        arguments: &'a [Value<'a>],
        rt: &Runtime<'a>,
    ) -> Eval<'a> {
        let call = Call { site: self, arguments, rt };
        let parameters =
            (1..).zip(self.function.parameter_types()).filter(|(_, wanted)| *wanted != Type::Expression);
        for (&argument, (position, wanted)) in arguments.iter().zip(parameters) {
            if !self.function.pays_itself {
                call.pay_for(argument)?;
            }
            if !wanted.accepts(argument) {
                if argument.is_null() && rt.forgives_absence() && self.reads_nothing(arguments) {
                    return Ok(Value::Null);
                }
                let found = argument.type_name();
                return Err(call.error(format_args!("argument #{position} must be {wanted}, not {found}")));
            }
        }
        (self.function.body)(&call)
    }

    /// Whether each argument is absent or a literal, so that a null result hides nothing.
    fn reads_nothing(&self, arguments: &[Value<'_>]) -> bool {
        self.arguments
            .iter()
            .zip(arguments)
            .all(|(node, value)| value.is_null() || matches!(node, Node::Literal(_) | Node::Hole(_)))
    }
}

impl<'a> Call<'a, '_> {
    /// Pays for one pass over `argument`.
    #[inline]
    pub fn pay_for(&self, argument: Value<'_>) -> Eval<'a, ()> {
        Ok(self.rt.spend(match argument {
            Value::String(text) => text.len() / BYTES_PER_FUEL,
            Value::Array(items) => items.len(),
            Value::Object(object) => object.len(),
            _ => 0,
        })?)
    }

    /// The result of `compute` on the first argument and a second text, kept if the first is part of a cached object.
    pub fn derive(&self, compute: fn(&Self) -> Eval<'a>) -> Eval<'a> {
        self.rt.derive(self.value(0), (self.site.function.name, self.text(1)), || {
            self.arguments.iter().try_for_each(|&argument| self.pay_for(argument))?;
            compute(self)
        })
    }

    pub fn value(&self, index: usize) -> Value<'a> {
        self.arguments.get(index).copied().unwrap_or_default()
    }

    pub fn text(&self, index: usize) -> &'a str {
        self.value(index).text()
    }

    pub fn number(&self, index: usize) -> f64 {
        self.value(index).as_f64().unwrap_or_default()
    }

    pub fn items(&self, index: usize) -> &'a [Value<'a>] {
        self.value(index).items()
    }

    /// A string, number or boolean as text.
    pub fn scalar_text(&self, value: Value<'a>) -> Eval<'a, &'a str> {
        match (value, value.as_f64()) {
            (Value::String(text), _) => Ok(text),
            (Value::Bool(truth), _) => Ok(if truth { "true" } else { "false" }),
            (Value::Int(number), _) => Ok(self.rt.text(format_args!("{number}"))),
            (_, Some(number)) => Ok(self.rt.text(format_args!("{number}"))),
            _ => Err(self.error(format_args!("{} cannot be used as a string", value.type_name()))),
        }
    }

    /// Applies the call's `&expression`.
    pub fn apply(&self, value: Value<'a>) -> Eval<'a> {
        self.site.reference.as_ref().map_or(Ok(value), |node| node.or_null(value, self.rt))
    }

    #[cold]
    pub fn error(&self, reason: impl Display) -> Fault<'a> {
        self.rt.error(format_args!("JMESPath function '{}': {reason}", self.site.function.name))
    }

    /// Puts the function's name to an error from code that CEL shares.
    pub fn attributed<T>(&self, result: Eval<'a, T>) -> Eval<'a, T> {
        result.map_err(|fault| if let Fault::Error(reason) = fault { self.error(reason) } else { fault })
    }

    /// A string result whose size the arguments bound.
    pub fn display(&self, result: impl Display) -> Eval<'a> {
        Ok(Value::String(self.rt.text(format_args!("{result}"))))
    }

    /// A string result of any size, paid for as it grows.
    pub fn write(&self, write: impl FnOnce(&mut dyn Write) -> fmt::Result) -> Eval<'a> {
        metered::write(self.rt, write).map(Value::String)
    }

    /// An array result, paid for as it grows.
    pub fn array(&self, items: impl IntoIterator<Item = Value<'a>>) -> Eval<'a> {
        let items = items.into_iter();
        let mut array = ArenaVec::with_capacity_in(items.size_hint().0.max(8), self.rt.arena());
        for item in items {
            self.rt.spend(1)?;
            array.push(item);
        }
        Ok(Value::Array(array.into_bump_slice()))
    }
}

/// JMESPath has one kind of number; a whole one is kept as an integer.
pub(super) fn number<'a>(number: f64) -> Value<'a> {
    if number.fract() == 0.0 && number.abs() <= MAX_EXACT {
        Value::Int(number as i64)
    } else {
        Value::Float(number)
    }
}
