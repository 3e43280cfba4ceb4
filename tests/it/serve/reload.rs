//! Changing policies and certificates while serving.

use std::os::unix::fs::symlink;
use std::path::Path;

use super::*;
use crate::support::{assert_contains, wait_for, wait_until};

/// Updates a folder as the kubelet updates a volume: its files are links through `..data`, which is swapped.
fn publish(volume: &Path, version: usize, files: &[(&str, String)]) {
    let folder = format!("..{version}");
    std::fs::create_dir_all(volume.join(&folder)).unwrap();
    for (name, text) in files {
        std::fs::write(volume.join(&folder).join(name), text).unwrap();
        if version == 0 {
            symlink(format!("..data/{name}"), volume.join(name)).unwrap();
        }
    }
    symlink(&folder, volume.join("..next")).unwrap();
    std::fs::rename(volume.join("..next"), volume.join("..data")).unwrap();
}

fn publish_policies(files: &Files, version: usize) {
    let policy = |name| denying(name, &format!("version-{version}."));
    publish(&files.path("policies"), version, &[("a.yaml", policy("a")), ("b.yaml", policy("b"))]);
}

fn publish_certificate(files: &Files, authority: &Authority, version: usize) {
    let names = ["127.0.0.1".to_owned(), format!("version-{version}.example")];
    let identity = authority.sign(&rcgen::CertificateParams::new(names).unwrap());
    publish(&files.path("tls"), version, &[("tls.crt", identity.certificate), ("tls.key", identity.key)]);
}

/// The version that both policies state.
fn version_of(answer: &crate::support::Response) -> usize {
    let answer = answer.success();
    let stated = message(&answer["response"]).split("version-").skip(1);
    let versions: Vec<usize> = stated.map(|rest| rest.split('.').next().unwrap().parse().unwrap()).collect();
    assert_eq!(versions, [versions[0]; 2], "an answer mixes two sets of policies");
    versions[0]
}

#[test]
fn a_thousand_policy_swaps_and_ten_certificate_swaps_fail_no_request() {
    const SWAPS: usize = 1000;
    let (files, authority) = (Files::new(&[]), Authority::generate());
    publish_policies(&files, 0);
    publish_certificate(&files, &authority, 0);
    let webhook = Webhook::start_in(files, authority, &["--reload-interval=1ms", "--log-level=warn"]);
    let (client, body) = (webhook.client(), review("pod-minimal"));
    let load = |requests_a_connection: usize| {
        let (client, body) = (client.clone(), body.clone());
        std::thread::spawn(move || {
            let (mut answered, mut version) = (0, 0);
            while version < SWAPS {
                let mut connection = client.connect().unwrap();
                for _ in 0..requests_a_connection {
                    version = version_of(&connection.post("/validate", &body).unwrap());
                    answered += 1;
                }
                // Leaves the other tests some of the machine.
                std::thread::sleep(std::time::Duration::from_millis(10));
            }
            answered
        })
    };
    let loads = [load(1), load(30)];
    let mut connection = client.connect().unwrap();
    for version in 1..=SWAPS {
        publish_policies(&webhook.files, version);
        wait_until("the policies", || version_of(&connection.post("/validate", &body).unwrap()) == version);
        if version % 100 == 0 {
            publish_certificate(&webhook.files, &webhook.authority, version);
            let expecting = client.clone().with_server_name(&format!("version-{version}.example"));
            wait_for("the certificate", || expecting.connect());
        }
    }
    let answered: usize = loads.into_iter().map(|load| load.join().unwrap()).sum();
    assert!(answered > SWAPS);
    assert_eq!(webhook.metric("kyverno_policy_changes_total", &[("policy_change_type", "update")]), 2000.0);
    assert_eq!(webhook.metric("usher_reloads_total", &[("result", "failure")]), 0.0);
}

#[test]
fn a_broken_edit_keeps_the_last_good_policies() {
    let webhook = Webhook::start(NO_ESCALATION, &["--reload-interval=20ms"]);
    let loaded = || webhook.metric("usher_last_reload_successful", &[("source", "policies")]) == 1.0;
    let allows = || webhook.ask("/validate", review("pod-violating"))["allowed"] == true;
    let replace = |text: String| {
        webhook.files.write("next", text);
        std::fs::rename(webhook.files.path("next"), webhook.files.path("policies/policies.yaml")).unwrap();
    };
    replace(NO_ESCALATION.replace("pattern", "patern"));
    assert_contains(&webhook.wait_for_log("the last good version"), "policies.yaml:12");
    wait_until("the failure to show", || !loaded());
    assert!(!allows() && webhook.is_ready());

    replace(NO_ESCALATION.replace("Enforce", "Audit"));
    wait_until("the repair to load", loaded);
    assert!(allows());
    assert_eq!(webhook.metric("usher_reloads_total", &[("source", "policies"), ("result", "failure")]), 1.0);
}

#[test]
fn a_key_that_does_not_fit_keeps_the_last_good_certificate() {
    let webhook = Webhook::start(NO_ESCALATION, &["--reload-interval=20ms"]);
    webhook.files.write("tls/tls.key", webhook.authority.issue().key);
    webhook.wait_for_log("the key does not belong to the certificate");
    assert_eq!(webhook.client().get("/health/readiness").status, 200);
}

#[test]
fn a_binding_and_its_parameter_may_change_in_files_of_their_own() {
    let document = |kind: &str, spec: Value| {
        let api_version = "admissionregistration.k8s.io/v1";
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "p"}, "spec": spec}).to_string()
    };
    let policy = json!({
        "paramKind": {"apiVersion": "v1", "kind": "ConfigMap"},
        "matchConstraints": {"resourceRules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}]},
        "validations": [{"expression": "false", "messageExpression": "params.data.word"}],
    });
    let binding = json!({"policyName": "p", "paramRef": {"name": "words"}});
    let param = |word| {
        format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: words}}, data: {{word: {word}}}}}")
    };
    let files = Files::new(&[
        ("policies/policy.yaml", &document("ValidatingAdmissionPolicy", policy)),
        ("policies/binding.yaml", &document("ValidatingAdmissionPolicyBinding", binding)),
        ("policies/param.yaml", &param("first")),
    ]);
    let webhook = Webhook::start_in(files, Authority::generate(), &["--reload-interval=10ms"]);
    let denial = || message(&webhook.ask("/validate", review("pod-minimal"))).to_owned();
    assert_eq!(denial(), "Policy p failed: first");
    webhook.files.write("policies/param.yaml", param("second"));
    wait_for("the new parameter", || Some(denial()).filter(|it| it.ends_with("second")).ok_or("unchanged"));
}
