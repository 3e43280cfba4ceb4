//! Holds reviews until they are confirmed, and then writes their Events and results.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use tokio::sync::OwnedSemaphorePermit;
use tokio::sync::mpsc::Receiver;
use tokio::time::sleep;

use super::confirm::{Confirmation, ExpectedWrite, History};
use crate::cluster::Cluster;
use crate::cluster::events::{self, Event, Reference};
use crate::cluster::violations::Violations;
use crate::controllers;
use crate::controllers::reports::{Store, warn_of_unreadable};
use crate::kube::{Api, ApiError, Collection, ConnectError, Lane, Queue, Retry, Task, uid_of};
use crate::report::Finding;
use crate::server::Outbox;

/// Reviews that wait to be collected, and as many objects again that wait for their turn.
pub const WAITING: usize = 2048;
const REVIEWS_PER_OBJECT: usize = 16;

/// Reviews are collected in batches, so that one seldom has to wake another thread.
const PAUSE: Duration = Duration::from_millis(500);

/// The API server has stored most objects by then, so on a quiet replica an Event follows its request at once.
const FIRST_LOOK: Duration = Duration::from_millis(15);
const SECOND_LOOK: Duration = Duration::from_secs(2);

/// A request that has had no effect by now is taken to have been refused.
const PATIENCE: SignedDuration = SignedDuration::from_secs(15);

/// How long reviews are kept while the API server is away. They take the place of newer ones meanwhile.
const PATIENCE_IN_OUTAGE: SignedDuration = SignedDuration::from_mins(5);

pub struct Review {
    pub subject: Reference,
    pub collection: Collection,
    pub write: ExpectedWrite,
    pub findings: Box<[Arc<Finding>]>,
    /// Each with its place among those that may wait.
    pub events: Vec<(Event, OwnedSemaphorePermit)>,
}

pub struct Writer {
    api: Api,
    store: Store,
    /// Confirmed Events have a queue of their own, so that made-up denials cannot crowd them out.
    confirmed_events: Outbox<Event>,
    violations: Arc<Violations>,
    lane: Lane<Arc<Address>>,
    /// The oldest review first.
    waiting: Mutex<HashMap<Arc<Address>, Vec<Review>>>,
}

/// Where an object is stored. It has no uid, since a new object gets that between two of its reviews.
#[derive(PartialEq, Eq, Hash)]
struct Address {
    collection: Collection,
    subject: Reference,
}

impl std::fmt::Display for Address {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.subject.fmt(formatter)
    }
}

impl Writer {
    pub fn start(
        cluster: &Cluster,
        args: &controllers::Args,
        reviews: Receiver<Review>,
    ) -> Result<Task, ConnectError> {
        let (api, (confirmed_events, unsent)) = (cluster.api.separate()?, events::channel());
        let sending = events::send(api.clone(), cluster.args.clone(), unsent);
        let writer = Self {
            store: Store::new(&api, &cluster.installation, &args.reports),
            confirmed_events,
            violations: Arc::clone(&cluster.violations),
            lane: Queue::new(args.background_workers, args.background_rate).lane("admission-reports"),
            waiting: Mutex::default(),
            api,
        };
        Ok(Task::spawn(async move {
            tokio::join!(
                writer.collect(reviews),
                writer.lane.run(|address, _| writer.work(address)),
                sending
            );
        }))
    }

    /// While too much waits, it leaves the reviews in the outbox, which then drops and counts.
    async fn collect(&self, mut reviews: Receiver<Review>) {
        while let Some(first) = reviews.recv().await {
            sleep(FIRST_LOOK).await;
            while self.waiting.lock().len() >= WAITING {
                sleep(PAUSE).await;
            }
            let batch = [first].into_iter().chain(std::iter::from_fn(|| reviews.try_recv().ok()));
            for review in batch.take(WAITING) {
                let subject = Reference { uid: String::new(), ..review.subject.clone() };
                let address = Arc::new(Address { collection: review.collection.clone(), subject });
                let mut waiting = self.waiting.lock();
                let of_object = waiting.entry(Arc::clone(&address)).or_default();
                of_object.push(review);
                of_object.drain(..of_object.len().saturating_sub(REVIEWS_PER_OBJECT));
                self.lane.add(address);
            }
            sleep(PAUSE).await;
        }
    }

    async fn work(&self, address: Arc<Address>) -> Result<(), Retry> {
        let mut reviews = self.waiting.lock().remove(&address).unwrap_or_default();
        if reviews.is_empty() {
            return Ok(());
        }
        let written = self.write(&address, &mut reviews).await;
        let is_outage = written.as_ref().is_err_and(ApiError::is_transient);
        let patience = if is_outage { PATIENCE_IN_OUTAGE } else { PATIENCE };
        reviews.retain(|review| Timestamp::now().duration_since(review.write.received) < patience);
        let Some(newest) = reviews.last().map(|review| review.write.received) else { return Ok(written?) };
        self.waiting.lock().entry(address).or_default().splice(..0, reviews);
        written?;
        // The longer a request has had no effect, the less likely it is to have any.
        let age = Duration::try_from(Timestamp::now().duration_since(newest)).unwrap_or_default();
        Err(Retry::After(SECOND_LOOK.max(age)))
    }

    /// Leaves in `reviews` those that are still pending, or whose results could not be written.
    async fn write(&self, address: &Address, reviews: &mut Vec<Review>) -> Result<(), ApiError> {
        let mut history = match History::read(&self.api, &address.collection, &address.subject).await {
            Ok(history) => history,
            Err(error) if error.is_transient() => return Err(error),
            Err(error) => {
                self.give_up(address, std::mem::take(reviews), &error);
                return Ok(());
            }
        };
        let uid = history.current().map(|current| uid_of(current.value()).to_owned()).unwrap_or_default();
        let subject = Reference { uid, ..address.subject.clone() };
        let (mut findings, mut confirmations) = (Vec::new(), Vec::new());
        for review in reviews.iter_mut() {
            let confirmation = review.write.check(&mut history).await?;
            if confirmation == Confirmation::Confirmed {
                findings.extend(review.findings.iter().map(|finding| Finding::clone(finding)));
                for (mut event, _) in review.events.drain(..) {
                    if event.regarding == review.subject {
                        event.regarding = subject.clone();
                    }
                    self.confirmed_events.offer(|| event);
                }
            }
            confirmations.push(confirmation);
        }
        self.store.update(&subject, &findings).await?;
        // A request that a later one has overtaken can no longer take effect.
        let overtaken = confirmations.iter().rposition(|it| *it == Confirmation::Confirmed).unwrap_or(0);
        let mut confirmations = confirmations.into_iter().enumerate();
        reviews.retain(|_| {
            confirmations.next().is_some_and(|(at, it)| at >= overtaken && it == Confirmation::Pending)
        });
        Ok(())
    }

    /// The object cannot be read, so nothing is left on it. Without the right to read it no request could be
    /// confirmed, and then its policies get their Events as they do for a denial.
    fn give_up(&self, address: &Address, reviews: Vec<Review>, error: &ApiError) {
        if !error.is_forbidden() {
            return tracing::debug!(object = %address, %error, "cannot read the object of a review");
        }
        warn_of_unreadable(&address.collection);
        for Review { subject, events, .. } in reviews {
            let on_policies =
                events.into_iter().map(|(event, _)| event).filter(|event| event.regarding != subject);
            on_policies.for_each(|event| self.violations.events.offer(|| event));
        }
    }
}
