//! A MutatingPolicy from `mutate` rules, and a GeneratingPolicy from a `generate` rule.

use super::Scoped;
use super::frame::{frame, in_order, matching, preconditions, switch};
use crate::cli::convert::cel::Cel;
use crate::cli::convert::translate::{Translated, Translator, unsupported};
use crate::policy::classic::{self, Policy};
use serde_json::{Value as Json, json};

pub(super) fn mutating(
    translator: &mut Translator<'_>,
    policy: &Policy,
    first: &Scoped<'_>,
    group: &[Scoped<'_>],
    written: &Json,
) -> Translated<Json> {
    let (constraints, mut conditions) = matching(translator, policy, first)?;
    if let [only] = group {
        conditions.extend(preconditions(translator, only.rule)?);
    }
    let (mut spec, applies) = frame(translator, policy, constraints, conditions);
    if group.iter().filter_map(|it| it.rule.mutate.as_ref()).all(|it| it.targets.is_empty()) {
        spec["evaluation"]["background"] = switch(policy.spec.background(), true);
    }
    let mut patches = Vec::new();
    for (scoped, mutation) in group.iter().filter_map(|it| Some((it, it.rule.mutate.as_ref()?))) {
        if !mutation.targets.is_empty() {
            if !applies.is(true) {
                return unsupported("its conditions would be read of each target and not of the trigger");
            }
            let (constraints, is_target) =
                translator.target(&mutation.targets, &written[scoped.index]["mutate"])?;
            spec["targetMatchConstraints"] = constraints;
            spec["evaluation"]["mutateExisting"] = switch(true, false);
            if !mutation
                .mutate_existing_on_policy_update
                .unwrap_or(policy.spec.mutate_existing_on_policy_update)
            {
                translator.note("the targets are also patched when the policy is created or changed");
            }
            patches.extend(translator.mutate(mutation, &is_target)?);
            continue;
        }
        patches.extend(translator.scoped(|translator| {
            let own = if group.len() > 1 {
                in_order(&preconditions(translator, scoped.rule)?)
            } else {
                true.into()
            };
            translator.mutate(mutation, &applies.and_then(&own))
        })?);
    }
    spec["mutations"] = patches
        .iter()
        .map(|it| json!({"patchType": "JSONPatch", "jsonPatch": {"expression": it.text()}}))
        .collect();
    Ok(spec)
}

pub(super) fn generating(
    translator: &mut Translator<'_>,
    policy: &Policy,
    scoped: &Scoped<'_>,
    generation: &classic::Generation,
) -> Translated<Json> {
    let (constraints, mut conditions) = matching(translator, policy, scoped)?;
    conditions.extend(preconditions(translator, scoped.rule)?);
    let (mut spec, applies) = frame(translator, policy, constraints, conditions);
    let by_policy =
        policy.spec.generate_existing || policy.spec.generate_existing_on_policy_update == Some(true);
    spec["failurePolicy"] = Json::Null;
    spec["useServerSideApply"] = json!(policy.spec.use_server_side_apply.then_some(true));
    spec["evaluation"]["generateExisting"] = switch(generation.generate_existing.unwrap_or(by_policy), false);
    spec["evaluation"]["synchronize"] = switch(generation.synchronize, false);
    spec["evaluation"]["orphanDownstreamOnPolicyDelete"] =
        switch(generation.orphan_downstream_on_policy_delete, false);
    if generation.synchronize && !generation.orphan_downstream_on_policy_delete {
        translator.note("deleting the classic policy deletes what it generated, unless you first set `orphanDownstreamOnPolicyDelete`");
    }
    // `||` may run both of its sides, and `generator.Apply` has an effect.
    let entry = |apply: &Cel| json!({"expression": Cel::choose(&applies.clone().raising(true), apply, &true.into()).text()});
    spec["generate"] = translator.generate(generation)?.iter().map(entry).collect();
    Ok(spec)
}
