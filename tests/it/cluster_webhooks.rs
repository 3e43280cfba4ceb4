//! The webhook configurations: repair, silence when idle, the emergency switch and garbage collection.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{
    ControlPlaneOptions, Installation, POLICIES, cluster_policy, is_denial, require_label, run, wait_for,
    wait_until,
};

const CONFIGURATIONS: &str = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";

fn resource_configuration() -> String {
    format!("{CONFIGURATIONS}/usher-resource-validating-webhook-cfg")
}

#[test]
fn an_exported_rule_with_empty_actions_is_enforced() {
    let Some(cluster) = Installation::prepare() else { return };
    let _usher = cluster.serve(&[]);
    let mut policy = require_label("team", "Pod");
    policy["spec"]["rules"][0]["mutate"] = json!({});
    policy["spec"]["rules"][0]["generate"] = json!({"clone": {}, "cloneList": {}});
    cluster.enforce(&policy);
    wait_until("the denial", || is_denial(&cluster.try_pod("default", &json!({}))));
    let status = cluster.get(&format!("{POLICIES}/team")).success()["status"].take();
    assert_eq!([&status["rulecount"]["mutate"], &status["rulecount"]["generate"]], [0, 0]);
}

#[test]
fn outside_edits_are_repaired_and_an_idle_usher_only_watches_and_renews() {
    let folder = tempfile::tempdir().unwrap();
    let (rules, log) = (folder.path().join("audit.json"), folder.path().join("audit.log"));
    let audit = json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "Metadata"}]});
    std::fs::write(&rules, audit.to_string()).unwrap();
    let flags = [
        &format!("--audit-policy-file={}", rules.display()),
        &*format!("--audit-log-path={}", log.display()),
    ];
    let options = ControlPlaneOptions { apiserver_flags: &flags, ..Default::default() };
    let Some(cluster) = Installation::prepare_with(&options) else { return };
    let mut usher = cluster.serve(&[]);
    let path = resource_configuration();
    wait_until("the configuration exists", || cluster.get(&path).status == 200);
    assert!(cluster.get(&path).json()["webhooks"].is_null());
    cluster.enforce(&require_label("team", "Pod"));

    let webhooks = cluster.get(&path).json()["webhooks"].clone();
    cluster.patch(&path, &json!({"metadata": {"labels": null}, "webhooks": []})).success();
    wait_until("the edit is undone", || cluster.get(&path).json()["webhooks"] == webhooks);
    cluster.delete(&path).success();
    wait_until("it is back", || cluster.get(&path).json()["webhooks"] == webhooks);

    let requests = || {
        let lines = std::fs::read_to_string(&log).unwrap();
        let events = lines.lines().filter(|line| line.contains(r#""userAgent":"usher/"#));
        let events = events.filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let is_renewal =
            |event: &Value| event["verb"] == "patch" && event["objectRef"]["resource"] == "leases";
        events.filter(|event| event["verb"] != "watch" && !is_renewal(event)).collect::<Vec<_>>()
    };
    // Longer than any of usher's own pauses.
    wait_for("a silence", || {
        let before = requests().len();
        std::thread::sleep(Duration::from_secs(11));
        requests().get(before).map_or(Ok(()), |request| Err(request.to_string()))
    });

    // A restart finds everything as it should be.
    usher.terminate();
    let before = requests().len();
    cluster.serve(&[]).wait_for_log("the API server reaches the webhook");
    let writes = requests().split_off(before).into_iter().filter(|request| request["verb"] == "update");
    assert_eq!(writes.collect::<Vec<_>>(), [] as [Value; 0]);
}

#[test]
fn the_emergency_switch_works_without_usher_and_is_respected_by_it() {
    let Some(cluster) = Installation::prepare() else { return };
    let switch = |action| run(&mut cluster.command(&["webhooks", action]), "");
    assert!(switch("disable").failure().contains("check --name"));
    let usher = cluster.serve(&[]);
    cluster.enforce(&require_label("team", "Pod"));
    drop(usher);
    let bad_pod = || cluster.try_pod("default", &json!({}));
    assert_eq!(bad_pod().status, 500);
    assert!(switch("disable").success().contains("usher-resource-validating-webhook-cfg disabled"));
    wait_until("Pods are admitted", || bad_pod().status == 201);

    let _usher = cluster.serve(&[]);
    cluster.post(POLICIES, &require_label("owner", "Secret")).success();
    assert!(cluster.wait_for_policy("owner", "False").contains("usher webhooks enable"));
    assert!(cluster.get(&resource_configuration()).text().contains("secrets"));
    assert_eq!(bad_pod().status, 201);

    switch("enable").success();
    cluster.wait_for_policy("owner", "True");
    assert!(is_denial(&bad_pod()));
}

#[test]
fn deleting_the_cluster_role_removes_the_webhooks_whatever_the_policies_say() {
    let options = ControlPlaneOptions { controllers: true, ..Default::default() };
    let Some(cluster) = Installation::prepare_with(&options) else { return };
    let roles = "/apis/rbac.authorization.k8s.io/v1/clusterroles";
    for name in ["usher", "usher:extra", "usher-not"] {
        cluster.post(roles, &json!({"metadata": {"name": name}})).success();
    }
    let _usher = cluster.serve(&[]);
    let mut frozen = cluster_policy("frozen", "ClusterRole", json!({"validate": {"deny": {}}}));
    frozen["spec"]["rules"][0]["validate"]["allowExistingViolations"] = false.into();
    cluster.enforce(&frozen);
    assert!(is_denial(&cluster.delete(&format!("{roles}/usher-not"))));
    cluster.delete(&format!("{roles}/usher:extra")).success();
    assert!(is_denial(
        &cluster.patch(&format!("{roles}/usher"), &json!({"metadata": {"labels": {"a": "b"}}}))
    ));

    // Argo CD deletes in the foreground, which ends with an update that removes a finalizer.
    cluster.delete(&format!("{roles}/usher?propagationPolicy=Foreground")).success();
    let left = || {
        cluster.kubectl(&["get", "validatingwebhookconfigurations,mutatingwebhookconfigurations", "-oname"])
    };
    wait_until("the role is gone", || cluster.get(&format!("{roles}/usher")).status == 404);
    wait_until("the webhooks are gone", || left().success().is_empty());
    std::thread::sleep(Duration::from_secs(2));
    assert_eq!(left().success(), "", "usher, still running, brought them back");
}

#[test]
fn a_policy_that_changes_its_webhook_still_answers_on_the_old_one() {
    let Some(cluster) = Installation::prepare() else { return };
    let _usher = cluster.serve(&[]);
    cluster.enforce(&require_label("absent", "Pod"));
    let client = cluster.webhook_client();
    let review = include_bytes!("../reviews/pod-minimal.json");
    let denies =
        || ["/validate/fail", "/validate/ignore"].map(|route| is_denial(&client.post(route, review)));
    assert_eq!(denies(), [true, false]);
    cluster.patch(&format!("{POLICIES}/absent"), &json!({"spec": {"failurePolicy": "Ignore"}})).success();
    cluster.wait_for_policy("absent", "True");
    assert_eq!(denies(), [true, true]);
}
