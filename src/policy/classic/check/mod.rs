//! What Kyverno refuses in a policy, as far as that can be told without a cluster.
//!
//! The messages keep Kyverno's key words, which people search for and scripts match. Faults in
//! expressions are left to the engine, which has to parse them anyway.

mod conditions;
mod context;
mod generate;
mod images;
mod labels;
pub(in crate::policy) mod matching;
mod mutate;
pub(in crate::policy) mod pod_security;
mod rule;
pub(in crate::policy) mod settings;
#[cfg(test)]
mod tests;
mod validate;
mod variables;

use std::fmt::Display;

use serde_json::Value as Json;

use super::{Conditions, ContextEntry, MatchResources, Policy, PolicyException};
use crate::policy::{Invalid, Locate};

pub(in crate::policy) type Checked = Result<(), Invalid>;

const BACKGROUND_HELP: &str = "set spec.background=false to disable background mode";

/// Checks a policy whose `spec.rules` read as JSON are `written`.
pub(super) fn policy(policy: &Policy, written: &[Json], warnings: &mut Vec<Invalid>) -> Checked {
    settings::metadata(&policy.metadata, warnings)?;
    settings::spec(policy).within("spec")?;
    for (index, (rule, written)) in policy.spec.rules.iter().zip(written).enumerate() {
        let locate = |invalid: Invalid| invalid.at_index(index).within("rules").within("spec");
        rule::check(rule, policy).and_then(|()| variables::check(rule, written, policy)).map_err(locate)?;
        for (field, block) in rule.match_blocks() {
            warnings.extend(matching::doubtful_kind(block).map(|doubt| locate(doubt.within(field))));
        }
    }
    Ok(())
}

pub(super) fn exception(exception: &PolicyException, written: &Json) -> Checked {
    let spec = &exception.spec;
    for field in ["exceptions", "match"] {
        refuse(written.get(field).is_none_or(Json::is_null), field, "Required value")?;
    }
    each("exceptions", &spec.exceptions, |excepted| {
        refuse(
            excepted.policy_name.is_empty(),
            "policyName",
            "Required value: an exception requires a policy name",
        )
    })?;
    exception_match(&spec.match_resources).within("match")?;
    each("podSecurity", &spec.pod_security, pod_security::control_name)
}

pub(in crate::policy) fn cleanup(
    match_resources: &MatchResources,
    exclude: &Option<MatchResources>,
    context: &[ContextEntry],
    conditions: &Option<Conditions>,
    is_namespaced: bool,
) -> Checked {
    let block = |block: &MatchResources| {
        matching::block(block, is_namespaced)?;
        let message = "Forbidden: no user stands behind a cleanup, so subjects and roles cannot be matched";
        matching::filters(block, |filter| refuse_here(filter.has_user_info(), message))
    };
    block(match_resources).and_then(|()| matching::names_kinds(match_resources)).within("match")?;
    optional("exclude", exclude, block)?;
    context::entries(context)?;
    optional("conditions", conditions, conditions::check)
}

fn exception_match(block: &MatchResources) -> Checked {
    refuse_here(!block.inline_filter().is_empty(), "an exception lists its filters under `any` or `all`")?;
    matching::block(block, false)
}

/// Fails at `field` if `is_wrong`.
pub(in crate::policy) fn refuse(is_wrong: bool, field: &str, message: impl Display) -> Checked {
    refuse_here(is_wrong, message).within(field)
}

fn refuse_here(is_wrong: bool, message: impl Display) -> Checked {
    if is_wrong { Err(Invalid::new(message)) } else { Ok(()) }
}

/// Checks every item of the list at `field`.
pub(in crate::policy) fn each<T>(field: &str, items: &[T], mut check: impl FnMut(&T) -> Checked) -> Checked {
    items.iter().enumerate().try_for_each(|(index, item)| check(item).at_index(index)).within(field)
}

/// Checks what is at `field`, if anything is.
fn optional<T>(field: &str, value: &Option<T>, check: impl FnOnce(&T) -> Checked) -> Checked {
    value.as_ref().map_or(Ok(()), check).within(field)
}

fn count(present: &[bool]) -> usize {
    present.iter().filter(|is_present| **is_present).count()
}

/// Shows `check` every member below `json`, parents first. List items come with an empty key.
fn walk(json: &Json, check: &mut dyn FnMut(&str, &Json) -> Checked) -> Checked {
    let mut visit = |key: &str, value| check(key, value).and_then(|()| walk(value, check));
    match json {
        Json::Object(members) => members.iter().try_for_each(|(key, value)| visit(key, value).within(key)),
        Json::Array(items) => {
            items.iter().enumerate().try_for_each(|(index, item)| visit("", item).at_index(index))
        }
        _ => Ok(()),
    }
}
