//! The catalogue of functions: JMESPath's own, and Kyverno's by subject.

mod addresses;
mod arithmetic;
mod call;
mod collections;
mod encoding;
mod matching;
mod secrets;
mod standard;
mod strings;
mod time;
mod versions;

use std::fmt;

use self::call::Call;
use crate::expr::Eval;
use crate::value::Value;

const KYVERNO: &[&[Function]] = &[
    addresses::FUNCTIONS,
    arithmetic::FUNCTIONS,
    collections::FUNCTIONS,
    encoding::FUNCTIONS,
    matching::FUNCTIONS,
    secrets::FUNCTIONS,
    strings::FUNCTIONS,
    time::FUNCTIONS,
    versions::FUNCTIONS,
];

type Body = for<'a> fn(&Call<'a, '_>) -> Eval<'a>;

#[derive(Debug)]
pub struct Function {
    pub name: &'static str,
    /// What it does, in a line. Empty for the functions of standard JMESPath.
    pub note: &'static str,
    parameters: &'static [Type],
    /// Whether the last parameter may repeat.
    variadic: bool,
    /// The body pays for reading its arguments, since a kept result may spare it that.
    pays_itself: bool,
    result: Type,
    body: Body,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Type {
    Any,
    Bool,
    Number,
    Text,
    /// A string that is compiled ahead where it is a literal.
    Regex,
    Array,
    Numbers,
    Texts,
    Object,
    Expression,
    OneOf(&'static [Type]),
}

impl Function {
    const fn new(name: &'static str, parameters: &'static [Type], result: Type, body: Body) -> Self {
        Self { name, note: "", parameters, variadic: false, pays_itself: false, result, body }
    }

    const fn note(self, note: &'static str) -> Self {
        Self { note, ..self }
    }

    const fn variadic(self) -> Self {
        Self { variadic: true, ..self }
    }

    const fn paying_itself(self) -> Self {
        Self { pays_itself: true, ..self }
    }

    /// The functions that Kyverno adds to JMESPath.
    pub fn extensions() -> impl Iterator<Item = &'static Self> {
        KYVERNO.iter().copied().flatten()
    }

    fn all() -> impl Iterator<Item = &'static Self> {
        standard::FUNCTIONS.iter().chain(Self::extensions())
    }

    /// The function called `name`, or an error that suggests the nearest one.
    pub fn named(name: &str) -> Result<&'static Self, String> {
        Self::all().find(|function| function.name == name).ok_or_else(|| {
            let distances =
                Self::all().map(|function| (strsim::osa_distance(name, function.name), function.name));
            match distances.min().filter(|(distance, near)| *distance <= near.len().div_ceil(3)) {
                Some((_, near)) => format!("unknown function {name} (did you mean {near}?)"),
                None => format!("unknown function {name}"),
            }
        })
    }

    pub(super) fn resolve(name: &str, arguments: usize) -> Result<&'static Self, String> {
        let function = Self::named(name)?;
        let wanted = function.parameters.len();
        if arguments == wanted || (function.variadic && arguments > wanted) {
            return Ok(function);
        }
        Err(format!("wrong number of arguments: {arguments} given to {function}"))
    }

    /// The type of each argument in turn; endless if the function is variadic.
    pub(super) fn parameter_types(&self) -> impl Iterator<Item = Type> {
        let repeated = self.parameters.last().filter(|_| self.variadic);
        self.parameters.iter().chain(repeated.into_iter().cycle()).copied()
    }
}

/// The signature: `split(string, string) array[string]`.
impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}(", self.name)?;
        write_types(f, self.parameters, ", ")?;
        write!(f, "{}) {}", if self.variadic { ", ..." } else { "" }, self.result)
    }
}

impl Type {
    fn accepts(self, value: Value<'_>) -> bool {
        match (self, value) {
            (Self::Any, _)
            | (Self::Bool, Value::Bool(_))
            | (Self::Number, Value::Int(_) | Value::Float(_))
            | (Self::Text | Self::Regex, Value::String(_))
            | (Self::Array, Value::Array(_))
            | (Self::Object, Value::Object(_)) => true,
            (Self::Numbers, Value::Array(items)) => items.iter().all(|&item| Self::Number.accepts(item)),
            (Self::Texts, Value::Array(items)) => items.iter().all(|&item| Self::Text.accepts(item)),
            (Self::OneOf(types), _) => types.iter().any(|choice| choice.accepts(value)),
            _ => false,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Any => "any",
            Self::Bool => "bool",
            Self::Number => "number",
            Self::Text | Self::Regex => "string",
            Self::Array => "array",
            Self::Numbers => "array[number]",
            Self::Texts => "array[string]",
            Self::Object => "object",
            Self::Expression => "&expression",
            Self::OneOf(types) => return write_types(f, types, "|"),
        })
    }
}

fn write_types(f: &mut fmt::Formatter<'_>, types: &[Type], separator: &str) -> fmt::Result {
    let separators = std::iter::once("").chain(std::iter::repeat(separator));
    types.iter().zip(separators).try_for_each(|(each, before)| write!(f, "{before}{each}"))
}
