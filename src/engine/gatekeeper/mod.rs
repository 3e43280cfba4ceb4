//! Gatekeeper's objects as compiled. A constraint or a mutator is a policy like any other.
//!
//! A constraint finds its template in the snapshot, so that a template is compiled once for all its constraints.

mod constraint;
mod mutator;
mod template;

use std::sync::Arc;

use foldhash::HashMap;

pub use self::constraint::{ConstraintRule, joined};
pub use self::mutator::MutatorRule;
use self::template::CompiledTemplate;
use super::matching::{Criteria, Matcher};
use super::validate::Enforcement;
use super::variables::images::Extractors;
use super::{Body, Compiled, CompiledPolicy, Family, Origin, Phase, Rule};
use crate::policy::classic::FailureAction;
use crate::policy::gatekeeper::{Action, Constraint, EnforcementPoint, Expansion, Object, Spec};
use crate::policy::{Invalid, Loaded, Locate};

/// What is no policy by itself.
#[derive(Clone)]
pub enum Part {
    Template(Arc<CompiledTemplate>),
    Expansion(Arc<Expansion>),
    /// Linking has passed on what it says.
    Config,
}

/// The parts in a snapshot.
#[derive(Default)]
pub struct Parts {
    /// By the kind of their constraints.
    templates: HashMap<Box<str>, Arc<CompiledTemplate>>,
    pub(super) expansions: Vec<Arc<Expansion>>,
}

impl Parts {
    pub fn add(&mut self, part: Part) {
        match part {
            Part::Template(template) => _ = self.templates.insert(template.kind.clone(), template),
            Part::Expansion(expansion) => self.expansions.push(expansion),
            Part::Config => {}
        }
    }
}

pub fn compile(object: &Object, loaded: &Loaded) -> Result<Compiled, Invalid> {
    let (rules, admission, background) = match &object.spec {
        Spec::Template(template) => {
            let template = CompiledTemplate::new(template).at_index(0).within("targets").within("spec")?;
            return Ok(Compiled::Part(Part::Template(template.into())));
        }
        Spec::Expansion(expansion) => return Ok(Compiled::Part(Part::Expansion(Arc::clone(expansion)))),
        Spec::Config(_) => return Ok(Compiled::Part(Part::Config)),
        Spec::Constraint(constraint) => {
            let runs = |point| !constraint.actions(point).is_empty();
            (
                constraint_rules(constraint, loaded),
                runs(EnforcementPoint::Admission),
                runs(EnforcementPoint::Audit),
            )
        }
        Spec::Mutator(mutator) => {
            let criteria = Criteria::new(&mutator.matching, Some(&mutator.apply_to), None, &mutator.reach);
            let body = Body::Mutator(MutatorRule::new(mutator).into());
            ([rule(Phase::Mutate, criteria, FailureAction::Enforce, body)].into(), true, false)
        }
    };
    Ok(Compiled::Policy(Arc::new(CompiledPolicy {
        api_version: loaded.api_version().to_owned(),
        kind: loaded.kind().to_owned(),
        family: Family::Gatekeeper,
        metadata: object.metadata.clone(),
        key: format!("{}/{}", loaded.kind(), object.metadata.name),
        rules,
        failure_policy: object.failure_policy(),
        patience: None,
        admission,
        background,
        emit_warning: false,
        has_match_conditions: false,
        stops_at_first: false,
        reads_roles: false,
    })))
}

/// One, or with `scopedEnforcementActions` one for each enforcement point.
fn constraint_rules(constraint: &Constraint, loaded: &Loaded) -> Box<[Rule]> {
    let points: &[_] = match constraint.is_scoped() {
        false => &[(EnforcementPoint::All, None)],
        true => &[
            (EnforcementPoint::Admission, Some(Origin::Admission)),
            (EnforcementPoint::Audit, Some(Origin::Background)),
            (EnforcementPoint::CommandLine, Some(Origin::Offline)),
        ],
    };
    let rules = points.iter().filter_map(|&(point, origin)| {
        let actions = Some(constraint.actions(point)).filter(|actions| !actions.is_empty())?;
        let action =
            if actions.contains(&Action::Deny) { FailureAction::Enforce } else { FailureAction::Audit };
        let body = Body::Constraint(
            ConstraintRule::new(constraint, &loaded.json, actions.contains(&Action::Warn)).into(),
        );
        Some(rule(
            Phase::Validate,
            Criteria::new(&constraint.matching, None, origin, &constraint.reach),
            action,
            body,
        ))
    });
    rules.collect()
}

fn rule(phase: Phase, criteria: Criteria, action: FailureAction, body: Body) -> Rule {
    Rule {
        name: String::new(),
        phase,
        matcher: Matcher::gatekeeper(criteria),
        enforcement: Enforcement::new(action, &[]),
        extractors: Extractors::default(),
        covers_pod_templates: false,
        fault: None,
        body,
    }
}
