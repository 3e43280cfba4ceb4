//! Validations, their variables and their parameters.

use super::*;

#[test]
fn conditions_validations_and_messages_decide_in_that_order() {
    let broken = "{name: a, expression: object.x == 1}";
    for (spec, start) in [
        (
            "validations: [{expression: 'true'}, {expression: 'false'}]",
            "fail: CEL expression validation failed at index 1",
        ),
        ("validations: [{expression: 'false', message: a, messageExpression: object.kind}]", "fail: Pod"),
        (
            "validations: [{expression: 'false', messageExpression: object.x}]",
            "fail: failed to evaluate message",
        ),
        ("validations: [{expression: 'false', message: a, messageExpression: object.x}]", "fail: a"),
        ("validations: [{expression: object.x == 1}]", "error: expression 'object.x == 1' resulted in error"),
        ("auditAnnotations: [{key: a, valueExpression: object.x}]", "pass"),
        (&format!("matchConditions: [{broken}]"), "error: expression 'object.x == 1' resulted in error"),
        (&format!("{{matchConditions: [{broken}], failurePolicy: Ignore}}"), "skip"),
        (&format!("matchConditions: [{broken}, {{name: b, expression: 'false'}}]"), "skip"),
    ] {
        let results = validate(spec, &creation("{}"));
        assert!(results[0].starts_with(start), "{spec}: {results:?}");
    }
}

#[test]
fn a_faulty_policy_is_refused_where_the_fault_is() {
    for (kind, spec, part) in [
        ("ValidatingPolicy", "validations: [{expression: objet.a}]", "spec.validations[0].expression"),
        ("ValidatingPolicy", "validations: [{expression: '1'}]", "must evaluate to bool"),
        ("ValidatingPolicy", "variables: [{name: a, expression: params}]", "spec.variables[0].expression"),
        ("ValidatingPolicy", "validation: []", "did you mean `validations`?"),
        ("ValidatingPolicy", "matchConstraints: {}", "at least one resource rule"),
        ("ValidatingAdmissionPolicy", "validationActions: [Deny]", "unknown field"),
        ("MutatingPolicy", "mutations: [{patchType: JSONPatch}]", "needs `jsonPatch`"),
    ] {
        let error = compile(&policy(kind, "p", spec)).err().unwrap_or_default();
        assert!(error.contains(part), "{spec}: {error}");
    }
}

#[test]
fn a_binding_runs_its_policy_once_for_each_parameter() {
    let spec = "{paramKind: {apiVersion: v1, kind: ConfigMap}, validations: [{expression: params.data.ok}]}";
    let policy = policy("ValidatingAdmissionPolicy", "p", spec);
    let param = |name, ok| {
        format!(
            "---\n{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}, namespace: shop}}, data: {{ok: {ok}}}}}\n"
        )
    };
    for (reference, result) in [
        ("name: good", "pass: success"),
        ("selector: {}", "fail: failed expression: params.data.ok"),
        ("name: good, namespace: bank", "error: error in parameterized resource: no params found"),
        ("name: none, parameterNotFoundAction: Allow", "skip: skip"),
    ] {
        let binding = format!(
            "{{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, \
             metadata: {{name: b}}, spec: {{policyName: p, paramRef: {{{reference}}}}}}}\n"
        );
        assert!(compile(&binding).err().unwrap().contains("no ValidatingAdmissionPolicy named \"p\""));
        let all = [&*policy, &binding, &param("good", true), &param("bad", false)].concat();
        assert_eq!(run(&all, Phase::Validate, &creation("{}")).results, [result]);
    }
}

#[test]
fn a_cluster_policy_takes_cel_in_three_places() {
    let result = |rule: &str, condition: &str| {
        let mut policy = parse(&policy_with(rule));
        policy["spec"]["webhookConfiguration"] =
            json!({"matchConditions": [{"name": "a", "expression": condition}]});
        run(&policy.to_string(), Phase::Validate, &creation("{}")).results.join("")
    };
    let deny = "validate: {message: Never, cel: {expressions: [{expression: 'false'}]}}";
    assert_eq!(result(deny, "object.kind == 'Pod'"), "fail: Never");
    assert_eq!(result(deny, "object.kind == 'Job'"), "");
    let guarded = format!("{deny}\ncelPreconditions: [{{name: a, expression: oldObject != null}}]");
    assert_eq!(result(&guarded, "true"), "skip: cel preconditions not met");
}

#[test]
fn a_missing_global_entry_is_null() {
    let spec = "validations: [{expression: \"globalContext.Get('absent', '') == null\"}]";
    assert_eq!(validate(spec, &creation("{}")), ["pass: success"]);
}

#[test]
fn policies_share_a_variable_only_while_it_must_be_the_same() {
    let counting = |name: &str, variables: &str| {
        let operations = format!("[JSONPatch{{op: 'add', path: '/spec/{name}', value: variables.count}}]");
        patching(name, &operations, &format!("variables: [{variables}]"))
    };
    let of_the_object = "{name: count, expression: size(object.spec)}";
    let policies = counting("a", of_the_object) + &counting("b", of_the_object);
    assert_eq!(mutate(&policies, "spec: {x: 0}").object["spec"], json!({"x": 0, "a": 1, "b": 2}));

    let reading = |name: &str, first: &str, second: &str| {
        let variables =
            format!("[{{name: first, expression: '{first}'}}, {{name: v, expression: '{second}'}}]");
        let validations = "[{expression: 'false', messageExpression: string(variables.v)}]";
        policy("ValidatingPolicy", name, &format!("variables: {variables}\nvalidations: {validations}"))
    };
    let policies = [
        reading("a", "object.spec.x", "object.spec.z + variables.first"),
        reading("b", "object.spec.z", "object.spec.z + variables.first"),
        reading("c", "0", "object.spec.z + 1"),
        reading("d", "0", "(object.spec.z) +  1"),
        reading("e", "0", "object.spec.z + 2"),
    ];
    let ran = run(&policies.concat(), Phase::Validate, &creation("spec: {x: 3, z: 10}"));
    assert_eq!(ran.results, ["fail: 13", "fail: 20", "fail: 11", "fail: 11", "fail: 12"]);
}

#[test]
fn or_value_covers_a_missing_key_only_in_kyvernos_kinds() {
    let status = |kind, expression: &str| {
        let spec = json!({"validations": [{"expression": expression}]}).to_string();
        run(&policy(kind, "p", &spec), Phase::Validate, &creation("{}")).statuses()
    };
    assert_eq!(status("ValidatingPolicy", "object.spec.a.orValue(1) == 1 && 'a'.orValue(2) == 'a'"), "pass");
    assert_eq!(status("ValidatingAdmissionPolicy", "object.spec.a.orValue(1) == 1"), "error");
    assert_eq!(status("ValidatingPolicy", "object.absent.?a.orValue(1) == 1"), "error");
    assert_eq!(status("ValidatingPolicy", "int(object.kind).orValue(1) == 1"), "error");
}

#[test]
fn a_missing_object_is_null_and_an_answer_carries_its_status() {
    let world = World(json!({
        "URL a": {"statusCode": 403, "body": {"why": "no", "statusCode": 200}},
        "URL b": {"statusCode": 200, "body": [1]},
    }));
    let check = "resource.get('v1', 'pods', 'a', 'b') == null && http.get('a') == {'why': 'no', 'statusCode': 403} \
                 && http.post('b', {}) == {'body': [1], 'statusCode': 200}";
    let policy =
        policy("ValidatingPolicy", "p", &json!({"validations": [{"expression": check}]}).to_string());
    assert_eq!(run_in(&world, &policy, Phase::Validate, &creation("{}")).results, ["pass: success"]);
}

#[test]
fn properties_name_the_validation_and_see_the_mutation() {
    for last in ["'false'", "object.x"] {
        let policy = policy(
            "ValidatingPolicy",
            "p",
            &format!("validations: [{{expression: 'true'}}, {{expression: {last}}}]"),
        );
        assert_eq!(
            result_of(&policy, Phase::Validate, "{}")["properties"],
            json!({"cel.validationIndex": "1"})
        );
    }
    let annotated = patching(
        "p",
        "[JSONPatch{op: 'add', path: '/a', value: 'b'}]",
        "auditAnnotations: [{key: k, valueExpression: object.a}]",
    );
    assert_eq!(result_of(&annotated, Phase::Mutate, "{}")["properties"], json!({"k": "b"}));
}

#[test]
fn the_first_response_decides_on_a_check_request_of_the_same_mode() {
    let deciding = |mode: &str, expressions: [&str; 2]| {
        let validations = expressions.map(|expression| json!({"expression": expression}));
        policy(
            "ValidatingPolicy",
            mode,
            &json!({"evaluation": {"mode": mode}, "validations": validations}).to_string(),
        )
    };
    let http = [
        "object.attributes.Header('x-team') == [] ? http.Denied('no team').Response() : null",
        "string(object.attributes.body) == 'a' ? http.Allowed().Response() : null",
    ];
    let envoy = [
        "object.attributes.source.address.socket_address.port_value == 0 ? envoy.Denied(401).WithBody('a').Response() : null",
        "envoy.Allowed().WithHeader('a', 'b').Response()",
    ];
    let policies = deciding("HTTP", http) + &deciding("Envoy", envoy) + &deciding("JSON", ["true", "true"]);
    for (mode, attributes, verdict) in [
        (Mode::Http, "{}", "fail: request denied, reason: no team"),
        (Mode::Http, "{header: {X-Team: [a]}, body: YQ==}", "pass: request allowed"),
        (Mode::Http, "{header: {X-Team: [a]}}", "skip: request does not match"),
        (
            Mode::Http,
            "{path: 1}",
            "error: validations[0]: attributes: path: a CheckRequest has no number here",
        ),
        (Mode::Envoy, "{}", "fail: request denied with status code 401"),
        (Mode::Envoy, "{source: {address: {socketAddress: {portValue: 1}}}}", "pass: request allowed"),
        (Mode::Json, "{}", "pass: success"),
    ] {
        let results = results_of(
            json!({}),
            &policies,
            Phase::Validate,
            mode,
            &json!({"attributes": parse(attributes)}),
        );
        assert_eq!(results.iter().map(|it| &it["verdict"]).collect::<Vec<_>>(), [verdict]);
    }
}
