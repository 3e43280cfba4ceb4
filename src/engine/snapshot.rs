//! An immutable set of compiled policies. A change makes a new snapshot that shares the unchanged ones.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;

use super::entry::Entry;
use super::exception::Exceptions;
use super::gatekeeper::Parts;
use super::index::{Index, IndexKey, Slot};
use super::shared_patterns::SharedPatterns;
use super::{CompiledException, CompiledPolicy, Gvk, Phase, Reaction, Request, Rule, Settings, Subject};
use crate::expr::Runtime;
use crate::text::plural;

/// How many different matchers a rule's is compared with, to find one that is like it.
const RECENT_MATCHERS: usize = 24;

#[derive(Default)]
pub struct Snapshot {
    policies: Vec<Arc<CompiledPolicy>>,
    pub(super) entries: Vec<Entry>,
    pub(super) exceptions: Exceptions,
    pub(super) gatekeeper: Parts,
    pub(super) shared_patterns: SharedPatterns,
    indexes: HashMap<Phase, Index>,
    /// By their usual resource name, since the request for a subresource does not name its parent's kind.
    parent_kinds: HashMap<String, Box<str>>,
    settings: Settings,
    /// Whether any rule needs requests to be passed to the leader.
    pub(super) hands_over: bool,
}

impl Snapshot {
    pub fn new(
        mut policies: Vec<Arc<CompiledPolicy>>,
        exceptions: Vec<Arc<CompiledException>>,
        settings: Settings,
    ) -> Self {
        policies.sort_by(|left, right| left.order().cmp(&right.order()));
        let exceptions = Exceptions::new(exceptions, &settings);
        let exceptions_by_policy = exceptions.by_policy();
        let mut snapshot = Self { settings, ..Self::default() };
        let mut filed: HashMap<Phase, Vec<_>> = HashMap::default();
        let mut recent = VecDeque::new();
        let pinning = policies.iter().filter(|policy| policy.rules.iter().any(Rule::pins_images));
        for (policy, pins) in policies.iter().map(|it| (it, false)).chain(pinning.map(|it| (it, true))) {
            let exceptions = exceptions_by_policy.get(policy.exception_key()).map_or(&[][..], Vec::as_slice);
            for (position, rule) in policy.rules.iter().enumerate().filter(|(_, it)| it.pins_images() == pins)
            {
                let slot = snapshot.entries.len() as Slot;
                let keys = rule
                    .matcher
                    .index_keys
                    .iter()
                    .map(|key| (key.confined_to(policy.namespace()).hash(), slot));
                let digest = keys.clone().fold(0, |digest, (key, _)| key.wrapping_add(digest));
                filed.entry(rule.phase).or_default().extend(keys);
                snapshot
                    .parent_kinds
                    .extend(rule.matcher.parent_kinds.iter().map(|kind| (plural(kind), kind.clone())));
                let naming = exceptions.iter().filter(|(_, exception)| exception.names(policy, rule));
                let exceptions = naming.map(|&(position, _)| position).collect();
                let likeness = Exemplar { slot, digest, policy, rule }.likeness(&mut recent);
                let policy = policy.clone();
                snapshot.entries.push(Entry { policy, rule: position, likeness, exceptions, place: None });
            }
        }
        snapshot.shared_patterns = SharedPatterns::gather(&mut snapshot.entries);
        let indexes = filed.into_iter().map(|(phase, filed)| (phase, Index::new(filed))).collect();
        let hands_over =
            snapshot.rules().any(|(_, rule)| rule.reaction().is_some_and(Reaction::takes_requests));
        Self { policies, exceptions, indexes, hands_over, ..snapshot }
    }

    /// In the order of evaluation.
    pub fn policies(&self) -> &[Arc<CompiledPolicy>] {
        &self.policies
    }

    pub fn contains(&self, policy: &CompiledPolicy) -> bool {
        let from = self.policies.partition_point(|it| it.order() < policy.order());
        let namesakes = self.policies.iter().skip(from).take_while(|it| it.order() == policy.order());
        namesakes.into_iter().any(|it| std::ptr::eq(&**it, policy))
    }

    /// Every rule, in the order that [`RuleResult::slot`](super::RuleResult::slot) counts them.
    pub fn rules(&self) -> impl Iterator<Item = (&CompiledPolicy, &Rule)> {
        self.entries.iter().filter_map(|entry| Some((&*entry.policy, entry.rule()?)))
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The first moment after `since` at which an exception stops counting, and so verdicts may change.
    pub fn next_expiry(&self, since: Timestamp) -> Option<Timestamp> {
        self.exceptions.expiries().filter(|&expiry| expiry > since).min()
    }

    /// The rules that the index offers for a request, before any of them is matched.
    pub fn candidates<'a>(
        &'a self,
        phase: Phase,
        subject: &Subject<'_>,
        rt: &Runtime<'a>,
    ) -> impl Iterator<Item = &'a Rule> + use<'a> {
        self.slots(phase, subject, rt).iter().filter_map(|&slot| self.entries.get(slot as usize)?.rule())
    }

    pub(super) fn slots<'a>(&'a self, phase: Phase, subject: &Subject<'_>, rt: &Runtime<'a>) -> &'a [Slot] {
        let index = self.indexes.get(&phase);
        index.map_or(&[], |index| index.find(IndexKey::offered_by(subject), rt.arena()))
    }

    /// The kind that policies name for this request: for `deployments/scale`, Deployment.
    pub fn named_kind<'a>(&'a self, request: &Request<'a>) -> Gvk<'a> {
        let resource = request.resource;
        if request.subresource.is_empty() {
            return request.kind;
        }
        let served = self.settings.kinds.get(resource.resource).map(String::as_str);
        let named = || self.parent_kinds.get(resource.resource).map(|kind| &**kind);
        let kind = served.or_else(named).unwrap_or(request.kind.kind);
        Gvk { group: resource.group, version: resource.version, kind }
    }
}

/// The first of some rules that match alike.
#[derive(Clone, Copy)]
struct Exemplar<'p> {
    slot: Slot,
    /// Of its keys in the index, so that most others are told from it without reading it.
    digest: u64,
    policy: &'p CompiledPolicy,
    rule: &'p Rule,
}

impl<'p> Exemplar<'p> {
    /// The slot of an earlier rule that matches as this one does, or else its own. `recent` has the latest used last.
    fn likeness(self, recent: &mut VecDeque<Self>) -> Slot {
        let is_like = |other: &Self| {
            other.digest == self.digest
                && other.policy.namespace() == self.policy.namespace()
                && other.rule.matcher.is_like(&self.rule.matcher)
        };
        let first =
            recent.iter().rposition(is_like).and_then(|position| recent.remove(position)).unwrap_or(self);
        if recent.len() == RECENT_MATCHERS {
            recent.pop_front();
        }
        recent.push_back(first);
        first.slot
    }
}
