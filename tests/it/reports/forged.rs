//! Reviews that the test posts to usher's port itself, and that no stored object confirms.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::*;
use crate::support::{Client, Usher};

const WEBHOOKS: &str = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/usher-resource-validating-webhook-cfg";

fn review(operation: &str, object: &Value, old: &Value) -> String {
    let request = json!({
        "uid": "1", "operation": operation, "userInfo": {"username": "nobody"},
        "kind": {"group": "", "version": "v1", "kind": "ConfigMap"},
        "resource": {"group": "", "version": "v1", "resource": "configmaps"},
        "namespace": "default", "name": object["metadata"]["name"], "object": object, "oldObject": old,
    });
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}).to_string()
}

fn with(object: &Value, key: &str, value: Value) -> Value {
    let mut changed = object.clone();
    changed["metadata"][key] = value;
    changed
}

fn client_of(cluster: &Installation, usher: &Usher) -> Client {
    let bundle = cluster.get(WEBHOOKS).success()["webhooks"][0]["clientConfig"]["caBundle"].take();
    let bundle = BASE64_STANDARD.decode(bundle.as_str().unwrap()).unwrap();
    Client::https(usher.port, str::from_utf8(&bundle).unwrap())
}

#[test]
fn the_events_that_wait_for_confirmation_are_limited_however_many_one_review_has() {
    let Some(cluster) = Installation::prepare() else { return };
    let usher = cluster.serve(&["--ttl-cleanup=false"]);
    let mut policy = audit("team", false);
    let rule = policy["spec"]["rules"][0].take();
    let renamed = |number: u8| {
        let mut rule = rule.clone();
        rule["name"] = format!("rule-{number}").into();
        rule
    };
    policy["spec"]["rules"] = (0..50).map(renamed).collect();
    cluster.enforce(&policy);
    let mut connection = client_of(&cluster, &usher).connect().unwrap();
    for number in 0..100 {
        let absent = json!({"metadata": {"name": format!("absent-{number}")}});
        connection.post("/validate", review("CREATE", &absent, &Value::Null).as_bytes()).unwrap().success();
    }
    let dropped = |queue| usher.metric("usher_dropped_total", &[("queue", queue)]);
    assert!(dropped("events") > 0.0 && dropped("reports") == 0.0, "{}", usher.metrics());
}

#[test]
fn a_review_that_the_api_server_did_not_send_leaves_nothing() {
    let Some(cluster) = Installation::prepare() else { return };
    let usher = cluster.serve(&["--ttl-cleanup=false"]);
    let store = |name: &str| {
        let map = cluster.post(MAPS, &json!({"metadata": {"name": name, "labels": {"team": "a"}}})).success();
        cluster.get(&format!("{MAPS}/{}", map["metadata"]["name"].as_str().unwrap())).success()
    };
    let good = store("good");
    cluster.enforce(&audit("team", false));
    let mark = json!({"mutate": {"patchStrategicMerge": {"metadata": {"annotations": {"seen": "yes"}}}}});
    cluster.enforce(&cluster_policy("mark", "ConfigMap", mark));
    let client = client_of(&cluster, &usher);

    let unlabelled = with(&good, "labels", json!({}));
    let long_ago = with(&good, "resourceVersion", "1".into());
    for forged in [
        review("CREATE", &with(&unlabelled, "name", "absent".into()), &Value::Null),
        review("CREATE", &unlabelled, &Value::Null),
        review("CREATE", &with(&good, "uid", "another".into()), &Value::Null),
        review("UPDATE", &unlabelled, &good),
        review("UPDATE", &unlabelled, &long_ago),
        review("UPDATE", &good, &long_ago),
    ] {
        for route in ["/validate", "/mutate"] {
            assert_eq!(client.post(route, &forged).success()["response"]["allowed"], true);
        }
    }
    assert!(usher.metric("kyverno_policy_results_total", &[("rule_result", "fail")]) >= 2.0);

    // Real requests are confirmed although others follow them at once, and although one only removes a label.
    let real = create(&cluster, "real", &json!({}));
    let patch = |name: &str, patch: Value| cluster.patch(&format!("{MAPS}/{name}"), &patch).success();
    patch("real", json!({"metadata": {"labels": {"team": "a"}}}));
    wait_for_results(&cluster, &real, &["mark pass", "team pass"]);
    wait_until("the Event of the creation", || events_on(&cluster, "real").len() == 1);
    patch("real", json!({"metadata": {"labels": null}}));
    wait_for_results(&cluster, &real, &["mark pass", "team fail"]);

    wait_until_idle(&usher);
    assert_eq!(cluster.get(REPORTS).success()["items"].as_array().unwrap().len(), 1);
    assert_eq!([events_on(&cluster, "good"), events_on(&cluster, "absent")].concat(), [""; 0]);
    let on_policy = events_on(&cluster, "team");
    assert!(
        !on_policy.is_empty() && on_policy.iter().all(|it| it.starts_with("ConfigMap default/real")),
        "{on_policy:?}"
    );
}

/// The API server fills in much of these kinds, and stores them in another encoding than it sends.
#[test]
fn real_requests_are_confirmed_for_kinds_of_every_make() {
    let Some(cluster) = Installation::prepare() else { return };
    let _usher = cluster.serve(&["--ttl-cleanup=false"]);
    let mut policy = audit("team", false);
    let kinds = [
        "Deployment",
        "Service",
        "Secret",
        "Role",
        "Namespace",
        "Job",
        "PersistentVolumeClaim",
        "PolicyException",
    ];
    policy["spec"]["rules"][0]["match"] = json!({"resources": {"kinds": kinds, "names": ["made-*"]}});
    cluster.enforce(&policy);
    let template = "{metadata: {labels: {a: b}}, spec: {restartPolicy: POLICY, containers: [{name: a, image: a, \
                    resources: {limits: {cpu: 0.5}}}], volumes: [{name: a, emptyDir: {}}]}}";
    let objects = [
        ("apps/v1", format!("spec: {{selector: {{matchLabels: {{a: b}}}}, template: {}}}", template.replace("POLICY", "Always"))),
        ("v1", "spec: {type: NodePort, ports: [{port: 80}]}".into()),
        ("v1", "stringData: {a: b, empty: ''}".into()),
        ("rbac.authorization.k8s.io/v1", "rules: []".into()),
        ("v1", "spec: {}".into()),
        ("batch/v1", format!("spec: {{template: {}}}", template.replace("POLICY", "Never"))),
        ("v1", "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1024Mi}}}".into()),
        ("kyverno.io/v2", "spec: {exceptions: [{policyName: a, ruleNames: [a]}], match: {any: [{resources: {kinds: [Pod]}}]}}".into()),
    ];
    let manifest = |(kind, (api_version, rest)): (&str, (&str, String))| {
        format!(
            "{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: made-{}}}, {rest}}}",
            kind.to_lowercase()
        )
    };
    let manifests = kinds.into_iter().zip(objects).map(manifest).collect::<Vec<_>>().join("\n---\n");
    cluster.apply(&format!("---\n{manifests}")).success();
    let wait_for_all = |result: &str| {
        wait_for("the reports", || {
            let reports = cluster
                .kubectl(&[
                    "get",
                    "polr,cpolr",
                    "-A",
                    "-o",
                    "jsonpath={range .items[*]}{.scope.kind}={.results[0].result} {end}",
                ])
                .success();
            if reports.matches(result).count() == kinds.len() { Ok(()) } else { Err(reports) }
        });
    };
    wait_for_all("=fail");
    cluster.kubectl_with_input(&["label", "-f", "-", "team=a"], &format!("---\n{manifests}")).success();
    wait_for_all("=pass");
}
