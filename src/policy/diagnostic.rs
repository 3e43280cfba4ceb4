//! Errors and warnings about the user's files, shown with the offending text.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use super::Source;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    /// Nothing is wrong, but the user should know.
    Note,
}

/// `Display` gives one line, for logs and statuses; [`Diagnostic::render`] is for a terminal.
#[derive(Clone, Debug, thiserror::Error)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    pub help: Option<String>,
    pub(super) place: Option<Box<Place>>,
}

#[derive(Clone, Debug)]
pub(super) struct Place {
    pub source: Arc<Source>,
    pub span: Range<usize>,
}

impl Place {
    /// The span's first line, and at least one character of it.
    pub fn underlined(&self) -> Range<usize> {
        let text = &self.source.text;
        let start = text.floor_char_boundary(self.span.start);
        let line = text.get(start..).and_then(|rest| rest.lines().next()).unwrap_or_default();
        start..start + line.ceil_char_boundary(self.span.len().max(1))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let before = self.source.text.get(..self.underlined().start).unwrap_or_default();
        write!(f, "{}:{}", self.source.name, before.matches('\n').count() + 1)
    }
}

impl Diagnostic {
    /// An error that has no place in a file.
    pub fn error(message: impl fmt::Display) -> Self {
        Self { severity: Severity::Error, message: message.to_string(), help: None, place: None }
    }

    /// A warning that has no place in a file.
    pub fn warning(message: impl fmt::Display) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    #[must_use]
    pub fn with_help(self, help: impl fmt::Display) -> Self {
        Self { help: Some(help.to_string()), ..self }
    }

    /// Points at `word`, if the offending text has it. An expression can take many lines.
    #[must_use]
    pub fn narrowed_to(mut self, word: &str) -> Self {
        let is_in_word = |character: char| character.is_alphanumeric() || character == '_';
        if let Some(place) = &mut self.place {
            let text = place.source.text.get(place.span.clone()).unwrap_or_default();
            let mut found = text.match_indices(word).map(|(at, _)| at).filter(|&at| {
                let (before, rest) = text.split_at(at);
                !before.ends_with(is_in_word) && !rest.split_at(word.len()).1.starts_with(is_in_word)
            });
            if let Some(start) = found.next().filter(|_| !word.is_empty()).map(|at| place.span.start + at) {
                place.span = start..start + word.len();
            }
        }
        self
    }

    /// The message, the offending line and the help, starting with `error:` or `warning:`.
    pub fn render(&self, color: bool) -> String {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        let snippet = self.place.as_ref().map(|place| {
            Snippet::source(&place.source.text)
                .path(&place.source.name)
                .annotation(AnnotationKind::Primary.span(place.underlined()))
        });
        // Unlike a title, a footer is printed as it is, and this one may quote the user's text.
        let help = self.help.as_ref().map(|help| Level::HELP.message(help.replace(char::is_control, " ")));
        let group = Group::with_title(level.primary_title(&self.message)).elements(snippet).elements(help);
        if color { Renderer::styled() } else { Renderer::plain() }.render(&[group])
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.place.iter().try_for_each(|place| write!(f, "{place}: "))?;
        f.write_str(&self.message)?;
        self.help.iter().try_for_each(|help| write!(f, " ({help})"))
    }
}

/// Everything that is wrong with a set of files, so that one run shows it all. Never empty.
#[derive(Clone, Debug, thiserror::Error)]
pub struct Diagnostics(pub Vec<Diagnostic>);

impl Diagnostics {
    pub fn render(&self, color: bool) -> String {
        self.0.iter().map(|diagnostic| diagnostic.render(color)).collect::<Vec<_>>().join("\n\n")
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("; "))
    }
}
