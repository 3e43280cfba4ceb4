//! What mutators make of a Pod.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use serde_json::{Value as Json, json};
use usher::Policies;

use super::{FOR_PODS, assert_refused, object, pod, response, review};
use crate::support::Files;

fn mutator(kind: &str, name: &str, location: &str, parameters: &str) -> String {
    let applies = if kind == "AssignMetadata" { "match: {}" } else { FOR_PODS };
    object(
        "mutations",
        kind,
        name,
        &format!("{{{applies}, location: '{location}', parameters: {parameters}}}"),
    )
}

fn mutated(policies: &str, mut object: Json) -> Json {
    let answer = response(Policies::from_yaml(policies).unwrap().mutate(&review(&object, &json!({}))));
    assert_eq!(answer["allowed"], true, "{answer}");
    let patch = BASE64_STANDARD.decode(answer["patch"].as_str().unwrap_or("W10=")).unwrap();
    json_patch::patch(&mut object, &serde_json::from_slice::<json_patch::Patch>(&patch).unwrap()).unwrap();
    object
}

#[test]
fn each_kind_changes_its_location() {
    let app = json!({"name": "app", "image": "example.com:5000/team/app:1", "args": ["-a", "-b"]});
    let mut before = pod(&json!({"team": "a"}));
    before["spec"]["containers"] = json!([app]);
    let tested = |path: &str, condition: &str| {
        format!("{{assign: {{value: x}}, pathTests: [{{subPath: '{path}', condition: {condition}}}]}}")
    };
    let (image, args) = ("spec.containers[name: *].image", "spec.containers[name: app].args");
    for (kind, location, parameters, pointer, expected) in [
        ("Assign", "spec.a.b", "{assign: {value: [1]}}", "/spec/a", json!({"b": [1]})),
        ("Assign", "spec.a", "{assign: {fromMetadata: {field: namespace}}}", "/spec/a", json!("shop")),
        ("Assign", "spec.a.b", &tested("spec.a", "MustExist"), "/spec/a", Json::Null),
        ("Assign", image, &tested(image, "MustNotExist"), "/spec/containers/0", app.clone()),
        ("Assign", "spec.volumes[name: *].a", "{assign: {value: x}}", "/spec/volumes", Json::Null),
        (
            "Assign",
            "spec.ports[port: 80].a",
            "{assign: {value: x}}",
            "/spec/ports",
            json!([{"port": 80, "a": "x"}]),
        ),
        (
            "Assign",
            "spec.containers[name: b]",
            "{assign: {value: {name: b}}}",
            "/spec/containers",
            json!([app, {"name": "b"}]),
        ),
        (
            "Assign",
            "spec.containers[name: app]",
            "{assign: {value: {name: app}}}",
            "/spec/containers",
            json!([{"name": "app"}]),
        ),
        (
            "AssignMetadata",
            "metadata.labels.team",
            "{assign: {value: b}}",
            "/metadata/labels/team",
            json!("a"),
        ),
        (
            "AssignMetadata",
            r#"metadata.annotations."a.b/c""#,
            "{assign: {value: b}}",
            "/metadata/annotations",
            json!({"a.b/c": "b"}),
        ),
        ("ModifySet", "spec.a", "{values: {fromList: [b, b]}}", "/spec/a", json!(["b"])),
        (
            "ModifySet",
            args,
            "{values: {fromList: [-b, -c]}}",
            "/spec/containers/0/args",
            json!(["-a", "-b", "-c"]),
        ),
        (
            "ModifySet",
            args,
            "{operation: prune, values: {fromList: [-a]}}",
            "/spec/containers/0/args",
            json!(["-b"]),
        ),
        (
            "AssignImage",
            image,
            "{assignDomain: my.io}",
            "/spec/containers/0/image",
            json!("my.io/team/app:1"),
        ),
        (
            "AssignImage",
            image,
            "{assignPath: b, assignTag: ':2'}",
            "/spec/containers/0/image",
            json!("example.com:5000/b:2"),
        ),
    ] {
        let after = mutated(&mutator(kind, "it", location, parameters), before.clone());
        assert_eq!(after.pointer(pointer).unwrap_or(&Json::Null), &expected, "{kind} at {location}");
    }
}

#[test]
fn mutators_run_until_nothing_changes_in_the_webhook_and_in_apply() {
    let policies = [
        mutator("Assign", "a", "spec.containers[name: *].tty", "{assign: {value: true}}"),
        mutator("Assign", "b", "spec.containers[name: side].image", "{assign: {value: side}}")
            .replace("location", "match: {labelSelector: {matchLabels: {side: wanted}}}, location"),
        mutator("AssignMetadata", "a", "metadata.labels.side", "{assign: {value: wanted}}"),
    ]
    .concat();
    let after = mutated(&policies, pod(&json!({})));
    assert_eq!(after["spec"]["containers"][1], json!({"name": "side", "image": "side", "tty": true}));
    let files = Files::new(&[("policies.yaml", &policies), ("pod.json", &pod(&json!({})).to_string())]);
    files.usher("apply policies.yaml -r pod.json -o out.yaml").success();
    assert_eq!(files.read("out.yaml").matches("tty: true").count(), 2);
}

#[test]
fn a_location_that_does_not_fit_the_object_denies_it() {
    let policies =
        Policies::from_yaml(&mutator("Assign", "it", "spec.containers.a", "{assign: {value: x}}")).unwrap();
    let answer = response(policies.mutate(&review(&pod(&json!({})), &json!({}))));
    let message = "[it] the location expects an object with the field a, and finds a value of type array";
    assert_eq!(answer["status"]["message"], message);
}

#[test]
fn a_mutator_that_cannot_work_is_refused() {
    let value = "{assign: {value: x}}";
    for (kind, location, parameters, reason) in [
        ("Assign", "spec..a", value, "invalid location, at character 6"),
        ("Assign", "metadata.labels.a", value, "only an AssignMetadata"),
        ("Assign", "spec.containers[name: *]", value, "can end in an element only"),
        ("Assign", "spec.a", "{assign: {externalData: {provider: a}}}", "external data providers"),
        (
            "Assign",
            "spec.a",
            "{assign: {value: x}, pathTests: [{subPath: spec.b, condition: MustExist}]}",
            "the start of",
        ),
        ("AssignMetadata", "spec.a", value, "expected metadata.labels.NAME"),
        ("ModifySet", "spec.a", value, "unknown field `assign`"),
        ("AssignImage", "spec.a", "{assignTag: v1}", "expected the parts of an image"),
        ("AssignImage", "spec.a", "{assignPath: my.io/app}", "expected the parts of an image"),
    ] {
        assert_refused(&mutator(kind, "it", location, parameters), reason);
    }
}
