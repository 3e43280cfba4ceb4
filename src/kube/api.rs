//! Requests to the API server. None is sent twice: callers retry, each by its own deadline.

use std::error::Error;
use std::path::Path;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{Method, Request, header};
use http_body_util::BodyExt;
use kube::client::Body;
use kube::config::{Config, KubeConfigOptions, Kubeconfig};
use serde_json::Value as Json;

use super::error::{ApiError, Status, causes, retry_after};
use super::outage::{Outage, Retries};
use super::transport;
use crate::value::{Document, Value};

const JSON: &str = "application/json";

/// The API server gives up on a request after a minute.
const TIMEOUT: Duration = Duration::from_secs(65);

/// The most that is read of one answer, unless the caller says otherwise.
pub(super) const RESPONSE_LIMIT: usize = 64 << 20;

#[derive(Debug, thiserror::Error)]
#[error("cannot connect to Kubernetes: {0}")]
pub struct ConnectError(String);

/// A whole body, unless it is longer than `limit`.
pub async fn read_limited(
    body: impl hyper::body::Body<Data = Bytes, Error: Error>,
    limit: usize,
) -> Result<Vec<u8>, ApiError> {
    let (mut body, mut bytes) = (pin!(body), Vec::new());
    while let Some(frame) = body.frame().await {
        let data = frame.map_err(ApiError::transport)?.into_data().unwrap_or_default();
        if bytes.len() + data.len() > limit {
            return Err(ApiError::TooLarge(limit));
        }
        bytes.extend_from_slice(&data);
    }
    Ok(bytes)
}

/// The API server decodes a path before it splits it, so escaping does not keep a slash in its segment.
/// What follows `proxy` is for another server to read.
fn hides_slash(path: &str) -> bool {
    let path = path.split('?').next().unwrap_or_default();
    let segments: Vec<_> = path.split('/').collect();
    let own = match segments.as_slice() {
        ["", "api", _, "namespaces", _, "pods" | "services", _, "proxy", ..] => 8,
        all => all.len(),
    };
    segments.iter().take(own).any(|segment| segment.contains("%2F") || segment.contains("%2f"))
}

/// One request, for whatever the shorthands of [`Api`] do not cover.
pub struct Call<'a> {
    pub method: Method,
    pub path: &'a str,
    pub accept: &'static str,
    pub content_type: &'static str,
    pub body: Vec<u8>,
    pub limit: usize,
}

impl<'a> Call<'a> {
    pub fn new(method: Method, path: &'a str) -> Self {
        Self { method, path, accept: JSON, content_type: JSON, body: Vec::new(), limit: RESPONSE_LIMIT }
    }

    pub fn with_body(self, body: &Json) -> Self {
        Self { body: body.to_string().into_bytes(), ..self }
    }
}

#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    config: Arc<Config>,
    outage: Outage,
}

impl Api {
    /// Uses `kubeconfig`, or else `$KUBECONFIG`, `~/.kube/config` or the Pod's service account.
    pub async fn connect(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<Self, ConnectError> {
        // It fails only if a provider is installed already.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let failed = |error: &dyn Error| ConnectError(causes(error));
        let options = KubeConfigOptions { context: context.map(String::from), ..Default::default() };
        let mut config = match (kubeconfig, context) {
            (Some(path), _) => {
                let file = Kubeconfig::read_from(path).map_err(|error| failed(&error))?;
                Config::from_custom_kubeconfig(file, &options).await.map_err(|error| failed(&error))?
            }
            (None, Some(_)) => Config::from_kubeconfig(&options).await.map_err(|error| failed(&error))?,
            (None, None) => Config::infer().await.map_err(|error| failed(&error))?,
        };
        let agent = concat!("usher/", env!("CARGO_PKG_VERSION"));
        config.headers.push((header::USER_AGENT, header::HeaderValue::from_static(agent)));
        config.connect_timeout = Some(Duration::from_secs(10));
        Self::from_config(config)
    }

    fn from_config(config: Config) -> Result<Self, ConnectError> {
        let client = transport::client(&config).map_err(|error| ConnectError(causes(&*error)))?;
        Ok(Self { client, config: Arc::new(config), outage: Outage::default() })
    }

    /// A client that shares no connection with this one.
    pub fn separate(&self) -> Result<Self, ConnectError> {
        Ok(Self { outage: self.outage.clone(), ..Self::from_config((*self.config).clone())? })
    }

    /// The pauses of a loop that must resume as soon as the API server is back.
    pub fn retries(&self) -> Retries {
        self.outage.retries()
    }

    /// The namespace of the kubeconfig's context, or of the Pod.
    pub fn default_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    pub async fn get(&self, path: &str) -> Result<Document, ApiError> {
        self.call(Call::new(Method::GET, path)).await
    }

    pub async fn get_if_exists(&self, path: &str) -> Result<Option<Document>, ApiError> {
        match self.get(path).await {
            Err(error) if error.is_not_found() => Ok(None),
            other => other.map(Some),
        }
    }

    /// `None` only if the API server says that this object does not exist. It also answers 404 for a version that
    /// it has stopped serving, which says nothing of the object.
    pub async fn get_unless_gone(&self, path: &str) -> Result<Option<Document>, ApiError> {
        match self.get(path).await {
            Err(error) if error.is_object_missing() => Ok(None),
            other => other.map(Some),
        }
    }

    pub async fn create(&self, path: &str, object: &Json) -> Result<Document, ApiError> {
        self.call(Call::new(Method::POST, path).with_body(object)).await
    }

    pub async fn replace(&self, path: &str, object: &Json) -> Result<Document, ApiError> {
        self.call(Call::new(Method::PUT, path).with_body(object)).await
    }

    pub async fn merge_patch(&self, path: &str, patch: &Json) -> Result<Document, ApiError> {
        let content_type = "application/merge-patch+json";
        self.call(Call { content_type, ..Call::new(Method::PATCH, path).with_body(patch) }).await
    }

    pub async fn call(&self, call: Call<'_>) -> Result<Document, ApiError> {
        Document::parse(&self.bytes(call).await?)
            .map_err(|error| ApiError::Transport(format!("the answer is not JSON: {error}")))
    }

    pub(super) async fn bytes(&self, call: Call<'_>) -> Result<Vec<u8>, ApiError> {
        let limit = call.limit;
        let exchange = async { read_limited(self.open(call).await?, limit).await };
        tokio::time::timeout(TIMEOUT, exchange).await.map_err(ApiError::transport)?
    }

    /// The body of a successful answer, still to be read.
    pub async fn open(&self, call: Call<'_>) -> Result<Body, ApiError> {
        if hides_slash(call.path) {
            return Err(Status {
                code: 404,
                message: "no name can hold a slash".into(),
                ..Status::default()
            }
            .into());
        }
        let request = Request::builder()
            .method(call.method)
            .uri(call.path)
            .header(header::ACCEPT, call.accept)
            .header(header::CONTENT_TYPE, call.content_type)
            .body(Body::from(call.body))
            .map_err(ApiError::transport)?;
        let answer = self.client.send(request).await.inspect_err(|_| self.outage.begin());
        let (head, body) = answer.map_err(ApiError::transport)?.into_parts();
        if head.status.is_success() {
            self.outage.end();
            return Ok(body);
        }
        let bytes = read_limited(body, 1 << 20).await.unwrap_or_default();
        let status = Document::parse(&bytes).ok();
        let status = Status::read(head.status.as_u16(), status.as_ref().map_or(Value::Null, Document::value));
        Err(Status { retry_after: retry_after(&head.headers), ..status }.into())
    }
}
