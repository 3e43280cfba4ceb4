//! A cache of registries' answers, with an expiry and a limit in bytes. Concurrent misses share one fetch.
//!
//! It is not moka, because a hit must not allocate, while moka does its housekeeping on the threads that call it.
//! moka also runs a fetch inside its first caller, and ours must outlive a request that gives up.

use std::hash::BuildHasher;
use std::sync::{Arc, LazyLock, mpsc};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use foldhash::quality::RandomState;
use parking_lot::RwLock;
use tokio::runtime::{Builder, Runtime};

use super::Answer;
use crate::expr::{LookupError, Question};
use crate::lookups::single_flight::{Leader, Role, SingleFlight};

/// The lifetime of what may change at any moment: tags, refusals and failures. It is enough to absorb a burst.
pub const SHORT_TTL: Duration = Duration::from_secs(2);

const FETCH_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_FETCHES: usize = 256;
const ENTRY_OVERHEAD: usize = 256;

/// Fetches outlive the requests that began them, so that a slow registry's answer is there for the retry.
pub(super) static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    Builder::new_multi_thread().worker_threads(2).thread_name("images").enable_all().build()
});

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key<'k> {
    pub question: Question,
    pub reference: &'k str,
    pub detail: &'k str,
    pub terms: &'k str,
    pub policy_namespace: &'k str,
    pub pull_secrets: &'k str,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct OwnedKey {
    question: Question,
    texts: [String; 5],
}

impl Key<'_> {
    pub fn owned(&self) -> OwnedKey {
        let texts = [self.reference, self.detail, self.terms, self.policy_namespace, self.pull_secrets];
        OwnedKey { question: self.question, texts: texts.map(Into::into) }
    }
}

impl OwnedKey {
    pub fn borrowed(&self) -> Key<'_> {
        let [reference, detail, terms, policy_namespace, pull_secrets] =
            self.texts.each_ref().map(String::as_str);
        Key { question: self.question, reference, detail, terms, policy_namespace, pull_secrets }
    }
}

pub struct Cache {
    limit: usize,
    hasher: RandomState,
    store: RwLock<Store>,
    flights: SingleFlight<OwnedKey, Option<Answer>>,
}

#[derive(Default)]
struct Store {
    /// By the key's hash, so that a borrowed key finds its entry without an allocation.
    entries: HashMap<u64, Entry>,
    bytes: usize,
}

struct Entry {
    key: OwnedKey,
    answer: Answer,
    expires: Instant,
    bytes: usize,
}

impl Cache {
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            hasher: RandomState::default(),
            store: RwLock::default(),
            flights: SingleFlight::default(),
        }
    }

    pub fn get(&self, key: &Key<'_>) -> Option<Answer> {
        let store = self.store.read();
        let entry = store.entries.get(&self.hasher.hash_one(key))?;
        (entry.key.borrowed() == *key && Instant::now() < entry.expires).then(|| entry.answer.clone())
    }

    /// Joins the fetch of `key`, or begins it with `job`, which gives the answer and its lifetime.
    /// Blocks until the answer comes, or returns `None` at `deadline`.
    pub fn fetch<F>(
        self: &Arc<Self>,
        key: &Key<'_>,
        deadline: Instant,
        job: impl FnOnce() -> F,
    ) -> Option<Answer>
    where
        F: Future<Output = (Answer, Duration)> + Send + 'static,
    {
        let failed = |why: String| Some(Err(LookupError::Failed(why)));
        let runtime = match &*RUNTIME {
            Ok(runtime) => runtime,
            Err(error) => return failed(error.to_string()),
        };
        let mut progress = match self.flights.join(&key.owned(), None) {
            Role::Follower(progress) => progress,
            Role::Leader(leader) => {
                // Another fetch may have finished since the caller missed the cache.
                let at_once = self.get(key).or_else(|| {
                    let is_full = self.flights.running() > MAX_FETCHES;
                    is_full.then(|| failed(format!("{MAX_FETCHES} images are being fetched already")))?
                });
                if at_once.is_some() {
                    leader.progress.send_replace(at_once.clone());
                    return at_once;
                }
                let progress = leader.progress.subscribe();
                runtime.spawn(Arc::clone(self).lead(leader, job()));
                progress
            }
        };
        // `block_on` would panic if the caller's thread is itself inside a runtime.
        let (sender, answer) = mpsc::channel();
        let waiting = runtime
            .spawn(async move { sender.send(progress.wait_for(Option::is_some).await.ok()?.clone()?).ok() });
        let answer = answer.recv_timeout(deadline.saturating_duration_since(Instant::now()));
        waiting.abort();
        answer.ok()
    }

    async fn lead(
        self: Arc<Self>,
        leader: Leader<OwnedKey, Option<Answer>>,
        job: impl Future<Output = (Answer, Duration)> + Send + 'static,
    ) {
        // The job has a task of its own, so that a panic in it becomes an error.
        let mut job = tokio::spawn(job);
        let failed = |why: String| (Err(LookupError::Failed(why)), SHORT_TTL);
        let (answer, lifetime) = match tokio::time::timeout(FETCH_TIMEOUT, &mut job).await {
            Ok(finished) => finished.unwrap_or_else(|error| failed(error.to_string())),
            Err(_) => failed(format!("the registry gave no answer within {FETCH_TIMEOUT:?}")),
        };
        job.abort();
        self.keep(leader.key().clone(), answer.clone(), lifetime);
        // The key is freed first, so that a caller who asks again does not join a fetch that is over.
        let progress = leader.progress.clone();
        drop(leader);
        progress.send_replace(Some(answer));
    }

    fn keep(&self, key: OwnedKey, answer: Answer, lifetime: Duration) {
        let size = answer.as_ref().map_or_else(|error| error.to_string().len(), |document| document.size());
        let bytes = ENTRY_OVERHEAD + size + key.texts.iter().map(String::len).sum::<usize>();
        if bytes > self.limit {
            return;
        }
        let hash = self.hasher.hash_one(key.borrowed());
        let mut store = self.store.write();
        store.remove(hash);
        if store.bytes + bytes > self.limit {
            store.shrink_to((self.limit - bytes) / 4 * 3);
        }
        store.bytes += bytes;
        store.entries.insert(hash, Entry { key, answer, expires: Instant::now() + lifetime, bytes });
    }
}

impl Store {
    fn remove(&mut self, hash: u64) {
        self.bytes -= self.entries.remove(&hash).map_or(0, |entry| entry.bytes);
    }

    /// Drops what expires first.
    fn shrink_to(&mut self, bytes: usize) {
        let mut by_expiry: Vec<_> = self.entries.iter().map(|(hash, entry)| (entry.expires, *hash)).collect();
        by_expiry.sort_unstable();
        for (_, hash) in by_expiry {
            if self.bytes <= bytes {
                break;
            }
            self.remove(hash);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_expire_and_the_oldest_make_room() {
        let cache = Cache::new(10 * ENTRY_OVERHEAD);
        let key = |reference| Key {
            question: Question::Digest,
            reference,
            detail: "",
            terms: "",
            policy_namespace: "",
            pull_secrets: "",
        };
        let keep = |name, seconds| {
            cache.keep(
                key(name).owned(),
                Err(LookupError::Failed(String::new())),
                Duration::from_secs(seconds),
            );
        };
        keep("expired", 0);
        assert!(cache.get(&key("expired")).is_none());
        let names = "abcdefghijklmnopqrstuvwxyz";
        (0..names.len()).for_each(|index| keep(&names[index..=index], 1000 + index as u64));
        assert!(cache.store.read().bytes <= cache.limit);
        assert!(cache.get(&key("a")).is_none() && cache.get(&key("z")).is_some());
    }
}
