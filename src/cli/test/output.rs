//! The rows of `usher test` in each of its formats.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde_json::{Value as Json, json};

use crate::cli::Result;
use crate::cli::table::Table;
use crate::cli::terminal::printable;
use crate::value::yaml;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Json,
    Yaml,
    Markdown,
    Junit,
}

/// One expectation, checked against one result.
#[derive(Default)]
pub struct Row {
    pub policy: String,
    pub rule: String,
    pub resource: String,
    pub passed: bool,
    pub reason: String,
    /// The rule's message, or the difference between two objects.
    pub message: String,
}

impl Row {
    fn result(&self) -> &'static str {
        if self.passed { "Pass" } else { "Fail" }
    }
}

impl Format {
    pub fn write(self, out: &mut dyn Write, rows: &[&Row], detailed: bool) -> Result<()> {
        match self {
            Self::Json => writeln!(out, "{:#}", records(rows, detailed))?,
            Self::Yaml => write!(out, "{}", yaml::to_string(&records(rows, detailed)))?,
            Self::Markdown => table(rows, detailed).write_markdown(out)?,
            Self::Junit => write_junit(out, rows)?,
        }
        Ok(())
    }
}

pub fn table(rows: &[&Row], detailed: bool) -> Table {
    let mut header = vec!["ID", "POLICY", "RULE", "RESOURCE", "RESULT", "REASON"];
    header.extend(detailed.then_some("MESSAGE"));
    let cells = |(id, row): (usize, &&Row)| {
        let id = id.to_string();
        let cells = [&id, &row.policy, &row.rule, &row.resource, row.result(), &row.reason, &row.message];
        cells.into_iter().take(header.len()).map(str::to_owned).collect()
    };
    let rows = (1..).zip(rows).map(cells).collect();
    Table { header, rows }
}

fn records(rows: &[&Row], detailed: bool) -> Json {
    let record = |(id, row): (usize, &&Row)| {
        let mut record = json!({
            "ID": id,
            "POLICY": row.policy,
            "REASON": row.reason,
            "RESOURCE": row.resource,
            "RESULT": row.result(),
            "RULE": row.rule,
        });
        if detailed {
            record["Message"] = row.message.as_str().into();
        }
        record
    };
    (1..).zip(rows).map(record).collect()
}

/// A suite for each policy, a case for each row.
fn write_junit(out: &mut dyn Write, rows: &[&Row]) -> io::Result<()> {
    let counts = |rows: &[&Row]| {
        format!(r#"tests="{}" failures="{}""#, rows.len(), rows.iter().filter(|row| !row.passed).count())
    };
    let mut suites = BTreeMap::<&str, Vec<&Row>>::new();
    for row in rows {
        suites.entry(&row.policy).or_default().push(row);
    }
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(out, "<testsuites {}>", counts(rows))?;
    for (policy, rows) in suites {
        writeln!(out, r#" <testsuite name="{}" {}>"#, xml(policy), counts(&rows))?;
        for row in rows {
            writeln!(out, r#"  <testcase classname="{}" name="{}">"#, xml(&row.rule), xml(&row.resource))?;
            let (reason, message) = (xml(&row.reason), xml(&row.message));
            if row.passed {
                writeln!(out, "   <system-out>Reason: {reason}</system-out>")?;
            } else {
                writeln!(out, r#"   <failure message="{reason}">{message}</failure>"#)?;
            }
            writeln!(out, "  </testcase>")?;
        }
        writeln!(out, " </testsuite>")?;
    }
    writeln!(out, "</testsuites>")
}

fn xml(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
