//! Signed manifests. The YAML that was signed travels, compressed, in an annotation of its own object or in an image.

use std::io::Read;

use flate2::read::GzDecoder;
use serde_json::{Value as Json, json};

use super::registry::{Repository, items, text};
use super::signatures::{CERTIFICATE, LOG_ENTRY, SIGNATURE, SignedPayload};
use super::{Problem, decode, refused};
use crate::value::yaml;

const MAX_UNPACKED: u64 = 8 << 20;
const MAX_SIGNATURES: usize = 16;
const MAX_LAYERS: usize = 8;
const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];

/// What `kubectl sigstore sign` has written on an object, by the names without their domain.
pub struct Annotations(Json);

impl Annotations {
    pub fn parse(json: &str) -> Result<Self, Problem> {
        serde_json::from_str(json).map(Self).map_err(refused)
    }

    /// The image that holds the manifest, if the annotations do not.
    pub fn image(&self) -> &str {
        text(self.0.get("resourceBundleRef").unwrap_or(&self.0["imageRef"]))
    }

    /// Those after the first are numbered, as in `signature_1` and `certificate_1`.
    pub fn signatures(&self) -> Result<Vec<SignedPayload>, Problem> {
        let message = self
            .0
            .get("message")
            .ok_or_else(|| refused("YAML manifest not found for this resource: message not found"))?;
        let message = decode(message).ok_or_else(|| refused("the message is not in base64"))?;
        let (message, all) = (gunzip(&message)?, self.0.as_object().into_iter().flatten());
        let signatures =
            all.filter_map(|(name, signature)| Some((name.strip_prefix("signature")?, signature)));
        let signed = signatures.take(MAX_SIGNATURES).filter_map(|(number, signature)| {
            let unpacked = |name: &str| String::from_utf8(gunzip(&decode(&self.0[format!("{name}{number}")])?).ok()?).ok();
            let layer = json!({SIGNATURE: signature, CERTIFICATE: unpacked("certificate"), LOG_ENTRY: unpacked("bundle")});
            SignedPayload::of_message(message.clone(), &layer)
        });
        Ok(signed.collect())
    }
}

pub async fn objects_in_image(repository: &mut Repository<'_>, digest: &str) -> Result<Vec<Json>, Problem> {
    let (manifest, mut found) = (repository.manifest(digest).await?, Vec::new());
    let layers = items(&manifest["layers"]);
    if layers.len() > MAX_LAYERS {
        return Err(refused(format_args!("the image of manifests has more than {MAX_LAYERS} layers")));
    }
    for layer in layers {
        found.extend(objects(&repository.blob(text(&layer["digest"])).await?)?);
    }
    Ok(found)
}

/// The objects in what was signed: YAML, or a compressed archive of YAML files.
pub fn objects(signed: &[u8]) -> Result<Vec<Json>, Problem> {
    if !signed.starts_with(GZIP_MAGIC) {
        return yaml::parse(&String::from_utf8_lossy(signed)).map_err(refused);
    }
    let (archive, mut objects) = (gunzip(signed)?, Vec::new());
    for file in tar::Archive::new(archive.as_slice()).entries().map_err(refused)? {
        let mut content = Vec::new();
        file.map_err(refused)?.take(MAX_UNPACKED).read_to_end(&mut content).map_err(refused)?;
        // A folder that was signed may hold other files too.
        objects.extend(yaml::parse(&String::from_utf8_lossy(&content)).unwrap_or_default());
    }
    Ok(objects)
}

fn gunzip(packed: &[u8]) -> Result<Vec<u8>, Problem> {
    let mut unpacked = Vec::new();
    let read = GzDecoder::new(packed).take(MAX_UNPACKED).read_to_end(&mut unpacked);
    match read.map_err(|error| refused(format_args!("the message cannot be unpacked: {error}")))? as u64 {
        MAX_UNPACKED => Err(refused("the message is too large")),
        _ => Ok(unpacked),
    }
}
