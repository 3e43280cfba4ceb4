//! Policies and exceptions as they are written: the model, loading, checks and autogen.
//!
//! Nothing here evaluates a policy.

pub mod classic;
mod common;
mod decode;
mod invalid;
mod kind;

pub use common::{
    AuditAnnotation, CelValidation, CelVariable, FailurePolicy, LabelOperator, LabelRequirement,
    LabelSelector, MatchCondition, Metadata, Operation, StringMap,
};
pub use decode::decode;
pub use invalid::{FieldPath, Invalid, Locate, nearest};
pub use kind::KindSelector;
