//! Which requests a policy sees.

use super::*;

#[test]
fn resource_rules_tell_subresources_and_operations_apart() {
    for (rule, subresource, matches) in [
        ("resources: ['*']", "", true),
        ("resources: ['*']", "exec", false),
        ("resources: [pods/exec]", "", false),
        ("resources: [pods/exec]", "exec", true),
        ("resources: ['pods/*']", "", true),
        ("resources: ['*/exec']", "exec", true),
        ("resources: [secrets, '*/*']", "log", true),
        ("resources: [pods], operations: [DELETE]", "", false),
        ("resources: [pods], scope: Cluster", "", false),
        ("resources: [pods], resourceNames: [web]", "", true),
        ("resources: [pods], resourceNames: [db]", "", false),
    ] {
        let mut request = creation("{}");
        request["subResource"] = subresource.into();
        let spec =
            format!("matchConstraints: {{resourceRules: [{{apiGroups: ['*'], apiVersions: [v1], {rule}}}]}}");
        assert_eq!(validate(&spec, &request).len(), usize::from(matches), "{rule} on {subresource:?}");
    }
}

#[test]
fn selectors_exclusions_and_the_match_policy_narrow_a_rule() {
    let world = World(json!({"Namespace shop": {"metadata": {"labels": {"env": "prod"}}}}));
    let mut request = creation("{}");
    request["oldObject"] = parse("metadata: {labels: {was: here}}");
    request["requestResource"] = parse("{group: '', version: v2, resource: pods}");
    for (more, matches) in [
        ("objectSelector: {matchLabels: {was: here}}", true),
        ("objectSelector: {matchLabels: {is: here}}", false),
        ("namespaceSelector: {matchLabels: {env: prod}}", true),
        ("namespaceSelector: {matchLabels: {env: lab}}", false),
        (&format!("excludeResourceRules: [{PODS}]"), false),
        ("matchPolicy: Equivalent", true),
        ("matchPolicy: Exact", false),
    ] {
        let policy = policy(
            "ValidatingPolicy",
            "p",
            &format!("matchConstraints: {{resourceRules: [{PODS}], {more}}}"),
        );
        assert_eq!(
            run_in(&world, &policy, Phase::Validate, &request).results.len(),
            usize::from(matches),
            "{more}"
        );
    }
}

#[test]
fn a_controller_shows_its_template_under_its_own_name() {
    let check =
        "validations: [{expression: \"object.?spec.a.orValue(0) == 1 && object.metadata.name == 'web'\"}]";
    let cron_job =
        "{apiVersion: batch/v1, kind: CronJob, spec: {jobTemplate: {spec: {template: {spec: {a: 1}}}}}}";
    assert_eq!(validate(check, &creation(DEPLOYMENT)), ["pass: success"]);
    assert_eq!(validate(check, &creation(cron_job)), ["pass: success"]);
    let only_jobs = format!("{check}\nautogen: {{podControllers: {{controllers: [jobs]}}}}");
    assert!(validate(&only_jobs, &creation(DEPLOYMENT)).is_empty());
}

#[test]
fn a_namespaced_policy_stays_in_its_namespace() {
    let policy = policy("NamespacedValidatingPolicy", "p", "validations: [{expression: 'false'}]");
    assert_eq!(run(&policy, Phase::Validate, &creation("{}")).statuses(), "fail");
    assert_eq!(
        run(&policy, Phase::Validate, &creation("metadata: {name: a, namespace: bank}")).statuses(),
        ""
    );
}

#[test]
fn a_mutation_decides_whether_a_like_rule_still_matches() {
    let selecting =
        format!("matchConstraints: {{resourceRules: [{PODS}], objectSelector: {{matchLabels: {{a: b}}}}}}");
    let unlabel =
        |name| patching(name, "[JSONPatch{op: 'add', path: '/metadata/labels', value: {}}]", &selecting);
    let ran = mutate(&(unlabel("a") + &unlabel("b")), "metadata: {name: web, labels: {a: b}}");
    assert_eq!(ran.statuses(), "pass");
}

#[test]
fn a_namespace_selector_leaves_autogen_on() {
    let world = World(json!({"Namespace shop": {"metadata": {"labels": {"env": "prod"}}}}));
    for (env, statuses) in [("prod", "pass"), ("lab", "")] {
        let spec = format!(
            "matchConstraints: {{resourceRules: [{PODS}], namespaceSelector: {{matchLabels: {{env: {env}}}}}}}"
        );
        let ran =
            run_in(&world, &policy("ValidatingPolicy", "p", &spec), Phase::Validate, &creation(DEPLOYMENT));
        assert_eq!(ran.statuses(), statuses);
    }
}

#[test]
fn a_broken_match_condition_that_is_ignored_draws_a_warning() {
    for (expression, verdict, warns) in [
        ("object.x", "skip: the match condition 'a' resulted in error: no such key: x", true),
        ("'false'", "skip: skip", false),
    ] {
        let spec =
            format!("{{failurePolicy: Ignore, matchConditions: [{{name: a, expression: {expression}}}]}}");
        let result = result_of(&policy("ValidatingPolicy", "p", &spec), Phase::Validate, "{}");
        assert_eq!((&result["verdict"], &result["warns"]), (&json!(verdict), &json!(warns)));
    }
}
