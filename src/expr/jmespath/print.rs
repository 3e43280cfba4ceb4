//! Displays a syntax tree as `kyverno jp parse` does, unbalanced braces and Go's type names included.

use std::fmt::{self, Display, Formatter};

use serde_json::Value as Json;

use super::ast::{Ast, Comparator, Kind, Slice, Spread};
use crate::text::go_format::{General, Quoted};

/// A node as Go's implementation has it.
struct Printed {
    kind: &'static str,
    value: Option<String>,
    children: Vec<Printed>,
}

impl Display for Ast {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        Printed::of(self).write(f, 0)
    }
}

impl Printed {
    fn new(kind: &'static str, value: Option<String>, children: Vec<Self>) -> Self {
        Self { kind, value, children }
    }

    fn of(ast: &Ast) -> Self {
        let mut children: Vec<_> = ast.kind.children().into_iter().map(Self::of).collect();
        let (kind, value) = match &*ast.kind {
            Kind::Identity => ("Identity", None),
            Kind::Current => ("CurrentNode", None),
            Kind::Field(name) | Kind::Binding(name) => ("Field", Some(Quoted(name).to_string())),
            Kind::Literal(json) => ("Literal", (!json.is_null()).then(|| go_syntax(json))),
            Kind::Subexpression(..) => ("Subexpression", None),
            Kind::Index(_, index) => {
                children.push(Self::new("Index", Some(index.to_string()), Vec::new()));
                ("IndexExpression", None)
            }
            Kind::Projection { spread, .. } => return Self::projection(*spread, children),
            Kind::Filter { .. } => ("FilterProjection", None),
            Kind::Pipe(..) => ("Pipe", None),
            Kind::Or(..) => ("OrExpression", None),
            Kind::And(..) => ("AndExpression", None),
            Kind::Not(_) => ("NotExpression", None),
            Kind::Compare(how, ..) => ("Comparator", Some(comparator_name(*how).into())),
            Kind::List(_) => ("MultiSelectList", None),
            Kind::Hash(members) => {
                let pair = |(key, value): (&String, _)| {
                    Self::new("KeyValPair", Some(Quoted(key).to_string()), vec![value])
                };
                children = members.iter().map(|(key, _)| key).zip(children).map(pair).collect();
                ("MultiSelectHash", None)
            }
            Kind::Call(name, _) => ("FunctionExpression", Some(Quoted(name).to_string())),
            Kind::Reference(_) => ("ExpRef", None),
        };
        Self::new(kind, value, children)
    }

    fn projection(spread: Spread, mut source: Vec<Self>) -> Self {
        let body = source.pop();
        let mut children = match spread {
            Spread::Items | Spread::Values => source,
            Spread::Flatten => vec![Self::new("Flatten", None, source)],
            Spread::Slice(slice) => {
                source.push(Self::new("Slice", Some(slice_bounds(slice)), Vec::new()));
                vec![Self::new("IndexExpression", None, source)]
            }
        };
        children.extend(body);
        Self::new(if spread == Spread::Values { "ValueProjection" } else { "Projection" }, None, children)
    }

    fn write(&self, f: &mut Formatter<'_>, indent: usize) -> fmt::Result {
        writeln!(f, "{:indent$}AST{} {{", "", self.kind)?;
        if let Some(value) = &self.value {
            writeln!(f, "{:indent$}  value: {value}", "")?;
        }
        if !self.children.is_empty() {
            writeln!(f, "{:indent$}  children: {{", "")?;
        }
        self.children.iter().try_for_each(|child| child.write(f, indent + 4))?;
        writeln!(f, "{:indent$}}}", "")
    }
}

fn comparator_name(how: Comparator) -> &'static str {
    match how {
        Comparator::Equal => "tEQ",
        Comparator::NotEqual => "tNE",
        Comparator::Less => "tLT",
        Comparator::LessOrEqual => "tLTE",
        Comparator::Greater => "tGT",
        Comparator::GreaterOrEqual => "tGTE",
    }
}

/// Kyverno prints the addresses of the bounds; their values are of more use.
fn slice_bounds(slice: Slice) -> String {
    let bounds = [slice.start, slice.stop, slice.step];
    format!("[{}]", bounds.map(|bound| bound.map(|bound| bound.to_string()).unwrap_or_default()).join(":"))
}

/// Go's `%#v`.
fn go_syntax(json: &Json) -> String {
    match json {
        Json::Null => "interface {}(nil)".into(),
        Json::Bool(truth) => truth.to_string(),
        Json::Number(number) => General(number.as_f64().unwrap_or_default()).to_string(),
        Json::String(text) => Quoted(text).to_string(),
        Json::Array(items) => {
            format!("[]interface {{}}{{{}}}", items.iter().map(go_syntax).collect::<Vec<_>>().join(", "))
        }
        Json::Object(object) => {
            let mut members: Vec<_> =
                object.iter().map(|(key, value)| format!("{}:{}", Quoted(key), go_syntax(value))).collect();
            members.sort();
            format!("map[string]interface {{}}{{{}}}", members.join(", "))
        }
    }
}
