//! Bounded threads for the reviews that would hold up a thread that serves connections.

use std::sync::Arc;
use std::time::Instant;

use tokio::sync::Semaphore;

use super::limits::Quota;

/// Reviews that may wait for lookups at once. They use a thread each, and no processor.
const WAITING_THREADS: usize = 64;

/// Slow lookups and heavy computation queue apart, so that neither starves the other.
pub(super) struct Pool {
    pub waiting: Lane,
    pub computing: Lane,
}

impl Pool {
    /// Each lane holds at most a quarter of `max_requests`, which leaves half for ordinary reviews.
    pub fn new(workers: usize, max_requests: usize) -> Self {
        let lane = |threads| Lane {
            threads: Arc::new(Semaphore::new(threads)),
            places: Arc::new(Quota::new(max_requests / 4)),
        };
        Self { waiting: lane(WAITING_THREADS), computing: lane(workers.max(2)) }
    }
}

pub(super) struct Lane {
    threads: Arc<Semaphore>,
    /// Jobs that run or wait for a thread.
    places: Arc<Quota>,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Unfinished {
    /// The queue was full.
    Refused,
    /// The deadline passed first.
    Expired,
    Panicked,
}

impl Lane {
    /// Dropping the future withdraws a job that has not begun.
    pub async fn run<T: Send + 'static>(
        &self,
        deadline: Instant,
        job: impl FnOnce() -> T + Send + 'static,
    ) -> Result<T, Unfinished> {
        let place = self.places.take(1).then(|| Place(self.places.clone())).ok_or(Unfinished::Refused)?;
        let finished = async {
            let thread = self.threads.clone().acquire_owned().await.map_err(|_| Unfinished::Refused)?;
            // The permits move into the job: a client that leaves must not free a thread that is still busy.
            let running = tokio::task::spawn_blocking(move || {
                let _held = (place, thread);
                job()
            });
            running.await.map_err(|_| Unfinished::Panicked)
        };
        tokio::time::timeout_at(deadline.into(), finished).await.unwrap_or(Err(Unfinished::Expired))
    }

    pub fn jobs(&self) -> usize {
        self.places.used()
    }
}

struct Place(Arc<Quota>);

impl Drop for Place {
    fn drop(&mut self) {
        self.0.give_back(1);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[tokio::test]
    async fn an_abandoned_job_keeps_its_place_and_a_queued_one_never_runs() {
        let lane = Lane { threads: Arc::new(Semaphore::new(1)), places: Arc::new(Quota::new(2)) };
        let soon = || Instant::now() + Duration::from_millis(20);
        let later = Instant::now() + Duration::from_secs(100);
        let (release, blocked) = std::sync::mpsc::channel::<()>();
        assert_eq!(lane.run(soon(), move || blocked.recv()).await, Err(Unfinished::Expired));
        assert_eq!(lane.jobs(), 1);
        let (queued, excess) = tokio::join!(lane.run(soon(), || panic!("ran")), lane.run(later, || ()));
        assert_eq!((queued, excess), (Err::<(), _>(Unfinished::Expired), Err(Unfinished::Refused)));
        drop(release);
        assert_eq!(lane.run(later, || panic!("a fault")).await, Err::<(), _>(Unfinished::Panicked));
        assert_eq!((lane.run(later, || 7).await, lane.jobs()), (Ok(7), 0));
    }
}
