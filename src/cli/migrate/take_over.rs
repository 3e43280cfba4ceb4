//! `usher migrate take-over`.

use serde_json::{Value as Json, json};

use super::freeze::{MUTATING, VALIDATING, allow_all_but};
use super::kyverno::{GitOps, Kyverno};
use super::objects::{all, delete, delete_all, is_rolled_out};
use super::webhooks::{KYVERNO_VALIDATING, add_marks};
use super::{Migration, obstacles, protect, say};
use crate::cli::survey::Survey;
use crate::cli::{Error, Exit, Result, terminal};
use crate::cluster::checkpoints;
use crate::cluster::mode::{MODE, Mode, SINCE};
use crate::cluster::webhooks::{Stage, is_disabled, probe};
use crate::kube::{Collection, annotation};
use crate::value::Document;

/// The annotation that holds Kyverno's [`Footprint`](super::kyverno::Footprint).
pub const FOOTPRINT: &str = "usher/kyverno";

pub async fn run(migration: &Migration, is_committed: bool) -> Result<Exit> {
    let (api, kyverno, mode) =
        (&migration.api, Kyverno::find(&migration.api).await?, migration.mode().await?);
    if mode != Mode::InForce {
        check(migration, &kyverno).await?;
        if let Some(git_ops) = kyverno.footprint.git_ops.filter(|_| !is_committed) {
            let change = match git_ops {
                GitOps::ArgoCd => "remove spec.syncPolicy.automated from Kyverno's Application",
                GitOps::Flux => "set spec.suspend: true on Kyverno's HelmRelease or Kustomization",
            };
            say(format_args!("A sync would put Kyverno back in force. In Git, {change}."));
            say("Then run this step again with --committed.");
            return Ok(Exit::FAILURE);
        }
        if mode == Mode::Shadow {
            // What they record from an earlier take-over has since been done by Kyverno.
            delete_all(api, checkpoints::config_maps(&migration.usher)).await?;
        }
        allow_all_but(migration, &kyverno, &[MUTATING, VALIDATING]).await?;
        migration.settle().await;
        say("Kyverno can no longer write webhook configurations.");
        move_requests(migration, &kyverno).await?;
        finish_update_requests(migration).await;
        kyverno.stop(migration).await?;
        say("Kyverno is scaled to zero.");
        migration
            .edit_kyvernos_mutating(|it| it["metadata"]["annotations"][MODE] = Mode::InForce.as_str().into())
            .await?;
    }
    migration.until_usher_is(Mode::InForce).await?;
    delete_generated_admission_policies(migration).await?;
    say("usher is in force. Next: usher migrate finish, or usher migrate undo");
    Ok(Exit::SUCCESS)
}

async fn check(migration: &Migration, kyverno: &Kyverno) -> Result<()> {
    let (api, usher) = (&migration.api, &migration.usher);
    let survey = Survey::take(api.clone(), usher.clone()).await?;
    let mut found = obstacles::in_cluster(&survey, kyverno).await?;
    if !protect::is_protected(api, &kyverno.footprint).await? {
        found.push("Kyverno's CRDs are not protected: run `usher migrate protect`".into());
    }
    if !is_rolled_out(api, &usher.collection("apps/v1", "deployments").object(&usher.name)).await? {
        found
            .push("usher is not installed, or not all its Pods are ready: run `usher migrate shadow`".into());
    } else if let Err(error) = probe(api, usher).await {
        found.push(format!("the API server does not reach usher ({error}): run `usher doctor`"));
    } else {
        found.extend(obstacles::in_shadow(&survey, kyverno).await?);
    }
    if found.is_empty() {
        return Ok(());
    }
    Err(Error::new(format_args!("usher cannot take over yet:\n{}", obstacles::shortened(&found).trim_end())))
}

async fn move_requests(migration: &Migration, kyverno: &Kyverno) -> Result<()> {
    let (marker, footprint) = (migration.marker().await?, serde_json::to_string(&kyverno.footprint)?);
    let begin = |configuration: &mut Json| {
        add_marks(configuration, &marker, &migration.usher.namespace);
        configuration["metadata"]["annotations"][MODE] = Mode::TakingOver.as_str().into();
        configuration["metadata"]["annotations"][FOOTPRINT] = footprint.as_str().into();
    };
    migration.edit_kyvernos_mutating(begin).await?;
    migration.until_usher_is(Mode::TakingOver).await?;
    migration.settle().await;
    say("Both engines validate, and Kyverno mutates.");

    // Kyverno's validation of images needs an annotation from its own mutation, so it has to end first.
    record_last_trigger(migration).await?;
    migration.switch_kyverno(Stage::Validate, true, &[]).await?;
    migration.settle().await;
    say("usher validates, and Kyverno mutates.");

    migration.switch_kyverno(Stage::Mutate, true, &[]).await?;
    migration.settle().await;
    say("usher validates and mutates.");
    Ok(())
}

/// Kyverno learns of triggers through its validating webhook. usher's controllers will start where that ends.
async fn record_last_trigger(migration: &Migration) -> Result<()> {
    let validating =
        migration.api.get_if_exists(&Stage::Validate.collection().object(KYVERNO_VALIDATING)).await?;
    let is_recorded =
        migration.kyvernos_mutating().await?.is_some_and(|it| annotation(it.value(), SINCE).is_some());
    if is_recorded && validating.is_some_and(|it| is_disabled(it.value())) {
        return Ok(());
    }
    // The time will be compared with objects' times, so it comes from the API server's clock.
    let leases = migration.usher.collection("coordination.k8s.io/v1", "leases").query(&[("dryRun", "All")]);
    let lease = migration.api.create(&leases, &json!({"metadata": {"generateName": "clock-"}})).await?;
    let now = lease.value().at(&["metadata", "creationTimestamp"]).text();
    migration.edit_kyvernos_mutating(|it| it["metadata"]["annotations"][SINCE] = now.into()).await
}

/// One that can never succeed must not hold up the move, so this only warns.
async fn finish_update_requests(migration: &Migration) {
    let requests = Collection::new("kyverno.io/v2", "updaterequests");
    let is_pending = |it: &Document| matches!(it.value().at(&["status", "state"]).text(), "" | "Pending");
    let are_done = async || Ok(!all(&migration.api, &requests).await?.iter().any(is_pending));
    if migration.wait_until("", are_done).await.is_err() {
        terminal::warning("Kyverno has not finished all its work; see `kubectl get updaterequests -A`");
    }
}

/// They would go on enforcing what their policies said at this moment. Kyverno makes them anew when it starts.
async fn delete_generated_admission_policies(migration: &Migration) -> Result<()> {
    for plural in ["validatingadmissionpolicybindings", "validatingadmissionpolicies"] {
        for generated in obstacles::generated_by_kyverno(&migration.api, plural).await? {
            delete(&migration.api, &generated).await?;
        }
    }
    Ok(())
}
