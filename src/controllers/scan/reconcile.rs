//! Notices reports that are not as they should be, and puts them right.

use std::sync::Arc;
use std::time::Duration;

use super::Scanner;
use super::coverage::{Author, Coverage};
use super::index::Stored;
use super::judge::{Found, Scan};
use crate::cluster::events::Reference;
use crate::controllers::existing;
use crate::controllers::metrics::METRICS;
use crate::controllers::reports::{Entry, Footprint, Profile, digest, warn_of_unreadable};
use crate::expr::{Budget, Halt};
use crate::kube::{Priority, Resource, Retry, key_of};
use crate::value::Value;

/// How long a report that would grow waits for the others to shrink.
const UNTIL_THERE_IS_ROOM: Duration = Duration::from_secs(2);

/// How long a job waits when usher has lost the right to read its object.
const UNTIL_GRANTED: Duration = Duration::from_secs(300);

impl Scanner {
    pub(super) fn see_object(&self, resource: &Resource, object: Value<'_>) {
        METRICS.scanned.inc();
        let detail = self.detail();
        let mut found = self.judge(&self.coverage.load(), resource, object, Budget::INLINE, false).ok();
        let violations = found.as_mut().map(|found| std::mem::take(&mut found.violations));
        let results = found.map(|Found { mut entries, .. }| {
            let profile = Profile::from_iter(&entries);
            detail.condense(&mut entries);
            (digest(&entries), profile)
        });
        let subject = Arc::new(existing::reference(resource, object));
        let mut index = self.index.lock();
        let needs_job = index.see_object(&subject, results, detail);
        violations.into_iter().for_each(|violations| index.see_violations(&subject, violations));
        drop(index);
        if needs_job {
            self.lane.add(subject);
        }
        self.changed.raise();
    }

    pub(super) fn forget_object(&self, uid: &str) {
        self.index.lock().forget_object(uid);
        self.changed.raise();
    }

    pub(super) fn see_report(&self, report: Value<'_>) {
        let ((namespace, uid), coverage, detail) = (key_of(report), self.coverage.load(), self.detail());
        let scope = |key: &str| report.at(&["scope", key]).text().to_owned();
        let subject = Arc::new(Reference {
            api_version: scope("apiVersion"),
            kind: scope("kind"),
            namespace: namespace.into(),
            name: scope("name"),
            uid: scope("uid"),
        });
        if subject.uid != uid {
            return;
        }
        let entries = Entry::all_in(report);
        self.violations.lock().set(uid, namespace, &entries);
        let (admission, scan): (Vec<_>, Vec<_>) =
            entries.iter().partition(|entry| coverage.author(entry.rule) == Some(Author::Admission));
        let is_scanned = coverage.resource_of(&subject).is_some();
        let has_leftovers = scan.iter().any(|entry| !is_scanned || coverage.author(entry.rule).is_none());
        let stored = Stored {
            digest: digest(scan.iter().copied()),
            scan: scan.into_iter().collect(),
            admission: admission.into_iter().collect(),
        };
        let differing = self.index.lock().see_report(&subject, stored, detail);
        // Jobs that make room go before those that may have to wait for it.
        if digest(&entries) != digest(&detail.apply(Footprint::of(&subject), entries)) {
            self.lane.add_with(differing.unwrap_or(subject), Priority::High);
        } else if let Some(subject) = differing.or(has_leftovers.then_some(subject)) {
            self.lane.add(subject);
        }
        self.changed.raise();
    }

    pub(super) fn forget_report(&self, uid: &str) {
        self.violations.lock().set(uid, "", &[]);
        let detail = self.detail();
        let lacking = self.index.lock().forget_report(uid, detail);
        lacking.into_iter().for_each(|subject| self.lane.add(subject));
        self.changed.raise();
    }

    /// Reads the object again, judges it, and writes its report if that changes.
    pub(super) async fn reconcile(self: &Arc<Self>, subject: Arc<Reference>) -> Result<(), Retry> {
        let coverage = self.coverage.load_full();
        let found = match coverage.resource_of(&subject).cloned() {
            Some(resource) => self.read_and_judge(&coverage, resource, &subject).await?,
            None => Some(Found::default()),
        };
        let violations = found.as_ref().map(|found| found.violations.clone());
        self.index.lock().see_violations(&subject, violations.unwrap_or_default());
        let (scanned, detail) = (found.as_ref().map_or(&[][..], |found| &found.entries), self.detail());
        let fits = self.index.lock().reserve(
            &subject.uid,
            scanned.iter().collect(),
            detail,
            self.args.report_budget,
        );
        self.changed.raise();
        if !fits {
            return Err(Retry::After(UNTIL_THERE_IS_ROOM));
        }
        // An object that is gone keeps no results at all.
        let change = |mut entries: Vec<Entry>| {
            entries.retain(|entry| found.is_some() && coverage.author(entry.rule) == Some(Author::Admission));
            entries.extend_from_slice(scanned);
            entries
        };
        let may_exist = self.index.lock().has_report(&subject.uid);
        let written = self.store.rewrite(&subject, may_exist, detail, &change).await;
        let Ok(Some(before)) = written else {
            self.index.lock().release(&subject.uid);
            return Ok(written.map(drop)?);
        };
        for (entry, event) in found.iter().flat_map(|found| &found.events) {
            if !before.iter().any(|stored| entry.is_recorded_in(stored)) {
                self.background.events.offer(|| event.clone());
            }
        }
        Ok(())
    }

    /// `None` if the object is gone.
    async fn read_and_judge(
        self: &Arc<Self>,
        coverage: &Arc<Coverage>,
        resource: Resource,
        subject: &Reference,
    ) -> Result<Option<Found>, Retry> {
        let object = match existing::read(&self.background.api, resource.collection(), subject).await {
            Ok(Some(object)) => object,
            Ok(None) => return Ok(None),
            Err(error) if error.is_forbidden() => {
                warn_of_unreadable(&resource.collection());
                return Err(Retry::After(UNTIL_GRANTED));
            }
            Err(error) => return Err(error.into()),
        };
        let (this, coverage) = (Arc::clone(self), Arc::clone(coverage));
        let judging = move || this.judge(&coverage, &resource, object.value(), Budget::full().shared(), true);
        Ok(Some(tokio::task::spawn_blocking(judging).await??))
    }

    fn judge(
        &self,
        coverage: &Coverage,
        resource: &Resource,
        object: Value<'_>,
        budget: Budget,
        with_events: bool,
    ) -> Result<Found, Halt> {
        Scan { coverage, args: &self.args, lookup: &*self.background.live, resource, with_events }
            .judge(object, budget)
    }
}
