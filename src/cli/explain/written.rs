//! What a rule asks for, in its author's words.

use crate::cli::report::listed;
use crate::engine::matching::Miss;
use crate::policy::cel::{self, ResourceRule};
use crate::policy::classic::{self, MatchResources, ResourceFilter};
use crate::policy::{Definition, LabelOperator, LabelSelector, StringMap, gatekeeper};

#[derive(Clone, Copy)]
pub enum Written<'w> {
    Classic(&'w classic::Policy, &'w classic::Rule),
    Cel(&'w cel::Policy),
    Gatekeeper(&'w gatekeeper::Match),
    Unknown,
}

/// Fields of a filter, by the names of [`Miss::field`], each with its value in words.
type Fields = Vec<(&'static str, String)>;

impl<'w> Written<'w> {
    pub fn of(definition: Option<&'w Definition>, rule_name: &str) -> Self {
        match definition {
            Some(Definition::Policy(policy)) => {
                let rule = policy.rules().map(|effective| effective.rule).find(|rule| rule.name == rule_name);
                rule.map_or(Self::Unknown, |rule| Self::Classic(policy, rule))
            }
            Some(Definition::Cel(policy)) => Self::Cel(policy),
            Some(Definition::Gatekeeper(object)) => {
                object.matching().map_or(Self::Unknown, |it| Self::Gatekeeper(it.0))
            }
            _ => Self::Unknown,
        }
    }

    /// What the rule has in the field that `miss` is about.
    pub fn wanted(self, miss: Miss<'_>) -> String {
        let fields: Fields = match self {
            Self::Classic(_, rule) => filters(&rule.match_resources).iter().flat_map(filter_fields).collect(),
            Self::Cel(policy) => {
                let constraints = &policy.frame.match_constraints;
                let selectors = [
                    ("selector", selector(&constraints.object_selector)),
                    ("namespaceSelector", selector(&constraints.namespace_selector)),
                ];
                constraints.resource_rules.iter().flat_map(rule_fields).chain(selectors).collect()
            }
            Self::Gatekeeper(matching) => {
                let kinds = matching.group_kinds().into_iter().filter(|it| *it != ["*", "*"]);
                vec![
                    ("kinds", listed(kinds.map(|it| it.join("/").trim_start_matches('/').to_owned()))),
                    ("namespaces", listed(&matching.namespaces)),
                    ("names", matching.name.clone()),
                    ("selector", selector(&matching.label_selector)),
                    ("namespaceSelector", selector(&matching.namespace_selector)),
                ]
            }
            Self::Unknown => Vec::new(),
        };
        let relevant =
            fields.into_iter().filter(|(field, value)| *field == miss.field() && !value.is_empty());
        let mut values: Vec<_> = relevant.map(|(_, value)| value).collect();
        values.dedup();
        if values.is_empty() { "something else".into() } else { values.join(" or ") }
    }

    /// The source of the match condition called `name`.
    pub fn condition(self, name: &str) -> Option<&'w str> {
        let conditions = match self {
            Self::Classic(policy, rule) => {
                [rule.cel_preconditions.as_slice(), policy.spec.match_conditions()]
            }
            Self::Cel(policy) => [policy.frame.match_conditions.as_slice(), &[]],
            Self::Gatekeeper(_) | Self::Unknown => return None,
        };
        conditions.into_iter().flatten().find(|it| it.name == name).map(|it| it.expression.as_str())
    }
}

pub fn filters(written: &MatchResources) -> Vec<ResourceFilter> {
    let all = written.any.iter().chain(&written.all).cloned().chain([written.inline_filter()]);
    all.filter(|filter| !filter.is_empty()).collect()
}

/// `kinds: Pod; namespaces: a, b`
pub fn in_words(fields: Fields) -> String {
    let given = fields.into_iter().filter(|(_, value)| !value.is_empty());
    given.map(|(field, value)| format!("{field}: {value}")).collect::<Vec<_>>().join("; ")
}

pub fn filter_fields(filter: &ResourceFilter) -> Fields {
    let resources = &filter.resources;
    let subjects = filter.subjects.iter().map(|it| match it.namespace.as_str() {
        "" => format!("{} {}", it.kind, it.name),
        namespace => format!("{} {namespace}/{}", it.kind, it.name),
    });
    let roles = filter.roles.iter().map(|role| format!("Role {role}"));
    let cluster_roles = filter.cluster_roles.iter().map(|role| format!("ClusterRole {role}"));
    vec![
        ("kinds", listed(resources.kinds.iter().map(|kind| &kind.text))),
        ("operations", listed(resources.operations.iter().map(|operation| operation.as_str()))),
        ("namespaces", listed(&resources.namespaces)),
        ("names", listed(resources.names.iter().chain([&resources.name]).filter(|name| !name.is_empty()))),
        ("annotations", listed(pairs(&resources.annotations))),
        ("selector", resources.selector.as_ref().map(selector).unwrap_or_default()),
        ("namespaceSelector", resources.namespace_selector.as_ref().map(selector).unwrap_or_default()),
        ("subjects", listed(subjects.chain(roles).chain(cluster_roles))),
    ]
}

pub fn rule_fields(rule: &ResourceRule) -> Fields {
    let (groups, versions) = (rule.api_groups.join("|"), rule.api_versions.join("|"));
    let resources = format!("{groups}/{versions}/{}", rule.resources.join("|"));
    vec![
        ("kinds", resources.trim_start_matches('/').to_owned()),
        ("operations", listed(rule.operations().into_iter().map(|operation| operation.as_str()))),
        ("names", listed(&rule.resource_names)),
    ]
}

fn pairs(map: &StringMap) -> impl Iterator<Item = String> {
    map.iter().map(|(key, value)| format!("{key}={value}"))
}

/// As `kubectl --selector` takes it.
pub fn selector(selector: &LabelSelector) -> String {
    let requirements = selector.match_expressions.iter().map(|it| match it.operator {
        LabelOperator::In => format!("{} in ({})", it.key, it.values.join(",")),
        LabelOperator::NotIn => format!("{} notin ({})", it.key, it.values.join(",")),
        LabelOperator::Exists => it.key.clone(),
        LabelOperator::DoesNotExist => format!("!{}", it.key),
    });
    pairs(&selector.match_labels).chain(requirements).collect::<Vec<_>>().join(",")
}
