//! The transport floor: hyper and rustls on one thread, reading each review and allowing it unparsed.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::net::{TcpSocket, TcpStream};
use tokio_rustls::TlsAcceptor;

use crate::Result;

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, default_value = "127.0.0.1:9443")]
    listen: SocketAddr,
    #[arg(long)]
    tls_cert: PathBuf,
    #[arg(long)]
    tls_key: PathBuf,
}

pub fn run(args: &Args) -> Result {
    let chain = CertificateDer::pem_file_iter(&args.tls_cert)?.collect::<std::result::Result<_, _>>()?;
    let key = PrivateKeyDer::from_pem_file(&args.tls_key)?;
    let mut config = rustls::ServerConfig::builder_with_provider(crate::provider())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(chain, key)?;
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    config.send_tls13_tickets = 0;
    let acceptor = TlsAcceptor::from(Arc::new(config));
    crate::runtime()?.block_on(async {
        let socket = if args.listen.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(args.listen)?;
        let listener = socket.listen(4096)?;
        loop {
            tokio::spawn(serve(listener.accept().await?.0, acceptor.clone()));
        }
    })
}

async fn serve(stream: TcpStream, acceptor: TlsAcceptor) -> Result {
    stream.set_nodelay(true)?;
    let stream = acceptor.accept(stream).await?;
    if stream.get_ref().1.alpn_protocol() == Some(b"h2") {
        let mut builder = http2::Builder::new(TokioExecutor::new());
        builder.auto_date_header(false).serve_connection(TokioIo::new(stream), service_fn(allow)).await?;
    } else {
        let mut builder = http1::Builder::new();
        builder.auto_date_header(false).serve_connection(TokioIo::new(stream), service_fn(allow)).await?;
    }
    Ok(())
}

async fn allow(request: http::Request<Incoming>) -> Result<http::Response<Full<Bytes>>> {
    const OPENING: &[u8] =
        br#"{"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"allowed":true,"uid":""#;
    let body = request.into_body().collect().await?.to_bytes();
    let key = memchr::memmem::find(&body, br#""uid""#).ok_or("the review has no uid")?;
    let uid = body[key..].split(|byte| *byte == b'"').nth(3).unwrap_or_default();
    let answer = Full::new([OPENING, uid, br#""}}"#].concat().into());
    Ok(http::Response::builder().header(http::header::CONTENT_TYPE, "application/json").body(answer)?)
}
