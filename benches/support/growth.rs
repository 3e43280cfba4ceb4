//! Policy sets that grow in one way, for the rows that compare a large one with a small one.

use std::sync::Arc;

use serde_json::{Value as Json, json};
use usher::engine::{Compiled, Family, Snapshot};
use usher::expr::{Lookup, LookupError, Query, Wait};
use usher::policy::Loaded;
use usher::server::Hooks;
use usher::value::Document;

pub fn compile(json: Json) -> Compiled {
    Compiled::new(&Loaded::from_json(json).expect("a valid policy")).expect("a valid policy")
}

fn classic(kind: &str, metadata: Json, resources: Json, rule: Json) -> Json {
    let mut whole = json!({"name": "rule", "match": {"any": [{"resources": resources}]}});
    whole.as_object_mut().expect("an object").extend(rule.as_object().cloned().unwrap_or_default());
    let spec = json!({"validationFailureAction": "Enforce", "rules": [whole]});
    json!({"apiVersion": "kyverno.io/v1", "kind": kind, "metadata": metadata, "spec": spec})
}

fn for_pods(name: &str, rule: Json) -> Json {
    classic("ClusterPolicy", json!({"name": name}), json!({"kinds": ["Pod"]}), rule)
}

/// By turns: for another kind, a Policy on Pods elsewhere, and a ClusterPolicy on Pods elsewhere.
pub fn unrelated_policy(number: usize) -> Json {
    let elsewhere = format!("tenant-{number}");
    let (kind, resources) = match number % 3 {
        0 => ("ClusterPolicy", json!({"kinds": [format!("example.com/v1/Widget{number}")]})),
        1 => ("Policy", json!({"kinds": ["Pod"]})),
        _ => ("ClusterPolicy", json!({"kinds": ["Pod"], "namespaces": [elsewhere]})),
    };
    let validate = json!({
        "message": "{{ request.object.metadata.name }} needs an owner.",
        "pattern": {"metadata": {"labels": {"owner": "?*"}}},
    });
    let metadata = json!({"name": format!("owner-{number}"), "namespace": elsewhere});
    classic(kind, metadata, resources, json!({"validate": validate}))
}

/// Every Pod matches it and passes it, and no two numbers give the same pattern.
pub fn matching_policy(number: usize) -> Json {
    let pattern = json!({"spec": {"containers": [{"image": format!("!*:revoked-{number}")}]}});
    for_pods(&format!("revoked-{number}"), json!({"validate": {"pattern": pattern}}))
}

/// Exempts a namespace of its own from one of the policies of `snapshot`, which take turns.
pub fn unrelated_exception(number: usize, snapshot: &Snapshot) -> Json {
    let (policy, elsewhere) =
        (&snapshot.policies()[number % snapshot.policies().len()], format!("tenant-{number}"));
    let (api_version, spec) = match policy.family {
        Family::Classic => {
            let resources = json!({"kinds": ["Pod"], "namespaces": [elsewhere]});
            let rules = json!([{"policyName": policy.key, "ruleNames": ["*"]}]);
            ("kyverno.io/v2", json!({"exceptions": rules, "match": {"any": [{"resources": resources}]}}))
        }
        Family::Cel | Family::Gatekeeper => {
            let condition =
                json!({"name": "own", "expression": format!("object.metadata.namespace == '{elsewhere}'")});
            let policies = json!([{"name": policy.key, "kind": policy.kind}]);
            ("policies.kyverno.io/v1", json!({"policyRefs": policies, "matchConditions": [condition]}))
        }
    };
    let metadata = json!({"name": elsewhere, "namespace": "kyverno"});
    json!({"apiVersion": api_version, "kind": "PolicyException", "metadata": metadata, "spec": spec})
}

/// The usual ways to deny the images that a ConfigMap lists as JSON, each with its name.
pub fn list_readers() -> [(&'static str, Json); 3] {
    let denying = |condition: Json| {
        let context = json!([{"name": "list", "configMap": {"name": "revoked", "namespace": "kyverno"}}]);
        let each =
            json!({"list": "request.object.spec.containers", "deny": {"conditions": {"any": [condition]}}});
        for_pods("revoked", json!({"context": context, "validate": {"foreach": [each]}}))
    };
    let contains = "{{ contains(parse_json(list.data.images), element.image) }}";
    let pods =
        json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]});
    let list = "json.unmarshal(resource.get('v1', 'configmaps', 'kyverno', 'revoked').data.images)";
    let spec = json!({
        "matchConstraints": {"resourceRules": [pods]},
        "variables": [{"name": "revoked", "expression": list}],
        "validations": [{"expression": "object.spec.containers.all(it, !(it.image in variables.revoked))"}],
    });
    let cel = json!({"apiVersion": "policies.kyverno.io/v1", "kind": "ValidatingPolicy", "metadata": {"name": "revoked"}, "spec": spec});
    [
        (
            "AnyIn",
            denying(
                json!({"key": "{{ element.image }}", "operator": "AnyIn", "value": "{{ list.data.images }}"}),
            ),
        ),
        ("parse_json", denying(json!({"key": contains, "operator": "Equals", "value": true}))),
        ("CEL", cel),
    ]
}

/// A cache in which every lookup finds one ConfigMap, which lists so many images.
pub fn cached_list(entries: usize) -> Hooks {
    struct Cache(Arc<Document>);
    impl Lookup for Cache {
        fn fetch(&self, _: &Query<'_>, _: Option<Wait<'_>>) -> Result<Arc<Document>, LookupError> {
            Ok(Arc::clone(&self.0))
        }
    }
    let images: Json = (0..entries).map(|number| format!("registry.example.com/shop/app:{number}")).collect();
    let map =
        json!({"kind": "ConfigMap", "metadata": {"name": "revoked"}, "data": {"images": images.to_string()}});
    Hooks { lookup: Arc::new(Cache(Document::from_json(&map).into())), ..Hooks::default() }
}
