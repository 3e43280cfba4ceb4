//! What a policy does with a request, in terms that both forms share.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use crate::engine::{Outcome, Phase, Request, Status};
use crate::policy::FailurePolicy;
use crate::policy::classic::FailureAction;

/// What must be the same. Neither form tells a pass from a skip as the other does, so those are not here.
#[derive(Clone, Default, PartialEq)]
pub struct Effects {
    /// Each violated rule, with whether that denies the request. An error counts unless `failurePolicy` ignores it.
    pub violations: BTreeSet<(usize, bool)>,
    /// A mutation has failed.
    pub is_broken: bool,
    pub patched: Option<Json>,
    /// What is generated, and the targets that are patched.
    pub written: Vec<Json>,
    pub deletes: bool,
}

#[derive(Clone, Default)]
pub struct Judged {
    pub effects: Effects,
    pub results: Vec<Reported>,
}

#[derive(Clone)]
pub struct Reported {
    pub policy: String,
    pub rule: String,
    pub status: Status,
    pub message: String,
}

/// The position of the classic rule that a policy's rule stands for, by the names of both.
pub type Positions<'p> = &'p dyn Fn(&str, &str) -> Option<usize>;

impl Judged {
    pub fn add(
        &mut self,
        phase: Phase,
        request: &Request<'_>,
        outcome: Outcome<'_>,
        positions: Positions<'_>,
    ) {
        let effects = &mut self.effects;
        for result in outcome.results {
            let (policy, rule) = (&result.policy.metadata.name, &result.rule.name);
            let is_ignored =
                result.status == Status::Error && result.policy.failure_policy == FailurePolicy::Ignore;
            match phase {
                Phase::Delete => {
                    effects.deletes |= result.status == Status::Pass && request.subresource.is_empty()
                }
                Phase::Validate if result.status.is_bad() && !is_ignored => {
                    effects.violations.insert((
                        positions(policy, rule).unwrap_or(0),
                        result.action == FailureAction::Enforce,
                    ));
                }
                Phase::Mutate => effects.is_broken |= result.status.is_bad(),
                // Background work that fails denies nothing, and shows in what is not written.
                _ => {}
            }
            effects.written.extend(
                result.effects.iter().filter(|it| it.status == Status::Pass).map(|it| it.object.to_json()),
            );
            self.results.push(Reported {
                policy: policy.clone(),
                rule: rule.clone(),
                status: result.status,
                message: result.message.into(),
            });
        }
        if phase == Phase::Mutate && !request.object.is_null() && outcome.object != request.object {
            effects.patched = Some(outcome.object.to_json());
        }
        // A policy that fails leaves the object as it was.
        effects.patched.take_if(|_| effects.is_broken);
        effects.written.sort_by_cached_key(|it| {
            ["/kind", "/metadata/namespace", "/metadata/name"].map(|key| it.pointer(key).map(Json::to_string))
        });
    }

    pub fn without_changes(self) -> Self {
        Self { effects: Effects { violations: self.effects.violations, ..Effects::default() }, ..self }
    }
}
