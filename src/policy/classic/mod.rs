//! ClusterPolicy, Policy and PolicyException of the `kyverno.io` group.
//!
//! As in Go, a string that was left out is empty. A flag whose default is `true` is an `Option`
//! with a method of the same name that applies the default.

mod autogen;
pub(super) mod check;
mod conditions;
mod context;
mod exception;
mod generate;
mod images;
mod matching;
mod mutate;
mod policy;
mod spec;
mod validate;

pub use autogen::{AUTOGEN_ANNOTATION, is_pod_controller};
pub use conditions::*;
pub use context::*;
pub use exception::*;
pub use generate::*;
pub use images::*;
pub use matching::*;
pub use mutate::*;
pub use policy::*;
pub use spec::*;
pub use validate::*;
