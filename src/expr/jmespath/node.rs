//! An expression as it runs.

use regex::Regex;

use super::Function;
use super::ast::{Comparator, Spread};
use crate::value::Document;

#[derive(Debug)]
pub(super) enum Node {
    Literal(Document),
    Binding(Box<str>),
    /// A string that is filled in for each search.
    Hole(usize),
    /// Dots and indexes, applied in order. With no steps it is `@`.
    Path(Vec<Step>),
    Projection(Box<Projection>),
    Pipe(Box<[Node; 2]>),
    Or(Box<[Node; 2]>),
    And(Box<[Node; 2]>),
    Not(Box<Node>),
    Compare(Comparator, Box<[Node; 2]>),
    List(Vec<Node>),
    /// The keys differ.
    Hash(Vec<(Box<str>, Node)>),
    Call(Box<CallSite>),
}

#[derive(Debug)]
pub(super) enum Step {
    Key(Box<str>),
    /// A key that is filled in for each search.
    Hole(usize),
    Index(i64),
    Apply(Node),
}

#[derive(Debug)]
pub(super) struct Projection {
    pub source: Node,
    pub spread: Spread,
    pub condition: Option<Node>,
    pub body: Node,
    /// A bare `[]` follows, and is applied as the results are collected.
    pub then_flatten: bool,
}

#[derive(Debug)]
pub(super) struct CallSite {
    pub function: &'static Function,
    /// All but the `&expression`.
    pub arguments: Vec<Node>,
    pub reference: Option<Node>,
    /// The first argument, where it is a regular expression written as a literal.
    pub regex: Option<Regex>,
}

impl Node {
    pub(super) fn is_current(&self) -> bool {
        matches!(self, Self::Path(steps) if steps.is_empty())
    }

    pub(super) fn into_steps(self) -> Vec<Step> {
        match self {
            Self::Path(steps) => steps,
            other => vec![Step::Apply(other)],
        }
    }
}
