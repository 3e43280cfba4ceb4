//! Compiles a policy of a CEL kind to rules, and runs one.
//!
//! Kyverno's kinds have one rule without a name. Kubernetes' have one for each binding.

mod targets;

use std::sync::Arc;

use self::targets::Targets;
use super::cel::authorization::{self, Decisions};
use super::cel::generations::Generations;
use super::cel::mutations::Mutations;
use super::cel::params::Params;
use super::cel::reaction::reaction;
use super::cel::validations::{AuditAnnotations, Validations, Wording};
use super::cel::{CelException, Conditions, Expressions, PodTemplate, Roots};
use crate::engine::generate::Patches;
use crate::engine::images::ImageLibrary;
use crate::engine::matching::Matcher;
use crate::engine::validate::Enforcement;
use crate::engine::variables::images::Extractors;
use crate::engine::{
    Body, CompiledException, CompiledPolicy, Family, Phase, Reaction, Rule, RuleResult, Scope, Status,
    Verdict, exception,
};
use crate::expr::cel::{Activation, Type};
use crate::expr::{Eval, Note};
use crate::policy::cel::{self as written, Binding, Mode, Policy, Reinvocation, ValidationAction};
use crate::policy::classic::FailureAction;
use crate::policy::{FailurePolicy, Invalid, Loaded, Locate};

pub struct CelRule {
    /// Shared by the rules of all bindings.
    logic: Arc<Logic>,
    params: Option<Params>,
    /// The name of the binding that this rule of one of Kubernetes' policies stands for.
    pub binding: Option<Box<str>>,
    /// `validationActions` has `Warn`.
    pub warns: bool,
    /// `reinvocationPolicy: IfNeeded`.
    pub reinvokes: bool,
    pub(super) reaction: Option<Box<Reaction>>,
}

struct Logic {
    mode: Mode,
    expressions: Expressions,
    action: Action,
    images: Option<Box<ImageLibrary>>,
}

enum Action {
    Validate(Validations, AuditAnnotations),
    Authorize(Decisions),
    Mutate(Mutations, Box<Existing>),
    Generate(Generations),
}

/// Which existing objects a MutatingPolicy patches.
struct Existing {
    /// Without these, each trigger is its own target.
    targets: Option<Targets>,
    conditions: Conditions,
}

pub fn compile(policy: &Policy, loaded: &Loaded) -> Result<CompiledPolicy, Invalid> {
    let logic = Arc::new(Logic::compile(policy).within("spec")?);
    let mut rules: Box<[Rule]> = match policy.native.as_ref().map(|native| native.bindings.as_slice()) {
        None | Some([]) => own_rules(policy, &logic, &loaded.json["spec"]).collect(),
        Some(bindings) => bindings.iter().map(|binding| rule(policy, Some(binding), logic.clone())).collect(),
    };
    let overrides = policy.failure_action_overrides()?;
    for rule in &mut rules {
        rule.enforcement = Enforcement::new(rule.enforcement.default, &overrides);
    }
    Ok(CompiledPolicy {
        api_version: loaded.api_version().to_owned(),
        kind: loaded.kind().to_owned(),
        family: Family::Cel,
        metadata: policy.metadata.clone(),
        key: policy.metadata.key(),
        rules,
        failure_policy: policy.frame.failure_policy(),
        patience: policy.frame.failure_policy().patience(policy.frame.timeout_seconds()),
        admission: policy.frame.admission(),
        background: policy.frame.background(),
        emit_warning: false,
        has_match_conditions: false,
        stops_at_first: false,
        reads_roles: false,
    })
}

/// A MutatingPolicy can have two: one for the request's object, and one for what exists.
fn own_rules(policy: &Policy, logic: &Arc<Logic>, spec: &serde_json::Value) -> impl Iterator<Item = Rule> {
    let generates = matches!(policy.action, written::Action::Generate(_));
    let at_admission = (!generates && policy.targets().is_none()).then(|| rule(policy, None, logic.clone()));
    let reacting = (generates || policy.mutates_existing()).then(|| {
        let mut rule = rule(policy, None, logic.clone());
        rule.phase = if generates { Phase::Generate } else { Phase::MutateExisting };
        if let Body::Cel(body) = &mut rule.body {
            body.reaction = Some(reaction(policy, spec).into());
        }
        rule
    });
    let pinning =
        policy.pins_images().then(|| Rule { phase: Phase::Mutate, ..rule(policy, None, logic.clone()) });
    at_admission.into_iter().chain(reacting).chain(pinning)
}

fn rule(policy: &Policy, binding: Option<&Binding>, logic: Arc<Logic>) -> Rule {
    let (phase, actions, reinvokes) = match &policy.action {
        written::Action::Validate(validating) => {
            let actions = binding.map_or(&validating.validation_actions, |it| &it.validation_actions);
            (Phase::Validate, actions.as_slice(), false)
        }
        written::Action::Mutate(mutating) => {
            (Phase::Mutate, &[][..], mutating.reinvocation_policy == Some(Reinvocation::IfNeeded))
        }
        written::Action::Generate(_) => (Phase::Generate, &[][..], false),
    };
    let denies = actions.is_empty() || actions.contains(&ValidationAction::Deny);
    let params = policy.native.as_ref().zip(binding).and_then(|(native, binding)| {
        Params::new(native.param_kind.as_ref(), binding.param_ref.as_ref(), &native.params)
    });
    Rule {
        name: if policy.native.is_some() { policy.metadata.name.clone() } else { String::new() },
        phase,
        matcher: match policy.frame.mode() {
            mode @ (Mode::Json | Mode::Http | Mode::Envoy) => {
                Matcher::payloads_of(authorization::payload_kind(mode))
            }
            Mode::Kubernetes => {
                Matcher::constraints(&policy.constraints(), binding.map(|it| &it.match_resources))
            }
        },
        enforcement: Enforcement::new(
            if denies { FailureAction::Enforce } else { FailureAction::Audit },
            &[],
        ),
        extractors: Extractors::default(),
        covers_pod_templates: !policy.controllers().is_empty(),
        fault: None,
        body: Body::Cel(CelRule {
            logic,
            params,
            binding: binding.map(|it| it.metadata.name.as_str().into()),
            warns: actions.contains(&ValidationAction::Warn),
            reinvokes,
            reaction: None,
        }),
    }
}

impl Logic {
    fn compile(policy: &Policy) -> Result<Self, Invalid> {
        let mut environment = Roots::environment(&policy.metadata.namespace);
        let mode = policy.frame.mode();
        authorization::declare(&mut environment, mode)?;
        match &policy.native {
            None => {
                environment.declare_root("exceptions", Type::map(Type::STRING, Type::list(Type::STRING)));
                environment.make_or_value_lenient();
            }
            Some(native) if native.param_kind.is_some() => environment.declare_root("params", Type::Dyn),
            Some(_) => {}
        }
        if let written::Action::Generate(_) = policy.action {
            Generations::declare(&mut environment, !policy.metadata.namespace.is_empty())?;
        }
        if policy.image_checks().is_some() {
            ImageLibrary::declare(&mut environment)?;
        }
        let expressions =
            Expressions::compile(environment, &policy.frame.variables, &policy.frame.match_conditions)?;
        let environment = &expressions.environment;
        let wording = if policy.native.is_some() { Wording::Kubernetes("") } else { Wording::Kyverno };
        let action = match &policy.action {
            written::Action::Validate(validating) if mode.is_authorization() => Action::Authorize(
                Decisions::compile(environment, &validating.validations).within("validations")?,
            ),
            written::Action::Validate(validating) => Action::Validate(
                Validations::compile(environment, &validating.validations, wording).within("validations")?,
                AuditAnnotations::compile(environment, &validating.audit_annotations)?,
            ),
            written::Action::Mutate(mutating) => {
                let targets = policy.targets().map(|it| Targets::compile(environment, it));
                let targets = targets.transpose().within("targetMatchConstraints")?;
                let conditions = Conditions::compile(environment, &mutating.target_match_conditions)
                    .within("targetMatchConditions")?;
                let mutations = Mutations::compile(environment, mutating, policy.replaces_atomic_values())?;
                Action::Mutate(mutations, Box::new(Existing { targets, conditions }))
            }
            written::Action::Generate(it) => Action::Generate(Generations::compile(environment, it)?),
        };
        let images =
            policy.image_checks().map(|it| ImageLibrary::compile(it, policy.pins_images(), environment));
        Ok(Self { mode, images: images.transpose()?.map(Box::new), expressions, action })
    }
}

impl CelRule {
    pub(super) fn verifies_images(&self) -> bool {
        self.logic.images.is_some()
    }

    /// Whether this ImageValidatingPolicy finds a signature or an attestation of `image`.
    pub(super) fn vouches_for<'a>(&'a self, image: &str, scope: &Scope<'a>) -> Eval<'a, bool> {
        let (Logic { expressions, action, images, .. }, rt) = (&*self.logic, scope.rt);
        let (Action::Validate(validations, _), Some(images)) = (action, images) else { return Ok(false) };
        let roots = Self::roots(scope);
        rt.unnoted(|| {
            let unmet =
                expressions.conditions.unmet(&expressions.activate(&roots, rt), FailurePolicy::Ignore, rt)?;
            let validate =
                |it: &Activation<'a, '_>| validations.violation(it, &mut Default::default(), rt).map(drop);
            Ok(unmet.is_none() && images.verifies(image, expressions, &roots, scope, validate)?)
        })
    }

    #[inline]
    fn roots<'a>(scope: &Scope<'a>) -> Roots<'a, 'a> {
        let resource = scope.subject.request.resource.resource;
        let template =
            if scope.rule.covers_pod_templates { PodTemplate::of(resource) } else { PodTemplate::NONE };
        Roots { template, ..Roots::new(scope.subject) }
    }

    pub fn mode(&self) -> Mode {
        self.logic.mode
    }

    pub(super) fn evaluate<'a>(
        &'a self,
        scope: &Scope<'a>,
        exceptions: &[&'a CompiledException],
        result: &mut RuleResult<'a>,
    ) -> Eval<'a, Verdict<'a>> {
        let (subject, rt) = (scope.subject, scope.rt);
        let (mut roots, mut refusal) = (Self::roots(scope), None);
        if !exceptions.is_empty() {
            roots.exceptions = exception::applying(exceptions, scope)?;
            (roots.exceptions, refusal) = CelException::granted(&roots, scope)?;
            if let Some(verdict) = CelException::waiver(roots.exceptions, rt)? {
                result.exceptions = roots.exceptions;
                return Ok(verdict);
            }
        }
        let original = roots.object;
        let mut verdict =
            Verdict::skip(if self.mode().is_authorization() { authorization::UNDECIDED } else { "skip" });
        for &params in Params::all(self.params.as_ref(), subject, rt)? {
            roots.params = params;
            match self.run(&roots, scope, result)? {
                Some(passed @ Verdict { status: Status::Pass, patched, .. }) => {
                    roots.object = patched.unwrap_or(roots.object);
                    verdict = passed;
                }
                Some(Verdict { status: Status::Skip, .. }) if verdict.status == Status::Pass => {}
                Some(skipped @ Verdict { status: Status::Skip, .. }) => verdict = skipped,
                // The user learns what the exception asks for. A control that breaks must not turn a violation into
                // an error, which the failure policy may ignore.
                Some(failed) => {
                    let message = refusal.filter(|_| failed.status == Status::Fail).unwrap_or(failed.message);
                    return Ok(Verdict { message, ..failed });
                }
                None => {}
            }
        }
        Ok(Verdict { patched: Some(roots.object).filter(|object| !object.same(original)), ..verdict })
    }

    /// `None` where the match conditions do not hold.
    #[inline]
    fn run<'a>(
        &'a self,
        roots: &Roots<'a, '_>,
        scope: &Scope<'a>,
        result: &mut RuleResult<'a>,
    ) -> Eval<'a, Option<Verdict<'a>>> {
        let (Logic { expressions, action, images, .. }, rt) = (&*self.logic, scope.rt);
        let activation = expressions.activate(roots, rt);
        let unmet = expressions.conditions.unmet(&activation, scope.policy.failure_policy, rt)?;
        rt.note(|| Note::MatchConditions { unmet: unmet.map(|it| it.name.into()) });
        if let Some(unmet) = unmet {
            result.is_warning |= unmet.ignored_error.is_some() && (result.is_binding() || self.warns);
            return Ok(unmet.ignored_error.map(|error| {
                let name = unmet.name;
                Verdict::skip(
                    rt.text(format_args!("the match condition '{name}' resulted in error: {error}")),
                )
            }));
        }
        Ok(Some(match action {
            Action::Validate(validations, annotations) => {
                let mut validate = |activation: &Activation<'a, '_>| -> Eval<'a, Verdict<'a>> {
                    result.properties = annotations.values(activation, rt)?;
                    let violation = validations.violation(activation, &mut result.properties, rt)?;
                    Ok(violation.unwrap_or(Verdict::pass("success")))
                };
                match images {
                    None => validate(&activation)?,
                    Some(images) if scope.rule.phase == Phase::Mutate => images.pin(&activation, scope)?,
                    Some(images) => images.judge(expressions, roots, scope, validate)?,
                }
            }
            Action::Authorize(decisions) => decisions.decide(&activation, rt)?,
            Action::Generate(generations) => generations.evaluate(expressions, *roots, scope, result)?,
            Action::Mutate(mutations, existing) if self.reaction.is_some() => {
                self.patch_existing(mutations, existing, *roots, &activation, scope, result)?
            }
            Action::Mutate(mutations, _) => {
                let object = mutations.apply(expressions, *roots, &activation, rt)?;
                result.properties = mutations.annotations(expressions, Roots { object, ..*roots }, rt)?;
                Verdict::patched(object, "success")
            }
        }))
    }

    /// `matchConditions` have held for the trigger, and `targetMatchConditions` must hold for each target.
    fn patch_existing<'a>(
        &'a self,
        mutations: &'a Mutations,
        existing: &'a Existing,
        trigger: Roots<'a, '_>,
        activation: &Activation<'a, '_>,
        scope: &Scope<'a>,
        result: &mut RuleResult<'a>,
    ) -> Eval<'a, Verdict<'a>> {
        let (expressions, rt, itself) = (&self.logic.expressions, scope.rt, [(scope.subject, None)]);
        let found = existing.targets.as_ref().map(|it| it.find(activation, scope.subject, rt)).transpose()?;
        let mut patches = Patches::new(rt);
        for &(subject, through) in found.unwrap_or(&itself) {
            patches.add(subject.object, through, |object| {
                let roots = Roots { subject, object, ..trigger };
                let activation = expressions.activate(&roots, rt);
                if existing.conditions.unmet(&activation, FailurePolicy::Fail, rt)?.is_some() {
                    return Ok(Verdict::skip("skip"));
                }
                let patched = mutations.apply(expressions, roots, &activation, rt)?;
                if patched != object && result.properties.is_null() {
                    result.properties =
                        mutations.annotations(expressions, Roots { object: patched, ..roots }, rt)?;
                }
                Ok(if patched == object {
                    Verdict::skip("no patches applied")
                } else {
                    Verdict::patched(patched, "success")
                })
            })?;
        }
        Ok(patches.finish(result))
    }
}
