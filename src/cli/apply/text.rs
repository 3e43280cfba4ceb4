//! The results of `apply` as lines of text, or as a table.

use std::io::{self, BufRead, Write};

use super::args::Args;
use super::spool::Spool;
use crate::cli::offline::{Evaluation, Response, RuleResult};
use crate::cli::table::Columns;
use crate::cli::terminal::{Palette, printable};
use crate::engine::{Phase, Status};

/// Lists whatever did not pass.
pub fn write_findings(out: &mut dyn Write, evaluation: &Evaluation, audit_warn: bool) -> io::Result<()> {
    let path = evaluation.resource.path();
    let is_notable = |response: &&Response| response.rules.iter().any(|rule| rule.status != Status::Pass);
    for response in evaluation.responses.iter().filter(is_notable) {
        let subject = format!("policy {} -> resource {path}", response.policy.name());
        write_response(out, &printable(&subject), response, audit_warn)?;
    }
    Ok(())
}

fn write_response(
    out: &mut dyn Write,
    subject: &str,
    response: &Response,
    audit_warn: bool,
) -> io::Result<()> {
    let with = |status| response.rules.iter().filter(move |rule| rule.status == status);
    if response.phase == Phase::Mutate {
        if with(Status::Skip).count() == response.rules.len() {
            writeln!(out, "\nskipped mutate {subject}")?;
        }
        for rule in with(Status::Error) {
            writeln!(out, "\nerror while applying mutate {subject}\nerror: {}", printable(&rule.message))?;
        }
    } else {
        write_rules(out, subject, "could not be evaluated", with(Status::Error).collect())?;
    }
    let (audited, failed) = with(Status::Fail).partition(|rule| audit_warn && rule.audit);
    write_rules(out, subject, "failed", failed)?;
    write_rules(out, subject, "failed as audit warning", audited)
}

fn write_rules(out: &mut dyn Write, subject: &str, what: &str, rules: Vec<&RuleResult>) -> io::Result<()> {
    if rules.is_empty() {
        return Ok(());
    }
    writeln!(out, "{subject} {what}:")?;
    for (number, rule) in (1..).zip(rules) {
        writeln!(out, "{number} - {} {}", printable(rule.name()), printable(&rule.message))?;
    }
    writeln!(out)
}

/// Writes the table's rows without their numbers, each as a line of JSON.
pub fn write_rows(out: &mut Vec<u8>, evaluation: &Evaluation, args: &Args) -> io::Result<()> {
    let path = evaluation.resource.path();
    for (response, rule) in evaluation.rules() {
        let mut row =
            vec![response.policy.key(), rule.name(), &path, rule.result(args.audit_warn).title(), ""];
        row.extend(args.detailed_results.then_some(rule.message.as_str()));
        serde_json::to_writer(&mut *out, &row)?;
        writeln!(out)?;
    }
    Ok(())
}

/// `rows` holds what [`write_rows`] wrote.
pub fn write_table(out: &mut dyn Write, rows: &mut Spool, args: &Args, palette: Palette) -> io::Result<()> {
    let mut header = vec!["ID", "POLICY", "RULE", "RESOURCE", "RESULT", "REASON"];
    header.extend(args.detailed_results.then_some("MESSAGE"));
    let mut columns = Columns::new(&header, palette);
    numbered(rows)?.try_for_each(|row| row.map(|row| columns.fit(&row)))?;
    columns.write_head(out)?;
    numbered(rows)?.try_for_each(|row| columns.write_row(out, &row?))?;
    columns.write_rule(out)
}

fn numbered(rows: &mut Spool) -> io::Result<impl Iterator<Item = io::Result<Vec<String>>>> {
    Ok((1_usize..).zip(rows.read(0)?.lines()).map(|(number, line)| {
        let mut row: Vec<String> = serde_json::from_str(&line?)?;
        row.insert(0, number.to_string());
        Ok(row)
    }))
}
