//! The connections to the API server. kube-rs supplies the credentials; proxies and trust follow kubectl's rules,
//! which its own connections do not.

use std::error::Error;
use std::net::IpAddr;

use http::Uri;
use hyper::rt::{Read, Write};
use hyper_rustls::{FixedServerNameResolver, HttpsConnectorBuilder};
use hyper_timeout::TimeoutConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::legacy::connect::{Connection, HttpConnector};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::{Body, ConfigExt};
use kube::{Client, Config};
use rustls::ClientConfig;
use tower::{BoxError, Service, ServiceBuilder};

use super::trust::Trust;

/// As in Go, loopback never goes through the environment's proxy, where it would mean the proxy's own machine.
pub fn proxy_for(environment: &Matcher, origin: &Uri) -> Option<Intercept> {
    let host = origin.host()?.trim_matches(['[', ']']);
    let is_loopback = host.parse::<IpAddr>().is_ok_and(|address| address.to_canonical().is_loopback());
    environment.intercept(origin).filter(|_| !is_loopback && host.trim_end_matches('.') != "localhost")
}

pub(super) fn client(config: &Config) -> Result<Client, BoxError> {
    let (mut tls, mut direct) = (config.rustls_client_config()?, HttpConnector::new());
    // In a Pod the CA is a file that kube-rs follows as it changes.
    if let Some(bundle) = &config.root_cert
        && config.root_cert_file.is_none()
        && !config.accept_invalid_certs
        && let Some(trust) = Trust::of(bundle.iter().cloned().map(Into::into).collect())
    {
        tls.dangerous().set_certificate_verifier(trust);
    }
    direct.enforce_http(false);
    let Some(proxy) = proxy(config) else { return client_over(direct, tls, config) };
    if !matches!(proxy.uri().scheme_str(), Some("http" | "https")) {
        return Err(format!("the proxy {} is neither an HTTP nor an HTTPS proxy", proxy.uri()).into());
    }
    let to_proxy = HttpsConnectorBuilder::new().with_tls_config(tls.clone()).https_or_http().enable_http1();
    let tunnel = Tunnel::new(proxy.uri().clone(), to_proxy.wrap_connector(direct));
    client_over(proxy.basic_auth().cloned().into_iter().fold(tunnel, Tunnel::with_auth), tls, config)
}

/// kube-rs gives a kubeconfig's `proxy-url`, or else `HTTPS_PROXY` whatever `NO_PROXY` says. In a Pod it gives none.
fn proxy(config: &Config) -> Option<Intercept> {
    let named = config.proxy_url.as_ref()?;
    let is_value_of =
        |variable| std::env::var(variable).is_ok_and(|it| it.parse().is_ok_and(|it: Uri| it == *named));
    if ["HTTPS_PROXY", "https_proxy"].into_iter().any(is_value_of) {
        proxy_for(&Matcher::from_env(), &config.cluster_url)
    } else {
        Matcher::builder().all(named.to_string()).build().intercept(&config.cluster_url)
    }
}

fn client_over<C>(connector: C, tls: ClientConfig, config: &Config) -> Result<Client, BoxError>
where
    C: Service<
            Uri,
            Response: Connection + Read + Write + Send + Unpin,
            Future: Send,
            Error: Error + Send + Sync,
        >,
    C: Clone + Send + Sync + 'static,
{
    let mut secure = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
    if let Some(name) = &config.tls_server_name {
        secure = secure.with_server_name_resolver(FixedServerNameResolver::new(name.clone().try_into()?));
    }
    let mut connector = TimeoutConnector::new(secure.enable_http1().wrap_connector(connector));
    connector.set_connect_timeout(config.connect_timeout);
    connector.set_write_timeout(config.write_timeout);
    let mut pool = hyper_util::client::legacy::Builder::new(TokioExecutor::new());
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(pool.pool_timer(TokioTimer::new()).build::<_, Body>(connector));
    Ok(Client::new(service, config.default_namespace.clone()))
}
