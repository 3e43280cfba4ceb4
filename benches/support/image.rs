//! A registry that holds just one signature, so that a verification can be cached.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rcgen::{KeyPair, SigningKey};
use serde_json::{Value, json};
use usher::engine::{Settings, Snapshot};
use usher::lookups::images::{Args, Images};
use usher::lookups::live::Gate;
use usher::server::Hooks;

/// A policy that demands a signature, hooks that can verify it, and `review` with that image by its digest
/// in every container.
pub fn verified(review: &[u8]) -> (Snapshot, Hooks, Vec<u8>) {
    let (key, digest) = (KeyPair::generate().expect("a key"), format!("sha256:{}", "5".repeat(64)));
    let image = format!("127.0.0.1:{}/shop/app@{digest}", serve_signature(&key, &digest));
    let mut review: Value = serde_json::from_slice(review).expect("a review");
    for list in ["containers", "initContainers"] {
        let containers = review["request"]["object"]["spec"].get_mut(list).and_then(Value::as_array_mut);
        containers.into_iter().flatten().for_each(|container| container["image"] = image.as_str().into());
    }
    let keys = json!({"publicKeys": key.public_key_pem(), "rekor": {"ignoreTlog": true}});
    let verify = json!({"imageReferences": ["*"], "failureAction": "Enforce", "attestors": [{"entries": [{"keys": keys}]}]});
    let rule = json!({"name": "signed", "match": {"any": [{"resources": {"kinds": ["Pod"]}}]}, "verifyImages": [verify]});
    let policy = json!({"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": "signed"}, "spec": {"rules": [rule]}});
    let compiled = crate::growth::compile(policy);
    let (snapshot, body) = (Snapshot::of([compiled], Settings::default()), review.to_string().into_bytes());

    let gate = Gate::allowing(vec!["127.0.0.1".parse().expect("an address")]);
    let images = Images::new(&Args::default(), gate, None, false).expect("no files to read");
    (snapshot, Hooks { lookup: Arc::new(images), ..Hooks::default() }, body)
}

fn serve_signature(key: &KeyPair, digest: &str) -> u16 {
    let payload = json!({"critical": {"image": {"docker-manifest-digest": digest}}}).to_string();
    let hash = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, payload.as_bytes());
    let layer = json!({
        "mediaType": "application/vnd.dev.cosign.simplesigning.v1+json",
        "digest": format!("sha256:{}", hex::encode(hash)),
        "annotations": {"dev.cosignproject.cosign/signature": STANDARD.encode(key.sign(payload.as_bytes()).expect("a signature"))},
    });
    let manifest = json!({"layers": [layer]}).to_string();
    let listener = TcpListener::bind("127.0.0.1:0").expect("a port");
    let port = listener.local_addr().expect("an address").port();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            // An attempt at TLS is hung up on.
            let mut reader = BufReader::new(&stream);
            if reader.fill_buf().is_ok_and(|start| start.starts_with(b"GET")) {
                let head: String =
                    reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
                let body = if head.contains("/blobs/") { &payload } else { &manifest };
                write!(stream, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{body}").expect("a reader");
            }
        }
    });
    port
}
