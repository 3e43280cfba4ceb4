//! From a template's text to regorus's syntax tree, and from its errors to one line.

use std::fmt;
use std::num::{NonZeroU32, NonZeroUsize};

use regorus::unstable::{Lexer, Module, Ref, Span, Token, TokenKind};
use regorus::{Engine, PolicyLengthConfig, Source};

/// The head of a rule whose body followed that of another. It stands for that rule's head.
pub const CHAINED: &str = "usher_chained__";
const MOST_BYTES: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct CompileError {
    /// The position of the library that is at fault, if it is not the entry module.
    pub library: Option<usize>,
    message: String,
}

impl CompileError {
    /// The entry module has the number 0, and the libraries follow.
    pub(super) fn new(module: usize, message: impl fmt::Display) -> Self {
        Self { library: module.checked_sub(1), message: message.to_string() }
    }

    pub(super) fn at(span: &Span, message: impl fmt::Display) -> Self {
        Self::new(span.source.file().parse().unwrap_or(0), format_args!("line {}: {message}", span.line))
    }

    pub(super) fn of(error: anyhow::Error) -> Self {
        let module = place(&error.to_string()).and_then(|(module, _)| module.parse().ok());
        Self::new(module.unwrap_or(0), reason(&error))
    }
}

/// regorus draws the line at fault. That is not the user's text once it is rewritten, but its number is the same.
pub fn reason(error: &anyhow::Error) -> String {
    let drawing = error.to_string();
    let message = drawing.rsplit("error: ").next().and_then(|rest| rest.lines().next()).unwrap_or_default();
    // What follows is a dump of all variables.
    let message = message.split(" (path [").next().unwrap_or_default();
    place(&drawing).map_or_else(|| message.to_owned(), |(_, line)| format!("line {line}: {message}"))
}

/// The module and the line.
fn place(drawing: &str) -> Option<(&str, &str)> {
    let mut parts = drawing.split_once("--> ")?.1.split(':');
    parts.next().zip(parts.next())
}

pub fn engine(is_v1: bool) -> Engine {
    let mut engine = Engine::new();
    engine.set_rego_v0(!is_v1);
    // As in OPA, a built-in function that fails is undefined.
    engine.set_strict_builtin_errors(false);
    let (max_file_bytes, max_lines) = (NonZeroUsize::MAX, NonZeroUsize::MAX);
    engine.set_policy_length_config(PolicyLengthConfig {
        max_col: NonZeroU32::MAX,
        max_file_bytes,
        max_lines,
    });
    engine
}

pub fn parse(index: usize, text: &str, is_v1: bool) -> Result<Ref<Module>, CompileError> {
    if text.len() > MOST_BYTES {
        return Err(CompileError::new(index, "the module is longer than 1 MiB"));
    }
    let (name, mut engine) = (index.to_string(), engine(is_v1));
    let text = mended(&name, text).map_err(CompileError::of)?;
    engine.add_policy(name, text).map_err(CompileError::of)?;
    engine.get_modules().first().cloned().ok_or_else(|| CompileError::new(index, "the module is empty"))
}

/// Mends two things that regorus parses differently from OPA. It refuses `head { … } { … }` or stops at the first
/// body, so each further one gets a head. And it takes a bracket that starts a line for a call or an index of what
/// ends the line before, so a semicolon goes between them.
fn mended(name: &str, text: &str) -> anyhow::Result<String> {
    let source =
        Source::from_contents_with_limits(name.into(), text.into(), NonZeroUsize::MAX, NonZeroUsize::MAX)?;
    let mut lexer = Lexer::new(&source);
    lexer.set_max_col(NonZeroU32::MAX);
    let (mut out, mut copied, mut depth, mut line) = (String::new(), 0, 0_usize, 0);
    let (mut is_in_body, mut follows_body, mut expects_term) = (false, false, false);
    loop {
        let Token(kind, span) = lexer.next_token()?;
        let word = if matches!(kind, TokenKind::Symbol | TokenKind::Ident) { span.text() } else { "" };
        let inserted = match word {
            _ if kind == TokenKind::Eof => return Ok(out + text.get(copied..).unwrap_or_default()),
            "{" if follows_body => CHAINED,
            "(" | "[" if depth > 0 && span.line > line && !expects_term => ";",
            _ => "",
        };
        if !inserted.is_empty() {
            out.extend([text.get(copied..span.start as usize).unwrap_or_default(), " ", inserted, " "]);
            copied = span.start as usize;
        }
        match word {
            "{" if depth == 0 => (is_in_body, depth) = (!expects_term, 1),
            "{" | "[" | "(" | "set(" => depth += 1,
            "}" | "]" | ")" => depth = depth.saturating_sub(1),
            _ => {}
        }
        follows_body = depth == 0 && word == "}" && std::mem::take(&mut is_in_body);
        expects_term = matches!(word, "contains" | "in" | "not" | "as" | "some")
            || kind == TokenKind::Symbol && !matches!(word, "}" | "]" | ")");
        line = span.line;
    }
}
