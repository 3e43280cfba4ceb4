//! What only the policy webhook checks: updates, deprecations, and what needs to know the cluster's kinds.

mod fields;
mod kinds;
#[cfg(test)]
mod tests;

pub use fields::ObjectExpressions;
pub use kinds::{ServedKind, check_kinds};
use serde_json::Value as Json;

use super::classic::check::{matching, pod_security};
use super::classic::{Blueprint, Policy, PolicyException, Rule};
use super::{Definition, FieldPath, Invalid, Locate, cel};
use crate::value::yaml::Step;

/// Reviews a policy or an exception that is created, or that replaces `old`.
///
/// Returns the warnings for the user, or the reason for the denial.
pub fn review(object: &Json, old: Option<&Json>) -> Result<Vec<String>, String> {
    let mut doubts = Vec::new();
    let definition = Definition::from_json(object, &mut doubts).map_err(|invalid| denial(&invalid))?;
    let mut warnings: Vec<String> = doubts.iter().map(Invalid::to_string).collect();
    match definition {
        Definition::Policy(policy) => {
            warnings.extend(deprecations(object));
            if let Some(Ok(Definition::Policy(old))) =
                old.map(|old| Definition::from_json(old, &mut Vec::new()))
            {
                warnings.extend(generate_update(&old, &policy)?);
            }
        }
        Definition::Exception(exception) => review_exception(&exception)?,
        Definition::Cel(policy) if never_mutates(&policy) => {
            return Err("spec.evaluation: enable at least one of `admission` and `mutateExisting`".into());
        }
        Definition::Cel(_)
        | Definition::CelException(_)
        | Definition::Cleanup(_)
        | Definition::Binding(_)
        | Definition::Gatekeeper(_) => {}
    }
    Ok(warnings)
}

fn never_mutates(policy: &cel::Policy) -> bool {
    matches!(policy.action, cel::Action::Mutate(_))
        && policy.frame.mode() == cel::Mode::Kubernetes
        && !policy.frame.admission()
        && !policy.mutates_existing()
}

/// Kyverno's webhook writes the paths of some parts of a rule in ways of its own, and scripts match them.
fn denial(invalid: &Invalid) -> String {
    let Some((rule, below)) = invalid.path.0.split_at_checked(3) else { return invalid.to_string() };
    let key = |position: usize| match below.get(position) {
        Some(Step::Key(key)) => key.as_str(),
        _ => "",
    };
    let under_rule = |rest: &[Step]| Invalid { path: FieldPath([rule, rest].concat()), ..invalid.clone() };
    match (key(0), key(1), below) {
        ("validate", "podSecurity", [_, rest @ ..]) => under_rule(rest).to_string(),
        ("validate" | "mutate" | "generate", _, [_]) => {
            format!("path: {}..: {}", invalid.path, invalid.message)
        }
        ("context", _, [_, _, _]) => format!("path: {}", under_rule(&[])),
        _ => invalid.to_string(),
    }
}

fn review_exception(exception: &PolicyException) -> Result<(), String> {
    let spec = &exception.spec;
    let exclusions = spec.pod_security.iter().enumerate();
    let mut checks: Vec<_> = exclusions
        .map(|(index, it)| pod_security::exclusion(it).at_index(index).within("podSecurity"))
        .collect();
    if spec.background() {
        checks.push(matching::filters(&spec.match_resources, matching::no_user_info).within("match"));
    }
    let faults: Vec<_> =
        checks.into_iter().filter_map(|it| Some(it.within("spec").err()?.to_string())).collect();
    match faults.as_slice() {
        [] => Ok(()),
        [only] => Err(only.clone()),
        _ => Err(format!("[{}]", faults.join(", "))),
    }
}

/// Read from the text, since the model makes no difference between the old and the new spellings.
fn deprecations(object: &Json) -> Vec<String> {
    let mut warnings = Vec::new();
    let mut pending: Vec<&Json> = object.get("spec").into_iter().collect();
    while let Some(json) = pending.pop() {
        pending.extend(json.as_array().into_iter().flatten());
        for (key, value) in json.as_object().into_iter().flatten() {
            match (key.as_str(), value.as_str()) {
                // These hold the user's objects, and label selectors have an `In` of their own.
                ("pattern" | "anyPattern" | "patchStrategicMerge" | "data" | "value" | "matchExpressions", _) => {}
                ("validationFailureAction" | "failureAction" | "action", Some("audit" | "enforce")) => warnings
                    .push("Validation failure actions enforce/audit are deprecated, use Enforce/Audit instead.".to_owned()),
                ("operator", Some(name @ ("In" | "NotIn"))) => warnings.push(format!(
                    "Operator {name} has been deprecated and will be removed soon. Use these instead: All{name}, Any{name}"
                )),
                ("predicateType", Some(name)) => {
                    warnings.push(format!("predicateType has been deprecated, use 'type: {name}' instead"));
                }
                _ => pending.push(value),
            }
        }
    }
    warnings.sort();
    warnings.dedup();
    warnings
}

/// What a rule has generated stays tied to the rule's name and trigger, so those cannot change.
fn generate_update(old: &Policy, new: &Policy) -> Result<Option<String>, String> {
    let generating = || old.spec.rules.iter().filter(|rule| rule.has_generate());
    if let Some(rule) = generating().find(|rule| new.spec.rules.iter().all(|it| targets(it) != targets(rule)))
    {
        let warning = "no synchronization will be performed to the old target resource upon policy updates";
        return Ok(Some(format!("{warning}: the target or source of rule {} has changed", rule.name)));
    }
    let synchronizes = generating().flat_map(|rule| &rule.generate).any(|it| it.synchronize);
    let has_same_trigger = |before: &Rule, after: &Rule| {
        before.name == after.name
            && (!synchronizes || before.match_resources == after.match_resources)
            && before.exclude == after.exclude
            && before.preconditions == after.preconditions
    };
    match generating().find(|rule| !new.spec.rules.iter().any(|it| has_same_trigger(rule, it))) {
        Some(rule) => Err(format!(
            "changes of immutable fields of a rule spec in a generate rule is disallowed: {} (add a new rule instead)",
            rule.name
        )),
        None => Ok(None),
    }
}

fn targets(rule: &Rule) -> Option<Blueprint<'_>> {
    rule.generate.as_ref().map(|generate| Blueprint { data: None, ..generate.blueprint() })
}
