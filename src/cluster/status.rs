//! The leader's loop that writes each policy's status, and only when it would change.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use jiff::Timestamp;
use serde_json::{Value as Json, json};
use tokio::sync::watch;
use tokio::time::timeout;

use super::catalog::{Content, Entry};
use super::checkpoints::{Readiness, RuleReadiness};
use super::events::{Event, Reference};
use super::kinds::StatusLayout;
use super::webhook_reconciler::Enforcement;
use super::webhooks::WebhookRequirements;
use super::{Cluster, Role, permissions};
use crate::engine::Compiled;
use crate::kube::{AccessChecker, ApiError, Backoff, Collection, Signal, key_of, resource_version};
use crate::policy::Definition;
use crate::policy::classic::{Policy, Rule};
use crate::value::{Document, Value};

const CONCURRENT_WRITES: usize = 8;

/// A role that is granted later shows in the status within this time.
const SECOND_LOOK: Duration = Duration::from_secs(30);

/// In characters, well within what a condition may hold.
const MESSAGE_LIMIT: usize = 4096;

struct Health {
    /// Why the object is not ready.
    problem: Option<String>,
    refreshed: Option<Timestamp>,
}

/// The objects whose status needs no second look, by their addresses. An object keeps its address until it changes,
/// so a pass costs little however many there are.
type Settled = foldhash::HashMap<usize, Arc<Document>>;

/// Never returns.
pub async fn write(cluster: &Cluster, mut enforced: watch::Receiver<Enforcement>) {
    let (mut settled, mut settled_under, mut backoff) = (Settled::default(), None, Backoff::default());
    let mut globals = cluster.live.globals().changed().subscribe();
    let recorded = Signal::default();
    let mut checkpoints = recorded.subscribe();
    let mut readiness = RuleReadiness::watch(&cluster.api, &cluster.installation, &recorded);
    loop {
        let enforcement = enforced.borrow_and_update().clone();
        let Enforcement { refused, disabled, failure, .. } = enforcement.clone();
        let circumstances = Some((refused, disabled, failure, readiness.refusal()));
        if settled_under != circumstances {
            (settled, settled_under) = (Settled::default(), circumstances);
        }
        let pause = match pass(cluster, &enforcement, &mut readiness, &mut settled).await {
            Ok(lacks_rights) => {
                backoff.reset();
                if lacks_rights { SECOND_LOOK } else { Duration::MAX }
            }
            Err(error) => {
                tracing::warn!(%error, "cannot write a policy's status; trying again");
                backoff.next_pause()
            }
        };
        let change = async {
            tokio::select! {
                _ = enforced.changed() => {}
                _ = globals.changed() => {}
                _ = checkpoints.changed() => {}
            }
        };
        _ = timeout(pause, change).await;
    }
}

/// Says whether a status names a missing permission. Nothing announces a grant, so such a status is never final.
async fn pass(
    cluster: &Cluster,
    enforcement: &Enforcement,
    readiness: &mut RuleReadiness,
    settled: &mut Settled,
) -> Result<bool, ApiError> {
    let (access, recorded) = (AccessChecker::new(&cluster.api), readiness.changed_policies());
    let (mut before, mut writes) = (std::mem::take(settled), Vec::new());
    settled.reserve(before.len());
    let has_conditions =
        |it: &&Entry| matches!(it.kind.status, StatusLayout::Conditions | StatusLayout::ConditionStatus);
    for entry in enforcement.catalog.entries.iter().filter(has_conditions) {
        let address = Arc::as_ptr(&entry.object).addr();
        let is_due = matches!(*entry.content, Ok(Content::Global(_)))
            || !recorded.is_empty()
                && entry.policy().is_some_and(|policy| recorded.contains(&policy.metadata.uid));
        if let Some(object) = before.remove(&address).filter(|_| !is_due) {
            settled.insert(address, object);
        } else if let Some(health) = health(cluster, enforcement, readiness, entry) {
            writes.push((entry, health));
        } else {
            settled.insert(address, Arc::clone(&entry.object));
        }
    }
    // Each write is made when its turn comes, since it is far larger than what it is made from.
    let writes =
        stream::iter(writes).map(|(entry, health)| write_one(cluster, entry, health, &access)).boxed();
    let (mut writes, mut outcome) = (writes.buffer_unordered(CONCURRENT_WRITES), Ok(false));
    while let Some(written) = writes.next().await {
        match written {
            Ok(Some(object)) => _ = settled.insert(Arc::as_ptr(&object).addr(), object),
            Ok(None) => outcome = outcome.map(|_| true),
            // The watch brings the newer object, and with it another pass.
            Err(error) if error.is_conflict() || error.is_not_found() => {}
            Err(error) => outcome = Err(error),
        }
    }
    outcome
}

/// `None` leaves the status as it is.
fn health(
    cluster: &Cluster,
    enforcement: &Enforcement,
    readiness: &RuleReadiness,
    entry: &Entry,
) -> Option<Health> {
    let problem = match (&*entry.content, &enforcement.failure) {
        _ if entry.fault.is_some() => entry.fault.as_deref().map(String::from),
        (Ok(Content::Global(_)), _) => {
            let state = cluster.live.globals().state(key_of(entry.object.value()).1);
            return Some(Health { problem: state.outcome?.err(), refreshed: state.refreshed });
        }
        // The loop that runs a cleanup policy keeps its status.
        _ if matches!(entry.definition(), Some(Definition::Cleanup(_))) => return None,
        // What was in force before the failure still is.
        (_, Some(_)) if is_ready_now(entry) => return None,
        (_, Some(failure)) => Some(format!("The webhook configuration cannot be written: {failure}")),
        _ if enforcement.disabled => Some("The webhooks are disabled; run `usher webhooks enable`".into()),
        (Ok(Content::Definition(_, Compiled::Policy(policy))), _)
            if !enforcement.refused.contains_key(entry.uid()) =>
        {
            match readiness.of(policy) {
                Readiness::Unknown => return None,
                Readiness::Ready => None,
                Readiness::NotReady(problem) => Some(problem),
            }
        }
        _ => enforcement.refused.get(entry.uid()).cloned(),
    };
    Some(Health { problem, refreshed: None })
}

fn stored_condition<'e>(entry: &'e Entry, name: &str) -> Value<'e> {
    let status = entry.object.value().field("status");
    let holder = status.get("conditionStatus").unwrap_or(status);
    let mut conditions = holder.field("conditions").items().iter().copied();
    conditions.find(|condition| condition.field("type").text() == name).unwrap_or_default()
}

fn condition_type(entry: &Entry) -> &'static str {
    if entry.kind.status == StatusLayout::ConditionStatus { "WebhookConfigured" } else { "Ready" }
}

fn is_ready_now(entry: &Entry) -> bool {
    let (condition, generation) = (
        stored_condition(entry, condition_type(entry)),
        entry.object.value().at(&["metadata", "generation"]),
    );
    condition.field("status").text() == "True" && condition.field("observedGeneration") == generation
}

/// Gives the object unless its status names a missing permission.
async fn write_one(
    cluster: &Cluster,
    entry: &Entry,
    health: Health,
    access: &AccessChecker,
) -> Result<Option<Arc<Document>>, ApiError> {
    let object = entry.object.value();
    let requirements = to_be_read(cluster, entry);
    let unreadable = match &requirements {
        Some(requirements) => permissions::unreadable(access, requirements).await?,
        None => Vec::new(),
    };
    let (version, status) = (resource_version(object).to_owned(), status(entry, &health, &unreadable));
    if status != object.field("status").to_json() {
        let (api_version, (namespace, name)) = (object.field("apiVersion").text(), key_of(object));
        let collection = Collection::new(api_version, &entry.kind.plural());
        let path = format!("{}/status", collection.within(namespace).object(name));
        let metadata = json!({"name": name, "resourceVersion": version});
        let update = json!({"apiVersion": api_version, "kind": entry.kind.kind, "metadata": metadata, "status": status});
        cluster.api.replace(&path, &update).await?;
        entry.fault.as_deref().inspect(|fault| cluster.violations.events.offer(|| broken(object, fault)));
    }
    Ok(unreadable.is_empty().then(|| Arc::clone(&entry.object)))
}

fn broken(policy: Value<'_>, fault: &str) -> Event {
    Event {
        regarding: Reference::to_object(policy),
        related: None,
        is_warning: true,
        reason: "PolicyError",
        action: "None",
        note: format!("the policy does not compile: {fault}"),
        source: "admission",
    }
}

/// What a scan for this policy reads. A replica that does not scan cannot tell whether the one that does may.
fn to_be_read(cluster: &Cluster, entry: &Entry) -> Option<WebhookRequirements> {
    let is_scanned = |definition: &&Definition| match definition {
        Definition::Policy(policy) => {
            policy.spec.background() && policy.spec.rules.iter().any(Rule::has_validate)
        }
        _ => true,
    };
    let scans = cluster.args.role == Role::All && cluster.scans;
    WebhookRequirements::of(
        entry.definition().filter(is_scanned).filter(|_| scans)?,
        &cluster.discovery.borrow(),
    )
}

/// The stored status, with usher's fields brought up to date.
fn status(entry: &Entry, health: &Health, unreadable: &[String]) -> Json {
    let object = entry.object.value();
    let stored = object.field("status");
    let mut status = if stored.as_object().is_some() { stored.to_json() } else { json!({}) };
    let problem = health.problem.as_deref();
    let lack = permissions::explain(unreadable);
    let lack = Some(lack.as_str()).filter(|_| !unreadable.is_empty());
    let rights = condition(entry, "RBACPermissionsGranted", lack, "Policy is ready for reporting.");
    if entry.kind.status == StatusLayout::ConditionStatus {
        let webhook = condition(entry, condition_type(entry), problem, "Webhook configured.");
        let message = problem.map_or("".into(), |_| webhook["message"].clone());
        let is_only_scanned = entry.requirements.is_none() && entry.kind.kind.ends_with("ValidatingPolicy");
        let conditions =
            if is_only_scanned && problem.is_none() { vec![rights] } else { vec![webhook, rights] };
        status["conditionStatus"] =
            json!({"ready": problem.is_none(), "message": message, "conditions": conditions});
    } else {
        status["conditions"] = [condition(entry, condition_type(entry), problem, "Ready")]
            .into_iter()
            .chain(lack.map(|_| rights))
            .collect();
    }
    if let Some(time) = health.refreshed {
        status["lastRefreshTime"] = format!("{time:.0}").into();
    }
    match entry.definition() {
        Some(Definition::Policy(definition)) => {
            status["autogen"] = definition.autogen_status();
            status["rulecount"] = rule_count(definition);
        }
        Some(Definition::Cel(policy)) => {
            status["autogen"] = policy.autogen_status(&object.field("spec").to_json())
        }
        _ => {}
    }
    status
}

pub fn condition(entry: &Entry, name: &str, problem: Option<&str>, otherwise: &str) -> Json {
    let (state, reason) = if problem.is_none() { ("True", "Succeeded") } else { ("False", "Failed") };
    let stored = stored_condition(entry, name);
    let since =
        stored.field("lastTransitionTime").as_str().filter(|_| stored.field("status").text() == state);
    json!({
        "type": name,
        "status": state,
        "reason": reason,
        "message": problem.unwrap_or(otherwise).chars().take(MESSAGE_LIMIT).collect::<String>(),
        "observedGeneration": entry.object.value().at(&["metadata", "generation"]),
        "lastTransitionTime": since.map_or_else(|| format!("{:.0}", Timestamp::now()), String::from),
    })
}

fn rule_count(policy: &Policy) -> Json {
    let count = |has: fn(&Rule) -> bool| policy.rules().filter(|it| !it.is_generated && has(it.rule)).count();
    json!({
        "validate": count(|rule| rule.validate.is_some()),
        "mutate": count(|rule| rule.mutate.is_some()),
        "generate": count(|rule| rule.generate.is_some()),
        "verifyimages": count(|rule| !rule.verify_images.is_empty()),
    })
}
