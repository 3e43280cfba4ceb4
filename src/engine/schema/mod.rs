//! How the lists and maps of a kind merge, as its OpenAPI schema says.
//!
//! Only that is kept. Where a schema says nothing, maps merge key by key and lists are replaced.

mod read;

use std::sync::LazyLock;

use bumpalo::Bump;

use crate::text::equal;
use crate::value::{Document, Value};

/// Made from a kube-apiserver's `/openapi/v3` by `tests/generate-schema`.
const BUILTIN: &str = include_str!("builtin.json");

#[derive(Default)]
pub struct Schema {
    nodes: Vec<Node>,
    /// Sorted by kind, then by API version.
    roots: Vec<Root>,
}

struct Root {
    kind: String,
    api_version: String,
    link: Link,
    /// Whether `patchStrategicMerge` knows the kind.
    strategic: bool,
}

#[derive(Default)]
struct Node {
    fields: Vec<(Box<str>, Link)>,
    /// The elements of a list, or the values of a map with free keys.
    inner: Option<Link>,
    /// Of a list that is not replaced whole: its keys, or none for a set.
    keys: Option<Vec<ListKey>>,
    strategic: bool,
    atomic: bool,
}

/// A field may overrule the atomicity of the type that it refers to.
#[derive(Clone, Copy)]
struct Link {
    node: usize,
    atomic: Option<bool>,
}

/// A field that tells the elements of a list apart.
pub struct ListKey {
    pub name: Box<str>,
    pub default: Option<Document>,
}

impl Schema {
    /// The kinds that Kubernetes itself serves.
    pub fn builtin() -> &'static Self {
        static SCHEMA: LazyLock<Schema> = LazyLock::new(|| {
            Value::parse(BUILTIN, &Bump::new()).map(Schema::from_openapi).unwrap_or_default()
        });
        &SCHEMA
    }

    /// The shape of a kind, if this schema describes it.
    pub fn shape(&self, api_version: &str, kind: &str) -> Option<Shape<'_>> {
        self.root(api_version, kind).map(|root| self.follow(root.link))
    }

    fn root(&self, api_version: &str, kind: &str) -> Option<&Root> {
        let found = self.roots.binary_search_by(|root| root.order().cmp(&(kind.len(), kind, api_version)));
        self.roots.get(found.ok()?)
    }

    fn follow(&self, link: Link) -> Shape<'_> {
        let node = self.nodes.get(link.node);
        let atomic = link.atomic.or(node.map(|node| node.atomic)).unwrap_or_default();
        Shape { place: node.map(|node| (self, node)), atomic }
    }
}

impl Root {
    /// The length settles most comparisons.
    fn order(&self) -> (usize, &str, &str) {
        (self.kind.len(), &self.kind, &self.api_version)
    }
}

/// What a schema says of one place in an object.
#[derive(Clone, Copy)]
pub struct Shape<'s> {
    place: Option<(&'s Schema, &'s Node)>,
    atomic: bool,
}

impl<'s> Shape<'s> {
    /// The shape of what has no schema.
    pub const DEDUCED: Self = Self { place: None, atomic: false };

    /// The shape that `patchStrategicMerge` gives `object`.
    pub fn strategic(object: Value<'_>) -> Self {
        let schema = Schema::builtin();
        let root = schema.root(object.field("apiVersion").text(), object.field("kind").text());
        root.filter(|root| root.strategic).map_or(Self::DEDUCED, |root| schema.follow(root.link))
    }

    pub fn field(self, key: &str) -> Self {
        let Some((schema, node)) = self.place else { return Self::DEDUCED };
        let link = node.fields.iter().find(|field| equal(&field.0, key)).map(|field| field.1);
        link.or(node.inner).map_or(Self::DEDUCED, |link| schema.follow(link))
    }

    pub fn element(self) -> Self {
        self.place.and_then(|(schema, node)| Some(schema.follow(node.inner?))).unwrap_or(Self::DEDUCED)
    }

    /// The keys of a list of type `map`, none for a `set`, and `None` for an atomic list.
    pub fn list_keys(self) -> Option<&'s [ListKey]> {
        self.place?.1.keys.as_deref()
    }

    /// The same, for the lists that a strategic merge patch merges.
    pub fn strategic_keys(self) -> Option<&'s [ListKey]> {
        self.place.filter(|(_, node)| node.strategic)?.1.keys.as_deref()
    }

    /// Whether a map is replaced whole.
    pub fn is_atomic(self) -> bool {
        self.atomic
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn names(keys: Option<&[ListKey]>) -> Option<Vec<&str>> {
        Some(keys?.iter().map(|key| &*key.name).collect())
    }

    #[test]
    fn the_builtin_tables_know_keys_sets_and_atomic_maps() {
        let deployment = Schema::builtin().shape("apps/v1", "Deployment").unwrap();
        let pod = deployment.field("spec").field("template").field("spec");
        let ports = pod.field("containers").element().field("ports");
        assert_eq!(names(ports.strategic_keys()), Some(vec!["containerPort", "protocol"]));
        assert_eq!(ports.list_keys().unwrap()[1].default.as_ref().unwrap().value(), Value::String("TCP"));
        assert_eq!(names(deployment.field("metadata").field("finalizers").list_keys()), Some(vec![]));
        assert_eq!(names(pod.field("tolerations").list_keys()), None);
        assert_eq!(names(pod.field("schedulingGates").list_keys()), Some(vec!["name"]));
        assert_eq!(names(pod.field("schedulingGates").strategic_keys()), Some(vec!["name"]));
        assert!(deployment.field("spec").field("selector").is_atomic() && !pod.is_atomic());
    }

    #[test]
    fn a_definition_describes_each_of_its_versions() {
        let routes = json!({"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["host"]});
        let version =
            json!({"name": "v2", "schema": {"openAPIV3Schema": {"properties": {"routes": routes}}}});
        let definition = json!({"spec": {"group": "a.io", "names": {"kind": "Gate"}, "versions": [version]}});
        let schema = Schema::from_crd(Document::from_json(&definition).value());
        let gate = schema.shape("a.io/v2", "Gate").unwrap();
        assert_eq!(names(gate.field("routes").list_keys()), Some(vec!["host"]));
        assert_eq!(names(gate.field("metadata").field("ownerReferences").list_keys()), Some(vec!["uid"]));
        assert!(schema.shape("a.io/v1", "Gate").is_none());
    }
}
