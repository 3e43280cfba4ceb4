//! The engine's one entry point.

use super::entry::Entry;
use super::index::Slot;
use super::run::Run;
use super::{CompiledPolicy, Origin, Outcome, Phase, Request, Rule, Snapshot, Subject, workloads};
use crate::expr::{Halt, Runtime};
use crate::policy::Operation;
use crate::value::ArenaVec;

/// Which rules to run.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pub phase: Phase,
    pub policies: Policies<'a>,
    /// The caller knows that the `webhookConfiguration.matchConditions` of the selected policies hold.
    pub met_conditions: bool,
    /// Whether to time each rule. Reading the clock costs as much as a simple rule.
    pub timed: bool,
}

#[derive(Clone, Copy)]
pub enum Policies<'a> {
    All,
    Where(&'a dyn Fn(&CompiledPolicy) -> bool),
    Only(&'a CompiledPolicy),
    /// One rule, and under `applyRules: One` those that may keep it from running.
    Rule(&'a CompiledPolicy, &'a Rule),
}

impl From<Phase> for Selection<'_> {
    fn from(phase: Phase) -> Self {
        Self { phase, policies: Policies::All, met_conditions: false, timed: false }
    }
}

impl Selection<'_> {
    #[inline]
    fn takes(&self, entry: &Entry) -> bool {
        let Policies::Rule(policy, only) = self.policies else { return true };
        policy.stops_at_first || entry.rule().is_some_and(|rule| std::ptr::eq(rule, only))
    }
}

impl Snapshot {
    /// Runs the selected rules that match `request`. A [`Halt`] means that there is no answer yet.
    pub fn evaluate<'a>(
        &'a self,
        selection: Selection<'_>,
        request: &'a Request<'a>,
        rt: &'a Runtime<'a>,
    ) -> Result<Outcome<'a>, Halt> {
        let mut subject = Subject::new(request, self.named_kind(request));
        subject.met_conditions = selection.met_conditions;
        subject.snapshot = Some(self);
        let subject = &*rt.arena().alloc(subject);
        let mut slots = self.slots(selection.phase, subject, rt);
        let mut expands = !self.gatekeeper.expansions.is_empty()
            && selection.phase == Phase::Validate
            && request.operation != Operation::Delete
            && request.subresource.is_empty();
        if (expands || !slots.is_empty()) && self.ignores(selection.phase, subject, rt)? {
            (slots, expands) = (&[], false);
        }
        if let Policies::Rule(only, _) = selection.policies {
            slots = self.slots_of(only, slots);
        }
        if workloads::is_for_deployments_replica_set(request)
            && matches!(selection.phase, Phase::Mutate | Phase::Validate)
        {
            let applies = |&slot: &Slot| {
                let rule = self.entries.get(slot as usize).and_then(Entry::rule);
                !rule.is_some_and(|rule| workloads::leaves_to_deployment(rule, request))
            };
            slots =
                ArenaVec::from_iter_in(slots.iter().copied().filter(applies), rt.arena()).into_bump_slice();
        }
        rt.let_tenants_call_services(self.settings().tenants_call_services);
        rt.set_registry(self.settings().registry());
        rt.set_context_limit(self.settings().max_context_size);
        let mut run = Run::new(subject, slots.len(), selection.timed, rt);
        if matches!(selection.policies, Policies::All | Policies::Where(_)) {
            run.share_patterns();
        }
        let entry = |slot: u32| self.entries.get(slot as usize);
        let policy_of = |slot: u32| entry(slot).map(|entry| std::ptr::from_ref(&*entry.policy));
        for slots in slots.chunk_by(|&left, &right| policy_of(left) == policy_of(right)) {
            let mut entries = slots.iter().filter_map(|&slot| Some((slot as usize, entry(slot)?))).peekable();
            if let Some(&(_, first)) = entries.peek()
                && self.selects(selection, &first.policy, request)
            {
                run.policy(&first.policy, entries.filter(|(_, entry)| selection.takes(entry)))?;
            }
        }
        let selects = |policy: &CompiledPolicy| self.selects(selection, policy, request);
        if selection.phase == Phase::Mutate {
            self.converge(&mut run, &selects, rt)?;
            run.reinvoke(&self.entries)?;
        } else if expands {
            self.expand(subject, 0, &selects, &mut run.results, rt)?;
        }
        rt.confine(None);
        rt.limit_waiting(None);
        let hands_over =
            self.hands_over && selection.phase == Phase::Validate && request.origin == Origin::Admission;
        let triggered = if hands_over { self.triggered(selection, subject, rt)? } else { &[] };
        Ok(Outcome { results: run.results.into_bump_slice(), object: run.subject.object, triggered })
    }

    /// The part of `slots` that belongs to `policy` and to its namesakes.
    fn slots_of<'s>(&self, policy: &CompiledPolicy, slots: &'s [Slot]) -> &'s [Slot] {
        let order = |slot: &Slot| self.entries.get(*slot as usize).map(|entry| entry.policy.order());
        let start = slots.partition_point(|slot| order(slot) < Some(policy.order()));
        let end = slots.partition_point(|slot| order(slot) <= Some(policy.order()));
        slots.get(start..end).unwrap_or_default()
    }

    /// The rules that match and need the request. Only the leader evaluates them, so they cost no more here.
    fn triggered<'a>(
        &'a self,
        selection: Selection<'_>,
        subject: &Subject<'a>,
        rt: &Runtime<'a>,
    ) -> Result<&'a [(&'a CompiledPolicy, &'a Rule)], Halt> {
        let (mut triggered, request) = (ArenaVec::new_in(rt.arena()), subject.request);
        let slots = Phase::REACTING.into_iter().flat_map(|phase| self.slots(phase, subject, rt));
        for entry in slots.filter_map(|&slot| self.entries.get(slot as usize)) {
            let needs_request =
                |rule: &&Rule| rule.reaction().is_some_and(|it| it.hands_over(request.operation));
            let Some(rule) = entry.rule().filter(needs_request) else { continue };
            rt.confine(entry.policy.namespace());
            // The leader reports an error in matching, when it meets it again.
            let matches = || {
                let matched = rule.matcher.miss(subject, rt).map(|miss| miss.is_none());
                matched.or_else(|fault| rt.carry_on_after_fault(fault).map(|()| true))
            };
            if self.selects(selection, &entry.policy, request)
                && if entry.policy.namespace().is_some() { rt.as_tenant(matches) } else { matches() }?
                && !self.ignores(selection.phase, subject, rt)?
            {
                triggered.push((&*entry.policy, rule));
            }
        }
        rt.confine(None);
        Ok(triggered.into_bump_slice())
    }

    /// Whether the installation's settings hide the request from all policies.
    fn ignores<'a>(&self, phase: Phase, subject: &Subject<'a>, rt: &Runtime<'a>) -> Result<bool, Halt> {
        let request = subject.request;
        if request.origin != Origin::Admission {
            return Ok(false);
        }
        // The API server fails a DELETE that comes back with a patch.
        let cannot_mutate = phase == Phase::Mutate && request.operation == Operation::Delete;
        if cannot_mutate || self.settings().filter_for(subject).is_some() {
            return Ok(true);
        }
        // A user whose roles are unknown is not excluded.
        self.settings().excludes_user(subject, rt).or_else(|fault| fault.recoverable().map(|_| false))
    }

    fn selects(&self, selection: Selection<'_>, policy: &CompiledPolicy, request: &Request<'_>) -> bool {
        let is_chosen = match selection.policies {
            Policies::All => true,
            Policies::Where(is_chosen) => is_chosen(policy),
            Policies::Only(only) | Policies::Rule(only, _) => std::ptr::eq(only, policy),
        };
        let runs_here = match request.origin {
            Origin::Admission => policy.admission,
            Origin::Background => policy.background || Phase::REACTING.contains(&selection.phase),
            Origin::Offline => true,
        };
        is_chosen
            && runs_here
            && policy
                .namespace()
                .is_none_or(|policy_namespace| policy_namespace == request.object_namespace())
    }
}
