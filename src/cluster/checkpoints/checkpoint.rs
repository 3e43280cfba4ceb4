//! The stored format. Every later release has to read it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use crate::cluster::Installation;
use crate::engine::generate::labels::{self, label_value};
use crate::engine::{CompiledPolicy, Phase, Rule};
use crate::kube::{Collection, Resource};
use crate::value::Value;

/// The label of checkpoints and of hand-overs. Objects that have it trigger no rule.
pub const BOOKKEEPING: &str = "usher/bookkeeping";

const CHECKPOINTS: &str = "ledger";

/// A rule as the labels of generated objects name it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
pub struct RuleId {
    pub namespace: String,
    pub policy: String,
    pub rule: String,
    pub generates: bool,
}

impl RuleId {
    pub fn of(policy: &CompiledPolicy, rule: &Rule) -> Self {
        Self {
            namespace: policy.metadata.namespace.clone(),
            policy: label_value(&policy.metadata.name).into(),
            rule: label_value(&rule.name).into(),
            generates: rule.phase == Phase::Generate,
        }
    }

    /// The rule that the labels of `object` name, unless that rule could not have written in its namespace.
    pub fn that_generated(object: Value<'_>) -> Option<Self> {
        let metadata = object.field("metadata");
        let [namespace, policy, rule] = [labels::POLICY_NAMESPACE, labels::POLICY_NAME, labels::RULE_NAME]
            .map(|key| metadata.field("labels").field(key).text().to_owned());
        let is_within_reach = namespace.is_empty() || namespace == metadata.field("namespace").text();
        (is_within_reach && !policy.is_empty()).then_some(Self { namespace, policy, rule, generates: true })
    }
}

impl fmt::Display for RuleId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [&self.namespace, &self.policy, &self.rule].map(String::as_str);
        formatter.write_str(parts.join("/").trim_matches('/'))
    }
}

/// A trigger by its name. It has no uid and no version, so it also stands for an object that takes the name later.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
pub struct TriggerRef {
    pub group: Box<str>,
    pub kind: Box<str>,
    pub namespace: Box<str>,
    pub name: Box<str>,
}

impl TriggerRef {
    pub fn new(group: &str, kind: &str, (namespace, name): (&str, &str)) -> Self {
        Self { group: group.into(), kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }

    pub fn is_of(&self, resource: &Resource) -> bool {
        *self.group == resource.group && *self.kind == resource.kind
    }

    pub fn path_in(&self, resource: &Resource) -> String {
        resource.collection().within(&self.namespace).object(&self.name)
    }
}

/// `Pod shop/web`, or `Namespace shop`.
impl fmt::Display for TriggerRef {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(formatter, "{} {}{slash}{}", self.kind, self.namespace, self.name)
    }
}

/// Why a rule has to act on a trigger.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Cause {
    Created,
    Updated,
    /// The rule covers the objects that exist, as with `generateExisting`.
    Existing,
}

/// A point in the history of one resource.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub struct Watermark {
    pub version: u64,
    /// In seconds. A version does not tell a creation from an update, or from a change of status, but the times in
    /// an object's metadata do. Zero means that every object counts, however old it is.
    pub time: i64,
}

impl Watermark {
    pub fn now(version: u64) -> Self {
        Self { version, time: jiff::Timestamp::now().as_second() }
    }

    pub fn earliest(self, other: Self) -> Self {
        Self { version: self.version.min(other.version), time: self.time.min(other.time) }
    }

    pub fn latest(self, other: Self) -> Self {
        Self { version: self.version.max(other.version), time: self.time.max(other.time) }
    }
}

/// A trigger that the watermark has passed, although its job has not succeeded yet.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct FailingJob {
    pub trigger: TriggerRef,
    pub causes: Vec<Cause>,
}

/// The state of one rule.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Checkpoint {
    pub id: RuleId,
    /// The policy's API version, plural and name.
    pub policy: [String; 3],
    pub uid: String,
    pub generation: i64,
    /// From now on no trigger is missed, or `problem` says why.
    #[serde(rename = "isArmed")]
    pub has_started: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// For each resource, the point up to which its triggers are done.
    #[serde(rename = "marks")]
    pub watermarks: BTreeMap<String, Watermark>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failing: Vec<FailingJob>,
    /// The API version and plural of what a synchronized rule has generated.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub generated: BTreeSet<(String, String)>,
    /// If what the rule generated goes when the rule does, this is the blueprint under which it was written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owns: Option<String>,
}

pub fn config_maps(installation: &Installation) -> Collection {
    installation.collection("v1", "configmaps").labelled(&format!("{BOOKKEEPING}={CHECKPOINTS}"))
}

pub(super) fn config_map_name(installation: &Installation, policy_uid: &str) -> String {
    format!("{}-background-{policy_uid}", installation.name)
}

pub(super) fn to_config_map(name: &str, checkpoints: &[&Checkpoint]) -> Json {
    let metadata = json!({"name": name, "labels": {BOOKKEEPING: CHECKPOINTS}});
    json!({"metadata": metadata, "data": {"rules": json!(checkpoints).to_string()}})
}

pub(super) fn from_config_map(config_map: Value<'_>) -> serde_json::Result<Vec<Checkpoint>> {
    serde_json::from_str(config_map.at(&["data", "rules"]).text())
}
