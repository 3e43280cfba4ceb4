//! MutatingPolicies.

use super::*;

#[test]
fn mutations_of_a_controller_go_into_its_template() {
    let patched = mutate(&patching("p", "[JSONPatch{op: 'add', path: '/spec/b', value: 2}]", ""), DEPLOYMENT);
    assert_eq!(patched.object["spec"], parse("{replicas: 2, template: {spec: {a: 1, b: 2}}}"));
    let labelled = configuring("Object{metadata: Object.metadata{labels: {'of': object.metadata.name}}}", "");
    let object = mutate(&labelled, DEPLOYMENT).object;
    assert_eq!(object["spec"]["template"]["metadata"], parse("labels: {of: web}"));
    assert_eq!(object["metadata"], parse("{name: web, namespace: shop}"));
}

#[test]
fn a_failed_test_changes_nothing_and_a_missing_parent_is_an_error() {
    let guarded =
        "[JSONPatch{op: 'test', path: '/spec/a', value: 2}, JSONPatch{op: 'remove', path: '/spec/a'}]";
    let ran = mutate(&patching("p", guarded, ""), "spec: {a: 1}");
    assert_eq!((ran.statuses().as_str(), &ran.object["spec"]), ("pass", &json!({"a": 1})));
    assert_eq!(
        mutate(&patching("p", "[JSONPatch{op: 'add', path: '/x/y', value: 1}]", ""), "{}").statuses(),
        "error"
    );
}

#[test]
fn a_custom_resource_merges_as_its_definition_says() {
    let parts =
        "{type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [id], items: {type: object}}";
    let version = format!("{{name: v1, schema: {{openAPIV3Schema: {{properties: {{parts: {parts}}}}}}}}}");
    let definition =
        parse(&format!("spec: {{group: example.com, names: {{kind: Widget}}, versions: [{version}]}}"));
    let world = World(json!({"customresourcedefinitions /widgets.example.com": definition}));
    let widgets =
        "matchConstraints: {resourceRules: [{apiGroups: ['*'], apiVersions: ['*'], resources: [widgets]}]}";
    let policy = configuring("Object{parts: [Object.parts{id: 1, size: 3}]}", widgets);
    let request = creation("{apiVersion: example.com/v1, kind: Widget, parts: [{id: 1}, {id: 2}]}");
    assert_eq!(
        run_in(&world, &policy, Phase::Mutate, &request).object["parts"],
        parse("[{id: 1, size: 3}, {id: 2}]")
    );
    assert_eq!(run(&policy, Phase::Mutate, &request).statuses(), "error");
}

#[test]
fn a_policy_is_reinvoked_only_if_it_asks_and_the_object_changed() {
    let copy = "[JSONPatch{op: 'add', path: '/spec/copy', value: object.spec.a}]";
    let change =
        patching("z", "[JSONPatch{op: 'add', path: '/spec/a', value: 2}]", "reinvocationPolicy: IfNeeded");
    for (reinvocation, object, statuses, copied) in [
        ("Never", "spec: {a: 1}", "pass pass", 1),
        ("IfNeeded", "spec: {a: 1}", "pass pass pass", 2),
        ("IfNeeded", "spec: {a: 2}", "pass pass", 2),
    ] {
        let ran =
            mutate(&(patching("a", copy, &format!("reinvocationPolicy: {reinvocation}")) + &change), object);
        assert_eq!((ran.statuses().as_str(), &ran.object["spec"]["copy"]), (statuses, &json!(copied)));
    }
}

#[test]
fn server_side_apply_replaces_what_is_atomic() {
    let wanted = "Object{spec: Object.spec{nodeSelector: {'b': '2'}, containers: [Object.spec.containers{name: 'a', args: ['z']}]}}";
    let pod = "spec: {nodeSelector: {a: '1'}, containers: [{name: a, image: i, args: [x]}]}";
    assert_eq!(mutate(&configuring(wanted, ""), pod).statuses(), "error");
    assert_eq!(
        mutate(&configuring(wanted, "evaluation: {useServerSideApply: true}"), pod).object["spec"],
        parse("{nodeSelector: {b: '2'}, containers: [{name: a, image: i, args: [z]}]}")
    );
}

#[test]
fn match_conditions_see_the_trigger_and_target_conditions_each_subresource() {
    let object = |version, kind, name| json!({"apiVersion": version, "kind": kind, "metadata": {"name": name, "namespace": "shop"}});
    let world = json!({
        "deployments shop/": {"items": [object("apps/v1", "Deployment", "a"), object("apps/v1", "Deployment", "b")]},
        "apps/v1/deployments shop/a": [object("autoscaling/v1", "Scale", "a")],
        "apps/v1/deployments shop/b": [object("autoscaling/v1", "Scale", "b")],
    });
    let more = "evaluation: {mutateExisting: {enabled: true}}\n\
        matchConditions: [{name: a, expression: object.kind == 'Pod'}]\n\
        targetMatchConditions: [{name: a, expression: object.metadata.name == 'b'}]\n\
        targetMatchConstraints:\n  expression: resource.list('apps/v1', 'deployments', 'shop')\n  \
        resourceRules: [{apiGroups: [apps], apiVersions: [v1], resources: [deployments/scale]}]";
    let policy = patching("p", "[JSONPatch{op: 'add', path: '/spec', value: {'replicas': 0}}]", more);
    let mut scaled = object("autoscaling/v1", "Scale", "b");
    scaled["spec"] = json!({"replicas": 0});
    let results = results_of(world, &policy, Phase::MutateExisting, Mode::Kubernetes, &creation("{}"));
    assert_eq!(results[0]["written"], json!([scaled]), "{results:?}");
}
