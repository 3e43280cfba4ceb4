//! What Gatekeeper's policies do beyond one pass over one object: mutators run until nothing changes, and
//! constraints also judge the objects that a workload will make.

use std::sync::Arc;

use super::gatekeeper::joined;
use super::run::Run;
use super::{
    CompiledPolicy, Family, Gvk, Phase, Request, RuleResult, Snapshot, Status, Subject, SyntheticRequest,
};
use crate::expr::{Halt, Runtime};
use crate::policy::Operation;
use crate::policy::classic::FailureAction;
use crate::policy::gatekeeper::{Action, Expansion};
use crate::text::plural;
use crate::value::{ArenaVec, Object, Value};

/// As in Gatekeeper.
const DEEPEST_EXPANSION: usize = 30;

type Selects<'s> = &'s dyn Fn(&CompiledPolicy) -> bool;

impl Snapshot {
    /// One pass of the selected constraints or mutators.
    fn pass<'a>(
        &'a self,
        phase: Phase,
        run: &mut Run<'a>,
        selects: Selects<'_>,
        rt: &Runtime<'a>,
    ) -> Result<(), Halt> {
        for &slot in self.slots(phase, run.subject, rt) {
            let entry = self.entries.get(slot as usize);
            if let Some(entry) =
                entry.filter(|it| it.policy.family == Family::Gatekeeper && selects(&it.policy))
            {
                run.policy(&entry.policy, [(slot as usize, entry)].into_iter())?;
            }
        }
        Ok(())
    }

    /// Follows the first pass of the mutators with more, since one may match or change what another has made.
    pub(super) fn converge<'a>(
        &'a self,
        run: &mut Run<'a>,
        selects: Selects<'_>,
        rt: &Runtime<'a>,
    ) -> Result<(), Halt> {
        let mutators = || run.results.iter().filter(|it| it.policy.family == Family::Gatekeeper);
        if mutators().all(|it| it.patched.is_none()) || mutators().any(|it| it.status.is_bad()) {
            return Ok(());
        }
        for _ in self.slots(Phase::Mutate, run.subject, rt) {
            let (before, first) = (run.subject.object, run.results.len());
            self.pass(Phase::Mutate, run, selects, rt)?;
            let (has_settled, mut position) = (run.subject.object == before, 0..);
            run.results.retain(|it| {
                position.next() < Some(first) || it.status.is_bad() || !has_settled && it.patched.is_some()
            });
            if has_settled {
                return Ok(());
            }
        }
        if let Some(last) = run.results.last_mut() {
            (last.status, last.message) = (Status::Error, "the mutators do not converge");
        }
        Ok(())
    }

    /// Adds to `results` what the constraints say of the objects that `generator` expands to.
    pub(super) fn expand<'a>(
        &'a self,
        generator: &Subject<'a>,
        depth: usize,
        selects: Selects<'_>,
        results: &mut ArenaVec<'a, RuleResult<'a>>,
        rt: &'a Runtime<'a>,
    ) -> Result<(), Halt> {
        let Gvk { group, version, kind } = generator.request.kind;
        let applies = |it: &&Arc<Expansion>| it.apply_to.iter().any(|it| it.includes(group, version, kind));
        for expansion in
            self.gatekeeper.expansions.iter().filter(applies).filter(|_| depth < DEEPEST_EXPANSION)
        {
            let Some(request) = generated(expansion, generator, rt) else { continue };
            let mut subject = Subject::new(request, request.kind);
            (subject.is_generated, subject.snapshot) = (true, Some(self));
            let mut run = Run::new(rt.arena().alloc(subject), 0, false, rt);
            self.pass(Phase::Mutate, &mut run, &|_| true, rt)?;
            self.converge(&mut run, &|_| true, rt)?;
            run.results.retain(|result| result.status.is_bad() && selects(result.policy));
            self.pass(Phase::Validate, &mut run, selects, rt)?;
            for result in run.results.iter().map(|result| implied(*result, expansion, rt)) {
                match results.iter_mut().find(|other| other.slot == result.slot) {
                    Some(other) if !other.status.is_bad() => *other = result,
                    Some(_) if !result.status.is_bad() => {}
                    _ => results.push(result),
                }
            }
            self.expand(run.subject, depth + 1, selects, results, rt)?;
        }
        Ok(())
    }
}

/// The creation of the object that `generator` will make. `None` if it has no template for one.
fn generated<'a>(
    expansion: &'a Expansion,
    generator: &Subject<'a>,
    rt: &Runtime<'a>,
) -> Option<&'a Request<'a>> {
    let (arena, made, request) = (rt.arena(), &expansion.generated, generator.request);
    let template = expansion.template_source.split('.').fold(generator.object, Value::field).as_object()?;
    let name = format!("{}-{}", request.object_name(), made.kind).to_lowercase();
    let mut metadata = Value::Object(template).field("metadata").as_object().unwrap_or(Object::EMPTY);
    metadata = metadata.with("name", (&*arena.alloc_str(&name)).into(), arena);
    if !request.object_namespace().is_empty() {
        metadata = metadata.with("namespace", request.object_namespace().into(), arena);
    }
    if !request.object_name().is_empty() {
        let owner = [
            ("apiVersion", generator.object.field("apiVersion")),
            ("kind", request.kind.kind.into()),
            ("name", request.object_name().into()),
            ("uid", "".into()),
        ];
        let given = Value::Object(metadata).field("ownerReferences").items().iter().copied();
        let owners = ArenaVec::from_iter_in(given.chain([Value::object(&owner, arena)]), arena);
        metadata = metadata.with("ownerReferences", Value::Array(owners.into_bump_slice()), arena);
    }
    let object = template
        .with("apiVersion", (&*arena.alloc_str(&made.api_version())).into(), arena)
        .with("kind", made.kind.as_str().into(), arena)
        .with("metadata", metadata.into(), arena);
    let kind = Gvk { group: &made.group, version: &made.version, kind: &made.kind };
    let built =
        SyntheticRequest::new(kind, arena.alloc_str(&plural(&made.kind)), object.into(), Operation::Create);
    Some(arena.alloc(Request::new(built.build(arena), request.origin).ok()?))
}

fn implied<'a>(mut result: RuleResult<'a>, expansion: &'a Expansion, rt: &Runtime<'a>) -> RuleResult<'a> {
    if !result.status.is_bad() {
        return result;
    }
    let prefixed =
        result.violations().map(|it| rt.concat(&["[Implied by ", &expansion.name, "] ", it]).into());
    let messages = ArenaVec::from_iter_in(prefixed, rt.arena()).into_bump_slice();
    (result.message, result.properties) = (joined(messages, rt), Value::Array(messages));
    if let Some(action) = expansion.enforcement_action {
        result.action = if action == Action::Deny { FailureAction::Enforce } else { FailureAction::Audit };
        result.is_warning = action == Action::Warn;
    }
    result
}
