//! Reads usher's two ConfigMaps when they change.

use super::Follower;
use crate::cluster::config::Config;
use crate::server::MetricsSettings;
use crate::value::{Document, Value};

impl Follower<'_> {
    /// Returns whether the settings that policies run under have changed.
    pub(super) fn read_settings(&mut self) -> bool {
        let namespace = &self.cluster.installation.namespace;
        let [main, metrics] = self.config_maps.each_mut().map(|map| {
            let revision = Some(map.mirror.revision());
            (std::mem::replace(&mut map.read_at, revision) != revision)
                .then(|| map.mirror.get(namespace, &map.name))
        });
        let mut problems = Vec::new();
        if let Some(map) = &metrics {
            match MetricsSettings::from_config_map(&data(map.as_deref()).to_json()) {
                Ok(settings) => self.gateway.set_metrics_settings(settings),
                Err(error) => problems.push(error.to_string()),
            }
        }
        if let Some(map) = &main {
            self.config = Config::parse(data(map.as_deref()), &mut problems);
            self.config.webhooks.excludes_bootstrap = self.cluster.args.exclude_bootstrap_resources;
            self.config.webhooks.checks_gatekeepers = self.cluster.args.gatekeeper;
            self.cluster.violations.set_success_events(self.config.success_events);
        }
        if main.is_some() || metrics.is_some() {
            problems.iter().for_each(|problem| tracing::warn!(%problem, "ignoring a setting"));
            self.gateway.record_reload("settings", problems.is_empty());
        }
        main.is_some()
    }
}

fn data(config_map: Option<&Document>) -> Value<'_> {
    config_map.map_or(Value::Null, |map| map.value().field("data"))
}
