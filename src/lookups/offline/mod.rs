//! Lookups without a cluster, answered from the objects and images that the user's files describe.

mod api;
mod globals;
mod kinds;
mod objects;
mod responses;
mod selector;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use serde_json::{Value as Json, json};

pub use self::globals::{GlobalData, project};
pub use self::kinds::{KnownKinds, is_definition};
use self::objects::{Objects, Selectors};
pub use self::responses::ApiCallResponse;
use super::images::Images;
use crate::expr::rego::{Data, Inventory};
use crate::expr::{Kinds, Lookup, LookupError, Query, Wait};
use crate::value::Document;

#[derive(Default)]
pub struct Offline {
    /// Answers what the files cannot, and every list.
    pub cluster: Option<Arc<dyn Lookup + Send + Sync>>,
    /// Whether `cluster` has been told what `data.inventory` holds.
    pub cluster_has_inventory: bool,
    /// Checks signatures, and with `fetches_image_data` also describes the images that no file does.
    pub registries: Option<Images>,
    pub fetches_image_data: bool,
    /// Whether the objects stand for a whole cluster, so that they also answer a GET of any API path.
    pub is_whole_cluster: bool,
    pub kinds: KnownKinds,
    pub responses: Vec<ApiCallResponse>,
    /// By the name of the entry.
    pub globals: HashMap<String, GlobalData>,
    objects: Objects,
    inventory: OnceLock<Inventory>,
    images: Vec<Arc<Document>>,
    roles: Option<Arc<Document>>,
}

impl Offline {
    /// Of two objects with one name, the first added is found.
    pub fn add_object(&mut self, object: &Json) {
        self.objects.add(self.kinds.plural(object), object);
    }

    /// As [`Self::add_object`], but `object` is called only once a policy looks up an object of its resource.
    pub fn add_on_demand(
        &mut self,
        api_version: &str,
        kind: &str,
        object: impl Fn() -> Json + Send + Sync + 'static,
    ) {
        let plural = self.kinds.plural(&json!({"apiVersion": api_version, "kind": kind}));
        self.objects
            .add_on_demand(api_version, plural, kind, move || Arc::new(Document::from_json(&object())));
    }

    /// `image` names its reference in the field `image`.
    pub fn add_image(&mut self, image: &Json) {
        self.images.push(Arc::new(Document::from_json(image)));
    }

    /// `roles` is the answer to [`Query::Roles`], whoever the user is.
    pub fn set_roles(&mut self, roles: &Json) {
        self.roles = Some(Arc::new(Document::from_json(roles)));
    }

    fn image(&self, reference: &str) -> Option<Arc<Document>> {
        self.images.iter().find(|image| image.value().field("image").text() == reference).cloned()
    }
}

impl Lookup for Offline {
    fn fetch(&self, query: &Query<'_>, wait: Option<Wait<'_>>) -> Result<Arc<Document>, LookupError> {
        if let (Query::Image { question, .. }, Some(registries)) = (query, &self.registries) {
            return self.given(query).or_else(|offline| {
                match question.is_for_data() && !self.fetches_image_data {
                    true => Err(offline),
                    false => registries.fetch(query, wait),
                }
            });
        }
        if let Query::Global { name, projection } = query
            && let Some(answer) = self.global(name, projection, wait)
        {
            return answer;
        }
        match (&self.cluster, query) {
            // A resource in a file implies that its namespace exists.
            (None, Query::Namespace { name }) => Ok(self.given(query).unwrap_or_else(|_| {
                with_name_label(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}))
            })),
            (None, _) => self.given(query),
            (Some(cluster), Query::Resource { name: "", .. } | Query::Objects { .. }) => {
                cluster.fetch(query, wait)
            }
            (Some(cluster), _) => self.given(query).or_else(|_| cluster.fetch(query, wait)),
        }
    }

    /// Without a cluster it is as in gator, and holds every object that the files do, whatever a Config says.
    fn inventory(&self, wait: Option<Wait<'_>>) -> Result<Inventory, LookupError> {
        if let Some(cluster) = &self.cluster {
            let advice = "with --cluster, data.inventory needs a Config or a SyncSet among the policies";
            return if self.cluster_has_inventory {
                cluster.inventory(wait)
            } else {
                Err(LookupError::Failed(advice.into()))
            };
        }
        let gather = || {
            let objects = self.objects.of_kinds(&Kinds::by_kind("", "*"), "");
            objects.value().items().iter().copied().map(Data::new).collect::<Vec<_>>().iter().collect()
        };
        Ok(self.inventory.get_or_init(gather).clone())
    }
}

impl Offline {
    /// What the files themselves say.
    pub fn given(&self, query: &Query<'_>) -> Result<Arc<Document>, LookupError> {
        let not_found = || LookupError::NotFound(format!("{} not found", query.subject()));
        let offline =
            || LookupError::Offline(format!("{} cannot be looked up without a cluster", query.subject()));
        let response = |method, address| ApiCallResponse::find(&self.responses, method, address);
        match *query {
            Query::Namespace { name } => {
                let found = self.objects.get("v1", "namespaces", "", name).ok_or_else(not_found)?;
                Ok(with_name_label(found.value().to_json()))
            }
            Query::Roles { .. } => self.roles.clone().ok_or_else(not_found),
            Query::Resource { api_version, resource, namespace, name: "", selector } => Ok(self
                .objects
                .list(api_version, resource, namespace, Selectors { labels: selector, fields: "" })),
            Query::Resource { api_version, resource, namespace, name, .. } => {
                self.objects.get(api_version, resource, namespace, name).ok_or_else(not_found)
            }
            Query::ConfigMap { namespace, name } => {
                self.objects.get("v1", "configmaps", namespace, name).ok_or_else(offline)
            }
            Query::Objects { kinds, name, .. } => Ok(self.objects.of_kinds(kinds, name)),
            Query::Api { method, path, .. } => match response(method, path) {
                Some(response) => response.body(&query.subject()),
                None if self.is_whole_cluster && method == "GET" => {
                    api::get(&self.objects, path).ok_or_else(offline)?
                }
                None => Err(offline()),
            },
            Query::Http { method, url, with_status, .. } => {
                let response = response(method, url).ok_or_else(offline)?;
                if with_status { Ok(response.with_status()) } else { response.body(&query.subject()) }
            }
            Query::Image { question, reference, .. } if question.is_for_data() => {
                self.image(reference).ok_or_else(offline)
            }
            _ => Err(offline()),
        }
    }
}

/// The API server gives every Namespace this label, and selectors rely on it.
fn with_name_label(mut namespace: Json) -> Arc<Document> {
    if let Some(metadata) = namespace.get_mut("metadata").and_then(Json::as_object_mut) {
        let name = metadata.get("name").cloned().unwrap_or_default();
        if let Some(labels) = metadata.entry("labels").or_insert(json!({})).as_object_mut() {
            labels.insert("kubernetes.io/metadata.name".into(), name);
        }
    }
    Arc::new(Document::from_json(&namespace))
}
