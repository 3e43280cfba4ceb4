//! `usher oci`: policies in a registry, in the format of `kyverno oci`.

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value as Json;

use super::{Error, Exit, Result, terminal};
use crate::engine::Compiled;
use crate::lookups::images::{self, Images};
use crate::policy::{Definition, Diagnostics, PolicySet, Source, files};
use crate::server::{BundleSigner, PolicyBundle};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Check policies and exceptions, push them as one artifact, and print its name by digest
    Push {
        /// Files or folders
        #[arg(value_name = "PATH", required = true)]
        paths: Vec<PathBuf>,
        #[command(flatten)]
        target: Target,
    },
    /// Write an artifact's policies into a folder, each in a file of its name
    Pull {
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        #[command(flatten)]
        signer: BundleSigner,
        #[command(flatten)]
        target: Target,
    },
}

#[derive(clap::Args)]
struct Target {
    /// The artifact, as in registry.example.com/policies:1
    #[arg(short, long, value_name = "IMAGE")]
    image: String,
    #[command(flatten)]
    images: images::Args,
}

pub fn run(args: Args) -> Result<Exit> {
    let mut out = terminal::stdout();
    match args.command {
        Command::Push { paths, target } => {
            let (objects, reference) =
                (checked(&files::read(paths)?)?, target.image.trim_start_matches(PolicyBundle::SCHEME));
            let images = Images::for_registry_of(reference, &target.images).map_err(Error::new)?;
            let digest = images
                .push(reference, objects)
                .map_err(|why| Error::new(format_args!("cannot push {reference}: {why}")))?;
            writeln!(out, "{reference}@{digest}")?;
        }
        Command::Pull { folder, signer, target } => {
            let bundle = PolicyBundle::new(&target.image, &signer, &target.images).map_err(Error::new)?;
            for file in save(&bundle.read()?, &folder)? {
                writeln!(out, "{}", file.display())?;
            }
        }
    }
    out.flush()?;
    Ok(Exit::SUCCESS)
}

/// The policies, their exceptions and bindings, and the parameters of Kubernetes' own policies. Whatever else the files
/// hold stays out, since a folder may hold a Secret too.
fn checked(sources: &[Arc<Source>]) -> Result<Vec<Json>> {
    let set = PolicySet::from_sources(sources)?;
    let faults: Vec<_> = set.items.iter().filter_map(|item| Compiled::new(item).err()).collect();
    if !faults.is_empty() {
        return Err(Diagnostics(faults).into());
    }
    if set.items.is_empty() {
        return Err(Error::new("the files hold no policy"));
    }
    let is_parameter = |json: &Json| {
        let mut kinds =
            set.items.iter().map(|item| &item.json["spec"]["paramKind"]).filter(|it| it.is_object());
        kinds.any(|it| it["kind"] == json["kind"] && it["apiVersion"] == json["apiVersion"])
            && json["kind"] != "Secret"
    };
    let mut objects = Vec::new();
    for source in sources {
        let documents = source.documents()?.into_iter().map(|it| it.json);
        objects.extend(documents.filter(|json| Definition::is_meant(json) || is_parameter(json)));
    }
    Ok(objects)
}

/// Nothing is written unless every layer can be read.
fn save(layers: &[Arc<Source>], folder: &Path) -> Result<Vec<PathBuf>> {
    let (mut taken, mut files) = (HashSet::new(), Vec::new());
    for layer in layers {
        let documents = layer.documents()?;
        let name = documents.first().and_then(|it| it.json["metadata"]["name"].as_str()).unwrap_or_default();
        // The name comes from the registry, and must not lead out of the folder.
        let name: String = name.trim_start_matches('.').chars().take(200).collect();
        let name = name.replace(|it: char| !it.is_ascii_alphanumeric() && !"-._".contains(it), "_");
        let name = if name.is_empty() { "policy".to_owned() } else { name };
        let mut names = std::iter::once(name.clone()).chain((2..).map(|number| format!("{name}-{number}")));
        let free = names.find(|it| taken.insert(it.to_lowercase())).unwrap_or_default();
        files.push(folder.join(free + ".yaml"));
    }
    let failed = |path: &Path, error| Error::new(format_args!("cannot write {}: {error}", path.display()));
    std::fs::create_dir_all(folder).map_err(|error| failed(folder, error))?;
    for (file, layer) in files.iter().zip(layers) {
        std::fs::write(file, &layer.text).map_err(|error| failed(file, error))?;
    }
    Ok(files)
}
