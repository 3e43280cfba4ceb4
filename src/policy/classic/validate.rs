//! `validate` and its subrules.

use serde::Deserialize;
use serde_json::Value as Json;

use super::{AttestorSet, Conditions, ContextEntry};
use crate::policy::{AuditAnnotation, CelValidation, CelVariable, LabelSelector};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Validation {
    pub message: String,
    pub failure_action: Option<FailureAction>,
    pub failure_action_overrides: Vec<FailureActionOverride>,
    pub allow_existing_violations: Option<bool>,
    pub pattern: Option<Json>,
    pub any_pattern: Option<Vec<Json>>,
    pub deny: Option<Deny>,
    pub foreach: Vec<ForEachValidation>,
    pub pod_security: Option<PodSecurity>,
    pub cel: Option<Cel>,
    pub assert: Option<Json>,
    pub manifests: Option<Manifests>,
}

impl Validation {
    /// The names of the subrules that are present. The checks allow one.
    pub fn subrules(&self) -> impl Iterator<Item = &'static str> {
        let subrules = [
            ("pattern", self.pattern.is_some()),
            ("anyPattern", self.any_pattern.is_some()),
            ("deny", self.deny.is_some()),
            ("foreach", !self.foreach.is_empty()),
            ("podSecurity", self.pod_security.is_some()),
            ("cel", self.cel.is_some()),
            ("assert", self.assert.is_some()),
            ("manifests", self.manifests.is_some()),
        ];
        subrules.into_iter().filter_map(|(name, is_present)| is_present.then_some(name))
    }

    pub fn allow_existing_violations(&self) -> bool {
        self.allow_existing_violations.unwrap_or(true)
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
pub enum FailureAction {
    #[default]
    #[serde(alias = "audit")]
    Audit,
    #[serde(alias = "enforce")]
    Enforce,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct FailureActionOverride {
    pub action: Option<FailureAction>,
    pub namespaces: Vec<String>,
    pub namespace_selector: Option<LabelSelector>,
}

/// Without conditions it always denies.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Deny {
    pub conditions: Option<Conditions>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct ForEachValidation {
    pub list: String,
    pub element_scope: Option<bool>,
    pub context: Vec<ContextEntry>,
    pub preconditions: Option<Conditions>,
    pub pattern: Option<Json>,
    pub any_pattern: Option<Vec<Json>>,
    pub deny: Option<Deny>,
    pub foreach: Vec<ForEachValidation>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct PodSecurity {
    /// `privileged`, `baseline` or `restricted`.
    pub level: String,
    /// `v1.19` and later, `latest`, or empty for the latest.
    pub version: String,
    pub exclude: Vec<PodSecurityExclusion>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct PodSecurityExclusion {
    pub control_name: String,
    pub images: Vec<String>,
    pub restricted_field: String,
    pub values: Vec<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Cel {
    pub expressions: Vec<CelValidation>,
    pub variables: Vec<CelVariable>,
    pub audit_annotations: Vec<AuditAnnotation>,
    pub param_kind: Option<ParamKind>,
    pub param_ref: Option<ParamRef>,
    /// Whether a ValidatingAdmissionPolicy is to be made from the rule.
    pub generate: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct ParamKind {
    pub api_version: String,
    pub kind: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct ParamRef {
    pub name: String,
    pub namespace: String,
    pub selector: Option<LabelSelector>,
    pub parameter_not_found_action: Option<ParameterNotFoundAction>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
pub enum ParameterNotFoundAction {
    Allow,
    Deny,
}

/// Verification of a signature that the resource carries in its annotations.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Manifests {
    pub attestors: Vec<AttestorSet>,
    pub annotation_domain: String,
    pub ignore_fields: Vec<IgnoredFields>,
    pub dry_run: DryRun,
    pub repository: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct IgnoredFields {
    pub fields: Vec<String>,
    pub objects: Vec<ObjectReference>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct ObjectReference {
    pub group: String,
    pub version: String,
    pub kind: String,
    pub name: String,
    pub namespace: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct DryRun {
    pub enable: bool,
    pub namespace: String,
}
