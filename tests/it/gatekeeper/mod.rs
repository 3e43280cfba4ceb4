//! Gatekeeper's templates, constraints and mutators.

mod cluster;
mod commands;
mod constraints;
mod mutators;
mod opa;

use serde_json::{Value as Json, json};

use crate::support::repository;

fn example(name: &str) -> String {
    std::fs::read_to_string(repository(&format!("examples/gatekeeper/{name}.yaml"))).unwrap()
}

/// A document that can follow another. `spec` is YAML on one line.
fn object(group: &str, kind: &str, name: &str, spec: &str) -> String {
    let version = if group == "constraints" { "v1beta1" } else { "v1alpha1" };
    format!(
        "\n---\napiVersion: {group}.gatekeeper.sh/{version}\nkind: {kind}\nmetadata: {{name: {name}}}\nspec: {spec}\n"
    )
}

/// `code` is the one engine of the target.
fn template(kind: &str, code: &Json) -> String {
    let target = json!({"target": "admission.k8s.gatekeeper.sh", "code": [code]});
    let spec = json!({"crd": {"spec": {"names": {"kind": kind}}}, "targets": [target]});
    object("templates", "ConstraintTemplate", &kind.to_lowercase(), &spec.to_string())
}

/// A template whose one violation has this body, which must set `msg`.
fn rego(kind: &str, body: &str) -> String {
    let source = format!("package it\nviolation contains {{\"msg\": msg}} if {{ {body} }}");
    template(kind, &json!({"engine": "Rego", "source": {"version": "v1", "rego": source}}))
}

fn labels_constraint(name: &str, spec: &str) -> String {
    object("constraints", "RequiredLabels", name, spec)
}

const FOR_PODS: &str = "applyTo: [{groups: [''], versions: [v1], kinds: [Pod]}]";

fn expansion(group: &str, kind: &str, source: &str, generated: &str, more: &str) -> String {
    let applies = format!("applyTo: [{{groups: [{group}], versions: [v1], kinds: [{kind}]}}]");
    let spec = format!("{{{applies}, templateSource: {source}, generatedGVK: {generated}, {more}}}");
    object("expansion", "ExpansionTemplate", &format!("of-{}", kind.to_lowercase()), &spec)
}

fn pod(labels: &Json) -> Json {
    let metadata = json!({"name": "web", "namespace": "shop", "labels": labels});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": [{"name": "app", "image": "app:1"}]}})
}

/// An AdmissionReview of the creation of `object`, but for the fields of `request`.
fn review(object: &Json, request: &Json) -> Vec<u8> {
    let (group, version) = object["apiVersion"].as_str().unwrap().split_once('/').unwrap_or(("", "v1"));
    let mut whole = json!({
        "uid": "1", "operation": "CREATE", "kind": {"group": group, "version": version, "kind": object["kind"]},
        "namespace": object["metadata"]["namespace"], "object": object,
    });
    json_patch::merge(&mut whole, request);
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": whole})
        .to_string()
        .into_bytes()
}

fn response(text: Result<String, usher::Error>) -> Json {
    serde_json::from_str::<Json>(&text.unwrap()).unwrap()["response"].take()
}

#[track_caller]
fn assert_refused(policies: &str, reason: &str) {
    crate::support::assert_contains(&usher::Policies::from_yaml(policies).unwrap_err().to_string(), reason);
}
