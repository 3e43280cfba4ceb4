//! Policies as custom resources: readiness, status, invalid ones, versions, settings and events.

use serde_json::{Value, json};

use crate::support::{
    Client, ControlPlaneOptions, Installation, POLICIES, Usher, cluster_policy, is_denial, require_label,
    shared, wait_for, wait_until,
};

#[test]
fn missing_crds_are_named_and_then_ready_means_in_force() {
    let Some(cluster) = Installation::without_crds(&ControlPlaneOptions::default()) else { return };
    let mut usher = Usher::spawn(&mut cluster.serve_command(&[]), cluster.webhook_port);
    assert!(usher.wait_for_log("missing CRDs").contains("clusterpolicies.kyverno.io"));
    wait_until("the probe names the reason", || {
        let readiness = Client::http(usher.metrics_port).try_get("/health/readiness");
        readiness.is_ok_and(|reply| reply.status == 503 && reply.text().contains("missing CRDs"))
    });
    cluster.install_crds();
    usher.wait_until_ready();

    let policy = require_label("team", "Pod");
    cluster.enforce(&policy);
    assert!(is_denial(&cluster.try_pod("default", &json!({}))));
    cluster.try_pod("default", &json!({"team": "a"})).success();
    cluster.try_pod("usher", &json!({})).success();
    let stored = cluster.get(&format!("{POLICIES}/team")).success();
    assert_eq!(stored["spec"], policy["spec"]);
    assert_eq!(stored["status"]["rulecount"]["validate"], 1);
    assert_eq!(stored["status"]["autogen"]["rules"][1]["name"], "autogen-cronjob-rule");
    assert!(cluster.kubectl(&["get", "cpol"]).success().contains("True"));
    usher.wait_for_log("the API server reaches the webhook");

    cluster.delete(&format!("{POLICIES}/team")).success();
    wait_until("the policy is gone", || cluster.try_pod("default", &json!({})).status == 201);
}

#[test]
fn an_invalid_policy_is_refused_or_marked_and_harms_no_other() {
    let Some(cluster) = Installation::prepare() else { return };
    let misspelt = |name| cluster_policy(name, "Pod", json!({"validate": {"patern": {}}}));
    let unacceptable = |name| {
        let mut policy = require_label(name, "Pod");
        let condition = json!({"name": "bad name!", "expression": "true"});
        policy["spec"]["webhookConfiguration"] = json!({"matchConditions": [condition]});
        policy
    };
    cluster.post(POLICIES, &misspelt("stored")).success();
    cluster.post(POLICIES, &unacceptable("conditional")).success();
    let deep = cluster_policy("deep", "Pod", json!({"validate": {"pattern": "DEEP"}})).to_string();
    let pattern = format!("{}1{}", r#"{"a":"#.repeat(1500), "}".repeat(1500));
    assert_eq!(cluster.client().post(POLICIES, deep.replace(r#""DEEP""#, &pattern)).status, 201);
    let _usher = cluster.serve(&[]);
    wait_until("it is marked", || {
        cluster.get(&format!("{POLICIES}/deep")).text().contains("nested too deeply")
    });
    cluster.enforce(&require_label("team", "Pod"));
    assert!(cluster.wait_for_policy("stored", "False").contains("pattern"));
    assert!(cluster.wait_for_policy("conditional", "False").contains("bad name!"));
    assert!(is_denial(&cluster.try_pod("default", &json!({}))));

    let entry = json!({
        "apiVersion": "kyverno.io/v2", "kind": "GlobalContextEntry", "metadata": {"name": "empty"}, "spec": {},
    });
    for (path, object, reason) in [
        (POLICIES, misspelt("new"), "patern"),
        (POLICIES, unacceptable("new"), "bad name!"),
        (POLICIES, require_label("new", "Pud"), "kinds Pud"),
        ("/apis/kyverno.io/v2/globalcontextentries", entry, "exactly one of"),
    ] {
        let refusal = cluster.post(path, &object).text();
        assert!(refusal.contains("denied the request") && refusal.contains(reason), "{refusal}");
    }
}

#[test]
fn kyvernos_own_crds_serve_as_well() {
    let Some(crds) = shared("corpus/kyverno/config/crds/kyverno") else { return };
    let Some(cluster) = Installation::without_crds(&ControlPlaneOptions::default()) else { return };
    cluster.kubectl(&["create", "-f", crds.to_str().unwrap()]).success();
    let _usher = cluster.serve(&[]);
    cluster.enforce(&require_label("team", "Pod"));
    assert!(is_denial(&cluster.try_pod("default", &json!({}))));
}

fn widget_crd() -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    let version = |name| json!({"name": name, "served": true, "storage": name == "v1", "schema": schema});
    json!({
        "metadata": {"name": "widgets.example.com"},
        "spec": {
            "group": "example.com",
            "scope": "Namespaced",
            "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [version("v1"), version("v2")],
        },
    })
}

#[test]
fn a_policy_on_one_version_follows_the_match_policy() {
    let Some(cluster) = Installation::prepare() else { return };
    // The policy comes before its CRD.
    cluster.post(POLICIES, &require_label("old", "example.com/v1/Widget")).success();
    let usher = cluster.serve(&[]);
    cluster.wait_for_policy("old", "True");
    cluster.post("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", &widget_crd()).success();
    let denied = |version: &str, labels: Value| {
        let widget = json!({
            "apiVersion": format!("example.com/{version}"),
            "kind": "Widget",
            "metadata": {"name": "widget", "labels": labels},
        });
        is_denial(
            &cluster
                .post(&format!("/apis/example.com/{version}/namespaces/default/widgets?dryRun=All"), &widget),
        )
    };
    wait_until("the CRD is picked up", || denied("v1", json!({})));
    assert!(denied("v2", json!({})));

    // This one makes the shared webhook take v2 as it comes.
    cluster.enforce(&require_label("any", "Widget"));
    for version in ["v1", "v2"] {
        assert!(denied(version, json!({"any": "x"})) && denied(version, json!({"old": "x"})), "{version}");
        assert!(!denied(version, json!({"any": "x", "old": "x"})), "{version}");
    }

    drop(usher);
    let _usher = cluster.serve(&["--match-policy=Exact"]);
    wait_until("v2 is no longer converted", || !denied("v2", json!({"any": "x"})));
    assert!(denied("v1", json!({"any": "x"})) && denied("v2", json!({"old": "x"})));
}

#[test]
fn settings_and_exceptions_apply_live_and_violations_leave_events() {
    let Some(cluster) = Installation::prepare() else { return };
    let _usher = cluster.serve(&["--exception-namespace=usher"]);
    cluster.enforce(&require_label("team", "ConfigMap"));
    let create = |name: &str, query: &str| {
        cluster.post(
            &format!("/api/v1/namespaces/default/configmaps{query}"),
            &json!({"metadata": {"name": name}}),
        )
    };
    assert!(is_denial(&create("tried", "?dryRun=All")) && is_denial(&create("refused", "")));
    let events = wait_for("an event", || {
        let events = cluster.get("/apis/events.k8s.io/v1/namespaces/default/events").text();
        if events.contains("ConfigMap default/refused: [rule] fail (blocked)") {
            Ok(events)
        } else {
            Err(events)
        }
    });
    assert!(events.contains("PolicyViolation") && !events.contains("tried"));

    for (namespace, name) in [("default", "outsider"), ("usher", "excepted")] {
        let exception = json!({
            "apiVersion": "kyverno.io/v2",
            "kind": "PolicyException",
            "metadata": {"name": name},
            "spec": {
                "exceptions": [{"policyName": "team", "ruleNames": ["rule"]}],
                "match": {"any": [{"resources": {"kinds": ["ConfigMap"], "names": [name]}}]},
            },
        });
        cluster
            .post(&format!("/apis/kyverno.io/v2/namespaces/{namespace}/policyexceptions"), &exception)
            .success();
    }
    wait_until("the exception counts", || create("excepted", "?dryRun=All").status == 201);
    assert!(is_denial(&create("outsider", "?dryRun=All")));

    let data =
        json!({"resourceFilters": "[ConfigMap,default,filtered]", "webhookLabels": r#"{"not a key": ""}"#});
    cluster
        .post("/api/v1/namespaces/usher/configmaps", &json!({"metadata": {"name": "usher"}, "data": data}))
        .success();
    wait_until("the filter counts", || create("filtered", "?dryRun=All").status == 201);
    // The label that the API server would refuse holds up no policy.
    cluster.enforce(&require_label("owner", "Pod"));
}
