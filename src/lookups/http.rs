//! The one HTTP client for everything but Kubernetes: services, registries, traces and downloads.
//! It follows no redirect, so every address passes the gate.

use std::collections::HashMap;
use std::error::Error;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method, Response, Uri, header};
use hyper_util::client::proxy::matcher::Matcher;
use parking_lot::Mutex;
use reqwest::dns::{Name, Resolve, Resolving};
use reqwest::{Body, Client, Proxy, redirect};
use rustls::ClientConfig;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use url::{Host, Url};

use super::gate::{Gate, Refusal};
use crate::kube::{Trust, causes, proxy_for, read_limited};

const IDLE_CONNECTIONS_PER_HOST: usize = 32;

/// This is shorter than most servers' idle timeout, so a server seldom closes a connection under a request.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);

/// Policies choose their CA bundles, so the number of clients needs a bound.
const MAX_CLIENTS: usize = 64;

/// A network that forces traffic through a proxy may leave queries for outside names unanswered.
const PROXIED_DNS_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct HttpCall {
    pub method: Method,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Bytes,
    /// PEM certificates to trust in place of the system's.
    pub ca_bundle: String,
}

/// An HTTP client that honours `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`, and calls only what the gate allows.
pub struct HttpClient {
    gate: Arc<Gate>,
    proxies: Matcher,
    clients: Mutex<HashMap<Route, Client>>,
}

/// The settings that reqwest fixes when a client is built. Calls with equal routes share connections.
#[derive(PartialEq, Eq, Hash)]
struct Route {
    /// `None` for plain HTTP, which must work on a system without CA certificates. Empty for the system's.
    ca_bundle: Option<String>,
    /// The proxy's address and the `Proxy-Authorization` for it.
    proxy: Option<(Uri, Option<HeaderValue>)>,
}

impl HttpClient {
    pub fn new(gate: Gate) -> Self {
        Self { gate: Arc::new(gate), proxies: Matcher::from_env(), clients: Mutex::default() }
    }

    /// For services that only this machine can reach.
    #[must_use]
    pub fn without_proxies(self) -> Self {
        Self { proxies: Matcher::builder().build(), ..self }
    }

    /// Returns the answer, whatever its status, unless its body is longer than `limit`.
    pub async fn send(&self, call: &HttpCall, limit: usize) -> Result<Response<Vec<u8>>, String> {
        let (head, body) = self.open(call).await?.into_parts();
        let body = read_limited(body, limit).await.map_err(|error| error.to_string())?;
        Ok(Response::from_parts(head, body))
    }

    /// Like [`Self::open`], with the gate's token unless the call has a login of its own. The file is read each
    /// time, because the kubelet renews it.
    pub async fn open_with_token(&self, call: &HttpCall) -> Result<Response<Body>, String> {
        let has_login = call.headers.iter().any(|(name, _)| header::AUTHORIZATION == name.as_str())
            || Url::parse(&call.url).is_ok_and(|url| !url.username().is_empty());
        let Some(path) = self.gate.token.as_ref().filter(|_| !has_login) else {
            return self.open(call).await;
        };
        let token = tokio::fs::read_to_string(path).await;
        let token = token.map_err(|error| format!("cannot read the file of --api-call-token: {error}"))?;
        let mut call = call.clone();
        call.headers.push((header::AUTHORIZATION.to_string(), format!("Bearer {}", token.trim())));
        self.open(&call).await
    }

    /// Returns the answer, whatever its status, with its body still unread.
    pub async fn open(&self, call: &HttpCall) -> Result<Response<Body>, String> {
        let url = Url::parse(&call.url).map_err(|error| format!("invalid URL: {error}"))?;
        let ca_bundle = match url.scheme() {
            "http" => None,
            "https" => Some(call.ca_bundle.clone()),
            other => return Err(format!("the scheme must be http or https, not {other}")),
        };
        let host = url.host().ok_or("the URL has no host")?.to_owned();
        self.gate.check_url(&url).map_err(|refusal| refusal.to_string())?;
        let proxy = self.proxy_for(&url)?;
        self.check(&host, proxy.is_some()).await.map_err(|refusal| refusal.to_string())?;
        let client = self.client(Route { ca_bundle, proxy })?;
        let request = client.request(call.method.clone(), url).headers(headers(call)?);
        let request = if call.body.is_empty() { request } else { request.body(call.body.clone()) };
        request.send().await.map(Response::from).map_err(|error| describe(&host, &error))
    }

    fn proxy_for(&self, url: &Url) -> Result<Option<(Uri, Option<HeaderValue>)>, String> {
        let origin = url.origin().ascii_serialization().parse();
        let origin: Uri = origin.map_err(|error| format!("invalid URL: {error}"))?;
        Ok(proxy_for(&self.proxies, &origin).map(|proxy| (proxy.uri().clone(), proxy.basic_auth().cloned())))
    }

    /// Judges the hosts that never reach [`GatedResolver`]: literal addresses, and names that a proxy resolves.
    ///
    /// A proxy picks the address itself, so usher can refuse a name only by what it resolves to here. A name
    /// that does not resolve here is left to the proxy, because such networks often have no outside DNS.
    async fn check(&self, host: &Host, is_proxied: bool) -> Result<(), Refusal> {
        let literal = |address: IpAddr| self.gate.check(&address.to_string(), address);
        match host {
            Host::Ipv4(address) => literal((*address).into()),
            Host::Ipv6(address) => literal((*address).into()),
            Host::Domain(name) if is_proxied => {
                let lookup = tokio::net::lookup_host((name.as_str(), 0));
                let found = tokio::time::timeout(PROXIED_DNS_TIMEOUT, lookup).await;
                found.into_iter().flatten().flatten().try_for_each(|found| self.gate.check(name, found.ip()))
            }
            Host::Domain(_) => Ok(()),
        }
    }

    fn client(&self, route: Route) -> Result<Client, String> {
        let mut clients = self.clients.lock();
        if let Some(client) = clients.get(&route) {
            return Ok(client.clone());
        }
        if clients.len() >= MAX_CLIENTS {
            clients.clear();
        }
        let client = self.build(&route)?;
        clients.insert(route, client.clone());
        Ok(client)
    }

    fn build(&self, route: &Route) -> Result<Client, String> {
        // reqwest takes the process's provider. An error only says that one is installed already.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let builder = Client::builder()
            .user_agent(concat!("usher/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .pool_idle_timeout(IDLE_TIMEOUT)
            .pool_max_idle_per_host(IDLE_CONNECTIONS_PER_HOST);
        let builder = match &route.proxy {
            None => builder.no_proxy().dns_resolver(GatedResolver(Arc::clone(&self.gate))),
            // The operator chose the proxy, so its own address is not gated. It is often a sidecar.
            Some((address, login)) => {
                let proxy = Proxy::all(address.to_string()).map_err(|error| causes(&error))?;
                builder.proxy(login.iter().cloned().fold(proxy, Proxy::custom_http_auth))
            }
        };
        let builder = match route.ca_bundle.as_deref() {
            None => builder.tls_certs_only([]),
            Some(bundle) => builder.tls_backend_preconfigured(tls(bundle)?),
        };
        builder.build().map_err(|error| format!("cannot set up TLS: {}", causes(&error)))
    }
}

/// Judges the very addresses that reqwest connects to, so DNS cannot answer differently after the check.
struct GatedResolver(Arc<Gate>);

impl Resolve for GatedResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let gate = Arc::clone(&self.0);
        Box::pin(async move {
            let addresses: Vec<SocketAddr> = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            addresses.iter().try_for_each(|address| gate.check(name.as_str(), address.ip()))?;
            Ok(Box::new(addresses.into_iter()) as _)
        })
    }
}

/// An empty bundle stands for the system's.
fn tls(bundle: &str) -> Result<ClientConfig, String> {
    let trust = if bundle.is_empty() {
        Trust::of(rustls_native_certs::load_native_certs().certs).ok_or("the system has no CA certificates")
    } else {
        let certificates = CertificateDer::pem_slice_iter(bundle.as_bytes()).flatten().collect();
        Trust::of(certificates).ok_or("caBundle holds no PEM certificate")
    };
    trust?.into_config().map_err(|error| format!("cannot set up TLS: {error}"))
}

fn headers(call: &HttpCall) -> Result<HeaderMap, String> {
    let mut headers = HeaderMap::new();
    for (name, value) in &call.headers {
        let (Ok(parsed), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value)) else {
            return Err(format!("invalid header {name:?}"));
        };
        headers.try_append(parsed, value).map_err(|error| error.to_string())?;
    }
    if !call.body.is_empty() {
        let content_type = headers.try_entry(header::CONTENT_TYPE).map_err(|error| error.to_string())?;
        content_type.or_insert(HeaderValue::from_static("application/json"));
    }
    Ok(headers)
}

/// Gives the innermost cause. The outer ones add nothing but the URL, whose query may hold a token.
fn describe(host: &Host, error: &reqwest::Error) -> String {
    match std::iter::successors(error.source(), |&cause| cause.source()).last() {
        Some(refusal) if refusal.is::<Refusal>() => refusal.to_string(),
        Some(cause) => format!("cannot reach {host}: {cause}"),
        None => format!("cannot reach {host}"),
    }
}

#[cfg(test)]
mod tests;
