//! `usher test`: runs the tests that `kyverno-test.yaml` files and gator's Suites describe.

mod checks;
mod compare;
mod effects;
mod expectations;
mod gator;
pub(super) mod manifest;
mod mocks;
mod output;
mod selector;
mod suite;

use std::io::{self, Write};
use std::path::PathBuf;

use self::output::{Format, Row};
use self::selector::Selector;
use self::suite::Suite;
use super::go_flags::{Logging, NoCluster};
use super::remote::Git;
use super::terminal::{self, Palette, printable};
use super::{Error, Exit, Result, progress};

#[derive(clap::Args)]
#[command(args_override_self = true)]
pub struct Args {
    /// Folders to search for tests, test files, or Git URLs
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The name of test files
    #[arg(short, long, default_value = "kyverno-test.yaml", value_name = "NAME")]
    file_name: String,
    /// Check only the results that match
    #[arg(short, long, default_value = "policy=*,rule=*,resource=*", value_parser = Selector::parse, value_name = "PATTERNS")]
    test_case_selector: Selector,
    /// Fail an expectation that checks nothing, such as one with a misspelt rule or resource
    #[arg(long)]
    strict: bool,
    /// In gator's Suites, run the Rego of the templates that have CEL too
    #[arg(long)]
    rego: bool,
    /// Fail if there are no tests
    #[arg(long)]
    require_tests: bool,
    /// Print the results in this format, alone on standard output
    #[arg(short, long, value_enum, value_name = "FORMAT")]
    output_format: Option<Format>,
    /// Print failures only
    #[arg(long)]
    fail_only: bool,
    /// Add messages to the results
    #[arg(long)]
    detailed_results: bool,
    /// Print no colour, even on a terminal
    #[arg(long)]
    remove_color: bool,
    /// Look images up in their registries, with the local Docker credentials
    #[arg(long)]
    registry: bool,
    /// Let policies call this host, address or range although it is local or cloud metadata
    #[arg(long, value_name = "HOST|CIDR", value_delimiter = ',')]
    allow_egress: Vec<crate::lookups::live::Allowance>,
    #[command(flatten)]
    images: crate::lookups::images::Args,
    #[command(flatten)]
    git: Git,
    #[command(flatten)]
    cluster: NoCluster,
    #[command(flatten)]
    logging: Logging,
}

pub fn run(args: Args) -> Result<Exit> {
    let local = args.git.fetch(&args.paths)?;
    let mut files = Vec::new();
    local.paths.iter().try_for_each(|path| manifest::find(path, &args.file_name, &mut files))?;
    if files.is_empty() {
        terminal::note("No test yamls available");
    }
    let suites = progress::map("tests", &files, |file| suite::run_file(file, &args));
    let suites: Vec<Suite> = suites.into_iter().flatten().collect();
    let rows: Vec<&Row> = suites.iter().flat_map(|suite| &suite.rows).collect();
    if rows.is_empty() && args.require_tests {
        return Err(Error::new("no tests found"));
    }

    let mut out = terminal::stdout();
    if let Some(format) = args.output_format {
        suites.iter().for_each(Suite::print_problems);
        format.write(&mut out, &args.shown(&rows), args.detailed_results)?;
        terminal::note(args.summary(&rows));
    } else {
        suites.iter().try_for_each(|suite| args.write_suite(&mut out, suite))?;
        writeln!(out, "{}", args.summary(&rows))?;
    }
    out.flush()?;
    Ok(Exit::failure_if(rows.iter().any(|row| !row.passed)))
}

impl Args {
    fn shown<'r>(&self, rows: &[&'r Row]) -> Vec<&'r Row> {
        rows.iter().copied().filter(|row| !(self.fail_only && row.passed)).collect()
    }

    fn summary(&self, rows: &[&Row]) -> String {
        let failed = rows.iter().filter(|row| !row.passed).count();
        if self.fail_only {
            format!("Test Summary: {failed} out of {} tests failed", rows.len())
        } else {
            format!("Test Summary: {} tests passed and {failed} tests failed", rows.len() - failed)
        }
    }

    fn write_suite(&self, out: &mut dyn Write, suite: &Suite) -> io::Result<()> {
        let palette = if self.remove_color { Palette::PLAIN } else { Palette::of(&io::stdout()) };
        let rows = self.shown(&suite.rows.iter().collect::<Vec<_>>());
        if !rows.is_empty() {
            writeln!(out, "Test {} ( {} )", printable(&suite.name), suite.file.display())?;
            output::table(&rows, self.detailed_results).write_boxed(out, palette)?;
            for (id, row) in (1..).zip(&rows).filter(|(_, row)| !row.passed && suite.error.is_none()) {
                write_failure(out, id, row, palette)?;
            }
            writeln!(out)?;
        }
        // Warnings go to another stream, and belong below their table.
        out.flush()?;
        suite.print_problems();
        Ok(())
    }
}

fn write_failure(out: &mut dyn Write, id: usize, row: &Row, palette: Palette) -> io::Result<()> {
    writeln!(out, "\n{id}: {}: {}", printable(&row.resource), printable(&row.reason))?;
    printable(&row.message).lines().try_for_each(|line| match line.chars().next() {
        Some('-') => writeln!(out, "  {}", palette.red(line)),
        Some('+') => writeln!(out, "  {}", palette.green(line)),
        _ => writeln!(out, "  {line}"),
    })
}
