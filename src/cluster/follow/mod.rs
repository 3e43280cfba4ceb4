//! Every replica's loop: watches policies and settings, compiles what changed, and hands it to the gateway.

mod entries;
mod settings;
mod watches;

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::catalog::Catalog;
use super::config::Config;
use super::defaults::CrdDefaults;
use super::kinds::{Kind, Role};
use super::{Cluster, gatekeeper};
use crate::kube::{Collection, Discovery, Informer, InformerOptions, Signal};
use crate::server::Gateway;

/// How long new policies wait for the CRDs that tell which of their unknown fields are mere defaults.
const CRD_PATIENCE: Duration = Duration::from_secs(10);

/// After a CRD could not be read, the policies that did not compile are tried again this much later.
const CRD_RETRY: Duration = Duration::from_secs(15);

struct Watched {
    kind: &'static Kind,
    plural: String,
    /// While the cluster has the kind. Discovery can flicker, so it ends no watch that still works.
    source: Option<(Collection, Informer)>,
}

struct ConfigMap {
    name: String,
    mirror: Informer,
    read_at: Option<u64>,
}

pub struct Follower<'a> {
    cluster: &'a Cluster,
    gateway: &'a Gateway,
    changed: Signal,
    watched: Vec<Watched>,
    config_maps: [ConfigMap; 2],
    config: Config,
    discovery: Arc<Discovery>,
    catalog: Arc<Catalog>,
    retry_at: Option<Instant>,
}

impl<'a> Follower<'a> {
    pub fn new(cluster: &'a Cluster, gateway: &'a Gateway) -> Self {
        let (installation, changed) = (&cluster.installation, Signal::default());
        let config_maps = [installation.name.clone(), installation.metrics_config_map()].map(|name| {
            let named = installation.collection("v1", "configmaps").named(&name);
            ConfigMap {
                name,
                mirror: Informer::start(&cluster.api, named, InformerOptions::raising(&changed)),
                read_at: None,
            }
        });
        let counts =
            |kind: &&Kind| kind.role != Role::Exception || cluster.args.exception_namespace.is_some();
        let watched = cluster.args.watched_kinds().filter(counts);
        Self {
            cluster,
            gateway,
            changed,
            watched: watched.map(|kind| Watched { kind, plural: kind.plural(), source: None }).collect(),
            config_maps,
            config: Config::default(),
            discovery: Arc::default(),
            catalog: Arc::default(),
            retry_at: None,
        }
    }

    /// Never returns.
    pub async fn run(mut self) {
        let (mut changes, mut served) = (self.changed.subscribe(), self.cluster.discovery());
        let mut last = None;
        loop {
            let discovery = Arc::clone(&served.borrow_and_update());
            self.start_watches(&discovery);
            let readiness = self.readiness(&discovery);
            if readiness.is_ok() {
                // Compiling a thousand policies must not hold up the tasks that share this thread.
                tokio::task::block_in_place(|| self.update(discovery));
            }
            if last.as_ref() != Some(&readiness) {
                match &readiness {
                    Ok(()) => {
                        tracing::info!(objects = self.catalog.entries.len(), "loaded the cluster's policies")
                    }
                    Err(why) => tracing::info!(%why, "not ready"),
                }
                self.gateway.set_readiness(readiness.clone());
                last = Some(readiness);
            }
            let retry_at = self.retry_at.filter(|_| last == Some(Ok(())));
            tokio::select! {
                () = tokio::time::sleep_until(retry_at.unwrap_or_else(Instant::now).into()), if retry_at.is_some() => {}
                _ = changes.changed() => {}
                _ = served.changed() => {}
            }
        }
    }

    /// Once all is compiled, a kind that is missing or still to be listed does not take the replica out of service.
    fn readiness(&self, discovery: &Discovery) -> Result<(), String> {
        if discovery.resources.is_empty() {
            return Err("waiting for the API server".into());
        }
        let missing = self.watched.iter().filter(|watched| watched.kind.required && watched.source.is_none());
        let missing: Vec<_> = missing.map(|watched| watched.kind.crd_name()).collect();
        if !missing.is_empty() && self.catalog.revision == 0 {
            let names = missing.join(", ");
            return Err(format!(
                "missing CRDs: {names}; install them with `usher crds | kubectl apply -f -`"
            ));
        }
        let kinds = self.mirrors().map(|(kind, mirror)| (kind.kind, mirror));
        for (kind, mirror) in kinds.chain(self.config_maps.iter().map(|map| ("ConfigMap", &map.mirror))) {
            let health = mirror.health();
            match health.failure {
                _ if health.left_out > 0 => return Err(format!("the {kind} objects do not fit in memory")),
                _ if health.listed || self.catalog.revision > 0 => {}
                Some(error) => return Err(format!("cannot list {kind} objects: {error}")),
                None => return Err("reading the cluster's policies".into()),
            }
        }
        Ok(())
    }

    fn update(&mut self, discovery: Arc<Discovery>) {
        let reconfigured = self.read_settings();
        let rediscovered =
            !Arc::ptr_eq(&discovery, &std::mem::replace(&mut self.discovery, Arc::clone(&discovery)));
        let retries = self.retry_at.take_if(|due| *due <= Instant::now()).is_some();
        let defaults = CrdDefaults::new(&*self.cluster.live, Instant::now() + CRD_PATIENCE);
        let (entries, redefined) = self.entries(rediscovered, retries, &defaults);
        if defaults.are_incomplete() {
            self.retry_at = Some(Instant::now() + CRD_RETRY);
        }
        let changed = reconfigured || rediscovered || redefined;
        // A kind that is no longer served can have no changes, so its broken watch hides nothing.
        let is_up = |(_, mirror): (_, &Informer)| {
            let health = mirror.health();
            health.failure.map_or(health.listed, |error| error.is_not_found())
        };
        let mut catalog = Catalog {
            revision: self.catalog.revision + u64::from(changed),
            is_current: self.mirrors().all(is_up),
            entries,
            webhook_settings: self.config.webhooks.clone(),
            engine: Arc::clone(&self.catalog.engine),
        };
        if changed {
            let limit = Some(self.cluster.args.max_global_context_entries).filter(|limit| *limit > 0);
            self.cluster.live.globals().set(catalog.globals(), limit.unwrap_or(usize::MAX));
            self.cluster.live.sync(gatekeeper::synced(&catalog.entries, &discovery));
            let mut settings = self.config.engine_settings(&discovery);
            settings.tenants_call_services = self.cluster.args.allow_namespaced_http;
            self.gateway.set_broken_policies(catalog.entries.iter().filter(|it| it.fault.is_some()).count());
            settings.trusted_exceptions = self.cluster.args.trusted_exceptions();
            catalog.engine = Arc::new(catalog.snapshot(settings));
            self.gateway.install(Arc::clone(&catalog.engine));
        }
        self.catalog = Arc::new(catalog);
        self.cluster.catalog.send_replace(Arc::clone(&self.catalog));
    }
}
