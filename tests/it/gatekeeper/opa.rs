//! The cases of `opa.txt`, through usher and through OPA itself.

use std::process::Command;

use serde_json::{Value as Json, json};

use super::{object, pod, template};
use crate::support::{Files, program, run};

/// A library whose `found` lists the values of the case's expression.
fn library(line: usize, case: &str) -> String {
    let (rules, expression) = case.rsplit_once(" ~ ").unwrap_or(("", case));
    let start = format!("package lib.line{line}\nimport future.keywords\nr := input.review.object.spec");
    format!("{start}\n{}\nfound := [it | it := {expression}]\n", rules.replace(" ~ ", "\n"))
}

#[test]
fn rego_gives_the_same_messages_as_opa() {
    let Some(opa) = program("opa") else { return };
    let (files, mut entry, mut libraries) = (Files::new(&[]), "package entry\n".to_owned(), Vec::new());
    for (line, case) in (1..).zip(include_str!("opa.txt").lines()).skip(1) {
        let message = format!("sprintf(\"line {line}: %v\", [data.lib.line{line}.found])");
        entry += &format!("violation[{{\"msg\": msg}}] {{ msg := {message} }}\n");
        files.write(&format!("rego/{line}.rego"), library(line, case));
        libraries.push(library(line, case));
    }
    let mut resource = pod(&json!({}));
    let containers = json!([{"name": "a", "ports": [{"number": 80}, {"number": 443}]}, {"name": "b"}]);
    resource["spec"] = json!({"containers": containers, "list": [1, 2, 3], "map": {"a": 1, "b": false}});
    files.write("rego/entry.rego", &entry);
    files.write("input.json", json!({"review": {"object": resource}}).to_string());
    let arguments = "eval --v0-compatible --format=raw --data=rego --input=input.json data.entry.violation";
    let answer = run(Command::new(opa).args(arguments.split(' ')).current_dir(files.path("")), "").success();
    let violations: Json = serde_json::from_str(&answer).unwrap();

    let assertions: Vec<_> = violations
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!({"message": format!("^{}$", regex::escape(it["msg"].as_str().unwrap()))}))
        .collect();
    assert_eq!(assertions.len(), libraries.len());
    let code = json!({"engine": "Rego", "source": {"rego": entry, "libs": libraries}});
    let case = json!({"name": "all", "object": "pod.json", "assertions": assertions});
    let test =
        json!({"name": "opa", "template": "template.yaml", "constraint": "constraint.yaml", "cases": [case]});
    let suite = json!({"apiVersion": "test.gatekeeper.sh/v1alpha1", "kind": "Suite", "tests": [test]});
    files.write("template.yaml", template("Cases", &code));
    files.write("constraint.yaml", object("constraints", "Cases", "it", "{}"));
    files.write("pod.json", resource.to_string());
    files.write("suite.yaml", suite.to_string());
    files.usher("test suite.yaml --detailed-results").success();
}
