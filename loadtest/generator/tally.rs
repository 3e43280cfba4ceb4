//! What became of the reviews of one load.

use std::time::Duration;

use hdrhistogram::Histogram;
use serde::Serialize;

use crate::Result;

pub struct Tally {
    pub counts: Counts,
    nanoseconds: Histogram<u64>,
}

#[derive(Clone, Default, Serialize)]
pub struct Counts {
    /// Answered with the right uid and verdict.
    pub good: u64,
    /// Answered with 429.
    pub shed: u64,
    /// Due, but no connection came free in time.
    pub unsent: u64,
    /// Answered wrongly, with an error or not at all.
    pub wrong: u64,
    pub first_wrong: Option<String>,
    pub handshakes: u64,
}

#[derive(Clone, Serialize)]
pub struct Summary {
    #[serde(flatten)]
    pub counts: Counts,
    pub good_per_second: f64,
    pub p50_us: f64,
    pub p99_us: f64,
    pub p999_us: f64,
    pub max_us: f64,
    /// The reviews that the webhook denies.
    pub denied: Vec<String>,
}

impl Tally {
    pub fn new() -> Result<Self> {
        let hour = 3_600_000_000_000;
        Ok(Self { counts: Counts::default(), nanoseconds: Histogram::new_with_max(hour, 3)? })
    }

    pub fn waited(&mut self, latency: Duration) {
        self.nanoseconds.saturating_record(latency.as_nanos() as u64);
    }

    pub fn wrong(&mut self, what: String) {
        self.counts.wrong += 1;
        self.counts.first_wrong.get_or_insert(what);
    }

    pub fn summary(&self, elapsed: Duration, denied: Vec<String>) -> Summary {
        let at = |quantile| self.nanoseconds.value_at_quantile(quantile) as f64 / 1e3;
        Summary {
            counts: self.counts.clone(),
            good_per_second: self.counts.good as f64 / elapsed.as_secs_f64(),
            p50_us: at(0.5),
            p99_us: at(0.99),
            p999_us: at(0.999),
            max_us: at(1.0),
            denied,
        }
    }
}

impl Summary {
    /// Speed means nothing beside a wrong answer.
    pub fn check(&self) -> Result {
        match &self.counts.first_wrong {
            Some(first) => {
                Err(format!("{} answers were wrong; the first: {first}", self.counts.wrong).into())
            }
            None => Ok(()),
        }
    }
}
