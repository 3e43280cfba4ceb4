//! `apply --policy-report`: results as Open Reports objects.

use std::collections::BTreeMap;
use std::io::Write;

use serde::Serialize;

use super::Format;
use crate::cli::Result;
use crate::cli::offline::{Evaluation, Resource, Response, RuleResult, Summary, Verdict};
use crate::policy::{self, SEVERITIES};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report<'a> {
    kind: &'static str,
    api_version: &'static str,
    metadata: Metadata<'a>,
    source: &'static str,
    summary: Summary,
    results: Vec<Entry<'a>>,
}

#[derive(Serialize)]
struct Metadata<'a> {
    name: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    namespace: &'a str,
}

#[derive(Serialize)]
struct Entry<'a> {
    source: &'static str,
    policy: String,
    #[serde(skip_serializing_if = "str::is_empty")]
    rule: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    category: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    severity: &'a str,
    timestamp: Timestamp,
    result: Verdict,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    scored: bool,
    resources: [Reference<'a>; 1],
    #[serde(skip_serializing_if = "str::is_empty")]
    message: &'a str,
    properties: BTreeMap<&'a str, &'a str>,
}

#[derive(Clone, Copy, Serialize)]
struct Timestamp {
    seconds: i64,
    nanos: i32,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Reference<'a> {
    #[serde(skip_serializing_if = "str::is_empty")]
    kind: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    namespace: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    name: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    uid: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    api_version: &'a str,
}

/// Writes one ClusterReport for all cluster-wide policies, then, as Kyverno does, a report for each pair of
/// namespaced policy and resource.
pub fn write(
    out: &mut dyn Write,
    evaluations: &[Evaluation],
    audit_warn: bool,
    format: Format,
) -> Result<()> {
    let timestamp = Timestamp { seconds: jiff::Timestamp::now().as_second(), nanos: 0 };
    let (mut merged, mut reports) = (Vec::new(), Vec::new());
    for Evaluation { resource, responses } in evaluations {
        for response in responses.iter().filter(|response| !response.rules.is_empty()) {
            let entries =
                response.rules.iter().map(|rule| entry(resource, response, rule, audit_warn, timestamp));
            let metadata = Metadata { name: &response.policy.name, namespace: &response.policy.namespace };
            if metadata.namespace.is_empty() {
                merged.extend(entries);
            } else {
                reports.push(report("PolicyReport", metadata, entries.collect()));
            }
        }
    }
    if !merged.is_empty() || reports.is_empty() {
        reports.insert(0, report("ClusterReport", Metadata { name: "merged", namespace: "" }, merged));
    }
    format.write_all(out, &reports)
}

fn report<'a>(kind: &'static str, metadata: Metadata<'a>, results: Vec<Entry<'a>>) -> Report<'a> {
    let summary = results.iter().map(|entry| entry.result).collect();
    Report { kind, api_version: "openreports.io/v1alpha1", metadata, source: "", summary, results }
}

fn entry<'a>(
    resource: &'a Resource,
    response: &'a Response,
    rule: &'a RuleResult,
    audit_warn: bool,
    timestamp: Timestamp,
) -> Entry<'a> {
    let policy = response.policy;
    let severity = policy.annotation("policies.kyverno.io/severity");
    let process = if policy.background { "background scan" } else { "admission review" };
    let properties = rule.properties.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    Entry {
        source: policy::report_source(policy.kind()),
        policy: policy.key(),
        rule: &rule.name,
        category: policy.annotation("policies.kyverno.io/category"),
        severity: if SEVERITIES.contains(&severity) { severity } else { "" },
        timestamp,
        result: response.verdict(rule, audit_warn),
        scored: policy.is_scored(),
        resources: [Reference {
            kind: resource.kind(),
            namespace: resource.namespace(),
            name: resource.name(),
            uid: resource.uid(),
            api_version: resource.api_version(),
        }],
        message: &rule.message,
        properties: properties.chain([("process", process)]).collect(),
    }
}
