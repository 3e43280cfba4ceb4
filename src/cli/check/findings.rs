//! What `check` finds, and how it is printed.

use std::io::{self, Write};

use serde_json::json;

use crate::cli::annotations::{self, Annotation, INVALID};
use crate::cli::terminal::{self, Palette};
use crate::cli::{Error, Result};
use crate::expr::cel::UndefinedField;
use crate::policy::{Diagnostic, FieldPath, Invalid, Loaded, Position, Severity, nearest};
use crate::value::yaml::Step;

/// The annotation that lists the codes which a policy's author has accepted.
const IGNORE: &str = "usher/check-ignore";

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    /// For people
    #[default]
    Text,
    /// For scripts
    Json,
    /// For code scanning
    Sarif,
    /// For a CI system's test results
    Junit,
    /// Annotations in GitHub Actions
    Github,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Code {
    Invalid,
    Doubtful,
    UnknownField,
    UnknownResource,
    NeverMatches,
    IdleException,
    Permissions,
}

impl Code {
    fn name(self) -> &'static str {
        match self {
            Self::Invalid => INVALID,
            Self::Doubtful => "doubtful",
            Self::UnknownField => "unknown-field",
            Self::UnknownResource => "unknown-resource",
            Self::NeverMatches => "never-matches",
            Self::IdleException => "idle-exception",
            Self::Permissions => "permissions",
        }
    }
}

/// A path in a policy, which is built on the way down.
#[derive(Clone, Default)]
pub struct At(Vec<Step>);

impl At {
    pub fn spec() -> Self {
        Self::default().key("spec")
    }

    pub fn key(&self, key: &str) -> Self {
        Self([&self.0[..], &[Step::Key(key.into())]].concat())
    }

    pub fn index(&self, index: usize) -> Self {
        Self([&self.0[..], &[Step::Index(index)]].concat())
    }

    /// Each of `items`, which are the list `key`, with its path.
    pub fn each<'i, T>(&self, key: &str, items: &'i [T]) -> impl Iterator<Item = (Self, &'i T)> + use<'i, T> {
        let list = self.key(key);
        items.iter().enumerate().map(move |(index, item)| (list.index(index), item))
    }

    pub fn says(&self, message: impl std::fmt::Display) -> Invalid {
        Invalid { path: FieldPath(self.0.clone()), ..Invalid::new(message) }
    }
}

impl From<&FieldPath> for At {
    fn from(path: &FieldPath) -> Self {
        Self(path.0.clone())
    }
}

/// The findings about one policy or exception.
pub struct Notes<'l> {
    item: &'l Loaded,
    found: Vec<(Code, Diagnostic)>,
}

impl<'l> Notes<'l> {
    pub fn on(item: &'l Loaded) -> Self {
        Self { item, found: Vec::new() }
    }

    pub fn add(&mut self, severity: Severity, code: Code, invalid: Invalid) {
        self.found.push((code, self.item.origin.diagnostic(severity, invalid)));
    }

    pub fn error(&mut self, code: Code, invalid: Invalid) {
        self.add(Severity::Error, code, invalid);
    }

    /// `at` is the key of a pattern, or else the text that reads the field.
    pub fn undefined(&mut self, at: &At, is_key: bool, UndefinedField { name, known }: &UndefinedField) {
        let known: Vec<_> = known.iter().map(String::as_str).collect();
        // A diagnostic points at a key only if its message starts with the first of these.
        let invalid =
            at.says(format_args!("{} field `{name}`", if is_key { "unknown" } else { "reads the unknown" }));
        let invalid = match nearest(name, &known) {
            Some(meant) => invalid.with_help(format_args!("did you mean `{meant}`?")),
            None if known.is_empty() => {
                invalid.with_help("what it is taken from is a list, and has no fields")
            }
            None => invalid.with_help("none of the matched kinds has it at this place"),
        };
        let diagnostic = self.item.origin.error(invalid).narrowed_to(name);
        if !self.found.iter().any(|(_, earlier)| earlier.message == diagnostic.message) {
            self.found.push((Code::UnknownField, diagnostic));
        }
    }
}

#[derive(Default)]
pub struct Findings {
    checked: Vec<String>,
    /// Each with its policy.
    all: Vec<(String, Code, Diagnostic)>,
}

impl Findings {
    pub fn add_error(&mut self, error: Error) {
        let faults = match error {
            Error::Files(faults) => faults.0,
            Error::Message(message) => vec![Diagnostic::error(message)],
        };
        self.all.extend(faults.into_iter().map(|fault| (String::new(), Code::Invalid, fault)));
    }

    pub fn add(&mut self, Notes { item, mut found }: Notes<'_>) {
        // The loader's doubts know no kinds, so a finding at the same place says more.
        let places: Vec<_> = found.iter().filter_map(|(_, it)| Position::of(it)).collect();
        let doubts =
            item.warnings.iter().filter(|it| Position::of(it).is_none_or(|at| !places.contains(&at)));
        found.extend(doubts.map(|doubt| (Code::Doubtful, doubt.clone())));
        let metadata = item.definition.metadata();
        let ignored = metadata.annotations.get(IGNORE).map_or("", String::as_str);
        found.retain(|(code, _)| {
            *code == Code::Invalid || !ignored.split(',').any(|it| it.trim() == code.name())
        });
        let policy = format!("{} {}", item.kind(), metadata.key());
        self.all.extend(found.into_iter().map(|(code, diagnostic)| (policy.clone(), code, diagnostic)));
        self.checked.push(policy);
    }

    fn count(&self, severity: Severity) -> usize {
        self.all.iter().filter(|(.., it)| it.severity == severity).count()
    }

    pub fn is_failure(&self, strict: bool) -> bool {
        self.count(Severity::Error) > 0 || strict && self.count(Severity::Warning) > 0
    }

    pub fn print_errors(&self) {
        self.all
            .iter()
            .filter(|(.., it)| it.severity == Severity::Error)
            .for_each(|it| terminal::diagnostic(&it.2));
    }

    pub fn print(&self, format: Format) -> Result<()> {
        let mut out = terminal::stdout();
        let format = match format {
            Format::Text => return Ok(self.write_text(&mut out).and_then(|()| out.flush())?),
            Format::Json => return Ok(self.write_json(&mut out).and_then(|()| out.flush())?),
            Format::Sarif => annotations::Format::Sarif,
            Format::Junit => annotations::Format::Junit,
            Format::Github => annotations::Format::Github,
        };
        let sound = self.checked.iter().filter(|policy| self.all.iter().all(|it| it.0 != **policy));
        let passes = sound.map(|policy| Annotation {
            severity: None,
            ..Annotation::of(&Diagnostic::error("nothing was found"), "check", policy)
        });
        format.print("check", self.annotations().chain(passes).collect())?;
        terminal::note(self.summary());
        Ok(())
    }

    fn annotations(&self) -> impl Iterator<Item = Annotation> {
        self.all.iter().map(|(policy, code, diagnostic)| Annotation::of(diagnostic, code.name(), policy))
    }

    fn summary(&self) -> String {
        let [errors, warnings, notes] =
            [Severity::Error, Severity::Warning, Severity::Note].map(|it| self.count(it));
        format!("checked: {}, errors: {errors}, warnings: {warnings}, notes: {notes}", self.checked.len())
    }

    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let has_colour = Palette::of(&io::stdout()).has_colour();
        for (_, code, diagnostic) in &self.all {
            let mut shown = diagnostic.clone();
            shown.message = format!("{} [{}]", diagnostic.message, code.name());
            writeln!(out, "{}\n", shown.render(has_colour))?;
        }
        writeln!(out, "{}", self.summary())
    }

    fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let findings = self.annotations().map(|Annotation { severity, policy, rule, message, position, .. }| {
            let (file, line) = position.map(|it| (it.file, it.line)).unzip();
            json!({"severity": severity, "code": rule, "policy": policy, "file": file, "line": line, "message": message})
        });
        writeln!(
            out,
            "{:#}",
            json!({"checked": self.checked.len(), "findings": findings.collect::<Vec<_>>()})
        )
    }
}
