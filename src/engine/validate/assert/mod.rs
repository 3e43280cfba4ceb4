//! Assertion trees, as kyverno-json defines them: keys project the value, and leaves say what to expect.

mod key;
mod rule;
mod walk;

use key::{Key, Selector};
pub(super) use rule::check_request;
use serde_json::Value as Json;

use crate::expr::jmespath::Expression;
use crate::expr::{Eval, Runtime};
use crate::policy::{Invalid, Locate};
use crate::value::{Document, Object, Value};

#[derive(Debug)]
pub struct Assertion {
    root: Node,
    /// The `$names` that its expressions read and no key above them binds.
    free: Vec<Box<str>>,
}

#[derive(Debug)]
enum Node {
    Map(Box<[Branch]>),
    List(Box<[Node]>),
    Constant(Document),
    Computed(Expression),
}

#[derive(Debug)]
struct Branch {
    /// The key as written, for paths in messages.
    written: Box<str>,
    projection: Projection,
    each: Option<Box<str>>,
    binding: Option<Box<str>>,
    node: Node,
}

#[derive(Debug)]
enum Projection {
    Field(Box<str>),
    Expression(Expression),
}

impl Assertion {
    pub fn compile(tree: &Json) -> Result<Self, Invalid> {
        let mut compiler = Compiler::default();
        Ok(Self { root: compiler.node(tree)?, free: compiler.free })
    }

    /// One message for each thing that does not hold of `value`. `bindings` are the `$names`, without the `$`.
    pub fn failures<'a>(
        &'a self,
        value: Value<'a>,
        bindings: Object<'a>,
        rt: &Runtime<'a>,
    ) -> Eval<'a, &'a [&'a str]> {
        walk::failures(&self.root, value, bindings, rt)
    }
}

#[derive(Default)]
struct Compiler<'t> {
    bound: Vec<&'t str>,
    free: Vec<Box<str>>,
}

impl<'t> Compiler<'t> {
    fn node(&mut self, tree: &'t Json) -> Result<Node, Invalid> {
        Ok(match tree {
            Json::Object(members) => {
                let branches = members.iter().map(|(key, tree)| self.branch(key, tree).within(key));
                Node::Map(branches.collect::<Result<_, _>>()?)
            }
            Json::Array(items) => {
                let nodes = items.iter().enumerate().map(|(index, tree)| self.node(tree).at_index(index));
                Node::List(nodes.collect::<Result<_, _>>()?)
            }
            scalar => match scalar.as_str().map(Key::parse) {
                Some(Key { each: None, selector: Selector::Expression(source), binding: None }) => {
                    Node::Computed(self.expression(source)?)
                }
                Some(Key { selector: Selector::Expression(_), .. }) => {
                    return Err(Invalid::new("`~` and `->` belong in keys, not in values"));
                }
                _ => Node::Constant(Document::from_json(scalar)),
            },
        })
    }

    fn branch(&mut self, written: &'t str, tree: &'t Json) -> Result<Branch, Invalid> {
        let Key { each, selector, binding } = Key::parse(written);
        let projection = match selector {
            Selector::Field(name) => Projection::Field(name.into()),
            Selector::Expression(source) => Projection::Expression(self.expression(source)?),
        };
        let outer = self.bound.len();
        self.bound.extend(each.into_iter().chain(binding));
        let node = self.node(tree)?;
        self.bound.truncate(outer);
        Ok(Branch {
            written: written.into(),
            projection,
            each: each.map(Box::from),
            binding: binding.map(Box::from),
            node,
        })
    }

    fn expression(&mut self, source: &str) -> Result<Expression, Invalid> {
        let expression = Expression::parse_community(source)
            .map_err(|error| Invalid::new(format_args!("invalid JMESPath in `{source}`: {error}")))?;
        for name in expression.binding_names() {
            if !self.bound.contains(&name) && !self.free.iter().any(|free| **free == *name) {
                self.free.push(name.into());
            }
        }
        Ok(expression)
    }
}

#[cfg(test)]
mod tests;
