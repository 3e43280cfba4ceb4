//! The keys of the ConfigMap that shape the webhook configurations.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Json, json};

use crate::policy::StringMap;
use crate::value::Value;

/// Without it, AKS adds selectors of its own to every webhook, and adds them again whenever usher takes them out.
const AKS_OPT_OUT: (&str, &str) = ("admissions.enforcer/disabled", "true");

#[derive(Clone, Debug, Default, PartialEq)]
pub struct WebhookSettings {
    pub selectors: Selectors,
    pub annotations: StringMap,
    pub labels: StringMap,
    pub match_conditions: Vec<Json>,
    /// Namespaces that `resourceFilters` leaves out whole.
    pub filtered_namespaces: BTreeSet<String>,
    /// This one is no key of the ConfigMap, but the flag `--exclude-bootstrap-resources`.
    pub excludes_bootstrap: bool,
    /// And this one is `--gatekeeper`.
    pub checks_gatekeepers: bool,
}

#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Selectors {
    #[serde(default)]
    pub namespace_selector: Option<Map<String, Json>>,
    #[serde(default)]
    pub object_selector: Option<Map<String, Json>>,
}

impl Default for Selectors {
    fn default() -> Self {
        let expressions = ("matchExpressions".to_owned(), json!([not_in_namespaces(["kube-system"])]));
        Self { namespace_selector: Some(Map::from_iter([expressions])), object_selector: None }
    }
}

pub fn not_in_namespaces<'a>(names: impl IntoIterator<Item = &'a str>) -> Json {
    json!({"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": Json::from_iter(names)})
}

impl WebhookSettings {
    /// A key that cannot be read has its default, and is named in `problems`.
    pub fn parse(data: Value<'_>, problems: &mut Vec<String>) -> Self {
        // Before Kyverno 1.13, `webhooks` was a list of one.
        let selectors = if data.field("webhooks").text().trim_start().starts_with('[') {
            parse_key::<Vec<Selectors>>(data, "webhooks", problems).into_iter().next().unwrap_or_default()
        } else {
            parse_key(data, "webhooks", problems)
        };
        let mut annotations: StringMap = parse_key(data, "webhookAnnotations", problems);
        annotations.entry(AKS_OPT_OUT.0.into()).or_insert_with(|| AKS_OPT_OUT.1.into());
        Self {
            selectors,
            annotations,
            labels: parse_key(data, "webhookLabels", problems),
            match_conditions: parse_key(data, "matchConditions", problems),
            ..Self::default()
        }
    }

    /// With the default for every key that the API server could refuse.
    pub fn without_users_fragments(self) -> Self {
        let Self { filtered_namespaces, excludes_bootstrap, checks_gatekeepers, .. } = self;
        Self {
            filtered_namespaces,
            excludes_bootstrap,
            checks_gatekeepers,
            ..Self::parse(Value::Null, &mut Vec::new())
        }
    }
}

fn parse_key<T: DeserializeOwned + Default>(data: Value<'_>, key: &str, problems: &mut Vec<String>) -> T {
    match data.field(key).text().trim() {
        "" | "null" => T::default(),
        text => serde_json::from_str(text)
            .map_err(|error| problems.push(format!("{key}: {error}")))
            .unwrap_or_default(),
    }
}
