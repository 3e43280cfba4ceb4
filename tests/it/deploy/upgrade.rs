//! A rolling upgrade from the last release, with its chart, its image and the chart's defaults.
//!
//! `tests/run --test it deploy::upgrade -- --ignored` builds that release from Git, unless `PREVIOUS_USHER` names
//! its binary.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use super::cluster::Cluster;
use crate::support::background::config_map;
use crate::support::{Expect, items, repository, run, wait_for, wait_until};

const PREVIOUS_RELEASE: &str = "af7ed9c";

const WRITING: &str = r#"--set-json=backgroundController.rbac.clusterRole.extraResources=[{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["create", "update", "delete"]}]"#;

const GENERATING: &str = "
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: welcome}
spec:
  rules:
  - name: synchronized
    match: {any: [{resources: {kinds: [Namespace], names: ['team-*']}}]}
    generate: {synchronize: true, apiVersion: v1, kind: ConfigMap, name: synchronized, namespace: '{{request.object.metadata.name}}', data: {data: {a: b}}}
  - name: once
    match: {any: [{resources: {kinds: [Namespace], names: ['team-*']}}]}
    generate: {apiVersion: v1, kind: ConfigMap, name: once, namespace: '{{request.object.metadata.name}}', data: {data: {a: b}}}
";

/// The files of the last release, and its binary.
fn previous_release() -> (PathBuf, PathBuf) {
    let source = Path::new(env!("CARGO_TARGET_TMPDIR")).join(PREVIOUS_RELEASE);
    std::fs::create_dir_all(&source).unwrap();
    let mut export = Command::new("sh");
    export.args(["-c", r#"git archive "$0" | tar -xC "$1""#, PREVIOUS_RELEASE]).arg(&source);
    run(export.current_dir(repository("")), "").success();
    let binary = std::env::var_os("PREVIOUS_USHER").map(PathBuf::from).unwrap_or_else(|| {
        let build = ["build", "--locked", "--bin=usher", "--target-dir=target"];
        run(Command::new(env!("CARGO")).args(build).current_dir(&source), "").success();
        source.join("target/debug/usher")
    });
    (source, binary)
}

fn create_team(cluster: &Cluster, name: &str) {
    cluster.post("/api/v1/namespaces", &json!({"metadata": {"name": name}})).success();
}

fn wait_for_generated(cluster: &Cluster, namespace: &str, name: &str) -> Value {
    wait_for("a generated object", || {
        let mut object = cluster.get(&config_map(namespace, name)).json();
        if object["data"] == json!({"a": "b"}) { Ok(object["metadata"]["uid"].take()) } else { Err(object) }
    })
}

/// What an upgrade must neither make anew nor change.
fn state(cluster: &Cluster) -> Vec<Value> {
    let get = |arguments: &[&str]| -> Value {
        serde_json::from_str(&cluster.kubectl(&[&["get", "--output=json"], arguments].concat()).success())
            .unwrap()
    };
    let policies = get(&["clusterpolicies,validatingpolicies"]);
    let certificates = get(&["secrets", "--namespace=usher", "--field-selector=type=kubernetes.io/tls"]);
    let generated = get(&["configmaps", "--namespace=team-before", "synchronized", "once"]);
    let objects = [&policies, &certificates, &generated].into_iter().flat_map(|list| items(&list["items"]));
    objects.map(|it| json!([it["metadata"]["name"], it["metadata"]["uid"], it["spec"], it["data"]])).collect()
}

#[test]
#[ignore = "needs a build of the last release"]
fn from_the_last_release_keeps_verdicts_certificates_and_generated_objects() {
    let (source, binary) = previous_release();
    let Some(cluster) = Cluster::start() else { return };
    cluster.load_release(&binary, "previous");
    cluster.create_restricted_namespace();
    let chart = source.join("deploy/chart");
    let tag = "--set=admissionController.container.image.tag=previous";
    cluster.release("install", &[chart.to_str().unwrap(), tag, WRITING]);
    wait_until("the policy to be accepted", || cluster.apply(GENERATING).ok());
    cluster.enforce();
    for team in ["team-before", "team-tidy"] {
        create_team(&cluster, team);
        wait_for_generated(&cluster, team, "synchronized");
        wait_for_generated(&cluster, team, "once");
    }
    cluster.delete(&config_map("team-tidy", "once")).success();
    let before = state(&cluster);
    assert_eq!(before.len(), 4 + 2 + 2, "{before:?}");

    cluster.stream.enter("the upgrade", Expect::Enforced);
    let mut teams = Vec::new();
    std::thread::scope(|scope| {
        let upgrade = scope.spawn(|| {
            cluster.release("upgrade", &["deploy/chart", WRITING]);
            cluster.wait_for_pods("usher", 3)
        });
        while !upgrade.is_finished() {
            teams.push(format!("team-{}", teams.len()));
            create_team(&cluster, teams.last().unwrap());
            std::thread::sleep(std::time::Duration::from_millis(500));
        }
        let image = concat!("registry.invalid/usher:", env!("CARGO_PKG_VERSION"));
        assert!(upgrade.join().unwrap().iter().all(|pod| pod["spec"]["containers"][0]["image"] == image));
    });

    cluster.stream.enter("the new release", Expect::Enforced);
    cluster.wait_for_policies();
    for team in &teams {
        wait_for_generated(&cluster, team, "synchronized");
        wait_for_generated(&cluster, team, "once");
    }
    cluster.patch(&config_map("team-before", "synchronized"), &json!({"data": {"a": "edited"}})).success();
    wait_for_generated(&cluster, "team-before", "synchronized");
    assert_eq!(state(&cluster), before);
    assert_eq!(cluster.get(&config_map("team-tidy", "once")).status, 404, "what its owner deleted is back");

    cluster.stream.enter("the uninstall", Expect::NoRefusals);
    cluster.uninstall();
    assert_eq!(cluster.get(&config_map("team-before", "synchronized")).status, 200);
    cluster.stream.finish();
}
