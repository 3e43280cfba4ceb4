//! Finds the exceptions that may apply to a request without trying the others.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;

use super::CompiledException;
use super::keys::{self, Key, Keys};
use crate::engine::index::{Index, Slot};
use crate::engine::{Settings, Subject};
use crate::expr::Runtime;
use crate::value::ArenaVec;

/// The key of exceptions that may apply to any request.
const EVERYWHERE: Key = Key { hash: 0, prefix_length: 0 };

/// All exceptions of a snapshot, in the order of their names. Rules refer to them by position.
#[derive(Default)]
pub(in crate::engine) struct Exceptions {
    all: Vec<Arc<CompiledException>>,
    index: Index,
    prefix_lengths: Box<[usize]>,
}

/// The positions of the exceptions that may apply to one request. `None` stands for all.
#[derive(Clone, Copy)]
pub(in crate::engine) struct Candidates<'a>(Option<&'a [Slot]>);

impl Exceptions {
    pub fn new(mut all: Vec<Arc<CompiledException>>, settings: &Settings) -> Self {
        all.sort_by(|left, right| left.key.cmp(&right.key));
        // The key that the fewest exceptions mention tells them apart best.
        let mut mentions = HashMap::<u64, usize>::default();
        for keys in all.iter().filter_map(|exception| exception.keys.as_ref()) {
            keys.visit(&mut |key| *mentions.entry(key.hash).or_default() += 1);
        }
        let cost = |key: &Key| mentions.get(&key.hash).copied().unwrap_or_default();
        let (mut filed, mut prefix_lengths) = (Vec::new(), BTreeSet::new());
        for (exception, slot) in all.iter().zip(0..) {
            let keys = match (exception.tenant_namespace(settings), &exception.keys) {
                (Some(namespace), _) if !namespace.is_empty() => vec![Keys::namespace(namespace)],
                (_, Some(keys)) => keys.cheapest(&cost),
                (_, None) => vec![EVERYWHERE],
            };
            prefix_lengths.extend(keys.iter().map(|key| key.prefix_length).filter(|&length| length > 0));
            filed.extend(keys.iter().map(|key| (key.hash, slot)));
        }
        Self { all, index: Index::new(filed), prefix_lengths: prefix_lengths.into_iter().collect() }
    }

    /// For each policy's key, the exceptions that name it.
    pub fn by_policy(&self) -> HashMap<&str, Vec<(Slot, &CompiledException)>> {
        let mut by_policy: HashMap<_, Vec<(Slot, _)>> = HashMap::default();
        for (exception, slot) in self.all.iter().zip(0..) {
            for key in exception.policy_keys() {
                let naming = by_policy.entry(key).or_default();
                if naming.last().is_none_or(|last| last.0 != slot) {
                    naming.push((slot, &**exception));
                }
            }
        }
        by_policy
    }

    pub fn expiries(&self) -> impl Iterator<Item = Timestamp> {
        self.all.iter().filter_map(|exception| exception.expiry)
    }

    /// A trail tells why each exception does not apply, so with one they are all tried.
    pub fn candidates<'a>(&'a self, subject: &Subject<'_>, rt: &Runtime<'a>) -> Candidates<'a> {
        let mut hashes = ArenaVec::with_capacity_in(16, rt.arena());
        hashes.push(EVERYWHERE.hash);
        let offered = keys::offered(subject, &self.prefix_lengths, |hash| hashes.push(hash));
        Candidates(offered.filter(|()| !rt.keeps_trail()).map(|()| self.index.find(hashes, rt.arena())))
    }

    /// Those of a rule's exceptions that are among `candidates`.
    pub fn to_try<'a>(
        &'a self,
        of_rule: &[Slot],
        candidates: Candidates<'_>,
        rt: &Runtime<'a>,
    ) -> &'a [&'a CompiledException] {
        let candidates = candidates.0.unwrap_or(of_rule);
        let (few, many) =
            if candidates.len() < of_rule.len() { (candidates, of_rule) } else { (of_rule, candidates) };
        let both = few.iter().filter(|slot| many.binary_search(slot).is_ok());
        let exceptions = both.filter_map(|&slot| Some(&**self.all.get(slot as usize)?));
        ArenaVec::from_iter_in(exceptions, rt.arena()).into_bump_slice()
    }
}
