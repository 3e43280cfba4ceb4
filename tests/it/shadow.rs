//! On one control plane: a shadow, and then `explain --cluster` against the same policies in force.

use serde_json::{Value, json};

use crate::explain::{assert_stops, cel_policy, pod};
use crate::support::{
    Files, Installation, POLICIES, assert_contains, cluster_policy, require_label, run, usher, wait_for,
    wait_until,
};

const CONFIGURATIONS: &str = "/apis/admissionregistration.k8s.io/v1";
const PODS: &str = "/api/v1/namespaces/shop/pods";

#[test]
fn a_shadow_only_watches_and_explain_follows_a_request_from_the_api_server() {
    let Some(cluster) = Installation::prepare() else { return };
    cluster.post("/api/v1/namespaces", &json!({"metadata": {"name": "shop"}})).success();
    let patch = json!({"mutate": {"patchStrategicMerge": {"metadata": {"labels": {"seen": "yes"}}}}});
    cluster.post(POLICIES, &cluster_policy("mark", "Pod", patch)).success();
    cluster.post(POLICIES, &require_label("team", "Pod")).success();
    cluster.apply(&cel_policy().to_string()).success();
    shadow(&cluster);
    explain(&cluster);
}

fn shadow(cluster: &Installation) {
    let mut shadow = cluster.serve(&["--shadow"]);
    let would = |what| shadow.metric("usher_shadow_total", &[("would", what)]);
    wait_until("the API server to call the shadow", || {
        cluster.try_pod("shop", &json!({})).success();
        would("deny") > 0.0 && would("mutate") > 0.0
    });
    let created = cluster.post(PODS, &pod());
    assert_eq!(created.success()["metadata"]["labels"], json!({"tier": "front"}));
    assert_eq!(created.header("warning"), None);
    assert_contains(&shadow.wait_for_log("would have mutated"), "mark");
    shadow.wait_for_log("would have denied");

    // Nor does it refuse a policy, be it invalid.
    cluster.post(&format!("{POLICIES}?dryRun=All"), &cluster_policy("bad", "Pod", json!({}))).success();
    for stage in ["mutating", "validating"] {
        let all = cluster.get(&format!("{CONFIGURATIONS}/{stage}webhookconfigurations")).text();
        assert!(
            all.contains(r#""failurePolicy":"Ignore""#) && !all.contains(r#""failurePolicy":"Fail""#),
            "{all}"
        );
    }
    assert!(shadow.terminate().success());
    let policies = cluster.get(POLICIES).success();
    assert!(policies["items"].as_array().unwrap().iter().all(|it| it.get("status").is_none()), "{policies}");
    assert_eq!(cluster.get("/apis/wgpolicyk8s.io/v1alpha2/policyreports").success()["items"], json!([]));
    assert!(!cluster.get("/api/v1/events").text().contains("PolicyViolation"));
}

fn explain(cluster: &Installation) {
    let mut server = cluster.serve(&[]);
    cluster.wait_for_policy("team", "True");
    let files =
        Files::new(&[("pod.yaml", r#"{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "new"}}"#)]);
    let file = files.path("pod.yaml").display().to_string();
    let rules = |operands: &[&str]| {
        let output =
            run(cluster.command(&["explain", "--cluster", "-o", "json"]).args(operands), "").success();
        serde_json::from_str::<Value>(&output).unwrap()["resources"][0]["rules"].as_array().unwrap().clone()
    };
    let both_stop = |operands: &[&str], link: &str, verdict: &str, part: &str| {
        let rules = rules(operands);
        for policy in ["team", "back"] {
            assert_stops(rules.iter().find(|it| it["policy"] == policy).unwrap(), link, verdict, &[part]);
        }
    };
    let stored = ["po/web", "-n", "shop"];
    both_stop(&stored, "check", "fail", "labels");
    assert_contains(&rules(&stored)[0].to_string(), "mutate.usher.svc-fail has a rule for CREATE of pods");
    both_stop(&[&file, "-n", "kube-system"], "namespaceSelector", "not applied", "leaves out kube-system");
    let node = [&file, "--as", "system:node:a", "--as-group", "system:nodes"];
    both_stop(&node, "resourceFilters", "not applied", "system:node:a");
    let absent = run(&mut cluster.command(&["explain", "--cluster", "pod/web"]), "").failure();
    assert_contains(&absent, "there is no pod/web in the namespace default");

    // With no leader, what is changed stays changed.
    assert!(server.terminate().success());
    let settings = json!({"metadata": {"name": "usher"}, "data": {"resourceFilters": "[Pod,shop,w*]"}});
    cluster.post("/api/v1/namespaces/usher/configmaps", &settings).success();
    both_stop(&stored, "resourceFilters", "not applied", "[Pod,shop,w*]");
    let path =
        format!("{CONFIGURATIONS}/validatingwebhookconfigurations/usher-resource-validating-webhook-cfg");
    wait_for("the edit", || {
        let mut configuration = cluster.get(&path).success();
        for webhook in configuration["webhooks"].as_array_mut().unwrap() {
            webhook["rules"].as_array_mut().unwrap().retain(|rule| rule["apiGroups"] != json!([""]));
        }
        Some(cluster.put(&path, &configuration).status).filter(|status| *status == 200).ok_or("a conflict")
    });
    both_stop(&stored, "webhook", "not applied", "has no rule for CREATE of pods");
    run(&mut cluster.command(&["webhooks", "disable"]), "").success();
    both_stop(&stored, "webhook", "not applied", "usher webhooks enable");
}

#[test]
fn a_shadow_may_not_take_kyvernos_name() {
    let refusal = run(usher().args(["serve", "--cluster", "--shadow", "--name=kyverno"]), "").failure();
    assert_contains(&refusal, "would replace Kyverno's webhooks");
}
