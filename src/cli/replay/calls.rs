//! Tells from the recorded calls of several webhooks how many requests there were.
//!
//! The API server gives each call a uid of its own, so nothing names the request. Calls are grouped by what stays the
//! same from one webhook to the next. A request calls each webhook once, so a group has as many requests as its busiest
//! webhook has calls.

use std::collections::{BTreeMap, HashMap};

use super::compare::{Change, Difference};
use crate::engine::{Phase, Request};
use crate::kube::digest;
use crate::value::Value;

/// Whether it mutates, and a digest of its route.
type Webhook = (bool, u64);

/// A change, and one of the policies that make it or `None` for all.
pub type Effect = (Change, Option<String>);

#[derive(Default)]
pub struct Calls(HashMap<u64, Group>);

#[derive(Default)]
pub struct Group {
    /// `None` stands for all calls, whatever their effect.
    counts: BTreeMap<(Option<Effect>, Webhook), u64>,
    /// Kept only where there is a change.
    pub namespace: String,
    pub user: String,
}

impl Calls {
    pub fn add(
        &mut self,
        request: &Request<'_>,
        phase: Phase,
        route: &str,
        difference: Option<&Difference<'_>>,
    ) {
        let group = self.0.entry(identity(request)).or_default();
        let webhook = (phase == Phase::Mutate, digest(route.into()));
        let mut effects = vec![None];
        if let Some(Difference { change, policies, .. }) = difference {
            (group.namespace, group.user) = (request.object_namespace().into(), request.username().into());
            let policies = policies.iter().map(|&policy| Some(policy.to_owned())).chain([None]);
            effects.extend(policies.map(|policy| Some((*change, policy))));
        }
        effects.into_iter().for_each(|effect| *group.counts.entry((effect, webhook)).or_default() += 1);
    }

    pub fn merge(&mut self, other: Self) {
        for (identity, Group { counts, namespace, user }) in other.0 {
            let group = self.0.entry(identity).or_default();
            counts.into_iter().for_each(|(key, count)| *group.counts.entry(key).or_default() += count);
            if !(namespace.is_empty() && user.is_empty()) {
                (group.namespace, group.user) = (namespace, user);
            }
        }
    }

    pub fn groups(&self) -> impl Iterator<Item = &Group> {
        self.0.values()
    }
}

impl Group {
    pub fn requests(&self) -> u64 {
        let busiest = |mutates: bool| {
            let calls =
                self.counts.iter().filter(|((effect, webhook), _)| effect.is_none() && webhook.0 == mutates);
            calls.map(|(_, count)| *count).max().unwrap_or(0)
        };
        let (mutating, validating) = (busiest(true), busiest(false));
        // A mutating webhook is called a second time if a later one has changed the object.
        if mutating <= 2 * validating { validating } else { mutating }
    }

    /// The number of requests with each effect.
    pub fn effects(&self) -> BTreeMap<&Effect, u64> {
        let (mut effects, requests) = (BTreeMap::new(), self.requests());
        for (effect, calls) in
            self.counts.iter().filter_map(|((effect, _), calls)| Some((effect.as_ref()?, calls)))
        {
            let most: &mut u64 = effects.entry(effect).or_default();
            *most = requests.min(*calls).max(*most);
        }
        effects
    }
}

/// A new object gets its uid, and from a `generateName` its name, only after the mutating webhooks.
fn identity(request: &Request<'_>) -> u64 {
    let (value, metadata) = (request.value, request.object.field("metadata"));
    let parts = [
        value.field("operation"),
        value.get("requestResource").unwrap_or(value.field("resource")),
        value.field("subResource"),
        value.field("namespace"),
        value.field("dryRun"),
        request.username().into(),
        metadata.get("generateName").unwrap_or(request.object_name().into()),
        value.at(&["oldObject", "metadata", "resourceVersion"]),
    ];
    digest(Value::Array(&parts))
}
