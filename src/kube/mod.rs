//! The Kubernetes API, untyped, and the parts that controllers are made of: informers, a work queue, supervised
//! tasks, access checks and leader election.
//!
//! Objects are plain [`Document`](crate::value::Document)s. They are what the engine evaluates, they survive
//! the invalid UTF-8 that the API server can hold, and no code is generated for each kind.

mod access;
mod api;
mod depth;
mod discovery;
mod edit;
mod error;
mod informer;
mod lease;
mod metrics;
mod object;
mod outage;
mod path;
mod queue;
mod store;
mod task;
#[cfg(test)]
pub mod testing;
mod transport;
mod trust;
mod watch;

pub use access::{AccessChecker, ResourceAttributes};
pub use api::{Api, Call, ConnectError, read_limited};
pub use depth::is_whole;
pub use discovery::{Discovery, Resource};
pub use error::{ApiError, Cause, Status, causes, retry_after};
pub use informer::{Cached, Informer, InformerOptions, SharedInformers, Subscription};
pub use lease::Election;
pub use object::{
    annotation, digest, fingerprint, is_terminating, key_of, resource_version, uid_of, version_of,
};
pub use outage::Retries;
pub use path::Collection;
pub use queue::{Attempt, Lane, Priority, Queue, Retry};
pub use store::{Health, Notification, without_bookkeeping};
pub use task::{Backoff, Signal, Task};
pub use transport::proxy_for;
pub use trust::Trust;
pub use watch::{Pages, list};
