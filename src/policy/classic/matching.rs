//! `match` and `exclude`: which requests a rule looks at.

use serde::Deserialize;

use crate::policy::{KindSelector, LabelSelector, Operation, StringMap};

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct MatchResources {
    pub any: Vec<ResourceFilter>,
    pub all: Vec<ResourceFilter>,
    // The older form: one filter, written in place.
    pub resources: ResourceDescription,
    pub subjects: Vec<Subject>,
    pub roles: Vec<String>,
    pub cluster_roles: Vec<String>,
}

impl MatchResources {
    /// The filter of the older form, which is empty when `any` or `all` is used instead.
    pub fn inline_filter(&self) -> ResourceFilter {
        ResourceFilter {
            resources: self.resources.clone(),
            subjects: self.subjects.clone(),
            roles: self.roles.clone(),
            cluster_roles: self.cluster_roles.clone(),
        }
    }

    /// Every description of resources, whichever form holds it.
    pub fn descriptions(&self) -> impl Iterator<Item = &ResourceDescription> {
        let listed = self.all.iter().chain(&self.any).map(|filter| &filter.resources);
        std::iter::once(&self.resources).chain(listed)
    }

    pub fn kinds(&self) -> impl Iterator<Item = &KindSelector> {
        self.descriptions().flat_map(|description| &description.kinds)
    }
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct ResourceFilter {
    pub resources: ResourceDescription,
    pub subjects: Vec<Subject>,
    pub roles: Vec<String>,
    pub cluster_roles: Vec<String>,
}

impl ResourceFilter {
    /// Whether the filter asks who made the request.
    pub fn has_user_info(&self) -> bool {
        !(self.subjects.is_empty() && self.roles.is_empty() && self.cluster_roles.is_empty())
    }

    pub fn is_empty(&self) -> bool {
        self.resources.is_empty() && !self.has_user_info()
    }
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct ResourceDescription {
    pub kinds: Vec<KindSelector>,
    /// Deprecated in favour of `names`.
    pub name: String,
    pub names: Vec<String>,
    pub namespaces: Vec<String>,
    pub annotations: StringMap,
    pub selector: Option<LabelSelector>,
    pub namespace_selector: Option<LabelSelector>,
    pub operations: Vec<Operation>,
}

impl ResourceDescription {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Subject {
    /// `User`, `Group` or `ServiceAccount`.
    pub kind: String,
    pub name: String,
    pub namespace: String,
    pub api_group: String,
}
