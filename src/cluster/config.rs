//! Settings from the installation's ConfigMap, under Kyverno's keys.

use super::violations::{SUCCESS_ACTIONS, SuccessEvents};
use super::webhooks::WebhookSettings;
use crate::engine::{Principals, ResourceFilter, Settings};
use crate::kube::Discovery;
use crate::text::Quantity;
use crate::value::Value;

/// What a cluster needs in order to run, and what is too frequent to be worth a policy.
const DEFAULT_FILTERS: &str = "[*/*,kube-system,*] [*/*,kube-public,*] [*/*,kube-node-lease,*] [Event,*,*] \
    [Node,*,*] [Node/?*,*,*] [APIService,*,*] [APIService/?*,*,*] [TokenReview,*,*] [SubjectAccessReview,*,*] \
    [SelfSubjectAccessReview,*,*] [Binding,*,*] [Pod/binding,*,*]";

const DEFAULT_EXCLUDED_GROUPS: &str = "system:nodes";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Config {
    pub engine: Settings,
    pub webhooks: WebhookSettings,
    pub success_events: SuccessEvents,
}

impl Config {
    /// Reads the ConfigMap's `data`. A key that is absent has its default. So has one that cannot be read,
    /// which is also named in `problems`.
    pub fn parse(data: Value<'_>, problems: &mut Vec<String>) -> Self {
        let text = |key, default| data.field(key).as_str().unwrap_or(default);
        let mut flag = |key, default| match text(key, "").trim().to_lowercase().as_str() {
            "" => default,
            "true" => true,
            "false" => false,
            other => {
                problems.push(format!("{key}: expected true or false, found {other:?}"));
                default
            }
        };
        let defaults = Settings::default();
        let has_success_events = flag("generateSuccessEvents", false);
        let mutate_default_registry = flag("enableDefaultRegistryMutation", defaults.mutate_default_registry);
        let names = |negated| {
            let list = |key, default| entries(text(key, default), negated);
            Principals {
                usernames: list("excludeUsernames", ""),
                groups: list("excludeGroups", DEFAULT_EXCLUDED_GROUPS),
                roles: list("excludeRoles", ""),
                cluster_roles: list("excludeClusterRoles", ""),
            }
        };
        let registry = Some(text("defaultRegistry", "").trim().trim_end_matches('/'))
            .filter(|registry| !registry.is_empty());
        let engine = Settings {
            resource_filters: ResourceFilter::parse_all(text("resourceFilters", DEFAULT_FILTERS)),
            excluded: names(false),
            included: names(true),
            default_registry: registry.map_or(defaults.default_registry, String::from),
            mutate_default_registry,
            max_context_size: size(text("maxContextSize", "0"), problems).filter(|&bytes| bytes > 0),
            ..defaults
        };
        let mut webhooks = WebhookSettings::parse(data, problems);
        let whole = engine.resource_filters.iter().filter(|filter| hides_whole_namespace(filter));
        webhooks.filtered_namespaces = whole.map(|filter| filter.namespace.clone()).collect();
        let actions = success_actions(text("successEventActions", ""), problems);
        // A deletion cannot be undone, so it is recorded without the switch too.
        let actions =
            actions.into_iter().filter(|action| has_success_events || *action == "Resource Cleaned Up");
        Self { engine, webhooks, success_events: actions.collect() }
    }

    pub fn engine_settings(&self, discovery: &Discovery) -> Settings {
        let parents = discovery.resources.iter().filter(|served| !served.subresources.is_empty());
        let kinds = parents.map(|served| (served.plural.clone(), served.kind.clone())).collect();
        Settings { kinds, ..self.engine.clone() }
    }
}

/// An empty list stands for all.
fn success_actions<'a>(list: &'a str, problems: &mut Vec<String>) -> Vec<&'a str> {
    let actions: Vec<_> = list.split(',').map(str::trim).filter(|action| !action.is_empty()).collect();
    for unknown in actions.iter().filter(|action| !SUCCESS_ACTIONS.contains(action)) {
        problems.push(format!(
            "successEventActions: expected some of {}, found {unknown:?}",
            SUCCESS_ACTIONS.join(", ")
        ));
    }
    if actions.is_empty() { SUCCESS_ACTIONS.into() } else { actions }
}

fn size(text: &str, problems: &mut Vec<String>) -> Option<usize> {
    let bytes = Quantity::parse(text.trim()).map(Quantity::as_f64).filter(|bytes| *bytes >= 0.0);
    if bytes.is_none() {
        problems.push(format!("maxContextSize: expected a size such as 2Mi, found {text:?}"));
    }
    bytes.map(|bytes| bytes as usize)
}

/// The entries of a comma-separated list that start with `!`, or those that do not.
fn entries(list: &str, negated: bool) -> Vec<String> {
    let entries = list.split(',').map(str::trim).filter(|entry| entry.starts_with('!') == negated);
    entries
        .map(|entry| entry.trim_start_matches('!').trim().to_owned())
        .filter(|entry| !entry.is_empty())
        .collect()
}

fn hides_whole_namespace(ResourceFilter { kind, name, .. }: &ResourceFilter) -> bool {
    [&kind.group, &kind.version, &kind.kind, &kind.subresource, name].iter().all(|part| *part == "*")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::value::Document;

    fn parse(data: serde_json::Value) -> (Config, Vec<String>) {
        let mut problems = Vec::new();
        (Config::parse(Document::from_json(&data).value(), &mut problems), problems)
    }

    #[test]
    fn an_absent_key_has_its_default_and_an_empty_one_has_none() {
        let (config, problems) = parse(json!(null));
        assert_eq!((config.engine.excluded.groups, problems), (vec!["system:nodes".to_owned()], vec![]));
        assert!(config.webhooks.filtered_namespaces.contains("kube-node-lease"));
        let (config, _) = parse(json!({"excludeGroups": "", "resourceFilters": "[*,a,*][*/*,b,*][*/*,c,x]"}));
        assert!(config.engine.excluded.groups.is_empty());
        assert_eq!(Vec::from_iter(config.webhooks.filtered_namespaces), ["b"]);
    }

    #[test]
    fn the_chart_and_the_manual_list_the_default_filters() {
        let values = crate::value::yaml::parse_one(include_str!("../../deploy/chart/values.yaml")).unwrap();
        let filters = Vec::from_iter(DEFAULT_FILTERS.split_whitespace());
        assert_eq!(values["config"]["resourceFilters"], json!(filters));
        assert!(filters.iter().all(|filter| include_str!("../../docs/cluster.md").contains(filter)));
    }

    #[test]
    fn success_events_need_their_switch_and_can_be_narrowed() {
        let wanted =
            |switch, actions| parse(json!({"generateSuccessEvents": switch, "successEventActions": actions}));
        assert_eq!(wanted("false", "Resource Passed").0.success_events, SuccessEvents::default());
        assert_eq!(wanted("false", "").0.success_events, ["Resource Cleaned Up"].into_iter().collect());
        assert_eq!(wanted("true", "").0.success_events, SUCCESS_ACTIONS.into_iter().collect());
        let (config, problems) = wanted("true", " Resource Mutated, Mutated");
        assert_eq!(config.success_events, ["Resource Mutated"].into_iter().collect());
        assert!(matches!(&problems[..], [only] if only.ends_with(r#"found "Mutated""#)), "{problems:?}");
    }

    #[test]
    fn a_bad_key_is_named_and_leaves_the_others_alone() {
        let (config, problems) = parse(json!({
            "generateSuccessEvents": "yes",
            "webhookLabels": "{",
            "maxContextSize": "2Mi",
            "webhookAnnotations": r#"{"a": "b"}"#,
            "excludeUsernames": "system:*, !system:admin",
        }));
        assert_eq!(
            Vec::from_iter(problems.iter().filter_map(|it| it.split(':').next())),
            ["generateSuccessEvents", "webhookLabels"]
        );
        assert_eq!(config.engine.max_context_size, Some(2 << 20));
        assert_eq!(config.webhooks.annotations["a"], "b");
        assert_eq!(
            [config.engine.excluded.usernames, config.engine.included.usernames],
            [["system:*"], ["system:admin"]]
        );
    }
}
