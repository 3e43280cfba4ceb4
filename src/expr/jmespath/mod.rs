//! JMESPath in Kyverno's dialect, over borrowed values.
//!
//! Text is parsed into an [`Ast`], which is compiled once into the nodes that run.

mod ast;
mod community;
mod compile;
mod equality;
mod eval;
mod fields;
mod functions;
mod lexer;
mod node;
mod parser;
mod print;
mod reads;

use super::cel::{Identity, Val};
use super::{Eval, Runtime};
use crate::value::{ArenaVec, Object, Value};

pub use ast::{Ast, Comparator, Kind, Spread};
use community::Dialect;
pub use fields::FieldCheck;
pub use functions::Function;

/// A code point that Unicode reserves for a program's internal use.
pub(super) const HOLE: char = '\u{fdd3}';

/// The root object of a policy's expressions, whose members load when they are first named.
pub trait Variables<'a> {
    fn get(&self, name: &str) -> Eval<'a, Option<Value<'a>>>;

    /// Every variable as one object. Only an expression that uses the root whole asks for it.
    fn all(&self) -> Eval<'a>;
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message} at offset {offset}")]
pub struct SyntaxError {
    /// In bytes from the start of the expression.
    pub offset: usize,
    pub message: String,
}

impl SyntaxError {
    fn new(offset: usize, message: impl Into<String>) -> Self {
        Self { offset, message: message.into() }
    }
}

#[derive(Debug)]
pub struct Expression {
    node: node::Node,
    roots: compile::Roots,
    /// The `$names` that it reads.
    bindings: Vec<Box<str>>,
    /// Whether the result can hold one value so many times that it is far larger than its memory.
    can_multiply: bool,
    /// Whether one of its literals holds a `*` or a `?`.
    pub has_wildcard_literal: bool,
    /// Known if it is worth sharing among policies and depends on nothing but `request`. The second is for where
    /// absence is forgiven.
    identities: Option<Box<[Identity; 2]>>,
}

impl Expression {
    pub fn parse(text: &str) -> Result<Self, SyntaxError> {
        compile::compile(&Ast::parse(text)?, false)
    }

    /// Here a string or a quoted name that is [`HOLE`] and a number stands for that text of
    /// [`Runtime::with_holes`]. `None` where a hole is not possible, as for the name of a variable.
    pub(super) fn parse_with_holes(text: &str) -> Option<Self> {
        let parsed = compile::compile(&Ast::parse(text).ok()?, true).ok()?;
        let names_a_hole = parsed.root_names().any(|name| name.starts_with(HOLE));
        (!names_a_hole).then_some(parsed)
    }

    /// Parses an expression that was put together from a request, at that request's expense.
    pub fn parse_in<'a>(text: &str, rt: &Runtime<'a>) -> Eval<'a, &'a Self> {
        const COMPILED_GROWTH: usize = 32;
        rt.spend(2 * text.len())?;
        rt.hold(COMPILED_GROWTH * text.len())?;
        let parsed =
            Self::parse(text).map_err(|error| rt.error(format_args!("incorrect query {text}: {error}")))?;
        Ok(rt.keep(parsed))
    }

    pub fn search<'a>(&'a self, data: Value<'a>, rt: &Runtime<'a>) -> Eval<'a> {
        rt.spend(1)?;
        let result = self.node.eval(data, rt)?;
        if self.can_multiply {
            rt.afford(result)?;
        }
        Ok(result)
    }

    /// Searches the object that `variables` make up. Those that the expression names are loaded
    /// first, so that no operator can take a failure to load for a missing key.
    pub fn search_in<'a>(&'a self, variables: &dyn Variables<'a>, rt: &Runtime<'a>) -> Eval<'a> {
        if self.roots.whole {
            return self.search(variables.all()?, rt);
        }
        if let Some(identities) = &self.identities
            && let Some(Value::Object(request)) = variables.get("request")?
        {
            let search =
                || self.search(Value::object(&[("request", request.into())], rt.arena()), rt).map(Val::from);
            return identities[usize::from(rt.forgives_absence())].value(request, rt, search)?.to_json(rt);
        }
        let mut members = ArenaVec::with_capacity_in(self.roots.names.len(), rt.arena());
        for name in self.root_names() {
            if let Some(value) = variables.get(name)? {
                members.push((name, value));
            }
        }
        self.search(Object::from(members).into(), rt)
    }

    /// The fields that it selects, if it does nothing else but default to the empty text.
    pub fn as_path(&self) -> Option<Vec<&str>> {
        use node::{Node, Step};
        let node = match &self.node {
            Node::Or(pair) if matches!(&pair[1], Node::Literal(it) if it.value() == Value::String("")) => {
                &pair[0]
            }
            other => other,
        };
        let Node::Path(steps) = node else { return None };
        steps.iter().map(|step| if let Step::Key(key) = step { Some(&**key) } else { None }).collect()
    }

    /// Whether it uses the root itself, and so every variable.
    pub fn reads_whole_root(&self) -> bool {
        self.roots.whole
    }

    /// The top-level variables that the expression names, each once.
    pub fn root_names(&self) -> impl Iterator<Item = &str> {
        self.roots.names.iter().map(|name| &**name)
    }
}
