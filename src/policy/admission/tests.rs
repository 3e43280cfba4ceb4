//! The checks of the policy webhook.

use serde_json::json;

use super::*;
use crate::policy::KindSelector;
use crate::policy::testing::{object, read};

const GENERATE: &str = "generate: {apiVersion: v1, kind: Secret, name: a, namespace: b, synchronize: true}";

#[test]
fn warns_of_targets_without_mutate_existing() {
    let on = |resource: &str| {
        let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": [resource]});
        json!({"resourceRules": [rule]})
    };
    let policy = json!({
        "apiVersion": "policies.kyverno.io/v1",
        "kind": "MutatingPolicy",
        "metadata": {"name": "idle"},
        "spec": {
            "matchConstraints": on("configmaps"),
            "targetMatchConstraints": on("secrets"),
            "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": "[]"}}],
        },
    });
    let warnings = review(&policy, None).unwrap();
    assert_eq!(warnings.len(), 1, "{warnings:?}");
    assert!(warnings[0].starts_with("spec.targetMatchConstraints: the policy does nothing"), "{warnings:?}");
}

#[test]
fn warns_of_old_spellings_but_not_of_label_selectors() {
    let selector =
        "exclude: {resources: {selector: {matchExpressions: [{key: a, operator: In, values: [b]}]}}}";
    let rule =
        format!("validate: {{deny: {{conditions: [{{key: a, operator: NotIn, value: [a]}}]}}}}, {selector}");
    let warnings = review(&object("validationFailureAction: audit", &rule), None).unwrap();
    assert_eq!(warnings.len(), 2);
    assert!(warnings[0].starts_with("Operator NotIn has been deprecated"), "{warnings:?}");
}

#[test]
fn spells_paths_as_kyverno_does() {
    let rule =
        "validate: {podSecurity: {level: baseline, exclude: [{controlName: Sysctls, restrictedField: a}]}}";
    let expected = "spec.rules[0].podSecurity.exclude[0].values: Forbidden: values is required";
    assert_eq!(review(&object("", rule), None).unwrap_err(), expected);
}

#[test]
fn keeps_the_trigger_of_a_generate_rule_fixed() {
    let old = object("", GENERATE);
    assert_eq!(review(&old, Some(&old)), Ok(vec![]));
    let renamed = object("", &format!("{GENERATE}, name: other"));
    assert!(review(&renamed, Some(&old)).unwrap_err().contains("immutable"));
    let retargeted = object("", &GENERATE.replace("name: a", "name: c"));
    assert!(review(&retargeted, Some(&old)).unwrap()[0].starts_with("no synchronization"));
}

#[test]
fn lists_every_fault_of_an_exception() {
    let spec = json!({"exceptions": [], "match": {"any": [{"clusterRoles": ["a"]}]}, "podSecurity": [{"controlName": "Host Ports"}]});
    let object = json!({"apiVersion": "kyverno.io/v2", "kind": "PolicyException", "metadata": {"name": "e"}, "spec": spec});
    let denial = review(&object, None).unwrap_err();
    assert!(
        denial.starts_with("[spec.podSecurity[0].controlName") && denial.contains(", spec.match.any[0]"),
        "{denial}"
    );
}

#[test]
fn checks_kinds_against_the_cluster() {
    let catalog = |selector: &KindSelector| match selector.kind.as_str() {
        "Widget" => vec![],
        kind => vec![ServedKind {
            is_namespaced: kind != "Node",
            is_subresource: !selector.subresource.is_empty(),
        }],
    };
    let fault =
        |rule: &str| check_kinds(&read(&object("", rule)).unwrap(), &catalog).err().map(|it| it.message);
    let matching =
        |kinds: &str| fault(&format!("validate: {{deny: {{}}}}, match: {{resources: {{kinds: [{kinds}]}}}}"));
    assert_eq!(matching("Pod, Widget"), None);
    assert!(matching("Widget").unwrap().contains("unable to convert"));
    assert!(matching("Pod/exec").unwrap().contains("background scan"));
    assert_eq!(fault(GENERATE), None);
    assert!(fault(&GENERATE.replace("Secret", "Node")).unwrap().contains("cluster-wide"));
}
