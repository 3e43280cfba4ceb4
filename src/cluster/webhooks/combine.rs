//! Decides whether one webhook serves the `Fail` policies of all families. A call costs the API server far more than
//! it costs usher.
//!
//! A combined webhook has the route `/validate` or `/mutate`, on which every release of usher runs all families. On
//! `/validate/ignore` the previous release leaves the CEL kinds out, so combining the `Ignore` webhooks would let
//! violations through during an upgrade.

use super::group::{Families, Group, Groups, Key, group};
use super::requirements::{Stage, Target, WebhookRequirements};
use crate::cluster::args::MatchPolicy;

/// The webhooks of one stage. `settings` gives what a webhook has besides its rules, and only those that agree in
/// that are combined: a request then depends on usher no more, and for no longer, than before.
pub fn fewest_groups<'a, S: PartialEq>(
    all_requirements: &[&'a WebhookRequirements],
    stage: Stage,
    match_policy: MatchPolicy,
    mutated_later: &[Target],
    settings: impl Fn(&Key<'_>, &Group<'_>) -> S,
) -> Groups<'a> {
    let apart = group(all_requirements, stage, match_policy, Families::Apart);
    let shared: Vec<_> = apart.iter().filter(|(key, _)| key.is_combinable()).collect();
    let pairs = || shared.iter().flat_map(|a| shared.iter().filter(|b| a.0 < b.0).map(move |b| (a, b)));
    let saves_calls = pairs().any(|((_, a), (_, b))| a.overlaps(b));
    if !saves_calls || pairs().any(|(a, b)| settings(a.0, a.1) != settings(b.0, b.1)) {
        return apart;
    }
    let combined = group(all_requirements, stage, match_policy, Families::Combined);
    // A webhook for conversion has its place between the families.
    let converts = combined.keys().any(|key| !key.converts_to.is_empty());
    let must_stay_apart = stage == Stage::Mutate
        && (converts || needs_reinvocation(&apart, mutated_later) || has_leading_tenant(&apart));
    if must_stay_apart { apart } else { combined }
}

/// Whether a webhook gets the route that runs every policy.
///
/// A mutating webhook also runs the policies of its alternatives, and MutatingPolicies that are reinvoked. The previous
/// release does that only on this route, which is therefore used wherever it means the same.
pub fn runs_every_policy(key: &Key<'_>, groups: &Groups<'_>, has_reinvoked_cel: bool) -> bool {
    let mut others = groups.keys().filter(|other| *other != key && other.converts_to.is_empty()).peekable();
    let stands_in = has_reinvoked_cel || others.peek().is_some();
    let is_same = key.is_alternative_to(key) && others.all(|other| other.is_alternative_to(key));
    key.is_combined || stands_in && is_same && !key.ignores_failures
}

/// Whether another webhook may change an object after a policy that then has to run again. A combined webhook is never
/// reinvoked, because a review does not tell usher that the policies which run only once have run already.
fn needs_reinvocation(groups: &Groups<'_>, mutated_later: &[Target]) -> bool {
    let reinvoked = groups.iter().filter(|(key, _)| key.is_reinvoked());
    let mut targets = reinvoked.flat_map(|(_, group)| group.targets.keys());
    targets.any(|target| mutated_later.iter().any(|other| other.meets(target)))
}

/// Whether a tenant's policy would run before cluster-wide ones in the same call, and could use up their time.
fn has_leading_tenant(groups: &Groups<'_>) -> bool {
    groups.iter().any(|(key, group)| !key.is_reinvoked() && !group.tenant_namespaces.is_empty())
}
