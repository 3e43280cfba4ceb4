//! Writes a module out again, in a form to which regorus gives the meaning that OPA gives the original.
//!
//! - OPA works out the operands of a negated expression first, so `not f(input.absent)` is undefined and not true.
//! - An operator or a `some … in` whose operands have the wrong type is undefined, where regorus ends the evaluation.
//! - A head that is undefined yields nothing or goes on to its `else`, where regorus drops all that the rule has found.
//! - A pattern fits no object that has more keys, `f(x, x)` takes only equal arguments, and a declaration hides outer names.
//! - Each collected element passes through `usher.keep`, which counts its memory.
//! - `print` does nothing.
//!
//! Statements stay on their lines, so that errors name the right one.

mod bindings;
mod rules;
mod terms;

use std::mem::take;

use regorus::unstable::{Literal, LiteralStmt, Module, Query, Rule, RuleHead, Span};

use super::calls::{Calls, Names, path_of};
use super::source::{CHAINED, CompileError};

type Text = Result<String, CompileError>;

/// Patterns and the heads of chained bodies are written several times, so a short module could grow without end.
const MOST_BYTES_WRITTEN: usize = 64 << 20;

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
    index: usize,
    is_v1: bool,
    line: u32,
    /// The assignments that have to go before the statement that is being written.
    operands: Vec<String>,
    /// The statements that have to follow it.
    checks: Vec<String>,
    /// Each declared variable in scope, with the name that is written for it.
    locals: Vec<(String, String)>,
    /// Whether each `_` becomes a variable, so that the term can be written twice.
    names_wildcards: bool,
    variables: usize,
    bytes_written: usize,
}

pub fn module(index: usize, module: &Module, calls: &mut Calls) -> Text {
    let names = Names::of(index, module);
    let mut out = format!("package {}", names.package);
    let mut writer = Writer {
        calls,
        names,
        index,
        is_v1: module.rego_v1,
        line: 1,
        operands: Vec::new(),
        checks: Vec::new(),
        locals: Vec::new(),
        names_wildcards: false,
        variables: 0,
        bytes_written: 0,
    };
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
                out += &writer.scoped(|writer| writer.rule(head, bodies))?;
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

    fn variable(&mut self) -> String {
        self.variables += 1;
        format!("usher_{}__", self.variables)
    }

    /// Writes a rule, a body or a comprehension, which has its own statements and variables.
    fn scoped(&mut self, write: impl FnOnce(&mut Self) -> Text) -> Text {
        let outer = (take(&mut self.operands), take(&mut self.checks), take(&mut self.names_wildcards));
        let locals = self.locals.len();
        let text = write(self)?;
        (self.operands, self.checks, self.names_wildcards) = outer;
        self.locals.truncate(locals);
        self.bytes_written += text.len();
        if self.bytes_written > MOST_BYTES_WRITTEN {
            return Err(CompileError::new(self.index, "the module is too complex"));
        }
        Ok(text)
    }

    fn query(&mut self, query: &Query) -> Text {
        let statements = query.stmts.iter().map(|it| self.statement(it)).collect::<Result<Vec<_>, _>>()?;
        Ok(if statements.is_empty() { " true".into() } else { statements.join(";") })
    }

    fn statement(&mut self, statement: &LiteralStmt) -> Text {
        let space = self.reach(&statement.span);
        let literal = match &statement.literal {
            Literal::Expr { expr, .. } => self.condition(expr, Place::Plain)?,
            Literal::NotExpr { expr, .. } => format!("not {}", self.condition(expr, Place::Negated)?),
            Literal::SomeVars { vars, .. } => {
                let names: Vec<_> = vars.iter().map(|name| self.declare(name.text())).collect();
                format!("some {}", names.join(", "))
            }
            Literal::SomeIn { key, value, collection, .. } => {
                let collection = self.operator("usher.collection", [collection], Place::Plain)?;
                let mut patterns = Vec::new();
                for pattern in key.iter().chain([value]) {
                    for name in bindings::variables(pattern) {
                        self.declare(name);
                    }
                    patterns.push(self.pattern(pattern, "=", Place::Plain)?);
                }
                format!("some {} in {collection}", patterns.join(", "))
            }
            Literal::Every { key, value, domain, query, .. } => {
                let domain = self.plain(domain)?;
                self.scoped(|writer| {
                    let names: Vec<_> =
                        key.iter().chain([value]).map(|it| writer.declare(it.text())).collect();
                    Ok(format!("every {} in {domain} {{{} }}", names.join(", "), writer.query(query)?))
                })?
            }
        };
        let mut modifiers = String::new();
        for modifier in &statement.with_mods {
            modifiers += &format!(" with {} as {}", self.plain(&modifier.refr)?, self.plain(&modifier.r#as)?);
        }
        Ok(space + &self.steps(literal, &modifiers))
    }

    /// `literal`, between what has to go before it and what has to follow it.
    fn steps(&mut self, literal: String, modifiers: &str) -> String {
        let steps = self.operands.drain(..).chain([literal]).chain(self.checks.drain(..));
        steps.map(|step| step + modifiers).collect::<Vec<_>>().join("; ")
    }
}
