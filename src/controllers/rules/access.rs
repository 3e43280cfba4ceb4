//! Finds out before the first trigger whether usher may read and write what a rule does.

use std::sync::Arc;
use std::time::Duration;

use super::active::ActiveRule;
use super::registry::Rules;
use crate::controllers::Background;
use crate::kube::{AccessChecker, ApiError, Collection, Discovery, ResourceAttributes};

/// A role that is granted later shows in the policy's status within this time.
const RECHECK_INTERVAL: Duration = Duration::from_secs(10);

/// Never returns.
pub async fn check_access(background: &Background, rules: &Rules) {
    loop {
        let checker = AccessChecker::new(&background.api);
        let in_doubt = rules.select(|state| {
            let is_cleared = state.missing_permissions.as_ref().is_some_and(Vec::is_empty);
            (!is_cleared).then(|| Arc::clone(&state.rule))
        });
        for rule in in_doubt {
            let (discovery, generated) = (background.served(), rules.generated_kinds(&rule.id));
            let needed = needed(&rule, &generated, &discovery, &background.installation.namespace);
            let Ok(missing) = missing(&checker, needed).await else { continue };
            rules.record(&rule.id, |state| {
                if Arc::ptr_eq(&state.rule, &rule) {
                    state.missing_permissions = Some(missing);
                }
            });
        }
        _ = tokio::time::timeout(RECHECK_INTERVAL, rules.access_check_is_due.notified()).await;
    }
}

async fn missing(checker: &AccessChecker, needed: Vec<ResourceAttributes>) -> Result<Vec<String>, ApiError> {
    let mut missing = Vec::new();
    for attributes in needed {
        if !checker.can_i_there(&attributes).await? && !missing.contains(&attributes.to_string()) {
            missing.push(attributes.to_string());
        }
    }
    Ok(missing)
}

pub fn needed(
    rule: &ActiveRule,
    generated: &[(String, String)],
    discovery: &Discovery,
    own_namespace: &str,
) -> Vec<ResourceAttributes> {
    let (reaction, policy_namespace, mut needed) =
        (&rule.reaction, rule.policy.metadata.namespace.as_str(), Vec::new());
    let verbs: &[&'static str] = match (rule.id.generates, reaction.synchronizes, reaction.server_side_apply)
    {
        (false, ..) => &["get", "update"],
        (true, false, false) => &["get", "create"],
        (true, false, true) => &["get", "create", "patch"],
        (true, true, false) => &["get", "create", "update", "delete"],
        (true, true, true) => &["get", "create", "patch", "delete"],
    };
    for (kinds, namespace) in reaction.writes.iter().filter(|(kinds, _)| !kinds.is_any()) {
        let namespace = if policy_namespace.is_empty() { namespace } else { policy_namespace };
        for resource in discovery.preferred(kinds) {
            needed.extend(verbs.iter().map(|verb| ResourceAttributes {
                subresource: kinds.subresource.clone(),
                ..ResourceAttributes::new(verb, resource, namespace)
            }));
        }
    }
    let generated: Vec<_> =
        generated.iter().map(|(version, plural)| Collection::new(version, plural)).collect();
    let generated =
        discovery.resources.iter().filter(|it| reaction.synchronizes && generated.contains(&it.collection()));
    for resource in rule.watched.iter().map(|it| &**it).chain(generated) {
        needed.extend(["list", "watch"].map(|verb| ResourceAttributes::new(verb, resource, "")));
    }
    needed.extend(reading_triggers(rule, discovery));
    if let Some(secrets) = discovery.by_kind("v1", "Secret").filter(|_| reaction.takes_requests()) {
        let verbs = ["get", "list", "watch", "delete"];
        needed.extend(verbs.map(|verb| ResourceAttributes::new(verb, secrets, own_namespace)));
    }
    needed
}

pub fn reading_triggers<'a>(
    rule: &'a ActiveRule,
    discovery: &'a Discovery,
) -> impl Iterator<Item = ResourceAttributes> {
    let namespace = rule.policy.metadata.namespace.as_str();
    let named = rule.reaction.triggers.iter().filter(|kinds| !kinds.is_any());
    let triggers = named.flat_map(|kinds| discovery.preferred(kinds));
    let readable = triggers.filter(|it| it.allows("get") && (it.namespaced || namespace.is_empty()));
    readable.map(|resource| ResourceAttributes::new("get", resource, namespace))
}
