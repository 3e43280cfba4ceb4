//! `usher serve` with policies from files.

mod api_server;
mod dashboards;
mod limits;
mod metrics;
mod prometheus;
mod protocol;
mod reload;
mod reviews;
mod shutdown;

use std::ops::{Deref, DerefMut};
use std::process::Command;

use base64::Engine;
use serde_json::{Value, json};

use crate::support::{Authority, Client, Files, Usher, repository, usher};

/// Allows `pod-typical` and denies `pod-violating`.
const NO_ESCALATION: &str = "
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: no-escalation}
spec:
  rules:
  - name: containers
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate:
      failureAction: Enforce
      message: No escalation
      pattern: {spec: {containers: [{securityContext: {allowPrivilegeEscalation: false}}]}}
";

/// usher with a certificate that its client trusts, running in a folder of its own.
pub struct Webhook {
    usher: Usher,
    files: Files,
    authority: Authority,
}

impl Webhook {
    pub fn start(policies: &str, flags: &[&str]) -> Self {
        Self::start_in(Files::new(&[("policies/policies.yaml", policies)]), Authority::generate(), flags)
    }

    /// Serves the folder `policies`, with the certificate in the folder `tls` or else a new one.
    fn start_in(files: Files, authority: Authority, flags: &[&str]) -> Self {
        Self::start_as(usher(), files, authority, flags)
    }

    /// The same, with a `command` that has its environment.
    pub fn start_as(mut command: Command, files: Files, authority: Authority, flags: &[&str]) -> Self {
        if !files.path("tls").exists() {
            authority.issue().write(&files.path("tls"));
        }
        command.args(["serve", "--policies=policies", "--tls-cert=tls/tls.crt", "--tls-key=tls/tls.key"]);
        let usher = Usher::start(command.args(flags).current_dir(files.path("")));
        Self { usher, files, authority }
    }

    fn client(&self) -> Client {
        Client::https(self.port, &self.authority.pem())
    }

    /// The `response` of the answer to a review.
    #[track_caller]
    fn ask(&self, path: &str, review: impl AsRef<[u8]>) -> Value {
        self.client().post(path, review).success()["response"].take()
    }

    /// Why the creation of `object` is denied, if it is.
    pub fn refusal(&self, object: &Value) -> Option<String> {
        let response = self.ask("/validate", creation(object));
        (response["allowed"] != true).then(|| message(&response).to_owned())
    }
}

impl Deref for Webhook {
    type Target = Usher;

    fn deref(&self) -> &Usher {
        &self.usher
    }
}

impl DerefMut for Webhook {
    fn deref_mut(&mut self) -> &mut Usher {
        &mut self.usher
    }
}

fn text_of(path: &str) -> String {
    std::fs::read_to_string(repository(path)).unwrap()
}

/// A review as kube-apiserver sent it.
fn review(name: &str) -> Vec<u8> {
    std::fs::read(repository(&format!("tests/reviews/{name}.json"))).unwrap()
}

fn edited_review(name: &str, edit: impl FnOnce(&mut Value)) -> String {
    let mut review: Value = serde_json::from_slice(&review(name)).unwrap();
    edit(&mut review);
    review.to_string()
}

/// The review of the creation of `object`.
fn creation(object: &Value) -> String {
    edited_review("pod-minimal", |review| {
        let api_version = object["apiVersion"].as_str().unwrap();
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        review["request"]["kind"] = json!({"group": group, "version": version, "kind": object["kind"]});
        review["request"]["object"] = object.clone();
    })
}

fn message(response: &Value) -> &str {
    response["status"]["message"].as_str().unwrap_or_else(|| panic!("expected a denial: {response}"))
}

/// The object of `review` after the patch of `response`, as another implementation applies it.
fn patched(review: &[u8], response: &Value) -> Value {
    assert_eq!(response["patchType"], "JSONPatch", "{response}");
    let patch =
        base64::engine::general_purpose::STANDARD.decode(response["patch"].as_str().unwrap()).unwrap();
    let mut object = serde_json::from_slice::<Value>(review).unwrap()["request"]["object"].take();
    json_patch::patch(&mut object, &serde_json::from_slice::<json_patch::Patch>(&patch).unwrap()).unwrap();
    object
}

/// A policy that denies every request, and says `message`.
fn denying(name: &str, message: &str) -> String {
    let operations = ["CREATE", "UPDATE", "DELETE", "CONNECT"];
    let kinds = |kind| json!({"resources": {"kinds": [kind], "operations": operations}});
    let rule = json!({
        "name": "always",
        "match": {"any": [kinds("*"), kinds("*/*")]},
        "validate": {"failureAction": "Enforce", "allowExistingViolations": false, "message": message, "deny": {}},
    });
    let spec = json!({"background": false, "rules": [rule]});
    format!(
        "---\n{}\n",
        json!({"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": name}, "spec": spec})
    )
}
