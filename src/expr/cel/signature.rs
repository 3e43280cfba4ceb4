//! Function signatures, read from the notation in which the libraries declare them.
//!
//! `math.abs(int): int` is a function and `string::split(string): list<string>` a method. `T` is any
//! type, the same throughout. `regex` is a string that is compiled ahead when it is constant. A last
//! parameter that ends in `?` may be left out. A trailing `for N in int double` repeats the signature
//! for each of those types.

use super::{Kind, Type};

/// No function takes more, the receiver included.
pub const MAX_ARGUMENTS: usize = 4;

#[derive(Clone, Debug)]
pub struct Signature {
    pub name: &'static str,
    pub is_method: bool,
    /// A method's receiver comes first.
    pub parameters: Vec<Type>,
    pub result: Type,
    /// Which parameter is a regular expression.
    pub regex: Option<usize>,
}

impl Signature {
    /// The signatures that `declaration` stands for, or `None` if it is malformed.
    pub fn parse(declaration: &'static str) -> Option<Vec<Self>> {
        let (text, variants) = declaration.split_once(" for N in ").unwrap_or((declaration, "dyn"));
        let mut all: Vec<_> =
            variants.split(' ').map(|variant| Self::parse_one(text, variant)).collect::<Option<_>>()?;
        if text.contains("?)") {
            let mut shorter = all.clone();
            shorter.iter_mut().for_each(|signature| drop(signature.parameters.pop()));
            all.append(&mut shorter);
        }
        Some(all)
    }

    fn parse_one(text: &'static str, variant: &str) -> Option<Self> {
        let (head, rest) = text.split_once('(')?;
        let (list, result) = rest.split_once("): ")?;
        let (receiver, name) = head.split_once("::").map_or((None, head), |(left, name)| (Some(left), name));
        let written: Vec<_> =
            receiver.into_iter().chain(list.split(", ").filter(|item| !item.is_empty())).collect();
        let parameters = written
            .iter()
            .map(|item| parse_type(item.trim_end_matches('?'), variant))
            .collect::<Option<Vec<_>>>()?;
        (parameters.len() <= MAX_ARGUMENTS).then_some(Self {
            name,
            is_method: receiver.is_some(),
            parameters,
            result: parse_type(result, variant)?,
            regex: written.iter().position(|item| *item == "regex"),
        })
    }

    /// The type of the result, if arguments of these types may be passed.
    pub fn apply(&self, arguments: &[&Type]) -> Option<Type> {
        let mut bound = None;
        let mut pairs = self.parameters.iter().zip(arguments);
        let accepted = arguments.len() == self.parameters.len()
            && pairs.all(|(parameter, argument)| unify(parameter, argument, &mut bound));
        accepted.then(|| substitute(&self.result, &bound.unwrap_or(Type::Dyn)))
    }
}

fn parse_type(text: &str, variant: &str) -> Option<Type> {
    let inner = |text| parse_type(text, variant);
    let Some((container, contents)) = text.split_once('<') else {
        return match text {
            "dyn" => Some(Type::Dyn),
            "T" => Some(Type::Parameter),
            "N" => parse_type(variant, ""),
            "regex" => Some(Type::STRING),
            "list" => Some(Type::list(Type::Dyn)),
            "map" => Some(Type::map(Type::Dyn, Type::Dyn)),
            _ => Kind::in_signature(text).map(Type::Plain),
        };
    };
    let contents = contents.strip_suffix('>')?;
    match container {
        "list" => inner(contents).map(Type::list),
        "optional" => inner(contents).map(Type::optional),
        "map" => {
            contents.split_once(',').and_then(|(key, value)| Some(Type::map(inner(key)?, inner(value)?)))
        }
        _ => None,
    }
}

fn unify(parameter: &Type, argument: &Type, bound: &mut Option<Type>) -> bool {
    match (parameter, argument) {
        (Type::Parameter, _) => {
            let agrees = bound.as_ref().is_none_or(|earlier| earlier.fits(argument));
            *bound = Some(bound.as_ref().map_or_else(|| argument.clone(), |earlier| earlier.join(argument)));
            agrees
        }
        (Type::List(inner) | Type::Optional(inner), Type::Dyn) => unify(inner, argument, bound),
        (Type::List(inner), Type::List(given)) | (Type::Optional(inner), Type::Optional(given)) => {
            unify(inner, given, bound)
        }
        _ => parameter.fits(argument),
    }
}

fn substitute(result: &Type, bound: &Type) -> Type {
    match result {
        Type::Parameter => bound.clone(),
        Type::List(element) => Type::list(substitute(element, bound)),
        Type::Optional(inner) => Type::optional(substitute(inner, bound)),
        other => other.clone(),
    }
}
