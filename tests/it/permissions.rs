//! The plain manifests' roles, with usher running under its own account: what they grant, what `doctor` says is
//! missing, and what an uninstall leaves.

use serde_json::{Value, json};

use crate::support::{
    ControlPlaneOptions, Installation, POLICIES, Usher, assert_contains, repository, run, wait_for,
    wait_until,
};

const USHER: &str = "system:serviceaccount:usher:usher";

/// Each needs something that the manifests do not grant, but for the rules `network` and `viewers`.
const WORK: &str = r#"
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: welcome}
spec:
  rules:
  - name: network
    match: &namespaces {any: [{resources: {kinds: [Namespace], names: [shop]}}]}
    generate: {apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, name: closed, namespace: shop, data: {spec: {podSelector: {}}}}
  - name: login
    match: *namespaces
    generate: {apiVersion: v1, kind: Secret, name: login, namespace: shop, clone: {namespace: default, name: login}}
  - name: viewers
    match: *namespaces
    generate: {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, name: viewers, namespace: shop, data: {roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}}}
  - name: owners
    match: *namespaces
    generate: {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, name: owners, namespace: shop, data: {roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: admin}}}
  - name: restart
    match: *namespaces
    mutate:
      targets: [{apiVersion: apps/v1, kind: Deployment, namespace: shop}]
      patchStrategicMerge: {metadata: {labels: {seen: 'yes'}}}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: classes}
spec:
  rules:
  - name: known
    match: {any: [{resources: {kinds: [PersistentVolume]}}]}
    context: [{name: class, apiCall: {urlPath: '/apis/storage.k8s.io/v1/storageclasses/{{ request.object.spec.storageClassName }}'}}]
    validate: {deny: {conditions: {all: [{key: '{{ class.provisioner }}', operator: Equals, value: none}]}}}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: nodes}
spec:
  validationActions: [Audit]
  evaluation: {background: {enabled: false}}
  matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], resources: [services], operations: [CREATE]}]}
  validations: [{expression: "size(resource.List('v1', 'nodes', '').items) > 0"}]
---
apiVersion: kyverno.io/v2
kind: GlobalContextEntry
metadata: {name: priorities}
spec: {kubernetesResource: {group: scheduling.k8s.io, version: v1, resource: priorityclasses}}
---
apiVersion: kyverno.io/v2
kind: ClusterCleanupPolicy
metadata: {name: jobs}
spec: {schedule: '0 0 1 1 *', match: {any: [{resources: {kinds: [Job]}}]}}
"#;

#[test]
fn the_manifests_grant_what_kyvernos_do_and_doctor_prints_the_rest() {
    // OpenShift has this plugin switched on.
    let apiserver_flags = &["--enable-admission-plugins=OwnerReferencesPermissionEnforcement"];
    let options = ControlPlaneOptions { controllers: true, apiserver_flags };
    let Some(cluster) = Installation::without_crds(&options) else { return };
    let manifests = repository("deploy/install.yaml");
    let manifests = manifests.to_str().unwrap();
    cluster.kubectl(&["apply", "-f", manifests]).success();
    cluster.kubectl(&["scale", "deployment/usher", "--namespace=usher", "--replicas=0"]).success();
    let ownerless = json!({"metadata": {"name": "usher-policy-validating-webhook-cfg"}});
    cluster
        .post("/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations", &ownerless)
        .success();
    aggregation(&cluster);

    let token = cluster.kubectl(&["create", "token", "usher", "--namespace=usher"]).success();
    let mut command = cluster.serve_command(&[]);
    let mut usher = Usher::spawn(
        command.env("KUBECONFIG", cluster.kubeconfig_for("usher", &token)),
        cluster.webhook_port,
    );
    usher.wait_until_ready();
    wait_for("the policies to be taken", || Some(cluster.apply(WORK)).filter(|it| it.ok()).ok_or("refused"));
    doctor(&cluster);

    drop(usher);
    // The namespace's controller takes its time, and is not what this is about.
    cluster
        .kubectl(&["delete", "--wait=false", "-f", manifests, "-l", "app.kubernetes.io/part-of=usher"])
        .success();
    let crds = cluster.get("/apis/apiextensions.k8s.io/v1/customresourcedefinitions").text();
    assert!(!crds.contains("deletionTimestamp"));
    let left = cluster.kubectl(&["get", "--ignore-not-found", "-o=name", "-f", manifests]).success();
    assert!(
        left.lines().all(|it| it.starts_with("customresourcedefinition") || it == "namespace/usher"),
        "{left}"
    );
    assert_contains(&cluster.get("/api/v1/namespaces/usher").text(), "deletionTimestamp");
    cluster.get(&format!("{POLICIES}/welcome")).success();
}

fn may(cluster: &Installation, user: &str, verb: &str, group: &str, resource: &str) -> bool {
    let attributes = json!({"verb": verb, "group": group, "resource": resource, "namespace": "default"});
    let review = json!({"spec": {"user": user, "resourceAttributes": attributes}});
    cluster.post("/apis/authorization.k8s.io/v1/subjectaccessreviews", &review).success()["status"]["allowed"]
        == true
}

fn aggregation(cluster: &Installation) {
    let by_component = json!({
        "app.kubernetes.io/component": "background-controller",
        "app.kubernetes.io/instance": "kyverno",
        "app.kubernetes.io/part-of": "kyverno",
    });
    let mut of_kyvernos_chart = by_component.clone();
    of_kyvernos_chart["app.kubernetes.io/version"] = "3.9.0".into();
    let by_label = json!({"rbac.kyverno.io/aggregate-to-cleanup-controller": "true"});
    for (name, labels) in [("gadgets", of_kyvernos_chart), ("widgets", by_component), ("gizmos", by_label)] {
        let rules = json!([{"apiGroups": ["example.com"], "resources": [name], "verbs": ["create"]}]);
        let role = json!({"metadata": {"name": name, "labels": labels}, "rules": rules});
        cluster.post("/apis/rbac.authorization.k8s.io/v1/clusterroles", &role).success();
    }
    for role in ["view", "admin"] {
        let binding =
            ["create", "rolebinding", role, "--clusterrole", role, "--user", role, "--namespace=default"];
        cluster.kubectl(&binding).success();
    }
    for (user, verb, group, resource) in [
        (USHER, "create", "example.com", "widgets"),
        (USHER, "create", "example.com", "gizmos"),
        (USHER, "list", "", "pods"),
        (USHER, "delete", "networking.k8s.io", "networkpolicies"),
        (USHER, "create", "", "resourcequotas"),
        ("view", "list", "wgpolicyk8s.io", "policyreports"),
        ("view", "list", "policies.kyverno.io", "namespacedvalidatingpolicies"),
        ("admin", "create", "kyverno.io", "policies"),
    ] {
        wait_until(resource, || may(cluster, user, verb, group, resource));
    }
    for (user, verb, group, resource) in [
        (USHER, "create", "example.com", "gadgets"),
        (USHER, "get", "", "secrets"),
        (USHER, "create", "apiextensions.k8s.io", "customresourcedefinitions"),
        ("view", "create", "kyverno.io", "policies"),
    ] {
        assert!(!may(cluster, user, verb, group, resource), "{user} may {verb} {resource}");
    }
}

fn findings(cluster: &Installation, check: &str) -> Vec<String> {
    let report: Value =
        serde_json::from_str(&run(&mut cluster.command(&["doctor", "-o", "json"]), "").stdout).unwrap();
    let findings = report["findings"].as_array().unwrap().iter().filter(|it| it["check"] == check);
    findings
        .map(|it| format!("{}: {}", it["level"].as_str().unwrap(), it["message"].as_str().unwrap()))
        .collect()
}

fn doctor(cluster: &Installation) {
    assert_eq!(findings(cluster, "rbac"), ["ok: the ServiceAccount may do what usher does"]);
    assert_eq!(
        findings(cluster, "policy-rbac"),
        [
            "fault: for the reviews of ClusterPolicy classes, GlobalContextEntry priorities, ValidatingPolicy nodes, \
             usher/usher may not get storageclasses.storage.k8s.io, list nodes, \
             list priorityclasses.scheduling.k8s.io, watch priorityclasses.scheduling.k8s.io",
            "fault: for the background rules of ClusterPolicy welcome, usher/usher may not \
             bind clusterroles.rbac.authorization.k8s.io admin in shop, create secrets in shop, \
             get rolebindings.rbac.authorization.k8s.io in shop, get secrets in shop, get secrets login in default, \
             update deployments.apps in shop",
            "fault: for the cleanup of ClusterCleanupPolicy jobs, usher/usher may not delete jobs.batch",
            "warning: for the reports of ClusterPolicy classes, usher/usher may not get persistentvolumes, \
             get storageclasses.storage.k8s.io, list persistentvolumes, watch persistentvolumes",
        ]
    );
    let advice = wait_for("the condition on permissions", || {
        let status = cluster.get(&format!("{POLICIES}/classes")).success()["status"].take();
        status["conditions"][1]["message"].as_str().map(String::from).ok_or(status)
    });
    assert_contains(
        &advice,
        "may not list persistentvolumes. Grant get, list and watch in a ClusterRole labelled",
    );

    let text = run(&mut cluster.command(&["doctor"]), "").stdout;
    cluster.apply(&text[text.find("---\n").unwrap()..]).success();
    wait_until("the roles to suffice", || findings(cluster, "policy-rbac")[0].starts_with("ok"));
    cluster.wait_for_policy("welcome", "True");
    cluster.post("/api/v1/namespaces/default/secrets", &json!({"metadata": {"name": "login"}})).success();
    cluster.post("/api/v1/namespaces", &json!({"metadata": {"name": "shop"}})).success();
    let generated = ["networkpolicy/closed", "secret/login", "rolebinding/viewers", "rolebinding/owners"];
    wait_until("the generated objects", || {
        cluster.kubectl(&[&["get", "--namespace=shop"], &generated[..]].concat()).ok()
    });
}
