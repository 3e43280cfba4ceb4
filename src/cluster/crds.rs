//! CustomResourceDefinitions for the table of kinds.
//!
//! Their schemas are open. usher's webhook checks a policy far better than a schema can, and a schema that
//! prunes or defaults nothing leaves an applied policy exactly as it was written.

use http::Method;
use serde_json::{Value as Json, json};

use super::kinds::{Column, KINDS, Kind, OPEN_REPORTS, Role, StatusLayout};
use crate::kube::{Api, Call, Collection};

pub fn definitions(with_openreports: bool) -> impl Iterator<Item = Json> {
    KINDS.iter().chain(OPEN_REPORTS.iter().filter(move |_| with_openreports)).map(definition)
}

/// Creates or updates each CRD, and returns when all are there. Server-side apply names the object that it creates,
/// so RBAC can confine usher to these.
pub async fn apply(api: &Api) {
    let (all, mut retries) =
        (Collection::new("apiextensions.k8s.io/v1", "customresourcedefinitions"), api.retries());
    for kind in KINDS {
        let (name, definition) = (kind.crd_name(), definition(kind));
        let path = format!("{}?fieldManager=usher&force=true", all.object(&name));
        let content_type = "application/apply-patch+yaml";
        let call = || Call { content_type, ..Call::new(Method::PATCH, &path).with_body(&definition) };
        while let Err(error) = api.call(call()).await {
            tracing::warn!(%error, crd = name, "cannot apply the CRD; trying again");
            retries.wait().await;
        }
    }
}

fn definition(kind: &Kind) -> Json {
    let mut names = json!({
        "kind": kind.kind,
        "listKind": format!("{}List", kind.kind),
        "plural": kind.plural(),
        "singular": kind.kind.to_lowercase(),
    });
    if !kind.short_name.is_empty() {
        names["shortNames"] = json!([kind.short_name]);
    }
    if kind.role != Role::Report {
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
        "schema": {"openAPIV3Schema": schema(kind)},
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

fn schema(kind: &Kind) -> Json {
    let open = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    match (kind.role, kind.status) {
        (Role::Report, _) => open,
        (_, StatusLayout::None) => {
            json!({"type": "object", "required": ["spec"], "properties": {"spec": open}})
        }
        _ => json!({"type": "object", "required": ["spec"], "properties": {"spec": open, "status": open}}),
    }
}
