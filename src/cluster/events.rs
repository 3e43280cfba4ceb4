//! Kubernetes Events, rate-limited. Recording never blocks, and what does not fit is dropped and counted.

use std::collections::HashMap;
use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::json;
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::args::Args;
use crate::engine::CompiledPolicy;
use crate::kube::{Api, Collection};
use crate::server::Outbox;
use crate::value::Value;

const QUEUE: usize = 1000;

/// A burst of this many is sent at once, and after it one event in each `SPACING`.
const BURST: u32 = 50;
const SPACING: Duration = Duration::from_millis(200);

/// An event is not sent again within this time.
const QUIET: Duration = Duration::from_secs(60);

/// The API server's limit, in bytes.
const NOTE_LIMIT: usize = 1024;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Reference {
    pub api_version: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub uid: String,
}

impl Reference {
    pub fn to_object(object: Value<'_>) -> Self {
        let [namespace, name, uid] =
            ["namespace", "name", "uid"].map(|key| object.at(&["metadata", key]).text().into());
        let [api_version, kind] = ["apiVersion", "kind"].map(|key| object.field(key).text().into());
        Self { api_version, kind, namespace, name, uid }
    }

    pub fn to_policy(policy: &CompiledPolicy) -> Self {
        // Kyverno's Events name the CEL kinds in this version, and users' filters on them may depend on it.
        let is_cel_kind = policy.api_version.starts_with("policies.kyverno.io/");
        Self {
            api_version: if is_cel_kind {
                "policies.kyverno.io/v1beta1".into()
            } else {
                policy.api_version.clone()
            },
            kind: policy.kind.clone(),
            namespace: policy.metadata.namespace.clone(),
            name: policy.metadata.name.clone(),
            uid: policy.metadata.uid.clone(),
        }
    }
}

/// `Pod shop/web`, or `Namespace shop`.
impl fmt::Display for Reference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(formatter, "{} {}{slash}{}", self.kind, self.namespace, self.name)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Event {
    pub regarding: Reference,
    pub related: Option<Reference>,
    pub is_warning: bool,
    /// Such as `PolicyViolation`.
    pub reason: &'static str,
    /// Such as `Resource Blocked`.
    pub action: &'static str,
    pub note: String,
    /// The end of the reporting controller's name, such as `admission`.
    pub source: &'static str,
}

pub fn channel() -> (Outbox<Event>, mpsc::Receiver<Event>) {
    Outbox::new("events", QUEUE)
}

/// Sends events until every recorder is gone.
pub async fn send(api: Api, args: Args, mut events: mpsc::Receiver<Event>) {
    let name = args.installation.name;
    let instance = std::env::var("HOSTNAME").unwrap_or_else(|_| name.clone());
    let (mut recent, mut paid_until) = (HashMap::<Event, Instant>::new(), Instant::now());
    while let Some(event) = events.recv().await {
        let is_omitted = args.omit_events.iter().any(|reason| reason == event.reason);
        if is_omitted || recent.get(&event).is_some_and(|sent| sent.elapsed() < QUIET) {
            continue;
        }
        paid_until = paid_until.max(Instant::now()) + SPACING;
        tokio::time::sleep(paid_until.duration_since(Instant::now()).saturating_sub(SPACING * BURST)).await;
        let namespace =
            if event.regarding.namespace.is_empty() { "default" } else { &event.regarding.namespace };
        let path = Collection::new("events.k8s.io/v1", "events").within(namespace).path();
        if let Err(error) = api.create(&path, &event.object(&name, &instance)).await {
            // A namespace that is being deleted takes no events, so this is common.
            tracing::debug!(%error, "cannot record an event");
        }
        recent.retain(|_, sent| sent.elapsed() < QUIET);
        recent.insert(event, Instant::now());
    }
}

impl Event {
    fn object(&self, installation: &str, instance: &str) -> serde_json::Value {
        // Other kinds allow names that an Event may not have.
        let plain =
            self.regarding.name.chars().filter(|it| it.is_ascii_alphanumeric() || *it == '-').take(200);
        let stem = plain.collect::<String>().to_lowercase();
        let name = format!("{}.{:016x}", stem.trim_matches('-'), fastrand::u64(..));
        json!({
            "metadata": {"name": name.trim_start_matches('.')},
            "eventTime": format!("{:.6}", Timestamp::now()),
            "type": if self.is_warning { "Warning" } else { "Normal" },
            "reason": self.reason,
            "action": self.action,
            "note": self.note.get(..self.note.floor_char_boundary(NOTE_LIMIT)),
            "regarding": self.regarding,
            "related": self.related,
            "reportingController": format!("{installation}-{}", self.source),
            "reportingInstance": instance,
        })
    }
}
