//! Tells users what a rule did: with an Event on the policy, and with a result in the trigger's report.

use std::sync::Arc;

use super::active::ActiveRule;
use super::evaluate::Evaluation;
use super::job::Failure;
use crate::cluster::events::{Event, Reference};
use crate::controllers::Background;
use crate::controllers::reports::{Args, Store, is_reported};
use crate::engine::{Family, Status};
use crate::report::Finding;
use crate::value::Value;

pub struct Announcer {
    background: Arc<Background>,
    store: Store,
    args: Args,
}

impl Announcer {
    pub fn new(background: Arc<Background>, args: &Args) -> Self {
        Self {
            store: Store::new(&background.api, &background.installation, args),
            args: args.clone(),
            background,
        }
    }

    /// `written` is how the rule's writes went. A recheck that has changed nothing announces only errors.
    pub async fn announce(
        &self,
        rule: &ActiveRule,
        trigger: Value<'_>,
        evaluation: &Evaluation,
        written: &Result<(), Failure>,
        caused_by_change: bool,
    ) {
        let (trigger, failure) =
            (Reference::to_object(trigger), written.as_ref().err().and_then(Failure::message));
        if written.is_err() && failure.is_none() {
            return;
        }
        let error = failure.or(evaluation.error());
        let wants_successes = self.background.violations.wants_success_event(action_of(rule));
        if error.is_some() || wants_successes && caused_by_change && evaluation.status == Some(Status::Pass) {
            self.background.violations.events.offer(|| event(rule, &trigger, error));
        }
        if let Some(finding) = evaluation.finding.clone().filter(|_| caused_by_change) {
            self.report(rule, &trigger, failure.into_iter().fold(finding, Finding::failed)).await;
        }
        if rule.policy.family == Family::Cel && !rule.id.generates && error.is_none() {
            self.announce_targets(rule, &trigger, evaluation, wants_successes).await;
        }
    }

    /// As in Kyverno, each object that a MutatingPolicy has patched has a result in its own report.
    async fn announce_targets(
        &self,
        rule: &ActiveRule,
        trigger: &Reference,
        evaluation: &Evaluation,
        with_events: bool,
    ) {
        for write in &evaluation.writes {
            let [namespace, name, uid] = ["namespace", "name", "uid"]
                .map(|key| write.object["metadata"][key].as_str().unwrap_or_default().into());
            let target = Reference {
                api_version: write.resource.api_version(),
                kind: write.resource.kind.clone(),
                namespace,
                name,
                uid,
            };
            if target.uid == trigger.uid || target.uid.is_empty() {
                continue;
            }
            if with_events {
                self.background.events.offer(|| event(rule, &target, None));
            }
            if let Some(mut finding) = evaluation.finding.clone() {
                finding.properties.remove("patched-target");
                self.report(rule, &target, finding).await;
            }
        }
    }

    /// A report that cannot be written does not fail the job.
    async fn report(&self, rule: &ActiveRule, trigger: &Reference, finding: Finding) {
        let served = self.background.served();
        let resource = served.by_kind(&trigger.api_version, &trigger.kind);
        if resource.is_some_and(|it| is_reported(&it.group, &it.plural))
            && rule.rule().is_some_and(|rule| self.args.reports_on(rule))
            && let Err(error) = self.store.update(trigger, &[finding]).await
        {
            tracing::warn!(object = %trigger, %error, "cannot report the result of a background rule");
        }
    }
}

fn action_of(rule: &ActiveRule) -> &'static str {
    if rule.id.generates { "Resource Generated" } else { "Resource Mutated" }
}

fn event(rule: &ActiveRule, trigger: &Reference, error: Option<&str>) -> Event {
    let (id, generates) = (&rule.id, rule.id.generates);
    Event {
        regarding: Reference::to_policy(&rule.policy),
        related: Some(trigger.clone()),
        is_warning: error.is_some(),
        reason: if error.is_some() { "PolicyError" } else { "PolicyApplied" },
        action: if error.is_some() { "None" } else { action_of(rule) },
        note: match error {
            Some(error) => format!("policy {id} error for {trigger}: {error}"),
            None => format!("policy {id} applied for {trigger}"),
        },
        source: if generates { "generate" } else { "mutate" },
    }
}
