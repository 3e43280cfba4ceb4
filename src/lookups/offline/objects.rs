//! The objects that files say exist, by resource, namespace and name.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use bumpalo::Bump;
use serde_json::Value as Json;

use super::selector;
use crate::expr::Kinds;
use crate::value::{Document, Value};

/// By namespace and name, which is the order of the API server's lists.
type ByName = BTreeMap<(String, String), Arc<Document>>;

type Supplier = Box<dyn Fn() -> Arc<Document> + Send + Sync>;

/// The objects of one resource. They are built when the first is looked up.
#[derive(Default)]
struct Collection {
    kinds: BTreeSet<String>,
    suppliers: Vec<Supplier>,
    by_name: OnceLock<ByName>,
}

impl Collection {
    fn by_name(&self) -> &ByName {
        self.by_name.get_or_init(|| {
            let mut by_name = ByName::new();
            for object in self.suppliers.iter().map(|supply| supply()) {
                let text = |field| object.value().at(&["metadata", field]).text().to_owned();
                by_name.entry((text("namespace"), text("name"))).or_insert(object);
            }
            by_name
        })
    }
}

/// By API version and plural.
#[derive(Default)]
pub struct Objects(BTreeMap<(String, String), Collection>);

impl Objects {
    /// Of two objects with one name, the first added is kept.
    pub fn add(&mut self, plural: String, object: &Json) {
        let text = |field| object[field].as_str().unwrap_or_default();
        let document = Arc::new(Document::from_json(object));
        self.add_on_demand(text("apiVersion"), plural, text("kind"), move || Arc::clone(&document));
    }

    pub fn add_on_demand(
        &mut self,
        api_version: &str,
        plural: String,
        kind: &str,
        supply: impl Fn() -> Arc<Document> + Send + Sync + 'static,
    ) {
        let collection = self.0.entry((api_version.to_owned(), plural)).or_default();
        collection.kinds.insert(kind.to_owned());
        collection.suppliers.push(Box::new(supply));
        collection.by_name.take();
    }

    fn collection(&self, api_version: &str, resource: &str) -> Option<&ByName> {
        self.0.get(&(api_version.to_owned(), resource.to_owned())).map(Collection::by_name)
    }

    /// An empty `namespace` stands for any.
    pub fn get(
        &self,
        api_version: &str,
        resource: &str,
        namespace: &str,
        name: &str,
    ) -> Option<Arc<Document>> {
        let collection = self.collection(api_version, resource)?;
        let anywhere = || collection.iter().find(|((_, it), _)| it == name).map(|(_, object)| object);
        let found = collection.get(&(namespace.to_owned(), name.to_owned()));
        if namespace.is_empty() { found.or_else(anywhere) } else { found }.cloned()
    }

    /// A List object. An empty `namespace` stands for all of them.
    pub fn list(
        &self,
        api_version: &str,
        resource: &str,
        namespace: &str,
        selectors: Selectors<'_>,
    ) -> Arc<Document> {
        let objects = self.collection(api_version, resource).into_iter().flatten();
        let objects = objects.filter(|((it, _), _)| namespace.is_empty() || it == namespace);
        let items: Vec<_> =
            objects.map(|(_, it)| it.value()).filter(|it| selectors.match_object(*it)).collect();
        let kind = format!("{}List", items.first().map_or("", |item| item.field("kind").text()));
        let members = [
            ("apiVersion", api_version.into()),
            ("kind", kind.as_str().into()),
            ("items", Value::Array(&items)),
        ];
        Arc::new(Document::copy_of(Value::object(&members, &Bump::new())))
    }

    /// An array. An empty `name` stands for all, and the caller sifts by namespace and labels.
    pub fn of_kinds(&self, kinds: &Kinds, name: &str) -> Arc<Document> {
        let objects = self.0.iter().flat_map(|((api_version, plural), collection)| {
            let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
            let is_wanted = collection.kinds.iter().any(|kind| kinds.include(group, version, kind, plural));
            let all = is_wanted.then(|| collection.by_name()).into_iter().flatten();
            let named = all.filter(move |((_, it), _)| name.is_empty() || it == name);
            let objects = named.map(|(_, object)| object.value());
            objects.filter(move |object| kinds.include(group, version, object.field("kind").text(), plural))
        });
        Arc::new(Document::copy_of(Value::Array(&objects.collect::<Vec<_>>())))
    }
}

/// A list's `labelSelector` and `fieldSelector`. An empty one selects everything.
#[derive(Clone, Copy, Default)]
pub struct Selectors<'s> {
    pub labels: &'s str,
    pub fields: &'s str,
}

impl Selectors<'_> {
    fn match_object(self, object: Value<'_>) -> bool {
        selector::matches(self.labels, object.at(&["metadata", "labels"]))
            && selector::matches_fields(self.fields, object)
    }
}
