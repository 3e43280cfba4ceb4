//! Label selectors. In `matchLabels` Kyverno allows wildcards in keys and values.

use crate::expr::Requirement;
use crate::policy::{LabelOperator, LabelRequirement, LabelSelector};
use crate::text::Wildcard;
use crate::value::Value;

#[derive(PartialEq)]
pub struct Selector {
    labels: Box<[Tag]>,
    requirements: Box<[LabelRequirement]>,
}

impl Selector {
    pub fn new(selector: &LabelSelector) -> Self {
        Self {
            labels: selector.match_labels.iter().map(|(key, value)| Tag::new(key, value)).collect(),
            requirements: selector.match_expressions.as_slice().into(),
        }
    }

    /// What the request's object must have for its labels to match.
    pub(super) fn requirement(&self) -> Requirement {
        let path = |key| ["object", "metadata", "labels", key];
        let labels = self
            .labels
            .iter()
            .filter_map(|it| Some(Requirement::matching(&path(it.key.as_literal()?), &it.value)));
        let listed = self.requirements.iter().filter(|it| it.operator == LabelOperator::In).map(|it| {
            Requirement::Any(
                it.values.iter().map(|value| Requirement::text(&path(&it.key), value, false)).collect(),
            )
        });
        Requirement::All(labels.chain(listed).collect())
    }

    /// `labels` is an object, or null for none.
    pub fn matches(&self, labels: Value<'_>) -> bool {
        self.labels.iter().all(|label| label.is_among(labels))
            && self.requirements.iter().all(|requirement| holds(requirement, labels))
    }
}

fn holds(requirement: &LabelRequirement, labels: Value<'_>) -> bool {
    let value = labels.get(&requirement.key).map(Value::text);
    let is_listed = || value.is_some_and(|value| requirement.values.iter().any(|listed| listed == value));
    match requirement.operator {
        LabelOperator::In => is_listed(),
        LabelOperator::NotIn => !is_listed(),
        LabelOperator::Exists => value.is_some(),
        LabelOperator::DoesNotExist => value.is_none(),
    }
}

/// A label or annotation that an object must have.
#[derive(PartialEq)]
pub struct Tag {
    /// `key=value`, as written.
    pub text: Box<str>,
    key: Wildcard,
    value: Wildcard,
}

impl Tag {
    pub(super) fn new(key: &str, value: &str) -> Self {
        Self { text: format!("{key}={value}").into(), key: Wildcard::new(key), value: Wildcard::new(value) }
    }

    pub(super) fn is_among(&self, tags: Value<'_>) -> bool {
        tags.members().any(|(key, value)| self.key.matches(key) && self.value.matches(value.text()))
    }
}
