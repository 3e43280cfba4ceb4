//! The match conditions that usher adds to its webhooks, as CEL for the API server.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::group::{Group, Key};
use super::requirements::{Scope, Target};
use crate::cluster::args::MatchPolicy;
use crate::policy::Operation;

/// Several lists of namespaces can end up in one expression, of which the API server takes 100,000 characters.
const LONGEST_TENANTS_CONDITION: usize = 20_000;

/// The API server leaves these two out of `request` when they are empty.
const NAMESPACE: &str = "(has(request.namespace) ? request.namespace : '')";
const SUBRESOURCE: &str = "(has(request.subResource) ? request.subResource : '')";

const RBAC: &str = "rbac.authorization.k8s.io";
const CLUSTER_RBAC: [&str; 2] = ["clusterroles", "clusterrolebindings"];

/// The names of all that usher may add to one webhook.
pub const RESERVED: [&str; 7] = [
    "usher/tenants",
    "usher/once",
    "usher/converted",
    "usher/uninstallable",
    "usher/bootstrap",
    "usher/disabled",
    super::shadow::UNMARKED,
];

/// False for the requests that one of the `earlier` alternatives takes.
pub fn once(
    earlier: &[(&Key<'_>, &Group<'_>)],
    policy: MatchPolicy,
    excludes_bootstrap: bool,
) -> Option<String> {
    let taken: Vec<_> = earlier
        .iter()
        .map(|(key, group)| format!("({})", takes(key, group, policy, excludes_bootstrap)))
        .collect();
    (!taken.is_empty()).then(|| format!("!({})", taken.join(" || ")))
}

/// False where only a namespaced policy asks for the request, and the request is not in its namespace. Without it,
/// a tenant could make other namespaces' requests depend on usher.
pub fn tenants(key: &Key<'_>, group: &Group<'_>, policy: MatchPolicy) -> Option<String> {
    let is_cluster_wide = |(target, operations): (&&Target, &BTreeSet<Operation>)| {
        group.cluster_wide.iter().any(|(other, its)| other.covers(target) && its.is_superset(operations))
    };
    let is_needed = key.policy.is_none() && !group.targets.iter().all(is_cluster_wide);
    let expression = || {
        format!(
            "{NAMESPACE} in {} || {}",
            json!(group.tenant_namespaces),
            any_of(&group.cluster_wide, policy)
        )
    };
    is_needed.then(expression).filter(|expression| expression.len() < LONGEST_TENANTS_CONDITION)
}

/// True for exactly the requests that the API server sends to this webhook, were it the only one.
fn takes(key: &Key<'_>, group: &Group<'_>, policy: MatchPolicy, excludes_bootstrap: bool) -> String {
    let mut terms = vec![any_of(&group.targets, policy)];
    let excluded: Vec<_> = group.excluded_namespaces().collect();
    terms.extend((!excluded.is_empty()).then(|| format!("!({NAMESPACE} in {})", json!(excluded))));
    let policy_namespace = key.policy.map(|(namespace, _)| namespace).filter(|it| !it.is_empty());
    terms.extend(
        policy_namespace.map(|policy_namespace| format!("{NAMESPACE} == {}", json!(policy_namespace))),
    );
    terms.extend(tenants(key, group, policy));
    terms.extend(bootstrap(key, group, excludes_bootstrap));
    // A line break ends any comment in the policy's expression.
    terms.extend(group.match_conditions.iter().map(|condition| format!("{}\n", condition.expression)));
    terms.iter().map(|term| format!("({term})")).collect::<Vec<_>>().join(" && ")
}

fn any_of(targets: &BTreeMap<&Target, BTreeSet<Operation>>, policy: MatchPolicy) -> String {
    let alternatives: BTreeSet<_> =
        targets.iter().map(|(target, operations)| rule(target, operations, policy)).collect();
    if alternatives.is_empty() { "false".into() } else { Vec::from_iter(alternatives).join(" || ") }
}

fn rule(target: &Target, operations: &BTreeSet<Operation>, policy: MatchPolicy) -> String {
    let version = if policy == MatchPolicy::Exact { &target.version } else { "*" };
    let parts = [
        ("request.resource.resource", target.resource.as_str()),
        ("request.resource.group", &target.group),
        ("request.resource.version", version),
        (SUBRESOURCE, &target.subresource),
    ];
    let named = parts
        .iter()
        .filter(|(_, name)| *name != "*")
        .map(|(field, name)| format!("{field} == {}", json!(name)));
    let operations: Vec<_> = operations.iter().map(|operation| operation.as_str()).collect();
    let scope = (target.scope == Scope::Namespaced)
        .then(|| format!("{NAMESPACE} != '' && request.resource.resource != 'namespaces'"));
    let terms: Vec<_> =
        named.chain([format!("request.operation in {}", json!(operations))]).chain(scope).collect();
    terms.join(" && ")
}

/// False for requests that were made in one of the versions that the webhook converts to.
pub fn converted(key: &Key<'_>) -> Option<String> {
    (!key.converts_to.is_empty())
        .then(|| format!("!(request.requestResource.version in {})", json!(key.converts_to)))
}

/// False while the ClusterRole that owns the webhooks is being deleted, which no policy may prevent. The same
/// goes for the installation's other roles and bindings, which are deleted before it and after the Pods.
pub fn uninstallable(group: &Group<'_>, name: &str) -> Option<String> {
    let sees_roles = |target: &&Target| CLUSTER_RBAC.iter().any(|resource| target.includes(RBAC, resource));
    group.targets.keys().any(sees_roles).then(|| {
        format!(
            "!(request.resource.group == '{RBAC}' && request.resource.resource in {resources} \
             && request.operation in ['DELETE', 'UPDATE'] && (oldObject.metadata.name + ':').startsWith('{name}:') \
             && (request.operation == 'DELETE' || has(oldObject.metadata.deletionTimestamp)))",
            resources = json!(CLUSTER_RBAC),
        )
    })
}

/// False, on a `Fail` webhook, for what a node needs in order to join. A cluster that starts from nothing has no
/// usher until it has a node.
pub fn bootstrap(key: &Key<'_>, group: &Group<'_>, is_excluded: bool) -> Option<String> {
    const RESOURCES: [(&str, &str); 2] =
        [("", "nodes"), ("certificates.k8s.io", "certificatesigningrequests")];
    let sees = |(api_group, resource): &(&str, &str)| {
        group
            .targets
            .keys()
            .any(|it| [*api_group, "*"].contains(&&*it.group) && [*resource, "*"].contains(&&*it.resource))
    };
    let is_not = |(group, resource)| {
        format!("!(request.resource.group == '{group}' && request.resource.resource == '{resource}')")
    };
    (is_excluded && !key.ignores_failures && RESOURCES.iter().any(sees))
        .then(|| RESOURCES.map(is_not).join(" && "))
}
