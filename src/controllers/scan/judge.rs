//! What the scan finds in one object.

use super::audit::Violation;
use super::coverage::Coverage;
use crate::cluster::events::Event;
use crate::cluster::violations::found_by_scan;
use crate::controllers::existing::Judge;
use crate::controllers::reports::{Args, Entry, wants_reports};
use crate::engine::{Family, Phase, Policies, Request, RuleResult, Selection, Snapshot, Status};
use crate::expr::{Budget, Halt, Lookup, Runtime};
use crate::kube::Resource;
use crate::report::{Finding, Process};
use crate::server::count_background_results;
use crate::value::Value;

/// Kubernetes' policies can count on there being a user, so they are shown this one, as in Kyverno.
const SCAN_USER: &str = "system:kyverno:background-scan";

#[derive(Default)]
pub struct Found {
    pub entries: Vec<Entry>,
    /// Each is sent if its entry is new in the report.
    pub events: Vec<(Entry, Event)>,
    /// Of Gatekeeper's constraints.
    pub violations: Vec<Violation>,
}

#[derive(Clone, Copy)]
pub struct Scan<'s> {
    pub coverage: &'s Coverage,
    pub args: &'s Args,
    pub lookup: &'s dyn Lookup,
    pub resource: &'s Resource,
    pub with_events: bool,
}

impl Scan<'_> {
    pub fn judge(&self, object: Value<'_>, budget: Budget) -> Result<Found, Halt> {
        let (Self { coverage, lookup, resource, .. }, mut found) = (*self, Found::default());
        let judge = Judge { snapshot: &coverage.catalog.engine, lookup, resource };
        judge.judge(object, budget, |snapshot, request, rt| {
            self.evaluate(snapshot, request, rt, &mut found)
        })?;
        if !coverage.native.engine.policies().is_empty() {
            let judge = Judge { snapshot: &coverage.native.engine, ..judge };
            judge.judge_as(Some(SCAN_USER), object, budget, |snapshot, request, rt| {
                self.evaluate(snapshot, request, rt, &mut found)
            })?;
        }
        Ok(found)
    }

    fn evaluate<'a>(
        &self,
        snapshot: &'a Snapshot,
        request: &'a Request<'a>,
        rt: &'a Runtime<'a>,
        found: &mut Found,
    ) -> Result<(), Halt> {
        let mut results = snapshot.evaluate(Phase::Validate.into(), request, rt)?.results.to_vec();
        // Mutations run one at a time, since each is to see the object as it is stored.
        for policy in self.coverage.mutating.iter().filter(|policy| snapshot.contains(policy)) {
            for rule in policy.rules.iter().filter(|rule| rule.phase == Phase::Mutate && !rule.pins_images())
            {
                let selection = Selection { policies: Policies::Rule(policy, rule), ..Phase::Mutate.into() };
                let mutations = snapshot.evaluate(selection, request, rt)?.results;
                results.extend(mutations.iter().map(|result| match result.patched {
                    Some(patched) if patched != request.object => {
                        RuleResult { status: Status::Fail, message: "mutation is not applied", ..*result }
                    }
                    _ => *result,
                }));
            }
        }
        results.retain(|result| !is_out_of_scope(result));
        count_background_results(request, &results);
        found.violations.extend(results.iter().flat_map(Violation::all_of));
        for result in results.iter().filter(|it| wants_reports(it.policy) && self.args.reports_on(it.rule)) {
            let entry = Entry::from(
                Finding::new(result, Process::BackgroundScan).with_mutated_fields(result, request.object),
            );
            if !self.args.shows(entry.result) {
                continue;
            }
            if self.with_events && result.status.is_bad() {
                found.events.extend(found_by_scan(request, result).map(|event| (entry.clone(), event)));
            }
            found.entries.push(entry);
        }
        Ok(())
    }
}

/// A validating CEL policy that skips an object without an exception is not about it: its `matchConditions` do not
/// hold. As in Kyverno, a MutatingPolicy's skip is reported all the same.
fn is_out_of_scope(result: &RuleResult<'_>) -> bool {
    (result.policy.family, result.rule.phase, result.status) == (Family::Cel, Phase::Validate, Status::Skip)
        && result.exceptions.is_empty()
}
