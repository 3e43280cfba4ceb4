//! The flags behind Kyverno's `features.forceFailurePolicyIgnore`, `omitEvents` and `reporting`.

use serde_json::{Value, json};

use crate::support::{Installation, cluster_policy, is_denial, require_label, wait_for, wait_until};

#[test]
fn forced_to_ignore_failures_a_policy_still_denies_but_an_outage_does_not() {
    let Some(cluster) = Installation::prepare() else { return };
    let usher = cluster.serve(&["--force-failure-policy-ignore"]);
    let mut strict = require_label("owner", "Pod");
    strict["spec"]["webhookConfiguration"] = json!({"failurePolicy": "Fail"});
    cluster.enforce(&strict);
    cluster.enforce(&require_label("team", "Pod"));
    wait_until("a denial", || is_denial(&cluster.try_pod("default", &json!({"owner": "a"}))));
    drop(usher);
    cluster.try_pod("default", &json!({})).success();
}

#[test]
fn events_and_results_of_the_unwanted_types_are_left_out() {
    let Some(cluster) = Installation::prepare() else { return };
    let settings = json!({"metadata": {"name": "usher"}, "data": {"generateSuccessEvents": "true"}});
    cluster.post("/api/v1/namespaces/usher/configmaps", &settings).success();
    let _usher = cluster.serve(&["--omit-events=PolicyApplied", "--report-rules=validate"]);
    let label = json!({"mutate": {"patchStrategicMerge": {"metadata": {"labels": {"seen": "yes"}}}}});
    cluster.enforce(&cluster_policy("seen", "Pod", label));
    let mut audit = require_label("team", "Pod");
    audit["spec"]["validationFailureAction"] = "Audit".into();
    cluster.enforce(&audit);

    let all = |path: &str, pointer: &str| {
        let items = cluster.get(path).success()["items"].take();
        Vec::from_iter(items.as_array().unwrap().iter().filter_map(|it| it.pointer(pointer).cloned()))
    };
    let reported = wait_for("a report and an Event", || {
        let spec = json!({"containers": [{"name": "app", "image": "app:1"}]});
        let pod = json!({"metadata": {"generateName": "pod-"}, "spec": spec});
        cluster.post("/api/v1/namespaces/default/pods", &pod).success();
        let results = all("/apis/wgpolicyk8s.io/v1alpha2/policyreports", "/results");
        let reasons = all("/apis/events.k8s.io/v1/namespaces/default/events", "/reason");
        assert!(!reasons.contains(&"PolicyApplied".into()));
        let violations = reasons.iter().filter(|it| **it == "PolicyViolation").count();
        (violations >= 4 && !results.is_empty()).then_some(results).ok_or(reasons)
    });
    let mut results = reported.iter().flat_map(|it| it.as_array().unwrap());
    assert!(results.all(|it: &Value| it["policy"] == "team"), "{reported:?}");
}
