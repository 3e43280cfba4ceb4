//! Tells which permissions a policy will need that an installation does not have by default.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Instant;

use serde_json::Value as Json;

use super::findings::{At, Code, Notes};
use super::kinds::KnownApis;
use crate::cli::report::listed;
use crate::cluster::catalog::Entry;
use crate::cluster::defaults::CrdDefaults;
use crate::cluster::kinds::KINDS;
use crate::controllers::permissions::{Controller, Permission, cluster_roles, needed_by};
use crate::expr::NoLookup;
use crate::kube::ResourceAttributes;
use crate::policy::{Loaded, Severity};
use crate::value::Document;

/// The default name and namespace of an installation.
const USHER: &str = "usher";

/// What the chart lets policies write, by group.
const WRITABLE: [(&str, &[&str]); 4] = [
    ("", &["configmaps", "limitranges", "resourcequotas"]),
    ("networking.k8s.io", &["ingresses", "ingressclasses", "networkpolicies"]),
    ("rbac.authorization.k8s.io", &["roles", "rolebindings"]),
    ("resource.k8s.io", &["resourceclaims", "resourceclaimtemplates"]),
];

pub fn check(item: &Loaded, apis: &KnownApis, notes: &mut Notes<'_>) -> Vec<Permission> {
    // Kubernetes' own kinds are run by the API server.
    let Some(kind) = KINDS.iter().find(|it| it.kind == item.kind()) else { return Vec::new() };
    let (object, defaults) =
        (Arc::new(Document::from_json(&item.json)), CrdDefaults::new(&NoLookup, Instant::now()));
    let mut needed =
        needed_by(&Entry::load(kind, object, &apis.discovery, &defaults, false), &apis.discovery, USHER);
    needed.retain(|it| !is_granted_by_default(it, &apis.viewable));
    let mut verbs = BTreeMap::<String, BTreeSet<&str>>::new();
    for ResourceAttributes { verb, group, resource, subresource, .. } in
        needed.iter().map(|it| &it.attributes)
    {
        let name = format!("{}/{subresource}", format!("{resource}.{group}").trim_end_matches('.'));
        verbs.entry(name.trim_end_matches('/').into()).or_default().insert(verb);
    }
    if !verbs.is_empty() {
        let each = verbs
            .iter()
            .map(|(resource, verbs)| format!("{} {resource}", Vec::from_iter(verbs.clone()).join("/")));
        let note = At::default()
            .key("metadata")
            .key("name")
            .says(format_args!("usher must be allowed to {}", listed(each)));
        let help = "a default installation is not; `usher check --roles` prints the ClusterRoles";
        notes.add(Severity::Note, Code::Permissions, note.with_help(help));
    }
    needed
}

pub fn roles(needed: &[Permission]) -> Vec<Json> {
    cluster_roles(USHER, needed)
}

fn is_granted_by_default(Permission { controller, attributes }: &Permission, viewable: &[String]) -> bool {
    let ResourceAttributes { verb, group, resource, subresource, namespace, .. } = attributes;
    let name = format!("{group}/{resource}/{subresource}");
    let is_read = ["get", "list", "watch"].contains(verb);
    let is_writable =
        WRITABLE.iter().any(|(it, resources)| it == group && resources.contains(&resource.as_str()));
    let is_own_kind = KINDS.iter().any(|kind| kind.group == group && kind.plural() == *resource);
    let is_own_secret = resource == "secrets" && namespace == USHER;
    is_read && (is_own_kind || is_own_secret || viewable.iter().any(|it| *it == name.trim_end_matches('/')))
        || is_writable && *controller == Controller::Background
}
