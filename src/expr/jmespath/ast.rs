//! An expression as it was written.

use serde_json::Value as Json;

/// A syntax tree. It displays as `kyverno jp parse` prints it.
#[derive(Debug)]
pub struct Ast {
    pub(super) kind: Box<Kind>,
    pub(super) offset: usize,
    /// Levels of nodes, counting this one.
    pub(super) height: usize,
}

#[derive(Debug)]
pub enum Kind {
    /// The operand that a projection or an index leaves unwritten.
    Identity,
    Current,
    Field(String),
    Binding(String),
    Literal(Json),
    Subexpression(Ast, Ast),
    Index(Ast, i64),
    Projection {
        source: Ast,
        spread: Spread,
        body: Ast,
    },
    Filter {
        source: Ast,
        condition: Ast,
        body: Ast,
    },
    Pipe(Ast, Ast),
    Or(Ast, Ast),
    And(Ast, Ast),
    Not(Ast),
    Compare(Comparator, Ast, Ast),
    List(Vec<Ast>),
    Hash(Vec<(String, Ast)>),
    Call(String, Vec<Ast>),
    Reference(Ast),
}

/// Which elements of its source a projection visits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spread {
    /// `[*]`
    Items,
    /// `[]`
    Flatten,
    /// `*`
    Values,
    Slice(Slice),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slice {
    pub start: Option<i64>,
    pub stop: Option<i64>,
    /// Never zero.
    pub step: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Comparator {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Ast {
    pub fn kind(&self) -> &Kind {
        &self.kind
    }
}

impl Kind {
    pub(super) fn children(&self) -> Vec<&Ast> {
        match self {
            Self::Identity | Self::Current | Self::Field(_) | Self::Binding(_) | Self::Literal(_) => {
                Vec::new()
            }
            Self::Index(only, _) | Self::Not(only) | Self::Reference(only) => vec![only],
            Self::Subexpression(left, right)
            | Self::Projection { source: left, body: right, .. }
            | Self::Pipe(left, right)
            | Self::Or(left, right)
            | Self::And(left, right)
            | Self::Compare(_, left, right) => vec![left, right],
            Self::Filter { source, condition, body } => vec![source, body, condition],
            Self::List(items) | Self::Call(_, items) => items.iter().collect(),
            Self::Hash(members) => members.iter().map(|(_, value)| value).collect(),
        }
    }
}
