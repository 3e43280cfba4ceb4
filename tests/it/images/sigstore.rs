//! What Fulcio and Rekor would issue, from an authority and a log of the test's own.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rcgen::{
    CertificateParams, CustomExtension, ExtendedKeyUsagePurpose, KeyPair, PublicKeyData, SanType, SigningKey,
    date_time_ymd,
};
use serde_json::{Value, json};

use super::registry::{INDEX, Registry, sha256};
use crate::support::Authority;

pub const ISSUER: &str = "https://login.example";
const BUNDLE: &str = "application/vnd.dev.sigstore.bundle.v0.3+json";
const IN_TOTO: &str = "application/vnd.in-toto+json";

/// 2 January 2024, when the certificates were valid.
pub const IN_TIME: i64 = 1_704_153_600;

pub fn base64(content: impl AsRef<[u8]>) -> String {
    STANDARD.encode(content)
}

pub fn sign(key: &KeyPair, content: impl AsRef<[u8]>) -> String {
    base64(key.sign(content.as_ref()).unwrap())
}

fn hash(content: &str) -> Value {
    json!({"algorithm": "sha256", "value": hex::encode(sha256(content))})
}

fn der(pem: &str) -> String {
    pem.lines().filter(|line| !line.starts_with('-')).collect()
}

pub struct Sigstore {
    pub authority: Authority,
    pub log: KeyPair,
    pub certificate: String,
    pub key: KeyPair,
}

impl Sigstore {
    /// With a certificate for `ci@shop.example` that has long expired.
    pub fn new() -> Self {
        let mut params = CertificateParams::default();
        params.subject_alt_names = vec![SanType::Rfc822Name("ci@shop.example".try_into().unwrap())];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::CodeSigning];
        (params.not_before, params.not_after) = (date_time_ymd(2024, 1, 1), date_time_ymd(2024, 1, 3));
        let issuer = CustomExtension::from_oid_content(&[1, 3, 6, 1, 4, 1, 57264, 1, 1], ISSUER.into());
        params.custom_extensions = vec![issuer];
        let authority = Authority::generate();
        let [log, key] = [(); 2].map(|()| KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap());
        Self { certificate: authority.certify(&params, &key), authority, log, key }
    }

    fn log_id(&self) -> Vec<u8> {
        sha256(self.log.subject_public_key_info())
    }

    pub fn trusted_root(&self) -> Value {
        let key = json!({"rawBytes": base64(self.log.subject_public_key_info()), "keyDetails": "PKIX_ECDSA_P256_SHA_256"});
        let id = json!({"keyId": base64(self.log_id())});
        json!({
            "mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1",
            "tlogs": [{"baseUrl": "https://log.invalid", "hashAlgorithm": "SHA2_256", "publicKey": key, "logId": id}],
            "certificateAuthorities": [{"uri": "", "certChain": {"certificates": [{"rawBytes": der(&self.authority.pem())}]}}],
        })
    }

    /// The log's entry and its signature, as Cosign's older format holds them.
    fn promise(&self, body: &str, time: i64) -> Value {
        let id = hex::encode(self.log_id());
        let entry = json!({"body": base64(body), "integratedTime": time, "logID": id, "logIndex": 1});
        json!({"SignedEntryTimestamp": sign(&self.log, entry.to_string()), "Payload": entry})
    }

    /// The same for a signature of `payload`.
    pub fn entry_of(&self, payload: &str, signature: &str, time: i64) -> Value {
        let signed = json!({"content": signature, "publicKey": {"content": base64(&self.certificate)}});
        let spec = json!({"data": {"hash": hash(payload)}, "signature": signed});
        self.promise(&json!({"apiVersion": "0.0.1", "kind": "hashedrekord", "spec": spec}).to_string(), time)
    }

    /// Signs under the tag `.sig`, with the log's promise.
    pub fn sign_by_tag(&self, registry: &Registry, repository: &str, digest: &str, time: i64) {
        let payload = json!({"critical": {"image": {"docker-manifest-digest": digest}}}).to_string();
        let signature = sign(&self.key, &payload);
        let media_type = "application/vnd.dev.cosign.simplesigning.v1+json";
        let mut layer = registry.push_blob(repository, media_type, payload.as_bytes());
        layer["annotations"] = json!({
            "dev.cosignproject.cosign/signature": signature,
            "dev.sigstore.cosign/certificate": self.certificate,
            "dev.sigstore.cosign/bundle": self.entry_of(&payload, &signature, time).to_string(),
        });
        let tag = digest.replace(':', "-") + ".sig";
        registry.push_manifest(repository, Some(&tag), &registry.manifest_of(repository, "", &[layer]));
    }

    /// Signs with a bundle, which proves its place in a log of one entry.
    pub fn sign_by_bundle(&self, registry: &Registry, repository: &str, digest: &str, time: i64) {
        let statement = json!({
            "_type": "https://in-toto.io/Statement/v1",
            "subject": [{"digest": {"sha256": &digest[7..]}}],
            "predicateType": "https://sigstore.dev/cosign/sign/v1",
        });
        let statement = statement.to_string();
        let signature =
            sign(&self.key, format!("DSSEv1 {} {IN_TOTO} {} {statement}", IN_TOTO.len(), statement.len()));
        let envelope = json!({"payload": base64(&statement), "payloadType": IN_TOTO, "signatures": [{"sig": signature}]});
        let signatures = json!([{"signature": signature, "verifier": base64(&self.certificate)}]);
        let spec = json!({"envelopeHash": hash(&envelope.to_string()), "payloadHash": hash(&statement), "signatures": signatures});
        let body = json!({"apiVersion": "0.0.1", "kind": "dsse", "spec": spec}).to_string();
        let root = base64(sha256(format!("\0{body}")));
        let note = format!("log.invalid - 1\n1\n{root}\n");
        let seal = base64([&self.log_id()[..4], &self.log.sign(note.as_bytes()).unwrap()].concat());
        let checkpoint = json!({"envelope": format!("{note}\n\u{2014} log.invalid {seal}\n")});
        let entry = json!({
            "logIndex": "1",
            "logId": {"keyId": base64(self.log_id())},
            "kindVersion": {"kind": "dsse", "version": "0.0.1"},
            "integratedTime": time.to_string(),
            "inclusionPromise": {"signedEntryTimestamp": self.promise(&body, time)["SignedEntryTimestamp"]},
            "inclusionProof": {"logIndex": "0", "rootHash": root, "treeSize": "1", "hashes": [], "checkpoint": checkpoint},
            "canonicalizedBody": base64(&body),
        });
        let material = json!({"certificate": {"rawBytes": der(&self.certificate)}, "tlogEntries": [entry]});
        let bundle = json!({"mediaType": BUNDLE, "verificationMaterial": material, "dsseEnvelope": envelope});
        let layer = registry.push_blob(repository, BUNDLE, bundle.to_string().as_bytes());
        let listed =
            registry.push_manifest(repository, None, &registry.manifest_of(repository, "", &[layer]));
        let index = json!({"schemaVersion": 2, "mediaType": INDEX, "manifests": [listed]});
        registry.push_manifest(repository, Some(&digest.replace(':', "-")), &index);
    }
}
