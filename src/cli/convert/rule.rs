//! Makes the `spec` of a CEL policy from one classic rule, or from neighbouring mutations that match alike.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::cel::{Cel, mentions};
use super::clues::Clues;
use super::kinds::Kinds;
use super::translate::{Matched, Setting, Translated, Translator, Validation, unsupported};
use crate::engine::Phase;
use crate::engine::conditions::Purpose;
use crate::policy::classic::{self, FailureAction, Policy, Rule};
use crate::policy::{FailurePolicy, KindSelector, Operation, cleanup};

/// A rule, with the requests that it can apply to.
pub struct Scoped<'p> {
    pub index: usize,
    pub rule: &'p Rule,
    pub setting: Setting,
    pub matched: Matched,
    pub excluded: Matched,
}

/// A CEL policy that has no name yet.
pub struct Draft {
    pub kind: &'static str,
    /// Tells apart the policies of one rule.
    pub suffix: &'static str,
    pub spec: Json,
}

/// What the rules of one policy are converted with, and what they find.
pub struct Drafter<'k> {
    pub known: &'k Kinds,
    pub clues: Clues,
    pub notes: BTreeSet<String>,
}

/// Conditions by name, in the order in which the classic rule checks them.
type Conditions = Vec<(String, Cel)>;

impl<'k> Drafter<'k> {
    pub fn setting(
        &self,
        phase: Phase,
        matched: &Matched,
        operations: Vec<Operation>,
        namespace: &str,
    ) -> Setting {
        let all = [KindSelector::parse("*")];
        let named = matched
            .leading()
            .iter()
            .flat_map(|it| if it.resources.kinds.is_empty() { &all[..] } else { &it.resources.kinds });
        let kinds = named.map(|it| self.known.resolve(it)).collect();
        Setting {
            phase,
            kinds,
            operations,
            covers_templates: false,
            is_prior: false,
            namespace: namespace.into(),
        }
    }

    pub fn scope<'p>(&self, policy: &'p Policy, index: usize, rule: &'p Rule) -> Translated<Scoped<'p>> {
        let generated = policy.rules().filter(|it| it.is_generated && it.source == index);
        let mut controllers: Vec<_> =
            generated.flat_map(|it| it.rule.match_resources.kinds()).cloned().collect();
        controllers.dedup();
        if !controllers.is_empty()
            && rule.match_resources.kinds().any(|it| it.kind != "Pod" || !it.subresource.is_empty())
        {
            return unsupported("autogen applies, and the rule matches other kinds than Pod too");
        }
        let matched = Matched::new(&rule.match_resources, &controllers);
        let excluded = Matched::new(&rule.exclude.clone().unwrap_or_default(), &controllers);
        let phase = match &rule.mutate {
            Some(mutation) if mutation.targets.is_empty() => Phase::Mutate,
            Some(_) => Phase::MutateExisting,
            None if rule.has_generate() => Phase::Generate,
            None => Phase::Validate,
        };
        let mut setting = self.setting(phase, &matched, Vec::new(), &policy.metadata.namespace);
        setting.covers_templates = !controllers.is_empty();
        let is_named =
            |operation| matched.filters.iter().any(|it| it.resources.operations.contains(&operation));
        let is_possible = |&operation: &Operation| match operation {
            Operation::Delete if phase == Phase::Validate => true,
            Operation::Delete => {
                is_named(operation)
                    || phase != Phase::Mutate && format!("{:?}", rule.preconditions).contains("DELETE")
            }
            Operation::Connect => {
                let is_connected = |it: &str| ["exec", "attach", "portforward", "proxy", "*"].contains(&it);
                is_named(operation)
                    || phase == Phase::Validate
                        && setting.kinds.iter().any(|it| is_connected(&it.selector.subresource))
            }
            _ => true,
        };
        let can_apply = |&operation: &Operation| {
            let mut trial = Translator::new(
                self.known,
                Setting { operations: vec![operation], ..setting.clone() },
                Clues::default(),
            );
            trial.context(&rule.context);
            let preconditions = trial.conditions(rule.preconditions.as_ref(), Purpose::Precondition);
            let validations =
                rule.validate.as_ref().filter(|it| it.cel.is_none() && operation == Operation::Delete);
            let is_idle = validations.is_some_and(|it| {
                trial.validate("", it).is_ok_and(|all| all.iter().all(|it| it.holds.is(true)))
            });
            let preconditions = preconditions.map(|it| it.and_then(&(!is_idle).into()));
            let parts = [trial.matches(&matched), trial.matches(&excluded).map(|it| it.not()), preconditions];
            !parts.iter().flatten().any(|it| it.is(false))
        };
        setting.operations = Operation::ALL.into_iter().filter(is_possible).filter(can_apply).collect();
        if setting.operations.is_empty() {
            return unsupported("it applies to no request");
        }
        Ok(Scoped { index, rule, setting, matched, excluded })
    }

    /// Runs `work`, which gives a `spec` without its variables.
    pub fn translate(
        &mut self,
        setting: &Setting,
        work: impl FnOnce(&mut Translator<'k>) -> Translated<Json>,
    ) -> Translated<Json> {
        let mut translator = Translator::new(self.known, setting.clone(), std::mem::take(&mut self.clues));
        let spec = work(&mut translator);
        self.clues = translator.clues;
        self.notes.extend(translator.notes);
        let (mut spec, mut used) = (spec?, Vec::new());
        for (name, cel) in translator.variables.iter().rev() {
            if expressions(&spec)
                .into_iter()
                .chain(used.iter().flat_map(expressions))
                .any(|it| mentions(it, &format!("variables.{name}")))
            {
                used.insert(0, json!({"name": name, "expression": cel.text()}));
            }
        }
        spec["variables"] = used.into();
        Ok(spec)
    }

    /// `group` is one rule, or several mutations.
    pub fn drafts(
        &mut self,
        policy: &Policy,
        group: &[Scoped<'_>],
        written: &Json,
    ) -> Translated<Vec<Draft>> {
        let Some(first @ Scoped { rule, setting, .. }) = group.first() else { return Ok(Vec::new()) };
        let only = |kind, spec| Ok(vec![Draft { kind, suffix: "", spec }]);
        if group.iter().any(|it| !it.rule.image_extractors.is_empty() || !it.rule.verify_images.is_empty()) {
            return unsupported("`verifyImages` and `imageExtractors` are not converted");
        }
        if group.iter().any(|it| !it.rule.report_properties.is_empty()) {
            self.notes.insert("`reportProperties` are not carried over".into());
        }
        match (&rule.validate, &rule.generate) {
            (Some(validation), _) => {
                let enforces = Translator::new(self.known, setting.clone(), Clues::default())
                    .inlined(|it| enforces(it, validation, &policy.spec))?;
                let actions = match enforces.truth() {
                    Some(enforces) => vec![(enforces, "")],
                    None => vec![(true, "-enforce"), (false, "-audit")],
                };
                let draft = |(denies, suffix)| {
                    let spec =
                        self.translate(setting, |it| validating(it, policy, first, validation, denies))?;
                    Ok(Draft { kind: "ValidatingPolicy", suffix, spec })
                };
                actions.into_iter().map(draft).collect()
            }
            (_, Some(generation)) => only(
                "GeneratingPolicy",
                self.translate(setting, |it| generating(it, policy, first, generation))?,
            ),
            _ => only(
                "MutatingPolicy",
                self.translate(setting, |it| mutating(it, policy, first, group, written))?,
            ),
        }
    }

    pub fn deleting(
        &mut self,
        policy: &cleanup::Policy,
        spec: &cleanup::ClassicSpec,
        written: &Json,
    ) -> Translated<Json> {
        let without_debugging = |block: &classic::MatchResources| {
            let mut matched = Matched::new(block, &[]);
            matched
                .filters
                .iter_mut()
                .for_each(|it| it.resources.kinds.retain(|kind| kind.subresource != "ephemeralcontainers"));
            matched
        };
        let (matched, excluded) = (
            without_debugging(&spec.match_resources),
            without_debugging(&spec.exclude.clone().unwrap_or_default()),
        );
        let setting =
            self.setting(Phase::Delete, &matched, vec![Operation::Create], &policy.metadata.namespace);
        self.translate(&setting, |translator| {
            let (mut constraints, matches) = translator.constraints(&matched)?;
            let rules = constraints["resourceRules"].as_array_mut().into_iter().flatten();
            rules.filter_map(Json::as_object_mut).for_each(|it| _ = it.shift_remove("operations"));
            translator.context(&spec.context);
            let conditions = [
                ("matches".into(), matches),
                ("not-excluded".into(), translator.matches(&excluded)?.not()),
                ("conditions".into(), translator.conditions(spec.conditions.as_ref(), Purpose::Permission)?),
            ];
            Ok(json!({
                "schedule": written["schedule"],
                "deletionPropagationPolicy": written["deletionPropagationPolicy"],
                "matchConstraints": constraints,
                "conditions": named(conditions.into()),
            }))
        })
    }
}

/// Every CEL expression in a `spec`.
pub fn expressions(json: &Json) -> Vec<&str> {
    let members = json.as_object().into_iter().flatten().flat_map(|(key, value)| match value.as_str() {
        Some(text) if key.to_lowercase().ends_with("expression") => vec![text],
        _ => expressions(value),
    });
    members.chain(json.as_array().into_iter().flatten().flat_map(expressions)).collect()
}

pub fn named(conditions: Conditions) -> Json {
    conditions
        .iter()
        .filter(|it| !it.1.is(true))
        .map(|(name, cel)| json!({"name": name, "expression": cel.text()}))
        .collect()
}

fn matching(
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

fn preconditions(translator: &mut Translator<'_>, rule: &Rule) -> Translated<Conditions> {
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

fn in_order(conditions: &Conditions) -> Cel {
    conditions.iter().rev().fold(true.into(), |rest, it| it.1.and_then(&rest))
}

/// The start of a `spec`, and what must hold besides. Match conditions cannot read `variables`, nor in Kubernetes the
/// Namespace, so those that do are left to the policy's other expressions.
fn frame(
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
fn switch(is_on: bool, default: bool) -> Json {
    if is_on == default { Json::Null } else { json!({ "enabled": is_on }) }
}

/// Whether a violation denies the request.
fn enforces(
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

fn validating(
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
fn violated_before(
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

fn mutating(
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

fn generating(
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
