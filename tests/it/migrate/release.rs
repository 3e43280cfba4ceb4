//! Kyverno's own charts, installed with Pods that only idle.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::support::{Node, program, run, wait_until};

/// `source` holds Kyverno's `charts` and `config`.
pub fn install(node: &Node, source: &Path) {
    let chart = node.file("kyverno");
    run(
        Command::new("cp").args(["-r", "--no-preserve=mode"]).arg(source.join("charts/kyverno")).arg(&chart),
        "",
    )
    .success();
    // The remote subcharts are not at hand. The one that is on by default holds the CRDs of policies.kyverno.io.
    let description = fs::read_to_string(chart.join("Chart.yaml")).unwrap();
    fs::write(chart.join("Chart.yaml"), description.split("  - name: kyverno-api").next().unwrap()).unwrap();
    fs::remove_file(chart.join("Chart.lock")).unwrap();
    let api = chart.join("charts/kyverno-api");
    fs::create_dir_all(api.join("templates")).unwrap();
    fs::write(api.join("Chart.yaml"), "{apiVersion: v2, name: kyverno-api, version: 0.0.1}").unwrap();
    let template = r#"{{ range $path, $_ := .Files.Glob "*.yaml" }}{{ $.Files.Get $path }}{{ end }}"#;
    fs::write(api.join("templates/crds.yaml"), template).unwrap();
    for crd in fs::read_dir(source.join("config/crds/policies.kyverno.io")).unwrap().map(Result::unwrap) {
        // Kubernetes 1.29 does not know this field, and nothing here selects by it.
        let selectable = "    selectableFields:\n    - jsonPath: .spec.evaluation.mode\n";
        let text = fs::read_to_string(crd.path()).unwrap().replace(selectable, "");
        fs::write(api.join(crd.file_name()), format!("---\n{text}\n")).unwrap();
    }

    let idle = ["-c", "trap 'exit 0' TERM; coproc read; wait", "idle"];
    node.load_program("registry.invalid/idle:v1.19.0", &program("bash").unwrap(), &idle);
    node.load_program("registry.invalid/true:v1.19.0", &program("true").unwrap(), &[]);
    let image = |repository| json!({"image": {"repository": repository}});
    let mut values = json!({
        "global": {"image": {"registry": "registry.invalid"}},
        "features": {"policyExceptions": {"enabled": true, "namespace": "kyverno"}},
        "admissionController": {"container": image("idle"), "initContainer": image("true")},
        "backgroundController": image("idle"),
        "cleanupController": image("idle"),
        "reportsController": image("idle"),
    });
    for controller in ["admissionController", "cleanupController"] {
        for probe in ["startupProbe", "livenessProbe", "readinessProbe"] {
            values[controller][probe] = json!(null);
        }
    }
    let file = node.file("kyverno.json");
    fs::write(&file, values.to_string()).unwrap();
    let [chart, file, policies] =
        [chart, file, source.join("charts/kyverno-policies")].map(|it| it.display().to_string());
    node.helm(&["install", "kyverno", &chart, "-n", "kyverno", "--create-namespace", "--values", &file])
        .success();
    // kubectl fails on a CRD that has no conditions yet.
    wait_until("the CRDs", || node.kubectl(&["wait", "--for=condition=Established", "crd", "--all"]).ok());
    node.helm(&["install", "kyverno-policies", &policies, "-n", "kyverno"]).success();
}
