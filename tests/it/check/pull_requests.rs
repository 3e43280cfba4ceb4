//! SARIF, JUnit and GitHub's annotations, and the action that prints them.

use std::process::Command;

use serde_json::{Value, json};
use usher::value::yaml;

use crate::support::{Files, assert_contains, cluster_policy, items, repository, require_label, run};

const POLICIES: &str = r#"
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: classic}
spec:
  rules:
  - name: pattern
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate: {pattern: {spec: {containers: [{image: "!*:latest"}]}}}
  - name: label
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate: {pattern: {metadata: {labels: {example.com/tier: back}}}}
  - name: each
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate:
      foreach:
      - list: request.object.spec.containers
        deny: {conditions: {any: [{key: "{{ element.imagePullPolicy || '' }}", operator: Equals, value: Never}]}}
  - name: standard
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate: {podSecurity: {level: baseline, version: latest}}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: cel}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  variables: [{name: account, expression: "object.spec.?serviceAccountName.orValue('')"}]
  validations: [{expression: "variables.account != 'root'"}]
"#;

/// A comment names the rule that its line breaks.
const MANIFESTS: &str = "
apiVersion: v1
kind: Service
metadata: {name: web}
---
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Pod
  metadata:
    name: bare
    labels: # classic/label
      app: bare
  spec:
    containers:
    - name: app
      image: app:latest # classic/pattern
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    template:
      metadata:
        labels:
          example.com/tier: front # classic/autogen-label
      spec:
        serviceAccountName: root # cel
        containers:
        - {name: app, image: 'app:1'}
        - name: agent
          image: agent:latest # classic/autogen-pattern
          imagePullPolicy: Never # classic/autogen-each
          securityContext:
            privileged: true # classic/autogen-standard
";

fn files() -> Files {
    Files::new(&[("p.yaml", POLICIES), ("my apps/web.yaml", MANIFESTS), ("none/notes.txt", "")])
}

#[test]
fn each_violation_has_the_file_and_the_line_of_its_field() {
    let files = files();
    files.write("apps/wéb #1.yaml", MANIFESTS);
    let finished = files.usher("apply p.yaml -r ./apps --output-format sarif");
    let log: Value = serde_json::from_str(&finished.stdout).unwrap();
    let describe = |result: &Value| {
        let place = &result["locations"][0]["physicalLocation"];
        assert_eq!(place["artifactLocation"]["uri"], "apps/w%C3%A9b%20%231.yaml");
        (
            place["region"]["startLine"].as_u64().unwrap() as usize,
            result["ruleId"].as_str().unwrap().to_owned(),
        )
    };
    let mut found: Vec<_> = items(&log["runs"][0]["results"]).map(describe).collect();
    found.sort();
    assert_eq!((found, finished.code), (super::planted(MANIFESTS), Some(1)));

    let junit = files.usher("apply p.yaml -r apps --output-format junit").stdout;
    assert_contains(&junit, r#"<testsuites tests="10" failures="7">"#);
    assert_contains(
        &junit,
        r#"classname="cel" name="default/Deployment/web" file="apps/wéb #1.yaml" line="28">"#,
    );
}

#[test]
fn a_violation_keeps_its_line_when_a_mutation_moves_its_container() {
    let pod = "apiVersion: v1
kind: Pod
metadata: {name: web, labels: {example.com/tier: back}}
spec:
  containers:
  - name: app
    image: app:latest
    imagePullPolicy: Never
  - name: agent
    image: agent:1
";
    let containers = json!([{"name": "sidecar", "image": "sidecar:1"}, {"name": "app", "tty": true}]);
    let patch = json!({"mutate": {"patchStrategicMerge": {"spec": {"containers": containers}}}});
    let files = files();
    files.write("pod.yaml", pod);
    files.write("sidecar.json", cluster_policy("sidecar", "Pod", patch).to_string());
    let output = files.usher("apply p.yaml sidecar.json -r pod.yaml --output-format github").stdout;
    assert_contains(&output, "failed at path /spec/containers/1/image/");
    assert_contains(&output, "line=7,col=5,endColumn=9,title=classic/pattern::");
    assert_contains(&output, "line=8,col=5,endColumn=19,title=classic/each::");
}

#[test]
fn a_file_is_named_by_its_real_path_from_the_root() {
    let files = files();
    files.write("apps/shop/web.yaml", MANIFESTS);
    for path in ["none/../apps/shop", "apps/./shop", "apps//shop/web.yaml"] {
        let output = files.usher(&format!("apply p.yaml -r {path} --output-format github")).stdout;
        assert_eq!(output.matches("::error file=apps/shop/web.yaml,").count(), 7, "{output}");
    }
}

#[test]
fn a_users_text_stays_text() {
    let message = "<b>50% & [a](b)\n::error::forged\u{1b}";
    let policy = cluster_policy("p", "Service", json!({"validate": {"message": message, "deny": {}}}));
    let files = Files::new(&[("p.json", &policy.to_string()), ("r/a,b:c.yaml", MANIFESTS)]);
    let output = |format: &str| files.usher(&format!("apply p.json -r r --output-format {format}")).stdout;
    assert_eq!(
        output("github"),
        "::error file=r/a%2Cb%3Ac.yaml,line=4,col=12,endColumn=15,title=p/rule::default/Service/web: \
         <b>50%25 & [a](b)%0A::error::forged\\u{1b}\n"
    );
    assert_contains(&output("junit"), "&lt;b&gt;50% &amp; [a](b)\n::error::forged\\u{1b}</failure>");
    assert_contains(&output("sarif"), r"[a\\](b)");
}

#[test]
fn a_broken_file_puts_no_workflow_command_on_standard_error() {
    let mut policy = require_label("team", "Pod");
    policy["spec"]["a\n::stop-commands::b ##[error]c"] = json!(1);
    let files = files();
    files.write("policy.json", policy.to_string());
    files.write("resource.yaml", "a: b: c ##[error]d\n");
    for inputs in ["policy.json -r none", "p.yaml -r resource.yaml"] {
        let stderr = files.usher(&format!("apply {inputs} --output-format github")).stderr;
        assert!(stderr.lines().all(|line| line.starts_with("error: ")), "{stderr}");
        assert!(stderr.contains(":1: ") && !stderr.contains("##["), "{stderr}");
    }
}

#[test]
fn an_empty_or_broken_input_is_a_failure_in_every_format() {
    let files = files();
    files.write("empty.yaml", "# nothing was rendered\n");
    files.write("broken.yaml", require_label("team", "Pod").to_string().replace("pattern", "patern"));
    for input in ["none", "empty.yaml", "-"] {
        assert_contains(
            &files.usher(&format!("apply p.yaml -r {input}")).failure(),
            "the files hold no resource",
        );
        files.usher(&format!("apply p.yaml -r {input} --allow-empty")).success();
    }
    assert_contains(&files.usher("apply p.yaml -r none --output-format junit").stdout, r#"failures="1""#);
    for command in ["apply broken.yaml -r none", "check broken.yaml"] {
        let finished = files.usher(&format!("{command} --output-format github"));
        assert!(
            !finished.ok() && finished.stdout.starts_with("::error file=broken.yaml,line=1,"),
            "{finished:#?}"
        );
    }
}

#[test]
fn the_action_annotates_writes_sarif_and_fails() {
    let action = yaml::parse_one(&std::fs::read_to_string(repository("action.yml")).unwrap()).unwrap();
    let (script, files) = (items(&action["runs"]["steps"]).last().unwrap()["run"].as_str().unwrap(), files());
    let with_resources = |resources: &str| {
        let mut bash = Command::new("bash");
        bash.args(["-eo", "pipefail", "-c", script]).current_dir(files.path(""));
        bash.envs([("BINARY", env!("CARGO_BIN_EXE_usher")), ("POLICIES", "p.yaml\n"), ("SARIF", "out")]);
        run(bash.env("RESOURCES", resources), "")
    };
    with_resources("").success();
    let finished = with_resources("my apps\n");
    assert_eq!(
        (finished.code, finished.stdout.matches("::error file=my apps/web.yaml,").count()),
        (Some(1), 7)
    );
    assert_contains(&files.read("out/apply.sarif"), "my%20apps/web.yaml");
    assert_contains(&files.read("out/check.sarif"), r#""results": []"#);
}
