//! `usher doctor`: one installation is broken in each way, examined and repaired.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rcgen::CertificateParams;
use serde_json::{Value, json};

use crate::explain::{cel_policy, with};
use crate::support::{
    Authority, Files, Identity, Installation, POLICIES, Usher, assert_contains, free_port, repository,
    require_label, run, usher, wait_for,
};

const MUTATING: &str = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations";
const VALIDATING: &str = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";
const SERVICES: &str = "/api/v1/namespaces/usher/services";
const SECRET_NAME: &str = "usher-svc.usher.svc.usher-tls-pair";
const HOST: &str = "usher-svc.usher.svc";

#[test]
fn it_names_each_cause_and_no_other() {
    let Some(cluster) = Installation::prepare() else { return };
    cluster.apply(&std::fs::read_to_string(repository("deploy/install.yaml")).unwrap()).success();
    // No controller aggregates the role `view` here.
    let view = ["--clusterrole=system:aggregate-to-view", "--serviceaccount=usher:usher"];
    cluster.kubectl(&[&["create", "clusterrolebinding", "view"], &view[..]].concat()).success();
    let mut server = cluster.serve(&[]);
    cluster.enforce(&require_label("team", "Pod"));
    let patient = Patient(&cluster);
    patient.is_sound();
    flawed_policies(&patient);
    flawed_surroundings(&patient);
    leftovers(&patient);

    // The leader would repair the rest at once, so a server that only answers takes its place.
    assert!(server.terminate().success());
    patient.has("dry-run", "firewall");
    let authority = Authority::generate();
    let _stand_in = behind_the_service(&patient, &authority);
    patient.is_sound();
    flawed_webhooks(&patient);
    flawed_certificates(&patient, &authority);
    flawed_service(&patient);
    cluster.delete("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/policies.kyverno.io").success();
    patient.has("crds", "usher crds | kubectl apply");
}

struct Patient<'c>(&'c Installation);

impl Patient<'_> {
    /// The exit code, and all findings.
    fn examine(&self) -> (Option<i32>, Vec<Value>) {
        let finished = run(&mut self.0.command(&["doctor", "-o", "json"]), "");
        let report: Value =
            serde_json::from_str(&finished.stdout).unwrap_or_else(|_| panic!("{finished:#?}"));
        (finished.code, report["findings"].as_array().unwrap().clone())
    }

    #[track_caller]
    fn is_sound(&self) {
        wait_for("a clean report", || {
            let (code, mut findings) = self.examine();
            // Only a Service with Pods has endpoints, and there are no nodes here.
            findings.retain(|it| {
                it["level"] != "ok" && !(it["level"] == "unchecked" && is_about_the_service(it))
            });
            if code == Some(0) && findings.is_empty() { Ok(()) } else { Err(findings) }
        });
    }

    /// `check` alone complains, with a fix, and mentions `part`.
    #[track_caller]
    fn has(&self, check: &str, part: &str) {
        wait_for(check, || {
            let (code, mut findings) = self.examine();
            findings.retain(|it| it["level"] == "fault" || it["level"] == "warning");
            let is_alone = findings.iter().all(|it| it["check"] == check && it["fix"].is_string());
            if code == Some(1) && is_alone && json!(findings).to_string().contains(part) {
                Ok(())
            } else {
                Err(findings)
            }
        });
    }

    /// Changes the object at `path` until `check` has complained.
    #[track_caller]
    fn while_changed(&self, path: &str, change: impl Fn(Value) -> Value, check: &str, part: &str) {
        let before = self.0.get(path).success();
        let changed = self.0.put(path, &change(before.clone())).success();
        self.has(check, part);
        let version = changed["metadata"]["resourceVersion"].clone();
        self.0.put(path, &with(before, "/metadata/resourceVersion", version)).success();
    }

    /// Has `object` in `collection` until `check` has complained.
    #[track_caller]
    fn while_there(&self, collection: &str, object: &Value, check: &str, part: &str) {
        self.0.post(collection, object).success();
        self.has(check, part);
        self.0.delete(&format!("{collection}/{}", object["metadata"]["name"].as_str().unwrap())).success();
    }
}

fn is_about_the_service(finding: &Value) -> bool {
    finding["check"] == "service" || finding["check"] == "endpoints"
}

fn flawed_policies(patient: &Patient<'_>) {
    let matching = |field: &str, value| {
        with(require_label("other", "Pod"), &format!("/spec/rules/0/match/any/0/resources/{field}"), value)
    };
    patient.while_there(POLICIES, &matching("kinds", json!(["Pod", "Gadget"])), "policy-kinds", "Gadget");
    patient.while_there(
        POLICIES,
        &matching("namespaces", json!(["kube-public"])),
        "selectors",
        "kube-public",
    );
    let rule = json!({
        "apiGroups": ["autoscaling"],
        "apiVersions": ["v2"],
        "operations": ["CREATE"],
        "resources": ["horizontalpodautoscalers"],
    });
    let exact = with(
        cel_policy(),
        "/spec/matchConstraints",
        json!({"resourceRules": [rule], "matchPolicy": "Exact"}),
    );
    patient.while_there(
        "/apis/policies.kyverno.io/v1/validatingpolicies",
        &exact,
        "exact-versions",
        "autoscaling/v1",
    );
}

fn flawed_surroundings(patient: &Patient<'_>) {
    let unbound = |binding| with(binding, "/subjects", json!([]));
    let binding = "/apis/rbac.authorization.k8s.io/v1/namespaces/usher/rolebindings/usher";
    patient.while_changed(binding, unbound, "rbac", "usher/usher may not create leases");
    let misspelt = |map| with(map, "/data", json!({"generateSuccessEvents": "yes"}));
    patient.while_changed(
        "/api/v1/namespaces/usher/configmaps/usher",
        misspelt,
        "settings",
        "generateSuccessEvents",
    );
    run(&mut patient.0.command(&["webhooks", "disable"]), "").success();
    patient.has("webhooks", "usher webhooks enable");
    run(&mut patient.0.command(&["webhooks", "enable"]), "").success();
}

/// These webhooks have no rules, so the API server never calls them.
fn leftovers(patient: &Patient<'_>) {
    let left_by = |manager: &str| {
        let webhook = json!({
            "name": "validate.example.svc",
            "clientConfig": {"service": {"namespace": "default", "name": "kyverno-svc"}},
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        });
        let labels = json!({"webhook.kyverno.io/managed-by": manager});
        json!({"metadata": {"name": format!("{manager}-ttl"), "labels": labels}, "webhooks": [webhook]})
    };
    patient.while_there(VALIDATING, &left_by("usher"), "leftovers", "usher does not keep it");
    patient.0.post(VALIDATING, &left_by("kyverno")).success();
    patient.has("leftovers", "kubectl delete validatingwebhookconfiguration kyverno-ttl");

    // One that has a Pod behind it is no leftover.
    let service = json!({"metadata": {"name": "kyverno-svc"}, "spec": {"ports": [{"port": 443}]}});
    patient.0.post("/api/v1/namespaces/default/services", &service).success();
    let metadata = json!({"name": "kyverno", "labels": {"kubernetes.io/service-name": "kyverno-svc"}});
    let slice =
        json!({"metadata": metadata, "addressType": "IPv4", "endpoints": [{"addresses": ["192.0.2.1"]}]});
    patient.0.post("/apis/discovery.k8s.io/v1/namespaces/default/endpointslices", &slice).success();
    patient.is_sound();
}

fn secret(identity: &Identity) -> Value {
    let data =
        json!({"tls.crt": STANDARD.encode(&identity.certificate), "tls.key": STANDARD.encode(&identity.key)});
    json!({"metadata": {"name": SECRET_NAME}, "type": "kubernetes.io/tls", "data": data})
}

fn named(host: &str) -> CertificateParams {
    CertificateParams::new([host.to_owned()]).unwrap()
}

/// Points the webhooks at the Service, and the Service at a server on loopback.
fn behind_the_service(patient: &Patient<'_>, authority: &Authority) -> Usher {
    let (cluster, port, identity) = (patient.0, free_port(), authority.sign(&named(HOST)));
    let (certificate, key) = identity.write(&cluster.file("tls"));
    let mut command = usher();
    command.arg("serve").arg("--policies").arg(repository("examples/everyday/policies.yaml"));
    let mut server = Usher::spawn(command.arg("--tls-cert").arg(certificate).arg("--tls-key").arg(key), port);
    server.wait_until_ready();
    cluster.put(&format!("/api/v1/namespaces/usher/secrets/{SECRET_NAME}"), &secret(&identity)).success();
    cluster.delete(&format!("{SERVICES}/usher-svc")).success();
    let spec = json!({"type": "ExternalName", "externalName": "localhost"});
    cluster.post(SERVICES, &json!({"metadata": {"name": "usher-svc"}, "spec": spec})).success();
    for collection in [MUTATING, VALIDATING] {
        let own = cluster.get(&format!("{collection}?labelSelector=usher/managed-by%3Dusher")).success();
        for mut configuration in own["items"].as_array().unwrap().clone() {
            for webhook in
                configuration.get_mut("webhooks").and_then(Value::as_array_mut).into_iter().flatten()
            {
                let url = url::Url::parse(webhook["clientConfig"]["url"].as_str().unwrap()).unwrap();
                let service =
                    json!({"namespace": "usher", "name": "usher-svc", "port": port, "path": url.path()});
                webhook["clientConfig"] = json!({"service": service, "caBundle": authority.bundle()});
            }
            let name = configuration["metadata"]["name"].as_str().unwrap();
            cluster.put(&format!("{collection}/{name}"), &configuration).success();
        }
    }
    server
}

fn flawed_webhooks(patient: &Patient<'_>) {
    let path = format!("{VALIDATING}/usher-resource-validating-webhook-cfg");
    let stranger = Authority::generate().bundle();
    for (field, value, check, part) in [
        ("rules/0/operations", json!(["DELETE"]), "webhook-rules", "ClusterPolicy team is not called for"),
        ("namespaceSelector", json!({"matchLabels": {"no": "where"}}), "selectors", "selects no namespace"),
        ("namespaceSelector", json!({}), "lock-out", "keeps Pods in usher from starting"),
        ("clientConfig/caBundle", json!(stranger), "ca-bundle", "lacks the CA"),
        ("clientConfig/caBundle", json!(""), "ca-bundle", "has no caBundle"),
    ] {
        patient.while_changed(
            &path,
            |it| with(it, &format!("/webhooks/0/{field}"), value.clone()),
            check,
            part,
        );
    }
    let exact = |mut configuration: Value| {
        let rule = json!({"apiGroups": ["autoscaling"], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["*"]});
        configuration["webhooks"][0]["rules"].as_array_mut().unwrap().push(rule);
        with(configuration, "/webhooks/0/matchPolicy", json!("Exact"))
    };
    patient.while_changed(&path, exact, "exact-versions", "horizontalpodautoscalers in autoscaling/v2");
    let unready = |policy| with(policy, "/status/conditions/0/status", json!("False"));
    patient.while_changed(&format!("{POLICIES}/team/status"), unready, "policies-ready", "team is not ready");
}

fn flawed_certificates(patient: &Patient<'_>, authority: &Authority) {
    let path = format!("/api/v1/namespaces/usher/secrets/{SECRET_NAME}");
    let mut expired = named(HOST);
    expired.not_after = rcgen::date_time_ymd(2020, 1, 1);
    for (params, check, part) in
        [(named("usher-svc.other.svc"), "tls-names", HOST), (expired, "tls-expiry", "expired at 2020-01-01")]
    {
        let data = secret(&authority.sign(&params))["data"].clone();
        patient.while_changed(&path, |it| with(it, "/data", data.clone()), check, part);
    }
    let sound = secret(&authority.sign(&named(HOST)));
    patient.0.delete(&path).success();
    patient.while_there("/api/v1/namespaces/default/secrets", &sound, "tls-secret", "is in default");
    patient.0.post("/api/v1/namespaces/usher/secrets", &sound).success();
}

/// Nothing that a webhook matches is sent meanwhile, so the cluster IP is never called.
fn flawed_service(patient: &Patient<'_>) {
    let path = format!("{SERVICES}/usher-svc");
    let sound = json!({"metadata": {"name": "usher-svc"}, "spec": patient.0.get(&path).success()["spec"]});
    let verify = patient.0.get(&format!("{MUTATING}/usher-verify-mutating-webhook-cfg")).success();
    let on_port = |port: &Value| with(sound.clone(), "/spec", json!({"ports": [{"port": port}]}));
    patient.0.delete(&path).success();
    patient.has("service", "usher/usher-svc, which does not exist");
    patient.while_there(SERVICES, &on_port(&json!(80)), "service", "has no port");
    let port = &verify["webhooks"][0]["clientConfig"]["service"]["port"];
    patient.while_there(SERVICES, &on_port(port), "endpoints", "no ready Pod");
    patient.0.post(SERVICES, &sound).success();
    patient.is_sound();
}

/// No control plane this old is at hand, so a socket plays its `/version`.
#[test]
fn an_old_kubernetes_is_the_only_finding() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let config = json!({
        "current-context": "old",
        "contexts": [{"name": "old", "context": {"cluster": "old", "user": "old"}}],
        "users": [{"name": "old", "user": {}}],
        "clusters": [{"name": "old", "cluster": {"server": format!("http://{}", listener.local_addr().unwrap())}}],
    });
    std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
        let body = r#"{"major": "1", "minor": "27+", "gitVersion": "v1.27.9"}"#;
        write!(stream, "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
    });
    let finished = Files::new(&[("config", &config.to_string())]).usher("doctor --kubeconfig config");
    assert_eq!(finished.code, Some(1));
    assert_contains(&finished.stdout, "v1.27.9 is too old");
    assert_contains(&finished.stdout, "faults: 1, warnings: 0");
}
