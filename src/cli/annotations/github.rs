//! The workflow commands from which GitHub Actions makes annotations.

use std::fmt::Display;
use std::io::{self, Write};

use super::Annotation;
use crate::cli::report::one_line;
use crate::cli::terminal::{self, printable};
use crate::policy::{Diagnostic, Position, Severity};

pub fn write(out: &mut dyn Write, annotation: &Annotation) -> io::Result<()> {
    let command = match annotation.severity {
        None => return Ok(()),
        Some(Severity::Error) => "error",
        Some(Severity::Warning) => "warning",
        Some(Severity::Note) => "notice",
    };
    write!(out, "::{command} ")?;
    if let Some(Position { file, line, columns }) = &annotation.position {
        write!(
            out,
            "file={},line={line},col={},endColumn={},",
            property(file),
            columns.start,
            columns.end - 1
        )?;
    }
    writeln!(out, "title={}::{}", property(&annotation.rule), data(&annotation.text()))
}

/// Shows a diagnostic on standard error, where GitHub looks for commands too.
pub fn log(diagnostic: &Diagnostic) {
    match diagnostic.severity {
        Severity::Error => terminal::error(without_commands(diagnostic)),
        Severity::Warning | Severity::Note => terminal::warning(without_commands(diagnostic)),
    }
}

/// A command begins with `::` at the start of a line or, in its older form, with `##[` anywhere.
pub fn without_commands(message: impl Display) -> String {
    one_line(&message.to_string()).replace("##[", "## [")
}

/// A line break would let the text begin a command of its own.
fn data(text: &str) -> String {
    printable(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
