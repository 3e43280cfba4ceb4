//! The checker: resolves names, infers types and lowers the syntax tree to nodes.
//!
//! It refuses only what can never work. Where cel-go infers a type, this infers the same or `dyn`.

mod calls;
mod fold;
mod inputs;
mod literals;
mod macros;
mod names;
mod operators;
mod paths;
mod presence;

use self::inputs::Inputs;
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
const SMALLEST_SHARED: usize = 5;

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
    /// Of the innermost part that [`Self::apart`] is checking.
    inputs: Inputs,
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
            inputs: Inputs::default(),
        }
    }

    pub fn program(&mut self, tree: &Expr) -> Checked<Program> {
        let program = self.part(tree)?;
        if self.deepest > MAX_DEPTH {
            let message =
                format!("the expression and the variables that it reads nest more than {MAX_DEPTH} deep");
            return Err(self.refuse(tree, message));
        }
        Ok(program)
    }

    /// `tree` as a program of its own.
    fn part(&mut self, tree: &Expr) -> Checked<Program> {
        let before = self.count;
        let (Typed { node, of }, inputs) = self.apart(|checker| checker.check(tree))?;
        let is_cheap = |node: &Node| {
            matches!(node, Node::Constant(_) | Node::Path(_) | Node::HasValue(_) | Node::OrValue(_))
        };
        let is_settled = self.is_settled(&inputs);
        let identity = match node.as_constant() {
            // Policies that come to the same plain value in different ways still share what they make of it.
            Some(Constant::Scalar(value)) if is_settled => {
                Some(Identity::of(&format!("value {value:?} {of}")))
            }
            _ => is_settled
                .then(|| Identity::of(&format!("CEL {tree:?} {:?} {}", inputs.variables, inputs.is_lenient))),
        };
        let is_costly = !is_cheap(&node) && self.count - before >= SMALLEST_SHARED;
        Ok(Program { node, result: of, depth: self.deepest, identity, object: inputs.object, is_costly })
    }

    /// What `check` gives and reads. It is folded if it reads nothing from outside itself.
    fn apart(&mut self, check: impl FnOnce(&mut Self) -> Checked) -> Checked<(Typed, Inputs)> {
        let outer = std::mem::take(&mut self.inputs);
        let checked = check(self);
        let inputs = std::mem::replace(&mut self.inputs, outer);
        self.inputs.add(&inputs);
        let Typed { node, of } = checked?;
        let is_closed = self.is_settled(&inputs) && !inputs.has_global && node.as_constant().is_none();
        Ok((Typed { node: if is_closed { fold::fold_closed(node) } else { node }, of }, inputs))
    }

    fn is_settled(&self, inputs: &Inputs) -> bool {
        self.strictness == Strictness::Checked && inputs.are_settled(self.locals.len())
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

#[cfg(test)]
mod tests;
