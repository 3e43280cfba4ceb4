//! `match` and `applyTo`, and what the rest of an installation adds to them.

use serde::Deserialize;

use super::config::Exemption;
use crate::policy::{Invalid, LabelOperator, LabelSelector, Locate, Operation};
use crate::text::wildcard::has_wildcard;

const NO_WILDCARDS: &str = "a selector has no wildcards";

/// The subresources that Gatekeeper's webhooks ask for, each with its group, its parent's kind and its own.
pub const SUBRESOURCES: [(&str, &str, &str, &str); 16] = [
    ("", "Pod", "ephemeralcontainers", "Pod"),
    ("", "Pod", "resize", "Pod"),
    ("", "Pod", "exec", "PodExecOptions"),
    ("", "Pod", "attach", "PodAttachOptions"),
    ("", "Pod", "portforward", "PodPortForwardOptions"),
    ("", "Pod", "proxy", "PodProxyOptions"),
    ("", "Pod", "log", "PodLogOptions"),
    ("", "Pod", "eviction", "Eviction"),
    ("", "Pod", "binding", "Binding"),
    ("", "Service", "status", "Service"),
    ("", "Service", "proxy", "ServiceProxyOptions"),
    ("", "Node", "proxy", "NodeProxyOptions"),
    ("", "ReplicationController", "scale", "Scale"),
    ("apps", "Deployment", "scale", "Scale"),
    ("apps", "ReplicaSet", "scale", "Scale"),
    ("apps", "StatefulSet", "scale", "Scale"),
];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Match {
    /// None stands for all, as does an empty list within one.
    pub kinds: Vec<Kinds>,
    pub scope: Option<Scope>,
    pub namespaces: Vec<String>,
    pub excluded_namespaces: Vec<String>,
    pub label_selector: LabelSelector,
    pub namespace_selector: LabelSelector,
    pub name: String,
    pub source: Option<Source>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Kinds {
    pub api_groups: Vec<String>,
    pub kinds: Vec<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
pub enum Scope {
    Cluster,
    Namespaced,
    #[serde(rename = "*")]
    All,
}

/// Whether an object was sent, or was made up by an ExpansionTemplate.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
pub enum Source {
    All,
    Original,
    Generated,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub struct ApplyTo {
    pub groups: Vec<String>,
    pub versions: Vec<String>,
    pub kinds: Vec<String>,
    /// None stands for all.
    pub operations: Vec<String>,
}

/// What holds for every constraint and mutator of an installation.
#[derive(Debug, Default, PartialEq)]
pub struct Reach {
    pub exemptions: Vec<Exemption>,
    /// For each ExpansionTemplate, what it expands, and the group and kind that it makes of that.
    pub expansions: Vec<(Vec<ApplyTo>, [String; 2])>,
    /// `None` where the user writes the webhook configuration, so that every request that arrives is meant.
    pub webhook: Option<Webhook>,
}

/// usher's webhooks also bring what other policies ask for, so this says what Gatekeeper's would have brought.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Webhook {
    pub operations: Vec<Operation>,
    /// The namespaces in which the label `admission.gatekeeper.sh/ignore` counts.
    pub exempt_namespaces: Vec<String>,
    pub ignores_failures: bool,
}

impl Match {
    pub(super) fn check(&self) -> Result<(), Invalid> {
        check_selector(&self.label_selector).within("labelSelector")?;
        check_selector(&self.namespace_selector).within("namespaceSelector")?;
        let has_inner_star = |pattern: &String| has_wildcard(pattern.trim_matches('*'));
        let fields = [
            ("namespaces", &self.namespaces[..]),
            ("excludedNamespaces", &self.excluded_namespaces),
            ("name", std::slice::from_ref(&self.name)),
        ];
        match fields.into_iter().find(|(_, patterns)| patterns.iter().any(has_inner_star)) {
            Some((field, _)) => {
                Err(Invalid::new("the only wildcard is a `*` at the start or the end").within(field))
            }
            None => Ok(()),
        }
    }

    /// Each group with each kind. Either may be `*`.
    pub fn group_kinds(&self) -> Vec<[&str; 2]> {
        fn or_all(names: &[String]) -> impl Iterator<Item = &str> {
            names.iter().map(String::as_str).chain(names.is_empty().then_some("*"))
        }
        let pairs = self.kinds.iter().flat_map(|it| {
            or_all(&it.api_groups).flat_map(|group| or_all(&it.kinds).map(move |kind| [group, kind]))
        });
        pairs.chain(self.kinds.is_empty().then_some(["*", "*"])).collect()
    }
}

/// Gatekeeper refuses these selectors. Most of them would match nothing, and so switch their policy off.
fn check_selector(selector: &LabelSelector) -> Result<(), Invalid> {
    for (index, it) in selector.match_expressions.iter().enumerate() {
        if matches!(it.operator, LabelOperator::In | LabelOperator::NotIn) == it.values.is_empty() {
            let invalid = Invalid::new("In and NotIn need `values`, and the other operators take none");
            return Err(invalid.at_index(index).within("matchExpressions"));
        }
        if has_wildcard(&it.key) || it.values.iter().any(|value| has_wildcard(value)) {
            return Err(Invalid::new(NO_WILDCARDS).at_index(index).within("matchExpressions"));
        }
    }
    if selector.match_labels.iter().any(|(key, value)| has_wildcard(key) || has_wildcard(value)) {
        return Err(Invalid::new(NO_WILDCARDS).within("matchLabels"));
    }
    Ok(())
}

impl ApplyTo {
    pub(super) fn check(all: &[Self]) -> Result<(), Invalid> {
        let is_wrong = |it: &Self| {
            [&it.groups, &it.versions, &it.kinds]
                .iter()
                .any(|names| names.is_empty() || names.iter().any(|it| it == "*"))
                || it.operations.iter().any(|it| !matches!(it.as_str(), "CREATE" | "UPDATE" | "*"))
        };
        let invalid = Invalid::new(
            "expected groups, versions and kinds without `*`, and no operation but CREATE and UPDATE",
        );
        match all.iter().position(is_wrong) {
            Some(index) => Err(invalid.at_index(index)),
            None if all.is_empty() => {
                Err(Invalid::new("Required value: the groups, versions and kinds to apply to"))
            }
            None => Ok(()),
        }
    }

    pub fn includes(&self, group: &str, version: &str, kind: &str) -> bool {
        [(&self.kinds, kind), (&self.groups, group), (&self.versions, version)]
            .iter()
            .all(|(names, name)| names.iter().any(|it| it == name))
    }

    /// Each group with each kind.
    pub fn group_kinds(&self) -> impl Iterator<Item = [&str; 2]> {
        self.groups.iter().flat_map(|group| self.kinds.iter().map(move |kind| [group.as_str(), kind]))
    }
}

impl Reach {
    /// The groups and kinds that a constraint has to see: those that it matches, and those that expand to them.
    pub fn group_kinds<'r>(&'r self, matching: &'r Match) -> Vec<[&'r str; 2]> {
        let mut kinds = matching.group_kinds();
        let (mut pending, mut next) = (Vec::from_iter(&self.expansions), 0);
        while let Some(&wanted) = kinds.get(next).filter(|_| matching.source != Some(Source::Original)) {
            let is_wanted = |made: &[String; 2]| {
                wanted.iter().zip(made).all(|(wanted, made)| *wanted == "*" || wanted == made)
            };
            for (generators, _) in pending.extract_if(.., |(_, made)| is_wanted(made)) {
                kinds.extend(generators.iter().flat_map(ApplyTo::group_kinds));
            }
            next += 1;
        }
        kinds
    }
}
