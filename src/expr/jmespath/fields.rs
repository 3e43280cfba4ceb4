//! Finds the fields that expressions read from an object and that its kind does not have.

use super::ast::{Ast, Kind, Spread};
use crate::expr::PLACEHOLDER;
use crate::expr::cel::{Shape, UndefinedField};

/// The fields of an AdmissionRequest besides its two objects, and the two that Kyverno adds.
const REQUEST: [&str; 15] = [
    "clusterRoles",
    "dryRun",
    "kind",
    "name",
    "namespace",
    "operation",
    "options",
    "requestKind",
    "requestResource",
    "requestSubResource",
    "resource",
    "roles",
    "subResource",
    "uid",
    "userInfo",
];
const OBJECTS: [&str; 2] = ["object", "oldObject"];

/// What is known of a rule's variables at one place in it.
#[derive(Clone, Default)]
pub struct FieldCheck<'s> {
    pub object: Shape<'s>,
    /// A later one hides an earlier one of its name.
    variables: Vec<(String, Shape<'s>)>,
}

/// What `@` is.
#[derive(Clone)]
enum Current<'s> {
    Root,
    Request,
    Value(Shape<'s>),
}

impl<'s> Current<'s> {
    fn shape(self) -> Shape<'s> {
        if let Self::Value(shape) = self { shape } else { Shape::UNKNOWN }
    }
}

impl<'s> FieldCheck<'s> {
    pub fn new(object: Shape<'s>) -> Self {
        Self { object, variables: Vec::new() }
    }

    pub fn define(&mut self, name: &str, shape: Shape<'s>) {
        self.variables.push((name.into(), shape));
    }

    /// The shape of what `source` gives. A [`PLACEHOLDER`] in it stands for any name or index.
    pub fn follow(&self, source: &str, found: &mut Vec<UndefinedField>) -> Shape<'s> {
        let tree =
            Ast::parse(source).or_else(|_| Ast::parse(&source.replace(&format!("[{PLACEHOLDER}]"), "[0]")));
        tree.map_or(Shape::UNKNOWN, |tree| self.walk(&tree, &Current::Root, found).shape())
    }

    fn walk(&self, tree: &Ast, current: &Current<'s>, found: &mut Vec<UndefinedField>) -> Current<'s> {
        let mut shape_of = |tree: &Ast, current: &Current<'s>| self.walk(tree, current, found).shape();
        Current::Value(match &*tree.kind {
            Kind::Identity | Kind::Current => return current.clone(),
            Kind::Field(name) => {
                return self.field(current, name).unwrap_or_else(|undefined| {
                    found.push(undefined);
                    Current::Value(Shape::NOTHING)
                });
            }
            Kind::Subexpression(first, next) | Kind::Pipe(first, next) => {
                let first = self.walk(first, current, found);
                return self.walk(next, &first, found);
            }
            Kind::Literal(json) => {
                let has_content = json.as_array().is_some_and(|it| !it.is_empty())
                    || json.as_object().is_some_and(|it| !it.is_empty());
                if has_content { Shape::UNKNOWN } else { Shape::NOTHING }
            }
            Kind::Index(list, _) => shape_of(list, current).elements(),
            Kind::Projection { source, spread, body } => {
                let source = shape_of(source, current);
                let element = match spread {
                    Spread::Items | Spread::Slice(_) => source.elements(),
                    Spread::Flatten => source.flattened(),
                    Spread::Values => source.values(),
                };
                shape_of(body, &Current::Value(element)).listed()
            }
            Kind::Filter { source, condition, body } => {
                let element = Current::Value(shape_of(source, current).elements());
                shape_of(condition, &element);
                shape_of(body, &element).listed()
            }
            Kind::Or(left, right) | Kind::And(left, right) => {
                Shape::union([left, right].map(|side| shape_of(side, current)))
            }
            Kind::List(items) => Shape::union(items.iter().map(|item| shape_of(item, current))).listed(),
            // Only the function that takes it knows what it is applied to.
            Kind::Reference(_) | Kind::Binding(_) => Shape::UNKNOWN,
            other @ (Kind::Not(_) | Kind::Compare(..) | Kind::Hash(_) | Kind::Call(..)) => {
                other.children().into_iter().for_each(|child| drop(shape_of(child, current)));
                Shape::UNKNOWN
            }
        })
    }

    fn field(&self, current: &Current<'s>, name: &str) -> Result<Current<'s>, UndefinedField> {
        Ok(Current::Value(match current {
            _ if name.contains(PLACEHOLDER) && !matches!(current, Current::Root) => Shape::UNKNOWN,
            Current::Root if name == "request" => return Ok(Current::Request),
            Current::Root => {
                self.variables.iter().rfind(|it| it.0 == name).map(|it| it.1.clone()).unwrap_or_default()
            }
            Current::Request if OBJECTS.contains(&name) => self.object.clone(),
            Current::Request if REQUEST.contains(&name) => Shape::UNKNOWN,
            Current::Request => {
                let known = OBJECTS.into_iter().chain(REQUEST).map(String::from).collect();
                return Err(UndefinedField { name: name.into(), known });
            }
            Current::Value(shape) => shape.field(name)?,
        }))
    }
}
