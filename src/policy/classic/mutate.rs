//! `mutate`: patches for the request's object, or for existing targets.

use serde::Deserialize;
use serde_json::Value as Json;

use super::{Conditions, ContextEntry};
use crate::policy::LabelSelector;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Mutation {
    pub patch_strategic_merge: Option<Json>,
    /// YAML text, read after its variables are substituted.
    pub patches_json6902: String,
    pub foreach: Vec<ForEachMutation>,
    pub targets: Vec<Target>,
    pub mutate_existing_on_policy_update: Option<bool>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct ForEachMutation {
    pub list: String,
    pub order: Option<ForEachOrder>,
    pub context: Vec<ContextEntry>,
    pub preconditions: Option<Conditions>,
    pub patch_strategic_merge: Option<Json>,
    pub patches_json6902: String,
    pub foreach: Vec<ForEachMutation>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
pub enum ForEachOrder {
    Ascending,
    Descending,
}

/// Existing resources that a rule patches when its trigger is seen.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Target {
    pub api_version: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub selector: Option<LabelSelector>,
    pub context: Vec<ContextEntry>,
    pub preconditions: Option<Conditions>,
}
