//! Requests that policies make, to Kubernetes or elsewhere. Identical GETs in flight share one answer.

use std::error::Error;
use std::pin::pin;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::{Method, StatusCode};
use http_body_util::BodyExt;
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use tokio::sync::watch;
use tokio::time::timeout;

use crate::expr::{Halt, LookupError};
use crate::kube::{Api, ApiError, Backoff, Call, causes, retry_after};
use crate::lookups::Gate;
use crate::lookups::single_flight::{Leader, Role, SingleFlight};
use crate::lookups::{HttpCall, HttpClient};
use crate::value::{Document, Object, Parser, Value};

pub type Answer = Result<Arc<Document>, LookupError>;

/// For a call that no request's deadline bounds.
const PATIENCE: Duration = Duration::from_secs(30);

/// How long a call follows an identical one that is waiting for memory. It then goes on alone, because the memory
/// that the other waits for may be held by this very review.
const PATIENCE_FOR_ROOM: Duration = Duration::from_millis(100);

/// Only one answer larger than this is shared at a time. A follower holds the answer while it waits for room to
/// count it, so shared answers are outside the memory budget for that long.
const LARGE: usize = 1 << 20;

/// What policies write plainly in a path or selector but a request line cannot hold.
const ILLEGAL_IN_URI: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`').add(b'#');

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Request {
    Api {
        method: Method,
        path: String,
        body: Bytes,
    },
    /// The path of one object. It counts as not found only if its resource is served.
    Object(String),
    Service(HttpCall),
    /// See `with_status` of [`Query::Http`](crate::expr::Query::Http).
    ServiceWithStatus(HttpCall),
}

impl Request {
    pub fn get(path: String) -> Self {
        Self::Api { method: Method::GET, path, body: Bytes::new() }
    }

    pub fn api(method: &str, path: &str, body: Value<'_>) -> Result<Self, LookupError> {
        let path = format!("/{}", utf8_percent_encode(path.trim_start_matches('/'), ILLEGAL_IN_URI));
        Ok(Self::Api { method: parse_method(method)?, path, body: json_body(body) })
    }

    pub fn service(
        method: &str,
        url: &str,
        headers: Vec<(String, String)>,
        body: Value<'_>,
        ca_bundle: &str,
    ) -> Result<Self, LookupError> {
        let method = if method == "PUT" { Method::PUT } else { parse_method(method)? };
        let body = json_body(body);
        Ok(Self::Service(HttpCall { method, url: url.into(), headers, body, ca_bundle: ca_bundle.into() }))
    }

    #[must_use]
    pub fn with_status(self, is_wanted: bool) -> Self {
        match self {
            Self::Service(call) if is_wanted => Self::ServiceWithStatus(call),
            other => other,
        }
    }

    fn is_get(&self) -> bool {
        match self {
            Self::Api { method, .. } => method == Method::GET,
            Self::Object(_) => true,
            Self::Service(call) | Self::ServiceWithStatus(call) => call.method == Method::GET,
        }
    }
}

fn parse_method(method: &str) -> Result<Method, LookupError> {
    match method {
        "" | "GET" => Ok(Method::GET),
        "POST" => Ok(Method::POST),
        _ => Err(LookupError::Failed(format!("the method must be GET or POST, not {method:?}"))),
    }
}

fn json_body(body: Value<'_>) -> Bytes {
    if body.is_null() { Bytes::new() } else { body.to_string().into() }
}

pub struct Calls {
    api: Api,
    http: HttpClient,
    limit: usize,
    call_timeout: Option<Duration>,
    in_flight: SingleFlight<Request, Progress>,
    shared_large: Mutex<Weak<Document>>,
}

#[derive(Clone)]
enum Progress {
    Reading,
    WaitingForRoom,
    Done(Answer),
}

/// Why an attempt brought no answer.
struct Failure {
    error: LookupError,
    /// The server turned the request away unread with 429, and perhaps said for how long.
    throttled: Option<Option<Duration>>,
}

impl From<LookupError> for Failure {
    fn from(error: LookupError) -> Self {
        Self { error, throttled: None }
    }
}

impl Calls {
    pub fn new(api: Api, gate: Gate, limit: usize) -> Arc<Self> {
        let (call_timeout, http) = (gate.call_timeout, HttpClient::new(gate));
        Arc::new(Self {
            api,
            http,
            limit,
            call_timeout,
            in_flight: SingleFlight::default(),
            shared_large: Mutex::default(),
        })
    }

    pub fn api(&self) -> &Api {
        &self.api
    }

    /// `reserve` is as in [`Wait`](crate::expr::Wait). The caller ends the call at `deadline`.
    pub async fn send(
        &self,
        request: &Request,
        deadline: Instant,
        reserve: impl Fn(usize) -> Result<(), Halt>,
    ) -> Answer {
        while request.is_get() {
            // A leader that ends without an answer leaves its followers to try for themselves.
            match self.in_flight.join(request, Progress::Reading) {
                Role::Leader(leader) => return self.lead(&leader, deadline, reserve).await,
                Role::Follower(mut progress) => match follow(&mut progress).await {
                    Some(Progress::Done(answer)) => return answer,
                    Some(_) => break,
                    None => {}
                },
            }
        }
        self.send_alone(request, deadline, &reserve).await
    }

    /// For a call that no request's deadline or budget bounds.
    pub async fn send_patiently(&self, request: &Request) -> Answer {
        let patience = self.call_timeout.unwrap_or_default().max(PATIENCE);
        let answer = timeout(patience, self.send(request, Instant::now() + patience, |_| Ok(()))).await;
        answer.unwrap_or_else(|_| Err(no_answer(patience)))
    }

    async fn lead(
        &self,
        leader: &Leader<Request, Progress>,
        deadline: Instant,
        reserve: impl Fn(usize) -> Result<(), Halt>,
    ) -> Answer {
        let reserve = move |bytes| {
            leader.progress.send_replace(Progress::WaitingForRoom);
            reserve(bytes).inspect(|()| _ = leader.progress.send_replace(Progress::Reading))
        };
        let answer = self.send_alone(leader.key(), deadline, &reserve).await;
        let is_for_all = match &answer {
            Ok(document) if document.size() > LARGE => {
                let mut shared = self.shared_large.lock();
                let is_free = shared.strong_count() == 0 && leader.has_followers();
                is_free.then(|| *shared = Arc::downgrade(document)).is_some()
            }
            other => !matches!(other, Err(LookupError::Halt(_))),
        };
        if is_for_all {
            leader.progress.send_replace(Progress::Done(answer.clone()));
        }
        answer
    }

    /// A request that is throttled is sent again, if the pause that the server asks for ends in time.
    async fn send_alone(
        &self,
        request: &Request,
        deadline: Instant,
        reserve: &impl Fn(usize) -> Result<(), Halt>,
    ) -> Answer {
        let mut backoff = Backoff::default();
        loop {
            let attempt = async {
                match request {
                    Request::Api { method, path, body } => {
                        self.call_api(method, path, body, ApiError::is_not_found, reserve).await
                    }
                    Request::Object(path) => {
                        self.call_api(&Method::GET, path, &[], ApiError::is_object_missing, reserve).await
                    }
                    Request::Service(call) => self.call_service(call, false, reserve).await,
                    Request::ServiceWithStatus(call) => self.call_service(call, true, reserve).await,
                }
            };
            let limit = self.call_timeout.unwrap_or(Duration::MAX);
            let Failure { error, throttled } =
                match timeout(limit, attempt).await.map_err(|_| no_answer(limit))? {
                    Ok(document) => return Ok(Arc::new(document)),
                    Err(failure) => failure,
                };
            let pause = throttled.map(|asked| asked.unwrap_or_default().max(backoff.next_pause()));
            match pause.filter(|pause| *pause < deadline.saturating_duration_since(Instant::now())) {
                Some(pause) => tokio::time::sleep(pause).await,
                None => return Err(error),
            }
        }
    }

    async fn call_api(
        &self,
        method: &Method,
        path: &str,
        body: &[u8],
        is_absent: fn(&ApiError) -> bool,
        reserve: &impl Fn(usize) -> Result<(), Halt>,
    ) -> Result<Document, Failure> {
        let failed = |absent, why: &dyn std::fmt::Display| {
            failure(absent, format!("failed to {method} {path}: {why}"))
        };
        let opened = self.api.open(Call { body: body.to_vec(), ..Call::new(method.clone(), path) }).await;
        let body = opened.map_err(|error| Failure {
            throttled: error.status().filter(|it| it.code == 429).map(|it| it.retry_after),
            error: failed(is_absent(&error), &error),
        })?;
        Ok(self.read_json(body, reserve).await?.map_err(|why| failed(false, &why))?)
    }

    async fn call_service(
        &self,
        call: &HttpCall,
        with_status: bool,
        reserve: &impl Fn(usize) -> Result<(), Halt>,
    ) -> Result<Document, Failure> {
        let url = without_credentials(&call.url);
        let failed = |absent, why| failure(absent, format!("failed to {} {url}: {why}", call.method));
        let response = self.http.open_with_token(call).await.map_err(|why| failed(false, why))?;
        let status = response.status();
        if with_status {
            let bytes =
                self.read_body(response.into_body(), reserve).await?.map_err(|why| failed(false, why))?;
            let body = Document::parse(&bytes).ok();
            reserve(2 * body.as_ref().map_or(0, Document::size)).map_err(LookupError::from)?;
            let members = [
                ("statusCode", Value::Int(status.as_u16().into())),
                ("body", body.as_ref().map(Document::value).unwrap_or_default()),
            ];
            return Ok(Document::copy_of(Object::from_members(&members).into()));
        }
        if !status.is_success() {
            let throttled =
                (status == StatusCode::TOO_MANY_REQUESTS).then(|| retry_after(response.headers()));
            return Err(Failure { error: failed(status == 404, format!("HTTP {status}")), throttled });
        }
        Ok(self.read_json(response.into_body(), reserve).await?.map_err(|why| failed(false, why))?)
    }

    /// The inner error is the server's fault.
    async fn read_json(
        &self,
        body: impl hyper::body::Body<Data = Bytes, Error: Error>,
        reserve: &impl Fn(usize) -> Result<(), Halt>,
    ) -> Result<Result<Document, String>, LookupError> {
        let parse = |bytes: Vec<u8>| {
            Document::parse(&bytes).map_err(|error| format!("the answer is not JSON: {error}"))
        };
        Ok(self.read_body(body, reserve).await?.and_then(parse))
    }

    /// Reads no further than there is room, so what does not fit waits in the connection. It leaves room to parse
    /// what it read.
    async fn read_body(
        &self,
        body: impl hyper::body::Body<Data = Bytes, Error: Error>,
        reserve: &impl Fn(usize) -> Result<(), Halt>,
    ) -> Result<Result<Vec<u8>, String>, LookupError> {
        let (mut body, mut bytes) = (pin!(body), Vec::new());
        while let Some(frame) = body.frame().await {
            let data = match frame {
                Ok(frame) => frame.into_data().unwrap_or_default(),
                Err(error) => return Ok(Err(causes(&error))),
            };
            let length = bytes.len() + data.len();
            if length > self.limit {
                return Ok(Err(format!("the answer is larger than {} bytes", self.limit)));
            }
            if length > bytes.capacity() {
                // While the buffer grows, the old one and the new one are both there.
                reserve(3 * length)?;
            }
            bytes.extend_from_slice(&data);
        }
        // The parser's tape and the document that is copied from it are about as large as each other.
        reserve(bytes.capacity() + 2 * Parser::footprint(&bytes))?;
        Ok(Ok(bytes))
    }
}

/// Waits until the leader is done or stuck. `None` if it has ended without an answer.
async fn follow(progress: &mut watch::Receiver<Progress>) -> Option<Progress> {
    loop {
        let seen = progress.wait_for(|it| !matches!(it, Progress::Reading)).await.ok()?.clone();
        if matches!(seen, Progress::Done(_)) {
            return Some(seen);
        }
        match timeout(PATIENCE_FOR_ROOM, progress.changed()).await {
            Ok(changed) => changed.ok()?,
            Err(_) => return Some(seen),
        }
    }
}

fn no_answer(limit: Duration) -> LookupError {
    LookupError::Failed(format!("no answer within {limit:?}"))
}

fn failure(absent: bool, message: String) -> LookupError {
    if absent { LookupError::NotFound(message) } else { LookupError::Failed(message) }
}

/// For messages, which go to whoever made the request. The user and the query may hold a password or a token.
fn without_credentials(url: &str) -> String {
    let Ok(url) = url::Url::parse(url) else { return "an invalid URL".into() };
    format!("{}://{}", url.scheme(), &url[url::Position::BeforeHost..url::Position::AfterPath])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::kube::testing::{answer, scripted};

    #[test]
    fn a_message_shows_neither_the_password_nor_the_query_of_a_url() {
        assert_eq!(
            without_credentials("https://me:secret@example.com:8443/a?token=secret"),
            "https://example.com:8443/a"
        );
    }

    /// The answer to a call that is throttled once, and the number of requests that it took.
    async fn throttled(retry_after: u64) -> (Result<String, String>, usize) {
        let refusal = format!("429 Too Many Requests\r\nretry-after: {retry_after}");
        let answers = [answer(&refusal, &json!({"message": "slow down"})), answer("200 OK", &json!([1]))];
        let (api, requests) = scripted(answers).await;
        let calls = Calls::new(api, Gate::allowing(Vec::new()), 1000);
        let (request, deadline) = (Request::get("/api/v1/pods".into()), Instant::now() + PATIENCE);
        let answer = calls.send(&request, deadline, |_| Ok(())).await;
        (answer.map(|it| it.value().to_string()).map_err(|error| error.to_string()), requests.len())
    }

    #[tokio::test]
    async fn a_throttled_call_is_sent_again_after_the_pause_if_that_ends_in_time() {
        let start = Instant::now();
        assert_eq!(throttled(1).await, (Ok("[1]".into()), 2));
        assert!(start.elapsed() >= Duration::from_secs(1));
        assert_eq!(throttled(u64::MAX).await, (Err("failed to GET /api/v1/pods: slow down".into()), 1));
    }

    #[tokio::test]
    async fn an_answer_is_read_no_further_than_there_is_room() {
        let (api, _) = scripted([format!("200 OK\r\n\r\n[{}", "1,".repeat(1 << 20))]).await;
        let calls = Calls::new(api, Gate::allowing(Vec::new()), usize::MAX);
        let reserve = |bytes| if bytes > 1 << 20 { Err(Halt::Memory) } else { Ok(()) };
        let request = Request::get("/api/v1/pods".into());
        let answer = timeout(PATIENCE, calls.send(&request, Instant::now() + PATIENCE, reserve)).await;
        assert!(matches!(answer, Ok(Err(LookupError::Halt(Halt::Memory)))));
    }
}
