//! A resource that waits for its turn.

use std::sync::Arc;

use serde_json::Value as Json;

use super::resources::{Payload, Resource};
use crate::lookups::offline::{KnownKinds, Offline};
use crate::policy::Origin;
use crate::value::{Document, exact_json};

/// It is kept as JSON text, which takes a fifteenth of the memory of its tree.
#[derive(Clone)]
pub struct Packed {
    json: Arc<[u8]>,
    api_version: Box<str>,
    kind: Box<str>,
    payload: Option<Payload>,
    /// A manifest has yet to become what a webhook would get of it.
    is_manifest: bool,
    origin: Option<Box<Origin>>,
}

impl Packed {
    pub fn from_file(resource: Resource) -> Self {
        Self { is_manifest: resource.payload.is_none(), ..Self::from_cluster(resource) }
    }

    /// Also keeps the resource's place in its file, and with it the file's text.
    pub fn with_origin(resource: Resource) -> Self {
        Self { origin: Some(resource.origin.clone().into()), ..Self::from_file(resource) }
    }

    #[expect(clippy::expect_used, reason = "the keys are strings, and the text goes to memory")]
    pub fn from_cluster(resource: Resource) -> Self {
        Self {
            json: serde_json::to_vec(&resource.json).expect("a JSON value can be written").into(),
            api_version: resource.api_version().into(),
            kind: resource.kind().into(),
            payload: resource.payload,
            is_manifest: false,
            origin: None,
        }
    }

    /// Those of `all` that are of `kind`, as they were written.
    pub fn of_kind(all: &[Self], kind: &str) -> Vec<Json> {
        all.iter().filter(|it| *it.kind == *kind).map(Self::as_written).collect()
    }

    pub fn unpack(&self, kinds: &KnownKinds) -> Resource {
        let mut json = self.as_written();
        if self.is_manifest {
            kinds.normalize(&mut json);
        }
        Resource {
            json,
            payload: self.payload.clone(),
            origin: self.origin.as_deref().cloned().unwrap_or_default(),
        }
    }

    /// Lets policies look up the manifests among `all`.
    pub(super) fn add_to(lookup: &mut Offline, all: &[Self]) {
        let kinds = Arc::new(lookup.kinds.clone());
        for packed in all.iter().filter(|it| it.is_manifest) {
            let (own, kinds) = (packed.clone(), Arc::clone(&kinds));
            lookup.add_on_demand(&packed.api_version, &packed.kind, move || own.unpack(&kinds).json);
        }
    }

    #[expect(clippy::expect_used, reason = "the text was written from a value that had been parsed")]
    fn as_written(&self) -> Json {
        // serde_json keeps numbers exact, but stops at a depth of 128.
        let deep = || Document::parse(&self.json).ok().map(|it| it.value().to_json());
        exact_json(&self.json).or_else(deep).expect("a packed resource is JSON")
    }
}
