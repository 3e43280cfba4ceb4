//! `generate`: resources that a rule creates.

use serde::Deserialize;
use serde_json::Value as Json;

use super::{Conditions, ContextEntry, NamespacedName};
use crate::policy::{KindSelector, LabelSelector};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Generation {
    pub generate_existing: Option<bool>,
    pub synchronize: bool,
    pub orphan_downstream_on_policy_delete: bool,
    pub foreach: Vec<ForEachGeneration>,
    pub api_version: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub data: Option<Json>,
    pub clone: Option<NamespacedName>,
    pub clone_list: Option<CloneList>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct ForEachGeneration {
    pub list: String,
    pub context: Vec<ContextEntry>,
    pub preconditions: Option<Conditions>,
    pub api_version: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub uid: String,
    pub data: Option<Json>,
    pub clone: Option<NamespacedName>,
    pub clone_list: Option<CloneList>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct CloneList {
    pub namespace: String,
    pub kinds: Vec<KindSelector>,
    pub selector: Option<LabelSelector>,
}

/// What to create and from what: the fields that a rule and a `foreach` block share.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Blueprint<'a> {
    pub api_version: &'a str,
    pub kind: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
    pub data: Option<&'a Json>,
    pub clone: Option<&'a NamespacedName>,
    pub clone_list: Option<&'a CloneList>,
}

impl Blueprint<'_> {
    pub fn is_empty(&self) -> bool {
        [self.api_version, self.kind, self.namespace, self.name].iter().all(|it| it.is_empty())
            && self.data.is_none()
            && self.clone.is_none()
            && self.clone_list.is_none()
    }
}

/// serde cannot flatten a struct and still refuse unknown fields, so both types spell them out.
macro_rules! has_blueprint {
    ($owner:ty) => {
        impl $owner {
            pub fn blueprint(&self) -> Blueprint<'_> {
                Blueprint {
                    api_version: &self.api_version,
                    kind: &self.kind,
                    namespace: &self.namespace,
                    name: &self.name,
                    data: self.data.as_ref(),
                    // Kyverno's own tools write `clone: {}` and `cloneList: {}` for "none".
                    clone: self.clone.as_ref().filter(|it| **it != NamespacedName::default()),
                    clone_list: self.clone_list.as_ref().filter(|it| !it.kinds.is_empty()),
                }
            }
        }
    };
}

has_blueprint!(Generation);
has_blueprint!(ForEachGeneration);
