//! The settings of the ConfigMap `NAME-metrics`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::text::wildcard;

/// Kyverno's boundaries, continued downwards to where most of usher's reviews fall.
pub(super) const DEFAULT_BUCKETS: [f64; 24] = [
    0.000_005, 0.000_01, 0.000_025, 0.000_05, 0.000_1, 0.000_25, 0.000_5, 0.001, 0.002_5, 0.005, 0.01, 0.025,
    0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 15.0, 20.0, 25.0, 30.0,
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct MetricsSettings {
    namespaces: Namespaces,
    exposure: BTreeMap<String, Exposure>,
    buckets: Vec<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Namespaces {
    include: Option<Vec<String>>,
    exclude: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Exposure {
    enabled: Option<bool>,
    disabled_label_dimensions: Option<Vec<String>>,
    bucket_boundaries: Option<Vec<f64>>,
}

#[derive(Debug, thiserror::Error)]
#[error("{key}: {reason}")]
pub struct SettingsError {
    key: &'static str,
    reason: String,
}

impl MetricsSettings {
    /// Reads the ConfigMap's `data`. Null gives the defaults.
    pub fn from_config_map(data: &serde_json::Value) -> Result<Self, SettingsError> {
        let text = |key| data.get(key).and_then(|text| text.as_str()).filter(|text| !text.trim().is_empty());
        let boundaries = text("bucketBoundaries").into_iter().flat_map(|list| list.split(','));
        let buckets = boundaries.map(|boundary| {
            let number = boundary.trim().parse().ok().filter(|number: &f64| number.is_finite());
            number.ok_or_else(|| SettingsError {
                key: "bucketBoundaries",
                reason: format!("{boundary:?} is not a number of seconds"),
            })
        });
        Ok(Self {
            namespaces: json_field("namespaces", text("namespaces"))?,
            exposure: json_field("metricsExposure", text("metricsExposure"))?,
            buckets: buckets.collect::<Result<_, _>>()?,
        })
    }

    /// Whether what happens in `namespace` is counted. What has no namespace always is.
    pub(super) fn covers(&self, namespace: &str) -> bool {
        let listed = |list: &Option<Vec<String>>| {
            let patterns = list.as_ref().filter(|patterns| !patterns.is_empty())?;
            Some(patterns.iter().any(|pattern| wildcard::matches(pattern, namespace)))
        };
        namespace.is_empty()
            || listed(&self.namespaces.exclude) != Some(true)
                && listed(&self.namespaces.include) != Some(false)
    }

    pub(super) fn enables(&self, metric: &str) -> bool {
        self.exposure_of(metric).and_then(|exposure| exposure.enabled).unwrap_or(true)
    }

    pub(super) fn keeps_label(&self, metric: &str, label: &str) -> bool {
        let disabled =
            self.exposure_of(metric).and_then(|exposure| exposure.disabled_label_dimensions.as_ref());
        !disabled.is_some_and(|labels| labels.iter().any(|disabled| disabled == label))
    }

    /// The boundaries of a histogram's buckets, rising.
    pub(super) fn buckets(&self, metric: &str) -> Vec<f64> {
        let own = self.exposure_of(metric).and_then(|exposure| exposure.bucket_boundaries.as_deref());
        let chosen = own.into_iter().chain([&self.buckets[..]]).find(|buckets| !buckets.is_empty());
        let mut buckets = chosen.unwrap_or(&DEFAULT_BUCKETS).to_vec();
        buckets.sort_by(f64::total_cmp);
        buckets.dedup();
        buckets
    }

    /// Kyverno names some counters here without the `_total` that its exporter adds.
    fn exposure_of(&self, metric: &str) -> Option<&Exposure> {
        self.exposure.get(metric).or_else(|| self.exposure.get(metric.strip_suffix("_total")?))
    }
}

fn json_field<T: DeserializeOwned + Default>(
    key: &'static str,
    text: Option<&str>,
) -> Result<T, SettingsError> {
    let parsed = serde_json::from_str::<Option<T>>(text.unwrap_or("null"));
    parsed.map(Option::unwrap_or_default).map_err(|error| SettingsError { key, reason: error.to_string() })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn reads_the_three_keys() {
        let settings = MetricsSettings::from_config_map(&json!({
            "namespaces": r#"{"include": ["team-*"], "exclude": ["team-x"]}"#,
            "bucketBoundaries": "1, 0.5, 1",
            "metricsExposure": r#"{"a": {"enabled": false}, "b": {"bucketBoundaries": [2], "disabledLabelDimensions": ["l"]}}"#,
        }))
        .unwrap();
        assert_eq!(
            ["team-a", "team-x", "other", ""].map(|name| settings.covers(name)),
            [true, false, false, true]
        );
        assert_eq!([settings.enables("a_total"), settings.enables("b")], [false, true]);
        assert_eq!([settings.keeps_label("a", "l"), settings.keeps_label("b", "l")], [true, false]);
        assert_eq!([settings.buckets("a"), settings.buckets("b")], [vec![0.5, 1.0], vec![2.0]]);
    }

    #[test]
    fn an_error_names_its_key() {
        let error = |data| MetricsSettings::from_config_map(&data).unwrap_err().to_string();
        assert_eq!(
            error(json!({"bucketBoundaries": "1,NaN"})),
            r#"bucketBoundaries: "NaN" is not a number of seconds"#
        );
        assert!(
            error(json!({"namespaces": r#"{"includes": []}"#}))
                .starts_with("namespaces: unknown field `includes`")
        );
    }
}
