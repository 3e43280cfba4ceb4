//! Explanations for people.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde_json::Value as Json;

use super::chain::{Chain, Explanations, Fact, Link, Step};
use crate::cli::report::{Report, listed, one_line};
use crate::cli::terminal::{self, Palette};
use crate::expr::Observation;

/// Characters of a value that a line shows. The JSON output has all of it.
const LONGEST_VALUE: usize = 160;

/// The width of the column of links.
const LINKS: usize = 17;

impl Report for Explanations {
    fn write_text(&self, out: &mut dyn Write, palette: Palette) -> io::Result<()> {
        for (position, resource) in self.resources.iter().enumerate() {
            let name = format!("{}/{}", resource.namespace, resource.name);
            let title = one_line(&format!("{} {}", resource.kind, name.trim_start_matches('/')));
            let fate = match (resource.admitted, self.unread.is_empty()) {
                (true, true) => palette.green("admitted"),
                (true, false) => palette.yellow("admitted, as far as you may read"),
                (false, _) => palette.red("denied"),
            };
            writeln!(out, "{}{title}: {fate}", if position == 0 { "" } else { "\n" })?;
            let (denying, rest): (Vec<_>, Vec<_>) = resource.rules.iter().partition(|chain| chain.denies);
            denying.iter().try_for_each(|chain| write_chain(out, chain, palette))?;
            if denying.is_empty() || self.shows_all {
                write_all(out, rest, palette)?;
            } else {
                write_folded(out, &rest)?;
            }
            if resource.rules.is_empty() {
                writeln!(out, "\n  There is no policy.")?;
            }
        }
        if !self.unread.is_empty() {
            writeln!(
                out,
                "\nYou may not read all of these, so the cluster may decide otherwise: {}",
                one_line(&listed(&self.unread))
            )?;
        }
        Ok(())
    }
}

fn write_chain(out: &mut dyn Write, chain: &Chain, palette: Palette) -> io::Result<()> {
    writeln!(out, "\n  {}: {}", heading(chain), chain.verdict)?;
    chain.steps.iter().try_for_each(|step| write_step(out, step, palette))
}

/// Most rules are about other kinds. They come last, and take a line each.
fn write_all(out: &mut dyn Write, chains: Vec<&Chain>, palette: Palette) -> io::Result<()> {
    let (others, concerned): (Vec<_>, Vec<_>) =
        chains.into_iter().partition(|chain| chain.stopped_by == Some(Link::Kind));
    concerned.iter().try_for_each(|chain| write_chain(out, chain, palette))?;
    if !others.is_empty() {
        writeln!(out, "\n  Not applied, for its kind or version:")?;
    }
    others.into_iter().try_for_each(|chain| {
        let detail = chain.steps.last().map(|step| one_line(&step.detail)).unwrap_or_default();
        writeln!(out, "    {}: {detail}", heading(chain))
    })
}

/// A mutation is named, because the rule that denied the resource saw it as mutated.
fn write_folded(out: &mut dyn Write, chains: &[&Chain]) -> io::Result<()> {
    let mut counts = BTreeMap::<&str, usize>::new();
    chains.iter().for_each(|chain| *counts.entry(chain.verdict).or_default() += 1);
    let is_change = |fact: &Fact| matches!(fact, Fact::Change { .. });
    let mutating =
        chains.iter().filter(|chain| chain.steps.iter().flat_map(|step| &step.facts).any(is_change));
    let mutating: Vec<_> = mutating.map(|chain| heading(chain)).collect();
    if !mutating.is_empty() {
        writeln!(out, "\n  Before that it was changed by {}.", mutating.join("; "))?;
    }
    if !counts.is_empty() {
        let counts = listed(counts.iter().map(|(verdict, count)| format!("{verdict}: {count}")));
        writeln!(out, "\n  The other rules do not deny it ({counts}). --all shows them.")?;
    }
    Ok(())
}

fn heading(chain: &Chain) -> String {
    let rule = if chain.rule.is_empty() { String::new() } else { format!(", rule {}", chain.rule) };
    one_line(&format!("{}{rule}", chain.policy))
}

fn write_step(out: &mut dyn Write, step: &Step, palette: Palette) -> io::Result<()> {
    let mark = if step.stops() { palette.red("stop") } else { palette.green("ok  ") };
    writeln!(out, "    {mark} {:LINKS$} {}", step.link.name(), one_line(&step.detail))?;
    let mut below = |label: &str, line: &str| writeln!(out, "         {label:LINKS$} {line}");
    for line in step.facts.iter().flat_map(lines) {
        below("", &terminal::printable(&line).replace('\n', "\\n"))?;
    }
    step.remedy.iter().try_for_each(|remedy| below("to change that", &one_line(remedy)))
}

fn lines(fact: &Fact) -> Vec<String> {
    match fact {
        Fact::Observed(Observation::Condition { written, key, operator, value, holds }) => {
            let source =
                if written.contains("{{") { format!(", from {}", one_line(written)) } else { String::new() };
            vec![format!("{holds}: {} {operator} {}{source}", brief(key), brief(value))]
        }
        Fact::Observed(Observation::Element { index, value }) => {
            vec![format!("element {index}: {}", brief(value))]
        }
        Fact::Observed(Observation::Mismatch { path, expected, actual }) => {
            vec![format!("{path}: expected {}, found {}", brief(expected), brief(actual))]
        }
        Fact::Expression { source } => vec![format!("false: {}", one_line(source))],
        Fact::Reading { path, value } => vec![format!("{path} is {}", brief(value))],
        Fact::Effect { kind, namespace, name, verdict } => {
            vec![format!("{verdict}: {kind} {}", format!("{namespace}/{name}").trim_start_matches('/'))]
        }
        Fact::Change { path, before, after } => {
            let sides = [('-', before), ('+', after)].into_iter();
            sides.filter_map(|(sign, side)| Some(format!("{sign} {path}: {}", side.as_ref()?))).collect()
        }
    }
}

fn brief(value: &Json) -> String {
    let text = if value.is_null() { "nothing".to_owned() } else { value.to_string() };
    if text.chars().count() <= LONGEST_VALUE {
        return text;
    }
    text.chars().take(LONGEST_VALUE).chain(['…']).collect()
}
