//! `usher convert`: what it writes, what it leaves, and that its comparison can fail.

use std::fs;

use serde_json::{Value, json};

use crate::support::{ControlPlane, Files, assert_contains, items, repository, shared};

const POLICIES: &str = include_str!("../convert/policies.yaml");

fn fixtures() -> Files {
    let files = Files::new(&[]);
    for entry in fs::read_dir(repository("tests/convert")).unwrap().map(Result::unwrap) {
        files.write(&format!("old/{}", entry.file_name().display()), fs::read(entry.path()).unwrap());
    }
    files
}

/// The document of `POLICIES` that has this name.
fn policy(name: &str) -> &'static str {
    POLICIES.split("---\n").find(|it| it.contains(&format!("name: {name}"))).unwrap()
}

fn with_rule(rule: &str) -> String {
    let header = "apiVersion: kyverno.io/v1\nkind: ClusterPolicy\nmetadata: {name: p}\nspec:\n  background: false\n  rules:";
    format!(
        "{header}\n  - name: r\n    match: {{any: [{{resources: {{kinds: [ConfigMap], operations: [CREATE]}}}}]}}\n    {rule}\n"
    )
}

fn for_kinds(kinds: &str, rule: &str) -> String {
    with_rule(rule).replace("[ConfigMap]", kinds)
}

/// The converted policies and the report.
fn conversion_of(policy: &str) -> (String, String) {
    let finished = Files::new(&[]).usher_with_input("convert - --derive 300", policy);
    assert_eq!(finished.code, Some(0), "{finished:#?}");
    (finished.stdout, finished.stderr)
}

#[test]
fn every_kind_is_converted_with_its_messages_and_its_tests() {
    let files = fixtures();
    let report = files.usher("convert old -o new --derive 600").success();
    for line in [
        "ValidatingPolicy safe-pods-no-privileges",
        "ValidatingPolicy safe-pods-small-enforce",
        "ValidatingPolicy safe-pods-small-audit",
        "PolicyException debuggers",
        "NamespacedValidatingPolicy served",
        "MutatingPolicy defaults",
        "GeneratingPolicy equip-settings",
        "DeletingPolicy idle",
        "5 of 5 policies converted",
    ] {
        assert_contains(&report, line);
    }
    assert_contains(&files.read("new/policies.yaml"), "policies.kyverno.io/severity: high");
    assert_contains(&files.usher("test new").success(), "6 tests passed and 0 tests failed");
    let applied = files.usher("apply new/policies.yaml -r old/resources.yaml").stdout;
    assert_contains(&applied, r#"Pods mustn't be "privileged" \ or run as root."#);
    assert_contains(&applied, "big asks for too much memory.");

    let before = files.read("new/policies.yaml");
    assert_contains(&files.usher("convert old -o new").failure(), "is no empty folder");
    assert_eq!(files.read("new/policies.yaml"), before);
}

#[test]
fn a_planted_mistake_is_caught_with_the_smallest_object_that_shows_it() {
    for (name, right, wrong, shown) in [
        ("safe-pods", "runAsUser > 999", "runAsUser >= 999", "runAsUser: 999"),
        ("safe-pods", "- pods/ephemeralcontainers\n", "- podtemplates\n", "subResource: ephemeralcontainers"),
        ("safe-pods", "variables.violatedBefore", "false", "operation: UPDATE"),
        ("served", ".exists(port,", ".all(port,", "ports:"),
        ("defaults", "value: 'none'", "value: 'nobody'", "example.com/team: nobody"),
        ("equip", "'robot-'", "'robot'", "name: robotci"),
        ("idle", "replicas < 1", "replicas < 2", "replicas: 1"),
    ] {
        let files = Files::new(&[("old.yaml", policy(name))]);
        let converted = files.usher("convert old.yaml --derive 300").success();
        assert_contains(&converted, right);
        files.write("new.yaml", converted.replace(right, wrong));
        let compared = files.usher("convert old.yaml --compare new.yaml");
        assert_eq!(compared.code, Some(2), "{wrong}: {compared:#?}");
        assert_contains(&compared.stdout, "differs: ");
        assert_contains(&compared.stdout, shown);
        if shown == "runAsUser: 999" {
            assert!(
                !compared.stdout.contains("privileged:") && !compared.stdout.contains("limits:"),
                "{}",
                compared.stdout
            );
            files.write("new.yaml", converted);
            assert_contains(
                &files.usher("convert old.yaml --compare new.yaml --derive 300").success(),
                "same: ",
            );
        }
    }
}

#[test]
fn what_has_no_exact_form_is_left_and_nothing_of_it_is_written() {
    for (rule, reason) in [
        (
            "mutate: {patchStrategicMerge: {data: {id: \"{{ random('[a-z]{8}') }}\"}}}",
            "the function `random`",
        ),
        ("validate: {pattern: {data: {a: '{{ request.object.data.b }}'}}}", "operators of its own"),
        ("validate: {assert: {object: {data: {a: b}}}}", "`assert`"),
    ] {
        let left = Files::new(&[]).usher_with_input("convert - --derive 50", &with_rule(rule));
        assert_eq!((left.code, &*left.stdout), (Some(2), ""), "{left:#?}");
        assert_contains(&left.stderr, "left: ClusterPolicy p\n  rule r: ");
        assert_contains(&left.stderr, reason);
    }
    let files = fixtures();
    assert_contains(&files.usher("convert old/resources.yaml").failure(), "hold no ClusterPolicy");
}

#[test]
fn the_fields_of_every_matched_version_are_known() {
    let rule = "validate: {pattern: {spec: {behavior: {scaleDown: {stabilizationWindowSeconds: '>=300'}}}}}";
    for kinds in ["[HorizontalPodAutoscaler]", "[autoscaling/v2/HorizontalPodAutoscaler]"] {
        let (_, report) = conversion_of(&for_kinds(kinds, rule));
        assert!(!report.contains("is taken to be"), "{report}");
    }
}

#[test]
fn a_field_that_only_one_of_the_kinds_has_shows_no_difference() {
    let key =
        "{{ request.object.spec.template.spec.hostNetwork || request.object.spec.hostNetwork || `false` }}";
    let condition = json!({"key": key, "operator": "Equals", "value": true});
    let validate = json!({"deny": {"conditions": {"any": [condition]}}});
    conversion_of(&for_kinds("[Pod, Deployment]", &format!("validate: {validate}")));
}

#[test]
fn a_mutation_stays_out_of_the_scan_if_its_policy_was() {
    let (policy, _) = conversion_of(&with_rule("mutate: {patchStrategicMerge: {data: {mode: safe}}}"));
    assert_contains(&policy, "background:\n      enabled: false");
}

#[test]
fn only_the_start_of_a_text_is_replaced_without_the_regex_library() {
    for (regex, with, needs_library) in [
        ("^[^/]+", "mirror", false),
        ("^([a-z.]+/)?(.*)$", "mirror/$2", false),
        ("^([a-z.]+/)?(.*)$", "$1/mirror", true),
        ("^a|b", "c", true),
        ("^a|^b(.*)$", "c$1", true),
    ] {
        let value = format!("{{{{ regex_replace_all('{regex}', request.object.metadata.name, '{with}') }}}}");
        let mutate = json!({"patchStrategicMerge": {"data": {"source": value}}});
        let (policy, _) = conversion_of(&with_rule(&format!("mutate: {mutate}")));
        assert_eq!(policy.contains("regex.replace"), needs_library, "{policy}");
    }
}

#[test]
fn a_test_gets_an_object_of_a_listed_kind_unless_that_changes_a_result() {
    let test = json!({
        "apiVersion": "cli.kyverno.io/v1alpha1",
        "kind": "Test",
        "metadata": {"name": "t"},
        "policies": ["p.yaml"],
        "resources": ["r.yaml"],
        "results": [{"policy": "p", "rule": "r", "kind": "ConfigMap", "resources": ["c"], "result": "fail"}],
    });
    for (path, has_placeholder) in [("/api/v1/namespaces/shop/services", true), ("/api/v1/services", false)] {
        let context = json!([{"name": "found", "apiCall": {"urlPath": path, "jmesPath": "length(items)"}}]);
        let condition = json!({"key": "{{ found }}", "operator": "LessThan", "value": 1});
        let validate = json!({"deny": {"conditions": {"any": [condition]}}});
        let files = Files::new(&[
            ("old/p.yaml", &with_rule(&format!("context: {context}\n    validate: {validate}"))),
            ("old/r.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: shop}}"),
            ("old/kyverno-test.yaml", &test.to_string()),
        ]);
        files.usher("convert old -o new --derive 0").success();
        assert_eq!(files.path("new/context.yaml").exists(), has_placeholder, "{path}");
        assert_contains(&files.usher("test new").success(), "1 tests passed and 0 tests failed");
    }
}

#[test]
fn a_test_names_the_namespace_that_its_policy_reads() {
    let results =
        json!([{"policy": "p", "rule": "r", "kind": "ConfigMap", "resources": ["c"], "result": "pass"}]);
    let test = json!({
        "apiVersion": "cli.kyverno.io/v1alpha1", "kind": "Test", "metadata": {"name": "t"},
        "policies": ["p.yaml"], "resources": ["r.yaml"], "results": results,
        "values": {"policies": [{"name": "p", "rules": [{"name": "r", "values": {"frozen": "no"}}]}]},
    });
    let call = json!({"urlPath": "/api/v1/namespaces/{{ request.namespace }}", "jmesPath": "metadata.labels.frozen || ''"});
    let validate = json!({"deny": {"conditions": {"any": [{"key": "{{ frozen }}", "operator": "Equals", "value": "yes"}]}}});
    let files = Files::new(&[
        (
            "old/p.yaml",
            &with_rule(&format!("context: [{{name: frozen, apiCall: {call}}}]\n    validate: {validate}")),
        ),
        ("old/r.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: shop}}"),
        ("old/kyverno-test.yaml", &test.to_string()),
    ]);
    files.usher("convert old -o new --derive 0").success();
    let converted = std::fs::read_to_string(files.path("new/kyverno-test.yaml")).unwrap();
    assert_contains(&converted, "namespaceSelector:\n  - name: shop\n");
    assert_contains(&files.usher("test new").success(), "1 tests passed and 0 tests failed");
}

#[test]
fn a_recording_shows_what_no_derived_object_does() {
    let old = with_rule("validate: {failureAction: Enforce, pattern: {data: {mode: safe}}}");
    let files = Files::new(&[("old.yaml", &old)]);
    let converted = files.usher("convert old.yaml --derive 100").success();
    files.write("new.yaml", converted.replace("== 'safe'", "== 'safe' && size(object.metadata.name) < 20"));
    files.usher("convert old.yaml --compare new.yaml --derive 100").success();
    let metadata = json!({"name": "settings-of-the-web-shop", "namespace": "shop", "labels": {"app": "web"}});
    let request = json!({
        "operation": "CREATE",
        "kind": {"group": "", "version": "v1", "kind": "ConfigMap"},
        "resource": {"group": "", "version": "v1", "resource": "configmaps"},
        "object": {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"mode": "safe", "more": "x"}},
    });
    files.write("day.jsonl", format!("{{\"usherRecording\":1}}\n{}\n", json!({ "request": request })));
    let report = files.usher("convert old.yaml --compare new.yaml --derive 100 --recording day.jsonl").stdout;
    assert_contains(&report, "(recorded)");
    assert_contains(&report, "settings-of-the-web-shop");
    assert!(!report.contains("labels") && !report.contains("more"), "{report}");
}

#[test]
fn native_policies_give_the_classic_verdicts_in_an_api_server() {
    let Some(plane) = ControlPlane::start().filter(ControlPlane::has_admission_policies) else { return };
    let files = Files::new(&[("old.yaml", policy("safe-pods"))]);
    plane.kubectl(&["create", "namespace", "shop"]).success();
    plane.kubectl(&["create", "serviceaccount", "default", "-n", "shop"]);
    let pods: Vec<Value> = usher::value::yaml::parse(include_str!("../convert/resources.yaml")).unwrap();
    assert_eq!(plane.post("/api/v1/namespaces/shop/pods", &pods[1]).status, 201);

    let converted = files.usher(&format!(
        "convert old.yaml --to native --derive 100 --cluster --kubeconfig {}",
        plane.kubeconfig().display()
    ));
    assert_contains(&converted.stderr, "1 from the cluster");
    plane.apply(&converted.success()).success();
    let verdict = |pod: &Value| plane.post("/api/v1/namespaces/shop/pods?dryRun=All", pod);
    crate::support::wait_until("the policies", || [2, 3].iter().all(|&at| verdict(&pods[at]).status == 422));
    assert_eq!(verdict(&pods[0]).status, 201);
    assert_contains(verdict(&pods[2]).json()["message"].as_str().unwrap(), "Pods mustn't be");
    assert_contains(&verdict(&pods[3]).text(), "big asks for too much memory.");
    // The Pod broke the rule before, so it may still be changed.
    assert_eq!(
        plane.patch("/api/v1/namespaces/shop/pods/root", &json!({"metadata": {"labels": {"a": "b"}}})).status,
        200
    );
    let stored = plane.get("/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies").json();
    assert_eq!(items(&stored["items"]).count(), 3);
}

/// `tests/convert-library` measures the whole library. These folders have a little of everything.
#[test]
fn the_librarys_policies_convert_and_pass_their_converted_tests() {
    let Some(library) = shared("corpus/policies") else { return };
    let folders = ["best-practices", "pod-security/restricted", "pod-security/subrule", "psa", "velero-cel"];
    let folders = folders.map(|it| library.join(it).display().to_string()).join(" ");
    let files = Files::new(&[]);
    files.usher(&format!("convert {folders} -o new --derive 100")).success();
    assert_contains(&files.usher("test new --require-tests").success(), " 0 tests failed");
}
