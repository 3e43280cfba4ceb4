//! Expression languages, and what they all need to run: an arena, a budget and a way to look things up.

pub mod cel;
mod fault;
pub mod jmespath;
mod kinds;
mod lookup;
mod memory_pool;
mod metered;
mod patterns;
mod random;
mod reads;
pub mod rego;
mod requirement;
mod runtime;
pub mod template;
mod trail;
mod weight;
mod x509;

pub use fault::{Context, Eval, Fault, Halt};
pub use kinds::Kinds;
pub use lookup::{Lookup, LookupError, NoLookup, Query, Question, Wait};
pub use memory_pool::Claim;
pub use patterns::precompiling;
pub use reads::{PLACEHOLDER, Reads};
pub use requirement::Requirement;
pub use runtime::{Budget, Registry, Runtime, Scratch, Tenants};
pub use trail::{Note, Observation};
