//! Attestations that are artifacts of their own, such as an SBOM that `oras attach` has added to an image.

use std::cmp::Reverse;

use jiff::Timestamp;
use serde_json::{Value as Json, json};

use super::registry::{Repository, items, parse, text};
use super::signatures::MAX_ATTACHED;
use super::{Problem, refused};

pub struct Artifact {
    pub digest: String,
    manifest: Json,
}

/// The artifacts of one type that are about `digest`, with the newest first.
pub async fn about(
    repository: &mut Repository<'_>,
    digest: &str,
    artifact_type: &str,
) -> Result<Vec<Artifact>, Problem> {
    let (listed, mut found) = (repository.referrers(digest).await?, Vec::new());
    for listed in listed.iter().rev().filter(|it| it["artifactType"] == artifact_type).take(MAX_ATTACHED) {
        let own_digest = text(&listed["digest"]);
        let manifest = repository.referrer(listed).await?.unwrap_or_default();
        // The list is not signed, so it could name the signed artifact of another image.
        let stated_type = manifest.get("artifactType").unwrap_or(&manifest["config"]["mediaType"]);
        if manifest["subject"]["digest"] == digest && stated_type == artifact_type {
            found.push(Artifact { digest: own_digest.into(), manifest });
        }
    }
    let created = |it: &Artifact| {
        text(&it.manifest["annotations"]["org.opencontainers.image.created"]).parse::<Timestamp>().ok()
    };
    found.sort_by_key(|it| Reverse(created(it)));
    Ok(found)
}

impl Artifact {
    /// Its content, as the predicate of a statement.
    pub async fn statement(&self, repository: &mut Repository<'_>) -> Result<Json, Problem> {
        let [layer] = items(&self.manifest["layers"]) else {
            return Err(refused(format_args!("the attestation {} must have exactly one layer", self.digest)));
        };
        Ok(json!({"predicate": parse(&repository.blob(text(&layer["digest"])).await?)?}))
    }
}
