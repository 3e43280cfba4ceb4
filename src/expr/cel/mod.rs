//! The Common Expression Language, with the libraries of Kubernetes and Kyverno.
//!
//! An [`Environment`] declares what a policy's expressions may name, and compiles them into
//! [`Program`]s. An [`Activation`] runs them for one request, asking a [`Host`] for the roots.

mod activation;
mod check;
mod compare;
mod constant;
mod entries;
mod environment;
mod error;
mod eval;
mod fields;
mod global;
mod json;
mod library;
mod node;
mod openapi;
mod reads;
mod requirement;
mod shape;
mod shared;
mod signature;
mod syntax;
mod types;
mod val;

pub use activation::{Activation, Host};
use entries::Entries;
pub use environment::{Environment, Program};
pub use error::CompileError;
pub use fields::FieldCheck;
pub use library::authorizer::{authorizer, request_resource};
pub use openapi::OpenApi;
pub(super) use reads::note_reads;
pub use shape::{Shape, UndefinedField};
pub(super) use shared::{Identity, SharedValues};
pub use types::{Kind, Type};
pub use val::{List, Map, Val};

/// Runs `step` of a recursion whose depth the data decides, on a new stack if this one runs short.
fn descend<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 2 << 20, step)
}

#[cfg(test)]
mod tests;
