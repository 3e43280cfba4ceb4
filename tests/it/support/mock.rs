//! A stand-in for a service that speaks HTTP/1.1, with or without TLS.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::Value;

use super::{Identity, Response};

#[derive(Clone, Debug)]
pub struct Call {
    pub method: String,
    /// The path and the query.
    pub target: String,
    headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Call {
    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap()
    }

    /// Empty if it is absent. The name is in lower case.
    pub fn header(&self, name: &str) -> &str {
        self.headers.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value)
    }

    /// A field of the query or of a form. Empty if it is absent.
    pub fn field(&self, name: &str) -> String {
        let query = self.target.split_once('?').unwrap_or_default().1;
        let mut fields =
            url::form_urlencoded::parse(query.as_bytes()).chain(url::form_urlencoded::parse(&self.body));
        fields.find(|(key, _)| key == name).unwrap_or_default().1.into()
    }

    /// All that was sent.
    pub fn text(&self) -> String {
        format!("{} {:?} {}", self.target, self.headers, String::from_utf8_lossy(&self.body))
    }

    fn read(stream: &mut impl BufRead) -> Option<Self> {
        // A caller may try TLS on a plain port first.
        stream.fill_buf().ok()?.first().filter(|it| it.is_ascii_uppercase())?;
        let head: Vec<_> = stream.lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
        let (mut words, headers) =
            (head.first()?.split(' '), head.iter().filter_map(|it| it.split_once(": ")));
        let headers = headers.map(|(name, value)| (name.to_lowercase(), value.into())).collect();
        let mut call =
            Self { method: words.next()?.into(), target: words.next()?.into(), headers, body: Vec::new() };
        call.body = vec![0; call.header("content-length").parse().unwrap_or(0)];
        stream.read_exact(&mut call.body).ok().map(|()| call)
    }
}

impl Response {
    pub fn of(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into() }
    }

    pub fn of_json(json: Value) -> Self {
        Self::of(200, json.to_string()).with("content-type", "application/json")
    }

    pub fn with(mut self, header: &str, value: impl Into<String>) -> Self {
        self.headers.push((header.into(), value.into()));
        self
    }
}

/// Serves plain HTTP on a free port, and gives that port.
pub fn mock(answer: impl Fn(&Call) -> Response + Send + Sync + 'static) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    mock_on(listener, None, move |call| Some(answer(call)));
    port
}

/// Where `answer` gives nothing, the connection is closed.
pub fn mock_on(
    listener: TcpListener,
    identity: Option<&Identity>,
    answer: impl Fn(&Call) -> Option<Response> + Send + Sync + 'static,
) {
    let (tls, answer) = (identity.map(tls_config), Arc::new(answer));
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let (tls, answer) = (tls.clone(), answer.clone());
            _ = socket.set_nodelay(true);
            std::thread::spawn(move || match tls {
                Some(tls) => {
                    converse(StreamOwned::new(ServerConnection::new(tls).unwrap(), socket), &*answer)
                }
                None => converse(socket, &*answer),
            });
        }
    });
}

fn tls_config(identity: &Identity) -> Arc<ServerConfig> {
    let chain = vec![CertificateDer::from_pem_slice(identity.certificate.as_bytes()).unwrap()];
    let key = PrivateKeyDer::from_pem_slice(identity.key.as_bytes()).unwrap();
    let provider = rustls::crypto::aws_lc_rs::default_provider().into();
    let tls = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
    Arc::new(tls.with_no_client_auth().with_single_cert(chain, key).unwrap())
}

fn converse(stream: impl Read + Write, answer: &impl Fn(&Call) -> Option<Response>) -> Option<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let call = Call::read(&mut stream)?;
        let Response { status, headers, body } = answer(&call)?;
        let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let head = format!("HTTP/1.1 {status} Status\r\n{headers}content-length: {}\r\n\r\n", body.len());
        let body = if call.method == "HEAD" { &[][..] } else { &body };
        stream.get_mut().write_all(&[head.as_bytes(), body].concat()).ok()?;
    }
}
