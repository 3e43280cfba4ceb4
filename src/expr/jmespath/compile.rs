//! Turns a syntax tree into nodes: paths are fused, functions resolved and regexes compiled.

use std::collections::{BTreeMap, BTreeSet};

use super::ast::{Ast, Kind, Spread};
use super::functions::{Function, Type};
use super::node::{CallSite, Node, Projection, Step};
use super::{Expression, HOLE, SyntaxError};
use crate::expr::cel::Identity;
use crate::expr::patterns;
use crate::text::wildcard::has_wildcard;
use crate::value::Document;

/// How often one short list, such as `[initContainers, containers]`, may repeat a value without paying for it.
const MAX_UNPAID_GROWTH: usize = 8;

type Compiled<T = Node> = Result<T, SyntaxError>;

pub(super) fn compile(ast: &Ast, has_holes: bool) -> Compiled<Expression> {
    let mut compiler = Compiler { has_holes, ..Compiler::default() };
    let node = compiler.node(ast)?;
    let mut names = BTreeSet::new();
    let whole = read_roots(ast, &mut names);
    let is_path = matches!(&node, Node::Path(steps) if steps.iter().all(|it| !matches!(it, Step::Apply(_))));
    let is_shared =
        !is_path && !whole && !has_holes && !compiler.calls_extension && compiler.bindings.is_empty();
    let identity = |forgives| Identity::of(&format!("JMESPath {node:?} {forgives}"));
    Ok(Expression {
        identities: (is_shared && names.iter().eq([&"request"])).then(|| [false, true].map(identity).into()),
        node,
        roots: Roots { names: names.into_iter().map(Box::from).collect(), whole },
        bindings: compiler.bindings,
        has_wildcard_literal: compiler.has_wildcard_literal,
        can_multiply: compiler.growth > MAX_UNPAID_GROWTH || compiler.multiselects > 1,
    })
}

/// What an expression reads of the value that it is applied to.
#[derive(Debug)]
pub(super) struct Roots {
    pub names: Vec<Box<str>>,
    pub whole: bool,
}

/// Collects the keys read from the root, and tells whether the root is also used whole.
fn read_roots<'t>(ast: &'t Ast, names: &mut BTreeSet<&'t str>) -> bool {
    match &*ast.kind {
        Kind::Identity | Kind::Current => true,
        Kind::Field(name) => {
            names.insert(name);
            false
        }
        Kind::Reference(_) => false,
        Kind::Subexpression(first, next) | Kind::Pipe(first, next)
            if matches!(*first.kind, Kind::Current) =>
        {
            read_roots(next, names)
        }
        Kind::Subexpression(first, _)
        | Kind::Pipe(first, _)
        | Kind::Projection { source: first, .. }
        | Kind::Filter { source: first, .. } => read_roots(first, names),
        other => other.children().into_iter().fold(false, |whole, child| read_roots(child, names) | whole),
    }
}

#[derive(Default)]
struct Compiler {
    has_holes: bool,
    /// Some of Kyverno's functions read the clock or chance.
    calls_extension: bool,
    multiselects: usize,
    /// The entries of all multiselects.
    growth: usize,
    bindings: Vec<Box<str>>,
    has_wildcard_literal: bool,
}

impl Compiler {
    fn hole(&self, text: &str) -> Option<usize> {
        text.strip_prefix(HOLE).filter(|_| self.has_holes)?.parse().ok()
    }

    fn node(&mut self, ast: &Ast) -> Compiled {
        match &*ast.kind {
            Kind::Field(name) if let Some(number) = self.hole(name) => {
                Ok(Node::Path(vec![Step::Hole(number)]))
            }
            Kind::Literal(json) if let Some(number) = json.as_str().and_then(|it| self.hole(it)) => {
                Ok(Node::Hole(number))
            }
            Kind::Hash(members) if members.iter().any(|(key, _)| self.hole(key).is_some()) => {
                Err(SyntaxError::new(ast.offset, "the keys of a hash must be known"))
            }
            Kind::Identity | Kind::Current => Ok(Node::Path(Vec::new())),
            Kind::Field(name) => Ok(Node::Path(vec![Step::Key(name.as_str().into())])),
            Kind::Binding(name) => {
                self.bindings.push(name.as_str().into());
                Ok(Node::Binding(name.as_str().into()))
            }
            Kind::Literal(json) => {
                self.has_wildcard_literal |= has_wildcard(&json.to_string());
                Ok(Node::Literal(Document::from_json(json)))
            }
            Kind::Subexpression(left, right) => {
                self.node(right).and_then(|right| self.path(left, right.into_steps()))
            }
            Kind::Index(left, index) => self.path(left, vec![Step::Index(*index)]),
            Kind::Projection { source, spread, body } => self.projection(source, *spread, None, body),
            Kind::Filter { source, condition, body } => {
                self.projection(source, Spread::Items, Some(condition), body)
            }
            Kind::Pipe(left, right) => self.pair(left, right).map(Node::Pipe),
            Kind::Or(left, right) => self.pair(left, right).map(Node::Or),
            Kind::And(left, right) => self.pair(left, right).map(Node::And),
            Kind::Not(operand) => self.node(operand).map(Box::new).map(Node::Not),
            Kind::Compare(how, left, right) => self.pair(left, right).map(|pair| Node::Compare(*how, pair)),
            Kind::List(items) => self.list(items),
            Kind::Hash(members) => self.hash(members),
            Kind::Call(name, arguments) => self.call(name, arguments, ast.offset),
            Kind::Reference(_) => Err(SyntaxError::new(ast.offset, "an &expression is not allowed here")),
        }
    }

    fn pair(&mut self, left: &Ast, right: &Ast) -> Compiled<Box<[Node; 2]>> {
        Ok(Box::new([self.node(left)?, self.node(right)?]))
    }

    fn path(&mut self, start: &Ast, more: Vec<Step>) -> Compiled {
        let mut steps = self.node(start)?.into_steps();
        steps.extend(more);
        Ok(Node::Path(steps))
    }

    fn projection(&mut self, source: &Ast, spread: Spread, condition: Option<&Ast>, body: &Ast) -> Compiled {
        let (source, body) = (self.node(source)?, self.node(body)?);
        let condition = condition.map(|condition| self.node(condition)).transpose()?;
        Ok(Node::Projection(match source {
            Node::Projection(mut inner)
                if spread == Spread::Flatten && body.is_current() && !inner.then_flatten =>
            {
                inner.then_flatten = true;
                inner
            }
            source => Box::new(Projection { source, spread, condition, body, then_flatten: false }),
        }))
    }

    fn list(&mut self, items: &[Ast]) -> Compiled {
        self.multiselects += 1;
        self.growth += items.len();
        items.iter().map(|item| self.node(item)).collect::<Compiled<_>>().map(Node::List)
    }

    fn hash(&mut self, members: &[(String, Ast)]) -> Compiled {
        self.multiselects += 1;
        // An object is one element to `foreach`, so nested loops could multiply it again and again.
        self.growth += members.len() * MAX_UNPAID_GROWTH;
        let mut last_of_each = BTreeMap::new();
        for (key, value) in members {
            last_of_each.insert(key.as_str().into(), self.node(value)?);
        }
        Ok(Node::Hash(last_of_each.into_iter().collect()))
    }

    fn call(&mut self, name: &str, arguments: &[Ast], offset: usize) -> Compiled {
        let function =
            Function::resolve(name, arguments.len()).map_err(|reason| SyntaxError::new(offset, reason))?;
        self.calls_extension |= !function.note.is_empty();
        let mut site = CallSite { function, arguments: Vec::new(), reference: None, regex: None };
        for (argument, parameter) in arguments.iter().zip(function.parameter_types()) {
            match (&*argument.kind, parameter) {
                (Kind::Reference(inner), Type::Expression) => site.reference = Some(self.node(inner)?),
                (_, Type::Expression) => {
                    return Err(SyntaxError::new(
                        argument.offset,
                        format!("{name} needs an &expression here"),
                    ));
                }
                (Kind::Literal(serde_json::Value::String(pattern)), Type::Regex)
                    if self.hole(pattern).is_none() =>
                {
                    // As in Kyverno, a broken pattern is an error only of the calls that reach it.
                    site.regex = patterns::precompile(pattern).ok().flatten();
                    site.arguments.push(self.node(argument)?);
                }
                _ => site.arguments.push(self.node(argument)?),
            }
        }
        Ok(Node::Call(Box::new(site)))
    }
}
