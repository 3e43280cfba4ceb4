//! The documented rules of managed clusters. No such cluster is at hand, so each test states the rule that it checks.

use serde_json::{Value, json};

use super::kyverno_values::Rendered;
use crate::support::{
    Client, Daemon, Files, Installation, free_port, repository, require_label, usher, wait_until,
};

/// `restricted-v2` takes no id outside the namespace's range, and otherwise what Pod Security `restricted` does.
#[test]
fn openshift_chooses_the_pods_ids() {
    let ids = |rendered: &Rendered| {
        let contexts =
            [&rendered.pod()["securityContext"], &rendered.pod()["containers"][0]["securityContext"]];
        let ids = contexts
            .into_iter()
            .flat_map(|it| ["runAsUser", "runAsGroup", "fsGroup"].map(|id| it[id].as_i64()));
        Vec::from_iter(ids.flatten())
    };
    let Some(plain) = Rendered::of("") else { return };
    assert_eq!(ids(&plain), [0; 0]);
    assert_eq!(plain.pod()["securityContext"]["runAsNonRoot"], true);

    let values = "admissionController:
  podSecurityContext: {fsGroup: 1000700000}
  container: {securityContext: {runAsUser: 65534, runAsGroup: 65534}}";
    let on_openshift = Rendered::new("deploy/chart", values, &["--api-versions=security.openshift.io/v1"]);
    assert_eq!(ids(&on_openshift.unwrap()), [1_000_700_000]);
    assert_eq!(ids(&Rendered::of(values).unwrap()), [1_000_700_000, 65534, 65534]);
}

/// A private GKE cluster's API server reaches only the ports 443 and 10250, and on a node's own network the kubelet
/// has the second. Both clouds add a suffix to their version, and have Windows nodes. GKE keeps the system's
/// priority classes to kube-system.
#[test]
fn gke_and_eks_get_a_port_that_their_api_servers_reach() {
    for (version, values, port) in [
        ("v1.33.5-gke.1080000", "", 10250),
        ("v1.33.5-gke.1080000", "admissionController: {hostNetwork: true}", 9443),
        ("v1.33.5-gke.1080000", "admissionController: {webhookServer: {port: 8443}}", 8443),
        ("v1.28.15-eks-113cf36", "", 9443),
    ] {
        let Some(rendered) = Rendered::new("deploy/chart", values, &["--kube-version", version]) else {
            return;
        };
        assert_eq!(rendered.pod()["containers"][0]["ports"][0]["containerPort"], port, "{version} {values}");
        assert!(rendered.args().contains(&format!("--listen=[::]:{port}")));
        assert_eq!(rendered.pod()["nodeSelector"], json!({"kubernetes.io/os": "linux"}));
        assert_eq!(rendered.pod()["priorityClassName"], "usher");
    }
}

/// The Pods of an EKS cluster can have IPv6 addresses alone, so the chart listens on `[::]`. That must serve IPv4 too.
#[test]
fn the_charts_address_serves_ipv4() {
    if !crate::support::is_isolated() {
        return;
    }
    let (port, files) = (free_port(), Files::new(&[]));
    let mut command = usher();
    command.args(["serve", "--listen=[::]:0", &format!("--metrics-listen=[::]:{port}"), "--policies"]);
    let _usher =
        Daemon::spawn(command.arg(repository("examples/everyday/policies.yaml")), &files.path("log"));
    wait_until("an answer", || {
        Client::http(port).try_get("/health/liveness").is_ok_and(|it| it.status == 200)
    });
}

/// AKS edits every webhook configuration that lacks the annotation. GKE calls a webhook unsafe if it sees
/// kube-system or kube-node-lease.
#[test]
fn the_webhooks_opt_out_of_aks_edits_and_spare_the_systems_namespaces() {
    let Some(cluster) = Installation::prepare() else { return };
    let settings = json!({"metadata": {"name": "usher"}, "data": {"webhookAnnotations": r#"{"team": "a"}"#}});
    cluster.post("/api/v1/namespaces/usher/configmaps", &settings).success();
    let _usher = cluster.serve(&[]);
    cluster.enforce(&require_label("team", "Pod"));
    let both = "validatingwebhookconfigurations,mutatingwebhookconfigurations";
    let all: Value = serde_json::from_str(&cluster.kubectl(&["get", both, "-o", "json"]).success()).unwrap();
    let annotations = all["items"].as_array().unwrap().iter().map(|it| &it["metadata"]["annotations"]);
    let opted_out =
        annotations.filter(|it| it["admissions.enforcer/disabled"] == "true" && it["team"] == "a");
    assert_eq!(opted_out.count(), 7);
    for (namespace, status) in [("kube-system", 201), ("kube-node-lease", 201), ("default", 400)] {
        wait_until(namespace, || cluster.try_pod(namespace, &json!({})).status == status);
    }
}
