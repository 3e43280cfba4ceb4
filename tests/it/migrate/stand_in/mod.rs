//! Plays Kyverno's server, of which there is no package. It acts while the Pods of Kyverno's chart are ready, with their
//! accounts' rights, and knows what the policies of `cluster.yaml` mean without reading them. Like Kyverno it:
//!
//! - keeps writing its webhook configurations and the policies' status, and drops what others have added;
//! - does not enforce a classic policy that is not ready;
//! - generates through UpdateRequests, and hands a ValidatingPolicy to the API server;
//! - deletes every webhook configuration with the label key `webhook.kyverno.io/managed-by` when it is scaled to zero.

mod server;

use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use serde_json::{Value, json};

use super::CONFIGURATIONS;
use crate::support::{Authority, Client, Node, POLICIES, items};

const LABEL: &str = "webhook.kyverno.io/managed-by";
pub const UPDATE_REQUESTS: &str = "/apis/kyverno.io/v2/namespaces/kyverno/updaterequests";

pub struct StandIn(Arc<State>, Option<JoinHandle<()>>);

struct State {
    administrator: Client,
    admission: Client,
    background: Client,
    url: String,
    bundle: String,
    is_serving: AtomicBool,
    has_ended: AtomicBool,
    /// The classic policies that are ready.
    ready: Mutex<Vec<String>>,
    foreign_statuses: AtomicUsize,
}

impl StandIn {
    pub fn start(node: &Node) -> Self {
        let client = |controller| {
            let token = node.kubectl(&[
                "create",
                "token",
                &format!("kyverno-{controller}-controller"),
                "-n",
                "kyverno",
            ]);
            node.client().with_token(token.success().trim())
        };
        let (authority, listener) = (Authority::generate(), TcpListener::bind("127.0.0.1:0").unwrap());
        let state = Arc::new(State {
            administrator: node.client(),
            admission: client("admission"),
            background: client("background"),
            url: format!("https://{}", listener.local_addr().unwrap()),
            bundle: authority.bundle(),
            is_serving: false.into(),
            has_ended: false.into(),
            ready: Mutex::default(),
            foreign_statuses: 0.into(),
        });
        state.listen(listener, &authority);
        let controlling = state.clone();
        Self(state, Some(thread::spawn(move || controlling.control())))
    }

    /// How often it has found a status that usher wrote while both ran.
    pub fn foreign_statuses(&self) -> usize {
        self.0.foreign_statuses.load(SeqCst)
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.0.has_ended.store(true, SeqCst);
        let ended = self.1.take().unwrap().join();
        assert!(ended.is_ok() || thread::panicking(), "the stand-in has failed");
    }
}

impl State {
    fn control(&self) {
        let mut was_serving = false;
        while !self.has_ended.load(SeqCst) {
            let pods = self.administrator.get("/api/v1/namespaces/kyverno/pods").success();
            let runs = |controller: &str| {
                let is_ready = |pod: &Value| {
                    items(&pod["status"]["conditions"])
                        .any(|it| it["type"] == "Ready" && it["status"] == "True")
                };
                let mut own = items(&pods["items"])
                    .filter(|it| it["metadata"]["labels"]["app.kubernetes.io/component"] == controller);
                own.any(|pod| is_ready(pod) && pod["metadata"]["deletionTimestamp"].is_null())
            };
            let is_serving = runs("admission-controller");
            if is_serving {
                self.read_statuses(was_serving && self.write_configurations());
                self.write_admission_policy();
            }
            self.is_serving.store(is_serving, SeqCst);
            if was_serving && !is_serving {
                for stage in ["validating", "mutating"] {
                    let labelled =
                        format!("{CONFIGURATIONS}/{stage}webhookconfigurations?labelSelector={LABEL}");
                    self.admission.request("DELETE", &labelled, "application/json", b"");
                }
            }
            if runs("background-controller") {
                self.generate();
            }
            was_serving = is_serving;
            thread::sleep(Duration::from_millis(150));
        }
    }

    /// Says whether it may.
    fn write_configurations(&self) -> bool {
        let webhook = |name: &str, resources: &[&str]| {
            let spared = json!({"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["kube-system", "kyverno"]});
            json!({
                "name": format!("{name}.kyverno.svc-fail"),
                "clientConfig": {"url": format!("{}/{name}", self.url), "caBundle": self.bundle},
                "rules": [{"operations": ["CREATE"], "apiGroups": ["*"], "apiVersions": ["*"], "resources": resources}],
                "namespaceSelector": {"matchExpressions": [spared]},
                "sideEffects": "NoneOnDryRun",
                "admissionReviewVersions": ["v1"],
            })
        };
        let mut classic = webhook("mutate", &["pods"]);
        classic["reinvocationPolicy"] = "IfNeeded".into();
        let configurations = [
            ("resource", "mutating", vec![webhook("mpol", &["pods"]), classic]),
            ("resource", "validating", vec![webhook("validate", &["pods", "deployments", "namespaces"])]),
            ("policy", "validating", vec![webhook("validate-policy", &["clusterpolicies"])]),
        ];
        let written = configurations.map(|(subject, stage, webhooks)| {
            let (collection, name) = (
                format!("{CONFIGURATIONS}/{stage}webhookconfigurations"),
                format!("kyverno-{subject}-{stage}-webhook-cfg"),
            );
            let (path, metadata) =
                (format!("{collection}/{name}"), json!({"name": name, "labels": {LABEL: "kyverno"}}));
            let (stored, mut wanted) =
                (self.admission.get(&path), json!({"metadata": metadata, "webhooks": webhooks}));
            if stored.status == 404 {
                return self.admission.post(&collection, wanted.to_string()).status;
            }
            wanted["metadata"]["resourceVersion"] = stored.json()["metadata"]["resourceVersion"].clone();
            self.admission.request("PUT", &path, "application/json", wanted.to_string().as_bytes()).status
        });
        written.iter().any(|status| *status < 300)
    }

    fn read_statuses(&self, rewrites: bool) {
        let mut ready = Vec::new();
        for policy in items(&self.admission.get(POLICIES).success()["items"]) {
            let (name, condition) =
                (policy["metadata"]["name"].as_str().unwrap(), &policy["status"]["conditions"][0]);
            ready.extend((condition["status"] == "True").then(|| name.to_owned()));
            let is_foreign = condition.get("observedGeneration").is_some();
            if rewrites && (is_foreign || condition["status"] != "True") {
                self.foreign_statuses.fetch_add(is_foreign.into(), SeqCst);
                let condition = json!({"type": "Ready", "status": "True", "reason": "Succeeded", "message": "Ready", "lastTransitionTime": "2026-01-01T00:00:00Z"});
                let patch = json!({"status": {"conditions": [condition]}}).to_string();
                self.admission.request(
                    "PATCH",
                    &format!("{POLICIES}/{name}/status"),
                    "application/merge-patch+json",
                    patch.as_bytes(),
                );
            }
        }
        *self.ready.lock().unwrap() = ready;
    }

    fn write_admission_policy(&self) {
        let policies = format!("{CONFIGURATIONS}/validatingadmissionpolicies");
        if self.admission.get(&format!("{policies}/vpol-handed-over")).status != 404 {
            return;
        }
        let owner =
            self.admission.get("/apis/policies.kyverno.io/v1/validatingpolicies/handed-over").success();
        let reference = json!({"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": "handed-over", "uid": owner["metadata"]["uid"]});
        let metadata = json!({"name": "vpol-handed-over", "labels": {"app.kubernetes.io/managed-by": "kyverno"}, "ownerReferences": [reference]});
        let spec = json!({"matchConstraints": owner["spec"]["matchConstraints"], "validations": owner["spec"]["validations"]});
        let binding = json!({"metadata": metadata, "spec": {"policyName": "vpol-handed-over", "validationActions": ["Deny"]}});
        self.admission
            .post(&format!("{CONFIGURATIONS}/validatingadmissionpolicybindings"), binding.to_string());
        self.admission.post(&policies, json!({"metadata": metadata, "spec": spec}).to_string());
    }

    fn generate(&self) {
        for request in items(&self.background.get(UPDATE_REQUESTS).success()["items"]) {
            let name = request["spec"]["resource"]["name"].as_str().unwrap();
            let namespace = self.background.get(&format!("/api/v1/namespaces/{name}"));
            if namespace.status != 200 {
                continue;
            }
            let uid = namespace.json()["metadata"]["uid"].clone();
            let provenance = json!({
                "policy-name": "isolate", "policy-namespace": "", "rule-name": "deny", "trigger-uid": uid,
                "trigger-group": "", "trigger-version": "v1", "trigger-kind": "Namespace", "trigger-namespace": "",
            });
            let labels = provenance
                .as_object()
                .unwrap()
                .iter()
                .map(|(key, value)| (format!("generate.kyverno.io/{key}"), value.clone()));
            let labels =
                Value::from_iter(labels.chain([("app.kubernetes.io/managed-by".into(), "kyverno".into())]));
            let policy = json!({"metadata": {"name": "deny", "labels": labels}, "spec": {"podSelector": {}, "policyTypes": ["Ingress"]}});
            self.background.post(
                &format!("/apis/networking.k8s.io/v1/namespaces/{name}/networkpolicies"),
                policy.to_string(),
            );
            let done = format!("{UPDATE_REQUESTS}/{}", request["metadata"]["name"].as_str().unwrap());
            self.background.request("DELETE", &done, "application/json", b"");
        }
    }
}
