//! All that the leader knows of one rule in force.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::active::ActiveRule;
use super::progress::{Progress, last_write, seconds};
use crate::cluster::catalog::Entry;
use crate::cluster::checkpoints::{Checkpoint, RuleId, TriggerRef, Watermark};
use crate::engine::Reaction;
use crate::kube::{Discovery, version_of};

/// In characters. An API server's message can quote a whole object.
const LONGEST_PROBLEM: usize = 1024;

pub struct RuleState {
    pub rule: Arc<ActiveRule>,
    pub checkpoint: Checkpoint,
    pub progress: Progress,
    /// `None` until they have been checked.
    pub missing_permissions: Option<Vec<String>>,
    /// The error of each job that keeps being blocked.
    blocked: BTreeMap<TriggerRef, String>,
}

impl RuleState {
    pub fn resuming(rule: Arc<ActiveRule>, checkpoint: Checkpoint) -> Self {
        let progress = Progress::resuming(&checkpoint.failing);
        Self { rule, checkpoint, progress, missing_permissions: None, blocked: BTreeMap::new() }
    }

    /// Takes the rule as `entry` defines it now, and says whether the policy has been edited or replaced.
    pub fn update(
        &mut self,
        rule: Arc<ActiveRule>,
        entry: &Entry,
        discovery: &Discovery,
        took_over_at: Option<Timestamp>,
    ) -> bool {
        let (metadata, reaction, checkpoint) = (&rule.policy.metadata, &rule.reaction, &mut self.checkpoint);
        let generation = metadata.generation.unwrap_or_default();
        let is_new = checkpoint.uid != metadata.uid;
        let was_edited = is_new || checkpoint.generation != generation;
        // The watermark of a synchronized rule stands still, so without `synchronize` it would repeat old work.
        let has_changed_mode = self.rule.reaction.synchronizes != reaction.synchronizes;
        if was_edited && (is_new || reaction.covers_existing || has_changed_mode) {
            checkpoint.watermarks.clear();
            self.progress.start_over();
        }
        if was_edited {
            (checkpoint.has_started, checkpoint.problem) = (false, None);
            self.blocked.clear();
        }
        let watched: Vec<_> = rule.watched.iter().map(|resource| resource.collection().to_string()).collect();
        self.progress.follow_only(&watched);
        let inherited = took_over_at.filter(|_| is_new).and_then(|it| kyvernos_watermark(&rule, entry, it));
        if let Some(first) = inherited.or_else(|| first_watermark(reaction, entry, was_edited)) {
            for resource in watched {
                checkpoint.watermarks.entry(resource).or_insert(first);
            }
        }
        if reaction.synchronizes {
            let written = reaction.writes.iter().flat_map(|(kinds, _)| discovery.preferred(kinds));
            checkpoint.generated.extend(written.map(|it| (it.api_version(), it.plural.clone())));
        }
        checkpoint.id = RuleId::clone(&rule.id);
        checkpoint.policy = [rule.policy.api_version.clone(), entry.kind.plural(), metadata.name.clone()];
        (checkpoint.uid, checkpoint.generation) = (metadata.uid.clone(), generation);
        checkpoint.owns = reaction.owns_downstream.then(|| reaction.blueprint.clone());
        (self.rule, self.missing_permissions) = (rule, None);
        was_edited
    }

    pub fn failing_triggers(&self) -> Vec<TriggerRef> {
        self.progress.failing().into_iter().map(|job| job.trigger).collect()
    }

    /// Says whether that changes anything.
    pub fn set_blocked(&mut self, trigger: &TriggerRef, error: Option<String>) -> bool {
        match error {
            // The first error is kept, or one that names a time or a uid would rewrite the status at every attempt.
            Some(_) if self.blocked.contains_key(trigger) => false,
            Some(error) => {
                self.blocked.insert(trigger.clone(), error.chars().take(LONGEST_PROBLEM).collect()).is_none()
            }
            None => self.blocked.remove(trigger).is_some(),
        }
    }

    pub fn current_checkpoint(&mut self) -> &Checkpoint {
        // A synchronized rule checks all its triggers after a restart. Its watermark says which of them count.
        if !self.rule.reaction.synchronizes {
            self.progress.advance(&mut self.checkpoint.watermarks);
            self.checkpoint.failing = self.progress.failing();
        }
        // Until permissions have been checked, what the last leader found still stands.
        if let Some(missing) = &self.missing_permissions {
            let (id, mut watched) = (&self.rule.id, self.rule.watched.iter());
            let problem = match (missing.as_slice(), self.blocked.first_key_value()) {
                ([_, ..], _) => {
                    Some(format!("Rule {id} lacks permissions: usher may not {}", missing.join(", ")))
                }
                ([], Some((trigger, error))) => {
                    Some(format!("Rule {id} keeps failing for {trigger}: {error}"))
                }
                ([], None) => None,
            };
            let has_caught_up = watched.all(|it| self.progress.has_caught_up(&it.collection().to_string()));
            if problem.is_some() || has_caught_up {
                (self.checkpoint.has_started, self.checkpoint.problem) = (true, problem);
            }
        }
        &self.checkpoint
    }
}

/// Where Kyverno has left a rule, if it ran the rule as it is now. `generateExisting` starts from the beginning all
/// the same, since that changes nothing which is there already.
fn kyvernos_watermark(rule: &ActiveRule, entry: &Entry, took_over_at: Timestamp) -> Option<Watermark> {
    let time = took_over_at.as_second();
    let starts_over = rule.id.generates && rule.reaction.covers_existing;
    (!starts_over && last_write(entry.object.value()).time <= time).then_some(Watermark { version: 0, time })
}

/// Where a rule starts on a resource. With `None` it starts after the first list.
fn first_watermark(reaction: &Reaction, entry: &Entry, was_edited: bool) -> Option<Watermark> {
    let policy = entry.object.value();
    if reaction.covers_existing {
        Some(Watermark::default())
    } else if !was_edited {
        // The cluster has only just begun to serve the resource, so all its objects are new.
        Some(Watermark::now(0))
    } else if policy.field("status").is_null() {
        // Nobody has acted on the policy yet, so its version tells what was applied after it.
        Some(Watermark {
            version: version_of(policy)?,
            time: seconds(policy.at(&["metadata", "creationTimestamp"])),
        })
    } else {
        None
    }
}
