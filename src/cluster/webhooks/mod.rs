//! The webhook configurations: what the policies call for, and keeping the cluster that way.

mod build;
mod cel;
mod classic;
mod combine;
mod conditions;
mod gatekeeper;
mod group;
mod probe;
mod published;
mod requirements;
mod restore;
mod settings;
pub mod shadow;
pub(super) mod switch;
#[cfg(test)]
mod tests;
pub(super) mod trial;

pub use self::build::Builder;
pub use self::probe::{Probing, probe};
pub use self::published::{Published, is_combined};
pub use self::requirements::{Scope, Stage, Target, WebhookRequirements};
pub use self::restore::restore_deleted;
pub use self::settings::{WebhookSettings, not_in_namespaces};
pub use self::switch::{is_disabled, set_disabled, switch};
pub use self::trial::refusal_of;
use super::Installation;
use crate::kube::Collection;

pub const MANAGED_BY: &str = "usher/managed-by";

/// When Kyverno shuts down, it deletes every configuration with this label, whatever the value. So usher uses it only
/// under the name `kyverno`, beside which no Kyverno can run.
pub const KYVERNO_MANAGED_BY: &str = "webhook.kyverno.io/managed-by";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Configuration {
    Resources(Stage),
    Policies,
    Exceptions,
    CleanupPolicies,
    GlobalContext,
    Verify,
}

impl Configuration {
    pub const ALL: [Self; 7] = [
        Self::Resources(Stage::Validate),
        Self::Resources(Stage::Mutate),
        Self::Policies,
        Self::Exceptions,
        Self::CleanupPolicies,
        Self::GlobalContext,
        Self::Verify,
    ];

    pub fn name(self, installation: &Installation) -> String {
        let subject = match self {
            Self::Resources(_) => "resource",
            Self::Policies => "policy",
            Self::Exceptions => "exception",
            Self::CleanupPolicies => "cleanup",
            Self::GlobalContext => "global-context",
            Self::Verify => "verify",
        };
        let stage = if self.stage() == Stage::Mutate { "mutating" } else { "validating" };
        format!("{}-{subject}-{stage}-webhook-cfg", installation.name)
    }

    pub fn stage(self) -> Stage {
        match self {
            Self::Resources(stage) => stage,
            Self::Verify => Stage::Mutate,
            _ => Stage::Validate,
        }
    }
}

impl Stage {
    pub fn collection(self) -> Collection {
        let plural = match self {
            Self::Mutate => "mutatingwebhookconfigurations",
            Self::Validate => "validatingwebhookconfigurations",
        };
        Collection::new("admissionregistration.k8s.io/v1", plural)
    }
}
