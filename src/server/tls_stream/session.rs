//! Drives rustls's unbuffered state machine. No sockets.

use std::io::{self, ErrorKind};
use std::sync::Arc;

use bytes::BytesMut;
use rustls::server::UnbufferedServerConnection;
use rustls::unbuffered::{
    ConnectionState, EncodeError, EncryptError, InsufficientSizeError, UnbufferedStatus,
};
use rustls::{CommonState, ServerConfig};
use tokio::io::ReadBuf;

/// rustls's buffered connections allow as much.
const MAX_INCOMPLETE: usize = 64 << 10;

pub(super) struct Session {
    connection: UnbufferedServerConnection,
    /// The beginning of a record or of a handshake message.
    pub incomplete: Vec<u8>,
    /// Decrypted, and too much for the reader's buffer.
    pub unread: BytesMut,
    /// For the socket.
    pub outgoing: Vec<u8>,
    pub peer_has_closed: bool,
    /// After a failure rustls must not see the same bytes again.
    has_failed: bool,
}

/// What to send once all that came in is dealt with.
#[derive(Clone, Copy)]
enum Then<'a> {
    Nothing,
    Text(&'a [u8]),
    Close,
}

impl Session {
    pub fn new(config: Arc<ServerConfig>) -> io::Result<Self> {
        Ok(Self {
            connection: UnbufferedServerConnection::new(config).map_err(io::Error::other)?,
            incomplete: Vec::new(),
            unread: BytesMut::new(),
            outgoing: Vec::new(),
            peer_has_closed: false,
            has_failed: false,
        })
    }

    pub fn state(&self) -> &CommonState {
        &self.connection
    }

    /// Decrypts the records that `received` completes into `out`, and what does not fit into `unread`.
    pub fn decrypt(&mut self, received: &mut [u8], out: &mut ReadBuf<'_>) -> io::Result<()> {
        self.advance(received, out, Then::Nothing)?;
        if self.incomplete.len() > MAX_INCOMPLETE {
            return Err(io::Error::new(ErrorKind::InvalidData, "a handshake message is too large"));
        }
        Ok(())
    }

    pub fn encrypt(&mut self, text: &[u8]) -> io::Result<()> {
        self.advance(&mut [], &mut ReadBuf::new(&mut []), Then::Text(text))
    }

    pub fn close(&mut self) -> io::Result<()> {
        self.advance(&mut [], &mut ReadBuf::new(&mut []), Then::Close)
    }

    fn advance(&mut self, received: &mut [u8], out: &mut ReadBuf<'_>, then: Then<'_>) -> io::Result<()> {
        if self.has_failed {
            return Err(ErrorKind::ConnectionAborted.into());
        }
        let mut joined = std::mem::take(&mut self.incomplete);
        let records = if joined.is_empty() {
            received
        } else {
            joined.extend_from_slice(received);
            &mut joined
        };
        let mut done = 0;
        let result = loop {
            match self.step(records, &mut done, out, then) {
                Ok(true) => {}
                ended => break ended.map(drop),
            }
        };
        self.has_failed = result.is_err();
        if self.has_failed && self.connection.wants_write() {
            // This fetches the alert, and has no failure that matters more than the first.
            let _ = self.step(records, &mut done, out, Then::Nothing);
        }
        self.incomplete = records.get(done..).unwrap_or_default().to_vec();
        result
    }

    /// Says whether there is more to do. `done` counts the bytes of `records` that rustls is through with.
    fn step(
        &mut self,
        records: &mut [u8],
        done: &mut usize,
        out: &mut ReadBuf<'_>,
        then: Then<'_>,
    ) -> io::Result<bool> {
        let rest = records.get_mut(*done..).unwrap_or_default();
        let UnbufferedStatus { discard, state } = self.connection.process_tls_records(rest);
        *done += discard;
        match (state.map_err(invalid)?, then) {
            (ConnectionState::ReadTraffic(mut traffic), _) => {
                while let Some(record) = traffic.next_record().transpose().map_err(invalid)? {
                    let (fits, rest) = record.payload.split_at(record.payload.len().min(out.remaining()));
                    out.put_slice(fits);
                    self.unread.extend_from_slice(rest);
                    *done += record.discard;
                }
            }
            (ConnectionState::EncodeTlsData(mut message), _) => {
                append(&mut self.outgoing, |room| message.encode(room))?;
            }
            (ConnectionState::TransmitTlsData(queued), _) => queued.done(),
            (ConnectionState::PeerClosed, _) => self.peer_has_closed = true,
            (ConnectionState::WriteTraffic(mut traffic), Then::Text(text)) => {
                return append(&mut self.outgoing, |room| traffic.encrypt(text, room)).map(|()| false);
            }
            (ConnectionState::WriteTraffic(mut traffic), Then::Close) => {
                return append(&mut self.outgoing, |room| traffic.queue_close_notify(room)).map(|()| false);
            }
            (_, Then::Text(_)) => return Err(ErrorKind::BrokenPipe.into()),
            (_, Then::Nothing | Then::Close) => return Ok(false),
        }
        Ok(true)
    }
}

fn invalid(error: rustls::Error) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, error)
}

/// Lets `write` add to `bytes`. rustls tells the room that it needs by failing without it.
fn append<E: Shortage>(
    bytes: &mut Vec<u8>,
    mut write: impl FnMut(&mut [u8]) -> Result<usize, E>,
) -> io::Result<()> {
    let start = bytes.len();
    loop {
        match write(bytes.split_at_mut(start).1) {
            Ok(written) => {
                bytes.truncate(start + written);
                return Ok(());
            }
            Err(error) => match error.shortage() {
                Some(room) => bytes.resize(start + room.required_size, 0),
                None => {
                    bytes.truncate(start);
                    return Err(io::Error::other(error));
                }
            },
        }
    }
}

trait Shortage: std::error::Error + Send + Sync + 'static {
    fn shortage(&self) -> Option<InsufficientSizeError>;
}

impl Shortage for EncodeError {
    fn shortage(&self) -> Option<InsufficientSizeError> {
        if let Self::InsufficientSize(room) = self { Some(*room) } else { None }
    }
}

impl Shortage for EncryptError {
    fn shortage(&self) -> Option<InsufficientSizeError> {
        if let Self::InsufficientSize(room) = self { Some(*room) } else { None }
    }
}
