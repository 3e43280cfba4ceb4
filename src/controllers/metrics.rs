//! The metrics of background work.

use std::sync::LazyLock;

use prometheus::{
    IntCounter, IntCounterVec, IntGauge, IntGaugeVec, register_int_counter, register_int_counter_vec,
    register_int_gauge, register_int_gauge_vec,
};

pub struct Metrics {
    pub handovers: IntCounterVec,
    pub scanned: IntCounter,
    pub reports: IntGauge,
    pub report_bytes: IntGauge,
    pub report_budget_bytes: IntGauge,
    pub report_budget_level: IntGauge,
    pub report_writes: IntCounterVec,
    pub violations: IntGaugeVec,
    pub deletions: IntCounterVec,
}

#[expect(clippy::expect_used, reason = "the names and labels are constants, and are registered once")]
pub static METRICS: LazyLock<Metrics> = LazyLock::new(|| register().expect("valid metrics"));

fn register() -> prometheus::Result<Metrics> {
    Ok(Metrics {
        handovers: register_int_counter_vec!(
            "usher_background_handovers_total",
            "Requests for the leader: sent, lost before that, or refused by the API server after all.",
            &["outcome"]
        )?,
        scanned: register_int_counter!("usher_scanned_objects_total", "Objects that the scan has judged.")?,
        reports: register_int_gauge!(
            "usher_reports",
            "Policy reports in the cluster, as the leader sees them."
        )?,
        report_bytes: register_int_gauge!(
            "usher_report_bytes",
            "The room that policy reports take in etcd."
        )?,
        report_budget_bytes: register_int_gauge!(
            "usher_report_budget_bytes",
            "The room that they may take."
        )?,
        report_budget_level: register_int_gauge!(
            "usher_report_budget_level",
            "What reports leave out to fit: 0 nothing, 1 the details of passes and skips, 2 objects without \
             violations, 3 the details of some violations, 4 some objects with violations."
        )?,
        report_writes: register_int_counter_vec!(
            "usher_report_writes_total",
            "Policy reports that were created, updated, deleted, or capped by --max-reports.",
            &["outcome"]
        )?,
        violations: register_int_gauge_vec!(
            "usher_violations",
            "The results fail, warn and error that the policy reports hold, as the leader sees them.",
            &["policy", "resource_namespace", "result"]
        )?,
        deletions: register_int_counter_vec!(
            "usher_cleanups_total",
            "Objects that a policy or the TTL label selected: deleted, failed, or undecided and so kept.",
            &["cause", "outcome"]
        )?,
    })
}
