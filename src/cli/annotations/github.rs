//! The workflow commands from which GitHub Actions makes annotations.

use std::io::{self, Write};

use super::Annotation;
use crate::cli::terminal::printable;
use crate::policy::{Position, Severity};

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

/// A line break would let the text begin a command of its own.
fn data(text: &str) -> String {
    printable(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
