//! The Kubernetes objects that policies are applied to.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value as Json;

use crate::cli::progress;
use crate::policy::cel::Mode;
use crate::policy::{Diagnostic, Diagnostics, Invalid, Located, Origin, Source, doubt_kind, files};
use crate::value::yaml;

pub struct Resource {
    pub json: Json,
    pub payload: Option<Payload>,
    pub origin: Origin,
}

/// A document that need be no Kubernetes object.
#[derive(Clone)]
pub struct Payload {
    /// As the user named it.
    file: String,
    /// The `evaluation.mode` of the policies that it is for.
    pub mode: Mode,
}

impl Resource {
    pub fn object(json: Json) -> Self {
        Self { json, payload: None, origin: Origin::default() }
    }

    fn new(document: Located) -> Result<Self, Diagnostic> {
        document.check_header()?;
        let Located { json, origin, .. } = document;
        let metadata = &json["metadata"];
        if !metadata.is_object() && !metadata.is_null() {
            return Err(origin.error(Invalid::new("expected a map").within("metadata")));
        }
        for field in ["name", "namespace"] {
            if metadata.get(field).is_some_and(|value| !value.is_string() && !value.is_null()) {
                let invalid = Invalid::new("expected a string").with_help("put the value in quotes");
                return Err(origin.error(invalid.within(field).within("metadata")));
            }
        }
        Ok(Self { json, payload: None, origin })
    }

    pub fn read_payload(folder: &Path, file: &Path, mode: Mode) -> Result<Self, Diagnostic> {
        let source = files::read_file(&folder.join(file))?;
        let json = yaml::parse_one(&source.text)
            .map_err(|error| Diagnostic::error(format_args!("{}: {error}", source.name)))?;
        if mode.is_authorization() && !json["attributes"].is_object() {
            let message = format_args!("{} is not a CheckRequest: it needs `attributes`", source.name);
            return Err(Diagnostic::error(message));
        }
        let payload = Some(Payload { file: file.display().to_string(), mode });
        Ok(Self { json, payload, origin: Origin::start_of(source) })
    }

    pub fn api_version(&self) -> &str {
        self.json["apiVersion"].as_str().unwrap_or_default()
    }

    pub fn group_and_version(&self) -> (&str, &str) {
        self.api_version().split_once('/').unwrap_or(("", self.api_version()))
    }

    pub fn kind(&self) -> &str {
        self.json["kind"].as_str().unwrap_or_default()
    }

    pub fn namespace(&self) -> &str {
        self.metadata("namespace")
    }

    pub fn name(&self) -> &str {
        self.metadata("name")
    }

    pub fn uid(&self) -> &str {
        self.metadata("uid")
    }

    fn metadata(&self, field: &str) -> &str {
        self.json["metadata"][field].as_str().unwrap_or_default()
    }

    /// What `apply` calls it.
    pub fn path(&self) -> String {
        match self.payload.as_ref().map(|payload| payload.mode) {
            None => [self.namespace(), self.kind(), self.name()].join("/"),
            Some(Mode::Http) => "HTTP payload".into(),
            Some(Mode::Envoy) => "Envoy payload".into(),
            Some(_) => "JSON payload".into(),
        }
    }

    /// What `test` calls it.
    pub fn label(&self) -> String {
        let parts = [self.api_version(), self.kind(), self.namespace(), self.name()];
        self.payload.as_ref().map_or_else(|| parts.join("/"), |payload| format!("/{}", payload.file))
    }

    /// Whether a test means it by `name`, which may be `namespace/name` or the file of a payload.
    pub fn is_called(&self, name: &str) -> bool {
        match (&self.payload, name.split_once('/')) {
            (Some(Payload { file, .. }), _) => {
                Path::new(name.trim_start_matches("./")) == Path::new(file.trim_start_matches("./"))
            }
            (None, Some((namespace, name))) => name == self.name() && self.is_in(namespace),
            (None, None) => name == self.name(),
        }
    }

    /// Tests that were written for older releases put cluster-scoped objects in a namespace, so any will do.
    pub fn is_in(&self, namespace: &str) -> bool {
        ["", namespace].contains(&self.namespace())
    }

    pub fn is_same_object(&self, other: &Self) -> bool {
        (self.api_version(), self.kind(), self.namespace(), self.name())
            == (other.api_version(), other.kind(), other.namespace(), other.name())
    }
}

/// What a set of files holds, in their order and as it was written.
pub struct Resources<T = Resource> {
    pub found: Vec<T>,
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
}

impl<T: Send> Resources<T> {
    /// Reads files, folders and, for `-`, standard input, and goes on past what it cannot read. Of each resource it keeps
    /// only what `keep` makes of it.
    pub fn read_as(paths: &[PathBuf], keep: impl Fn(Resource) -> T + Sync) -> Self {
        let mut resources = Self { found: Vec::new(), errors: Vec::new(), warnings: Vec::new() };
        let mut sources: Vec<Arc<Source>> = Vec::new();
        for path in paths {
            files::read([path])
                .map(|read| sources.extend(read))
                .unwrap_or_else(|error| resources.errors.push(error));
        }
        let check = |mut document: Located| {
            let mut warnings = std::mem::take(&mut document.warnings);
            warnings.extend(
                doubt_kind(document.kind()).map(|doubt| document.origin.warning(doubt.within("kind"))),
            );
            (warnings, Resource::new(document).map(&keep))
        };
        let read = progress::map("files", &sources, |source| source.map_documents(check));
        for (source, documents) in sources.iter().zip(read) {
            match documents {
                Ok(documents) if documents.is_empty() && !source.from_folder => {
                    resources
                        .warnings
                        .push(Diagnostic::warning(format_args!("{} holds no resource", source.name)));
                }
                Ok(documents) => documents.into_iter().for_each(|document| resources.add(document)),
                Err(error) => resources.errors.push(error),
            }
        }
        resources
    }

    fn add(&mut self, (warnings, resource): (Vec<Diagnostic>, Result<T, Diagnostic>)) {
        self.warnings.extend(warnings);
        match resource {
            Ok(resource) => self.found.push(resource),
            Err(error) => self.errors.push(error),
        }
    }
}

impl Resources {
    pub fn read(paths: &[PathBuf]) -> Self {
        Self::read_as(paths, |resource| resource)
    }

    /// All of the resources, or else all of the errors.
    pub fn complete(self) -> Result<Vec<Resource>, Diagnostics> {
        if self.errors.is_empty() { Ok(self.found) } else { Err(Diagnostics(self.errors)) }
    }
}
