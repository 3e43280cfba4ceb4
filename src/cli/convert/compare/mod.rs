//! Runs a classic policy and its conversion on the same requests, and finds where they differ.

mod case;
mod derive;
mod effects;
mod shrink;
mod sketch;

use std::collections::HashMap;

pub use self::case::{Base, Case, bindings_for};
pub use self::effects::{Effects, Judged};
pub use self::sketch::completed;
use super::clues::Clues;
use super::kinds::Kinds;
use crate::engine::{Settings, Snapshot};
use crate::lookups::offline::KnownKinds;
use crate::policy::{Definition, Diagnostics, Loaded, PolicySet};

/// Where a request comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Evidence {
    Tests,
    Recordings,
    Cluster,
    Derived,
}

pub struct Difference {
    pub evidence: Evidence,
    pub case: Case,
    pub classic: Judged,
    pub converted: Judged,
}

/// Both forms of one policy, and what has been found of them so far.
pub struct Comparison {
    classic: Snapshot,
    converted: Snapshot,
    /// The position of the written rule behind each classic rule, and behind each converted policy, by name.
    pub classic_rules: HashMap<String, usize>,
    converted_rules: HashMap<String, usize>,
    kinds: KnownKinds,
    /// By [`Evidence`], the requests that either form had a result for.
    pub counts: [usize; 4],
    pub difference: Option<Difference>,
}

impl Comparison {
    /// `classic` is a policy and then its exceptions. Without `converted_rules`, only the verdict of all rules together
    /// is compared.
    pub fn new(
        classic: Vec<Loaded>,
        converted: &PolicySet,
        converted_rules: HashMap<String, usize>,
        known: &Kinds,
        clues: &Clues,
    ) -> Result<Self, Diagnostics> {
        let position = |source| if converted_rules.is_empty() { 0 } else { source };
        let classic_rules = match classic.first().map(|it| &it.definition) {
            Some(Definition::Policy(policy)) => {
                policy.rules().map(|it| (it.rule.name.clone(), position(it.source))).collect()
            }
            _ => HashMap::new(),
        };
        let mut kinds = known.known.clone();
        for kind in clues.lookups.iter().filter(|it| it.namespaced.is_none()) {
            let spec = serde_json::json!({"group": kind.selector.group, "names": {"kind": kind.name(), "plural": kind.plural}});
            kinds.learn_from(&serde_json::json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "spec": spec}));
        }
        Ok(Self {
            classic: Snapshot::compile(
                &PolicySet { items: classic, others: Vec::new() },
                Settings::default(),
            )?,
            converted: Snapshot::compile(converted, Settings::default())?,
            classic_rules,
            converted_rules,
            kinds,
            counts: [0; 4],
            difference: None,
        })
    }

    /// What the classic and the converted form make of `case`.
    pub fn judge(&self, case: &Case) -> [Judged; 2] {
        let world = case.world(&self.kinds);
        let classic = case.judged_by(&self.classic, &world, &|_, rule| self.classic_rules.get(rule).copied());
        let reacts = self.classic.rules().any(|(_, rule)| rule.reaction().is_some_and(|it| it.on_delete));
        let converted =
            case.judged_by(&self.converted, &world, &|policy, _| self.converted_rules.get(policy).copied());
        // The engine would run these rules on a deletion, but no webhook sends them one.
        let is_sent = reacts || case.request["operation"] != "DELETE";
        [classic, converted].map(|it| if is_sent { it } else { it.without_changes() })
    }

    /// Keeps the first difference, made as small as it can be. Gives what the classic form did.
    pub fn check(&mut self, case: &Case, evidence: Evidence, known: &Kinds) -> Judged {
        let [classic, converted] = self.judge(case);
        if let Some(count) = self.counts.get_mut(evidence as usize) {
            *count += usize::from(!classic.results.is_empty() || converted.effects != Effects::default());
        }
        if classic.effects != converted.effects && self.difference.is_none() {
            let case = shrink::smallest(
                case,
                known,
                &|case| matches!(&self.judge(case), [one, other] if one.effects != other.effects),
            );
            let [classic, converted] = self.judge(&case);
            self.difference = Some(Difference { evidence, case, classic, converted });
        }
        classic
    }
}
