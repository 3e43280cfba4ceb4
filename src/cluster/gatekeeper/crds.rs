//! The CRDs of Gatekeeper's own kinds, and the one that each template defines.

use serde_json::{Value as Json, json};

use crate::cluster::crds;
use crate::cluster::kinds::{Kind, TEMPLATE};
use crate::policy::Metadata;
use crate::policy::gatekeeper::{CONSTRAINTS, Template};

fn open() -> Json {
    json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

pub fn of_kind(kind: &Kind) -> Json {
    let mut definition = crds::definition(kind);
    // usher reads every template as v1, so the older versions must store what they mean by saying nothing.
    let versions = definition["spec"]["versions"].as_array_mut().into_iter().flatten();
    for version in versions.filter(|version| kind.kind == TEMPLATE.kind && version["name"] != "v1") {
        let legacy = json!({"type": "boolean", "default": true});
        let spec = ["legacySchema", "validation", "spec", "crd"].into_iter().fold(legacy, |inner, name| {
            let mut outer = open();
            outer["properties"] = json!({ name: inner });
            if name == "legacySchema" {
                outer["default"] = json!({});
            }
            outer
        });
        version["schema"]["openAPIV3Schema"]["properties"]["spec"] = spec;
    }
    definition
}

/// The template owns it, so deleting the template deletes its constraints.
pub fn of_template(template: &Template, Metadata { name, uid, .. }: &Metadata) -> Json {
    // usher's webhook checks parameters against a schema that the API server would not take.
    let is_structural = template.schema.is_object() && !template.has_legacy_schema;
    let mut spec = open();
    if is_structural {
        spec["properties"] = json!({"parameters": template.schema});
    }
    spec["properties"]["enforcementAction"] = json!({"type": "string", "default": "deny"});
    let version = |name: &str| {
        json!({
            "name": name,
            "served": true,
            "storage": name == "v1beta1",
            "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec, "status": open()}}},
            "subresources": {"status": {}},
            "additionalPrinterColumns": [
                {"name": "enforcement-action", "type": "string", "jsonPath": ".spec.enforcementAction"},
                {"name": "total-violations", "type": "integer", "jsonPath": ".status.totalViolations"},
            ],
        })
    };
    let owner =
        json!({"apiVersion": "templates.gatekeeper.sh/v1", "kind": TEMPLATE.kind, "name": name, "uid": uid});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": format!("{name}.{CONSTRAINTS}"),
            "labels": {"gatekeeper.sh/constraint": "yes"},
            "ownerReferences": [owner],
        },
        "spec": {
            "group": CONSTRAINTS,
            "scope": "Cluster",
            "names": {
                "kind": template.kind,
                "plural": name,
                "shortNames": template.short_names,
                "categories": ["constraint", "constraints"],
            },
            "versions": [version("v1beta1"), version("v1alpha1")],
        },
    })
}
