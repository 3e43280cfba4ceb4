//! Finds the kinds and resources that a policy names and that do not exist.

use super::findings::{At, Code, Notes};
use super::kinds::KnownApis;
use super::matching::{blocks, constraints, descriptions};
use crate::cli::report::listed;
use crate::expr::Kinds;
use crate::kube::Resource;
use crate::policy::admission::{self, ServedKind};
use crate::policy::classic::Policy;
use crate::policy::{Definition, Invalid, KindSelector, Loaded, Severity, nearest};
use crate::text::{plural, wildcard};

/// The kinds of the objects in requests for subresources, and how a policy names such a request.
const OF_SUBRESOURCES: [(&str, &str); 9] = [
    ("Eviction", "Pod/eviction"),
    ("NodeProxyOptions", "Node/proxy"),
    ("PodAttachOptions", "Pod/attach"),
    ("PodExecOptions", "Pod/exec"),
    ("PodPortForwardOptions", "Pod/portforward"),
    ("PodProxyOptions", "Pod/proxy"),
    ("Scale", "Deployment/scale"),
    ("ServiceProxyOptions", "Service/proxy"),
    ("TokenRequest", "ServiceAccount/token"),
];

pub fn check(item: &Loaded, apis: &KnownApis, notes: &mut Notes<'_>) {
    let mut named = Vec::new();
    for (at, block) in blocks(&item.definition) {
        for (at, description) in descriptions(&at, block) {
            named.extend(at.each("kinds", &description.kinds).map(|(at, kind)| (at, vec![kind.kinds()])));
        }
    }
    for (at, constraints) in constraints(&item.definition) {
        let excluded = at.each("excludeResourceRules", &constraints.exclude_resource_rules);
        for (at, rule) in at.each("resourceRules", &constraints.resource_rules).chain(excluded) {
            named.extend(
                rule.kinds().enumerate().map(|(index, kinds)| (at.key("resources").index(index), kinds)),
            );
        }
    }
    if let Definition::Policy(policy) = &item.definition {
        named.extend(written_kinds(policy));
        scopes(policy, apis, notes);
    }
    // One note on a custom kind is enough.
    let mut noted = Vec::new();
    for (at, kinds) in named.iter().filter(|(_, kinds)| apis.served(kinds).is_empty()) {
        let Some((severity, invalid)) = missing(at, kinds, apis) else { continue };
        if severity != Severity::Note || !noted.contains(&kinds) {
            notes.add(severity, Code::UnknownResource, invalid);
        }
        noted.push(kinds);
    }
}

/// The kinds that rules generate or patch, unless a variable decides them.
fn written_kinds(policy: &Policy) -> Vec<(At, Vec<Kinds>)> {
    let mut found = Vec::new();
    for (at, rule) in At::spec().each("rules", &policy.spec.rules) {
        if let Some(generate) = &rule.generate {
            let at = at.key("generate");
            found.extend(
                at.each("foreach", &generate.foreach).map(|(at, it)| (at, &it.api_version, &it.kind)),
            );
            found.push((at, &generate.api_version, &generate.kind));
        }
        let targets = rule.mutate.iter().flat_map(|mutate| at.key("mutate").each("targets", &mutate.targets));
        found.extend(targets.map(|(at, it)| (at, &it.api_version, &it.kind)));
    }
    found.retain(|(_, version, kind)| !kind.is_empty() && !version.contains("{{") && !kind.contains("{{"));
    found
        .into_iter()
        .map(|(at, version, kind)| (at.key("kind"), vec![Kinds::by_kind(version, kind)]))
        .collect()
}

/// What a cluster's webhook would refuse because a kind is namespaced, or is not.
fn scopes(policy: &Policy, apis: &KnownApis, notes: &mut Notes<'_>) {
    let served = |selector: &KindSelector| -> Vec<_> {
        let describe = |it: &Resource| ServedKind {
            is_namespaced: it.namespaced,
            is_subresource: !selector.subresource.is_empty(),
        };
        apis.served(&[selector.kinds()]).into_iter().map(describe).collect()
    };
    // That check ends at an unknown kind, which has a finding of its own.
    let mut kinds =
        policy.spec.rules.iter().flat_map(|rule| rule.match_blocks()).flat_map(|(_, it)| it.kinds());
    if kinds.all(|kind| !served(kind).is_empty())
        && let Err(refusal) = admission::check_kinds(policy, &served)
    {
        notes.error(Code::Invalid, refusal);
    }
}

/// It is an error only where no CRD and no other release of Kubernetes could be meant.
fn missing(at: &At, named: &[Kinds], apis: &KnownApis) -> Option<(Severity, Invalid)> {
    let (first, server) = (named.first()?, &apis.server);
    let is_kind = first.plural == "*";
    let name = if is_kind { &first.kind } else { &first.plural };
    let name_of = |it: &Resource| if is_kind { it.kind.clone() } else { it.plural.clone() };
    if let Some(parent) = apis.parents(named).first() {
        let invalid = at.says(format_args!("`{name}` has no subresource `{}`", first.subresource));
        let known: Vec<_> = parent.subresources.iter().map(String::as_str).collect();
        return Some((Severity::Error, invalid.suggesting(&first.subresource, &known)));
    }
    let widened = |change: fn(&mut Kinds)| {
        let mut named = named.to_vec();
        named.iter_mut().for_each(change);
        apis.parents(&named)
    };
    let served_as = |found: &[&Resource]| listed(found.iter().map(|it| format!("`{}`", it.api_version())));
    let unserved = at.says(format_args!("{server} serves no `{first}`"));
    if let found @ [_, ..] = widened(|it| it.version = "*".into()).as_slice() {
        return Some((Severity::Warning, unserved.with_help(format_args!("it is in {}", served_as(found)))));
    }
    let in_groups = widened(|it| [it.version, it.kind, it.plural] = ["*"; 3].map(String::from));
    let is_known_group = |group: &str| in_groups.iter().any(|it| it.group == group);
    // A CRD's group has a dot, so none can stand behind a name without one.
    let is_closed = named.iter().all(|it| !it.group.contains(['.', '*', '?']));
    let is_in_known_groups = named.iter().all(|it| is_known_group(&it.group));
    if let Some((_, meant)) = OF_SUBRESOURCES.iter().find(|it| is_kind && it.0 == name.as_str())
        && (first.group == "*" || is_in_known_groups)
    {
        let invalid = at.says(format_args!("`{name}` is the kind of a subresource, and not of a resource"));
        return Some((
            Severity::Warning,
            invalid.with_help(format_args!("name its parent, as in `{meant}`")),
        ));
    }
    let elsewhere = widened(|it| [it.group, it.version] = ["*"; 2].map(String::from));
    let resembling = |among: &[&Resource]| {
        let names: Vec<_> = among.iter().map(|it| name_of(it)).collect();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        let singular = names.iter().copied().find(|it| !is_kind && *it == plural(name));
        let meant = singular.or_else(|| nearest(name, &names)).filter(|_| !wildcard::has_wildcard(name))?;
        let resource = among.iter().find(|it| name_of(it) == meant)?;
        Some((meant.to_owned(), resource.api_version()))
    };
    // A group that is unknown may well have a kind whose name resembles a built-in one.
    let everywhere = Vec::from_iter(&apis.discovery.resources);
    let meant = resembling(&in_groups).or_else(|| resembling(&everywhere).filter(|_| is_closed));
    // Every version that Kubernetes has removed was an alpha or a beta.
    let may_be_removed =
        named.iter().any(|it| ["alpha", "beta", "*"].iter().any(|part| it.version.contains(part)));
    let certain = if may_be_removed { Severity::Warning } else { Severity::Error };
    Some(match meant {
        _ if !elsewhere.is_empty() && (is_closed || is_in_known_groups) => {
            (certain, unserved.with_help(format_args!("it is in {}", served_as(&elsewhere))))
        }
        Some((meant, api_version)) => {
            let is_slip =
                is_closed || is_in_known_groups || apis.is_cluster || meant.eq_ignore_ascii_case(name);
            let severity = if is_slip { Severity::Error } else { Severity::Warning };
            (severity, unserved.with_help(format_args!("did you mean `{meant}`, in `{api_version}`?")))
        }
        None if is_closed => (certain, unserved),
        None if apis.is_cluster => (Severity::Warning, unserved),
        None => {
            let unchecked =
                at.says(format_args!("`{first}` is not built in, so it and its fields are not checked"));
            (Severity::Note, unchecked.with_help("give its CRD with --crd-paths, or use --cluster"))
        }
    })
}
