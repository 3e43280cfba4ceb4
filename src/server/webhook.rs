//! One request of the webhook port, from its head to its reply.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use http::header::CONNECTION;
use http::{HeaderValue, Method, Version};
use hyper::body::Incoming;

use super::gateway::Lifecycle;
use super::reply::{self, Refusal, Reply};
use super::review::Received;
use super::route::{self, Route};
use super::timing::Timing;
use super::{Gateway, batch, body, monitor, own_routes, review, shadow};

/// What the requests of one connection share.
pub(super) struct Peer {
    pub gateway: Arc<Gateway>,
    pub worker: usize,
    /// Whether the client showed a certificate of the client authority.
    pub certified: bool,
    /// Set by each request, cleared by each tick.
    pub active: AtomicBool,
}

pub(super) async fn answer(peer: &Peer, mut request: http::Request<Incoming>) -> Reply {
    let mut reply = match dispatch(peer, &mut request).await {
        Ok(reply) => reply,
        Err(refusal) => refuse(peer, request.uri().path(), refusal),
    };
    if peer.gateway.lifecycle() != Lifecycle::Serving && request.version() < Version::HTTP_2 {
        reply.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    }
    reply
}

async fn dispatch(peer: &Peer, request: &mut http::Request<Incoming>) -> Result<Reply, Refusal> {
    let gateway = &peer.gateway;
    if let Some(probe) = monitor::health(gateway, request.uri().path()) {
        return Ok(probe);
    }
    let arrived = Instant::now();
    let deadline = arrived + route::time_allowed(request.uri().query());
    let route = check(peer, request);
    let received = async {
        match route {
            Ok(route) => Ok((route, body::read(request.body_mut(), &gateway.in_flight).await?)),
            Err(refusal) => {
                body::discard(request.body_mut()).await;
                Err(refusal)
            }
        }
    };
    let received = tokio::time::timeout_at(deadline.into(), received).await;
    let (route, (body, permit)) = received.map_err(|_| Refusal::SlowBody)??;
    let timing = Timing::begin(arrived, gateway.options.tracer.as_ref(), request.headers());
    let is_shadow = gateway.options.shadow || request.uri().path().starts_with(route::SHADOW_PREFIX);
    let received = Received { body, deadline, timing, worker: peer.worker, is_shadow, _permit: permit };
    if let (Some(recorder), Route::Resource(webhook)) = (&gateway.options.recorder, &route) {
        recorder.offer(webhook.phase, request.uri().path(), &received.body);
    }
    let answer = match route {
        Route::Resource(webhook) if is_shadow => Box::pin(shadow::answer(gateway, webhook, received)).await,
        Route::Resource(webhook) => {
            let answer = pin!(review::answer(gateway, webhook, received));
            // HTTP/2 needs no batching, because the streams of a connection are already read and written together.
            match request.version() {
                Version::HTTP_2 => answer.await,
                _ => batch::join(&gateway.in_flight, answer).await,
            }
        }
        Route::Definition => Box::pin(own_routes::check_definition(gateway, received)).await,
        Route::Verify => own_routes::verify(&received.body),
        Route::Mark => own_routes::mark(&received.body),
    };
    answer.map(reply::json)
}

fn check(peer: &Peer, request: &http::Request<Incoming>) -> Result<Route, Refusal> {
    if peer.gateway.options.client_certificates && !peer.certified {
        return Err(Refusal::Anonymous);
    }
    let mut route = Route::parse(request.uri().path()).ok_or(Refusal::NoRoute)?;
    // The API server always states a timeout. Whoever else asks `/validate` gets the verdict of every policy.
    if let Route::Resource(webhook) = &mut route
        && request.uri().query().is_some()
        && let Some(published) = peer.gateway.published.load().as_deref()
    {
        published.narrow(webhook);
    }
    if request.method() == Method::POST { Ok(route) } else { Err(Refusal::NotPost) }
}

#[cold]
fn refuse(peer: &Peer, path: &str, refusal: Refusal) -> Reply {
    if peer.gateway.log_rate.allows() {
        tracing::warn!(
            path,
            status = refusal.status().as_u16(),
            reason = refusal.to_string(),
            "request refused"
        );
    }
    refusal.reply()
}
