//! Tells which permissions a policy will need that an installation does not have by default.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use serde_json::Value as Json;

use super::findings::{At, Code, Notes};
use super::kinds::KnownApis;
use crate::cli::report::listed;
use crate::cluster::catalog::Entry;
use crate::cluster::defaults::CrdDefaults;
use crate::cluster::kinds::KINDS;
use crate::controllers::permissions::{Permission, cluster_roles, needed_by};
use crate::expr::NoLookup;
use crate::kube::ResourceAttributes;
use crate::policy::{Loaded, Severity};
use crate::value::{Document, yaml};

/// The default name and namespace of an installation.
const USHER: &str = "usher";

/// What the chart's own ClusterRole grants.
const RULES: [&str; 4] = [
    include_str!("../../../deploy/chart/files/rules/common.yaml"),
    include_str!("../../../deploy/chart/files/rules/admission.yaml"),
    include_str!("../../../deploy/chart/files/rules/background.yaml"),
    include_str!("../../../deploy/chart/files/rules/reports.yaml"),
];
const VALUES: &str = include_str!("../../../deploy/chart/values.yaml");

static DEFAULT_RULES: LazyLock<Vec<Json>> = LazyLock::new(|| {
    let [own, values] = [&RULES.concat(), VALUES].map(|text| yaml::parse_one(text).unwrap_or_default());
    let for_policies = &values["backgroundController"]["rbac"]["coreClusterRole"]["extraResources"];
    [&own, for_policies].into_iter().filter_map(Json::as_array).flatten().cloned().collect()
});

pub fn check(item: &Loaded, apis: &KnownApis, notes: &mut Notes<'_>) -> Vec<Permission> {
    // Kubernetes' own kinds are run by the API server.
    let Some(kind) = KINDS.iter().find(|it| it.kind == item.kind()) else { return Vec::new() };
    let (object, defaults) =
        (Arc::new(Document::from_json(&item.json)), CrdDefaults::new(&NoLookup, Instant::now()));
    let mut needed =
        needed_by(&Entry::load(kind, object, &apis.discovery, &defaults, false), &apis.discovery, USHER);
    needed.retain(|it| !is_granted_by_default(&it.attributes, &apis.viewable));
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

fn is_granted_by_default(needed: &ResourceAttributes, viewable: &[String]) -> bool {
    let ResourceAttributes { verb, group, resource, subresource, namespace, .. } = needed;
    let resource = format!("{resource}/{subresource}").trim_end_matches('/').to_owned();
    let grants = |rule: &Json| {
        let wanted = [("apiGroups", group.as_str()), ("resources", &resource), ("verbs", verb)];
        let has = |(key, name): (&str, &str)| {
            rule[key].as_array().is_some_and(|all| all.iter().any(|it| it == name || it == "*"))
        };
        wanted.into_iter().all(has)
    };
    let is_viewable =
        ["get", "list", "watch"].contains(verb) && viewable.contains(&format!("{group}/{resource}"));
    // Those are the requests that replicas hand to the leader.
    let is_own_secret = resource == "secrets" && namespace == USHER && !["update", "patch"].contains(verb);
    is_viewable || is_own_secret || DEFAULT_RULES.iter().any(grants)
}
