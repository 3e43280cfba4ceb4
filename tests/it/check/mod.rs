//! `usher check`, the results for pull requests, and the schemas for editors.

mod pull_requests;
mod schema;

use serde_json::{Value, json};

use crate::explain::with;
use crate::support::{
    Files, Finished, Installation, POLICIES, assert_contains, cel_addition, cel_policy, cluster_policy,
    items, repository, require_label, run, shared, usher, wait_for,
};

const PLANTED: &str = include_str!("planted.yaml");

/// The line and the code of each finding.
fn findings(finished: &Finished) -> Vec<(usize, String)> {
    let report: Value = serde_json::from_str(&finished.stdout).unwrap_or_else(|_| panic!("{finished:#?}"));
    let describe =
        |it: &Value| (it["line"].as_u64().unwrap_or(0) as usize, it["code"].as_str().unwrap().to_owned());
    let mut found: Vec<_> = items(&report["findings"]).map(describe).collect();
    found.sort();
    found
}

fn planted(text: &str) -> Vec<(usize, String)> {
    let code = |line: &str| Some(line.rsplit_once(" # ").or(line.rsplit_once(" // "))?.1.to_owned());
    (1..).zip(text.lines()).filter_map(|(number, line)| Some((number, code(line)?))).collect()
}

#[test]
fn each_planted_mistake_is_found_on_its_line_and_nothing_else_is() {
    let files = Files::new(&[
        ("p.yaml", PLANTED),
        ("windows.yaml", &format!("\u{feff}{}", PLANTED.replace('\n', "\r\n"))),
    ]);
    for file in ["p.yaml", "windows.yaml"] {
        let finished = files.usher(&format!("check {file} -o json"));
        assert_eq!(findings(&finished), planted(PLANTED), "{}", finished.stdout);
        assert_eq!(finished.code, Some(1));
    }
    let text = files.usher("check p.yaml").stdout;
    for help in [
        "did you mean `hostNetwork`?",
        "did you mean `daemonsets`, in `apps/v1`?",
        "there is the ValidatingPolicy `cel`",
    ] {
        assert_contains(&text, help);
    }
}

#[test]
fn a_cluster_gives_the_kinds_and_the_policies_that_exceptions_name() {
    let Some(cluster) = Installation::prepare() else { return };
    let (policies, crd) = PLANTED.rsplit_once("---\n").unwrap();
    cluster.apply(crd).success();
    cluster
        .post(POLICIES, &with(require_label("feilds", "Pod"), "/spec/rules/0/name", json!("pattern")))
        .success();
    let mut expected = planted(policies);
    expected.retain(|(line, _)| !policies.lines().nth(line - 1).unwrap().contains("feilds"));
    let files = Files::new(&[("p.yaml", policies)]);
    wait_for("the CRD's schema", || {
        let found =
            findings(&run(cluster.command(&["check", "--cluster", "-o=json"]).arg(files.path("p.yaml")), ""));
        if found == expected { Ok(()) } else { Err(found) }
    });
}

#[test]
fn the_kind_of_a_subresource_is_not_taken_for_a_custom_one() {
    let files = Files::new(&[("p.json", &require_label("team", "PodExecOptions").to_string())]);
    assert_contains(&files.usher("check p.json").stdout, "name its parent, as in `Pod/exec`");
}

#[test]
fn targets_without_mutate_existing_get_a_warning() {
    let secrets = json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["secrets"]});
    let spec = json!({
        "targetMatchConstraints": {"resourceRules": [secrets]},
        "mutations": cel_addition("/metadata/labels", "{'seen': 'yes'}"),
    });
    let mut policy = cel_policy("MutatingPolicy", "idle", "configmaps", spec);
    let check =
        |policy: &Value| Files::new(&[("p.json", &policy.to_string())]).usher("check p.json --strict");
    let idle = check(&policy);
    assert_contains(&idle.stdout, "does nothing until `evaluation.mutateExisting.enabled` is set");
    assert_eq!(idle.code, Some(1));

    policy["spec"]["evaluation"] = json!({"mutateExisting": {"enabled": true}});
    assert_contains(&check(&policy).success(), "errors: 0, warnings: 0");
}

#[test]
fn only_errors_fail_unless_it_is_strict_and_an_author_can_accept_a_finding() {
    let (removed, slip) =
        (require_label("team", "batch/v1beta1/CronJob"), require_label("team", "apps/v1/Deploy"));
    let accepted = with(
        slip.clone(),
        "/metadata/annotations",
        json!({"usher/check-ignore": "permissions, unknown-resource"}),
    );
    let files = Files::new(&[
        ("removed.json", &removed.to_string()),
        ("slip.json", &slip.to_string()),
        ("accepted.json", &accepted.to_string()),
        ("empty/README.md", ""),
    ]);
    let codes =
        ["removed.json", "removed.json --strict", "slip.json", "accepted.json --strict", "empty", "absent"];
    assert_eq!(codes.map(|it| files.usher(&format!("check {it}")).code.unwrap()), [0, 1, 1, 0, 1, 1]);
    assert_contains(&files.usher("check empty").stdout, "the files hold no policy");
}

#[test]
fn the_roles_grant_only_what_an_installation_lacks() {
    let generating = |kind: &str| {
        let generate =
            json!({"apiVersion": "v1", "kind": kind, "name": "a", "namespace": "shop", "data": {}});
        cluster_policy(&kind.to_lowercase(), "Namespace", json!({"generate": generate})).to_string()
    };
    let files = Files::new(&[
        ("p/map.json", &generating("ConfigMap")),
        ("p/account.json", &generating("ServiceAccount")),
    ]);
    let role = usher::value::yaml::parse_one(&files.usher("check p --roles").success()).unwrap();
    assert_eq!(
        role["rules"],
        json!([{"apiGroups": [""], "resources": ["serviceaccounts"], "verbs": ["create"]}])
    );
}

#[test]
fn the_projects_examples_and_a_library_of_policies_have_no_error() {
    let examples =
        ["examples/everyday/policies.yaml", "examples/mutate.yaml", "examples/pod-security/cel.yaml"];
    let mut command = usher();
    command.arg("check").args(examples.map(repository)).args(shared("workloads/library.yaml"));
    assert_contains(&run(&mut command, "").success(), "errors: 0");
}
