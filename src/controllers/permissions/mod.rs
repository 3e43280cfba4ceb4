//! The permissions that a policy's work needs, told without running it. What a variable hides is left out.

mod lookups;
mod roles;

pub use self::roles::cluster_roles;
use super::rules::{self, ActiveRule};
use super::{cleanup, reports, scan};
use crate::cluster::catalog::Entry;
use crate::engine::{CompiledPolicy, Phase, Rule};
use crate::kube::{AccessChecker, Api, ApiError, Collection, Discovery, ResourceAttributes};
use crate::policy::Definition;
use crate::value::Value;

const RBAC: &str = "rbac.authorization.k8s.io";

/// The one of Kyverno's controllers that would do the work. Aggregation labels and the chart's values are named so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Controller {
    Admission,
    Background,
    Cleanup,
    Reports,
}

impl Controller {
    pub fn name(self) -> &'static str {
        match self {
            Self::Admission => "admission",
            Self::Background => "background",
            Self::Cleanup => "cleanup",
            Self::Reports => "reports",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Permission {
    pub controller: Controller,
    pub attributes: ResourceAttributes,
}

/// What a policy, an exception or a GlobalContextEntry needs, each once. `own_namespace` is usher's.
pub fn needed_by(entry: &Entry, discovery: &Discovery, own_namespace: &str) -> Vec<Permission> {
    let mut needed = Vec::new();
    let mut add = |controller, all: Vec<ResourceAttributes>| {
        for permission in all.into_iter().map(|attributes| Permission { controller, attributes }) {
            if !needed.contains(&permission) {
                needed.push(permission);
            }
        }
    };
    let (spec, namespace) =
        (entry.object.value().field("spec"), entry.object.value().at(&["metadata", "namespace"]).text());
    let read_by = |part| lookups::needed(part, namespace, discovery);
    let (Some(policy), Some(definition)) = (entry.policy(), entry.definition()) else {
        add(Controller::Admission, read_by(spec));
        return needed;
    };
    for rule in &policy.rules {
        let reads = read_by(written(spec, rule));
        controllers_of(policy, rule).for_each(|controller| add(controller, reads.clone()));
    }
    for rule in ActiveRule::all_of(policy, &entry.object, discovery) {
        add(Controller::Background, rules::needed(&rule, &[], discovery, own_namespace));
        if rule.reaction.takes_requests() {
            add(Controller::Admission, rules::reading_triggers(&rule, discovery).collect());
        }
    }
    if let Definition::Cleanup(written) = definition {
        add(Controller::Cleanup, cleanup::needed(written, discovery));
    } else if policy.rules.iter().any(|rule| is_scanned(policy, rule)) {
        let resources = scan::resources_of(definition, discovery);
        add(Controller::Reports, resources.iter().flat_map(scan::needed).collect());
    }
    needed
}

/// Whether the account of `access` has a permission. In place of `bind`, it may hold all that the role grants.
pub async fn is_granted(
    api: &Api,
    access: &AccessChecker,
    needed: &ResourceAttributes,
) -> Result<bool, ApiError> {
    const VERBS: [&str; 8] =
        ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"];
    if access.can_i_there(needed).await? {
        return Ok(true);
    } else if needed.verb != "bind" {
        return Ok(false);
    }
    let path = Collection::new(&format!("{RBAC}/v1"), "clusterroles").object(&needed.name);
    let Some(role) = api.get_if_exists(&path).await? else { return Ok(false) };
    let mut granted = Vec::new();
    for rule in role.value().field("rules").items() {
        let all = |key| rule.field(key).items().iter().map(|it| it.text());
        for (group, resource) in
            all("apiGroups").flat_map(|group| all("resources").map(move |it| (group, it)))
        {
            let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
            granted.extend(all("verbs").map(|verb| ResourceAttributes {
                verb: VERBS.into_iter().find(|known| *known == verb).unwrap_or("*"),
                group: group.into(),
                resource: resource.into(),
                subresource: subresource.into(),
                namespace: needed.namespace.clone(),
                name: String::new(),
            }));
        }
    }
    for attributes in &granted {
        if !access.can_i_there(attributes).await? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The part of `spec` that `rule` comes from. It is null for a rule of autogen's, which reads nothing new.
fn written<'a>(spec: Value<'a>, rule: &Rule) -> Value<'a> {
    let Some(rules) = spec.get("rules") else { return spec };
    rules.items().iter().copied().find(|it| it.field("name").text() == rule.name).unwrap_or_default()
}

/// Who evaluates `rule`, and so makes its lookups.
fn controllers_of(policy: &CompiledPolicy, rule: &Rule) -> impl Iterator<Item = Controller> {
    let first = match rule.phase {
        Phase::Generate | Phase::MutateExisting => Some(Controller::Background),
        Phase::Delete => Some(Controller::Cleanup),
        Phase::Mutate | Phase::Validate => policy.admission.then_some(Controller::Admission),
    };
    first.into_iter().chain(is_scanned(policy, rule).then_some(Controller::Reports))
}

fn is_scanned(policy: &CompiledPolicy, rule: &Rule) -> bool {
    reports::can_be_scanned(policy, rule) && reports::wants_reports(policy)
}
