//! The plan, and the steps that need no usher, against a Kyverno of which there is no more than its Deployment.

use serde_json::{Value, json};

use super::CONFIGURATIONS;
use super::beside::kyvernos_configuration;
use crate::support::{Files, Installation, POLICIES, assert_contains, cluster_policy, require_label, run};

const DEPLOYMENTS: &str = "/apis/apps/v1/namespaces/kyverno/deployments";

fn with_kyverno(annotations: &Value) -> Option<Installation> {
    let cluster = Installation::prepare()?;
    cluster.post("/api/v1/namespaces", &json!({"metadata": {"name": "kyverno"}})).success();
    let labels = json!({"app.kubernetes.io/component": "admission-controller", "app.kubernetes.io/part-of": "kyverno"});
    let container = json!({
        "name": "kyverno",
        "image": "kyverno:v1.19.0",
        "args": ["--protectManagedResources=true", "--imagePullSecrets=login", "-webhookTimeout=5", "--autoUpdateWebhooks=false"],
        "env": [{"name": "KYVERNO_NAMESPACE", "value": "kyverno"}],
    });
    let template = json!({"metadata": {"labels": labels}, "spec": {"serviceAccountName": "kyverno-admission-controller", "containers": [container]}});
    let metadata =
        json!({"name": "kyverno-admission-controller", "labels": labels, "annotations": annotations});
    let spec = json!({"selector": {"matchLabels": labels}, "template": template});
    cluster.post(DEPLOYMENTS, &json!({"metadata": metadata, "spec": spec})).success();
    cluster
        .post(&format!("{CONFIGURATIONS}/mutatingwebhookconfigurations"), &kyvernos_configuration())
        .success();
    Some(cluster)
}

#[test]
fn the_plan_fits_on_a_screen_and_under_argo_cd_the_steps_print_changes_for_git() {
    let Some(cluster) =
        with_kyverno(&json!({"argocd.argoproj.io/tracking-id": "kyverno:apps/Deployment:a/b"}))
    else {
        return;
    };
    cluster.post("/api/v1/namespaces/kyverno/secrets", &json!({"metadata": {"name": "login"}})).success();
    let mut results = Vec::new();
    for number in 0..40 {
        let mut policy = require_label(&format!("label-{number}"), "ConfigMap");
        policy["spec"]["background"] = true.into();
        cluster.post(POLICIES, &policy).success();
        // Kyverno and usher agree only on the first.
        let result = if number == 0 { "fail" } else { "pass" };
        results.push(json!({"source": "kyverno", "policy": format!("label-{number}"), "rule": "rule", "result": result}));
    }
    let call = json!({"urlPath": "/api/v1/namespaces", "method": "POST", "data": [{"key": "metadata", "value": {"name": "made"}}]});
    let deny =
        json!({"conditions": {"any": [{"key": "{{ made.kind }}", "operator": "Equals", "value": "a"}]}});
    let mut posts = cluster_policy(
        "posts",
        "ConfigMap",
        json!({"context": [{"name": "made", "apiCall": call}], "validate": {"deny": deny}}),
    );
    posts["spec"]["background"] = true.into();
    cluster.post(POLICIES, &posts).success();
    results.push(json!({"source": "kyverno", "policy": "posts", "rule": "rule", "result": "pass"}));
    let uid = &cluster
        .post("/api/v1/namespaces/default/configmaps", &json!({"metadata": {"name": "plain"}}))
        .success()["metadata"]["uid"];
    let scope =
        json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "plain", "namespace": "default", "uid": uid});
    let report = json!({"apiVersion": "wgpolicyk8s.io/v1alpha2", "kind": "PolicyReport", "metadata": {"name": uid}, "scope": scope, "results": results});
    cluster.post("/apis/wgpolicyk8s.io/v1alpha2/namespaces/default/policyreports", &report).success();
    cluster.post(POLICIES, &cluster_policy("broken", "Pod", json!({"validate": {"patern": {}}}))).success();
    let generate = json!({"apiVersion": "v1", "kind": "Secret", "name": "a", "namespace": "a", "data": {}});
    cluster.post(POLICIES, &cluster_policy("greedy", "Namespace", json!({"generate": generate}))).success();

    let files = Files::new(&[]);
    let migrate = |step| run(cluster.command(&["migrate", step]).current_dir(files.path("")), "");
    let plan = migrate("plan");
    assert_eq!(plan.code, Some(1), "{plan:#?}");
    assert!(plan.stdout.lines().count() <= 30, "{}", plan.stdout);
    for part in [
        "from Argo CD",
        "Carries over: 42 ClusterPolicy",
        "usher refuses ClusterPolicy broken",
        "the registry login kyverno/login is missing in usher",
        "(objects compared: 1): 40",
        "label-1/rule: pass becomes fail for 1, such as ConfigMap default/plain",
        "and 35 more",
        "--protectManagedResources",
        "Left to do: usher migrate protect, shadow, take-over, finish",
    ] {
        assert_contains(&plan.stdout, part);
    }
    let findings = files.read("usher-migration/findings.txt");
    assert_contains(&findings, "label-39/rule");
    assert_contains(&findings, "the plan does not POST /api/v1/namespaces");
    assert_eq!(cluster.get("/api/v1/namespaces/made").status, 404);
    assert_contains(&findings, "the right to create secrets in a, which Kyverno lacks");
    assert!(!files.read("usher-migration/rbac.yaml").contains("secrets"));
    assert_contains(&files.read("usher-migration/values.yaml"), "webhookTimeout: \"5\"");

    let crds = || cluster.get("/apis/apiextensions.k8s.io/v1/customresourcedefinitions").text();
    let protect = migrate("protect");
    assert!(!protect.ok() && !crds().contains("Prune=false"), "{protect:#?}");
    assert_contains(&protect.stdout, "kyverno-api:");
    assert_contains(&migrate("shadow").stdout, "Add these to Git");
    let refusal = migrate("take-over").failure();
    for part in ["usher refuses ClusterPolicy broken", "CRDs are not protected", "usher is not installed"] {
        assert_contains(&refusal, part);
    }
    assert_contains(&migrate("finish").failure(), "usher has not taken over");
    let printed = usher::value::yaml::parse_one(protect.stdout.split_once("\n\n").unwrap().1).unwrap();
    for (key, value) in printed["crds"]["annotations"].as_object().unwrap() {
        cluster
            .kubectl(&["annotate", "crd", "--all", &format!("{key}={}", value.as_str().unwrap())])
            .success();
    }
    migrate("protect").success();

    let flux =
        json!({"metadata": {"annotations": null, "labels": {"helm.toolkit.fluxcd.io/name": "kyverno"}}});
    cluster.patch(&format!("{DEPLOYMENTS}/kyverno-admission-controller"), &flux).success();
    assert_contains(&migrate("plan").stdout, "from Flux");
}

#[test]
fn undo_needs_no_usher() {
    let Some(cluster) = with_kyverno(&json!({})) else { return };
    let ready = json!({"status": {"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1}});
    cluster.patch(&format!("{DEPLOYMENTS}/kyverno-admission-controller/status"), &ready).success();
    let mut validating = kyvernos_configuration();
    validating["metadata"]["name"] = "kyverno-resource-validating-webhook-cfg".into();
    cluster.post(&format!("{CONFIGURATIONS}/validatingwebhookconfigurations"), &validating).success();
    let paths = ["mutating", "validating"]
        .map(|it| format!("{CONFIGURATIONS}/{it}webhookconfigurations/kyverno-resource-{it}-webhook-cfg"));
    let state = || {
        paths.each_ref().map(|path| {
            let stored = cluster.get(path).success();
            json!([stored["metadata"]["annotations"], stored["webhooks"]])
        })
    };
    let before = state();

    // As a take-over leaves them.
    let mut mark = validating["webhooks"][0].clone();
    mark["name"] = "0.mark.usher.svc".into();
    let annotations = json!({"usher/mode": "in-force", "usher/kyverno": "{}"});
    cluster
        .patch(
            &paths[0],
            &json!({"metadata": {"annotations": annotations}, "webhooks": [mark, validating["webhooks"][0]]}),
        )
        .success();
    run(&mut cluster.command(&["webhooks", "disable", "--name=kyverno"]), "").success();
    assert!(state().iter().all(|it| it.to_string().contains("usher/disabled")));

    run(&mut cluster.command(&["migrate", "undo", "--settle=0s"]), "").success();
    assert_eq!(state(), before);
}
