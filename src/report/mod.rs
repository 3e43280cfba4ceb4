//! What a policy report says, in one model for the command line and the cluster.

mod api;
mod finding;
mod mutated;
mod summary;

pub use api::ReportApi;
pub use finding::{Finding, Process, ReportTime, RuleKey, rule_key};
pub use mutated::{mutated_fields, with_inputs};
pub use summary::{ResultKind, Summary};
