//! Variables that load, but that have no usable value when a rule runs.

use crate::support::{Files, assert_contains};

fn apply(context: &str, key: &str, flags: &str) -> String {
    let policy = format!(
        "{{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {{name: p}}, spec: {{background: false, rules: [
          {{name: r, match: {{resources: {{kinds: [Pod]}}}}, context: [{context}],
            validate: {{deny: {{conditions: [{{key: '{key}', operator: Equals, value: other}}]}}}}}}]}}}}"
    );
    let files = Files::new(&[
        ("policy.yaml", &policy),
        ("pod.yaml", "{apiVersion: v1, kind: Pod, metadata: {name: a, finalizers: [request.operation]}}"),
        ("user.yaml", "userInfo: {username: someone}"),
    ]);
    files.usher(&format!("apply policy.yaml -r pod.yaml{flags}")).stdout
}

#[test]
fn a_jmes_path_in_braces_must_yield_an_expression() {
    let context = |path: &str| {
        format!("{{name: v, variable: {{jmesPath: '{{{{ request.object.metadata.{path} }}}}'}}}}")
    };
    assert_contains(&apply(&context("finalizers"), "{{ v }}", ""), "error: 1");
    assert_contains(&apply(&context("finalizers[0]"), "{{ v }}", ""), "pass: 1");
}

#[test]
fn without_a_user_there_is_no_service_account_name() {
    assert_contains(&apply("", "{{ serviceAccountName }}", ""), "error: 1");
    assert_contains(&apply("", "{{ serviceAccountName }}", " --userinfo user.yaml"), "pass: 1");
}
