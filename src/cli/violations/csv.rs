//! The sums as CSV (RFC 4180), for a spreadsheet.

use std::io::{self, Write};

use super::sums::Sums;

pub fn write(out: &mut dyn Write, sums: &Sums<'_>) -> io::Result<()> {
    std::iter::once(sums.header()).chain(sums.cells("")).try_for_each(|row| {
        write!(out, "{}\r\n", row.iter().map(|cell| field(cell)).collect::<Vec<_>>().join(","))
    })
}

fn field(text: &str) -> String {
    // A spreadsheet would run such a cell as a formula, and an apostrophe makes it text.
    let is_formula = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    let text = if is_formula { format!("'{text}") } else { text.to_owned() };
    // Some spreadsheets split at semicolons and tabs.
    if text.contains([',', ';', '\t', '"', '\r', '\n']) {
        format!("\"{}\"", text.replace('"', "\"\""))
    } else {
        text
    }
}
