//! A blocking HTTP/1.1 client for loopback, low-level enough to send what no well-behaved client would.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};

use super::Identity;
use super::wait::PATIENCE;

/// Where and how to connect. Its own request methods use a fresh connection each time.
#[derive(Clone)]
pub struct Client {
    port: u16,
    tls: Option<Arc<ClientConfig>>,
    name: String,
    token: Option<String>,
}

impl Client {
    pub fn http(port: u16) -> Self {
        Self { port, tls: None, name: "127.0.0.1".into(), token: None }
    }

    /// A client that trusts the certificates in `authority` (PEM).
    pub fn https(port: u16, authority: &str) -> Self {
        Self { tls: Some(Arc::new(Self::tls_config(authority, None))), ..Self::http(port) }
    }

    /// A client that also shows a certificate of its own.
    pub fn mutual(port: u16, authority: &str, identity: &Identity) -> Self {
        Self { tls: Some(Arc::new(Self::tls_config(authority, Some(identity)))), ..Self::http(port) }
    }

    pub fn tls_config(authority: &str, identity: Option<&Identity>) -> ClientConfig {
        let certificates = |pem: &str| -> Vec<_> {
            CertificateDer::pem_slice_iter(pem.as_bytes()).map(Result::unwrap).collect()
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates(authority));
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
        let builder = builder.unwrap().with_root_certificates(roots);
        let Some(identity) = identity else { return builder.with_no_client_auth() };
        let key = PrivateKeyDer::from_pem_slice(identity.key.as_bytes()).unwrap();
        builder.with_client_auth_cert(certificates(&identity.certificate), key).unwrap()
    }

    /// Expects the server's certificate to be for `name`.
    pub fn with_server_name(self, name: &str) -> Self {
        Self { name: name.into(), ..self }
    }

    pub fn with_token(self, token: &str) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    pub fn connect(&self) -> io::Result<Connection> {
        let mut socket = TcpStream::connect(("127.0.0.1", self.port))?;
        socket.set_nodelay(true)?;
        socket.set_read_timeout(Some(PATIENCE))?;
        let stream: Box<dyn Stream> = match &self.tls {
            None => Box::new(socket),
            Some(config) => {
                let name = ServerName::try_from(self.name.clone()).unwrap();
                let mut session = ClientConnection::new(config.clone(), name).unwrap();
                session.complete_io(&mut socket)?;
                Box::new(StreamOwned::new(session, socket))
            }
        };
        Ok(Connection { stream: BufReader::new(stream), token: self.token.clone() })
    }

    pub fn try_get(&self, path: &str) -> io::Result<Response> {
        self.connect()?.request("GET", path, "application/json", b"")
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Response {
        self.try_get(path).unwrap()
    }

    #[track_caller]
    pub fn post(&self, path: &str, body: impl AsRef<[u8]>) -> Response {
        self.request("POST", path, "application/json", body.as_ref())
    }

    #[track_caller]
    pub fn request(&self, method: &str, path: &str, content_type: &str, body: &[u8]) -> Response {
        self.connect().unwrap().request(method, path, content_type, body).unwrap()
    }
}

trait Stream: Read + Write + Send {}
impl<T: Read + Write + Send> Stream for T {}

/// One connection, kept open between requests.
pub struct Connection {
    stream: BufReader<Box<dyn Stream>>,
    token: Option<String>,
}

impl Connection {
    pub fn post(&mut self, path: &str, body: &[u8]) -> io::Result<Response> {
        self.request("POST", path, "application/json", body)
    }

    pub fn request(&mut self, method: &str, path: &str, kind: &str, body: &[u8]) -> io::Result<Response> {
        self.send(&[self.head(method, path, kind, body.len()).as_bytes(), body].concat())?;
        self.receive()
    }

    /// The head of a request whose body has `length` bytes.
    pub fn head(&self, method: &str, path: &str, content_type: &str, length: usize) -> String {
        let token = self.token.as_ref().map(|token| format!("Authorization: Bearer {token}\r\n"));
        format!(
            "{method} {path} HTTP/1.1\r\nHost: localhost\r\n{}Content-Type: {content_type}\r\n\
             Content-Length: {length}\r\n\r\n",
            token.unwrap_or_default()
        )
    }

    pub fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.stream.get_mut().write_all(bytes)?;
        self.stream.get_mut().flush()
    }

    pub fn receive(&mut self) -> io::Result<Response> {
        let status = self.line()?.split(' ').nth(1).unwrap().parse().unwrap();
        let mut response = Response { status, headers: Vec::new(), body: Vec::new() };
        while let Some((name, value)) = self.line()?.split_once(':') {
            response.headers.push((name.to_ascii_lowercase(), value.trim().to_owned()));
        }
        if let Some(length) = response.header("content-length") {
            self.read(length.parse().unwrap(), &mut response.body)?;
        } else if response.header("transfer-encoding") == Some("chunked") {
            self.read_chunks(&mut response.body)?;
        }
        Ok(response)
    }

    fn read_chunks(&mut self, body: &mut Vec<u8>) -> io::Result<()> {
        loop {
            let length = usize::from_str_radix(&self.line()?, 16).unwrap();
            self.read(length, body)?;
            self.line()?;
            if length == 0 {
                return Ok(());
            }
        }
    }

    fn read(&mut self, length: usize, body: &mut Vec<u8>) -> io::Result<()> {
        let start = body.len();
        body.resize(start + length, 0);
        self.stream.read_exact(&mut body[start..])
    }

    fn line(&mut self) -> io::Result<String> {
        let mut line = String::new();
        match self.stream.read_line(&mut line)? {
            0 => Err(io::ErrorKind::UnexpectedEof.into()),
            _ => Ok(line.trim_end().to_owned()),
        }
    }
}

pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Response {
    /// The value of a header, named in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        match serde_json::from_slice(&self.body) {
            Ok(json) => json,
            Err(error) => panic!("{error} in {self:?}"),
        }
    }

    /// The JSON body of a response that must be a success.
    #[track_caller]
    pub fn success(&self) -> serde_json::Value {
        assert!((200..300).contains(&self.status), "expected success: {self:?}");
        self.json()
    }
}

impl std::fmt::Debug for Response {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "HTTP {}: {:.2000}", self.status, self.text())
    }
}
