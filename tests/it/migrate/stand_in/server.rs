//! The stand-in's webhooks.

use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use base64::Engine;
use serde_json::{Value, json};

use super::{State, UPDATE_REQUESTS};
use crate::support::{Authority, Response, mock_on};

impl State {
    pub(super) fn listen(self: &Arc<Self>, listener: TcpListener, authority: &Authority) {
        let state = self.clone();
        mock_on(listener, Some(&authority.issue()), move |call| {
            state.is_serving.load(SeqCst).then_some(())?;
            let request = &serde_json::from_slice::<Value>(&call.body).ok()?["request"];
            let mut response = state.review(call.path(), request);
            response["uid"] = request["uid"].clone();
            let review =
                json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response});
            Some(Response::of_json(review))
        });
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
