//! The CEL kinds as users meet them: in answers, on the command line and in a cluster.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::support::{
    Files, Installation, assert_contains, cel_policy_on_creation, cluster_policy, repository, wait_for,
};

const GROUP: &str = "/apis/policies.kyverno.io/v1";

/// A policy on the creation of Pods.
fn policy(kind: &str, name: &str, spec: Value) -> Value {
    cel_policy_on_creation(kind, name, "pods", spec)
}

fn validating(name: &str, action: &str, expression: &str) -> Value {
    let validations = json!([{"expression": expression, "message": "no"}]);
    policy("ValidatingPolicy", name, json!({"validationActions": [action], "validations": validations}))
}

fn answer(policies: &[Value]) -> Value {
    let text: Vec<_> = policies.iter().map(Value::to_string).collect();
    let review = std::fs::read(repository("tests/reviews/pod-typical.json")).unwrap();
    let answer = usher::Policies::from_yaml(&text.join("\n---\n")).unwrap().validate(&review).unwrap();
    serde_json::from_str::<Value>(&answer).unwrap()["response"].take()
}

#[test]
fn each_action_shows_in_the_answer() {
    let actions = [("a", "Deny"), ("b", "Deny"), ("c", "Warn"), ("d", "Audit")];
    let policies = actions.map(|(name, action)| validating(name, action, "false"));
    let response = answer(&policies);
    assert_eq!(response["status"]["message"], "Policy a failed: no; Policy b failed: no");
    assert_eq!(response["warnings"], json!(["Policy c failed: no"]));
    assert_eq!(answer(&policies[2..])["allowed"], true);
}

#[test]
fn an_error_denies_or_warns_as_the_failure_policy_says() {
    let mut broken = validating("a", "Deny", "object.absent");
    assert_contains(answer(&[broken.clone()])["status"]["message"].as_str().unwrap(), "Policy a error: ");
    broken["spec"]["failurePolicy"] = "Ignore".into();
    let response = answer(&[broken]);
    assert_eq!(response["allowed"], true);
    assert_contains(response["warnings"][0].as_str().unwrap(), "Policy a error: ");
}

#[test]
fn payloads_meet_only_the_policies_in_json_mode() {
    let mut for_payloads = validating("size", "Deny", "size(object) < 3");
    for_payloads["spec"]["evaluation"] = json!({"mode": "JSON"});
    assert_eq!(answer(&[for_payloads.clone()])["allowed"], true);
    let files = Files::new(&[
        ("policies.yaml", &format!("{for_payloads}\n---\n{}", validating("pods", "Deny", "false"))),
        ("short.json", r#"{"a": 1}"#),
        ("long.json", "[1, 2, 3]"),
        ("torn.json", "{"),
    ]);
    let applied = files.usher("apply policies.yaml --json short.json,long.json");
    assert_contains(&applied.stdout, "policy size -> resource JSON payload failed");
    assert_contains(&applied.stdout, "pass: 1, fail: 1, warn: 0, error: 0, skip: 0");
    assert_contains(&files.usher("apply policies.yaml --json torn.json").failure(), "torn.json");
}

#[test]
fn a_cluster_runs_each_kind_once() {
    let Some(cluster) = Installation::prepare() else { return };
    let usher = cluster.serve(&[]);
    let enforce = |plural: &str, policy: &Value| {
        let path = format!("{GROUP}/{plural}");
        cluster.post(&path, policy).success();
        wait_for("the policy to be ready", || {
            let status = cluster.get(&format!("{path}/same")).success()["status"].take();
            if status["conditionStatus"]["ready"] == true { Ok(status) } else { Err(status.to_string()) }
        })
    };
    let label = "Object{metadata: Object.metadata{labels: {'seen': 'yes'}}}";
    let mutations = json!([{"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": label}}]);
    enforce("mutatingpolicies", &policy("MutatingPolicy", "same", json!({"mutations": mutations})));
    let status =
        enforce("validatingpolicies", &validating("same", "Deny", "has(object.metadata.labels.team)"));
    assert_eq!(
        status["autogen"]["configs"]["defaults"]["spec"]["validations"][0]["expression"],
        "has(object.spec.template.metadata.labels.team)"
    );

    let denial = wait_for("a denial", || {
        let response = cluster.try_pod("default", &json!({}));
        if response.status == 400 { Ok(response.json()) } else { Err(response.text()) }
    });
    let expected =
        r#"admission webhook "vpol.validate.usher.svc-fail" denied the request: Policy same failed: no"#;
    assert_eq!(denial["message"], expected);
    cluster.enforce(&cluster_policy("same", "Pod", json!({"validate": {"pattern": {"kind": "Pod"}}})));
    let passes =
        || usher.metric("kyverno_policy_results_total", &[("rule_name", ""), ("rule_result", "pass")]);
    let before = passes();
    assert_eq!(
        cluster.try_pod("default", &json!({"team": "a"})).success()["metadata"]["labels"]["seen"],
        "yes"
    );
    assert_eq!(passes() - before, 2.0);

    let faulty = validating("faulty", "Deny", "objet.a");
    assert_contains(
        &cluster.post(&format!("{GROUP}/validatingpolicies"), &faulty).text(),
        "did you mean 'object'?",
    );
}

#[test]
fn a_cluster_checks_the_fields_of_expressions_against_its_schemas() {
    let Some(cluster) = Installation::prepare() else { return };
    let _usher = cluster.serve(&[]);
    let try_out = |policy: &Value| {
        cluster.kubectl_with_input(&["create", "--dry-run=server", "-f", "-"], &policy.to_string())
    };
    let embedded = |kinds: &[&str], expression: &str| {
        let cel = json!({
            "variables": [{"name": "all", "expression": "object.spec.containers + object.spec.?ephemeralContainers.orValue([])"}],
            "expressions": [{"expression": expression}],
        });
        let mut policy = cluster_policy("fields", "Pod", json!({"validate": {"cel": cel}}));
        policy["spec"]["rules"][0]["match"] = json!({"any": [{"resources": {"kinds": kinds}}]});
        policy
    };
    let misspelt = embedded(&["Pod"], "variables.all.all(it, !has(it.securityContext.privilged))");
    let refusal = wait_for("a refusal", || {
        let stderr = try_out(&misspelt).stderr;
        if stderr.contains("denied the request") { Ok(stderr) } else { Err(stderr) }
    });
    assert_contains(&refusal, "spec.rules[0].validate.cel.expressions[0].expression: ERROR: <input>:1:");
    assert_contains(&refusal, "undefined field 'privilged' (did you mean 'privileged'?)");
    for (kinds, expression) in [
        (&["Pod"][..], "variables.all.all(it, has(it.targetContainerName) || has(it.resources.limits.gpu))"),
        (&["Pod", "Deployment"], "has(object.spec.replicas) || has(object.metadata.labels.team)"),
        (&["Pod", "Widget"], "has(object.spec.size)"),
    ] {
        try_out(&embedded(kinds, expression)).success();
    }

    let mut policy = validating("fields", "Deny", "!has(object.spec.hostNetwrok)");
    let admitted = try_out(&policy);
    assert_contains(&admitted.stderr, "Warning: spec.validations[0].expression: ERROR: <input>:1:");
    assert_contains(&admitted.stderr, "(did you mean 'hostNetwork'?)");
    admitted.success();
    policy["spec"]["matchConstraints"]["resourceRules"][0]["resources"] = json!(["pod"]);
    assert_eq!(try_out(&policy).stderr.trim(), "Warning: the cluster serves no v1/pod yet");
}

#[test]
fn a_cluster_refuses_a_policy_that_could_never_run() {
    let Some(cluster) = Installation::prepare() else { return };
    let _usher = cluster.serve(&[]);
    let idle = policy("MutatingPolicy", "idle", json!({"evaluation": {"admission": {"enabled": false}}}));
    let unscheduled = policy("DeletingPolicy", "never", json!({"schedule": "61 * * * *"}));
    for (plural, policy, reason) in [
        ("mutatingpolicies", idle, "enable at least one of `admission` and `mutateExisting`"),
        ("deletingpolicies", unscheduled, "not in proper cron format"),
    ] {
        wait_for("a refusal", || {
            let answer = cluster.post(&format!("{GROUP}/{plural}?dryRun=All"), &policy).text();
            if answer.contains(reason) { Ok(()) } else { Err(answer) }
        });
    }
}

#[test]
fn a_policy_sees_the_status_of_an_answer_and_null_only_for_a_missing_object() {
    let Some(cluster) = Installation::prepare() else { return };
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            _ = write!(stream, "HTTP/1.1 503 Busy\r\nconnection: close\r\ncontent-length: 4\r\n\r\nbusy");
        }
    });
    let _usher = cluster.serve(&["--allow-egress=127.0.0.1"]);
    let seen = format!(
        "json.marshal([http.get('{url}'), resource.get('v1', object.metadata.labels.of, 'default', 'a')])"
    );
    let validations = json!([{"expression": "false", "messageExpression": seen}]);
    let policy = policy("ValidatingPolicy", "sees", json!({"validations": validations}));
    cluster.post(&format!("{GROUP}/validatingpolicies"), &policy).success();
    for (resource, expected) in [
        ("configmaps", r#"Policy sees failed: [{"body":null,"statusCode":503},null]"#),
        ("configmap", "could not find the requested resource"),
    ] {
        wait_for("the denial", || {
            let answer = cluster.try_pod("default", &json!({"of": resource})).json();
            if answer["message"].as_str().is_some_and(|it| it.contains(expected)) {
                Ok(())
            } else {
                Err(answer)
            }
        });
    }
}

#[test]
fn the_scan_looks_again_when_an_exception_expires() {
    let Some(cluster) = Installation::prepare() else { return };
    let _usher = cluster.serve(&["--exception-namespace=default", "--ttl-cleanup=false"]);
    let map =
        cluster.post("/api/v1/namespaces/default/configmaps", &json!({"metadata": {"name": "a"}})).success();
    let uid = map["metadata"]["uid"].as_str().unwrap();
    let wait_for_result = |wanted: &str| {
        wait_for("the report", || {
            let report = cluster
                .get(&format!("/apis/wgpolicyk8s.io/v1alpha2/namespaces/default/policyreports/{uid}"))
                .json();
            if report["results"][0]["result"] == wanted { Ok(()) } else { Err(report) }
        });
    };
    let exceptions = format!("{GROUP}/namespaces/default/policyexceptions");
    let exception = json!({
        "apiVersion": "policies.kyverno.io/v1",
        "kind": "PolicyException",
        "metadata": {"name": "brief"},
        "spec": {"policyRefs": [{"name": "never", "kind": "ValidatingPolicy"}]},
    });
    cluster.post(&exceptions, &exception).success();
    let mut never = validating("never", "Audit", "object.metadata.name != 'a'");
    never["spec"]["matchConstraints"]["resourceRules"][0]["resources"] = json!(["configmaps"]);
    cluster.post(&format!("{GROUP}/validatingpolicies"), &never).success();
    wait_for_result("skip");
    // The scan that this change causes comes before the expiry, and the next regular one in an hour.
    let soon = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(5);
    cluster
        .patch(&format!("{exceptions}/brief"), &json!({"spec": {"expiresAt": soon.to_string()}}))
        .success();
    wait_for_result("fail");
}
