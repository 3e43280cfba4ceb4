//! A Kubernetes admission gateway that runs Kyverno's policies unchanged.

#[doc(hidden)]
pub mod cli;
