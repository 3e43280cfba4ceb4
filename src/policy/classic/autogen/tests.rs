//! Which rules autogen derives, and what they say.

use serde_json::{Value as Json, json};

use super::AUTOGEN_ANNOTATION;
use crate::policy::testing::{object, read};

fn generated(rule: &str) -> Json {
    read(&object("", rule)).unwrap().autogen_status()["rules"].take()
}

fn names(object: &Json) -> Vec<String> {
    read(object).unwrap().rules().map(|it| it.rule.name.clone()).collect()
}

#[test]
fn moves_patterns_and_the_references_of_messages() {
    let rules = generated("validate: {message: 'not $(./../pattern/spec/a)', pattern: {spec: {a: b}}}");
    assert_eq!(rules[0]["validate"]["pattern"], json!({"spec": {"template": {"spec": {"a": "b"}}}}));
    assert_eq!(rules[0]["validate"]["message"], "not $(./../pattern/spec/template/spec/a)");
    assert_eq!(rules[1]["match"]["any"][0]["resources"]["kinds"], json!(["CronJob"]));
    assert_eq!(rules[1]["validate"]["pattern"]["spec"]["jobTemplate"]["spec"]["template"]["spec"]["a"], "b");
}

#[test]
fn redirects_expressions_once() {
    let rules = generated(
        "validate: {deny: {}, message: '{{request.object.metadata.a}} {{request.oldObject.spec}}'}",
    );
    let template = "spec.jobTemplate.spec.template";
    let expected =
        format!("{{{{request.object.{template}.metadata.a}}}} {{{{request.oldObject.{template}.spec}}}}");
    assert_eq!(rules[1]["validate"]["message"], expected);
    let rules = generated("validate: {cel: {expressions: [{expression: object.spec.a}]}}");
    assert_eq!(rules[0]["validate"]["cel"]["expressions"][0]["expression"], "object.spec.template.spec.a");
}

#[test]
fn moves_the_patch_of_a_nested_foreach() {
    let rules =
        generated("mutate: {foreach: [{list: a, foreach: [{list: b, patchStrategicMerge: {c: d}}]}]}");
    let inner = json!({"list": "b", "patchStrategicMerge": {"spec": {"template": {"c": "d"}}}});
    assert_eq!(rules[0]["mutate"]["foreach"], json!([{"list": "a", "foreach": [inner]}]));
}

#[test]
fn is_off_where_a_rule_would_change_its_meaning() {
    for rule in [
        "validate: {deny: {}}, match: {resources: {kinds: [Pod, Service]}}",
        "validate: {deny: {}}, exclude: {resources: {names: [a]}}",
        "validate: {deny: {}}, exclude: {resources: {kinds: [Service]}}",
        "mutate: {patchesJson6902: '[{op: remove, path: /a}]'}",
    ] {
        assert_eq!(names(&object("", rule)), ["r"], "{rule}");
    }
}

#[test]
fn follows_the_annotation_and_cuts_long_names() {
    let mut object = object("", "validate: {deny: {}}");
    assert_eq!(names(&object), ["r", "autogen-r", "autogen-cronjob-r"]);
    for (annotation, expected) in
        [("none", &["r"][..]), ("CronJob", &["r", "autogen-cronjob-r"]), ("Job", &["r", "autogen-r"])]
    {
        object["metadata"]["annotations"] = json!({AUTOGEN_ANNOTATION: annotation});
        assert_eq!(names(&object), expected);
    }
    object["spec"]["rules"][0]["name"] = "x".repeat(63).into();
    assert_eq!(names(&object)[1], format!("autogen-{}", "x".repeat(55)));
}
