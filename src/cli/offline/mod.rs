//! Runs policies without a cluster, for `apply` and `test`: files in, [`Evaluation`]s out.

mod cluster_files;
mod load;
mod observer;
mod packed;
mod request;
mod resources;
mod results;
mod runner;
mod values;

pub use cluster_files::drop_header;
pub use load::{Inputs, read_definitions};
pub use observer::{Evaluated, Observer};
pub use packed::Packed;
pub use resources::{Resource, Resources};
pub use results::{Evaluation, PolicyInfo, Response, RuleResult};
pub use runner::Runner;
pub use values::Values;

/// Of the files that only the command line reads: Test, Values, UserInfo and the like.
pub const API_VERSION: &str = "cli.kyverno.io/v1alpha1";
