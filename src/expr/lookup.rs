//! What a policy may ask of the world outside the request.

use std::sync::Arc;
use std::time::Instant;

use super::rego::Inventory;
use super::{Halt, Kinds};
use crate::value::{Document, Value};

#[derive(Clone, Copy, Debug)]
pub enum Query<'q> {
    /// A Namespace object.
    Namespace {
        name: &'q str,
    },
    ConfigMap {
        namespace: &'q str,
        name: &'q str,
    },
    /// What is bound to a user: `{"roles": ["namespace:name"], "clusterRoles": ["name"]}`. A ClusterRole that a
    /// RoleBinding grants is listed only if that binding is in `namespace`.
    Roles {
        namespace: &'q str,
        username: &'q str,
        groups: &'q [Value<'q>],
    },
    /// A call to the Kubernetes API. `path` may end in a query string. A null body is none.
    Api {
        method: &'q str,
        path: &'q str,
        body: Value<'q>,
    },
    /// One object, or with an empty `name` the list of them, by the plural name of its resource.
    Resource {
        api_version: &'q str,
        resource: &'q str,
        namespace: &'q str,
        name: &'q str,
        selector: &'q str,
    },
    /// An array of the objects of some kinds. An empty `namespace` or `name` stands for all, and the namespace
    /// says nothing about cluster-wide objects.
    Objects {
        kinds: &'q Kinds,
        namespace: &'q str,
        name: &'q str,
        selector: &'q str,
    },
    /// A call to any other service. `headers` is an object of strings, or null.
    Http {
        method: &'q str,
        url: &'q str,
        headers: Value<'q>,
        body: Value<'q>,
        ca_bundle: &'q str,
        /// Then no status is an error, and the answer is `{"statusCode": …, "body": …}`. A body that is not
        /// JSON is null.
        with_status: bool,
    },
    /// The data of a GlobalContextEntry, or of one of its projections.
    Global {
        name: &'q str,
        projection: &'q str,
    },
    /// `terms` is JSON, or empty: whose signature counts, and how the registry is reached. `policy_namespace` is the
    /// namespace of a namespaced policy. `pull_secrets` are the Pod's, as `NAMESPACE/NAME` with commas between.
    Image {
        question: Question,
        reference: &'q str,
        detail: &'q str,
        terms: &'q str,
        policy_namespace: &'q str,
        pull_secrets: &'q str,
    },
}

/// What is asked about an image. Where the answer is no, all but the first two give `{"refusal": why}`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Question {
    /// Its manifest and configuration, laid out for `imageRegistry`.
    Data,
    /// The same, laid out for CEL.
    Metadata,
    /// `{"digest": …}`: what its tag stands for.
    Digest,
    /// Who has signed its digest.
    Signature,
    /// Who has signed statements about its digest, with the predicate type in `detail`.
    Attestation,
    /// Who has signed a manifest. `reference` is the JSON of the annotations that say so.
    Blob,
}

impl Question {
    pub fn is_for_data(self) -> bool {
        matches!(self, Self::Data | Self::Metadata)
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum LookupError {
    /// [`Halt::Miss`] from a source that may not wait, [`Halt::Deadline`] from one that waited too long.
    #[error(transparent)]
    Halt(#[from] Halt),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Failed(String),
    /// From the command line without a cluster. A context entry that gets this stays undefined.
    #[error("{0}")]
    Offline(String),
}

/// The terms on which a lookup may block its thread.
#[derive(Clone, Copy)]
pub struct Wait<'w> {
    pub deadline: Instant,
    /// Blocks until the evaluation may use this many more bytes. A lookup calls it while an answer grows, so that
    /// answers in flight count against the memory of the process.
    pub reserve: &'w dyn Fn(usize) -> Result<(), Halt>,
}

impl Wait<'static> {
    /// For a caller that has no memory budget.
    pub fn until(deadline: Instant) -> Self {
        Self { deadline, reserve: &|_| Ok(()) }
    }
}

pub trait Lookup {
    /// Answers `query`. Without `wait` it must not block: what is not at hand is a [`Halt::Miss`].
    fn fetch(&self, query: &Query<'_>, wait: Option<Wait<'_>>) -> Result<Arc<Document>, LookupError>;

    /// The objects that Gatekeeper's templates read as `data.inventory`. `wait` is as for [`Self::fetch`].
    fn inventory(&self, _wait: Option<Wait<'_>>) -> Result<Inventory, LookupError> {
        Err(LookupError::Failed("data.inventory cannot be looked up without a cluster".into()))
    }

    /// Whether a GlobalContextEntry is made from Secrets. Its projections do not show that.
    fn holds_secrets(&self, _entry: &str) -> bool {
        false
    }
}

/// For evaluation with nothing but the request.
pub struct NoLookup;

impl Lookup for NoLookup {
    fn fetch(&self, query: &Query<'_>, _: Option<Wait<'_>>) -> Result<Arc<Document>, LookupError> {
        Err(LookupError::Failed(format!("{} cannot be looked up without a cluster", query.subject())))
    }
}

impl Query<'_> {
    /// What is asked for, in words for an error message.
    pub fn subject(&self) -> String {
        match *self {
            Self::Namespace { name } => format!("Namespace {name}"),
            Self::ConfigMap { namespace, name } => format!("ConfigMap {namespace}/{name}"),
            Self::Roles { username, .. } => format!("the roles of {username}"),
            Self::Api { path, .. } => format!("API path {path}"),
            Self::Resource { resource, namespace, name, .. } => format!("{resource} {namespace}/{name}"),
            Self::Objects { kinds, namespace, name, .. } => format!("{kinds} {namespace}/{name}"),
            Self::Http { url, .. } => format!("URL {url}"),
            Self::Global { name, .. } => format!("GlobalContextEntry {name}"),
            Self::Image { question: Question::Blob, .. } => "the signers of a manifest".to_owned(),
            Self::Image { reference, .. } => format!("image {reference}"),
        }
    }

    /// Whether the answer is fetched for the one who asks, and not shared from a cache.
    pub(super) fn is_a_call(&self) -> bool {
        matches!(self, Self::Api { .. } | Self::Resource { .. } | Self::Objects { .. } | Self::Http { .. })
    }

    /// Whether it reaches a server other than Kubernetes, directly or through the API server's proxy.
    pub(super) fn calls_a_service(&self) -> bool {
        match self {
            Self::Http { .. } => true,
            Self::Api { path, .. } => {
                let path = percent_encoding::percent_decode_str(path.split('?').next().unwrap_or_default());
                path.decode_utf8_lossy().split('/').filter(|it| !it.is_empty()).nth(6) == Some("proxy")
            }
            _ => false,
        }
    }

    /// Whether a policy that lives in `policy_namespace` may ask this.
    pub(super) fn stays_within(&self, policy_namespace: &str) -> bool {
        match *self {
            Self::Namespace { name } => name == policy_namespace,
            Self::Resource { api_version, resource, .. }
                if api_version.split('/').chain([resource]).any(leads_out) =>
            {
                false
            }
            Self::ConfigMap { namespace, .. }
            | Self::Resource { namespace, .. }
            | Self::Objects { namespace, .. } => namespace == policy_namespace,
            Self::Api { method: "GET", path, .. } if is_discovery(path) => true,
            Self::Api { path, .. } => path_namespace(path) == Some(policy_namespace),
            // Shared entries hold whatever the cluster's administrator collected, from any namespace.
            Self::Global { .. } => false,
            Self::Image { policy_namespace: stated, .. } => stated == policy_namespace,
            Self::Roles { .. } | Self::Http { .. } => true,
        }
    }
}

fn leads_out(segment: &str) -> bool {
    let decoded = percent_encoding::percent_decode_str(segment).decode_utf8_lossy();
    matches!(&*decoded, "." | "..") || decoded.contains(['/', '\\'])
}

/// Whether `path` is the list of an API's resources, which belongs to no namespace and is no secret.
fn is_discovery(path: &str) -> bool {
    let segments: Vec<_> = path.split('/').collect();
    matches!(segments.as_slice(), ["", "api", _] | ["", "apis", _, _]) && !segments.into_iter().any(leads_out)
}

/// The namespace that an API path lies in, if nothing in the path can lead out of it.
fn path_namespace(path: &str) -> Option<&str> {
    let path = path.split('?').next()?;
    let segments: Vec<_> = path.trim_start_matches('/').split('/').collect();
    match segments.as_slice() {
        _ if segments.iter().copied().any(leads_out) => None,
        ["api", _, "namespaces", namespace, ..] | ["apis", _, _, "namespaces", namespace, ..] => {
            Some(namespace)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_namespaced_policy_reads_only_its_own_namespace() {
        let allowed = |path| Query::Api { method: "GET", path, body: Value::Null }.stays_within("shop");
        assert!(allowed("/api/v1/namespaces/shop/pods?labelSelector=a/b"));
        assert!(allowed("/apis/apps/v1/namespaces/shop/deployments"));
        assert!(allowed("/api/v1") && allowed("/apis/apps/v1"));
        for outside in [
            "/apis/../api",
            "/apis/apps/v1%2Fdeployments",
            "/api/v1/pods",
            "/api/v1/pods?x=/namespaces/shop/",
            "/api/v1/namespaces/shop2/pods",
            "/api/v1/namespaces/shop/../bank/secrets",
            "/api/v1/namespaces/shop/%2e%2e/bank/secrets",
            "/api/v1/namespaces/shop/..%2Fbank/secrets",
        ] {
            assert!(!allowed(outside), "{outside}");
        }
        assert!(!Query::ConfigMap { namespace: "bank", name: "keys" }.stays_within("shop"));
    }
}
