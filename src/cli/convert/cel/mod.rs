//! Builds CEL text. Constants are folded and negations are pushed inwards, so that the result reads as if a person
//! had written it.

mod source;
mod wildcards;

pub use self::source::{mentions, renamed, runs};
use std::fmt::{self, Display, Write};

use serde_json::Value as Json;

/// How tightly an expression binds.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Level {
    Choice,
    Or,
    And,
    Relation,
    Sum,
    Unary,
    Member,
}

#[derive(Clone, Debug, PartialEq)]
struct Spelling {
    text: String,
    level: Level,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Cel {
    spelling: Spelling,
    /// Its negation, where that has a better spelling than `!(…)`.
    opposite: Option<Spelling>,
    /// Whether a valid object can make it an error.
    pub raises: bool,
}

impl Display for Cel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}

impl From<bool> for Cel {
    fn from(truth: bool) -> Self {
        Self::atom(truth).opposed_to(Self::atom(!truth))
    }
}

impl Cel {
    fn new(text: String, level: Level, parts: &[&Self]) -> Self {
        Self { spelling: Spelling { text, level }, opposite: None, raises: parts.iter().any(|it| it.raises) }
    }

    /// A name, a literal or anything else that needs no parentheses.
    pub fn atom(text: impl Display) -> Self {
        Self::new(text.to_string(), Level::Member, &[])
    }

    /// An expression of unknown form.
    pub fn written(text: &str) -> Self {
        // A comment would swallow a parenthesis on its line.
        let end = if text.contains("//") { "\n" } else { "" };
        Self::new(format!("{}{end}", text.trim()), Level::Choice, &[])
    }

    pub fn string(text: &str) -> Self {
        let mut literal = String::from('\'');
        for character in text.chars() {
            match character {
                '\'' | '\\' => literal.extend(['\\', character]),
                '\n' => literal.push_str("\\n"),
                _ if character.is_control() || matches!(character, '\u{2028}' | '\u{2029}' | '\u{feff}') => {
                    _ = write!(literal, "\\u{:04x}", u32::from(character));
                }
                _ => literal.push(character),
            }
        }
        Self::atom(literal + "'")
    }

    pub fn json(json: &Json) -> Self {
        match json {
            Json::String(text) => Self::string(text),
            Json::Bool(truth) => (*truth).into(),
            Json::Array(items) => Self::mixed_list(items.iter().map(Self::json).collect()),
            Json::Object(members) => {
                Self::map(members.iter().map(|(key, it)| (Self::string(key), Self::json(it))).collect())
            }
            other => Self::atom(other),
        }
    }

    /// Of elements that have one type.
    pub fn list(items: &[Self]) -> Self {
        Self::new(format!("[{}]", joined(items)), Level::Member, &Vec::from_iter(items))
    }

    pub fn strings<T: AsRef<str>>(texts: &[T]) -> Self {
        Self::list(&Vec::from_iter(texts.iter().map(|it| Self::string(it.as_ref()))))
    }

    pub fn mixed_list(items: Vec<Self>) -> Self {
        Self::list(&alike(items))
    }

    pub fn map(members: Vec<(Self, Self)>) -> Self {
        let (keys, values): (Vec<_>, Vec<_>) = members.into_iter().unzip();
        let (keys, values) = (alike(keys), alike(values));
        let entries = keys
            .iter()
            .zip(&values)
            .map(|(key, value)| Self::atom(format!("{}: {value}", key.at(Level::Or))));
        let parts = Vec::from_iter(keys.iter().chain(&values));
        Self::new(format!("{{{}}}", joined(&Vec::from_iter(entries))), Level::Member, &parts)
    }

    pub fn text(&self) -> &str {
        &self.spelling.text
    }

    pub fn truth(&self) -> Option<bool> {
        self.text().parse().ok()
    }

    pub fn is(&self, truth: bool) -> bool {
        self.truth() == Some(truth)
    }

    pub fn is_string(&self) -> bool {
        self.spelling.level == Level::Member && self.text().starts_with('\'') && self.text().ends_with('\'')
    }

    pub fn raising(self, raises: bool) -> Self {
        Self { raises: self.raises || raises, ..self }
    }

    /// For use where something else has shown that it is no error.
    pub fn guarded(self) -> Self {
        Self { raises: false, ..self }
    }

    fn opposed_to(self, opposite: Self) -> Self {
        Self { opposite: Some(opposite.spelling), ..self }
    }

    fn at(&self, level: Level) -> String {
        if self.spelling.level < level { format!("({self})") } else { self.to_string() }
    }

    /// Appends a selection, such as `.name`.
    pub fn then(&self, suffix: impl Display) -> Self {
        Self::new(format!("{}{suffix}", self.at(Level::Member)), Level::Member, &[self])
    }

    pub fn index(&self, key: &Self) -> Self {
        self.then(format_args!("[{key}]")).raising(key.raises)
    }

    pub fn call(name: &str, arguments: &[Self]) -> Self {
        Self::new(format!("{name}({})", joined(arguments)), Level::Member, &Vec::from_iter(arguments))
    }

    pub fn method(&self, name: &str, arguments: &[Self]) -> Self {
        let call = Self::call(name, arguments);
        self.then(format_args!(".{call}")).raising(call.raises)
    }

    pub fn wrapped(&self, function: &str) -> Self {
        Self::call(function, std::slice::from_ref(self))
    }

    pub fn matches(&self, regex: &str) -> Self {
        self.method("matches", &[Self::string(regex)])
    }

    pub fn not(&self) -> Self {
        let plain = || Spelling { text: format!("!{}", self.at(Level::Member)), level: Level::Unary };
        let spelling = self.opposite.clone().unwrap_or_else(plain);
        Self { spelling, opposite: Some(self.spelling.clone()), raises: self.raises }
    }

    pub fn compare(&self, operator: &str, other: &Self) -> Self {
        let spell = |operator| {
            Self::new(
                format!("{} {operator} {}", self.at(Level::Sum), other.at(Level::Sum)),
                Level::Relation,
                &[self, other],
            )
        };
        let pairs = [("==", "!="), ("<", ">="), (">", "<=")];
        match pairs
            .into_iter()
            .flat_map(|(one, other)| [(one, other), (other, one)])
            .find(|it| it.0 == operator)
        {
            Some((_, opposite)) => spell(operator).opposed_to(spell(opposite)),
            None => spell(operator),
        }
    }

    pub fn equals(&self, other: &Self) -> Self {
        self.compare("==", other)
    }

    pub fn is_among<T: AsRef<str>>(&self, texts: &[T]) -> Self {
        match texts {
            [] => false.into(),
            [only] => self.equals(&Self::string(only.as_ref())),
            _ => self.compare("in", &Self::strings(texts)),
        }
    }

    pub fn plus(&self, other: &Self) -> Self {
        Self::new(format!("{} + {}", self.at(Level::Sum), other.at(Level::Sum)), Level::Sum, &[self, other])
    }

    pub fn arithmetic(&self, operator: char, other: &Self) -> Self {
        Self::new(
            format!("{} {operator} {}", self.at(Level::Unary), other.at(Level::Unary)),
            Level::Sum,
            &[self, other],
        )
    }

    pub fn and(&self, other: &Self) -> Self {
        match (self.truth(), other.truth()) {
            (Some(false), _) | (_, Some(true)) => self.clone(),
            (Some(true), _) | (_, Some(false)) => other.clone(),
            _ if self.text() == other.text() => self.clone(),
            _ => self.joined("&&", Level::And, other).opposed_to(self.not().joined(
                "||",
                Level::Or,
                &other.not(),
            )),
        }
    }

    pub fn or(&self, other: &Self) -> Self {
        self.not().and(&other.not()).not()
    }

    fn joined(&self, operator: &str, level: Level, other: &Self) -> Self {
        // Few readers are sure that `&&` binds tighter than `||`.
        let spell =
            |it: &Self| if it.spelling.level == level { it.to_string() } else { it.at(Level::Relation) };
        Self::new(format!("{} {operator} {}", spell(self), spell(other)), level, &[self, other])
    }

    /// As [`Self::and`], but an error on the left stands. CEL's `&&` would drop it where the right is false.
    pub fn and_then(&self, other: &Self) -> Self {
        if self.raises && !other.is(true) {
            Self::choose(self, other, &false.into())
        } else {
            self.and(other)
        }
    }

    pub fn or_else(&self, other: &Self) -> Self {
        self.not().and_then(&other.not()).not()
    }

    pub fn all_of(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().fold(true.into(), |all: Self, part| all.and(&part))
    }

    pub fn any_of(parts: impl IntoIterator<Item = Self>) -> Self {
        parts.into_iter().fold(false.into(), |any: Self, part| any.or(&part))
    }

    pub fn choose(condition: &Self, then: &Self, otherwise: &Self) -> Self {
        let spell = |then: &Self, otherwise: &Self| {
            let (condition, then, otherwise) =
                match condition.text().starts_with('!') && condition.spelling.level == Level::Unary {
                    true => (&condition.not(), otherwise, then),
                    false => (condition, then, otherwise),
                };
            let text = format!("{} ? {} : {otherwise}", condition.at(Level::Or), then.at(Level::Or));
            Self::new(text, Level::Choice, &[condition, then, otherwise])
        };
        match (condition.truth(), then.truth(), otherwise.truth()) {
            (Some(true), ..) => then.clone(),
            (Some(false), ..) => otherwise.clone(),
            (_, Some(true), Some(false)) => condition.clone(),
            (_, Some(false), Some(true)) => condition.not(),
            _ if condition.raises => spell(then, otherwise).opposed_to(spell(&then.not(), &otherwise.not())),
            _ if then.text() == otherwise.text() => then.clone(),
            (_, _, Some(false)) => condition.and(then),
            (_, _, Some(true)) => condition.not().or(then),
            (_, Some(false), _) => condition.not().and(otherwise),
            (_, Some(true), _) => condition.or(otherwise),
            _ => spell(then, otherwise).opposed_to(spell(&then.not(), &otherwise.not())),
        }
    }

    /// Whether `body` holds for an element of this list, or a key of this map.
    pub fn exists(&self, variable: &str, body: &Self) -> Self {
        if body.is(false) && !self.raises {
            return false.into();
        }
        let sought = body
            .text()
            .strip_suffix(&format!(" == {variable}"))
            .or(body.text().strip_prefix(&format!("{variable} == ")));
        if let Some(sought) =
            sought.filter(|it| body.spelling.level == Level::Relation && !mentions(it, variable))
        {
            return Self::atom(sought).raising(body.raises).compare("in", self);
        }
        let spell = |name, body: &Self| self.method(name, &[Self::atom(variable), body.clone()]);
        spell("exists", body).opposed_to(spell("all", &body.not()))
    }
}

fn joined(parts: &[Cel]) -> String {
    Vec::from_iter(parts.iter().map(Cel::text)).join(", ")
}

/// Kubernetes and Kyverno refuse a literal whose elements differ in type.
fn alike(items: Vec<Cel>) -> Vec<Cel> {
    let are_alike = items.len() < 2
        || items.iter().all(Cel::is_string)
        || items.iter().all(|it| it.text().parse::<i64>().is_ok());
    if are_alike { items } else { items.iter().map(|it| it.wrapped("dyn")).collect() }
}
