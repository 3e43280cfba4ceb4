//! `usher apply` shows a policy what the webhook would show it, and so gives the webhook's verdict.

use serde_json::{Value as Json, json};
use usher::value::yaml;

use crate::cli_apply::{ADD_TEAM, BAD, deny};
use crate::support::{Files, assert_contains, cel_policy_on_creation};

fn object(api_version: &str, kind: &str, metadata: &str) -> String {
    format!("{{apiVersion: {api_version}, kind: {kind}, metadata: {metadata}}}")
}

/// What the variables in `message` come to for `resource`.
fn shown(message: &str, resource: &str, flags: &str) -> String {
    let names = "{kind: Mouse, plural: mice}";
    let crd = format!(
        "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: mice.a.io}},
          spec: {{group: a.io, scope: Cluster, names: {names}, versions: [{{name: v1}}]}}}}"
    );
    let policy = deny("{resources: {kinds: [Pod, Namespace, ClusterRole, Mouse]}}", "", message);
    let files = Files::new(&[("p.yaml", &policy), ("r.yaml", resource), ("crd.yaml", &crd)]);
    let report = files.usher(&format!("apply p.yaml -r r.yaml --policy-report{flags}")).stdout;
    yaml::parse_one(&report).unwrap()["results"][0]["message"].as_str().unwrap().to_owned()
}

#[test]
fn only_a_namespaced_kind_has_a_namespace() {
    let message = "{{request.resource.resource}} {{request.namespace || `0`}} {{request.object.metadata.namespace || `0`}}";
    let rbac = "rbac.authorization.k8s.io/v1";
    for (resource, flags, expected) in [
        (BAD.to_owned(), "", "pods default default"),
        (object(rbac, "ClusterRole", "{name: a}"), "", "clusterroles 0 0"),
        (object(rbac, "ClusterRole", "{name: a, namespace: shop}"), "", "clusterroles 0 0"),
        (object("v1", "Namespace", "{name: shop}"), "", "namespaces shop 0"),
        (object("a.io/v1", "Mouse", "{name: a}"), "", "mouses default default"),
        (object("a.io/v1", "Mouse", "{name: a}"), " --crd-paths crd.yaml", "mice 0 0"),
        (object("a.io/v1", "Mouse", "{name: a}"), " -r crd.yaml", "mice 0 0"),
    ] {
        assert_eq!(shown(message, &resource, flags), expected, "{resource}{flags}");
    }
}

#[test]
fn a_classic_rule_sees_the_whole_request() {
    let message = "{{request.kind.kind}} {{request.requestKind.version}} {{request.name}} {{request.dryRun}} {{request.options.kind}}";
    assert_eq!(shown(message, BAD, ""), "Pod v1 bad false CreateOptions");
}

#[test]
fn nulls_are_dropped() {
    let pod = object("v1", "Pod", "{name: a, annotations: null, labels: {team: null}}");
    assert_eq!(
        shown("is {{request.object.metadata}}", &pod, ""),
        r#"is {"labels":{},"name":"a","namespace":"default"}"#
    );
}

#[test]
fn a_null_that_the_api_server_sends_is_kept() {
    let role = object(
        "rbac.authorization.k8s.io/v1",
        "ClusterRole",
        "{name: a}, aggregationRule: null, rules: null",
    );
    assert_eq!(
        shown("is {{keys(request.object) | sort(@)}}", &role, ""),
        r#"is ["apiVersion","kind","metadata","rules"]"#
    );
}

#[test]
fn a_namespace_has_the_label_with_its_name() {
    let filter = "{resources: {kinds: [Pod], namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: default}}}}";
    let files = Files::new(&[("p.yaml", &deny(filter, "", "refused")), ("r.yaml", BAD)]);
    assert_contains(&files.usher("apply p.yaml -r r.yaml").stdout, "fail: 1,");
}

/// A policy of a CEL kind on `resources` of the core group.
fn cel_policy(kind: &str, name: &str, resources: &str, spec: Json) -> String {
    format!("---\n{}\n", cel_policy_on_creation(kind, name, resources, spec))
}

/// The objects that `policies` make of `resource`.
fn piped(policies: &str, resource: &str) -> Json {
    let files = Files::new(&[("p.yaml", policies), ("r.yaml", resource)]);
    yaml::parse(&files.usher("apply p.yaml -r r.yaml --stdin").stdout).unwrap().remove(0)
}

#[test]
fn cel_mutates_first_and_again_if_it_asks_to_be_reinvoked() {
    let expression = "Object{metadata: Object.metadata{annotations: {'saw': string(object.metadata.?labels.team.orValue('nothing'))}}}";
    let mutation =
        json!({"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": expression}});
    for (reinvocation, seen) in [("Never", "nothing"), ("IfNeeded", "nobody")] {
        let spec = json!({"reinvocationPolicy": reinvocation, "mutations": [mutation]});
        let policies = format!("{ADD_TEAM}{}", cel_policy("MutatingPolicy", "z", "pods", spec));
        assert_eq!(piped(&policies, BAD)["metadata"]["annotations"]["saw"], seen);
        let labels = if seen == "nobody" { "{team: nobody}" } else { "{}" };
        let patched =
            object("v1", "Pod", &format!("{{name: bad, labels: {labels}, annotations: {{saw: {seen}}}}}"));
        let test =
            "{apiVersion: cli.kyverno.io/v1alpha1, kind: Test, policies: [p.yaml], resources: [r.yaml],
            results: [{policy: z, patchedResources: want.yaml, result: pass}]}";
        let files = Files::new(&[
            ("p.yaml", &policies),
            ("r.yaml", BAD),
            ("want.yaml", &patched),
            ("kyverno-test.yaml", test),
        ]);
        assert_contains(&files.usher("test . --strict").success(), "1 tests passed");
    }
}

#[test]
fn a_policy_with_a_rule_that_errs_patches_nothing() {
    let broken = "  - name: broken
    match: {any: [{resources: {kinds: [Pod]}}]}
    mutate: {patchStrategicMerge: {metadata: {labels: {a: '{{request.object.absent}}'}}}}";
    assert_eq!(
        piped(&format!("{ADD_TEAM}{broken}"), BAD)["metadata"],
        json!({"name": "bad", "namespace": "default"})
    );
}

#[test]
fn a_generated_object_of_a_cluster_scoped_kind_has_no_namespace() {
    let class = "{'apiVersion': dyn('scheduling.k8s.io/v1'), 'kind': dyn('PriorityClass'), 'metadata': dyn({'name': 'low'})}";
    let spec =
        json!({"generate": [{"expression": format!("generator.Apply(object.metadata.name, [{class}])")}]});
    let generated = piped(
        &cel_policy("GeneratingPolicy", "p", "namespaces", spec),
        &object("v1", "Namespace", "{name: shop}"),
    );
    assert_eq!(generated["metadata"], json!({"name": "low"}));
}

#[test]
fn a_deleting_policy_has_no_result_for_what_it_does_not_select() {
    let spec = json!({"schedule": "0 3 * * *", "matchConstraints": {"objectSelector": {"matchLabels": {"scratch": "a"}}}});
    let pods = format!("{BAD}---\n{}", object("v1", "Pod", "{name: temp, labels: {scratch: a}}"));
    let files =
        Files::new(&[("p.yaml", &cel_policy("DeletingPolicy", "p", "pods", spec)), ("r.yaml", &pods)]);
    assert_contains(&files.usher("apply p.yaml -r r.yaml").success(), "pass: 1, fail: 0,");
}
