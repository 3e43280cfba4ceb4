//! Runs cleanup policies on their schedules, and keeps their status.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value as Json, json};

use super::policies::{ActivePolicy, CleanupPolicies, Decision, needed, resources_of};
use super::{count, delete};
use crate::cluster::events::{Event, Reference};
use crate::cluster::kinds::StatusLayout;
use crate::cluster::status::condition;
use crate::controllers::{Background, existing};
use crate::expr::Budget;
use crate::kube::{AccessChecker, ApiError, Collection, Lane, Resource, Retry, list};
use crate::value::Value;

/// How long it takes until a policy that has a problem is looked at again.
const AFTER_PROBLEM: Duration = Duration::from_secs(10);

/// A policy's permissions are checked at least this often, however far off its next run is.
const AT_LATEST: Duration = Duration::from_secs(600);

const CLEANED_UP: &str = "Resource Cleaned Up";

struct Cleaner {
    background: Arc<Background>,
    lane: Lane<Job>,
    policies: Mutex<Arc<CleanupPolicies>>,
    /// By the policy's uid. The status has it too, but may trail, or may not be writable.
    last_runs: Mutex<HashMap<Arc<str>, Timestamp>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Job {
    /// Runs a policy when it is due.
    Schedule(Arc<Reference>),
    /// Deletes an object, if the policy still selects it.
    Delete(Arc<Reference>, Arc<Reference>),
}

impl fmt::Display for Job {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Schedule(policy) => write!(formatter, "schedule of {policy}"),
            Self::Delete(policy, object) => write!(formatter, "deletion of {object} by {policy}"),
        }
    }
}

/// Never returns.
pub async fn run(background: Arc<Background>) {
    let lane = background.queue.lane("cleanup");
    let cleaner =
        Arc::new(Cleaner { lane, background, policies: Mutex::default(), last_runs: Mutex::default() });
    tokio::join!(cleaner.follow(), cleaner.lane.run(|job, _| cleaner.work(job)));
}

impl Cleaner {
    /// Starts the job of each policy that changes, and leaves the others to their schedules.
    async fn follow(&self) {
        let (mut changes, mut seen) = (self.background.catalog.clone(), Arc::<CleanupPolicies>::default());
        loop {
            if changes.borrow_and_update().revision != seen.catalog.revision {
                let policies = self.policies();
                for policy in policies.changed_since(&seen).filter_map(|uid| policies.get(uid)) {
                    self.lane.add(Job::Schedule(policy.reference()));
                }
                seen = policies;
            }
            _ = changes.changed().await;
        }
    }

    /// Those of the newest catalog, so that nothing is deleted by a policy that has just been narrowed.
    fn policies(&self) -> Arc<CleanupPolicies> {
        let mut known = self.policies.lock();
        let catalog = Arc::clone(&self.background.catalog.borrow());
        if !Arc::ptr_eq(&known.catalog, &catalog) {
            *known = Arc::new(CleanupPolicies::of(catalog));
        }
        Arc::clone(&known)
    }

    async fn work(self: &Arc<Self>, job: Job) -> Result<(), Retry> {
        let policies = self.policies();
        // While a watch is down, the policy may have been narrowed or deleted unseen.
        if !policies.catalog.is_current {
            return Err(Retry::After(AFTER_PROBLEM));
        }
        let (Job::Schedule(reference) | Job::Delete(reference, _)) = &job;
        match (policies.get(&reference.uid), &job) {
            (Some(policy), Job::Schedule(_)) => return Err(Retry::After(self.keep_schedule(policy).await?)),
            (Some(policy), Job::Delete(_, object)) => self.remove(&policies, policy, object).await?,
            (None, _) => _ = self.last_runs.lock().remove(reference.uid.as_str()),
        }
        Ok(())
    }

    /// Runs the policy if it is due, and says when to look at it again. Missed runs are made up for by one.
    async fn keep_schedule(&self, policy: ActivePolicy<'_>) -> Result<Duration, String> {
        let (resources, now) = (resources_of(policy.written, &self.background.served()), Timestamp::now());
        let mut problem = self.check_permissions(policy).await.err();
        if problem.is_none() && self.next_run(policy).is_some_and(|due| due <= now) {
            problem = self.sweep(policy, &resources, now).await.err();
        }
        let written = self.write_status(policy, problem.as_deref()).await;
        written.map_err(|error| format!("cannot write the policy's status: {error}"))?;
        let wait = self.next_run(policy).map(|due| due.duration_since(Timestamp::now()));
        let wait = wait.map_or(AT_LATEST, |wait| Duration::try_from(wait).unwrap_or_default().min(AT_LATEST));
        Ok(if problem.is_some() { AFTER_PROBLEM } else { wait })
    }

    fn last_run(&self, policy: ActivePolicy<'_>) -> Option<Timestamp> {
        let recorded = policy.entry.object.value().at(&["status", "lastExecutionTime"]).text().parse().ok();
        self.last_runs.lock().get(policy.entry.uid()).copied().max(recorded)
    }

    fn next_run(&self, policy: ActivePolicy<'_>) -> Option<Timestamp> {
        let created = policy.entry.object.value().at(&["metadata", "creationTimestamp"]).text().parse().ok();
        policy.written.schedule.after(self.last_run(policy).or(created)?)
    }

    async fn check_permissions(&self, policy: ActivePolicy<'_>) -> Result<(), String> {
        let needed = needed(policy.written, &self.background.served());
        let refused = AccessChecker::new(&self.background.api).refused(needed).await;
        let refused = refused.map_err(|error| format!("cannot check usher's permissions: {error}"))?;
        if refused.is_empty() {
            return Ok(());
        }
        let refused = refused.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
        Err(format!(
            "usher may not {refused}; grant that, in the chart under cleanupController.rbac.clusterRole.extraResources"
        ))
    }

    /// Nothing is deleted unless every list is complete.
    async fn sweep(
        &self,
        policy: ActivePolicy<'_>,
        resources: &[Resource],
        now: Timestamp,
    ) -> Result<(), String> {
        let mut candidates = Vec::new();
        for resource in resources {
            let collection = resource.collection().within(&policy.written.metadata.namespace);
            let mut visit =
                |object: Value<'_>| match policy.decide(&self.background, resource, object, Budget::INLINE) {
                    Ok(Decision::Keep) => {}
                    Ok(Decision::Undecided(why)) => {
                        self.keep_undecided(policy, &existing::reference(resource, object), &why)
                    }
                    Ok(Decision::Delete) | Err(_) => {
                        candidates.push(Arc::new(existing::reference(resource, object)))
                    }
                };
            let listed = list(&self.background.api, &collection, &mut visit).await;
            listed.map_err(|error| format!("cannot list {collection}, so nothing was deleted: {error}"))?;
        }
        let reference = policy.reference();
        candidates.into_iter().for_each(|object| self.lane.add(Job::Delete(Arc::clone(&reference), object)));
        self.last_runs.lock().insert(policy.entry.uid().into(), now);
        Ok(())
    }

    async fn remove(
        self: &Arc<Self>,
        policies: &Arc<CleanupPolicies>,
        policy: ActivePolicy<'_>,
        subject: &Reference,
    ) -> Result<(), Retry> {
        let (api, served) = (&self.background.api, self.background.served());
        let Some(resource) = served.by_kind(&subject.api_version, &subject.kind) else { return Ok(()) };
        let Some(object) = existing::read(api, resource.collection(), subject).await? else { return Ok(()) };
        let (this, policies, uid, kind) =
            (Arc::clone(self), Arc::clone(policies), policy.entry.uid().to_owned(), resource.clone());
        let judging = move || {
            let judge = |policy: ActivePolicy<'_>| {
                policy.decide(&this.background, &kind, object.value(), Budget::full().shared())
            };
            (policies.get(&uid).map_or(Ok(Decision::Keep), judge), object)
        };
        let (decision, object) = tokio::task::spawn_blocking(judging).await?;
        match decision.unwrap_or_else(|halt| Decision::Undecided(halt.to_string())) {
            Decision::Keep => {}
            Decision::Undecided(why) => self.keep_undecided(policy, subject, &why),
            Decision::Delete => {
                if delete(api, "policy", resource, object.value(), policy.written.propagation).await?
                    && self.background.violations.wants_success_event(CLEANED_UP)
                {
                    self.record(
                        policy,
                        subject,
                        false,
                        format!("successfully cleaned up the target resource {subject}"),
                    );
                }
            }
        }
        Ok(())
    }

    fn keep_undecided(&self, policy: ActivePolicy<'_>, subject: &Reference, why: &str) {
        count("policy", "undecided");
        self.record(
            policy,
            subject,
            true,
            format!("{subject} is kept, since the policy cannot be evaluated: {why}"),
        );
    }

    fn record(&self, policy: ActivePolicy<'_>, subject: &Reference, is_warning: bool, note: String) {
        self.background.events.offer(|| Event {
            regarding: Reference::to_policy(policy.compiled),
            related: Some(subject.clone()),
            is_warning,
            reason: if is_warning { "PolicyError" } else { "PolicyApplied" },
            action: if is_warning { "None" } else { CLEANED_UP },
            note,
            source: "cleanup",
        });
    }

    async fn write_status(&self, policy: ActivePolicy<'_>, problem: Option<&str>) -> Result<(), ApiError> {
        let (entry, metadata) = (policy.entry, &policy.written.metadata);
        let ready = condition(entry, "Ready", problem, "Ready");
        let mut status = match entry.kind.status {
            StatusLayout::ConditionStatus => {
                let message = problem.map_or("".into(), |_| ready["message"].clone());
                json!({"conditionStatus": {"ready": problem.is_none(), "message": message, "conditions": [ready]}})
            }
            _ => json!({"conditions": [ready]}),
        };
        if let Some(time) = self.last_run(policy) {
            status["lastExecutionTime"] = Json::from(format!("{time:.0}"));
        }
        if status != entry.object.value().field("status").to_json() {
            let policies = Collection::new(&policy.compiled.api_version, &entry.kind.plural());
            let path = format!("{}/status", policies.within(&metadata.namespace).object(&metadata.name));
            self.background.api.merge_patch(&path, &json!({"status": status})).await?;
        }
        Ok(())
    }
}
