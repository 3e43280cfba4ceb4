//! The Events that follow from a review.

use std::sync::atomic::{AtomicBool, Ordering};

use super::events::{Event, Reference};
use crate::engine::{Gvk, Outcome, Request, RuleResult, Status};
use crate::policy::Operation;
use crate::server::{Observer, Outbox};

pub struct Violations {
    pub events: Outbox<Event>,
    /// `generateSuccessEvents`
    pub success_events: AtomicBool,
}

impl Violations {
    pub fn new(events: Outbox<Event>) -> Self {
        Self { events, success_events: AtomicBool::new(false) }
    }
}

impl Observer for Violations {
    fn observe(&self, request: &Request<'_>, outcome: &Outcome<'_>) {
        let successes = self.success_events.load(Ordering::Relaxed);
        if request.dry_run || !(successes || outcome.results.iter().any(|result| result.status.is_bad())) {
            return;
        }
        let blocked = !outcome.is_allowed();
        for results in outcome.results.chunk_by(|left, right| std::ptr::eq(left.policy, right.policy)) {
            let mut bad = results.iter().filter(|result| result.status.is_bad()).peekable();
            if successes && !blocked && bad.peek().is_none() {
                let passed = results.iter().find(|result| result.status == Status::Pass);
                passed.inspect(|result| self.events.offer(|| applied(request, result)));
            }
            for result in bad {
                self.events.offer(|| on_policy(request, result, blocked));
                // An object that was refused or deleted is not there to carry an event.
                if !blocked && request.operation != Operation::Delete {
                    self.events.offer(|| on_resource(request, result));
                }
            }
        }
    }
}

fn on_policy(request: &Request<'_>, result: &RuleResult<'_>, blocked: bool) -> Event {
    let (policy, resource) = (result.policy, resource(request));
    let (rule, status, ending) =
        (&result.rule.name, result.status.as_str(), if blocked { " (blocked)" } else { "" });
    Event {
        note: format!("{}: [{rule}] {status}{ending}; {}", describe(&resource), result.message),
        regarding: Reference::to_policy(policy),
        related: Some(resource),
        is_warning: true,
        reason: if result.status == Status::Error { "PolicyError" } else { "PolicyViolation" },
        action: if blocked { "Resource Blocked" } else { "Resource Passed" },
        source: "admission",
    }
}

fn on_resource(request: &Request<'_>, result: &RuleResult<'_>) -> Event {
    let (policy, rule, status) = (&result.policy.key, &result.rule.name, result.status.as_str());
    let note = format!("policy {policy}/{rule} {status}: {}", result.message);
    Event { regarding: resource(request), related: None, note, ..on_policy(request, result, false) }
}

fn applied(request: &Request<'_>, result: &RuleResult<'_>) -> Event {
    let subject = describe(&resource(request));
    let (note, action) = match result.patched {
        Some(_) => (format!("{subject} is successfully mutated"), "Resource Mutated"),
        None => (format!("{subject}: pass"), "Resource Passed"),
    };
    Event { is_warning: false, reason: "PolicyApplied", action, note, ..on_policy(request, result, false) }
}

fn resource(request: &Request<'_>) -> Reference {
    let Gvk { group, version, kind } = request.kind;
    Reference {
        api_version: if group.is_empty() { version.into() } else { format!("{group}/{version}") },
        kind: kind.into(),
        namespace: request.object_namespace().into(),
        name: request.object_name().into(),
        uid: request.current_object().at(&["metadata", "uid"]).text().into(),
    }
}

fn describe(Reference { kind, namespace, name, .. }: &Reference) -> String {
    if namespace.is_empty() { format!("{kind} {name}") } else { format!("{kind} {namespace}/{name}") }
}
