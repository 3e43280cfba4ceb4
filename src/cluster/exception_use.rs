//! Keeps each exception's status: when it was last used, since when that is known, and when it expires.
//!
//! Every replica writes what it has seen itself, as it does with the results of its reviews.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use serde_json::json;
use tokio::sync::watch;

use super::catalog::{Catalog, Content, Entry};
use crate::engine::{Compiled, CompiledException};
use crate::kube::{Api, ApiError, Collection, Discovery, key_of, resource_version};
use crate::value::Value;

const PERIOD: Duration = Duration::from_secs(5);
const AFTER_FAILURE: Duration = Duration::from_secs(60);

/// A later use is not written before this has passed, so a busy exception costs etcd little.
pub const PRECISION: SignedDuration = SignedDuration::from_hours(1);

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ExceptionStatus {
    pub last_used_time: Option<Timestamp>,
    /// Earlier uses are unknown. An exception can be older than the usher that looks after it.
    pub observed_since: Option<Timestamp>,
    pub expiry_time: Option<Timestamp>,
}

impl ExceptionStatus {
    pub fn of(exception: Value<'_>) -> Self {
        let time = |key| exception.at(&["status", key]).text().parse().ok();
        Self {
            last_used_time: time("lastUsedTime"),
            observed_since: time("observedSince"),
            expiry_time: time("expiryTime"),
        }
    }

    fn next(self, was_used: bool, expiry_time: Option<Timestamp>, now: Timestamp) -> Self {
        let is_stale = self.last_used_time.is_none_or(|last| now.duration_since(last) >= PRECISION);
        Self {
            last_used_time: if was_used && is_stale { Some(now) } else { self.last_used_time },
            observed_since: self.observed_since.or(Some(now)),
            expiry_time,
        }
    }
}

/// Never returns.
pub async fn record(
    api: &Api,
    catalog: watch::Receiver<Arc<Catalog>>,
    discovery: watch::Receiver<Arc<Discovery>>,
) {
    loop {
        tokio::time::sleep(PERIOD).await;
        let (catalog, discovery) = (catalog.borrow().clone(), discovery.borrow().clone());
        let mut failure = None;
        for entry in &catalog.entries {
            let Ok(Content::Definition(_, Compiled::Exception(exception))) = &*entry.content else {
                continue;
            };
            let was_used = exception.was_used.swap(false, Ordering::Relaxed);
            if let Err(error) = write(api, &discovery, entry, exception, was_used).await {
                exception.was_used.fetch_or(was_used, Ordering::Relaxed);
                // After a conflict the watch brings the newer object.
                failure = failure.or((!error.is_conflict() && !error.is_not_found()).then_some(error));
            }
        }
        if let Some(error) = failure {
            tracing::warn!(%error, "cannot record the use of an exception; trying again");
            tokio::time::sleep(AFTER_FAILURE).await;
        }
    }
}

async fn write(
    api: &Api,
    discovery: &Discovery,
    entry: &Entry,
    exception: &CompiledException,
    was_used: bool,
) -> Result<(), ApiError> {
    let (object, now) = (entry.object.value(), Timestamp::now());
    let stored = ExceptionStatus::of(object);
    let status =
        stored.next(was_used, exception.expiry, Timestamp::from_second(now.as_second()).unwrap_or(now));
    let api_version = object.field("apiVersion").text();
    // Kyverno's own CRDs give an exception no status.
    let has_status = || {
        discovery
            .by_kind(api_version, entry.kind.kind)
            .is_some_and(|it| it.subresources.iter().any(|it| it == "status"))
    };
    if status == stored || !has_status() {
        return Ok(());
    }
    let (namespace, name) = key_of(object);
    let path = Collection::new(api_version, &entry.kind.plural()).within(namespace).object(name) + "/status";
    let patch = json!({"metadata": {"resourceVersion": resource_version(object)}, "status": status});
    api.merge_patch(&path, &patch).await.map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_use_is_written_at_most_once_an_hour() {
        let at = |minutes: i64| Timestamp::from_second(minutes * 60).unwrap();
        let mut status = ExceptionStatus::default();
        for (minute, was_used, last) in [
            (0, false, None),
            (1, true, Some(1)),
            (60, true, Some(1)),
            (70, false, Some(1)),
            (71, true, Some(71)),
        ] {
            status = status.next(was_used, None, at(minute));
            assert_eq!((status.last_used_time, status.observed_since), (last.map(at), Some(at(0))));
        }
    }
}
