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
