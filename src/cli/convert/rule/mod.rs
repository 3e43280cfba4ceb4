//! Makes the `spec` of a CEL policy from one classic rule, or from neighbouring mutations that match alike.

mod changing;
mod frame;
mod validating;

use self::changing::{generating, mutating};
pub use self::frame::named;
use self::validating::{enforces, validating};
use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use crate::cli::convert::cel::mentions;
use crate::cli::convert::clues::Clues;
use crate::cli::convert::kinds::Kinds;
use crate::cli::convert::translate::{Matched, Setting, Translated, Translator, unsupported};
use crate::engine::Phase;
use crate::engine::conditions::Purpose;
use crate::policy::classic::{self, Policy, Rule};
use crate::policy::{KindSelector, Operation, cleanup};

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
        if group.iter().any(|it| !it.rule.skip_background_requests()) {
            self.notes.insert("`skipBackgroundRequests: false` is not carried over".into());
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
