//! Connections to the webhook.
//!
//! HTTP/1.1 is written by hand: the generator must cost less than the floor, or the floor would never be busy.

use std::net::SocketAddr;
use std::sync::Arc;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::client::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo};
use memchr::memmem;
use rustls::ClientConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use super::review::{Review, UID_LENGTH};
use crate::Result;

pub struct Target {
    address: SocketAddr,
    name: ServerName<'static>,
    uri: http::Uri,
    /// The request's head, up to the value of its `Content-Length`.
    head: String,
    /// For HTTP/1.1 and HTTP/2.
    tls: [TlsConnector; 2],
}

impl Target {
    pub fn new(url: &url::Url, authority: &str, server_name: Option<&str>) -> Result<Self> {
        let host =
            url.host_str().filter(|_| url.scheme() == "https").ok_or("the URL must begin with https://")?;
        let mut roots = rustls::RootCertStore::empty();
        roots.add_parsable_certificates(CertificateDer::pem_slice_iter(authority.as_bytes()).flatten());
        let mut config = ClientConfig::builder_with_provider(crate::provider())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
        // The API server never resumes a session.
        config.resumption = rustls::client::Resumption::disabled();
        let mut url = url.clone();
        url.set_query(Some("timeout=10s"));
        Ok(Self {
            address: *url.socket_addrs(|| None)?.first().ok_or("the URL's host has no address")?,
            name: server_name.unwrap_or(host.trim_matches(['[', ']'])).to_owned().try_into()?,
            uri: url.as_str().parse()?,
            head: format!(
                "POST {}?timeout=10s HTTP/1.1\r\nHost: {host}\r\nUser-Agent: kube-apiserver-admission\r\n\
                 Accept: application/json, */*\r\nContent-Type: application/json\r\n\
                 Accept-Encoding: gzip\r\nContent-Length: ",
                url.path()
            ),
            tls: ["http/1.1", "h2"].map(|protocol| {
                let mut config = config.clone();
                config.alpn_protocols = vec![protocol.into()];
                Arc::new(config).into()
            }),
        })
    }

    pub async fn connect(&self, multiplexed: bool) -> Result<Link> {
        let socket = TcpStream::connect(self.address).await;
        let socket = socket.map_err(|error| format!("cannot connect to {}: {error}", self.address))?;
        socket.set_nodelay(true)?;
        let stream = self.tls[usize::from(multiplexed)].connect(self.name.clone(), socket).await?;
        if !multiplexed {
            return Ok(Link::Http1(Box::new(stream)));
        }
        let (sender, connection) = http2::handshake(TokioExecutor::new(), TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        Ok(Link::Http2(sender))
    }
}

pub enum Link {
    Http1(Box<TlsStream<TcpStream>>),
    Http2(http2::SendRequest<Full<Bytes>>),
}

pub struct Answer {
    pub status: u16,
    pub body: Bytes,
    /// Whether the server asked for the connection to be closed.
    pub last: bool,
}

impl Link {
    /// Another handle on the same connection, if it can carry several requests at once.
    pub fn share(&self) -> Option<Self> {
        match self {
            Self::Http1(_) => None,
            Self::Http2(sender) => Some(Self::Http2(sender.clone())),
        }
    }

    pub async fn send(&mut self, target: &Target, review: &Review, uid: &[u8]) -> Result<Answer> {
        let (before, after) = (&review.body[..review.uid_at], &review.body[review.uid_at + UID_LENGTH..]);
        match self {
            Self::Http1(stream) => {
                let mut length = itoa::Buffer::new();
                let length = length.format(review.body.len()).as_bytes();
                let request = [target.head.as_bytes(), length, b"\r\n\r\n", before, uid, after].concat();
                stream.write_all(&request).await?;
                stream.flush().await?;
                receive(stream).await
            }
            Self::Http2(sender) => {
                let request =
                    http::Request::post(target.uri.clone()).header("content-type", "application/json");
                let request = request.body(Full::new([before, uid, after].concat().into()))?;
                let (head, body) = sender.send_request(request).await?.into_parts();
                Ok(Answer {
                    status: head.status.as_u16(),
                    body: body.collect().await?.to_bytes(),
                    last: false,
                })
            }
        }
    }
}

async fn receive(stream: &mut TlsStream<TcpStream>) -> Result<Answer> {
    let mut received = Vec::with_capacity(1024);
    loop {
        if stream.read_buf(&mut received).await? == 0 {
            return Err("the server closed the connection".into());
        }
        if let Some(answer) = parse(&received)? {
            return Ok(answer);
        }
    }
}

/// The answer, once all of it is there.
fn parse(received: &[u8]) -> Result<Option<Answer>> {
    let Some(end) = memmem::find(received, b"\r\n\r\n") else { return Ok(None) };
    let (head, rest) = (str::from_utf8(&received[..end])?, &received[end + 4..]);
    let header = |wanted: &str| {
        let mut headers = head.lines().filter_map(|line| line.split_once(':'));
        headers.find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value.trim())
    };
    let body = match header("content-length") {
        Some(length) => rest.get(..length.parse()?).map(<[u8]>::to_vec),
        None => unchunk(rest)?,
    };
    let status = head.split(' ').nth(1).ok_or("the answer is not HTTP")?.parse()?;
    Ok(body.map(|body| Answer { status, body: body.into(), last: header("connection") == Some("close") }))
}

/// Go's servers send longer answers in chunks.
fn unchunk(mut rest: &[u8]) -> Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Some(end) = memmem::find(rest, b"\r\n") {
        let length = u32::from_str_radix(str::from_utf8(&rest[..end])?, 16)? as usize;
        let Some((chunk, after)) = rest[end + 2..].split_at_checked(length + 2) else { break };
        if length == 0 {
            return Ok(Some(body));
        }
        body.extend_from_slice(&chunk[..length]);
        rest = after;
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_is_complete_only_with_its_last_byte() {
        for whole in [
            "HTTP/1.1 429 Too Many\r\nContent-Length: 3\r\nConnection: close\r\n\r\nabc",
            "HTTP/1.1 429 Too Many\r\nconnection: close\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n",
        ] {
            assert!((0..whole.len()).all(|end| parse(&whole.as_bytes()[..end]).unwrap().is_none()));
            let answer = parse(whole.as_bytes()).unwrap().unwrap();
            assert_eq!((answer.status, &answer.body[..], answer.last), (429, &b"abc"[..], true));
        }
    }
}
