//! usher in a cluster. Every replica follows the policies and serves; the leader alone writes.
//!
//! Each concern is one loop that looks at the current state, acts, and waits for a change.

mod args;
mod ca_bundle;
pub mod catalog;
mod certificates;
mod check;
pub mod checkpoints;
pub mod config;
pub mod crds;
pub mod defaults;
pub mod events;
pub mod exception_use;
mod follow;
pub mod gatekeeper;
mod installation;
pub mod kinds;
pub mod mode;
mod permissions;
mod salvage;
mod served;
pub mod status;
pub mod violations;
mod webhook_reconciler;
pub mod webhooks;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::OptionFuture;
use tokio::sync::watch;

pub use self::args::{
    Args, GATEKEEPER_NAMESPACE, GATEKEEPER_OPERATIONS, InstallationArgs, MatchPolicy, Role, dns_label,
};
use self::catalog::Catalog;
use self::certificates::Certificates;
pub use self::certificates::{Mounted, is_valid_for};
use self::check::Check;
use self::follow::Follower;
pub use self::installation::Installation;
use self::mode::{Mode, Modes};
use self::violations::Violations;
use self::webhook_reconciler::{Enforcement, Reconciler};
use self::webhooks::Published;
use crate::kube::{Api, ConnectError, Discovery, Election, Signal, Task};
use crate::lookups::images::Images;
use crate::lookups::live::{Gate, Live};
use crate::server::{Gateway, Hooks};

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error("{0}")]
    Certificate(String),
    #[error("a shadow called kyverno would replace Kyverno's webhooks: give it another --name")]
    ShadowName,
    #[error("{0}")]
    Images(String),
}

pub struct Cluster {
    pub args: Args,
    pub api: Api,
    pub installation: Installation,
    pub live: Arc<Live>,
    pub modes: Modes,
    /// Whether the background scan is switched on.
    scans: bool,
    election: Election,
    /// `None` in the role background, which thus needs no right to webhooks or certificates.
    admission: Option<Admission>,
    discovery: watch::Sender<Arc<Discovery>>,
    catalog: watch::Sender<Arc<Catalog>>,
    pub violations: Arc<Violations>,
    _events: Task,
}

/// What it takes to serve reviews.
struct Admission {
    certificates: Certificates,
    published: Published,
    /// Raised by the Secrets, the webhook configurations and their owner.
    changed: Signal,
}

impl Admission {
    fn start(api: &Api, args: &Args, mounted: Option<Mounted>) -> Result<Self, StartError> {
        let (installation, changed) = (args.installation.installation(), Signal::default());
        let certificates =
            Certificates::new(api, &installation, args.webhook_url.as_ref(), mounted, &changed);
        Ok(Self {
            certificates: certificates.map_err(StartError::Certificate)?,
            published: Published::watch(api, &installation, &changed),
            changed,
        })
    }
}

impl Cluster {
    /// Needs no answer from the API server: whatever cannot be reached yet is tried again later.
    pub async fn connect(args: Args, mounted: Option<Mounted>, scans: bool) -> Result<Self, StartError> {
        if args.shadow && args.installation.name == "kyverno" {
            return Err(StartError::ShadowName);
        }
        let (api, installation) = (args.installation.connect().await?, args.installation.installation());
        let (admission, lease) = match args.role {
            Role::Background => (None, format!("{}-background", installation.name)),
            _ => (Some(Admission::start(&api, &args, mounted)?), installation.name.clone()),
        };
        let lease_duration = Duration::from_secs(args.lease_duration.into());
        let gate = Gate::allowing(args.allow_egress.clone());
        let secrets = Some((api.clone(), installation.namespace.clone()));
        let images = Images::new(&args.images, gate, secrets, true).map_err(StartError::Images)?;
        let (recorder, events) = events::channel();
        Ok(Self {
            election: Election::new(api.separate()?, &installation.namespace, &lease, lease_duration),
            // Policies' calls can be many and slow, so they too get connections of their own.
            live: Arc::new(
                Live::new(api.separate()?, args.gate_for_calls(), args.max_api_call_response_length)
                    .with_images(images),
            ),
            modes: Modes::default(),
            discovery: watch::Sender::default(),
            catalog: watch::Sender::default(),
            violations: Arc::new(Violations::new(recorder)),
            _events: Task::spawn(events::send(api.clone(), args.clone(), events)),
            scans,
            args,
            api,
            installation,
            admission,
        })
    }

    pub fn hooks(&self) -> Hooks {
        if self.args.shadow {
            return Hooks { lookup: self.live.clone(), ..Hooks::default() };
        }
        let [exception_namespace, cel_exception_namespace] =
            [false, true].map(|is_cel| self.args.watched_exceptions(is_cel).map(String::from));
        let check = Check {
            schemas: check::Schemas::default(),
            api: self.api.clone(),
            discovery: self.discovery(),
            exception_namespace,
            cel_exception_namespace,
            live: self.live.clone(),
            catalog: self.catalog(),
            gatekeeper_namespace: self.args.gatekeeper_namespace.clone(),
        };
        Hooks {
            lookup: self.live.clone(),
            observers: Vec::new(),
            policy_check: Some(Arc::new(check)),
            courier: None,
        }
    }

    pub fn discovery(&self) -> watch::Receiver<Arc<Discovery>> {
        self.discovery.subscribe()
    }

    pub fn catalog(&self) -> watch::Receiver<Arc<Catalog>> {
        self.catalog.subscribe()
    }

    /// `controllers` starts the background work of one term as the leader.
    pub fn start(
        self,
        gateway: Arc<Gateway>,
        controllers: impl Fn(&Self) -> Vec<Task> + Send + Sync + 'static,
    ) -> Running {
        let cluster = Arc::new(self);
        let [follower, elector, leader] = [(); 3].map(|()| Arc::clone(&cluster));
        // Three tasks, so that neither compiling nor writing can delay a renewal of the lease.
        let leading = vec![
            Task::spawn(async move { elector.election.run().await }),
            Task::spawn(async move {
                leader.election.leadership().while_leading(|| leader.lead(&controllers)).await
            }),
        ];
        let following = Task::spawn(async move { follower.follow(&gateway).await });
        Running { cluster, leading, _following: following }
    }

    /// What every replica does.
    async fn follow(&self, gateway: &Gateway) {
        let certificates = async {
            if let Some(admission) = &self.admission {
                let Admission { certificates, published, changed, .. } = admission;
                let routes = async {
                    let mut changes = changed.subscribe();
                    loop {
                        gateway.set_published_routes(published.routes());
                        _ = changes.changed().await;
                    }
                };
                let restoring = webhooks::restore_deleted(&self.api, &self.installation, published, changed);
                tokio::join!(biased; routes, certificates.serve(gateway, published), restoring);
            }
        };
        tokio::join!(
            served::follow(&self.api, self.args.watched_kinds().collect(), &self.discovery),
            self.modes.follow(&self.api, &self.installation, self.args.shadow),
            Follower::new(self, gateway).run(),
            self.modes.run_while(Mode::writes_status, || exception_use::record(
                &self.api,
                self.catalog(),
                self.discovery()
            )),
            certificates,
        );
    }

    /// Everything that writes to the cluster, but for what follows from a single review.
    async fn lead(&self, controllers: &impl Fn(&Self) -> Vec<Task>) {
        let webhooks = async {
            let Some(admission) = &self.admission else { return };
            let (enforced, enforcement) = watch::channel(Enforcement::default());
            let write_statuses = || async {
                let gatekeepers =
                    self.args.gatekeeper.then(|| gatekeeper::status::write(self, enforcement.clone()));
                tokio::join!(status::write(self, enforcement.clone()), OptionFuture::from(gatekeepers));
            };
            let statuses = self.modes.run_while(Mode::writes_status, write_statuses);
            tokio::join!(
                admission.certificates.renew(),
                Reconciler::new(self, admission).run(&enforced),
                statuses
            );
        };
        let run_controllers = || async {
            let _running = controllers(self);
            std::future::pending().await
        };
        let background = async {
            if self.args.role != Role::Admission {
                self.modes.run_while(Mode::runs_controllers, run_controllers).await;
            }
        };
        tokio::join!(webhooks, background);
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
