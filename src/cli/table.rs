//! Tables for people: boxed for a terminal, or in Markdown.

use std::io::{self, Write};

use super::terminal::{Palette, printable};

/// Longer cells are folded at spaces.
const FOLD_AT: usize = 100;

/// The column whose words are coloured.
const RESULT: &str = "RESULT";

pub struct Table<'t> {
    pub header: Vec<&'t str>,
    pub rows: Vec<Vec<String>>,
}

/// The columns of a boxed table. Its rows need not be in memory: first [fit](Self::fit) each, then write each.
pub struct Columns<'h> {
    header: &'h [&'h str],
    widths: Vec<usize>,
    palette: Palette,
}

impl<'h> Columns<'h> {
    pub fn new(header: &'h [&'h str], palette: Palette) -> Self {
        Self { header, widths: header.iter().map(|title| title.chars().count()).collect(), palette }
    }

    pub fn fit(&mut self, row: &[String]) {
        for (width, cell) in self.widths.iter_mut().zip(row) {
            *width = fold(cell).iter().map(|line| line.chars().count()).fold(*width, usize::max);
        }
    }

    pub fn write_head(&self, out: &mut dyn Write) -> io::Result<()> {
        self.write_rule(out)?;
        self.write_row(out, self.header)?;
        self.write_rule(out)
    }

    pub fn write_rule(&self, out: &mut dyn Write) -> io::Result<()> {
        self.widths.iter().try_for_each(|width| write!(out, "│{}", "─".repeat(width + 2)))?;
        writeln!(out, "│")
    }

    pub fn write_row(&self, out: &mut dyn Write, row: &[impl AsRef<str>]) -> io::Result<()> {
        let cells: Vec<_> = row.iter().map(|cell| fold(cell.as_ref())).collect();
        for line in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
            for ((cell, width), title) in cells.iter().zip(&self.widths).zip(self.header) {
                let text = cell.get(line).map_or("", String::as_str);
                let padding = " ".repeat(width.saturating_sub(text.chars().count()));
                let shown = match text {
                    "Pass" if *title == RESULT => self.palette.green(text),
                    "Fail" | "Error" if *title == RESULT => self.palette.red(text),
                    "Warn" if *title == RESULT => self.palette.yellow(text),
                    _ => text.to_owned(),
                };
                write!(out, "│ {shown}{padding} ")?;
            }
            writeln!(out, "│")?;
        }
        Ok(())
    }
}

impl Table<'_> {
    pub fn write_boxed(&self, out: &mut dyn Write, palette: Palette) -> io::Result<()> {
        let mut columns = Columns::new(&self.header, palette);
        self.rows.iter().for_each(|row| columns.fit(row));
        columns.write_head(out)?;
        self.rows.iter().try_for_each(|row| columns.write_row(out, row))?;
        columns.write_rule(out)
    }

    pub fn write_markdown(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "| {} |", self.header.join(" | "))?;
        writeln!(out, "|{}", "----|".repeat(self.header.len()))?;
        for row in &self.rows {
            let cells: Vec<_> = row.iter().map(|cell| markdown_text(cell)).collect();
            writeln!(out, "| {} |", cells.join(" | "))?;
        }
        Ok(())
    }
}

fn fold(cell: &str) -> Vec<String> {
    let mut lines = Vec::new();
    for paragraph in printable(cell).lines() {
        let mut line = String::new();
        for word in paragraph.split_inclusive(' ') {
            if !line.is_empty() && line.len() + word.len() > FOLD_AT {
                lines.push(std::mem::take(&mut line));
            }
            line.push_str(word);
        }
        lines.push(line);
    }
    lines
}

fn markdown_text(cell: &str) -> String {
    let mut text = String::with_capacity(cell.len());
    for character in printable(cell).chars() {
        match character {
            '\n' => text.push_str("<br>"),
            '\\' | '|' | '<' | '[' | '`' | '*' | '&' => text.extend(['\\', character]),
            _ => text.push(character),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(cell: &str) -> Table<'static> {
        Table { header: vec!["ID", "MESSAGE"], rows: vec![vec!["1".into(), cell.into()]] }
    }

    #[test]
    fn a_cell_of_several_lines_stays_in_its_column() {
        let mut out = Vec::new();
        table("größer\nnext").write_boxed(&mut out, Palette::PLAIN).unwrap();
        let text = String::from_utf8(out).unwrap();
        assert!(text.contains("│ 1  │ größer  │\n│    │ next    │\n"), "{text}");
    }

    #[test]
    fn a_message_adds_no_markdown() {
        let mut out = Vec::new();
        table("a | b\n<img>").write_markdown(&mut out).unwrap();
        assert!(String::from_utf8(out).unwrap().ends_with("| 1 | a \\| b<br>\\<img> |\n"));
    }
}
