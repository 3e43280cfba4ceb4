//! `validate.manifests`.

use std::io::Write;

use flate2::write::GzEncoder;
use rcgen::KeyPair;
use serde_json::{Value, json};

use super::registry::Registry;
use super::sigstore::{IN_TIME, ISSUER, Sigstore, base64, sign};
use super::{FAIL, LOCAL, PASS, apply, by, key};
use crate::support::{Files, Installation, assert_contains, cluster_policy, is_denial};

fn packed(text: &str) -> String {
    let mut packed = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(text.as_bytes()).unwrap();
    base64(packed.finish().unwrap())
}

fn config_map() -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "app"}, "data": {"a": "1"}})
}

fn signed(mut object: Value, signer: &KeyPair) -> Value {
    let text = object.to_string();
    object["metadata"]["annotations"]["cosign.sigstore.dev/message"] = packed(&text).into();
    object["metadata"]["annotations"]["cosign.sigstore.dev/signature"] = sign(signer, &text).into();
    object
}

fn policy(kind: &str, manifests: Value) -> Value {
    cluster_policy("p", kind, json!({"validate": {"manifests": manifests}}))
}

#[test]
fn a_manifest_must_be_what_was_signed() {
    let (files, signer) = (Files::new(&[]), KeyPair::generate().unwrap());
    let manifests =
        json!({"attestors": by(&key(&signer.public_key_pem())), "ignoreFields": [{"fields": ["data.free"]}]});
    let mut policy = policy("ConfigMap", manifests);
    assert_contains(&apply(&files, &policy, &config_map(), ""), "message not found");

    let mut object = signed(config_map(), &signer);
    object["data"]["free"] = "anything".into();
    assert_contains(&apply(&files, &policy, &object, ""), PASS);
    object["data"]["b"] = "2".into();
    assert_contains(&apply(&files, &policy, &object, ""), "diff found at data.b");
    object["metadata"]["annotations"]["cosign.sigstore.dev/signature"] = sign(&signer, "other").into();
    policy["spec"]["failurePolicy"] = "Ignore".into();
    assert_contains(&apply(&files, &policy, &object, ""), "pass: 0, fail: 1");
}

#[test]
fn only_what_the_cluster_itself_adds_to_a_signed_pod_is_passed_over() {
    let Some(cluster) = Installation::prepare() else { return };
    let (_usher, signer) = (cluster.serve(&[]), KeyPair::generate().unwrap());
    let spec = json!({
        "containers": [{"name": "app", "image": "app", "volumeMounts": [{"name": "own", "mountPath": "/own"}]}],
        "volumes": [{"name": "own", "configMap": {"name": "own"}}],
    });
    let pod = signed(
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "app"}, "spec": spec}),
        &signer,
    );
    cluster.enforce(&policy("Pod", json!({"attestors": by(&key(&signer.public_key_pem()))})));
    let create = |pod: &Value| cluster.post("/api/v1/namespaces/default/pods?dryRun=All", pod);
    create(&pod).success();
    let secret = json!({"name": "kube-api-access-x", "projected": {"sources": [{"secret": {"name": "db"}}]}});
    for (path, value) in [
        ("/spec/volumes/0/configMap/name", json!("other")),
        ("/spec/volumes/-", secret),
        ("/spec/containers/0/volumeMounts/0/mountPath", json!("/etc")),
        ("/spec/tolerations", json!([{"operator": "Exists"}])),
    ] {
        let (mut changed, patch) = (pod.clone(), json!([{"op": "add", "path": path, "value": value}]));
        json_patch::patch(&mut changed, &serde_json::from_value::<json_patch::Patch>(patch).unwrap())
            .unwrap();
        assert!(is_denial(&create(&changed)), "{path}");
    }
}

#[test]
fn an_attestor_may_demand_annotations_that_were_signed() {
    let (files, signer, mut approved) = (Files::new(&[]), KeyPair::generate().unwrap(), config_map());
    let mut attestor = key(&signer.public_key_pem());
    attestor["annotations"] = json!({"stage": "prod"});
    approved["metadata"]["annotations"] = attestor["annotations"].clone();
    let mut added_later = signed(config_map(), &signer);
    added_later["metadata"]["annotations"]["stage"] = "prod".into();
    let policy = policy("ConfigMap", json!({"attestors": by(&attestor)}));
    assert_contains(&apply(&files, &policy, &signed(approved, &signer), ""), PASS);
    assert_contains(&apply(&files, &policy, &added_later, ""), FAIL);
}

#[test]
fn a_manifest_may_be_signed_without_a_key() {
    let (files, sigstore) = (Files::new(&[]), Sigstore::new());
    files.write("root.json", sigstore.trusted_root().to_string());
    let mut object = signed(config_map(), &sigstore.key);
    let annotations = &mut object["metadata"]["annotations"];
    let signature = annotations["cosign.sigstore.dev/signature"].as_str().unwrap();
    let entry = sigstore.entry_of(&config_map().to_string(), signature, IN_TIME);
    annotations["cosign.sigstore.dev/certificate"] = packed(&sigstore.certificate).into();
    annotations["cosign.sigstore.dev/bundle"] = packed(&entry.to_string()).into();
    for (subject, expected) in [("ci@shop.example", PASS), ("cd@shop.example", "subject mismatch")] {
        let rekor = json!({"url": "https://log.invalid"});
        let keyless =
            json!({"subject": subject, "issuer": ISSUER, "rekor": rekor, "ctlog": {"ignoreSCT": true}});
        let policy = policy("ConfigMap", json!({"attestors": by(&json!({"keyless": keyless}))}));
        assert_contains(&apply(&files, &policy, &object, "--trusted-root root.json"), expected);
    }
}

#[test]
fn signed_manifests_may_lie_in_a_registry() {
    let Some(registry) = Registry::start() else { return };
    let layer = registry.push_blob("yaml", "application/x-yaml", config_map().to_string().as_bytes());
    for tag in ["signed", "unsigned"] {
        registry.push_manifest(
            "yaml",
            Some(tag),
            &registry.manifest_of("yaml", tag, std::slice::from_ref(&layer)),
        );
    }
    let (attestors, mut changed) = (by(&key(&registry.key_pair("ci"))), config_map());
    registry.sign("ci.key", "yaml:signed", "");
    changed["data"]["a"] = "2".into();
    for (image, object, expected) in [
        ("yaml:signed", config_map(), PASS),
        ("yaml:signed", changed, "diff found at data.a"),
        ("yaml:unsigned", config_map(), "no signatures found"),
    ] {
        let policy = policy("ConfigMap", json!({"attestors": attestors, "repository": registry.name(image)}));
        assert_contains(&apply(&registry.files, &policy, &object, LOCAL), expected);
    }
}

#[test]
fn a_dry_run_accounts_for_the_clusters_defaults() {
    let Some(cluster) = Installation::prepare() else { return };
    let (_usher, signer) = (cluster.serve(&[]), KeyPair::generate().unwrap());
    let path = "/api/v1/namespaces/default/secrets";
    let secret =
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "app"}, "stringData": {"a": "1"}});
    let (mut secret, attestors) = (signed(secret, &signer), by(&key(&signer.public_key_pem())));
    cluster.enforce(&policy(
        "Secret",
        json!({"attestors": attestors, "dryRun": {"enable": true, "namespace": "default"}}),
    ));
    cluster.post(&format!("{path}?dryRun=All"), &secret).success();
    secret["stringData"]["a"] = "2".into();
    assert!(is_denial(&cluster.post(path, &secret)));
}
