//! Prints the outcome of each resource as it comes, and keeps none in memory.
//!
//! All mutated and generated objects stand before the first result, and a report or a table begins with what only the
//! last result settles. So results wait in a [`Spool`].

use std::io::{self, Write};
use std::path::PathBuf;

use super::args::Args;
use super::objects::{self, Files};
use super::report::{self, Merged};
use super::spool::Spool;
use super::{exceptions, text};
use crate::cli::Result;
use crate::cli::offline::{Evaluation, Runner};
use crate::cli::terminal::{self, Palette};
use crate::report::{ReportTime, Summary};

/// The form in which results are printed.
#[derive(Clone, Copy, PartialEq)]
enum Listing {
    Findings,
    Table,
    Report(ReportTime),
    Exceptions,
}

/// Turns evaluations into text, on any thread.
#[derive(Clone, Copy)]
pub struct Renderer<'a> {
    args: &'a Args,
    listing: Listing,
}

/// All that is printed about one resource.
#[derive(Default)]
pub struct Rendered {
    objects: Vec<u8>,
    files: Vec<(PathBuf, String)>,
    results: Vec<u8>,
    merged: report::Entries,
    warnings: Vec<String>,
    summary: Summary,
}

impl<'a> Renderer<'a> {
    pub fn new(args: &'a Args) -> Self {
        let listing = match args {
            Args { policy_report: true, .. } => Listing::Report(ReportTime::now()),
            Args { generate_exceptions: true, .. } => Listing::Exceptions,
            Args { table: true, .. } => Listing::Table,
            _ => Listing::Findings,
        };
        Self { args, listing }
    }

    /// Whether the results are meant for a program. They then have standard output to themselves.
    fn is_reporting(self) -> bool {
        matches!(self.listing, Listing::Report(_) | Listing::Exceptions)
    }

    /// The same for the objects.
    fn is_piping(self) -> bool {
        self.args.stdin && !self.is_reporting()
    }

    pub fn render(self, evaluation: &Evaluation) -> Result<Rendered> {
        let Self { args, listing } = self;
        let summary = evaluation.rules().map(|(_, rule)| rule.result(args.audit_warn)).collect();
        let mut rendered = Rendered { summary, ..Rendered::default() };
        match &args.output {
            Some(target) => rendered.files = objects::files(target, evaluation),
            None if self.is_piping() => objects::pipe(&mut rendered.objects, evaluation)?,
            None => objects::show(&mut rendered.objects, evaluation)?,
        }
        let results = &mut rendered.results;
        match listing {
            Listing::Findings => text::write_findings(results, evaluation, args.audit_warn)?,
            Listing::Table => text::write_rows(results, evaluation, args)?,
            Listing::Report(time) => rendered.merged = report::render(results, evaluation, args, time)?,
            Listing::Exceptions => rendered.warnings = exceptions::write(results, evaluation, args)?,
        }
        Ok(rendered)
    }
}

pub struct Printer<'a> {
    renderer: Renderer<'a>,
    objects_out: Box<dyn Write>,
    results_out: Box<dyn Write>,
    files: Option<Files>,
    /// Whether results wait in `results`. Findings need not if no object can follow them.
    defers: bool,
    results: Spool,
    merged: Merged,
    summary: Summary,
}

impl<'a> Printer<'a> {
    pub fn start(renderer: Renderer<'a>, runner: &Runner, resources: usize) -> Result<Self> {
        let stream = |is_for_people: bool| -> Box<dyn Write> {
            if is_for_people { Box::new(terminal::stderr()) } else { Box::new(terminal::stdout()) }
        };
        let mut objects_out = stream(renderer.is_reporting());
        if !renderer.is_reporting() && !renderer.is_piping() {
            writeln!(objects_out, "\n{}", runner.announcement(resources))?;
        }
        Ok(Self {
            renderer,
            objects_out,
            results_out: stream(renderer.is_piping()),
            files: renderer.args.output.as_deref().map(Files::start).transpose()?,
            defers: renderer.listing != Listing::Findings || runner.yields_objects(),
            results: Spool::new(),
            merged: Merged::new(),
            summary: Summary::default(),
        })
    }

    pub fn print(&mut self, batch: Vec<Result<Rendered>>) -> Result<()> {
        self.objects_out.flush()?;
        for rendered in batch {
            let Rendered { objects, files, results, merged, warnings, summary } = rendered?;
            warnings.iter().for_each(terminal::warning);
            self.objects_out.write_all(&objects)?;
            self.files.iter_mut().try_for_each(|saved| saved.add(&files))?;
            if self.defers {
                self.results.push(&results)?
            } else {
                self.results_out.write_all(&results)?
            }
            self.merged.add(&merged)?;
            self.summary += summary;
        }
        self.flush()
    }

    pub fn finish(mut self) -> Result<Summary> {
        self.flush()?;
        let (Renderer { args, listing }, out) = (self.renderer, &mut *self.results_out);
        match listing {
            Listing::Findings => {
                self.results.copy_to(out, 0)?;
                // The last space is Kyverno's, and scripts match it.
                writeln!(out, "\n{} ", self.summary)?;
            }
            Listing::Table => {
                let is_plain = args.remove_color || self.renderer.is_piping();
                let palette = if is_plain { Palette::PLAIN } else { Palette::of(&io::stdout()) };
                text::write_table(out, &mut self.results, args, palette)?;
            }
            Listing::Report(_) => self.merged.write_before(&mut self.results, out, args.format())?,
            Listing::Exceptions => self.results.copy_to(out, args.format().separator().len())?,
        }
        self.flush().map(|()| self.summary)
    }

    fn flush(&mut self) -> Result<()> {
        self.objects_out.flush()?;
        Ok(self.results_out.flush()?)
    }
}
