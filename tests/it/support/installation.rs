//! A control plane that is prepared for `usher serve --cluster`, with shorthands for policies and Pods.

use std::ops::Deref;
use std::path::PathBuf;
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value, json};

use super::{Client, ControlPlane, ControlPlaneOptions, Response, Usher, free_port, run, usher, wait_for};

pub const POLICIES: &str = "/apis/kyverno.io/v1/clusterpolicies";

pub struct Installation {
    plane: ControlPlane,
    /// Where the API server calls usher.
    pub webhook_port: u16,
}

impl Deref for Installation {
    type Target = ControlPlane;

    fn deref(&self) -> &ControlPlane {
        &self.plane
    }
}

impl Installation {
    /// With usher's CRDs and its namespace, but no usher yet.
    pub fn prepare() -> Option<Self> {
        Self::prepare_with(&ControlPlaneOptions::default())
    }

    pub fn prepare_with(options: &ControlPlaneOptions) -> Option<Self> {
        let installation = Self::without_crds(options)?;
        installation.install_crds();
        Some(installation)
    }

    pub fn without_crds(options: &ControlPlaneOptions) -> Option<Self> {
        let plane = ControlPlane::start_with(options)?;
        plane.post("/api/v1/namespaces", &json!({"metadata": {"name": "usher"}})).success();
        Some(Self { plane, webhook_port: free_port() })
    }

    pub fn install_crds(&self) {
        let crds = run(usher().arg("crds"), "").success();
        self.kubectl_with_input(&["apply", "-f", "-"], &crds).success();
        wait_for("the CRDs", || {
            Some(self.get(POLICIES).status).filter(|&status| status == 200).ok_or("absent")
        });
    }

    /// An usher command that talks to this cluster as its administrator.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = usher();
        command.args(args).env("KUBECONFIG", self.kubeconfig());
        command
    }

    pub fn serve_command(&self, flags: &[&str]) -> Command {
        let url = format!("--webhook-url=https://127.0.0.1:{}", self.webhook_port);
        let mut command =
            self.command(&["serve", "--cluster", &url, "--lease-duration=5", "--drain-delay=0"]);
        command.args(flags);
        command
    }

    /// Gives the ServiceAccount `limited` just `rules`, a ClusterRole's in YAML, and returns its kubeconfig.
    pub fn limited_account(&self, rules: &str) -> PathBuf {
        let rbac = "apiVersion: rbac.authorization.k8s.io/v1\nmetadata: {name: limited}";
        self.apply(&format!(
            "apiVersion: v1\nkind: ServiceAccount\nmetadata: {{name: limited, namespace: usher}}
---\n{rbac}\nkind: ClusterRole\nrules: {rules}
---\n{rbac}\nkind: ClusterRoleBinding
roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: limited}}
subjects: [{{kind: ServiceAccount, name: limited, namespace: usher}}]"
        ))
        .success();
        let token = self.kubectl(&["create", "token", "limited", "-n", "usher"]).success();
        self.kubeconfig_for("limited", &token)
    }

    /// Starts the replica that the API server calls, and waits until it is ready.
    pub fn serve(&self, flags: &[&str]) -> Usher {
        let mut usher = Usher::spawn(&mut self.serve_command(flags), self.webhook_port);
        usher.wait_until_ready();
        usher
    }

    /// A client of the replica that the API server calls, which trusts what the API server does.
    pub fn webhook_client(&self) -> Client {
        let configurations = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
        let stored = self.get(&format!("{configurations}/usher-resource-validating-webhook-cfg")).success();
        let bundle =
            BASE64_STANDARD.decode(stored["webhooks"][0]["clientConfig"]["caBundle"].as_str().unwrap());
        Client::https(self.webhook_port, str::from_utf8(&bundle.unwrap()).unwrap())
    }

    /// Creates a ClusterPolicy and waits until it is ready.
    #[track_caller]
    pub fn enforce(&self, policy: &Value) {
        self.post(POLICIES, policy).success();
        self.wait_for_policy(policy["metadata"]["name"].as_str().unwrap(), "True");
    }

    /// Waits until the Ready condition of the policy's current generation is `state`, and returns its message.
    #[track_caller]
    pub fn wait_for_policy(&self, name: &str, state: &str) -> String {
        wait_for("the policy's status", || {
            let policy = self.get(&format!("{POLICIES}/{name}")).success();
            let condition = &policy["status"]["conditions"][0];
            let current = condition["observedGeneration"] == policy["metadata"]["generation"];
            if current && condition["status"] == state {
                Ok(condition["message"].as_str().unwrap().to_owned())
            } else {
                Err(policy["status"].to_string())
            }
        })
    }

    /// A dry run of creating a Pod.
    pub fn try_pod(&self, namespace: &str, labels: &Value) -> Response {
        let spec = json!({"containers": [{"name": "app", "image": "app:1"}]});
        let pod = json!({"metadata": {"name": "pod", "labels": labels}, "spec": spec});
        self.post(&format!("/api/v1/namespaces/{namespace}/pods?dryRun=All"), &pod)
    }
}

/// An enforced ClusterPolicy of one rule: `rule`, matching `kind`.
pub fn cluster_policy(name: &str, kind: &str, mut rule: Value) -> Value {
    rule["name"] = "rule".into();
    rule["match"] = json!({"any": [{"resources": {"kinds": [kind]}}]});
    json!({
        "apiVersion": "kyverno.io/v1",
        "kind": "ClusterPolicy",
        "metadata": {"name": name},
        "spec": {"background": false, "validationFailureAction": "Enforce", "rules": [rule]},
    })
}

/// A ClusterPolicy called `label` that demands that label on `kind`.
pub fn require_label(label: &str, kind: &str) -> Value {
    cluster_policy(label, kind, json!({"validate": {"pattern": {"metadata": {"labels": {label: "?*"}}}}}))
}

/// Whether a policy, and not a fault, refused the request.
pub fn is_denial(response: &Response) -> bool {
    response.text().contains("was blocked due to the following policies")
}
