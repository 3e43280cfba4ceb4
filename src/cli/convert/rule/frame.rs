//! What the `spec` of every CEL kind has: the requests that it is for, and its settings.

use super::Scoped;
use crate::cli::convert::cel::{Cel, mentions};
use crate::cli::convert::translate::{Translated, Translator};
use crate::engine::conditions::Purpose;
use crate::policy::FailurePolicy;
use crate::policy::classic::{Policy, Rule};
use serde_json::{Value as Json, json};

/// Conditions by name, in the order in which the classic rule checks them.
pub(super) type Conditions = Vec<(String, Cel)>;

pub fn named(conditions: Conditions) -> Json {
    conditions
        .iter()
        .filter(|it| !it.1.is(true))
        .map(|(name, cel)| json!({"name": name, "expression": cel.text()}))
        .collect()
}

pub(super) fn matching(
    translator: &mut Translator<'_>,
    policy: &Policy,
    scoped: &Scoped<'_>,
) -> Translated<(Json, Conditions)> {
    let (constraints, matches) = translator.constraints(&scoped.matched)?;
    let mut conditions = vec![
        ("matches".into(), matches),
        ("not-excluded".into(), translator.matches(&scoped.excluded)?.not()),
    ];
    for condition in policy.spec.match_conditions() {
        translator.scan(&condition.expression);
        conditions.push((condition.name.clone(), Cel::written(&condition.expression)));
    }
    Ok((constraints, conditions))
}

pub(super) fn preconditions(translator: &mut Translator<'_>, rule: &Rule) -> Translated<Conditions> {
    translator.context(&rule.context);
    let mut conditions = vec![(
        "preconditions".into(),
        translator.conditions(rule.preconditions.as_ref(), Purpose::Precondition)?,
    )];
    if let Some(cel) = rule.validate.as_ref().and_then(|it| it.cel.as_ref()) {
        conditions.extend(translator.embedded_context(cel, &rule.cel_preconditions)?);
    }
    Ok(conditions)
}

pub(super) fn in_order(conditions: &Conditions) -> Cel {
    conditions.iter().rev().fold(true.into(), |rest, it| it.1.and_then(&rest))
}

/// The start of a `spec`, and what must hold besides. Match conditions cannot read `variables`, nor in Kubernetes the
/// Namespace, so those that do are left to the policy's other expressions.
pub(super) fn frame(
    translator: &mut Translator<'_>,
    policy: &Policy,
    constraints: Json,
    conditions: Conditions,
) -> (Json, Cel) {
    let (mut early, mut late) = (Vec::new(), Vec::new());
    for condition in conditions.into_iter().filter(|it| !it.1.is(true)) {
        let is_late = ["variables", "namespaceObject"].iter().any(|name| mentions(condition.1.text(), name));
        if is_late || condition.1.raises && !late.is_empty() { &mut late } else { &mut early }
            .push(condition);
    }
    let spec = &policy.spec;
    let frame = json!({
        "failurePolicy": (spec.failure_policy() == FailurePolicy::Ignore).then_some("Ignore"),
        "webhookConfiguration": {"timeoutSeconds": spec.webhook_timeout_seconds()},
        "evaluation": {"admission": switch(spec.admission(), true)},
        "matchConstraints": constraints,
        "matchConditions": named(early),
        "variables": null,
    });
    (frame, if late.is_empty() { true.into() } else { translator.define("applies", in_order(&late)) })
}

/// A setting of `evaluation`, unless it has its default.
pub(super) fn switch(is_on: bool, default: bool) -> Json {
    if is_on == default { Json::Null } else { json!({ "enabled": is_on }) }
}
