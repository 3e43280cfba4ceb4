//! Reads the classic policies and exceptions, and remembers the file of each.

use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use super::kinds::Kinds;
use crate::cli::Result;
use crate::engine::Compiled;
use crate::policy::{Definition, Diagnostics, Loaded, files};

pub struct Input {
    pub loaded: Loaded,
    /// Absolute, but for standard input.
    pub file: PathBuf,
    /// An exception that only a test names. It is not meant for a cluster.
    pub is_for_test: bool,
}

#[derive(Default)]
pub struct Inputs {
    pub policies: Vec<Input>,
    pub exceptions: Vec<Input>,
    /// The policies, bindings and exceptions that are written in CEL already.
    pub others: Vec<Json>,
    files: Vec<PathBuf>,
}

impl Input {
    /// `ClusterPolicy NAME`, or `Policy NAMESPACE/NAME`.
    pub fn title(&self) -> String {
        format!("{} {}", self.loaded.kind(), self.loaded.definition.metadata().key())
    }

    /// Whether this exception names a rule of `policy`.
    pub fn excepts(&self, policy: &Self) -> bool {
        let (Definition::Exception(exception), Definition::Policy(policy)) =
            (&self.loaded.definition, &policy.loaded.definition)
        else {
            return false;
        };
        exception.spec.exceptions.iter().any(|it| it.policy_name == policy.metadata.key())
    }
}

impl Inputs {
    /// What else the files hold teaches `known` its kinds. No file is read twice.
    pub fn read(&mut self, paths: &[PathBuf], known: &mut Kinds) -> Result<()> {
        let mut errors = Vec::new();
        for source in files::read(paths)? {
            let file = absolute(Path::new(&source.name));
            if self.files.contains(&file) {
                continue;
            }
            self.files.push(file.clone());
            for document in source.documents().map_err(|error| errors.push(error)).unwrap_or_default() {
                if !Definition::is_meant(&document.json) {
                    known.learn(&document.json);
                    continue;
                }
                match Loaded::new(document) {
                    Ok(loaded) if !loaded.api_version().starts_with("kyverno.io/") => {
                        self.others.push(loaded.json)
                    }
                    Ok(loaded) if let Err(error) = Compiled::new(&loaded) => errors.push(error),
                    Ok(loaded) if loaded.kind() == "PolicyException" => {
                        self.exceptions.push(Input { loaded, file: file.clone(), is_for_test: false })
                    }
                    Ok(loaded) => {
                        self.policies.push(Input { loaded, file: file.clone(), is_for_test: false })
                    }
                    Err(error) => errors.push(error),
                }
            }
        }
        if errors.is_empty() { Ok(()) } else { Err(Diagnostics(errors).into()) }
    }

    /// Of the user's own conversions, those that belong to `policy`: by its name, or by a name that starts with it.
    pub fn given_for(&self, policy: &Input, given: &[Json]) -> Vec<Json> {
        let name_of = |input: &'_ Input| input.loaded.definition.metadata().name.clone();
        let is_own = |name: &Json| {
            let name = name.as_str().unwrap_or_default();
            let fits = |own: &String| {
                name.strip_prefix(own).is_some_and(|rest| rest.is_empty() || rest.starts_with(['-', '.']))
            };
            self.policies.iter().map(name_of).filter(fits).max_by_key(String::len) == Some(name_of(policy))
        };
        let belongs = |json: &&Json| match &json["spec"] {
            spec if let Some(references) = spec["policyRefs"].as_array() => {
                references.iter().any(|it| is_own(&it["name"]))
            }
            spec => is_own(spec.get("policyName").unwrap_or(&json["metadata"]["name"])),
        };
        given.iter().filter(belongs).cloned().collect()
    }
}

/// What does not exist, such as standard input, stays as it is.
pub fn absolute(path: &Path) -> PathBuf {
    if path.as_os_str().is_empty() { Path::new(".") } else { path }
        .canonicalize()
        .unwrap_or_else(|_| path.to_owned())
}
