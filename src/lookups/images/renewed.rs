//! Tokens, public keys and trusted roots, each kept until half of its lifetime has passed.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::Problem;
use super::cache::SHORT_TTL;

/// Images choose their registries, so the number of entries needs a bound.
const MAX_ENTRIES: usize = 256;

/// Also for what claims to last longer, or for ever.
const MAX_LIFETIME: Duration = Duration::from_secs(12 * 3600);

/// A value, and how long it is good for.
pub type Fetched<T> = Result<(T, Duration), Problem>;

type Slot<T> = Arc<tokio::sync::Mutex<Option<Held<T>>>>;

pub struct Renewed<T>(Mutex<HashMap<String, Slot<T>>>);

struct Held<T> {
    answer: Result<T, Problem>,
    renewal: Instant,
    expiry: Instant,
}

impl<T> Default for Renewed<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Renewed<T> {
    /// Concurrent callers share one `fetch`. While its source is down, a value serves until it expires.
    pub async fn get(&self, key: &str, fetch: impl Future<Output = Fetched<T>>) -> Result<T, Problem> {
        let slot = self.slot(key);
        let (mut held, start) = (slot.lock().await, Instant::now());
        if let Some(held) = held.as_ref().filter(|it| start < it.renewal) {
            return held.answer.clone();
        }
        let (fetched, now) = (fetch.await, Instant::now());
        let next = match (fetched, held.take()) {
            (Ok((value, lifetime)), _) => {
                let lifetime = lifetime.min(MAX_LIFETIME);
                Held { answer: Ok(value), renewal: start + lifetime / 2, expiry: start + lifetime }
            }
            (Err(Problem::Unavailable(_)), Some(old)) if now < old.expiry => {
                Held { renewal: old.expiry.min(now + SHORT_TTL), ..old }
            }
            (Err(problem), _) => Held { answer: Err(problem), renewal: now + SHORT_TTL, expiry: now },
        };
        held.insert(next).answer.clone()
    }

    fn slot(&self, key: &str) -> Slot<T> {
        let mut slots = self.0.lock();
        if slots.len() >= MAX_ENTRIES && !slots.contains_key(key) {
            slots.clear();
        }
        Arc::clone(slots.entry(key.to_owned()).or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_value_outlasts_an_outage_but_not_a_refusal() {
        let renewed = Renewed::default();
        let is_due = async || renewed.slot("a").lock().await.as_mut().unwrap().renewal = Instant::now();
        let get = async |fetched: Fetched<u8>| renewed.get("a", async { fetched }).await.ok();
        assert_eq!(get(Ok((1, MAX_LIFETIME))).await, Some(1));
        assert_eq!(get(Ok((2, MAX_LIFETIME))).await, Some(1));
        is_due().await;
        assert_eq!(get(Err(Problem::Unavailable(String::new()))).await, Some(1));
        is_due().await;
        assert_eq!(get(Err(Problem::Refused(String::new()))).await, None);
    }
}
