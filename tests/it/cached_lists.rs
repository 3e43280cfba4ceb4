//! What a rule derives from a cached ConfigMap is kept until that ConfigMap changes, and changes no verdict.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use usher::admission::{Call, ReviewError, Reviewer};
use usher::engine::{Compiled, Phase, Settings, Snapshot};
use usher::expr::{Budget, Lookup, LookupError, Query, Wait};
use usher::policy::Loaded;
use usher::value::Document;

use crate::support::repository;

/// The first container of `pod-typical`.
const IMAGE: &str = "registry.example.com/shop/checkout:2.4.1";

/// Holds one ConfigMap. Unless `is_shared`, each lookup gets a copy, with which nothing can be kept.
struct Cache {
    config_map: Mutex<Arc<Document>>,
    is_shared: bool,
}

impl Lookup for Cache {
    fn fetch(&self, _: &Query<'_>, _: Option<Wait<'_>>) -> Result<Arc<Document>, LookupError> {
        let held = self.config_map.lock();
        Ok(if self.is_shared { Arc::clone(&held) } else { Arc::new(Document::clone(&held)) })
    }
}

fn config_map(entries: usize, more: &[Json]) -> Arc<Document> {
    let mut list: Vec<_> = (0..entries).map(|number| json!(format!("example.com/app:{number}"))).collect();
    list.splice(entries / 2..entries / 2, more.iter().cloned());
    let commas = list.iter().filter_map(Json::as_str).collect::<Vec<_>>().join(",");
    Document::from_json(&json!({"data": {"json": json!(list).to_string(), "commas": commas}})).into()
}

/// Policies that each deny a listed image.
fn policies() -> Vec<Snapshot> {
    let classic = [
        ("{{ element.image }}", "AnyIn", json!("{{ list.data.json }}")),
        ("{{ element.image }}", "AnyIn", json!("{{ parsed }}")),
        ("{{ element.image }}", "AnyIn", json!("{{ split(list.data.commas, ',') }}")),
        ("{{ contains(parse_json(list.data.json), element.image) }}", "Equals", json!(true)),
        ("{{ contains(parse_yaml(list.data.json), '{{ element.image }}') }}", "Equals", json!(true)),
    ];
    let classic = classic.map(|(key, operator, value)| {
        let conditions = json!({"any": [{"key": key, "operator": operator, "value": value}]});
        let rule = json!({
            "name": "listed",
            "match": {"any": [{"resources": {"kinds": ["Pod"]}}]},
            "context": [
                {"name": "list", "configMap": {"name": "list", "namespace": "shop"}},
                {"name": "parsed", "variable": {"jmesPath": "parse_json(list.data.json)"}},
            ],
            "validate": {
                "failureAction": "Enforce",
                "foreach": [{"list": "request.object.spec.containers", "deny": {"conditions": conditions}}],
            },
        });
        ("kyverno.io/v1", "ClusterPolicy", json!({"rules": [rule]}))
    });
    let cel = ["json.unmarshal(variables.data.json)", "variables.data.commas.split(',')"].map(|list| {
        let pods = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]});
        let spec = json!({
            "matchConstraints": {"resourceRules": [pods]},
            "variables": [{"name": "data", "expression": "resource.get('v1', 'configmaps', 'shop', 'list').data"}],
            "validations": [{"expression": format!("!object.spec.containers.exists(it, it.image in {list})")}],
        });
        ("policies.kyverno.io/v1", "ValidatingPolicy", spec)
    });
    let compile = |(api_version, kind, spec)| {
        let policy =
            json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "listed"}, "spec": spec});
        Snapshot::of([Compiled::new(&Loaded::from_json(policy).unwrap()).unwrap()], Settings::default())
    };
    classic.into_iter().chain(cel).map(compile).collect()
}

fn review(snapshot: &Snapshot, lookup: &Cache, budget: Budget) -> Result<String, ReviewError> {
    let body = std::fs::read(repository("tests/reviews/pod-typical.json")).unwrap();
    let call = Call { snapshot, selection: Phase::Validate.into(), lookup, budget, annotate_patches: false };
    Reviewer::default().review(&body, &call, |_, _| ()).map(str::to_owned)
}

#[test]
fn a_change_of_the_config_map_counts_at_once_and_as_without_a_cache() {
    let [cached, uncached] =
        [true, false].map(|is_shared| Cache { config_map: config_map(0, &[]).into(), is_shared });
    for snapshot in policies() {
        for (more, is_allowed) in [
            (vec![], Some(true)),
            (vec![json!(IMAGE)], Some(false)),
            (vec![json!(7), json!(null), json!(IMAGE.to_uppercase())], Some(true)),
            (vec![json!("registry.example.com/shop/*")], None),
        ] {
            *cached.config_map.lock() = config_map(40, &more);
            *uncached.config_map.lock() = config_map(40, &more);
            let plain = review(&snapshot, &uncached, Budget::full()).unwrap();
            assert!(is_allowed.is_none_or(|it| plain.contains(&format!(r#""allowed":{it}"#))), "{plain}");
            for _first_and_second in 0..2 {
                assert_eq!(review(&snapshot, &cached, Budget::full()).unwrap(), plain);
            }
        }
    }
}

#[test]
fn only_the_first_review_pays_for_a_long_list() {
    for (number, snapshot) in policies().iter().enumerate() {
        let cache = Cache { config_map: config_map(3000, &[]).into(), is_shared: true };
        let little = Budget { fuel: 2000, ..Budget::INLINE };
        assert!(matches!(review(snapshot, &cache, little), Err(ReviewError::Halted(_))), "{number}");
        review(snapshot, &cache, Budget::full()).unwrap();
        let answer = review(snapshot, &cache, little).unwrap_or_else(|error| panic!("{number}: {error}"));
        assert!(answer.contains(r#""allowed":true"#), "{answer}");
    }
}
