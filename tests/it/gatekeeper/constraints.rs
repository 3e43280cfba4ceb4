//! What constraints match, and what they answer.

use serde_json::{Value as Json, json};
use usher::Policies;

use super::{
    FOR_PODS, assert_refused, example, expansion, labels_constraint, object, pod, rego, response, review,
    template,
};

fn answer(policies: &str, object: &Json, request: &Json) -> Json {
    response(Policies::from_yaml(policies).unwrap().validate(&review(object, request)))
}

fn denial(policies: &str, object: &Json, request: &Json) -> String {
    answer(policies, object, request)["status"]["message"].as_str().unwrap_or_default().to_owned()
}

#[test]
fn each_action_answers_as_in_gatekeeper() {
    let scoped = |point: &str| {
        let actions = format!("[{{action: deny, enforcementPoints: [{{name: {point}.gatekeeper.sh}}]}}]");
        format!(
            "{{enforcementAction: scoped, scopedEnforcementActions: {actions}, parameters: {{labels: [{point}]}}}}"
        )
    };
    let policies = [
        example("template"),
        labels_constraint("a", "{parameters: {labels: [x, z]}}"),
        labels_constraint("b", "{enforcementAction: warn, parameters: {}}"),
        labels_constraint("c", "{enforcementAction: dryrun, parameters: {}}"),
        labels_constraint("d", &scoped("validation")),
        labels_constraint("e", &scoped("audit")),
    ];
    let answer = answer(&policies.concat(), &pod(&json!({})), &json!({}));
    let denial =
        "[a] the label x is missing\n[a] the label z is missing\n[d] the label validation is missing";
    assert_eq!((&answer["status"]["message"], &answer["status"]["code"]), (&json!(denial), &json!(403)));
    assert_eq!(answer["warnings"], json!(["[b] the label team is missing"]));
}

#[test]
fn match_has_gatekeepers_meaning() {
    let web = pod(&json!({"tier": "front"}));
    let unnamed =
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"generateName": "web-", "namespace": "shop"}});
    let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "one"}});
    let namespace =
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop", "labels": {"a": "b"}}});
    let scale = json!({"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": "web", "namespace": "shop"}});
    let scaling = json!({"resource": {"group": "apps", "version": "v1", "resource": "deployments"}, "subResource": "scale"});
    let relabelled = json!({"operation": "UPDATE", "oldObject": pod(&json!({"tier": "back"}))});
    let plain = json!({});
    for (matching, object, request, matches) in [
        ("{}", &node, &plain, true),
        ("{kinds: [{apiGroups: ['*'], kinds: [Service, Pod]}]}", &web, &plain, true),
        ("{kinds: [{apiGroups: [apps], kinds: ['*']}]}", &web, &plain, false),
        ("{kinds: [{kinds: [Scale]}]}", &scale, &scaling, true),
        ("{kinds: [{kinds: [Deployment]}]}", &scale, &scaling, false),
        ("{namespaces: [shop]}", &web, &plain, true),
        ("{namespaces: [other]}", &web, &plain, false),
        ("{namespaces: [other]}", &node, &plain, true),
        ("{namespaces: [other]}", &namespace, &plain, false),
        ("{namespaces: ['*op'], excludedNamespaces: ['kube-*']}", &web, &plain, true),
        ("{excludedNamespaces: ['sh*']}", &web, &plain, false),
        ("{excludedNamespaces: ['*']}", &node, &plain, true),
        ("{scope: Cluster}", &namespace, &plain, true),
        ("{scope: Cluster}", &web, &plain, false),
        ("{scope: Namespaced}", &node, &plain, false),
        ("{name: 'we*'}", &unnamed, &plain, true),
        ("{name: web-}", &unnamed, &plain, false),
        ("{labelSelector: {matchLabels: {tier: back}}}", &web, &plain, false),
        ("{labelSelector: {matchLabels: {tier: back}}}", &web, &relabelled, true),
        ("{namespaceSelector: {matchLabels: {a: b}}}", &namespace, &plain, true),
        ("{namespaceSelector: {matchLabels: {a: c}}}", &namespace, &plain, false),
        ("{namespaceSelector: {matchLabels: {a: c}}}", &node, &plain, true),
        ("{source: Generated}", &web, &plain, false),
    ] {
        let policies = example("template")
            + &labels_constraint("it", &format!("{{match: {matching}, parameters: {{}}}}"));
        let expected = if matches { "[it] the label team is missing" } else { "" };
        assert_eq!(denial(&policies, object, request), expected, "{matching} on {object}");
    }
}

#[test]
fn a_config_exempts_namespaces_from_the_processes_that_it_names() {
    for (process, is_exempt) in [("webhook", true), ("'*'", true), ("audit", false)] {
        let config = format!("{{match: [{{excludedNamespaces: ['sh*'], processes: [{process}]}}]}}");
        let policies = [
            example("template"),
            labels_constraint("it", "{parameters: {}}"),
            object("config", "Config", "config", &config),
        ];
        assert_eq!(
            answer(&policies.concat(), &pod(&json!({})), &json!({}))["allowed"],
            is_exempt,
            "{process}"
        );
    }
}

#[test]
fn cel_reports_every_validation_and_sees_the_old_object_of_a_deletion() {
    let policies = |failure_policy: &str| {
        let source = json!({
            "failurePolicy": failure_policy,
            "matchConditions": [{"name": "not-root", "expression": "request.?userInfo.username.orValue('') != 'root'"}],
            "validations": [
                {"expression": "variables.params.ok", "messageExpression": "'no ' + variables.anyObject.metadata.name"},
                {"expression": "object.metadata.name == 'other'"},
            ],
        });
        template("It", &json!({"engine": "K8sNativeValidation", "source": source}))
            + &object("constraints", "It", "it", "{parameters: {ok: false}}")
    };
    let web = pod(&json!({}));
    let both = "[it] no web\n[it] failed expression: object.metadata.name == 'other'";
    assert_eq!(denial(&policies("Fail"), &web, &json!({})), both);
    assert_eq!(denial(&policies("Fail"), &web, &json!({"userInfo": {"username": "root"}})), "");
    let deletion = json!({"operation": "DELETE", "object": null, "oldObject": web});
    assert!(
        denial(&policies("Fail"), &web, &deletion)
            .starts_with("[it] no web\n[it] expression 'object.metadata")
    );
    assert_eq!(denial(&policies("Ignore"), &web, &deletion), "[it] no web");
    let named =
        rego("It", "msg := input.review.object.metadata.name") + &object("constraints", "It", "it", "null");
    assert_eq!(denial(&named, &web, &deletion), "[it] web");
}

#[test]
fn cel_sees_its_constraint_as_params() {
    let validation =
        json!({"expression": "false", "messageExpression": "params.kind + '/' + params.metadata.name"});
    let code = json!({"engine": "K8sNativeValidation", "source": {"validations": [validation]}});
    let policies = template("It", &code) + &object("constraints", "It", "strict", "{}");
    assert_eq!(denial(&policies, &pod(&json!({})), &json!({})), "[strict] It/strict");
}

#[test]
fn rego_that_cannot_decide_denies_and_says_why() {
    let policies =
        rego("It", "data.inventory.cluster; msg := \"x\"") + &object("constraints", "It", "it", "{}");
    assert_eq!(
        denial(&policies, &pod(&json!({})), &json!({})),
        "[it] data.inventory cannot be looked up without a cluster"
    );
}

#[test]
fn workloads_are_judged_by_the_mutated_pods_that_they_expand_to() {
    let job = json!({"spec": {"template": {"metadata": {"labels": {}}, "spec": {}}}});
    let metadata = json!({"name": "nightly", "namespace": "shop"});
    let cron_job = json!({"apiVersion": "batch/v1", "kind": "CronJob", "metadata": metadata, "spec": {"jobTemplate": job}});
    let policies = |more: &str| {
        let body = r#"pod := input.review.object; msg := concat(" ", [pod.metadata.namespace, pod.metadata.name, pod.metadata.ownerReferences[0].kind, pod.spec.dnsPolicy])"#;
        let assign = format!(
            "{{{FOR_PODS}, match: {{source: Generated}}, location: spec.dnsPolicy, parameters: {{assign: {{value: None}}}}}}"
        );
        [
            rego("It", body),
            object("constraints", "It", "it", "{match: {kinds: [{kinds: [Pod]}]}}"),
            object("mutations", "Assign", "dns", &assign),
            expansion("batch", "CronJob", "spec.jobTemplate", "{group: batch, version: v1, kind: Job}", ""),
            expansion("batch", "Job", "spec.template", "{version: v1, kind: Pod}", more),
        ]
        .concat()
    };
    let message = "[it] [Implied by of-job] shop nightly-job-pod Job None";
    assert_eq!(denial(&policies(""), &cron_job, &json!({})), message);
    let warned = answer(&policies("enforcementAction: warn"), &cron_job, &json!({}));
    assert_eq!((&warned["allowed"], &warned["warnings"]), (&json!(true), &json!([message])));
}

#[test]
fn what_is_wrong_or_unsupported_is_refused_with_its_place() {
    let with = |spec: &str| example("template") + &labels_constraint("it", spec);
    for (policies, reason) in [
        (labels_constraint("it", "{}"), "no ConstraintTemplate defines the kind RequiredLabels"),
        (with("{parameters: {labels: team}}"), "spec.parameters.labels: expected a value of type array"),
        (with("{match: {namespace: [a]}}"), "did you mean `namespaces`?"),
        (with("{match: {name: 'a*b'}}"), "spec.match.name: the only wildcard"),
        (with("{match: {labelSelector: {matchExpressions: [{key: a, operator: In}]}}}"), "need `values`"),
        (with("{match: {namespaceSelector: {matchLabels: {a: '*'}}}}"), "a selector has no wildcards"),
        (with("{enforcementAction: Deny}"), "did you mean `deny`?"),
        (with("{enforcementAction: scoped}"), "needs `scopedEnforcementActions`"),
        (example("template").replace("name: requiredlabels", "name: other"), "the kind in lower case"),
        (
            rego("It", "msg := external_data({})"),
            "code[0].source.rego: line 2: usher does not support external data",
        ),
        (template("It", &json!({"engine": "Wasm", "source": {}})), "the engine `Wasm`"),
        (object("externaldata", "Provider", "it", "{}"), "usher does not support external data providers"),
        (object("constraint", "It", "it", "{}"), "usher does not support It of constraint.gatekeeper.sh"),
    ] {
        assert_refused(&policies, reason);
    }
}
