//! The controllers that the leader runs: work on users' objects that follows from the cluster's state.
//!
//! All of them share one set of informers and one work queue, which live as long as the leadership.

mod cleanup;
pub mod existing;
mod generate;
mod handover;
mod metrics;
mod mutate_existing;
pub mod permissions;
pub mod reports;
mod rules;
mod scan;
mod threads;

use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::watch;

use self::generate::GenerateController;
use self::handover::{HandOverCourier, Inbox};
use self::mutate_existing::MutateExistingController;
use self::reports::Reporter;
use self::rules::{Announcer, Rules, Writer};
use crate::cluster::catalog::Catalog;
use crate::cluster::checkpoints::CheckpointStore;
use crate::cluster::events::{self, Event};
use crate::cluster::violations::Violations;
use crate::cluster::{Cluster, Installation, Role};
use crate::kube::{Api, ConnectError, Discovery, Queue, SharedInformers, Task};
use crate::lookups::live::Live;
use crate::server::{Hooks, Outbox};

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

    /// Delete the objects whose label cleanup.kyverno.io/ttl has run out
    #[arg(long, env = "USHER_TTL_CLEANUP", value_name = "BOOL", default_value_t = true, action = clap::ArgAction::Set)]
    pub ttl_cleanup: bool,

    #[command(flatten)]
    pub reports: reports::Args,
}

/// What every kind of background work has at hand.
pub struct Background {
    pub api: Api,
    pub installation: Installation,
    pub live: Arc<Live>,
    pub violations: Arc<Violations>,
    /// For scans and cleanups, whose many events would crowd out those of reviews.
    pub events: Outbox<Event>,
    pub catalog: watch::Receiver<Arc<Catalog>>,
    pub discovery: watch::Receiver<Arc<Discovery>>,
    pub informers: SharedInformers,
    pub queue: Arc<Queue>,
    pub resync_interval: Duration,
    /// Kyverno has dealt with the triggers up to this time.
    pub took_over_at: Option<jiff::Timestamp>,
}

impl Background {
    fn new(cluster: &Cluster, args: &Args, events: Outbox<Event>) -> Arc<Self> {
        // Connections of its own keep a burst of jobs from delaying the webhooks and the policies' watches.
        let api = cluster.api.separate().unwrap_or_else(|_| cluster.api.clone());
        Arc::new(Self {
            installation: cluster.installation.clone(),
            live: Arc::clone(&cluster.live),
            violations: Arc::clone(&cluster.violations),
            catalog: cluster.catalog(),
            discovery: cluster.discovery(),
            informers: SharedInformers::new(api.clone()),
            queue: Queue::new(args.background_workers, args.background_rate),
            resync_interval: Duration::from_secs(args.resync_interval.into()),
            took_over_at: cluster.modes.took_over_at(),
            events,
            api,
        })
    }

    pub fn served(&self) -> Arc<Discovery> {
        Arc::clone(&self.discovery.borrow())
    }
}

/// The cluster's hooks, with the part that every replica plays in background work.
pub fn hooks(cluster: &Cluster, args: &Args) -> Result<Hooks, ConnectError> {
    let mut hooks = cluster.hooks();
    if cluster.args.shadow || cluster.args.role == Role::Background {
        return Ok(hooks);
    }
    hooks.courier =
        Some(Arc::new(HandOverCourier::new(cluster.api.separate()?, cluster.installation.clone())));
    hooks.observers.push(Arc::new(Reporter::start(cluster, args)?));
    Ok(hooks)
}

/// Each controller is a task of its own, and runs until that is dropped.
pub fn start(cluster: &Cluster, args: &Args) -> Vec<Task> {
    let runtime = if cluster.args.role == Role::Background { Handle::current() } else { threads::yielding() };
    let _within = runtime.enter();
    let (recorder, unsent) = events::channel();
    let background = Background::new(cluster, args, recorder);
    vec![
        Task::spawn(run_rules(Arc::clone(&background), args.reports.clone())),
        Task::spawn(scan::run(Arc::clone(&background), args.reports.clone())),
        Task::spawn(cleanup::run(Arc::clone(&background), args.ttl_cleanup)),
        Task::spawn(events::send(background.api.clone(), cluster.args.clone(), unsent)),
    ]
}

/// Runs the generate and mutate-existing rules from where the last leader has left them. Never returns.
async fn run_rules(background: Arc<Background>, reports: reports::Args) {
    let (store, checkpoints) = CheckpointStore::load(&background.api, &background.installation).await;
    let (store, writer) = (Arc::new(store), Arc::new(Writer::new(background.api.clone())));
    let announcer = Arc::new(Announcer::new(Arc::clone(&background), &reports));
    let [generating, mutating] = [true, false]
        .map(|generates| Rules::new(generates, Arc::clone(&store), &checkpoints, background.took_over_at));
    drop(checkpoints);
    let generate = GenerateController::new(
        Arc::clone(&background),
        generating,
        Arc::clone(&writer),
        Arc::clone(&announcer),
    );
    let mutate = MutateExistingController::new(Arc::clone(&background), mutating, writer, announcer);
    let inbox = Inbox::new(&background, &generate, &mutate);
    tokio::join!(store.run(), generate.run(), mutate.run(), inbox.run());
}
