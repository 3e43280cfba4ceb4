//! What the leader does besides keeping the webhooks: work that follows from the cluster's state.
//!
//! All of it shares one set of [`Watches`] and one [`Queue`], which live as long as the leadership.

mod metrics;
pub mod queue;
mod react;
pub mod watches;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::sync::watch;

use self::queue::Queue;
pub use self::react::handover::Courier;
pub use self::react::ledger::Ledger;
use self::watches::Watches;
use super::catalog::Catalog;
use super::violations::Violations;
use super::{Cluster, Installation};
use crate::sources::kubernetes::{Api, Discovery, Task};
use crate::sources::live::Live;

#[derive(Clone, Debug, clap::Args)]
#[group(id = "background-args")]
#[command(next_help_heading = "Background work")]
pub struct Args {
    /// Background jobs that run at once
    #[arg(long, env = "USHER_BACKGROUND_WORKERS", value_name = "N", default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..))]
    pub background_workers: u16,

    /// Background jobs that start in a second. A job is a few requests to the API server
    #[arg(long, env = "USHER_BACKGROUND_RATE", value_name = "N", default_value_t = 100, value_parser = clap::value_parser!(u16).range(1..))]
    pub background_rate: u16,

    /// How often synchronized resources are checked although no watch showed a change
    #[arg(long, env = "USHER_RESYNC_INTERVAL", value_name = "SECONDS", default_value_t = 3600, value_parser = clap::value_parser!(u32).range(1..))]
    pub resync_interval: u32,
}

/// What every kind of background work has at hand.
pub struct Background {
    pub api: Api,
    pub installation: Installation,
    pub live: Arc<Live>,
    pub violations: Arc<Violations>,
    pub catalog: watch::Receiver<Arc<Catalog>>,
    pub discovery: watch::Receiver<Arc<Discovery>>,
    pub watches: Watches,
    pub queue: Arc<Queue>,
    pub resync_interval: Duration,
}

impl Background {
    fn new(cluster: &Cluster) -> Arc<Self> {
        let args = &cluster.args.background;
        // Connections of its own keep a burst of jobs from delaying the webhooks and the policies' watches.
        let api = cluster.api.separate().unwrap_or_else(|_| cluster.api.clone());
        Arc::new(Self {
            installation: cluster.installation.clone(),
            live: Arc::clone(&cluster.live),
            violations: Arc::clone(&cluster.violations),
            catalog: cluster.catalog(),
            discovery: cluster.discovery(),
            watches: Watches::new(api.clone()),
            queue: Queue::new(args.background_workers, args.background_rate),
            resync_interval: Duration::from_secs(args.resync_interval.into()),
            api,
        })
    }
}

/// Works for as long as it is polled. Each kind of work is a task of its own.
pub async fn run(cluster: &Cluster) {
    let background = Background::new(cluster);
    let _tasks = [Task::spawn(react::run(Arc::clone(&background)))];
    std::future::pending::<()>().await;
}

/// What these locks guard stays consistent at every step, so a panic elsewhere does not spoil it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
