//! Writes expressions. Under `not`, what may be undefined is assigned to a variable beforehand.

use regorus::unstable::{ArithOp, AssignOp, BinOp, BoolOp, Expr, Ref};

use super::{Place, Text, Writer, bindings};
use crate::expr::rego::calls::path_of;
use crate::expr::rego::function::text;
use crate::expr::rego::source::CompileError;

impl Writer<'_> {
    /// An expression that makes up a whole statement.
    pub(super) fn condition(&mut self, expr: &Expr, place: Place) -> Text {
        let inner = if place == Place::Plain { place } else { Place::Operand };
        Ok(match expr {
            Expr::Call { fcn, .. } if path_of(fcn) == "print" => "true".into(),
            // It yields each of its results in turn, and regorus sees that only in this form, and not under `not`.
            Expr::Call { fcn, params, .. } if self.is_walk(fcn) && params.len() == 2 => {
                self.calls.arity(&self.names, fcn)?;
                let (value, result) = (self.term(&params[0], inner)?, self.pattern(&params[1], "=", inner)?);
                match place {
                    Place::Plain => format!("walk({value}, {result})"),
                    _ => format!("[] != [true | walk({value}, {result})]"),
                }
            }
            Expr::Call { fcn, params, .. } => match params.split_last() {
                Some((result, arguments)) if self.calls.arity(&self.names, fcn)? == arguments.len() => {
                    let call = self.call(fcn, arguments, inner)?;
                    format!("{} = {call}", self.pattern(result, "=", inner)?)
                }
                _ => self.call(fcn, params, inner)?,
            },
            Expr::AssignExpr { op: AssignOp::Eq, lhs, rhs, .. } => self.unification(lhs, rhs, place)?,
            Expr::AssignExpr { lhs, rhs, .. } => {
                let value = self.term(rhs, place)?;
                for name in bindings::variables(lhs) {
                    self.declare(name);
                }
                format!("{} := {value}", self.pattern(lhs, ":=", place)?)
            }
            Expr::BoolExpr { op: BoolOp::Eq, lhs, rhs, .. } => {
                format!("{} == {}", self.term(lhs, place)?, self.term(rhs, place)?)
            }
            Expr::Var { .. } | Expr::RefDot { .. } | Expr::RefBrack { .. } => self.term(expr, place)?,
            _ => self.compound(expr, inner)?,
        })
    }

    pub(super) fn plain(&mut self, expr: &Expr) -> Text {
        self.term(expr, Place::Plain)
    }

    pub(super) fn list<'e>(&mut self, terms: impl IntoIterator<Item = &'e Ref<Expr>>, place: Place) -> Text {
        Ok(terms.into_iter().map(|term| self.term(term, place)).collect::<Result<Vec<_>, _>>()?.join(", "))
    }

    pub(super) fn term(&mut self, expr: &Expr, place: Place) -> Text {
        let goes_first = match expr {
            _ if place == Place::Plain => false,
            Expr::Var { span, .. } => {
                place == Place::Operand && self.calls.is_document(&self.names, span.text())
            }
            Expr::RefDot { .. } | Expr::RefBrack { .. } => place == Place::Operand,
            Expr::Call { .. } | Expr::ArithExpr { .. } | Expr::BinExpr { .. } => true,
            Expr::BoolExpr { .. } | Expr::Membership { .. } => true,
            _ => false,
        };
        if goes_first {
            let (value, variable) = (self.plain(expr)?, self.variable());
            self.operands.push(format!("{variable} := {value}"));
            return Ok(variable);
        }
        let inner = if place == Place::Plain { place } else { Place::Operand };
        Ok(match expr {
            Expr::String { value, .. } | Expr::RawString { value, .. } => {
                serde_json::Value::from(text(value)).to_string()
            }
            Expr::Var { span, .. } if span.text() == "data" => {
                self.calls.read(None, span).map(|()| "data".into())?
            }
            Expr::Var { span, .. } => self.name(span.text()),
            Expr::Number { span, .. } | Expr::Bool { span, .. } | Expr::Null { span, .. } => {
                span.text().to_owned()
            }
            Expr::RefDot { refr, field, .. } => {
                format!("{}.{}", self.root(refr, expr, place)?, field.0.text())
            }
            Expr::RefBrack { refr, index, .. } => {
                format!("{}[{}]", self.root(refr, expr, place)?, self.pattern(index, "=", inner)?)
            }
            Expr::BoolExpr { .. } => format!("({})", self.compound(expr, inner)?),
            _ => self.compound(expr, inner)?,
        })
    }

    /// The part of `reference` before its last step.
    fn root(&mut self, root: &Expr, reference: &Expr, place: Place) -> Text {
        match root {
            Expr::Var { span, .. } if span.text() == "data" => {
                self.calls.read(path_of(reference).strip_prefix("data."), span).map(|()| "data".into())
            }
            _ => self.term(root, place),
        }
    }

    /// An expression whose parts stand in `place`.
    fn compound(&mut self, expr: &Expr, place: Place) -> Text {
        Ok(match expr {
            Expr::Array { items, .. } => format!("[{}]", self.list(items, place)?),
            Expr::Set { items, .. } if items.is_empty() => "set()".into(),
            Expr::Set { items, .. } => format!("{{{}}}", self.list(items, place)?),
            Expr::Object { fields, .. } => {
                let mut members = Vec::new();
                for (_, key, value) in fields {
                    members.push(format!("{}: {}", self.term(key, place)?, self.term(value, place)?));
                }
                format!("{{{}}}", members.join(", "))
            }
            Expr::ArrayCompr { term, query, .. } => format!("[{}]", self.comprehension(&[term], query)?),
            Expr::SetCompr { term, query, .. } => format!("{{{}}}", self.comprehension(&[term], query)?),
            Expr::ObjectCompr { key, value, query, .. } => {
                format!("{{{}}}", self.comprehension(&[key, value], query)?)
            }
            Expr::Call { fcn, params, .. } => self.call(fcn, params, place)?,
            Expr::UnaryExpr { expr, .. } if matches!(**expr, Expr::Number { .. }) => {
                format!("-{}", self.plain(expr)?)
            }
            Expr::UnaryExpr { expr, .. } => {
                self.calls.provide("usher.minus");
                format!("usher.minus(0, {})", self.term(expr, place)?)
            }
            Expr::BinExpr { op, lhs, rhs, .. } => {
                self.operator(if *op == BinOp::Union { "usher.or" } else { "usher.and" }, [lhs, rhs], place)?
            }
            Expr::ArithExpr { op, lhs, rhs, .. } => {
                let name = match op {
                    ArithOp::Add => "usher.plus",
                    ArithOp::Sub => "usher.minus",
                    ArithOp::Mul => "usher.mul",
                    ArithOp::Div => "usher.div",
                    ArithOp::Mod => "usher.rem",
                };
                self.operator(name, [lhs, rhs], place)?
            }
            Expr::BoolExpr { op, lhs, rhs, .. } => {
                let op = match op {
                    BoolOp::Lt => "<",
                    BoolOp::Le => "<=",
                    BoolOp::Eq => "==",
                    BoolOp::Ge => ">=",
                    BoolOp::Gt => ">",
                    BoolOp::Ne => "!=",
                };
                format!("{} {op} {}", self.term(lhs, place)?, self.term(rhs, place)?)
            }
            Expr::Membership { key: None, value, collection, .. } => {
                self.operator("usher.member", [value, collection], place)?
            }
            Expr::Membership { key: Some(key), value, collection, .. } => {
                self.operator("usher.member_at", [key, value, collection], place)?
            }
            Expr::AssignExpr { span, .. } => {
                return Err(CompileError::at(span, "an assignment must stand alone"));
            }
            _ => self.plain(expr)?,
        })
    }

    pub(super) fn operator<const N: usize>(
        &mut self,
        name: &str,
        operands: [&Expr; N],
        place: Place,
    ) -> Text {
        self.calls.provide(name);
        let operands = operands.iter().map(|it| self.term(it, place)).collect::<Result<Vec<_>, _>>()?;
        Ok(format!("{name}({})", operands.join(", ")))
    }

    fn call(&mut self, function: &Ref<Expr>, arguments: &[Ref<Expr>], place: Place) -> Text {
        let arity = self.calls.arity(&self.names, function)?;
        if arity != arguments.len() {
            let message =
                format_args!("`{}` takes {arity} argument(s), not {}", path_of(function), arguments.len());
            return Err(CompileError::at(function.span(), message));
        }
        let arguments = self.list(arguments, place)?;
        if self.is_walk(function) {
            let result = self.variable();
            self.operands.push(format!("walk({arguments}, {result})"));
            return Ok(result);
        }
        // A variable does not hide a function.
        let locals = std::mem::take(&mut self.locals);
        let name = self.plain(function)?;
        self.locals = locals;
        Ok(format!("{name}({arguments})"))
    }

    fn is_walk(&self, function: &Expr) -> bool {
        path_of(function) == "walk" && !self.calls.is_document(&self.names, "walk")
    }
}
