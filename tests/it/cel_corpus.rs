//! Every expression in Kyverno's own policies and tests compiles.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value as Json;
use usher::expr::cel::Environment;
use usher::value::yaml;

use crate::support::shared;

/// The roots and functions that one kind of policy or another declares.
const ROOTS: &[&str] = &[
    "object",
    "oldObject",
    "request",
    "namespaceObject",
    "params",
    "exceptions",
    "images",
    "attestors",
    "attestations",
    "ref",
];
const FUNCTIONS: &[&str] = &[
    "generator.Apply(string, list): bool",
    "verifyImageSignatures(string, list): int",
    "verifyAttestationSignatures(string, dyn, list): int",
    "extractPayload(string, dyn): dyn",
];

/// Files whose point is an expression that Kyverno refuses too.
const INVALID: &[&str] = &["match-conditions-fail/policy.yaml", "invalid-cel-expression/policy.yaml"];

#[test]
fn the_corpus_compiles() {
    let Some(corpus) = shared("corpus") else { return };
    let (mut compiled, mut wrong) = (0, Vec::new());
    for path in files(&corpus) {
        let text = fs::read_to_string(&path).unwrap_or_default();
        if !text.contains("xpression:") || text.contains("openAPIV3Schema") {
            continue;
        }
        let mut errors = Vec::new();
        for document in yaml::parse(&text).unwrap_or_default() {
            compiled += compile_all(&document, &environment_for(&document), &mut errors);
        }
        if errors.is_empty() == INVALID.iter().any(|invalid| path.ends_with(invalid)) {
            wrong.push(format!("{}: {errors:?}", path.display()));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert_eq!(compiled, 981);
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

fn environment_for(document: &Json) -> Environment {
    let mut environment = Environment::with_roots(ROOTS);
    environment.declare_authorizer();
    FUNCTIONS.iter().for_each(|signature| environment.declare_function(signature).unwrap());
    if document["kind"].as_str().is_some_and(|kind| kind.starts_with("Namespaced")) {
        environment.set_namespace("default");
    }
    environment
}

/// Compiles the expressions anywhere under `json`, and counts them.
fn compile_all(json: &Json, outer: &Environment, errors: &mut Vec<String>) -> usize {
    let mut environment = outer.clone();
    let mut count = 0;
    for variable in json["variables"].as_array().into_iter().flatten() {
        if let (Some(name), Some(source)) = (variable["name"].as_str(), variable["expression"].as_str()) {
            errors.extend(environment.declare_variable(name, source).err().map(|error| error.message));
            count += 1;
        }
    }
    let members = json.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value));
    for (key, value) in members.chain(json.as_array().into_iter().flatten().map(|item| ("", item))) {
        count += match (key, value.as_str()) {
            ("expression" | "messageExpression" | "valueExpression", Some(source)) => {
                errors.extend(environment.compile(source).err().map(|error| error.message));
                1
            }
            ("variables", _) => 0,
            _ => compile_all(value, &environment, errors),
        };
    }
    count
}
