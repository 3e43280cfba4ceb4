//! Installing, upgrading and removing the release's image on a real node, while Pods are being created.

use serde_json::json;

use super::cluster::{Cluster, name};
use super::render;
use crate::support::{Authority, Expect, STREAM_POLICIES, repository, wait_until};

/// Pods that end sooner keep the tests short.
const SHORT_DRAIN: &str = "--set=admissionController.drainSeconds=5";

#[test]
fn helm_installs_upgrades_and_uninstalls_without_a_wrong_verdict() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.create_restricted_namespace();
    cluster.release("install", &["deploy/chart", SHORT_DRAIN]);
    cluster.enforce();

    cluster.stream.enter("the upgrade", Expect::Enforced);
    cluster.release("upgrade", &["deploy/chart", SHORT_DRAIN, "--set=features.logging.format=json"]);
    let pods = cluster.wait_for_pods("usher", 3);
    assert!(cluster.kubectl(&["logs", "-n", "usher", name(&pods[0])]).success().starts_with('{'));

    cluster.stream.enter("the killed leader", Expect::Enforced);
    let leader = cluster.leader();
    cluster
        .kubectl(&["delete", "pod", "-n", "usher", name(&leader), "--force", "--grace-period=0"])
        .success();
    cluster.wait_until_ended(&leader);
    cluster.wait_for_pods("usher", 3);
    let leader = cluster.leader();

    // Until the kubelet has noticed, the Service still leads some connections to the dead process.
    cluster.stream.enter("the crashed leader", Expect::FailsClosed);
    cluster.crash(&leader);
    wait_until("the restart", || {
        let pod = cluster.get(&format!("/api/v1/namespaces/usher/pods/{}", name(&leader))).json();
        pod["status"]["containerStatuses"][0]["restartCount"] == 1
    });
    cluster.wait_for_pods("usher", 3);
    cluster.stream.enter("the restarted leader", Expect::Enforced);
    cluster.assert_nothing_was_forbidden();

    cluster.stream.enter("the uninstall", Expect::NoRefusals);
    cluster.uninstall();
    // The policies have stayed, so this time the webhooks for Pods appear during the installation.
    cluster.stream.enter("the second install", Expect::NoRefusals);
    cluster.release("install", &["deploy/chart"]);
    cluster.wait_for_enforcement();
    cluster.take_down();
    cluster.uninstall();
    cluster.stream.finish();
}

#[test]
fn plain_manifests_come_and_go_even_while_usher_is_down() {
    let Some(cluster) = Cluster::start() else { return };
    let manifests = std::fs::read_to_string(repository("deploy/install.yaml")).unwrap();
    cluster.kubectl_with_input(&["apply", "-f", "-"], &manifests).success();
    cluster.wait_for_rollout();
    cluster.enforce();
    cluster.assert_nothing_was_forbidden();
    cluster.assert_no_drift(&manifests);

    cluster.take_down();
    assert!(cluster.webhook_configurations() > 0);
    let delete = ["delete", "--timeout=3m", "-f", "-", "-l", "app.kubernetes.io/part-of=usher"];
    cluster.kubectl_with_input(&delete, &manifests).success();
    wait_until("the webhooks to be collected", || cluster.webhook_configurations() == 0);
    cluster.stream.finish();
}

#[test]
fn a_rendered_chart_with_its_own_certificate_and_background_pods_does_not_drift() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.create_restricted_namespace();
    let authority = Authority::generate();
    let identity =
        authority.sign(&rcgen::CertificateParams::new(["usher-svc.usher.svc".to_owned()]).unwrap());
    let files = json!({"tls.crt": identity.certificate, "tls.key": identity.key, "ca.crt": authority.pem()});
    let secret = json!({"metadata": {"name": "mine"}, "stringData": files});
    cluster.post("/api/v1/namespaces/usher/secrets", &secret).success();
    let writing = "backgroundController.rbac.clusterRole.extraResources[0]";
    let values = [
        "admissionController.existingTlsSecret=mine",
        "admissionController.autoscaling.enabled=true",
        "admissionController.autoscaling.minReplicas=1",
        "admissionController.networkPolicy.enabled=true",
        "backgroundController.separate=true",
        "backgroundController.replicas=1",
        &format!("{writing}.apiGroups[0]="),
        &format!("{writing}.resources={{serviceaccounts}}"),
        &format!("{writing}.verbs={{create,update,delete}}"),
        "features.policyExceptions.enabled=true",
        "config.generateSuccessEvents=true",
        "grafana.enabled=true",
    ];
    let manifests = render("deploy/chart", &values).unwrap().success();
    assert!(!manifests.contains("helm.sh/hook"), "applied like this, the hooks would switch usher off");
    cluster.kubectl_with_input(&["apply", "-f", "-"], &manifests).success();
    cluster.wait_for_rollout();
    cluster.enforce();

    let policy = "
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: welcome}
spec:
  rules:
  - name: account
    match: {any: [{resources: {kinds: [Namespace], names: [default]}}]}
    generate: {generateExisting: true, apiVersion: v1, kind: ServiceAccount, name: welcome, namespace: default, data: {automountServiceAccountToken: false}}
";
    cluster.apply(policy).success();
    wait_until("the generated object", || {
        cluster.get("/api/v1/namespaces/default/serviceaccounts/welcome").status == 200
    });
    cluster.assert_nothing_was_forbidden();
    cluster.assert_no_drift(&manifests);
    cluster.assert_no_drift(STREAM_POLICIES);

    let may = |account: &str, verb, resource| {
        let user = format!("--as=system:serviceaccount:usher:{account}");
        cluster.kubectl(&["auth", "can-i", verb, resource, &user]).ok()
    };
    assert!(!may("usher", "create", "serviceaccounts"));
    assert!(!may("usher-background", "create", "validatingwebhookconfigurations"));
    cluster.stream.finish();
}
