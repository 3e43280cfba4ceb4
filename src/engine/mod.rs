//! Compiled policies and their evaluation. Synchronous and without effects: whatever follows from a
//! decision is done by the caller, from the finished [`Outcome`].

pub(crate) mod cel;
mod cel_rule;
mod classic;
mod cleanup;
mod compiled;
pub(crate) mod conditions;
mod entry;
mod evaluate;
mod exception;
mod expansion;
mod foreach;
mod gatekeeper;
pub(crate) mod generate;
pub(crate) mod image_terms;
pub(crate) mod images;
mod index;
pub(crate) mod matching;
mod mutate;
mod outcome;
pub mod pattern;
mod reaction;
mod request;
mod roles;
mod run;
pub(crate) mod schema;
pub(crate) mod selector;
mod settings;
mod shared_patterns;
mod snapshot;
mod subject;
mod synthetic;
pub mod validate;
pub(crate) mod variables;
mod workloads;

pub use cleanup::CleanupRule;
pub use compiled::{Body, Compiled, CompiledPolicy, Family, Phase, Rule};
pub use evaluate::{Policies, Selection};
pub use exception::CompiledException;
pub use outcome::{Outcome, RuleResult, Status, Verdict};
pub use reaction::{Effect, Reaction};
pub use request::{Gvk, Gvr, Origin, Overrides, Request, RequestError};
pub use settings::{Principals, ResourceFilter, Settings};
pub use snapshot::Snapshot;
pub use subject::Subject;
pub use synthetic::SyntheticRequest;
pub use variables::Scope;

#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;
