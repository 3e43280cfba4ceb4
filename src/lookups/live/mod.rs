//! Lookups against a running cluster: watch caches first, then requests under the caller's deadline.

mod calls;
mod config_maps;
mod global_entry;
mod globals;
mod inventory;
mod objects;
mod roles;

use std::sync::{Arc, OnceLock};

use tokio::runtime::Handle;

use self::calls::{Answer, Calls, Request};
use self::config_maps::ConfigMaps;
pub use self::global_entry::GlobalEntry;
pub use self::globals::{GlobalState, Globals};
use self::inventory::Inventories;
pub use self::inventory::Synced;
pub use self::objects::find_objects;
use self::roles::Roles;
use super::images::Images;
pub use super::{Allowance, Gate, HttpCall, HttpClient};
use crate::expr::rego::Inventory;
use crate::expr::{Halt, Lookup, LookupError, NoLookup, Query, Wait};
use crate::kube::{Api, Collection, Discovery, Informer, InformerOptions};

/// Each cache starts with the first question that needs it.
pub struct Live {
    runtime: Handle,
    calls: Arc<Calls>,
    namespaces: OnceLock<Informer>,
    roles: OnceLock<Roles>,
    config_maps: ConfigMaps,
    globals: Globals,
    inventory: Inventories,
    images: Option<Images>,
}

impl Live {
    /// Call it inside a multi-threaded runtime. No answer may be longer than `response_limit` bytes.
    pub fn new(api: Api, gate: Gate, response_limit: usize) -> Self {
        let calls = Calls::new(api, gate, response_limit);
        Self {
            runtime: Handle::current(),
            globals: Globals::new(Arc::clone(&calls)),
            calls,
            namespaces: OnceLock::new(),
            roles: OnceLock::new(),
            config_maps: ConfigMaps::default(),
            inventory: Inventories::default(),
            images: None,
        }
    }

    pub fn with_images(self, images: Images) -> Self {
        Self { images: Some(images), ..self }
    }

    pub fn globals(&self) -> &Globals {
        &self.globals
    }

    /// Says what `data.inventory` holds from now on. Call it inside the runtime.
    pub fn sync(&self, synced: Synced) {
        self.inventory.set(self.calls.api(), synced);
    }

    fn cached(&self, query: &Query<'_>) -> Option<Answer> {
        match *query {
            Query::Namespace { name } => self.namespaces.get()?.get("", name).map(Ok),
            Query::ConfigMap { namespace, name } => self.config_maps.cached(namespace, name).map(Ok),
            Query::Roles { namespace, username, groups } => {
                self.roles.get()?.cached(namespace, username, groups).map(Ok)
            }
            Query::Global { name, projection } => self.globals.cached(name, projection),
            _ => None,
        }
    }

    /// An object that a cache lacks is asked for, since it may have been created a moment ago.
    async fn uncached(&self, query: &Query<'_>, wait: Wait<'_>) -> Answer {
        let api = self.calls.api();
        let request = match *query {
            Query::Namespace { name } => {
                let all = Collection::new("v1", "namespaces");
                self.namespaces.get_or_init(|| Informer::start(api, all.clone(), InformerOptions::default()));
                Request::get(object(&all, name)?)
            }
            Query::ConfigMap { namespace, name } => {
                let path = object(&Collection::new("v1", "configmaps").within(namespace), name)?;
                self.config_maps.watch(api, name);
                Request::get(path)
            }
            Query::Resource { api_version, resource, namespace, name, selector } => {
                let all = Collection::new(api_version, resource).within(namespace).labelled(selector);
                if name.is_empty() {
                    Request::get(all.query(&[]))
                } else {
                    Request::Object(object(&all, name)?)
                }
            }
            Query::Objects { kinds, namespace, name, selector } => {
                let served = Discovery::default().refreshed(api).await;
                let served = served.map_err(|error| LookupError::Failed(error.to_string()))?;
                return find_objects(api, &served, kinds, [namespace, name, selector], wait.reserve)
                    .await
                    .map(Arc::new);
            }
            Query::Api { method, path, body } => Request::api(method, path, body)?,
            Query::Http { method, url, headers, body, ca_bundle, with_status } => {
                let headers = headers.members().map(|(name, value)| (name.into(), value.text().into()));
                Request::service(method, url, headers.collect(), body, ca_bundle)?.with_status(with_status)
            }
            Query::Roles { namespace, username, groups } => {
                return self
                    .roles
                    .get_or_init(|| Roles::start(api))
                    .resolve(namespace, username, groups)
                    .await;
            }
            Query::Global { name, projection } => {
                return self.globals.resolve(name, projection, wait.reserve).await;
            }
            Query::Image { .. } => return NoLookup.fetch(query, None),
        };
        self.calls.send(&request, wait.deadline, wait.reserve).await
    }
}

/// Without a real name the path would be that of the whole list, or of the parent.
fn object(collection: &Collection, name: &str) -> Result<String, LookupError> {
    if matches!(name, "" | "." | "..") {
        return Err(LookupError::NotFound(format!("{collection} {name:?} not found")));
    }
    Ok(collection.object(name))
}

impl Lookup for Live {
    /// With a deadline it blocks, so it must then be called outside the runtime's workers.
    fn fetch(&self, query: &Query<'_>, wait: Option<Wait<'_>>) -> Answer {
        if let (Query::Image { .. }, Some(images)) = (query, &self.images) {
            return images.fetch(query, wait);
        }
        if let Some(answer) = self.cached(query) {
            return answer;
        }
        let wait = wait.ok_or(Halt::Miss)?;
        let answer = self.runtime.block_on(async {
            tokio::time::timeout_at(wait.deadline.into(), self.uncached(query, wait)).await
        });
        answer.map_err(|_| Halt::Deadline)?
    }

    fn inventory(&self, wait: Option<Wait<'_>>) -> Result<Inventory, LookupError> {
        self.inventory.get(wait)
    }

    fn holds_secrets(&self, entry: &str) -> bool {
        self.globals.holds_secrets(entry)
    }
}
