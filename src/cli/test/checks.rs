//! The `checks` of a test: assertion trees about the results of rules.

use serde_json::{Value as Json, json};

use super::judge::Findings;
use super::manifest::Check;
use super::output::Row;
use crate::cli::offline::{Evaluation, Response, RuleResult, Stage};
use crate::cli::{Error, Result};
use crate::engine::validate::assert::Assertion;
use crate::expr::{Budget, NoLookup, Runtime, Scratch};
use crate::value::{Object, Value};

/// Adds a row for `assert` and one for `error`, for each result that the check picks.
pub fn run(check: &Check, evaluations: &[Evaluation], findings: &mut Findings) -> Result<()> {
    let picks = &check.picks;
    let (resource, policy, rule) =
        (Tree::new(&picks.resource)?, Tree::new(&picks.policy)?, Tree::new(&picks.rule)?);
    let (assert, error) = (Tree::new(&check.assert)?, Tree::new(&check.error)?);
    let rows_before = findings.rows.len();
    for evaluation in evaluations {
        for (response, result) in evaluation.rules() {
            let is_picked = resource.picks(&evaluation.resource.json)?
                && policy.picks(&response.policy.json)?
                && rule.picks(&json!({ "name": result.name }))?;
            if !is_picked {
                continue;
            }
            let row = |(passed, reason)| Row {
                policy: response.policy.name.clone(),
                rule: result.name.clone(),
                resource: evaluation.resource.path(),
                passed,
                reason,
                message: result.message.clone(),
            };
            let facts = facts(response, result);
            findings.rows.extend(assert.failures(&facts)?.map(must_hold).map(row));
            findings.rows.extend(error.failures(&facts)?.map(must_not_hold).map(row));
        }
    }
    if findings.rows.len() == rows_before {
        let message = "a check matches no result, or asserts nothing".into();
        findings.doubts.push(Row { reason: "Not matched".into(), message, ..Row::default() });
    }
    Ok(())
}

fn facts(response: &Response, result: &RuleResult) -> Json {
    let rule_type = match response.stage {
        Stage::Mutation => "Mutation",
        Stage::Validation => "Validation",
        Stage::Reaction if result.target.is_some() => "Mutation",
        Stage::Reaction => "Generation",
        Stage::Deletion => "Deletion",
    };
    json!({
        "name": result.name,
        "ruleType": rule_type,
        "message": result.message,
        "status": result.verdict,
        "properties": result.properties,
    })
}

fn must_hold(failures: String) -> (bool, String) {
    if failures.is_empty() { (true, "Ok".into()) } else { (false, failures) }
}

fn must_not_hold(failures: String) -> (bool, String) {
    if failures.is_empty() {
        (false, "The assertion succeeded but was expected to fail".into())
    } else {
        (true, failures)
    }
}

/// An assertion that the test may have left out.
struct Tree(Option<Assertion>);

impl Tree {
    fn new(written: &Option<Json>) -> Result<Self> {
        written.as_ref().map(Assertion::compile).transpose().map(Self).map_err(invalid)
    }

    fn picks(&self, json: &Json) -> Result<bool> {
        Ok(self.failures(json)?.is_none_or(|failures| failures.is_empty()))
    }

    /// What does not hold of `json`, as one text.
    fn failures(&self, json: &Json) -> Result<Option<String>> {
        let Some(assertion) = &self.0 else { return Ok(None) };
        let scratch = Scratch::default();
        let runtime = Runtime::new(&scratch, &NoLookup, Budget::full());
        let failures = assertion.failures(Value::from_json(json, scratch.arena()), Object::EMPTY, &runtime);
        Ok(Some(failures.map_err(invalid)?.join(", ")))
    }
}

fn invalid(reason: impl std::fmt::Display) -> Error {
    Error::new(format_args!("a check cannot be evaluated: {reason}"))
}
