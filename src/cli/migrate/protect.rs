//! `usher migrate protect`. Whoever deletes a CRD deletes all its policies, and uninstalling Kyverno deletes its CRDs.

use serde_json::{Value as Json, json};

use super::kyverno::{Footprint, Kyverno};
use super::objects::all;
use super::{Migration, say};
use crate::cli::{Error, Exit, Result};
use crate::kube::{Api, Collection, annotation, key_of};
use crate::value::yaml;

const GROUPS: [&str; 4] = ["kyverno.io", "policies.kyverno.io", "reports.kyverno.io", "wgpolicyk8s.io"];

const HELM_KEEPS: (&str, &str) = ("helm.sh/resource-policy", "keep");

/// For Helm, Argo CD and Flux.
const ANNOTATIONS: [(&str, &str); 3] = [
    HELM_KEEPS,
    ("argocd.argoproj.io/sync-options", "Delete=false,Prune=false"),
    ("kustomize.toolkit.fluxcd.io/prune", "disabled"),
];

const SEPARATOR: &str = "\n---\n";

pub async fn run(migration: &Migration) -> Result<Exit> {
    let (api, footprint) = (&migration.api, Kyverno::find(&migration.api).await?.footprint);
    if footprint.git_ops.is_none() {
        protect(api, &footprint).await?;
    } else if !is_protected(api, &footprint).await? {
        let annotated = json!({"annotations": Json::from_iter(ANNOTATIONS)});
        let values = json!({"crds": annotated, "kyverno-api": annotated});
        say(
            "Add this to Kyverno's values in Git, or these annotations to each of its CRDs. Then run this step again.\n",
        );
        say(yaml::to_string(&values));
        return Ok(Exit::FAILURE);
    }
    say("All of Kyverno's CRDs are protected. Next: usher migrate shadow");
    Ok(Exit::SUCCESS)
}

/// Helm goes by the manifest that it has stored, and not by the CRDs. That is edited in place, because an upgrade
/// would need Kyverno's chart, and would run its hooks.
pub async fn protect(api: &Api, footprint: &Footprint) -> Result<()> {
    for name in bare_crds(api).await? {
        let patch = json!({"metadata": {"annotations": Json::from_iter(ANNOTATIONS)}});
        api.merge_patch(&Collection::crds().object(&name), &patch).await?;
    }
    if let Some(release) = &footprint.release
        && let Some(revision) = release.revision(api).await?
        && let Some(manifest) = keeping_crds(revision.manifest())?
    {
        revision.store(api, manifest).await?;
    }
    Ok(())
}

pub async fn is_protected(api: &Api, footprint: &Footprint) -> Result<bool> {
    if !bare_crds(api).await?.is_empty() {
        return Ok(false);
    }
    let Some(release) = &footprint.release else { return Ok(true) };
    let Some(revision) = release.revision(api).await? else { return Ok(true) };
    Ok(keeping_crds(revision.manifest())?.is_none())
}

/// Those that lack an annotation.
async fn bare_crds(api: &Api) -> Result<Vec<String>> {
    let mut bare = Vec::new();
    for crd in all(api, &Collection::crds().metadata_only()).await? {
        let name = key_of(crd.value()).1;
        // Argo CD's annotation may hold more options.
        let has = |(key, wanted): (&str, &str)| {
            wanted.split(',').all(|it| annotation(crd.value(), key).unwrap_or_default().contains(it))
        };
        if name.split_once('.').is_some_and(|(_, group)| GROUPS.contains(&group))
            && !ANNOTATIONS.into_iter().all(has)
        {
            bare.push(name.to_owned());
        }
    }
    Ok(bare)
}

/// `manifest` with every CRD marked to be kept, or `None` if all are.
fn keeping_crds(manifest: &str) -> Result<Option<String>> {
    let (mut documents, mut has_changed, (key, keep)) = (Vec::new(), false, HELM_KEEPS);
    for text in manifest.split(SEPARATOR) {
        // Kyverno's CRDs are megabytes long, so those that are plainly kept are not parsed.
        let is_in_doubt =
            text.contains("CustomResourceDefinition") && !text.contains(&format!("\n    {key}: {keep}\n"));
        let parsed = if is_in_doubt { yaml::parse_one(text) } else { Ok(Json::Null) };
        let mut object = parsed.map_err(|error| {
            Error::new(format_args!("cannot read the release's manifest: {}", error.message))
        })?;
        if object["kind"] != "CustomResourceDefinition" || object["metadata"]["annotations"][key] == keep {
            documents.push(text.to_owned());
            continue;
        }
        object["metadata"]["annotations"][key] = keep.into();
        let heading = text.split_inclusive('\n').take_while(|line| line.starts_with(['#', '-']));
        documents.push(heading.collect::<String>() + &yaml::to_string(&object));
        has_changed = true;
    }
    Ok(has_changed.then(|| documents.join(SEPARATOR)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_crd_of_a_manifest_is_kept_however_its_annotations_are_written() {
        let crd = |annotations| {
            format!("# Source: a\nkind: CustomResourceDefinition\nmetadata:\n  name: a\n{annotations}")
        };
        let role = "# Source: b\nkind: ClusterRole\nrules: [{resources: [CustomResourceDefinition]}]";
        let documents = [crd(""), crd("  annotations:"), crd("  annotations: {b: c}"), role.into()];
        let kept = keeping_crds(&format!("---\n{}", documents.join(SEPARATOR))).unwrap().unwrap();
        let annotations =
            yaml::parse(&kept).unwrap().into_iter().map(|it| it["metadata"]["annotations"].clone());
        let keep = json!({HELM_KEEPS.0: "keep"});
        assert_eq!(Json::from_iter(annotations), json!([keep, keep, {"b": "c", HELM_KEEPS.0: "keep"}, null]));
        assert!(kept.starts_with("---\n# Source: a\n") && kept.ends_with(role), "{kept}");
        assert_eq!(keeping_crds(&kept).unwrap(), None);
    }
}
