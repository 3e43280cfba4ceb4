//! Helm's command, and the manifests that Helm keeps of a release.

use std::io::{Read, Write};
use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::Migration;
use super::objects::{all, label, path_of};
use crate::cli::{Error, Result};
use crate::kube::{Api, Collection, key_of, resource_version};
use crate::value::Document;

#[derive(Deserialize, Serialize)]
pub struct Release {
    pub namespace: String,
    pub name: String,
}

/// The newest revision of a release, which is the one that `helm uninstall` goes by.
pub struct Revision {
    secret: Document,
    content: Json,
}

impl Release {
    pub fn of_usher(migration: &Migration) -> Self {
        Self { namespace: migration.usher.namespace.clone(), name: migration.usher.name.clone() }
    }

    /// Runs `helm VERB NAME ARGUMENTS`, and gives its output.
    pub fn run(&self, migration: &Migration, verb: &str, arguments: &[&str]) -> Result<String> {
        let (mut helm, cluster) = (Command::new("helm"), &migration.args.cluster);
        helm.args([verb, &self.name, "--namespace", &self.namespace]).args(arguments);
        helm.args(cluster.kubeconfig.iter().flat_map(|it| ["--kubeconfig".as_ref(), it.as_os_str()]));
        helm.args(cluster.context.iter().flat_map(|it| ["--kube-context", it]));
        let output = helm.output().map_err(|error| Error::new(format_args!("cannot run helm: {error}")))?;
        if !output.status.success() {
            let why = String::from_utf8_lossy(&output.stderr);
            return Err(Error::new(format_args!("helm {verb} {} failed: {}", self.name, why.trim())));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into())
    }

    /// `None` if Helm keeps no Secret of the release.
    pub async fn revision(&self, api: &Api) -> Result<Option<Revision>> {
        let secrets = Collection::new("v1", "secrets").within(&self.namespace);
        let revisions =
            all(api, &secrets.clone().labelled(&format!("owner=helm,name={}", self.name)).metadata_only())
                .await?;
        let number = |it: &&Document| label(it.value(), "version").and_then(|it| it.parse::<u64>().ok());
        let Some(newest) = revisions.iter().max_by_key(number) else { return Ok(None) };
        let name = key_of(newest.value()).1;
        let secret = api.get(&secrets.object(name)).await?;
        let content = decode(secret.value().at(&["data", "release"]).text())
            .map_err(|error| Error::new(format_args!("cannot read Helm's Secret {name}: {error}")))?;
        Ok(Some(Revision { secret, content }))
    }
}

impl Revision {
    pub fn manifest(&self) -> &str {
        self.content["manifest"].as_str().unwrap_or_default()
    }

    pub fn is_pending_install(&self) -> bool {
        self.content["info"]["status"] == "pending-install"
    }

    pub async fn store(mut self, api: &Api, manifest: String) -> Result<()> {
        self.content["manifest"] = manifest.into();
        // Kyverno's release nearly fills its Secret, and Helm compresses as hard.
        let mut packed = GzEncoder::new(Vec::new(), Compression::best());
        packed.write_all(self.content.to_string().as_bytes())?;
        let release = STANDARD.encode(STANDARD.encode(packed.finish()?));
        let metadata = json!({"resourceVersion": resource_version(self.secret.value())});
        api.merge_patch(
            &path_of(self.secret.value()),
            &json!({"metadata": metadata, "data": {"release": release}}),
        )
        .await?;
        Ok(())
    }
}

/// Helm encodes a release in Base64, and the Secret encodes that again.
fn decode(data: &str) -> Result<Json> {
    let (packed, mut text) = (STANDARD.decode(STANDARD.decode(data)?)?, String::new());
    GzDecoder::new(packed.as_slice()).read_to_string(&mut text)?;
    Ok(serde_json::from_str(&text)?)
}
