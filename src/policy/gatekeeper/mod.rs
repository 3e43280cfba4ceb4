//! Gatekeeper's kinds: templates and their constraints, mutators, and the objects that configure them.

mod config;
mod constraint;
mod expansion;
mod link;
mod location;
mod matching;
mod mutator;
mod schema;
mod template;

use std::sync::Arc;

use serde_json::Value as Json;

pub use self::config::{Config, Exemption, Process};
pub use self::constraint::{Action, Constraint, EnforcementPoint};
pub use self::expansion::Expansion;
pub use self::link::{Linker, link};
pub use self::location::{Key, Step};
pub use self::matching::{ApplyTo, Match, Reach, SUBRESOURCES, Scope, Source, Webhook};
pub use self::mutator::{Change, Condition, Mutator, split_image};
pub use self::template::{Cel, Code, Rego, Template};
use super::common::Envelope;
use super::{FailurePolicy, Invalid, Locate, Metadata, decode};
use crate::expr::Kinds;

pub const CONSTRAINTS: &str = "constraints.gatekeeper.sh";

#[derive(Clone, Debug)]
pub struct Object {
    pub metadata: Metadata,
    pub spec: Spec,
}

#[derive(Clone, Debug)]
pub enum Spec {
    Template(Arc<Template>),
    Constraint(Box<Constraint>),
    Mutator(Box<Mutator>),
    Expansion(Arc<Expansion>),
    /// A Config or a SyncSet.
    Config(Config),
}

/// Whether an object of this group and kind says what Gatekeeper enforces. A misspelt group counts too.
pub fn is_meant(group: &str, kind: &str) -> bool {
    let others = ["test", "status", "connection", "gvkmanifest", "operator"];
    group.strip_suffix(".gatekeeper.sh").is_some_and(|part| !others.contains(&part))
        || kind == "ConstraintTemplate"
        || ["constraints.gatek", "mutations.gatek"].iter().any(|start| group.starts_with(start))
}

impl Object {
    pub(super) fn read(json: &Json) -> Result<Self, Invalid> {
        let Envelope::<Option<Json>> { api_version, kind, mut metadata, spec, .. } = decode(json)?;
        let spec = spec.unwrap_or_default();
        metadata.require_name()?;
        metadata.namespace.clear();
        let (group, version) = api_version.split_once('/').unwrap_or_default();
        let group = if matches!(version, "v1" | "v1beta1" | "v1alpha1") { group } else { "" };
        let spec = match (group, kind.as_str()) {
            ("templates.gatekeeper.sh", "ConstraintTemplate") => {
                let template = Template::read(&spec, version).within("spec")?;
                if template.kind.to_lowercase() != metadata.name {
                    let message = format_args!(
                        "the name must be the kind in lower case: {}",
                        template.kind.to_lowercase()
                    );
                    return Err(Invalid::new(message).within("name").within("metadata"));
                }
                Spec::Template(template.into())
            }
            (CONSTRAINTS, _) => Spec::Constraint(Constraint::read(&kind, &spec).within("spec")?.into()),
            ("mutations.gatekeeper.sh", "Assign" | "AssignMetadata" | "ModifySet" | "AssignImage") => {
                Spec::Mutator(Mutator::read(&kind, &spec).within("spec")?.into())
            }
            ("expansion.gatekeeper.sh", "ExpansionTemplate") => {
                Spec::Expansion(Expansion::read(&metadata.name, &spec).within("spec")?.into())
            }
            ("config.gatekeeper.sh", "Config") if metadata.name != "config" => {
                return Err(Invalid::new("a Config must be called `config`")
                    .within("name")
                    .within("metadata"));
            }
            ("config.gatekeeper.sh", "Config") => Spec::Config(Config::read(&spec).within("spec")?),
            ("syncset.gatekeeper.sh", "SyncSet") => {
                Spec::Config(Config::read_sync_set(&spec).within("spec")?)
            }
            ("externaldata.gatekeeper.sh", _) => {
                return Err(Invalid::new("usher does not support external data providers").within("kind"));
            }
            _ => {
                return Err(Invalid::new(format_args!("usher does not support {kind} of {api_version}"))
                    .within("kind"));
            }
        };
        Ok(Self { metadata, spec })
    }

    /// What a constraint or a mutator applies to.
    pub fn matching(&self) -> Option<(&Match, &Arc<Reach>)> {
        match &self.spec {
            Spec::Constraint(constraint) => Some((&constraint.matching, &constraint.reach)),
            Spec::Mutator(mutator) => Some((&mutator.matching, &mutator.reach)),
            _ => None,
        }
    }

    /// What a Config or a SyncSet says.
    pub fn config(&self) -> Option<&Config> {
        if let Spec::Config(config) = &self.spec { Some(config) } else { None }
    }

    /// What an audit has to read for a constraint.
    pub fn audited_kinds(&self) -> Vec<Kinds> {
        let Spec::Constraint(constraint) = &self.spec else { return Vec::new() };
        let kinds = constraint.reach.group_kinds(&constraint.matching).into_iter();
        kinds.map(|[group, kind]| Kinds::of([group, "*", kind, "*", ""])).collect()
    }

    /// A constraint that denies nothing must not block requests while usher is down either.
    pub fn failure_policy(&self) -> FailurePolicy {
        let is_forced =
            self.matching().and_then(|it| it.1.webhook.as_ref()).is_some_and(|it| it.ignores_failures);
        match &self.spec {
            _ if is_forced => FailurePolicy::Ignore,
            Spec::Constraint(it) if !it.actions(EnforcementPoint::Admission).contains(&Action::Deny) => {
                FailurePolicy::Ignore
            }
            Spec::Constraint(it) => it.template.as_deref().map(Template::failure_policy).unwrap_or_default(),
            _ => FailurePolicy::Fail,
        }
    }
}
