//! What usher does beside Kyverno's webhook configurations, with no help from `usher migrate`.

use serde_json::{Value, json};

use super::CONFIGURATIONS;
use crate::support::{
    Installation, POLICIES, assert_contains, cluster_policy, is_denial, items, require_label, run, wait_until,
};

const KYVERNOS_LABEL: &str = "webhook.kyverno.io/managed-by";

/// As Kyverno leaves it in the cluster, with a webhook that takes no request.
pub fn kyvernos_configuration() -> Value {
    let webhook = json!({
        "name": "mutate.kyverno.svc-ignore",
        "clientConfig": {"service": {"namespace": "kyverno", "name": "kyverno-svc"}},
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    });
    let metadata =
        json!({"name": "kyverno-resource-mutating-webhook-cfg", "labels": {KYVERNOS_LABEL: "kyverno"}});
    json!({"metadata": metadata, "webhooks": [webhook]})
}

#[test]
fn usher_is_a_shadow_for_as_long_as_kyverno_is_installed() {
    let Some(cluster) = Installation::prepare() else { return };
    for name in ["kyverno", "shop"] {
        cluster.post("/api/v1/namespaces", &json!({"metadata": {"name": name}})).success();
    }
    let services = "/api/v1/namespaces/kyverno/services";
    cluster
        .post(services, &json!({"metadata": {"name": "kyverno-svc"}, "spec": {"ports": [{"port": 443}]}}))
        .success();
    let mutating = format!("{CONFIGURATIONS}/mutatingwebhookconfigurations");
    cluster.post(&mutating, &kyvernos_configuration()).success();
    // The previous release gave its configurations the label by which Kyverno's shutdown deletes.
    let former = json!({"name": "usher-resource-mutating-webhook-cfg", "labels": {KYVERNOS_LABEL: "usher"}});
    cluster.post(&mutating, &json!({"metadata": former})).success();
    let append =
        json!([{"op": "add", "path": "/spec/tolerations/-", "value": {"key": "a", "operator": "Exists"}}]);
    cluster
        .post(
            POLICIES,
            &cluster_policy("append", "Pod", json!({"mutate": {"patchesJson6902": append.to_string()}})),
        )
        .success();
    cluster.post(POLICIES, &require_label("team", "Pod")).success();
    let appended = |pod: Value| items(&pod["spec"]["tolerations"]).filter(|it| it["key"] == "a").count();

    let server = cluster.serve(&[]);
    assert_contains(&server.wait_for_log("Kyverno is in force"), "enforces nothing");
    wait_until("the API server to call the shadow", || {
        assert_eq!(appended(cluster.try_pod("shop", &json!({})).success()), 0);
        ["deny", "mutate"].iter().all(|what| server.metric("usher_shadow_total", &[("would", what)]) > 0.0)
    });
    let pod =
        json!({"metadata": {"name": "web"}, "spec": {"containers": [{"name": "app", "image": "app:1"}]}});
    cluster.post("/api/v1/namespaces/shop/pods", &pod).success();
    for stage in ["mutating", "validating"] {
        let doomed = cluster
            .get(&format!("{CONFIGURATIONS}/{stage}webhookconfigurations?labelSelector={KYVERNOS_LABEL}"));
        let names = doomed.success();
        assert!(
            items(&names["items"])
                .all(|it| it["metadata"]["name"] == "kyverno-resource-mutating-webhook-cfg"),
            "{names}"
        );
    }
    let policies = cluster.get(POLICIES).success();
    assert!(items(&policies["items"]).all(|it| it.get("status").is_none()), "{policies}");
    assert_eq!(cluster.get("/apis/wgpolicyk8s.io/v1alpha2/policyreports").success()["items"], json!([]));
    assert!(!cluster.get("/api/v1/events").text().contains("Policy"));

    assert_contains(&run(&mut cluster.command(&["doctor"]), "").stdout, "usher is a shadow");

    // An uninstall that leaves the configuration must not leave the cluster without an engine.
    cluster.delete(&format!("{services}/kyverno-svc")).success();
    let touch = json!({"metadata": {"annotations": {"look": "again"}}});
    cluster.patch(&format!("{mutating}/kyverno-resource-mutating-webhook-cfg"), &touch).success();
    cluster.wait_for_policy("team", "True");
    wait_until("usher to enforce", || is_denial(&cluster.try_pod("shop", &json!({}))));
    wait_until("usher to mutate", || appended(cluster.try_pod("shop", &json!({"team": "a"})).success()) == 1);
}
