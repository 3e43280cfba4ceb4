//! Policies written in CEL: those of `policies.kyverno.io`, and Kubernetes' own admission policies.

mod autogen;
mod binding;
mod constraints;
mod exception;
mod frame;
pub(super) mod mutating;
pub(super) mod validating;

pub use autogen::{Controller, template_path};
pub(super) use binding::attach_bindings;
pub use binding::{Binding, Native};
pub use constraints::{MatchConstraints, MatchPolicy, ResourceRule, ResourceScope, RuleOperation};
pub use exception::{ExceptionSpec, PolicyException, PolicyRef, ReportResult};
pub use frame::{Frame, Mode};
pub use mutating::{Mutating, Mutation, Patch, Reinvocation};
pub use validating::{Validating, ValidationAction};

use super::Metadata;

/// Confined to its namespace when `metadata.namespace` is not empty.
#[derive(Clone, Debug)]
pub struct Policy {
    pub metadata: Metadata,
    pub frame: Frame,
    pub action: Action,
    /// Present for Kubernetes' own kinds.
    pub native: Option<Native>,
}

/// The part of `spec` that sets a kind apart.
#[derive(Clone, Debug)]
pub enum Action {
    Validate(Validating),
    Mutate(Mutating),
}
