//! Holds generated resources and patched targets against a test's expectations.

use serde_json::Value as Json;

use super::judge::Judge;
use super::manifest::Expectation;
use crate::cli::offline::{Evaluation, Resource, Response, RuleResult, Verdict};
use crate::engine::generate::labels;

impl Judge<'_> {
    /// Adds a row for each target that `expectation` is about. Says whether it names targets and no trigger.
    pub(super) fn check_targets(&mut self, expectation: &Expectation, patched: Option<&[Resource]>) -> bool {
        let is_named = |resource: &Resource| {
            let qualified = format!("{}/{}", resource.namespace(), resource.name());
            expectation.resources.iter().any(|name| *name == qualified || name == resource.name())
                || expectation.resource_specs.iter().any(|spec| spec.names(resource))
        };
        let names_nothing = expectation.resources.is_empty() && expectation.resource_specs.is_empty();
        let names_trigger = self.evaluations.iter().any(|evaluation| is_named(evaluation.resource));
        let mut names_target = false;
        for evaluation in self.evaluations {
            for (response, rule) in covered(expectation, evaluation) {
                let Some(target) = &rule.target else { continue };
                let expected = patched.into_iter().flatten().find(|expected| expected.is_same_object(target));
                names_target |= is_named(target);
                if is_named(target) || expected.is_some() && (names_nothing || is_named(evaluation.resource))
                {
                    let objects = expected.map(|expected| (&expected.json, &target.json));
                    self.findings.rows.push(match objects {
                        None if patched.is_some() => {
                            expectation.lacks(&target.label(), &expectation.patched_resources)
                        }
                        _ => expectation.judge(&target.label(), response, rule, objects),
                    });
                }
            }
        }
        names_target && !names_trigger
    }

    /// Adds a row for each resource that was generated, and says whether that is all there is to check.
    pub(super) fn check_generated(
        &mut self,
        expectation: &Expectation,
        evaluation: &Evaluation,
        expected: &[Resource],
    ) -> bool {
        let rows = self.findings.rows.len();
        for (response, rule) in covered(expectation, evaluation) {
            if rule.generated.is_empty()
                && rule.verdict == Verdict::Pass
                && expectation.result == Verdict::Pass
            {
                let message = format!("the rule generated nothing. {}", rule.message);
                self.findings.rows.push(expectation.row(
                    &evaluation.resource.label(),
                    false,
                    "Not generated",
                    message,
                ));
            }
            for made in &rule.generated {
                let label = format!("/{}", made.name());
                let namesakes =
                    || expected.iter().filter(|it| it.name() == made.name() && it.kind() == made.kind());
                let counterpart =
                    namesakes().find(|it| it.namespace() == made.namespace()).or(namesakes().next());
                self.findings.rows.push(match counterpart {
                    Some(it) => expectation.judge(&label, response, rule, Some((&bare(it), &bare(made)))),
                    None => expectation.lacks(&label, &expectation.generated_resource),
                });
            }
        }
        self.findings.rows.len() > rows
    }
}

impl Expectation {
    fn lacks(&self, label: &str, file: &str) -> super::output::Row {
        self.row(
            label,
            self.result == Verdict::Fail,
            "Resource diff",
            format!("{file} does not hold {label}"),
        )
    }
}

fn covered<'e, 'r>(
    expectation: &Expectation,
    evaluation: &'e Evaluation<'r>,
) -> impl Iterator<Item = (&'e Response<'r>, &'e RuleResult)> {
    evaluation
        .rules()
        .filter(|(it, rule)| expectation.is_about(it.policy) && expectation.covers(it.policy, rule))
}

/// Without the labels that every generated resource gets, and in a namespace as any object from a file is.
fn bare(resource: &Resource) -> Json {
    let mut json = resource.json.clone();
    if let Some(tags) = json.pointer_mut("/metadata/labels").and_then(Json::as_object_mut) {
        tags.retain(|key, _| !key.starts_with(labels::PREFIX) && key != labels::MANAGED_BY);
    }
    if resource.namespace().is_empty() {
        json["metadata"]["namespace"] = "default".into();
    }
    json
}
