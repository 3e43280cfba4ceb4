//! Where the rest of the program plugs into the server.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::BoxFuture;
use prometheus::IntCounter;
use tokio::sync::mpsc;

use super::metrics::OWN;
use crate::engine::{Outcome, Request};
use crate::expr::{Lookup, NoLookup};

pub struct Hooks {
    pub lookup: Arc<dyn Lookup + Send + Sync>,
    pub observers: Vec<Arc<dyn Observer>>,
    pub policy_check: Option<Arc<dyn PolicyCheck>>,
    pub courier: Option<Arc<dyn Courier>>,
}

impl Default for Hooks {
    fn default() -> Self {
        Self { lookup: Arc::new(NoLookup), observers: Vec::new(), policy_check: None, courier: None }
    }
}

/// Sees each finished review once, before it is answered. It must not wait: what takes time goes to an [`Outbox`].
pub trait Observer: Send + Sync {
    /// `elapsed` is the time since the review arrived.
    fn observe(&self, request: &Request<'_>, outcome: &Outcome<'_>, elapsed: Duration);
}

/// Stores a request for the leader. It fails with the reason why it could not.
pub type Delivery = BoxFuture<'static, Result<(), String>>;

/// Takes the admitted requests that [`Outcome::triggered`] rules need. The answer waits for the delivery, so that
/// no request takes effect without the leader being able to learn of it.
pub trait Courier: Send + Sync {
    fn hand_over(&self, request: &Request<'_>, outcome: &Outcome<'_>) -> Option<Delivery>;
}

/// The checks of a policy or an exception that need the cluster. They run after it has compiled.
pub trait PolicyCheck: Send + Sync {
    /// Takes the AdmissionRequest, and gives warnings or the reason for a denial.
    fn check(&self, request: serde_json::Value) -> BoxFuture<'_, Result<Vec<String>, String>>;

    /// `object` without the unknown fields that only hold their CRD's default. It may block until `deadline`.
    fn without_unknown_defaults(&self, object: serde_json::Value, deadline: Instant) -> serde_json::Value;
}

/// The sending end of a bounded queue. When it is full, items are dropped and counted.
pub struct Outbox<T> {
    sender: mpsc::Sender<T>,
    dropped: IntCounter,
}

impl<T> Outbox<T> {
    /// `name` is the queue's label in `usher_dropped_total`.
    pub fn new(name: &str, capacity: usize) -> (Self, mpsc::Receiver<T>) {
        let (sender, receiver) = mpsc::channel(capacity.max(1));
        (Self { sender, dropped: OWN.dropped.with_label_values(&[name]) }, receiver)
    }

    /// Makes the item only if there is room for it.
    pub fn offer(&self, item: impl FnOnce() -> T) {
        match self.sender.try_reserve() {
            Ok(room) => room.send(item()),
            Err(_) => self.count_dropped(),
        }
    }

    /// For an item that was given up on its way here.
    pub fn count_dropped(&self) {
        self.dropped.inc();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_outbox_drops_and_counts() {
        let (outbox, mut receiver) = Outbox::new("test", 1);
        outbox.offer(|| 1);
        outbox.offer(|| panic!("made without room"));
        assert_eq!((receiver.try_recv(), outbox.dropped.get()), (Ok(1), 1));
    }
}
