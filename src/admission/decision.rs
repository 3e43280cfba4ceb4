//! Combines the rules' results into one admission response.

use std::fmt::{self, Write};

use super::{Answer, annotate, written};
use crate::engine::{Family, Outcome, Request, RuleResult, Status};
use crate::expr::Runtime;
use crate::value::{ArenaString, ArenaVec, diff, yaml};

/// Far above any object that the API server would store.
const MAX_PATCH: usize = 64 << 20;

pub(super) fn answer<'a>(
    request: &Request<'a>,
    outcome: &Outcome<'a>,
    annotate: bool,
    rt: &Runtime<'a>,
) -> Answer<'a> {
    let mut warnings = ArenaVec::new_in(rt.arena());
    for result in outcome.results.iter().filter(|result| warrants_warning(result)) {
        let RuleResult { policy, rule, message, .. } = result;
        match policy.family {
            Family::Classic => {
                warnings
                    .push(rt.text(format_args!("policy {}.{}: {message}", policy.metadata.name, rule.name)));
            }
            Family::Cel => warnings.push(rt.text(format_args!("{}", cel_complaint(result)))),
            Family::Gatekeeper => warnings.extend(gatekeeper_complaints(result, rt)),
        }
    }
    let warnings = warnings.into_bump_slice();
    if !outcome.is_allowed() {
        return Answer {
            denial: Some(written(rt, |out| write_denial(out, request, outcome, rt))),
            is_forbidden: outcome
                .results
                .iter()
                .all(|it| it.policy.family == Family::Gatekeeper || !it.blocks()),
            patch: None,
            warnings,
        };
    }
    match patch(request, outcome, annotate, rt).transpose() {
        Ok(patch) => Answer { patch, warnings, ..Answer::default() },
        Err(fmt::Error) => {
            let denial = rt.text(format_args!("the mutations make a patch of over {} MiB", MAX_PATCH >> 20));
            Answer { denial: Some(denial), warnings, ..Answer::default() }
        }
    }
}

#[inline]
fn warrants_warning(result: &RuleResult<'_>) -> bool {
    match result.status {
        Status::Skip => result.is_warning,
        Status::Pass => result.patched.is_some() && result.policy.emit_warning,
        Status::Fail => result.is_announced() && !result.blocks(),
        // An error that the failure policy lets through must not pass in silence.
        Status::Error => (result.is_announced() || result.is_binding()) && !result.blocks(),
    }
}

fn patch<'a>(
    request: &Request<'a>,
    outcome: &Outcome<'a>,
    annotate: bool,
    rt: &Runtime<'a>,
) -> Option<Result<&'a str, fmt::Error>> {
    if outcome.object.same(request.current_object()) {
        return None;
    }
    let mut operations = diff::diff(request.object, outcome.object, rt.arena());
    if annotate && !operations.is_empty() {
        operations = diff::diff(request.object, annotate::annotated(request.object, outcome, rt), rt.arena());
    }
    (!operations.is_empty()).then(|| {
        let mut text = PatchText(ArenaString::with_capacity_in(2048, rt.arena()));
        diff::write_patch(operations, &mut text).map(|()| text.0.into_bump_str())
    })
}

/// Refuses to grow past [`MAX_PATCH`].
struct PatchText<'a>(ArenaString<'a>);

impl Write for PatchText<'_> {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > MAX_PATCH { Err(fmt::Error) } else { self.0.write_str(text) }
    }

    #[inline]
    fn write_char(&mut self, character: char) -> fmt::Result {
        if self.0.len() < MAX_PATCH { self.0.write_char(character) } else { Err(fmt::Error) }
    }
}

fn cel_complaint(result: &RuleResult<'_>) -> impl fmt::Display {
    let word = if result.status == Status::Fail { "failed" } else { "error" };
    fmt::from_fn(move |out| write!(out, "Policy {} {word}: {}", result.policy.metadata.name, result.message))
}

fn gatekeeper_complaints<'a>(result: &RuleResult<'a>, rt: &Runtime<'a>) -> impl Iterator<Item = &'a str> {
    result.violations().map(|message| rt.concat(&["[", &result.policy.metadata.name, "] ", message]))
}

/// A line for each violation of a constraint, as in Gatekeeper. Then Kyverno's layout. For the CEL kinds it is one line; for the others a line on the resource, then YAML of
/// the messages by policy and rule.
fn write_denial<'a>(
    out: &mut ArenaString<'a>,
    request: &Request<'a>,
    outcome: &Outcome<'a>,
    rt: &Runtime<'a>,
) -> fmt::Result {
    let blocking =
        |family| outcome.results.iter().filter(move |it| it.policy.family == family && it.blocks());
    for complaint in blocking(Family::Gatekeeper).flat_map(|result| gatekeeper_complaints(result, rt)) {
        write!(out, "{}{complaint}", if out.is_empty() { "" } else { "\n" })?;
    }
    for result in blocking(Family::Cel) {
        write!(out, "{}{}", if out.is_empty() { "" } else { "; " }, cel_complaint(result))?;
    }
    let mut blocking = ArenaVec::from_iter_in(blocking(Family::Classic), rt.arena());
    if blocking.is_empty() {
        return Ok(());
    }
    let (kind, namespace) = (request.kind.kind, request.object_namespace());
    let name = outcome.object.at(&["metadata", "name"]).text();
    write!(out, "\n\nresource {kind}/{namespace}/{name} was blocked due to the following policies \n\n")?;
    blocking.sort_unstable_by_key(|result| (&result.policy.metadata.name, &result.rule.name));
    let mut previous = None;
    for result in blocking {
        let policy = &result.policy.metadata.name;
        if previous.replace(policy) != Some(policy) {
            yaml::write_key(out, 0, policy)?;
        }
        yaml::write_entry(out, 2, &result.rule.name, result.message)?;
    }
    Ok(())
}
