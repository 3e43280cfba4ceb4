//! `usher migrate undo`: the take-over backwards, from wherever it has come to.

use serde_json::Value as Json;

use super::freeze::{MUTATING, allow_all_but};
use super::helm::Release;
use super::kyverno::{ADMISSION, CLEANUP, CONTROLLERS, Kyverno};
use super::objects::{RBAC, all, delete_all, path_of, take_annotation};
use super::take_over::FOOTPRINT;
use super::webhooks::{KYVERNO_VALIDATING, add_marks, remove_marks};
use super::{Migration, rights, say};
use crate::cli::{Exit, Result};
use crate::cluster::mode::{MODE, Mode, SINCE};
use crate::cluster::webhooks::{Stage, is_disabled};
use crate::kube::{Collection, annotation};

pub async fn run(migration: &Migration, uninstalls: bool) -> Result<Exit> {
    let kyverno = Kyverno::find(&migration.api).await?;
    if migration.mode().await? != Mode::Shadow {
        hand_back(migration, &kyverno).await?;
        let step_back = |it: &mut Json| _ = [MODE, SINCE].map(|key| take_annotation(it, key));
        migration.edit_kyvernos_mutating(step_back).await?;
    }
    // The footprint goes last, with the marks, which must stay for as long as usher mutates.
    let stored = migration.kyvernos_mutating().await?;
    if stored.is_some_and(|it| annotation(it.value(), FOOTPRINT).is_some()) {
        if migration.is_usher_called().await? {
            migration.until_usher_is(Mode::Shadow).await?;
        }
        let end = |configuration: &mut Json| {
            remove_marks(configuration);
            take_annotation(configuration, FOOTPRINT);
        };
        migration.edit_kyvernos_mutating(end).await?;
    }
    allow_all_but(migration, &kyverno, &[]).await?;
    kyverno.start(migration, &CONTROLLERS).await?;
    say("Kyverno is in force.");
    if kyverno.footprint.git_ops.is_some() {
        say("In Git, resume Kyverno's sync. To uninstall usher, remove its chart and rbac.yaml there.");
    } else if uninstalls {
        uninstall(migration).await?;
    }
    Ok(Exit::SUCCESS)
}

async fn hand_back(migration: &Migration, kyverno: &Kyverno) -> Result<()> {
    // The way back must not depend on an usher that has been switched off.
    let marker = if migration.is_usher_called().await? { Some(migration.marker().await?) } else { None };
    let begin = |configuration: &mut Json| {
        match &marker {
            Some(marker) => add_marks(configuration, marker, &migration.usher.namespace),
            None => remove_marks(configuration),
        }
        configuration["metadata"]["annotations"][MODE] = Mode::HandingBack.as_str().into();
    };
    migration.edit_kyvernos_mutating(begin).await?;
    if marker.is_some() {
        migration.until_usher_is(Mode::HandingBack).await?;
    }
    mark_policies_ready(migration).await?;
    kyverno.start(migration, &[ADMISSION, CLEANUP]).await?;
    migration.settle().await;
    say("Kyverno's webhook servers are ready.");

    migration.switch_kyverno(Stage::Mutate, false, &[]).await?;
    migration.settle().await;
    say("usher validates, and Kyverno mutates.");

    // If Kyverno switches this one on itself, it covers the policies that have been added in the meantime.
    let rewrites = kyverno.flag("autoUpdateWebhooks") != Some("false");
    migration
        .switch_kyverno(Stage::Validate, false, if rewrites { &[KYVERNO_VALIDATING] } else { &[] })
        .await?;
    allow_all_but(migration, kyverno, &[MUTATING]).await?;
    let path = Stage::Validate.collection().object(KYVERNO_VALIDATING);
    let validates =
        async || Ok(migration.api.get_if_exists(&path).await?.is_some_and(|it| !is_disabled(it.value())));
    migration.wait_until("Kyverno has written its validating webhooks", validates).await?;
    migration.settle().await;
    say("Both engines validate, and Kyverno mutates.");
    Ok(())
}

/// Kyverno skips a classic policy that is not ready, and usher marks one as not ready if it only lacks a permission.
async fn mark_policies_ready(migration: &Migration) -> Result<()> {
    let mark_ready = |policy: &mut Json| {
        let conditions = policy.pointer_mut("/status/conditions").and_then(Json::as_array_mut);
        for ready in conditions.into_iter().flatten().filter(|it| it["type"] == "Ready") {
            for (key, value) in [("status", "True"), ("reason", "Succeeded"), ("message", "Ready")] {
                ready[key] = value.into();
            }
        }
    };
    for plural in ["clusterpolicies", "policies"] {
        for policy in all(&migration.api, &Collection::new("kyverno.io/v1", plural)).await? {
            migration.api.edit(&format!("{}/status", path_of(policy.value())), mark_ready).await?;
        }
    }
    Ok(())
}

async fn uninstall(migration: &Migration) -> Result<()> {
    let release = Release::of_usher(migration);
    if release.revision(&migration.api).await?.is_some() {
        release.run(migration, "uninstall", &[])?;
    }
    for plural in ["clusterrolebindings", "rolebindings", "clusterroles", "roles"] {
        let selector = format!("{}={}", rights::LABEL, migration.usher.name);
        delete_all(&migration.api, Collection::new(RBAC, plural).labelled(&selector)).await?;
    }
    say("What `usher migrate shadow` installed is removed.");
    Ok(())
}
