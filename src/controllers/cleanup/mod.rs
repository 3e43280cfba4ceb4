//! Deletes what cleanup policies select, and what has outlived its TTL label.
//!
//! Lists and watches only name candidates. A job reads each one again, evaluates it again, and deletes it on the
//! condition that it has not changed since. A deletion that is refused is tried until it works.

mod policies;
mod schedules;
mod ttl;

use std::sync::Arc;

pub(super) use self::policies::needed;
use super::metrics::METRICS;
use super::{Background, existing};
use crate::cluster::events::Reference;
use crate::kube::{Api, ApiError, Resource};
use crate::policy::cleanup::Propagation;
use crate::value::Value;

/// Never returns.
pub async fn run(background: Arc<Background>, heeds_ttl: bool) {
    let expiring = async {
        if heeds_ttl {
            ttl::run(Arc::clone(&background)).await;
        }
    };
    tokio::join!(schedules::run(Arc::clone(&background)), expiring);
}

/// `cause` is `policy` or `ttl`. Says whether the object was still there.
async fn delete(
    api: &Api,
    cause: &'static str,
    resource: &Resource,
    object: Value<'_>,
    propagation: Option<Propagation>,
) -> Result<bool, ApiError> {
    let outcome = existing::delete(api, resource.collection(), object, propagation).await;
    match &outcome {
        Ok(true) => {
            let Reference { kind, namespace, name, .. } = existing::reference(resource, object);
            tracing::info!(cause, kind, namespace, name, "deleted the object");
            count(cause, "deleted");
        }
        Err(error) if !error.is_conflict() => count(cause, "failed"),
        _ => {}
    }
    outcome
}

fn count(cause: &str, outcome: &str) {
    METRICS.deletions.with_label_values(&[cause, outcome]).inc();
}
