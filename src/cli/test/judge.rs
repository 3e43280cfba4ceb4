//! Holds the results of a run against a test's expectations.

use std::path::Path;

use serde_json::Value as Json;

use super::compare;
use super::manifest::Expectation;
use super::output::Row;
use crate::cli::Result;
use crate::cli::offline::{
    Evaluation, PolicyInfo, Resource, Resources, Response, RuleResult, Stage, Verdict,
};
use crate::policy::nearest;

/// What came of checking one test.
#[derive(Default)]
pub struct Findings {
    pub rows: Vec<Row>,
    /// Expectations that checked nothing. Kyverno passes them, so only `--strict` fails them.
    pub doubts: Vec<Row>,
}

pub struct Judge<'a> {
    pub policies: &'a [PolicyInfo],
    pub evaluations: &'a [Evaluation<'a>],
    /// Where the test's paths start.
    pub folder: &'a Path,
    pub findings: Findings,
}

impl<'a> Judge<'a> {
    pub fn check(&mut self, expectation: &Expectation) -> Result<()> {
        let read =
            |path: &str| (!path.is_empty()).then(|| Resources::read(&[self.folder.join(path)]).complete());
        let patched = read(&expectation.patched_resources).transpose()?;
        let generated = read(&expectation.generated_resource).transpose()?;
        let rule_exists = self.check_rule_name(expectation);
        if self.check_targets(expectation, patched.as_deref()) {
            return Ok(());
        }
        for evaluation in self.select(expectation) {
            if !generated
                .as_ref()
                .is_some_and(|expected| self.check_generated(expectation, evaluation, expected))
            {
                self.check_resource(expectation, evaluation, patched.as_deref(), rule_exists);
            }
        }
        Ok(())
    }

    fn check_rule_name(&mut self, expectation: &Expectation) -> bool {
        let policies = self.policies.iter().filter(|policy| expectation.is_about(policy));
        let names: Vec<_> = policies.flat_map(|policy| &policy.rule_names).map(String::as_str).collect();
        let exists = names.is_empty() || expectation.rule.is_empty() || names.contains(&&*expectation.rule);
        if !exists {
            let hint = suggestion(&expectation.rule, &names);
            let message = format!("policy `{}` has no rule `{}`{hint}", expectation.policy, expectation.rule);
            self.findings.doubts.push(expectation.row("", false, "No such rule", message));
        }
        exists
    }

    /// The resources that `expectation` names. As in Kyverno, the kind plays no part, and naming none that
    /// exists selects them all.
    fn select(&mut self, expectation: &Expectation) -> Vec<&'a Evaluation<'a>> {
        let all = self.evaluations;
        let mut selected = Vec::new();
        let mut take = |name: &str, is_meant: &dyn Fn(&Resource) -> bool| {
            let before = selected.len();
            selected.extend(all.iter().filter(|evaluation| is_meant(evaluation.resource)));
            if selected.len() == before {
                let names: Vec<_> = all.iter().map(|evaluation| evaluation.resource.name()).collect();
                let message = format!("no resource is called `{name}`{}", suggestion(name, &names));
                self.findings.doubts.push(expectation.row(name, false, "No such resource", message));
            }
        };
        for name in &expectation.resources {
            take(name, &|resource| match name.split_once('/') {
                Some(qualified) => qualified == (resource.namespace(), resource.name()),
                None => name == resource.name(),
            });
        }
        for spec in &expectation.resource_specs {
            take(&spec.name, &|resource| spec.names(resource));
        }
        if selected.is_empty() { all.iter().collect() } else { selected }
    }

    fn check_resource(
        &mut self,
        expectation: &Expectation,
        evaluation: &Evaluation,
        patched: Option<&[Resource]>,
        rule_exists: bool,
    ) {
        let resource = evaluation.resource;
        let label = resource.label();
        if !self.policies.iter().any(|policy| expectation.is_about(policy)) {
            let names: Vec<_> = self.policies.iter().map(|policy| policy.name.as_str()).collect();
            let message = format!(
                "no policy is called `{}`{}",
                expectation.policy,
                suggestion(&expectation.policy, &names)
            );
            return self.findings.rows.push(expectation.row(&label, false, "Not found", message));
        }
        let mut excluded = true;
        for (response, object) in
            evaluation.steps().filter(|(response, _)| expectation.is_about(response.policy))
        {
            // For a policy that deletes, Kyverno names a payload like an object, after its empty namespace.
            let is_keyed = response.stage == Stage::Deletion && resource.payload.is_some();
            let label = if is_keyed { format!("/{label}") } else { label.clone() };
            for rule in response.rules.iter().filter(|rule| expectation.covers(response.policy, rule)) {
                excluded = false;
                match patched
                    .filter(|_| rule.target.is_none())
                    .map(|all| all.iter().find(|expected| expected.is_same_object(resource)))
                {
                    Some(None) => {
                        let message = format!("{} does not hold {label}", expectation.patched_resources);
                        self.findings.doubts.push(expectation.row(&label, false, "Not in file", message));
                    }
                    expected => {
                        let objects = expected.flatten().map(|expected| (&expected.json, object));
                        self.findings.rows.push(expectation.judge(&label, response, rule, objects));
                    }
                }
            }
        }
        if excluded {
            self.findings.rows.push(expectation.row(&label, true, "Excluded", "Excluded".into()));
            let was_meant = expectation.kind == resource.kind() && !expectation.resources.is_empty();
            if rule_exists && was_meant && expectation.result != Verdict::Skip {
                let (policy, wanted) = (&expectation.policy, expectation.result);
                let message = format!("`{wanted}` is expected of {label}, but `{policy}` does not match it");
                self.findings.doubts.push(expectation.row(&label, false, "Not matched", message));
            }
        }
    }
}

impl Expectation {
    pub(super) fn is_about(&self, policy: &PolicyInfo) -> bool {
        match self.policy.split_once('/') {
            Some((namespace, name)) => name == policy.name && [namespace, ""].contains(&&*policy.namespace),
            None => self.policy == policy.name,
        }
    }

    /// A rule's name also stands for the rules that are generated from it.
    pub(super) fn covers(&self, policy: &PolicyInfo, rule: &RuleResult) -> bool {
        let is_named = |prefix| rule.name.strip_prefix(prefix) == Some(&self.rule);
        self.rule.is_empty()
            || policy.rule_names.is_empty()
            || ["", "autogen-", "autogen-cronjob-"].into_iter().any(is_named)
    }

    /// `objects` are the expected and the actual one.
    pub(super) fn judge(
        &self,
        label: &str,
        response: &Response,
        rule: &RuleResult,
        objects: Option<(&Json, &Json)>,
    ) -> Row {
        if let Some(diff) = objects.and_then(|(expected, actual)| compare::difference(expected, actual)) {
            // `result: fail` is the manual's way to say that a mutation must not yield this object.
            return self.row(label, self.result == Verdict::Fail, "Resource diff", diff);
        }
        let verdict = response.verdict(rule, false);
        if verdict == self.result {
            // Kyverno has a row for each generated resource, and calls a trigger without any excluded.
            let is_excluded =
                verdict == Verdict::Skip && response.stage == Stage::Reaction && rule.target.is_none();
            return self.row(label, true, if is_excluded { "Excluded" } else { "Ok" }, rule.message.clone());
        }
        self.row(label, false, &format!("Want {}, got {verdict}", self.result), rule.message.clone())
    }

    pub(super) fn row(&self, resource: &str, passed: bool, reason: &str, message: String) -> Row {
        let (policy, rule) = (self.policy.clone(), self.rule.clone());
        Row { policy, rule, resource: resource.to_owned(), passed, reason: reason.to_owned(), message }
    }
}

fn suggestion(written: &str, known: &[&str]) -> String {
    nearest(written, known).map(|name| format!("; did you mean `{name}`?")).unwrap_or_default()
}
