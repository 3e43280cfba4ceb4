//! What an offline run found, in a form that is the same for every kind of policy.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::Resource;
use crate::policy::StringMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Fail,
    Warn,
    Error,
    Skip,
}

impl Verdict {
    /// The spelling in tables.
    pub fn title(self) -> &'static str {
        match self {
            Self::Pass => "Pass",
            Self::Fail => "Fail",
            Self::Warn => "Warn",
            Self::Error => "Error",
            Self::Skip => "Skip",
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.title().to_lowercase())
    }
}

/// What reports and tests need to know of a policy.
pub struct PolicyInfo {
    pub name: String,
    /// Empty for a cluster-wide policy and, as in Kyverno's reports, for one that names no namespace.
    pub namespace: String,
    pub annotations: StringMap,
    pub background: bool,
    /// Generated rules too. Empty for the kinds of policy whose rules have no names.
    pub rule_names: Vec<String>,
    /// Whether `request` has all of an AdmissionRequest. Kyverno shows JMESPath only what the files say.
    pub(super) sees_whole_request: bool,
    /// The policy as it was written.
    pub json: Json,
}

impl PolicyInfo {
    /// `name`, or `namespace/name`.
    pub fn key(&self) -> String {
        if self.namespace.is_empty() {
            self.name.clone()
        } else {
            format!("{}/{}", self.namespace, self.name)
        }
    }

    pub fn kind(&self) -> &str {
        self.json["kind"].as_str().unwrap_or_default()
    }

    pub fn annotation(&self, name: &str) -> &str {
        self.annotations.get(name).map_or("", String::as_str)
    }

    pub fn is_scored(&self) -> bool {
        self.annotation("policies.kyverno.io/scored") != "false"
    }
}

/// One resource and what each policy made of it, in the order of evaluation.
pub struct Evaluation<'r> {
    pub resource: &'r Resource,
    pub responses: Vec<Response<'r>>,
}

/// What one policy did in one stage. Without rules if none of them matched.
pub struct Response<'r> {
    pub policy: &'r PolicyInfo,
    pub stage: Stage,
    pub rules: Vec<RuleResult>,
    /// The object as the policy left it, if that is not how it found it.
    pub patched: Option<Json>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Mutation,
    Validation,
    /// Generate rules, and mutate rules with targets.
    Reaction,
    /// Cleanup policies. A pass means that the resource would be deleted.
    Deletion,
}

pub struct RuleResult {
    pub name: String,
    pub verdict: Verdict,
    pub message: String,
    /// Whether a failure would be admitted all the same.
    pub audit: bool,
    /// The `properties` of its entry in a report.
    pub properties: StringMap,
    pub generated: Vec<Resource>,
    /// A rule with targets has a result for each. This is the target as the rule left it.
    pub target: Option<Resource>,
}

impl<'r> Evaluation<'r> {
    /// Each response with the object as it was after it.
    pub fn steps(&self) -> impl Iterator<Item = (&Response<'r>, &Json)> {
        self.responses.iter().scan(&self.resource.json, |object, response| {
            *object = response.patched.as_ref().unwrap_or(object);
            Some((response, *object))
        })
    }

    pub fn rules(&self) -> impl Iterator<Item = (&Response<'r>, &RuleResult)> {
        self.responses.iter().flat_map(|response| response.rules.iter().map(move |rule| (response, rule)))
    }
}

impl Response<'_> {
    /// The verdict that counts: some failures are only warnings.
    pub fn verdict(&self, rule: &RuleResult, audit_warn: bool) -> Verdict {
        let lenient = !self.policy.is_scored() || (audit_warn && rule.audit);
        if rule.verdict == Verdict::Fail && lenient { Verdict::Warn } else { rule.verdict }
    }
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Summary {
    pub pass: usize,
    pub fail: usize,
    pub warn: usize,
    pub error: usize,
    pub skip: usize,
}

impl FromIterator<Verdict> for Summary {
    fn from_iter<I: IntoIterator<Item = Verdict>>(verdicts: I) -> Self {
        let mut summary = Self::default();
        for verdict in verdicts {
            *match verdict {
                Verdict::Pass => &mut summary.pass,
                Verdict::Fail => &mut summary.fail,
                Verdict::Warn => &mut summary.warn,
                Verdict::Error => &mut summary.error,
                Verdict::Skip => &mut summary.skip,
            } += 1;
        }
        summary
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { pass, fail, warn, error, skip } = self;
        write!(f, "pass: {pass}, fail: {fail}, warn: {warn}, error: {error}, skip: {skip}")
    }
}
