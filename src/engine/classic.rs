//! What all rules of a ClusterPolicy or Policy have around their action: context, preconditions, exceptions.

use std::sync::Arc;

use serde_json::Value as Json;

use super::cel::{Embedded, MatchConditions};
use super::conditions::{Conditions, Purpose, join};
use super::generate::{self, Generate, MutateExisting};
use super::images::VerifyImages;
use super::matching::Matcher;
use super::mutate::Mutate;
use super::roles::mentions_roles;
use super::validate::{BarePatterns, Enforcement, Validate};
use super::variables::images::{Extractors, Found};
use super::variables::{Context, compile_template};
use super::{
    Body, CompiledException, CompiledPolicy, Family, Phase, Reaction, Rule, RuleResult, Scope, Status,
    Verdict, exception, workloads,
};
use crate::expr::template::Template;
use crate::expr::{Context as _, Eval, Note};
use crate::policy::classic::{self as written, ApplyRules, FailureAction, Spec};
use crate::policy::{Invalid, Locate, Operation};

pub struct ClassicRule {
    context: Context,
    preconditions: Conditions,
    report_properties: Option<Template>,
    allows_existing_violations: bool,
    action: Action,
    pub(super) reaction: Option<Box<Reaction>>,
}

enum Action {
    Validate(Validate),
    Cel(Embedded),
    Mutate(Mutate),
    MutateExisting(MutateExisting),
    Generate(Generate),
    VerifyImages(VerifyImages),
}

pub(super) fn compile(policy: &written::Policy, json: &Json) -> Result<CompiledPolicy, Invalid> {
    let spec = &policy.spec;
    let conditions = Some(spec.match_conditions()).filter(|conditions| !conditions.is_empty());
    let conditions =
        conditions.map(|written| MatchConditions::compile(written, spec.failure_policy()).map(Arc::new));
    let conditions = conditions.transpose().within("webhookConfiguration").within("spec")?;
    let pinning = policy.rules().filter(|each| !each.rule.verify_images.is_empty()).map(|each| (each, true));
    let rules = policy.rules().map(|each| (each, false)).chain(pinning).map(|(each, pins)| {
        let written = &json["spec"]["rules"][each.source];
        let rule = compile_rule(each.rule, spec, written).map_err(|invalid| each.locate(invalid))?;
        let phase = if pins { Phase::Mutate } else { rule.phase };
        let matcher = rule.matcher.provided(conditions.clone());
        Ok(Rule { matcher, phase, covers_pod_templates: each.is_generated, ..rule })
    });
    let text = |field| json.get(field).and_then(Json::as_str).unwrap_or_default().to_owned();
    Ok(CompiledPolicy {
        api_version: text("apiVersion"),
        kind: text("kind"),
        family: Family::Classic,
        metadata: policy.metadata.clone(),
        key: policy.metadata.key(),
        rules: rules.collect::<Result<_, Invalid>>()?,
        failure_policy: spec.failure_policy(),
        patience: spec.failure_policy().patience(spec.webhook_timeout_seconds()),
        admission: spec.admission(),
        background: spec.background(),
        emit_warning: spec.emit_warning,
        has_match_conditions: !spec.match_conditions().is_empty(),
        stops_at_first: spec.apply_rules == Some(ApplyRules::One),
        reads_roles: json.get("spec").is_some_and(mentions_roles),
    })
}

fn compile_rule(rule: &written::Rule, spec: &Spec, text: &Json) -> Result<Rule, Invalid> {
    let (phase, action, enforcement) = match &rule.validate {
        _ if !rule.verify_images.is_empty() => {
            let action = Action::VerifyImages(VerifyImages::compile(&rule.verify_images)?);
            (Phase::Validate, action, enforcement_of_images(&rule.verify_images, spec))
        }
        Some(validation @ written::Validation { cel: Some(cel), message, .. }) => {
            let embedded = Embedded::compile(&rule.name, cel, message, &rule.cel_preconditions)?;
            (Phase::Validate, Action::Cel(embedded), enforcement(validation, spec))
        }
        Some(validation) => {
            let validate = Validate::compile(&rule.name, validation).within("validate")?;
            (Phase::Validate, Action::Validate(validate), enforcement(validation, spec))
        }
        None => compile_change(rule).map(|(phase, action)| (phase, action, Enforcement::default()))?,
    };
    let properties = rule.report_properties.iter().map(|(key, value)| (key.clone(), value.clone()));
    let properties = (!rule.report_properties.is_empty()).then(|| compile_template(&properties.collect()));
    Ok(Rule {
        name: rule.name.clone(),
        phase,
        matcher: Matcher::classic(&rule.match_resources, rule.exclude.as_ref()),
        enforcement,
        extractors: Extractors::compile(&rule.image_extractors).within("imageExtractors")?,
        covers_pod_templates: false,
        fault: None,
        body: Body::Classic(ClassicRule {
            allows_existing_violations: rule.validate.as_ref().is_some_and(|validation| {
                // An object that was never signed may not change at will.
                validation.allow_existing_violations() && validation.manifests.is_none()
            }),
            context: Context::compile(&rule.context).within("context")?,
            preconditions: Conditions::compile(rule.preconditions.as_ref(), Purpose::Precondition)
                .within("preconditions")?,
            report_properties: properties.transpose().within("reportProperties")?,
            action,
            reaction: Phase::REACTING.contains(&phase).then(|| generate::reaction(rule, spec, text).into()),
        }),
    })
}

fn compile_change(rule: &written::Rule) -> Result<(Phase, Action), Invalid> {
    Ok(match (&rule.generate, &rule.mutate) {
        (Some(generation), _) => {
            (Phase::Generate, Action::Generate(Generate::compile(generation).within("generate")?))
        }
        (_, Some(mutation)) if mutation.targets.is_empty() => {
            (Phase::Mutate, Action::Mutate(Mutate::compile(mutation).within("mutate")?))
        }
        (_, Some(mutation)) => (
            Phase::MutateExisting,
            Action::MutateExisting(MutateExisting::compile(mutation).within("mutate")?),
        ),
        _ => return Err(Invalid::new("the rule does nothing").within("mutate")),
    })
}

fn enforcement(validation: &written::Validation, spec: &Spec) -> Enforcement {
    // The policy's overrides do not touch a rule that states its own action.
    let inherited =
        validation.failure_action.map_or(spec.validation_failure_action_overrides.as_slice(), |_| &[]);
    let action = validation.failure_action.or(spec.validation_failure_action).unwrap_or_default();
    Enforcement::new(action, &[validation.failure_action_overrides.as_slice(), inherited].concat())
}

/// A rule has one result, so the strictest of its actions holds.
fn enforcement_of_images(verifications: &[written::ImageVerification], spec: &Spec) -> Enforcement {
    let inherited = spec.validation_failure_action.unwrap_or_default();
    let actions = || verifications.iter().map(|it| it.failure_action);
    let enforces = actions().any(|action| action.unwrap_or(inherited) == FailureAction::Enforce);
    let overrides =
        if actions().all(|it| it.is_none()) { &spec.validation_failure_action_overrides[..] } else { &[] };
    Enforcement::new(if enforces { FailureAction::Enforce } else { FailureAction::Audit }, overrides)
}

impl ClassicRule {
    pub(super) fn verifies_images(&self) -> bool {
        matches!(self.action, Action::VerifyImages(_))
    }

    /// The context does not matter, since an entry is loaded only when something reads it.
    pub(super) fn bare_patterns(&self) -> Option<BarePatterns<'_>> {
        let Action::Validate(validate) = &self.action else { return None };
        validate.bare_patterns().filter(|_| self.preconditions.is_empty() && self.report_properties.is_none())
    }

    /// Whether this rule, which matches the request, verifies an image.
    pub(super) fn vouches_for<'a>(&'a self, image: &Found<'a>, matched: &Scope<'a>) -> Eval<'a, bool> {
        let Action::VerifyImages(images) = &self.action else { return Ok(false) };
        let scope = &matched.with_context(&self.context);
        Ok(self.preconditions.hold(scope)? && images.vouches_for(image, scope)?)
    }

    pub(super) fn evaluate<'a>(
        &'a self,
        matched: &Scope<'a>,
        exceptions: &[&'a CompiledException],
        result: &mut RuleResult<'a>,
    ) -> Eval<'a, Option<Verdict<'a>>> {
        let (scope, rt) = (&matched.with_context(&self.context), matched.rt);
        let hold = self.preconditions.hold(scope).context(rt, "failed to evaluate preconditions")?;
        rt.note(|| Note::Preconditions(hold));
        if !hold {
            let message = join("preconditions not met", "; ", self.preconditions.messages(scope)?, rt);
            return Ok(Some(Verdict::skip(message)));
        }
        if let Some(properties) = &self.report_properties {
            result.properties = scope.render(properties).context(rt, "failed to fill in reportProperties")?;
        }
        result.exceptions = exception::applying(exceptions, scope)?;
        match &self.action {
            Action::Validate(validate) if !validate.is_waived_by(result.exceptions) => {
                self.unless_existing(validate.evaluate(scope, result)?, matched, result)
            }
            Action::Cel(embedded) if result.exceptions.is_empty() => {
                self.unless_existing(Some(embedded.evaluate(scope, result)?), matched, result)
            }
            Action::VerifyImages(images) if result.exceptions.is_empty() => images.evaluate(scope),
            Action::Mutate(mutate) if result.exceptions.is_empty() => mutate.evaluate(scope).map(Some),
            Action::MutateExisting(it) if result.exceptions.is_empty() => {
                it.evaluate(scope, result).map(Some)
            }
            Action::Generate(it) if result.exceptions.is_empty() => it.evaluate(scope, result).map(Some),
            _ => Verdict::excepted(result.exceptions, rt).map(Some),
        }
    }

    /// `verdict`, or a skip if it fails an UPDATE of an object that broke the rule already.
    #[inline]
    fn unless_existing<'a>(
        &'a self,
        verdict: Option<Verdict<'a>>,
        matched: &Scope<'a>,
        result: &mut RuleResult<'a>,
    ) -> Eval<'a, Option<Verdict<'a>>> {
        if verdict.is_none_or(|it| it.status != Status::Fail) || !self.violated_before(matched, *result)? {
            return Ok(verdict);
        }
        if matched.rule.covers_pod_templates && workloads::changes_template(matched.subject.request) {
            result.is_warning = true;
            return Ok(Some(Verdict::skip(
                "the Pod template still violates this rule, so its new Pods will be refused",
            )));
        }
        Ok(Some(Verdict::skip("skipping the rule evaluation as pre-existing violations are allowed")))
    }

    fn violated_before<'a>(&'a self, matched: &Scope<'a>, mut result: RuleResult<'a>) -> Eval<'a, bool> {
        let Scope { rt, subject, policy, rule, .. } = *matched;
        if subject.request.operation != Operation::Update
            || !self.allows_existing_violations
            || rule.enforcement.action(subject, rt)? != FailureAction::Enforce
        {
            return Ok(false);
        }
        let prior = Scope::new(rt, subject.prior(rt), policy, rule).with_context(&self.context);
        let judge = || -> Eval<'a, bool> {
            if rule.matcher.miss(prior.subject, rt)?.is_some() || !self.preconditions.hold(&prior)? {
                return Ok(false);
            }
            Ok(match &self.action {
                Action::Validate(it) => {
                    it.evaluate(&prior, &mut result)?.is_some_and(|it| it.status == Status::Fail)
                }
                Action::Cel(it) => it.is_violated(&prior, &mut result)?,
                _ => false,
            })
        };
        Ok(rt.unnoted(judge).or_else(|fault| fault.recoverable().map(|_| false))?)
    }
}
