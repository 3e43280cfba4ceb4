//! Policies from files. A change parses only the files, and compiles only the documents, that differ.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::Gateway;
use super::watch::{Watched, hash_of};
use crate::engine::{Compiled, Settings, Snapshot};
use crate::policy::{Diagnostic, Diagnostics, PolicySet, Source, files};

/// A file's documents, each with the hash of its JSON.
type Documents = Arc<[(u64, Compiled)]>;

pub struct PolicyFiles {
    paths: Vec<PathBuf>,
    /// What is in force, by the hash of the file.
    loaded: HashMap<u64, Documents>,
}

impl PolicyFiles {
    pub fn new(paths: Vec<PathBuf>) -> Self {
        Self { paths, loaded: HashMap::new() }
    }

    fn compile(&mut self, sources: &[Arc<Source>]) -> Result<Snapshot, Diagnostics> {
        let known = self.loaded.values().flat_map(|file| file.iter()).map(|(hash, it)| (*hash, it)).collect();
        let mut errors = Vec::new();
        let mut load = |sources| {
            let hash = hash_of(sources);
            (
                hash,
                self.loaded
                    .get(&hash)
                    .cloned()
                    .unwrap_or_else(|| compile_files(sources, &known, &mut errors)),
            )
        };
        // Kubernetes' own policies may have their bindings and parameters in any other file.
        let are_linked = sources.iter().any(|source| source.text.contains("AdmissionPolicy"));
        let files: Vec<_> =
            sources.chunks(if are_linked { sources.len() } else { 1 }).map(&mut load).collect();
        if !errors.is_empty() {
            return Err(Diagnostics(errors));
        }
        let documents = files.iter().flat_map(|(_, file)| file.iter()).map(|(_, compiled)| compiled.clone());
        let snapshot = Snapshot::of(documents, Settings::default());
        self.loaded = files.into_iter().collect();
        Ok(snapshot)
    }
}

fn compile_files(
    sources: &[Arc<Source>],
    known: &HashMap<u64, &Compiled>,
    errors: &mut Vec<Diagnostic>,
) -> Documents {
    let (set, unreadable) = PolicySet::gather(sources);
    errors.extend(unreadable);
    set.warnings()
        .for_each(|warning| tracing::warn!(doubt = warning.to_string(), "a policy may not do what is meant"));
    let compiled = set.items.iter().filter_map(|item| {
        let hash = hash_of(item.json.to_string());
        let known = known.get(&hash).filter(|_| !item.kind().contains("AdmissionPolicy"));
        let compiled = known.map_or_else(|| Compiled::new(item), |&known| Ok(known.clone()));
        Some((hash, compiled.map_err(|error| errors.push(error)).ok()?))
    });
    compiled.collect()
}

impl Watched for PolicyFiles {
    const NAME: &str = "policies";
    type Content = Vec<Arc<Source>>;
    type Error = Diagnostics;

    fn read(&self) -> Result<Self::Content, Diagnostics> {
        Ok(files::read(&self.paths)?)
    }

    fn load(&mut self, sources: Self::Content, gateway: &Gateway) -> Result<(), Diagnostics> {
        let snapshot = Arc::new(self.compile(&sources)?);
        gateway.install(snapshot.clone());
        match snapshot.policies().len() {
            0 => tracing::warn!("the files hold no policy, so every request is admitted"),
            policies => tracing::info!(policies, rules = snapshot.rules().count(), "policies loaded"),
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_changed_is_compiled_again() {
        let policy = |name: &str, label: &str| {
            format!(
                "---\n{{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {{name: {name}}}, spec: {{rules: [
                  {{name: r, match: {{resources: {{kinds: [Pod]}}}}, validate: {{pattern: {{{label}: a}}}}}}]}}}}\n"
            )
        };
        let mut files = PolicyFiles::new(Vec::new());
        let [before, after] = ["old", "new"].map(|label| {
            let edited = Source::new("one.yaml", policy("a", label) + &policy("b", "same"));
            files.compile(&[edited, Source::new("two.yaml", policy("c", "same"))]).unwrap()
        });
        let shared = before.policies().iter().zip(after.policies()).map(|(old, new)| Arc::ptr_eq(old, new));
        assert_eq!(shared.collect::<Vec<_>>(), [false, true, true]);
    }
}
