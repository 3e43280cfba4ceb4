//! What the policies in force ask of the scan: which resources to watch, and whose results are whose.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::quality::FixedState;

use super::native::NativePolicies;
use crate::cluster::catalog::Catalog;
use crate::cluster::events::Reference;
use crate::controllers::existing::listable;
use crate::controllers::reports::{Args, RuleId, is_reported, wants_reports};
use crate::engine::cel::named;
use crate::engine::generate::kinds_of;
use crate::engine::{CompiledPolicy, Phase};
use crate::expr::Kinds;
use crate::kube::{Discovery, Resource};
use crate::policy::Definition;
use crate::report::rule_key;

/// Who writes a rule's results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Author {
    /// The replica that admitted a request, or the controller that acted on it.
    Admission,
    Scan,
}

#[derive(Default)]
pub struct Coverage {
    pub catalog: Arc<Catalog>,
    pub native: Arc<NativePolicies>,
    discovery: Arc<Discovery>,
    pub scanned: Vec<Scanned>,
    /// The policies whose mutations are checked.
    pub mutating: Vec<Arc<CompiledPolicy>>,
    authors: foldhash::HashMap<RuleId, Author>,
    /// By the address of the compiled policy, so that a change works out only the policy that changed.
    by_policy: HashMap<usize, Arc<PolicyCoverage>>,
}

pub struct Scanned {
    pub resource: Resource,
    /// A digest of the addresses of the policies and exceptions that bear on it. The coverage holds them, so no
    /// address is reused while two coverages are compared.
    pub inputs: u64,
}

struct PolicyCoverage {
    authors: Vec<(RuleId, Author)>,
    resources: Vec<Resource>,
    checks_mutations: bool,
}

impl Coverage {
    /// The coverage that follows this one.
    pub fn next(
        &self,
        catalog: Arc<Catalog>,
        native: Arc<NativePolicies>,
        discovery: Arc<Discovery>,
        args: &Args,
    ) -> Self {
        let (mut next, mut exceptions) = (Self::default(), 0_u64);
        let own = catalog.entries.iter().filter_map(|entry| entry.definition().zip(entry.policy()));
        for (definition, policy) in own.chain(native.policies()).filter(|(_, policy)| wants_reports(policy)) {
            let address = Arc::as_ptr(policy).addr();
            let known = self.by_policy.get(&address).filter(|_| Arc::ptr_eq(&self.discovery, &discovery));
            let covered = known
                .cloned()
                .unwrap_or_else(|| PolicyCoverage::new(definition, policy, &discovery, args).into());
            next.add(address, &covered);
            next.mutating.extend(covered.checks_mutations.then(|| Arc::clone(policy)));
            next.by_policy.insert(address, covered);
        }
        for entry in catalog.entries.iter().filter(|it| it.definition().is_some() && it.policy().is_none()) {
            exceptions = with_input(exceptions, Arc::as_ptr(&entry.content).addr());
        }
        next.scanned.iter_mut().for_each(|scanned| scanned.inputs = scanned.inputs.wrapping_add(exceptions));
        Self { catalog, native, discovery, ..next }
    }

    /// An object has one report, so it is scanned in one version.
    fn add(&mut self, address: usize, policy: &PolicyCoverage) {
        for &(rule, author) in &policy.authors {
            let known = self.authors.entry(rule).or_insert(author);
            *known = author.max(*known);
        }
        for resource in &policy.resources {
            let is_same =
                |it: &&mut Scanned| it.resource.kind == resource.kind && it.resource.group == resource.group;
            match self.scanned.iter_mut().find(is_same) {
                Some(scanned) => scanned.inputs = with_input(scanned.inputs, address),
                None => {
                    self.scanned.push(Scanned { resource: resource.clone(), inputs: with_input(0, address) })
                }
            }
        }
    }

    /// `None` for a rule that is no longer in force.
    pub fn author(&self, rule: RuleId) -> Option<Author> {
        self.authors.get(&rule).copied()
    }

    pub fn resource_of(&self, subject: &Reference) -> Option<&Resource> {
        let group = subject.api_version.split_once('/').map_or("", |(group, _)| group);
        self.scanned.iter().map(|it| &it.resource).find(|it| it.kind == subject.kind && it.group == group)
    }

    /// Whether reports that were right under `older` may hold results that nobody looks after any more.
    pub fn has_lost_from(&self, older: &Self) -> bool {
        older.authors.iter().any(|(rule, author)| self.authors.get(rule) != Some(author))
            || older.scanned.iter().any(|old| self.scanned.iter().all(|new| new.resource != old.resource))
    }
}

fn with_input(digest: u64, address: usize) -> u64 {
    digest.wrapping_add(FixedState::default().hash_one(address))
}

impl PolicyCoverage {
    fn new(definition: &Definition, policy: &CompiledPolicy, discovery: &Discovery, args: &Args) -> Self {
        let author = |rule| if args.scans(policy, rule) { Author::Scan } else { Author::Admission };
        let reported =
            policy.rules.iter().filter(|rule| rule.phase != Phase::Delete && args.reports_on(rule));
        let scanned = || policy.rules.iter().filter(|rule| args.scans(policy, rule));
        let resources =
            if scanned().next().is_some() { resources_of(definition, discovery) } else { Vec::new() };
        Self {
            authors: reported.map(|rule| (RuleId::of(rule_key(policy, rule)), author(rule))).collect(),
            checks_mutations: scanned().any(|rule| rule.phase == Phase::Mutate),
            resources,
        }
    }
}

/// What the scan watches for a policy.
pub fn resources_of(definition: &Definition, discovery: &Discovery) -> Vec<Resource> {
    let mut resources = listable(&judged_kinds(definition), discovery);
    resources.retain(|it| it.allows("watch") && is_reported(&it.group, &it.plural));
    resources
}

fn judged_kinds(definition: &Definition) -> Vec<Kinds> {
    match definition {
        Definition::Policy(policy) => {
            let rules = policy.rules().map(|effective| effective.rule);
            let judging = rules.filter(|rule| rule.validate.is_some() || !rule.verify_images.is_empty());
            judging.flat_map(|rule| rule.match_resources.kinds()).map(kinds_of).collect()
        }
        Definition::Cel(policy) => named(&policy.constraints()).map(|(kinds, _)| kinds).collect(),
        Definition::Gatekeeper(object) => object.audited_kinds(),
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use serde_json::json;

    use super::*;
    use crate::controllers::existing::load_entry;

    #[derive(Parser)]
    struct Flags {
        #[command(flatten)]
        reports: Args,
    }

    #[test]
    fn a_new_policy_is_worked_out_alone_and_bears_only_on_its_own_resource() {
        let resource = |kind: &str| Resource {
            version: "v1".into(),
            kind: kind.into(),
            plural: crate::text::plural(kind),
            verbs: vec!["list".into(), "watch".into()],
            ..Resource::default()
        };
        let discovery = Arc::new(Discovery { resources: vec![resource("ConfigMap"), resource("Service")] });
        let entry = |name: &str, kind: &str| {
            let rule = json!({"name": "a", "match": {"resources": {"kinds": [kind]}}, "validate": {"pattern": {"a": 1}}});
            let policy = json!({"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": name}, "spec": {"rules": [rule]}});
            load_entry(&policy)
        };
        let entries = [entry("a", "ConfigMap"), entry("b", "Service"), entry("c", "Service")];
        let cover = |older: &Coverage, count: usize| {
            let catalog = Catalog { entries: entries[..count].to_vec(), ..Catalog::default() };
            older.next(catalog.into(), Arc::default(), discovery.clone(), &Flags::parse_from([""]).reports)
        };
        let before = cover(&Coverage::default(), 2);
        let after = cover(&before, 3);
        let reused =
            before.by_policy.iter().filter(|(address, it)| Arc::ptr_eq(it, &after.by_policy[address]));
        assert_eq!((reused.count(), after.by_policy.len()), (2, 3));
        assert_eq!([0, 1].map(|at| before.scanned[at].inputs == after.scanned[at].inputs), [true, false]);
        assert_eq!([after.has_lost_from(&before), before.has_lost_from(&after)], [false, true]);
    }
}
