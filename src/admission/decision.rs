//! From the rules' results to one answer.

use std::fmt::{self, Write};

use super::{Answer, annotate};
use crate::engine::{Outcome, Request, RuleResult, Status};
use crate::expr::Runtime;
use crate::value::{ArenaString, ArenaVec, diff, yaml};

pub(super) fn answer<'a>(
    request: &Request<'a>,
    outcome: &Outcome<'a>,
    annotate: bool,
    rt: &Runtime<'a>,
) -> Answer<'a> {
    let warned = outcome.results.iter().filter(|result| warrants_warning(result)).map(|result| {
        rt.text(format_args!(
            "policy {}.{}: {}",
            result.policy.metadata.name, result.rule.name, result.message
        ))
    });
    let warnings = ArenaVec::from_iter_in(warned, rt.arena()).into_bump_slice();
    if !outcome.is_allowed() {
        return Answer {
            denial: Some(written(rt, |out| write_denial(out, request, outcome, rt))),
            patch: None,
            warnings,
        };
    }
    Answer { denial: None, patch: patch(request, outcome, annotate, rt), warnings }
}

#[inline]
fn warrants_warning(result: &RuleResult<'_>) -> bool {
    match result.status {
        Status::Skip => false,
        Status::Pass => result.policy.emit_warning && result.patched.is_some(),
        Status::Fail => result.policy.emit_warning && !result.blocks(),
        // An error that the failure policy lets through must not pass in silence.
        Status::Error => (result.policy.emit_warning || result.is_binding()) && !result.blocks(),
    }
}

fn patch<'a>(
    request: &Request<'a>,
    outcome: &Outcome<'a>,
    annotate: bool,
    rt: &Runtime<'a>,
) -> Option<&'a str> {
    if outcome.object.same(request.current_object()) {
        return None;
    }
    let mut operations = diff::diff(request.object, outcome.object, rt.arena());
    if annotate && !operations.is_empty() {
        operations = diff::diff(request.object, annotate::annotated(request.object, outcome, rt), rt.arena());
    }
    (!operations.is_empty()).then(|| written(rt, |out| diff::write_patch(operations, out)))
}

/// Kyverno's layout: a line on the resource, then YAML of the messages by policy and rule.
fn write_denial<'a>(
    out: &mut ArenaString<'a>,
    request: &Request<'a>,
    outcome: &Outcome<'a>,
    rt: &Runtime<'a>,
) -> fmt::Result {
    let (kind, namespace) = (request.kind.kind, request.object_namespace());
    let name = outcome.object.at(&["metadata", "name"]).text();
    write!(out, "\n\nresource {kind}/{namespace}/{name} was blocked due to the following policies \n\n")?;
    let mut blocking =
        ArenaVec::from_iter_in(outcome.results.iter().filter(|result| result.blocks()), rt.arena());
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

pub(super) fn written<'a>(
    rt: &Runtime<'a>,
    write: impl FnOnce(&mut ArenaString<'a>) -> fmt::Result,
) -> &'a str {
    let mut text = ArenaString::with_capacity_in(2048, rt.arena());
    // Writing to the arena cannot fail.
    let _ = write(&mut text);
    text.into_bump_str()
}
