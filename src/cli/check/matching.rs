//! Finds the rules and filters that no request can match.

use super::findings::{At, Code, Notes};
use super::kinds::KnownApis;
use crate::expr::Kinds;
use crate::kube::Resource;
use crate::policy::cel::{MatchConstraints, Mode, ResourceRule, ResourceScope};
use crate::policy::classic::{MatchResources, ResourceDescription, ResourceFilter, Rule};
use crate::policy::cleanup::Criteria;
use crate::policy::{Definition, Invalid, KindSelector, LabelOperator, LabelSelector, Loaded, Operation};
use crate::text::wildcard;

/// Every `match` and `exclude` of a classic kind.
pub fn blocks(definition: &Definition) -> Vec<(At, &MatchResources)> {
    match definition {
        Definition::Policy(policy) => {
            let rules = At::spec().each("rules", &policy.spec.rules);
            rules.flat_map(|(at, rule)| rule.match_blocks().map(move |(key, it)| (at.key(key), it))).collect()
        }
        Definition::Exception(exception) => vec![(At::spec().key("match"), &exception.spec.match_resources)],
        Definition::Cleanup(policy) if let Criteria::Classic(spec) = &policy.criteria => {
            let excluded = spec.exclude.iter().map(|it| (At::spec().key("exclude"), it));
            excluded.chain([(At::spec().key("match"), &spec.match_resources)]).collect()
        }
        _ => Vec::new(),
    }
}

pub fn descriptions<'b>(at: &At, block: &'b MatchResources) -> Vec<(At, &'b ResourceDescription)> {
    let listed = at.each("any", &block.any).chain(at.each("all", &block.all));
    let all = listed.map(|(at, filter)| (at, &filter.resources)).chain([(at.clone(), &block.resources)]);
    all.map(|(at, description)| (at.key("resources"), description)).collect()
}

/// Every set of constraints of a CEL kind.
pub fn constraints(definition: &Definition) -> Vec<(At, &MatchConstraints)> {
    let own = At::spec().key("matchConstraints");
    match definition {
        Definition::Cel(policy) if policy.frame.mode() == Mode::Kubernetes => {
            let targets =
                policy.targets().map(|it| (At::spec().key("targetMatchConstraints"), &it.constraints));
            [(own, &policy.frame.match_constraints)].into_iter().chain(targets).collect()
        }
        Definition::Cleanup(policy) if let Criteria::Cel(spec) = &policy.criteria => {
            vec![(own, &spec.match_constraints)]
        }
        _ => Vec::new(),
    }
}

pub fn check(item: &Loaded, apis: &KnownApis, notes: &mut Notes<'_>) {
    let mut found = Vec::new();
    for (at, block) in blocks(&item.definition) {
        found.extend(disjoint(&block.all, apis).map(|reason| at.key("all").says(reason)));
        descriptions(&at, block).iter().for_each(|(at, it)| description(at, it, apis, &mut found));
    }
    let is_namespaced = !item.definition.metadata().namespace.is_empty();
    for (at, constraints) in constraints(&item.definition) {
        found.extend(contradiction(&at.key("objectSelector"), &constraints.object_selector));
        found.extend(contradiction(&at.key("namespaceSelector"), &constraints.namespace_selector));
        for (at, rule) in at.each("resourceRules", &constraints.resource_rules) {
            let is_excluded = constraints.exclude_resource_rules.iter().any(|it| covers_rule(it, rule));
            let reason =
                is_excluded.then_some("`excludeResourceRules` takes back all that this rule matches");
            found.extend(reason.or_else(|| resource_rule(rule, is_namespaced, apis)).map(|it| at.says(it)));
        }
    }
    match &item.definition {
        Definition::Policy(policy) => {
            let is_cancelled =
                |rule: &Rule| rule.exclude.as_ref().is_some_and(|it| excludes_all(it, &rule.match_resources));
            let cancelled =
                At::spec().each("rules", &policy.spec.rules).filter(|(_, rule)| is_cancelled(rule));
            found.extend(
                cancelled.map(|(at, _)| at.key("exclude").says("it takes back all that the rule matches")),
            );
        }
        Definition::Cel(policy) => {
            let conditions = At::spec().each("matchConditions", &policy.frame.match_conditions);
            let unmet = conditions.filter(|(_, it)| it.expression.trim() == "false");
            found.extend(unmet.map(|(at, _)| at.key("expression").says("this condition never holds")));
        }
        _ => {}
    }
    found.into_iter().for_each(|invalid| notes.error(Code::NeverMatches, invalid));
}

fn description(at: &At, description: &ResourceDescription, apis: &KnownApis, found: &mut Vec<Invalid>) {
    let is_possible = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-*?".contains(c);
    for (at, name) in
        at.each("namespaces", &description.namespaces).filter(|(_, it)| !it.chars().all(is_possible))
    {
        let invalid = at.says(format_args!("no namespace can be called `{name}`"));
        found.push(
            invalid.with_help("an entry is one name in lower case, and its only wildcards are `*` and `?`"),
        );
    }
    for (key, selector) in
        [("selector", &description.selector), ("namespaceSelector", &description.namespace_selector)]
    {
        found.extend(selector.as_ref().and_then(|selector| contradiction(&at.key(key), selector)));
    }
    let named: Vec<_> = description.kinds.iter().map(|kind| vec![kind.kinds()]).collect();
    let Some(resources) = apis.exactly(&named) else { return };
    let needs_namespace = !description.namespaces.is_empty()
        && !description.namespaces.iter().any(|it| wildcard::matches(it, ""));
    if needs_namespace && resources.iter().all(|it| is_outside_namespaces(it)) {
        found.push(at.key("namespaces").says("these kinds are in no namespace"));
    }
    found.extend(operations(&description.operations, &named).map(|reason| at.key("operations").says(reason)));
}

/// A Namespace counts as being in itself.
fn is_outside_namespaces(resource: &Resource) -> bool {
    !resource.namespaced && resource.kind != "Namespace"
}

fn operations(operations: &[Operation], named: &[Vec<Kinds>]) -> Option<&'static str> {
    let mut subresources = named.iter().flatten().map(|it| it.subresource.as_str());
    if operations == [Operation::Connect] {
        subresources
            .all(str::is_empty)
            .then_some("only subresources such as `exec` have the operation CONNECT")
    } else {
        let only_connects = subresources.all(|it| ["exec", "attach", "portforward", "proxy"].contains(&it));
        let lacks_connect = !operations.is_empty() && !operations.contains(&Operation::Connect);
        (only_connects && lacks_connect).then_some("the only operation of this subresource is CONNECT")
    }
}

fn resource_rule(rule: &ResourceRule, is_in_namespace: bool, apis: &KnownApis) -> Option<&'static str> {
    let named: Vec<_> = rule.kinds().collect();
    let resources = apis.exactly(&named)?;
    match rule.scope {
        Some(ResourceScope::Cluster) if resources.iter().all(|it| it.namespaced) => {
            Some("the scope is Cluster, and these resources are namespaced")
        }
        Some(ResourceScope::Namespaced) if resources.iter().all(|it| !it.namespaced) => {
            Some("the scope is Namespaced, and these resources are in no namespace")
        }
        _ if is_in_namespace && resources.iter().all(|it| is_outside_namespaces(it)) => {
            Some("the policy sees only its own namespace, and these resources are in none")
        }
        _ => operations(&rule.operations(), &named),
    }
}

/// Why no request fits every one of `all`.
fn disjoint(all: &[ResourceFilter], apis: &KnownApis) -> Option<String> {
    let kinds = |it: &ResourceDescription| {
        apis.exactly(&it.kinds.iter().map(|kind| vec![kind.kinds()]).collect::<Vec<_>>()).unwrap_or_default()
    };
    fn are_apart<T: PartialEq>(left: &[T], right: &[T]) -> bool {
        !left.is_empty() && !right.is_empty() && !left.iter().any(|it| right.contains(it))
    }
    let names_are_apart = |left: &[String], right: &[String]| {
        are_apart(left, right) && !left.iter().chain(right).any(|it| wildcard::has_wildcard(it))
    };
    let mut pairs =
        all.iter().flat_map(|left| all.iter().map(move |right| (&left.resources, &right.resources)));
    let field = pairs.find_map(|(left, right)| {
        let fields = [
            ("kinds", are_apart(&kinds(left), &kinds(right))),
            ("operations", are_apart(&left.operations, &right.operations)),
            ("namespaces", names_are_apart(&left.namespaces, &right.namespaces)),
            ("names", names_are_apart(&left.names, &right.names)),
        ];
        fields.into_iter().find_map(|(field, is_apart)| is_apart.then_some(field))
    })?;
    Some(format!("a request must fit all of these filters, and their `{field}` have nothing in common"))
}

/// Whether one filter of `exclude`, or several together, leave nothing of `matched`.
fn excludes_all(exclude: &MatchResources, matched: &MatchResources) -> bool {
    let alternatives = |block: &MatchResources| {
        let mut filters = [&block.any[..], &[block.inline_filter()]].concat();
        filters.extend(block.all.iter().filter(|_| block.all.len() == 1).cloned());
        filters.retain(|filter| !filter.is_empty());
        filters
    };
    let excluding = alternatives(exclude);
    let is_excluded =
        |filter: &ResourceFilter| excluding.iter().any(|it| covers_filter(it, &filter.resources));
    let matching = alternatives(matched);
    matched.all.iter().any(is_excluded) || !matching.is_empty() && matching.iter().all(is_excluded)
}

fn covers_filter(outer: &ResourceFilter, inner: &ResourceDescription) -> bool {
    let ResourceDescription {
        kinds,
        name,
        names,
        namespaces,
        annotations,
        selector,
        namespace_selector,
        operations,
    } = &outer.resources;
    let is_plain =
        name.is_empty() && annotations.is_empty() && selector.is_none() && namespace_selector.is_none();
    let is_kind_covered = |inner: &KindSelector| {
        kinds.iter().any(|it| it == inner || it.text == "*" && inner.subresource.is_empty())
    };
    is_plain
        && !outer.has_user_info()
        && (kinds.is_empty() || !inner.kinds.is_empty() && inner.kinds.iter().all(is_kind_covered))
        && (names.is_empty() || covers(names, &inner.names))
        && (namespaces.is_empty() || covers(namespaces, &inner.namespaces))
        && (operations.is_empty()
            || !inner.operations.is_empty() && inner.operations.iter().all(|it| operations.contains(it)))
}

fn covers_rule(outer: &ResourceRule, inner: &ResourceRule) -> bool {
    // `*` is every resource, but no subresource.
    let has_subresources = inner.resources.iter().any(|it| it.contains('/') && !outer.resources.contains(it));
    covers(&outer.api_groups, &inner.api_groups)
        && covers(&outer.api_versions, &inner.api_versions)
        && covers(&outer.resources, &inner.resources)
        && !has_subresources
        && (outer.resource_names.is_empty() || covers(&outer.resource_names, &inner.resource_names))
        && outer.scope.is_none_or(|scope| scope == ResourceScope::All || Some(scope) == inner.scope)
        && inner.operations().iter().all(|it| outer.operations().contains(it))
}

/// Whether `patterns` match all that `inner` does, which is everything if it is empty.
fn covers(patterns: &[String], inner: &[String]) -> bool {
    let is_covered = |name: &String| {
        patterns.iter().any(|it| it == name || !wildcard::has_wildcard(name) && wildcard::matches(it, name))
    };
    patterns.iter().any(|it| it == "*") || !inner.is_empty() && inner.iter().all(is_covered)
}

fn contradiction(at: &At, selector: &LabelSelector) -> Option<Invalid> {
    let equalities = selector
        .match_labels
        .iter()
        .map(|(key, value)| (key, LabelOperator::In, std::slice::from_ref(value)));
    let expressions =
        selector.match_expressions.iter().map(|it| (&it.key, it.operator, it.values.as_slice()));
    let mut requirements: Vec<_> = equalities.chain(expressions).collect();
    requirements.retain(|(key, _, values)| !values.iter().chain([*key]).any(|it| wildcard::has_wildcard(it)));
    let is_possible = |label: &String| {
        let own = || requirements.iter().filter(|it| it.0 == label);
        // A value that none of the requirements names stands for all such values.
        let named = own().flat_map(|it| it.2).map(|value| Some(value.as_str()));
        named.chain([None, Some("?")]).any(|value| {
            own().all(|(_, operator, values)| match operator {
                LabelOperator::In => values.iter().any(|it| Some(it.as_str()) == value),
                LabelOperator::NotIn => values.iter().all(|it| Some(it.as_str()) != value),
                LabelOperator::Exists => value.is_some(),
                LabelOperator::DoesNotExist => value.is_none(),
            })
        })
    };
    let (label, ..) = requirements.iter().find(|it| !is_possible(it.0))?;
    Some(at.says(format_args!("what it asks of the label `{label}` contradicts itself")))
}
