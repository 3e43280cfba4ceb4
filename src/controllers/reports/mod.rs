//! Policy reports in a cluster. Each object has one, which is named after its uid and owned by it.
//!
//! Each rule's results have one author. The leader's scan writes those that follow from the stored object, so they
//! cost a review nothing. The replica that admitted a request writes the rest. Both change the report in place.

mod admission;
mod budget;
mod detail;
mod entry;
mod permissions;
mod store;

use clap::ArgAction;

pub use self::admission::Reporter;
pub(super) use self::budget::{BudgetState, SpaceNeeded};
pub(super) use self::detail::{Detail, Footprint, Profile};
pub use self::entry::Entry;
pub(super) use self::entry::{RuleId, digest};
pub(super) use self::permissions::warn_of_unreadable;
pub(super) use self::store::Store;
pub use self::store::managed_reports;
use crate::engine::{CompiledPolicy, Family, Phase, Rule};
use crate::report::{ReportApi, ResultKind};
use crate::text::Quantity;

#[derive(Clone, Debug, clap::Args)]
#[group(id = "report-args")]
#[command(next_help_heading = "Reports")]
pub struct Args {
    /// Report the results that are known only at admission
    #[arg(long, env = "USHER_ADMISSION_REPORTS", value_name = "BOOL", default_value_t = true, action = ArgAction::Set)]
    pub admission_reports: bool,

    /// Report on the objects that exist, whenever they or the policies change
    #[arg(long, env = "USHER_BACKGROUND_SCAN", value_name = "BOOL", default_value_t = true, action = ArgAction::Set)]
    pub background_scan: bool,

    /// How often every object is judged again, for policies that look at the time or at other objects
    #[arg(long, env = "USHER_BACKGROUND_SCAN_INTERVAL", value_name = "SECONDS", default_value_t = 3600)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    pub background_scan_interval: u32,

    /// Let the scan report on Kubernetes' own ValidatingAdmissionPolicies
    #[arg(
        long,
        env = "USHER_VALIDATING_ADMISSION_POLICY_REPORTS",
        alias = "validatingAdmissionPolicyReports"
    )]
    #[arg(value_name = "BOOL", default_value_t = true, action = ArgAction::Set)]
    pub validating_admission_policy_reports: bool,

    /// Let the scan report on Kubernetes' own MutatingAdmissionPolicies
    #[arg(long, env = "USHER_MUTATING_ADMISSION_POLICY_REPORTS", alias = "mutatingAdmissionPolicyReports")]
    #[arg(value_name = "BOOL", default_value_t = false, action = ArgAction::Set)]
    pub mutating_admission_policy_reports: bool,

    /// Write reports in the API group openreports.io, and not in wgpolicyk8s.io
    #[arg(long, env = "USHER_OPENREPORTS", alias = "openreportsEnabled")]
    pub openreports: bool,

    /// The room that all reports together may take in etcd. Near it, passes and skips are kept only as counts
    #[arg(long, env = "USHER_REPORT_BUDGET", value_name = "SIZE", default_value = "256Mi", value_parser = size)]
    pub report_budget: usize,

    /// No report is created while the cluster holds this many
    #[arg(long, env = "USHER_MAX_REPORTS", value_name = "N", default_value_t = 50_000)]
    pub max_reports: usize,

    /// The results that are reported. An object without any has no report
    #[arg(long, env = "USHER_REPORT_RESULTS", value_name = "LIST", value_delimiter = ',')]
    #[arg(value_enum, default_values_t = ResultKind::ALL)]
    pub report_results: Vec<ResultKind>,

    /// The types of rule that are reported on [default: all]
    #[arg(
        long,
        env = "USHER_REPORT_RULES",
        alias = "enableReporting",
        value_name = "LIST",
        value_delimiter = ','
    )]
    pub report_rules: Vec<RuleType>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[value(rename_all = "camelCase")]
pub enum RuleType {
    Validate,
    Mutate,
    MutateExisting,
    Generate,
    ImageVerify,
}

impl Args {
    /// Whether the rule's results come from the scan.
    #[inline]
    pub(super) fn scans(&self, policy: &CompiledPolicy, rule: &Rule) -> bool {
        self.background_scan && can_be_scanned(policy, rule) && self.reports_on(rule)
    }

    #[inline]
    pub(super) fn reports_on(&self, rule: &Rule) -> bool {
        let rule_type = || match rule.phase {
            _ if rule.verifies_images() => RuleType::ImageVerify,
            Phase::Validate | Phase::Delete => RuleType::Validate,
            Phase::Mutate => RuleType::Mutate,
            Phase::MutateExisting => RuleType::MutateExisting,
            Phase::Generate => RuleType::Generate,
        };
        self.report_rules.is_empty() || self.report_rules.contains(&rule_type())
    }

    pub(super) fn shows(&self, result: ResultKind) -> bool {
        self.report_results.contains(&result)
    }

    fn api(&self) -> ReportApi {
        if self.openreports { ReportApi::OpenReports } else { ReportApi::WgPolicy }
    }
}

fn size(text: &str) -> Result<usize, &'static str> {
    let bytes = Quantity::parse(text).map(Quantity::as_f64).filter(|bytes| *bytes >= 1.0);
    bytes.map(|bytes| bytes as usize).ok_or("expected a size such as 256Mi")
}

/// What a classic rule mutated cannot be told afterwards.
#[inline]
pub(super) fn can_be_scanned(policy: &CompiledPolicy, rule: &Rule) -> bool {
    policy.background
        && (rule.phase == Phase::Validate || rule.phase == Phase::Mutate && policy.family == Family::Cel)
}

/// A policy keeps its results out of reports with a label.
#[inline]
pub(super) fn wants_reports(policy: &CompiledPolicy) -> bool {
    policy.metadata.labels.get("reports.kyverno.io/disabled").is_none_or(|disabled| disabled == "false")
}

/// Reports on reports would never end, and Events and Leases change too often to be worth one.
pub(super) fn is_reported(group: &str, plural: &str) -> bool {
    !matches!(
        (group, plural),
        ("wgpolicyk8s.io" | "openreports.io", _)
            | ("" | "events.k8s.io", "events")
            | ("coordination.k8s.io", "leases")
    )
}
