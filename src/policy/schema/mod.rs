//! The fields of every kind with their descriptions, as a JSON Schema and as the schema of a CRD.

use std::sync::LazyLock;

use serde_json::{Map, Value as Json, json};

use crate::value::yaml;

#[expect(clippy::expect_used, reason = "the text is a constant, and a test reads it")]
static TABLE: LazyLock<Json> =
    LazyLock::new(|| yaml::parse_one(include_str!("fields.yaml")).expect("valid YAML"));

/// The one type that may also be written as a bare list of what its field `all` holds.
const CONDITIONS: &str = "Conditions";

/// A CRD describes this many levels of fields below `spec`. It has no references, so each level multiplies its size.
const CRD_DEPTH: usize = 5;

/// What a kind is for, and the type of its `spec`.
#[derive(Clone, Copy)]
pub struct Described {
    pub description: &'static str,
    spec: &'static str,
}

enum Type<'t> {
    List(&'t str),
    Map(&'t str),
    Any,
    Scalar(&'t str),
    Choice(Vec<&'t str>),
    Named(&'t str),
}

impl<'t> Type<'t> {
    fn parse(text: &'t str) -> Self {
        match text {
            _ if let Some(inner) = text.strip_suffix("[]") => Self::List(inner),
            _ if let Some(inner) = text.strip_suffix("{}") => Self::Map(inner),
            "any" => Self::Any,
            "string" | "boolean" | "integer" => Self::Scalar(text),
            _ if text.contains('|') => Self::Choice(text.split('|').collect()),
            _ => Self::Named(text),
        }
    }
}

/// The type and the description in an entry of the table.
fn split(entry: &Json) -> (&str, &str) {
    entry.as_str().and_then(|text| text.split_once(", ")).unwrap_or_default()
}

/// The name, the type and the description of each field of a named type.
fn fields(name: &str) -> Vec<(&'static str, &'static str, &'static str)> {
    let entries = TABLE["types"][name].as_object().into_iter().flatten();
    let each = entries.map(|(field, entry)| match (field.as_str(), split(entry)) {
        ("...", _) => entry.as_str().unwrap_or_default().split(' ').flat_map(fields).collect(),
        (field, (of_type, description)) => vec![(field, of_type, description)],
    });
    each.flatten().collect()
}

fn properties(name: &str, mut schema_of: impl FnMut(&'static str) -> Json) -> Map<String, Json> {
    let each = fields(name).into_iter().map(|(field, of_type, description)| {
        let mut schema = schema_of(of_type);
        schema["description"] = description.into();
        (field.to_owned(), schema)
    });
    each.collect()
}

impl Described {
    pub fn of(group: &str, kind: &str) -> Option<Self> {
        let (spec, description) = split(TABLE["kinds"].get(format!("{group}/{kind}"))?);
        Some(Self { description, spec })
    }

    /// The JSON Schema of `spec`. It adds the types that it refers to to `definitions`.
    pub fn json_schema(self, definitions: &mut Map<String, Json>) -> Json {
        json_schema(self.spec, definitions)
    }

    /// The schema of `spec` in a CRD. It prunes nothing, not even a null.
    pub fn crd_schema(self) -> Json {
        crd_schema(self.spec, CRD_DEPTH)
    }
}

/// As in Go, null stands for the zero value of any type.
fn json_schema(of_type: &str, definitions: &mut Map<String, Json>) -> Json {
    match Type::parse(of_type) {
        Type::Any => json!({}),
        Type::Scalar(name) => json!({"type": [name, "null"]}),
        Type::Choice(values) => {
            json!({"enum": values.into_iter().map(Json::from).chain([Json::Null]).collect::<Json>()})
        }
        Type::List(inner) => json!({"type": ["array", "null"], "items": json_schema(inner, definitions)}),
        Type::Map(inner) => {
            json!({"type": ["object", "null"], "additionalProperties": json_schema(inner, definitions)})
        }
        Type::Named(name) => {
            if !definitions.contains_key(name) {
                // It takes its place first, since a type can hold itself.
                definitions.insert(name.into(), Json::Null);
                let properties = properties(name, |inner| json_schema(inner, definitions));
                let mut schema = json!({"type": ["object", "null"], "properties": properties, "additionalProperties": false});
                if name == CONDITIONS {
                    (schema["type"], schema["items"]) =
                        (json!(["object", "array", "null"]), schema["properties"]["all"]["items"].clone());
                }
                definitions.insert(name.into(), schema);
            }
            // In draft 7, whatever stands beside a `$ref` is ignored.
            json!({"allOf": [{"$ref": format!("#/definitions/{name}")}]})
        }
    }
}

fn crd_schema(of_type: &str, depth: usize) -> Json {
    const OPEN: &str = "x-kubernetes-preserve-unknown-fields";
    let mut schema = match Type::parse(of_type) {
        Type::Any => json!({OPEN: true}),
        Type::Scalar(name) => json!({"type": name}),
        // The webhook refuses any other value, and says which was meant.
        Type::Choice(_) => json!({"type": "string"}),
        Type::List(inner) => json!({"type": "array", "items": crd_schema(inner, depth)}),
        Type::Map(inner) => json!({"type": "object", "additionalProperties": crd_schema(inner, depth)}),
        Type::Named(name) => {
            let mut schema =
                if name == CONDITIONS { json!({OPEN: true}) } else { json!({"type": "object", OPEN: true}) };
            if let Some(depth) = depth.checked_sub(1) {
                let mut described = properties(name, |inner| crd_schema(inner, depth));
                for (field, of_type, description) in fields(name) {
                    if let Type::Choice(values) = Type::parse(of_type.trim_end_matches("[]")) {
                        described[field]["description"] =
                            format!("{description} Values: {}.", values.join(", ")).into();
                    }
                }
                schema["properties"] = described.into();
            }
            schema
        }
    };
    schema["nullable"] = true.into();
    schema
}
