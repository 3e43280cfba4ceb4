//! ExpansionTemplate: how a workload stands for the objects that it will make.

use serde::Deserialize;
use serde_json::Value as Json;

use super::config::GroupVersionKind;
use super::constraint::Action;
use super::matching::ApplyTo;
use crate::policy::{Invalid, Locate, decode};

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Expansion {
    #[serde(skip)]
    pub name: String,
    pub apply_to: Vec<ApplyTo>,
    /// Such as `spec.template`.
    pub template_source: String,
    #[serde(rename = "generatedGVK")]
    pub generated: GroupVersionKind,
    /// Replaces that of each constraint.
    pub enforcement_action: Option<Action>,
}

impl Expansion {
    pub(super) fn read(name: &str, spec: &Json) -> Result<Self, Invalid> {
        let expansion = Self { name: name.to_owned(), ..decode(spec)? };
        ApplyTo::check(&expansion.apply_to).within("applyTo")?;
        let GroupVersionKind { group, version, kind } = &expansion.generated;
        if expansion.template_source.split('.').any(str::is_empty) {
            return Err(Invalid::new("expected a path such as spec.template").within("templateSource"));
        }
        if expansion.apply_to.iter().any(|it| it.includes(group, version, kind)) {
            return Err(Invalid::new("a kind cannot expand to itself").within("generatedGVK"));
        }
        Ok(expansion)
    }
}
