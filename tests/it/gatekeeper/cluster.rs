//! Gatekeeper's objects on a real control plane.

use serde_json::{Value as Json, json};

use super::{example, expansion, labels_constraint, object, rego};
use crate::support::{Files, Installation, assert_contains, run, shared, wait_for, wait_until};

const TEMPLATES: &str = "/apis/templates.gatekeeper.sh/v1/constrainttemplates";
const CONSTRAINTS: &str = "/apis/constraints.gatekeeper.sh/v1beta1";

fn wait_for_crds(cluster: &Installation) {
    wait_until("the CRDs", || cluster.get("/apis/syncset.gatekeeper.sh/v1alpha1/syncsets").status == 200);
}

fn wait_for_templates(cluster: &Installation) {
    wait_for("the templates' CRDs", || {
        let templates = cluster.get(TEMPLATES).success();
        let unready =
            templates["items"].as_array().unwrap().iter().find(|it| it["status"]["created"] != true);
        unready.map_or(Ok(()), |it| Err(format!("{} {}", it["metadata"]["name"], it["status"])))
    });
}

/// Waits until the audit has found `total` violations of the constraint at `path`.
fn audit(cluster: &Installation, path: &str, total: usize) -> Json {
    wait_for("the audit", || {
        let status = cluster.get(&format!("{CONSTRAINTS}/{path}")).success()["status"].take();
        if status["totalViolations"] == total { Ok(status) } else { Err(status.to_string()) }
    })
}

fn create_namespace(cluster: &Installation, name: &str, labels: &Json) {
    cluster.post("/api/v1/namespaces", &json!({"metadata": {"name": name, "labels": labels}})).success();
}

#[test]
fn the_library_denies_patches_and_is_audited() {
    let Some(library) = shared("gatekeeper") else { return };
    let Some(cluster) = Installation::prepare() else { return };
    let privileged = |name: &str| {
        let container = json!({"name": "app", "image": "app:1", "securityContext": {"privileged": true}});
        json!({"metadata": {"name": name}, "spec": {"containers": [container]}})
    };
    cluster.post("/api/v1/namespaces/default/pods", &privileged("old")).success();
    let _usher = cluster.serve(&["--gatekeeper"]);
    wait_for_crds(&cluster);
    let files = usher::policy::files::list(&library).unwrap();
    let kubectl = |flags: &[&str], is_wanted: &dyn Fn(&str) -> bool| {
        let wanted = files.iter().map(|file| file.to_str().unwrap()).filter(|file| is_wanted(file));
        let arguments: Vec<_> =
            ["apply"].iter().chain(flags).copied().chain(wanted.flat_map(|file| ["-f", file])).collect();
        cluster.kubectl(&arguments).success().lines().count()
    };
    assert_eq!(kubectl(&[], &|file| file.ends_with("/template.yaml")), 33);
    wait_for_templates(&cluster);
    // The name of the library's mutator for fsGroup is not one that Kubernetes accepts.
    let is_mutator = |file: &str| file.contains("samples/mutation") && !file.ends_with("fsGroup.yaml");
    assert!(
        kubectl(&["--dry-run=server"], &|file| file.ends_with("/constraint.yaml") || is_mutator(file)) > 50
    );
    let chosen =
        ["psp-privileged-container/constraint", "psp-volume-types/constraint", "seccomp/samples/mutation"];
    kubectl(&[], &|file| chosen.iter().any(|it| file.contains(it)));

    let message = "Privileged container is not allowed: app, securityContext.privileged: true";
    let denial = format!("denied the request: [psp-privileged-container] {message}");
    let create = |pod: &Json| cluster.post("/api/v1/namespaces/default/pods?dryRun=All", pod);
    wait_until("the constraint denies", || create(&privileged("new")).text().contains(&denial));
    assert_eq!(create(&privileged("new")).status, 403);
    let mut mounting = privileged("new");
    mounting["spec"]["volumes"] = json!([{"name": "root", "hostPath": {"path": "/"}}]);
    wait_until("the Rego denies", || {
        create(&mounting).text().contains("[psp-volume-types] The volume type hostPath is not allowed")
    });
    wait_until("the mutator patches", || {
        cluster.try_pod("default", &json!({})).success()["spec"]["securityContext"]["seccompProfile"]["type"]
            == "RuntimeDefault"
    });

    let status = audit(&cluster, "k8spspprivilegedcontainer/psp-privileged-container", 1);
    let violation = json!({
        "enforcementAction": "deny", "group": "", "version": "v1", "kind": "Pod", "namespace": "default", "name": "old",
        "message": message,
    });
    assert_eq!((&status["violations"], &status["byPod"][0]["enforced"]), (&json!([violation]), &json!(true)));
    wait_until("the report", || {
        cluster.get("/apis/wgpolicyk8s.io/v1alpha2/policyreports").text().contains(message)
    });
    assert_contains(&cluster.kubectl(&["get", "constraints"]).success(), "TOTAL-VIOLATIONS");
    cluster.delete("/api/v1/namespaces/default/pods/old").success();
    assert_eq!(
        audit(&cluster, "k8spspprivilegedcontainer/psp-privileged-container", 0)["violations"],
        Json::Null
    );
}

#[test]
fn the_inventory_exemptions_and_expansion_follow_the_cluster_and_the_plan_knows_them() {
    let Some(cluster) = Installation::prepare() else { return };
    let ignored = json!({"admission.gatekeeper.sh/ignore": "yes"});
    for (name, labels) in [("gatekeeper-system", &ignored), ("sneaky", &ignored), ("legacy", &json!({}))] {
        create_namespace(&cluster, name, labels);
    }
    let deployment = |name: &str, labels: &Json| {
        let container =
            json!({"name": "app", "image": "app:1", "args": ["--exempt-namespace-prefix=infra-"]});
        let template = json!({"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}});
        let spec = json!({"selector": {"matchLabels": {"app": name}}, "template": template});
        json!({"metadata": {"name": name, "labels": labels}, "spec": spec})
    };
    let gatekeeper = deployment("gatekeeper", &json!({"gatekeeper.sh/system": "yes"}));
    cluster.post("/apis/apps/v1/namespaces/gatekeeper-system/deployments", &gatekeeper).success();
    let _usher = cluster.serve(&["--gatekeeper"]);
    wait_for_crds(&cluster);

    let taken =
        r#"data.inventory.namespace[_].v1.Service[input.review.object.metadata.name]; msg := "taken""#;
    cluster.apply(&(example("template") + &rego("Unique", taken))).success();
    wait_for_templates(&cluster);
    assert_contains(
        &cluster.apply(&rego("Broken", "msg := http.send({})")).failure(),
        "does not support `http.send`",
    );
    assert_contains(
        &cluster.apply(&labels_constraint("it", "{match: {kind: []}}")).failure(),
        "did you mean `kinds`?",
    );
    let config = |namespace: &str, exempt: &str| {
        let spec = format!("{{match: [{{excludedNamespaces: [{exempt}], processes: ['*']}}]}}");
        object("config", "Config", &format!("config, namespace: {namespace}"), &spec)
    };
    let objects = [
        config("sneaky", "sneaky"),
        config("gatekeeper-system", "'leg*'"),
        object("syncset", "SyncSet", "services", "{gvks: [{version: v1, kind: Service}]}"),
        expansion("apps", "Deployment", "spec.template", "{version: v1, kind: Pod}", ""),
        object(
            "constraints",
            "Unique",
            "unique",
            "{match: {kinds: [{kinds: [ConfigMap]}], namespaces: [default]}}",
        ),
        labels_constraint("team", "{match: {kinds: [{kinds: [Pod]}]}, parameters: {}}"),
    ];
    cluster.apply(&objects.concat()).success();

    let is_denied = |namespace| {
        cluster.try_pod(namespace, &json!({})).text().contains("[team] the label team is missing")
    };
    wait_until("all is in force", || is_denied("default") && !is_denied("legacy"));
    assert!(is_denied("sneaky") && !is_denied("gatekeeper-system"));
    wait_until("the Deployment is expanded", || {
        let answer = cluster
            .post("/apis/apps/v1/namespaces/default/deployments?dryRun=All", &deployment("web", &json!({})));
        answer.text().contains("[team] [Implied by of-deployment] the label team is missing")
    });
    assert_eq!(audit(&cluster, "requiredlabels/team", 1)["violations"][0]["name"], "gatekeeper");

    let is_taken = || {
        let answer = cluster
            .post("/api/v1/namespaces/default/configmaps?dryRun=All", &json!({"metadata": {"name": "web"}}));
        assert!(answer.status == 201 || answer.text().contains("[unique] taken"), "{}", answer.text());
        answer.status != 201
    };
    assert!(!is_taken());
    let service = json!({"metadata": {"name": "web"}, "spec": {"ports": [{"port": 80}]}});
    cluster.post("/api/v1/namespaces/sneaky/services", &service).success();
    wait_until("the inventory has the Service", is_taken);
    cluster.delete("/api/v1/namespaces/sneaky/services/web").success();
    wait_until("it has lost it", || !is_taken());

    cluster
        .patch(
            &format!("{CONSTRAINTS}/requiredlabels/team/status"),
            &json!({"status": {"totalViolations": 7}}),
        )
        .success();
    let folder = Files::new(&[]);
    let plan = run(cluster.command(&["migrate", "plan", "--dir"]).arg(folder.path("plan")), "").success();
    assert_contains(
        &plan,
        "Carries over: 1 Config, 2 Constraint, 2 ConstraintTemplate, 1 ExpansionTemplate, 1 SyncSet",
    );
    assert_contains(&plan, "RequiredLabels team: 7 violation(s) become 1");
    assert_contains(&folder.read("plan/gatekeeper/values.yaml"), "- infra-*");
    let role = folder.read("plan/gatekeeper/rbac.yaml");
    assert!(
        role.contains("- services") && role.contains("- deployments") && !role.contains("secrets"),
        "{role}"
    );

    cluster.delete(&format!("{TEMPLATES}/requiredlabels")).success();
    wait_until("its constraints have gone with the template", || {
        cluster.try_pod("default", &json!({})).status == 201
    });
}

#[test]
fn apply_takes_the_kinds_that_its_files_sync_from_the_cluster() {
    let Some(cluster) = Installation::prepare() else { return };
    let body = r#"msg := concat(" ", ["saw", data.inventory.cluster.v1.Namespace["default"].kind])"#;
    let policies =
        rego("It", body) + &object("constraints", "It", "it", "{match: {kinds: [{kinds: [Namespace]}]}}");
    let apply = |policies: &str| run(&mut cluster.command(&["apply", "-", "--cluster"]), policies).stdout;
    assert_contains(&apply(&policies), "needs a Config or a SyncSet");
    let sync_set = object("syncset", "SyncSet", "it", "{gvks: [{version: v1, kind: Namespace}]}");
    assert_contains(&apply(&(policies + &sync_set)), "saw Namespace");
}
