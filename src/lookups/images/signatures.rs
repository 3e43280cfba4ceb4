//! What a registry holds about an image: Sigstore bundles, and Cosign's `.sig` and `.att` tags.
//! Nothing here is trusted yet.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value as Json, json};
use sigstore_verify::crypto::sha256;
use sigstore_verify::types::pae;

use super::pem_blocks::pem_blocks;
use super::registry::{MAX_BODY, Repository, items, text};
use super::{Problem, decode};
use crate::policy::StringMap;

pub const MAX_ATTACHED: usize = 100;

/// The annotations of a signature's layer.
pub const SIGNATURE: &str = "dev.cosignproject.cosign/signature";
pub const CERTIFICATE: &str = "dev.sigstore.cosign/certificate";
pub const LOG_ENTRY: &str = "dev.sigstore.cosign/bundle";

const BUNDLE: &str = "application/vnd.dev.sigstore.bundle";
const SIMPLE_SIGNING: &str = "application/vnd.dev.cosign.simplesigning.v1+json";
const ENVELOPE: &str = "application/vnd.dsse.envelope.v1+json";
const IN_TOTO: &str = "application/vnd.in-toto+json";

/// One signature, in either format.
pub struct SignedPayload {
    /// The bytes that were signed.
    pub signed: Vec<u8>,
    pub signature: Vec<u8>,
    /// What those bytes say: an in-toto statement, or Cosign's claim about an image.
    pub claim: Json,
    pub is_statement: bool,
    /// The signer's certificate, followed by the chain to its CA.
    pub certificates: Vec<Vec<u8>>,
    /// The whole signature as a Sigstore bundle, which is the form in which the transparency log's proofs are
    /// verified.
    pub bundle: Json,
    /// Tokens by RFC 3161, and the bytes that they are about.
    pub time_stamps: Vec<Vec<u8>>,
    pub stamped: Vec<u8>,
}

/// The layers of the tag `sha256-….sig` or `.att`. An empty `predicate_type` asks for signatures.
pub async fn tagged(
    repository: &mut Repository<'_>,
    tag_prefix: &str,
    digest: &str,
    predicate_type: &str,
) -> Result<Vec<SignedPayload>, Problem> {
    let suffix = if predicate_type.is_empty() { "sig" } else { "att" };
    let manifest = repository.tagged(&format!("{tag_prefix}{}.{suffix}", digest.replace(':', "-"))).await?;
    let mut found = layers(repository, &manifest.unwrap_or_default(), predicate_type).await?;
    found.retain(|signed| signed.is_statement != predicate_type.is_empty());
    Ok(found)
}

pub async fn referring(
    repository: &mut Repository<'_>,
    digest: &str,
    predicate_type: &str,
) -> Result<Vec<SignedPayload>, Problem> {
    let (listed, mut found) = (repository.referrers(digest).await?, Vec::new());
    // An index under a tag does not state the right artifact types, so each manifest has to be read.
    for listed in listed.iter().rev().filter(|it| may_be_of_type(it, predicate_type)).take(MAX_ATTACHED) {
        let manifest = repository.referrer(listed).await?.unwrap_or_default();
        found.extend(layers(repository, &manifest, predicate_type).await?);
    }
    Ok(found)
}

async fn layers(
    repository: &mut Repository<'_>,
    manifest: &Json,
    predicate_type: &str,
) -> Result<Vec<SignedPayload>, Problem> {
    let mut found = Vec::new();
    for layer in items(&manifest["layers"]).iter().rev().take(MAX_ATTACHED) {
        let read: fn(Vec<u8>, &Json) -> Option<SignedPayload> = match text(&layer["mediaType"]) {
            _ if !may_be_of_type(manifest, predicate_type) || !may_be_of_type(layer, predicate_type) => {
                continue;
            }
            // An attestation can stand for a signature, but a huge one must not spoil the others.
            _ if predicate_type.is_empty() && layer["size"].as_u64() > Some(MAX_BODY as u64) => continue,
            SIMPLE_SIGNING => SignedPayload::of_signature,
            ENVELOPE => SignedPayload::of_envelope,
            other if other.starts_with(BUNDLE) => {
                |blob, _| SignedPayload::of_bundle(serde_json::from_slice(&blob).ok()?)
            }
            _ => continue,
        };
        found.extend(read(repository.blob(text(&layer["digest"])).await?, &layer["annotations"]));
    }
    Ok(found)
}

/// Annotations are not signed. They only spare the download of other attestations, which can be large.
fn may_be_of_type(described: &Json, wanted: &str) -> bool {
    let hints = ["predicateType", "dev.sigstore.bundle.predicateType"];
    let mut hints = hints.into_iter().filter_map(|name| described["annotations"][name].as_str());
    wanted.is_empty() || hints.all(|hint| hint == wanted)
}

impl SignedPayload {
    /// A signature over some bytes. `annotations` are those that Cosign gives the layer of a signature.
    pub fn of_message(message: Vec<u8>, annotations: &Json) -> Option<Self> {
        let signature = &annotations[SIGNATURE];
        let digest = json!({"algorithm": "SHA2_256", "digest": STANDARD.encode(sha256(&message).as_bytes())});
        let content = json!({"messageDigest": digest, "signature": signature});
        let (bundle, signature) = (as_bundle("messageSignature", content, annotations), decode(signature)?);
        Some(Self {
            signed: message,
            claim: Json::Null,
            is_statement: false,
            certificates: certificates(&bundle),
            bundle,
            time_stamps: time_stamp(annotations).into_iter().collect(),
            stamped: signature.clone(),
            signature,
        })
    }

    fn of_signature(payload: Vec<u8>, annotations: &Json) -> Option<Self> {
        let claim = serde_json::from_slice(&payload).ok()?;
        Some(Self { claim, ..Self::of_message(payload, annotations)? })
    }

    /// In this format the time stamp is about the whole envelope.
    fn of_envelope(envelope: Vec<u8>, annotations: &Json) -> Option<Self> {
        let signed =
            Self::of_bundle(as_bundle("dsseEnvelope", serde_json::from_slice(&envelope).ok()?, annotations))?;
        Some(Self { time_stamps: time_stamp(annotations).into_iter().collect(), stamped: envelope, ..signed })
    }

    fn of_bundle(bundle: Json) -> Option<Self> {
        let envelope = bundle.get("dsseEnvelope").filter(|envelope| envelope["payloadType"] == IN_TOTO)?;
        let (payload, signature) =
            (decode(&envelope["payload"])?, decode(&envelope["signatures"][0]["sig"])?);
        let time_stamps =
            items(&bundle["verificationMaterial"]["timestampVerificationData"]["rfc3161Timestamps"]);
        Some(Self {
            signed: pae(IN_TOTO, &payload),
            time_stamps: time_stamps.iter().filter_map(|it| decode(&it["signedTimestamp"])).collect(),
            stamped: signature.clone(),
            signature,
            claim: serde_json::from_slice(&payload).ok()?,
            is_statement: true,
            certificates: certificates(&bundle),
            bundle,
        })
    }

    /// A signature counts only for the digest that it names, and with the annotations that are asked for.
    pub fn check_claim(&self, digest: &str, wanted: &StringMap) -> Result<(), String> {
        let annotations = if self.is_statement {
            let hex = digest.strip_prefix("sha256:").unwrap_or(digest);
            let subject = items(&self.claim["subject"]).iter().find(|it| it["digest"]["sha256"] == hex);
            subject.map(|subject| &subject["annotations"])
        } else {
            (self.claim["critical"]["image"]["docker-manifest-digest"] == digest)
                .then(|| &self.claim["optional"])
        };
        check_annotations(annotations.ok_or("the signature is for another image")?, wanted)
    }
}

pub fn check_annotations(signed: &Json, wanted: &StringMap) -> Result<(), String> {
    match wanted.iter().find(|(key, value)| signed[key.as_str()] != value.as_str()) {
        Some((key, value)) => Err(format!("annotations mismatch: the signature lacks {key}={value}")),
        None => Ok(()),
    }
}

fn time_stamp(annotations: &Json) -> Option<Vec<u8>> {
    let stamp: Json =
        serde_json::from_str(text(&annotations["dev.sigstore.cosign/rfc3161timestamp"])).ok()?;
    decode(&stamp["SignedRFC3161Timestamp"])
}

/// Converts a layer's annotations to version 0.1 of the bundle format. That version accepts a signed entry
/// timestamp in place of an inclusion proof.
fn as_bundle(field: &str, content: Json, annotations: &Json) -> Json {
    let chain = [CERTIFICATE, "dev.sigstore.cosign/chain"].into_iter();
    let chain = chain.map_while(|name| pem_blocks(text(&annotations[name]), "CERTIFICATE").ok()).flatten();
    let chain: Vec<_> = chain.map(|der| json!({"rawBytes": STANDARD.encode(der)})).collect();
    let mut material = match chain.is_empty() {
        true => json!({"publicKey": {}}),
        false => json!({"x509CertificateChain": {"certificates": chain}}),
    };
    material["tlogEntries"] = log_entry(text(&annotations[LOG_ENTRY])).into_iter().collect();
    json!({"mediaType": format!("{BUNDLE}+json;version=0.1"), "verificationMaterial": material, field: content})
}

fn log_entry(annotation: &str) -> Option<Json> {
    let promise: Json = serde_json::from_str(annotation).ok()?;
    let entry = &promise["Payload"];
    let body: Json = serde_json::from_slice(&decode(&entry["body"])?).ok()?;
    Some(json!({
        "logIndex": entry["logIndex"].to_string(),
        "logId": {"keyId": STANDARD.encode(hex::decode(text(&entry["logID"])).ok()?)},
        "kindVersion": {"kind": body["kind"], "version": body["apiVersion"]},
        "integratedTime": entry["integratedTime"].to_string(),
        "inclusionPromise": {"signedEntryTimestamp": promise["SignedEntryTimestamp"]},
        "canonicalizedBody": entry["body"],
    }))
}

fn certificates(bundle: &Json) -> Vec<Vec<u8>> {
    let material = &bundle["verificationMaterial"];
    let all = material
        .get("certificate")
        .into_iter()
        .chain(items(&material["x509CertificateChain"]["certificates"]));
    all.map_while(|certificate| decode(&certificate["rawBytes"])).collect()
}
