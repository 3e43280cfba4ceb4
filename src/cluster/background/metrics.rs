//! The metrics of the leader's queue and watches.

use std::sync::LazyLock;

use prometheus::{
    HistogramVec, IntCounterVec, IntGauge, IntGaugeVec, exponential_buckets, register_histogram_vec,
    register_int_counter_vec, register_int_gauge, register_int_gauge_vec,
};

pub struct Metrics {
    pub depth: IntGaugeVec,
    pub jobs: IntCounterVec,
    pub duration: HistogramVec,
    pub watches: IntGauge,
    pub handovers: IntCounterVec,
}

#[expect(clippy::expect_used, reason = "the names and labels are constants, and are registered once")]
pub static METRICS: LazyLock<Metrics> = LazyLock::new(|| register().expect("valid metrics"));

fn register() -> prometheus::Result<Metrics> {
    Ok(Metrics {
        depth: register_int_gauge_vec!(
            "usher_background_queue_depth",
            "Background jobs that wait or run.",
            &["work"]
        )?,
        jobs: register_int_counter_vec!(
            "usher_background_jobs_total",
            "Runs of background jobs: done, postponed, failed or abandoned.",
            &["work", "outcome"]
        )?,
        duration: register_histogram_vec!(
            "usher_background_job_duration_seconds",
            "The time that one run of a background job takes.",
            &["work"],
            exponential_buckets(0.001, 4.0, 8)?
        )?,
        handovers: register_int_counter_vec!(
            "usher_background_handovers_total",
            "Requests for the leader: sent, lost before that, or refused by the API server after all.",
            &["outcome"]
        )?,
        watches: register_int_gauge!(
            "usher_background_watches",
            "Collections that background work watches."
        )?,
    })
}
