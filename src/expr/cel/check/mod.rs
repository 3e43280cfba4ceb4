//! The checker: resolves names, infers types and lowers the syntax tree to nodes.
//!
//! It refuses only what can never work. Where cel-go infers a type, this infers the same or `dyn`.

mod calls;
mod fold;
mod literals;
mod macros;
mod names;
mod operators;
mod paths;
mod presence;

use super::constant::Constant;
use super::node::{Call, Node};
use super::shared::Identity;
use super::syntax::{Expr, Form};
use super::{CompileError, Environment, Program, Type};

/// How deep an evaluation may recurse, through variables too. It must fit a thread's stack.
const MAX_DEPTH: usize = 300;
/// How much of a nested type is remembered.
const MAX_TYPE_DEPTH: usize = 8;
/// The fewest parts of an expression whose value is worth sharing among policies.
const SMALLEST_SHARED: usize = 6;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strictness {
    Checked,
    Unchecked,
}

pub struct Checker<'c> {
    environment: &'c Environment,
    source: &'c str,
    strictness: Strictness,
    /// The variables of the enclosing macros, innermost last.
    locals: Vec<(String, Type)>,
    /// How many expressions were checked so far.
    count: usize,
    depth: usize,
    deepest: usize,
    /// The place of the root `object`, if it is read.
    object: Option<usize>,
    /// Whether another root is read, or a function whose arguments do not settle its result, through variables too.
    reads_more: bool,
    /// Whether it reads a root, or a variable that is no constant.
    reads_global: bool,
    /// What the variables that it reads stand for, in the order of their mention.
    variables: Vec<Identity>,
    /// Whether an `orValue` means something else than it does in Kubernetes.
    is_lenient: bool,
}

struct Typed {
    node: Node,
    of: Type,
}

type Checked<T = Typed> = Result<T, CompileError>;

impl Typed {
    fn bool(node: Node) -> Self {
        Self { node, of: Type::BOOL }
    }

    fn constant(constant: Constant) -> Self {
        Self { of: Type::Plain(constant.value().kind()), node: Node::Constant(constant) }
    }
}

impl<'c> Checker<'c> {
    pub fn new(environment: &'c Environment, source: &'c str, strictness: Strictness) -> Self {
        Self {
            environment,
            source,
            strictness,
            locals: Vec::new(),
            count: 0,
            depth: 0,
            deepest: 0,
            object: None,
            reads_more: false,
            reads_global: false,
            variables: Vec::new(),
            is_lenient: false,
        }
    }

    pub fn program(&mut self, tree: &Expr) -> Checked<Program> {
        let Typed { node, of } = self.check(tree)?;
        if self.deepest > MAX_DEPTH {
            let message =
                format!("the expression and the variables that it reads nest more than {MAX_DEPTH} deep");
            return Err(self.refuse(tree, message));
        }
        let is_cheap = |node: &Node| {
            matches!(node, Node::Constant(_) | Node::Path(_) | Node::HasValue(_) | Node::OrValue(_))
        };
        let is_settled = !self.reads_more && self.strictness == Strictness::Checked;
        let is_closed = is_settled && !self.reads_global && node.as_constant().is_none();
        let node = if is_closed { fold::fold_closed(node) } else { node };
        let identity = match node.as_constant() {
            // Policies that come to the same plain value in different ways still share what they make of it.
            Some(Constant::Scalar(value)) if is_settled => {
                Some(Identity::of(&format!("value {value:?} {of}")))
            }
            _ => is_settled
                .then(|| Identity::of(&format!("CEL {tree:?} {:?} {}", self.variables, self.is_lenient))),
        };
        let is_costly = !is_cheap(&node) && self.count >= SMALLEST_SHARED;
        Ok(Program { node, result: of, depth: self.deepest, identity, object: self.object, is_costly })
    }

    fn check(&mut self, expr: &Expr) -> Checked {
        self.count += 1;
        self.depth += 1;
        self.deepest = self.deepest.max(self.depth);
        let checked = self.check_form(expr);
        self.depth -= 1;
        match (checked, self.strictness) {
            (checked, Strictness::Checked) => {
                checked.map(|Typed { node, of }| Typed { node: fold::fold(node), of: of.cut(MAX_TYPE_DEPTH) })
            }
            (checked, Strictness::Unchecked) => {
                let no_overload =
                    || Call { name: "", overloads: Vec::new(), arguments: Vec::new(), regex: None };
                let node = checked.map_or_else(|_| Node::Call(Box::new(no_overload())), |typed| typed.node);
                Ok(Typed { node, of: Type::Dyn })
            }
        }
    }

    fn check_form(&mut self, expr: &Expr) -> Checked {
        match &expr.form {
            Form::Literal(constant) => Ok(Typed::constant(constant.clone())),
            Form::Name(name) => self.resolve(name).ok_or_else(|| self.undeclared(expr, name)),
            Form::Select(operand, field) => self.select(expr, operand, field, false),
            Form::Call { name, target, arguments } => self.call(expr, name, target.as_deref(), arguments),
            Form::List(items) => self.list(items),
            Form::Map(entries) => self.map(entries),
            Form::Message(name, fields) => self.message(expr, name, fields),
        }
    }

    fn check_as(&mut self, expr: &Expr, expected: &Type) -> Checked {
        let typed = self.check(expr)?;
        if typed.of.fits(expected) {
            return Ok(typed);
        }
        Err(self.refuse(expr, format!("expected type '{expected}' but found '{}'", typed.of)))
    }

    fn condition(&mut self, expr: &Expr) -> Checked<Node> {
        self.check_as(expr, &Type::BOOL).map(|typed| typed.node)
    }

    /// The node of an optional, and the type of what it may hold.
    fn optional(&mut self, expr: &Expr) -> Checked {
        let Typed { node, of } = self.check_as(expr, &Type::optional(Type::Dyn))?;
        Ok(Typed { node, of: if let Type::Optional(inner) = of { *inner } else { Type::Dyn } })
    }

    fn refuse(&self, expr: &Expr, message: String) -> CompileError {
        CompileError::at_offset(self.source, expr.offset, message)
    }

    fn no_overload(&self, expr: &Expr, name: &str, is_method: bool, types: &[&Type]) -> CompileError {
        let mut types = types.iter().map(ToString::to_string);
        let receiver = if is_method { types.next().unwrap_or_default() + "." } else { String::new() };
        let arguments = types.collect::<Vec<_>>().join(", ");
        self.refuse(
            expr,
            format!("found no matching overload for '{name}' applied to '{receiver}({arguments})'"),
        )
    }
}
