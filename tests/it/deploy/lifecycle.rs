//! Installing, upgrading and removing usher on a real control plane.

use serde_json::{Value, json};
use tempfile::TempDir;

use super::node::{has_node, items, route_service, run_pod};
use super::{helm, render};
use crate::support::{Authority, ControlPlane, ControlPlaneOptions, repository, wait_until};

/// Annotated, as kubectl's two kinds of apply disagree on how to record an object without annotations.
const POLICY: &str = "
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: owned, annotations: {policies.kyverno.io/title: Owned}}
spec:
  rules:
  - name: owner
    match: {any: [{resources: {kinds: [ConfigMap], namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: default}}}}]}
    validate: {failureAction: Enforce, pattern: {metadata: {labels: {owner: '?*'}}}}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: named, annotations: {policies.kyverno.io/title: Named}}
spec:
  validationActions: [Deny]
  matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}]}
  validations: [{expression: \"object.metadata.name != 'forbidden'\"}]
";

const AUDIT_POLICY: &str = "
apiVersion: audit.k8s.io/v1
kind: Policy
rules: [{level: Metadata, userGroups: ['system:serviceaccounts:usher']}]
";

/// A control plane that records every request of usher's.
struct Cluster {
    plane: ControlPlane,
    audit: TempDir,
}

impl Cluster {
    fn start() -> Option<Self> {
        if !has_node() {
            return None;
        }
        let audit = tempfile::tempdir().unwrap();
        std::fs::write(audit.path().join("policy"), AUDIT_POLICY).unwrap();
        let folder = audit.path().display();
        let flags =
            [format!("--audit-policy-file={folder}/policy"), format!("--audit-log-path={folder}/log")];
        let options = ControlPlaneOptions { controllers: true, apiserver_flags: &[&flags[0], &flags[1]] };
        Some(Self { plane: ControlPlane::start_with(&options)?, audit })
    }

    fn create_restricted_namespace(&self) {
        let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
        let namespace = json!({"metadata": {"name": "usher", "labels": labels}});
        assert_eq!(self.plane.post("/api/v1/namespaces", &namespace).status, 201);
    }

    fn helm(&self, arguments: &[&str]) {
        let kubeconfig = self.plane.kubeconfig();
        let place = ["--namespace", "usher", "--kubeconfig", kubeconfig.to_str().unwrap()];
        helm(&[arguments, &place].concat()).unwrap().success();
    }

    fn apply_policies(&self) {
        wait_until("the policies to be accepted", || {
            self.plane.kubectl_with_input(&["apply", "-f", "-"], POLICY).ok()
        });
        let ready = ["wait", "--timeout=120s", "--for=condition=Ready", "cpol/owned"];
        self.plane.kubectl(&ready).success();
    }

    fn assert_enforced(&self) {
        let create = |name: &str, labels: Value| {
            let object = json!({"metadata": {"name": name, "labels": labels}});
            self.plane.post("/api/v1/namespaces/default/configmaps?dryRun=All", &object)
        };
        wait_until("a denial", || create("a", json!({})).text().contains("rule owner failed"));
        wait_until("a CEL denial", || {
            create("forbidden", json!({"owner": "me"})).text().contains("Policy named failed")
        });
        assert_eq!(create("a", json!({"owner": "me"})).status, 201);
    }

    fn assert_nothing_was_forbidden(&self) {
        let log = std::fs::read_to_string(self.audit.path().join("log")).unwrap();
        assert!(log.contains("webhookconfigurations"), "the audit log lacks usher's requests");
        let forbidden: Vec<_> =
            log.lines().filter(|event| event.contains(r#"/decision":"forbid""#)).collect();
        assert_eq!(forbidden, [""; 0]);
    }

    fn webhook_configurations(&self) -> usize {
        let count = |kind| {
            let list =
                self.plane.get(&format!("/apis/admissionregistration.k8s.io/v1/{kind}webhookconfigurations"));
            items(&list.json()["items"]).count()
        };
        count("mutating") + count("validating")
    }

    fn assert_no_drift(&self, manifests: &str) {
        for side in ["--server-side=false", "--server-side=true"] {
            let diff = self.plane.kubectl_with_input(&["diff", side, "-f", "-"], manifests);
            assert!(diff.ok() && diff.stdout.is_empty(), "{side}: {}{}", diff.stdout, diff.stderr);
        }
    }
}

#[test]
fn helm_installs_upgrades_and_leaves_no_webhook() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.create_restricted_namespace();
    cluster.helm(&["install", "usher", "deploy/chart"]);
    route_service(&cluster.plane);
    let pod = run_pod(&cluster.plane, "admission-controller");
    cluster.apply_policies();
    cluster.assert_enforced();

    cluster.helm(&["upgrade", "usher", "deploy/chart", "--set", "features.logging.format=json"]);
    drop(pod);
    wait_until("the new Pod", || {
        cluster.plane.get("/api/v1/namespaces/usher/pods").text().contains("format=json")
    });
    let pod = run_pod(&cluster.plane, "admission-controller");
    cluster.assert_enforced();
    assert!(pod.log().starts_with('{'));
    cluster.assert_nothing_was_forbidden();

    // usher runs on, as it would for its drain, and must not write its webhooks anew.
    assert!(cluster.webhook_configurations() > 0);
    cluster.helm(&["uninstall", "usher"]);
    wait_until("the webhooks to be collected", || cluster.webhook_configurations() == 0);
    cluster.plane.kubectl(&["get", "cpol", "owned"]).success();
    assert_eq!(cluster.webhook_configurations(), 0);
}

#[test]
fn plain_manifests_come_and_go_even_while_usher_is_down() {
    let Some(cluster) = Cluster::start() else { return };
    let manifests = repository("deploy/install.yaml");
    let kubectl = |verb: &[&str]| {
        cluster.plane.kubectl(&[verb, &["-f", manifests.to_str().unwrap()]].concat()).success()
    };
    kubectl(&["apply"]);
    route_service(&cluster.plane);
    let pod = run_pod(&cluster.plane, "admission-controller");
    cluster.apply_policies();
    cluster.assert_enforced();
    cluster.assert_nothing_was_forbidden();
    cluster.assert_no_drift(&std::fs::read_to_string(&manifests).unwrap());

    drop(pod);
    assert!(cluster.webhook_configurations() > 0);
    kubectl(&["delete", "--timeout=120s"]);
    wait_until("the webhooks to be collected", || cluster.webhook_configurations() == 0);
}

#[test]
fn a_rendered_chart_with_its_own_certificate_does_not_drift() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.create_restricted_namespace();
    let authority = Authority::generate();
    let identity =
        authority.sign(&rcgen::CertificateParams::new(["usher-svc.usher.svc".to_owned()]).unwrap());
    let files = json!({"tls.crt": identity.certificate, "tls.key": identity.key, "ca.crt": authority.pem()});
    let secret = json!({"metadata": {"name": "mine"}, "stringData": files});
    assert_eq!(cluster.plane.post("/api/v1/namespaces/usher/secrets", &secret).status, 201);
    let values = [
        "admissionController.existingTlsSecret=mine",
        "admissionController.autoscaling.enabled=true",
        "admissionController.networkPolicy.enabled=true",
        "features.policyExceptions.enabled=true",
        "config.generateSuccessEvents=true",
        "grafana.enabled=true",
    ];
    let manifests = render("deploy/chart", &values).unwrap().success();
    cluster.plane.kubectl_with_input(&["apply", "-f", "-"], &manifests).success();
    route_service(&cluster.plane);
    let _pod = run_pod(&cluster.plane, "admission-controller");
    cluster.apply_policies();
    cluster.assert_enforced();
    cluster.assert_nothing_was_forbidden();
    cluster.assert_no_drift(&manifests);
    cluster.assert_no_drift(POLICY);
}

#[test]
fn separate_background_pods_generate_under_their_own_account() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.create_restricted_namespace();
    let writing =
        r#"[{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["create", "update", "delete"]}]"#;
    let writing = format!("backgroundController.rbac.clusterRole.extraResources={writing}");
    cluster.helm(&[
        "install",
        "usher",
        "deploy/chart",
        "--set",
        "backgroundController.separate=true",
        "--set-json",
        &writing,
    ]);
    route_service(&cluster.plane);
    // Both Pods have the same ports and files, so they take turns. What follows from the cluster's state
    // needs no hand-over between them.
    let admission = run_pod(&cluster.plane, "admission-controller");
    let policy = "
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: welcome}
spec:
  webhookConfiguration: {failurePolicy: Ignore}
  rules:
  - name: note
    match: {any: [{resources: {kinds: [Namespace], names: [default]}}]}
    generate: {generateExisting: true, apiVersion: v1, kind: ConfigMap, name: welcome, namespace: default, data: {data: {a: b}}}
";
    wait_until("the policy to be accepted", || cluster.plane.apply(policy).ok());
    drop(admission);
    let _background = run_pod(&cluster.plane, "background-controller");
    wait_until("the ConfigMap", || {
        cluster.plane.get("/api/v1/namespaces/default/configmaps/welcome").status == 200
    });
    cluster.assert_nothing_was_forbidden();

    let may = |account: &str, verb, resource| {
        let user = format!("--as=system:serviceaccount:usher:{account}");
        cluster.plane.kubectl(&["auth", "can-i", verb, resource, &user]).ok()
    };
    assert!(!may("usher", "create", "configmaps"));
    assert!(!may("usher-background", "create", "validatingwebhookconfigurations"));
}
