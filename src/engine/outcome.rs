//! What the engine found, rule by rule.

use std::fmt::Write;
use std::time::Duration;

use super::{Body, CompiledException, CompiledPolicy, Effect, Phase, Rule};
use crate::expr::{Eval, Runtime};
use crate::policy::FailurePolicy;
use crate::policy::classic::FailureAction;
use crate::value::{ArenaString, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(u64)] // For the same reason as `Halt`.
pub enum Status {
    Pass,
    Fail,
    Error,
    Skip,
}

impl Status {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Error => "error",
            Self::Skip => "skip",
        }
    }

    /// A violation, or a rule that could not tell.
    #[inline]
    pub fn is_bad(self) -> bool {
        matches!(self, Self::Fail | Self::Error)
    }
}

/// What the body of a rule says.
#[derive(Clone, Copy, Debug)]
pub struct Verdict<'a> {
    pub status: Status,
    pub message: &'a str,
    /// The object as a mutation left it, if it changed.
    pub patched: Option<Value<'a>>,
}

impl<'a> Verdict<'a> {
    /// The skip of a rule from which `exceptions` exempt the request.
    pub(super) fn excepted(exceptions: &[&CompiledException], rt: &Runtime<'a>) -> Eval<'a, Self> {
        let mut message = ArenaString::from_str_in("rule is skipped due to policy exceptions", rt.arena());
        for (index, exception) in exceptions.iter().enumerate() {
            write!(message, "{} {}", if index == 0 { "" } else { "," }, exception.key)?;
        }
        Ok(Self::skip(message.into_bump_str()))
    }

    pub fn new(status: Status, message: &'a str) -> Self {
        Self { status, message, patched: None }
    }

    pub fn pass(message: &'a str) -> Self {
        Self::new(Status::Pass, message)
    }

    pub fn fail(message: &'a str) -> Self {
        Self::new(Status::Fail, message)
    }

    pub fn skip(message: &'a str) -> Self {
        Self::new(Status::Skip, message)
    }

    pub fn patched(object: Value<'a>, message: &'a str) -> Self {
        Self { patched: Some(object), ..Self::pass(message) }
    }
}

#[derive(Clone, Copy)]
pub struct RuleResult<'a> {
    pub policy: &'a CompiledPolicy,
    pub rule: &'a Rule,
    /// The rule's position in [`Snapshot::rules`](super::Snapshot::rules), to index tables by.
    pub slot: usize,
    pub status: Status,
    pub message: &'a str,
    /// For a bad status, with the overrides for the request's namespace applied.
    pub action: FailureAction,
    /// The user is told of this result although it is a skip, or because its constraint says `warn`.
    pub is_warning: bool,
    /// The object after this rule, if the rule changed it.
    pub patched: Option<Value<'a>>,
    /// What a rule of one of [`Phase::REACTING`] wants written.
    pub effects: &'a [Effect<'a>],
    /// The exceptions that matched.
    pub exceptions: &'a [&'a CompiledException],
    /// The rule's `reportProperties`, filled in; null without any. A constraint has its list of messages here.
    pub properties: Value<'a>,
    /// Measured only when the selection asks for it.
    pub duration: Option<Duration>,
}

impl<'a> RuleResult<'a> {
    /// What reports call the rule. Where it has no name, Kyverno says what decided.
    pub fn name(&self) -> &'a str {
        match self.rule.name.as_str() {
            "" if !self.exceptions.is_empty() => "exception",
            "" if self.status == Status::Error && self.rule.phase == Phase::Mutate => "evaluation",
            "" if self.rule.phase == Phase::Generate => &self.policy.metadata.name,
            name => name,
        }
    }

    /// Whether the policy asks for this result to be shown to the user.
    #[inline]
    pub fn is_announced(&self) -> bool {
        self.policy.emit_warning
            || match &self.rule.body {
                Body::Cel(rule) => rule.warns,
                Body::Constraint(_) => self.is_warning,
                _ => false,
            }
    }

    /// For a bad status: a constraint's message for each violation, or else the one message.
    pub fn violations(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let listed = self.properties.items();
        listed.iter().map(|message| message.text()).chain(listed.is_empty().then_some(self.message))
    }

    /// Whether this result alone denies the request. Audit never does, whatever goes wrong.
    #[inline]
    pub fn blocks(&self) -> bool {
        match self.status {
            Status::Pass | Status::Skip => false,
            Status::Fail => self.is_binding(),
            Status::Error => self.is_binding() && self.policy.failure_policy == FailurePolicy::Fail,
        }
    }

    /// Whether the rule is meant to change or stop requests, and not only to report on them.
    #[inline]
    pub fn is_binding(&self) -> bool {
        self.action == FailureAction::Enforce || self.rule.phase == Phase::Mutate
    }
}

#[derive(Clone, Copy)]
pub struct Outcome<'a> {
    /// In the order of evaluation: see [`CompiledPolicy::order`], then rules as written. A rule that did not match has none.
    pub results: &'a [RuleResult<'a>],
    /// The object after all mutations.
    pub object: Value<'a>,
    /// Of a validating review: the rules that the leader has to run with this request at hand.
    pub triggered: &'a [(&'a CompiledPolicy, &'a Rule)],
}

impl Outcome<'_> {
    pub fn is_allowed(&self) -> bool {
        !self.results.iter().any(RuleResult::blocks)
    }
}
