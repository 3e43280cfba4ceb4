//! Writes rules and comprehensions. What they yield is worked out at the end of the body, if it can be undefined.

use regorus::unstable::{Expr, Query, Ref, RuleBody, RuleHead};

use super::{Text, Writer};
use crate::expr::rego::calls::path_of;

impl Writer<'_> {
    pub(super) fn rule(&mut self, head: &RuleHead, bodies: &[RuleBody]) -> Text {
        let (assign, parameters) = match head {
            RuleHead::Set { .. } => (None, String::new()),
            RuleHead::Compr { assign, .. } => (Some(assign), String::new()),
            RuleHead::Func { args, assign, .. } => (Some(assign), format!("({})", self.parameters(args)?)),
        };
        let checks: String = self.checks.drain(..).map(|check| format!(" {check};")).collect();
        let (mut out, opening) = (String::new(), if self.is_v1 { " if {" } else { " {" });
        for position in 0..bodies.len().max(1) {
            let body = bodies.get(position);
            out += &self.scoped(|writer| {
                let mut query = match body {
                    Some(body) => writer.query(&body.query)?,
                    None => " true".to_owned(),
                };
                let start = match position {
                    0 => writer.head(head, &mut query)? + &parameters,
                    _ => " else".to_owned(),
                };
                let value = match body.filter(|it| it.is_else).map(|it| &it.assign).or(assign) {
                    Some(Some(assign)) => format!(" = {}", writer.output(&assign.value, &mut query)?),
                    Some(None) => " = true".to_owned(),
                    None => String::new(),
                };
                Ok(format!("{start}{value}{opening}{checks}{query} }}"))
            })?;
        }
        Ok(out)
    }

    /// What stands between the brackets. `terms` are an element, or a key and its value.
    pub(super) fn comprehension(&mut self, terms: &[&Ref<Expr>], query: &Query) -> Text {
        self.scoped(|writer| {
            let (mut query, mut written) = (writer.query(query)?, Vec::new());
            for term in terms {
                written.push(writer.kept(term, &mut query)?);
            }
            Ok(format!("{} |{query}", written.join(": ")))
        })
    }

    fn head(&mut self, head: &RuleHead, query: &mut String) -> Text {
        match head {
            RuleHead::Set { refr, key: Some(key), .. } => {
                Ok(format!("{} contains {}", self.path(refr, query)?, self.kept(key, query)?))
            }
            // regorus takes a call only in the last brackets of a head.
            RuleHead::Compr { refr, .. } => match &**refr {
                Expr::RefBrack { refr, index, .. } => {
                    Ok(format!("{}[{}]", self.path(refr, query)?, self.kept(index, query)?))
                }
                _ => self.path(refr, query),
            },
            RuleHead::Set { refr, .. } | RuleHead::Func { refr, .. } => self.path(refr, query),
        }
    }

    fn path(&mut self, path: &Expr, query: &mut String) -> Text {
        Ok(match path {
            Expr::RefDot { refr, field, .. } => format!("{}.{}", self.path(refr, query)?, field.0.text()),
            Expr::RefBrack { refr, index, .. } => {
                format!("{}[{}]", self.path(refr, query)?, self.output(index, query)?)
            }
            _ => path_of(path),
        })
    }

    /// An output whose memory is counted.
    fn kept(&mut self, expr: &Expr, query: &mut String) -> Text {
        if matches!(expr, Expr::String { .. } | Expr::Number { .. } | Expr::Bool { .. }) {
            return self.plain(expr);
        }
        self.calls.provide("usher.keep");
        Ok(format!("usher.keep({})", self.output(expr, query)?))
    }

    /// A term that has exactly one value whenever `query` holds. It may add to `query` for that.
    fn output(&mut self, expr: &Expr, query: &mut String) -> Text {
        let value = self.plain(expr)?;
        if self.has_one_value(expr) {
            return Ok(value);
        }
        let variable = self.variable();
        *query += &format!("; {}", self.steps(format!("{variable} := {value}"), ""));
        Ok(variable)
    }

    fn has_one_value(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Null { .. } | Expr::Bool { .. } | Expr::Number { .. } => true,
            Expr::String { .. } | Expr::RawString { .. } => true,
            Expr::ArrayCompr { .. } | Expr::SetCompr { .. } | Expr::ObjectCompr { .. } => true,
            Expr::Var { span, .. } => !self.calls.is_document(&self.names, span.text()),
            Expr::Array { items, .. } | Expr::Set { items, .. } => {
                items.iter().all(|it| self.has_one_value(it))
            }
            Expr::Object { fields, .. } => {
                fields.iter().all(|(_, key, value)| self.has_one_value(key) && self.has_one_value(value))
            }
            _ => false,
        }
    }
}
