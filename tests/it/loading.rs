//! Loading policies from files: what is found, what is refused, and how the refusal reads.

use std::fs;
use std::path::Path;

use usher::policy::{self, Definition, Loaded, PolicySet, Source, files};

use crate::support::{Files, assert_contains, shared};

const POLICY: &str = "\
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: require-team
spec:
  rules:
  - name: team
    match:
      any:
      - resources:
          kinds: [Pod]
    validate:
      failureAction: Enforce
      message: A team is required.
      pattern:
        metadata:
          labels:
            team: '?*'
";

fn load(text: &str) -> Result<PolicySet, String> {
    PolicySet::from_sources(&[Source::new("policy.yaml", text)]).map_err(|errors| errors.render(false))
}

#[test]
fn a_misspelt_field_is_shown_with_its_line_and_the_near_name() {
    let expected = "\
error: spec.rules[0].validate.patern: unknown field `patern`
  --> policy.yaml:17:7
   |
17 |       patern:
   |       ^^^^^^
   |
   = help: did you mean `pattern`?";
    assert_eq!(load(&format!("# é\n---\n{}", POLICY.replace("pattern", "patern"))).unwrap_err(), expected);
}

#[test]
fn a_fault_in_a_list_item_is_found_in_the_text() {
    let item = POLICY.replace("Enforce", "Block").replace('\n', "\n  ");
    let error = load(&format!("apiVersion: v1\nkind: List\nitems:\n- {item}")).unwrap_err();
    assert!(error.contains("policy.yaml:16:24") && error.contains("Enforce"), "{error}");
}

#[test]
fn a_lowercase_or_plural_kind_warns() {
    for kind in ["pod", "Pods"] {
        let set = load(&POLICY.replace("[Pod]", &format!("[{kind}]"))).unwrap();
        let warning = set.warnings().next().unwrap().to_string();
        assert!(
            warning.starts_with("policy.yaml:11: ") && warning.ends_with("(did you mean `Pod`?)"),
            "{warning}"
        );
    }
    assert_eq!(load(POLICY).unwrap().warnings().count(), 0);
}

#[test]
fn a_policy_is_never_passed_over() {
    let config_map = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";
    for (text, cause) in [
        (String::new(), "holds no policy"),
        (config_map.to_owned(), "holds no policy"),
        (format!("{POLICY}{config_map}"), "`---` missing"),
        (POLICY.replace("ClusterPolicy", "ClusterPolcy"), "did you mean `ClusterPolicy`"),
        (POLICY.replace("ClusterPolicy", "FuturePolicy"), "does not support FuturePolicy"),
        (POLICY.replace("kyverno.io/v1", "kyverno.io/v9"), "use kyverno.io/v1"),
        (POLICY.replace("kyverno.io/v1", "kyveno.io/v1"), "use kyverno.io/v1"),
        (POLICY.replace("kind: ClusterPolicy\n", ""), "missing field `kind`"),
    ] {
        let error = load(&text).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
    assert!(policy::load(["no-such-file.yaml"]).unwrap_err().to_string().contains("no-such-file.yaml"));
}

#[test]
fn a_folder_is_read_once_and_may_hold_other_things() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    fs::create_dir(path("..data")).unwrap();
    fs::write(path("..data/policy.yaml"), POLICY).unwrap();
    std::os::unix::fs::symlink("..data/policy.yaml", path("policy.yaml")).unwrap();
    std::os::unix::fs::symlink(".", path("loop")).unwrap();
    fs::write(path("values.yml"), "replicas: 2").unwrap();
    fs::write(path("README.md"), "a: b: c").unwrap();
    let set = policy::load([folder.path()]).unwrap();
    assert_eq!((set.items.len(), set.others.len()), (1, 1));
}

#[test]
fn an_object_from_the_cluster_loads_with_what_the_server_adds() {
    let mut json = load(POLICY).unwrap().items.remove(0).json;
    json["status"] = serde_json::json!({"conditions": []});
    json["metadata"]["managedFields"] = serde_json::json!([{"manager": "kubectl"}]);
    json["metadata"]["annotations"] = serde_json::Value::Null;
    json["metadata"]["generation"] = 3.into();
    assert_eq!(Loaded::from_json(json).unwrap().definition.metadata().generation, Some(3));
}

/// The folders of scenarios and suites that hold a policy which Kyverno refuses, or part of one.
const MEANT_TO_FAIL: &[&str] = &[
    "-invalid/",
    "use-generate-existing-on-policy-update",
    "policy-bad.yaml",
    "cloneList/policy-fail-",
    "/policy-validation/",
    "/background-match-",
    "/background-vars-",
];

#[test]
fn the_classic_policies_of_the_corpus_load() {
    let Some(corpus) = shared("corpus") else { return };
    let is_meant_to_fail = |path: &Path| MEANT_TO_FAIL.iter().any(|it| path.to_string_lossy().contains(it));
    let (mut loaded, mut refused) = (0, Vec::new());
    for path in files::list(&corpus).unwrap().into_iter().filter(|path| !is_meant_to_fail(path)) {
        let source = files::read_file(&path).unwrap();
        // Scenarios fill in `($…)` before they apply a file.
        if !source.text.contains("apiVersion: kyverno.io/") || source.text.contains("($") {
            continue;
        }
        for document in source.documents().unwrap() {
            let is_classic = matches!(document.kind(), "ClusterPolicy" | "Policy" | "PolicyException");
            let is_whole =
                ["/spec/rules", "/spec/exceptions"].iter().any(|it| document.json.pointer(it).is_some());
            if is_classic && is_whole && Definition::is_meant(&document.json) {
                Loaded::new(document).map_or_else(|error| refused.push(error.to_string()), |_| loaded += 1);
            }
        }
    }
    assert!(refused.is_empty(), "{}", refused.join("\n"));
    assert!(loaded > 800, "only {loaded} policies were found");
}

#[test]
fn a_resource_that_no_policy_can_match_is_warned_of() {
    for (resource, cause) in [
        ("{apiVersion: v1, kind: POD, metadata: {name: a}}", "did you mean `Pod`?"),
        ("{apiVersion: v1, kind: Pod., metadata: {name: a}}", "did you mean `Pod`?"),
        ("{apiVersion: v1, kind: Ｐｏｄ, metadata: {name: a}}", "ASCII"),
        ("", "resource.yaml holds no resource"),
    ] {
        let files = Files::new(&[("policy.yaml", POLICY), ("resource.yaml", resource)]);
        assert_contains(&files.usher("apply policy.yaml -r resource.yaml").stderr, cause);
    }
}
