//! Checks that the API server reaches usher, with a dry run that only the verify webhook sees.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use serde_json::json;
use tokio::time::{sleep, timeout};

use super::build::PROBE_LABEL;
use crate::cluster::Installation;
use crate::kube::{Api, ApiError, Signal, Task};

/// A new Pod is not behind the Service at once.
const GRACE: Duration = Duration::from_secs(30);

const SHORTEST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
pub enum ProbeError {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error("the API server did not call the webhook")]
    NotCalled,
    #[error("the dry run got no answer")]
    Unanswered,
}

impl ProbeError {
    /// The caller may not make the dry run, which says nothing about the webhook.
    pub fn is_forbidden(&self) -> bool {
        matches!(self, Self::Api(error) if error.is_forbidden())
    }

    /// RBAC or another engine's policy has refused the dry run. A webhook that cannot be called gives 500.
    fn is_refusal(&self) -> bool {
        matches!(self, Self::Api(error) if matches!(error.code(), Some(400 | 403 | 422)))
    }
}

pub async fn probe(api: &Api, installation: &Installation) -> Result<(), ProbeError> {
    let leases = installation.collection("coordination.k8s.io/v1", "leases");
    let name = &installation.name;
    let lease = json!({"metadata": {"name": format!("{name}-probe"), "labels": {PROBE_LABEL: name}}});
    let answer = api.create(&leases.query(&[("dryRun", "All")]), &lease).await?;
    let patched = !answer.value().at(&["metadata", "annotations"]).is_null();
    if patched { Ok(()) } else { Err(ProbeError::NotCalled) }
}

/// Probes in the background until the API server reaches usher.
pub struct Probing {
    is_worth_waiting_for: Arc<AtomicBool>,
    _task: Task,
}

impl Probing {
    /// Raises `changed` once there is no more point in waiting.
    pub fn start(api: Api, installation: Installation, changed: Signal) -> Self {
        let is_worth_waiting_for = Arc::new(AtomicBool::new(true));
        let flag = Arc::clone(&is_worth_waiting_for);
        let stop_waiting = move || {
            if flag.swap(false, Ordering::Relaxed) {
                changed.raise();
            }
        };
        let _task = Task::spawn(async move { probe_until_reached(&api, &installation, stop_waiting).await });
        Self { is_worth_waiting_for, _task }
    }

    /// Whether usher has not been reached yet, and may only need a moment more.
    pub fn is_worth_waiting_for(&self) -> bool {
        self.is_worth_waiting_for.load(Ordering::Relaxed)
    }
}

async fn probe_until_reached(api: &Api, installation: &Installation, stop_waiting: impl Fn()) {
    let start = Instant::now();
    loop {
        // A call to an address that kube-proxy has yet to program hangs, and the next one may get through.
        let patience = Duration::from_secs(1) + start.elapsed() / 2;
        let outcome = timeout(patience, probe(api, installation)).await;
        let Err(error) = outcome.unwrap_or(Err(ProbeError::Unanswered)) else {
            tracing::info!("the API server reaches the webhook");
            return stop_waiting();
        };
        if start.elapsed() > GRACE {
            tracing::warn!(%error, "the API server cannot reach the webhook");
            stop_waiting();
        } else if error.is_refusal() {
            stop_waiting();
        }
        sleep((start.elapsed() / 8).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
    }
}
