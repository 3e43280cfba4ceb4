//! Policies in, webhook configurations out.

use serde_json::{Value as Json, json};

use super::*;
use crate::cluster::MatchPolicy;
use crate::kube::{Discovery, Resource};
use crate::policy::{Definition, FailurePolicy};

fn discovery() -> Discovery {
    let served = |group: &str, version: &str, kind: &str, namespaced, subresources: &[&str]| Resource {
        group: group.into(),
        version: version.into(),
        kind: kind.into(),
        plural: format!("{}s", kind.to_lowercase()),
        namespaced,
        subresources: subresources.iter().map(|&name| name.into()).collect(),
        ..Resource::default()
    };
    let resources = vec![
        served("", "v1", "Pod", true, &["exec", "ephemeralcontainers"]),
        served("", "v1", "Secret", true, &[]),
        served("rbac.authorization.k8s.io", "v1", "ClusterRole", false, &[]),
        served("example.com", "v2", "Widget", true, &[]),
        served("example.com", "v1", "Widget", true, &[]),
    ];
    Discovery { resources }
}

/// A ClusterPolicy, or for `NAMESPACE/NAME` a Policy, with one rule that validates `kinds`.
fn policy(key: &str, kinds: &[&str], change: impl FnOnce(&mut Json)) -> WebhookRequirements {
    let (namespace, name) = key.split_once('/').unwrap_or(("", key));
    let mut policy = json!({
        "apiVersion": "kyverno.io/v1",
        "kind": if namespace.is_empty() { "ClusterPolicy" } else { "Policy" },
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"background": false, "rules": [{
            "name": "rule",
            "match": {"any": [{"resources": {"kinds": kinds}}]},
            "validate": {"deny": {}},
        }]},
    });
    change(&mut policy["spec"]);
    WebhookRequirements::of(&Definition::from_json(&policy, &mut Vec::new()).unwrap(), &discovery()).unwrap()
}

fn plain(key: &str, kinds: &[&str]) -> WebhookRequirements {
    policy(key, kinds, |_| {})
}

fn excluding(key: &str, filter: Json) -> WebhookRequirements {
    policy(key, &["Secret"], |spec| spec["rules"][0]["exclude"] = json!({"any": [{"resources": filter}]}))
}

fn webhooks_under(match_policy: MatchPolicy, all_requirements: &[WebhookRequirements]) -> Vec<Json> {
    webhooks_of(Stage::Validate, match_policy, all_requirements)
}

fn webhooks_of(
    stage: Stage,
    match_policy: MatchPolicy,
    all_requirements: &[WebhookRequirements],
) -> Vec<Json> {
    let builder = Builder {
        installation: &Installation { name: "usher".into(), namespace: "own".into() },
        url: None,
        match_policy,
        timeout_seconds: 10,
        settings: &WebhookSettings::default(),
        ca_bundle: "",
        owner: None,
        mutated_later: &[],
    };
    let built = builder.build(Configuration::Resources(stage), &Vec::from_iter(all_requirements));
    built["webhooks"].as_array().unwrap().clone()
}

fn webhooks(all_requirements: &[WebhookRequirements]) -> Vec<Json> {
    webhooks_under(MatchPolicy::Equivalent, all_requirements)
}

fn each(objects: &[Json], pointer: &str) -> Json {
    objects.iter().map(|object| object.pointer(pointer).cloned().unwrap_or_default()).collect()
}

#[test]
fn rules_hold_only_what_policies_match() {
    assert!(webhooks(&[]).is_empty());
    assert!(webhooks(&[plain("a", &["Unknown"])]).is_empty());
    let built =
        webhooks(&[plain("a", &["Pod"]), excluding("b", json!({"operations": ["DELETE", "CONNECT"]}))]);
    let rules = built[0]["rules"].as_array().unwrap();
    assert_eq!(each(rules, "/resources"), json!([["secrets"], ["pods", "pods/ephemeralcontainers"]]));
    assert_eq!(
        each(rules, "/operations"),
        json!([["CREATE", "UPDATE"], ["CONNECT", "CREATE", "DELETE", "UPDATE"]])
    );
}

#[test]
fn a_narrower_exclusion_takes_nothing_from_the_webhook() {
    let built = webhooks(&[excluding("a", json!({"operations": ["DELETE"], "namespaces": ["dev"]}))]);
    assert_eq!(built, webhooks(&[plain("a", &["Secret"])]));
}

#[test]
fn what_a_wildcard_covers_is_left_out() {
    let built = webhooks(&[plain("a", &["*/*"]), plain("b", &["Pod/exec"]), plain("shop/c", &["*"])]);
    assert_eq!(each(built[0]["rules"].as_array().unwrap(), "/resources"), json!([["*/*"]]));
    assert_eq!(
        each(built[0]["matchConditions"].as_array().unwrap(), "/name"),
        json!(["usher/uninstallable"])
    );
}

#[test]
fn only_namespaces_that_every_policy_excludes_reach_the_selector() {
    let excluded = |all_requirements: &[WebhookRequirements]| {
        webhooks(all_requirements)[0]["namespaceSelector"]["matchExpressions"][1]["values"].clone()
    };
    let a = excluding("a", json!({"namespaces": ["dev", "lab", "shop", "test-*", "not a name"]}));
    let b = excluding("b", json!({"namespaces": ["dev", "shop", "test-*", "not a name"]}));
    assert_eq!(excluded(&[a.clone(), b.clone()]), json!(["dev", "own", "shop"]));
    assert_eq!(excluded(&[a.clone(), b, plain("shop/c", &["Secret"])]), json!(["dev", "own"]));
    assert_eq!(excluded(&[a, plain("d", &["Secret"])]), json!(["own"]));
}

#[test]
fn webhooks_split_by_failure_policy_and_match_conditions() {
    let configured =
        |key, configuration| policy(key, &["Secret"], |spec| spec["webhookConfiguration"] = configuration);
    let conditions = json!({"matchConditions": [{"name": "always", "expression": "true"}]});
    let built = webhooks(&[
        plain("a", &["Secret"]),
        configured("b", json!({"timeoutSeconds": 25})),
        configured("c", json!({"failurePolicy": "Ignore", "timeoutSeconds": 2})),
        configured("x/y-z", conditions.clone()),
        configured("x-y/z", conditions),
    ]);
    let paths = [
        "/validate/fail",
        "/validate/ignore",
        "/validate/fail/finegrained/x/y-z",
        "/validate/fail/finegrained/x-y/z",
    ];
    assert_eq!(each(&built, "/clientConfig/service/path"), json!(paths));
    assert_eq!(each(&built, "/timeoutSeconds"), json!([25, 2, 10, 10]));
    assert_eq!(built[2]["name"], "validate.usher.svc-fail-finegrained-x-y-z");
    assert_ne!(built[2]["name"], built[3]["name"]);
}

#[test]
fn a_version_that_another_policy_brings_in_is_still_converted() {
    let all_requirements = [plain("old", &["example.com/v1/Widget"]), plain("any", &["Widget"])];
    assert_eq!(webhooks(&all_requirements[..1]).len(), 1);
    assert_eq!(webhooks_under(MatchPolicy::Exact, &all_requirements).len(), 1);
    let built = webhooks(&all_requirements);
    assert_eq!(
        each(&built, "/name"),
        json!(["validate.usher.svc-fail", "validate.usher.svc-fail-finegrained-old-v1"])
    );
    assert_eq!(
        built[1]["matchConditions"][0]["expression"],
        r#"!(request.requestResource.version in ["v1"])"#
    );
}

#[test]
fn a_condition_that_a_patch_can_change_is_not_repeated_by_a_later_webhook() {
    let mutating = |key, configuration: Json| {
        policy(key, &["Secret"], |spec| {
            spec["webhookConfiguration"] = configuration;
            spec["rules"][0].as_object_mut().unwrap().remove("validate");
            spec["rules"][0]["mutate"] = json!({"patchStrategicMerge": {"type": "a"}});
        })
    };
    let provided =
        |expression| mutating("a", json!({"matchConditions": [{"name": "c", "expression": expression}]}));
    let lenient = |key| mutating(key, json!({"failurePolicy": "Ignore"}));
    let [own, shared, last] =
        ["fail-finegrained-a", "fail", "ignore"].map(|it| format!("mutate.usher.svc-{it}"));
    for (all_requirements, names) in [
        (vec![provided("object.type == 'b'")], json!([own])),
        (vec![provided("object.type == 'b'"), lenient("b")], json!([shared, last])),
        (vec![provided("object.type == 'b'"), lenient("shop/b")], json!([own, last])),
        (vec![provided("request.name == 'object'"), lenient("b")], json!([own, last])),
    ] {
        let built = webhooks_of(Stage::Mutate, MatchPolicy::Equivalent, &all_requirements);
        assert_eq!(each(&built, "/name"), names);
    }
}

/// Moves `requirements` to another family and stage.
fn as_kind(family: &'static str, stage: Stage, mut requirements: WebhookRequirements) -> WebhookRequirements {
    requirements.rules.iter_mut().for_each(|rule| rule.stage = stage);
    WebhookRequirements { family, ..requirements }
}

#[test]
fn families_share_a_webhook_only_if_theirs_would_differ_in_nothing_but_the_rules() {
    let configured =
        |key, configuration| policy(key, &["Secret"], |spec| spec["webhookConfiguration"] = configuration);
    let apart = ["/validate/fail", "/vpol/validate/fail"];
    for (cel, paths) in [
        (plain("b", &["Secret", "Pod"]), json!(["/validate"])),
        (plain("shop/b", &["Secret"]), json!(["/validate"])),
        (configured("b", json!({"timeoutSeconds": 10})), json!(["/validate"])),
        (plain("b", &["Pod"]), json!(apart)),
        (configured("b", json!({"timeoutSeconds": 2})), json!(apart)),
        (excluding("b", json!({"namespaces": ["dev"]})), json!(apart)),
        (
            configured("b", json!({"failurePolicy": "Ignore"})),
            json!(["/validate/fail", "/vpol/validate/ignore"]),
        ),
    ] {
        let built = webhooks(&[plain("a", &["Secret"]), as_kind("vpol", Stage::Validate, cel)]);
        assert_eq!(each(&built, "/clientConfig/service/path"), paths);
    }
}

#[test]
fn mutations_stay_apart_for_a_tenant_that_goes_first_and_for_conversion() {
    let built = |classic, cel| {
        let both = [as_kind("", Stage::Mutate, classic), as_kind("mpol", Stage::Mutate, cel)];
        webhooks_of(Stage::Mutate, MatchPolicy::Equivalent, &both)
    };
    let combined = built(plain("shop/a", &["Secret"]), plain("b", &["Secret"]));
    assert_eq!(each(&combined, "/clientConfig/service/path"), json!(["/mutate"]));
    assert_eq!(combined[0]["reinvocationPolicy"], "Never");
    for apart in [
        built(plain("a", &["Secret"]), plain("shop/b", &["Secret"])),
        built(plain("a", &["Widget"]), plain("b", &["example.com/v1/Widget"])),
    ] {
        assert_eq!(each(&apart, "/clientConfig/service/path"), json!(["/mpol/mutate/fail", "/mutate/fail"]));
    }
}

#[test]
fn a_webhook_that_stands_in_for_others_has_the_route_on_which_the_previous_release_runs_them() {
    let strict = as_kind("", Stage::Mutate, plain("a", &["Secret"]));
    let lenient = WebhookRequirements { failure_policy: FailurePolicy::Ignore, ..strict.clone() };
    let reinvoked = WebhookRequirements { family: "mpol", is_reinvoked: true, ..strict.clone() };
    let once = as_kind("mpol", Stage::Mutate, plain("b", &["Pod"]));
    for (all_requirements, paths) in [
        (vec![strict.clone()], json!(["/mutate/fail"])),
        (vec![reinvoked], json!(["/mutate"])),
        (vec![strict.clone(), lenient], json!(["/mutate", "/mutate/ignore"])),
        (vec![strict, once], json!(["/mpol/mutate/fail", "/mutate/fail"])),
    ] {
        let built = webhooks_of(Stage::Mutate, MatchPolicy::Equivalent, &all_requirements);
        assert_eq!(each(&built, "/clientConfig/service/path"), paths);
    }
}
