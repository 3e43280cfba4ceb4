//! The namespaces in which a validating CEL policy audits although it otherwise denies, or the other way round.
//!
//! They stand in an annotation, so that the policy stays valid under Kyverno's CRDs and tools.

use crate::policy::classic::FailureActionOverride;
use crate::policy::classic::check::settings;
use crate::policy::{Invalid, Locate, Metadata, decode};
use crate::value::yaml;

use super::{Action, Policy};

/// Its value is YAML, in the form of a classic rule's `failureActionOverrides`.
const ANNOTATION: &str = "usher/failure-action-overrides";

impl Policy {
    pub fn failure_action_overrides(&self) -> Result<Vec<FailureActionOverride>, Invalid> {
        let Metadata { annotations, namespace, .. } = &self.metadata;
        let Some(text) = annotations.get(ANNOTATION) else { return Ok(Vec::new()) };
        let is_allowed =
            matches!(self.action, Action::Validate(_)) && self.native.is_none() && namespace.is_empty();
        let overrides = if is_allowed {
            // The path within the annotation leads nowhere in the file, so it becomes part of the message.
            read(text).map_err(|invalid| Invalid {
                help: invalid.help.clone(),
                ..Invalid::new(Invalid { help: None, ..invalid })
            })
        } else {
            Err(Invalid::new("Forbidden: supported only with ValidatingPolicy and ImageValidatingPolicy"))
        };
        overrides.within(ANNOTATION).within("annotations").within("metadata")
    }
}

fn read(text: &str) -> Result<Vec<FailureActionOverride>, Invalid> {
    let overrides: Vec<FailureActionOverride> = decode(&yaml::parse_one(text).map_err(Invalid::new)?)?;
    settings::overrides("", &overrides)?;
    // It would hold everywhere, and so quietly replace `validationActions`.
    match overrides.iter().position(|it| it.namespaces.is_empty() && it.namespace_selector.is_none()) {
        Some(index) => {
            Err(Invalid::new("Required value: `namespaces` or `namespaceSelector`").at_index(index))
        }
        None => Ok(overrides),
    }
}
