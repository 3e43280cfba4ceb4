//! Finds the objects of a rule that is no longer in force. [`decide`](super::decide) says which are deleted, in this
//! case and in every other.

use super::decide::{RuleFate, goes_with_its_rule};
use super::index::served;
use super::provenance::Provenance;
use crate::cluster::checkpoints::{Checkpoint, RuleId};
use crate::controllers::rules::Rules;
use crate::controllers::{Background, existing};
use crate::engine::generate::labels;
use crate::kube::{Api, ApiError, Collection, is_terminating, list};
use crate::policy::Loaded;
use crate::policy::cleanup::Propagation;
use crate::value::Document;

pub async fn clear_up(background: &Background, rules: &Rules, id: &RuleId) -> Result<(), ApiError> {
    let Some(checkpoint) = rules.dormant(id) else { return Ok(()) };
    let (api, selector) = (&background.api, format!("{}={}", labels::POLICY_NAME, id.policy));
    let fate = fate(api, &checkpoint).await?;
    // The next change of the policies, or the next resync, brings the rule here again.
    if fate == RuleFate::Unclear {
        return Ok(());
    }
    let discovery = background.served();
    for all in checkpoint.generated.iter().filter_map(|kind| served(kind, &discovery)) {
        let (labelled, mut found) =
            (all.clone().within(&id.namespace).labelled(&selector).metadata_only(), Vec::new());
        list(api, &labelled, &mut |object| found.push(Document::copy_of(object))).await?;
        for object in found.iter().map(Document::value) {
            let Some(provenance) = Provenance::of(object).filter(|it| it.rule == *id) else { continue };
            // The policy may be applied again while its objects are being deleted.
            let Some(Checkpoint { owns, .. }) = rules.dormant(id) else { return Ok(()) };
            if goes_with_its_rule(fate, owns.as_deref(), provenance.blueprint) {
                existing::delete(api, all.clone(), object, Some(Propagation::Background)).await?;
            }
        }
    }
    rules.forget(id);
    Ok(())
}

/// Asks the API server, because a deletion must not rest on a cache.
async fn fate(api: &Api, checkpoint: &Checkpoint) -> Result<RuleFate, ApiError> {
    let ([api_version, plural, name], id) = (&checkpoint.policy, &checkpoint.id);
    let (policies, mut found) = (Collection::new(api_version, plural), None);
    let named = policies.clone().within(&id.namespace).named(name);
    let listed = list(api, &named, &mut |policy| found = Some(policy.to_json())).await;
    // The CRD is read last, since its deletion may have begun only a moment before the policy went.
    let definitions = Collection::crds();
    let (definition, mut is_installed) = (definitions.named(&policies.to_string()).metadata_only(), false);
    list(api, &definition, &mut |definition| is_installed = !is_terminating(definition)).await?;
    if !is_installed {
        return Ok(RuleFate::Uninstalled);
    }
    listed?;
    let Some(policy) = found else { return Ok(RuleFate::Removed) };
    let mut names =
        policy["spec"]["rules"].as_array().into_iter().flatten().filter_map(|rule| rule["name"].as_str());
    let has_rule = id.rule.is_empty() || names.any(|name| labels::label_value(name) == id.rule);
    Ok(if has_rule || Loaded::from_json(policy).is_err() { RuleFate::Unclear } else { RuleFate::Removed })
}
