//! Writes a module out again, in a form to which regorus gives the meaning that OPA gives the original.
//!
//! - OPA works out the operands of a negated expression first, so `not f(input.absent)` is undefined and not true.
//! - An operator or a `some … in` whose operands have the wrong type is undefined, where regorus ends the evaluation.
//! - A rule whose value is undefined goes on to its `else`, and `f(x, x)` takes only equal arguments.
//! - Each collected element passes through `usher.keep`, which counts its memory.
//! - `print` does nothing.
//!
//! Statements stay on their lines, so that errors name the right one.

mod terms;

use regorus::unstable::{Expr, Literal, LiteralStmt, Module, Query, Ref, Rule, RuleBody, RuleHead, Span};

use super::calls::{Calls, Names, path_of};
use super::source::{CHAINED, CompileError};

type Text = Result<String, CompileError>;

/// Where a term stands.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Plain,
    /// Directly under `not`, or beside the `==` that is. Only here does an undefined reference make `not` true.
    Negated,
    /// Deeper under `not`.
    Operand,
}

struct Writer<'c> {
    calls: &'c mut Calls,
    names: Names,
    is_v1: bool,
    line: u32,
    /// The assignments that have to go before the statement that is being written.
    operands: Vec<String>,
    variables: usize,
}

pub fn module(index: usize, module: &Module, calls: &mut Calls) -> Text {
    let names = Names::of(index, module);
    let mut out = format!("package {}", names.package);
    let mut writer =
        Writer { calls, names, is_v1: module.rego_v1, line: 1, operands: Vec::new(), variables: 0 };
    for import in &module.imports {
        let alias = import.r#as.as_ref().map_or(String::new(), |alias| format!(" as {}", alias.text()));
        out += &format!("{}import {}{alias}", writer.reach(&import.span), writer.plain(&import.refr)?);
    }
    let mut previous = None;
    for rule in &module.policy {
        out += &writer.reach(rule.span());
        match &**rule {
            Rule::Default { refr, args, value, .. } => {
                let arguments = if args.is_empty() {
                    String::new()
                } else {
                    format!("({})", writer.list(args, Place::Plain)?)
                };
                out += &format!("default {}{arguments} = {}", writer.plain(refr)?, writer.plain(value)?);
            }
            Rule::Spec { head, bodies, .. } => {
                let is_chained = matches!(head, RuleHead::Compr { refr, .. } if path_of(refr) == CHAINED);
                let head = *previous.insert(previous.filter(|_| is_chained).unwrap_or(head));
                out += &writer.rule(head, bodies)?;
            }
        }
    }
    Ok(out)
}

impl Writer<'_> {
    /// The white space that leads to the line of `span`.
    fn reach(&mut self, span: &Span) -> String {
        let lines = span.line.saturating_sub(self.line);
        self.line += lines;
        "\n".repeat(lines as usize) + " "
    }

    fn rule(&mut self, head: &RuleHead, bodies: &[RuleBody]) -> Text {
        let mut equalities = String::new();
        let (mut out, assign) = match head {
            RuleHead::Set { refr, key: Some(key), .. } => {
                (format!("{} contains {}", self.plain(refr)?, self.kept(key)?), None)
            }
            RuleHead::Set { refr, key: None, .. } => (self.plain(refr)?, None),
            RuleHead::Compr { refr, assign, .. } => match &**refr {
                Expr::RefBrack { refr, index, .. } => {
                    (format!("{}[{}]", self.plain(refr)?, self.kept(index)?), Some(assign))
                }
                _ => (self.plain(refr)?, Some(assign)),
            },
            RuleHead::Func { refr, args, assign, .. } => {
                (format!("{}({})", self.plain(refr)?, self.parameters(args, &mut equalities)?), Some(assign))
            }
        };
        let opening = if self.is_v1 { " if {" } else { " {" };
        for position in 0..bodies.len().max(1) {
            let body = bodies.get(position);
            let (assign, mut binding) =
                (body.filter(|it| it.is_else).map(|it| &it.assign).or(assign), String::new());
            out += if position > 0 { " else" } else { "" };
            if let Some(assign) = assign {
                let mut value = assign.as_ref().map_or(Ok("true".into()), |it| self.plain(&it.value))?;
                if position + 1 < bodies.len() {
                    let variable = self.variable();
                    (binding, value) = (format!("; {variable} := {value}"), variable);
                }
                out += &format!(" = {value}");
            }
            let query = body.map_or(Ok(" true".into()), |body| self.query(&body.query))?;
            out += &format!("{opening}{equalities}{query}{binding} }}");
        }
        Ok(out)
    }

    /// A name that comes again gets a variable of its own, and `equalities` says that the two are the same.
    fn parameters(&mut self, written: &[Ref<Expr>], equalities: &mut String) -> Text {
        let mut parameters: Vec<String> = Vec::new();
        for parameter in written {
            let mut name = self.plain(parameter)?;
            if matches!(**parameter, Expr::Var { .. }) && name != "_" && parameters.contains(&name) {
                let variable = self.variable();
                *equalities += &format!(" {variable} == {name};");
                name = variable;
            }
            parameters.push(name);
        }
        Ok(parameters.join(", "))
    }

    fn variable(&mut self) -> String {
        self.variables += 1;
        format!("usher_{}__", self.variables)
    }

    fn query(&mut self, query: &Query) -> Text {
        let outer = std::mem::take(&mut self.operands);
        let statements = query.stmts.iter().map(|it| self.statement(it)).collect::<Result<Vec<_>, _>>()?;
        self.operands = outer;
        Ok(if statements.is_empty() { " true".into() } else { statements.join(";") })
    }

    fn statement(&mut self, statement: &LiteralStmt) -> Text {
        let space = self.reach(&statement.span);
        let literal = match &statement.literal {
            Literal::Expr { expr, .. } => self.condition(expr, Place::Plain)?,
            Literal::NotExpr { expr, .. } => format!("not {}", self.condition(expr, Place::Negated)?),
            Literal::SomeVars { vars, .. } => {
                format!("some {}", vars.iter().map(Span::text).collect::<Vec<_>>().join(", "))
            }
            Literal::SomeIn { key, value, collection, .. } => {
                format!(
                    "some {} in {}",
                    self.list(key.iter().chain([value]), Place::Plain)?,
                    self.operator("usher.collection", [collection], Place::Plain)?
                )
            }
            Literal::Every { key, value, domain, query, .. } => {
                let names = key.iter().chain([value]).map(Span::text).collect::<Vec<_>>().join(", ");
                format!("every {names} in {} {{{} }}", self.plain(domain)?, self.query(query)?)
            }
        };
        let mut modifiers = String::new();
        for modifier in &statement.with_mods {
            modifiers += &format!(" with {} as {}", self.plain(&modifier.refr)?, self.plain(&modifier.r#as)?);
        }
        let steps: Vec<_> = self.operands.drain(..).chain([literal]).map(|step| step + &modifiers).collect();
        Ok(space + &steps.join("; "))
    }
}
