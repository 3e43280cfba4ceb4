//! The two forms in which `explain`, `doctor` and `replay` say what they found.

use std::io::{self, Write};

use serde::Serialize;

use super::Result;
use super::terminal::{self, Palette};

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Output {
    /// For people
    #[default]
    Text,
    /// For scripts
    Json,
}

pub trait Report: Serialize {
    fn write_text(&self, out: &mut dyn Write, palette: Palette) -> io::Result<()>;
}

impl Output {
    pub fn print(self, report: &impl Report) -> Result<()> {
        let mut out = terminal::stdout();
        match self {
            Self::Text => report.write_text(&mut out, Palette::of(&io::stdout()))?,
            Self::Json => writeln!(out, "{}", serde_json::to_string_pretty(report)?)?,
        }
        Ok(out.flush()?)
    }
}

/// Users' text as part of one line of a report.
pub fn one_line(text: &str) -> String {
    terminal::printable(&text.split_whitespace().collect::<Vec<_>>().join(" ")).into_owned()
}

/// `a, b, c`
pub fn listed<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
