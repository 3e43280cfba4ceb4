//! Builds a [`Schema`] from OpenAPI v3.

use std::collections::HashMap;

use super::{Link, ListKey, Node, Root, Schema};
use crate::value::{Document, Value};

/// Below this depth a schema is ignored, and so deduced.
const MAX_DEPTH: usize = 128;

const STRATEGY: &str = "x-kubernetes-patch-strategy";

impl Schema {
    /// Reads a document such as the API server has under `/openapi/v3/apis/GROUP/VERSION`.
    pub fn from_openapi(document: Value<'_>) -> Self {
        let named = document.at(&["components", "schemas"]).members();
        let mut reader = Reader::default();
        for (name, schema) in named.clone() {
            reader.named.insert(name, (reader.schema.nodes.len(), schema));
            reader.schema.nodes.push(Node::default());
        }
        for (position, (_, schema)) in named.enumerate() {
            let node = reader.node(schema, 0);
            if let Some(slot) = reader.schema.nodes.get_mut(position) {
                *slot = node;
            }
            for kind in schema.field("x-kubernetes-group-version-kind").items() {
                let [group, version, kind] = ["group", "version", "kind"].map(|key| kind.field(key).text());
                reader.add_root([group, version, kind], position, schema.field(STRATEGY).text() != "replace");
            }
        }
        reader.finish()
    }

    /// Reads a CustomResourceDefinition.
    pub fn from_crd(definition: Value<'_>) -> Self {
        let spec = definition.field("spec");
        let (group, kind) = (spec.field("group").text(), spec.at(&["names", "kind"]).text());
        let mut reader = Reader::default();
        let metadata = reader.object_meta();
        for version in spec.field("versions").items() {
            let mut node = reader.node(version.at(&["schema", "openAPIV3Schema"]), 0);
            node.fields.insert(0, ("metadata".into(), metadata));
            let link = reader.add(node);
            reader.add_root([group, version.field("name").text(), kind], link.node, false);
        }
        reader.finish()
    }
}

#[derive(Default)]
struct Reader<'a> {
    schema: Schema,
    /// Named schemas get their nodes first, because they refer to each other in circles.
    named: HashMap<&'a str, (usize, Value<'a>)>,
}

impl<'a> Reader<'a> {
    fn node(&mut self, schema: Value<'a>, depth: usize) -> Node {
        let fields = schema.field("properties").members();
        let inner = schema.get("items").or_else(|| schema.get("additionalProperties"));
        Node {
            fields: fields.filter_map(|(key, field)| Some((key.into(), self.link(field, depth)?))).collect(),
            inner: inner.and_then(|inner| self.link(inner, depth)),
            keys: self.list_keys(schema),
            strategic: schema.field(STRATEGY).text().contains("merge"),
            atomic: atomicity(schema).unwrap_or_default(),
        }
    }

    /// `None` where the schema says nothing that could not be deduced.
    fn link(&mut self, schema: Value<'a>, depth: usize) -> Option<Link> {
        if let Some((node, _)) = self.target(schema) {
            return Some(Link { node, atomic: atomicity(schema) });
        }
        let node = (depth < MAX_DEPTH).then(|| self.node(schema, depth + 1))?;
        let matters = !node.fields.is_empty() || node.inner.is_some() || node.keys.is_some() || node.atomic;
        matters.then(|| self.add(node))
    }

    fn target(&self, schema: Value<'a>) -> Option<(usize, Value<'a>)> {
        let reference = schema.field("allOf").items().first().unwrap_or(&schema).get("$ref")?;
        self.named.get(reference.text().rsplit('/').next()?).copied()
    }

    fn list_keys(&self, list: Value<'a>) -> Option<Vec<ListKey>> {
        let items = list.field("items");
        let default = |key| {
            let of = |schema: Value<'a>| schema.at(&["properties", key]).get("default");
            of(items).or_else(|| of(self.target(items)?.1)).map(Document::copy_of)
        };
        let names = list.field("x-kubernetes-list-map-keys").items().iter().map(|name| name.text());
        matches!(list.field("x-kubernetes-list-type").text(), "map" | "set")
            .then(|| names.map(|name| ListKey { name: name.into(), default: default(name) }).collect())
    }

    /// A definition does not describe `metadata`, which is the same for every kind.
    fn object_meta(&mut self) -> Link {
        let finalizers = self.add(Node { keys: Some(Vec::new()), ..Node::default() });
        let owner = self.add(Node { atomic: true, ..Node::default() });
        let uid = ListKey { name: "uid".into(), default: None };
        let owners = self.add(Node { keys: Some(vec![uid]), inner: Some(owner), ..Node::default() });
        let fields = vec![("finalizers".into(), finalizers), ("ownerReferences".into(), owners)];
        self.add(Node { fields, ..Node::default() })
    }

    fn add(&mut self, node: Node) -> Link {
        let link = Link { node: self.schema.nodes.len(), atomic: None };
        self.schema.nodes.push(node);
        link
    }

    fn add_root(&mut self, [group, version, kind]: [&str; 3], node: usize, strategic: bool) {
        let api_version = if group.is_empty() { version.to_owned() } else { format!("{group}/{version}") };
        let link = Link { node, atomic: None };
        self.schema.roots.push(Root { kind: kind.to_owned(), api_version, link, strategic });
    }

    fn finish(mut self) -> Schema {
        self.schema.roots.sort_unstable_by(|left, right| left.order().cmp(&right.order()));
        self.schema
    }
}

fn atomicity(schema: Value<'_>) -> Option<bool> {
    Some(schema.get("x-kubernetes-map-type")?.text() == "atomic")
}
