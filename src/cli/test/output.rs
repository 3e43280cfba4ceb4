//! The rows of `usher test` in each of its formats.

use std::io::Write;

use serde_json::{Value as Json, json};

use crate::cli::Result;
use crate::cli::junit::{self, Case};
use crate::cli::table::Table;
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
            Self::Junit => junit::write(out, &rows.iter().map(case).collect::<Vec<_>>())?,
        }
        Ok(())
    }
}

pub fn table(rows: &[&Row], detailed: bool) -> Table<'static> {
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

fn case<'r>(row: &&'r Row) -> Case<'r> {
    let Row { policy, rule, resource, passed, reason, message } = row;
    Case {
        suite: policy,
        class: rule,
        name: resource,
        position: None,
        passed: *passed,
        reason,
        details: message,
    }
}
