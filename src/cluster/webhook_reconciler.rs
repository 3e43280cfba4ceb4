//! The leader's loop that keeps the webhook configurations as the policies call for.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value as Json;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use super::webhooks::switch::{is_disabled, set_disabled};
use super::webhooks::trial::{trial_of_conditions, trial_of_settings, try_out};
use super::webhooks::{
    Builder, Configuration, KYVERNO_MANAGED_BY, Probing, Stage, Target, WebhookRequirements, shadow,
};
use crate::cluster::catalog::Catalog;
use crate::cluster::mode::Mode;
use crate::cluster::{Admission, Cluster};
use crate::kube::{ApiError, Backoff, Cached, Collection, Informer, InformerOptions, resource_version};
use crate::value::{Document, Value};

/// The least time between two repairs of one configuration, in case another controller keeps undoing them.
const REPAIR_PAUSE: Duration = Duration::from_secs(1);

/// How far the API server enforces a catalog. Status is written from this, so READY means in force.
#[derive(Clone, Default)]
pub struct Enforcement {
    pub catalog: Arc<Catalog>,
    /// Policies, by uid, whose match conditions the API server does not accept.
    pub refused: HashMap<String, String>,
    pub disabled: bool,
    /// Why the configurations could not be written.
    pub failure: Option<String>,
}

/// What the configurations are built from.
#[derive(PartialEq)]
struct Inputs {
    catalog_revision: u64,
    mode: Mode,
    bundle: String,
    owner: Option<String>,
    mutated_later: Vec<Target>,
}

/// The last write of a configuration. What it stored counts as right, however the API server normalised it.
struct Written {
    wanted: Json,
    replaced: String,
    stored: String,
    at: Instant,
}

pub struct Reconciler<'a> {
    cluster: &'a Cluster,
    admission: &'a Admission,
    owner: Informer,
    had_owner: bool,
    built: Option<(Inputs, Vec<(Configuration, Json)>)>,
    written: BTreeMap<Configuration, Written>,
    /// The API server's verdict on each fragment of a webhook that users wrote.
    verdicts: HashMap<String, Option<String>>,
    refused: HashMap<String, String>,
    /// With the CA bundle that it tries.
    probe: Option<(String, Probing)>,
    /// Whether the configurations for resources have ever been there.
    was_registered: bool,
    next_look: Option<Instant>,
}

impl<'a> Reconciler<'a> {
    pub(in crate::cluster) fn new(cluster: &'a Cluster, admission: &'a Admission) -> Self {
        let roles = Collection::new("rbac.authorization.k8s.io/v1", "clusterroles");
        let role = roles.named(&cluster.installation.name).metadata_only();
        Self {
            cluster,
            admission,
            owner: Informer::start(&cluster.api, role, InformerOptions::raising(&admission.changed)),
            had_owner: false,
            built: None,
            written: BTreeMap::new(),
            verdicts: HashMap::new(),
            refused: HashMap::new(),
            probe: None,
            was_registered: false,
            next_look: None,
        }
    }

    /// Never returns.
    pub async fn run(mut self, enforced: &watch::Sender<Enforcement>) {
        let (mut catalogs, mut bundles) = (self.cluster.catalog(), self.admission.certificates.bundle());
        let (mut changes, mut backoff) = (self.admission.changed.subscribe(), Backoff::default());
        let mut modes = self.cluster.modes.subscribe();
        loop {
            let catalog = Arc::clone(&catalogs.borrow_and_update());
            let bundle = bundles.borrow_and_update().clone();
            let outcome = self.pass(&catalog, bundle).await;
            match &outcome {
                Ok(_) => backoff.reset(),
                Err(_) => self.next_look = Some(Instant::now() + backoff.next_pause()),
            }
            let failure =
                outcome.as_ref().err().filter(|error| !error.is_conflict() && !error.is_not_found());
            if let Some(error) = failure {
                tracing::warn!(%error, "cannot write the webhook configurations");
            }
            if outcome == Ok(true) || failure.is_some() {
                let (refused, failure) = (self.refused.clone(), failure.map(ApiError::to_string));
                enforced.send_replace(Enforcement {
                    catalog,
                    refused,
                    disabled: self.is_disabled(),
                    failure,
                });
            }
            let next_look = self.next_look.take();
            tokio::select! {
                _ = catalogs.changed() => {}
                _ = bundles.changed() => {}
                _ = modes.changed() => {}
                _ = changes.changed() => {}
                () = sleep_until(next_look.unwrap_or_else(Instant::now)), if next_look.is_some() => {}
            }
        }
    }

    fn is_disabled(&self) -> bool {
        self.admission.published.all().any(|stored| is_disabled(stored.value()))
    }

    /// Returns whether the watch shows every configuration as wanted. The API server loads them from the
    /// same stream of changes, so by then they are in force.
    async fn pass(&mut self, catalog: &Catalog, bundle: Option<String>) -> Result<bool, ApiError> {
        let published = &self.admission.published;
        let Some(bundle) = bundle.filter(|_| catalog.is_current && published.is_listed()) else {
            return Ok(false);
        };
        let Some(mode) = self.cluster.modes.current() else { return Ok(false) };
        let Some(owner) = self.owner()? else { return Ok(false) };
        let bundle = if bundle.is_empty() { published.bundle() } else { bundle };
        let mutated_later = published.mutated_later();
        let inputs = Inputs { catalog_revision: catalog.revision, mode, bundle, owner, mutated_later };
        let (inputs, wanted) = match self.built.take() {
            Some(built) if built.0 == inputs => built,
            _ => self.build(catalog, &inputs).await.map(|wanted| (inputs, wanted))?,
        };
        let (mut outcome, only_probes) = (Ok(true), self.waits_to_be_reached());
        for (configuration, wanted) in
            wanted.iter().filter(|it| !only_probes || it.0 == Configuration::Verify)
        {
            let step = self.converge(*configuration, wanted.clone()).await;
            outcome = outcome.and_then(|settled| Ok(step? && settled));
        }
        if self.is_disabled() {
            self.probe = None;
        } else if outcome == Ok(true)
            && self.probe.as_ref().is_none_or(|(bundle, _)| *bundle != inputs.bundle)
        {
            let Cluster { api, installation, .. } = self.cluster;
            let probing = Probing::start(api.clone(), installation.clone(), self.admission.changed.clone());
            self.probe = Some((inputs.bundle.clone(), probing));
        }
        self.built = Some((inputs, wanted));
        outcome.map(|settled| settled && !only_probes)
    }

    /// A new installation's Service reaches its first Pod some time after that is ready. Until then a webhook that
    /// fails closed would refuse every request. A configuration that has been deleted is put back without waiting.
    fn waits_to_be_reached(&mut self) -> bool {
        let published = &self.admission.published;
        self.was_registered |= published.get(Configuration::Resources(Stage::Validate)).is_some();
        !(self.was_registered || self.cluster.args.shadow || self.is_disabled())
            && self.probe.as_ref().is_none_or(|(_, probing)| probing.is_worth_waiting_for())
    }

    /// The uid of the owning ClusterRole, if there is one. `None` while nothing should be written: once the
    /// role has gone, usher is being uninstalled and must not bring back what garbage collection removes.
    fn owner(&mut self) -> Result<Option<Option<String>>, ApiError> {
        Ok(match self.owner.cached("", &self.cluster.installation.name) {
            Cached::Object(role) => {
                self.had_owner = true;
                let metadata = role.value().field("metadata");
                metadata
                    .field("deletionTimestamp")
                    .is_null()
                    .then(|| Some(metadata.field("uid").text().into()))
            }
            Cached::Absent => (!self.had_owner).then_some(None),
            Cached::Unknown => return self.owner.health().failure.map_or(Ok(None), Err),
        })
    }

    /// What users wrote is tried on the API server first, so that one bad expression cannot hold up the rest.
    async fn build(
        &mut self,
        catalog: &Catalog,
        inputs: &Inputs,
    ) -> Result<Vec<(Configuration, Json)>, ApiError> {
        let mut known = std::mem::take(&mut self.verdicts);
        let mut all_requirements = Vec::new();
        self.refused.clear();
        for entry in &catalog.entries {
            let Some(requirements) = entry.requirements.as_deref() else { continue };
            let refusal = match requirements.match_conditions.as_slice() {
                [] => None,
                conditions => self.vet(trial_of_conditions(conditions), &mut known).await?,
            };
            // The policy stays in force on a shared webhook, where usher evaluates the conditions itself.
            all_requirements.push(match refusal {
                Some(why) => {
                    self.refused.insert(entry.uid().into(), why);
                    Cow::Owned(WebhookRequirements { match_conditions: Vec::new(), ..requirements.clone() })
                }
                None => Cow::Borrowed(requirements),
            });
        }
        let all_requirements: Vec<&WebhookRequirements> =
            all_requirements.iter().map(AsRef::as_ref).collect();
        let mut settings = catalog.webhook_settings.clone();
        if let Some(error) = self.vet(trial_of_settings(&settings), &mut known).await? {
            tracing::warn!(%error, "the ConfigMap's webhook settings are invalid; using the defaults");
            settings = settings.without_users_fragments();
        }
        let builder = Builder {
            installation: &self.cluster.installation,
            url: self.cluster.args.webhook_url.as_ref(),
            match_policy: self.cluster.args.match_policy,
            timeout_seconds: self.cluster.args.webhook_timeout.into(),
            settings: &settings,
            ca_bundle: &inputs.bundle,
            owner: inputs.owner.as_deref(),
            mutated_later: &inputs.mutated_later,
        };
        let mut built = Configuration::ALL
            .map(|configuration| (configuration, builder.build(configuration, &all_requirements)));
        for (configuration, json) in &mut built {
            shadow::adapt(inputs.mode, *configuration, builder.url, json);
        }
        Ok(built.into())
    }

    async fn vet(
        &mut self,
        trial: Json,
        known: &mut HashMap<String, Option<String>>,
    ) -> Result<Option<String>, ApiError> {
        let key = trial.to_string();
        let verdict = match known.remove(&key).or_else(|| self.verdicts.remove(&key)) {
            Some(verdict) => verdict,
            None => try_out(&self.cluster.api, &trial).await?,
        };
        self.verdicts.insert(key, verdict.clone());
        Ok(verdict)
    }

    /// Writes one configuration if it differs. Returns whether it was as wanted already.
    async fn converge(&mut self, configuration: Configuration, mut wanted: Json) -> Result<bool, ApiError> {
        let stored = self.admission.published.get(configuration);
        let stored = stored.as_deref().map(Document::value);
        if stored.map_or_else(|| self.is_disabled(), is_disabled) {
            set_disabled(&mut wanted, true);
        }
        let version = stored.map(resource_version).unwrap_or_default();
        let last = self.written.get(&configuration);
        let recent = last.filter(|last| last.at.elapsed() < REPAIR_PAUSE);
        if let Some(recent) = recent.filter(|it| it.replaced == version && it.stored != version) {
            // The watch has yet to echo the last write, so what it shows is no longer so.
            self.next_look = Some(recent.at + REPAIR_PAUSE);
            return Ok(false);
        }
        let last = last.filter(|last| last.wanted == wanted);
        if last.is_some_and(|last| last.stored == version)
            || stored.is_some_and(|stored| agrees(stored, &wanted))
        {
            return Ok(true);
        }
        if let Some(last) = last.filter(|last| last.at.elapsed() < REPAIR_PAUSE) {
            self.next_look = Some(last.at + REPAIR_PAUSE);
            return Ok(false);
        }
        let (api, collection) = (&self.cluster.api, configuration.stage().collection());
        let name = configuration.name(&self.cluster.installation);
        let answer = match stored {
            None => api.create(&collection.path(), &wanted).await?,
            Some(stored) => api.replace(&collection.object(&name), &replacement(stored, &wanted)).await?,
        };
        tracing::info!(configuration = %name, "wrote the webhook configuration");
        let stored = resource_version(answer.value()).to_owned();
        // A write that changed nothing has no echo.
        let unchanged = stored == version;
        self.written
            .insert(configuration, Written { wanted, replaced: version.into(), stored, at: Instant::now() });
        Ok(unchanged)
    }
}

/// Labels and annotations that others have added are no disagreement, but for the one by which Kyverno deletes.
fn agrees(stored: Value<'_>, wanted: &Json) -> bool {
    let wanted = Document::from_json(wanted);
    let (stored_metadata, metadata) = (stored.field("metadata"), wanted.value().field("metadata"));
    let includes =
        |map| metadata.field(map).members().all(|(key, value)| stored_metadata.at(&[map, key]) == value);
    includes("labels")
        && stored_metadata.at(&["labels", KYVERNO_MANAGED_BY]) == metadata.at(&["labels", KYVERNO_MANAGED_BY])
        && includes("annotations")
        && stored_metadata.field("ownerReferences").items() == metadata.field("ownerReferences").items()
        && stored.field("webhooks").items() == wanted.value().field("webhooks").items()
}

fn replacement(stored: Value<'_>, wanted: &Json) -> Json {
    let mut replacement = wanted.clone();
    let metadata = &mut replacement["metadata"];
    metadata["resourceVersion"] = resource_version(stored).into();
    for map in ["labels", "annotations"] {
        for (key, value) in stored.at(&["metadata", map]).members() {
            if metadata[map].get(key).is_none() && key != KYVERNO_MANAGED_BY {
                metadata[map][key] = value.to_json();
            }
        }
    }
    replacement
}
