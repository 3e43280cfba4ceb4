//! From files to a set of checked policies and exceptions.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value as Json;

use super::{Definition, Diagnostic, Diagnostics, Invalid, Located, Origin, Source, cel, files, gatekeeper};

/// A policy or an exception, with the object it was read from.
#[derive(Clone, Debug)]
pub struct Loaded {
    pub definition: Definition,
    pub json: Json,
    /// Turns an [`Invalid`] that is found later, while compiling, into a [`Diagnostic`].
    pub origin: Origin,
    pub warnings: Vec<Diagnostic>,
}

impl Loaded {
    /// Reads an object from the cluster or from an admission request.
    pub fn from_json(json: Json) -> Result<Self, Diagnostic> {
        Self::new(Located { json, ..Located::default() })
    }

    pub fn new(document: Located) -> Result<Self, Diagnostic> {
        let Located { json, origin, mut warnings } = document;
        let mut doubts = Vec::new();
        let definition =
            Definition::from_json(&json, &mut doubts).map_err(|invalid| origin.error(invalid))?;
        warnings.extend(doubts.into_iter().map(|doubt| origin.warning(doubt)));
        Ok(Self { definition, json, origin, warnings })
    }

    pub fn api_version(&self) -> &str {
        self.json.get("apiVersion").and_then(Json::as_str).unwrap_or_default()
    }

    pub fn kind(&self) -> &str {
        self.json.get("kind").and_then(Json::as_str).unwrap_or_default()
    }
}

/// What a set of files holds, in the order of the files.
#[derive(Clone, Debug, Default)]
pub struct PolicySet {
    pub items: Vec<Loaded>,
    /// The documents that are neither policies nor exceptions.
    pub others: Vec<Located>,
}

/// Loads files, folders and, for `-`, standard input.
pub fn load<P: AsRef<Path>>(paths: impl IntoIterator<Item = P>) -> Result<PolicySet, Diagnostics> {
    PolicySet::from_sources(&files::read(paths)?)
}

impl PolicySet {
    /// Fails if any document is broken, or if a file that the user named holds no policy.
    pub fn from_sources(sources: &[Arc<Source>]) -> Result<Self, Diagnostics> {
        let (set, errors) = Self::gather(sources);
        if errors.is_empty() { Ok(set) } else { Err(Diagnostics(errors)) }
    }

    /// What could be loaded, and an error for each thing that could not.
    pub fn gather(sources: &[Arc<Source>]) -> (Self, Vec<Diagnostic>) {
        let (mut set, mut errors) = (Self::default(), Vec::new());
        for source in sources {
            match source.documents() {
                Ok(documents) => set.add(source, documents, &mut errors),
                Err(error) => errors.push(error),
            }
        }
        cel::bind(&mut set, &mut errors);
        gatekeeper::link(&mut set.items, &mut errors);
        set.warn_of_repeated_names();
        (set, errors)
    }

    pub fn warnings(&self) -> impl Iterator<Item = &Diagnostic> {
        self.items.iter().flat_map(|item| &item.warnings)
    }

    fn add(&mut self, source: &Source, documents: Vec<Located>, errors: &mut Vec<Diagnostic>) {
        let (meant, others): (Vec<_>, Vec<_>) =
            documents.into_iter().partition(|it| Definition::is_meant(&it.json));
        if !source.from_folder {
            errors.extend(others.iter().filter_map(|other| other.check_header().err()));
            if meant.is_empty() && others.iter().all(|other| other.check_header().is_ok()) {
                errors.push(no_policy(source, others.first()));
            }
        }
        self.others.extend(others);
        for document in meant {
            match Loaded::new(document) {
                Ok(loaded) => self.items.push(loaded),
                Err(error) => errors.push(error),
            }
        }
    }

    fn warn_of_repeated_names(&mut self) {
        let mut seen = HashSet::new();
        for item in &mut self.items {
            let metadata = item.definition.metadata();
            if !seen.insert((item.kind().to_owned(), metadata.namespace.clone(), metadata.name.clone())) {
                let doubt = Invalid::new(format_args!("another {} has the same name", item.kind()))
                    .with_help("a cluster would keep only one of them");
                item.warnings.push(item.origin.warning(doubt.within("name").within("metadata")));
            }
        }
    }
}

fn no_policy(source: &Source, first: Option<&Located>) -> Diagnostic {
    let message = format!("{} holds no policy", source.name);
    match first {
        Some(document) => document.origin.error(Invalid::new(message).within("kind")),
        None => Diagnostic::error(message).with_help("it is empty"),
    }
}
