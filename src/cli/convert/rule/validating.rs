//! A ValidatingPolicy from a `validate` rule.

use super::Scoped;
use super::frame::{frame, in_order, matching, preconditions, switch};
use crate::cli::convert::cel::Cel;
use crate::cli::convert::translate::{Setting, Translated, Translator, Validation};
use crate::policy::classic::{self, FailureAction, Policy};
use crate::policy::{FailurePolicy, KindSelector, Operation};
use serde_json::{Value as Json, json};

/// Whether a violation denies the request.
pub(super) fn enforces(
    translator: &mut Translator<'_>,
    validation: &classic::Validation,
    spec: &classic::Spec,
) -> Translated {
    let is_enforce = |action| Cel::from(action == FailureAction::Enforce);
    let inherited = validation.failure_action.map_or(&spec.validation_failure_action_overrides[..], |_| &[]);
    let mut enforces =
        is_enforce(validation.failure_action.or(spec.validation_failure_action).unwrap_or_default());
    for (each, action) in validation
        .failure_action_overrides
        .iter()
        .chain(inherited)
        .rev()
        .filter_map(|it| Some((it, it.action?)))
    {
        let is_selected =
            each.namespace_selector.as_ref().map_or(true.into(), |it| translator.in_selected_namespace(it));
        let is_namespace = translator.is_of_kinds(&[KindSelector::parse("Namespace")]);
        let covers_cluster = Cel::from(each.namespaces.iter().all(|it| it == "*"));
        let is_named =
            Cel::choose(&is_namespace, &covers_cluster, &translator.in_namespaces(&each.namespaces)?);
        enforces = Cel::choose(&is_named.and(&is_selected), &is_enforce(action), &enforces);
    }
    Ok(enforces)
}

pub(super) fn validating(
    translator: &mut Translator<'_>,
    policy: &Policy,
    scoped: &Scoped<'_>,
    validation: &classic::Validation,
    denies: bool,
) -> Translated<Json> {
    let (constraints, mut conditions) = matching(translator, policy, scoped)?;
    let enforces = enforces(translator, validation, &policy.spec)?;
    conditions.push(if denies {
        ("is-enforced".into(), enforces)
    } else {
        ("is-audited".into(), enforces.not())
    });
    let operations = &scoped.setting.operations;
    let tolerates =
        denies && validation.allow_existing_violations() && operations.contains(&Operation::Update);
    // On a deletion patterns, lists and variables see no object. It gets validations of its own, so that the others
    // need not ask whether there is one.
    let others: Vec<_> = operations.iter().copied().filter(|it| *it != Operation::Delete).collect();
    let reads_object = validation.cel.is_none()
        && (validation.deny.is_none() || scoped.rule.context.iter().any(|it| it.variable.is_some()));
    let is_split = reads_object && !others.is_empty() && others.len() < operations.len();
    let is_deletion = Cel::from(is_split).and(&Cel::atom("request.operation").is_among(&["DELETE"]));
    if is_split {
        translator.setting.operations = others;
    }
    let (mut spec, applies, mut validations) = translator.scoped(|translator| {
        let own = preconditions(translator, scoped.rule)?;
        // In `validate.cel` a precondition that fails is a violation, and is tolerated as one.
        let guard = if tolerates && validation.cel.is_some() { in_order(&own) } else { true.into() };
        conditions.extend(own.into_iter().filter(|_| guard.is(true)).map(|(name, it)| (name, is_deletion.or(&it))));
        let (mut spec, applies) = frame(translator, policy, constraints, conditions);
        let annotations = validation.cel.iter().flat_map(|it| &it.audit_annotations);
        let annotations = annotations.map(|it| json!({"key": it.key, "valueExpression": translator.written_cel(&it.value_expression).text()}));
        spec["auditAnnotations"] = annotations.collect();
        let guard = if guard.is(true) { guard } else { translator.define("meetsPreconditions", guard.raising(true)) };
        let guarded = |it: Validation| Validation { holds: is_deletion.or(&guard.not().or_else(&it.holds)), ..it };
        Ok((spec, applies, Vec::from_iter(translator.validate(&scoped.rule.name, validation)?.into_iter().map(guarded))))
    })?;
    if is_split {
        translator.setting.operations = vec![Operation::Delete];
        translator.scoped(|translator| {
            let applies = is_deletion.and(&in_order(&preconditions(translator, scoped.rule)?));
            let guarded = |it: Validation| Validation { holds: applies.not().or_else(&it.holds), ..it };
            validations.extend(
                translator
                    .validate(&scoped.rule.name, validation)?
                    .into_iter()
                    .map(guarded)
                    .filter(|it| !it.holds.is(true)),
            );
            Ok(())
        })?;
    }
    let before = if tolerates { violated_before(translator, scoped, validation)? } else { false.into() };
    if validation.cel.is_some() && policy.spec.failure_policy() == FailurePolicy::Ignore {
        translator.note("an expression that fails now lets the request pass, as `failurePolicy: Ignore` says; in the classic policy it is a violation");
    }
    let entry = |it: Validation| {
        let holds = applies.not().or_else(&if validation.cel.is_some() {
            it.holds.or(&before)
        } else {
            it.holds.or_else(&before)
        });
        let [message, reason] = [it.message, it.reason].map(|it| (!it.is_empty()).then_some(it));
        json!({"expression": holds.text(), "message": message, "messageExpression": it.message_expression.map(|it| it.to_string()), "reason": reason})
    };
    spec["validations"] = validations.into_iter().map(entry).collect();
    spec["evaluation"]["background"] = switch(policy.spec.background(), true);
    let actions = if denies {
        json!(["Deny"])
    } else if policy.spec.emit_warning {
        json!(["Audit", "Warn"])
    } else {
        json!(["Audit"])
    };
    spec.as_object_mut()
        .into_iter()
        .for_each(|it| _ = it.shift_insert(0, "validationActions".into(), actions.clone()));
    Ok(spec)
}

/// `allowExistingViolations`: whether the object that an update replaces would have been denied.
pub(super) fn violated_before(
    translator: &mut Translator<'_>,
    scoped: &Scoped<'_>,
    validation: &classic::Validation,
) -> Translated {
    translator.setting =
        Setting { is_prior: true, operations: vec![Operation::Create], ..scoped.setting.clone() };
    let violated = translator.scoped(|translator| {
        let names_operations = scoped.matched.filters.iter().any(|it| !it.resources.operations.is_empty());
        let matches = if names_operations {
            translator.matches(&scoped.matched)?
        } else {
            translator.constraints(&scoped.matched)?.1
        };
        let applies = matches
            .and(&translator.matches(&scoped.excluded)?.not())
            .and(&in_order(&preconditions(translator, scoped.rule)?));
        let holds = Cel::all_of(translator.validate("", validation)?.into_iter().map(|it| it.holds));
        Ok(applies.and(&holds.not()))
    });
    translator.setting = scoped.setting.clone();
    let violated = Cel::atom("request.operation").is_among(&["UPDATE"]).and(&violated?);
    Ok(if violated.is(false) { violated } else { translator.define("violatedBefore", violated.guarded()) })
}
