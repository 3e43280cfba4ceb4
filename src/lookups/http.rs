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
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpListener;
    use tokio::sync::mpsc;

    use super::*;

    /// Starts a server that reports the head of each request and answers it with a redirect to itself.
    async fn server() -> (u16, mpsc::UnboundedReceiver<String>) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (port, (heads, received)) = (listener.local_addr().unwrap().port(), mpsc::unbounded_channel());
        tokio::spawn(async move {
            loop {
                let (mut stream, mut head) = (listener.accept().await.unwrap().0, Vec::new());
                while !head.ends_with(b"\r\n\r\n") {
                    head.push(stream.read_u8().await.unwrap());
                }
                heads.send(String::from_utf8(head).unwrap().to_lowercase()).unwrap();
                let answer = "HTTP/1.1 302 Found\r\nlocation: /\r\nconnection: close\r\n\r\nbody";
                stream.write_all(answer.as_bytes()).await.unwrap();
            }
        });
        (port, received)
    }

    fn client(allowed: &[&str], proxy: &str, no_proxy: &str) -> HttpClient {
        let gate = Gate::allowing(allowed.iter().map(|text| text.parse().unwrap()).collect());
        HttpClient { proxies: Matcher::builder().all(proxy).no(no_proxy).build(), ..HttpClient::new(gate) }
    }

    fn get(url: &str) -> HttpCall {
        HttpCall { url: url.into(), ..HttpCall::default() }
    }

    #[tokio::test]
    async fn names_and_literal_addresses_pass_the_gate_with_and_without_a_proxy() {
        let (port, mut heads) = server().await;
        for proxy in [String::new(), format!("http://127.0.0.1:{port}")] {
            for host in ["localhost", "127.0.0.1", "2130706433", "[::ffff:127.0.0.1]"] {
                let refused = client(&[], &proxy, "").send(&get(&format!("http://{host}:{port}")), 9).await;
                assert!(refused.unwrap_err().ends_with("only with --allow-egress"), "{host} {proxy}");
            }
        }
        let proxied = client(&[], "", "").check(&Host::Domain("localhost".into()), true).await;
        assert!(proxied.is_err());
        assert!(heads.try_recv().is_err());
    }

    #[tokio::test]
    async fn a_redirect_is_returned_and_a_long_body_is_refused() {
        let (port, mut heads) = server().await;
        let (client, call) = (client(&["localhost"], "", ""), get(&format!("http://localhost:{port}/a")));
        let answer = client.send(&call, 4).await.unwrap();
        assert_eq!((answer.status().as_u16(), answer.body().as_slice()), (302, &b"body"[..]));
        assert!(heads.try_recv().unwrap().starts_with("get /a "));
        assert!(heads.try_recv().is_err());
        assert_eq!(client.send(&call, 3).await.unwrap_err(), "the answer is larger than 3 bytes");
    }

    #[tokio::test]
    async fn calls_go_through_a_proxy_on_loopback_with_its_login() {
        let (port, mut heads) = server().await;
        let client = client(&[], &format!("http://jane:secret@localhost:{port}"), "");
        for (url, line) in [
            ("http://192.0.2.1/a?token=b", "get http://192.0.2.1/a?token=b "),
            ("https://192.0.2.1/a?token=b", "connect 192.0.2.1:443 "),
        ] {
            let ca_bundle = rcgen::generate_simple_self_signed([]).unwrap().cert.pem();
            let result = client.send(&HttpCall { ca_bundle, ..get(url) }, 9).await;
            assert!(!result.is_err_and(|error| error.contains("token")));
            let head = heads.try_recv().unwrap();
            assert!(head.starts_with(line), "{head}");
            assert!(head.contains("proxy-authorization: basic amfuztpzzwnyzxq="), "{head}");
        }
    }

    #[tokio::test]
    async fn the_token_goes_only_with_calls_that_ask_for_it_and_have_no_login() {
        let ((port, mut heads), file) = (server().await, tempfile::NamedTempFile::new().unwrap());
        let gate = Gate::allowing(vec!["127.0.0.1".parse().unwrap()]).with_token(Some(file.path().into()));
        let (client, call) = (HttpClient::new(gate), get(&format!("http://127.0.0.1:{port}")));
        let mut logins = || {
            Vec::from_iter(
                heads
                    .try_recv()
                    .unwrap()
                    .lines()
                    .filter_map(|line| Some(line.strip_prefix("authorization: ")?.to_owned())),
            )
        };
        for token in ["first", "renewed"] {
            std::fs::write(file.path(), format!("{token}\n")).unwrap();
            client.open_with_token(&call).await.unwrap();
            assert_eq!(logins(), [format!("bearer {token}")]);
        }
        let own = HttpCall { headers: vec![("Authorization".into(), "own".into())], ..call.clone() };
        client.open_with_token(&own).await.unwrap();
        assert_eq!(logins(), ["own"]);
        client.open(&call).await.unwrap();
        assert_eq!(logins(), [""; 0]);
    }

    #[test]
    fn no_proxy_and_loopback_are_called_directly() {
        let client = client(&[], "http://proxy.example:3128", ".svc,10.0.0.0/8");
        let is_proxied = |url| client.proxy_for(&Url::parse(url).unwrap()).unwrap().is_some();
        let urls = ["https://a.example", "https://a.b.svc", "http://10.1.2.3", "http://localhost"];
        assert_eq!(urls.map(is_proxied), [true, false, false, false]);
    }
}
