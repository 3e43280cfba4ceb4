//! Signatures that the real `notation` has made.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use rcgen::{CertificateParams, CrlDistributionPoint, KeyPair};
use serde_json::{Value, json};

use super::pki::{self, Pki};
use super::registry::{INDEX, Registry};
use super::{FAIL, LOCAL, PASS, SIGNED, apply, by, image_policy, pod, verifying};
use crate::support::{Identity, assert_contains, free_port, program};

const SCAN: &str = "application/vnd.example.scan";

struct World {
    registry: Registry,
    notation: PathBuf,
    pki: Pki,
}

impl World {
    fn new() -> Option<Self> {
        program("openssl")?;
        Some(Self { notation: program("notation")?, registry: Registry::start()?, pki: Pki::new() })
    }

    fn issue(&self, params: &CertificateParams) -> Identity {
        self.pki.issue(params, &KeyPair::generate().unwrap())
    }

    /// Signs a new image, and gives its digest.
    fn publish(&self, tag: &str, signer: &Identity, flags: &str) -> String {
        let digest = self.registry.push_image("app", tag, tag);
        self.sign(&digest, signer, flags);
        digest
    }

    fn sign(&self, digest: &str, signer: &Identity, flags: &str) {
        let (certificate, key) = signer.write(&self.registry.files.path("signer"));
        let keys =
            json!({"default": "ci", "keys": [{"name": "ci", "keyPath": key, "certPath": certificate}]});
        self.registry.files.write(".config/notation/signingkeys.json", keys.to_string());
        let image = self.registry.name(&format!("app@{digest}"));
        self.registry.tool(&self.notation, &format!("sign --insecure-registry {flags} {image}")).success();
    }

    fn notation_accepts(&self, tag: &str) -> bool {
        let policy = json!({
            "name": "all", "registryScopes": ["*"], "signatureVerification": {"level": "strict"},
            "trustStores": ["ca:own"], "trustedIdentities": ["*"],
        });
        let files = &self.registry.files;
        files.write(
            ".config/notation/trustpolicy.json",
            json!({"version": "1.0", "trustPolicies": [policy]}).to_string(),
        );
        files.write(".config/notation/truststore/x509/ca/own/root.crt", self.pki.pem());
        let image = self.registry.name(&format!("app:{tag}"));
        self.registry.tool(&self.notation, &format!("verify --insecure-registry {image}")).ok()
    }

    fn apply(&self, policy: &Value, tag: &str) -> String {
        apply(&self.registry.files, policy, &pod("p", &self.registry.name(&format!("app:{tag}"))), LOCAL)
    }

    fn cel_policy(&self, time_stampers: &str, expression: &str) -> Value {
        let mut policy = image_policy("p", &Value::Null, expression);
        let notary = json!({"certs": {"value": self.pki.pem()}, "tsaCerts": {"value": time_stampers}});
        policy["spec"]["attestors"] = json!([{"name": "ci", "notary": notary}]);
        policy["spec"]["attestations"] = json!([{"name": "scan", "referrer": {"type": SCAN}}]);
        policy
    }

    /// Both families must agree. Only `verifyImages` gives the reason.
    #[track_caller]
    fn expect(&self, tag: &str, time_stampers: &str, expected: &str) {
        let attestor =
            json!({"certificates": {"cert": self.pki.pem(), "ctlog": {"tsaCertChain": time_stampers}}});
        let said = self.apply(&verifying("p", json!({"type": "Notary", "attestors": by(&attestor)})), tag);
        let verdict = if expected == PASS { PASS } else { FAIL };
        assert!(said.contains(expected) && said.contains(verdict), "{tag}: no {expected:?} in {said}");
        assert_contains(&self.apply(&self.cel_policy(time_stampers, SIGNED), tag), verdict);
    }

    /// Attaches scans to the image, as `oras attach` does, and gives their descriptors.
    fn attach(&self, image: &str, critical: &[u8]) -> Vec<Value> {
        let registry = &self.registry;
        let scans = critical.iter().map(|count| {
            let layer = registry.push_blob(
                "app",
                "application/json",
                json!({"critical": count}).to_string().as_bytes(),
            );
            let mut manifest = registry.manifest_of("app", "", &[layer]);
            (manifest["artifactType"], manifest["subject"]) = (SCAN.into(), json!({"digest": image}));
            let mut descriptor = registry.push_manifest("app", None, &manifest);
            descriptor["artifactType"] = SCAN.into();
            descriptor
        });
        let scans: Vec<_> = scans.collect();
        self.list(image, &scans);
        scans
    }

    fn list(&self, image: &str, referrers: &[Value]) {
        let index = json!({"schemaVersion": 2, "mediaType": INDEX, "manifests": referrers});
        self.registry.push_manifest("app", Some(&image.replace(':', "-")), &index);
    }
}

#[test]
fn signatures_count_where_notation_accepts_them() {
    let Some(world) = World::new() else { return };
    let mut cases = Vec::new();
    for (name, algorithm) in [
        ("rsa", &rcgen::PKCS_RSA_SHA256),
        ("p256", &rcgen::PKCS_ECDSA_P256_SHA256),
        ("p384", &rcgen::PKCS_ECDSA_P384_SHA384),
        ("p521", &rcgen::PKCS_ECDSA_P521_SHA512),
    ] {
        let signer = world.pki.issue(&pki::signer(), &KeyPair::generate_for(algorithm).unwrap());
        for format in ["jws", "cose"] {
            world.publish(&format!("{name}-{format}"), &signer, &format!("--signature-format {format}"));
            cases.push((format!("{name}-{format}"), PASS));
        }
    }
    let (own, stranger) =
        (world.issue(&pki::signer()), Pki::new().issue(&pki::signer(), &KeyPair::generate().unwrap()));
    for format in ["jws", "cose"] {
        let (tag, flag) = (|name: &str| format!("{name}-{format}"), format!("--signature-format {format}"));
        world.publish(&tag("expired"), &own, &format!("{flag} --expiry 1s"));
        world.publish(&tag("stranger"), &stranger, &flag);
        let signed = world.publish(&tag("signed"), &own, &flag);
        for (name, forges) in [("copied", false), ("tampered", true)] {
            world.registry.copy_signatures(
                "app",
                &signed,
                &world.registry.push_image("app", &tag(name), &tag(name)),
                forges,
            );
        }
        cases.extend([
            (tag("stranger"), "not trusted"),
            (tag("copied"), "for another image"),
            (tag("tampered"), "invalid signature"),
            (tag("expired"), "the signature expired"),
        ]);
    }
    world.registry.push_image("app", "unsigned", "unsigned");
    cases.push(("unsigned".into(), "no signatures found"));
    std::thread::sleep(Duration::from_secs(1));
    for (tag, expected) in cases {
        assert_eq!(world.notation_accepts(&tag), expected == PASS, "{tag}");
        world.expect(&tag, "", expected);
    }
}

#[test]
fn a_time_stamp_outlasts_the_certificate() {
    let Some(world) = World::new() else { return };
    let (stamper, other) = (Pki::new(), Pki::new());
    world.registry.files.write("tsa.crt", stamper.pem());
    let stamped = format!("--timestamp-url {} --timestamp-root-cert tsa.crt", stamper.serve_time_stamps());
    let expiry = SystemTime::now() + Duration::from_secs(10);
    let signer = world.issue(&pki::expiring_at(expiry));
    world.publish("jws", &signer, &stamped);
    world.publish("cose", &signer, &format!("{stamped} --signature-format cose"));
    world.publish("plain", &signer, "");
    std::thread::sleep(expiry.duration_since(SystemTime::now()).unwrap_or_default() + Duration::from_secs(1));
    for tag in ["jws", "cose"] {
        world.expect(tag, &stamper.pem(), PASS);
        world.expect(tag, &other.pem(), "the time stamp's authority");
        world.expect(tag, "", "expired on");
    }
    world.expect("plain", &stamper.pem(), "has no time stamp");
}

#[test]
fn a_revoked_certificate_signs_nothing() {
    let Some(world) = World::new() else { return };
    let (list, responder) = (world.pki.serve_crl(0x22), world.pki.serve_ocsp(0x21, 0x22));
    let publish = |tag: &str, serial: u64, list: Option<&str>, responder: Option<&str>| {
        let mut params = pki::signer();
        params.serial_number = Some(serial.into());
        params
            .crl_distribution_points
            .extend(list.map(|url| CrlDistributionPoint { uris: vec![url.into()] }));
        params.custom_extensions.extend(responder.map(pki::responder_at));
        world.publish(tag, &world.issue(&params), "");
    };
    for (serial, expected) in [(0x21, PASS), (0x22, "is revoked")] {
        publish(&format!("crl-{serial}"), serial, Some(&list), None);
        publish(&format!("ocsp-{serial}"), serial, None, Some(&responder));
        ["crl", "ocsp"].iter().for_each(|source| world.expect(&format!("{source}-{serial}"), "", expected));
    }
    publish("foreign", 0x21, Some(&Pki::new().serve_crl(0x22)), None);
    publish("down", 0x21, None, Some(&format!("http://127.0.0.1:{}/", free_port())));
    for tag in ["foreign", "down"] {
        let said = world.apply(&world.cel_policy("", SIGNED), tag);
        assert!(said.contains("cannot tell whether") && said.contains("error: 1"), "{said}");
    }
}

#[test]
fn the_newest_signed_referrer_of_the_image_is_its_attestation() {
    let Some(world) = World::new() else { return };
    let signer = world.issue(&pki::signer());
    let publish = |tag: &str, critical: &[u8], signed: usize| {
        let scans = world.attach(&world.registry.push_image("app", tag, tag), critical);
        scans[..signed].iter().for_each(|scan| world.sign(scan["digest"].as_str().unwrap(), &signer, ""));
        scans
    };
    let clean = publish("clean", &[0], 1);
    publish("fixed", &[3, 0], 2);
    publish("worse", &[0, 3], 2);
    publish("whitewashed", &[3, 0], 1);
    publish("unsigned", &[0], 0);
    world.list(&world.registry.push_image("app", "borrowed", "borrowed"), &clean);

    let conditions = json!([{"all": [{"key": "{{ critical }}", "operator": "Equals", "value": 0}]}]);
    let attestors = by(&json!({"certificates": {"cert": world.pki.pem()}}));
    let attestations = json!([{"type": SCAN, "attestors": attestors, "conditions": conditions}]);
    let expression = "verifyAttestationSignatures(i, attestations.scan, [attestors.ci]) > 0 \
                      && extractPayload(i, attestations.scan).critical == 0";
    for policy in [
        verifying("p", json!({"type": "Notary", "attestations": attestations})),
        world.cel_policy("", expression),
    ] {
        for tag in ["clean", "fixed", "worse", "whitewashed", "unsigned", "borrowed"] {
            assert_contains(
                &world.apply(&policy, tag),
                if matches!(tag, "clean" | "fixed") { PASS } else { FAIL },
            );
        }
    }
}
