//! Gatekeeper's audit: what the scan has found for each constraint, in that constraint's status.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value as Json, json};

use crate::cluster::catalog::Entry;
use crate::cluster::events::Reference;
use crate::engine::{Family, RuleResult};
use crate::policy::classic::FailureAction;
use crate::value::Value;

/// These two limits are Gatekeeper's.
const LISTED_VIOLATIONS: usize = 20;
const MESSAGE_BYTES: usize = 256;

#[derive(Clone, PartialEq)]
pub struct Violation {
    /// The key of the policy.
    constraint: Box<str>,
    action: &'static str,
    message: Box<str>,
}

impl Violation {
    pub fn all_of<'a>(result: &RuleResult<'a>) -> impl Iterator<Item = Self> + use<'a> {
        let action = match result.action {
            FailureAction::Enforce => "deny",
            _ if result.is_warning => "warn",
            _ => "dryrun",
        };
        let (policy, is_violated) =
            (result.policy, result.policy.family == Family::Gatekeeper && result.status.is_bad());
        result.violations().filter(move |_| is_violated).map(move |message| {
            let shortened =
                || format!("{}...", &message[..message.floor_char_boundary(MESSAGE_BYTES - 3)]).into();
            let message = if message.len() > MESSAGE_BYTES { shortened() } else { message.into() };
            Self { constraint: policy.key.as_str().into(), action, message }
        })
    }
}

#[derive(Default)]
pub struct Audit {
    /// By uid, only the objects that have violations.
    objects: HashMap<Box<str>, (Arc<Reference>, Vec<Violation>)>,
    /// Grows with every change.
    pub revision: u64,
}

impl Audit {
    pub fn set(&mut self, subject: &Arc<Reference>, violations: Vec<Violation>) {
        if violations.is_empty() {
            self.forget(&subject.uid);
        } else if self.objects.get(subject.uid.as_str()).is_none_or(|(_, known)| *known != violations) {
            self.objects.insert(subject.uid.as_str().into(), (Arc::clone(subject), violations));
            self.revision += 1;
        }
    }

    pub fn forget(&mut self, uid: &str) {
        self.revision += u64::from(self.objects.remove(uid).is_some());
    }

    /// The audited constraints among `entries` whose status is wrong or older than `since`, each with the right one.
    pub fn statuses<'e>(&self, entries: &'e [Entry], since: Timestamp) -> Vec<(&'e Entry, Json)> {
        let mut by_constraint = HashMap::<_, Vec<_>>::new();
        for (subject, violations) in self.objects.values() {
            violations
                .iter()
                .for_each(|it| by_constraint.entry(&*it.constraint).or_default().push((&**subject, it)));
        }
        let statuses = entries.iter().filter_map(|entry| {
            let policy = entry.policy().filter(|it| it.family == Family::Gatekeeper && it.background)?;
            let mut found = by_constraint.remove(policy.key.as_str()).unwrap_or_default();
            found.sort_unstable_by_key(|&(it, violation)| {
                (&it.api_version, &it.kind, &it.namespace, &it.name, &violation.message)
            });
            let listed: Vec<_> =
                found.iter().take(LISTED_VIOLATIONS).map(|&(subject, it)| entry_of(subject, it)).collect();
            let (listed, stored) =
                (json!((!listed.is_empty()).then_some(listed)), entry.object.value().field("status"));
            let is_right = stored.field("totalViolations") == Value::Int(found.len() as i64)
                && stored.field("violations").to_json() == listed
                && stored
                    .field("auditTimestamp")
                    .text()
                    .parse::<Timestamp>()
                    .is_ok_and(|it| it.as_second() >= since.as_second());
            let now = format!("{:.0}", Timestamp::now());
            (!is_right).then(|| {
                (entry, json!({"auditTimestamp": now, "totalViolations": found.len(), "violations": listed}))
            })
        });
        statuses.collect()
    }
}

fn entry_of(subject: &Reference, violation: &Violation) -> Json {
    let (group, version) = subject.api_version.split_once('/').unwrap_or(("", &subject.api_version));
    let mut entry = json!({
        "enforcementAction": violation.action,
        "group": group,
        "version": version,
        "kind": subject.kind,
        "name": subject.name,
        "message": violation.message,
    });
    if !subject.namespace.is_empty() {
        entry["namespace"] = subject.namespace.as_str().into();
    }
    entry
}
