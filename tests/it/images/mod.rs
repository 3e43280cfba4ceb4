//! Signatures of images and manifests.

mod admission;
mod bundles;
mod clouds;
mod files;
mod kms;
mod manifests;
mod notary;
mod pki;
pub mod registry;
mod roots;
mod sigstore;

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Files, cluster_policy, run, usher};

const PASS: &str = "pass: 1, fail: 0, warn: 0, error: 0";
const FAIL: &str = "pass: 0, fail: 1, warn: 0, error: 0";
const LOCAL: &str = "--allow-egress=127.0.0.1";
const SIGNED: &str = "verifyImageSignatures(i, [attestors.ci]) > 0";

/// Both outputs of `usher apply`, on one line.
fn apply(files: &Files, policy: &Value, resource: &Value, flags: &str) -> String {
    apply_as(&mut usher(), files, policy, resource, flags)
}

/// The same, with a `command` that has its environment.
fn apply_as(command: &mut Command, files: &Files, policy: &Value, resource: &Value, flags: &str) -> String {
    let mut resource = resource.clone();
    resource["metadata"]["name"] = "app".into();
    files.write("policy.json", policy.to_string());
    files.write("resource.json", resource.to_string());
    command.args(["apply", "policy.json", "-r", "resource.json"]).args(flags.split_whitespace());
    let finished = run(command.current_dir(files.path("")).env("DOCKER_CONFIG", files.path("")), "");
    on_one_line(&(finished.stdout + &finished.stderr))
}

fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn pod(name: &str, image: &str) -> Value {
    let spec = json!({"containers": [{"name": "app", "image": image}]});
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"generateName": "pod-", "labels": {"policy": name}}, "spec": spec})
}

/// A policy for the Pods that [`pod`] makes with the same name.
fn verifying(name: &str, mut verification: Value) -> Value {
    verification["imageReferences"] = verification.get("imageReferences").cloned().unwrap_or(json!(["*"]));
    let mut policy = cluster_policy(name, "Pod", json!({"verifyImages": [verification]}));
    policy["spec"]["rules"][0]["match"]["any"][0]["resources"]["selector"] =
        json!({"matchLabels": {"policy": name}});
    policy["spec"]["webhookConfiguration"] = json!({"timeoutSeconds": 30});
    policy
}

fn by(attestor: &Value) -> Value {
    json!([{"entries": [attestor]}])
}

fn key(pem: &str) -> Value {
    json!({"keys": {"publicKeys": pem, "rekor": {"ignoreTlog": true}}})
}

/// The same key for an ImageValidatingPolicy.
fn cel_key(key: &Value) -> Value {
    json!({"key": key, "ctlog": {"insecureIgnoreTlog": true}})
}

/// Like [`verifying`], an ImageValidatingPolicy whose one attestor is `attestors.ci`.
fn image_policy(name: &str, cosign: &Value, expression: &str) -> Value {
    let rule =
        json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]});
    json!({
        "apiVersion": "policies.kyverno.io/v1",
        "kind": "ImageValidatingPolicy",
        "metadata": {"name": name},
        "spec": {
            "evaluation": {"background": {"enabled": false}},
            "webhookConfiguration": {"timeoutSeconds": 30},
            "matchConstraints": {"resourceRules": [rule], "objectSelector": {"matchLabels": {"policy": name}}},
            "matchImageReferences": [{"glob": "127.0.0.1:*"}],
            "attestors": [{"name": "ci", "cosign": cosign}],
            "attestations": [{"name": "scan", "intoto": {"type": "https://example.com/scan"}}],
            "validations": [{"expression": format!("images.containers.all(i, {expression})"), "message": "not signed"}],
        },
    })
}
