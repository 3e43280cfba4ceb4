//! What Cosign's signatures are trusted by: TUF repositories and time-stamp authorities.

use std::sync::Arc;

use rcgen::{KeyPair, SigningKey};
use serde_json::{Value, json};

use super::pki::Pki;
use super::registry::{Registry, sha256};
use super::sigstore::{IN_TIME, ISSUER, Sigstore, base64};
use super::{FAIL, LOCAL, PASS, SIGNED, apply, by, image_policy, pod, verifying};
use crate::support::{Files, Response, assert_contains, mock, program};

/// A TUF repository with one target, whose one key has every role.
struct Repository {
    files: Arc<Files>,
    url: String,
}

fn canonical(json: &Value) -> String {
    let mut json = json.clone();
    json.sort_all_objects();
    json.to_string()
}

impl Repository {
    fn serve(trusted_root: &str, expires: &str) -> Self {
        let (files, key) = (Arc::new(Files::new(&[])), KeyPair::generate_for(&rcgen::PKCS_ED25519).unwrap());
        let public = json!({"keytype": "ed25519", "scheme": "ed25519", "keyval": {"public": hex::encode(key.public_key_raw())}});
        let id = hex::encode(sha256(canonical(&public)));
        let publish = |role: &str, mut signed: Value| {
            (signed["_type"], signed["version"]) = (role.into(), 1.into());
            (signed["spec_version"], signed["expires"]) = ("1.0.31".into(), expires.into());
            let signature =
                json!({"keyid": id, "sig": hex::encode(key.sign(canonical(&signed).as_bytes()).unwrap())});
            files.write(
                &format!("{role}.json"),
                json!({"signed": signed, "signatures": [signature]}).to_string(),
            );
        };
        let roles = ["root", "targets", "snapshot", "timestamp"]
            .map(|role| (role, json!({"keyids": [id], "threshold": 1})));
        publish(
            "root",
            json!({"consistent_snapshot": false, "keys": {&id: public}, "roles": Value::from_iter(roles)}),
        );
        let target =
            json!({"length": trusted_root.len(), "hashes": {"sha256": hex::encode(sha256(trusted_root))}});
        publish("targets", json!({"targets": {"trusted_root.json": target}}));
        publish("snapshot", json!({"meta": {"targets.json": {"version": 1}}}));
        publish("timestamp", json!({"meta": {"snapshot.json": {"version": 1}}}));
        files.write("targets/trusted_root.json", trusted_root);
        let served = files.clone();
        let port = mock(move |call| {
            std::fs::read(served.path(&call.path()[1..]))
                .map_or(Response::of(404, ""), |it| Response::of(200, it))
        });
        Self { files, url: format!("http://127.0.0.1:{port}") }
    }
}

#[test]
fn the_trusted_root_comes_from_a_tuf_mirror_that_proves_it() {
    let Some(registry) = Registry::start() else { return };
    let (sigstore, digest) = (Sigstore::new(), registry.push_image("app", "1", "app"));
    sigstore.sign_by_bundle(&registry, "app", &digest, IN_TIME);
    let (own, foreign) = (sigstore.trusted_root().to_string(), Sigstore::new().trusted_root().to_string());
    let (later, earlier) = ("2049-01-01T00:00:00Z", "2021-01-01T00:00:00Z");
    let [good, other, swapped, expired] =
        [(&own, later), (&foreign, later), (&foreign, later), (&own, earlier)]
            .map(|(root, expires)| Repository::serve(root, expires));
    swapped.files.write("targets/trusted_root.json", &own);
    let (pod, ctlog) = (pod("p", &registry.name("app:1")), json!({"ignoreSCT": true}));
    for (mirror, root, expected) in [
        (&good, &good, PASS),
        (&other, &other, "no matching signatures"),
        (&good, &other, "the TUF repository"),
        (&swapped, &swapped, "the TUF repository"),
        (&expired, &expired, "expired"),
    ] {
        let (file, verdict) = (root.files.path("root.json"), if expected == PASS { PASS } else { FAIL });
        let keyless = json!({"subject": "ci@*", "issuer": ISSUER, "rekor": {"url": "https://log.invalid"}, "ctlog": ctlog});
        let classic = verifying("p", json!({"attestors": by(&json!({"keyless": keyless}))}));
        let flags = format!("{LOCAL} --tuf-mirror {} --tuf-root {}", mirror.url, file.display());
        let said = apply(&registry.files, &classic, &pod, &flags);
        assert!(said.contains(expected) && said.contains(verdict), "no {expected:?} in {said}");

        let tuf = json!({"mirror": mirror.url, "root": {"data": base64(root.files.read("root.json"))}});
        let keyless = json!({"identities": [{"subject": "ci@*", "issuer": ISSUER}]});
        let cosign = json!({"keyless": keyless, "ctlog": {"insecureIgnoreSCT": true}, "tuf": tuf});
        assert_contains(&apply(&registry.files, &image_policy("p", &cosign, SIGNED), &pod, LOCAL), verdict);
    }
}

#[test]
fn a_time_stamp_must_come_from_the_authority_that_the_policy_names() {
    let (Some(registry), Some(_)) = (Registry::start(), program("openssl")) else { return };
    let (public, stamper) = (registry.key_pair("ci"), Pki::new());
    let url = stamper.serve_time_stamps();
    ["tag", "bundle"].iter().for_each(|tag| drop(registry.push_image("app", tag, tag)));
    registry.sign("ci.key", "app:tag", &format!("--new-bundle-format=false --timestamp-server-url {url}"));
    // `cosign sign` stamps no bundle without a signing configuration.
    registry.files.write("scan.json", "{}");
    registry.attest(
        "ci.key",
        "app:bundle",
        &format!("--predicate scan.json --type https://example.com/scan --timestamp-server-url {url}"),
    );
    for tag in ["tag", "bundle"] {
        for (chain, expected) in [(stamper.pem(), PASS), (Pki::new().pem(), "the time stamp's authority")] {
            let keys = json!({"publicKeys": public, "rekor": {"ignoreTlog": true}, "ctlog": {"tsaCertChain": chain}});
            let policy = verifying("p", json!({"attestors": by(&json!({"keys": keys}))}));
            assert_contains(
                &apply(&registry.files, &policy, &pod("p", &registry.name(&format!("app:{tag}"))), LOCAL),
                expected,
            );
        }
    }
}
