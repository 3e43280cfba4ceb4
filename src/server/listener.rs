//! The threads and sockets. Each worker has its own runtime, and one more runtime accepts connections and serves
//! the metrics port.
//!
//! A connection stays on its worker for life, so a review never crosses threads or wakes another core.

use std::collections::VecDeque;
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

use super::gateway::Lifecycle;
use super::metrics::OWN;
use super::route::LONGEST_TIMEOUT;
use super::{Gateway, STACK, batch, connection, monitor};

/// The API server opens a connection for each call of a burst.
const BACKLOG: u32 = 4096;

/// Open connections of the metrics port.
const MAX_SCRAPERS: usize = 128;

const PAUSE: Duration = Duration::from_millis(10);

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("cannot listen on {0}: {1}")]
    Listen(SocketAddr, io::Error),
    #[error("cannot start a thread: {0}")]
    Thread(#[from] io::Error),
}

/// A gateway that is being served. Its threads end when this is dropped.
pub struct Server {
    pub webhook_address: SocketAddr,
    pub metrics_address: SocketAddr,
    gateway: Arc<Gateway>,
    workers: Arc<[Worker]>,
    accepting: JoinHandle<()>,
    /// Dropping this stops the task that accepts connections.
    stay_open: oneshot::Sender<()>,
    _front: Thread,
}

impl Server {
    pub fn start(
        gateway: Arc<Gateway>,
        webhook: SocketAddr,
        metrics: SocketAddr,
    ) -> Result<Self, StartError> {
        let front = Thread::spawn("usher-accept".into())?;
        let _within = front.runtime.enter();
        let (webhook, webhook_address) =
            listen(webhook).map_err(|error| StartError::Listen(webhook, error))?;
        let (metrics, metrics_address) =
            listen(metrics).map_err(|error| StartError::Listen(metrics, error))?;
        let workers: Arc<[_]> = (0..gateway.options.workers).map(Worker::spawn).collect::<Result<_, _>>()?;
        tokio::spawn(accept_scrapes(metrics, gateway.clone()));
        let (stay_open, closing) = oneshot::channel();
        let accepting = tokio::spawn(accept_reviews(webhook, gateway.clone(), workers.clone(), closing));
        Ok(Self { webhook_address, metrics_address, gateway, workers, accepting, stay_open, _front: front })
    }

    /// Stops without failing a request.
    ///
    /// For `delay` it keeps serving, but reports that it is not ready and closes each connection after its answer.
    /// That gives the Service time to stop sending it clients. Then it stops listening and waits for the remaining
    /// connections.
    pub async fn drain(self, delay: Duration) {
        self.gateway.enter(Lifecycle::Draining);
        tokio::time::sleep(delay).await;
        self.gateway.enter(Lifecycle::Closing);
        drop(self.stay_open);
        // An error would only say that the task has ended already.
        let _ = self.accepting.await;
        let deadline = Instant::now() + LONGEST_TIMEOUT;
        while open_connections(&self.workers) > 0 && Instant::now() < deadline {
            tokio::time::sleep(PAUSE).await;
        }
    }
}

fn listen(address: SocketAddr) -> io::Result<(TcpListener, SocketAddr)> {
    let socket = match if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() } {
        // `[::]` means every address, also on a node whose kernel has no IPv6.
        Err(_) if address.ip() == Ipv6Addr::UNSPECIFIED => {
            return listen((Ipv4Addr::UNSPECIFIED, address.port()).into());
        }
        socket => socket?,
    };
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    let bound = socket.local_addr()?;
    Ok((socket.listen(BACKLOG)?, bound))
}

/// Waits for the next connection. It sets no timer, because each wake-up would interrupt a review on a shared core.
async fn next(listener: &TcpListener) -> TcpStream {
    loop {
        match listener.accept().await {
            Ok((stream, _)) if stream.set_nodelay(true).is_ok() => return stream,
            Ok(_) => {}
            Err(error) => {
                // Most likely the process is out of file descriptors, which only time can cure.
                tracing::warn!(
                    error = error.to_string(),
                    "cannot accept a connection; check the limit on open files"
                );
                tokio::time::sleep(10 * PAUSE).await;
            }
        }
    }
}

async fn accept_scrapes(listener: TcpListener, gateway: Arc<Gateway>) {
    let mut open = VecDeque::<JoinHandle<()>>::new();
    loop {
        let stream = next(&listener).await;
        open.retain(|connection| !connection.is_finished());
        // The oldest connection is closed to make room, so that idle clients cannot lock out a probe.
        if open.len() >= MAX_SCRAPERS {
            open.pop_front().inspect(JoinHandle::abort);
        }
        open.push_back(tokio::spawn(monitor::serve(stream, gateway.clone())));
    }
}

async fn accept_reviews(
    listener: TcpListener,
    gateway: Arc<Gateway>,
    workers: Arc<[Worker]>,
    closing: oneshot::Receiver<()>,
) {
    let hand_over = |stream: std::net::TcpStream| {
        let least_busy = workers.iter().min_by_key(|worker| worker.connections.load(Ordering::Relaxed));
        least_busy.inspect(|worker| worker.serve(stream, gateway.clone()));
    };
    let accept = async {
        loop {
            if open_connections(&workers) >= gateway.options.max_connections {
                tokio::time::sleep(PAUSE).await;
            } else if let Ok(stream) = next(&listener).await.into_std() {
                hand_over(stream);
            }
        }
    };
    tokio::select! {
        _ = closing => {}
        () = accept => {}
    }
    // Closing the socket would reset the connections that the kernel has completed.
    let Ok(listener) = listener.into_std() else { return };
    let waiting = listener.incoming().take(BACKLOG as usize).map_while(Result::ok);
    waiting.filter(|stream| stream.set_nonblocking(true).is_ok()).for_each(hand_over);
}

fn open_connections(workers: &[Worker]) -> usize {
    workers.iter().map(|worker| worker.connections.load(Ordering::Relaxed)).sum()
}

struct Worker {
    index: usize,
    thread: Thread,
    connections: Arc<AtomicUsize>,
}

impl Worker {
    fn spawn(index: usize) -> io::Result<Self> {
        Ok(Self {
            index,
            thread: Thread::spawn(format!("usher-worker-{index}"))?,
            connections: Arc::default(),
        })
    }

    fn serve(&self, stream: std::net::TcpStream, gateway: Arc<Gateway>) {
        let (open, index) = (Open::count(&self.connections), self.index);
        self.thread.runtime.spawn(async move {
            let _open = open;
            if let Ok(stream) = TcpStream::from_std(stream) {
                connection::serve(stream, gateway, index).await;
            }
        });
    }
}

/// Counts one open connection for as long as it lives.
struct Open(Arc<AtomicUsize>);

impl Open {
    fn count(connections: &Arc<AtomicUsize>) -> Self {
        connections.fetch_add(1, Ordering::Relaxed);
        OWN.connections.inc();
        Self(connections.clone())
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
        OWN.connections.dec();
    }
}

/// A thread with a runtime of its own, which ends when this is dropped.
struct Thread {
    runtime: Handle,
    _stop: oneshot::Sender<()>,
}

impl Thread {
    fn spawn(name: String) -> io::Result<Self> {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        builder.enable_all().thread_name("usher-pool").thread_stack_size(STACK);
        let runtime = batch::pace(&mut builder).build()?;
        let (_stop, stopped) = oneshot::channel();
        let handle = runtime.handle().clone();
        std::thread::Builder::new().name(name).stack_size(STACK).spawn(move || {
            let _ = runtime.block_on(stopped);
            runtime.shutdown_background();
        })?;
        Ok(Self { runtime: handle, _stop })
    }
}
