//! Turns the watched objects into the catalog's entries, and compiles only those that changed.

use std::collections::HashMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::{Follower, Watched};
use crate::cluster::catalog::Entry;
use crate::cluster::defaults::CrdDefaults;
use crate::cluster::gatekeeper;
use crate::cluster::kinds::CONSTRAINT;
use crate::kube::{key_of, uid_of};

impl Follower<'_> {
    /// Also returns whether any definition came, changed or went. With `retries`, broken ones are compiled again.
    pub(super) fn entries(
        &self,
        rediscovered: bool,
        retries: bool,
        defaults: &CrdDefaults<'_>,
    ) -> (Vec<Entry>, bool) {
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
}
