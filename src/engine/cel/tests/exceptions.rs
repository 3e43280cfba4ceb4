//! PolicyExceptions of the CEL kinds.

use super::*;

#[test]
fn exceptions_name_a_kind_and_may_allow_only_some_values() {
    let exception = |name: &str, priority: u8, kind: &str, more: &str| {
        format!(
            "{{apiVersion: policies.kyverno.io/v1, kind: PolicyException, metadata: {{name: {name}, labels: \
             {{polex.kyverno.io/priority: '{priority}'}}}}, spec: {{policyRefs: [{{name: p, kind: {kind}}}], {more}}}}}\n---\n"
        )
    };
    let kind = "NamespacedValidatingPolicy";
    let policy = policy(kind, "p", "validations: [{expression: object.kind in exceptions.allowedValues}]");
    for (exceptions, status) in [
        (exception("a", 0, kind, ""), "skip"),
        (exception("a", 0, "ValidatingPolicy", ""), "fail"),
        (exception("a", 0, kind, "matchConditions: [{name: a, expression: object.x}]"), "fail"),
        (exception("a", 0, kind, "allowedValues: [Pod]"), "pass"),
        (exception("a", 0, kind, "allowedValues: [Job]"), "fail"),
        (exception("a", 1, kind, "") + &exception("b", 2, kind, "reportResult: pass"), "pass"),
    ] {
        assert_eq!(
            run(&format!("{policy}{exceptions}"), Phase::Validate, &creation("{}")).statuses(),
            status,
            "{exceptions}"
        );
    }
}

#[test]
fn an_exception_ends_at_its_expiry_or_with_its_ttl() {
    let classic = "apiVersion: kyverno.io/v2\nspec: {exceptions: [{policyName: p, ruleNames: [r]}], match: {any: [{resources: {kinds: [Pod]}}]}}";
    let cel = |more: &str| {
        format!(
            "apiVersion: policies.kyverno.io/v1\nspec: {{policyRefs: [{{name: p, kind: ValidatingPolicy}}], {more}}}"
        )
    };
    let policies = policy("ValidatingPolicy", "p", "validations: [{expression: 'false'}]")
        + &policy_with("validate: {deny: {}}");
    let all = |exception: &str, ttl: &str| {
        let labels = if ttl.is_empty() { json!({}) } else { json!({"cleanup.kyverno.io/ttl": ttl}) };
        let metadata = json!({"name": "e", "creationTimestamp": "2020-01-01T00:00:00Z", "labels": labels});
        format!("{policies}\n---\nkind: PolicyException\nmetadata: {metadata}\n{exception}")
    };
    for (exception, ttl, statuses) in [
        (cel("expiresAt: '2021-01-01T00:00:00Z'"), "", "fail fail"),
        (cel("expiresAt: '2999-01-01T00:00:00+02:00', properties: {ticket: a}"), "", "skip fail"),
        (cel("expiresAt: '2999-01-01T00:00:00Z'"), "20s", "fail fail"),
        (cel("evaluationMode: Envoy"), "", "fail fail"),
        (classic.into(), "7d", "fail fail"),
        (classic.into(), "2999-01-01", "fail skip"),
    ] {
        assert_eq!(
            run(&all(&exception, ttl), Phase::Validate, &creation("{}")).statuses(),
            statuses,
            "{exception} {ttl}"
        );
    }
    assert!(compile(&all(classic, "soon")).err().unwrap().contains("expected the like of 90m"));
    assert!(compile(&all(&cel("expiresAt: '2030-01-01'"), "")).err().unwrap().contains("spec.expiresAt"));
    let (snapshot, time) = (compile(&all(classic, "1d")).unwrap(), |text: &str| text.parse().unwrap());
    assert_eq!(snapshot.next_expiry(time("2020-01-01T12:00:00Z")), Some(time("2020-01-02T00:00:00Z")));
    assert_eq!(snapshot.next_expiry(time("2020-01-02T00:00:00Z")), None);
}

#[test]
fn an_exception_is_granted_only_if_its_controls_hold() {
    let exception = "{apiVersion: policies.kyverno.io/v1, kind: PolicyException, metadata: {name: e}, spec: {\
        policyRefs: [{name: p, kind: ValidatingPolicy}], validations: [{expression: object.spec.ticket > 0}]}}";
    let all =
        policy("ValidatingPolicy", "p", "validations: [{expression: has(object.spec.good)}]") + exception;
    for (spec, result) in [
        ("{ticket: 1}", "skip: rule is skipped due to policy exception: default/e"),
        ("{ticket: 0}", "fail: compensating control at index 0 failed for policy exception default/e"),
        ("{}", "fail: expression 'object.spec.ticket > 0' resulted in error: no such key: ticket"),
        ("{good: 1}", "pass: success"),
    ] {
        assert_eq!(run(&all, Phase::Validate, &creation(&format!("spec: {spec}"))).results, [result]);
    }
}
