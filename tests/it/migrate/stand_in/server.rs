//! The stand-in's webhooks.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;

use base64::Engine;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

use super::{State, UPDATE_REQUESTS};
use crate::support::Authority;

impl State {
    pub(super) fn listen(self: &Arc<Self>, listener: TcpListener, authority: &Authority) {
        let identity = authority.issue();
        let chain = vec![CertificateDer::from_pem_slice(identity.certificate.as_bytes()).unwrap()];
        let key = PrivateKeyDer::from_pem_slice(identity.key.as_bytes()).unwrap();
        let provider = rustls::crypto::aws_lc_rs::default_provider().into();
        let tls =
            ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
        let (tls, serving) =
            (Arc::new(tls.with_no_client_auth().with_single_cert(chain, key).unwrap()), self.clone());
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (stream, state) =
                    (StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), stream), serving.clone());
                thread::spawn(move || state.serve(BufReader::new(stream)));
            }
        });
    }

    fn serve(&self, mut stream: BufReader<StreamOwned<ServerConnection, TcpStream>>) -> Option<()> {
        stream.get_ref().sock.set_nodelay(true).ok()?;
        loop {
            let head: Vec<_> =
                stream.by_ref().lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
            let path = head.first()?.split([' ', '?']).nth(1)?;
            let mut body =
                vec![0; head.iter().find_map(|it| it.strip_prefix("Content-Length: "))?.parse().ok()?];
            stream.read_exact(&mut body).ok()?;
            self.is_serving.load(SeqCst).then_some(())?;
            let request = &serde_json::from_slice::<Value>(&body).ok()?["request"];
            let mut response = self.review(path, request);
            response["uid"] = request["uid"].clone();
            let review =
                json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response})
                    .to_string();
            let head = format!(
                "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {}",
                review.len()
            );
            stream.get_mut().write_all(format!("{head}\r\n\r\n{review}").as_bytes()).ok()?;
        }
    }

    fn review(&self, path: &str, request: &Value) -> Value {
        let (metadata, kind) = (&request["object"]["metadata"], request["kind"]["kind"].as_str().unwrap());
        let is_ready = |policy| self.ready.lock().unwrap().iter().any(|it| it == policy);
        let lacks = |label| metadata["labels"].get(label).is_none();
        let append = |key| {
            let patch = json!([{"op": "add", "path": "/spec/tolerations/-", "value": {"key": key, "operator": "Exists"}}]);
            let patch = base64::engine::general_purpose::STANDARD.encode(patch.to_string());
            json!({"allowed": true, "patchType": "JSONPatch", "patch": patch})
        };
        let deny = |policy| json!({"allowed": false, "status": {"message": format!("the policy {policy} is violated")}});
        let is_streamed = request["namespace"] == "stream" && kind == "Pod";
        match path {
            "/mpol" if is_streamed => append("stream-cel"),
            "/mutate" if is_streamed && is_ready("stream-toleration") => append("stream"),
            "/validate" if is_streamed && lacks("excused") && lacks("team") && is_ready("stream-team") => {
                deny("stream-team")
            }
            "/validate" if is_streamed && lacks("excused") && lacks("tier") => deny("stream-tier"),
            "/validate" if kind == "Deployment" && lacks("owner") && is_ready("owner") => deny("owner"),
            "/validate" if kind == "Namespace" && !lacks("tenant") && is_ready("isolate") => {
                let spec = json!({"policy": "isolate", "rule": "deny", "context": {}, "deleteDownstream": false, "resource": {"name": metadata["name"]}});
                let request = json!({"apiVersion": "kyverno.io/v2", "kind": "UpdateRequest", "metadata": {"generateName": "ur-"}, "spec": spec});
                self.admission.post(UPDATE_REQUESTS, request.to_string()).success();
                json!({"allowed": true})
            }
            _ => json!({"allowed": true}),
        }
    }
}
