//! The installation's webhook configurations, against its policies and the cluster's namespaces.

use std::collections::BTreeSet;

use super::diagnosis::{Check, Diagnosis, Finding};
use super::policies::{lists, names, title};
use crate::cli::report::listed;
use crate::cli::survey::{Survey, objects};
use crate::cluster::catalog::Entry;
use crate::cluster::webhooks::{Configuration, Stage};
use crate::engine::selector::Selector;
use crate::kube::{Collection, Discovery, key_of};
use crate::policy::cel::{MatchPolicy, ResourceRule};
use crate::policy::{Definition, LabelSelector};
use crate::value::{Document, Value};

const STAGES: [Stage; 2] = [Stage::Mutate, Stage::Validate];

const REPAIR: &str =
    "the leader writes this within seconds: see that usher runs, and that no other tool owns it";

/// What it takes to start a Pod.
const WORKLOADS: [(&str, &str); 3] = [("", "pods"), ("apps", "replicasets"), ("apps", "deployments")];

pub fn configurations(survey: &Survey) -> Vec<Finding> {
    let missing = Configuration::ALL.into_iter().filter(|&it| survey.stored(it).is_none());
    let missing: Vec<_> = missing.map(|it| it.name(&survey.installation)).collect();
    if missing.len() == Configuration::ALL.len() {
        let message = format!("no webhook configuration belongs to {:?}", survey.installation.name);
        vec![Finding::fault(message, "give --name and --namespace as usher has them, or start usher")]
    } else if !missing.is_empty() {
        vec![Finding::fault(format!("missing: {}", listed(missing)), REPAIR)]
    } else if survey.is_disabled() {
        vec![Finding::fault("the webhooks are disabled, so no policy is enforced", "usher webhooks enable")]
    } else if survey.is_shadow() {
        vec![Finding::warning("usher is a shadow, so it enforces no policy", "usher migrate take-over")]
    } else {
        Vec::new()
    }
}

fn resource_webhooks(survey: &Survey) -> impl Iterator<Item = Value<'_>> {
    STAGES.into_iter().flat_map(|stage| survey.webhooks(Configuration::Resources(stage))).copied()
}

fn rules_of(webhook: Value<'_>) -> Vec<ResourceRule> {
    serde_json::from_value(webhook.field("rules").to_json()).unwrap_or_default()
}

fn is_exact(webhook: Value<'_>) -> bool {
    webhook.field("matchPolicy").text() == "Exact"
}

pub fn rules(survey: &Survey) -> Vec<Finding> {
    let mut findings = Vec::new();
    for stage in STAGES.into_iter().filter(|&stage| survey.stored(Configuration::Resources(stage)).is_some())
    {
        for entry in &survey.catalog.entries {
            let webhooks = entry
                .requirements
                .as_deref()
                .and_then(|requirements| survey.webhook_for(stage, requirements));
            let Some((wanted, stored)) = webhooks else { continue };
            let lacking = lacking(wanted.value(), stored.unwrap_or_default());
            if !lacking.is_empty() {
                let name = wanted.value().field("name").text();
                let message =
                    format!("{} is not called for {}: {name} lacks the rule", title(entry), listed(lacking));
                findings.push(Finding::fault(message, REPAIR));
            }
        }
    }
    findings
}

/// The resources of `wanted` for which `stored` lacks some operation.
fn lacking(wanted: Value<'_>, stored: Value<'_>) -> BTreeSet<String> {
    let (given, mut lacking) = (rules_of(stored), BTreeSet::new());
    for rule in rules_of(wanted) {
        let in_reach = |it: &&ResourceRule| {
            rule.api_groups.iter().all(|group| lists(&it.api_groups, group))
                && (!is_exact(stored)
                    || rule.api_versions.iter().all(|version| lists(&it.api_versions, version)))
        };
        for resource in &rule.resources {
            let bringing = given.iter().filter(in_reach).filter(|it| brings(it, resource));
            let operations: Vec<_> = bringing.flat_map(ResourceRule::operations).collect();
            if !rule.operations().iter().all(|operation| operations.contains(operation)) {
                lacking.insert(resource.clone());
            }
        }
    }
    lacking
}

fn brings(rule: &ResourceRule, resource: &str) -> bool {
    let (name, subresource) = resource.split_once('/').unwrap_or((resource, ""));
    rule.resources.iter().map(|it| it.split_once('/').unwrap_or((it, ""))).any(|(own, own_subresource)| {
        ["*", name].contains(&own) && ["*", subresource].contains(&own_subresource)
    })
}

/// An `Exact` rule is a way round a policy for whoever writes another `apiVersion`.
pub fn exact_rules(survey: &Survey) -> Vec<Finding> {
    let of_webhooks = resource_webhooks(survey).filter(|it| is_exact(*it));
    let of_webhooks = of_webhooks.map(|it| {
        (it.field("name").text().to_owned(), rules_of(it), "run usher without --match-policy Exact")
    });
    let of_policies = survey.catalog.entries.iter().filter_map(|entry| {
        let Some(Definition::Cel(policy)) = entry.definition() else { return None };
        let constraints = &policy.frame.match_constraints;
        (constraints.match_policy == Some(MatchPolicy::Exact))
            .then(|| (title(entry), constraints.resource_rules.clone(), "set matchPolicy: Equivalent"))
    });
    let findings = of_webhooks.chain(of_policies).filter_map(|(name, rules, fix)| {
        let missed = missed_versions(&rules, &survey.discovery);
        let message = format!("{name} matches exactly, and misses {}", listed(&missed));
        (!missed.is_empty()).then(|| Finding::fault(message, format!("name that version too, or {fix}")))
    });
    findings.collect()
}

fn missed_versions(rules: &[ResourceRule], discovery: &Discovery) -> Vec<String> {
    let missed = discovery.resources.iter().filter(|served| {
        let mut naming =
            rules.iter().filter(|rule| rule.resources.iter().any(|it| names(rule, it, served))).peekable();
        naming.peek().is_some() && !naming.any(|rule| lists(&rule.api_versions, &served.version))
    });
    missed.map(|served| format!("{} in {}", served.plural, served.api_version())).collect()
}

pub async fn selectors(survey: &Survey, diagnosis: &mut Diagnosis) {
    let namespaces = match objects(&survey.api, &Collection::new("v1", "namespaces").metadata_only()).await {
        Ok(namespaces) => namespaces,
        Err(error) => return diagnosis.skip(&[Check::Selectors, Check::LockOut], &error.to_string()),
    };
    let narrow = resource_webhooks(survey).filter_map(|webhook| too_narrow(webhook, &namespaces));
    let hidden =
        survey.catalog.entries.iter().filter_map(|entry| hidden_namespaces(survey, entry, &namespaces));
    diagnosis.add(Check::Selectors, narrow.chain(hidden).collect());
    let risks = resource_webhooks(survey).filter_map(|webhook| lock_out(survey, webhook, &namespaces));
    diagnosis.add(Check::LockOut, risks.collect());
}

/// The names of the namespaces whose requests `webhook` gets.
fn selected<'n>(webhook: Value<'_>, namespaces: &'n [Document]) -> Vec<&'n str> {
    let written: LabelSelector =
        serde_json::from_value(webhook.field("namespaceSelector").to_json()).unwrap_or_default();
    let (selector, all) = (Selector::new(&written), namespaces.iter().map(Document::value));
    all.filter(|it| selector.matches(it.at(&["metadata", "labels"]))).map(|it| key_of(it).1).collect()
}

fn too_narrow(webhook: Value<'_>, namespaces: &[Document]) -> Option<Finding> {
    let (name, fix) = (webhook.field("name").text(), "change `webhooks` in the installation's ConfigMap");
    if selected(webhook, namespaces).is_empty() {
        return Some(Finding::fault(format!("the namespaceSelector of {name} selects no namespace"), fix));
    }
    let message = format!("{name} has an objectSelector, so whoever labels an object can evade its policies");
    webhook.field("objectSelector").members().next().map(|_| Finding::warning(message, fix))
}

/// Namespaces that a policy names, or lives in, and whose requests its webhook never gets.
fn hidden_namespaces(survey: &Survey, entry: &Entry, namespaces: &[Document]) -> Option<Finding> {
    let requirements = entry.requirements.as_deref()?;
    let mut named = BTreeSet::from([requirements.namespace.as_str()]);
    if let (Some(Definition::Policy(policy)), "") = (entry.definition(), requirements.namespace.as_str()) {
        let descriptions = policy.spec.rules.iter().flat_map(|rule| rule.match_resources.descriptions());
        named.extend(descriptions.flat_map(|it| &it.namespaces).map(String::as_str));
    }
    named.retain(|name| namespaces.iter().any(|it| key_of(it.value()).1 == *name));
    let webhooks = STAGES.into_iter().filter_map(|stage| survey.webhook_for(stage, requirements)?.1);
    let selections = webhooks.map(|webhook| selected(webhook, namespaces)).filter(|it| !it.is_empty());
    let selections: Vec<_> = selections.collect();
    named.retain(|name| selections.iter().any(|selected| !selected.contains(name)));
    (!named.is_empty()).then(|| {
        Finding::fault(
            format!(
                "{} is for {}, which its webhook's namespaceSelector leaves out",
                title(entry),
                listed(&named)
            ),
            "change `webhooks` or `resourceFilters` in the installation's ConfigMap, or the policy",
        )
    })
}

fn lock_out(survey: &Survey, webhook: Value<'_>, namespaces: &[Document]) -> Option<Finding> {
    let guards_workloads = rules_of(webhook).iter().any(|rule| {
        WORKLOADS.iter().any(|(group, resource)| lists(&rule.api_groups, group) && brings(rule, resource))
    });
    if !guards_workloads || webhook.field("failurePolicy").text() != "Fail" {
        return None;
    }
    let (name, own) = (webhook.field("name").text(), survey.installation.namespace.as_str());
    let selected = selected(webhook, namespaces);
    let message =
        |namespace: &str| format!("while usher is down, {name} keeps Pods in {namespace} from starting");
    if selected.contains(&own) {
        return Some(Finding::fault(
            message(own),
            format!("leave {own} out of its namespaceSelector; {REPAIR}"),
        ));
    }
    let fix = "put [*/*,kube-system,*] in `resourceFilters` of the installation's ConfigMap";
    selected.contains(&"kube-system").then(|| Finding::warning(message("kube-system"), fix))
}
