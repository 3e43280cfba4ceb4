//! The cleanup policies in force, and what each decides about an object.

use std::collections::HashMap;
use std::sync::Arc;

use crate::cluster::catalog::{Catalog, Entry};
use crate::cluster::events::Reference;
use crate::controllers::Background;
use crate::controllers::existing::{Judge, listable};
use crate::engine::{CleanupRule, CompiledPolicy, Phase, Policies, Selection, Status, Subject};
use crate::expr::{Budget, Halt};
use crate::kube::{Discovery, Resource, ResourceAttributes, is_terminating};
use crate::policy::Definition;
use crate::policy::cleanup::Policy;
use crate::value::Value;

/// The cleanup policies of one catalog.
#[derive(Default)]
pub struct CleanupPolicies {
    pub catalog: Arc<Catalog>,
    /// Their positions among the catalog's entries, by uid.
    positions: HashMap<Arc<str>, usize>,
}

#[derive(Clone, Copy)]
pub struct ActivePolicy<'c> {
    catalog: &'c Catalog,
    pub entry: &'c Entry,
    pub written: &'c Policy,
    pub compiled: &'c CompiledPolicy,
}

#[derive(Default)]
pub enum Decision {
    #[default]
    Keep,
    Delete,
    /// The policy could not be evaluated, so the object is kept.
    Undecided(String),
}

impl CleanupPolicies {
    pub fn of(catalog: Arc<Catalog>) -> Self {
        let entries = catalog.entries.iter().enumerate();
        let cleaning = entries.filter(|(_, entry)| ActivePolicy::of(&catalog, entry).is_some());
        Self {
            positions: cleaning.map(|(position, entry)| (entry.uid().into(), position)).collect(),
            catalog,
        }
    }

    pub fn get(&self, uid: &str) -> Option<ActivePolicy<'_>> {
        ActivePolicy::of(&self.catalog, self.catalog.entries.get(*self.positions.get(uid)?)?)
    }

    /// The uids of the policies that are new or have been edited since `older`.
    pub fn changed_since<'s>(&'s self, older: &'s Self) -> impl Iterator<Item = &'s Arc<str>> {
        let content =
            |policies: &Self, uid: &str| policies.get(uid).map(|it| Arc::as_ptr(&it.entry.content).addr());
        self.positions.keys().filter(move |uid| content(self, uid) != content(older, uid))
    }
}

impl<'c> ActivePolicy<'c> {
    fn of(catalog: &'c Catalog, entry: &'c Entry) -> Option<Self> {
        let Definition::Cleanup(written) = entry.definition()? else { return None };
        Some(Self { catalog, entry, written, compiled: entry.policy()? })
    }

    /// It leaves out the API version, so that a job stays the same when the policy is read in another.
    pub fn reference(self) -> Arc<Reference> {
        Arc::new(Reference { api_version: String::new(), ..Reference::to_object(self.entry.object.value()) })
    }

    pub fn decide(
        self,
        background: &Background,
        resource: &Resource,
        object: Value<'_>,
        budget: Budget,
    ) -> Result<Decision, Halt> {
        // What usher generates or reports would only come back.
        let is_own = object.at(&["metadata", "labels", "app.kubernetes.io/managed-by"]).text() == "kyverno";
        if is_own || is_terminating(object) {
            return Ok(Decision::Keep);
        }
        let selection = Selection { policies: Policies::Only(self.compiled), ..Phase::Delete.into() };
        let judge = Judge { snapshot: &self.catalog.engine, lookup: &*background.live, resource };
        judge.judge(object, budget, |snapshot, request, rt| {
            if snapshot.settings().filter_for(&Subject::new(request, request.kind)).is_some() {
                return Ok(Decision::Keep);
            }
            Ok(match snapshot.evaluate(selection, request, rt)?.results {
                [result] if result.status == Status::Pass => Decision::Delete,
                [result] if result.status == Status::Error => Decision::Undecided(result.message.into()),
                _ => Decision::Keep,
            })
        })
    }
}

/// What a policy may delete.
pub fn resources_of(policy: &Policy, discovery: &Discovery) -> Vec<Resource> {
    let mut resources = listable(&CleanupRule::kinds(policy), discovery);
    resources.retain(|it| it.allows("delete") && (it.namespaced || policy.metadata.namespace.is_empty()));
    resources
}

/// The permissions that this takes.
pub fn needed(policy: &Policy, discovery: &Discovery) -> Vec<ResourceAttributes> {
    let namespace = &policy.metadata.namespace;
    let needed = |it| ["list", "get", "delete"].map(|verb| ResourceAttributes::new(verb, &it, namespace));
    resources_of(policy, discovery).into_iter().flat_map(needed).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::controllers::existing::load_entry;

    #[test]
    fn only_a_new_or_edited_policy_counts_as_changed() {
        let entry = |uid: &str| {
            let spec = json!({"schedule": "@daily", "match": {"any": [{"resources": {"kinds": ["Pod"]}}]}});
            let metadata = json!({"name": uid, "uid": uid});
            load_entry(
                &json!({"apiVersion": "kyverno.io/v2", "kind": "ClusterCleanupPolicy", "metadata": metadata, "spec": spec}),
            )
        };
        let policies = |entries| CleanupPolicies::of(Catalog { entries, ..Catalog::default() }.into());
        let kept = entry("kept");
        let before = policies(vec![kept.clone(), entry("edited")]);
        let after = policies(vec![entry("new"), entry("edited"), kept]);
        let mut changed: Vec<_> = after.changed_since(&before).map(|uid| &**uid).collect();
        changed.sort_unstable();
        assert_eq!(changed, ["edited", "new"]);
    }
}
