//! The Events and report results that follow from a review.
//!
//! Those of an admitted request wait in this replica's memory until the API server's own state shows that the
//! request took effect. A later webhook, a quota or a conflict can still refuse it, and anybody who reaches the
//! webhook's port can make up a review.

mod confirm;
mod content;
mod findings;
mod writer;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;

use self::confirm::ExpectedWrite;
use self::findings::SharedFindings;
use self::writer::{Review, WAITING, Writer};
use super::{Args, is_reported, wants_reports};
use crate::cluster::Cluster;
use crate::cluster::violations::{self, Violations};
use crate::controllers;
use crate::engine::{Outcome, Phase, Request, RuleResult, Status};
use crate::kube::{Collection, ConnectError, Task};
use crate::policy::Operation;
use crate::report::{Finding, Process, with_inputs};
use crate::server::{Observer, Outbox};

/// One review can have a hundred Events, and only a few are sent each second, so holding more would only cost memory.
const WAITING_EVENTS: usize = 1024;

pub struct Reporter {
    args: Args,
    violations: Arc<Violations>,
    outbox: Outbox<Review>,
    room_for_events: Arc<Semaphore>,
    findings: SharedFindings,
    _writing: Task,
}

impl Reporter {
    pub fn start(cluster: &Cluster, args: &controllers::Args) -> Result<Self, ConnectError> {
        let (outbox, reviews) = Outbox::new("reports", WAITING);
        Ok(Self {
            args: args.reports.clone(),
            violations: Arc::clone(&cluster.violations),
            outbox,
            room_for_events: Arc::new(Semaphore::new(WAITING_EVENTS)),
            findings: SharedFindings::default(),
            _writing: Writer::start(cluster, args, reviews)?,
        })
    }

    /// A mutation that finds nothing left to do does not replace the record of what it did.
    #[inline]
    fn reports(&self, result: &RuleResult<'_>) -> bool {
        let is_idle = || {
            result.rule.phase == Phase::Mutate
                && result.status == Status::Skip
                && result.exceptions.is_empty()
        };
        !self.args.scans(result.policy, result.rule)
            && !is_idle()
            && self.args.reports_on(result.rule)
            && wants_reports(result.policy)
    }

    fn review(
        &self,
        request: &Request<'_>,
        outcome: &Outcome<'_>,
        elapsed: Duration,
        has_findings: bool,
    ) -> Review {
        let mut events = Vec::new();
        self.violations.for_each_event(request, outcome, true, |make| {
            match Arc::clone(&self.room_for_events).try_acquire_owned() {
                Ok(room) => events.push((make(), room)),
                Err(_) => self.violations.events.count_dropped(),
            }
        });
        let reported =
            with_inputs(request.object, outcome.results).filter(|(it, _)| has_findings && self.reports(it));
        let finding = |(result, before)| {
            self.findings
                .share(Finding::new(result, Process::AdmissionReview).with_mutated_fields(result, before))
        };
        let subject = violations::resource(request);
        Review {
            collection: Collection::new(&subject.api_version, request.resource.resource),
            write: ExpectedWrite::of(request, outcome, elapsed),
            findings: reported.map(finding).collect(),
            events,
            subject,
        }
    }
}

impl Observer for Reporter {
    fn observe(&self, request: &Request<'_>, outcome: &Outcome<'_>, elapsed: Duration) {
        let has_findings = self.args.admission_reports
            && outcome.results.iter().any(|result| self.reports(result))
            && matches!(request.operation, Operation::Create | Operation::Update)
            && request.subresource.is_empty()
            && is_reported(request.resource.group, request.resource.resource);
        if request.dry_run || !(has_findings || self.violations.has_events(outcome)) {
            return;
        }
        if outcome.is_allowed() && ExpectedWrite::is_left_by(request) {
            self.outbox.offer(|| self.review(request, outcome, elapsed, has_findings));
        } else {
            // Nothing is stored that could confirm this request, so only its policies get Events.
            self.violations
                .for_each_event(request, outcome, false, |make| self.violations.events.offer(make));
        }
    }
}
