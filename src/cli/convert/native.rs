//! `--to native`: a ValidatingPolicy as Kubernetes' own ValidatingAdmissionPolicy and its binding.

use serde_json::{Value as Json, json};

use super::cel::{Cel, mentions};
use super::policy::{Part, drop_empty};
use super::rule::expressions;
use crate::policy::Metadata;

const API_VERSION: &str = "admissionregistration.k8s.io/v1";

/// Kyverno's libraries, and those of cel-go that the API server leaves out.
const FOREIGN: [&str; 12] = [
    "resource",
    "globalContext",
    "http",
    "image",
    "json",
    "yaml",
    "time",
    "base64",
    "regex",
    "math",
    "random",
    "x509",
];

/// The functions on lists that came with Kubernetes 1.34. A release accepts only what the one before it can run.
const TOO_NEW: [&str; 6] = ["flatten", "distinct", "reverse", "slice", "sort", "sortBy"];

/// All of `parts` in Kubernetes' kinds, or why they need Kyverno's.
pub fn convert(parts: &[Part], policy: &Metadata) -> Result<Vec<Part>, String> {
    let mut native = Vec::new();
    for part in parts {
        let spec = &part.json["spec"];
        if part.exception.is_some() {
            return Err("Kubernetes' policies have no exceptions".into());
        } else if !part.kind().ends_with("ValidatingPolicy") {
            return Err("it does more than validate".into());
        } else if spec["evaluation"]["admission"]["enabled"] == false {
            return Err("it is only for background scans".into());
        }
        let calls = |name: &&str| {
            expressions(spec).iter().any(|it| {
                mentions(it, name) && it.contains(&format!("{name}.")) && !it.contains(&format!("({name},"))
            })
        };
        if let Some(library) = FOREIGN.into_iter().find(calls) {
            return Err(format!("the API server's CEL has no `{library}`"));
        }
        let uses = |name: &&str| expressions(spec).iter().any(|it| it.contains(&format!(".{name}(")));
        if let Some(function) = TOO_NEW.into_iter().find(uses) {
            return Err(format!("Kubernetes 1.34 accepts no `{function}` in a new policy"));
        }
        let mut metadata = part.json["metadata"].clone();
        let mut conditions = spec["matchConditions"].as_array().cloned().unwrap_or_default();
        if !policy.namespace.is_empty() {
            (metadata["name"], metadata["namespace"]) =
                (format!("{}.{}", part.name(), policy.namespace).into(), Json::Null);
            let is_within = Cel::atom("request.?namespace.orValue('')").is_among(&[&policy.namespace]);
            let is_namespace = Cel::atom("request.resource.resource").is_among(&["namespaces"]);
            conditions.insert(
                0,
                json!({"name": "own-namespace", "expression": is_within.and(&is_namespace.not()).text()}),
            );
        }
        let own = json!({
            "failurePolicy": spec.get("failurePolicy").unwrap_or(&"Fail".into()),
            "matchConstraints": spec["matchConstraints"],
            "matchConditions": conditions,
            "variables": spec["variables"],
            "validations": spec["validations"],
            "auditAnnotations": spec["auditAnnotations"],
        });
        let binding = json!({"policyName": metadata["name"], "validationActions": spec["validationActions"]});
        let of_binding = json!({"name": metadata["name"], "labels": metadata["labels"]});
        for (kind, metadata, spec) in [
            ("ValidatingAdmissionPolicy", metadata, own),
            ("ValidatingAdmissionPolicyBinding", of_binding, binding),
        ] {
            let mut json =
                json!({"apiVersion": API_VERSION, "kind": kind, "metadata": metadata, "spec": spec});
            drop_empty(&mut json);
            native.push(Part { json, rules: part.rules.clone(), exception: None });
        }
    }
    Ok(native)
}
