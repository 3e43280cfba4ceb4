//! Input that once crashed the process, took memory without bound, or reached what it should not.

use serde_json::{Value, json};
use usher::Policies;

use crate::support::{ControlPlane, cel_policy_on_creation, run, usher};

fn classic(namespace: Option<&str>, mut rule: Value) -> Value {
    rule["name"] = "rule".into();
    rule["match"] = json!({"any": [{"resources": {"kinds": ["ConfigMap"]}}]});
    json!({
        "apiVersion": "kyverno.io/v1",
        "kind": if namespace.is_some() { "Policy" } else { "ClusterPolicy" },
        "metadata": {"name": "policy", "namespace": namespace.unwrap_or_default()},
        "spec": {"background": false, "rules": [rule]},
    })
}

fn cel(kind: &str, spec: Value) -> Value {
    let mut policy = cel_policy_on_creation(kind, "policy", "configmaps", spec);
    policy["metadata"]["namespace"] = json!(if kind.starts_with("Namespaced") { "home" } else { "" });
    policy
}

/// A rule that denies if `key` is `x`.
fn deny_if_x(context: Value, key: &str) -> Value {
    let conditions = json!({"all": [{"key": key, "operator": "Equals", "value": "x"}]});
    let validate =
        json!({"failureAction": "Enforce", "message": "it is x", "deny": {"conditions": conditions}});
    json!({"context": context, "validate": validate})
}

/// `v0` is `first`, and each of `length` further variables is made by `next` from the name before it.
fn chain(first: &str, length: usize, next: impl Fn(&str) -> Value) -> Value {
    let rest = (0..length).map(|index| next(&format!("v{index}")));
    let variables = std::iter::once(json!({"value": first})).chain(rest).enumerate();
    variables.map(|(index, variable)| json!({"name": format!("v{index}"), "variable": variable})).collect()
}

/// Why `policy` denies a ConfigMap in the namespace `home` that holds a mebibyte of text.
fn denial(policy: &Value) -> String {
    let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": "1",
        "operation": "CREATE",
        "namespace": "home",
        "kind": {"group": "", "version": "v1", "kind": "ConfigMap"},
        "resource": {"group": "", "version": "v1", "resource": "configmaps"},
        "object": {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {"name": "large", "namespace": "home"},
            "data": {"text": "a".repeat(1 << 20)},
        },
    }});
    let (policies, review) = (Policies::from_yaml(&policy.to_string()).unwrap(), review.to_string());
    let responses = [policies.mutate(review.as_bytes()), policies.validate(review.as_bytes())];
    let message = responses.into_iter().find_map(|response| {
        let response: Value = serde_json::from_str(&response.unwrap()).unwrap();
        response["response"]["status"]["message"].as_str().map(str::to_owned)
    });
    message.expect("a denial").split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_denies(policy: &Value, reason: &str) {
    let message = denial(policy);
    assert!(message.contains(reason), "{message}");
}

#[test]
fn a_long_chain_of_context_entries_is_an_error_that_no_default_hides() {
    for (length, reason) in [(99, "it is x"), (2000, "over 100 levels")] {
        let context = chain("x", length, |before| json!({"jmesPath": before, "default": "y"}));
        assert_denies(&classic(None, deny_if_x(context, &format!("{{{{ v{length} }}}}"))), reason);
    }
}

#[test]
fn context_entries_that_double_each_other_meet_the_memory_limit() {
    let doublers: [fn(&str) -> Value; 2] = [
        |before| json!({"value": vec![format!("{{{{ {before} }}}}"); 2]}),
        |before| json!({"jmesPath": format!("[{before}, {before}]")}),
    ];
    for double in doublers {
        let context = chain("{{ request.object.data }}", 60, double);
        assert_denies(&classic(None, deny_if_x(context, "as text: {{ v60 }}")), "memory limit");
    }
}

#[test]
fn a_value_that_repeats_the_request_meets_the_memory_limit() {
    let wide = format!("{{{{ request.[{}] }}}}", ["object"; 600].join(","));
    assert_denies(&classic(None, deny_if_x(json!([]), &wide)), "memory limit");

    let patch = json!({"copies": vec!["{{ request.object.data }}"; 600]});
    assert_denies(&classic(None, json!({"mutate": {"patchStrategicMerge": patch}})), "memory limit");

    let expression = "[JSONPatch{op: 'add', path: '/copies', value: lists.range(600).map(i, object.data)}]";
    let mutations = json!([{"patchType": "JSONPatch", "jsonPatch": {"expression": expression}}]);
    assert_denies(&cel("MutatingPolicy", json!({"mutations": mutations})), "memory limit");
}

#[test]
fn a_huge_patch_is_not_sent() {
    let patch = format!(
        "- {{op: add, path: /copies, value: [{}]}}",
        ["'{{ request.object.data.text }}'"; 65].join(",")
    );
    assert_denies(&classic(None, json!({"mutate": {"patchesJson6902": patch}})), "a patch of over 64 MiB");
}

#[test]
fn a_json_patch_cannot_multiply_or_deepen_the_object_without_bound() {
    let doubling =
        (0..60).map(|index| json!({"op": "copy", "from": "/data", "path": format!("/data/k{index}")}));
    let deep = "/x".repeat(200);
    let deepening = [
        json!({"op": "add", "path": format!("/outer{deep}"), "value": 1}),
        json!({"op": "move", "from": "/data", "path": format!("/outer{deep}")}),
        json!({"op": "move", "from": "/outer", "path": "/data"}),
    ];
    for operations in [Value::from_iter(doubling), deepening.iter().cycle().take(9).cloned().collect()] {
        let policy = classic(None, json!({"mutate": {"patchesJson6902": operations.to_string()}}));
        assert_denies(&policy, "exceeds the limit");
    }
}

#[test]
fn a_namespaced_policy_cannot_send_a_path_that_climbs_out() {
    let path = "/api/v1/namespaces/home#/../other/secrets";
    let context = json!([{"name": "found", "apiCall": {"urlPath": path}}]);
    assert_denies(&classic(Some("home"), deny_if_x(context, "{{ found }}")), "namespace home may not read");

    let validations = json!([{"expression": "resource.Get('v1', '..', 'other') == null"}]);
    let policy = cel("NamespacedValidatingPolicy", json!({"validations": validations}));
    assert_denies(&policy, "namespace home may not read");
}

#[test]
fn a_slash_in_a_requests_text_leads_to_no_other_object() {
    let Some(cluster) = ControlPlane::start() else { return };
    let map = json!({"metadata": {"name": "private"}, "data": {"word": "x"}});
    cluster.post("/api/v1/namespaces/kube-system/configmaps", &map).success();
    // This is why escaping is not enough.
    cluster.get("/api/v1/namespaces/kube-system%2Fconfigmaps%2Fprivate").success();

    let path = "/api/v1/namespaces/{{ request.object.data.home }}";
    let context = json!([{"name": "word", "apiCall": {"urlPath": path, "jmesPath": "data.word"}}]);
    let data = json!({"home": "kube-system/configmaps/private"});
    let resource = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": data});
    let policy = cluster.file("policy.json");
    std::fs::write(&policy, classic(None, deny_if_x(context, "{{ word }}")).to_string()).unwrap();
    let mut apply = usher();
    apply.args(["apply", "--cluster", "--resource", "-", "--kubeconfig"]);
    let said = run(apply.arg(cluster.kubeconfig()).arg(policy), &resource.to_string()).stdout;
    assert!(said.contains("no name can hold a slash"), "{said}");
}

#[test]
fn kyvernos_global_flags_are_taken_by_every_command() {
    let flags = ["-v", "2", "--logtostderr", "--kubeconfig", "unused"];
    assert!(run(usher().args(["jp", "query", "a"]).args(flags), r#"{"a": 17}"#).success().contains("17"));
    let empty = tempfile::tempdir().unwrap();
    run(usher().args(["test"]).arg(empty.path()).args(flags), "").success();
}
