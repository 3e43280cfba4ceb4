//! How much of Kyverno's work usher does. Every replica reads that from Kyverno's mutating webhook configuration, so
//! usher steps back whenever Kyverno writes it anew. `docs/migrate.md` explains the move.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::watch;

use super::Installation;
use crate::kube::{Api, Collection, Informer, InformerOptions, Signal, key_of};
use crate::value::{Document, Value};

/// Selects Kyverno's webhook configurations.
pub const KYVERNO_LABEL: &str = "webhook.kyverno.io/managed-by=kyverno";

/// Kyverno gives it this name whatever its release is called.
pub const KYVERNO_MUTATING: &str = "kyverno-resource-mutating-webhook-cfg";

/// The annotations that `usher migrate` puts on [`KYVERNO_MUTATING`].
pub const MODE: &str = "usher/mode";
pub const SINCE: &str = "usher/since";

/// How often a shadow checks that Kyverno's Service is still there.
const SECOND_LOOK: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Kyverno is in force, and usher only counts and logs.
    Shadow,
    /// usher enforces, and Kyverno's controllers still run.
    TakingOver,
    InForce,
    /// usher enforces and does the background work, while Kyverno's webhooks start again.
    HandingBack,
}

impl Mode {
    pub fn of(kyverno_mutating: Value<'_>) -> Self {
        let written = kyverno_mutating.at(&["metadata", "annotations", MODE]).text();
        let mut all = [Self::TakingOver, Self::InForce, Self::HandingBack].into_iter();
        all.find(|mode| mode.as_str() == written).unwrap_or(Self::Shadow)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Shadow => "shadow",
            Self::TakingOver => "taking-over",
            Self::InForce => "in-force",
            Self::HandingBack => "handing-back",
        }
    }

    /// A running Kyverno rewrites every status, and switches a policy off if its status says that it is not ready.
    pub fn writes_status(self) -> bool {
        self == Self::InForce
    }

    pub fn runs_controllers(self) -> bool {
        matches!(self, Self::InForce | Self::HandingBack)
    }
}

#[derive(Default)]
pub struct Modes {
    /// `None` until Kyverno's configurations have been listed.
    current: watch::Sender<Option<Mode>>,
    since: watch::Sender<Option<Timestamp>>,
}

impl Modes {
    pub fn subscribe(&self) -> watch::Receiver<Option<Mode>> {
        self.current.subscribe()
    }

    pub fn current(&self) -> Option<Mode> {
        *self.current.borrow()
    }

    /// From when on the triggers of background rules are usher's, if it has taken over from Kyverno.
    pub fn took_over_at(&self) -> Option<Timestamp> {
        *self.since.borrow()
    }

    /// Runs `work` whenever the mode `allows` it, and drops it in between. Never returns.
    pub async fn run_while<F: Future<Output = ()>>(&self, allows: fn(Mode) -> bool, work: impl Fn() -> F) {
        let mut modes = self.subscribe();
        loop {
            _ = modes.wait_for(|mode| mode.is_some_and(allows)).await;
            tokio::select! {
                () = work() => {}
                _ = modes.wait_for(|mode| !mode.is_some_and(allows)) => {}
            }
        }
    }

    /// Never returns, unless the mode is fixed: by `--shadow`, or because Kyverno's names are usher's own.
    pub async fn follow(&self, api: &Api, installation: &Installation, is_shadow: bool) {
        if is_shadow || installation.name == "kyverno" {
            self.current.send_replace(Some(if is_shadow { Mode::Shadow } else { Mode::InForce }));
            return;
        }
        let changed = Signal::default();
        let mut changes = changed.subscribe();
        let kyvernos = Collection::new("admissionregistration.k8s.io/v1", "mutatingwebhookconfigurations")
            .labelled(KYVERNO_LABEL);
        let informer = Informer::start(api, kyvernos, InformerOptions::raising(&changed));
        loop {
            // Only an account for background work can lack this right and still be of use.
            let is_refused = informer.health().failure.is_some_and(|error| error.is_forbidden());
            if informer.health().listed || is_refused {
                self.read(api, &informer.objects()).await;
            }
            let pause = if self.current() == Some(Mode::Shadow) { SECOND_LOOK } else { Duration::MAX };
            _ = tokio::time::timeout(pause, changes.changed()).await;
        }
    }

    async fn read(&self, api: &Api, configurations: &[Arc<Document>]) {
        let mutating =
            configurations.iter().map(|it| it.value()).find(|it| key_of(*it).1 == KYVERNO_MUTATING);
        let mode = match mutating.map(Mode::of) {
            None => Mode::InForce,
            Some(Mode::Shadow) if are_left_behind(api, configurations).await => Mode::InForce,
            Some(mode) => mode,
        };
        let since = mutating.unwrap_or_default().at(&["metadata", "annotations", SINCE]).text();
        self.since.send_replace(since.parse().ok());
        let before = self.current();
        if before == Some(mode) {
            return;
        }
        self.current.send_replace(Some(mode));
        if mode == Mode::Shadow {
            tracing::warn!("Kyverno is in force, so usher enforces nothing; see `usher migrate take-over`");
        } else if before.is_some() {
            tracing::info!(mode = mode.as_str(), "the share of Kyverno's work has changed");
        }
    }
}

/// Whether Kyverno has been uninstalled, which can leave its configurations but not its Service.
async fn are_left_behind(api: &Api, configurations: &[Arc<Document>]) -> bool {
    let mut webhooks = configurations.iter().flat_map(|it| it.value().field("webhooks").items());
    let Some(service) = webhooks.find_map(|it| it.field("clientConfig").get("service")) else { return false };
    let services = Collection::new("v1", "services").within(service.field("namespace").text());
    matches!(api.get_if_exists(&services.object(service.field("name").text())).await, Ok(None))
}
