//! One entry of a report's `results`.

use serde::Serialize;

use super::ResultKind;
use super::mutated::mutated_fields;
use crate::engine::{Body, CompiledPolicy, Family, Phase, Rule, RuleResult};
use crate::policy::{SEVERITIES, StringMap};
use crate::value::Value;

const CLASSIC_SOURCE: &str = "kyverno";

/// The source, the policy and, for the classic kinds, the rule. A newer finding replaces those with its key. The
/// other kinds' rules are named after what decided, so their names are left out.
pub type RuleKey<'k> = [&'k str; 3];

/// How a finding came about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Process {
    AdmissionReview,
    BackgroundScan,
}

impl Process {
    /// What the command line says, where there is neither a review nor a scan.
    pub fn usual_for(policy: &CompiledPolicy) -> Self {
        if policy.background { Self::BackgroundScan } else { Self::AdmissionReview }
    }

    fn as_str(self) -> &'static str {
        match self {
            Self::AdmissionReview => "admission review",
            Self::BackgroundScan => "background scan",
        }
    }
}

/// What one rule says about one object. It serializes as a report's entry, without `timestamp` and `resources`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Finding {
    pub source: String,
    /// `NAME`, or `NAMESPACE/NAME`.
    pub policy: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub rule: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub category: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub severity: String,
    pub result: ResultKind,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub scored: bool,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    pub properties: StringMap,
}

/// An entry's `timestamp`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct ReportTime {
    seconds: i64,
    nanos: i32,
}

impl ReportTime {
    pub fn now() -> Self {
        Self { seconds: jiff::Timestamp::now().as_second(), nanos: 0 }
    }
}

impl Finding {
    pub fn new(result: &RuleResult<'_>, process: Process) -> Self {
        let mut properties = texts(result.properties);
        // As in Kyverno, `message` goes before the likes of `failMessage`, and an empty one counts as absent.
        let own_message = ["message", &format!("{}Message", result.status.as_str())]
            .iter()
            .find_map(|key| properties.get(*key).filter(|message| !message.is_empty()).cloned());
        if !result.exceptions.is_empty() {
            let names: Vec<_> = result.exceptions.iter().map(|it| it.metadata.name.as_str()).collect();
            properties.insert("exceptions".into(), names.join(","));
        }
        for (name, text) in result.exceptions.iter().flat_map(|exception| exception.properties()) {
            properties.entry(name.clone()).or_insert_with(|| text.clone());
        }
        if let Body::Cel(rule) = &result.rule.body
            && let Some(binding) = &rule.binding
        {
            let name = if result.rule.phase == Phase::Mutate { "mapBinding" } else { "binding" };
            properties.insert(name.into(), binding.to_string());
        }
        let message = own_message.as_deref().unwrap_or(result.message);
        let mut finding = Self::of_policy(result.policy, result.status.into(), message, process);
        properties.append(&mut finding.properties);
        Self { rule: result.name().into(), properties, ..finding }
    }

    /// For a result that no single rule gave, such as that of a policy which could not be evaluated at all.
    pub fn of_policy(policy: &CompiledPolicy, result: ResultKind, message: &str, process: Process) -> Self {
        let annotation = |name: &str| policy.metadata.annotations.get(name).map_or("", String::as_str);
        let severity = annotation("policies.kyverno.io/severity");
        let scored = annotation("policies.kyverno.io/scored") != "false";
        Self {
            source: policy.report_source().into(),
            policy: policy.key.clone(),
            rule: String::new(),
            category: annotation("policies.kyverno.io/category").into(),
            severity: if SEVERITIES.contains(&severity) { severity } else { "" }.into(),
            result: if result == ResultKind::Fail && !scored { ResultKind::Warn } else { result },
            scored,
            message: message.into(),
            properties: [("process".into(), process.as_str().into())].into(),
        }
    }

    /// Names the fields in which `result` differs from `before`, the object that its rule was given.
    pub fn with_mutated_fields(self, result: &RuleResult<'_>, before: Value<'_>) -> Self {
        self.with_property("mutatedFields", &mutated_fields(result, before))
    }

    /// An empty `text` is left out.
    pub fn with_property(mut self, name: &str, text: &str) -> Self {
        self.properties.extend((!text.is_empty()).then(|| (name.into(), text.into())));
        self
    }

    /// The same rule, when what it asked for could not be done.
    pub fn failed(mut self, reason: &str) -> Self {
        self.properties.retain(|name, _| name == "process");
        Self { result: ResultKind::Error, message: reason.into(), ..self }
    }

    /// Reads an entry of a stored report. One whose `result` is unknown gives `None`.
    pub fn read(stored: Value<'_>) -> Option<Self> {
        let text = |key: &str| stored.field(key).text().to_owned();
        Some(Self {
            result: ResultKind::ALL.into_iter().find(|it| it.as_str() == stored.field("result").text())?,
            source: text("source"),
            policy: text("policy"),
            rule: text("rule"),
            category: text("category"),
            severity: text("severity"),
            scored: stored.field("scored") == Value::Bool(true),
            message: text("message"),
            properties: texts(stored.field("properties")),
        })
    }

    pub fn key(&self) -> RuleKey<'_> {
        [&self.source, &self.policy, if self.source == CLASSIC_SOURCE { &self.rule } else { "" }]
    }
}

/// The key that the findings of `rule` have.
pub fn rule_key<'k>(policy: &'k CompiledPolicy, rule: &'k Rule) -> RuleKey<'k> {
    [policy.report_source(), &policy.key, if policy.family == Family::Classic { &rule.name } else { "" }]
}

/// A report's properties are text, so any other value is written as JSON.
fn texts(properties: Value<'_>) -> StringMap {
    let text = |value: Value<'_>| value.as_str().map_or_else(|| value.to_string(), String::from);
    properties.members().map(|(name, value)| (name.to_owned(), text(value))).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::engine::testing::{compile, creation, policy_with};
    use crate::engine::{Origin, Request};
    use crate::expr::{Budget, NoLookup, Runtime, Scratch};
    use crate::value::Document;

    /// Of a rule that allows one replica, on an object with `replicas`.
    fn finding(properties: &str, replicas: u8) -> Finding {
        let rule = format!("{{reportProperties: {properties}, validate: {{pattern: {{replicas: 1}}}}}}");
        let (snapshot, scratch) = (compile(&policy_with(&rule)).unwrap(), Scratch::default());
        let rt = Runtime::new(&scratch, &NoLookup, Budget::full());
        let request = creation(&format!("replicas: {replicas}"));
        let request = Request::new(Value::from_json(&request, rt.arena()), Origin::Admission).unwrap();
        let outcome = snapshot.evaluate(Phase::Validate.into(), &request, &rt).unwrap();
        Finding::new(&outcome.results[0], Process::AdmissionReview)
    }

    #[test]
    fn a_property_that_is_a_number_is_written_as_text() {
        let found = finding("{count: '{{ request.object.replicas }}', process: mine}", 3);
        assert_eq!(json!(found.properties), json!({"count": "3", "process": "admission review"}));
        assert_eq!(Finding::read(Document::from_json(&json!(found)).value()), Some(found));
    }

    #[test]
    fn properties_replace_the_message() {
        let by_result = "{passMessage: good, failMessage: bad, message: ''}";
        assert_eq!([1, 2].map(|replicas| finding(by_result, replicas).message), ["good", "bad"]);
        assert_eq!(finding("{failMessage: bad, message: always}", 2).message, "always");
        assert_eq!(finding("{failMessage: bad}", 1).message, "validation rule 'r' passed.");
    }
}
