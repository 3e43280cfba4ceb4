//! `matchConstraints`: requests by resource, as Kubernetes' admission policies name them.

use serde::Deserialize;

use crate::expr::Kinds;
use crate::policy::{Invalid, LabelSelector, Operation};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct MatchConstraints {
    /// None stands for every resource.
    pub resource_rules: Vec<ResourceRule>,
    pub exclude_resource_rules: Vec<ResourceRule>,
    pub namespace_selector: LabelSelector,
    pub object_selector: LabelSelector,
    pub match_policy: Option<MatchPolicy>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
pub enum MatchPolicy {
    Exact,
    Equivalent,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct ResourceRule {
    pub api_groups: Vec<String>,
    pub api_versions: Vec<String>,
    /// `pods`, `pods/log`, `pods/*`, `*/scale`, `*` or `*/*`.
    pub resources: Vec<String>,
    pub resource_names: Vec<String>,
    pub operations: Vec<RuleOperation>,
    pub scope: Option<ResourceScope>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "UPPERCASE")]
pub enum RuleOperation {
    Create,
    Update,
    Delete,
    Connect,
    #[serde(rename = "*")]
    All,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
pub enum ResourceScope {
    Cluster,
    Namespaced,
    #[serde(rename = "*")]
    All,
}

impl MatchConstraints {
    /// Rules that can match no request.
    pub(in crate::policy) fn doubts(&self) -> impl Iterator<Item = Invalid> {
        let lists =
            [("resourceRules", &self.resource_rules), ("excludeResourceRules", &self.exclude_resource_rules)];
        lists.into_iter().flat_map(|(field, rules)| {
            let doubts =
                rules.iter().enumerate().filter_map(|(index, rule)| Some(rule.doubt()?.at_index(index)));
            doubts.map(move |doubt| doubt.within(field))
        })
    }
}

impl ResourceRule {
    /// With `*` spelt out. As in Kyverno, naming none is naming all.
    pub fn operations(&self) -> Vec<Operation> {
        let is_listed = |operation| {
            self.operations.is_empty()
                || self.operations.iter().any(|listed| match listed {
                    RuleOperation::Create => operation == Operation::Create,
                    RuleOperation::Update => operation == Operation::Update,
                    RuleOperation::Delete => operation == Operation::Delete,
                    RuleOperation::Connect => operation == Operation::Connect,
                    RuleOperation::All => true,
                })
        };
        Operation::ALL.into_iter().filter(|&operation| is_listed(operation)).collect()
    }

    /// Each of its resources, in all of its groups and versions.
    pub fn kinds(&self) -> impl Iterator<Item = Vec<Kinds>> {
        let apis =
            self.api_groups.iter().flat_map(|group| self.api_versions.iter().map(move |it| (group, it)));
        let in_each_api = move |name: &String| {
            apis.clone().map(|(group, version)| Kinds::by_resource(group, version, name)).collect()
        };
        self.resources.iter().map(in_each_api)
    }

    fn doubt(&self) -> Option<Invalid> {
        let lists = [
            ("apiGroups", self.api_groups.len()),
            ("apiVersions", self.api_versions.len()),
            ("resources", self.resources.len()),
        ];
        if let Some((field, _)) = lists.into_iter().find(|(_, length)| *length == 0) {
            return Some(Invalid::new(format_args!("a rule without `{field}` matches nothing")));
        }
        let (index, kind) =
            self.resources.iter().enumerate().find(|(_, it)| it.starts_with(char::is_uppercase))?;
        let doubt = Invalid::new(format_args!("`{kind}` is no resource name, and matches nothing"));
        let help = format!("did you mean `{}`?", crate::text::plural(kind));
        Some(doubt.with_help(help).at_index(index).within("resources"))
    }
}
