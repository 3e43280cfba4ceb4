//! Compiled policies and their evaluation. Synchronous and without effects: whatever follows from a
//! decision is done by the caller, from the finished [`Outcome`].

pub mod cel;
mod classic;
mod cleanup;
mod compiled;
pub mod conditions;
mod evaluate;
mod exception;
pub mod foreach;
pub mod generate;
pub mod images;
mod index;
pub mod matching;
pub mod mutate;
mod outcome;
mod reaction;
mod request;
pub mod schema;
mod settings;
mod snapshot;
mod subject;
pub mod validate;
pub mod variables;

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
pub use variables::Scope;

#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;
