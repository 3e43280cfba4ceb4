//! `usher test`: tests that can fail, and say why.

use std::process::Command;

use serde_json::Value as Json;
use usher::value::yaml;

use crate::cli_apply::{ADD_TEAM, BAD, GOOD, REQUIRE_TEAM};
use crate::support::{Files, assert_contains, program, run, usher};

/// A folder with a test, which ends in `rest`, of one policy on two Pods.
fn suite(policy: &str, rest: &str) -> Files {
    let test = format!("metadata: {{name: teams}}\npolicies: [p.yaml]\nresources: [pods.yaml]\n{rest}");
    Files::new(&[
        ("p.yaml", policy),
        ("pods.yaml", &format!("{GOOD}---\n{BAD}")),
        ("kyverno-test.yaml", &test),
    ])
}

fn expecting(rule: &str, resources: &str, result: &str) -> Files {
    let expectation = format!("policy: require-team, rule: {rule}, kind: Pod, resources: [{resources}]");
    suite(REQUIRE_TEAM, &format!("results: [{{{expectation}, result: {result}}}]"))
}

#[test]
fn an_expected_failure_that_passed_fails_the_test() {
    let tested = expecting("team", "default/bad, good", "fail").usher("test .");
    assert_eq!(tested.code, Some(1));
    assert_contains(&tested.stdout, "│ v1/Pod/default/good │ Fail   │ Want fail, got pass │");
    assert_contains(&tested.stdout, "Test Summary: 1 tests passed and 1 tests failed");
}

#[test]
fn an_expectation_that_checks_nothing_is_a_warning_or_under_strict_a_failure() {
    let unmatched = suite(
        &REQUIRE_TEAM.replace("[Pod]", "[Service]"),
        "results: [{policy: require-team, rule: team, kind: Pod, resources: [bad], result: fail}]",
    );
    for (files, complaint) in [
        (expecting("teem", "bad", "fail"), "has no rule `teem`; did you mean `team`?"),
        (expecting("team", "good, goood", "pass"), "no resource is called `goood`; did you mean `good`?"),
        (unmatched, "`require-team` does not match it"),
    ] {
        let lenient = files.usher("test .");
        assert!(lenient.ok());
        assert_contains(&lenient.stderr, complaint);
        let strict = files.usher("test . --strict");
        assert!(!strict.ok());
        assert_contains(&strict.stdout, complaint);
    }
}

#[test]
fn a_wrong_patch_is_shown_as_a_diff() {
    let files = suite(
        ADD_TEAM,
        "results: [{policy: add-team, rule: add, resources: [bad], patchedResources: want.yaml, result: pass}]",
    );
    files.write("want.yaml", BAD.replace("bad", "bad, labels: {team: nobody}"));
    files.usher("test . --strict").success();
    files.write("want.yaml", BAD.replace("bad", "bad, labels: {team: shop}"));
    let tested = files.usher("test .");
    assert!(!tested.ok());
    assert_contains(&tested.stdout, "  -    team: shop\n  +    team: nobody\n");
    files.write("want.yaml", GOOD);
    assert_contains(&files.usher("test .").stderr, "want.yaml does not hold v1/Pod/default/bad");
}

#[test]
fn the_older_form_of_a_test_is_read() {
    let files = suite(REQUIRE_TEAM, "");
    files.write(
        "old.yaml",
        "name: old\npolicies: [p.yaml]\nresources: [pods.yaml]
results: [{policy: require-team, rule: team, kind: Pod, resource: bad, namespace: default, status: fail}]",
    );
    assert_contains(&files.usher("test . -f old.yaml --strict").success(), "1 tests passed and 0");
}

#[test]
fn a_machine_format_is_one_document_for_all_tests() {
    let files = expecting("team", "good, bad", "pass");
    files.write("more/kyverno-test.yaml", "policies: [absent.yaml]\nresults: [{policy: p, result: pass}]");
    let rows: Json = serde_json::from_str(&files.usher("test . -o json").stdout).unwrap();
    let reasons: Vec<_> = rows.as_array().unwrap().iter().map(|row| &row["REASON"]).collect();
    assert_eq!(reasons, ["Ok", "Want pass, got fail", "Cannot run"]);
    assert_eq!(yaml::parse_one(&files.usher("test . -o yaml").stdout).unwrap(), rows);
    assert_eq!(files.usher("test . -o markdown --fail-only").stdout.lines().count(), 4);
    let junit = files.usher("test . -o junit");
    assert!(junit.stdout.starts_with("<?xml") && junit.stdout.ends_with("</testsuites>\n"));
    assert_contains(&junit.stdout, r#"<testsuites tests="3" failures="2">"#);
    assert_contains(&junit.stderr, "cannot read ./more/absent.yaml");
}

#[test]
fn the_selector_narrows_what_is_checked() {
    let files = expecting("team", "good, bad", "pass");
    assert_contains(&files.usher("test . -t policy=require-*,resource=go*").success(), "1 tests passed");
    assert_contains(&files.usher("test . -t rule=other").success(), "0 tests passed");
    assert_contains(&files.usher("test . -t name=good").failure(), "expected policy=, rule= or resource=");
}

#[test]
fn no_tests_is_a_failure_only_on_request() {
    let files = Files::new(&[]);
    files.usher("test .").success();
    assert_contains(&files.usher("test . --require-tests").failure(), "no tests found");
    assert_contains(&files.usher("test absent").failure(), "cannot read absent");
}

#[test]
fn tests_are_fetched_from_a_git_repository() {
    let Some(git) = program("git") else { return };
    let files = expecting("team", "good", "pass");
    for arguments in
        ["init -q -b trunk", "add .", "-c user.name=test -c user.email=test@example.com commit -qm tests"]
    {
        run(Command::new(&git).args(arguments.split(' ')).current_dir(files.path("")), "").success();
    }
    // Git itself turns the URL into the local path, so nothing leaves this machine.
    let url = "https://git.invalid/team/policies";
    let test = |branch| {
        let mut test = usher();
        test.args(["test", url, "--git-branch", branch]).env("GIT_ALLOW_PROTOCOL", "file");
        test.env("GIT_CONFIG_COUNT", "1").env("GIT_CONFIG_VALUE_0", url);
        run(test.env("GIT_CONFIG_KEY_0", format!("url.file://{}.insteadOf", files.path("").display())), "")
    };
    assert_contains(&test("trunk").success(), "1 tests passed");
    assert_contains(&test("absent").failure(), "cannot clone");
}

#[test]
fn checks_assert_on_the_results_that_they_pick() {
    let check = |name| {
        let picks = format!(
            "{{resource: {{metadata: {{name: {name}}}}}, policy: {{kind: ClusterPolicy}}, rule: {{name: team}}}}"
        );
        let asserts =
            "assert: {status: fail, \"(contains(message, 'name a team'))\": true}, error: {status: pass}";
        suite(REQUIRE_TEAM, &format!("checks: [{{match: {picks}, {asserts}}}]"))
            .usher("test . --strict")
            .stdout
    };
    assert_contains(&check("bad"), "2 tests passed and 0 tests failed");
    assert_contains(&check("good"), "0 tests passed and 2 tests failed");
    assert_contains(&check("absent"), "a check matches no result");
}
