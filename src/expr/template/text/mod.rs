//! One string with variables in it.

mod built;

use std::fmt;

use self::built::Built;
use super::reference::Unresolved;
use super::scan::{Piece, scan};
use super::{Place, Source, Step, TemplateError, reference};
use crate::expr::jmespath::Expression;
use crate::expr::{Eval, Fault, Runtime};
use crate::text::anchor::Anchor;
use crate::value::{ArenaString, Value};

/// How often a variable's text may bring in further variables.
const MAX_EXPANSIONS: usize = 8;

/// The fuel that parsing costs at request time, for each byte.
const PARSE_FUEL: usize = 4;

/// Appends a variable's text to what has been rendered so far, keeping it from becoming syntax.
pub type Escaper = fn(&mut ArenaString<'_>, &str) -> Result<(), &'static str>;

#[derive(Debug, Default)]
pub struct Text {
    parts: Box<[Part]>,
}

#[derive(Debug)]
enum Part {
    Literal(Box<str>),
    Variable {
        expression: Expression,
        /// Written `{{- … }}`: its text is never searched for further variables.
        shallow: bool,
    },
    Built(Box<Built>),
    /// Fails with this message when it is rendered, as Kyverno only fails then.
    Broken(Box<str>),
}

/// One of the things that a text is made from.
pub enum Ingredient<'t> {
    Literal(Value<'t>),
    Expression(&'t Expression),
    /// An expression that is put together for each request, and so may read anything.
    Unknown,
}

impl Text {
    pub fn visit(&self, visit: &mut dyn FnMut(Ingredient<'_>)) {
        for part in &self.parts {
            match part {
                Part::Literal(text) => visit(Ingredient::Literal(Value::String(text))),
                Part::Variable { expression, .. } => visit(Ingredient::Expression(expression)),
                Part::Built(_) => visit(Ingredient::Unknown),
                Part::Broken(_) => {}
            }
        }
    }

    pub fn compile(text: &str) -> Result<Self, TemplateError> {
        Self::compile_at(text, &Place::new(Value::Null))
    }

    /// For messages, where a mistake must not keep the rule from deciding.
    pub fn compile_leniently(text: &str) -> Self {
        Self::compile(text).unwrap_or_else(|error| Self::broken(error.to_string()))
    }

    /// A bare JMESPath expression, which may itself hold variables. Evaluate it with [`Self::with_expression`].
    pub fn compile_expression(source: &str) -> Result<Self, TemplateError> {
        let place = Place::new(Value::Null);
        Ok(Self { parts: [compile_variable(&scan(source), &place)?].into() })
    }

    pub(super) fn compile_at(text: &str, place: &Place<'_>) -> Result<Self, TemplateError> {
        match reference::resolve(text, place) {
            Ok(resolved) => Self::from_pieces(&scan(&resolved), place),
            Err(Unresolved::TooMuch(error)) => Err(error),
            Err(Unresolved::Dangling(reference)) => Ok(Self::broken(format!(
                "failed to resolve $({reference}); write \\$({reference}) to keep it as text"
            ))),
        }
    }

    fn broken(message: String) -> Self {
        Self { parts: [Part::Broken(message.into())].into() }
    }

    fn from_pieces(pieces: &[Piece<'_>], place: &Place<'_>) -> Result<Self, TemplateError> {
        let mut parts = Vec::new();
        for run in pieces.chunk_by(|left, right| left.plain().and(right.plain()).is_some()) {
            parts.push(match run {
                [Piece::Variable(inner)] => compile_variable(inner, place)?,
                _ => Part::Literal(run.iter().filter_map(Piece::plain).collect()),
            });
        }
        Ok(Self { parts: parts.into() })
    }

    pub fn as_literal(&self) -> Option<&str> {
        match &*self.parts {
            [] => Some(""),
            [Part::Literal(text)] => Some(text),
            _ => None,
        }
    }

    /// For a text that is one variable: see [`Expression::as_path`].
    pub fn as_path(&self) -> Option<Vec<&str>> {
        if let [Part::Variable { expression, .. }] = &*self.parts { expression.as_path() } else { None }
    }

    /// Each run of plain text and each variable, as a text of its own.
    pub fn into_parts(self) -> impl Iterator<Item = Self> {
        self.parts.into_iter().map(|part| Self { parts: [part].into() })
    }

    /// Whether this is one variable, whose text the policy's author decides.
    pub fn is_authored(&self, source: &dyn Source<'_>) -> bool {
        matches!(&*self.parts, [only] if only.may_expand(source))
    }

    /// A string that is one variable and nothing else takes that variable's type.
    #[inline]
    pub fn value<'a>(&'a self, source: &dyn Source<'a>, rt: &Runtime<'a>) -> Eval<'a> {
        match &*self.parts {
            [only] => only.value(source, rt),
            _ => self.string(source, rt).map(Value::String),
        }
    }

    /// Whatever is no string is written as JSON.
    pub fn string<'a>(&'a self, source: &dyn Source<'a>, rt: &Runtime<'a>) -> Eval<'a, &'a str> {
        self.escaped(verbatim, source, rt)
    }

    pub fn escaped<'a>(
        &'a self,
        escape: Escaper,
        source: &dyn Source<'a>,
        rt: &Runtime<'a>,
    ) -> Eval<'a, &'a str> {
        if let Some(literal) = self.as_literal() {
            return Ok(literal);
        }
        let mut out = ArenaString::with_capacity_in(64, rt.arena());
        self.write(&mut out, escape, 0, source, rt)?;
        Ok(out.into_bump_str())
    }

    /// Runs `search` on the expression of [`Self::compile_expression`], with its own variables filled in from `source`.
    #[inline]
    pub fn with_expression<'a>(
        &'a self,
        source: &dyn Source<'a>,
        rt: &Runtime<'a>,
        search: impl Fn(&'a Expression) -> Eval<'a>,
    ) -> Eval<'a> {
        match &*self.parts {
            [Part::Variable { expression, .. }] => search(expression),
            // The braces are a slip here: the JSON of a list would parse, and mean something else.
            [Part::Built(built)]
                if built.is_one_variable() && built.text.value(source, rt)?.as_str().is_none() =>
            {
                Err(Fault::Error("jmespath value must be a string: write the expression without {{ }}"))
            }
            [Part::Built(built)] => built.run(source, rt, &search),
            _ => search(built::parse(self, source, rt)?),
        }
    }

    fn write<'a>(
        &'a self,
        out: &mut ArenaString<'a>,
        escape: Escaper,
        expansions: usize,
        source: &dyn Source<'a>,
        rt: &Runtime<'a>,
    ) -> Eval<'a, ()> {
        for part in &self.parts {
            if let Part::Literal(text) = part {
                out.push_str(text);
                continue;
            }
            let text = stringify(part.value(source, rt)?, rt)?;
            rt.reserve(text.len())?;
            if !(text.contains("{{") && part.may_expand(source)) {
                escape(out, text).map_err(|reason| rt.error(format_args!("{text:?} {reason}")))?;
            } else if expansions < MAX_EXPANSIONS {
                rt.spend(text.len().saturating_mul(PARSE_FUEL))?;
                rt.keep(Self::compile_leniently(text)).write(out, escape, expansions + 1, source, rt)?;
            } else {
                return Err(
                    rt.error(format_args!("variables refer to each other over {MAX_EXPANSIONS} levels"))
                );
            }
        }
        Ok(())
    }
}

impl Part {
    #[inline]
    fn value<'a>(&'a self, source: &dyn Source<'a>, rt: &Runtime<'a>) -> Eval<'a> {
        let search =
            |expression: &'a Expression| source.screen(expression, expression.search_in(source, rt)?);
        match self {
            Self::Literal(text) => Ok(Value::String(text)),
            Self::Variable { expression, .. } => search(expression),
            Self::Built(built) => built.run(source, rt, &search),
            Self::Broken(message) => Err(Fault::Error(message)),
        }
    }

    fn may_expand(&self, source: &dyn Source<'_>) -> bool {
        let Self::Variable { expression, shallow: false } = self else { return false };
        expression.root_names().next().is_some()
            && expression.root_names().all(|name| source.is_authored(name))
    }
}

fn compile_variable(pieces: &[Piece<'_>], place: &Place<'_>) -> Result<Part, TemplateError> {
    let text = Text::from_pieces(pieces, place)?;
    let Some(written) = text.as_literal() else { return Ok(Part::Built(Box::new(Built::new(text)))) };
    let shallow = written.trim_start().strip_prefix('-');
    let current;
    let source = match shallow.unwrap_or(written).trim() {
        "@" if !place.path.is_empty() => {
            current = CurrentValue(&place.path).to_string();
            place.charge(current.len())?;
            &current
        }
        other => other,
    };
    let expression = Expression::parse(source)
        .map_err(|error| place.error(format!("invalid JMESPath in `{source}`: {error}")))?;
    Ok(Part::Variable { expression, shallow: shallow.is_some() })
}

/// What `{{ @ }}` stands for: the value that the object being patched has at this path.
struct CurrentValue<'p>(&'p [Step]);

impl fmt::Display for CurrentValue<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("(target || request.object)")?;
        self.0.iter().try_for_each(|step| match step {
            Step::Index(index) => write!(formatter, "[{index}]"),
            Step::Key(key) => write!(formatter, ".{}", Value::String(Anchor::strip(key))),
        })
    }
}

fn stringify<'a>(value: Value<'a>, rt: &Runtime<'a>) -> Eval<'a, &'a str> {
    if let Value::String(text) = value {
        return Ok(text);
    }
    // Sorting the keys makes a copy, and escapes make the text longer.
    rt.reserve(rt.weigh(value)?.saturating_mul(4))?;
    let mut json = ArenaString::new_in(rt.arena());
    value.write_go_json(&mut json, rt.arena())?;
    Ok(json.into_bump_str())
}

fn verbatim(out: &mut ArenaString<'_>, text: &str) -> Result<(), &'static str> {
    out.push_str(text);
    Ok(())
}
