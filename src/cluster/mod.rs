//! usher in a cluster. Every replica follows the policies and serves; the leader alone writes.
//!
//! Each concern is one loop that looks at the current state, acts, and waits for a change.

mod args;
pub mod background;
pub mod catalog;
mod certificates;
mod check;
pub mod config;
pub mod crds;
pub mod events;
mod follow;
mod installation;
pub mod kinds;
mod leader;
mod permissions;
mod served;
mod status;
mod violations;
pub mod webhooks;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;

pub use self::args::{Args, InstallationArgs, MatchPolicy};
use self::background::Courier;
use self::catalog::Catalog;
use self::certificates::Certificates;
pub use self::certificates::Mounted;
use self::check::Check;
use self::follow::Follower;
pub use self::installation::Installation;
use self::leader::Election;
use self::violations::Violations;
use self::webhooks::{Enforcement, Published, Reconciler};
use crate::server::{Gateway, Hooks};
use crate::sources::kubernetes::{Api, ConnectError, Discovery, Signal, Task};
use crate::sources::live::{Gate, Live};

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error("{0}")]
    Certificate(String),
}

pub struct Cluster {
    args: Args,
    api: Api,
    installation: Installation,
    live: Arc<Live>,
    election: Election,
    certificates: Certificates,
    published: Published,
    /// Raised by the Secrets, the webhook configurations and their owner.
    changed: Signal,
    discovery: watch::Sender<Arc<Discovery>>,
    catalog: watch::Sender<Arc<Catalog>>,
    violations: Arc<Violations>,
    courier: Arc<Courier>,
    _events: Task,
}

impl Cluster {
    /// Needs no answer from the API server: whatever cannot be reached yet is tried again later.
    pub async fn connect(args: Args, mounted: Option<Mounted>) -> Result<Self, StartError> {
        let (api, installation) = (args.installation.connect().await?, args.installation.installation());
        let changed = Signal::default();
        let certificates =
            Certificates::new(&api, &installation, args.webhook_url.as_ref(), mounted, &changed);
        let lease_duration = Duration::from_secs(args.lease_duration.into());
        let gate = Gate::allowing(args.allow_egress.clone());
        let (recorder, events) = events::channel();
        Ok(Self {
            certificates: certificates.map_err(StartError::Certificate)?,
            election: Election::new(api.separate()?, &installation, &installation.name, lease_duration),
            // Policies' calls can be many and slow, so they too get connections of their own.
            live: Arc::new(Live::new(api.separate()?, gate, args.max_api_call_response_length)),
            published: Published::watch(&api, &installation, &changed),
            discovery: watch::Sender::default(),
            catalog: watch::Sender::default(),
            violations: Arc::new(Violations::new(recorder)),
            courier: Arc::new(Courier::start(&api, &installation)),
            _events: Task::spawn(events::send(api.clone(), installation.name.clone(), events)),
            args,
            api,
            installation,
            changed,
        })
    }

    pub fn hooks(&self) -> Hooks {
        let exception_namespace = self.args.exception_namespace.clone();
        let check = Check { api: self.api.clone(), discovery: self.discovery(), exception_namespace };
        Hooks {
            lookup: self.live.clone(),
            observers: vec![self.violations.clone(), self.courier.clone()],
            policy_check: Some(Arc::new(check)),
        }
    }

    fn discovery(&self) -> watch::Receiver<Arc<Discovery>> {
        self.discovery.subscribe()
    }

    fn catalog(&self) -> watch::Receiver<Arc<Catalog>> {
        self.catalog.subscribe()
    }

    pub fn start(self, gateway: Arc<Gateway>) -> Running {
        let cluster = Arc::new(self);
        let [follower, elector, leader] = [(); 3].map(|()| Arc::clone(&cluster));
        // Three tasks, so that neither compiling nor writing can delay a renewal of the lease.
        let leading = vec![
            Task::spawn(async move { elector.election.run().await }),
            Task::spawn(async move { leader.election.leadership().while_leading(|| leader.lead()).await }),
        ];
        let following = Task::spawn(async move { follower.follow(&gateway).await });
        Running { cluster, leading, _following: following }
    }

    /// What every replica does.
    async fn follow(&self, gateway: &Gateway) {
        tokio::join!(
            served::follow(&self.api, &self.discovery),
            Follower::new(self, gateway).run(),
            self.certificates.serve(gateway, &self.published),
        );
    }

    /// Everything that writes to the cluster, but for events.
    async fn lead(&self) {
        let (enforced, enforcement) = watch::channel(Enforcement::default());
        tokio::join!(
            self.certificates.renew(),
            Reconciler::new(self).run(&enforced),
            status::write(self, enforcement),
            background::run(self),
        );
    }
}

/// Follows the cluster until it is dropped.
pub struct Running {
    cluster: Arc<Cluster>,
    leading: Vec<Task>,
    _following: Task,
}

impl Running {
    /// Lets another replica lead at once. This one follows the policies for as long as it drains.
    pub async fn resign(&mut self) {
        self.leading.clear();
        self.cluster.election.resign().await;
    }
}
