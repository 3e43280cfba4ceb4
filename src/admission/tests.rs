use serde_json::{Value as Json, json};

use super::*;
use crate::engine::Phase;
use crate::engine::testing::{compile, creation, policy_with};
use crate::expr::NoLookup;

fn review_of(request: Json) -> String {
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}).to_string()
}

fn respond(policy: &str, body: &str) -> Result<Json, ReviewError> {
    let call = Call {
        snapshot: &compile(policy).unwrap(),
        selection: Phase::Validate.into(),
        lookup: &NoLookup,
        budget: Budget::INLINE,
        annotate_patches: false,
    };
    let mut reviewer = Reviewer::default();
    let response: Json = serde_json::from_str(reviewer.review(body.as_bytes(), &call, |_, _| {})?).unwrap();
    Ok(response["response"].clone())
}

#[test]
fn enforce_denies_in_kyvernos_layout_and_audit_admits() {
    let policy = policy_with(
        "validate: {message: Every Pod needs an owner, pattern: {metadata: {labels: {owner: '?*'}}}}",
    );
    let pod = review_of(creation("{}"));
    assert_eq!(
        respond(&policy, &pod).unwrap()["status"]["message"],
        "\n\nresource Pod/shop/web was blocked due to the following policies \n\np:\n  \
         r: 'validation error: Every Pod needs an owner. rule r failed at path /metadata/labels/'\n"
    );
    assert_eq!(
        respond(&policy.replace("Enforce", "Audit"), &pod).unwrap(),
        json!({"uid": "1", "allowed": true})
    );
}

#[test]
fn an_error_denies_under_fail_and_warns_under_ignore() {
    let policy = policy_with("validate: {pattern: {a: '{{ request.object.no }}'}}");
    let pod = review_of(creation("{}"));
    assert_eq!(respond(&policy, &pod).unwrap()["allowed"], false);
    let ignored =
        respond(&policy.replace(r#""background""#, r#""failurePolicy":"Ignore","background""#), &pod)
            .unwrap();
    assert_eq!(ignored["allowed"], true);
    assert!(ignored["warnings"][0].as_str().unwrap().contains(r#"Unknown key "no""#));
}

#[test]
fn the_last_of_two_equal_keys_counts() {
    let policy = policy_with(
        "{match: {resources: {kinds: [ControllerRevision]}}, validate: {pattern: {data: {a: 1}}}}",
    );
    let revision = review_of(creation("{apiVersion: apps/v1, kind: ControllerRevision, data: {a: 1, z: 2}}"));
    assert_eq!(respond(&policy, &revision).unwrap()["allowed"], true);
    assert_eq!(respond(&policy, &revision.replace(r#""z""#, r#""a""#)).unwrap()["allowed"], false);
}

#[test]
fn spent_fuel_is_no_answer() {
    let policy = policy_with("validate: {pattern: {list: [a]}}");
    let pod = review_of(creation(&json!({"list": vec!["a"; Budget::INLINE.fuel as usize]}).to_string()));
    assert!(matches!(respond(&policy, &pod), Err(ReviewError::Halted(Halt::Fuel))));
}

#[test]
fn what_is_no_review_is_named() {
    let policy = policy_with("validate: {deny: {}}");
    let problem = |body: &str| respond(&policy, body).unwrap_err().to_string();
    assert!(problem("{").contains("invalid JSON"));
    assert!(problem("{}").contains("kind"));
    assert!(problem(&review_of(json!({}))).contains("request.uid"));
    assert!(problem(&review_of(json!({"uid": "1", "kind": {"kind": "Pod"}}))).contains("request.operation"));
}
