//! Reports on the CEL kinds and on Kubernetes' own policies, and reports in openreports.io.

use super::*;
use crate::support::{run, usher};

const ON_CONFIG_MAPS: &str = "matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}";

#[test]
fn the_scan_reports_on_kubernetes_own_policies() {
    let Some(cluster) = Installation::prepare().filter(|it| it.has_admission_policies()) else { return };
    let bound = create(&cluster, "bound", &json!({"checked": "yes"}));
    let unbound = create(&cluster, "unbound", &json!({}));
    cluster
        .apply(&format!(
            "apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{name: native}}
spec:
  {ON_CONFIG_MAPS}
  validations: [{{expression: has(object.data), messageExpression: \"'seen by ' + request.userInfo.username\"}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {{name: checked}}
spec: {{policyName: native, validationActions: [Audit], matchResources: {{objectSelector: {{matchLabels: {{checked: 'yes'}}}}}}}}"
        ))
        .success();
    let _usher = cluster.serve(&["--ttl-cleanup=false"]);
    let result = wait_for_results(&cluster, &bound, &["native fail"])["results"][0].take();
    assert_eq!(
        [&result["source"], &result["message"], &result["properties"]["binding"]],
        ["ValidatingAdmissionPolicy", "seen by system:kyverno:background-scan", "checked"]
    );
    wait_until("the Events", || {
        [events_on(&cluster, "bound").len(), events_on(&cluster, "native").len()] == [1, 1]
    });
    assert_eq!(cluster.get(&unbound).status, 404);

    cluster.kubectl(&["delete", "validatingadmissionpolicy", "native"]).success();
    wait_for_results(&cluster, &bound, &[]);
}

#[test]
fn a_validating_policy_is_reported_in_openreports_and_counted_by_its_kind() {
    let Some(cluster) = Installation::prepare() else { return };
    cluster.apply(&run(usher().args(["crds", "--openreports"]), "").success()).success();
    let [judged, excepted, unmatched] = ["judged", "excepted", "unmatched"].map(|name| {
        create(&cluster, name, &json!({}))
            .replace(REPORTS, "/apis/openreports.io/v1alpha1/namespaces/default/reports")
    });
    cluster
        .apply(&format!(
            "apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {{name: data}}
spec:
  {ON_CONFIG_MAPS}
  validationActions: [Audit]
  matchConditions: [{{name: named, expression: \"object.metadata.name in ['judged', 'excepted', 'new']\"}}]
  validations: [{{expression: has(object.data)}}]
  auditAnnotations: [{{key: seen, valueExpression: string(object.metadata.name)}}]
---
apiVersion: policies.kyverno.io/v1
kind: PolicyException
metadata: {{name: waiver, namespace: default}}
spec:
  policyRefs: [{{name: data, kind: ValidatingPolicy}}]
  matchConditions: [{{name: named, expression: object.metadata.name == 'excepted'}}]
  properties: {{ticket: OPS-1, process: mine}}"
        ))
        .success();
    let usher =
        cluster.serve(&["--openreportsEnabled=true", "--exception-namespace=*", "--ttl-cleanup=false"]);
    let report = wait_for_results(&cluster, &judged, &["data fail"]);
    assert_eq!([&report["kind"], &report["results"][0]["properties"]["seen"]], ["Report", "judged"]);
    assert_eq!(
        wait_for_results(&cluster, &excepted, &["data skip"])["results"][0]["properties"],
        json!({"exceptions": "waiver", "ticket": "OPS-1", "process": "background scan"})
    );
    wait_until_idle(&usher);
    assert_eq!(cluster.get(&unmatched).status, 404);
    assert_eq!(cluster.get(REPORTS).success()["items"], json!([]));

    let failures = |cause| {
        let labels = [
            ("policy_name", "data"),
            ("policy_validation_mode", "Audit"),
            ("result", "fail"),
            ("execution_cause", cause),
        ];
        usher.metric("kyverno_validating_policy_results_total", &labels)
    };
    assert!(failures("background_scan") >= 1.0);
    wait_until("a review", || {
        cluster.post(&format!("{MAPS}?dryRun=All"), &json!({"metadata": {"name": "new"}})).success();
        failures("admission_request") >= 1.0
    });
}

#[test]
fn a_mutating_policy_reports_on_the_objects_that_it_patches() {
    let Some(cluster) = Installation::prepare() else { return };
    cluster.create_config_map("usher", "usher", &json!({"generateSuccessEvents": "true"}));
    let target = create(&cluster, "target", &json!({}));
    let _usher = cluster.serve(&["--ttl-cleanup=false"]);
    let rule = |resource: &str, name: &str| {
        format!(
            "{{resourceRules: [{{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [{resource}], resourceNames: [{name}]}}]}}"
        )
    };
    cluster
        .apply(&format!(
            "apiVersion: policies.kyverno.io/v1
kind: MutatingPolicy
metadata: {{name: fill}}
spec:
  matchConstraints: {}
  targetMatchConstraints: {}
  evaluation: {{mutateExisting: {{enabled: true}}}}
  mutations: [{{patchType: ApplyConfiguration, applyConfiguration: {{expression: \"Object{{data: {{'a': 'b'}}}}\"}}}}]",
            rule("secrets", "trigger"),
            rule("configmaps", "target"),
        ))
        .success();
    cluster
        .kubectl(&[
            "wait",
            "mpol/fill",
            "--for=jsonpath={.status.conditionStatus.ready}=true",
            "--timeout=3m",
        ])
        .success();
    cluster.post("/api/v1/namespaces/default/secrets", &json!({"metadata": {"name": "trigger"}})).success();
    assert_eq!(
        wait_for_results(&cluster, &target, &["fill pass"])["results"][0]["source"],
        "KyvernoMutatingPolicy"
    );
    wait_until("the Event", || {
        events_on(&cluster, "fill").iter().any(|it| it.ends_with("ConfigMap default/target"))
    });
}
