//! What is known of the kinds that policies name: from Kubernetes, from CRDs, or else from examples.

use std::collections::HashMap;
use std::sync::LazyLock;

use parking_lot::Mutex;
use serde_json::{Value as Json, json};

use super::shape::{Field, Presence, Shape};
use crate::cli::check::{BUILT_IN, OBJECT_META};
use crate::lookups::offline::{KnownKinds, is_definition};
use crate::policy::KindSelector;
use crate::policy::classic::is_pod_controller;
use crate::text::plural;

/// Kubernetes' own schemas, by name.
static SCHEMAS: LazyLock<Json> = LazyLock::new(|| {
    let document: Json = serde_json::from_str(BUILT_IN).unwrap_or_default();
    document["components"]["schemas"].clone()
});

/// A kind's group, version, name and schema.
type Described = (&'static str, &'static str, &'static str, &'static Json);

/// One kind that a rule matches.
#[derive(Clone, Debug)]
pub struct Kind {
    /// As the policy gives it. Any part may be `*`.
    pub selector: KindSelector,
    /// That of its objects, or one that they could have.
    pub api_version: String,
    pub plural: String,
    /// `None` if nothing defines the kind. Its plural is then a guess.
    pub namespaced: Option<bool>,
    pub shape: Shape,
}

#[derive(Default)]
pub struct Kinds {
    pub known: KnownKinds,
    definitions: Vec<Json>,
    /// By kind, the API version and the shape of the objects that were seen.
    examples: HashMap<String, (String, Shape)>,
}

impl Kind {
    pub fn name(&self) -> &str {
        &self.selector.kind
    }

    pub fn is_built_in(&self) -> bool {
        builtin()
            .any(|it| it.0 == self.selector.group && it.1 == self.selector.version && it.2 == self.name())
    }

    pub fn has_pod(&self) -> bool {
        let is_workload = self.name() == "Pod" || is_pod_controller(self.name());
        is_workload && self.namespaced.is_some() && self.shape.is_map()
    }

    /// Where its objects keep a Pod. Empty for a Pod itself.
    pub fn pod_path(&self) -> &'static [&'static str] {
        crate::policy::cel::template_path(&self.plural)
    }
}

impl Kinds {
    /// Learns from a CRD, or else takes `object` as an example of its kind.
    pub fn learn(&mut self, object: &Json) {
        self.known.learn_from(object);
        if is_definition(object) {
            return self.definitions.push(object["spec"].clone());
        }
        let [api_version, kind] = ["apiVersion", "kind"].map(|key| object[key].as_str().unwrap_or_default());
        let group = api_version.split_once('/').map_or("", |(group, _)| group);
        if !builtin().any(|it| it.0 == group && it.2 == kind) {
            let seen = Shape::of_example(object);
            let known =
                self.examples.entry(kind.into()).or_insert_with(|| (api_version.into(), seen.clone()));
            known.1 = known.1.union(&seen);
        }
    }

    pub fn resolve(&self, selector: &KindSelector) -> Kind {
        let fits = |group: &str| ["*", group].contains(&selector.group.as_str());
        let is_defined = |it: &&Json| it["names"]["kind"] == *selector.kind && fits(text(&it["group"]));
        let example = self.examples.get(&selector.kind);
        let mut own: Vec<_> = builtin().filter(|it| it.2 == selector.kind && fits(it.0)).collect();
        // A version that was removed is taken to be like those that remain.
        if own.iter().any(|it| it.1 == selector.version) {
            own.retain(|it| it.1 == selector.version);
        }
        let (api_version, shape, is_known) = if let Some(&(group, version, ..)) = own.first() {
            let shapes = own.iter().map(|it| of_builtin(&selector.kind, it.3));
            let shape = shapes.reduce(|one, other| one.union(&other)).unwrap_or_default();
            (api_version(selector, group, version), shape, true)
        } else if let Some(definition) = self.definitions.iter().find(is_defined) {
            let versions = || definition["versions"].as_array().into_iter().flatten();
            let wanted = versions().filter(|it| ["*", text(&it["name"])].contains(&&*selector.version));
            let shapes = wanted.map(|it| Shape::read(&it["schema"]["openAPIV3Schema"], &|_| Shape::Unknown));
            let version = versions().next().map_or("v1", |it| text(&it["name"]));
            let shape = shapes.reduce(|one, other| one.union(&other)).unwrap_or_default();
            (api_version(selector, text(&definition["group"]), version), shape, true)
        } else {
            let (seen, shape) = example.cloned().unwrap_or(("example.com/v1".into(), Shape::Unknown));
            let (group, version) = seen.split_once('/').unwrap_or(("", &seen));
            (api_version(selector, group, version), shape, false)
        };
        let object = json!({"apiVersion": api_version, "kind": selector.kind});
        // The other subresources have objects of their own kinds.
        let is_whole = matches!(selector.subresource.as_str(), "" | "status" | "ephemeralcontainers");
        Kind {
            selector: selector.clone(),
            plural: if selector.kind == "*" { "*".into() } else { self.known.plural(&object) },
            namespaced: is_known.then(|| self.known.is_namespaced(&object)),
            shape: if is_whole { with_header(&shape) } else { Shape::Unknown },
            api_version,
        }
    }

    /// The kind whose objects an API path names. One that nothing defines is called as its resource is.
    pub fn of_resource(&self, api_version: &str, resource: &str) -> Kind {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let defined =
            self.definitions.iter().filter(|it| it["group"] == group && it["names"]["plural"] == resource);
        let named = builtin()
            .filter(|it| it.0 == group)
            .map(|it| it.2)
            .chain(self.examples.keys().map(String::as_str));
        let mut kinds =
            defined.map(|it| text(&it["names"]["kind"])).chain(named.filter(|it| plural(it) == resource));
        let [group, version, kind] = [group, version, kinds.next().unwrap_or(resource)].map(String::from);
        let selector = KindSelector { text: kind.clone(), group, version, kind, subresource: String::new() };
        Kind { plural: resource.into(), ..self.resolve(&selector) }
    }

    pub fn of_object(&self, object: &Json) -> Kind {
        self.of_resource(text(&object["apiVersion"]), &self.known.plural(object))
    }
}

/// The core group comes first, and `v1` before its alphas and betas.
fn builtin() -> impl Iterator<Item = Described> {
    static KINDS: LazyLock<Vec<Described>> = LazyLock::new(|| {
        let mut kinds: Vec<Described> = Vec::new();
        let schemas = SCHEMAS.as_object().into_iter().flat_map(|it| it.values());
        for schema in schemas.filter(|it| it["properties"]["metadata"]["$ref"] == OBJECT_META) {
            let names = schema["x-kubernetes-group-version-kind"].as_array().into_iter().flatten();
            kinds.extend(
                names.map(|it| (text(&it["group"]), text(&it["version"]), text(&it["kind"]), schema)),
            );
        }
        kinds.sort_by_key(|it| (it.0, it.1, it.2));
        kinds
    });
    KINDS.iter().copied()
}

pub fn builtin_shape(name: &str) -> Shape {
    static READ: LazyLock<Mutex<HashMap<String, Shape>>> = LazyLock::new(Mutex::default);
    let known = READ.lock().get(name).cloned();
    known.unwrap_or_else(|| {
        // The schema of a CRD's schema contains itself.
        let schema = SCHEMAS.get(name).filter(|_| !name.ends_with("JSONSchemaProps"));
        let shape = schema.map_or(Shape::Unknown, |schema| Shape::read(schema, &builtin_shape));
        READ.lock().entry(name.into()).or_insert(shape).clone()
    })
}

/// Kubernetes' schemas leave much optional that the API server always sends.
fn of_builtin(kind: &str, schema: &Json) -> Shape {
    let shape = Shape::read(schema, &builtin_shape);
    let path: &[&str] = match kind {
        "Role" | "ClusterRole" => return shape.with_presence(&["rules"], Presence::Nullable),
        "CronJob" => &["spec", "jobTemplate", "spec", "template", "spec"],
        _ if is_pod_controller(kind) => &["spec", "template", "spec"],
        _ if kind != "Namespace" && shape.field("spec").shape.is_map() => &["spec"],
        _ => &[],
    };
    let steps = (1..=path.len()).filter_map(|length| path.get(..length));
    steps.fold(shape, |shape, path| shape.with_presence(path, Presence::Required))
}

fn with_header(shape: &Shape) -> Shape {
    let header =
        [("apiVersion", Shape::Name), ("kind", Shape::Name), ("metadata", builtin_shape(OBJECT_META))];
    header.iter().fold(shape.clone(), |whole, (key, shape)| {
        whole.with(&[key], &|field| *field = Field { shape: shape.clone(), presence: Presence::Required })
    })
}

/// The selector's own group and version, where it has them.
fn api_version(selector: &KindSelector, group: &str, version: &str) -> String {
    let version = if selector.version == "*" { version } else { &selector.version };
    match if selector.group == "*" { group } else { &selector.group } {
        "" => version.into(),
        group => format!("{group}/{version}"),
    }
}

fn text(json: &Json) -> &str {
    json.as_str().unwrap_or_default()
}
