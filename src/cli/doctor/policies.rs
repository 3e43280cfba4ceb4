//! The CRDs, the settings, and the policies themselves.

use super::diagnosis::Finding;
use crate::cli::report::listed;
use crate::cli::survey::{Survey, served};
use crate::cluster::catalog::Entry;
use crate::cluster::kinds::{KINDS, Role};
use crate::cluster::webhooks::Target;
use crate::kube::{Discovery, Resource, key_of};
use crate::policy::Definition;
use crate::policy::cel::ResourceRule;

/// `ClusterPolicy NAME`, or `Policy NAMESPACE/NAME`.
pub fn title(entry: &Entry) -> String {
    match key_of(entry.object.value()) {
        ("", name) => format!("{} {name}", entry.object.value().field("kind").text()),
        (namespace, name) => format!("{} {namespace}/{name}", entry.object.value().field("kind").text()),
    }
}

pub fn crds(survey: &Survey) -> Vec<Finding> {
    let missing = KINDS.iter().filter(|kind| kind.watched && served(kind, &survey.discovery).is_none());
    let missing: Vec<_> = missing.collect();
    let (names, fix) =
        (listed(missing.iter().map(|kind| kind.crd_name())), "usher crds | kubectl apply -f -");
    if missing.iter().any(|kind| kind.required) {
        vec![Finding::fault(format!("usher is not ready without {names}"), fix)]
    } else if missing.is_empty() {
        Vec::new()
    } else {
        vec![Finding::warning(format!("these kinds cannot be used: {names}"), fix)]
    }
}

pub fn settings(survey: &Survey) -> Vec<Finding> {
    let (namespace, name) = (&survey.installation.namespace, &survey.installation.name);
    let fix = format!("kubectl -n {namespace} edit configmap {name}");
    survey
        .config_problems
        .iter()
        .map(|it| Finding::fault(format!("a setting is ignored: {it}"), &fix))
        .collect()
}

pub fn readiness(survey: &Survey) -> Vec<Finding> {
    // A shadow writes no status, and with disabled webhooks every policy is unready for that one reason.
    let reads_status = !survey.is_shadow() && !survey.is_disabled();
    let finding = |entry: &Entry| match &entry.fault {
        Some(fault) if entry.content.is_ok() => {
            Some(Finding::fault(format!("{} is partly invalid: {fault}", title(entry)), "correct it"))
        }
        Some(error) => Some(Finding::fault(
            format!("{} is invalid, and not in force: {error}", title(entry)),
            "correct it, or delete it",
        )),
        None if reads_status && entry.kind.role == Role::Policy => unready(entry),
        None => None,
    };
    survey.catalog.entries.iter().filter_map(finding).collect()
}

fn unready(entry: &Entry) -> Option<Finding> {
    let (object, title) = (entry.object.value(), title(entry));
    let status = object.field("status");
    let mut conditions = status.get("conditionStatus").unwrap_or(status).field("conditions").items().iter();
    let ready = conditions.find(|it| matches!(it.field("type").text(), "Ready" | "WebhookConfigured"));
    let generation = object.at(&["metadata", "generation"]);
    match ready.filter(|it| it.get("observedGeneration").is_none_or(|seen| seen == generation)) {
        Some(ready) if ready.field("status").text() == "True" => None,
        Some(ready) => Some(Finding::fault(
            format!("{title} is not ready: {}", ready.field("message").text()),
            "remove the cause that the message names",
        )),
        None => Some(Finding::fault(
            format!("{title} is not ready: no leader has seen its last change"),
            "see that usher runs, and read its log",
        )),
    }
}

pub fn kinds(survey: &Survey) -> Vec<Finding> {
    let finding = |entry: &Entry| {
        let unserved = unserved(entry.definition()?, &survey.discovery);
        (!unserved.is_empty()).then(|| {
            Finding::fault(
                format!("{} names what the cluster does not serve: {}", title(entry), listed(&unserved)),
                "correct the name or the version (`kubectl api-resources` lists them), or install its CRD",
            )
        })
    };
    survey.catalog.entries.iter().filter_map(finding).collect()
}

fn unserved(definition: &Definition, discovery: &Discovery) -> Vec<String> {
    match definition {
        Definition::Policy(policy) => {
            let kinds = policy.spec.rules.iter().flat_map(|rule| rule.match_resources.kinds());
            kinds
                .filter(|kind| Target::resolve(kind, discovery).is_empty())
                .map(|it| it.text.clone())
                .collect()
        }
        Definition::Cel(policy) => {
            let rules = policy.frame.match_constraints.resource_rules.iter();
            let named = rules.flat_map(|rule| rule.resources.iter().map(move |resource| (rule, resource)));
            let is_served = |rule: &ResourceRule, resource: &str| {
                discovery
                    .resources
                    .iter()
                    .any(|it| names(rule, resource, it) && lists(&rule.api_versions, &it.version))
            };
            named.filter(|(rule, resource)| !is_served(rule, resource)).map(|(_, it)| it.clone()).collect()
        }
        _ => Vec::new(),
    }
}

/// Whether `resource`, an entry of `rule`, names `served` in some version.
pub fn names(rule: &ResourceRule, resource: &str, served: &Resource) -> bool {
    let plural = resource.split('/').next().unwrap_or_default();
    (plural == "*" || plural == served.plural) && lists(&rule.api_groups, &served.group)
}

pub fn lists(patterns: &[String], name: &str) -> bool {
    patterns.iter().any(|pattern| pattern == "*" || pattern == name)
}
