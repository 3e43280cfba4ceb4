//! Keys in a KMS: in a real Vault, and in moto for AWS.

use std::process::Command;

use serde_json::json;

use super::registry::Registry;
use super::sigstore::base64;
use super::{FAIL, LOCAL, PASS, SIGNED, apply_as, by, cel_key, image_policy, pod, verifying};
use crate::support::{Client, Daemon, assert_contains, free_port, is_isolated, program, usher, wait_until};

/// What `verifyImages` says of the image, once an ImageValidatingPolicy has agreed with it.
fn judge(registry: &Registry, key: &str, tag: &str) -> String {
    let keys = json!({"keys": {"kms": key, "rekor": {"ignoreTlog": true}}});
    let policies = [
        verifying("p", json!({"attestors": by(&keys)})),
        image_policy("p", &cel_key(&json!({"kms": key})), SIGNED),
    ];
    let pod = pod("p", &registry.name(&format!("app:{tag}")));
    let [classic, cel] = policies.map(|policy| {
        apply_as(usher().envs(registry.variables.clone()), &registry.files, &policy, &pod, LOCAL)
    });
    assert_eq!(classic.contains(PASS), cel.contains(PASS), "{classic}\n{cel}");
    classic
}

/// The first of the keys is the trusted one. `sign` takes a key and an image.
fn assert_only_its_signatures_count(registry: &Registry, [key, other]: [&str; 2], sign: impl Fn(&str, &str)) {
    let [signed, .., tampered] =
        ["signed", "other", "unsigned", "tampered"].map(|tag| registry.push_image("app", tag, tag));
    sign(key, "app:signed");
    sign(other, "app:other");
    registry.copy_signatures("app", &signed, &tampered, true);
    assert_contains(&judge(registry, key, "signed"), PASS);
    ["other", "unsigned", "tampered"]
        .iter()
        .for_each(|tag| assert_contains(&judge(registry, key, tag), FAIL));
}

#[test]
fn keys_come_from_vault() {
    if !is_isolated() {
        return;
    }
    let (Some(mut registry), Some(vault)) = (Registry::start(), program("vault")) else { return };
    let (port, token) = (free_port(), "token-of-the-test");
    let mut server = Command::new(vault);
    server.args(["server", "-dev", "-dev-no-store-token", &format!("-dev-root-token-id={token}")]);
    let _server = Daemon::spawn(
        server.arg(format!("-dev-listen-address=127.0.0.1:{port}")),
        &registry.files.path("vault.log"),
    );
    let client = Client::http(port).with_token(token);
    wait_until("Vault", || client.try_get("/v1/sys/mounts").is_ok_and(|it| it.status == 200));
    assert_eq!(client.post("/v1/sys/mounts/transit", r#"{"type": "transit"}"#).status, 204);
    for name in ["ci", "other"] {
        client.post(&format!("/v1/transit/keys/{name}"), r#"{"type": "ecdsa-p256"}"#).success();
    }
    registry.variables =
        vec![("VAULT_ADDR", format!("http://127.0.0.1:{port}")), ("VAULT_TOKEN", token.into())];
    assert_only_its_signatures_count(&registry, ["hashivault://ci", "hashivault://other"], |key, image| {
        registry.sign(key, image, "")
    });

    assert_contains(
        &judge(&registry, "hashivault://absent", "signed"),
        "key hashivault://absent: Vault answered 404",
    );
    registry.variables[1].1 = "wrong-token".into();
    let said = judge(&registry, "hashivault://ci", "signed");
    assert!(said.contains("Vault answered 403") && !said.contains("wrong-token"), "{said}");
}

#[test]
fn keys_come_from_aws_kms() {
    if !is_isolated() {
        return;
    }
    let (Some(mut registry), Some(moto)) = (Registry::start(), program("moto_server")) else { return };
    let port = free_port();
    let _server = Daemon::spawn(
        Command::new(moto).args(["-H", "127.0.0.1", "-p", &port.to_string()]),
        &registry.files.path("moto.log"),
    );
    wait_until("moto", || Client::http(port).connect().is_ok());
    registry.variables = vec![
        ("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{port}")),
        ("AWS_REGION", "eu-west-1".into()),
        ("AWS_ACCESS_KEY_ID", "test".into()),
        ("AWS_SECRET_ACCESS_KEY", "test".into()),
        ("AWS_EC2_METADATA_DISABLED", "true".into()),
    ];
    let keys = ["awskms:///alias/ci", "awskms:///alias/other"];
    for key in keys {
        registry.cosign(&format!("generate-key-pair --kms {key}")).success();
    }
    // moto hashes once more the digest that cosign gives it, so it is given the payload itself.
    assert_only_its_signatures_count(&registry, keys, |key, image| {
        let image = registry.name(image);
        let payload = registry.cosign(&format!("generate {image}")).success();
        let body = json!({"KeyId": &key["awskms:///".len()..], "Message": base64(&payload), "SigningAlgorithm": "ECDSA_SHA_256"}).to_string();
        let mut connection = Client::http(port).connect().unwrap();
        let headers = "X-Amz-Target: TrentService.Sign\r\nAuthorization: AWS4-HMAC-SHA256 Credential=test/20260101/eu-west-1/kms/aws4_request";
        let head =
            connection.head("POST", "/", &format!("application/x-amz-json-1.1\r\n{headers}"), body.len());
        connection.send((head + &body).as_bytes()).unwrap();
        registry
            .files
            .write("signature", connection.receive().unwrap().success()["Signature"].as_str().unwrap());
        registry.files.write("payload", payload);
        registry
            .cosign(&format!("attach signature --payload payload --signature signature {image}"))
            .success();
    });
    assert_contains(&judge(&registry, "awskms:///alias/absent", "signed"), "NotFoundException");
}
