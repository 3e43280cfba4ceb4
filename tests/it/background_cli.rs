//! Generate and mutate-existing rules under `apply` and `test`.

use serde_json::{Value, json};
use usher::value::yaml;

use crate::support::{Files, assert_contains, cel_policy_on_creation, cluster_policy};

const TRIGGER: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: app, namespace: shop}, \
                       data: {teams: 'red,blue', source: '*', empty: '', elsewhere: bank}}";

const SECRETS: &str = "
{apiVersion: v1, kind: Secret, data: {key: YQ==}, metadata: {name: pull, namespace: shop, uid: '1',
  resourceVersion: '7', labels: {share: 'yes'}, ownerReferences: [{name: owner}]}}
---
{apiVersion: v1, kind: Secret, metadata: {name: private, namespace: shop, uid: '2'}}
---
{apiVersion: v1, kind: Secret, metadata: {name: pull, namespace: bank, uid: '3', labels: {share: 'yes'}}}";

fn files(policy: &Value) -> Files {
    Files::new(&[("policy.yaml", &policy.to_string()), ("trigger.yaml", TRIGGER), ("secrets.yaml", SECRETS)])
}

/// What the policy would write, and what `apply` says.
fn written(policy: &Value) -> (Vec<Value>, String) {
    let files = files(policy);
    let said = files.usher("apply policy.yaml -r trigger.yaml --target-resource secrets.yaml -o out.yaml");
    let objects = yaml::parse(&files.read("out.yaml")).unwrap();
    (objects.into_iter().filter(Value::is_object).collect(), format!("{}{}", said.stdout, said.stderr))
}

fn names(policy: &Value) -> Vec<String> {
    let name = |it: &Value| ["namespace", "name"].map(|key| it["metadata"][key].as_str().unwrap()).join("/");
    written(policy).0.iter().map(name).collect()
}

fn rule(rule: Value) -> Value {
    cluster_policy("p", "ConfigMap", rule)
}

fn cel_policy(kind: &str, spec: Value) -> Value {
    let mut policy = cel_policy_on_creation(kind, "p", "configmaps", spec);
    policy["metadata"]["namespace"] = json!(kind.starts_with("Namespaced").then_some("shop"));
    policy
}

#[test]
fn foreach_generates_one_labelled_object_for_each_element() {
    let block = json!({
        "list": "split(request.object.data.teams, ',')",
        "apiVersion": "v1", "kind": "ServiceAccount", "name": "bot", "namespace": "{{ element }}",
        "data": {"metadata": {"labels": {"position": "{{ elementIndex }}"}}},
    });
    let (objects, _) = written(&rule(json!({"generate": {"foreach": [block]}})));
    let [red, blue] = objects.as_slice() else { panic!("{objects:?}") };
    assert_eq!([&red["metadata"]["namespace"], &blue["metadata"]["namespace"]], ["red", "blue"]);
    assert_eq!(blue["metadata"]["labels"]["position"], "1");
    assert_eq!(blue["metadata"]["labels"]["generate.kyverno.io/trigger-kind"], "ConfigMap");
}

#[test]
fn a_clone_leaves_the_identity_and_the_owners_of_its_source_behind() {
    let list =
        json!({"namespace": "shop", "kinds": ["v1/Secret"], "selector": {"matchLabels": {"share": "yes"}}});
    let (objects, _) = written(&rule(json!({"generate": {"namespace": "new", "cloneList": list}})));
    let [copy] = objects.as_slice() else { panic!("{objects:?}") };
    assert_eq!(copy["data"]["key"], "YQ==");
    assert_eq!(Vec::from_iter(copy["metadata"].as_object().unwrap().keys()), ["labels", "name", "namespace"]);
    assert_eq!(copy["metadata"]["labels"]["generate.kyverno.io/source-uid"], "1");
}

#[test]
fn text_from_a_request_does_not_widen_a_search() {
    let source = json!({"namespace": "shop", "name": "{{ request.object.data.source }}"});
    let clone =
        json!({"apiVersion": "v1", "kind": "Secret", "name": "copy", "namespace": "new", "clone": source});
    assert_eq!(names(&rule(json!({"generate": clone}))), [""; 0]);
    for field in ["empty", "source"] {
        let name = format!("{{{{ request.object.data.{field} }}}}");
        let targets = json!([{"apiVersion": "v1", "kind": "Secret", "name": name}]);
        assert_eq!(
            names(&rule(json!({"mutate": {"targets": targets, "patchStrategicMerge": {"type": "x"}}}))),
            [""; 0]
        );
    }
}

fn labelling(target: Value) -> Value {
    let patch = json!({"metadata": {"labels": {"seen": "{{ request.object.metadata.name }}-{{ target.metadata.name }}"}}});
    rule(json!({"mutate": {"targets": [target], "patchStrategicMerge": patch}}))
}

#[test]
fn targets_are_found_by_wildcard_and_selector() {
    let policy = labelling(json!({"apiVersion": "v1", "kind": "Secret", "namespace": "sh*", "name": "p*"}));
    assert_eq!(names(&policy), ["shop/private", "shop/pull"]);
    assert_eq!(written(&policy).0[1]["metadata"]["labels"]["seen"], "app-pull");
    let shared = json!({"apiVersion": "v1", "kind": "Secret", "selector": {"matchLabels": {"share": "yes"}}});
    assert_eq!(names(&labelling(shared)), ["bank/pull", "shop/pull"]);
}

#[test]
fn namespaced_policies_stay_in_their_namespace() {
    let mut classic = labelling(json!({"apiVersion": "v1", "kind": "Secret", "name": "pull"}));
    (classic["kind"], classic["metadata"]["namespace"]) = ("Policy".into(), "shop".into());
    assert_eq!(names(&classic), ["shop/pull"]);

    let apply = "generator.Apply(object.data.elsewhere, [{'apiVersion': dyn('v1'), 'kind': dyn('Secret'), 'metadata': dyn({'name': 'x'})}])";
    let spec = json!({"generate": [{"expression": apply}]});
    assert_eq!(names(&cel_policy("GeneratingPolicy", spec.clone())), ["bank/x"]);
    let (objects, said) = written(&cel_policy("NamespacedGeneratingPolicy", spec));
    assert!(objects.is_empty());
    assert_contains(&said, "a policy in namespace shop may not generate in \"bank\"");
}

#[test]
fn a_mutating_policy_patches_its_targets_and_not_its_trigger() {
    let patch = json!({"expression": "Object{metadata: Object.metadata{labels: {'seen': object.metadata.namespace}}}"});
    let secrets = json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["secrets"], "resourceNames": ["pull"]});
    let spec = json!({
        "evaluation": {"mutateExisting": {"enabled": true}},
        "targetMatchConstraints": {"resourceRules": [secrets]},
        "mutations": [{"patchType": "ApplyConfiguration", "applyConfiguration": patch}],
    });
    assert_eq!(names(&cel_policy("MutatingPolicy", spec.clone())), ["bank/pull", "shop/pull"]);
    assert_eq!(names(&cel_policy("NamespacedMutatingPolicy", spec)), ["shop/pull"]);
}

#[test]
fn a_test_fails_on_another_generated_resource_and_on_none() {
    let source = json!({"namespace": "shop", "name": "private"});
    let clone =
        json!({"apiVersion": "v1", "kind": "Secret", "name": "copy", "namespace": "new", "clone": source});
    let files = files(&rule(json!({"generate": clone})));
    let passes = |source: &str, more: &str| {
        files.write(
            "want.yaml",
            format!("{{apiVersion: v1, kind: Secret, metadata: {{name: copy, namespace: new}}{more}}}"),
        );
        let result = json!({"policy": "p", "rule": "rule", "result": "pass", "generatedResource": "want.yaml", "cloneSourceResource": source});
        let test = json!({"apiVersion": "cli.kyverno.io/v1alpha1", "kind": "Test", "policies": ["policy.yaml"], "resources": ["trigger.yaml"], "results": [result]});
        files.write("kyverno-test.yaml", test.to_string());
        files.usher("test .").ok()
    };
    assert_eq!(
        [passes("secrets.yaml", ""), passes("secrets.yaml", ", type: x"), passes("", "")],
        [true, false, false]
    );
}
