//! Checks of `match` and `exclude`.

use super::{BACKGROUND_HELP, Checked, each, optional, refuse, refuse_here};
use crate::policy::classic::{MatchResources, Policy, ResourceDescription, ResourceFilter, Rule, Subject};
use crate::policy::{Invalid, LabelOperator, LabelSelector, Locate, doubt_kind};
use crate::text::wildcard;

pub(super) fn rule(rule: &Rule, policy: &Policy) -> Checked {
    for (field, written) in rule.match_blocks() {
        if policy.spec.background() {
            filters(written, no_user_info).within(field)?;
        }
        block(written, policy.is_namespaced()).within(field)?;
    }
    names_kinds(&rule.match_resources).within("match")?;
    let excludes_all = rule.exclude.as_ref().is_some_and(|exclude| cancels(&rule.match_resources, exclude));
    refuse(excludes_all, "exclude", "Rule is matching an empty set: it excludes what it matches")
}

pub(super) fn block(block: &MatchResources, is_namespaced: bool) -> Checked {
    let (has_any, has_all) = (!block.any.is_empty(), !block.all.is_empty());
    refuse(has_any && has_all, "all", "can't specify any and all together")?;
    let mixes_forms = (has_any || has_all) && !block.resources.is_empty();
    refuse(mixes_forms, "resources", "can't specify any/all together with resources")?;
    filters(block, |filter| {
        each("subjects", &filter.subjects, subject)?;
        each("roles", &filter.roles, |role| {
            refuse_here(!role.contains(':'), "Role is expected to be in namespace:name format")
        })?;
        description(&filter.resources, is_namespaced).within("resources")
    })
}

/// Checks every filter of `block`, whichever form holds it.
pub(in crate::policy) fn filters(
    block: &MatchResources,
    mut check: impl FnMut(&ResourceFilter) -> Checked,
) -> Checked {
    check(&block.inline_filter())?;
    each("any", &block.any, &mut check)?;
    each("all", &block.all, check)
}

pub(in crate::policy) fn descriptions(
    block: &MatchResources,
    mut check: impl FnMut(&ResourceDescription) -> Checked,
) -> Checked {
    filters(block, |filter| check(&filter.resources).within("resources"))
}

/// A background scan has no user.
pub(in crate::policy) fn no_user_info(filter: &ResourceFilter) -> Checked {
    let fields = [
        ("subjects", filter.subjects.is_empty()),
        ("roles", filter.roles.is_empty()),
        ("clusterRoles", filter.cluster_roles.is_empty()),
    ];
    let message = "invalid variable used: a scan in background mode has no user";
    let used = fields.into_iter().find(|(_, is_empty)| !is_empty);
    used.map_or(Ok(()), |(field, _)| Err(Invalid::new(message).with_help(BACKGROUND_HELP).within(field)))
}

fn subject(subject: &Subject) -> Checked {
    const KINDS: [&str; 3] = ["User", "Group", "ServiceAccount"];
    if !KINDS.contains(&subject.kind.as_str()) {
        let invalid = Invalid::new(format_args!("Unsupported value: {:?}", subject.kind));
        return Err(invalid.suggesting(&subject.kind, &KINDS).within("kind"));
    }
    refuse(subject.name.is_empty(), "name", "Required value")?;
    let lacks_namespace = subject.kind == "ServiceAccount" && subject.namespace.is_empty();
    refuse(lacks_namespace, "namespace", "Required value: namespace is required when Kind is ServiceAccount")
}

fn description(description: &ResourceDescription, is_namespaced: bool) -> Checked {
    let has_both = !description.name.is_empty() && !description.names.is_empty();
    refuse(has_both, "name", "Both name and names can not be specified together")?;
    let filters_namespaces = is_namespaced && !description.namespaces.is_empty();
    refuse(
        filters_namespaces,
        "namespaces",
        "Forbidden: Filtering namespaces not allowed in namespaced policies",
    )?;
    each("kinds", &description.kinds, |kind| {
        refuse_here(kind.kind.is_empty(), "a kind is written as [[GROUP/]VERSION/]KIND[/SUBRESOURCE]")
    })?;
    optional("namespaceSelector", &description.namespace_selector, requirements)?;
    optional("selector", &description.selector, |selector| {
        refuse_here(*selector == LabelSelector::default(), "The requirements are not specified in selector")?;
        requirements(selector)
    })
}

fn requirements(selector: &LabelSelector) -> Checked {
    for (key, value) in &selector.match_labels {
        label_key(key).and_then(|()| label_value(value)).within(key).within("matchLabels")?;
    }
    each("matchExpressions", &selector.match_expressions, |requirement| {
        label_key(&requirement.key).within("key")?;
        let takes_values = matches!(requirement.operator, LabelOperator::In | LabelOperator::NotIn);
        let problem = if takes_values { "can't be empty" } else { "must be empty" };
        let message = format_args!("the values set {problem} for the operator {:?}", requirement.operator);
        refuse(takes_values == requirement.values.is_empty(), "values", message)?;
        each("values", &requirement.values, |value| label_value(value))
    })
}

fn label_key(key: &str) -> Checked {
    let name = key.split_once('/').map_or(key, |(_, name)| name);
    refuse_here(
        name.is_empty() || label_value(name).is_err(),
        format_args!("{key:?} is not a valid label key"),
    )
}

fn label_value(value: &str) -> Checked {
    const MAX_LENGTH: usize = 63;
    let is_mark = |c: char| "-_.".contains(c);
    let is_valid = value.len() <= MAX_LENGTH
        && value.chars().all(|c| c.is_ascii_alphanumeric() || is_mark(c))
        && value.trim_matches(is_mark) == value;
    refuse_here(
        !is_valid && !wildcard::has_wildcard(value),
        format_args!("{value:?} is not a valid label value"),
    )
}

pub(super) fn names_kinds(block: &MatchResources) -> Checked {
    let check = |resources: &ResourceDescription| {
        refuse_here(resources.is_empty(), "match resources not specified")?;
        refuse(resources.kinds.is_empty(), "kinds", "at least one element must be specified in a kind block")
    };
    if block.any.is_empty() && block.all.is_empty() {
        return check(&block.resources).within("resources");
    }
    each("any", &block.any, |filter| check(&filter.resources).within("resources"))?;
    each("all", &block.all, |filter| check(&filter.resources).within("resources"))
}

/// Whether `exclude` takes back a whole filter of `matched`.
fn cancels(matched: &MatchResources, exclude: &MatchResources) -> bool {
    if [&matched.any, &matched.all, &exclude.any, &exclude.all].iter().any(|filters| !filters.is_empty()) {
        return matched.any.iter().any(|filter| exclude.any.contains(filter));
    }
    let (mut matched, mut exclude) = (matched.inline_filter(), exclude.inline_filter());
    let (kinds, excluded_kinds) =
        (std::mem::take(&mut matched.resources.kinds), std::mem::take(&mut exclude.resources.kinds));
    matched == exclude && kinds.iter().all(|kind| excluded_kinds.contains(kind))
}

/// The first entry of `kinds` that probably matches nothing.
pub(super) fn doubtful_kind(block: &MatchResources) -> Option<Invalid> {
    descriptions(block, |it| {
        each("kinds", &it.kinds, |selector| doubt_kind(&selector.kind).map_or(Ok(()), Err))
    })
    .err()
}
