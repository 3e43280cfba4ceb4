//! Which policies answer on which route.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::route::{Audience, Webhook};
use crate::engine::{CompiledPolicy, Phase, Snapshot};
use crate::policy::FailurePolicy;

/// Time for a new leader to be elected and to change the webhook configuration.
const OVERLAP: Duration = Duration::from_secs(60);

/// The routes that the cluster's webhook configurations give to single policies. The API server reads the same
/// objects, so a policy changes its route in usher when it does so in the API server, and not as soon as it is
/// edited.
#[derive(Debug, Default, PartialEq)]
pub struct PublishedRoutes {
    /// The MutatingPolicies that run on the webhook with `reinvocationPolicy: IfNeeded`, by key.
    pub reinvoked: HashSet<String>,
    /// The classic policies that have a validating webhook to themselves, by key.
    pub own_webhooks: HashSet<String>,
    /// Whether `/validate` is the webhook of all families' `Fail` policies.
    pub combines_validation: bool,
}

impl PublishedRoutes {
    /// Keeps the API server's call of the combined webhook from running the policies that have other webhooks. A
    /// replica that does not know of that webhook yet runs them twice, and misses none.
    pub(super) fn narrow(&self, webhook: &mut Webhook) {
        if self.combines_validation && webhook.phase == Phase::Validate && webhook.class.is_none() {
            (webhook.class, webhook.audience) = (Some(FailurePolicy::Fail), Audience::Combined);
        }
    }
}

/// The shared validating webhooks that policies used before they were edited.
///
/// usher sees an edit before the API server starts to call the new webhook. If the policy left the old webhook at
/// once, it would briefly run on neither.
#[derive(Clone, Default)]
pub(super) struct FormerRoutes(Vec<FormerRoute>);

#[derive(Clone)]
struct FormerRoute {
    kind: String,
    key: String,
    class: FailurePolicy,
    until: Instant,
}

impl FormerRoutes {
    /// Returns these routes together with those that policies leave when `after` replaces `before`.
    pub fn after_change(&self, before: &Snapshot, after: &Snapshot) -> Self {
        let now = Instant::now();
        let mut routes: Vec<_> = self.0.iter().filter(|route| now < route.until).cloned().collect();
        let mut later = after.policies().iter().peekable();
        for old in before.policies().iter().filter(|old| !old.has_match_conditions) {
            while later.next_if(|new| !Arc::ptr_eq(new, old) && new.order() < old.order()).is_some() {}
            let has_moved = |new: &&Arc<CompiledPolicy>| {
                (new.failure_policy != old.failure_policy || new.has_match_conditions)
                    && new.order() == old.order()
            };
            if later.peek().is_some_and(has_moved) {
                let (kind, key) = (old.kind.clone(), old.key.clone());
                routes.push(FormerRoute { kind, key, class: old.failure_policy, until: now + OVERLAP });
            }
        }
        Self(routes)
    }

    fn include(&self, policy: &CompiledPolicy, class: FailurePolicy) -> bool {
        let is_its = |route: &&FormerRoute| {
            route.class == class && route.key == policy.key && route.kind == policy.kind
        };
        self.0.iter().filter(is_its).any(|route| Instant::now() < route.until)
    }
}

/// What decides, beside a route's path, which policies it serves.
#[derive(Clone, Copy)]
pub(super) struct Routing<'r> {
    /// `None` where usher does not write the webhook configurations.
    pub published: Option<&'r PublishedRoutes>,
    pub former: &'r FormerRoutes,
}

impl Routing<'_> {
    #[inline]
    pub fn serves(self, webhook: &Webhook, policy: &CompiledPolicy) -> bool {
        let Some(class) = webhook.class else { return true };
        let Some(published) = self.published else {
            let is_of_kind = webhook.prefix.is_empty() || webhook.prefix == policy.webhook_prefix();
            return is_of_kind
                && webhook.audience.policy().map_or(policy.failure_policy == class, |it| it == policy.key);
        };
        let prefix = || policy.webhook_prefix();
        let is_shared = || {
            let has_own = policy.has_match_conditions && published.own_webhooks.contains(&policy.key);
            policy.failure_policy == class && !has_own || self.former.include(policy, class)
        };
        match (&webhook.audience, webhook.phase) {
            // Of the mutating webhooks with one `reinvocationPolicy`, the API server calls only one for a request.
            (Audience::Shared | Audience::Own(_), Phase::Mutate) => {
                let runs_once = prefix() == "mpol" && !published.reinvoked.contains(&policy.key);
                runs_once == (webhook.prefix == "mpol")
            }
            (Audience::Combined, _) => is_shared(),
            _ if webhook.prefix != prefix() => false,
            (Audience::Own(key) | Audience::Converted(key), _) => **key == policy.key,
            (Audience::Shared, _) => is_shared(),
        }
    }

    /// Whether the API server calls `webhook` only when the match conditions of all that it serves hold.
    pub fn has_met_conditions(self, webhook: &Webhook) -> bool {
        self.published.is_some() && webhook.phase == Phase::Validate && webhook.audience.policy().is_some()
    }
}
