//! What the chart renders, in each of the ways that it can be fetched.

use std::fs;
use std::process::Command;

use super::{helm, render};
use crate::support::{ControlPlane, program, repository, run, shared, wait_until};

/// The objects alone, without the comments that name the chart they came from.
fn objects(chart: &str, values: &[&str]) -> Option<String> {
    let rendered = render(chart, values)?.success();
    Some(rendered.lines().filter(|line| !line.starts_with("# Source:")).collect::<Vec<_>>().join("\n"))
}

#[test]
fn the_chart_renders_alike_twice_packaged_and_as_a_dependency() {
    let Some(direct) = objects("deploy/chart", &[]) else { return };
    assert_eq!(objects("deploy/chart", &[]).unwrap(), direct);
    helm(&["lint", "--strict", "--kube-version", "1.34.0", "deploy/chart"]).unwrap().success();

    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    helm(&["package", "deploy/chart", "-d", &path("packaged/charts")]).unwrap().success();
    assert_eq!(objects(&path("packaged/charts/usher-0.1.0.tgz"), &[]).unwrap(), direct);

    fs::copy(repository("deploy/argocd/packaged/Chart.yaml"), path("packaged/Chart.yaml")).unwrap();
    let moved =
        objects(&path("packaged"), &["usher.admissionController.container.image.registry=r.example.com"]);
    assert_eq!(moved.unwrap(), direct.replace("registry.invalid", "r.example.com"));

    let chart = repository("deploy/chart");
    let dependency = format!("{{name: usher, version: '*', repository: 'file://{}'}}", chart.display());
    fs::create_dir(path("parent")).unwrap();
    fs::write(
        path("parent/Chart.yaml"),
        format!("{{apiVersion: v2, name: p, version: 1.0.0, dependencies: [{dependency}]}}"),
    )
    .unwrap();
    helm(&["dependency", "update", "--skip-refresh", &path("parent")]).unwrap().success();
    assert_eq!(objects(&path("parent"), &[]).unwrap(), direct);
}

#[test]
fn mistaken_values_are_refused() {
    for (values, complaint) in [
        (&["admissionController.replica=2"][..], "replica"),
        (&["features.logging.format=xml"], "format"),
        (&["reportsController.budget=much"], "budget"),
        (&["openreports.installCrds=true"], "needs openreports.enabled"),
        (
            &["admissionController.certManager.enabled=true", "admissionController.existingTlsSecret=a"],
            "not both",
        ),
        (
            &[
                "admissionController.certManager.enabled=true",
                "admissionController.certManager.createSelfSignedIssuer=false",
            ],
            "issuerRef.name",
        ),
    ] {
        let Some(rendered) = render("deploy/chart", values) else { return };
        assert!(rendered.failure().contains(complaint), "{values:?}");
    }
}

#[test]
fn settings_take_the_forms_of_kyvernos_config_map() {
    let values = [
        "config.excludeGroups={a,b}",
        "config.generateSuccessEvents=false",
        "config.webhookLabels.a=b",
        "crds.install=false",
    ];
    let Some(rendered) = objects("deploy/chart", &values) else { return };
    for line in ["excludeGroups: a,b", "generateSuccessEvents: \"false\"", r#"webhookLabels: '{"a":"b"}'"#] {
        assert!(rendered.contains(line), "{line}");
    }
    assert!(!rendered.contains("excludeRoles") && !rendered.contains("CustomResourceDefinition"));
}

#[test]
fn tenants_exceptions_count_only_when_asked_for() {
    for tenants in [false, true] {
        let value = format!("features.policyExceptions.tenants={tenants}");
        let Some(rendered) = objects("deploy/chart", &["features.policyExceptions.enabled=true", &value])
        else {
            return;
        };
        assert_eq!(rendered.contains("- --tenant-exceptions\n"), tenants);
    }
}

#[test]
fn the_values_of_reports_and_calls_become_flags() {
    let cases = [
        ("openreports.enabled=true", "- --openreports\n"),
        ("openreports.installCrds=true", "name: clusterreports.openreports.io"),
        ("reportsController.budget=1Gi", "- --report-budget=1Gi"),
        ("features.excludeBootstrapResources.enabled=true", "- --exclude-bootstrap-resources"),
        ("features.globalContext.apiCallTimeout=2s", "- --api-call-timeout=2s"),
        ("features.globalContext.maxGlobalContextEntries=9", "- --max-global-context-entries=9"),
        ("features.httpCalls.allowInNamespacedPolicies=true", "- --allow-namespaced-http"),
        ("features.httpCalls.blocklist={10.0.0.0/8}", "--http-blocklist=10.0.0.0/8"),
        ("features.httpCalls.allowlist={https://a.test/b}", "--http-allowlist=https://a.test/b"),
        ("config.successEventActions=Resource Mutated", "successEventActions: Resource Mutated"),
        ("global.priorityClassName=high", "priorityClassName: high"),
    ];
    let Some(plain) = objects("deploy/chart", &[]) else { return };
    let changed = objects("deploy/chart", &cases.map(|(value, _)| value)).unwrap();
    for (value, text) in cases {
        assert_eq!([plain.contains(text), changed.contains(text)], [false, true], "{value}");
    }
}

#[test]
fn the_kustomization_builds() {
    let Some(kustomize) = program("kustomize") else { return };
    let built = run(Command::new(kustomize).arg("build").arg(repository("deploy")), "").success();
    assert!(built.contains("image: registry.invalid/usher:0.1.0"));
}

#[test]
fn argo_cd_and_cert_manager_objects_pass_their_crds() {
    let (Some(corpus), Some(_)) = (shared("corpus"), program("helm")) else { return };
    let Some(plane) = ControlPlane::start() else { return };
    let argo = ["applications", "applicationsets"].map(|kind| format!("policies/.chainsaw/crds/{kind}.yaml"));
    for crds in [&argo[0], &argo[1], "cert-manager"] {
        // Before Kubernetes 1.30 a CRD has no `selectableFields`, which the API server may then drop.
        plane.kubectl(&["create", "--validate=warn", "-f", corpus.join(crds).to_str().unwrap()]).success();
    }
    plane.kubectl(&["wait", "--for=condition=Established", "crd", "--all"]).success();
    for namespace in ["argocd", "usher"] {
        plane.kubectl(&["create", "namespace", namespace]).success();
    }
    let validate = ["create", "--dry-run=server", "--validate=strict", "-f"];
    let examples = repository("deploy/argocd");
    let validate_examples = || plane.kubectl(&[&validate[..], &[examples.to_str().unwrap()]].concat());
    wait_until("the new kinds to be served", || !validate_examples().stderr.contains("no matches for kind"));
    assert_eq!(validate_examples().success().lines().count(), 4);

    let own_issuer = ["admissionController.certManager.enabled=true", "admissionController.hostNetwork=true"];
    let users_issuer = [
        "admissionController.certManager.createSelfSignedIssuer=false",
        "admissionController.certManager.issuerRef.name=corp",
    ];
    for values in [&own_issuer[..], &[own_issuer, users_issuer].concat()] {
        let manifests = objects("deploy/chart", values).unwrap();
        let created = plane.kubectl_with_input(&[&validate[..], &["-"]].concat(), &manifests).success();
        assert!(created.contains("certificate.cert-manager.io/usher created"), "{created}");
        for expected in [
            "- usher-svc.usher.svc\n",
            "- usher-svc.usher.svc.cluster.local",
            r#"inject-ca-from":"usher/usher""#,
        ] {
            assert!(manifests.contains(expected), "{expected}");
        }
    }
}

#[test]
fn one_value_switches_gatekeepers_policies_on() {
    let Some(without) = objects("deploy/chart", &[]) else { return };
    assert!(!without.contains("gatekeeper"));
    let with = objects("deploy/chart", &["gatekeeper.enabled=true"]).unwrap();
    for part in ["- --gatekeeper\n", "--gatekeeper-operations=CREATE,UPDATE", "verbs: [create, patch]"] {
        assert!(with.contains(part), "{part}");
    }
    let shadow = objects("deploy/chart", &["gatekeeper.enabled=true", "shadow=true"]).unwrap();
    assert!(shadow.contains("templates.gatekeeper.sh") && !shadow.contains("verbs: [create, patch]"));
}
