//! Right answers to real reviews, and their lines in the log.

use serde_json::{Value, json};

use super::*;
use crate::support::{assert_contains, shared};

#[test]
fn every_recorded_review_is_read_and_answered() {
    let webhook =
        Webhook::start(&denying("echo", "saw {{ request.operation }}-{{ request.kind.kind }}."), &[]);
    let pattern = r#"(?s-u)"uid":"([^"]+)","kind":\{[^}]*"kind":"(\w+)".*?"operation":"(\w+)""#;
    let pattern = regex::bytes::Regex::new(pattern).unwrap();
    let files: Vec<_> = std::fs::read_dir(repository("tests/reviews")).unwrap().map(Result::unwrap).collect();
    assert_eq!(files.len(), 31);
    for file in files {
        let body = std::fs::read(file.path()).unwrap();
        let [uid, kind, operation] =
            pattern.captures(&body).unwrap().extract().1.map(String::from_utf8_lossy);
        let denial = webhook.ask("/validate", &body);
        assert_eq!((&denial["uid"], &denial["allowed"]), (&json!(uid), &json!(false)), "{file:?}");
        assert_contains(message(&denial), &format!("saw {operation}-{kind}."));
        assert_eq!(webhook.ask("/mutate", &body), json!({"uid": uid, "allowed": true}), "{file:?}");
    }
}

#[test]
fn what_is_not_strict_json_is_seen_as_the_api_server_sees_it() {
    for (name, path, seen) in [
        ("edge-raw-json", "data.dup", "2"),
        ("edge-numbers", "spec.n[1]", "1000"),
        ("edge-invalid-utf8", "metadata.name", "bad-utf8"),
        ("edge-deep", "metadata.name", "deep"),
    ] {
        let webhook = Webhook::start(&denying("echo", &format!("saw {{{{ request.object.{path} }}}}.")), &[]);
        assert_contains(message(&webhook.ask("/validate", review(name))), &format!("saw {seen}."));
    }
}

#[test]
fn pod_security_allows_the_typical_pod_and_denies_the_violating_one() {
    let Some(policies) = shared("workloads/pss-classic.yaml") else { return };
    let webhook = Webhook::start(&std::fs::read_to_string(policies).unwrap(), &[]);
    for name in ["pod-typical", "pod-update", "pod-large", "deployment-create"] {
        assert_eq!(webhook.ask("/validate/fail?timeout=10s", review(name))["allowed"], true, "{name}");
    }
    let denial = webhook.ask("/validate/fail?timeout=10s", review("pod-violating"));
    assert_contains(
        message(&denial),
        "resource Pod/shop/legacy-64b95fc64c-d7hjs was blocked due to the following",
    );
    assert_contains(message(&denial), "disallow-privilege-escalation:\n  privilege-escalation: ");
}

/// The expected object is the output of `kyverno apply` 1.17.1 for the same policies and Pod.
#[test]
fn five_mutations_yield_kyvernos_object() {
    let webhook = Webhook::start(&text_of("examples/mutate.yaml"), &[]);
    let review = review("pod-typical-mutating");
    let expected: Value = serde_json::from_str(&text_of("tests/it/serve/pod-typical-mutated.json")).unwrap();
    assert_eq!(patched(&review, &webhook.ask("/mutate", &review)), expected);
}

#[test]
fn patches_are_annotated_on_request() {
    let webhook = Webhook::start(&text_of("examples/everyday/policies.yaml"), &["--annotate-patches"]);
    let review = review("pod-typical-mutating");
    let pod = patched(&review, &webhook.ask("/mutate", &review));
    let record = pod["metadata"]["annotations"]["policies.kyverno.io/last-applied-patches"].as_str().unwrap();
    let record = usher::value::yaml::parse_one(record).unwrap();
    let change = "added /metadata/annotations/cluster-autoscaler.kubernetes.io~1safe-to-evict";
    assert_eq!(record, json!({"mark.evictable-pods.kyverno.io": change}));
}

#[test]
fn routes_choose_their_policies() {
    let ignoring =
        denying("lenient", "m").replace(r#""background""#, r#""failurePolicy":"Ignore","background""#);
    let webhook = Webhook::start(&(denying("strict", "m") + &ignoring), &[]);
    for (path, expected) in [
        ("/validate", [true, true]),
        ("/validate/fail", [true, false]),
        ("/validate/ignore", [false, true]),
        ("/validate/ignore/finegrained/lenient", [false, true]),
    ] {
        let denial = webhook.ask(path, review("service"));
        assert_eq!(["strict:", "lenient:"].map(|name| message(&denial).contains(name)), expected, "{path}");
    }
}

#[test]
fn v1beta1_is_answered_in_kind() {
    let webhook = Webhook::start(NO_ESCALATION, &[]);
    let review =
        edited_review("pod-violating", |review| review["apiVersion"] = "admission.k8s.io/v1beta1".into());
    let answer = webhook.client().post("/validate", review).success();
    assert_eq!([&answer["apiVersion"], &answer["kind"]], ["admission.k8s.io/v1beta1", "AdmissionReview"]);
    assert_eq!(answer["response"]["allowed"], false);
}

#[test]
fn a_policy_is_checked_before_it_is_stored() {
    let webhook = Webhook::start(NO_ESCALATION, &[]);
    let check = |policy: &str| {
        webhook.ask("/policyvalidate", creation(&usher::value::yaml::parse_one(policy).unwrap()))
    };
    assert_eq!(check(NO_ESCALATION)["allowed"], true);
    assert_contains(message(&check(&NO_ESCALATION.replace("pattern", "patern"))), "patern");
    assert_contains(message(&check(&NO_ESCALATION.replace("No escalation", "'{{ nope(`1`) }}'"))), "nope");
    let mut deep = usher::value::yaml::parse_one(NO_ESCALATION).unwrap();
    deep["spec"]["rules"][0]["validate"]["pattern"] =
        (0..260).fold(1.into(), |inner: serde_json::Value, _| serde_json::json!({"a": inner}));
    assert_contains(message(&webhook.ask("/policyvalidate", creation(&deep))), "nested too deeply");
    assert_eq!(webhook.ask("/exceptionvalidate", review("pod-delete"))["allowed"], true);
}

#[test]
fn each_denial_and_mutation_is_one_line_of_json() {
    let policies = format!("{NO_ESCALATION}---\n{}", text_of("examples/everyday/policies.yaml"));
    let webhook = Webhook::start(&policies, &["--log-format=json"]);
    webhook.ask("/validate", review("pod-typical"));
    let uid = webhook.ask("/validate", review("pod-violating"))["uid"].take();
    webhook.ask("/mutate", review("pod-minimal"));
    assert_contains(&webhook.wait_for_log("mutated"), r#""policy":"evictable-pods","rules":"mark""#);
    let lines = webhook.log().lines().map(|line| serde_json::from_str(line).unwrap()).collect::<Vec<Value>>();
    let decisions: Vec<_> = lines.iter().filter(|line| line.get("uid").is_some()).collect();
    let expected = json!({
        "timestamp": decisions[0]["timestamp"], "level": "INFO", "message": "denied", "gvk": "v1/Pod",
        "name": "legacy-64b95fc64c-d7hjs", "namespace": "shop", "operation": "CREATE", "policy": "no-escalation",
        "rules": "containers", "uid": uid, "user": "system:serviceaccount:kube-system:replicaset-controller",
    });
    assert_eq!((decisions[0], decisions.len()), (&expected, 2));
}

#[test]
fn a_users_text_cannot_forge_a_log_line() {
    let webhook = Webhook::start(NO_ESCALATION, &[]);
    let review =
        edited_review("pod-violating", |review| review["request"]["userInfo"]["username"] = "a\"\nb".into());
    webhook.ask("/validate", review);
    assert!(webhook.wait_for_log("denied").ends_with(r#"user="a\"\nb""#));
}

#[test]
fn the_log_is_rate_limited() {
    let mut webhook = Webhook::start(NO_ESCALATION, &["--log-rate=1", "--drain-delay=0"]);
    let (mut connection, review) = (webhook.client().connect().unwrap(), review("pod-violating"));
    (0..200).for_each(|_| assert_eq!(connection.post("/validate", &review).unwrap().status, 200));
    let suppressed = webhook.metric("usher_log_lines_suppressed_total", &[]) as usize;
    drop(connection);
    webhook.terminate();
    assert!(suppressed > 0);
    assert_eq!(webhook.log().matches("denied").count() + suppressed, 200);
}
