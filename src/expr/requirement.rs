//! What an input must have for a condition to hold, as far as that can be told without running the condition.

use crate::text::Wildcard;

/// It is necessary and need not be sufficient, so whatever is not understood is [`Requirement::NONE`].
#[derive(Clone, Debug, PartialEq)]
pub enum Requirement {
    /// The text at a path of fields is `text`, or begins with it.
    Text {
        path: Box<[Box<str>]>,
        text: Box<str>,
        is_prefix: bool,
    },
    Any(Vec<Requirement>),
    All(Vec<Requirement>),
}

impl Requirement {
    pub const NONE: Self = Self::All(Vec::new());

    /// The empty text is no requirement, because an absent field often stands for it.
    pub fn text(path: &[&str], text: &str, is_prefix: bool) -> Self {
        if text.is_empty() {
            return Self::NONE;
        }
        Self::Text { path: path.iter().map(|&field| field.into()).collect(), text: text.into(), is_prefix }
    }

    pub fn matching(path: &[&str], pattern: &Wildcard) -> Self {
        match pattern {
            Wildcard::Literal(text) => Self::text(path, text, false),
            Wildcard::Prefix(text) => Self::text(path, text, true),
            Wildcard::General(text) => {
                Self::text(path, text.split(['*', '?']).next().unwrap_or_default(), true)
            }
            Wildcard::Any | Wildcard::NotEmpty | Wildcard::Suffix(_) => Self::NONE,
        }
    }

    /// For a list that restricts nothing while it is empty.
    pub fn matching_any(path: &[&str], patterns: &[Wildcard]) -> Self {
        if patterns.is_empty() {
            return Self::NONE;
        }
        Self::Any(patterns.iter().map(|pattern| Self::matching(path, pattern)).collect())
    }
}
