//! What generate and mutate-existing rules have in common: they act on a trigger after it has been stored.
//!
//! [`Rules`] holds the rules in force and how far each has come. The [`TriggerHandler`] watches their triggers and
//! queues a job for each rule and trigger that may need one. A job reads the trigger again, has the engine
//! evaluate the rule, and writes what follows.

mod access;
mod active;
mod announce;
mod evaluate;
mod exclusions;
mod job;
mod progress;
mod registry;
mod state;
mod triggers;
mod writer;

pub use access::{needed, reading_triggers};
pub use active::ActiveRule;
pub use announce::Announcer;
pub use evaluate::{Evaluation, Input, OnRead, Write, evaluate};
pub use job::{Failure, HandedOver, Job, JobKey, RuleInForce, WrittenPaths};
pub use progress::{last_write, seconds};
pub use registry::{Rules, Update};
pub use triggers::TriggerHandler;
pub use writer::{FIELD_MANAGER, Writer};

/// The label under which the metrics count these rules' jobs.
pub const WORK: &str = "generate";
