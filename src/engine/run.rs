//! Runs rules one after another on one request, and gathers their results.

use std::time::Instant;

use super::entry::{Entry, Place};
use super::exception::Candidates;
use super::index::Slot;
use super::shared_patterns::Walked;
use super::{
    Body, CompiledException, CompiledPolicy, Family, Origin, Phase, Rule, RuleResult, Scope, Status, Subject,
    Verdict, workloads,
};
use crate::expr::{Eval, Halt, Note, Runtime};
use crate::policy::Operation;
use crate::value::{ArenaVec, Value};

pub(super) struct Run<'a> {
    rt: &'a Runtime<'a>,
    pub subject: &'a Subject<'a>,
    timed: bool,
    /// The object is a Secret, or a rule that read one has patched it.
    is_secret: bool,
    /// The likeness of the last rule that matched, and what it matched.
    matched: Option<(Slot, &'a Subject<'a>)>,
    /// The exceptions that may apply to a subject, found when a rule first has any.
    candidates: Option<(&'a Subject<'a>, Candidates<'a>)>,
    /// `None` where each rule is evaluated alone.
    walked: Option<Walked<'a>>,
    pub results: ArenaVec<'a, RuleResult<'a>>,
}

impl<'a> Run<'a> {
    pub fn new(subject: &'a Subject<'a>, rules: usize, timed: bool, rt: &'a Runtime<'a>) -> Self {
        let (is_secret, results) =
            (subject.request.is_for_secret(), ArenaVec::with_capacity_in(rules, rt.arena()));
        Self { rt, subject, timed, is_secret, matched: None, candidates: None, walked: None, results }
    }

    /// For a run of many rules. One that is timed or explained shows what each rule does by itself, and on DELETE
    /// a pattern has no result.
    pub fn share_patterns(&mut self) {
        let is_alone =
            self.timed || self.rt.keeps_trail() || self.subject.request.operation == Operation::Delete;
        self.walked = (!is_alone).then(|| Walked::new(self.subject, self.rt));
    }

    #[inline]
    pub fn policy(
        &mut self,
        policy: &'a CompiledPolicy,
        entries: impl Iterator<Item = (usize, &'a Entry)>,
    ) -> Result<(), Halt> {
        self.within(policy, |run| run.rules(policy, entries))
    }

    /// Confines `work` to the namespace and the budget of `policy`.
    #[inline]
    fn within<T>(&mut self, policy: &'a CompiledPolicy, work: impl FnOnce(&mut Self) -> T) -> T {
        let rt = self.rt;
        rt.confine(policy.namespace());
        rt.limit_waiting(policy.patience);
        if policy.namespace().is_some() { rt.as_tenant(|| work(self)) } else { work(self) }
    }

    fn rules(
        &mut self,
        policy: &'a CompiledPolicy,
        entries: impl Iterator<Item = (usize, &'a Entry)>,
    ) -> Result<(), Halt> {
        let (before, first_result) = (self.subject, self.results.len());
        let mut went_wrong = false;
        for (slot, entry) in entries {
            let Some(rule) = entry.rule() else { continue };
            let status = match self.cleared(entry, rule) {
                Some(&Place { ref passed, action, .. }) => {
                    let (status, message) = (Status::Pass, &**passed);
                    self.results.push(RuleResult { status, message, action, ..undecided(slot, entry, rule) });
                    Some(status)
                }
                None => self.rule(slot, entry, rule)?,
            };
            let Some(status) = status else { continue };
            went_wrong |= status.is_bad();
            if policy.stops_at_first && matches!(status, Status::Pass | Status::Fail) {
                break;
            }
        }
        // Half of a policy's mutations may make no sense without the rest.
        if went_wrong && !std::ptr::eq(before, self.subject) && before.request.origin == Origin::Admission {
            self.subject = before;
            self.results.iter_mut().skip(first_result).for_each(|result| result.patched = None);
        }
        Ok(())
    }

    /// The place of a rule that a walk of many patterns has shown to pass.
    #[inline(always)]
    fn cleared(&mut self, entry: &'a Entry, rule: &'a Rule) -> Option<&'a Place> {
        let place = entry.place.as_ref()?;
        let fits = self.walked.as_mut()?.clears(rule, place, self.subject, self.rt);
        (fits && (entry.exceptions.is_empty() || self.exceptions_to_try(entry).is_empty())).then_some(place)
    }

    /// Runs once more the rules that ask for it, if a later rule has changed the object. A second run has a
    /// result only if it changes something or goes wrong.
    pub fn reinvoke(&mut self, entries: &'a [Entry]) -> Result<(), Halt> {
        let last_change = self.results.iter().rposition(|result| result.patched.is_some()).unwrap_or(0);
        for position in 0..last_change {
            let Some(&RuleResult { policy, rule, slot, status, .. }) = self.results.get(position) else {
                break;
            };
            let asks = matches!(&rule.body, Body::Cel(rule) if rule.reinvokes);
            let Some(entry) = entries.get(slot).filter(|_| asks && !status.is_bad()) else { continue };
            if self.within(policy, |run| run.rule(slot, entry, rule))?.is_some_and(|status| !status.is_bad())
                && self.results.last().is_some_and(|again| again.patched.is_none())
            {
                self.results.pop();
            }
        }
        Ok(())
    }

    fn rule(&mut self, slot: usize, entry: &'a Entry, rule: &'a Rule) -> Result<Option<Status>, Halt> {
        let started = self.timed.then(Instant::now);
        let mut result = undecided(slot, entry, rule);
        if !self.conclude(entry, &mut result)? {
            return Ok(None);
        }
        if result.status.is_bad() {
            result.action = rule.enforcement.action(self.subject, self.rt)?;
            if result.is_binding() && self.is_excused(entry, &result)? {
                (result.status, result.message) =
                    (Status::Skip, "the object broke this rule before, and the request adds nothing to that");
            }
        }
        if let Some(object) = result.patched {
            self.subject = self.subject.with_object(object, self.rt);
            self.is_secret |= self.rt.conceals();
        }
        if rule.pins_images() {
            return Ok(None);
        }
        result.duration = started.map(|started| started.elapsed());
        self.results.push(result);
        Ok(Some(result.status))
    }

    /// Whether the request is mere upkeep of an object for which the rule would have had this result before.
    /// Gatekeeper makes no such allowance.
    #[cold]
    fn is_excused(&mut self, entry: &'a Entry, result: &RuleResult<'a>) -> Result<bool, Halt> {
        let (rt, subject) = (self.rt, self.subject);
        if entry.policy.family == Family::Gatekeeper || !workloads::is_upkeep(subject.request) {
            return Ok(false);
        }
        let mut before = undecided(result.slot, entry, result.rule);
        self.subject = subject.prior(rt);
        let has_result = rt.unnoted(|| self.conclude(entry, &mut before));
        self.subject = subject;
        Ok(has_result? && before.status == result.status)
    }

    /// As [`Self::decide`], with a fault as the rule's error.
    #[inline(always)]
    fn conclude(&mut self, entry: &'a Entry, result: &mut RuleResult<'a>) -> Result<bool, Halt> {
        self.rt.set_conceals(self.is_secret);
        self.decide(entry, result).or_else(|fault| {
            self.rt.carry_on_after_fault(fault)?;
            result.message = self.rt.describe(fault);
            Ok(true)
        })
    }

    /// Fills in `result`, and says whether the rule has one.
    #[inline(always)] // Its second, cold caller would otherwise cost every rule a call.
    fn decide(&mut self, entry: &'a Entry, result: &mut RuleResult<'a>) -> Eval<'a, bool> {
        self.rt.spend(1)?;
        self.rt.note(|| Note::Rule(result.slot));
        if !self.matched.is_some_and(|it| it.0 == entry.likeness && std::ptr::eq(it.1, self.subject)) {
            if result.rule.matcher.miss(self.subject, self.rt)?.is_some() {
                return Ok(false);
            }
            self.matched = Some((entry.likeness, self.subject));
        }
        let scope = Scope::new(self.rt, self.subject, result.policy, result.rule);
        let exceptions = if entry.exceptions.is_empty() { &[] } else { self.exceptions_to_try(entry) };
        let Some(mut verdict) = result.rule.body.evaluate(&scope, exceptions, result)? else {
            return Ok(false);
        };
        if let Some(fault) = result.rule.fault.as_deref().filter(|_| verdict.status == Status::Pass) {
            verdict = Verdict::new(Status::Error, fault);
        }
        if let Some(patched) = verdict.patched.filter(|_| result.rule.phase == Phase::Mutate) {
            let (before, request) = (self.subject.object, self.subject.request);
            verdict = match workloads::without_harm(before, patched, request, self.rt)? {
                kept if !kept.same(patched) && kept == before => Verdict::skip(
                    "not applied: the fields are immutable, or belong to the object's controller",
                ),
                kept => Verdict { patched: Some(kept), ..verdict },
            };
        }
        (result.status, result.message, result.patched) = (verdict.status, verdict.message, verdict.patched);
        Ok(true)
    }

    #[inline(never)]
    fn exceptions_to_try(&mut self, entry: &Entry) -> &'a [&'a CompiledException] {
        let (subject, rt) = (self.subject, self.rt);
        let Some(exceptions) = subject.snapshot.map(|snapshot| &snapshot.exceptions) else { return &[] };
        let known = self.candidates.filter(|(of, _)| std::ptr::eq(*of, subject));
        let (_, candidates) =
            *self.candidates.insert(known.unwrap_or_else(|| (subject, exceptions.candidates(subject, rt))));
        exceptions.to_try(&entry.exceptions, candidates, rt)
    }
}

#[inline]
fn undecided<'a>(slot: usize, entry: &'a Entry, rule: &'a Rule) -> RuleResult<'a> {
    RuleResult {
        policy: &entry.policy,
        rule,
        slot,
        status: Status::Error,
        message: "",
        action: rule.enforcement.default,
        is_warning: false,
        patched: None,
        effects: &[],
        exceptions: &[],
        properties: Value::Null,
        duration: None,
    }
}
