//! One request under two sets of policies.

use std::collections::BTreeSet;

use crate::cli::report::listed;
use crate::engine::{Phase, Request, RuleResult, Snapshot};
use crate::expr::{Halt, Runtime};
use crate::value::diff::{diff, write_patch};
use crate::value::{ArenaVec, Object, Value};

/// What one set of policies makes of a request.
pub struct Decision<'a> {
    mutations: &'a [RuleResult<'a>],
    /// The results of the last phase that ran, which hold any denial.
    last: &'a [RuleResult<'a>],
    object: Value<'a>,
}

/// How the new policies differ from the old on one request.
pub struct Difference<'a> {
    pub change: Change,
    /// The keys of the policies that make the difference.
    pub policies: &'a [&'a str],
    old: Decision<'a>,
    new: Decision<'a>,
}

impl<'a> Decision<'a> {
    /// A review that one webhook received goes through that phase; any other through both.
    pub fn of(
        snapshot: &'a Snapshot,
        mut request: &'a Request<'a>,
        only: Option<Phase>,
        rt: &'a Runtime<'a>,
    ) -> Result<Self, Halt> {
        let mut judgement = Self { mutations: &[], last: &[], object: request.current_object() };
        if snapshot.policies().is_empty() {
            return Ok(judgement);
        }
        if only != Some(Phase::Validate) {
            let outcome = snapshot.evaluate(Phase::Mutate.into(), request, rt)?;
            if !outcome.object.same(judgement.object) {
                let members = request.value.as_object().unwrap_or(Object::EMPTY);
                let value = members.with("object", outcome.object, rt.arena()).into();
                request = rt.arena().alloc(Request { value, object: outcome.object, ..*request });
            }
            judgement = Self { mutations: outcome.results, last: outcome.results, object: outcome.object };
        }
        if only != Some(Phase::Mutate) && !judgement.denies() {
            judgement.last = snapshot.evaluate(Phase::Validate.into(), request, rt)?.results;
        }
        Ok(judgement)
    }

    fn denials(&self) -> impl Iterator<Item = &'a RuleResult<'a>> + use<'a> {
        self.last.iter().filter(|result| result.blocks())
    }

    fn denies(&self) -> bool {
        self.denials().next().is_some()
    }

    /// Each rule that changed the object: its policy, and its patch.
    fn patches(&self, mut object: Value<'a>, rt: &Runtime<'a>) -> BTreeSet<(&'a str, String)> {
        let mut patches = BTreeSet::new();
        for result in self.mutations {
            let Some(after) = result.patched else { continue };
            let mut patch = String::new();
            // Writing to a `String` cannot fail.
            let _ = write_patch(diff(object, after, rt.arena()), &mut patch);
            patches.insert((result.policy.key.as_str(), patch));
            object = after;
        }
        patches
    }
}

impl<'a> Difference<'a> {
    pub fn between(
        old: Decision<'a>,
        new: Decision<'a>,
        request: &Request<'a>,
        rt: &Runtime<'a>,
    ) -> Option<Self> {
        let mut policies = ArenaVec::new_in(rt.arena());
        let key = |result: &'a RuleResult<'a>| result.policy.key.as_str();
        let change = match (old.denies(), new.denies()) {
            (true, true) => return None,
            (false, false) if old.object.same(new.object) || old.object == new.object => return None,
            (false, true) => {
                policies.extend(new.denials().map(key));
                Change::Denied
            }
            (true, false) => {
                policies.extend(old.denials().map(key));
                Change::Admitted
            }
            (false, false) => {
                let (before, after) = (old.patches(request.object, rt), new.patches(request.object, rt));
                policies.extend(before.symmetric_difference(&after).map(|(policy, _)| *policy));
                Change::Mutated
            }
        };
        policies.dedup();
        Some(Self { change, policies: policies.into_bump_slice(), old, new })
    }

    /// The message of `policy`, or the paths at which the objects differ. Values are left out: a report
    /// is shown more widely than a recording.
    pub fn detail(&self, policy: &str, rt: &Runtime<'a>) -> String {
        let denying = match self.change {
            Change::Denied => &self.new,
            Change::Admitted => &self.old,
            Change::Mutated => {
                let paths = diff(self.old.object, self.new.object, rt.arena()).iter().map(|it| it.path);
                return format!("it differs at {}", listed(paths));
            }
        };
        denying
            .denials()
            .find(|result| result.policy.key == policy)
            .map_or("", |result| result.message)
            .into()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Change {
    Denied,
    Admitted,
    Mutated,
}

impl Change {
    pub const ALL: [Self; 3] = [Self::Denied, Self::Admitted, Self::Mutated];
}
