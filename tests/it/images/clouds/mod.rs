//! Logins and keys by workload identity. The clouds' hosts are a mock's, in a network that has only loopback.

mod services;

use std::net::TcpListener;
use std::process::Command;
use std::sync::Arc;

use rcgen::CertificateParams;
use serde_json::json;

use self::services::{
    ACR, DIVERTING, ECR, ELSEWHERE, GAR, GHCR, GOOGLE_KEY, HOSTS, OWN_TOKEN, SECRET, Services, VAULT,
    login_of,
};
use super::registry::Registry;
use super::{LOCAL, by, key, on_one_line, pod, verifying};
use crate::serve::Webhook;
use crate::support::{Authority, Files, assert_contains, is_isolated, mock, mock_on, run, usher, wait_until};

struct World {
    registry: Registry,
    services: Arc<Services>,
    /// The port of the services on the node.
    metadata: u16,
    /// The digests of the images in `app`, by their tags `signed`, `other`, `unsigned` and `tampered`.
    digests: [String; 4],
}

impl World {
    fn new() -> Option<Self> {
        let registry = Registry::start()?;
        let ([key, _], authority) =
            (["ci", "other"].map(|name| registry.key_pair(name)), Authority::generate());
        let digests =
            ["signed", "other", "unsigned", "tampered"].map(|tag| registry.push_image("app", tag, tag));
        registry.sign("ci.key", "app:signed", "");
        registry.sign("other.key", "app:other", "");
        registry.copy_signatures("app", &digests[0], &digests[3], true);
        registry.files.write("hosts", format!("127.0.0.1 localhost {}\n", HOSTS.join(" ")));
        registry.files.write("ca.pem", authority.pem());
        registry.files.write("token", OWN_TOKEN);
        run(Command::new("mount").arg("--bind").arg(registry.files.path("hosts")).arg("/etc/hosts"), "")
            .success();
        let services = Arc::new(Services::new(registry.relay(), key));
        let (remote, local) = (services.clone(), services.clone());
        let identity = authority.sign(&CertificateParams::new(HOSTS.map(String::from)).unwrap());
        mock_on(TcpListener::bind("127.0.0.1:443").unwrap(), Some(&identity), move |call| {
            Some(remote.answer(call))
        });
        Some(Self { registry, services, metadata: mock(move |call| local.answer(call)), digests })
    }

    /// In `variables`, `TOKEN` stands for the file of the Pod's token, and `NODE` for the services on the node.
    fn serve(&self, variables: &str, flags: &[&str]) -> Webhook {
        let (mut command, files) = (usher(), &self.registry.files);
        let variables = format!(
            "AWS_EC2_METADATA_DISABLED=true GCE_METADATA_HOST=NODE AZURE_POD_IDENTITY_AUTHORITY_HOST=http://NODE {variables}"
        );
        let variables = variables.replace("=TOKEN", &format!("={}", files.path("token").display()));
        let variables = variables.replace("NODE", &format!("127.0.0.1:{}", self.metadata));
        command.env_clear().env("SSL_CERT_FILE", files.path("ca.pem")).env("HOME", files.path(""));
        command.envs(variables.split_whitespace().filter_map(|it| it.split_once('=')));
        let kms = |key: String| json!({"keys": {"kms": key, "rekor": {"ignoreTlog": true}}});
        let policies = [
            ("file", key(&files.read("ci.pub"))),
            ("google", kms(format!("gcpkms://{GOOGLE_KEY}"))),
            ("azure", kms(format!("azurekms://{VAULT}/images"))),
            ("elsewhere", kms(format!("azurekms://{ELSEWHERE}/images"))),
        ];
        let policies = policies.map(|(name, attestor)| {
            let verification =
                json!({"attestors": by(&attestor), "useCache": false, "failureAction": "Enforce"});
            format!("---\n{}\n", verifying(name, verification))
        });
        let files = Files::new(&[("policies/all.yaml", &policies.concat())]);
        Webhook::start_as(
            command,
            files,
            Authority::generate(),
            &[&[LOCAL, "--log-level=debug"], flags].concat(),
        )
    }

    fn refusal(&self, usher: &Webhook, policy: &str, host: &str, image: usize) -> Option<String> {
        let refusal = usher.refusal(&pod(policy, &format!("{host}/app@{}", self.digests[image])));
        refusal.map(|it| on_one_line(&it)).inspect(|it| assert!(!it.contains(SECRET), "{it}"))
    }

    /// Each kind of secret goes only to the hosts that must see it.
    fn assert_nothing_leaked(&self, usher: &Webhook) {
        assert!(!usher.log().contains(SECRET), "{}", usher.log());
        for call in self.services.calls.lock().unwrap().iter() {
            let (host, sent) = (call.header("host"), call.text() + &login_of(call));
            let allowed = match host {
                ECR => "ecr",
                GAR | "cloudkms.googleapis.com" => "google",
                ACR => "acr entra",
                DIVERTING => "entra",
                VAULT => "vault",
                ELSEWHERE => "",
                "api.ecr.eu-west-1.amazonaws.com" => "aws",
                _ => "own",
            };
            for secret in sent.split(&format!("{SECRET}-")).skip(1) {
                assert!(allowed.split_whitespace().any(|kind| secret.starts_with(kind)), "{host} got {sent}");
            }
            assert!(host != ELSEWHERE || call.header("authorization").is_empty(), "{sent}");
        }
    }
}

#[test]
fn workload_identity_logs_in_and_is_renewed_in_time() {
    let Some(world) = is_isolated().then(World::new).flatten() else { return };
    let usher = world.serve(
        &format!(
            "AWS_REGION=eu-west-1 AWS_ROLE_ARN=arn:aws:iam::123456789012:role/usher AWS_WEB_IDENTITY_TOKEN_FILE=TOKEN \
             AZURE_TENANT_ID=tenant AZURE_CLIENT_ID=usher AZURE_FEDERATED_TOKEN_FILE=TOKEN GITHUB_TOKEN={OWN_TOKEN}"
        ),
        &[],
    );
    let mut rounds = 0;
    wait_until("the second token of each kind", || {
        rounds += 1;
        [ECR, GAR, ACR, GHCR]
            .iter()
            .for_each(|host| assert_eq!(world.refusal(&usher, "file", host, 0), None));
        ["aws", "ecr", "google", "entra", "acr"].iter().all(|kind| world.services.issued(kind) >= 2)
    });
    assert!(rounds > world.services.issued("ecr"), "no login was used twice");
    assert_eq!(*world.services.stale.lock().unwrap(), [""; 0]);
    assert_contains(
        &world.refusal(&usher, "file", DIVERTING, 0).unwrap(),
        "not sent to a realm on another host",
    );
    assert_contains(
        &world.refusal(&usher, "file", ELSEWHERE, 0).unwrap(),
        &format!("to log in to {ELSEWHERE}"),
    );
    world.assert_nothing_leaked(&usher);
}

#[test]
fn identities_from_the_node_log_in_and_read_keys_unless_they_are_switched_off() {
    let Some(world) = is_isolated().then(World::new).flatten() else { return };
    let variables = "AWS_CONTAINER_CREDENTIALS_FULL_URI=http://NODE/v1/credentials AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=TOKEN";
    let usher = world.serve(variables, &["--registry-credential-helpers=default"]);
    assert_contains(&world.refusal(&usher, "file", ECR, 0).unwrap(), "the login `amazon` is switched off");
    assert_eq!(world.services.issued("aws"), 0);

    let usher = world.serve(variables, &[]);
    assert_eq!(world.refusal(&usher, "file", ECR, 0), None);
    assert_contains(&world.refusal(&usher, "file", GHCR, 0).unwrap(), "GITHUB_TOKEN is not set");
    for (policy, host) in [("google", GAR), ("azure", ACR)] {
        assert_eq!(world.refusal(&usher, policy, host, 0), None);
        for (image, reason) in
            [(1, "invalid signature"), (2, "no signatures found"), (3, "invalid signature")]
        {
            assert_contains(&world.refusal(&usher, policy, host, image).unwrap(), reason);
        }
    }
    assert_contains(&world.refusal(&usher, "elsewhere", ACR, 0).unwrap(), "expected azurekms://VAULT");
    let calls = world.services.calls.lock().unwrap().clone();
    for key in ["/publicKey", "/keys/images"] {
        assert_eq!(calls.iter().filter(|it| it.path().ends_with(key)).count(), 1, "{key}");
    }
    world.assert_nothing_leaked(&usher);
}
