//! A constraint: a template, with parameters, for the objects that it matches.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value as Json;

use super::matching::{Match, Reach};
use super::template::Template;
use crate::policy::{Invalid, Locate, decode};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Constraint {
    #[serde(rename = "match")]
    pub matching: Match,
    /// Null without any. Linking fills in the defaults of the template's schema.
    pub parameters: Json,
    enforcement_action: Option<Enforcement>,
    scoped_enforcement_actions: Vec<ScopedAction>,
    #[serde(skip)]
    pub kind: String,
    /// These two are set by linking.
    #[serde(skip)]
    pub template: Option<Arc<Template>>,
    #[serde(skip)]
    pub reach: Arc<Reach>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Deny,
    Warn,
    DryRun,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
enum Enforcement {
    Deny,
    Warn,
    DryRun,
    Scoped,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ScopedAction {
    action: Action,
    enforcement_points: Vec<Named>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Named {
    name: EnforcementPoint,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
pub enum EnforcementPoint {
    /// usher makes no ValidatingAdmissionPolicy, and enforces in its place.
    #[serde(rename = "validation.gatekeeper.sh", alias = "vap.k8s.io")]
    Admission,
    #[serde(rename = "audit.gatekeeper.sh")]
    Audit,
    #[serde(rename = "gator.gatekeeper.sh")]
    CommandLine,
    #[serde(rename = "*")]
    All,
}

impl Constraint {
    pub(super) fn read(kind: &str, spec: &Json) -> Result<Self, Invalid> {
        let constraint = Self { kind: kind.to_owned(), ..decode(spec)? };
        constraint.matching.check().within("match")?;
        if constraint.is_scoped() && constraint.scoped_enforcement_actions.is_empty() {
            return Err(Invalid::new("`scoped` needs `scopedEnforcementActions`").within("enforcementAction"));
        }
        Ok(constraint)
    }

    pub fn is_scoped(&self) -> bool {
        self.enforcement_action == Some(Enforcement::Scoped)
    }

    /// Without any, the constraint is not evaluated there.
    pub fn actions(&self, point: EnforcementPoint) -> Vec<Action> {
        let is_there = |scoped: &&ScopedAction| {
            scoped.enforcement_points.iter().any(|it| [point, EnforcementPoint::All].contains(&it.name))
        };
        match self.enforcement_action {
            None | Some(Enforcement::Deny) => vec![Action::Deny],
            Some(Enforcement::Warn) => vec![Action::Warn],
            Some(Enforcement::DryRun) => vec![Action::DryRun],
            Some(Enforcement::Scoped) => {
                self.scoped_enforcement_actions.iter().filter(is_there).map(|it| it.action).collect()
            }
        }
    }
}
