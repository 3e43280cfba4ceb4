//! The results of `apply`, each with the place in its file that it is about.

use std::cell::{LazyCell, RefCell};
use std::collections::HashMap;

use super::args::Args;
use super::offending;
use crate::cli::annotations::{Annotation, Format};
use crate::cli::offline::{Evaluated, Packed, Resource, Runner};
use crate::cli::{Result, progress, terminal};
use crate::policy::{FieldPath, Origin, Position, Severity};
use crate::report::{ResultKind, Summary};

struct Located {
    annotation: Annotation,
    result: ResultKind,
    field: (Origin, FieldPath),
}

pub fn all(
    args: &Args,
    runner: &Runner,
    resources: &[Packed],
    annotations: &mut Vec<Annotation>,
) -> Result<Summary> {
    let (mut summary, mut violations, mut fields) = (Summary::default(), Vec::new(), Vec::new());
    let judge = |packed: &Packed| of_resource(runner, &packed.unpack(runner.kinds()), args.audit_warn);
    progress::in_batches("resources", resources, judge, |batch| -> Result<()> {
        summary += batch.iter().flatten().map(|it| it.result).collect();
        for Located { annotation, result, field } in batch.into_iter().flatten() {
            if result.is_violation() {
                violations.push(annotation);
                fields.push(field);
            } else if result == ResultKind::Pass && args.annotation_format() == Some(Format::Junit) {
                annotations.push(annotation);
            }
        }
        Ok(())
    })?;
    let placed = violations.into_iter().zip(Position::of_fields(&fields));
    annotations.extend(placed.map(|(annotation, position)| Annotation { position, ..annotation }));
    terminal::note(summary);
    Ok(summary)
}

fn of_resource(runner: &Runner, resource: &Resource, audit_warn: bool) -> Vec<Located> {
    // A kind is part of the key because policies of two kinds can share a name.
    let fields = RefCell::new(HashMap::new());
    let observer = |seen: &Evaluated<'_>| {
        let written = || runner.policies().iter().find(|it| std::ptr::eq(&*it.compiled, seen.policy));
        let notes = seen.rt.end_trail();
        // The request of a DELETE has no object.
        let object = LazyCell::new(|| Some(seen.outcome.object.to_json()).filter(|it| !it.is_null()));
        for result in seen.outcome.results.iter().filter(|result| result.status.is_bad()) {
            let variables = written().map(|policy| &policy.json["spec"]["variables"]);
            let object = object.as_ref().unwrap_or(&resource.json);
            let field = offending::field(result, &notes, variables, object, &resource.json);
            let key = [&seen.policy.kind, &seen.policy.key, result.name()].map(str::to_owned);
            fields.borrow_mut().insert(key, field);
        }
    };
    let (evaluation, fields) = (runner.evaluate(resource, None, Some(&observer)), fields.take());
    let located = evaluation.rules().map(|(response, rule)| {
        let (policy, result) = (response.policy, rule.result(audit_warn));
        let key = [policy.kind(), &policy.compiled.key, rule.name()].map(str::to_owned);
        let annotation = Annotation {
            severity: match result {
                ResultKind::Fail | ResultKind::Error => Some(Severity::Error),
                ResultKind::Warn => Some(Severity::Warning),
                ResultKind::Pass | ResultKind::Skip => None,
            },
            policy: policy.key().into(),
            rule: format!("{}/{}", policy.key(), rule.name()).trim_end_matches('/').into(),
            subject: resource.path().trim_start_matches('/').into(),
            message: rule.finding.message.clone(),
            position: None,
        };
        Located {
            annotation,
            result,
            field: (resource.origin.clone(), fields.get(&key).cloned().unwrap_or_default()),
        }
    });
    located.collect()
}
