//! Calls to API servers, services and registries through a proxy, and to servers with a self-signed certificate.
//!
//! The tests run in network namespaces of their own, where the servers can have an address that is not loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::{io, thread};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::json;

use crate::support::service::service;
use crate::support::{
    Files, Installation, Usher, assert_contains, cluster_policy, is_isolated, program, run, usher, wait_until,
};

const HOST: &str = "192.0.2.1";

/// An HTTPS server with a certificate from `openssl req -x509`, and a proxy that leads to it.
struct Outside {
    files: Files,
    port: u16,
    proxy: String,
    /// The head of each request that the server got.
    requests: Arc<Mutex<Vec<String>>>,
    tunnels: Arc<Mutex<usize>>,
}

impl Outside {
    fn start() -> Option<Self> {
        let openssl = program("openssl").filter(|_| is_isolated())?;
        run(Command::new("ip").args(["address", "add", HOST, "dev", "lo"]), "").success();
        let files = Files::new(&[]);
        for name in ["server", "stranger"] {
            let request = format!(
                "req -x509 -newkey rsa:2048 -nodes -subj /CN=server -keyout {name}.key -out {name}.crt \
                 -addext subjectAltName=IP:{HOST},IP:127.0.0.1"
            );
            run(Command::new(&openssl).args(request.split(' ')).current_dir(files.path("")), "").success();
        }
        let (requests, tunnels) = (Arc::default(), Arc::<Mutex<usize>>::default());
        let (port, counted) = (serve_tls(&files, Arc::clone(&requests)), Arc::clone(&tunnels));
        let proxy = service(move |_, client| {
            *counted.lock().unwrap() += 1;
            let mut server = TcpStream::connect(("127.0.0.1", port)).unwrap();
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            let (mut from, mut to) = (client.try_clone().unwrap(), server.try_clone().unwrap());
            thread::spawn(move || {
                _ = io::copy(&mut from, &mut to);
                _ = to.shutdown(Shutdown::Both);
            });
            _ = io::copy(&mut server, client);
            _ = client.shutdown(Shutdown::Both);
        });
        Some(Self { files, port, proxy, requests, tunnels })
    }

    fn take_tunnels(&self) -> usize {
        std::mem::take(&mut self.tunnels.lock().unwrap())
    }

    fn request(&self, start: &str) -> Option<String> {
        self.requests.lock().unwrap().iter().find(|head| head.starts_with(start)).cloned()
    }
}

/// Whatever is asked, it answers as the `/version` of a Kubernetes that is too old.
fn serve_tls(files: &Files, requests: Arc<Mutex<Vec<String>>>) -> u16 {
    let builder = ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let certificate = CertificateDer::from_pem_file(files.path("server.crt")).unwrap();
    let key = PrivateKeyDer::from_pem_file(files.path("server.key")).unwrap();
    let config = Arc::new(
        builder
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![certificate], key)
            .unwrap(),
    );
    let listener = TcpListener::bind("0.0.0.0:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let mut stream = StreamOwned::new(ServerConnection::new(Arc::clone(&config)).unwrap(), socket);
            let lines = BufReader::new(&mut stream).lines().map_while(Result::ok);
            requests
                .lock()
                .unwrap()
                .push(Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n"));
            let body = r#"{"minor": "27", "gitVersion": "v1.27.9"}"#;
            _ = write!(
                stream,
                "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
                body.len()
            );
        }
    });
    port
}

fn with_proxy<'c>(command: &'c mut Command, proxy: &str, no_proxy: &str) -> &'c mut Command {
    for variable in ["ALL_PROXY", "all_proxy", "https_proxy", "no_proxy"] {
        command.env_remove(variable);
    }
    command.env("HTTPS_PROXY", proxy).env("NO_PROXY", no_proxy)
}

#[test]
fn a_kubeconfig_is_followed_as_kubectl_follows_it() {
    let Some(outside) = Outside::start() else { return };
    let doctor = |host: &str, authority: &str, proxy_url: &str, [proxy, no_proxy]: [&str; 2]| {
        let server = format!("https://{host}:{}", outside.port);
        let cluster = json!({"server": server, "certificate-authority": authority, "proxy-url": proxy_url});
        let config = json!({
            "current-context": "a",
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "users": [{"name": "a", "user": {"token": "mine"}}],
            "clusters": [{"name": "a", "cluster": cluster}],
        });
        outside.files.write("config", config.to_string());
        let mut command = usher();
        command.arg("doctor").env("KUBECONFIG", outside.files.path("config"));
        run(with_proxy(&mut command, proxy, no_proxy), "")
    };
    let proxy = outside.proxy.as_str();
    for (host, proxy_url, environment, tunnels) in [
        (HOST, "", ["", ""], 0),
        (HOST, "", [proxy, ""], 1),
        (HOST, "", [proxy.trim_start_matches("http://"), ",.svc,"], 1),
        (HOST, "", [proxy, ".svc, 192.0.2.0/24,"], 0),
        ("127.0.0.1", "", [proxy, ""], 0),
        ("127.0.0.1", proxy, ["", "*"], 1),
    ] {
        let finished = doctor(host, "server.crt", proxy_url, environment);
        assert!(finished.stdout.contains("v1.27.9 is too old"), "{host} {environment:?}: {finished:#?}");
        assert_eq!(outside.take_tunnels(), tunnels, "{host} {proxy_url} {environment:?}");
    }
    assert_contains(&outside.request("GET /version").unwrap(), "authorization: Bearer mine");
    assert_contains(&doctor(HOST, "stranger.crt", "", ["", ""]).failure(), "invalid peer certificate");
}

#[test]
fn services_and_registries_are_reached_through_a_proxy_and_only_services_get_the_token() {
    let Some(outside) = Outside::start() else { return };
    let Some(cluster) = Installation::prepare() else { return };
    outside.files.write("token", "for-services\n");
    let flags = [("registry-ca", "server.crt"), ("api-call-token", "token")]
        .map(|(flag, file)| format!("--{flag}={}", outside.files.path(file).display()));
    let mut command = cluster.serve_command(&[&flags[0], &flags[1]]);
    let mut usher = Usher::spawn(with_proxy(&mut command, &outside.proxy, ""), cluster.webhook_port);
    usher.wait_until_ready();
    let denial = |name: &str, source: &str, lookup| {
        let conditions = json!({"all": [{"key": "{{ answer.minor }}", "operator": "Equals", "value": "27"}]});
        let validate = json!({"message": "told {{ answer.gitVersion }}", "deny": {"conditions": conditions}});
        let rule = json!({"context": [{"name": "answer", source: lookup}], "validate": validate});
        cluster.enforce(&cluster_policy(name, "Pod", rule));
        wait_until("a denial", || cluster.try_pod("default", &json!({})).text().contains(name));
        cluster.try_pod("default", &json!({})).text()
    };
    let call = |authority| {
        let url = format!("https://{HOST}:{}/answer", outside.port);
        json!({"service": {"url": url, "caBundle": outside.files.read(authority)}})
    };
    assert_contains(&denial("misled", "apiCall", call("stranger.crt")), "invalid peer certificate");
    assert_contains(&denial("pinned", "apiCall", call("server.crt")), "told v1.27.9");
    assert_contains(&outside.request("GET /answer").unwrap(), "authorization: Bearer for-services");

    denial("pulling", "imageRegistry", json!({"reference": format!("{HOST}:{}/app:1", outside.port)}));
    assert!(!outside.request("GET /v2/app/manifests/1").unwrap().contains("for-services"));
    assert!(outside.take_tunnels() >= outside.requests.lock().unwrap().len());
}
