use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, RootCertStore, SupportedProtocolVersion};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use tokio_rustls::TlsConnector;

use super::*;
use crate::server::tls::{Tls, self_signed};

type Client = tokio_rustls::client::TlsStream<TcpStream>;

async fn sockets() -> (TcpStream, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
    client.set_nodelay(true).unwrap();
    (client, listener.accept().await.unwrap().0)
}

fn configs(version: &'static SupportedProtocolVersion) -> (ClientConfig, Arc<ServerConfig>) {
    let (tls, (certificate, key), mut roots) =
        (Tls::new().unwrap(), self_signed().unwrap(), RootCertStore::empty());
    tls.set_certificate(certificate.as_bytes(), key.as_bytes()).unwrap();
    roots.add(CertificateDer::from_pem_slice(certificate.as_bytes()).unwrap()).unwrap();
    let client = ClientConfig::builder_with_provider(tls.config().crypto_provider().clone());
    let client = client.with_protocol_versions(&[version]).unwrap().with_root_certificates(roots);
    (client.with_no_client_auth(), tls.config())
}

async fn connect((client, server): (ClientConfig, Arc<ServerConfig>)) -> (Client, Box<TlsStream>) {
    let (near, far) = sockets().await;
    let client = TlsConnector::from(Arc::new(client)).connect("localhost".try_into().unwrap(), near);
    tokio::try_join!(client, TlsStream::accept(far, server)).unwrap()
}

fn held_bytes(stream: &TlsStream) -> usize {
    let Session { incomplete, unread, outgoing, .. } = &stream.session;
    incomplete.capacity() + unread.capacity() + outgoing.capacity()
}

#[tokio::test]
async fn bytes_arrive_whole_however_records_are_cut() {
    let mut rng = fastrand::Rng::with_seed(3);
    // The longest is more than the sockets hold, so that writes have to wait.
    for (version, record, length) in
        [(&TLS13, None, 12 << 20), (&TLS13, Some(32), 9000), (&TLS12, Some(32), 9000)]
    {
        let (mut config, server) = configs(version);
        config.max_fragment_size = record;
        let (mut client, mut server) = connect((config, server)).await;
        let mut sent = vec![0; length];
        rng.fill(&mut sent);
        let ask = async {
            client.write_all(&sent).await.unwrap();
            client.shutdown().await.unwrap();
            let mut echo = Vec::new();
            client.read_to_end(&mut echo).await.unwrap();
            echo
        };
        let answer = async {
            let mut request = Vec::new();
            server.read_to_end(&mut request).await.unwrap();
            server.write_all(&request).await.unwrap();
            server.shutdown().await.unwrap();
        };
        assert!(tokio::join!(ask, answer).0 == sent);
    }
}

#[tokio::test]
async fn nothing_is_held_between_requests_and_keys_can_change() {
    let (mut client, mut server) = connect(configs(&TLS13)).await;
    for round in 0..3 {
        client.get_mut().1.refresh_traffic_keys().unwrap();
        client.write_all(&[round; 7000]).await.unwrap();
        for _ in 0..7 {
            let mut part = [9; 1000];
            server.read_exact(&mut part).await.unwrap();
            assert_eq!(part, [round; 1000]);
        }
        server.write_u8(round).await.unwrap();
        server.flush().await.unwrap();
        assert_eq!((client.read_u8().await.unwrap(), held_bytes(&server)), (round, 0));
    }
}

#[tokio::test]
async fn a_broken_record_ends_the_connection_with_an_alert() {
    let (mut client, mut server) = connect(configs(&TLS13)).await;
    client.get_mut().0.write_all(&[&[23, 3, 3, 0, 32][..], &[0; 32]].concat()).await.unwrap();
    assert_eq!(server.read_u8().await.unwrap_err().kind(), ErrorKind::InvalidData);
    assert_eq!(server.write_u8(1).await.unwrap_err().kind(), ErrorKind::ConnectionAborted);
    assert_eq!(client.read_u8().await.unwrap_err().to_string(), "received fatal alert: BadRecordMac");
}

#[tokio::test]
async fn a_connection_that_is_cut_is_not_taken_for_closed() {
    let (client, mut server) = connect(configs(&TLS13)).await;
    drop(client);
    assert_eq!(server.read(&mut [0]).await.unwrap_err().kind(), ErrorKind::UnexpectedEof);
}

#[tokio::test]
async fn a_handshake_message_cannot_grow_without_bound() {
    let (mut near, far) = sockets().await;
    // A hello of 60,000 bytes, in records that each bring one.
    let hello = [&[22, 3, 1, 0, 4, 1, 0, 0xea, 0x60][..], &[22, 3, 1, 0, 1, 0].repeat(20_000)].concat();
    let (_, accepted) = tokio::join!(near.write_all(&hello), TlsStream::accept(far, configs(&TLS13).1));
    assert_eq!(accepted.err().unwrap().to_string(), "a handshake message is too large");
}

#[tokio::test]
async fn a_damaged_hello_is_refused_without_a_panic() {
    let (mut rng, (mut client, server)) = (fastrand::Rng::with_seed(5), configs(&TLS13));
    client.max_fragment_size = Some(100);
    let mut client = rustls::ClientConnection::new(client.into(), "localhost".try_into().unwrap()).unwrap();
    let (mut hello, mut refused) = (Vec::new(), 0);
    while client.wants_write() {
        client.write_tls(&mut hello).unwrap();
    }
    for _ in 0..500 {
        let (mut damaged, mut session) = (hello.clone(), Session::new(server.clone()).unwrap());
        damaged[rng.usize(..200)] = rng.u8(..);
        let parts = damaged.chunks_mut(rng.usize(1..300));
        let failures = parts.filter_map(|part| session.decrypt(part, &mut ReadBuf::new(&mut [])).err());
        refused += failures.count().min(1);
        assert!(session.state().is_handshaking());
    }
    assert!(refused > 50, "{refused}");
}
