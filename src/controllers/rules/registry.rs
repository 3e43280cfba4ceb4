//! The rules that one controller runs, kept in step with the cluster's policies, and what is recorded of each.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::active::ActiveRule;
use super::exclusions::WebhookExclusions;
use super::job::{Failure, JobKey, RuleInForce};
use super::state::RuleState;
use crate::cluster::Installation;
use crate::cluster::catalog::Catalog;
use crate::cluster::checkpoints::{Checkpoint, CheckpointStore, RuleId};
use crate::engine::{CompiledPolicy, Snapshot};
use crate::kube::{Attempt, Discovery};

/// How far a watermark may trail the work that is done. After a crash, that much may be done twice.
const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(2);

pub struct Rules {
    /// Whether these are the generate rules or the mutate-existing ones.
    generates: bool,
    took_over_at: Option<Timestamp>,
    store: Arc<CheckpointStore>,
    registry: Mutex<Registry>,
    pub(super) access_check_is_due: Notify,
}

#[derive(Default)]
struct Registry {
    snapshot: Arc<Snapshot>,
    exclusions: Arc<WebhookExclusions>,
    discovery: Arc<Discovery>,
    /// Each with its rules, by its address. It spares an update the policies that have not changed.
    policies: foldhash::HashMap<usize, (Arc<CompiledPolicy>, Vec<Arc<RuleId>>)>,
    active: HashMap<Arc<RuleId>, RuleState>,
    /// Rules that are not in force: their policy is invalid for now, or they are gone and their objects are not.
    dormant: HashMap<Arc<RuleId>, Checkpoint>,
    /// The uids of the policies that do not compile. A rule that is missing from one has not been removed.
    invalid: HashSet<String>,
    /// The rules whose watermarks may have moved.
    moved: HashSet<Arc<RuleId>>,
}

/// What a new catalog has changed.
#[derive(Default)]
pub struct Update {
    /// New and changed rules, each with whether its policy was edited.
    pub changed: Vec<(Arc<ActiveRule>, bool)>,
    /// Those of them that were not in force before.
    pub started: Vec<Arc<RuleId>>,
    /// Rules that were in force and are no longer.
    pub stopped: Vec<Arc<RuleId>>,
    /// Rules that are gone, and whose generated objects may have to go too.
    pub removed: Vec<Arc<RuleId>>,
}

impl Rules {
    pub fn new(
        generates: bool,
        store: Arc<CheckpointStore>,
        checkpoints: &[Checkpoint],
        took_over_at: Option<Timestamp>,
    ) -> Self {
        let own = checkpoints.iter().filter(|checkpoint| checkpoint.id.generates == generates);
        let dormant = own.map(|checkpoint| (Arc::new(checkpoint.id.clone()), checkpoint.clone())).collect();
        let registry = Mutex::new(Registry { dormant, ..Registry::default() });
        Self { generates, took_over_at, store, registry, access_check_is_due: Notify::new() }
    }

    pub(super) fn update(
        &self,
        catalog: &Catalog,
        discovery: Arc<Discovery>,
        installation: &Installation,
    ) -> Update {
        let (registry, mut update) = (&mut *self.registry.lock(), Update::default());
        let is_rediscovered = !Arc::ptr_eq(&registry.discovery, &discovery);
        registry.snapshot = Arc::clone(&catalog.engine);
        registry.exclusions = Arc::new(WebhookExclusions::new(&catalog.webhook_settings, installation));
        registry.discovery = Arc::clone(&discovery);
        let (mut before, mut outdated, mut invalid) =
            (std::mem::take(&mut registry.policies), Vec::new(), HashSet::new());
        registry.policies.reserve(before.len());
        for entry in &catalog.entries {
            invalid.extend(entry.fault.is_some().then(|| entry.uid().to_owned()));
            let Some(policy) = entry.policy() else { continue };
            match before.remove_entry(&Arc::as_ptr(policy).addr()) {
                Some((address, known)) if !is_rediscovered => {
                    registry.policies.insert(address, known);
                    continue;
                }
                known => outdated.extend(known.into_iter().flat_map(|(_, (_, ids))| ids)),
            }
            let mut ids = Vec::new();
            for rule in ActiveRule::all_of(policy, &entry.object, &discovery)
                .filter(|it| it.id.generates == self.generates)
            {
                let (id, rule) = (Arc::clone(&rule.id), Arc::new(rule));
                let state = registry.active.entry(Arc::clone(&id)).or_insert_with(|| {
                    update.started.push(Arc::clone(&id));
                    RuleState::resuming(Arc::clone(&rule), registry.dormant.remove(&id).unwrap_or_default())
                });
                if state.checkpoint.uid != policy.metadata.uid {
                    self.store.remove(&state.checkpoint);
                }
                let was_edited = state.update(Arc::clone(&rule), entry, &discovery, self.took_over_at);
                self.store.put(state.current_checkpoint());
                update.changed.push((rule, was_edited));
                ids.push(id);
            }
            registry.policies.insert(Arc::as_ptr(policy).addr(), (Arc::clone(policy), ids));
        }
        let renewed: HashSet<_> = update.changed.iter().map(|(rule, _)| &rule.id).collect();
        outdated.extend(before.into_values().flat_map(|(_, ids)| ids));
        for id in outdated.into_iter().filter(|id| !renewed.contains(id)) {
            registry
                .dormant
                .extend(registry.active.remove(&id).map(|state| (Arc::clone(&id), state.checkpoint)));
            update.stopped.push(id);
        }
        registry.dormant.retain(|id, checkpoint| match &checkpoint.owns {
            _ if invalid.contains(checkpoint.uid.as_str()) => true,
            Some(_) => {
                update.removed.push(Arc::clone(id));
                true
            }
            None => {
                self.store.remove(checkpoint);
                false
            }
        });
        registry.invalid = invalid;
        self.access_check_is_due.notify_one();
        update
    }

    /// Whether the cluster's policies have been read.
    pub fn are_loaded(&self) -> bool {
        !self.registry.lock().discovery.resources.is_empty()
    }

    pub fn get(&self, id: &RuleId) -> Option<RuleInForce> {
        let registry = self.registry.lock();
        let (snapshot, exclusions) = (Arc::clone(&registry.snapshot), Arc::clone(&registry.exclusions));
        Some(RuleInForce { active: Arc::clone(&registry.active.get(id)?.rule), snapshot, exclusions })
    }

    /// Runs `change`, which may move the rule's watermarks. They are recorded a little later.
    pub(super) fn with<T>(&self, id: &Arc<RuleId>, change: impl FnOnce(&mut RuleState) -> T) -> Option<T> {
        let registry = &mut *self.registry.lock();
        let answer = change(registry.active.get_mut(id)?);
        registry.moved.insert(Arc::clone(id));
        Some(answer)
    }

    /// Runs `change`, which may alter the policy's status, and so is recorded at once.
    pub(super) fn record(&self, id: &RuleId, change: impl FnOnce(&mut RuleState)) {
        if let Some(state) = self.registry.lock().active.get_mut(id) {
            change(state);
            self.store.put(state.current_checkpoint());
        }
    }

    pub(super) fn select<T>(&self, pick: impl FnMut(&RuleState) -> Option<T>) -> Vec<T> {
        self.registry.lock().active.values().filter_map(pick).collect()
    }

    /// Never returns.
    pub(super) async fn record_watermarks(&self) {
        loop {
            tokio::time::sleep(CHECKPOINT_INTERVAL).await;
            let moved = std::mem::take(&mut self.registry.lock().moved);
            moved.iter().for_each(|id| self.record(id, |_| {}));
        }
    }

    /// A job that keeps being blocked makes its policy unready, until that same job is no longer blocked.
    pub fn note_outcome(&self, key: &JobKey, attempt: Attempt, outcome: &Result<(), Failure>) {
        let problem = match outcome {
            Err(Failure::NotYet) => return,
            Err(Failure::Blocked(_)) if !attempt.is_persistent() => return,
            Err(Failure::Blocked(error)) => Some(error.clone()),
            Ok(()) | Err(Failure::Unavailable(_)) => None,
        };
        if self.with(&key.rule, |state| state.set_blocked(&key.trigger, problem)) == Some(true) {
            self.record(&key.rule, |_| {});
        }
    }

    /// The API version and plural of what the rule generates and keeps in step, whether or not it is in force.
    pub fn generated_kinds(&self, id: &RuleId) -> Vec<(String, String)> {
        let registry = self.registry.lock();
        let checkpoint = registry.active.get(id).map(|state| &state.checkpoint).or(registry.dormant.get(id));
        checkpoint.into_iter().flat_map(|it| it.generated.iter().cloned()).collect()
    }

    /// Adds a kind that only an evaluation could tell, since a variable hides it.
    pub fn add_generated_kind(&self, id: &RuleId, kind: (String, String)) {
        self.record(id, |state| {
            state.checkpoint.generated.insert(kind);
            state.missing_permissions = None;
        });
        self.access_check_is_due.notify_one();
    }

    /// The same for all rules.
    pub fn all_generated_kinds(&self) -> HashSet<(String, String)> {
        let registry = self.registry.lock();
        let checkpoints =
            registry.active.values().map(|state| &state.checkpoint).chain(registry.dormant.values());
        checkpoints.flat_map(|it| it.generated.iter().cloned()).collect()
    }

    /// The rules that are not in force, and whose generated objects may have to go.
    pub fn removed(&self) -> Vec<Arc<RuleId>> {
        let Registry { dormant, invalid, .. } = &*self.registry.lock();
        let removed = dormant.iter().filter(|(_, it)| it.owns.is_some() && !invalid.contains(&it.uid));
        removed.map(|(id, _)| Arc::clone(id)).collect()
    }

    pub fn dormant(&self, id: &RuleId) -> Option<Checkpoint> {
        self.registry.lock().dormant.get(id).cloned()
    }

    /// Drops the record of a rule that is gone, once nothing is left to do for it.
    pub fn forget(&self, id: &RuleId) {
        self.registry.lock().dormant.remove(id).inspect(|checkpoint| self.store.remove(checkpoint));
    }
}
