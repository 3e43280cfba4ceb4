//! `usher migrate finish`. The CRDs stay as they are: usher's would take their schemas from `kubectl explain`.

use super::kyverno::{CONTROLLERS, Footprint, GitOps, Kyverno};
use super::objects::{RBAC, delete, delete_all};
use super::take_over::FOOTPRINT;
use super::{Migration, protect, say};
use crate::cli::{Error, Exit, Result};
use crate::cluster::mode::{KYVERNO_LABEL, Mode};
use crate::cluster::webhooks::{Stage, probe};
use crate::kube::{Collection, annotation};

/// They hold Kyverno's queues, and nothing that users wrote.
const OWN_CRDS: [&str; 3] = [
    "updaterequests.kyverno.io",
    "ephemeralreports.reports.kyverno.io",
    "clusterephemeralreports.reports.kyverno.io",
];

/// What Kyverno's manifests hold in its namespace, and what Helm leaves of the chart's hooks and settings.
const NAMESPACED: [(&str, &str); 8] = [
    ("apps/v1", "deployments"),
    ("batch/v1", "jobs"),
    ("policy/v1", "poddisruptionbudgets"),
    ("v1", "services"),
    ("v1", "serviceaccounts"),
    ("v1", "configmaps"),
    (RBAC, "rolebindings"),
    (RBAC, "roles"),
];

pub async fn run(migration: &Migration, is_committed: bool) -> Result<Exit> {
    let (api, stored) = (&migration.api, migration.kyvernos_mutating().await?);
    let is_running = Kyverno::find(api).await.is_ok_and(|it| !it.is_stopped());
    if is_running || stored.as_ref().is_some_and(|it| Mode::of(it.value()) != Mode::InForce) {
        return Err(Error::new("usher has not taken over: run `usher migrate take-over`"));
    }
    probe(api, &migration.usher).await.map_err(|error| {
        Error::new(format_args!("the API server does not reach usher ({error}): run `usher doctor`"))
    })?;
    if let Some(footprint) = stored.as_ref().and_then(|it| annotation(it.value(), FOOTPRINT)) {
        let footprint: Footprint = serde_json::from_str(footprint)?;
        // An upgrade of the release may have dropped the annotations.
        protect::protect(api, &footprint).await?;
        if let Some(git_ops) = footprint.git_ops.filter(|_| !is_committed) {
            let change = match git_ops {
                GitOps::ArgoCd => "remove Kyverno's Application, with its automated sync still off",
                GitOps::Flux => "remove Kyverno's HelmRelease or Kustomization, while it is still suspended",
            };
            say(format_args!("In Git, {change}. Keep its namespace and your policies."));
            say("Then run this step again with --committed.");
            return Ok(Exit::FAILURE);
        }
        uninstall(migration, &footprint).await?;
        say("Kyverno is uninstalled.");
    }
    for name in OWN_CRDS {
        delete(api, &Collection::crds().object(name)).await?;
    }
    // These go last, since one of them tells a second run what to uninstall.
    delete_all(api, Stage::Validate.collection().labelled(KYVERNO_LABEL)).await?;
    delete_all(api, Stage::Mutate.collection().labelled(KYVERNO_LABEL)).await?;
    say("The move is done. Kyverno's CRDs and its namespace stay, so keep crds.install=false.");
    Ok(Exit::SUCCESS)
}

async fn uninstall(migration: &Migration, footprint: &Footprint) -> Result<()> {
    let (api, Footprint { namespace, selector, release, .. }) = (&migration.api, footprint);
    match release {
        Some(release) if release.revision(api).await?.is_some() => {
            // The hooks scale Kyverno down and delete its webhooks, which it no longer has the right to.
            release.run(migration, "uninstall", &["--no-hooks"])?;
        }
        Some(_) => {}
        None => {
            for plural in ["clusterrolebindings", "clusterroles"] {
                delete_all(api, Collection::new(RBAC, plural).labelled(selector)).await?;
            }
        }
    }
    for (api_version, plural) in NAMESPACED {
        delete_all(api, Collection::new(api_version, plural).within(namespace).labelled(selector)).await?;
    }
    let secrets = Collection::new("v1", "secrets").within(namespace);
    delete_all(api, secrets.labelled("cert.kyverno.io/managed-by=kyverno")).await?;
    let leases = Collection::new("coordination.k8s.io/v1", "leases").within(namespace);
    let of_controllers = CONTROLLERS.map(|it| format!("kyverno-{it}"));
    for name in ["kyverno", "kyverno-health", "kyvernopre-lock"]
        .into_iter()
        .chain(of_controllers.iter().map(String::as_str))
    {
        delete(api, &leases.object(name)).await?;
    }
    Ok(())
}
