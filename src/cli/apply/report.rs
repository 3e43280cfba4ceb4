//! `apply --policy-report`: results as Open Reports objects.

use std::io::{BufRead, Write};

use serde::Serialize;

use super::args::Args;
use super::format::Format;
use super::spool::Spool;
use crate::cli::Result;
use crate::cli::offline::{Evaluation, Resource};
use crate::report::{Finding, ReportApi, ReportTime, Summary};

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
    #[serde(flatten)]
    finding: Finding,
    timestamp: ReportTime,
    resources: [Reference<'a>; 1],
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

/// What one resource adds to the ClusterReport.
#[derive(Default)]
pub struct Entries {
    /// The items of `results`. In JSON a comma stands before each.
    text: Vec<u8>,
    summary: Summary,
}

/// Appends to `reports`, as Kyverno does, a report for each namespaced policy. The results of cluster-wide policies are
/// returned, since one ClusterReport holds those of all resources.
pub fn render(
    reports: &mut Vec<u8>,
    evaluation: &Evaluation,
    args: &Args,
    time: ReportTime,
) -> Result<Entries> {
    let mut merged = Vec::new();
    for response in evaluation.responses.iter().filter(|response| !response.rules.is_empty()) {
        let entries = response.rules.iter().map(|rule| {
            let (policy, result) = (response.policy.key().to_owned(), rule.result(args.audit_warn));
            let finding = Finding { policy, result, ..rule.finding.clone() };
            Entry { finding, timestamp: time, resources: [Reference::to(evaluation.resource)] }
        });
        let metadata = Metadata { name: response.policy.name(), namespace: &response.policy.namespace };
        if metadata.namespace.is_empty() {
            merged.extend(entries);
        } else {
            args.format().append(reports, &report("PolicyReport", metadata, entries.collect()))?;
        }
    }
    let mut text = Vec::new();
    for entry in &merged {
        match args.format() {
            Format::Json => write!(text, ",{}", serde_json::to_string(entry)?)?,
            Format::Yaml => write!(text, "{}", Format::Yaml.text(&[entry])?)?,
        }
    }
    Ok(Entries { text, summary: merged.iter().map(|entry| entry.finding.result).collect() })
}

/// The ClusterReport.
pub struct Merged {
    entries: Spool,
    summary: Summary,
}

impl Merged {
    pub fn new() -> Self {
        Self { entries: Spool::new(), summary: Summary::default() }
    }

    pub fn add(&mut self, entries: &Entries) -> Result<()> {
        self.summary += entries.summary;
        self.entries.push(&entries.text)
    }

    /// Writes it, and then the `others`. It is left out if it is empty and they are not.
    pub fn write_before(&mut self, others: &mut Spool, out: &mut dyn Write, format: Format) -> Result<()> {
        let empty = report("ClusterReport", Metadata { name: "merged", namespace: "" }, Vec::new());
        let frame = format.text(&Report { summary: self.summary, ..empty })?;
        if self.summary == Summary::default() {
            if others.read(0)?.fill_buf()?.is_empty() {
                return Ok(out.write_all(frame.as_bytes())?);
            }
            return Ok(others.copy_to(out, format.separator().len())?);
        }
        let (gap, open, comma, close) = match format {
            Format::Json => ("[]", "[", ",", "]"),
            Format::Yaml => (" []\n", "\n", "", ""),
        };
        let (head, tail) = frame.split_once(gap).unwrap_or((&frame, ""));
        write!(out, "{head}{open}")?;
        self.entries.copy_to(out, comma.len())?;
        write!(out, "{close}{tail}")?;
        Ok(others.copy_to(out, 0)?)
    }
}

fn report<'a>(kind: &'static str, metadata: Metadata<'a>, results: Vec<Entry<'a>>) -> Report<'a> {
    let summary = results.iter().map(|entry| entry.finding.result).collect();
    Report { kind, api_version: ReportApi::OpenReports.api_version(), metadata, source: "", summary, results }
}

impl<'a> Reference<'a> {
    fn to(resource: &'a Resource) -> Self {
        Self {
            kind: resource.kind(),
            namespace: resource.namespace(),
            name: resource.name(),
            uid: resource.uid(),
            api_version: resource.api_version(),
        }
    }
}
