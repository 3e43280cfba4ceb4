//! A rule as a snapshot holds it.

use std::ops::Range;
use std::sync::Arc;

use super::index::Slot;
use super::pattern::Member;
use super::{CompiledPolicy, Rule};
use crate::policy::classic::FailureAction;

/// One rule, with the exceptions that name it.
pub(super) struct Entry {
    pub policy: Arc<CompiledPolicy>,
    /// Its position in the policy.
    pub rule: usize,
    /// The same for rules that match the same requests, as the rules of a set of policies often do.
    pub likeness: Slot,
    /// Positions in the snapshot's exceptions, in ascending order.
    pub exceptions: Box<[Slot]>,
    pub place: Option<Place>,
}

impl Entry {
    #[inline]
    pub fn rule(&self) -> Option<&Rule> {
        self.policy.rules.get(self.rule)
    }
}

/// Where the patterns of a rule are among those that are checked together. It passes if one of them fits.
pub(super) struct Place {
    pub group: u32,
    pub members: Range<Member>,
    /// These are the rule's own. With thousands of rules, reading each one would be a cache miss.
    pub passed: Arc<str>,
    pub action: FailureAction,
}
