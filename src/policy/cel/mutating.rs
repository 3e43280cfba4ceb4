//! MutatingPolicy and MutatingAdmissionPolicy.

use serde::Deserialize;
use serde_json::Value as Json;

use super::{Action, Frame, Native, Policy};
use crate::policy::{Definition, Invalid, Metadata};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Mutating {
    pub mutations: Vec<Mutation>,
    pub reinvocation_policy: Option<Reinvocation>,
    target_match_constraints: Option<Json>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
pub enum Reinvocation {
    Never,
    /// Once more, if a later policy changes the object.
    IfNeeded,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Mutation {
    pub patch_type: Patch,
    apply_configuration: Option<Expression>,
    json_patch: Option<Expression>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
pub enum Patch {
    ApplyConfiguration,
    #[serde(rename = "JSONPatch")]
    Json,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Expression {
    expression: String,
}

impl Mutation {
    /// The field that `patchType` chooses, and the expression in it.
    pub fn expression(&self) -> Result<(&'static str, &str), Invalid> {
        let (field, written) = match self.patch_type {
            Patch::ApplyConfiguration => ("applyConfiguration", &self.apply_configuration),
            Patch::Json => ("jsonPatch", &self.json_patch),
        };
        let missing = || Invalid::new(format_args!("Required value: this patchType needs `{field}`"));
        Ok((field, &written.as_ref().ok_or_else(missing)?.expression))
    }
}

const FIELDS: &[&str] = &[
    "autogen",
    "evaluation",
    "failurePolicy",
    "matchConditions",
    "matchConstraints",
    "mutations",
    "reinvocationPolicy",
    "targetMatchConstraints",
    "variables",
    "webhookConfiguration",
];

const NATIVE_FIELDS: &[&str] = &[
    "failurePolicy",
    "matchConditions",
    "matchConstraints",
    "mutations",
    "paramKind",
    "reinvocationPolicy",
    "variables",
];

pub fn read(metadata: Metadata, json: &Json, warnings: &mut Vec<Invalid>) -> Result<Definition, Invalid> {
    let (frame, mutating): (_, Mutating) = Frame::read(json, FIELDS, warnings)?;
    let unsupported = |field| Invalid::new(format_args!("usher does not support `{field}`")).within(field);
    if mutating.target_match_constraints.is_some() {
        return Err(unsupported("targetMatchConstraints").within("spec"));
    }
    if frame.evaluation.mutate_existing.enabled == Some(true) {
        return Err(unsupported("mutateExisting").within("evaluation").within("spec"));
    }
    Ok(Definition::Cel(Policy { metadata, frame, action: Action::Mutate(mutating), native: None }))
}

pub fn read_native(
    metadata: Metadata,
    json: &Json,
    warnings: &mut Vec<Invalid>,
) -> Result<Definition, Invalid> {
    let (frame, mutating) = Frame::read(json, NATIVE_FIELDS, warnings)?;
    Ok(Definition::Cel(Policy {
        metadata,
        frame,
        action: Action::Mutate(mutating),
        native: Some(Native::read(json)?),
    }))
}
