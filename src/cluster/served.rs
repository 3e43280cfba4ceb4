//! Keeps discovery current without polling: it is read again when a CRD or an APIService changes.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::timeout;

use super::kinds::Kind;
use crate::kube::{Api, Backoff, Collection, Discovery, Informer, InformerOptions, Resource, Signal, key_of};

/// Discovery trails the change that caused it, so it is read again after each of these pauses.
const SECOND_LOOKS_MS: [u64; 4] = [100, 400, 1500, 5000];

/// How often it is read after that, while it lacks a kind of policy whose CRD exists.
const FURTHER_LOOKS: Duration = Duration::from_secs(5);

/// Never returns. `served` is empty until an answer has every kind of policy whose CRD exists.
pub async fn follow(api: &Api, kinds: Vec<&Kind>, served: &watch::Sender<Arc<Discovery>>) {
    let changed = Signal::default();
    let mut changes = changed.subscribe();
    let mirror = |api_version, plural| {
        Informer::start(
            api,
            Collection::new(api_version, plural).metadata_only(),
            InformerOptions::raising(&changed),
        )
    };
    let crds = mirror("apiextensions.k8s.io/v1", "customresourcedefinitions");
    let _api_services = mirror("apiregistration.k8s.io/v1", "apiservices");
    while !crds.health().listed {
        _ = changes.changed().await;
    }
    let mut pauses = SECOND_LOOKS_MS.iter();
    loop {
        let last_pause =
            if refresh(api, &crds, &kinds, served).await { Duration::MAX } else { FURTHER_LOOKS };
        let pause = pauses.next().map_or(last_pause, |&pause| Duration::from_millis(pause));
        if timeout(pause, changes.changed()).await.is_ok() {
            pauses = SECOND_LOOKS_MS.iter();
            // CRDs come in bursts.
            tokio::time::sleep(Duration::from_millis(20)).await;
            changes.mark_unchanged();
        }
    }
}

/// Returns whether the answer had every kind of policy whose CRD exists.
async fn refresh(
    api: &Api,
    crds: &Informer,
    kinds: &[&Kind],
    served: &watch::Sender<Arc<Discovery>>,
) -> bool {
    let (known, mut backoff) = (Arc::clone(&served.borrow()), Backoff::default());
    let mut fresh = loop {
        match known.refreshed(api).await {
            Ok(fresh) => break fresh,
            Err(error) => tracing::warn!(%error, "cannot read API discovery; trying again"),
        }
        backoff.wait().await;
    };
    // An API server that is still starting leaves custom resources out. Their webhook rules must stay.
    let crd_name = |resource: &Resource| format!("{}.{}", resource.plural, resource.group);
    let mut unlisted: BTreeSet<_> =
        crds.objects().iter().map(|crd| key_of(crd.value()).1.to_owned()).collect();
    for resource in &fresh.resources {
        unlisted.remove(&crd_name(resource));
    }
    let watched = kinds.iter().map(|kind| kind.crd_name());
    let awaited: Vec<_> = watched.filter(|name| unlisted.contains(name)).collect();
    // A new replica would take the kind for absent, and be ready without its policies.
    if known.resources.is_empty() && !awaited.is_empty() {
        tracing::warn!(crds = awaited.join(", "), "waiting for CRDs that exist but are not served");
        return false;
    }
    fresh.resources.extend(known.resources.iter().filter(|old| unlisted.contains(&crd_name(old))).cloned());
    if fresh != *known {
        served.send_replace(Arc::new(fresh));
    }
    awaited.is_empty()
}
