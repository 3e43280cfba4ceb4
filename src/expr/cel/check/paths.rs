//! Selections, indexings and presence tests, fused into paths.

use super::{Checked, Checker, Typed};
use crate::expr::cel::Type;
use crate::expr::cel::constant::Constant;
use crate::expr::cel::node::{Key, Node, Step};
use crate::expr::cel::syntax::{Expr, Form};

impl Checker<'_> {
    pub(super) fn select(&mut self, expr: &Expr, operand: &Expr, field: &str, optional: bool) -> Checked {
        if let Some(prefix) = operand.qualified_name() {
            let name = format!("{prefix}.{field}");
            if let Some(typed) = self.resolve(&name) {
                return if optional {
                    self.apply(expr, "optional.of", false, vec![typed])
                } else {
                    Ok(typed)
                };
            }
            if prefix == "variables" && self.resolve(&prefix).is_none() {
                return Err(self.undeclared(expr, &name));
            }
        }
        let operand = self.check(operand)?;
        let selected = |container: &Type| match container {
            Type::Dyn | Type::Message(_) => Some(Type::Dyn),
            Type::Map(_, value) => Some((**value).clone()),
            _ => None,
        };
        let of = step_type(&operand.of, optional, selected).ok_or_else(|| {
            self.refuse(expr, format!("type '{}' does not support field selection", operand.of))
        })?;
        Ok(Typed { node: extend(operand.node, Key::Field(field.into()), optional), of })
    }

    pub(super) fn index(&mut self, expr: &Expr, operand: &Expr, index: &Expr, optional: bool) -> Checked {
        let (operand, index) = (self.check(operand)?, self.check(index)?);
        let indexed = |container: &Type| match container {
            Type::Dyn => Some(Type::Dyn),
            Type::List(element) => index.of.fits(&Type::INT).then(|| (**element).clone()),
            Type::Map(key, value) => index.of.fits(key).then(|| (**value).clone()),
            _ => None,
        };
        let name = if optional { "_[?_]" } else { "_[_]" };
        let of = step_type(&operand.of, optional, indexed)
            .ok_or_else(|| self.no_overload(expr, name, false, &[&operand.of, &index.of]))?;
        let key = match index.node {
            Node::Constant(Constant::String(field)) => Key::Field((*field).into()),
            computed => Key::Computed(computed),
        };
        Ok(Typed { node: extend(operand.node, key, optional), of })
    }

    /// `has(a.b)` is `a.?b.hasValue()`.
    pub(super) fn has(&mut self, argument: &Expr) -> Checked {
        let Form::Select(operand, field) = &argument.form else {
            return Err(self.refuse(argument, "invalid argument to has() macro".into()));
        };
        let path = self.select(argument, operand, field, true)?.node.into_path();
        Ok(Typed::bool(Node::HasValue(Box::new(path))))
    }

    /// `or` and `orValue`, which evaluate their argument only if the optional is empty.
    pub(super) fn alternative(&mut self, expr: &Expr, name: &str, target: &Expr, other: &Expr) -> Checked {
        if name == "orValue" && self.environment.has_lenient_or_value {
            return self.lenient_or_value(target, other);
        }
        let (target, other) = (self.optional(target)?, self.check(other)?);
        let (own, node): (_, fn(_) -> Node) = if name == "or" {
            (Type::optional(target.of.clone()), Node::OrOptional)
        } else {
            (target.of.clone(), Node::OrValue)
        };
        if !own.fits(&other.of) && !other.of.is_null() {
            return Err(self.no_overload(expr, name, true, &[&Type::optional(target.of), &other.of]));
        }
        Ok(Typed { node: node(Box::new((target.node.into_path(), other.node))), of: own.join(&other.of) })
    }

    /// Takes operands of any type, and reads each step that leads to `target` as if it were written with `?`.
    fn lenient_or_value(&mut self, target: &Expr, other: &Expr) -> Checked {
        let (target, other) = (self.check(target)?, self.check(other)?);
        // Whoever marks some steps with `?` means the others to be there, and may rely on the error if they are not.
        let is_plain = !matches!(target.of, Type::Optional(_));
        let own = if let Type::Optional(inner) = target.of { *inner } else { target.of };
        self.inputs.is_lenient |= is_plain;
        let mut path = target.node.into_path();
        path.steps.iter_mut().for_each(|step| step.optional |= is_plain);
        Ok(Typed { node: Node::OrValue(Box::new((path, other.node))), of: own.join(&other.of) })
    }
}

/// The type after a step, given what the step yields on a container that is no optional.
fn step_type(operand: &Type, optional: bool, yields: impl Fn(&Type) -> Option<Type>) -> Option<Type> {
    match operand {
        Type::Optional(inner) => yields(inner).map(Type::optional),
        _ if optional => yields(operand).map(Type::optional),
        _ => yields(operand),
    }
}

fn extend(operand: Node, key: Key, optional: bool) -> Node {
    let mut path = operand.into_path();
    path.steps.push(Step { key, optional });
    Node::Path(Box::new(path))
}
