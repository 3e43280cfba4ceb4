//! Calls to the clouds' own services. The gate does not apply, because it closes the metadata addresses and no policy
//! chooses where these calls go.

use std::sync::Arc;
use std::time::Duration;

use http::{Method, Response};
use serde_json::Value as Json;

use super::super::{Problem, refused};
use crate::lookups::{Gate, HttpCall, HttpClient};

const MAX_BODY: usize = 1 << 20;

/// Outside its cloud, the address of a metadata service may swallow every packet.
const METADATA_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub struct Transport {
    services: Arc<HttpClient>,
    metadata: Arc<HttpClient>,
}

impl Default for Transport {
    fn default() -> Self {
        let client = || HttpClient::new(Gate::open());
        Self { services: Arc::new(client()), metadata: Arc::new(client().without_proxies()) }
    }
}

impl std::fmt::Debug for Transport {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("Transport")
    }
}

impl Transport {
    pub async fn to_service(&self, call: &HttpCall) -> Result<Response<Vec<u8>>, Problem> {
        self.services.send(call, MAX_BODY).await.map_err(Problem::Unavailable)
    }

    /// No answer means that usher does not run in that cloud, which is no outage.
    pub async fn to_metadata(&self, call: &HttpCall) -> Result<Response<Vec<u8>>, Problem> {
        let reply = tokio::time::timeout(METADATA_TIMEOUT, self.metadata.send(call, MAX_BODY)).await;
        reply.map_err(|_| refused("no metadata service answers"))?.map_err(Problem::Refused)
    }

    pub async fn json(&self, service: &str, call: &HttpCall) -> Result<Json, Problem> {
        json_of(service, &self.to_service(call).await?)
    }
}

/// An error gives only its code. AWS's messages can quote the request, with its token.
pub fn json_of(service: &str, reply: &Response<Vec<u8>>) -> Result<Json, Problem> {
    let (status, body) = (reply.status(), serde_json::from_slice::<Json>(reply.body()).unwrap_or_default());
    if status.is_success() {
        return Ok(body);
    }
    let codes = ["/__type", "/error/status", "/error/code", "/error", "/errors/0/code"];
    let code = codes.into_iter().find_map(|pointer| body.pointer(pointer)?.as_str());
    let code = code.map(|code| format!(" ({code})")).unwrap_or_default();
    Err(Problem::of_status(status, format!("{service} answered {status}{code}")))
}

pub fn text_at(answer: &Json, pointer: &str) -> Result<String, Problem> {
    let text = answer.pointer(pointer).and_then(Json::as_str).filter(|it| !it.is_empty());
    text.map(String::from).ok_or_else(|| refused(format_args!("the answer has no {pointer}")))
}

pub fn get(url: String, header: &str, value: String) -> HttpCall {
    HttpCall { url, headers: vec![(header.into(), value)], ..HttpCall::default() }
}

pub fn post_form(url: String, fields: &[(&str, &str)]) -> HttpCall {
    let body = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    let headers = vec![("content-type".into(), "application/x-www-form-urlencoded".into())];
    HttpCall { method: Method::POST, url, headers, body: body.into(), ..HttpCall::default() }
}

/// Secrets that become variables often end in a newline.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty())
}

pub async fn read(path: &str) -> Result<String, Problem> {
    let text = tokio::fs::read_to_string(path).await;
    Ok(text.map_err(|error| refused(format_args!("cannot read {path}: {error}")))?.trim().to_owned())
}

pub fn as_pem(key: Vec<u8>) -> String {
    pem::encode(&pem::Pem::new("PUBLIC KEY", key))
}
