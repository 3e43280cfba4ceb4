//! Objects that a test needs only because Kyverno's command line knows of none that it is not given.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::compare::{Case, Comparison, bindings_for, completed};
use super::conversion::Conversion;
use super::policy::drop_empty;

const NAME: &str = "placeholder";

/// One for each listed kind that is not among `objects`, unless it would change the result of one of the `cases`.
pub fn for_lists(
    conversions: &[&Conversion<'_>],
    objects: &[Json],
    cases: &[(&Comparison, Case)],
) -> Vec<Json> {
    let mut placeholders: Vec<Json> = Vec::new();
    // That command line refuses a context with an object of any other kind.
    for kind in conversions.iter().flat_map(|it| it.listed_kinds()).filter(|it| it.is_built_in()) {
        let is_of_kind = |it: &Json| it["apiVersion"] == kind.api_version && it["kind"] == kind.name();
        if objects.iter().chain(&placeholders).any(is_of_kind) {
            continue;
        }
        let metadata = json!({"name": NAME, "namespace": NAME});
        let header = json!({"apiVersion": kind.api_version, "kind": kind.name(), "metadata": metadata});
        placeholders.push(completed(&header, kind));
        if !cases.iter().all(|(comparison, case)| change_nothing(&placeholders, comparison, case)) {
            placeholders.pop();
        }
    }
    placeholders
}

/// A binding of each kind that grants nothing.
pub fn for_roles() -> Vec<Json> {
    let mut bindings = bindings_for(&["none".into(), "none".into()], &"nobody".into());
    for (binding, kind) in bindings.iter_mut().zip(["ClusterRoleBinding", "RoleBinding"]) {
        binding["kind"] = kind.into();
        binding["metadata"]["namespace"] = (kind == "RoleBinding").then_some("default").into();
        drop_empty(binding);
    }
    bindings
}

/// Adds to `values` each namespace of `resources` that is described nowhere, so that it has a `namespaceObject`.
pub fn add_namespaces(values: &mut Json, resources: &[&Json], objects: &[Json]) {
    let listed = |key: &str| values[key].as_array().into_iter().flatten();
    let whole = resources.iter().copied().chain(objects).filter(|it| it["kind"] == "Namespace");
    let described =
        whole.chain(listed("namespaces")).map(|it| &it["metadata"]).chain(listed("namespaceSelector"));
    let described: BTreeSet<_> = described.filter_map(|it| it["name"].as_str()).collect();
    let used: BTreeSet<_> =
        resources.iter().map(|it| it["metadata"]["namespace"].as_str().unwrap_or("default")).collect();
    let added = used
        .difference(&described)
        .map(|name| json!({"name": name, "labels": {"kubernetes.io/metadata.name": name}}));
    values["namespaceSelector"] = listed("namespaceSelector").cloned().chain(added).collect();
}

fn change_nothing(placeholders: &[Json], comparison: &Comparison, case: &Case) -> bool {
    let outcome = |case: &Case| {
        let [_, converted] = comparison.judge(case);
        (Vec::from_iter(converted.results.iter().map(|it| it.status)), converted.effects)
    };
    let objects = [case.objects.as_slice(), placeholders].concat();
    outcome(case) == outcome(&Case { objects, ..case.clone() })
}
