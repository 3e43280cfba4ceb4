//! Keeps discovery current without polling: it is read again when a CRD or an APIService changes.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::timeout;

use crate::sources::kubernetes::{
    Api, Backoff, Collection, Discovery, Mirror, MirrorOptions, Resource, Signal, key_of,
};

/// Discovery trails the change that caused it, so it is read again after each of these pauses.
const SECOND_LOOKS_MS: [u64; 4] = [100, 400, 1500, 5000];

/// Never returns. `served` is empty until the first answer.
pub async fn follow(api: &Api, served: &watch::Sender<Arc<Discovery>>) {
    let changed = Signal::default();
    let mut changes = changed.subscribe();
    let mirror = |api_version, plural| {
        Mirror::start(
            api,
            Collection::new(api_version, plural).metadata_only(),
            MirrorOptions::raising(&changed),
        )
    };
    let crds = mirror("apiextensions.k8s.io/v1", "customresourcedefinitions");
    let _api_services = mirror("apiregistration.k8s.io/v1", "apiservices");
    let mut pauses = SECOND_LOOKS_MS.iter();
    loop {
        refresh(api, &crds, served).await;
        let pause = pauses.next().map_or(Duration::MAX, |&pause| Duration::from_millis(pause));
        if timeout(pause, changes.changed()).await.is_ok() {
            pauses = SECOND_LOOKS_MS.iter();
            // CRDs come in bursts.
            tokio::time::sleep(Duration::from_millis(20)).await;
            changes.mark_unchanged();
        }
    }
}

async fn refresh(api: &Api, crds: &Mirror, served: &watch::Sender<Arc<Discovery>>) {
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
    fresh.resources.extend(known.resources.iter().filter(|old| unlisted.contains(&crd_name(old))).cloned());
    if fresh != *known {
        served.send_replace(Arc::new(fresh));
    }
}
