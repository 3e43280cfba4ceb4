//! How often the API server calls usher for one Pod.

use serde_json::{Value, json};

use crate::support::{
    Installation, Response, assert_contains, cel_addition, cel_policy, cluster_policy, is_denial, repository,
    require_label, run, wait_until,
};

const MUTATING: &str = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";

/// A mutation and a validation of each family. The classic mutation reads what the other has set.
fn both_families() -> [Value; 4] {
    let copied = json!({"spec": {"subdomain": "{{ request.object.spec.hostname }}"}});
    let validations = json!([{"expression": "has(object.metadata.labels.cel)", "message": "no label"}]);
    [
        cel_policy(
            "MutatingPolicy",
            "name",
            "pods",
            json!({"mutations": cel_addition("/spec/hostname", "'a'")}),
        ),
        cluster_policy("copy", "Pod", json!({"mutate": {"patchStrategicMerge": copied}})),
        cel_policy("ValidatingPolicy", "cel", "pods", json!({"validations": validations})),
        require_label("classic", "Pod"),
    ]
}

/// The answer to a Pod with `labels`, and the calls that it took.
fn counted(cluster: &Installation, labels: &[&str]) -> (Response, u64) {
    let before = cluster.webhook_calls();
    let response = cluster.try_pod("default", &labels.iter().map(|&label| (label, "a")).collect());
    (response, cluster.webhook_calls() - before)
}

#[test]
fn both_families_share_one_mutating_and_one_validating_call() {
    let Some(cluster) = Installation::prepare() else { return };
    let usher = cluster.serve(&[]);
    cluster.install_all(&both_families());
    // usher's own probe is a call too.
    usher.wait_for_log("the API server reaches the webhook");
    let (admitted, calls) = counted(&cluster, &["cel", "classic"]);
    assert_eq!((admitted.success()["spec"]["subdomain"].as_str(), calls), (Some("a"), 2));
    assert!(is_denial(&counted(&cluster, &["cel"]).0));
    assert_contains(
        &counted(&cluster, &["classic"]).0.text(),
        "denied the request: Policy cel failed: no label",
    );
    let doctor = run(&mut cluster.command(&["doctor"]), "");
    assert!(!doctor.stdout.contains("lacks the rule"), "{}", doctor.stdout);

    // A policy with another webhook does not run on the combined one as well.
    let mut lenient = require_label("lenient", "Pod");
    lenient["spec"]["webhookConfiguration"] = json!({"failurePolicy": "Ignore"});
    cluster.enforce(&lenient);
    let all = ["cel", "classic", "lenient"];
    let (admitted, calls) = counted(&cluster, &all);
    assert_eq!((admitted.status, calls), (201, 3));
    assert_eq!(usher.metric("kyverno_policy_results_total", &[("policy_name", "lenient")]), 1.0);
    let review = std::fs::read(repository("tests/reviews/pod-typical.json")).unwrap();
    assert_contains(&cluster.webhook_client().post("/validate", review).text(), "lenient");

    // Mutations take two calls only while a later webhook could make the classic ones run again.
    let rule =
        json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["UPDATE"], "resources": ["pods"]});
    let webhook = json!({
        "name": "later.example.com",
        "clientConfig": {"url": format!("https://127.0.0.1:{}/absent", usher.port)},
        "rules": [rule],
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    });
    cluster.post(MUTATING, &json!({"metadata": {"name": "zz-later"}, "webhooks": [webhook]})).success();
    wait_until("the mutations to part", || counted(&cluster, &all).1 == 4);
    cluster.delete(&format!("{MUTATING}/zz-later")).success();
    wait_until("the mutations to join", || counted(&cluster, &all).1 == 3);
}
