//! Each mutation runs once for a request, however usher's policies are spread over webhooks.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::support::{
    Authority, Files, Installation, POLICIES, Usher, cel_addition, cel_policy, cluster_policy, usher,
    wait_until,
};

const ARGUMENTS: &str = "/spec/containers/0/args/-";

/// A ClusterPolicy that appends its name to the arguments of a Pod.
fn appending(name: &str, configuration: Value) -> Value {
    let patch = json!([{"op": "add", "path": ARGUMENTS, "value": name}]).to_string();
    let mut policy = cluster_policy(name, "Pod", json!({"mutate": {"patchesJson6902": patch}}));
    policy["spec"]["webhookConfiguration"] = configuration;
    policy
}

fn cel_appending(name: &str, failure_policy: &str) -> Value {
    let mutations = cel_addition(ARGUMENTS, &format!("'{name}'"));
    cel_policy(
        "MutatingPolicy",
        name,
        "pods",
        json!({"mutations": mutations, "failurePolicy": failure_policy}),
    )
}

fn provided(expression: &str) -> Value {
    json!({"matchConditions": [{"name": "own", "expression": expression}]})
}

fn admitted(cluster: &Installation, name: &str) -> Value {
    let spec = json!({"containers": [{"name": "app", "image": "app:1", "args": ["run"]}]});
    let pod = json!({"metadata": {"name": name}, "spec": spec});
    cluster.post("/api/v1/namespaces/default/pods?dryRun=All", &pod).success()["spec"].take()
}

/// The policies that ran on a Pod, in order.
fn runs(cluster: &Installation, name: &str) -> String {
    let spec = admitted(cluster, name);
    let arguments = spec["containers"][0]["args"].as_array().unwrap().iter().skip(1);
    arguments.map(|it| it.as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn policies_of_every_family_and_failure_policy_run_once() {
    let Some(cluster) = Installation::prepare() else { return };
    let _usher = cluster.serve(&[]);
    cluster.install_all(&[appending("b", json!({})), cel_appending("x", "Fail")]);
    assert_eq!(runs(&cluster, "pod"), "x b");

    cluster.install_all(&[appending("c", json!({"failurePolicy": "Ignore"})), cel_appending("y", "Ignore")]);
    assert_eq!(runs(&cluster, "pod"), "x y b c");

    // Without `b`, the webhook of a policy with conditions is the first that the API server considers.
    cluster.delete(&format!("{POLICIES}/b")).success();
    cluster.install_all(&[appending("named", provided("request.name == 'named'"))]);
    assert_eq!(runs(&cluster, "pod"), "x y c");
    assert_eq!(runs(&cluster, "named"), "x y c named");

    // Its own patch makes this one's condition false.
    cluster.install_all(&[appending("a", provided("!('a' in object.spec.containers[0].args)"))]);
    assert_eq!(runs(&cluster, "pod"), "x y a c");
    assert_eq!(runs(&cluster, "named"), "x y a c named");
}

#[test]
fn no_request_misses_or_repeats_a_mutation_while_its_policy_changes_webhooks() {
    let Some(cluster) = Installation::prepare() else { return };
    let _usher = cluster.serve(&[]);
    cluster.install_all(&[
        appending("moving", json!({})),
        appending("staying", json!({"failurePolicy": "Ignore"})),
    ]);
    let mut requests = 0;
    let edit = || {
        let edits = [
            json!({"failurePolicy": "Ignore"}),
            json!({"failurePolicy": "Fail"}),
            provided("true"),
            json!(null),
        ];
        for configuration in edits {
            let patch = json!({"spec": {"webhookConfiguration": configuration}});
            cluster.patch(&format!("{POLICIES}/moving"), &patch).success();
            cluster.wait_for_policy("moving", "True");
        }
    };
    std::thread::scope(|scope| {
        let editor = scope.spawn(edit);
        while !editor.is_finished() {
            assert_eq!(runs(&cluster, "pod"), "moving staying");
            requests += 1;
        }
    });
    assert!(requests > 0);
}

/// Registers a webhook after usher's that appends `foreign`. A second usher plays its part.
fn foreign_webhook(cluster: &Installation) -> (Usher, Files) {
    let (files, authority) =
        (Files::new(&[("policy.json", &appending("foreign", json!({})).to_string())]), Authority::generate());
    authority.issue().write(&files.path("tls"));
    let flags = ["serve", "--policies=policy.json", "--tls-cert=tls/tls.crt", "--tls-key=tls/tls.key"];
    let server = Usher::start(usher().args(flags).current_dir(files.path("")));
    let url = format!("https://127.0.0.1:{}/mutate", server.port);
    let webhook = json!({
        "name": "foreign.example.com",
        "clientConfig": {"url": url, "caBundle": STANDARD.encode(authority.pem())},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    });
    let configuration = json!({"metadata": {"name": "zz-foreign"}, "webhooks": [webhook]});
    cluster
        .post("/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations", &configuration)
        .success();
    wait_until("the foreign webhook", || runs(cluster, "pod").contains("foreign"));
    (server, files)
}

#[test]
fn after_another_webhook_only_the_policies_that_ask_for_it_run_again() {
    let Some(cluster) = Installation::prepare() else { return };
    let _usher = cluster.serve(&[]);
    let mutations = cel_addition("/spec/hostname", "'saw-' + object.spec.containers[0].args.join('-')");
    let spec = json!({"mutations": mutations, "reinvocationPolicy": "IfNeeded"});
    cluster
        .install_all(&[cel_appending("never", "Fail"), cel_policy("MutatingPolicy", "again", "pods", spec)]);
    assert_eq!(admitted(&cluster, "pod")["hostname"], "saw-run-never");

    let _foreign = foreign_webhook(&cluster);
    wait_until("the second run", || admitted(&cluster, "pod")["hostname"] == "saw-run-never-foreign");
    assert_eq!(runs(&cluster, "pod"), "never foreign");

    // As in Kyverno, a ClusterPolicy always asks for it.
    cluster.install_all(&[appending("classic", json!({}))]);
    assert_eq!(runs(&cluster, "pod"), "never classic foreign classic");
}
