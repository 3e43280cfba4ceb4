//! The labels that tie a generated object to its rule, its trigger and its source. They are Kyverno's, so
//! that either program can take over from the other.

use std::borrow::Cow;

use md5::{Digest, Md5};
use serde_json::Value as Json;

use crate::engine::{Effect, Gvk, RuleResult};
use crate::value::Value;

pub const PREFIX: &str = "generate.kyverno.io/";
pub const MANAGED_BY: &str = "app.kubernetes.io/managed-by";
pub const POLICY_NAME: &str = "generate.kyverno.io/policy-name";
pub const POLICY_NAMESPACE: &str = "generate.kyverno.io/policy-namespace";
pub const RULE_NAME: &str = "generate.kyverno.io/rule-name";
pub const TRIGGER_UID: &str = "generate.kyverno.io/trigger-uid";

const LONGEST_VALUE: usize = 63;

/// The object of `effect`, as it is written to a cluster.
pub fn labelled(effect: &Effect<'_>, result: &RuleResult<'_>, trigger: Value<'_>) -> Json {
    let mut labels = effect
        .object
        .at(&["metadata", "labels"])
        .as_object()
        .map_or_else(|| Json::Object(serde_json::Map::new()), |labels| Value::Object(labels).to_json());
    let policy = &result.policy.metadata;
    labels[MANAGED_BY] = "kyverno".into();
    labels[POLICY_NAME] = label_value(&policy.name).into();
    labels[POLICY_NAMESPACE] = policy.namespace.as_str().into();
    if !result.rule.name.is_empty() {
        labels[RULE_NAME] = label_value(&result.rule.name).into();
    }
    let mut describe = |role: &str, object: Value<'_>, fields: &[&str]| {
        let Gvk { group, version, kind } = Gvk::of(object);
        let metadata = fields.iter().map(|&field| (field, object.at(&["metadata", field]).text()));
        for (part, text) in
            [("group", group), ("version", version), ("kind", kind)].into_iter().chain(metadata)
        {
            // A part that no label can hold is left out, lest it be taken for another object's.
            if is_label_value(text) {
                labels[format!("{PREFIX}{role}-{part}")] = text.into();
            }
        }
    };
    describe("trigger", trigger, &["namespace", "uid"]);
    if !effect.origin.is_null() {
        describe("source", effect.origin, &["namespace", "name", "uid"]);
    }
    let mut object = effect.object.to_json();
    if let Some(metadata) = object.get_mut("metadata").and_then(Json::as_object_mut) {
        metadata.insert("labels".into(), labels);
    }
    object
}

/// `name`, or its digest if a label cannot hold it.
pub fn label_value(name: &str) -> Cow<'_, str> {
    if is_label_value(name) { name.into() } else { hex::encode(Md5::digest(name)).into() }
}

pub(super) fn is_label_value(text: &str) -> bool {
    let is_mark = |letter: char| matches!(letter, '-' | '_' | '.');
    text.len() <= LONGEST_VALUE
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || is_mark(letter))
        && text.trim_matches(is_mark) == text
}
