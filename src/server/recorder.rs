//! `--record`: a sample of the reviews goes to files, through a thread of its own.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bumpalo::Bump;
use bytes::Bytes;
use jiff::Timestamp;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use super::STACK;
use super::metrics::OWN;
use crate::admission::recording::{HEADER, line_of};
use crate::engine::Phase;
use crate::value::Parser;

/// The most bytes that may be queued while the disk is slow.
const QUEUED_BYTES: usize = 32 << 20;

/// The size limit is divided among this many files, so each rotation deletes that fraction of the recording.
const FILES: u64 = 8;

const PREFIX: &str = "reviews-";
const SUFFIX: &str = ".jsonl";

pub struct Recorder {
    ratio: f64,
    queue: mpsc::UnboundedSender<Queued>,
    /// A permit for each byte that the queue may hold.
    room: Arc<Semaphore>,
}

struct Queued {
    body: Bytes,
    phase: Phase,
    route: String,
    time: Timestamp,
    _room: OwnedSemaphorePermit,
}

impl Recorder {
    /// Fails if nothing can be written in `folder`, whose recordings are kept to `cap` bytes.
    pub fn start(folder: &Path, ratio: f64, cap: u64) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let mut files = Files { folder: folder.to_owned(), cap, current: None };
        files.current = Some(files.rotate()?);
        let (queue, queued) = mpsc::unbounded_channel();
        // Writing a value recurses as deep as it nests.
        let thread = std::thread::Builder::new().name("recorder".into()).stack_size(STACK);
        thread.spawn(move || write_all(queued, files))?;
        Ok(Self { ratio, queue, room: Arc::new(Semaphore::new(QUEUED_BYTES)) })
    }

    /// Never waits: what the queue has no room for is dropped and counted.
    pub(super) fn offer(&self, phase: Phase, route: &str, body: &[u8]) {
        if fastrand::f64() >= self.ratio {
            return;
        }
        let size =
            u32::try_from(body.len().saturating_add(route.len() + size_of::<Queued>())).unwrap_or(u32::MAX);
        let sent = Arc::clone(&self.room).try_acquire_many_owned(size).is_ok_and(|room| {
            // A copy, since the original may share a larger buffer with its connection.
            let body = Bytes::copy_from_slice(body);
            self.queue
                .send(Queued { body, phase, route: route.into(), time: Timestamp::now(), _room: room })
                .is_ok()
        });
        if !sent {
            count_loss();
        }
    }
}

fn count_loss() {
    OWN.dropped.with_label_values(&["recording"]).inc();
}

fn write_all(mut queued: mpsc::UnboundedReceiver<Queued>, mut files: Files) {
    let mut is_failing = false;
    while let Some(review) = queued.blocking_recv() {
        let arena = Bump::new();
        let line = Parser::default()
            .parse(&review.body, &arena, |it| line_of(it, review.phase, &review.route, review.time, &arena));
        let Ok(Some(line)) = line else { continue };
        let written = files.append(line.as_bytes());
        if let Err(error) = &written {
            count_loss();
            if !is_failing {
                tracing::warn!(%error, "cannot record reviews; check the free space and permissions of the --record folder");
            }
        }
        is_failing = written.is_err();
    }
}

struct Files {
    folder: PathBuf,
    cap: u64,
    /// The open file and its length. A file is abandoned after a failed write, because it may end in half a line.
    current: Option<(File, u64)>,
}

impl Files {
    fn file_limit(&self) -> u64 {
        self.cap / FILES
    }

    fn append(&mut self, line: &[u8]) -> io::Result<()> {
        let (length, limit) = (line.len() as u64, self.file_limit());
        if HEADER.len() as u64 + length > limit {
            return Err(io::Error::other("a review is larger than an eighth of --record-max-mib"));
        }
        let roomy = self.current.take().filter(|(_, written)| written + length <= limit);
        let (mut file, written) = roomy.map_or_else(|| self.rotate(), Ok)?;
        file.write_all(line)?;
        self.current = Some((file, written + length));
        Ok(())
    }

    /// Makes room for a full file, and starts it. Names sort by age, and differ between replicas.
    fn rotate(&self) -> io::Result<(File, u64)> {
        self.prune(self.cap - self.file_limit())?;
        let time = Timestamp::now().strftime("%Y%m%dT%H%M%S%.6fZ");
        let path = self.folder.join(format!("{PREFIX}{time}-{:08x}{SUFFIX}", fastrand::u32(..)));
        let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path)?;
        // On a full disk every review would leave an empty file behind.
        file.write_all(HEADER.as_bytes()).inspect_err(|_| _ = fs::remove_file(&path))?;
        Ok((file, HEADER.len() as u64))
    }

    /// Deletes the oldest recordings, and nothing else, until `keep` bytes at most are left.
    fn prune(&self, keep: u64) -> io::Result<()> {
        let is_recording = |name: &str| name.starts_with(PREFIX) && name.ends_with(SUFFIX);
        let entries = fs::read_dir(&self.folder)?.flatten();
        let mut recordings: Vec<_> = entries
            .filter(|entry| entry.file_name().to_str().is_some_and(is_recording))
            .filter_map(|entry| Some((entry.path(), entry.metadata().ok()?.len())))
            .collect();
        recordings.sort();
        let mut total = 0;
        for (path, length) in recordings.iter().rev() {
            total += length;
            if total > keep {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }
}
