//! Starting up, TLS and HTTP.

use std::sync::Arc;

use http_body_util::{BodyExt, Full};
use hyper_util::rt::{TokioExecutor, TokioIo};

use super::*;
use crate::support::{assert_contains, free_port, run};

#[test]
fn it_starts_from_the_environment_with_a_self_signed_certificate() {
    let files = Files::new(&[("p.yaml", NO_ESCALATION)]);
    let usher = Usher::start(usher().arg("serve").env("USHER_POLICIES", files.path("p.yaml")));
    usher.wait_for_log("self-signed");
    let stranger = Client::https(usher.port, &Authority::generate().pem()).connect();
    assert_contains(&stranger.err().unwrap().to_string(), "invalid peer certificate");
    assert_eq!(usher.metric("usher_policies", &[]), 1.0);
}

#[test]
fn every_flag_has_an_environment_variable() {
    let help = run(usher().args(["serve", "--help"]), "").success();
    let flags = help.lines().filter_map(|line| line.trim_start().strip_prefix("--")?.split(' ').next());
    let names: Vec<_> =
        flags.map(|flag| format!("USHER_{}=", flag.to_uppercase().replace('-', "_"))).collect();
    assert!(names.len() > 10);
    assert_eq!(names.iter().filter(|name| !help.contains(*name)).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn it_does_not_start_on_bad_settings() {
    let files =
        Files::new(&[("p.yaml", NO_ESCALATION), ("bad.yaml", &NO_ESCALATION.replace("pattern", "patern"))]);
    ["a", "b"].iter().for_each(|folder| drop(Authority::generate().issue().write(&files.path(folder))));
    let taken = std::net::TcpListener::bind(("127.0.0.1", free_port())).unwrap();
    let listen = format!("--listen {} --metrics-listen 127.0.0.1:0", taken.local_addr().unwrap());
    for (flags, error) in [
        ("bad.yaml", "bad.yaml:12"),
        ("absent.yaml", "cannot read absent.yaml"),
        ("p.yaml --tls-cert a/tls.crt --tls-key b/tls.key", "the key does not belong to the certificate"),
        ("p.yaml --tls-cert a/tls.crt", "--tls-key"),
        ("p.yaml --drain-delay 5", "with its unit"),
        ("p.yaml", "cannot listen on 127.0.0.1:"),
    ] {
        assert_contains(&files.usher(&format!("serve {listen} --policies {flags}")).failure(), error);
    }
}

#[test]
fn what_is_no_review_is_refused_and_the_connection_lives_on() {
    let webhook = Webhook::start(NO_ESCALATION, &[]);
    let (mut connection, pod) = (webhook.client().connect().unwrap(), review("pod-typical"));
    let bottomless = "[".repeat(1 << 20);
    for (method, path, body, status) in [
        ("POST", "/validate", &b""[..], 400),
        ("POST", "/validate", b"{}", 400),
        ("POST", "/mutate", b"\xff\xfe", 400),
        ("POST", "/validate", &pod[..pod.len() / 2], 400),
        ("POST", "/validate", bottomless.as_bytes(), 400),
        ("POST", "/policyvalidate", b"[]", 400),
        ("POST", "/verifymutate", b"null", 400),
        ("POST", "/elsewhere", &review("configmap-large"), 404),
        ("PUT", "/validate", &pod, 405),
        ("GET", "/health/liveness", b"", 200),
        ("GET", "/health/readiness", b"", 200),
        ("POST", "/validate", &pod, 200),
    ] {
        let response = connection.request(method, path, "application/json", body).unwrap();
        assert_eq!(response.status, status, "{method} {path}: {response:?}");
    }
    assert_eq!(webhook.metric("usher_http_errors_total", &[("code", "400")]), 7.0);
}

#[test]
fn a_body_may_come_in_chunks() {
    let webhook = Webhook::start(NO_ESCALATION, &[]);
    let mut connection = webhook.client().connect().unwrap();
    connection.send(b"POST /validate HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n").unwrap();
    for chunk in review("pod-violating").chunks(1000).chain([&[][..]]) {
        connection.send(&[format!("{:x}\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat()).unwrap();
    }
    assert_eq!(connection.receive().unwrap().success()["response"]["allowed"], false);
}

#[tokio::test]
async fn http2_carries_many_reviews_at_once() {
    let webhook = Webhook::start(NO_ESCALATION, &[]);
    let mut config = Client::tls_config(&webhook.authority.pem(), None);
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    let socket = tokio::net::TcpStream::connect(("127.0.0.1", webhook.port)).await.unwrap();
    let connector = tokio_rustls::TlsConnector::from(Arc::new(config));
    let stream = TokioIo::new(connector.connect("localhost".try_into().unwrap(), socket).await.unwrap());
    let (sender, connection) =
        hyper::client::conn::http2::handshake(TokioExecutor::new(), stream).await.unwrap();
    tokio::spawn(connection);
    let cases = [("pod-typical", true), ("pod-violating", false), ("configmap-large", true)];
    let asks = cases.iter().cycle().take(60).map(async |(name, allowed)| {
        let request = http::Request::post("https://localhost/validate?timeout=30s");
        let request = request.body(Full::new(bytes::Bytes::from(review(name)))).unwrap();
        let body = sender.clone().send_request(request).await.unwrap().collect().await.unwrap().to_bytes();
        assert_eq!(serde_json::from_slice::<Value>(&body).unwrap()["response"]["allowed"], *allowed);
    });
    futures_util::future::join_all(asks).await;
}

#[test]
fn a_client_authority_guards_reviews_but_not_probes() {
    let clients = Authority::generate();
    let files = Files::new(&[("policies/p.yaml", NO_ESCALATION), ("clients.pem", &clients.pem())]);
    let webhook = Webhook::start_in(files, Authority::generate(), &["--client-ca=clients.pem"]);
    let status =
        |client: Client| client.connect()?.post("/validate", &review("pod-typical")).map(|it| it.status);
    let issued_by =
        |issuer: &Authority| Client::mutual(webhook.port, &webhook.authority.pem(), &issuer.issue());
    assert_eq!(status(issued_by(&clients)).unwrap(), 200);
    assert_eq!(status(webhook.client()).unwrap(), 403);
    assert!(status(issued_by(&Authority::generate())).is_err());
    assert_eq!(webhook.client().get("/health/readiness").status, 200);
}
