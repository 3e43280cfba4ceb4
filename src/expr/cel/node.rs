//! A compiled expression: names resolved, macros lowered, chains of selections fused.

use std::cmp::Ordering;

use regex::Regex;

use super::Program;
use super::constant::Constant;
use super::library::Body;
use super::signature::MAX_ARGUMENTS;

#[derive(Debug)]
#[repr(u8)] // A tag of its own is quicker to dispatch on than one packed into the constant.
pub enum Node {
    Constant(Constant),
    /// A variable of an enclosing macro, counted from the innermost.
    Local(usize),
    /// A root or one of `variables`, by its place in the environment.
    Global(usize),
    /// A part that depends on `object` alone, and that other policies are likely to have too.
    Shared(Box<Program>),
    Path(Box<Path>),
    /// `has(…)` and `….hasValue()`.
    HasValue(Box<Path>),
    OrValue(Box<(Path, Node)>),
    /// `….or(…)`.
    OrOptional(Box<(Path, Node)>),
    Not(Box<Node>),
    And(Vec<Node>),
    Or(Vec<Node>),
    Conditional(Box<[Node; 3]>),
    Relation(Relation, Box<[Node; 2]>),
    List(Vec<Item>),
    Map(Vec<(Node, Item)>),
    Call(Box<Call>),
    /// `cel.bind`: a value, and the expression that sees it.
    Bind(Box<[Node; 2]>),
    /// `optFlatMap`: an optional, and the expression that sees its value.
    FlatMap(Box<[Node; 2]>),
    Quantify(Quantifier, Box<Loop>),
    Collect(Collector, Box<Loop>),
}

/// Selections and indexings applied one after the other, with no optional built between them.
#[derive(Debug)]
pub struct Path {
    pub base: Node,
    pub steps: Vec<Step>,
}

#[derive(Debug)]
pub struct Step {
    pub key: Key,
    /// Written with `?`. From such a step on, what is absent is no error.
    pub optional: bool,
}

#[derive(Debug)]
pub enum Key {
    Field(Box<str>),
    Computed(Node),
}

#[derive(Clone, Copy, Debug)]
pub enum Relation {
    Equal,
    NotEqual,
    In,
    /// `<` and `>`.
    Is(Ordering),
    /// `>=` and `<=`.
    IsNot(Ordering),
}

#[derive(Debug)]
pub struct Item {
    pub value: Node,
    pub optional: bool,
}

#[derive(Debug)]
pub struct Call {
    pub name: &'static str,
    /// Those that the static types leave possible. The first that takes the values runs.
    pub overloads: Vec<Overload>,
    pub arguments: Vec<Node>,
    pub regex: Option<Regex>,
}

#[derive(Debug)]
pub struct Overload {
    /// For each argument, the set of kinds that it may have.
    pub kinds: [u32; MAX_ARGUMENTS],
    pub body: Body,
}

#[derive(Debug)]
pub struct Loop {
    pub range: Node,
    /// Whether the body sees the index or key, and then the value.
    pub two_variables: bool,
    pub filter: Option<Node>,
    pub body: Node,
    /// The fuel of one round.
    pub cost: usize,
}

#[derive(Clone, Copy, Debug)]
pub enum Quantifier {
    All,
    Exists,
    ExistsOne,
}

#[derive(Clone, Copy, Debug)]
pub enum Collector {
    List,
    /// The body gives the value for each key.
    Map,
    /// The body gives maps to merge.
    MapEntries,
    /// The body gives the key to sort by.
    Sorted,
}

impl Call {
    /// Whether its arguments settle its result.
    pub fn is_pure(&self) -> bool {
        self.overloads.iter().all(|overload| matches!(overload.body, Body::Quick(_) | Body::Pure(_)))
    }
}

impl Node {
    pub fn as_constant(&self) -> Option<&Constant> {
        if let Self::Constant(constant) = self { Some(constant) } else { None }
    }

    /// Whether its value can only be a bool.
    pub fn is_condition(&self) -> bool {
        use Node::{And, HasValue, Not, Or, Quantify, Relation};
        matches!(self, HasValue(_) | Not(_) | And(_) | Or(_) | Relation(..) | Quantify(..))
    }

    /// A path to continue from here.
    pub fn into_path(self) -> Path {
        match self {
            Self::Path(path) => *path,
            base => Path { base, steps: Vec::new() },
        }
    }
}
