//! The load test works: its figures are not judged here.

use std::path::Path;
use std::process::Command;

use crate::support::{Files, assert_contains, repository, run, skip};

/// `cargo test` builds the examples, unless it is told to build only some targets.
fn loadtest(out: &Path) -> Option<Command> {
    let program = Path::new(env!("CARGO_BIN_EXE_usher")).with_file_name("examples/loadtest");
    if !program.exists() {
        skip("the load test is not built; run `cargo build --example loadtest`");
        return None;
    }
    let mut command = Command::new(program);
    command.args(["--rounds=1", "--round-length=50", "--only=latency", "--out"]).arg(out);
    Some(command)
}

#[test]
fn it_writes_a_table_json_and_a_plot() {
    let files = Files::new(&[]);
    let Some(mut loadtest) = loadtest(&files.path("")) else { return };
    assert_contains(&run(&mut loadtest, "").success(), "pss-classic: p99 ÷ floor");
    let results: serde_json::Value = serde_json::from_str(&files.read("results.json")).unwrap();
    assert!(results["rows"][0]["result"].as_f64().unwrap() > 0.0);
    assert_eq!(files.read("latency.svg").matches("<polyline").count(), 4);
}

#[test]
fn it_does_not_measure_policies_that_let_everything_through() {
    let audit = std::fs::read_to_string(repository("examples/pod-security/classic.yaml")).unwrap();
    let files =
        Files::new(&[("pss-classic.yaml", &audit.replace("Enforce", "Audit")), ("pss-native.yaml", "")]);
    let Some(mut loadtest) = loadtest(&files.path("")) else { return };
    assert_contains(
        &run(loadtest.arg("--workloads").arg(files.path("")), "").failure(),
        "deny pod-violating",
    );
}
