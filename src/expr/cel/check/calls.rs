//! Calls of functions and methods, resolved to the overloads that their types allow.

use super::{Checked, Checker, Typed};
use crate::expr::cel::constant::Constant;
use crate::expr::cel::library::{self, Declaration};
use crate::expr::cel::node::{Call, Node, Overload};
use crate::expr::cel::syntax::Expr;
use crate::expr::cel::{Kind, Type};
use crate::expr::patterns;

impl<'c> Checker<'c> {
    pub(super) fn call(
        &mut self,
        expr: &Expr,
        name: &str,
        target: Option<&Expr>,
        arguments: &[Expr],
    ) -> Checked {
        let Some(target) = target else {
            return self.function(expr, name.trim_start_matches('.'), arguments);
        };
        if let Some(prefix) = target.qualified_name() {
            let qualified = format!("{}.{name}", prefix.trim_start_matches('.'));
            let declared = library::unaliased(&qualified);
            if declared == "cel.bind" || self.declared(declared).next().is_some() {
                return self.function(expr, declared, arguments);
            }
            let namespace = format!("{prefix}.");
            let mut functions = library::declarations().iter().chain(&self.environment.functions);
            if functions.any(|function| function.signature.name.starts_with(&namespace))
                && self.resolve(&prefix).is_none()
            {
                return Err(self.undeclared_function(expr, &qualified));
            }
        }
        if let Some(lowered) = self.method_macro(expr, name, target, arguments) {
            return lowered;
        }
        let arguments = self.check_all(std::iter::once(target).chain(arguments))?;
        self.apply(expr, name, true, arguments)
    }

    fn function(&mut self, expr: &Expr, name: &str, arguments: &[Expr]) -> Checked {
        if let Some(lowered) =
            self.operator(expr, name, arguments).or_else(|| self.function_macro(expr, name, arguments))
        {
            return lowered;
        }
        let mut arguments = self.check_all(arguments.iter())?;
        if let ("resource.Get" | "resource.List" | "resource.Post", Some(namespace)) =
            (name, &self.environment.namespace)
        {
            let names_a_gvr = arguments.first().is_some_and(|first| first.of == Type::Plain(Kind::Gvr));
            let position = arguments.len().min(if names_a_gvr { 1 } else { 2 });
            // Kyverno's manual also has namespaced policies that spell out their own namespace.
            let written = arguments.get(position).and_then(|it| it.node.as_constant()?.value().as_str());
            let is_the_name = name == "resource.Get" && arguments.len() == position + 1;
            if written != Some(namespace) || is_the_name {
                arguments.insert(position, Typed::constant(Constant::String(namespace.clone())));
            }
        }
        self.apply(expr, name, false, arguments)
    }

    pub(super) fn check_all<'e>(&mut self, arguments: impl Iterator<Item = &'e Expr>) -> Checked<Vec<Typed>> {
        arguments.map(|argument| self.check(argument)).collect()
    }

    fn declared(&self, name: &str) -> impl Iterator<Item = &'c Declaration> {
        let hosted =
            self.environment.functions.iter().filter(move |function| function.signature.name == name);
        library::named(name).iter().chain(hosted)
    }

    pub(super) fn apply(
        &mut self,
        expr: &Expr,
        name: &str,
        is_method: bool,
        arguments: Vec<Typed>,
    ) -> Checked {
        let types: Vec<_> = arguments.iter().map(|argument| &argument.of).collect();
        let possible: Vec<_> = self
            .declared(name)
            .filter(|function| function.signature.is_method == is_method)
            .filter_map(|function| Some((function, function.signature.apply(&types)?)))
            .collect();
        let Some((first, result)) = possible.first() else {
            let known = self.declared(name).next().is_some();
            return Err(if known {
                self.no_overload(expr, name, is_method, &types)
            } else {
                self.undeclared_function(expr, name)
            });
        };
        let agreed = possible.iter().all(|(_, other)| other == result);
        let pattern = first
            .signature
            .regex
            .and_then(|position| arguments.get(position)?.node.as_constant()?.value().as_str());
        let regex = pattern.map_or(Ok(None), patterns::precompile);
        let regex = regex.map_err(|error| self.refuse(expr, format!("invalid {name} argument: {error}")))?;
        let call = Call {
            name: first.signature.name,
            overloads: possible.iter().map(|(function, _)| overload(function)).collect(),
            arguments: arguments.into_iter().map(|argument| argument.node).collect(),
            regex,
        };
        self.inputs.has_more |= !call.is_pure();
        Ok(Typed { node: Node::Call(Box::new(call)), of: if agreed { result.clone() } else { Type::Dyn } })
    }
}

fn overload(function: &Declaration) -> Overload {
    let kinds =
        std::array::from_fn(|position| function.signature.parameters.get(position).map_or(0, Type::kinds));
    Overload { kinds, body: function.body }
}
