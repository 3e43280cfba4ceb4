//! Policies and exceptions as they are written: the model, loading, checks and autogen.
//!
//! Nothing here evaluates a policy.

pub(crate) mod admission;
pub(crate) mod cel;
pub(crate) mod classic;
pub(crate) mod cleanup;
mod common;
mod decode;
mod definition;
mod diagnostic;
pub mod files;
pub mod gatekeeper;
mod invalid;
mod kind;
mod load;
mod position;
pub(crate) mod schema;
mod source;
#[cfg(test)]
mod testing;

pub use common::{
    AuditAnnotation, CelValidation, CelVariable, FailurePolicy, LabelOperator, LabelRequirement,
    LabelSelector, MatchCondition, Metadata, Operation, StringMap,
};
pub use decode::decode;
pub use definition::{Definition, SEVERITIES, report_source};
pub use diagnostic::{Diagnostic, Diagnostics, Severity};
pub use invalid::{FieldPath, Invalid, Locate, nearest};
pub use kind::{KindSelector, doubt_kind};
pub use load::{Loaded, PolicySet, load};
pub use position::Position;
pub use source::{Located, Origin, Source};
