//! Standard output and standard error: colour only on a terminal, and no panic on a closed pipe.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};
use clap::builder::styling::AnsiColor;

use crate::policy::Diagnostic;

/// Buffered standard output; flush it when done.
///
/// Once the reader has gone (`usher apply … | head`) the rest is dropped, so that the exit code still tells the
/// verdict.
pub fn stdout() -> impl Write {
    BufWriter::with_capacity(64 * 1024, UntilClosed(io::stdout()))
}

/// Buffered standard error, for more than a line; flush it when done.
pub fn stderr() -> impl Write {
    BufWriter::with_capacity(64 * 1024, UntilClosed(io::stderr()))
}

struct UntilClosed<W>(W);

impl<W: Write> Write for UntilClosed<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        unless_closed(self.0.write(bytes), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        unless_closed(self.0.flush(), ())
    }
}

fn unless_closed<T>(result: io::Result<T>, when_closed: T) -> io::Result<T> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(when_closed),
        other => other,
    }
}

/// Writes a line to standard error. Unlike `eprintln!` it does not panic if nobody listens.
pub fn note(message: impl Display) {
    let _ = writeln!(io::stderr(), "{message}");
}

pub fn error(message: impl Display) {
    note(format_args!("{}: {message}", Palette::of(&io::stderr()).red("error")));
}

pub fn warning(message: impl Display) {
    note(format_args!("{}: {message}", Palette::of(&io::stderr()).yellow("warning")));
}

/// Shows an error or a warning about a file, with the offending text.
pub fn diagnostic(diagnostic: &Diagnostic) {
    note(format_args!("{}\n", diagnostic.render(Palette::of(&io::stderr()).enabled)));
}

/// Spells out the control characters with which a resource's text could take over the terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_control = |character: char| character.is_control() && !matches!(character, '\n' | '\t');
    if !text.contains(is_control) {
        return text.into();
    }
    text.chars().map(|c| if is_control(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// Users' text as text in XML or HTML, between tags or in an attribute's double quotes.
pub fn markup(text: &str) -> String {
    // XML has no way to write these two.
    let text = printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// Colours text, if the stream that it is meant for shows colour.
#[derive(Clone, Copy)]
pub struct Palette {
    enabled: bool,
}

impl Palette {
    pub const PLAIN: Self = Self { enabled: false };

    /// anstream decides, by whether `stream` is a terminal and by `NO_COLOR`, `CLICOLOR_FORCE` and `TERM`.
    pub fn of(stream: &impl RawStream) -> Self {
        Self { enabled: AutoStream::choice(stream) != ColorChoice::Never }
    }

    pub fn has_colour(self) -> bool {
        self.enabled
    }

    pub fn red(self, text: &str) -> String {
        self.paint(AnsiColor::Red, text)
    }

    pub fn green(self, text: &str) -> String {
        self.paint(AnsiColor::Green, text)
    }

    pub fn yellow(self, text: &str) -> String {
        self.paint(AnsiColor::Yellow, text)
    }

    fn paint(self, colour: AnsiColor, text: &str) -> String {
        let style = colour.on_default();
        if self.enabled { format!("{style}{text}{style:#}") } else { text.to_owned() }
    }
}
