//! Calls that bind variables or do not evaluate all their arguments.

use super::operators::ordered;
use super::{Checked, Checker, Typed};
use crate::expr::cel::Type;
use crate::expr::cel::node::{Collector, Item, Loop, Node, Quantifier};
use crate::expr::cel::syntax::{Expr, Form};

/// Expressions in a loop's body for one unit of fuel.
const EXPRESSIONS_PER_FUEL: usize = 4;

/// The parts of a looping macro, as written.
#[derive(Clone, Copy)]
struct Written<'e> {
    range: &'e Expr,
    variables: &'e [Expr],
    filter: Option<&'e Expr>,
    body: &'e Expr,
}

/// A loop, with the types of its first variable and of its body.
struct Lowered {
    each: Box<Loop>,
    first: Type,
    body: Type,
}

impl Checker<'_> {
    /// `None` if the call is no macro.
    pub(super) fn function_macro(&mut self, expr: &Expr, name: &str, arguments: &[Expr]) -> Option<Checked> {
        Some(match (name, arguments) {
            ("has", [argument]) => self.has(argument),
            ("dyn", [argument]) => self.check(argument).map(|typed| Typed { of: Type::Dyn, ..typed }),
            ("cel.bind", [variable, value, body]) => self.bind(variable, value, body),
            ("math.greatest" | "math.least", [_, _, ..]) => self.variadic(expr, name, arguments),
            _ => return None,
        })
    }

    /// `None` if the call is no macro.
    pub(super) fn method_macro(
        &mut self,
        expr: &Expr,
        name: &str,
        target: &Expr,
        arguments: &[Expr],
    ) -> Option<Checked> {
        Some(match (name, arguments) {
            ("hasValue", []) => self
                .optional(target)
                .map(|typed| Typed::bool(Node::HasValue(Box::new(typed.node.into_path())))),
            ("or" | "orValue", [other]) => self.alternative(expr, name, target, other),
            ("optMap" | "optFlatMap", [variable, body]) => {
                self.optional_map(expr, name, target, variable, body)
            }
            _ => return self.loop_macro(name, target, arguments),
        })
    }

    fn loop_macro(&mut self, name: &str, range: &Expr, arguments: &[Expr]) -> Option<Checked> {
        let (body, before) = arguments.split_last()?;
        let plain = Written { range, variables: before, filter: None, body };
        let (last, leading) = before.split_last()?;
        let filtered = Written { variables: leading, filter: Some(last), ..plain };
        Some(match (name, arguments.len()) {
            ("all", 2 | 3) => self.quantify(Quantifier::All, plain),
            ("exists", 2 | 3) => self.quantify(Quantifier::Exists, plain),
            ("exists_one" | "existsOne", 2 | 3) => self.quantify(Quantifier::ExistsOne, plain),
            ("filter", 2) => {
                self.collect(Collector::List, Written { filter: Some(body), body: last, ..plain })
            }
            ("map", 2) | ("transformList", 3) => self.collect(Collector::List, plain),
            ("map", 3) | ("transformList", 4) => self.collect(Collector::List, filtered),
            ("transformMap", 3) => self.collect(Collector::Map, plain),
            ("transformMap", 4) => self.collect(Collector::Map, filtered),
            ("transformMapEntry", 3) => self.collect(Collector::MapEntries, plain),
            ("transformMapEntry", 4) => self.collect(Collector::MapEntries, filtered),
            ("sortBy", 2) => self.collect(Collector::Sorted, plain),
            _ => return None,
        })
    }

    fn quantify(&mut self, quantifier: Quantifier, written: Written<'_>) -> Checked {
        let lower = |checker: &mut Self| {
            Ok(Typed::bool(Node::Quantify(quantifier, checker.lower(written, &Type::BOOL)?.each)))
        };
        Ok(self.apart(lower)?.0)
    }

    fn collect(&mut self, collector: Collector, written: Written<'_>) -> Checked {
        let expected =
            if let Collector::MapEntries = collector { Type::map(Type::Dyn, Type::Dyn) } else { Type::Dyn };
        let Lowered { each, first, body } = self.lower(written, &expected)?;
        let of = match collector {
            Collector::List => Type::list(body),
            Collector::Map => Type::map(first, body),
            Collector::MapEntries => body,
            Collector::Sorted if ordered(&body, &body) => Type::list(first),
            Collector::Sorted => {
                return Err(self.refuse(written.body, format!("cannot sort by type '{body}'")));
            }
        };
        Ok(Typed { node: Node::Collect(collector, each), of })
    }

    fn lower(&mut self, written: Written<'_>, expected: &Type) -> Checked<Lowered> {
        let range = self.range(written.range)?;
        let two_variables = written.variables.len() == 2;
        let (first, second) = match range.of {
            Type::List(element) if two_variables => (Type::INT, *element),
            Type::List(element) => (*element, Type::Dyn),
            Type::Map(key, value) => (*key, *value),
            Type::Dyn => (Type::Dyn, Type::Dyn),
            other => {
                let message = format!(
                    "expression of type '{other}' cannot be range of a comprehension (must be list, map, or dynamic)"
                );
                return Err(self.refuse(written.range, message));
            }
        };
        let before = self.count;
        let (filter, body) =
            self.scoped(written.variables.iter().zip([first.clone(), second]), |checker| {
                let filter = written.filter.map(|filter| checker.condition(filter)).transpose()?;
                Ok((filter, checker.check_as(written.body, expected)?))
            })?;
        let cost = 1 + (self.count - before) / EXPRESSIONS_PER_FUEL;
        let each = Box::new(Loop { range: range.node, two_variables, filter, body: body.node, cost });
        Ok(Lowered { each, first, body: body.of })
    }

    /// Many policies loop over the same sum of lists, such as all containers, without making it a variable.
    fn range(&mut self, range: &Expr) -> Checked {
        if !matches!(&range.form, Form::Call { name, .. } if name == "_+_") {
            return self.check(range);
        }
        let program = self.part(range)?;
        let is_shared = program.identity.is_some() && program.is_costly;
        Ok(Typed {
            of: program.result.clone(),
            node: if is_shared { Node::Shared(program.into()) } else { program.node },
        })
    }

    /// Runs `check` with `variables` in scope.
    fn scoped<'e, T>(
        &mut self,
        variables: impl IntoIterator<Item = (&'e Expr, Type)>,
        check: impl FnOnce(&mut Self) -> Checked<T>,
    ) -> Checked<T> {
        let mut declared: Vec<(String, Type)> = Vec::new();
        for (variable, of) in variables {
            let Form::Name(name) = &variable.form else {
                return Err(self.refuse(variable, "argument must be a simple name".into()));
            };
            if declared.iter().any(|earlier| earlier.0 == *name) {
                return Err(self.refuse(variable, format!("duplicate variable name: {name}")));
            }
            declared.push((name.clone(), of));
        }
        let outer = self.locals.len();
        self.locals.append(&mut declared);
        let checked = check(self);
        self.locals.truncate(outer);
        checked
    }

    fn bind(&mut self, variable: &Expr, value: &Expr, body: &Expr) -> Checked {
        let value = self.check(value)?;
        let body = self.scoped([(variable, value.of)], |checker| checker.check(body))?;
        Ok(Typed { node: Node::Bind(Box::new([value.node, body.node])), of: body.of })
    }

    fn optional_map(
        &mut self,
        expr: &Expr,
        name: &str,
        target: &Expr,
        variable: &Expr,
        body: &Expr,
    ) -> Checked {
        let target = self.optional(target)?;
        let body = self.scoped([(variable, target.of)], |checker| {
            if name == "optFlatMap" {
                return checker.check_as(body, &Type::optional(Type::Dyn));
            }
            let mapped = checker.check(body)?;
            checker.apply(expr, "optional.of", false, vec![mapped])
        })?;
        Ok(Typed { node: Node::FlatMap(Box::new([target.node, body.node])), of: body.of })
    }

    /// Passes the arguments as one list.
    fn variadic(&mut self, expr: &Expr, name: &str, arguments: &[Expr]) -> Checked {
        let arguments = self.check_all(arguments.iter())?;
        let types: Vec<_> = arguments.iter().map(|argument| &argument.of).collect();
        if !types.iter().all(|of| of.is_number() || **of == Type::Dyn) {
            return Err(self.no_overload(expr, name, false, &types));
        }
        let of = Type::list(super::literals::common(types.into_iter()));
        let items = arguments.into_iter().map(|argument| Item { value: argument.node, optional: false });
        self.apply(expr, name, false, vec![Typed { node: Node::List(items.collect()), of }])
    }
}
