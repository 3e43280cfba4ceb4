//! Keeps policies from fighting Kubernetes' own workload controllers.
//!
//! A controller compares what it made with what it asked for, and tries again until they agree. A patch in the
//! wrong place therefore makes it loop, and a denial of its clean-up hangs a rollout. None of this lets a bad Pod
//! start: the creation of a Pod is always judged and always mutated.

mod patches;
mod upkeep;

pub(super) use patches::without_harm;
pub(super) use upkeep::is_upkeep;

use super::{Body, Origin, Request, Rule};
use crate::value::Value;

fn is_workload(group: &str, kind: &str) -> bool {
    matches!(
        (group, kind),
        ("", "Pod" | "ReplicationController")
            | ("apps", "Deployment" | "ReplicaSet" | "StatefulSet" | "DaemonSet")
            | ("batch", "Job" | "CronJob")
    )
}

/// The reference to the built-in controller of `object`, or null.
fn controller_of(object: Value<'_>) -> Value<'_> {
    let is_controller = |owner: &Value<'_>| {
        let group = owner.field("apiVersion").text().rsplit_once('/').map_or("", |(group, _)| group);
        owner.field("controller") == Value::Bool(true) && is_workload(group, owner.field("kind").text())
    };
    object
        .at(&["metadata", "ownerReferences"])
        .items()
        .iter()
        .copied()
        .find(is_controller)
        .unwrap_or_default()
}

/// Anybody can write an owner reference, but only kube-controller-manager can be one of these users.
fn is_from_controller_manager(request: &Request<'_>) -> bool {
    request.username() == "system:kube-controller-manager"
        || request.service_account().is_some_and(|(namespace, name)| {
            namespace == "kube-system"
                && (name.ends_with("-controller") || name.ends_with("garbage-collector"))
        })
}

/// kube-controller-manager may also run with an administrator's credentials.
fn may_be_from_controller_manager(request: &Request<'_>) -> bool {
    is_from_controller_manager(request) || request.groups().contains(&"system:masters".into())
}

/// Whether the request is about a ReplicaSet that a Deployment has made, or is letting go of.
#[inline]
pub(super) fn is_for_deployments_replica_set(request: &Request<'_>) -> bool {
    let is_owned = |object| controller_of(object).field("kind").text() == "Deployment";
    request.kind.kind == "ReplicaSet"
        && request.kind.group == "apps"
        && request.origin != Origin::Background
        && (is_owned(request.object) || is_owned(request.old_object))
}

/// Whether `rule` leaves a Deployment's ReplicaSet alone, since it has had its say on the Deployment.
pub(super) fn leaves_to_deployment(rule: &Rule, request: &Request<'_>) -> bool {
    rule.covers_pod_templates
        || !matches!(rule.body, Body::Constraint(_))
            && is_from_controller_manager(request)
            && rule.matcher.names("Deployment", "deployments")
}

pub(super) fn changes_template(request: &Request<'_>) -> bool {
    let template =
        if request.kind.kind == "CronJob" { &["spec", "jobTemplate"] } else { &["spec", "template"] };
    request.object.at(template) != request.old_object.at(template)
}

#[cfg(test)]
mod tests;
