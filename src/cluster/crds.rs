//! CustomResourceDefinitions for the table of kinds.
//!
//! Their schemas describe the fields for `kubectl explain`, but are open. usher's webhook checks a policy far better
//! than a schema can, and a schema that prunes or defaults nothing leaves an applied policy exactly as it was written.

use serde_json::{Value as Json, json};

use super::kinds::{Column, KINDS, Kind, OPEN_REPORTS, Role, StatusLayout};
use crate::policy::schema::Described;

pub fn definitions(with_openreports: bool) -> impl Iterator<Item = Json> {
    KINDS.iter().chain(OPEN_REPORTS.iter().filter(move |_| with_openreports)).map(definition)
}

pub(super) fn definition(kind: &Kind) -> Json {
    let mut names = json!({
        "kind": kind.kind,
        "listKind": format!("{}List", kind.kind),
        "plural": kind.plural(),
        "singular": kind.kind.to_lowercase(),
    });
    if !kind.short_name.is_empty() {
        names["shortNames"] = json!([kind.short_name]);
    }
    if !matches!(kind.role, Role::Report | Role::Gatekeeper) {
        names["categories"] = json!(["kyverno"]);
    }
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": kind.crd_name()},
        "spec": {
            "group": kind.group,
            "names": names,
            "scope": if kind.namespaced { "Namespaced" } else { "Cluster" },
            "versions": kind.versions.iter().map(|name| version(kind, name)).collect::<Json>(),
        },
    })
}

fn version(kind: &Kind, name: &str) -> Json {
    let mut version = json!({
        "name": name,
        "served": true,
        "storage": name == kind.storage,
        "schema": {"openAPIV3Schema": schema(kind, name)},
    });
    if kind.status != StatusLayout::None {
        version["subresources"] = json!({"status": {}});
    }
    if !kind.columns.is_empty() {
        let wide = kind.wide_columns.iter().map(column).map(|mut wide| {
            wide["priority"] = 1.into();
            wide
        });
        version["additionalPrinterColumns"] = kind.columns.iter().map(column).chain(wide).collect();
    }
    version
}

fn column((name, kind, path): &Column) -> Json {
    json!({"name": name, "type": kind, "jsonPath": path})
}

fn schema(kind: &Kind, version: &str) -> Json {
    let open = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    if kind.role == Role::Report {
        return open;
    }
    let mut schema = json!({"type": "object", "required": ["spec"], "properties": {"spec": open}});
    if kind.status != StatusLayout::None {
        schema["properties"]["status"] = open;
    }
    // Only the version that `kubectl explain` shows by default is described, since all of them count towards the
    // 256 KiB that `kubectl apply` can keep in its annotation.
    if let Some(described) =
        Described::of(kind.group, kind.kind).filter(|_| kind.versions.first() == Some(&version))
    {
        schema["description"] = described.description.into();
        schema["properties"]["spec"]["properties"] = described.crd_schema()["properties"].take();
    }
    schema
}
