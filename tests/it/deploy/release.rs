//! What `deploy/release` writes, and the README's way from there to an enforced policy.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{
    Client, Daemon, Files, Finished, Node, StreamPods, assert_contains, free_port, is_denial, items, program,
    repository, run, wait_until,
};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// A program that is linked as usher is, and much quicker to compress.
const SMALL_BINARY: &str = "--binary=/usr/bin/env";

/// Runs a shell's command line in `folder`, with the repository's `deploy` on PATH.
fn shell(folder: &Path, line: &str) -> Finished {
    let line = format!("PATH={}:$PATH; {line}", repository("deploy").display());
    run(Command::new("bash").args(["-euo", "pipefail", "-c", &line]).current_dir(folder), "")
}

fn has_programs(names: &str) -> bool {
    names.split(' ').all(|name| program(name).is_some())
}

#[test]
fn a_release_is_complete_and_names_its_image_throughout() {
    if !has_programs("python3 dpkg-query helm skopeo") {
        return;
    }
    let folder = Files::new(&[]);
    let sh = |line: &str| shell(&folder.path(""), line).success();
    let release = format!("release {SMALL_BINARY} --image r.example.com:5000/team/gate --tag 7");
    sh(&format!("{release} --out ."));
    assert_eq!(sh("sha256sum --check SHA256SUMS").lines().count(), 5);

    let image = r#"image: "r.example.com:5000/team/gate:7""#;
    assert_contains(&sh(&format!("helm template --kube-version 1.34.0 usher-{VERSION}.tgz")), image);
    assert_contains(&folder.read("install.yaml"), image);
    assert_eq!(sh("tar -xzf usher-*.tar.gz && ./usher echo runs"), "runs\n");

    let sbom: Value = serde_json::from_str(&sh("cat *.cdx.json")).unwrap();
    let lists =
        |start: &str| items(&sbom["components"]).any(|it| it["purl"].as_str().unwrap().contains(start));
    for linked in
        ["cargo/usher@", "cargo/rustls@", "cargo/aws-lc-sys@", "/libc6@", "/tzdata@", "/ca-certificates@"]
    {
        assert!(lists(linked), "{linked} is missing");
    }
    for other in ["cargo/criterion@", "cargo/serde_derive@", "cargo/windows-sys@"] {
        assert!(!lists(other), "{other} is not in the binary");
    }

    sh(&format!(
        "{release} --out again --only image --only cli && cmp {{.,again}}/*.oci.tar && cmp {{.,again}}/*.tar.gz"
    ));
}

#[test]
fn the_dockerfile_makes_the_same_image() {
    if !has_programs("python3 dpkg-query skopeo") {
        return;
    }
    let folder = Files::new(&[]);
    let sh = |line: &str| shell(&folder.path(""), line).success();
    sh(&format!("release {SMALL_BINARY} --only image --out . && release {SMALL_BINARY} --root root"));
    sh("skopeo --insecure-policy copy oci-archive:$(ls *.oci.tar) dir:image");
    let manifest: Value = serde_json::from_str(&folder.read("image/manifest.json")).unwrap();
    let blob = |descriptor: &Value| descriptor["digest"].as_str().unwrap().replace("sha256:", "image/");
    sh(&format!("mkdir layer && tar -xpzf {} -C layer && diff -r layer root", blob(&manifest["layers"][0])));
    let modes = |root| sh(&format!("find {root} -mindepth 1 -printf '%P %m\\n' | sort"));
    assert_eq!(modes("layer"), modes("root"));
    assert_contains(&modes("layer"), "usr/share/zoneinfo/Asia/Calcutta 644");
    assert_contains(&folder.read("layer/etc/ssl/certs/ca-certificates.crt"), "BEGIN CERTIFICATE");

    let config =
        serde_json::from_str::<Value>(&folder.read(&blob(&manifest["config"]))).unwrap()["config"].take();
    let (user, entrypoint) = (config["User"].as_str().unwrap(), &config["Entrypoint"]);
    let dockerfile = fs::read_to_string(repository("deploy/Dockerfile")).unwrap();
    let end = format!("FROM scratch\nCOPY --from=build /image /\nUSER {user}\nENTRYPOINT {entrypoint}\n");
    assert_contains(&dockerfile, "RUN deploy/release --root /image");
    assert!(dockerfile.ends_with(&end) && config.as_object().unwrap().len() == 2, "{config}");
}

#[test]
fn a_wrong_argument_is_named_before_anything_is_built() {
    if !has_programs("python3 dpkg-query") {
        return;
    }
    let folder = Files::new(&[("script", "#!/bin/sh\n")]);
    for (arguments, message) in [
        ("--push", "--image to name it"),
        ("--image usher", "like registry.example.com/usher"),
        ("--image r.example.com/usher:1", "without a tag"),
        ("--image r.example.com/Team/usher", "like registry.example.com/usher"),
        ("--tag 1+2", "like 0.1.0"),
        ("--binary absent", "absent is not a file"),
        ("--binary script --only image --out .", "script is not a program for Linux"),
    ] {
        assert_contains(&shell(&folder.path(""), &format!("release {arguments}")).failure(), message);
    }
}

#[test]
fn usher_completes_the_work_from_which_its_profile_is_taken() {
    let Some(python) = program("python3") else { return };
    let script =
        "import pathlib, sys, releasing.training as it; it.train(pathlib.Path(sys.argv[1]), rounds=1)";
    let train = |binary| {
        run(Command::new(&python).args(["-c", script, binary]).current_dir(repository("deploy")), "")
    };
    train(env!("CARGO_BIN_EXE_usher")).success();
    assert_contains(&train("/usr/bin/true").failure(), "usher serve: it did not start");
}

#[test]
fn the_workflow_passes_actionlint() {
    let Some(actionlint) = program("actionlint") else { return };
    run(Command::new(actionlint).arg(repository(".github/workflows/release.yaml")), "").success();
}

/// The registry is on the node's loopback, where containerd uses plain HTTP. skopeo must be told to.
fn start_registry(node: &Node) -> (Daemon, String) {
    let port = free_port();
    let address = format!("127.0.0.1:{port}");
    let config = json!({"version": "0.1", "storage": {"inmemory": {}}, "http": {"addr": address}});
    fs::write(node.file("registry.json"), config.to_string()).unwrap();
    let mut registry = Command::new("docker-registry");
    let registry =
        Daemon::spawn(registry.arg("serve").arg(node.file("registry.json")), &node.file("registry.log"));
    wait_until("the registry", || Client::http(port).try_get("/v2/").is_ok());
    fs::create_dir_all(node.file(".config/containers")).unwrap();
    let insecure = format!("[[registry]]\nlocation = '{address}'\ninsecure = true\n");
    fs::write(node.file(".config/containers/registries.conf"), insecure).unwrap();
    (registry, address)
}

#[test]
fn the_readmes_three_commands_enforce_a_policy() {
    let Some(node) = has_programs("skopeo docker-registry").then(Node::start).flatten() else { return };
    let (_registry, address) = start_registry(&node);
    let readme = fs::read_to_string(repository("README.md")).unwrap();
    let commands = readme.split("```").find(|block| block.starts_with("sh\ndeploy/release")).unwrap();
    assert_eq!(commands.lines().skip(1).count(), 3);

    let out = node.file("dist").display().to_string();
    let built = format!("--binary {} --only image --only chart --out {out}", env!("CARGO_BIN_EXE_usher"));
    let commands = commands["sh\n".len()..].replace("registry.example.com", &address);
    let commands = commands.replace("target/dist", &out).replace("--no-pgo", &built);
    run(node.command("bash").args(["-ec", &commands]).env("HOME", node.file("")), "").success();

    node.kubectl(&["wait", "--timeout=3m", "--for=condition=Ready", "clusterpolicies", "--all"]).success();
    let mut privileged = StreamPods::pod("privileged", &json!({}));
    privileged["spec"]["containers"][0]["securityContext"] = json!({"privileged": true});
    let response = node.post("/api/v1/namespaces/default/pods", &privileged);
    assert!(is_denial(&response), "{response:?}");
    assert!(node.pods("usher")[0]["spec"]["containers"][0]["image"].as_str().unwrap().starts_with(&address));
}
