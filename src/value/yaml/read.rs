//! Builds JSON from the parser's events.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, Span, StrInput, Tag};
use serde_json::{Map, Value as Json};

use super::Error;
use super::scalar::Plain;
use crate::value::RESERVED_KEY;

/// This depth is far above that of any real manifest, and low enough that recursing over the result cannot overflow
/// the stack.
const MAX_DEPTH: usize = 200;
/// Roughly how many bytes anchors and aliases may copy in one text, beyond a multiple of its length.
const COPY_ALLOWANCE: usize = 16 << 20;
const NODE_BYTES: usize = size_of::<Json>();

/// One document of a text.
#[derive(Clone, Debug, PartialEq)]
pub struct Document {
    pub json: Json,
    /// Where it starts in the text, for [`super::locate`].
    pub start: usize,
    /// Keys that repeat an earlier one of their map. As in Kubernetes, the last one counts.
    pub repeated_keys: Vec<Range<usize>>,
}

impl Document {
    pub(super) fn at(start: usize, json: Json) -> Self {
        Self { json, start, repeated_keys: Vec::new() }
    }
}

/// The documents of `text` that are not empty. `text` is YAML, or JSON objects one after another.
pub fn documents(text: &str) -> Result<Vec<Document>, Error> {
    json_documents(text).map_or_else(|| Reader::new(text).map_documents(|document| document), Ok)
}

/// [`documents`] for callers that have no use for positions.
pub fn parse(text: &str) -> Result<Vec<Json>, Error> {
    Ok(documents(text)?.into_iter().map(|document| document.json).collect())
}

/// As [`parse`], but `yes`, `on` and their like are text, as they are in YAML 1.2.
pub fn parse_with_strict_booleans(text: &str) -> Result<Vec<Json>, Error> {
    Reader { has_strict_booleans: true, ..Reader::new(text) }.map_documents(|document| document.json)
}

/// About how many bytes aliases may add to `text`.
pub fn most_copied(text: &str) -> usize {
    if text.contains('&') && text.contains('*') { COPY_ALLOWANCE } else { 0 }
}

/// The first document of `text`, or null.
pub fn parse_one(text: &str) -> Result<Json, Error> {
    Ok(parse(text)?.into_iter().next().unwrap_or_default())
}

fn json_documents(text: &str) -> Option<Vec<Document>> {
    if !text.trim_start().starts_with('{') || text.contains(RESERVED_KEY) {
        return None;
    }
    let mut stream = serde_json::Deserializer::from_str(text).into_iter();
    let mut documents = Vec::new();
    loop {
        let start = stream.byte_offset();
        let Some(json) = stream.next() else { return Some(documents) };
        documents.push(Document::at(start, json.ok()?));
    }
}

pub(super) struct Reader<'t> {
    text: &'t str,
    parser: Parser<'t, StrInput<'t>>,
    anchors: HashMap<usize, Json>,
    copy_allowance: usize,
    has_strict_booleans: bool,
    repeated_keys: Vec<Range<usize>>,
}

impl<'t> Reader<'t> {
    pub(super) fn new(text: &'t str) -> Self {
        Self::for_one_of(1, text)
    }

    /// For one of a text's `pieces`, which share its allowance for aliases.
    pub(super) fn for_one_of(pieces: usize, text: &'t str) -> Self {
        Self {
            text,
            parser: super::parser(text),
            anchors: HashMap::new(),
            copy_allowance: (COPY_ALLOWANCE / pieces.max(1)).saturating_add(text.len().saturating_mul(16)),
            has_strict_booleans: false,
            repeated_keys: Vec::new(),
        }
    }

    pub(super) fn map_documents<T>(mut self, keep: impl Fn(Document) -> T) -> Result<Vec<T>, Error> {
        let mut documents = Vec::new();
        loop {
            match self.next()? {
                (Event::StreamEnd, _) => return Ok(documents),
                (Event::DocumentStart(..), span) => {
                    let before = self.text.get(..bytes(span).start).unwrap_or_default();
                    let start = before.rfind(['\n', '\r']).map_or(0, |end| end + 1);
                    let root = self.next()?;
                    let json = self.node(root, 0)?;
                    let repeated_keys = std::mem::take(&mut self.repeated_keys);
                    if !json.is_null() {
                        documents.push(keep(Document { json, start, repeated_keys }));
                    }
                }
                _ => {}
            }
        }
    }

    fn next(&mut self) -> Result<(Event<'t>, Span), Error> {
        let event = self.parser.next_event().unwrap_or(Ok((Event::StreamEnd, Span::default())));
        event.map_err(|error| syntax_error(&error, self.text))
    }

    fn node(&mut self, (event, span): (Event<'t>, Span), depth: usize) -> Result<Json, Error> {
        if depth > MAX_DEPTH {
            return Err(too_deep(span));
        }
        let anchor = event.anchor_id();
        let json = match event {
            Event::Scalar(text, _, _, None) if self.has_strict_booleans && is_loose_boolean(&text) => {
                text.into()
            }
            Event::Scalar(text, style, _, tag) => scalar(text, style, tag.as_deref(), span)?,
            Event::SequenceStart(..) => self.sequence(depth + 1)?,
            Event::MappingStart(..) => self.mapping(depth + 1)?,
            Event::Alias(id) => {
                let target = self.anchors.get(&id);
                let target =
                    target.ok_or_else(|| error(span, "an alias refers to a node that contains it"))?;
                copy(target, depth, &mut self.copy_allowance, span)?
            }
            _ => return Err(error(span, "the text ends in the middle of a value")),
        };
        if let Some(id) = anchor {
            self.anchors.insert(id, copy(&json, depth, &mut self.copy_allowance, span)?);
        }
        Ok(json)
    }

    fn sequence(&mut self, depth: usize) -> Result<Json, Error> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd, _) => return Ok(Json::Array(items)),
                item => items.push(self.node(item, depth)?),
            }
        }
    }

    fn mapping(&mut self, depth: usize) -> Result<Json, Error> {
        let mut map = Map::new();
        let mut has_merged = false;
        loop {
            let (event, span) = self.next()?;
            let key = match &event {
                Event::MappingEnd => return Ok(Json::Object(map)),
                Event::Scalar(text, ScalarStyle::Plain, ..) if text == "<<" => None,
                _ => Some(key_text(self.node((event, span), depth)?, span)?),
            };
            let value = self.next()?;
            let value = self.node(value, depth)?;
            let Some(key) = key else {
                merge(&mut map, value, span)?;
                has_merged = true;
                continue;
            };
            if map.insert(key, value).is_some() && !has_merged {
                self.repeated_keys.push(bytes(span));
            }
        }
    }
}

/// go-yaml merges where the `<<` stands, so it overrides the keys above it.
fn merge(map: &mut Map<String, Json>, value: Json, span: Span) -> Result<(), Error> {
    let sources = if let Json::Array(sources) = value { sources } else { vec![value] };
    for source in sources.into_iter().rev() {
        let Json::Object(members) = source else {
            return Err(error(span, "`<<` needs a map or a list of maps"));
        };
        map.extend(members);
    }
    Ok(())
}

fn key_text(key: Json, span: Span) -> Result<String, Error> {
    match key {
        Json::String(text) => Ok(text),
        Json::Bool(_) | Json::Number(_) => Ok(key.to_string()),
        Json::Null => Err(error(span, "a key is empty or null")),
        Json::Array(_) | Json::Object(_) => {
            Err(Error { help: Some(QUOTE_VARIABLES), ..error(span, "a key is itself a map or a list") })
        }
    }
}

fn is_loose_boolean(text: &str) -> bool {
    matches!(Plain::of(text), Plain::Bool(_)) && text.to_ascii_lowercase().parse::<bool>().is_err()
}

fn scalar(text: Cow<'_, str>, style: ScalarStyle, tag: Option<&Tag>, span: Span) -> Result<Json, Error> {
    let plain = match tag.map(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:")) {
        None if style == ScalarStyle::Plain => Plain::of(&text),
        Some(Some(name)) if name == "binary" => return binary(&text, span),
        Some(Some(name)) => match (name.as_ref(), Plain::of(&text)) {
            ("null", plain @ Plain::Null)
            | ("bool", plain @ Plain::Bool(_))
            | ("int" | "float", plain @ (Plain::Int(_) | Plain::Uint(_)))
            | ("float", plain @ Plain::Float(_)) => plain,
            ("null" | "bool" | "int" | "float", _) => {
                return Err(error(span, format!("this value is not a `!!{name}`")));
            }
            _ => Plain::Text,
        },
        _ => Plain::Text,
    };
    plain.into_json(text).ok_or_else(|| error(span, "JSON has no infinity and no NaN"))
}

fn binary(text: &str, span: Span) -> Result<Json, Error> {
    let bytes = BASE64_STANDARD.decode(text.replace(['\n', '\r'], ""));
    let bytes = bytes.map_err(|_| error(span, "a `!!binary` value is not valid base64"))?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

/// Copies an anchored node to `depth`, unless that would nest too deeply or multiply the text.
fn copy(json: &Json, depth: usize, allowance: &mut usize, span: Span) -> Result<Json, Error> {
    let mut pending = vec![(json, depth, 0)];
    while let Some((node, depth, key_bytes)) = pending.pop() {
        if depth > MAX_DEPTH {
            return Err(too_deep(span));
        }
        let cost = NODE_BYTES + key_bytes + node.as_str().map_or(0, str::len);
        *allowance =
            allowance.checked_sub(cost).ok_or_else(|| error(span, "aliases expand to too much data"))?;
        match node {
            Json::Array(items) => pending.extend(items.iter().map(|item| (item, depth + 1, 0))),
            Json::Object(map) => pending.extend(map.iter().map(|(key, item)| (item, depth + 1, key.len()))),
            _ => {}
        }
    }
    Ok(json.clone())
}

const QUOTE_VARIABLES: &str = "put a value that starts with `{{` in quotes";

fn syntax_error(scan: &ScanError, text: &str) -> Error {
    let span = Span::empty(*scan.marker());
    let (before, after) = text.split_at_checked(bytes(span).start).unwrap_or((text, ""));
    let mut lines = before.rsplit('\n');
    let [before, line_above] = [(); 2].map(|()| lines.next().unwrap_or_default());
    let after = after.lines().next().unwrap_or_default();
    let on_line = |needle| before.contains(needle) || after.contains(needle);
    let help = match scan.kind() {
        _ if after.starts_with(['<', '=', '>'])
            && ["<<<<<<<", "=======", ">>>>>>>"].into_iter().any(on_line) =>
        {
            Some("this looks like an unresolved merge conflict")
        }
        _ if after.starts_with("```") => Some("remove the Markdown fence around the document"),
        ErrorKind::UnknownAnchor | ErrorKind::MissingAnchorOrAliasName => {
            Some("put a value that starts with `*` or `&` in quotes")
        }
        ErrorKind::TabNotAllowed
        | ErrorKind::TabInBlockIndentation
        | ErrorKind::TabInIndentation
        | ErrorKind::TabInPlainScalar => Some("indent with spaces, not tabs"),
        _ if on_line(": {{") || on_line("- {{") => Some(QUOTE_VARIABLES),
        _ if on_line("\u{a0}") || line_above.contains('\u{a0}') => {
            Some("this line or the one above holds a no-break space, which YAML does not take for a space")
        }
        ErrorKind::MappingValueNotAllowed => {
            Some("check the indentation, and put text that holds `: ` in quotes")
        }
        ErrorKind::ExpectedBlockMappingKey | ErrorKind::ExpectedBlockSequenceEntry => {
            Some("check the indentation")
        }
        _ => None,
    };
    Error { help, ..error(span, format!("invalid YAML: {}", scan.info())) }
}

fn too_deep(span: Span) -> Error {
    error(span, format!("values are nested more than {MAX_DEPTH} deep"))
}

fn error(span: Span, message: impl Into<String>) -> Error {
    Error { message: message.into(), help: None, line: span.start.line(), span: bytes(span) }
}

fn bytes(span: Span) -> Range<usize> {
    span.byte_range().unwrap_or_default()
}
