//! Writes what binds variables: declarations, parameters and patterns.
//!
//! regorus lets a pattern fit an object that has further keys. Once its variables are bound, `==` tells the two apart.

use std::mem::replace;

use regorus::unstable::{Expr, Ref};

use super::{Place, Text, Writer};

impl Writer<'_> {
    /// Gives a variable a name of its own, since regorus would take it for an outer variable or a rule of that name.
    pub(super) fn declare(&mut self, name: &str) -> String {
        if name == "_" {
            return name.to_owned();
        }
        self.variables += 1;
        let own = format!("{name}__{}", self.variables);
        self.locals.push((name.to_owned(), own.clone()));
        own
    }

    /// What is written for a use of `name`.
    pub(super) fn name(&mut self, name: &str) -> String {
        if name == "_" && self.names_wildcards {
            return self.variable();
        }
        self.locals
            .iter()
            .rfind(|local| local.0 == name)
            .map_or_else(|| name.to_owned(), |local| local.1.clone())
    }

    /// A pattern or a name that comes again gets a variable of its own, and a check ties the two together.
    pub(super) fn parameters(&mut self, written: &[Ref<Expr>]) -> Text {
        let is_name = |it: &Expr| matches!(it, Expr::Var { .. });
        let names: Vec<_> = written.iter().filter(|it| is_name(it)).map(|it| it.span().text()).collect();
        for name in written.iter().flat_map(|it| variables(it)).filter(|name| !names.contains(name)) {
            self.declare(name);
        }
        let mut parameters: Vec<String> = Vec::new();
        for parameter in written {
            let mut name = match **parameter {
                Expr::Array { .. } | Expr::Object { .. } => self.stand_in(parameter, "=")?,
                _ => self.plain(parameter)?,
            };
            if is_name(parameter) && name != "_" && parameters.contains(&name) {
                let variable = self.variable();
                self.checks.push(format!("{variable} == {name}"));
                name = variable;
            }
            parameters.push(name);
        }
        Ok(parameters.join(", "))
    }

    /// A term to which its statement gives a value. Under `not`, nothing is bound.
    pub(super) fn pattern(&mut self, pattern: &Expr, operator: &str, place: Place) -> Text {
        if place == Place::Plain && has_object(pattern) {
            self.stand_in(pattern, operator)
        } else {
            self.term(pattern, place)
        }
    }

    /// `lhs = rhs`, where either side can be a pattern.
    pub(super) fn unification(&mut self, lhs: &Expr, rhs: &Expr, place: Place) -> Text {
        let may_bind = |side: &Expr| has_object(side) && !variables(side).is_empty();
        if place != Place::Plain || !(may_bind(lhs) || may_bind(rhs)) {
            return Ok(format!("{} = {}", self.term(lhs, place)?, self.term(rhs, place)?));
        }
        let (lhs, rhs) = (self.repeatable(lhs)?, self.repeatable(rhs)?);
        self.checks.push(format!("{lhs} == {rhs}"));
        Ok(format!("{lhs} = {rhs}"))
    }

    /// A variable that takes the place of `pattern`, and is matched with it afterwards.
    fn stand_in(&mut self, pattern: &Expr, operator: &str) -> Text {
        let (pattern, variable) = (self.repeatable(pattern)?, self.variable());
        self.checks.extend([format!("{pattern} {operator} {variable}"), format!("{pattern} == {variable}")]);
        Ok(variable)
    }

    fn repeatable(&mut self, term: &Expr) -> Text {
        let outer = replace(&mut self.names_wildcards, true);
        let text = self.plain(term);
        self.names_wildcards = outer;
        text
    }
}

/// The names that `pattern` can bind.
pub(super) fn variables(pattern: &Expr) -> Vec<&str> {
    match pattern {
        Expr::Var { span, .. } => vec![span.text()],
        Expr::Array { items, .. } => items.iter().flat_map(|item| variables(item)).collect(),
        Expr::Object { fields, .. } => fields.iter().flat_map(|(_, _, value)| variables(value)).collect(),
        _ => Vec::new(),
    }
}

fn has_object(pattern: &Expr) -> bool {
    match pattern {
        Expr::Array { items, .. } => items.iter().any(|item| has_object(item)),
        _ => matches!(pattern, Expr::Object { .. }),
    }
}
