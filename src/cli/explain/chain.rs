//! What `explain` finds. The JSON output is these types.

use serde::Serialize;
use serde_json::Value as Json;

use crate::expr::Observation;

#[derive(Serialize)]
pub struct Explanations {
    pub resources: Vec<Explanation>,
    /// What the user may not read in the cluster, and what may therefore decide otherwise.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unread: Vec<String>,
    /// Whether the text has the rules that have no part in a denial.
    #[serde(skip)]
    pub shows_all: bool,
}

#[derive(Serialize)]
pub struct Explanation {
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub admitted: bool,
    pub rules: Vec<Chain>,
}

impl Explanation {
    pub fn new(object: &Json, rules: Vec<Chain>) -> Self {
        let text = |json: &Json| json.as_str().unwrap_or_default().to_owned();
        Self {
            kind: text(&object["kind"]),
            namespace: text(&object["metadata"]["namespace"]),
            name: text(&object["metadata"]["name"]),
            admitted: !rules.iter().any(|rule| rule.denies),
            rules,
        }
    }
}

/// One rule and one resource.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Chain {
    pub policy: String,
    /// Empty for the kinds of policy whose rules have no names.
    pub rule: String,
    /// What `apply` says, or [`NOT_APPLIED`] where it says nothing.
    pub verdict: &'static str,
    pub denies: bool,
    pub message: String,
    pub stopped_by: Option<Link>,
    /// Up to the first that stops the rule.
    pub steps: Vec<Step>,
}

pub const NOT_APPLIED: &str = "not applied";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Link {
    Webhook,
    NamespaceSelector,
    Filters,
    Policy,
    Kind,
    Match,
    Exclude,
    Autogen,
    Exceptions,
    Preconditions,
    Check,
    Mutation,
}

impl Link {
    pub fn name(self) -> &'static str {
        match self {
            Self::Webhook => "webhook",
            Self::NamespaceSelector => "namespaceSelector",
            Self::Filters => "resourceFilters",
            Self::Policy => "policy",
            Self::Kind => "kind",
            Self::Match => "match",
            Self::Exclude => "exclude",
            Self::Autogen => "autogen",
            Self::Exceptions => "exceptions",
            Self::Preconditions => "preconditions",
            Self::Check => "check",
            Self::Mutation => "mutation",
        }
    }

    pub fn passes(self, detail: impl Into<String>) -> Step {
        Step { link: self, detail: detail.into(), facts: Vec::new(), remedy: None }
    }

    pub fn stops(self, detail: impl Into<String>, remedy: impl Into<String>) -> Step {
        Step { remedy: Some(remedy.into()), ..self.passes(detail) }
    }
}

impl Serialize for Link {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

#[derive(Clone, Serialize)]
pub struct Step {
    pub link: Link,
    pub detail: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub facts: Vec<Fact>,
    /// What would change the outcome. Only a step that stops the rule has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
}

impl Step {
    pub fn stops(&self) -> bool {
        self.remedy.is_some()
    }

    pub fn with(self, facts: Vec<Fact>) -> Self {
        Self { facts, ..self }
    }
}

#[derive(Clone, Serialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum Fact {
    /// A CEL expression that is false.
    Expression { source: String },
    /// A field that such an expression reads.
    Reading { path: String, value: Json },
    /// Another object, which the rule generates or mutates after admission.
    Effect { kind: String, namespace: String, name: String, verdict: &'static str },
    /// One operation of a JSON Patch, with what it replaces.
    Change { path: String, before: Option<Json>, after: Option<Json> },
    #[serde(untagged)]
    Observed(Observation),
}
