//! Sorts the policies' demands into as few webhooks as can serve them.

use std::collections::{BTreeMap, BTreeSet};

use super::demand::{Demand, Interest, Stage, Target};
use crate::cluster::MatchPolicy;
use crate::policy::{FailurePolicy, MatchCondition, Operation};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key<'a> {
    pub stage: Stage,
    pub family: &'static str,
    /// The namespace and name of the one policy that the webhook serves, unless it is shared.
    pub policy: Option<(&'a str, &'a str)>,
    /// If any, the webhook takes only requests in other versions, for the API server to convert to these.
    pub converts_to: BTreeSet<&'a str>,
    pub ignores_failures: bool,
}

#[derive(Debug, Default)]
pub struct Group<'a> {
    pub targets: BTreeMap<&'a Target, BTreeSet<Operation>>,
    /// The timeouts that its policies ask for, where `None` asks for the default.
    pub timeouts: BTreeSet<Option<i32>>,
    pub match_conditions: &'a [MatchCondition],
    /// Namespaces that every cluster-wide rule excludes.
    excluded: Option<BTreeSet<&'a str>>,
    /// Namespaces that have policies of their own.
    homes: BTreeSet<&'a str>,
}

impl<'a> Group<'a> {
    fn add(
        &mut self,
        demand: &'a Demand,
        interest: &'a Interest,
        targets: impl Iterator<Item = &'a (Target, BTreeSet<Operation>)>,
    ) {
        for (target, operations) in targets {
            self.targets.entry(target).or_default().extend(operations);
        }
        self.timeouts.insert(demand.timeout_seconds);
        self.match_conditions = &demand.match_conditions;
        if demand.namespace.is_empty() {
            let names = &interest.excluded_namespaces;
            let excluded = self.excluded.get_or_insert_with(|| names.iter().map(String::as_str).collect());
            excluded.retain(|&name| names.contains(name));
        } else {
            self.homes.insert(&demand.namespace);
        }
    }

    /// Namespaces in which none of its rules applies.
    pub fn excluded_namespaces(&self) -> impl Iterator<Item = &'a str> {
        self.excluded.iter().flatten().copied().filter(|name| !self.homes.contains(name))
    }
}

pub fn group<'a>(demands: &[&'a Demand], match_policy: MatchPolicy) -> BTreeMap<Key<'a>, Group<'a>> {
    let interests = || {
        let all = demands.iter().flat_map(|&demand| demand.interests.iter().map(move |rule| (demand, rule)));
        all.filter(|(_, interest)| !interest.targets.is_empty())
    };
    let mut groups = BTreeMap::<Key<'a>, Group<'a>>::new();
    for (demand, interest) in interests() {
        groups.entry(key(demand, interest)).or_default().add(demand, interest, interest.targets.iter());
    }
    if match_policy == MatchPolicy::Exact {
        return groups;
    }
    let mut converting = BTreeMap::<Key<'a>, Group<'a>>::new();
    for (demand, interest) in interests() {
        let key = key(demand, interest);
        let Some(carrier) = groups.get(&key) else { continue };
        for entry @ (target, _) in &interest.targets {
            if let Some(converts_to) = shadowed_versions(target, interest, carrier) {
                let key = Key { policy: Some((&demand.namespace, &demand.name)), converts_to, ..key.clone() };
                converting.entry(key).or_default().add(demand, interest, std::iter::once(entry));
            }
        }
    }
    groups.extend(converting);
    groups
}

fn key<'a>(demand: &'a Demand, interest: &Interest) -> Key<'a> {
    Key {
        stage: interest.stage,
        family: demand.family,
        policy: (!demand.match_conditions.is_empty()).then_some((&demand.namespace, &demand.name)),
        converts_to: BTreeSet::new(),
        ignores_failures: demand.failure_policy == FailurePolicy::Ignore,
    }
}

/// The versions in which a rule wants `target`'s resource, if its webhook also takes others.
///
/// The API server converts an object only when no rule of the webhook names its version. So without a
/// webhook of its own, the rule would miss whatever arrives in a version that another rule asked for.
fn shadowed_versions<'a>(
    target: &Target,
    interest: &'a Interest,
    carrier: &Group<'_>,
) -> Option<BTreeSet<&'a str>> {
    let wanted = interest.targets.iter().filter(|(own, _)| own.reaches(target));
    let wanted: BTreeSet<_> = wanted.map(|(own, _)| own.version.as_str()).collect();
    let mut carried = carrier.targets.keys().filter(|other| other.reaches(target));
    // The core group has only ever had one version.
    let has_versions = !target.group.is_empty() && !wanted.contains("*");
    (has_versions && carried.any(|other| !wanted.contains(other.version.as_str()))).then_some(wanted)
}
