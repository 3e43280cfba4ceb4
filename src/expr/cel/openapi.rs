//! Which fields kinds have.

use std::collections::HashMap;

use crate::value::Value;

/// Below this depth a schema allows anything.
const MAX_DEPTH: usize = 64;

/// What is kept of a document under the API server's `/openapi/v3`.
#[derive(Default)]
pub struct OpenApi {
    named: HashMap<String, Node>,
    /// The name of each kind's schema.
    kinds: HashMap<String, String>,
}

pub(super) enum Node {
    /// A scalar, or something that the schema does not describe.
    Any,
    Object {
        fields: Vec<(String, Node)>,
        keeps_unknown_fields: bool,
    },
    List(Box<Node>),
    Map(Box<Node>),
    Reference(String),
}

impl OpenApi {
    /// The document also describes kinds of other groups, such as `Scale`, which are passed over.
    pub fn read(document: Value<'_>, group: &str) -> Self {
        let mut api = Self::default();
        api.add(document, |[own, _, kind]| (own == group).then(|| kind.to_owned()));
        api
    }

    /// Adds the schemas of `document`. `key` says what each group, version and kind in it is to be asked for by.
    pub fn add(&mut self, document: Value<'_>, key: impl Fn([&str; 3]) -> Option<String>) {
        for (name, schema) in document.at(&["components", "schemas"]).members() {
            let kinds = schema.field("x-kubernetes-group-version-kind").items().iter();
            let keys =
                kinds.filter_map(|it| key(["group", "version", "kind"].map(|part| it.field(part).text())));
            self.kinds.extend(keys.map(|key| (key, name.to_owned())));
            self.named.insert(name.to_owned(), Node::read(schema, 0));
        }
    }

    pub(super) fn kind(&self, kind: &str) -> Option<&Node> {
        self.named.get(self.kinds.get(kind)?)
    }

    pub(super) fn resolve<'s>(&'s self, node: &'s Node) -> &'s Node {
        if let Node::Reference(name) = node { self.named.get(name).unwrap_or(&Node::Any) } else { node }
    }
}

impl Node {
    fn read(schema: Value<'_>, depth: usize) -> Self {
        let inner = |schema| Self::read(schema, depth + 1);
        let is_set = |key| schema.field(key) == Value::Bool(true);
        let only_part = if let [only] = schema.field("allOf").items() { *only } else { schema };
        if depth > MAX_DEPTH {
            Self::Any
        } else if let Some(reference) = only_part.get("$ref") {
            Self::Reference(reference.text().rsplit('/').next().unwrap_or_default().to_owned())
        } else if let Some(items) = schema.get("items") {
            Self::List(inner(items).into())
        } else if schema.field("properties").members().next().is_some() {
            Self::Object {
                fields: schema
                    .field("properties")
                    .members()
                    .map(|(name, it)| (name.to_owned(), inner(it)))
                    .collect(),
                keeps_unknown_fields: is_set("x-kubernetes-preserve-unknown-fields")
                    || is_set("x-kubernetes-embedded-resource")
                    || schema.get("additionalProperties").is_some(),
            }
        } else {
            schema.get("additionalProperties").map_or(Self::Any, |values| Self::Map(inner(values).into()))
        }
    }
}
