//! What one leader records of its background work, for the next leader and for whoever writes policies' status.
//!
//! Each policy has a ConfigMap of its own, so no object grows with the number of policies.

mod checkpoint;
mod readiness;
mod store;

pub use checkpoint::{
    BOOKKEEPING, Cause, Checkpoint, FailingJob, RuleId, TriggerRef, Watermark, config_maps,
};
pub use readiness::{Readiness, RuleReadiness};
pub use store::CheckpointStore;
