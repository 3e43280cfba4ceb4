//! The ClusterRoles that grant permissions to usher.

use std::collections::{BTreeMap, BTreeSet};

use md5::{Digest, Md5};
use serde_json::{Value as Json, json};

use super::{Controller, Permission};
use crate::kube::ResourceAttributes;

/// A group, a resource with its subresource, and a name or none.
type Subject<'a> = (&'a str, String, &'a str);

/// One for each controller, with the label by which Kubernetes adds its rules to those of the installation `name`.
///
/// A role's name follows from its rules, so that applying one never takes away what an earlier one has granted.
pub fn cluster_roles<'a>(name: &str, permissions: impl IntoIterator<Item = &'a Permission>) -> Vec<Json> {
    let mut verbs = BTreeMap::<Controller, BTreeMap<Subject<'_>, BTreeSet<&str>>>::new();
    for Permission { controller, attributes } in permissions {
        let ResourceAttributes { verb, group, resource, subresource, name, .. } = attributes;
        let resource = format!("{resource}/{subresource}").trim_end_matches('/').to_owned();
        verbs.entry(*controller).or_default().entry((group, resource, name)).or_default().insert(verb);
    }
    verbs.into_iter().map(|(controller, verbs)| cluster_role(name, controller, verbs)).collect()
}

fn cluster_role(name: &str, controller: Controller, verbs: BTreeMap<Subject<'_>, BTreeSet<&str>>) -> Json {
    let mut alike = BTreeMap::<_, Vec<String>>::new();
    for ((group, resource, name), verbs) in verbs {
        alike.entry((group, name, verbs)).or_default().push(resource);
    }
    let rules = alike.into_iter().map(|((group, name, verbs), resources)| {
        let mut rule = json!({"apiGroups": [group], "resources": resources, "verbs": verbs});
        if !name.is_empty() {
            rule["resourceNames"] = json!([name]);
        }
        rule
    });
    let (rules, controller) = (Json::from_iter(rules), controller.name());
    let digest = hex::encode(Md5::digest(rules.to_string()).split_at(4).0);
    json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRole",
        "metadata": {
            "name": format!("{name}:{controller}:{digest}"),
            "labels": {format!("rbac.kyverno.io/aggregate-to-{controller}-controller"): "true"},
        },
        "rules": rules,
    })
}
