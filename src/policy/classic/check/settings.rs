//! Checks of a policy's metadata and of the settings beside its rules.

use std::collections::HashSet;

use super::{Checked, each, refuse, refuse_here};
use crate::policy::classic::autogen::{CONTROLLERS, CRON_JOB};
use crate::policy::classic::{
    AUTOGEN_ANNOTATION, FailureActionOverride, MAX_NAME_LENGTH, Policy, Rule, Spec,
};
use crate::policy::{Invalid, Metadata, nearest};
use crate::text::wildcard;

pub(super) fn metadata(metadata: &Metadata, warnings: &mut Vec<Invalid>) -> Checked {
    name(&metadata.name).map_err(|invalid| invalid.within("metadata"))?;
    let locate =
        |invalid: Invalid| invalid.within(AUTOGEN_ANNOTATION).within("annotations").within("metadata");
    let controllers = metadata.annotations.get(AUTOGEN_ANNOTATION).map_or("", String::as_str);
    if controllers == "all" {
        let invalid = Invalid::new("Forbidden: Autogen annotation does not support 'all' anymore");
        return Err(locate(invalid.with_help("remove the annotation")));
    }
    let known = [&CONTROLLERS[..], &[CRON_JOB, "none"]].concat();
    for kind in controllers.split(',').filter(|kind| !known.contains(kind)) {
        if nearest(kind.trim(), &known).is_some() {
            let doubt = Invalid::new(format_args!("no controller is called {kind:?}"));
            warnings.push(locate(doubt.suggesting(kind.trim(), &known)));
        }
    }
    Ok(())
}

pub(super) fn name(name: &str) -> Checked {
    refuse(name.is_empty(), "name", "Required value")?;
    refuse(
        name.len() > MAX_NAME_LENGTH,
        "name",
        format_args!("Too long: may not be more than {MAX_NAME_LENGTH} bytes"),
    )
}

pub(super) fn spec(policy: &Policy) -> Checked {
    let spec = &policy.spec;
    deprecated_fields(spec)?;
    timeouts(spec)?;
    if !spec.admission() {
        refuse(
            !spec.background(),
            "admission",
            "disabling both admission and background processing is not allowed",
        )?;
        let only_validates = spec.rules.iter().all(Rule::has_validate);
        refuse(
            !only_validates,
            "admission",
            "disabling admission processing is only allowed with validation policies",
        )?;
    }
    let field = "validationFailureActionOverrides";
    let has_overrides = !spec.validation_failure_action_overrides.is_empty();
    refuse(policy.is_namespaced() && has_overrides, field, "Forbidden: supported only with ClusterPolicy")?;
    overrides(field, &spec.validation_failure_action_overrides)?;
    let mut names = HashSet::new();
    each("rules", &spec.rules, |rule| {
        refuse(!names.insert(rule.name.clone()), "name", format_args!("Duplicate rule name: '{}'", rule.name))
    })
}

fn deprecated_fields(spec: &Spec) -> Checked {
    let webhook = spec.webhook_configuration.as_ref();
    let conflicts = [
        (
            spec.webhook_timeout_seconds.and(webhook.and_then(|it| it.timeout_seconds)).is_some(),
            "webhookTimeoutSeconds",
            "spec.webhookConfiguration.timeoutSeconds",
        ),
        (
            spec.failure_policy.and(webhook.and_then(|it| it.failure_policy)).is_some(),
            "failurePolicy",
            "spec.webhookConfiguration.failurePolicy",
        ),
        (
            spec.generate_existing_on_policy_update.is_some(),
            "generateExistingOnPolicyUpdate",
            "spec.rules[*].generate.generateExisting",
        ),
    ];
    conflicts.into_iter().try_for_each(|(is_wrong, field, successor)| {
        refuse(
            is_wrong,
            field,
            format_args!("Forbidden: remove the deprecated field and use {successor} instead"),
        )
    })
}

fn timeouts(spec: &Spec) -> Checked {
    let Some(seconds) = spec.webhook_timeout_seconds().filter(|seconds| !(1..=30).contains(seconds)) else {
        return Ok(());
    };
    let invalid = Invalid::new(format_args!(
        "Invalid value: {seconds}: the timeout value must be between 1 and 30 seconds"
    ));
    Err(match spec.webhook_timeout_seconds {
        Some(_) => invalid.within("webhookTimeoutSeconds"),
        None => invalid.within("timeoutSeconds").within("webhookConfiguration"),
    })
}

/// No namespace may be both audited and enforced.
pub(in crate::policy) fn overrides(field: &str, overrides: &[FailureActionOverride]) -> Checked {
    each(field, overrides, |this| {
        refuse(this.action.is_none(), "action", "Required value: Audit or Enforce")?;
        let opposed = overrides.iter().filter(|other| other.action.is_some() && other.action != this.action);
        each("namespaces", &this.namespaces, |mine| {
            opposed.clone().flat_map(|other| &other.namespaces).try_for_each(|theirs| {
                let conflict = format_args!(
                    "conflicting namespaces found: '{mine}' and '{theirs}' have different actions"
                );
                refuse_here(wildcard::matches(mine, theirs), conflict)
            })
        })
    })
}
