//! Sorts the policies' requirements into as few webhooks as can serve them.

use std::collections::{BTreeMap, BTreeSet};

use super::requirements::{RuleTargets, Stage, Target, WebhookRequirements};
use crate::cluster::MatchPolicy;
use crate::expr::Reads;
use crate::policy::{FailurePolicy, MatchCondition, Operation};

/// Each mutating webhook of one policy repeats the conditions of those before it. Past this many, policies share
/// a webhook, and usher evaluates their conditions itself.
const OWN_MUTATING_WEBHOOKS: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key<'a> {
    pub stage: Stage,
    /// Empty for a combined webhook too.
    pub family: &'static str,
    /// Whether it takes the place of the shared `Fail` webhooks of all families.
    pub is_combined: bool,
    /// The namespace and name of the one policy that the webhook serves, unless it is shared.
    pub policy: Option<(&'a str, &'a str)>,
    /// If any, the webhook takes only requests in other versions, for the API server to convert to these.
    pub converts_to: BTreeSet<&'a str>,
    pub ignores_failures: bool,
}

impl Key<'_> {
    /// Whether the API server is to call the mutating webhook again after another one has changed the object.
    pub fn is_reinvoked(&self) -> bool {
        self.family != "mpol" && !self.is_combined && self.converts_to.is_empty()
    }

    /// Whether a combined webhook can take its place.
    pub fn is_combinable(&self) -> bool {
        !self.ignores_failures && self.policy.is_none()
    }

    /// Whether both are mutating webhooks that run the same policies, so that only one may be called.
    pub fn is_alternative_to(&self, other: &Self) -> bool {
        [self, other].iter().all(|key| key.stage == Stage::Mutate && key.converts_to.is_empty())
            && (self.is_reinvoked() == other.is_reinvoked() || self.is_combined || other.is_combined)
    }

    /// The order in which the API server calls mutating webhooks. Those that it may call again come last, so that
    /// no patch of usher's follows them. Of alternatives the first that matches is called, so `Fail` leads.
    pub fn call_order(&self) -> impl Ord + use<'_> {
        (self.is_reinvoked(), self.ignores_failures, self.policy)
    }
}

#[derive(Debug, Default)]
pub struct Group<'a> {
    pub targets: BTreeMap<&'a Target, BTreeSet<Operation>>,
    /// Those of `targets` that cluster-wide policies ask for.
    pub cluster_wide: BTreeMap<&'a Target, BTreeSet<Operation>>,
    /// The timeouts that its policies ask for, where `None` asks for the default.
    pub timeouts: BTreeSet<Option<i32>>,
    pub match_conditions: &'a [MatchCondition],
    /// Namespaces that every cluster-wide rule excludes.
    excluded: Option<BTreeSet<&'a str>>,
    /// Namespaces that have policies of their own.
    pub tenant_namespaces: BTreeSet<&'a str>,
}

impl<'a> Group<'a> {
    fn add(
        &mut self,
        requirements: &'a WebhookRequirements,
        rule: &'a RuleTargets,
        targets: impl Iterator<Item = &'a (Target, BTreeSet<Operation>)>,
    ) {
        for (target, operations) in targets {
            self.targets.entry(target).or_default().extend(operations);
            if requirements.namespace.is_empty() {
                self.cluster_wide.entry(target).or_default().extend(operations);
            }
        }
        self.timeouts.insert(requirements.timeout_seconds);
        if requirements.namespace.is_empty() {
            let names = &rule.excluded_namespaces;
            let excluded = self.excluded.get_or_insert_with(|| names.iter().map(String::as_str).collect());
            excluded.retain(|&name| names.contains(name));
        } else {
            self.tenant_namespaces.insert(&requirements.namespace);
        }
    }

    /// The longest that its policies ask for, within what the API server allows.
    pub fn timeout_seconds(&self, default: i32) -> i32 {
        self.timeouts.iter().map(|asked| asked.unwrap_or(default)).max().unwrap_or(default).clamp(1, 30)
    }

    /// Whether one request could match both.
    pub fn overlaps(&self, other: &Self) -> bool {
        let is_apart = self.excluded.is_none()
            && other.excluded.is_none()
            && self.tenant_namespaces.is_disjoint(&other.tenant_namespaces);
        !is_apart && self.targets.keys().any(|own| other.targets.keys().any(|target| own.meets(target)))
    }

    /// Namespaces in which none of its rules applies.
    pub fn excluded_namespaces(&self) -> impl Iterator<Item = &'a str> {
        self.excluded.iter().flatten().copied().filter(|name| !self.tenant_namespaces.contains(name))
    }
}

pub type Groups<'a> = BTreeMap<Key<'a>, Group<'a>>;

#[derive(Clone, Copy, PartialEq)]
pub enum Families {
    Apart,
    Combined,
}

pub fn group<'a>(
    all_requirements: &[&'a WebhookRequirements],
    stage: Stage,
    match_policy: MatchPolicy,
    families: Families,
) -> Groups<'a> {
    let rules = || {
        let all = all_requirements
            .iter()
            .flat_map(|&requirements| requirements.rules.iter().map(move |rule| (requirements, rule)));
        all.filter(|(_, rule)| rule.stage == stage && !rule.targets.is_empty())
    };
    let mut groups = Groups::new();
    let with_own =
        if stage == Stage::Mutate { with_own_mutating_webhook(all_requirements) } else { BTreeSet::new() };
    let key = |requirements: &'a WebhookRequirements, rule: &RuleTargets| {
        let may_have_own = rule.stage == Stage::Validate
            || with_own.contains(&(&requirements.namespace, &requirements.name));
        let key = key(requirements, rule, may_have_own);
        let is_combined = families == Families::Combined && key.is_combinable();
        if is_combined { Key { family: "", is_combined, ..key } } else { key }
    };
    for (requirements, rule) in rules() {
        let key = key(requirements, rule);
        let conditions = key.policy.map_or(&[][..], |_| &requirements.match_conditions);
        let group =
            groups.entry(key).or_insert_with(|| Group { match_conditions: conditions, ..Group::default() });
        group.add(requirements, rule, rule.targets.iter());
    }
    share_among_alternatives(&mut groups);
    if match_policy == MatchPolicy::Exact {
        return groups;
    }
    let mut converting = Groups::new();
    for (requirements, rule) in rules() {
        let key = key(requirements, rule);
        let Some(carrier) = groups.get(&key) else { continue };
        for entry @ (target, _) in &rule.targets {
            if let Some(converts_to) = shadowed_versions(target, rule, carrier) {
                let policy = Some((requirements.namespace.as_str(), requirements.name.as_str()));
                let own = Key { family: requirements.family, is_combined: false, policy, converts_to, ..key };
                let group = converting.entry(own).or_default();
                group.match_conditions = &requirements.match_conditions;
                group.add(requirements, rule, std::iter::once(entry));
            }
        }
    }
    groups.extend(converting);
    groups
}

/// The policies whose match conditions the API server evaluates before a mutation. usher evaluates the others'.
///
/// A later alternative repeats these conditions to learn whether the policy's webhook was called. That goes wrong
/// if the patch has changed their answer, or if they fail and the API server ignores that.
fn with_own_mutating_webhook<'a>(
    all_requirements: &[&'a WebhookRequirements],
) -> BTreeSet<(&'a String, &'a String)> {
    let targets = |requirements: &'a WebhookRequirements| {
        let mutating = requirements.rules.iter().filter(|rule| rule.stage == Stage::Mutate);
        mutating.flat_map(|rule| rule.targets.iter().map(|(target, _)| target))
    };
    let ignores_failures =
        |requirements: &WebhookRequirements| requirements.failure_policy == FailurePolicy::Ignore;
    let is_repeatable = |requirements: &WebhookRequirements| {
        let mut reads = Reads::default();
        requirements.match_conditions.iter().for_each(|condition| reads.add_cel(&condition.expression));
        !reads.may_read(&["object"]) && !ignores_failures(requirements)
    };
    let may_follow = |later: &'a WebhookRequirements, requirements: &'a WebhookRequirements| {
        !std::ptr::eq(later, requirements)
            && (ignores_failures(later) || !later.match_conditions.is_empty())
            // A tenant must not be able to widen what a cluster-wide policy takes.
            && (later.namespace.is_empty() || later.namespace == requirements.namespace)
            && targets(later).any(|target| targets(requirements).any(|own| own.meets(target)))
    };
    let conditional =
        all_requirements.iter().filter(|it| !it.match_conditions.is_empty() && targets(it).next().is_some());
    let safe = conditional
        .filter(|it| is_repeatable(it) || !all_requirements.iter().any(|later| may_follow(later, it)));
    let keys: BTreeSet<_> = safe.map(|requirements| (&requirements.namespace, &requirements.name)).collect();
    keys.into_iter().take(OWN_MUTATING_WEBHOOKS).collect()
}

/// Whichever alternative is called runs the policies of all, so it needs their time and their API versions.
fn share_among_alternatives(groups: &mut Groups<'_>) {
    let mutating = || groups.iter().filter(|(key, _)| key.stage == Stage::Mutate);
    let mut needs = Vec::new();
    for (key, group) in mutating() {
        for (_, other) in
            mutating().filter(|(it, other)| *it != key && it.is_alternative_to(key) && other.overlaps(group))
        {
            let versions = other.targets.keys().flat_map(|&target| {
                let same =
                    group.targets.iter().filter(move |(own, _)| own.reaches(target) && !own.covers(target));
                same.map(move |(_, operations)| (target, operations.clone()))
            });
            needs.push((key.clone(), other.timeouts.clone(), versions.collect::<Vec<_>>()));
        }
    }
    for (key, timeouts, versions) in needs {
        let Some(group) = groups.get_mut(&key) else { continue };
        group.timeouts.extend(timeouts);
        versions
            .into_iter()
            .for_each(|(target, operations)| group.targets.entry(target).or_default().extend(operations));
    }
}

fn key<'a>(requirements: &'a WebhookRequirements, rule: &RuleTargets, may_have_own: bool) -> Key<'a> {
    Key {
        stage: rule.stage,
        family: if requirements.is_reinvoked && rule.stage == Stage::Mutate {
            ""
        } else {
            requirements.family
        },
        is_combined: false,
        policy: (may_have_own && !requirements.match_conditions.is_empty())
            .then_some((&requirements.namespace, &requirements.name)),
        converts_to: BTreeSet::new(),
        ignores_failures: requirements.failure_policy == FailurePolicy::Ignore,
    }
}

/// The versions in which a rule wants `target`'s resource, if its webhook also takes others.
///
/// The API server converts an object only when no rule of the webhook names its version. So without a
/// webhook of its own, the rule would miss whatever arrives in a version that another rule asked for.
fn shadowed_versions<'a>(
    target: &Target,
    rule: &'a RuleTargets,
    carrier: &Group<'_>,
) -> Option<BTreeSet<&'a str>> {
    let wanted = rule.targets.iter().filter(|(own, _)| own.reaches(target));
    let wanted: BTreeSet<_> = wanted.map(|(own, _)| own.version.as_str()).collect();
    let mut carried = carrier.targets.keys().filter(|other| other.reaches(target));
    // The core group has only ever had one version.
    let has_versions = !target.group.is_empty() && !wanted.contains("*");
    (has_versions && carried.any(|other| !wanted.contains(other.version.as_str()))).then_some(wanted)
}
