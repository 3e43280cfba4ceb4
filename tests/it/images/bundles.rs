//! Policies in a registry: `usher oci`, and `serve --policies oci://`.

use serde_json::json;
use usher::value::yaml::parse;

use super::pod;
use super::registry::Registry;
use crate::serve::Webhook;
use crate::support::{Files, assert_contains, cluster_policy, program, wait_until};

fn denying(name: &str) -> String {
    cluster_policy(
        name,
        "Pod",
        json!({"validate": {"failureAction": "Enforce", "message": name, "deny": {}}}),
    )
    .to_string()
}

/// Gives the bundle's name by digest.
fn push(registry: &Registry, tag: &str, policies: &[&str]) -> String {
    let files = Files::new(&[("all/secret.yaml", "{apiVersion: v1, kind: Secret, metadata: {name: stray}}")]);
    policies.iter().for_each(|name| files.write(&format!("all/{name}.json"), denying(name)));
    files
        .usher(&format!("oci push all -i {}", registry.name(&format!("policies:{tag}"))))
        .success()
        .trim()
        .into()
}

#[test]
fn what_is_pushed_is_pulled_and_kyverno_reads_and_writes_the_same() {
    let Some(registry) = Registry::start() else { return };
    let (files, pinned) = (&registry.files, push(&registry, "1", &["one", "two"]));
    assert_eq!(push(&registry, "1", &["one", "two"]), pinned);
    assert_eq!(files.usher(&format!("oci pull own -i {pinned}")).success(), "own/one.yaml\nown/two.yaml\n");
    assert_eq!(parse(&files.read("own/one.yaml")).unwrap(), parse(&denying("one")).unwrap());

    files.write("broken.json", denying("broken").replace("deny", "pattern\":{},\"deny"));
    files.usher(&format!("oci push broken.json -i {}", registry.name("policies:broken"))).failure();
    assert_contains(
        &files.usher(&format!("oci pull own -i {}", registry.name("policies:broken"))).failure(),
        "has no broken",
    );
    registry.push_image("policies", "image", "image");
    assert_contains(
        &files.usher(&format!("oci pull own -i {}", registry.name("policies:image"))).failure(),
        "holds no policy",
    );

    let Some(kyverno) = crate::support::shared("").and_then(|_| program("kyverno")) else { return };
    let mut registry = registry;
    registry.variables.push(("KYVERNO_EXPERIMENTAL", "1".into()));
    registry.tool(&kyverno, &format!("oci pull theirs -i {}", registry.name("policies:1"))).success();
    assert_contains(&registry.files.read("theirs/two.yaml"), "message: two");
    registry.tool(&kyverno, &format!("oci push theirs -i {}", registry.name("policies:theirs"))).success();
    let pulled = registry.files.usher(&format!("oci pull again -i {}", registry.name("policies:theirs")));
    assert_eq!(pulled.success(), "again/one.yaml\nagain/two.yaml\n");
}

#[test]
fn a_server_follows_a_tag_only_to_bundles_that_are_signed_and_whole() {
    let Some(registry) = Registry::start() else { return };
    let (tag, pinned) =
        (format!("--policies=oci://{}", registry.name("policies:live")), push(&registry, "live", &["first"]));
    let said = registry.files.usher(&format!("serve {tag}")).failure();
    assert_contains(&said, "name it by its digest, or give --policies-key");
    let is_in_force =
        |usher: &Webhook, name: &str| usher.refusal(&pod("p", "app")).is_some_and(|it| it.contains(name));
    let by_digest = Webhook::start("", &[&format!("--policies=oci://{pinned}")]);

    ["ci", "other"].iter().for_each(|name| drop(registry.key_pair(name)));
    let key = format!("--policies-key={}", registry.files.path("ci.pub").display());
    assert_contains(&registry.files.usher(&format!("serve {tag} {key}")).failure(), "no signatures found");
    registry.sign("ci.key", "policies:live", "");
    let usher = Webhook::start("", &[&tag, &key, "--pull-interval=100ms", "--reload-interval=100ms"]);
    assert!(is_in_force(&usher, "first"));

    push(&registry, "live", &["second"]);
    registry.sign("other.key", "policies:live", "");
    usher.wait_for_log("invalid signature");
    assert!(is_in_force(&usher, "first") && !is_in_force(&usher, "second"));
    registry.sign("ci.key", "policies:live", "");
    wait_until("the signed bundle", || is_in_force(&usher, "second"));

    let media_type = "application/vnd.cncf.kyverno.policy.layer.v1+yaml";
    let layers = [denying("third"), "kind: [".into()]
        .map(|it| registry.push_blob("policies", media_type, it.as_bytes()));
    registry.push_manifest("policies", Some("live"), &registry.manifest_of("policies", "", &layers));
    registry.sign("ci.key", "policies:live", "");
    usher.wait_for_log("layer 2");
    assert!(is_in_force(&usher, "second") && !is_in_force(&usher, "third"));
    assert!(is_in_force(&by_digest, "first"));
}
