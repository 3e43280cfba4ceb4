//! Reads and writes reports. A report is written only if it would change.

use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};
use tokio::sync::Mutex;

use super::Args;
use super::budget::PublishedBudget;
use super::detail::{Detail, Footprint};
use super::entry::{COUNTED, Entry, digest};
use crate::cluster::Installation;
use crate::cluster::events::Reference;
use crate::controllers::existing;
use crate::controllers::metrics::METRICS;
use crate::kube::{Api, ApiError, Collection, resource_version};
use crate::report::{Finding, ReportApi, ReportTime, Summary};
use crate::text::plural;
use crate::value::{Document, Value};

/// The label is Kyverno's, so that the reports that it left are taken over.
const MANAGED_BY: (&str, &str) = ("app.kubernetes.io/managed-by", "kyverno");

/// How long a replica counts on its own, before it asks how many reports there are.
const RECOUNT: Duration = Duration::from_secs(30);

/// How often a write is tried when another author gets in between.
const ATTEMPTS: usize = 4;

/// Turns the entries that a report has into those that it should have.
pub type Change<'c> = &'c (dyn Fn(Vec<Entry>) -> Vec<Entry> + Sync);

pub struct Store {
    api: Api,
    args: Args,
    pub budget: PublishedBudget,
    /// When the reports were last counted, and their number since then.
    count: Mutex<Option<(Instant, usize)>>,
}

impl Store {
    pub fn new(api: &Api, installation: &Installation, args: &Args) -> Self {
        let budget = PublishedBudget::follow(api, installation);
        Self { api: api.clone(), args: args.clone(), budget, count: Mutex::default() }
    }

    /// Puts `findings` into the report of `subject`, each in place of the earlier result of its rule. This is for
    /// every author but the scan. It heeds `--admission-reports`, `--report-results` and the budget.
    pub async fn update(&self, subject: &Reference, findings: &[Finding]) -> Result<(), ApiError> {
        if findings.is_empty() || !self.args.admission_reports {
            return Ok(());
        }
        let change = |mut entries: Vec<Entry>| {
            for new in findings.iter().cloned().map(Entry::from) {
                entries.retain(|old| old.rule != new.rule);
                entries.extend(self.args.shows(new.result).then_some(new));
            }
            entries
        };
        let detail = self.budget.state().unwrap_or_default().detail;
        self.rewrite(subject, true, detail, &change).await.map(drop)
    }

    /// Returns the entries that the report had before, or `None` if nothing was written. Unless a report
    /// `may_exist`, the first attempt does not read it.
    pub async fn rewrite(
        &self,
        subject: &Reference,
        may_exist: bool,
        detail: Detail,
        change: Change<'_>,
    ) -> Result<Option<Vec<Entry>>, ApiError> {
        let (path, mut attempt) = (self.collection_for(subject).object(&subject.uid), 1);
        loop {
            let stored = if may_exist || attempt > 1 { self.api.get_if_exists(&path).await? } else { None };
            match self.write(subject, stored.as_ref(), detail, change).await {
                Err(error) if attempt < ATTEMPTS && error.is_conflict() => {}
                Err(error) if attempt < ATTEMPTS && stored.is_some() && error.is_object_missing() => {}
                // The object goes with its namespace, so it needs no report.
                Err(error) if error.is_namespace_terminating() || error.is_object_missing() => {
                    return Ok(None);
                }
                written => return written,
            }
            attempt += 1;
        }
    }

    pub fn collections(&self) -> [Collection; 2] {
        managed_reports(self.args.api())
    }

    fn collection(&self, namespaced: bool) -> Collection {
        all_reports(self.args.api(), namespaced)
    }

    fn collection_for(&self, subject: &Reference) -> Collection {
        self.collection(!subject.namespace.is_empty()).within(&subject.namespace)
    }

    async fn write(
        &self,
        subject: &Reference,
        stored: Option<&Document>,
        detail: Detail,
        change: Change<'_>,
    ) -> Result<Option<Vec<Entry>>, ApiError> {
        let before = stored.map_or(Value::Null, Document::value);
        let old = Entry::all_in(before);
        let new = detail.apply(Footprint::of(subject), change(old.clone()));
        if digest(&new) == digest(&old) {
            return Ok(None);
        }
        let reports = self.collection_for(subject);
        let outcome = if new.is_empty() {
            if existing::delete(&self.api, reports, before, None).await? {
                self.give_back_place().await;
            }
            "deleted"
        } else if stored.is_some() {
            self.api.replace(&reports.object(&subject.uid), &self.report(subject, &new, before)).await?;
            "updated"
        } else if self.take_place().await? {
            if let Err(error) = self.api.create(&reports.path(), &self.report(subject, &new, before)).await {
                self.give_back_place().await;
                return Err(error);
            }
            "created"
        } else {
            METRICS.report_writes.with_label_values(&["capped"]).inc();
            return Ok(None);
        };
        METRICS.report_writes.with_label_values(&[outcome]).inc();
        Ok(Some(old))
    }

    /// Says whether `--max-reports` allows one more, and if so counts it.
    async fn take_place(&self) -> Result<bool, ApiError> {
        let mut known = self.count.lock().await;
        let (taken, count) = match *known {
            Some((taken, count)) if taken.elapsed() < RECOUNT => (taken, count),
            _ => (Instant::now(), self.count_reports().await?),
        };
        let has_place = count < self.args.max_reports;
        *known = Some((taken, count + usize::from(has_place)));
        Ok(has_place)
    }

    async fn give_back_place(&self) {
        if let Some((_, count)) = &mut *self.count.lock().await {
            *count = count.saturating_sub(1);
        }
    }

    /// The first page of a list says how much is left.
    async fn count_reports(&self) -> Result<usize, ApiError> {
        let mut count = 0;
        for namespaced in [true, false] {
            let path = self.collection(namespaced).query(&[("limit", "1")]);
            let Some(page) = self.api.get_if_exists(&path).await? else { continue };
            let remaining = page.value().at(&["metadata", "remainingItemCount"]).as_i64().unwrap_or(0);
            count += page.value().field("items").items().len() + usize::try_from(remaining).unwrap_or(0);
        }
        if count >= self.args.max_reports {
            tracing::warn!(
                count,
                "further objects get no report; raise --max-reports, or narrow --report-results"
            );
        }
        Ok(count)
    }

    fn report(&self, subject: &Reference, entries: &[Entry], before: Value<'_>) -> Json {
        let Reference { api_version, kind, namespace, name, uid } = subject;
        let owner = json!({"apiVersion": api_version, "kind": kind, "name": name, "uid": uid});
        let mut scope = owner.clone();
        if !namespace.is_empty() {
            scope["namespace"] = namespace.as_str().into();
        }
        let (label, manager) = MANAGED_BY;
        let mut metadata = json!({
            "name": uid,
            "resourceVersion": resource_version(before),
            "labels": {label: manager},
            "ownerReferences": [owner],
        });
        let counted: Vec<_> = entries.iter().filter(|it| it.finding.is_none()).map(Entry::word).collect();
        if !counted.is_empty() {
            metadata["annotations"] = json!({COUNTED: counted.join(" ")});
        }
        json!({
            "apiVersion": self.args.api().api_version(),
            "kind": self.args.api().kind(!namespace.is_empty()),
            "metadata": metadata,
            "scope": scope,
            "summary": entries.iter().map(|entry| entry.result).collect::<Summary>(),
            "results": results(entries, before),
        })
    }
}

/// The reports that usher manages, in namespaces and outside them.
pub fn managed_reports(api: ReportApi) -> [Collection; 2] {
    let (label, manager) = MANAGED_BY;
    [true, false].map(|namespaced| all_reports(api, namespaced).labelled(&format!("{label}={manager}")))
}

fn all_reports(api: ReportApi, namespaced: bool) -> Collection {
    Collection::new(api.api_version(), &plural(api.kind(namespaced)))
}

/// A finding that the report had `before` keeps its time.
fn results(entries: &[Entry], before: Value<'_>) -> Json {
    let stored = before.field("results").items().iter();
    let times: Vec<_> = stored.map(|&it| (Finding::read(it), it.field("timestamp"))).collect();
    let mut findings: Vec<_> = entries.iter().filter_map(|entry| entry.finding.as_ref()).collect();
    findings.sort_by_key(|finding| (&finding.policy, &finding.rule));
    let with_time = |finding: &Finding| {
        let known = times.iter().find(|(old, time)| old.as_ref() == Some(finding) && !time.is_null());
        let mut result = json!(finding);
        result["timestamp"] = known.map_or_else(|| json!(ReportTime::now()), |(_, time)| time.to_json());
        result
    };
    findings.into_iter().map(with_time).collect()
}
