//! Config and SyncSet: what is kept in `data.inventory`, and which namespaces are exempt.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value as Json;

use crate::policy::{Invalid, decode};
use crate::text::wildcard;

#[derive(Clone, Debug, Default)]
pub struct Config {
    pub synced: Vec<GroupVersionKind>,
    pub exemptions: Vec<Exemption>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(deny_unknown_fields)]
pub struct GroupVersionKind {
    #[serde(default)]
    pub group: String,
    pub version: String,
    pub kind: String,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Exemption {
    excluded_namespaces: Vec<String>,
    processes: Vec<Process>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum Process {
    Audit,
    Webhook,
    MutationWebhook,
    Sync,
    #[serde(rename = "*")]
    All,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    sync: Sync,
    #[serde(rename = "match")]
    exemptions: Vec<Exemption>,
    /// These two only switch on Gatekeeper's own logging.
    #[serde(rename = "validation")]
    _validation: Option<IgnoredAny>,
    #[serde(rename = "readiness")]
    _readiness: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Sync {
    sync_only: Vec<GroupVersionKind>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SyncSet {
    gvks: Vec<GroupVersionKind>,
}

impl Config {
    pub(super) fn read(spec: &Json) -> Result<Self, Invalid> {
        decode(spec).map(|Written { sync, exemptions, .. }| Self { synced: sync.sync_only, exemptions })
    }

    pub(super) fn read_sync_set(spec: &Json) -> Result<Self, Invalid> {
        decode(spec).map(|SyncSet { gvks }| Self { synced: gvks, exemptions: Vec::new() })
    }
}

impl GroupVersionKind {
    pub fn api_version(&self) -> String {
        format!("{}/{}", self.group, self.version).trim_start_matches('/').to_owned()
    }
}

impl Exemption {
    /// The patterns of the namespaces that `process` leaves alone.
    pub fn namespaces(&self, process: Process) -> &[String] {
        let applies = self.processes.iter().any(|it| [process, Process::All].contains(it));
        if applies { &self.excluded_namespaces } else { &[] }
    }

    pub fn covers(&self, process: Process, namespace: &str) -> bool {
        !namespace.is_empty() && self.namespaces(process).iter().any(|it| wildcard::matches(it, namespace))
    }
}
