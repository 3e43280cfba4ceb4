//! Image rules in `usher apply`.

use serde_json::{Value, json};

use super::registry::{LOGIN, Registry};
use super::sigstore::{IN_TIME, ISSUER, Sigstore};
use super::{FAIL, LOCAL, PASS, SIGNED, apply, by, cel_key, image_policy, key, pod, verifying};
use crate::support::{Files, Response, assert_contains, cluster_policy, mock};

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

    let mut by_cel =
        image_policy("p", &json!({"key": {}}), "getImageData(i).config.config.Labels.name == 'shop'");
    assert_contains(
        &apply(&registry.files, &by_cel, &pod("p", &plain), &format!("--registry {LOCAL}")),
        FAIL,
    );
    by_cel["spec"]["validationConfigurations"] = json!({"required": false});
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
fn signatures_may_have_a_tag_prefix_and_subjects_an_expression() {
    let Some(registry) = Registry::start() else { return };
    let (sigstore, digest) = (Sigstore::new(), registry.push_image("app", "1", "app"));
    sigstore.sign_by_tag(&registry, "app", &digest, IN_TIME);
    let judge = |cosign: &Value, image: &str| {
        apply(&registry.files, &image_policy("p", cosign, SIGNED), &pod("p", &registry.name(image)), LOCAL)
    };
    for (subject, expected) in [("'^ci@' + 'shop'", PASS), ("'^cd@'", FAIL), ("''", FAIL)] {
        let keyless = json!({"identities": [{"issuer": ISSUER, "subjectExpression": subject}]});
        let root = json!({"value": sigstore.trusted_root().to_string()});
        let cosign = json!({"keyless": keyless, "ctlog": {"insecureIgnoreSCT": true}, "trustedRoot": root});
        assert_contains(&judge(&cosign, "app:1"), expected);
    }

    let (public, digest) = (registry.key_pair("ci"), registry.push_image("app", "2", "prefixed"));
    registry.sign("ci.key", "app:2", "--new-bundle-format=false --attachment-tag-prefix prod-");
    let mut cosign = cel_key(&json!({"data": public}));
    assert_contains(&judge(&cosign, &format!("app@{digest}")), FAIL);
    cosign["source"] = json!({"tagPrefix": "prod-"});
    assert_contains(&judge(&cosign, &format!("app@{digest}")), PASS);
}

#[test]
fn referrers_are_read_to_the_last_page_and_their_outage_spoils_no_other_signature() {
    let Some(registry) = Registry::start() else { return };
    let sigstore = Sigstore::new();
    let [paged, ..] = ["paged", "broken"].map(|repository| registry.push_image(repository, "1", "app"));
    sigstore.sign_by_bundle(&registry, "paged", &paged, IN_TIME);
    let public = registry.key_pair("ci");
    registry.files.write("scan.json", "{}");
    registry.attest(
        "ci.key",
        "broken:1",
        "--new-bundle-format=false --type https://example.com/scan --predicate scan.json",
    );
    registry.push_image("broken", "unsigned", "unsigned");
    let (relay, index) = (registry.relay(), format!("/v2/paged/manifests/{}", paged.replace(':', "-")));
    let listed = relay(&index);
    let port = mock(move |call| match call.path().split('/').collect::<Vec<_>>()[2..] {
        ["broken", "referrers", _] => Response::of(503, ""),
        ["paged", "referrers", _] if call.field("page").is_empty() => {
            Response::of_json(json!({"manifests": []}))
                .with("link", format!("<{}?page=2>; rel=\"next\"", call.path()))
        }
        ["paged", "referrers", _] => Response::of_json(listed.json()),
        _ if call.path() == index => Response::of(404, ""),
        _ => relay(&call.target),
    });
    let judge = |verification: &Value, image: &str| {
        let pod = pod("p", &format!("127.0.0.1:{port}/{image}"));
        apply(&registry.files, &verifying("p", verification.clone()), &pod, LOCAL)
    };
    assert_contains(&judge(&json!({"attestors": by(&key(&sigstore.key.public_key_pem()))}), "paged:1"), PASS);
    let attested =
        json!({"attestations": [{"type": "https://example.com/scan", "attestors": by(&key(&public))}]});
    assert_contains(&judge(&attested, "broken:1"), PASS);
    assert_contains(&judge(&attested, "broken:unsigned"), "503 Service Unavailable");
}

#[test]
fn a_deleted_or_huge_referrer_spoils_no_signature_and_is_no_outage() {
    let Some(registry) = Registry::start() else { return };
    let (sigstore, digest) = (Sigstore::new(), registry.push_image("app", "1", "app"));
    sigstore.sign_by_bundle(&registry, "app", &digest, IN_TIME);
    let tag = digest.replace(':', "-");
    let mut index = registry.relay()(&format!("/v2/app/manifests/{tag}")).json();
    let mut huge =
        registry.push_blob("app", "application/vnd.dev.sigstore.bundle.v0.3+json", &vec![0; 17 << 20]);
    let policy = verifying("p", json!({"attestors": by(&key(&sigstore.key.public_key_pem()))}));
    for (size, expected) in [(17 << 20, PASS), (1, FAIL)] {
        huge["size"] = size.into();
        let listed = registry.push_manifest(
            "app",
            None,
            &registry.manifest_of("app", "", std::slice::from_ref(&huge)),
        );
        index["manifests"]
            .as_array_mut()
            .unwrap()
            .extend([listed, json!({"digest": super::registry::digest("deleted")})]);
        let (relay, index, tag) = (registry.relay(), index.clone(), tag.clone());
        let port = mock(move |call| {
            if call.path().ends_with(&tag) { Response::of_json(index.clone()) } else { relay(&call.target) }
        });
        assert_contains(
            &apply(&registry.files, &policy, &pod("p", &format!("127.0.0.1:{port}/app:1")), LOCAL),
            expected,
        );
    }
}

#[test]
fn what_usher_does_not_know_is_refused_at_load_by_name() {
    let keys = |keys: Value| verifying("p", json!({"attestors": by(&json!({"keys": keys}))}));
    for (policy, name) in [
        (keys(json!({"kms": "pkcs11://key"})), "keys at `pkcs11://`"),
        (
            image_policy("p", &json!({"key": {"data": "x", "hashAlgorithm": "md5"}}), "true"),
            "signatures with md5",
        ),
        (image_policy("p", &json!({"key": {"kms": "gitlab://key"}}), "true"), "keys at `gitlab://`"),
    ] {
        let said = apply(&Files::new(&[]), &policy, &pod("nobody", "app.invalid/app"), "");
        assert_contains(&said, &format!("usher does not support {name}"));
    }
}
