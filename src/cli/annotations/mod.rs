//! What `apply` and `check` found, in the formats that CI systems show beside the code.

pub mod github;
mod sarif;

use std::io::Write;

use super::junit::{self, Case};
use super::{Error, Result, terminal};
use crate::policy::{Diagnostic, Position, Severity};

/// The rule of whatever keeps a file from being used.
pub const INVALID: &str = "invalid";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Sarif,
    Junit,
    Github,
}

pub struct Annotation {
    /// `None` for a pass, which only JUnit lists.
    pub severity: Option<Severity>,
    /// Empty for a file that could not be read.
    pub policy: String,
    /// What tools group and suppress findings by.
    pub rule: String,
    /// The resource or the policy that it is about, or empty.
    pub subject: String,
    pub message: String,
    pub position: Option<Position>,
}

impl Annotation {
    pub fn of(diagnostic: &Diagnostic, rule: &str, policy: &str) -> Self {
        let help = diagnostic.help.as_ref().map(|help| format!(" ({help})")).unwrap_or_default();
        Self {
            severity: Some(diagnostic.severity),
            policy: policy.into(),
            rule: rule.into(),
            subject: policy.into(),
            message: format!("{}{help}", diagnostic.message),
            position: Position::of(diagnostic),
        }
    }

    pub fn of_error(error: &Error) -> Vec<Self> {
        match error {
            Error::Files(faults) => faults.0.iter().map(|fault| Self::of(fault, INVALID, "")).collect(),
            Error::Message(message) => vec![Self::of(&Diagnostic::error(message), INVALID, "")],
        }
    }

    fn text(&self) -> String {
        if self.subject.is_empty() {
            self.message.clone()
        } else {
            format!("{}: {}", self.subject, self.message)
        }
    }

    fn case(&self) -> Case<'_> {
        let [suite, name] = [&self.policy, &self.subject].map(|it| if it.is_empty() { "input" } else { it });
        Case {
            suite,
            class: &self.rule,
            name,
            position: self.position.as_ref(),
            passed: self.severity != Some(Severity::Error),
            reason: &self.message,
            details: &self.message,
        }
    }
}

impl Format {
    /// `command` is the subcommand that found them.
    pub fn print(self, command: &str, mut annotations: Vec<Annotation>) -> Result<()> {
        let here = std::env::current_dir()?;
        for position in annotations.iter_mut().filter_map(|it| it.position.as_mut()) {
            // These tools find a file by its path from the repository's root, which is where they run commands.
            // They follow neither `..` nor links.
            let written = here.join(&position.file);
            let path = written.canonicalize().ok().filter(|real| real.starts_with(&here)).unwrap_or(written);
            let path = path.strip_prefix(&here).unwrap_or(&path);
            position.file = path.components().as_path().display().to_string();
        }
        let mut out = terminal::stdout();
        match self {
            Self::Sarif => writeln!(out, "{:#}", sarif::log(command, &annotations))?,
            Self::Junit => {
                junit::write(&mut out, &annotations.iter().map(Annotation::case).collect::<Vec<_>>())?
            }
            Self::Github => annotations.iter().try_for_each(|it| github::write(&mut out, it))?,
        }
        Ok(out.flush()?)
    }
}
