//! The Pod Security policies in `examples/`, against the Pods that Kubernetes tests its own checks with.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value as Json;
use usher::value::yaml;

use crate::support::{repository, run, shared, usher};

/// The Pods of a folder, each named after its file.
fn pods(folder: &Path) -> Vec<Json> {
    let read = |path: &Path| {
        let mut pod = yaml::parse_one(&std::fs::read_to_string(path).unwrap()).unwrap();
        pod["metadata"]["name"] = path.file_stem().unwrap().to_str().unwrap().into();
        pod
    };
    std::fs::read_dir(folder).unwrap().map(|entry| read(&entry.unwrap().path())).collect()
}

/// The names of the Pods that violate a policy of `level`, or of a level below it.
fn violators(policies: &str, level: &str, pods: &[Json]) -> BTreeSet<String> {
    let input: Vec<_> = pods.iter().map(Json::to_string).collect();
    let mut command = usher();
    command.arg("apply").arg(repository(policies)).args(["-r", "-", "-p", "--output-format", "json"]);
    let finished = run(&mut command, &input.join("\n---\n"));
    let report: Json = serde_json::from_str(&finished.stdout).expect(&finished.stderr);
    assert_eq!(report["summary"]["error"], 0);
    let applies =
        |result: &&Json| level == "restricted" || result["policy"].as_str().unwrap().contains(level);
    let failures = report["results"].as_array().unwrap().iter().filter(|result| result["result"] == "fail");
    failures.filter(applies).map(|result| result["resources"][0]["name"].as_str().unwrap().into()).collect()
}

fn judges_as_kubernetes_does(policies: &str) {
    let Some(standard) = shared("standards/pod-security") else { return };
    for level in ["baseline", "restricted"] {
        let folder = standard.join(level).join("v1.34");
        let (good, bad) = (pods(&folder.join("pass")), pods(&folder.join("fail")));
        assert_eq!(violators(policies, level, &good), BTreeSet::new(), "{level}");
        assert_eq!(violators(policies, level, &bad).len(), bad.len(), "{level}");
    }
}

#[test]
fn the_cluster_policies_judge_as_kubernetes_does() {
    judges_as_kubernetes_does("examples/pod-security/classic.yaml");
}

#[test]
fn the_validating_policies_judge_as_kubernetes_does() {
    judges_as_kubernetes_does("examples/pod-security/cel.yaml");
}
