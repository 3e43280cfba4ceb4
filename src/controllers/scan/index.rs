//! What the scan remembers of each object and its report: digests that tell whether the two agree, and sizes for
//! the budget.

use std::collections::HashMap;
use std::sync::Arc;

use super::audit::{Audit, Violation};
use crate::cluster::events::Reference;
use crate::controllers::reports::{Detail, Footprint, Profile, SpaceNeeded};

#[derive(Default)]
pub struct Index {
    /// By the object's uid.
    records: HashMap<Box<str>, Record>,
    pub space_needed: SpaceNeeded,
    pub reports: usize,
    /// Of the stored reports, and of those that jobs are writing.
    pub bytes: usize,
    /// Objects whose results are not known until a job has judged them.
    pub unjudged: usize,
    pub audit: Audit,
}

struct Record {
    subject: Arc<Reference>,
    footprint: Footprint,
    /// While the object exists and is scanned.
    wanted: Option<Wanted>,
    stored: Option<Stored>,
    /// The bytes by which a job is making the report grow, until the watch shows it.
    reserved: usize,
}

/// The scan's results that an object should have.
#[derive(Clone, Copy, Default)]
struct Wanted {
    /// `None` if it takes a job to tell, or if a job has been started for a difference.
    digest: Option<u64>,
    profile: Option<Profile>,
}

/// What a stored report holds.
#[derive(Clone, Copy, Default)]
pub struct Stored {
    /// Of the results that do not come from admission.
    pub digest: u64,
    pub scan: Profile,
    pub admission: Profile,
}

impl Index {
    /// Notes the digest and the profile of an object's results, if they are known. Says whether it needs a job.
    pub fn see_object(
        &mut self,
        subject: &Arc<Reference>,
        results: Option<(u64, Profile)>,
        detail: Detail,
    ) -> bool {
        self.insert(subject);
        let needs_job = self.change(&subject.uid, |record| {
            let (digest, profile) = results.unzip();
            record.wanted =
                Some(Wanted { digest, profile: profile.or(record.wanted.and_then(|it| it.profile)) });
            digest.is_none() || record.differs(detail)
        });
        needs_job.unwrap_or(true)
    }

    /// A job can end after its object has gone.
    pub fn see_violations(&mut self, subject: &Arc<Reference>, violations: Vec<Violation>) {
        if self.records.get(subject.uid.as_str()).is_some_and(|record| record.wanted.is_some()) {
            self.audit.set(subject, violations);
        }
    }

    pub fn forget_object(&mut self, uid: &str) {
        self.audit.forget(uid);
        self.change(uid, |record| record.wanted = None);
    }

    pub fn forget_objects(&mut self, is_gone: impl Fn(&Reference) -> bool) {
        let subjects = self.records.values().map(|record| &record.subject);
        for subject in subjects.filter(|subject| is_gone(subject)).cloned().collect::<Vec<_>>() {
            self.forget_object(&subject.uid);
        }
    }

    /// Returns the object if it needs a job.
    pub fn see_report(
        &mut self,
        subject: &Arc<Reference>,
        stored: Stored,
        detail: Detail,
    ) -> Option<Arc<Reference>> {
        self.insert(subject);
        self.set_stored(&subject.uid, Some(stored), detail)
    }

    /// Returns the object if it needs a job.
    pub fn forget_report(&mut self, uid: &str, detail: Detail) -> Option<Arc<Reference>> {
        self.set_stored(uid, None, detail)
    }

    /// A report that is not as wanted gets one more job. With more, results that differ each time would loop.
    fn set_stored(&mut self, uid: &str, stored: Option<Stored>, detail: Detail) -> Option<Arc<Reference>> {
        self.change(uid, |record| {
            (record.stored, record.reserved) = (stored, 0);
            let differs = record.differs(detail);
            let wanted = record.wanted.as_mut()?;
            let needs_job =
                wanted.digest.take_if(|_| differs).is_some() || wanted.digest.is_none() && stored.is_none();
            needs_job.then(|| Arc::clone(&record.subject))
        })?
    }

    pub fn has_report(&self, uid: &str) -> bool {
        self.records.get(uid).is_some_and(|record| record.stored.is_some())
    }

    /// Notes the results that a job has found, and sets aside the room by which they make the report grow. Says
    /// whether the budget has that room now.
    pub fn reserve(&mut self, uid: &str, profile: Profile, detail: Detail, budget: usize) -> bool {
        let room = budget.saturating_sub(self.bytes);
        let fits = self.change(uid, |record| {
            let Some(wanted) = &mut record.wanted else { return true };
            wanted.profile = Some(profile);
            let needed = detail.report_bytes(record.footprint, &record.profiles());
            let growth = needed.saturating_sub(record.bytes());
            record.reserved += if growth <= room { growth } else { 0 };
            growth <= room
        });
        fits.unwrap_or(true)
    }

    /// For a job that has written nothing after all.
    pub fn release(&mut self, uid: &str) {
        self.change(uid, |record| record.reserved = 0);
    }

    fn insert(&mut self, subject: &Arc<Reference>) {
        self.records.entry(subject.uid.as_str().into()).or_insert_with(|| Record {
            subject: Arc::clone(subject),
            footprint: Footprint::of(subject),
            wanted: None,
            stored: None,
            reserved: 0,
        });
    }

    /// Every change of a record goes through here, which keeps the totals right.
    fn change<T>(&mut self, uid: &str, change: impl FnOnce(&mut Record) -> T) -> Option<T> {
        let record = self.records.get_mut(uid)?;
        let [scan, admission] = record.profiles();
        self.space_needed.remove(record.footprint, scan, admission);
        let [reports, bytes, unjudged] = record.counts();
        let outcome = change(record);
        let [scan, admission] = record.profiles();
        self.space_needed.add(record.footprint, scan, admission);
        let totals = [(&mut self.reports, reports), (&mut self.bytes, bytes), (&mut self.unjudged, unjudged)];
        for ((total, before), after) in totals.into_iter().zip(record.counts()) {
            *total = *total + after - before;
        }
        if record.wanted.is_none() && record.stored.is_none() {
            self.bytes -= record.reserved;
            self.records.remove(uid);
        }
        Some(outcome)
    }
}

impl Record {
    /// Of the scan's results and of those from admission. The stored results stand in for unknown ones.
    fn profiles(&self) -> [Profile; 2] {
        let stored = self.stored.unwrap_or_default();
        [self.wanted.and_then(|wanted| wanted.profile).unwrap_or(stored.scan), stored.admission]
    }

    fn bytes(&self) -> usize {
        let stored = self.stored.map(|it| self.footprint.envelope + it.scan.bytes() + it.admission.bytes());
        stored.unwrap_or(0) + self.reserved
    }

    /// What it adds to the numbers of reports, bytes and unjudged objects.
    fn counts(&self) -> [usize; 3] {
        let is_unjudged = self.wanted.is_some_and(|wanted| wanted.profile.is_none());
        [self.stored.is_some().into(), self.bytes(), is_unjudged.into()]
    }

    /// Whether the report is known to lack the results that it should have.
    fn differs(&self, detail: Detail) -> bool {
        let Some(digest) = self.wanted.and_then(|wanted| wanted.digest) else { return false };
        let is_kept =
            detail.keeps_report(self.footprint, self.profiles().iter().any(Profile::has_violations));
        self.stored.unwrap_or_default().digest != if is_kept { digest } else { 0 }
    }
}
