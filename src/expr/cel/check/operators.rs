//! The operators that have nodes of their own. Arithmetic is in the library.

use std::cmp::Ordering::{Greater, Less};

use super::{Checked, Checker, Typed, presence};
use crate::expr::cel::node::{Node, Relation};
use crate::expr::cel::syntax::{Expr, Form};
use crate::expr::cel::{Kind, Type};

impl Checker<'_> {
    /// `None` if `name` is no such operator.
    pub(super) fn operator(&mut self, expr: &Expr, name: &str, arguments: &[Expr]) -> Option<Checked> {
        Some(match (name, arguments) {
            ("!_", [operand]) => self.condition(operand).map(|node| Typed::bool(Node::Not(Box::new(node)))),
            ("_&&_", _) => self.terms(name, arguments).map(|terms| Typed::bool(Node::And(terms))),
            ("_||_", _) => self.terms(name, arguments).map(|terms| Typed::bool(Node::Or(terms))),
            ("_?_:_", [condition, then, otherwise]) => self.conditional(expr, condition, then, otherwise),
            ("_[_]", [operand, index]) => self.index(expr, operand, index, false),
            ("_[?_]", [operand, index]) => self.index(expr, operand, index, true),
            ("_?._", [operand, Expr { form: Form::Literal(field), .. }]) => {
                self.select(expr, operand, field.value().as_str()?, true)
            }
            (_, [left, right]) => self.relation(expr, name, relation_named(name)?, left, right),
            _ => return None,
        })
    }

    /// The operands of a chain of one logical operator, as one flat list.
    fn terms(&mut self, operator: &str, operands: &[Expr]) -> Checked<Vec<Node>> {
        let mut terms = Vec::new();
        for operand in operands {
            match &operand.form {
                Form::Call { name, arguments, .. } if name == operator => {
                    terms.extend(self.terms(name, arguments)?)
                }
                _ => terms.push(self.condition(operand)?),
            }
        }
        Ok(presence::merged(terms, operator == "_||_"))
    }

    fn conditional(&mut self, expr: &Expr, condition: &Expr, then: &Expr, otherwise: &Expr) -> Checked {
        let (condition, then, otherwise) =
            (self.condition(condition)?, self.check(then)?, self.check(otherwise)?);
        if !comparable(&then.of, &otherwise.of) {
            return Err(self.no_overload(expr, "_?_:_", false, &[&Type::BOOL, &then.of, &otherwise.of]));
        }
        let of = then.of.join(&otherwise.of);
        Ok(Typed { node: Node::Conditional(Box::new([condition, then.node, otherwise.node])), of })
    }

    fn relation(
        &mut self,
        expr: &Expr,
        name: &str,
        relation: Relation,
        left: &Expr,
        right: &Expr,
    ) -> Checked {
        let (left, right) = (self.check(left)?, self.check(right)?);
        let possible = match (relation, &right.of) {
            (Relation::Equal | Relation::NotEqual, _) => comparable(&left.of, &right.of),
            (Relation::In, Type::List(member) | Type::Map(member, _)) => comparable(&left.of, member),
            (Relation::In, container) => *container == Type::Dyn,
            (Relation::Is(_) | Relation::IsNot(_), _) => ordered(&left.of, &right.of),
        };
        if !possible {
            return Err(self.no_overload(expr, name, false, &[&left.of, &right.of]));
        }
        Ok(Typed::bool(Node::Relation(relation, Box::new([left.node, right.node]))))
    }
}

fn relation_named(name: &str) -> Option<Relation> {
    Some(match name {
        "_==_" => Relation::Equal,
        "_!=_" => Relation::NotEqual,
        "@in" => Relation::In,
        "_<_" => Relation::Is(Less),
        "_>_" => Relation::Is(Greater),
        "_>=_" => Relation::IsNot(Less),
        "_<=_" => Relation::IsNot(Greater),
        _ => return None,
    })
}

fn comparable(left: &Type, right: &Type) -> bool {
    left.fits(right) || left.is_null() || right.is_null()
}

pub(super) fn ordered(left: &Type, right: &Type) -> bool {
    use Kind::{Bool, Bytes, Duration, String, Timestamp};
    let has_order = |of: &Type| {
        of.is_number() || matches!(of, Type::Dyn | Type::Plain(Bool | Bytes | Duration | String | Timestamp))
    };
    has_order(left) && has_order(right) && (left.fits(right) || left.is_number() && right.is_number())
}
