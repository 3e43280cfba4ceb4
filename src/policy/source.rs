//! A file's text, and its documents with the way back to their place in it.

use std::ops::Range;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::diagnostic::{Place, Severity};
use super::{Diagnostic, Invalid, decode};
use crate::value::yaml::{self, Step};

#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Source {
    /// What messages call it: usually the path.
    pub name: String,
    pub text: String,
    /// It was found in a folder and not named by the user, so it may be meant for another tool.
    pub from_folder: bool,
}

impl Source {
    /// The name of what was read from `-`.
    pub const STANDARD_INPUT: &str = "standard input";

    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { name: name.into(), text: text.into(), from_folder: false })
    }

    pub fn decode(name: String, bytes: Vec<u8>) -> Result<Self, Diagnostic> {
        match yaml::text_of(bytes) {
            Ok(text) => Ok(Self { name, text, from_folder: false }),
            Err(error) => Err(Diagnostic::error(format_args!("{name}:{}: {}", error.line, error.message))
                .with_help(error.help.unwrap_or_default())),
        }
    }

    /// The documents that are not empty, with each `List` replaced by its items.
    pub fn documents(self: &Arc<Self>) -> Result<Vec<Located>, Diagnostic> {
        self.map_documents(|document| document)
    }

    /// What `keep` makes of each of the [documents](Self::documents), as soon as it has been read.
    pub fn map_documents<T: Send>(
        self: &Arc<Self>,
        keep: impl Fn(Located) -> T + Sync,
    ) -> Result<Vec<T>, Diagnostic> {
        let locate = |yaml::Document { json, start, repeated_keys }, index: Option<usize>| {
            let path =
                index.map(|index| vec![Step::Key("items".into()), Step::Index(index)]).unwrap_or_default();
            let mut located = Vec::with_capacity(1);
            flatten(json, Origin { source: Some(Arc::clone(self)), start, path }, &mut located);
            let warnings = self.repeated_keys(&repeated_keys)?;
            if let Some(first) = located.first_mut() {
                first.warnings = warnings;
            }
            Ok(located.into_iter().map(&keep).collect())
        };
        let kept = yaml::map_documents(&self.text, locate).map_err(|error| Diagnostic {
            severity: Severity::Error,
            message: error.message,
            help: error.help.map(str::to_owned),
            place: Some(Box::new(self.place(error.span))),
        })?;
        Ok(kept.into_iter().collect::<Result<Vec<Vec<T>>, Diagnostic>>()?.into_iter().flatten().collect())
    }

    /// Two objects without `---` between them would read as one, and the first would be lost unseen.
    fn repeated_keys(self: &Arc<Self>, spans: &[Range<usize>]) -> Result<Vec<Diagnostic>, Diagnostic> {
        let about = |span: &Range<usize>| {
            let key = self.text.get(span.clone()).unwrap_or_default();
            let place = Some(Box::new(self.place(span.clone())));
            let duplicate = Diagnostic { place, ..Diagnostic::error(format_args!("duplicate key `{key}`")) };
            let is_top_level = self.text.get(..span.start).is_some_and(|before| before.ends_with('\n'));
            if is_top_level && key == "metadata" {
                return Err(duplicate.with_help("is a `---` missing between two documents?"));
            }
            Ok(Diagnostic {
                severity: Severity::Warning,
                ..duplicate.with_help("only its last value counts")
            })
        };
        spans.iter().map(about).collect()
    }

    fn place(self: &Arc<Self>, span: Range<usize>) -> Place {
        Place { source: Arc::clone(self), span }
    }
}

fn flatten(mut json: Json, origin: Origin, out: &mut Vec<Located>) {
    let is_list = json.get("kind").and_then(Json::as_str).is_some_and(yaml::is_list_kind);
    let (items, origin) = match json.get_mut("items") {
        Some(Json::Array(items)) if is_list => (std::mem::take(items), origin.at(Step::Key("items".into()))),
        _ => return out.push(Located { json, origin, warnings: Vec::new() }),
    };
    for (index, item) in items.into_iter().enumerate() {
        flatten(item, origin.at(Step::Index(index)), out);
    }
}

/// A document and where it came from.
#[derive(Clone, Debug, Default)]
pub struct Located {
    pub json: Json,
    pub origin: Origin,
    /// About the text, such as a duplicate key.
    pub warnings: Vec<Diagnostic>,
}

impl Located {
    /// Fails unless the document says what kind of object it is.
    pub fn check_header(&self) -> Result<(), Diagnostic> {
        if self.api_version().is_empty() || self.kind().is_empty() {
            let invalid = Invalid::new("this is not a Kubernetes object: it needs `apiVersion` and `kind`");
            return Err(self.origin.error(invalid));
        }
        Ok(())
    }

    /// Reads the document as a `T`, pointing at the offending text if it is none.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, Diagnostic> {
        decode(&self.json).map_err(|invalid| self.origin.error(invalid))
    }

    /// Empty if the document does not say.
    pub fn api_version(&self) -> &str {
        self.json.get("apiVersion").and_then(Json::as_str).unwrap_or_default()
    }

    /// Empty if the document does not say.
    pub fn kind(&self) -> &str {
        self.json.get("kind").and_then(Json::as_str).unwrap_or_default()
    }
}

/// A document's place in a file. The default is that of an object from the cluster, which has none.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    pub(super) source: Option<Arc<Source>>,
    pub(super) start: usize,
    /// From the root of the YAML document, which may be a `List`.
    pub(super) path: Vec<Step>,
}

impl Origin {
    /// The first document of `source`.
    pub fn start_of(source: Arc<Source>) -> Self {
        Self { source: Some(source), ..Self::default() }
    }

    /// Shows `invalid`, whose path starts at this document, in the file's text.
    pub fn error(&self, invalid: Invalid) -> Diagnostic {
        self.diagnostic(Severity::Error, invalid)
    }

    pub fn warning(&self, invalid: Invalid) -> Diagnostic {
        self.diagnostic(Severity::Warning, invalid)
    }

    pub fn diagnostic(&self, severity: Severity, mut invalid: Invalid) -> Diagnostic {
        let place = self.source.as_ref().map(|source| {
            let path = [self.path.as_slice(), &invalid.path.0].concat();
            let found = yaml::locate(&source.text, self.start, &path);
            let blames_value = found.is_scalar && !invalid.message.starts_with(super::invalid::UNKNOWN_FIELD);
            Box::new(source.place(found.key.filter(|_| !blames_value).unwrap_or(found.value)))
        });
        let help = invalid.help.take();
        Diagnostic { severity, message: invalid.to_string(), help, place }
    }

    fn at(&self, step: Step) -> Self {
        let mut origin = self.clone();
        origin.path.push(step);
        origin
    }
}
