//! What a name refers to: a macro's variable, a root, one of `variables`, or a type.

use super::{Checker, Typed};
use crate::expr::cel::constant::Constant;
use crate::expr::cel::error::suggestion;
use crate::expr::cel::global::Global;
use crate::expr::cel::node::Node;
use crate::expr::cel::syntax::Expr;
use crate::expr::cel::{CompileError, Kind, Val, library};

impl Checker<'_> {
    /// `name` may contain dots. A leading dot passes over the variables of macros.
    pub(super) fn resolve(&mut self, name: &str) -> Option<Typed> {
        let first = name.split('.').next().unwrap_or_default();
        if let Some((distance, (_, of))) =
            self.locals.iter().rev().enumerate().find(|(_, local)| local.0 == first)
        {
            let position = self.locals.len() - 1 - distance;
            self.inputs.local = Some(self.inputs.local.map_or(position, |outermost| outermost.min(position)));
            return (first == name).then(|| Typed { node: Node::Local(distance), of: of.clone() });
        }
        let name = name.strip_prefix('.').unwrap_or(name);
        self.global(name).or_else(|| Some(Typed::constant(Constant::Scalar(Val::Type(Kind::named(name)?)))))
    }

    fn global(&mut self, name: &str) -> Option<Typed> {
        let (index, global) =
            self.environment.globals.iter().enumerate().rfind(|(_, global)| global.name() == name)?;
        match global {
            Global::Root { name: "object", .. } => self.inputs.object = Some(index),
            Global::Variable { program, .. } if let Some(identity) = program.identity => {
                self.inputs.variables.push(identity);
                self.inputs.object = self.inputs.object.or(program.object);
            }
            _ => self.inputs.has_more = true,
        }
        let typed = match global {
            Global::Root { declared, .. } => Typed { node: Node::Global(index), of: declared.clone() },
            Global::Variable { program, .. } => {
                self.deepest = self.deepest.max(self.depth + program.depth);
                let node = match &program.node {
                    Node::Constant(constant) => Node::Constant(constant.clone()),
                    // The variable is only another name, as Gatekeeper's `anyObject` is.
                    Node::Global(other) => Node::Global(*other),
                    _ => Node::Global(index),
                };
                Typed { node, of: program.result.clone() }
            }
        };
        self.inputs.has_global |= typed.node.as_constant().is_none();
        Some(typed)
    }

    pub(super) fn undeclared(&self, expr: &Expr, name: &str) -> CompileError {
        let locals = self.locals.iter().map(|local| local.0.as_str());
        let globals = self.environment.globals.iter().map(Global::name);
        self.unknown(expr, name, locals.chain(globals).collect())
    }

    pub(super) fn undeclared_function(&self, expr: &Expr, name: &str) -> CompileError {
        let declared = library::declarations().iter().chain(&self.environment.functions);
        self.unknown(expr, name, declared.map(|function| function.signature.name).collect())
    }

    fn unknown(&self, expr: &Expr, name: &str, known: Vec<&str>) -> CompileError {
        let hint = suggestion(name, known);
        self.refuse(expr, format!("undeclared reference to '{name}'{hint}"))
    }
}
