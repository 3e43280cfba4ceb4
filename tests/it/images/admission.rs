//! Image rules behind a real API server, against what `cosign` says.

use std::sync::Barrier;

use serde_json::{Value, json};

use super::registry::{LOGIN, Registry};
use super::sigstore::{IN_TIME, Sigstore};
use super::{by, image_policy, key, on_one_line, pod, verifying};
use crate::support::{Installation, Response, assert_contains, is_denial, wait_until};

const PODS: &str = "/api/v1/namespaces/default/pods";
const SCAN: &str = "https://example.com/scan";
const ANNOTATION: &str = "kyverno.io/verify-images";

struct World {
    cluster: Installation,
    registry: Registry,
    /// The public key that the policies trust.
    trusted: String,
}

#[test]
fn images_are_verified_at_admission() {
    let (Some(registry), Some(cluster)) = (Registry::start(), Installation::prepare()) else { return };
    let _usher = cluster.serve(&["--allow-egress=127.0.0.1"]);
    let [trusted, _] = ["trusted", "other"].map(|name| registry.key_pair(name));
    registry.files.write("scan.json", r#"{"critical": 0}"#);
    let world = World { trusted, cluster, registry };
    world.install_policies();
    world.agrees_with_cosign("tags", false);
    world.agrees_with_cosign("bundles", true);
    world.pins_digests_and_ignores_a_forged_annotation();
    world.reads_keys_and_logins_from_secrets();
    world.keeps_secrets_from_a_namespaced_policy();
    world.uses_a_pods_own_pull_secrets_for_it_alone();
    world.leaves_a_failing_registry_to_the_failure_policy();
    world.verifies_a_burst_once();
}

impl World {
    fn create(&self, policy: &str, image: &str) -> Response {
        self.cluster.post(&format!("{PODS}?dryRun=All"), &pod(policy, image))
    }

    fn install_policies(&self) {
        let attestors = by(&key(&self.trusted));
        let attested = |most: u8| {
            let conditions =
                json!([{"all": [{"key": "{{ critical }}", "operator": "Equals", "value": most}]}]);
            json!({"attestations": [{"type": SCAN, "attestors": attestors, "conditions": conditions}]})
        };
        self.cluster.enforce(&verifying("signed", json!({"attestors": attestors})));
        self.cluster.enforce(&verifying("attested", attested(0)));
        self.cluster.enforce(&verifying("unmet", attested(1)));
        let cosign = json!({"key": {"data": self.trusted}, "ctlog": {"insecureIgnoreTlog": true}});
        let attested = "verifyAttestationSignatures(i, attestations.scan, [attestors.ci]) > 0 \
                        && extractPayload(i, attestations.scan).predicate.critical == 0";
        for (name, expression) in
            [("cel-signed", "verifyImageSignatures(i, [attestors.ci]) > 0"), ("cel-attested", attested)]
        {
            let path = "/apis/policies.kyverno.io/v1/imagevalidatingpolicies";
            self.cluster.post(path, &image_policy(name, &cosign, expression)).success();
            let status = || self.cluster.get(&format!("{path}/{name}")).success()["status"].clone();
            wait_until("the policy", || status()["conditionStatus"]["ready"] == true);
        }
    }

    fn agrees_with_cosign(&self, repository: &str, bundles: bool) {
        let (registry, format) = (&self.registry, format!("--new-bundle-format={bundles}"));
        let image = |tag: &str| registry.name(&format!("{repository}:{tag}"));
        let [signed, .., copied, tampered] = ["signed", "unsigned", "wrong", "copied", "tampered"]
            .map(|tag| registry.push_image(repository, tag, tag));
        for (tag, key) in [("signed", "trusted"), ("wrong", "other")] {
            let (key, image) = (format!("{key}.key"), format!("{repository}:{tag}"));
            registry.sign(&key, &image, &format);
            registry.attest(&key, &image, &format!("{format} --type {SCAN} --predicate scan.json"));
        }
        registry.copy_signatures(repository, &signed, &copied, false);
        registry.copy_signatures(repository, &signed, &tampered, true);
        registry.push_image(repository, "alias", "signed");
        // A tag that was admitted, and then moves to another image.
        registry.push_image(repository, "moved", "signed");
        self.create("signed", &image("moved")).success();
        registry.push_image(repository, "moved", "unsigned");
        wait_until("the moved tag to be refused", || is_denial(&self.create("signed", &image("moved"))));

        for tag in ["signed", "alias", "unsigned", "wrong", "moved", "copied", "tampered"] {
            let expected = matches!(tag, "signed" | "alias");
            for (verb, policy) in
                [("verify".to_owned(), "signed"), (format!("verify-attestation --type {SCAN}"), "attested")]
            {
                let cosign = registry.cosign(&format!(
                    "{verb} --key trusted.pub --insecure-ignore-tlog {format} {}",
                    image(tag)
                ));
                assert_eq!(cosign.ok(), expected, "cosign {verb} {repository}:{tag}: {}", cosign.stderr);
                let (classic, cel) =
                    (self.create(policy, &image(tag)), self.create(&format!("cel-{policy}"), &image(tag)));
                for (answer, refusal) in [(classic, "no "), (cel, "failed: not signed")] {
                    assert_eq!(
                        answer.status == 201,
                        expected,
                        "{policy} {repository}:{tag}: {}",
                        answer.text()
                    );
                    assert!(expected || answer.text().contains(refusal), "{}", answer.text());
                }
            }
        }
        assert_contains(&self.create("unmet", &image("signed")).text(), "attestation checks failed");
    }

    fn pins_digests_and_ignores_a_forged_annotation(&self) {
        let digest = self.registry.push_image("tags", "signed", "signed");
        let forged = |tag: &str| {
            let image = self.registry.name(&format!("tags:{tag}"));
            let mut pod = pod("signed", &image);
            pod["metadata"]["annotations"] =
                json!({ANNOTATION: json!({image: "pass", "other": "pass"}).to_string()});
            self.cluster.post(PODS, &pod)
        };
        assert_contains(&forged("unsigned").text(), "no signatures found");
        let (admitted, pinned) =
            (forged("signed").success(), self.registry.name(&format!("tags:signed@{digest}")));
        assert_eq!(admitted["spec"]["containers"][0]["image"], pinned);
        let record = json!({self.registry.name(&format!("tags@{digest}")): "pass"});
        assert_eq!(admitted["metadata"]["annotations"][ANNOTATION], record.to_string());
        let by_cel = self.create("cel-signed", &self.registry.name("tags:signed")).success();
        assert_eq!(by_cel["spec"]["containers"][0]["image"], pinned);

        let path = format!("{PODS}/{}", admitted["metadata"]["name"].as_str().unwrap());
        let relabelled =
            self.cluster.patch(&path, &json!({"metadata": {"annotations": {ANNOTATION: "{}"}}})).success();
        assert_eq!(relabelled["metadata"]["annotations"][ANNOTATION], record.to_string());
        let mut changed = relabelled;
        changed["spec"]["containers"][0]["image"] = self.registry.name("tags:unsigned").into();
        assert!(is_denial(&self.cluster.put(&path, &changed)));
    }

    fn reads_keys_and_logins_from_secrets(&self) {
        let front = format!("127.0.0.1:{}", self.registry.front_port);
        let config = json!({"auths": {&front: {"auth": LOGIN}}}).to_string();
        let data = json!({"cosign.pub": self.trusted, ".dockerconfigjson": config});
        let secret = json!({"metadata": {"name": "both"}, "stringData": data});
        self.cluster.post("/api/v1/namespaces/usher/secrets", &secret).success();
        let keys = json!({"keys": {"secret": {"namespace": "usher", "name": "both"}, "rekor": {"ignoreTlog": true}}});
        let verification = json!({"attestors": by(&keys), "imageRegistryCredentials": {"secrets": ["both"]}});
        self.cluster.enforce(&verifying("private", verification));
        self.create("private", &format!("{front}/tags:signed")).success();
        assert_contains(&self.create("private", &format!("{front}/tags:wrong")).text(), "invalid signature");
        assert_contains(&self.create("signed", &format!("{front}/tags:signed")).text(), "401");
    }

    /// The Secret `both` is in usher's namespace, and the policies are in `default`.
    fn keeps_secrets_from_a_namespaced_policy(&self) {
        let image = format!("127.0.0.1:{}/tags:signed", self.registry.front_port);
        let keys = json!({"keys": {"secret": {"namespace": "usher", "name": "both"}, "rekor": {"ignoreTlog": true}}});
        let login =
            json!({"attestors": by(&key(&self.trusted)), "imageRegistryCredentials": {"secrets": ["both"]}});
        let cosign = json!({"key": {"data": self.trusted}, "ctlog": {"insecureIgnoreTlog": true}});
        let mut cel = image_policy("tenant-cel", &cosign, "verifyImageSignatures(i, [attestors.ci]) > 0");
        cel["spec"]["credentials"] = json!({"secrets": ["both"]});
        let open = self.registry.name("tags:signed");
        for (kind, mut policy, image, refusal) in [
            (
                "Policy",
                verifying("tenant-key", json!({"attestors": by(&keys)})),
                &open,
                "may not read Secret",
            ),
            ("Policy", verifying("tenant-login", login), &image, "401"),
            ("NamespacedImageValidatingPolicy", cel, &image, "not signed"),
        ] {
            policy["kind"] = kind.into();
            self.cluster.apply(&policy.to_string()).success();
            let name = policy["metadata"]["name"].as_str().unwrap();
            wait_until(name, || self.create(name, image).status != 201);
            assert_contains(&self.create(name, image).text(), refusal);
        }
        let data = self.cluster.get("/api/v1/namespaces/usher/secrets/both").success()["data"].take();
        let own = json!({"metadata": {"name": "both"}, "data": data});
        self.cluster.post("/api/v1/namespaces/default/secrets", &own).success();
        for name in ["tenant-login", "tenant-cel"] {
            wait_until(name, || self.create(name, &image).status == 201);
        }
    }

    /// The Secret `both` is in `default` by now.
    fn uses_a_pods_own_pull_secrets_for_it_alone(&self) {
        let image = format!("127.0.0.1:{}/tags:signed", self.registry.front_port);
        self.cluster.post("/api/v1/namespaces", &json!({"metadata": {"name": "other"}})).success();
        self.cluster
            .post("/api/v1/namespaces/other/serviceaccounts", &json!({"metadata": {"name": "default"}}));
        for policy in ["signed", "cel-signed"] {
            let mut pod = pod(policy, &image);
            pod["spec"]["imagePullSecrets"] = json!([{"name": "absent"}, {"name": "both"}]);
            self.cluster.post(&format!("{PODS}?dryRun=All"), &pod).success();
            assert_contains(
                &self.cluster.post("/api/v1/namespaces/other/pods?dryRun=All", &pod).text(),
                "401",
            );
            let advice = format!("to log in to 127.0.0.1:{}, name a pull Secret", self.registry.front_port);
            assert_contains(
                &on_one_line(self.create(policy, &image).json()["message"].as_str().unwrap()),
                &advice,
            );
        }
    }

    fn leaves_a_failing_registry_to_the_failure_policy(&self) {
        let image = |name: &str| format!("127.0.0.1:{}/{name}:1", self.registry.front_port);
        let mut policy = verifying("lenient", json!({"attestors": by(&key(&self.trusted))}));
        policy["spec"]["webhookConfiguration"] = json!({"failurePolicy": "Ignore", "timeoutSeconds": 5});
        self.cluster.enforce(&policy);
        assert_contains(&self.create("signed", &image("busy")).text(), "429 Too Many Requests");
        for (name, cause) in [("busy", "429"), ("slow", "before the request's deadline")] {
            let answer = self.create("lenient", &image(name));
            answer.success();
            assert_contains(answer.header("warning").unwrap_or_default(), cause);
        }
        assert!(is_denial(&self.create("lenient", &self.registry.name("tags:unsigned"))));
    }

    fn verifies_a_burst_once(&self) {
        let (sigstore, digest) = (Sigstore::new(), self.registry.push_image("burst", "1", "burst"));
        sigstore.sign_by_tag(&self.registry, "burst", &digest, IN_TIME);
        self.cluster
            .enforce(&verifying("burst", json!({"attestors": by(&key(&sigstore.key.public_key_pem()))})));
        let (pod, start): (Value, _) = (pod("burst", &self.registry.name("burst:1")), Barrier::new(200));
        std::thread::scope(|scope| {
            for _ in 0..200 {
                let (client, pod, start) = (self.cluster.client(), pod.to_string(), &start);
                scope.spawn(move || {
                    start.wait();
                    client.post(PODS, &pod).success();
                });
            }
        });
        assert_eq!(self.registry.process.log().matches("GET /v2/burst/manifests/sha256-").count(), 1);
    }
}
