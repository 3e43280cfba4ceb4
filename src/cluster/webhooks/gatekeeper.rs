//! The webhook requirements of a constraint or a mutator.

use std::collections::BTreeSet;

use super::requirements::{RuleTargets, Stage, Target, WebhookRequirements};
use crate::kube::Discovery;
use crate::policy::gatekeeper::{ApplyTo, Object, Process, SUBRESOURCES, Spec};
use crate::policy::{KindSelector, Operation};

impl WebhookRequirements {
    /// They share the webhooks of ClusterPolicies.
    pub(super) fn of_gatekeeper(object: &Object, discovery: &Discovery) -> Option<Self> {
        let (matching, reach) = object.matching()?;
        let mut operations = BTreeSet::from([Operation::Create, Operation::Update]);
        if let Some(webhook) = &reach.webhook {
            operations = webhook.operations.iter().copied().collect();
        }
        let (stage, process, kinds) = match &object.spec {
            Spec::Mutator(mutator) => {
                operations.retain(|it| matches!(it, Operation::Create | Operation::Update));
                let applied: Vec<_> = mutator.apply_to.iter().flat_map(ApplyTo::group_kinds).collect();
                (
                    Stage::Mutate,
                    Process::MutationWebhook,
                    if applied.is_empty() { matching.group_kinds() } else { applied },
                )
            }
            _ => (Stage::Validate, Process::Webhook, reach.group_kinds(matching)),
        };
        let mut targets = BTreeSet::new();
        let mut add = |group: &str, kind: &str, subresource: &str| {
            let [group, version, kind, subresource] = [group, "*", kind, subresource].map(str::to_owned);
            let selector = KindSelector { group, version, kind, subresource, ..KindSelector::default() };
            targets.extend(Target::resolve(&selector, discovery));
        };
        for [group, kind] in kinds.into_iter().filter(|_| !operations.is_empty()) {
            add(group, kind, "");
            let bringing = SUBRESOURCES.iter().filter(|it| kind == "*" || kind == it.3);
            bringing.for_each(|&(group, parent, subresource, _)| add(group, parent, subresource));
        }
        let exempt = reach.exemptions.iter().flat_map(|exemption| exemption.namespaces(process));
        let rule = RuleTargets {
            rule: 0,
            stage,
            targets: targets.into_iter().map(|target| (target, operations.clone())).collect(),
            excluded_namespaces: matching.excluded_namespaces.iter().chain(exempt).cloned().collect(),
        };
        let (name, failure_policy) = (object.metadata.name.clone(), object.failure_policy());
        Some(Self { name, failure_policy, rules: vec![rule], ..Self::default() })
    }
}
