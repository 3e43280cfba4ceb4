//! Fields that a newer CRD adds to every stored policy. One that usher does not know, and that only holds its
//! default, says nothing that the policy's author chose.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use serde_json::Value as Json;

use crate::expr::{Lookup, Query, Wait};
use crate::kube::Collection;
use crate::policy::{Definition, Invalid};
use crate::text::plural;
use crate::value::yaml::Step;
use crate::value::{Document, Value};

/// Reads each CRD once, and only if a policy has an unknown field.
pub struct CrdDefaults<'l> {
    lookup: &'l (dyn Lookup + Sync),
    deadline: Instant,
    crds: Mutex<HashMap<String, Option<Arc<Document>>>>,
}

impl<'l> CrdDefaults<'l> {
    pub fn new(lookup: &'l (dyn Lookup + Sync), deadline: Instant) -> Self {
        Self { lookup, deadline, crds: Mutex::default() }
    }

    /// `object` without such fields. It may block.
    pub fn strip(&self, mut object: Json) -> Json {
        while let Some(unknown) =
            Definition::from_json(&object, &mut Vec::new()).err().filter(Invalid::is_unknown_field)
            && self.holds_default(&object, &unknown.path.0)
            && unknown.path.remove_from(&mut object).is_some()
        {}
        object
    }

    /// Whether a CRD could not be read, so that a policy may have been refused for a mere default.
    pub fn are_incomplete(&self) -> bool {
        self.crds.lock().values().any(Option::is_none)
    }

    fn holds_default(&self, object: &Json, path: &[Step]) -> bool {
        let (group, version) =
            object["apiVersion"].as_str().and_then(|it| it.split_once('/')).unwrap_or_default();
        let name = format!("{}.{group}", plural(object["kind"].as_str().unwrap_or_default()));
        let crd = self.crds.lock().entry(name).or_insert_with_key(|name| self.fetch(name)).clone();
        let versions = crd
            .iter()
            .flat_map(|list| list.value().field("items").items())
            .flat_map(|it| it.at(&["spec", "versions"]).items());
        let Some(served) = versions.into_iter().find(|it| it.field("name").text() == version) else {
            return false;
        };
        let start = (object, served.at(&["schema", "openAPIV3Schema"]));
        let (value, schema) = path.iter().fold(start, |(value, schema), step| match step {
            Step::Key(key) => (&value[key], schema.at(&["properties", key])),
            Step::Index(index) => (&value[index], schema.field("items")),
        });
        is_default(Document::from_json(value).value(), schema)
    }

    /// usher may list CRDs, but need not have the right to get one.
    fn fetch(&self, name: &str) -> Option<Arc<Document>> {
        let path = Collection::crds().named(name).query(&[]);
        let query = Query::Api { method: "GET", path: &path, body: Value::Null };
        self.lookup.fetch(&query, Some(Wait::until(self.deadline))).ok()
    }
}

/// The API server fills in a default, and then the defaults within it.
fn is_default(value: Value<'_>, schema: Value<'_>) -> bool {
    let Some(default) = schema.get("default") else { return false };
    let is_filled_in = |(key, member): (&str, Value<'_>)| {
        default.field(key) == member || is_default(member, schema.at(&["properties", key]))
    };
    value == default || value.as_object().is_some() && value.members().all(is_filled_in)
}
