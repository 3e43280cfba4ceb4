//! What a platform team looks at: standing violations, the use of exceptions, and the state of the webhooks.

use serde_json::{Value, json};

use crate::explain::{pod, with};
use crate::support::{
    Files, Installation, assert_contains, cel_policy, cluster_policy, is_denial, items, require_label, run,
    wait_for, wait_until,
};

const OVERRIDES: &str = "usher/failure-action-overrides";

fn json_of(cluster: &Installation, args: &[&str]) -> Value {
    serde_json::from_str(&run(cluster.command(args).arg("-o=json"), "").success()).unwrap()
}

/// Audits the ConfigMaps called `app-*`.
fn audit(label: &str) -> Value {
    let policy = with(require_label(label, "ConfigMap"), "/spec/background", json!(true));
    let policy = with(policy, "/spec/validationFailureAction", json!("Audit"));
    with(policy, "/spec/rules/0/match/any/0/resources/names", json!(["app-*"]))
}

#[test]
fn standing_violations_are_summed_up_and_shown_by_a_gauge() {
    let Some(cluster) = Installation::prepare() else { return };
    cluster
        .post("/api/v1/namespaces", &json!({"metadata": {"name": "shop", "labels": {"team": "sales"}}}))
        .success();
    let maps = |namespace| format!("/api/v1/namespaces/{namespace}/configmaps");
    for (namespace, name, labels) in [
        ("shop", "app-1", json!({})),
        ("shop", "app-2", json!({"team": "web", "tier": "a"})),
        ("default", "app-3", json!({"owner": "ann", "tier": "a"})),
        ("default", "app-4", json!({"owner": "ann"})),
    ] {
        cluster.post(&maps(namespace), &json!({"metadata": {"name": name, "labels": labels}})).success();
    }
    let usher = cluster.serve(&[]);
    let hostile = json!({"policies.kyverno.io/category": "=1+1,\"<script>x</script>"});
    cluster.install_all(&[with(audit("owner"), "/metadata/annotations", hostile), audit("tier")]);
    wait_until("the gauge", || usher.metric("usher_violations", &[]) == 4.0);
    assert_eq!(usher.metric("usher_violations", &[("policy", "owner"), ("resource_namespace", "shop")]), 2.0);

    let sums = |args: &[&str], key: &str| -> Value {
        let report = json_of(&cluster, &[&["report"], args].concat());
        items(&report["rows"]).map(|row| json!([row[key], row["fail"], row["objects"]])).collect()
    };
    assert_eq!(sums(&[], "policy"), json!([["owner", 2, 2], ["tier", 2, 2]]));
    assert_eq!(sums(&["--by=label:team"], "label:team"), json!([["sales", 2, 1], ["", 1, 1], ["web", 1, 1]]));
    assert_eq!(
        sums(&["--by=namespace", "-n", "shop", "--policy=tier"], "namespace"),
        json!([["shop", 1, 1]])
    );
    let by_category =
        |format| run(&mut cluster.command(&["report", "--by=category", "-o", format]), "").success();
    assert_contains(&by_category("csv"), "\r\n\"'=1+1,\"\"<script>x</script>\",2,0,0,2\r\n");
    let page = by_category("html");
    assert!(page.contains("=1+1,&quot;&lt;script&gt;x") && !page.contains("<script"), "{page}");

    // A cluster that cannot be read leaves the others' sums, and a failure.
    let mut kubeconfig: Value =
        serde_json::from_slice(&std::fs::read(cluster.kubeconfig()).unwrap()).unwrap();
    let context = kubeconfig["contexts"][0].clone();
    let lost = json!({"name": "lost", "context": {"cluster": "absent", "user": "nobody"}});
    kubeconfig["contexts"] = json!([context, with(context.clone(), "/name", json!("twin")), lost]);
    let finished = Files::new(&[("config", &kubeconfig.to_string())])
        .usher("report --kubeconfig config --all-contexts --by context -o csv");
    assert_eq!(finished.stdout, "context,fail,warn,error,objects\r\nlocal,4,0,0,3\r\ntwin,4,0,0,3\r\n");
    assert_contains(&finished.failure(), "lost: cannot connect");

    cluster.delete("/apis/kyverno.io/v1/clusterpolicies/owner").success();
    wait_until("the series to go", || !usher.metrics().contains(r#"usher_violations{policy="owner""#));
    assert_eq!(usher.metric("usher_violations", &[]), 2.0);
}

#[test]
fn exceptions_show_their_use_and_their_expiry() {
    let Some(cluster) = Installation::prepare() else { return };
    let exception = |name: &str, spec: &str| {
        format!("apiVersion: policies.kyverno.io/v1\nkind: PolicyException\nmetadata: {{name: {name}, namespace: usher}}
spec: {{policyRefs: [{{name: images, kind: ValidatingPolicy}}], {spec}}}\n---\n")
    };
    let classic = "apiVersion: kyverno.io/v2\nkind: PolicyException
metadata: {name: classic, namespace: usher, labels: {cleanup.kyverno.io/ttl: '2100-01-31'}}
spec: {exceptions: [{policyName: team, ruleNames: [rule]}], match: {any: [{resources: {kinds: [Pod]}}]}}";
    let idle = exception(
        "idle",
        "expiresAt: '2099-01-01T00:00:00Z', matchConditions: [{name: a, expression: 'false'}]",
    );
    cluster.apply(&[&exception("partial", "images: ['app:1']"), &idle, classic].concat()).success();
    let _usher = cluster.serve(&["--exception-namespace=usher"]);
    let validations = json!({"validations": [{"expression": "object.spec.containers[0].image in exceptions.allowedImages"}]});
    cluster.install_all(&[
        require_label("team", "Pod"),
        cel_policy("ValidatingPolicy", "images", "pods", validations),
    ]);
    let names = |flags: &[&str]| -> Value {
        items(&json_of(&cluster, &[&["exceptions"], flags].concat())["exceptions"])
            .map(|it| it["name"].clone())
            .collect()
    };
    wait_for("the uses", || {
        cluster.try_pod("default", &json!({})).success();
        let all = json_of(&cluster, &["exceptions"]);
        let state = |it: &Value| {
            json!([it["observedSince"].is_string(), it["lastUsedTime"].is_string(), it["expiryTime"]])
        };
        let expected = json!([
            [true, true, "2100-01-31T00:00:00Z"],
            [true, false, "2099-01-01T00:00:00Z"],
            [true, true, null]
        ]);
        if items(&all["exceptions"]).map(state).collect::<Value>() == expected { Ok(()) } else { Err(all) }
    });
    assert_eq!([names(&["--unused"]), names(&["--unused", "30d"])], [json!(["idle"]), json!([])]);
    let table = cluster.kubectl(&["get", "policyexceptions.kyverno.io", "-n", "usher"]).success();
    assert!(table.contains("LAST USED") && table.contains("2100-01-31T00:00:00Z"), "{table}");
}

fn overridden(overrides: &str) -> Value {
    let policy =
        cel_policy("ValidatingPolicy", "never", "pods", json!({"validations": [{"expression": "false"}]}));
    with(policy, "/metadata/annotations", json!({OVERRIDES: overrides}))
}

#[test]
fn a_cel_policy_audits_in_some_namespaces_and_denies_in_others() {
    let exit = |policy: Value| {
        let files = Files::new(&[("p.json", &policy.to_string()), ("r.json", &pod().to_string())]);
        let finished = files.usher("apply p.json -r r.json --audit-warn");
        (finished.code.unwrap(), finished.stderr)
    };
    assert_eq!(exit(overridden("[{action: Audit, namespaces: ['sh*']}]")).0, 0);
    assert_eq!(exit(overridden("[{action: Audit, namespaces: [bank]}]")).0, 1);
    let auditing = |overrides| with(overridden(overrides), "/spec/validationActions", json!(["Audit"]));
    assert_eq!(exit(auditing("[{action: Enforce, namespaces: [shop]}]")).0, 1);
    assert_eq!(exit(auditing("[{action: Enforce, namespaces: [bank]}]")).0, 0);
    assert_contains(
        &exit(overridden("[{action: Audit, namespace: [shop]}]")).1,
        "did you mean `namespaces`?",
    );
    assert_contains(&exit(overridden("[{action: Audit}]")).1, "`namespaces` or `namespaceSelector`");
    let namespaced = with(overridden("[]"), "/kind", json!("NamespacedValidatingPolicy"));
    assert_contains(&exit(namespaced).1, "supported only with");
}

#[test]
fn a_team_learns_what_denied_or_changed_its_object() {
    let Some(cluster) = Installation::prepare() else { return };
    cluster
        .post("/api/v1/namespaces", &json!({"metadata": {"name": "shop", "labels": {"stage": "trial"}}}))
        .success();
    let usher = cluster.serve(&[]);
    let marking = |name: &str| {
        cluster_policy(
            name,
            "ConfigMap",
            json!({"mutate": {"patchStrategicMerge": {"data": {name: "hush"}}}}),
        )
    };
    let trial = overridden("[{action: Audit, namespaceSelector: {matchLabels: {stage: trial}}}]");
    cluster.install_all(&[marking("first"), marking("second"), trial]);
    wait_until("a denial", || cluster.try_pod("default", &json!({})).status != 201);
    cluster.try_pod("shop", &json!({})).success();

    let created = cluster.create_config_map("shop", "settings", &json!({"a": "b"}));
    assert_contains(
        &usher.wait_for_log("name=\"settings\""),
        r#"fields="first: /data/first; second: /data/second""#,
    );
    let report = format!(
        "/apis/wgpolicyk8s.io/v1alpha2/namespaces/shop/policyreports/{}",
        created["metadata"]["uid"].as_str().unwrap()
    );
    wait_for("the report", || {
        let fields: Value = items(&cluster.get(&report).json()["results"])
            .map(|it| it["properties"]["mutatedFields"].clone())
            .collect();
        if fields == json!(["/data/first", "/data/second"]) { Ok(()) } else { Err(fields) }
    });

    // The namespace's admin may read only what is in it.
    let own = with(
        with(require_label("team", "Pod"), "/kind", json!("Policy")),
        "/metadata/namespace",
        json!("shop"),
    );
    cluster.apply(&own.to_string()).success();
    wait_until("a denial", || is_denial(&cluster.try_pod("shop", &json!({}))));
    cluster.kubectl(&["create", "serviceaccount", "admin", "-n", "shop"]).success();
    cluster
        .kubectl(&[
            "create",
            "rolebinding",
            "admin",
            "-n",
            "shop",
            "--clusterrole=cluster-admin",
            "--serviceaccount=shop:admin",
        ])
        .success();
    let tenant = cluster
        .kubeconfig_for("tenant", &cluster.kubectl(&["create", "token", "admin", "-n", "shop"]).success());
    let explain = |object: Value, flags: &[&str]| {
        let mut command = cluster.command(&[&["explain", "--cluster", "-"], flags].concat());
        run(command.env("KUBECONFIG", &tenant), &object.to_string()).success()
    };
    let denied = explain(pod(), &[]);
    assert!(denied.starts_with("Pod shop/web: denied\n\n  shop/team, rule rule: fail\n"), "{denied}");
    assert_contains(&denied, "the cluster may decide otherwise: clusterpolicies.kyverno.io, ");
    let labelled = with(pod(), "/metadata", json!({"name": "web", "labels": {"team": "a"}}));
    assert_contains(
        &explain(labelled, &["--namespace=shop"]),
        "Pod shop/web: admitted, as far as you may read",
    );

    let status = || run(&mut cluster.command(&["webhooks", "status", "-n", "usher"]), "");
    assert!(!status().success().contains("disabled"));
    run(&mut cluster.command(&["webhooks", "disable"]), "").success();
    assert!(matches!(status(), disabled if disabled.code == Some(2) && !disabled.stdout.contains("enabled")));
}

#[test]
fn explain_leads_with_the_denial_and_folds_the_rest_away() {
    let labelling = json!({"mutate": {"patchStrategicMerge": {"metadata": {"labels": {"a": "b"}}}}});
    let policies = [
        cluster_policy("label", "Pod", labelling),
        require_label("tier", "Pod"),
        require_label("zone", "Pod"),
    ];
    let list = json!({"apiVersion": "v1", "kind": "List", "items": policies});
    let files = Files::new(&[("p.json", &list.to_string()), ("r.json", &pod().to_string())]);
    let folded = files.usher("explain p.json -r r.json").success();
    assert!(
        folded.starts_with("Pod shop/web: denied\n\n  zone, rule rule: fail\n")
            && !folded.contains("tier, rule"),
        "{folded}"
    );
    assert_contains(&folded, "changed by label, rule rule.\n\n  The other rules do not deny it (");
    assert_contains(&files.usher("explain p.json -r r.json --all").success(), "tier, rule rule: pass");
}
