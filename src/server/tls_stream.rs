//! A TLS connection that holds no buffer between requests.
//!
//! tokio-rustls keeps 8 KiB for each connection, and reads 4 KiB at a time. Here one system call takes all that the
//! socket holds, and rustls decrypts it where it lies.

mod session;

use std::io::{self, ErrorKind, IoSlice};
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::Buf;
use rustls::{CommonState, ServerConfig};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

use self::session::Session;

/// The most that is read, or encrypted, at once.
const CHUNK: usize = 32 << 10;

pub(super) struct TlsStream {
    socket: TcpStream,
    session: Session,
}

impl TlsStream {
    /// Boxed, or each connection's task would keep room for copies of rustls's state.
    pub async fn accept(socket: TcpStream, config: Arc<ServerConfig>) -> io::Result<Box<Self>> {
        let mut stream = Box::new(Self { socket, session: Session::new(config)? });
        std::future::poll_fn(|context| stream.poll_handshake(context)).await?;
        Ok(stream)
    }

    /// What the handshake settled.
    pub fn terms(&self) -> &CommonState {
        self.session.state()
    }

    fn poll_handshake(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        loop {
            ready!(self.poll_send(context))?;
            if !self.terms().is_handshaking() {
                return Poll::Ready(Ok(()));
            }
            if self.session.peer_has_closed {
                return Poll::Ready(Err(ErrorKind::UnexpectedEof.into()));
            }
            ready!(self.poll_receive(context, &mut ReadBuf::new(&mut [])))?;
        }
    }

    /// Reads the socket once.
    fn poll_receive(&mut self, context: &mut Context<'_>, out: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let mut room = [const { MaybeUninit::uninit() }; CHUNK];
        let mut received = ReadBuf::uninit(&mut room);
        ready!(Pin::new(&mut self.socket).poll_read(context, &mut received))?;
        if received.filled().is_empty() {
            return Poll::Ready(Err(ErrorKind::UnexpectedEof.into()));
        }
        Poll::Ready(self.session.decrypt(received.filled_mut(), out).inspect_err(|_| {
            // The alert that says why. The connection is lost whether or not it goes out.
            let _ = self.poll_send(context);
        }))
    }

    fn poll_send(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let outgoing = &mut self.session.outgoing;
        while !outgoing.is_empty() {
            match ready!(Pin::new(&mut self.socket).poll_write(context, outgoing))? {
                0 => return Poll::Ready(Err(ErrorKind::WriteZero.into())),
                sent => drop(outgoing.drain(..sent)),
            }
        }
        outgoing.shrink_to_fit();
        Poll::Ready(Ok(()))
    }
}

impl AsyncRead for TlsStream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        out: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let (unread, room) = (&mut self.session.unread, out.remaining());
        let part = unread.get(..room).unwrap_or(unread);
        out.put_slice(part);
        unread.advance(part.len());
        if unread.is_empty() {
            *unread = Default::default();
        }
        while room > 0 && out.remaining() == room && !self.session.peer_has_closed {
            ready!(self.poll_receive(context, out))?;
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for TlsStream {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    /// What this takes goes out with the next write or flush.
    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        ready!(self.poll_send(context))?;
        let length = parts.iter().map(|part| part.len()).sum::<usize>().min(CHUNK);
        let mut text = Vec::with_capacity(length);
        for part in parts {
            text.extend_from_slice(part.get(..length - text.len()).unwrap_or(part));
        }
        Poll::Ready(self.session.encrypt(&text).map(|()| length))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_send(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.session.close()?;
        ready!(self.poll_send(context))?;
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests;
