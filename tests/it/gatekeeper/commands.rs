//! `usher test`, `apply`, `explain` and `serve` with Gatekeeper's files.

use serde_json::json;

use super::{example, labels_constraint, object, pod, rego, review};
use crate::support::{Authority, Client, Files, Usher, assert_contains, run, shared, usher, wait_until};

fn examples() -> Files {
    let files = Files::new(&[]);
    for name in ["template", "constraint", "pod", "suite"] {
        files.write(&format!("{name}.yaml"), example(name));
    }
    files
}

#[test]
fn the_librarys_suites_pass_with_each_engine() {
    let Some(library) = shared("gatekeeper") else { return };
    for flags in [&[][..], &["--rego"]] {
        let out = run(usher().arg("test").arg(&library).args(flags), "").success();
        assert_eq!(out.lines().filter(|line| line.ends_with("suite.yaml )")).count(), 33);
        assert_contains(&out, "179 tests passed and 0 tests failed");
    }
}

#[test]
fn a_suite_is_found_and_fails_where_it_is_wrong() {
    let files = examples();
    for path in [".", "suite.yaml"] {
        assert_contains(&files.usher(&format!("test {path}")).success(), "1 tests passed and 0 tests failed");
    }
    for (right, wrong, reason) in [
        ("violations: 1", "violations: no", "want no violation(s) matching `team is missing`, got 1"),
        ("violations: 1", "violations: 2", "want 2 violation(s)"),
        ("team is missing", "app is missing", "the label team is missing"),
        ("violations: 1", "violation: 1", "did you mean `violations`?"),
        ("pod.yaml", "absent.yaml", "cannot read"),
        ("  cases:", "  invalid: true\n  cases:", "the constraint is valid"),
        ("tests:", "tests: [", "suite.yaml"),
    ] {
        files.write("suite.yaml", example("suite").replace(right, wrong));
        let finished = files.usher("test . --strict");
        assert_eq!(finished.code, Some(1), "{wrong}");
        assert_contains(&(finished.stdout + &finished.stderr), reason);
    }
    files.write("suite.yaml", example("suite").replace("  cases:", "  invalid: true\n  cases:"));
    files.write("constraint.yaml", labels_constraint("it", "{parameters: {labels: [1]}}"));
    files.usher("test .").success();
}

#[test]
fn apply_reports_violations_with_the_resources_as_the_inventory() {
    let files = examples();
    let found = files.usher("apply template.yaml constraint.yaml -r pod.yaml --policy-report");
    assert_eq!(found.code, Some(1));
    for part in ["source: gatekeeper", "policy: pods-have-owners", "message: the label team is missing"] {
        assert_contains(&found.stdout, part);
    }
    let body =
        r#"some name, _ in data.inventory.namespace.shop.v1.Pod; msg := concat(" ", ["beside", name])"#;
    files.write("beside.yaml", rego("Beside", body) + &object("constraints", "Beside", "it", "{}"));
    assert_contains(&files.usher("apply beside.yaml -r pod.yaml").stdout, "beside web");

    files.write("elsewhere.yaml", labels_constraint("it", "{match: {namespaces: [other]}}"));
    let explained = files.usher("explain template.yaml elsewhere.yaml -r pod.yaml").stdout;
    assert_contains(&explained, "the namespace is shop, and the rule is for other");
}

#[test]
fn serve_takes_up_a_changed_template_for_the_constraints_in_other_files() {
    let (files, authority) = (examples(), Authority::generate());
    files.write("constraint.yaml", labels_constraint("it", "{parameters: {}}"));
    authority.issue().write(&files.path("tls"));
    let flags = ["serve", "--policies=.", "--tls-cert=tls/tls.crt", "--tls-key=tls/tls.key"];
    let server = Usher::start(usher().args(flags).current_dir(files.path("")));
    let client = Client::https(server.port, &authority.pem());
    let answer = || client.post("/validate", review(&pod(&json!({})), &json!({}))).text();
    assert_contains(&answer(), "[it] the label team is missing");
    files.write("template.yaml", example("template").replace("default: [team]", "default: [owner]"));
    wait_until("the new default counts", || answer().contains("[it] the label owner is missing"));
}

#[test]
fn the_key_that_regorus_makes_special_to_serde_json_stays_a_key() {
    let mut resource = pod(&json!({}));
    resource["spec"] = json!({"$serde_json::private::RawValue": "1"});
    let keys =
        rego("Keys", "some msg, _ in input.review.object.spec") + &object("constraints", "Keys", "it", "{}");
    let files = Files::new(&[("keys.yaml", &keys), ("pod.json", &resource.to_string())]);
    assert_contains(&files.usher("apply keys.yaml -r pod.json").stdout, "$serde_json::private::RawValue");
}
