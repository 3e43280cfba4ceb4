//! The results: a table for people, JSON for scripts and a plot.

use std::fmt::Write;
use std::path::Path;

use serde::Serialize;

use crate::Result;
use crate::plot::{self, Curve};

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Bar {
    AtMost(f64),
    AtLeast(f64),
}

/// A figure of usher's, mostly beside its baseline.
#[derive(Serialize)]
pub struct Row {
    measure: String,
    unit: &'static str,
    usher: f64,
    baseline: Option<f64>,
    /// The median of the rounds' ratios, or without a baseline the figure itself.
    result: f64,
    /// Usher's figure and the baseline's, round by round.
    rounds: Vec<(f64, f64)>,
    bar: Option<Bar>,
}

impl Row {
    pub fn ratio(measure: impl Into<String>, unit: &'static str, rounds: Vec<(f64, f64)>) -> Self {
        Self {
            measure: measure.into(),
            unit,
            usher: median(rounds.iter().map(|round| round.0)),
            baseline: Some(median(rounds.iter().map(|round| round.1))),
            result: median(rounds.iter().map(|round| round.0 / round.1)),
            rounds,
            bar: None,
        }
    }

    pub fn single(measure: impl Into<String>, unit: &'static str, figure: f64) -> Self {
        let measure = measure.into();
        Self { measure, unit, usher: figure, baseline: None, result: figure, rounds: Vec::new(), bar: None }
    }

    pub fn with_bar(self, bar: Option<Bar>) -> Self {
        Self { bar, ..self }
    }

    fn line(&self) -> String {
        let figure = |value: f64| format!("{value:.*} {}", usize::from(value < 100.0), self.unit);
        let judged = |sign, bar, met| format!("{sign} {bar}: {}", if met { "met" } else { "MISSED" });
        let bar = match self.bar {
            Some(Bar::AtMost(bar)) => judged('≤', bar, self.result <= bar),
            Some(Bar::AtLeast(bar)) => judged('≥', bar, self.result >= bar),
            None => String::new(),
        };
        let (baseline, ratio) = self.baseline.map(|at| (figure(at), format!("{:.2}", self.result))).unzip();
        let (baseline, ratio) = (baseline.unwrap_or_default(), ratio.unwrap_or_default());
        line([&self.measure, &figure(self.usher), &baseline, &ratio, &bar])
    }
}

fn line([measure, usher, baseline, ratio, bar]: [&str; 5]) -> String {
    format!("| {measure:<66} | {usher:>12} | {baseline:>12} | {ratio:>5} | {bar:<14} |")
}

pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    let at = |index: usize| values.get(index).copied().unwrap_or(f64::NAN);
    (at(values.len().saturating_sub(1) / 2) + at(values.len() / 2)) / 2.0
}

#[derive(Default, Serialize)]
pub struct Report {
    rows: Vec<Row>,
    pub curves: Vec<Curve>,
    not_measured: Vec<String>,
}

impl Report {
    fn heading() -> String {
        let rule = [66, 12, 12, 5, 14].map(|width| "-".repeat(width));
        let names = ["Measure", "usher", "Baseline", "Ratio", "Bar"];
        format!("{}\n{}", line(names), line(rule.each_ref().map(String::as_str)))
    }

    /// Rows are printed as they come, since a run takes minutes.
    pub fn add(&mut self, row: Row) {
        if self.rows.is_empty() {
            println!("{}", Self::heading());
        }
        println!("{}", row.line());
        self.rows.push(row);
    }

    pub fn skip(&mut self, what: String) {
        self.not_measured.extend(what.lines().next().map(String::from));
    }

    pub fn write(&self, folder: &Path) -> Result {
        let mut table = Self::heading();
        for row in &self.rows {
            write!(table, "\n{}", row.line())?;
        }
        for what in &self.not_measured {
            println!("\nNot measured: {what}.");
            write!(table, "\n\nNot measured: {what}.")?;
        }
        std::fs::create_dir_all(folder)?;
        std::fs::write(folder.join("results.md"), table + "\n")?;
        std::fs::write(folder.join("results.json"), serde_json::to_string_pretty(self)? + "\n")?;
        if !self.curves.is_empty() {
            std::fs::write(folder.join("latency.svg"), plot::draw(&self.curves)?)?;
        }
        println!("\nWritten to {}", folder.display());
        Ok(())
    }
}
