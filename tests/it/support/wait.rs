//! Polling, with a deadline generous enough for a loaded machine.

use std::fmt::Debug;
use std::time::{Duration, Instant};

pub(super) const PATIENCE: Duration = Duration::from_secs(180);

/// Retries until `attempt` succeeds. On giving up it panics with the last error.
#[track_caller]
pub fn wait_for<T, E: Debug>(what: &str, mut attempt: impl FnMut() -> Result<T, E>) -> T {
    let start = Instant::now();
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(last) => assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}: {last:?}"),
        }
        std::thread::sleep((start.elapsed() / 4).clamp(Duration::from_millis(2), Duration::from_millis(250)));
    }
}

/// Retries until `condition` holds.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || if condition() { Ok(()) } else { Err("it never held") });
}
