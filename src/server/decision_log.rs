//! The line in the log for each denial and mutation.

use super::log::LogRate;
use crate::engine::{Outcome, Request, RuleResult, Status};
use crate::report::{mutated_fields, with_inputs};

#[inline]
pub(super) fn write(
    rate: &LogRate,
    request: &Request<'_>,
    outcome: &Outcome<'_>,
    allowed: bool,
    shadow: bool,
) {
    let mutated = |result: &RuleResult<'_>| result.patched.is_some();
    // A rule with such an error lets the request pass without a verdict, so the log must show it.
    let erred = |result: &RuleResult<'_>| result.status == Status::Error;
    if !allowed {
        line(rate, if shadow { "would have denied" } else { "denied" }, request, outcome, |result| {
            result.blocks()
        });
    } else if outcome.results.iter().any(|result| mutated(result) || erred(result)) {
        line(rate, if shadow { "would have mutated" } else { "mutated" }, request, outcome, mutated);
        line(rate, "admitted despite an error", request, outcome, erred);
    }
}

fn line(
    rate: &LogRate,
    message: &str,
    request: &Request<'_>,
    outcome: &Outcome<'_>,
    counts: fn(&RuleResult<'_>) -> bool,
) {
    let results = || outcome.results.iter().filter(|result| counts(result));
    if results().next().is_none() || !tracing::enabled!(tracing::Level::INFO) || !rate.allows() {
        return;
    }
    let mut policies: Vec<_> = results().map(|result| &*result.policy.key).collect();
    policies.dedup();
    let rules: Vec<_> = results().map(|result| &*result.rule.name).collect();
    let changes =
        with_inputs(request.object, outcome.results).filter(|(it, _)| counts(it) && it.patched.is_some());
    let fields: Vec<_> =
        changes.map(|(it, before)| format!("{}: {}", it.policy.key, mutated_fields(it, before))).collect();
    // Every field is given as a string, which both formats quote and escape.
    tracing::info!(
        fields = (!fields.is_empty()).then(|| fields.join("; ")),
        gvk = request.kind.to_string(),
        name = request.object_name(),
        namespace = request.object_namespace(),
        operation = request.operation.as_str(),
        policy = policies.join(","),
        rules = rules.join(","),
        uid = request.uid,
        user = request.username(),
        error = results().find(|result| result.status == Status::Error).map(|result| result.message),
        "{message}"
    );
}
