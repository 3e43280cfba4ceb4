use serde_json::{Value as Json, json};

use super::*;

fn patched(document: &Json, patch: &Json, dialect: Dialect) -> Result<Json, String> {
    let arena = Bump::new();
    let result = apply(Value::from_json(document, &arena), Value::from_json(patch, &arena), dialect, &arena);
    result.map(Value::to_json).map_err(|error| error.to_string())
}

fn lenient(document: Json, operation: Json) -> Result<Json, String> {
    let patch = json!([operation]);
    assert!(patched(&document, &patch, Dialect::Strict).is_err(), "the RFC allows {patch}");
    patched(&document, &patch, Dialect::Kyverno)
}

/// The public suite's cases whose outcome differs from the stated one.
fn departures(dialect: Dialect) -> Option<Vec<Json>> {
    let mut cases = Vec::new();
    for file in ["tests.json", "spec_tests.json"] {
        let path = format!("{}/../shared/standards/json-patch/{file}", env!("CARGO_MANIFEST_DIR"));
        let Ok(text) = std::fs::read_to_string(&path) else {
            eprintln!("SKIPPED: {path} is absent");
            return None;
        };
        cases.extend(serde_json::from_str::<Vec<Json>>(&text).unwrap());
    }
    assert!(cases.len() > 100);
    cases.retain(|case| {
        let result = patched(&case["doc"], &case["patch"], dialect);
        case["disabled"] != true && result.ok().as_ref() != case.get("expected")
    });
    Some(cases)
}

#[test]
fn the_public_suite_passes_whole() {
    assert_eq!(departures(Dialect::Strict).unwrap_or_default(), Vec::<Json>::new());
}

#[test]
fn kyvernos_dialect_only_accepts_more() {
    for case in departures(Dialect::Kyverno).unwrap_or_default() {
        assert!(case.get("error").is_some(), "{case}");
        assert!(["add", "remove", "test"].contains(&case["patch"][0]["op"].as_str().unwrap()), "{case}");
    }
}

#[test]
fn add_creates_parents() {
    let add = |document, path| lenient(document, json!({"op": "add", "path": path, "value": 1}));
    assert_eq!(add(json!({}), "/a/b~1c/d"), Ok(json!({"a": {"b/c": {"d": 1}}})));
    assert_eq!(add(json!({"a": null}), "/a/-"), Ok(json!({"a": [1]})));
    assert_eq!(add(json!({}), "/a/1/b"), Ok(json!({"a": [null, {"b": 1}]})));
    assert_eq!(add(json!([0]), "/-1"), Ok(json!([0, 1])));
    assert_eq!(add(json!({}), "/a/-1/b/-1"), Ok(json!({"a": [{"b": [1]}]})));
    assert!(add(json!({"a": "text"}), "/a/b").is_err());
    assert!(add(json!({}), "/a/999999999999").is_err());
    assert!(add(json!({}), &"/a".repeat(100_000)).is_err());
}

#[test]
fn remove_passes_over_what_is_absent() {
    let remove = |path| lenient(json!({"a": [1, 2]}), json!({"op": "remove", "path": path}));
    for path in ["/b", "/b/c", "/a/2", "/a/-3"] {
        assert_eq!(remove(path), Ok(json!({"a": [1, 2]})));
    }
    assert_eq!(remove("/a/-1"), Ok(json!({"a": [1]})));
    assert!(remove("/a/x").is_err());
}

#[test]
fn errors_name_the_operation_and_the_path() {
    assert_eq!(
        lenient(json!({}), json!({"op": "replace", "path": "/n", "value": 1})).unwrap_err(),
        "replace operation does not apply: doc is missing key: /n: missing value"
    );
}

#[test]
fn what_does_not_change_stays_shared() {
    let arena = Bump::new();
    let parse = |text| Value::parse(text, &arena).unwrap();
    let document = parse(r#"{"kept": {"a": [1]}, "b": {"c": 1}}"#);
    let run = |patch| apply(document, parse(patch), Dialect::Strict, &arena).unwrap();
    assert!(run(r#"[{"op": "add", "path": "/b/c", "value": 2}]"#).field("kept").same(document.field("kept")));
    assert!(run(r#"[{"op": "add", "path": "/b/c", "value": 1}]"#).same(document));
}
