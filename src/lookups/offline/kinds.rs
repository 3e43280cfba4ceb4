//! What is known of kinds without a cluster: Kubernetes' and Kyverno's own, and those that CRDs define.

use std::collections::HashMap;

use serde_json::{Value as Json, json};

use crate::kube::Resource;
use crate::text::plural;

/// The kinds without a namespace, by API group.
const CLUSTER_SCOPED: [(&str, &[&str]); 21] = [
    ("", &["ComponentStatus", "Namespace", "Node", "NodeProxyOptions", "PersistentVolume"]),
    (
        "admissionregistration.k8s.io",
        &[
            "MutatingAdmissionPolicy",
            "MutatingAdmissionPolicyBinding",
            "MutatingWebhookConfiguration",
            "ValidatingAdmissionPolicy",
            "ValidatingAdmissionPolicyBinding",
            "ValidatingWebhookConfiguration",
        ],
    ),
    ("apiextensions.k8s.io", &["CustomResourceDefinition"]),
    ("apiregistration.k8s.io", &["APIService"]),
    ("authentication.k8s.io", &["SelfSubjectReview", "TokenReview"]),
    ("authorization.k8s.io", &["SelfSubjectAccessReview", "SelfSubjectRulesReview", "SubjectAccessReview"]),
    ("certificates.k8s.io", &["CertificateSigningRequest", "ClusterTrustBundle"]),
    ("flowcontrol.apiserver.k8s.io", &["FlowSchema", "PriorityLevelConfiguration"]),
    ("internal.apiserver.k8s.io", &["StorageVersion"]),
    ("networking.k8s.io", &["IPAddress", "IngressClass", "ServiceCIDR"]),
    ("node.k8s.io", &["RuntimeClass"]),
    ("policy", &["PodSecurityPolicy"]),
    ("rbac.authorization.k8s.io", &["ClusterRole", "ClusterRoleBinding"]),
    ("resource.k8s.io", &["DeviceClass", "DeviceTaintRule", "ResourceSlice"]),
    ("scheduling.k8s.io", &["PriorityClass"]),
    (
        "storage.k8s.io",
        &["CSIDriver", "CSINode", "StorageClass", "VolumeAttachment", "VolumeAttributesClass"],
    ),
    ("storagemigration.k8s.io", &["StorageVersionMigration"]),
    ("kyverno.io", &["ClusterCleanupPolicy", "ClusterPolicy", "GlobalContextEntry"]),
    (
        "policies.kyverno.io",
        &[
            "DeletingPolicy",
            "GeneratingPolicy",
            "ImageValidatingPolicy",
            "MutatingPolicy",
            "ValidatingPolicy",
        ],
    ),
    ("openreports.io", &["ClusterReport"]),
    ("wgpolicyk8s.io", &["ClusterPolicyReport"]),
];

/// A kind that is neither built in nor defined counts as namespaced, with the usual plural.
#[derive(Clone, Default)]
pub struct KnownKinds {
    /// By kind. Few kinds exist in more than one group.
    defined: HashMap<String, Vec<DefinedKind>>,
}

#[derive(Clone)]
struct DefinedKind {
    group: String,
    plural: String,
    namespaced: bool,
    /// The `spec.versions` of its CRD, or null.
    versions: Json,
}

impl KnownKinds {
    /// Learns the kind that `object` defines, if it is a CRD.
    pub fn learn_from(&mut self, object: &Json) {
        if !is_definition(object) {
            return;
        }
        let (spec, names) = (&object["spec"], &object["spec"]["names"]);
        let kind = text(&names["kind"]);
        self.defined.entry(kind.into()).or_default().push(DefinedKind {
            group: text(&spec["group"]).into(),
            plural: names["plural"].as_str().map_or_else(|| plural(kind), String::from),
            namespaced: spec["scope"] != "Cluster",
            versions: spec["versions"].clone(),
        });
    }

    /// Learns a kind from a cluster's discovery.
    pub fn learn_served(&mut self, served: &Resource) {
        let (group, plural, namespaced) = (served.group.clone(), served.plural.clone(), served.namespaced);
        let defined = DefinedKind { group, plural, namespaced, versions: Json::Null };
        self.defined.entry(served.kind.clone()).or_default().push(defined);
    }

    fn definition_of(&self, object: &Json) -> Option<&DefinedKind> {
        self.defined.get(text(&object["kind"]))?.iter().find(|it| it.group == group_and_version(object).0)
    }

    /// The name of the resource that `object` belongs to.
    pub fn plural(&self, object: &Json) -> String {
        self.definition_of(object).map_or_else(|| plural(text(&object["kind"])), |it| it.plural.clone())
    }

    pub fn is_namespaced(&self, object: &Json) -> bool {
        let (group, kind) = (group_and_version(object).0, text(&object["kind"]));
        let is_listed = || CLUSTER_SCOPED.iter().any(|(it, kinds)| *it == group && kinds.contains(&kind));
        self.definition_of(object).map_or_else(|| !is_listed(), |it| it.namespaced)
    }

    /// Makes `object` what a webhook would get of it from `kubectl apply`: it loses its nulls, and has a namespace
    /// only if its kind has one, by default `default`.
    pub fn normalize(&self, object: &mut Json) {
        let versions = self.definition_of(object).and_then(|it| it.versions.as_array());
        let version = versions.into_iter().flatten().find(|it| it["name"] == group_and_version(object).1);
        let builtin = builtin_nulls(object);
        drop_nulls(object, version.map_or(&builtin, |it| &it["schema"]["openAPIV3Schema"]));
        self.clear_namespace(object);
        if self.is_namespaced(object)
            && text(&object["metadata"]["namespace"]).is_empty()
            && let Some(members) = object.as_object_mut()
            && let Some(metadata) = members.entry("metadata").or_insert(json!({})).as_object_mut()
        {
            metadata.insert("namespace".into(), "default".into());
        }
    }

    /// Drops the namespace of an object whose kind has none, as the API server does.
    pub fn clear_namespace(&self, object: &mut Json) {
        if !self.is_namespaced(object)
            && let Some(metadata) = object.get_mut("metadata").and_then(Json::as_object_mut)
        {
            metadata.shift_remove("namespace");
        }
    }
}

pub fn is_definition(object: &Json) -> bool {
    object["kind"] == "CustomResourceDefinition" && group_and_version(object).0 == "apiextensions.k8s.io"
}

/// A schema for the few lists that the API server sends as null, where it leaves out any other.
fn builtin_nulls(object: &Json) -> Json {
    let nullable = || json!({"nullable": true});
    match (group_and_version(object).0, text(&object["kind"])) {
        ("rbac.authorization.k8s.io", "ClusterRole" | "Role") => json!({"properties": {"rules": nullable()}}),
        ("discovery.k8s.io", "EndpointSlice") => {
            json!({"properties": {"endpoints": nullable(), "ports": nullable()}})
        }
        ("", "LimitRange") => json!({"properties": {"spec": {"properties": {"limits": nullable()}}}}),
        _ => Json::Null,
    }
}

/// A CRD's schema keeps the nulls of fields that are `nullable`, and of those that it does not describe.
fn drop_nulls(json: &mut Json, schema: &Json) {
    match json {
        Json::Array(items) => items.iter_mut().for_each(|item| drop_nulls(item, &schema["items"])),
        Json::Object(members) => members.retain(|key, value| {
            let described = schema["properties"].get(key).or(schema.get("additionalProperties"));
            if described.is_none()
                && key != "metadata"
                && schema["x-kubernetes-preserve-unknown-fields"] == true
            {
                return true;
            }
            let schema = described.unwrap_or(&Json::Null);
            drop_nulls(value, schema);
            !value.is_null() || schema["nullable"] == true
        }),
        _ => {}
    }
}

fn group_and_version(object: &Json) -> (&str, &str) {
    let api_version = text(&object["apiVersion"]);
    api_version.split_once('/').unwrap_or(("", api_version))
}

fn text(json: &Json) -> &str {
    json.as_str().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crd_decides_scope_plural_and_which_nulls_stay() {
        let fields = json!({"kept": {"nullable": true}, "gone": {}, "free": {"x-kubernetes-preserve-unknown-fields": true}});
        let schema = json!({"openAPIV3Schema": {"properties": {"spec": {"properties": fields}}}});
        let names = json!({"kind": "Mouse", "plural": "mice"});
        let spec = json!({"group": "a.io", "scope": "Cluster", "names": names, "versions": [{"name": "v1", "schema": schema}]});
        let mouse = json!({
            "apiVersion": "a.io/v1",
            "kind": "Mouse",
            "metadata": {"namespace": "shop", "labels": null},
            "spec": {"kept": null, "gone": null, "free": {"a": {"b": null}}},
        });
        let normalized = |kinds: &KnownKinds| {
            let mut object = mouse.clone();
            kinds.normalize(&mut object);
            json!([kinds.plural(&object), object["metadata"], object["spec"]])
        };
        let mut kinds = KnownKinds::default();
        assert_eq!(normalized(&kinds), json!(["mouses", {"namespace": "shop"}, {"free": {"a": {}}}]));
        kinds.learn_from(&json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "spec": spec}));
        assert_eq!(normalized(&kinds), json!(["mice", {}, {"kept": null, "free": {"a": {"b": null}}}]));
    }
}
