//! Image and manifest rules in `usher apply`.

use std::io::Write;

use flate2::write::GzEncoder;
use rcgen::KeyPair;
use serde_json::{Value, json};

use super::registry::{LOGIN, Registry};
use super::sigstore::{IN_TIME, ISSUER, Sigstore, base64, sign};
use super::{by, image_policy, key, pod, verifying};
use crate::support::{Files, assert_contains, cluster_policy, run, usher};

const PASS: &str = "pass: 1, fail: 0, warn: 0, error: 0";
const LOCAL: &str = "--allow-egress=127.0.0.1";

/// Both outputs, on one line.
fn apply(files: &Files, policy: &Value, resource: &Value, flags: &str) -> String {
    let mut resource = resource.clone();
    resource["metadata"]["name"] = "app".into();
    files.write("policy.json", policy.to_string());
    files.write("resource.json", resource.to_string());
    let mut command = usher();
    command.args(["apply", "policy.json", "-r", "resource.json"]).args(flags.split_whitespace());
    let finished = run(command.current_dir(files.path("")).env("DOCKER_CONFIG", files.path("")), "");
    (finished.stdout + &finished.stderr).split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn certificates_identities_and_logs_are_checked() {
    let Some(registry) = Registry::start() else { return };
    let (sigstore, stranger) = (Sigstore::new(), Sigstore::new());
    registry.files.write("root.json", sigstore.trusted_root().to_string());
    for (tag, time) in [("timely", IN_TIME), ("late", IN_TIME + 10_000_000)] {
        sigstore.sign_by_tag(&registry, "tags", &registry.push_image("tags", tag, tag), time);
        sigstore.sign_by_bundle(&registry, "bundles", &registry.push_image("bundles", tag, tag), time);
    }
    let keyless = |field: &str, value: Value| {
        let rekor = json!({"url": "https://log.invalid"});
        let mut keyless = json!({"subject": "*@shop.example", "issuer": ISSUER, "rekor": rekor, "ctlog": {"ignoreSCT": true}});
        keyless[field] = value;
        json!({"keyless": keyless})
    };
    let certified = |cert: &str, of: &Sigstore| json!({"certificates": {"cert": cert, "certChain": of.authority.pem(), "ctlog": {"ignoreSCT": true}}});
    let log = |of: &Sigstore| json!({"url": "https://log.invalid", "pubkey": of.log.public_key_pem()});
    let [own, foreign] = [&sigstore, &stranger].map(|it| it.key.public_key_pem());
    let either = json!({"attestor": {"count": 1, "entries": [key(&format!("{foreign}{own}"))]}});
    let cases = [
        (keyless("subjectRegExp", json!("^ci@")), "timely", PASS),
        (keyless("subjectRegExp", json!("^ci@")), "late", "expired"),
        (keyless("subjectRegExp", json!("^cd@")), "timely", "subject mismatch"),
        (keyless("subject", json!("*@bank.example")), "timely", "subject mismatch"),
        (keyless("issuer", json!("https://other.example")), "timely", "issuer mismatch"),
        (keyless("additionalExtensions", json!({"githubWorkflowRef": "main"})), "timely", "Ref mismatch"),
        (keyless("roots", stranger.authority.pem().into()), "timely", "chain"),
        (keyless("rekor", log(&sigstore)), "timely", PASS),
        (keyless("rekor", log(&stranger)), "timely", "no matching signatures"),
        (keyless("rekor", json!({"url": "https://log.invalid", "ignoreTlog": true})), "timely", "Expired"),
        (keyless("ctlog", json!({})), "timely", "no signed certificate timestamp"),
        (certified(&sigstore.certificate, &sigstore), "timely", PASS),
        (certified(&sigstore.certificate, &stranger), "timely", "not trusted"),
        (certified(&stranger.certificate, &stranger), "timely", "invalid signature"),
        (certified("", &sigstore), "timely", PASS),
        (key(&format!("{foreign}{own}")), "timely", "invalid signature"),
        (either, "timely", PASS),
    ];
    for (attestor, tag, expected) in cases {
        for repository in ["tags", "bundles"] {
            let policy = verifying("p", json!({"attestors": by(&attestor)}));
            let pod = pod("p", &registry.name(&format!("{repository}:{tag}")));
            let said = apply(&registry.files, &policy, &pod, &format!("{LOCAL} --trusted-root root.json"));
            assert!(said.contains(expected), "{repository}:{tag} by {attestor}: no {expected:?} in {said}");
            assert!(expected == PASS || said.contains("pass: 0, fail: 1"), "{said}");
        }
    }
}

#[test]
fn registries_are_reached_with_logins_and_private_authorities_but_only_through_the_gate() {
    let Some(registry) = Registry::start() else { return };
    let (digest, (_tls, tls_port)) = (registry.push_image("app", "1", "shop"), registry.with_tls());
    let reference = "{{ request.object.spec.containers[0].image }}";
    let context = json!([{"name": "data", "imageRegistry": {"reference": reference}}]);
    let message = "{{ data.configData.config.Labels.name }} is {{ data.resolvedImage }}";
    let policy =
        cluster_policy("p", "Pod", json!({"context": context, "validate": {"message": message, "deny": {}}}));
    let describe = |image: &str, flags: &str| {
        apply(&registry.files, &policy, &pod("p", image), &format!("--registry {flags}"))
    };
    let (plain, front) = (registry.name("app:1"), format!("127.0.0.1:{}", registry.front_port));
    assert_contains(&describe(&plain, LOCAL), &format!("shop is {}@{digest}", registry.name("app")));
    assert_contains(
        &describe(&format!("127.0.0.1:{tls_port}/app:1"), &format!("{LOCAL} --registry-ca ca.pem")),
        "shop is",
    );
    registry.files.write("config.json", json!({"auths": {&front: {"auth": LOGIN}}}).to_string());
    assert_contains(&describe(&format!("{front}/app:1"), LOCAL), "shop is");

    let verify = |image: &str, flags: &str| {
        apply(&registry.files, &verifying("p", json!({})), &pod("p", image), flags)
    };
    assert_contains(&verify(&plain, ""), "only with --allow-egress");
    assert_contains(&verify(&format!("127.0.0.1:{tls_port}/app:1"), LOCAL), "error: 1");
    assert_contains(&verify(&plain, LOCAL), "unverified image");

    let by_cel =
        image_policy("p", &json!({"key": {}}), "getImageData(i).config.config.Labels.name == 'shop'");
    assert_contains(
        &apply(&registry.files, &by_cel, &pod("p", &plain), &format!("--registry {LOCAL}")),
        PASS,
    );
}

#[test]
fn pinning_hides_no_image_from_a_pattern_and_required_asks_the_other_rules() {
    let Some(registry) = Registry::start() else { return };
    let (sigstore, unsigned) = (Sigstore::new(), registry.push_image("app", "v2", "unsigned"));
    sigstore.sign_by_tag(&registry, "app", &registry.push_image("app", "v1", "signed"), IN_TIME);
    registry.push_image("app", "other", "unsigned");
    let attestors = by(&key(&sigstore.key.public_key_pem()));
    let mut policy = verifying(
        "p",
        json!({"imageReferences": ["*:v?"], "skipImageReferences": ["*:v3"], "attestors": attestors}),
    );
    let judge =
        |policy: &Value, image: &str| apply(&registry.files, policy, &pod("p", &registry.name(image)), LOCAL);
    assert_contains(&judge(&policy, "app:v3"), "fail: 0, warn: 0, error: 0, skip: 1");
    assert_contains(&judge(&policy, &format!("app:v3@{unsigned}")), "no signatures found");

    let mut catch_all = verifying("p", json!({}))["spec"]["rules"][0].clone();
    catch_all["name"] = "all".into();
    policy["spec"]["rules"].as_array_mut().unwrap().insert(0, catch_all);
    assert_contains(&judge(&policy, "app:v1"), "pass: 2, fail: 0");
    assert_contains(&judge(&policy, "app:v2"), "no signatures found");
    assert_contains(&judge(&policy, "app:other"), "unverified image");
}

#[test]
fn a_manifest_must_be_what_was_signed() {
    let (files, signer) = (Files::new(&[]), KeyPair::generate().unwrap());
    let mut object =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "app"}, "data": {"a": "1"}});
    let manifests =
        json!({"attestors": by(&key(&signer.public_key_pem())), "ignoreFields": [{"fields": ["data.free"]}]});
    let mut policy = cluster_policy("p", "ConfigMap", json!({"validate": {"manifests": manifests}}));
    assert_contains(&apply(&files, &policy, &object, ""), "message not found");

    let (text, mut packed) = (object.to_string(), GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    packed.write_all(text.as_bytes()).unwrap();
    object["metadata"]["annotations"] = json!({
        "cosign.sigstore.dev/message": base64(packed.finish().unwrap()),
        "cosign.sigstore.dev/signature": sign(&signer, &text),
    });
    object["data"]["free"] = "anything".into();
    assert_contains(&apply(&files, &policy, &object, ""), PASS);
    object["data"]["b"] = "2".into();
    assert_contains(&apply(&files, &policy, &object, ""), "diff found at data.b");
    object["metadata"]["annotations"]["cosign.sigstore.dev/signature"] = sign(&signer, "other").into();
    policy["spec"]["failurePolicy"] = "Ignore".into();
    assert_contains(&apply(&files, &policy, &object, ""), "pass: 0, fail: 1");
}

#[test]
fn what_usher_lacks_is_refused_at_load_by_name() {
    let keys = |keys: Value| verifying("p", json!({"attestors": by(&json!({"keys": keys}))}));
    let notary = json!({"type": "Notary", "attestors": by(&json!({"certificates": {"cert": "x"}}))});
    for (policy, name) in [
        (verifying("p", notary), "Notary"),
        (keys(json!({"kms": "awskms:///key"})), "`kms`"),
        (keys(json!({"publicKeys": "hashivault://key"})), "KMS keys"),
        (keys(json!({"publicKeys": "x", "ctlog": {"tsaCertChain": "x"}})), "`tsaCertChain`"),
        (
            verifying("p", json!({"imageRegistryCredentials": {"providers": ["amazon"]}})),
            "the credential provider `amazon`",
        ),
        (image_policy("p", &json!({"key": {"kms": "gcpkms://key"}}), "true"), "`kms`"),
    ] {
        let said = apply(&Files::new(&[]), &policy, &pod("nobody", "app.invalid/app"), "");
        assert_contains(&said, &format!("usher does not support {name}"));
    }
}
