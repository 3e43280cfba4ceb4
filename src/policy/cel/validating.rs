//! ValidatingPolicy and ValidatingAdmissionPolicy.

use serde::Deserialize;
use serde_json::Value as Json;

use super::{Action, Frame, Native, Policy};
use crate::policy::{AuditAnnotation, CelValidation, Definition, Invalid, Metadata};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Validating {
    pub validations: Vec<CelValidation>,
    pub audit_annotations: Vec<AuditAnnotation>,
    /// None stands for `Deny`.
    pub validation_actions: Vec<ValidationAction>,
    /// Present for an ImageValidatingPolicy.
    #[serde(skip)]
    pub image_checks: Option<Box<super::images::ImageChecks>>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
pub enum ValidationAction {
    Deny,
    Audit,
    Warn,
}

const FIELDS: &[&str] = &[
    "auditAnnotations",
    "autogen",
    "evaluation",
    "failurePolicy",
    "matchConditions",
    "matchConstraints",
    "validationActions",
    "validations",
    "variables",
    "webhookConfiguration",
];

const NATIVE_FIELDS: &[&str] = &[
    "auditAnnotations",
    "failurePolicy",
    "matchConditions",
    "matchConstraints",
    "paramKind",
    "validations",
    "variables",
];

pub fn read(metadata: Metadata, json: &Json, warnings: &mut Vec<Invalid>) -> Result<Definition, Invalid> {
    let (frame, validating) = Frame::read(json, FIELDS, warnings)?;
    Ok(Definition::Cel(Policy { metadata, frame, action: Action::Validate(validating), native: None }))
}

pub fn read_native(
    metadata: Metadata,
    json: &Json,
    warnings: &mut Vec<Invalid>,
) -> Result<Definition, Invalid> {
    let (frame, validating) = Frame::read(json, NATIVE_FIELDS, warnings)?;
    Ok(Definition::Cel(Policy {
        metadata,
        frame,
        action: Action::Validate(validating),
        native: Some(Native::read(json)?),
    }))
}
