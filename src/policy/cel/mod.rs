//! Policies written in CEL: those of `policies.kyverno.io`, and Kubernetes' own admission policies.

mod autogen;
mod binding;
mod constraints;
mod exception;
mod frame;
pub(super) mod generating;
pub mod images;
pub(super) mod mutating;
mod overrides;
mod sources;
mod template;
pub(super) mod validating;

pub use autogen::template_path;
pub(super) use binding::bind;
pub use binding::{Binding, Native};
pub use constraints::{MatchConstraints, MatchPolicy, ResourceRule, ResourceScope, RuleOperation};
pub use exception::{PolicyException, PolicyRef, ReportResult};
pub use frame::{Frame, Mode};
pub use generating::{Generating, Generation};
pub use mutating::{Mutating, Mutation, Patch, Reinvocation, TargetConstraints};
pub use sources::expressions;
pub use template::{OPENING, Piece, Template};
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
    Generate(Generating),
}

/// Each CEL kind has webhooks of its own, whose names and paths start with one of these.
pub const WEBHOOK_PREFIXES: [&str; 4] = ["vpol", "mpol", "gpol", "ivpol"];

/// Which of them a kind of policy has. It is empty for ClusterPolicy and Policy.
#[inline]
pub fn webhook_prefix(kind: &str) -> &'static str {
    match kind.strip_prefix("Namespaced").unwrap_or(kind) {
        "ValidatingPolicy" | "ValidatingAdmissionPolicy" => "vpol",
        "MutatingPolicy" | "MutatingAdmissionPolicy" => "mpol",
        "GeneratingPolicy" => "gpol",
        "ImageValidatingPolicy" => "ivpol",
        _ => "",
    }
}

impl Policy {
    /// Whether it patches objects that exist already.
    pub fn mutates_existing(&self) -> bool {
        matches!(self.action, Action::Mutate(_))
            && self.frame.evaluation.mutate_existing.enabled == Some(true)
    }

    /// Whether the writes of usher's own controllers are no triggers for it.
    pub fn skips_background_requests(&self) -> bool {
        self.frame.evaluation.skip_background_requests.unwrap_or(true)
    }

    /// Whether its apply configurations may replace atomic lists and maps.
    pub fn replaces_atomic_values(&self) -> bool {
        self.frame.evaluation.use_server_side_apply == Some(true)
    }

    /// What a MutatingPolicy patches in place of the request's object.
    pub fn targets(&self) -> Option<&TargetConstraints> {
        let Action::Mutate(mutating) = &self.action else { return None };
        mutating.target_match_constraints.as_ref()
    }
}
