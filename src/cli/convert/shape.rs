//! The types of an object's fields. They decide how plain the CEL can be, and which objects are derived.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value as Json;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Shape {
    #[default]
    Unknown,
    /// A single value that may be a string or a number.
    Scalar,
    Text,
    /// A text that cannot hold a wildcard: a name, a label's value or one of an enumeration.
    Name,
    Int,
    Float,
    Bool,
    Quantity,
    List(Arc<Shape>),
    Map(Arc<Shape>),
    Object(Arc<BTreeMap<String, Field>>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Field {
    pub shape: Shape,
    pub presence: Presence,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Presence {
    Required,
    #[default]
    Optional,
    /// It may be absent, and it may be there as null.
    Nullable,
}

impl Shape {
    pub fn list(item: Self) -> Self {
        Self::List(Arc::new(item))
    }

    pub fn map(value: Self) -> Self {
        Self::Map(Arc::new(value))
    }

    /// Reads an OpenAPI schema. A string in its place names a type, and `defined` knows what a `$ref` names.
    pub fn read(schema: &Json, defined: &dyn Fn(&str) -> Self) -> Self {
        let read = |schema| Self::read(schema, defined);
        if let Some(properties) = schema["properties"].as_object() {
            let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
            let field = |(key, schema): (&String, _)| {
                let presence = match (Json::get(schema, "nullable"), required.contains(&key.as_str().into()))
                {
                    (Some(Json::Bool(true)), _) => Presence::Nullable,
                    (_, true) => Presence::Required,
                    _ => Presence::Optional,
                };
                (key.clone(), Field { shape: read(schema).named(key), presence })
            };
            return Self::Object(Arc::new(properties.iter().map(field).collect()));
        }
        match schema.as_str().or(schema["$ref"].as_str()).or(schema["type"].as_str()).unwrap_or_default() {
            _ if !schema["items"].is_null() => Self::list(read(&schema["items"])),
            _ if !schema["additionalProperties"].is_null() => {
                Self::map(read(&schema["additionalProperties"]))
            }
            _ if schema["x-kubernetes-int-or-string"] == true => Self::Scalar,
            "scalar" => Self::Scalar,
            "string" => Self::Text,
            "enum" => Self::Name,
            "integer" => Self::Int,
            "number" => Self::Float,
            "boolean" => Self::Bool,
            "quantity" => Self::Quantity,
            name => defined(name),
        }
    }

    /// What one example shows. It cannot show that a string may not also be a number.
    pub fn of_example(json: &Json) -> Self {
        match json {
            Json::Null => Self::Unknown,
            Json::Bool(_) => Self::Bool,
            Json::Number(_) | Json::String(_) => Self::Scalar,
            Json::Array(items) => Self::list(
                items.iter().map(Self::of_example).reduce(|one, other| one.union(&other)).unwrap_or_default(),
            ),
            Json::Object(members) => {
                let field = |(key, value): (&String, _)| {
                    (key.clone(), Field { shape: Self::of_example(value).named(key), ..Field::default() })
                };
                Self::Object(Arc::new(members.iter().map(field).collect()))
            }
        }
    }

    fn named(self, key: &str) -> Self {
        match self {
            Self::Text | Self::Scalar if is_name(key) => Self::Name,
            Self::Map(_) | Self::Object(_) if matches!(key, "labels" | "matchLabels") => {
                Self::map(Self::Name)
            }
            other => other,
        }
    }

    /// What fits the values of both.
    pub fn union(&self, other: &Self) -> Self {
        match (self, other) {
            _ if self == other => self.clone(),
            (Self::Text | Self::Name, Self::Text | Self::Name) => Self::Text,
            (Self::List(one), Self::List(other)) => Self::list(one.union(other)),
            (Self::Object(one), Self::Object(other)) => {
                let field = |key: &String| {
                    let field = match (one.get(key), other.get(key)) {
                        (Some(one), Some(other)) => Field {
                            shape: one.shape.union(&other.shape),
                            presence: one.presence.max(other.presence),
                        },
                        (one, other) => {
                            let only = one.or(other).cloned().unwrap_or_default();
                            Field { presence: only.presence.max(Presence::Optional), ..only }
                        }
                    };
                    (key.clone(), field)
                };
                Self::Object(Arc::new(one.keys().chain(other.keys()).map(field).collect()))
            }
            _ if self.is_single() && other.is_single() => Self::Scalar,
            _ => Self::Unknown,
        }
    }

    pub fn field(&self, key: &str) -> Field {
        let shape = match self {
            Self::Object(fields) if let Some(field) = fields.get(key) => return field.clone(),
            Self::Map(values) => (**values).clone(),
            _ if is_name(key) && key != "image" => Self::Name,
            _ if matches!(key, "labels" | "matchLabels") => Self::map(Self::Name),
            _ => Self::Unknown,
        };
        Field { shape, ..Field::default() }
    }

    pub fn fields(&self) -> impl Iterator<Item = (&String, &Field)> {
        if let Self::Object(fields) = self { Some(fields.iter()) } else { None }.into_iter().flatten()
    }

    /// The elements of a list, or the values of a map.
    pub fn item(&self) -> Self {
        if let Self::List(item) | Self::Map(item) = self { (**item).clone() } else { Self::Unknown }
    }

    /// This shape, with the field at the end of `path` changed.
    pub fn with(&self, path: &[&str], change: &dyn Fn(&mut Field)) -> Self {
        let Some((key, rest)) = path.split_first() else { return self.clone() };
        let mut field = self.field(key);
        field.shape = field.shape.with(rest, change);
        if rest.is_empty() {
            change(&mut field);
        }
        let others = self.fields().map(|(key, field)| (key.clone(), field.clone()));
        Self::Object(Arc::new(others.chain([((*key).to_owned(), field)]).collect()))
    }

    pub fn with_presence(&self, path: &[&str], presence: Presence) -> Self {
        self.with(path, &|field| field.presence = presence)
    }

    pub fn is_text(&self) -> bool {
        matches!(self, Self::Text | Self::Name)
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Int | Self::Float)
    }

    pub fn is_list(&self) -> bool {
        matches!(self, Self::List(_))
    }

    pub fn is_map(&self) -> bool {
        matches!(self, Self::Map(_) | Self::Object(_))
    }

    pub fn is_single(&self) -> bool {
        !(self.is_list() || self.is_map() || *self == Self::Unknown)
    }
}

fn is_name(key: &str) -> bool {
    matches!(key, "name" | "namespace" | "kind" | "apiVersion" | "uid" | "image" | "resourceVersion")
        || ["ClassName", "AccountName", "nodeName", "secretName", "claimName"]
            .iter()
            .any(|end| key.ends_with(end))
}
