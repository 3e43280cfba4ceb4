//! An image's manifest and configuration, in the two layouts that policies know.

use serde_json::{Value as Json, json};

use super::registry::{Repository, parse};
use super::{Problem, refused};
use crate::expr::Question;
use crate::text::ImageRef;

pub async fn describe(
    repository: &mut Repository<'_>,
    question: Question,
    image: &ImageRef<'_>,
    digest: &str,
) -> Result<Json, Problem> {
    let (mut manifest, mut index) = (repository.manifest(digest).await?, Json::Null);
    if let Some(listed) = manifest["manifests"].as_array() {
        let is_usual =
            |it: &&Json| it["platform"]["os"] == "linux" && it["platform"]["architecture"] == "amd64";
        let chosen = listed.iter().find(is_usual).or(listed.first());
        let chosen = chosen.ok_or_else(|| refused("the index lists no image"))?;
        let chosen = repository.manifest(chosen["digest"].as_str().unwrap_or_default()).await?;
        index = std::mem::replace(&mut manifest, chosen);
    }
    let config = parse(&repository.blob(manifest["config"]["digest"].as_str().unwrap_or_default()).await?)?;
    let tag = image.tag.or(image.digest.is_none().then_some("latest")).unwrap_or_default();
    let mut data = json!({
        "image": image.to_string(),
        "resolvedImage": format!("{}/{}@{digest}", repository.host(), repository.path()),
        "registry": repository.host(),
        "repository": repository.path(),
        "manifest": manifest,
    });
    if question == Question::Data {
        data["identifier"] = image.digest.unwrap_or(tag).into();
        (data["manifestList"], data["configData"]) = (index, config);
    } else {
        (data["tag"], data["digest"]) = (tag.into(), digest.into());
        (data["imageIndex"], data["config"]) = (index, config);
    }
    Ok(data)
}
