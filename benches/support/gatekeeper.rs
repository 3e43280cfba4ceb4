//! The Pod Security templates of the Gatekeeper library, which is not part of the project.

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value as Json, json};
use usher::admission::{Call, Reviewer};
use usher::engine::{Phase, Settings, Snapshot};
use usher::expr::{Budget, NoLookup};
use usher::policy::{Definition, PolicySet, Source, files};

const CEL: &str = "K8sNativeValidation";

pub struct Library {
    templates: Vec<Json>,
    constraints: Vec<Json>,
}

impl Library {
    /// `USHER_GATEKEEPER_LIBRARY` names a checkout of it.
    pub fn read() -> Option<Self> {
        let folder =
            PathBuf::from(std::env::var_os("USHER_GATEKEEPER_LIBRARY")?).join("library/pod-security-policy");
        let documents = |path: &Path| {
            let sources = files::read([path]).expect("the files");
            let documents = sources.iter().flat_map(|source| source.documents().expect("YAML"));
            documents.map(|it| it.json).filter(Definition::is_meant).collect::<Vec<_>>()
        };
        let templates =
            documents(&folder).into_iter().filter(|it| it["kind"] == "ConstraintTemplate").collect();
        let constraints =
            documents(&Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/support/constraints.yaml"));
        Some(Self { templates, constraints })
    }

    /// The templates that have CEL.
    pub fn in_cel(&self) -> Vec<Json> {
        let has_cel = |template: &&Json| template["spec"]["targets"][0]["code"].to_string().contains(CEL);
        self.templates.iter().filter(has_cel).flat_map(|it| self.with_constraint(it.clone())).collect()
    }

    /// Each template without its CEL, with its constraint. The one for probes fails on a container that has two,
    /// since its function then has two results.
    pub fn in_rego(&self) -> Vec<Vec<Json>> {
        let without_cel = |template: &Json| {
            let mut template = template.clone();
            let code = template["spec"]["targets"][0].get_mut("code").and_then(Json::as_array_mut);
            code.into_iter().for_each(|code| code.retain(|it| it["engine"] != CEL));
            self.with_constraint(template)
        };
        self.templates
            .iter()
            .filter(|it| it["metadata"]["name"] != "k8spsphostprobeslifecycle")
            .map(without_cel)
            .filter(|pair| !pair.is_empty())
            .collect()
    }

    fn with_constraint(&self, template: Json) -> Vec<Json> {
        let constraint =
            self.constraints.iter().find(|it| it["kind"] == template["spec"]["crd"]["spec"]["names"]["kind"]);
        constraint.map_or(Vec::new(), |constraint| vec![template, constraint.clone()])
    }
}

/// A template whose Rego does nothing, with so many constraints. It costs what every template in Rego does.
pub fn idle(constraints: usize) -> Vec<Json> {
    let target = json!({"target": "admission.k8s.gatekeeper.sh", "rego": "package idle\nviolation[{\"msg\": \"\"}] { false }"});
    let template = json!({
        "apiVersion": "templates.gatekeeper.sh/v1", "kind": "ConstraintTemplate", "metadata": {"name": "idle"},
        "spec": {"crd": {"spec": {"names": {"kind": "Idle"}}}, "targets": [target]},
    });
    (0..constraints).map(|number| constraint("Idle", number, json!({}))).chain([template]).collect()
}

/// By turns for another kind, and for Pods in another namespace.
pub fn unrelated_constraint(number: usize) -> Json {
    let matching = match number % 2 {
        0 => json!({"kinds": [{"apiGroups": ["example.com"], "kinds": [format!("Widget{number}")]}]}),
        _ => {
            json!({"kinds": [{"apiGroups": [""], "kinds": ["Pod"]}], "namespaces": [format!("tenant-{number}")]})
        }
    };
    constraint("K8sPSPPrivilegedContainer", number, matching)
}

fn constraint(kind: &str, number: usize, matching: Json) -> Json {
    let metadata = json!({"name": format!("constraint-{number}")});
    json!({"apiVersion": "constraints.gatekeeper.sh/v1beta1", "kind": kind, "metadata": metadata, "spec": {"match": matching}})
}

pub fn snapshot(documents: impl IntoIterator<Item = Json>) -> Snapshot {
    let sources: Vec<Arc<_>> =
        documents.into_iter().map(|it| Source::new("policies", it.to_string())).collect();
    let set = PolicySet::from_sources(&sources);
    set.and_then(|set| Snapshot::compile(&set, Settings::default()))
        .unwrap_or_else(|errors| panic!("{errors}"))
}

/// From bytes to bytes with the full budget. Rego pays in time, so on the inline budget one pause of the machine
/// would end the benchmark.
pub fn reviewing(body: Vec<u8>, snapshot: Snapshot) -> impl FnMut() {
    let mut reviewer = Reviewer::default();
    move || {
        let (selection, budget) = (Phase::Validate.into(), Budget::full());
        let call =
            Call { snapshot: &snapshot, selection, lookup: &NoLookup, budget, annotate_patches: false };
        let response = reviewer.review(black_box(&body), &call, |_, _| ()).expect("an answer");
        assert!(response.ends_with(r#""allowed":true}}"#), "{response}");
    }
}
