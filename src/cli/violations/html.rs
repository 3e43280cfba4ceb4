//! The sums as one page. It has no script, and loads nothing.

use std::io::{self, Write};

use jiff::Timestamp;

use super::sums::{COUNTS, Dimension, NONE, Sums};
use super::{Args, Standing};
use crate::cli::report::listed;
use crate::cli::terminal::markup;

const STYLE: &str = include_str!("page.css");

/// Bars in one chart.
const BARS: usize = 12;

pub fn write(out: &mut dyn Write, args: &Args, standing: &Standing, sums: &Sums<'_>) -> io::Result<()> {
    let limits = [("namespace", &args.namespace), ("policy", &args.policy)].into_iter();
    let limits: String =
        limits.filter_map(|(what, name)| Some(format!(", only the {what} {}", name.as_ref()?))).collect();
    let scope = markup(&format!("{}{limits}", listed(&standing.contexts)));
    writeln!(
        out,
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Policy violations</title>
<style>{STYLE}</style>
<h1>Policy violations</h1>
<p class="scope">{scope}, at {}</p>"#,
        Timestamp::now().strftime("%Y-%m-%d %H:%M UTC")
    )?;
    for gap in &standing.gaps {
        writeln!(out, r#"<p class="gap"><b>Incomplete.</b> {}</p>"#, markup(gap))?;
    }
    writeln!(out, r#"<div class="totals">"#)?;
    for (name, number) in COUNTS.iter().zip(sums.total.numbers()) {
        writeln!(out, r#"<div><b>{number}</b><i class="{name}"></i>{name}</div>"#)?;
    }
    writeln!(out, "</div>")?;
    if sums.rows.is_empty() {
        return writeln!(out, "<p>The reports hold no violation.</p>");
    }
    writeln!(out, r#"<div class="charts">"#)?;
    let usual = [Dimension::Policy, Dimension::Namespace, Dimension::Severity, Dimension::Context];
    for dimension in args.by.iter().chain(usual.iter().filter(|it| !args.by.contains(it))) {
        let sums = Sums::of(&standing.violations, std::slice::from_ref(dimension));
        if sums.rows.len() > 1 || args.by.contains(dimension) {
            write_chart(out, dimension, &sums)?;
        }
    }
    writeln!(out, "</div>")?;
    write_table(out, sums)
}

fn write_chart(out: &mut dyn Write, dimension: &Dimension, sums: &Sums<'_>) -> io::Result<()> {
    let shown = if sums.rows.len() > BARS {
        format!(", the first {BARS} of {}", sums.rows.len())
    } else {
        String::new()
    };
    writeln!(out, r#"<section><h2>By {}{shown}</h2><div class="chart">"#, markup(&dimension.name()))?;
    let longest = sums.rows.first().map_or(1, |(_, counts)| counts.violations());
    for (names, counts) in sums.rows.iter().take(BARS) {
        let name = markup(names.first().filter(|it| !it.is_empty()).unwrap_or(&NONE));
        write!(out, r#"<span title="{name}">{name}</span><div class="bar">"#)?;
        for (result, number) in COUNTS.iter().zip(counts.numbers()).take(3).filter(|(_, number)| *number > 0)
        {
            let width = 100.0 * number as f64 / longest as f64;
            write!(out, r#"<i class="{result}" style="width:{width:.2}%" title="{result}: {number}"></i>"#)?;
        }
        writeln!(out, "</div><b>{}</b>", counts.violations())?;
    }
    writeln!(out, "</div></section>")
}

fn write_table(out: &mut dyn Write, sums: &Sums<'_>) -> io::Result<()> {
    let row = |tag: &str, cells: &[String]| -> String {
        cells.iter().map(|cell| format!("<{tag}>{}</{tag}>", markup(cell))).collect()
    };
    writeln!(out, "<h2>All sums</h2>\n<table>\n<tr>{}</tr>", row("th", &sums.header()))?;
    sums.cells(NONE).try_for_each(|cells| writeln!(out, "<tr>{}</tr>", row("td", &cells)))?;
    writeln!(out, "</table>")
}
