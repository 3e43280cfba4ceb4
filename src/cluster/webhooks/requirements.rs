//! What one policy needs the API server to send, in terms that every policy family can express.

use std::collections::BTreeSet;

use crate::engine::CompiledPolicy;
use crate::kube::{Discovery, Resource};
use crate::policy::{Definition, FailurePolicy, KindSelector, MatchCondition, Operation};
use crate::text::wildcard;
use crate::value::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Mutate,
    Validate,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct WebhookRequirements {
    /// Empty for ClusterPolicy and Policy; `vpol`, `mpol`, `gpol` or `ivpol` for the CEL kinds.
    pub family: &'static str,
    /// Empty for a cluster-wide policy.
    pub namespace: String,
    pub name: String,
    pub failure_policy: FailurePolicy,
    pub timeout_seconds: Option<i32>,
    /// For a MutatingPolicy, whether it has `reinvocationPolicy: IfNeeded`.
    pub is_reinvoked: bool,
    /// With any of these the policy gets a webhook of its own.
    pub match_conditions: Vec<MatchCondition>,
    pub rules: Vec<RuleTargets>,
}

impl WebhookRequirements {
    /// Without the background rules that watches serve. Those then block no request while usher is down.
    #[must_use]
    pub fn at_admission(mut self, policy: &CompiledPolicy) -> Self {
        let needs_reviews = |rule_targets: &RuleTargets| {
            let reaction = policy.rules.get(rule_targets.rule).and_then(|rule| rule.reaction());
            policy.rules.len() > rule_targets.rule
                && reaction.is_none_or(|reaction| reaction.takes_requests())
        };
        self.rules.retain(needs_reviews);
        self
    }

    /// `NAME`, or `NAMESPACE/NAME`.
    pub fn key(&self) -> String {
        [self.namespace.as_str(), &self.name].join("/").trim_start_matches('/').into()
    }

    /// `None` for an exception and for a cleanup policy.
    pub fn of(definition: &Definition, discovery: &Discovery) -> Option<Self> {
        match definition {
            Definition::Policy(policy) => Some(Self::of_classic(policy, discovery)),
            Definition::Cel(policy) => Some(Self::of_cel(policy, discovery)),
            Definition::Gatekeeper(object) => Self::of_gatekeeper(object, discovery),
            Definition::Exception(_)
            | Definition::CelException(_)
            | Definition::Cleanup(_)
            | Definition::Binding(_) => None,
        }
    }
}

/// What one rule looks at.
#[derive(Clone, Debug, PartialEq)]
pub struct RuleTargets {
    /// Its position among the compiled policy's rules.
    pub rule: usize,
    pub stage: Stage,
    pub targets: Vec<(Target, BTreeSet<Operation>)>,
    /// Namespaces in which the rule never applies.
    pub excluded_namespaces: BTreeSet<String>,
}

/// One resource as a webhook's rules name it. Each part is a name or a whole `*`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    pub group: String,
    pub version: String,
    pub resource: String,
    /// Empty for the resource itself.
    pub subresource: String,
    pub scope: Scope,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub enum Scope {
    #[serde(rename = "*")]
    Any,
    Namespaced,
}

impl Target {
    /// What the cluster serves of the kinds that `selector` names.
    pub fn resolve(selector: &KindSelector, discovery: &Discovery) -> Vec<Self> {
        let KindSelector { group, version, kind, subresource, .. } = selector;
        let is_whole = |part: &&String| *part == "*" || !wildcard::has_wildcard(part);
        if kind == "*" && [group, version, subresource].iter().all(is_whole) {
            let [group, version, resource, subresource] =
                [group, version, kind, subresource].map(String::clone);
            return vec![Self { group, version, resource, subresource, scope: Scope::Any }];
        }
        let selected = discovery.resources.iter().filter(|served| {
            wildcard::matches(kind, &served.kind)
                && wildcard::matches(group, &served.group)
                && wildcard::matches(version, &served.version)
        });
        let mut targets = Vec::new();
        for served in selected {
            let names = served.subresources.iter().filter(|name| wildcard::matches(subresource, name));
            targets.extend(subresource.is_empty().then(|| Self::of(served, "")));
            targets.extend(names.map(|name| Self::of(served, name)));
        }
        targets
    }

    /// The resources that a rule of a stored webhook names, whatever their versions and scope.
    pub(super) fn of_rule(rule: Value<'_>) -> impl Iterator<Item = Self> {
        let texts = move |field| rule.field(field).items().iter().map(|it| it.text());
        texts("apiGroups").flat_map(move |group| {
            texts("resources").map(move |written| {
                let (resource, subresource) = written.split_once('/').unwrap_or((written, ""));
                let [group, version, resource, subresource] =
                    [group, "*", resource, subresource].map(str::to_owned);
                Self { group, version, resource, subresource, scope: Scope::Any }
            })
        })
    }

    fn of(served: &Resource, subresource: &str) -> Self {
        Self {
            group: served.group.clone(),
            version: served.version.clone(),
            resource: served.plural.clone(),
            subresource: subresource.into(),
            scope: if served.namespaced { Scope::Namespaced } else { Scope::Any },
        }
    }

    /// Whether a rule for `self` brings `other`'s resource in some version.
    pub fn reaches(&self, other: &Self) -> bool {
        covers(&self.group, &other.group)
            && covers(&self.resource, &other.resource)
            && covers(&self.subresource, &other.subresource)
    }

    /// Whether a rule for each could bring the same request.
    pub fn meets(&self, other: &Self) -> bool {
        let parts = [
            (&self.group, &other.group),
            (&self.resource, &other.resource),
            (&self.subresource, &other.subresource),
        ];
        parts.iter().all(|(own, its)| covers(own, its) || covers(its, own))
    }

    /// Whether a rule for `self` brings every request that one for `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        self.reaches(other) && covers(&self.version, &other.version) && self.scope <= other.scope
    }

    pub fn includes(&self, group: &str, resource: &str) -> bool {
        covers(&self.group, group) && covers(&self.resource, resource) && covers(&self.subresource, "")
    }
}

fn covers(pattern: &str, name: &str) -> bool {
    pattern == "*" || pattern == name
}
