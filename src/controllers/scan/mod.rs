//! The background scan, which keeps the reports of existing objects up to date and within their budget.
//!
//! It judges each object as a watch shows it, and keeps only a digest of the results, as it does of each report.
//! A job asks the API server for more only where the two differ.

mod audit;
mod coverage;
mod index;
mod judge;
mod listing;
mod native;
mod reconcile;
mod standing;
mod watches;

use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at, sleep};

use self::coverage::Coverage;
pub(super) use self::coverage::resources_of;
use self::index::Index;
use self::native::NativeWatches;
use self::standing::StandingViolations;
use self::watches::Watches;
pub(super) use self::watches::needed;
use super::Background;
use super::metrics::METRICS;
use super::reports::{Args, BudgetState, Detail, Store};
use crate::cluster::events::Reference;
use crate::kube::{Backoff, Lane, Retry, Signal};

/// Changes that follow each other within this time are taken up together.
const SETTLE: Duration = Duration::from_millis(500);

/// A permission that is granted later takes effect within this time.
const SECOND_LOOK: Duration = Duration::from_secs(30);

/// Objects that keep changing must not keep the status of constraints changing as fast.
const BETWEEN_AUDITS: Duration = Duration::from_secs(2);

struct Scanner {
    background: Arc<Background>,
    args: Args,
    store: Store,
    coverage: ArcSwap<Coverage>,
    budget: Mutex<BudgetState>,
    index: Mutex<Index>,
    violations: Mutex<StandingViolations>,
    /// Raised when the coverage or the index changes, and when a list ends.
    changed: Signal,
    lane: Lane<Arc<Reference>>,
}

/// A state of the scan in which every object has been judged.
#[derive(Clone, Copy, PartialEq)]
struct Audited {
    /// Those of the catalog and of the audit.
    revisions: [u64; 2],
    /// When the last pass over all objects began.
    since: Timestamp,
}

/// Never returns, unless reports are switched off.
pub async fn run(background: Arc<Background>, args: Args) {
    if !args.background_scan && !args.admission_reports {
        return;
    }
    let scanner = Arc::new(Scanner {
        store: Store::new(&background.api, &background.installation, &args),
        coverage: ArcSwap::default(),
        budget: Mutex::default(),
        index: Mutex::default(),
        violations: Mutex::default(),
        changed: Signal::default(),
        lane: background.queue.lane("reports").steady(),
        background,
        args,
    });
    let publishing = scanner.background.queue.lane("report-budget");
    let audits = watch::Sender::new(None);
    tokio::join!(
        scanner.follow_policies(),
        scanner.supervise(&publishing, &audits),
        scanner.publish_audits(audits.subscribe()),
        scanner.lane.run(|subject, _| scanner.reconcile(subject)),
        publishing.run(|_, _| scanner.publish_budget()),
    );
}

impl Scanner {
    fn detail(&self) -> Detail {
        self.budget.lock().detail
    }

    /// Takes up each change at once, since results of a policy that the scan does not know count as left over.
    async fn follow_policies(&self) {
        let (mut catalogs, native_changed) = (self.background.catalog.clone(), Signal::default());
        let mut native_changes = native_changed.subscribe();
        let mut native = NativeWatches::new(&self.background.api, &self.args, &native_changed);
        loop {
            let (catalog, discovery) = (Arc::clone(&catalogs.borrow_and_update()), self.background.served());
            let old = self.coverage.load_full();
            if let Some(native) = native.policies(&discovery)
                && catalog.is_current
                && (catalog.revision != old.catalog.revision || !Arc::ptr_eq(&native, &old.native))
            {
                self.coverage.store(Arc::new(old.next(catalog, native, discovery, &self.args)));
                self.changed.raise();
            }
            tokio::select! {
                _ = catalogs.changed() => {}
                _ = native_changes.changed() => {}
            }
        }
    }

    /// Keeps the watches and the budget in line with the policies and the objects.
    async fn supervise(
        self: &Arc<Self>,
        publishing: &Lane<&'static str>,
        audits: &watch::Sender<Option<Audited>>,
    ) {
        let (mut changes, mut published) = (self.changed.subscribe(), self.store.budget.changed.subscribe());
        // Starting without the policies or the last leader's choice of detail would rewrite every report.
        *self.budget.lock() = loop {
            match self.store.budget.state().filter(|_| self.coverage.load().catalog.is_current) {
                Some(state) => break state,
                None => tokio::select! {
                    _ = changes.changed() => {}
                    _ = published.changed() => {}
                },
            }
        };
        let mut watches = Watches::start(self);
        let mut rescan = every(Duration::from_secs(self.args.background_scan_interval.into()));
        let mut second_look = every(SECOND_LOOK);
        let [mut expired_until, mut since] = [Timestamp::now(); 2];
        loop {
            changes.mark_unchanged();
            if let Err(error) = watches.adjust().await {
                tracing::debug!(%error, "cannot check which resources the scan may read");
                self.changed.raise();
            }
            if self.choose_detail(watches.is_complete()) {
                watches.list_everything_again();
                self.changed.raise();
            }
            if self.store.budget.state().as_ref() != Some(&*self.budget.lock()) {
                publishing.add("the ConfigMap of the reports' budget");
            }
            if self.args.background_scan && watches.is_complete() && self.index.lock().unjudged == 0 {
                let revisions = [self.coverage.load().catalog.revision, self.index.lock().audit.revision];
                let audited = Audited { revisions, since };
                audits.send_if_modified(|last| last.replace(audited) != Some(audited));
            }
            sleep(SETTLE).await;
            let next_expiry = self.coverage.load().catalog.engine.next_expiry(expired_until);
            tokio::select! {
                _ = changes.changed() => {}
                _ = published.changed() => {}
                _ = rescan.tick() => {
                    since = Timestamp::now();
                    watches.list_everything_again();
                }
                () = wait_until(next_expiry) => {
                    expired_until = Timestamp::now();
                    watches.list_everything_again();
                }
                _ = second_look.tick() => watches.check_permissions_again(),
            }
        }
    }

    /// Says whether the detail of reports has changed.
    fn choose_detail(&self, has_seen_all: bool) -> bool {
        let (index, old) = (self.index.lock(), self.budget.lock().clone());
        let is_complete = has_seen_all && index.unjudged == 0;
        let new = old.next(&index.space_needed, is_complete, self.args.report_budget, Timestamp::now());
        let ((level, effect), is_changed) = (new.detail.level(), new.detail != old.detail);
        if level > old.detail.level().0 {
            tracing::warn!(
                effect,
                "reports would outgrow their budget in etcd; raise --report-budget, or narrow the policies"
            );
        } else if level < old.detail.level().0 {
            tracing::info!(effect, "reports have more room in their budget again");
        }
        METRICS.reports.set(index.reports as i64);
        METRICS.report_bytes.set(index.bytes as i64);
        METRICS.report_budget_bytes.set(self.args.report_budget as i64);
        METRICS.report_budget_level.set(level);
        *self.budget.lock() = new;
        is_changed
    }

    /// Writes the violations of Gatekeeper's constraints to their status. Never returns.
    async fn publish_audits(&self, mut audits: watch::Receiver<Option<Audited>>) {
        let mut backoff = Backoff::default();
        while audits.changed().await.is_ok() {
            let Some(Audited { since, .. }) = *audits.borrow_and_update() else { continue };
            // A constraint that the scan has yet to take up would seem to have no violations.
            let catalog = Arc::clone(&self.background.catalog.borrow());
            if catalog.revision != self.coverage.load().catalog.revision {
                continue;
            }
            let statuses = self.index.lock().audit.statuses(&catalog.entries, since);
            let mut failure = None;
            for (entry, status) in statuses {
                let written = entry.patch_status(&self.background.api, status).await;
                failure = failure.or(written.err().filter(|error| !error.is_not_found()));
            }
            if let Some(error) = failure {
                tracing::warn!(%error, "cannot write the audit of a constraint to its status; trying again");
                audits.mark_changed();
                backoff.wait().await;
            }
            sleep(BETWEEN_AUDITS).await;
        }
    }

    async fn publish_budget(&self) -> Result<(), Retry> {
        let state = self.budget.lock().clone();
        if self.store.budget.state().as_ref() != Some(&state) {
            self.store.budget.publish(&self.background.api, &state).await?;
        }
        Ok(())
    }
}

/// Never returns without a `moment`.
async fn wait_until(moment: Option<Timestamp>) {
    let Some(moment) = moment else { return std::future::pending().await };
    sleep(moment.duration_since(Timestamp::now()).try_into().unwrap_or_default()).await;
}

fn every(period: Duration) -> Interval {
    let mut interval = interval_at(Instant::now() + period, period);
    interval.set_missed_tick_behavior(MissedTickBehavior::Delay);
    interval
}

/// A replica that no longer leads must not go on showing the figures that it had.
impl Drop for Scanner {
    fn drop(&mut self) {
        let gauges = [
            &METRICS.reports,
            &METRICS.report_bytes,
            &METRICS.report_budget_bytes,
            &METRICS.report_budget_level,
        ];
        gauges.into_iter().for_each(|gauge| gauge.set(0));
    }
}
