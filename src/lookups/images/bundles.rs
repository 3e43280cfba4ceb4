//! Policies as an OCI artifact, in the format of `kyverno oci`: one layer of YAML for each object.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use serde_json::{Value as Json, json};
use url::Url;

use super::cache::RUNTIME;
use super::registry::{Asker, items, parse_reference, text};
use super::resolver::Resolver;
use super::{Args, Images, Problem, refused};
use crate::engine::image_terms::Terms;
use crate::lookups::Gate;
use crate::value::yaml;

const CONFIG: &str = "application/vnd.cncf.kyverno.config.v1+json";
const LAYER: &str = "application/vnd.cncf.kyverno.policy.layer.v1+yaml";

const MAX_LAYERS: usize = 5000;
const TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub struct Bundle {
    pub digest: String,
    pub layers: Arc<[Vec<u8>]>,
}

impl Images {
    /// For a registry that the user has named, which may well be a local one.
    pub fn for_registry_of(reference: &str, args: &Args) -> Result<Self, String> {
        let registry = parse_reference(reference).map_err(|problem| problem.to_string())?.registry;
        let url = registry.and_then(|host| Url::parse(&format!("https://{host}")).ok());
        Self::new(args, url.map(|url| Gate::allowing_host_of(&url)).unwrap_or_default(), None, true)
    }

    /// Blocks. With `terms`, the bundle must be signed. If it is still the `known` one, only its signature is fetched.
    pub fn pull(
        &self,
        reference: &str,
        terms: Option<&Terms>,
        known: Option<Bundle>,
    ) -> Result<Bundle, String> {
        let (environment, reference, terms) =
            (Arc::clone(&self.environment), reference.to_owned(), terms.cloned());
        wait_for(async move {
            let (image, is_verified) = (parse_reference(&reference)?, terms.is_some());
            let resolver = Resolver::new(&environment, terms.unwrap_or_default(), Asker::default()).await?;
            let repository = &mut resolver.open(&image).await?;
            let digest = repository.digest_of(&image).await?;
            if is_verified {
                let findings = resolver.signers_of(repository, &digest).await?;
                if findings.verified() == 0 {
                    return Err(refused(findings.refusal("")).about(&digest));
                }
            }
            if let Some(known) = known.filter(|it| it.digest == digest) {
                return Ok(known);
            }
            let (manifest, mut layers) = (repository.manifest(&digest).await?, Vec::new());
            for layer in policy_layers(&manifest)? {
                layers.push(repository.blob(text(&layer["digest"])).await?);
            }
            Ok(Bundle { digest, layers: layers.into() })
        })
    }

    /// Blocks, and gives the bundle's digest. The same objects give the same digest.
    pub fn push(&self, reference: &str, objects: Vec<Json>) -> Result<String, String> {
        let (environment, reference) = (Arc::clone(&self.environment), reference.to_owned());
        wait_for(async move {
            let image = parse_reference(&reference)?;
            if image.digest.is_some() {
                return Err(refused("name a tag, since the digest follows from the content"));
            }
            if objects.len() > MAX_LAYERS {
                return Err(refused(format_args!("a bundle holds at most {MAX_LAYERS} objects")));
            }
            let resolver = Resolver::new(&environment, Terms::default(), Asker::default()).await?;
            let (repository, mut layers) = (&mut resolver.open(&image).await?, Vec::new());
            for object in &objects {
                let mut layer = repository.push_blob(LAYER, yaml::to_string(object).into()).await?;
                layer["annotations"] = json!({
                    "io.kyverno.image.apiVersion": text(&object["apiVersion"]),
                    "io.kyverno.image.kind": text(&object["kind"]),
                    "io.kyverno.image.name": text(&object["metadata"]["name"]),
                });
                layers.push(layer);
            }
            let digests = Json::from_iter(layers.iter().map(|layer| layer["digest"].clone()));
            let config =
                json!({"architecture": "", "os": "", "rootfs": {"type": "layers", "diff_ids": digests}});
            let config = repository.push_blob(CONFIG, config.to_string().into()).await?;
            let media_type = "application/vnd.oci.image.manifest.v1+json";
            let manifest =
                json!({"schemaVersion": 2, "mediaType": media_type, "config": config, "layers": layers});
            repository.push_manifest(image.tag.unwrap_or("latest"), &manifest).await
        })
    }
}

/// A layer of another type could hold policies too, so it is not passed over.
fn policy_layers(manifest: &Json) -> Result<&[Json], Problem> {
    let layers = items(&manifest["layers"]);
    match layers.iter().find(|layer| layer["mediaType"] != LAYER) {
        Some(other) => {
            Err(refused(format_args!("it has a layer of the type {}, and not {LAYER}", other["mediaType"])))
        }
        None if layers.is_empty() => Err(refused("it holds no policy")),
        None if layers.len() > MAX_LAYERS => {
            Err(refused(format_args!("it has more than {MAX_LAYERS} layers")))
        }
        None => Ok(layers),
    }
}

/// `block_on` would panic if the caller's thread is itself inside a runtime.
fn wait_for<T: Send + 'static>(
    work: impl Future<Output = Result<T, Problem>> + Send + 'static,
) -> Result<T, String> {
    let (sender, result) = mpsc::channel();
    let runtime = RUNTIME.as_ref().map_err(ToString::to_string)?;
    let task = runtime.spawn(async move { sender.send(work.await).ok() });
    let result = result.recv_timeout(TIMEOUT);
    task.abort();
    result
        .map_err(|_| format!("the registry gave no answer within {TIMEOUT:?}"))?
        .map_err(|problem| problem.to_string())
}
