//! Every replica's loop: watches policies and settings, compiles what changed, and hands it to the gateway.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::catalog::{Catalog, Entry};
use super::config::Config;
use super::defaults::CrdDefaults;
use super::kinds::{CONSTRAINT, Kind, Role};
use super::{Cluster, gatekeeper};
use crate::kube::{Collection, Discovery, Informer, InformerOptions, Signal, key_of, uid_of};
use crate::server::{Gateway, MetricsSettings};
use crate::value::{Document, Value};

const BYTES_PER_KIND: usize = 512 << 20;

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

    fn start_watches(&mut self, discovery: &Discovery) {
        if self.cluster.args.gatekeeper {
            self.add_constraint_kinds(discovery);
        }
        for Watched { kind, plural, source } in &mut self.watched {
            let is_not_found =
                |mirror: &Informer| mirror.health().failure.is_some_and(|error| error.is_not_found());
            // The objects went with their CRD, whether or not the watch saw them go.
            if discovery.versions(kind.group, plural).next().is_none()
                && source.take_if(|(_, mirror)| is_not_found(mirror)).is_some()
            {
                tracing::warn!(
                    crd = format!("{plural}.{}", kind.group),
                    "the CRD has been deleted, and its objects with it"
                );
            }
            let served =
                |version: &&str| discovery.versions(kind.group, plural).find(|it| it.version == *version);
            let Some(resource) = kind.versions.iter().find_map(served) else { continue };
            let exceptions = self.cluster.args.watched_exceptions(kind.is_cel()).filter(|name| *name != "*");
            let namespace = match kind.role {
                Role::Exception => exceptions.unwrap_or_default(),
                // Whoever may write in another namespace must not be able to exempt it.
                Role::Gatekeeper if kind.namespaced => &self.cluster.args.gatekeeper_namespace,
                _ => "",
            };
            let collection = resource.collection().within(namespace);
            // A watch moves to another version only when its own is no longer served.
            let is_sound =
                |(watched, mirror): &(Collection, Informer)| *watched == collection || !is_not_found(mirror);
            if !source.as_ref().is_some_and(is_sound) {
                let options =
                    InformerOptions { limit: BYTES_PER_KIND, ..InformerOptions::raising(&self.changed) };
                *source = Some((collection.clone(), Informer::start(&self.cluster.api, collection, options)));
            }
        }
    }

    /// Each template defines one.
    fn add_constraint_kinds(&mut self, discovery: &Discovery) {
        let is_constraint = |watched: &Watched| watched.kind.group == CONSTRAINT.group;
        self.watched.retain(|watched| !is_constraint(watched) || watched.source.is_some());
        let mut known: HashSet<_> =
            self.watched.iter().filter(|it| is_constraint(it)).map(|it| it.plural.clone()).collect();
        let served = discovery
            .resources
            .iter()
            .filter(|it| it.group == CONSTRAINT.group && known.insert(it.plural.clone()));
        self.watched.extend(served.map(|it| Watched {
            kind: &CONSTRAINT,
            plural: it.plural.clone(),
            source: None,
        }));
    }

    fn mirrors(&self) -> impl Iterator<Item = (&'static Kind, &Informer)> {
        self.watched.iter().filter_map(|watched| Some((watched.kind, &watched.source.as_ref()?.1)))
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

    /// Also returns whether any definition came, changed or went. With `retries`, broken ones are compiled again.
    fn entries(&self, rediscovered: bool, retries: bool, defaults: &CrdDefaults<'_>) -> (Vec<Entry>, bool) {
        // An unchanged object keeps its address, so a change costs the thousands of others almost nothing.
        let mut known: foldhash::HashMap<_, _> = self
            .catalog
            .entries
            .iter()
            .filter(|it| !retries || it.fault.is_none())
            .map(|it| (Arc::as_ptr(&it.object), it))
            .collect();
        let (mut entries, mut changed, mut fresh) =
            (Vec::with_capacity(known.len() + 1), Vec::new(), Vec::new());
        for Watched { kind, plural, source } in &self.watched {
            let (kind, Some((_, mirror))) = (*kind, source) else { continue };
            let is_of_kind = |entry: &&Entry| {
                let is_its_own = || entry.object.value().field("kind").text().eq_ignore_ascii_case(plural);
                std::ptr::eq(entry.kind, kind) && (kind.group != CONSTRAINT.group || is_its_own())
            };
            let of_kind = self.catalog.entries.iter().filter(is_of_kind);
            let objects = if mirror.health().listed {
                mirror.objects()
            } else {
                of_kind.map(|it| Arc::clone(&it.object)).collect()
            };
            for object in objects {
                match known.remove(&Arc::as_ptr(&object)) {
                    Some(entry) => entries.push(entry.clone()),
                    None => changed.push((kind, object)),
                }
            }
        }
        let replaced: HashMap<_, _> = known.into_values().map(|entry| (entry.uid(), entry)).collect();
        for (kind, object) in changed {
            match replaced.get(uid_of(object.value())).filter(|entry| entry.is_same_definition(&object)) {
                Some(&entry) => entries.push(Entry { object, ..entry.clone() }),
                None => fresh.push((kind, object)),
            }
        }
        let (redefined, discovery) =
            (!fresh.is_empty() || entries.len() != self.catalog.entries.len(), &*self.discovery);
        if rediscovered {
            entries = entries.into_iter().map(|entry| entry.resolved(discovery)).collect();
        }
        let ignores_failures = self.cluster.args.force_failure_policy_ignore;
        // A few policies are not worth the memory that each further thread would keep.
        let fresh: Vec<_> = fresh
            .into_par_iter()
            .with_min_len(32)
            .map(|(kind, object)| Entry::load(kind, object, discovery, defaults, ignores_failures))
            .collect();
        for entry in &fresh {
            if let Some(error) = &entry.fault {
                let (namespace, name) = key_of(entry.object.value());
                tracing::warn!(kind = entry.kind.kind, namespace, name, %error, "the policy does not compile; correct or delete it");
            }
            self.gateway.record_reload("policies", entry.fault.is_none());
        }
        entries.extend(fresh);
        if redefined && self.cluster.args.gatekeeper {
            gatekeeper::link(&mut entries, self.cluster.args.gatekeeper_webhook(), discovery);
        }
        (entries, redefined)
    }

    /// Returns whether the settings that policies run under have changed.
    fn read_settings(&mut self) -> bool {
        let namespace = &self.cluster.installation.namespace;
        let [main, metrics] = self.config_maps.each_mut().map(|map| {
            let revision = Some(map.mirror.revision());
            (std::mem::replace(&mut map.read_at, revision) != revision)
                .then(|| map.mirror.get(namespace, &map.name))
        });
        let mut problems = Vec::new();
        if let Some(map) = &metrics {
            match MetricsSettings::from_config_map(&data(map.as_deref()).to_json()) {
                Ok(settings) => self.gateway.set_metrics_settings(settings),
                Err(error) => problems.push(error.to_string()),
            }
        }
        if let Some(map) = &main {
            self.config = Config::parse(data(map.as_deref()), &mut problems);
            self.config.webhooks.excludes_bootstrap = self.cluster.args.exclude_bootstrap_resources;
            self.config.webhooks.checks_gatekeepers = self.cluster.args.gatekeeper;
            self.cluster.violations.set_success_events(self.config.success_events);
        }
        if main.is_some() || metrics.is_some() {
            problems.iter().for_each(|problem| tracing::warn!(%problem, "ignoring a setting"));
            self.gateway.record_reload("settings", problems.is_empty());
        }
        main.is_some()
    }
}

fn data(config_map: Option<&Document>) -> Value<'_> {
    config_map.map_or(Value::Null, |map| map.value().field("data"))
}
