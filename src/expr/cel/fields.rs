//! Finds the fields that expressions read from `object` and that its kind does not have.

use super::CompileError;
use super::constant::Constant;
use super::shape::{Shape, UndefinedField};
use super::syntax::{self, Expr, Form};

pub struct FieldCheck<'s> {
    object: Shape<'s>,
    /// `variables.NAME`, and then the variables of the enclosing macros.
    names: Vec<(String, Shape<'s>)>,
    /// Those of the current expression, each with its offset.
    found: Vec<(usize, UndefinedField)>,
}

impl<'s> FieldCheck<'s> {
    /// `oldObject` is like `object`.
    pub fn new(object: Shape<'s>) -> Self {
        Self { object, names: Vec::new(), found: Vec::new() }
    }

    /// The undefined fields in `source`, each once and with its offset. If `source` defines a `variable`, later
    /// expressions are followed through it.
    pub fn undefined_fields(&mut self, source: &str, variable: Option<&str>) -> Vec<(usize, UndefinedField)> {
        let shape = syntax::parse(source, |tree| Ok(self.follow(tree))).unwrap_or_default();
        self.names.extend(variable.map(|name| (format!("variables.{name}"), shape)));
        std::mem::take(&mut self.found)
    }

    fn follow(&mut self, expr: &Expr) -> Shape<'s> {
        let name = expr.qualified_name();
        if let Some((_, shape)) = self.names.iter().rfind(|(known, _)| Some(known) == name.as_ref()) {
            return shape.clone();
        }
        match &expr.form {
            Form::Literal(_) => Shape::NOTHING,
            Form::Name(name) if matches!(name.as_str(), "object" | "oldObject") => self.object.clone(),
            Form::Name(_) => Shape::UNKNOWN,
            Form::Select(operand, field) => self.select(expr, operand, field),
            Form::Call { name, target: None, arguments } => self.function(expr, name, arguments),
            Form::Call { name, target: Some(target), arguments } => self.method(name, target, arguments),
            Form::List(items) => self.union(items.iter().map(|item| &item.value)).listed(),
            Form::Map(entries) if entries.is_empty() => Shape::NOTHING,
            Form::Map(entries) => self.opaque(entries.iter().flat_map(|(key, item)| [key, &item.value])),
            Form::Message(_, fields) => self.opaque(fields.iter().map(|(_, item)| &item.value)),
        }
    }

    /// Follows every one of `all`.
    fn union<'e>(&mut self, all: impl IntoIterator<Item = &'e Expr>) -> Shape<'s> {
        Shape::union(all.into_iter().map(|expr| self.follow(expr)))
    }

    /// Follows the `parts` of an expression whose own value is unknown.
    fn opaque<'e>(&mut self, parts: impl IntoIterator<Item = &'e Expr>) -> Shape<'s> {
        self.union(parts);
        Shape::UNKNOWN
    }

    fn select(&mut self, expr: &Expr, operand: &Expr, field: &str) -> Shape<'s> {
        self.follow(operand).field(field).unwrap_or_else(|undefined| {
            if self.found.iter().all(|(_, earlier)| earlier.name != field) {
                self.found.push((expr.offset, undefined));
            }
            Shape::NOTHING
        })
    }

    fn function(&mut self, expr: &Expr, name: &str, arguments: &[Expr]) -> Shape<'s> {
        match (name, arguments) {
            (
                "_?._" | "_[_]" | "_[?_]",
                [operand, Expr { form: Form::Literal(Constant::String(field)), .. }],
            ) => self.select(expr, operand, field),
            ("_[_]" | "_[?_]", [operand, index]) => {
                self.follow(index);
                self.follow(operand).values()
            }
            ("_+_", _) => self.union(arguments),
            ("_?_:_", [condition, branches @ ..]) => {
                self.follow(condition);
                self.union(branches)
            }
            _ => self.opaque(arguments),
        }
    }

    fn method(&mut self, name: &str, target: &Expr, arguments: &[Expr]) -> Shape<'s> {
        if let "or" | "orValue" = name {
            return self.union(std::iter::once(target).chain(arguments));
        }
        let own = self.follow(target);
        let (element, value) = (own.elements(), own.values());
        match (name, arguments) {
            ("bind", [variable, bound, body]) => {
                let bound = self.follow(bound);
                self.scoped([(variable, bound)], std::slice::from_ref(body))
            }
            ("optMap" | "optFlatMap", [variable, body @ ..]) => self.scoped([(variable, own)], body),
            ("map", [variable, body @ ..]) => self.scoped([(variable, element)], body).listed(),
            ("filter" | "sortBy", [variable, body @ ..]) => {
                self.scoped([(variable, element.clone())], body);
                element.listed()
            }
            ("all" | "exists" | "exists_one" | "existsOne", [variable, body]) => {
                self.scoped([(variable, element)], std::slice::from_ref(body));
                Shape::UNKNOWN
            }
            ("transformList", [key, variable, body @ ..]) => {
                self.scoped([(key, Shape::UNKNOWN), (variable, value)], body).listed()
            }
            (
                "all" | "exists" | "exists_one" | "existsOne" | "transformMap" | "transformMapEntry",
                [key, variable, body @ ..],
            ) => {
                self.scoped([(key, Shape::UNKNOWN), (variable, value)], body);
                Shape::UNKNOWN
            }
            ("first" | "last", []) => element,
            ("value" | "distinct" | "reverse" | "slice", _) => {
                self.union(arguments);
                own
            }
            _ => self.opaque(arguments),
        }
    }

    /// Follows the arguments of a macro that see its variables, and gives the shape of the last.
    fn scoped<const N: usize>(&mut self, variables: [(&Expr, Shape<'s>); N], body: &[Expr]) -> Shape<'s> {
        let outer = self.names.len();
        self.names.extend(variables.map(|(name, shape)| (name.qualified_name().unwrap_or_default(), shape)));
        let last = body.iter().fold(Shape::UNKNOWN, |_, expr| self.follow(expr));
        self.names.truncate(outer);
        last
    }
}

impl UndefinedField {
    /// In the words of Kubernetes' type checker.
    pub fn as_error(&self, source: &str, offset: usize) -> CompileError {
        let hint = match self.known.as_slice() {
            [] => " of a list".to_owned(),
            known => super::error::suggestion(&self.name, known.iter().map(String::as_str).collect()),
        };
        CompileError::at_offset(source, offset, format!("undefined field '{}'{hint}", self.name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::expr::cel::OpenApi;
    use crate::value::{Document, yaml};

    const SCHEMAS: &str = "
components:
  schemas:
    Part: {properties: {name: {}, size: {}}}
    Cart:
      x-kubernetes-group-version-kind: [{group: a, kind: Cart}]
      properties:
        parts: {items: {allOf: [{$ref: '#/components/schemas/Part'}]}}
        spares: {items: {properties: {name: {}, shelf: {}}}}
        byName: {additionalProperties: {$ref: '#/components/schemas/Part'}}
        free: {properties: {a: {}}, x-kubernetes-preserve-unknown-fields: true}
        raw: {type: object}
    Sled:
      x-kubernetes-group-version-kind: [{group: a, kind: Sled}]
      properties: {runners: {}}";

    fn undefined(kinds: &[&str], source: &str) -> String {
        let api = OpenApi::read(Document::from_json(&yaml::parse_one(SCHEMAS).unwrap()).value(), "a");
        let mut check = FieldCheck::new(Shape::of(kinds.iter().map(|kind| (&api, *kind))));
        assert_eq!(check.undefined_fields("object.parts + object.?spares.orValue([])", Some("all")), []);
        let errors =
            check.undefined_fields(source, None).into_iter().map(|(offset, it)| it.as_error(source, offset));
        errors.map(|error| error.message.replace("undefined field ", "")).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn a_field_is_followed_through_variables_and_macros() {
        for (source, found) in [
            ("has(object.prats) && object.prats.size() > 0", "'prats' (did you mean 'parts'?)"),
            ("variables.all.all(it, it.x)", "'x'"),
            ("variables.all.filter(it, true).map(it, [it])[0].exists(i, it, it.?x)", "'x'"),
            ("cel.bind(it, oldObject.byName['a'], it.x)", "'x'"),
            ("object.byName.all(key, it, it.x)", "'x'"),
            ("object.parts.first().optMap(it, {'a': it.x})", "'x'"),
            ("(true ? object.parts[0] : null).shelf", "'shelf'"),
            ("has(object.parts.name)", "'name' of a list"),
            ("object.runners", "'runners'"),
        ] {
            assert_eq!(undefined(&["Cart"], source), found, "{source}");
        }
    }

    #[test]
    fn what_may_exist_passes() {
        for source in [
            "variables.all.all(it, it.shelf || it.size)",
            "object.byName.any.name + object.free.b.c + object.raw.a + object.runners",
            "dyn(object).x",
            "(object.parts + [{'x': 1}]).all(it, it.x)",
            "(object.parts + params.more).all(it, it.x)",
            "params.items.all(object, object.x)",
            "object.parts.map(it, {'x': it.name}).all(it, it.x)",
            "[object.parts].flatten().all(it, it.name)",
        ] {
            assert_eq!(undefined(&["Cart", "Sled"], source), "", "{source}");
        }
        assert_eq!(undefined(&["Cart", "Undescribed"], "object.x"), "");
    }
}
