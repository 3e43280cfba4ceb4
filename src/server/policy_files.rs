//! Policies from files. A change parses only the files, and compiles only the documents, that differ.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value as Json;

use super::Gateway;
use super::policy_bundle::PolicyBundle;
use super::watch::{Watched, hash_of};
use crate::engine::{Compiled, Settings, Snapshot};
use crate::policy::{Definition, Diagnostic, Diagnostics, Loaded, PolicySet, Source, files};

/// The prefix of the `apiVersion` of Kubernetes' own admission policies and their bindings.
const NATIVE_GROUP: &str = "admissionregistration.k8s.io/";

struct Document {
    /// The hash of its JSON.
    hash: u64,
    /// Its kind, namespace and name, as the log shows them.
    identity: String,
    compiled: Compiled,
}

pub struct PolicyFiles {
    paths: Vec<PathBuf>,
    bundles: Vec<PolicyBundle>,
    /// The documents in force, by the hash of the files that were loaded together.
    loaded: HashMap<u64, Arc<[Document]>>,
    /// Whether a file holds one of Kubernetes' own policies, a binding or an object of Gatekeeper's, by the hash of the file.
    holds_linked: HashMap<u64, bool>,
}

impl PolicyFiles {
    pub fn new(paths: Vec<PathBuf>) -> Self {
        Self { paths, bundles: Vec::new(), loaded: HashMap::new(), holds_linked: HashMap::new() }
    }

    #[must_use]
    pub fn with_bundles(self, bundles: Vec<PolicyBundle>) -> Self {
        Self { bundles, ..self }
    }

    fn compile(&mut self, sources: &[Arc<Source>]) -> Result<Snapshot, Diagnostics> {
        let group_size = if self.are_linked(sources) { sources.len() } else { 1 };
        let known =
            self.loaded.values().flat_map(|group| group.iter()).map(|it| (it.hash, &it.compiled)).collect();
        let mut errors = Vec::new();
        let load = |group| {
            let hash = hash_of(group);
            let unchanged = self.loaded.get(&hash).cloned();
            (hash, unchanged.unwrap_or_else(|| compile_files(group, &known, &mut errors)))
        };
        let groups: Vec<_> = sources.chunks(group_size).map(load).collect();
        if !errors.is_empty() {
            return Err(Diagnostics(errors));
        }
        let documents = groups.iter().flat_map(|(_, group)| group.iter()).map(|it| it.compiled.clone());
        let snapshot = Snapshot::of(documents, Settings::default());
        self.loaded = groups.into_iter().collect();
        Ok(snapshot)
    }

    /// Kubernetes' own policies may have their bindings and parameters in any other file, and constraints their
    /// templates. If there is one, all files are loaded together.
    fn are_linked(&mut self, sources: &[Arc<Source>]) -> bool {
        let holds_linked = sources.iter().map(|source| {
            let hash = hash_of(source);
            (hash, self.holds_linked.get(&hash).copied().unwrap_or_else(|| holds_linked(source)))
        });
        self.holds_linked = holds_linked.collect();
        self.holds_linked.values().any(|&holds| holds)
    }

    /// Names the documents that several groups define. Loading a group warns of those that it repeats itself.
    fn repeated(&self) -> Vec<&str> {
        let mut seen = HashSet::new();
        let groups = self.loaded.values().map(|group| group.iter().map(|it| it.identity.as_str()));
        groups.flat_map(HashSet::<_>::from_iter).filter(|identity| !seen.insert(*identity)).collect()
    }
}

/// A file that cannot be parsed holds none, and loading it reports why.
fn holds_linked(source: &Arc<Source>) -> bool {
    let documents = source.documents().unwrap_or_default();
    documents.iter().any(|it| is_linked(&it.json) && Definition::is_meant(&it.json))
}

/// Whether other documents have a say in what this one compiles to.
fn is_linked(document: &Json) -> bool {
    document["apiVersion"].as_str().is_some_and(|it| it.starts_with(NATIVE_GROUP))
        || Definition::is_gatekeepers(document)
}

fn compile_files(
    sources: &[Arc<Source>],
    known: &HashMap<u64, &Compiled>,
    errors: &mut Vec<Diagnostic>,
) -> Arc<[Document]> {
    let (set, unreadable) = PolicySet::gather(sources);
    errors.extend(unreadable);
    for warning in set.warnings() {
        tracing::warn!(doubt = warning.to_string(), "a policy may not do what is meant");
    }
    let documents = set.items.iter().filter_map(|item| {
        let hash = hash_of(item.json.to_string());
        // What is linked to a policy is compiled into it, and its hash does not cover that.
        let known =
            known.get(&hash).filter(|_| !is_linked(&item.json) || item.kind() == "ConstraintTemplate");
        let compiled = known.map_or_else(|| Compiled::new(item), |&known| Ok(known.clone()));
        Some(Document {
            hash,
            identity: identity(item),
            compiled: compiled.map_err(|it| errors.push(it)).ok()?,
        })
    });
    documents.collect()
}

fn identity(item: &Loaded) -> String {
    let metadata = item.definition.metadata();
    let slash = if metadata.namespace.is_empty() { "" } else { "/" };
    format!("{} {}{slash}{}", item.kind(), metadata.namespace, metadata.name)
}

impl Watched for PolicyFiles {
    const NAME: &str = "policies";
    type Content = Vec<Arc<Source>>;
    type Error = Diagnostics;

    fn read(&self) -> Result<Self::Content, Diagnostics> {
        let mut sources = files::read(&self.paths)?;
        for bundle in &self.bundles {
            sources.extend(bundle.read()?);
        }
        Ok(sources)
    }

    fn load(&mut self, sources: Self::Content, gateway: &Gateway) -> Result<(), Diagnostics> {
        let snapshot = Arc::new(self.compile(&sources)?);
        gateway.install(snapshot.clone());
        for object in self.repeated() {
            tracing::warn!(object, "several files define this, and all are in force; rename or remove one");
        }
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

    fn policy(name: &str, label: &str) -> String {
        format!(
            "---\n{{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {{name: {name}}}, spec: {{rules: [
              {{name: r, match: {{resources: {{kinds: [Pod]}}}}, validate: {{pattern: {{{label}: a}}}}}}]}}}}\n"
        )
    }

    #[test]
    fn a_comment_does_not_change_how_files_load() {
        for comment in ["", "# AdmissionPolicy\n", "# apiVersion: admissionregistration.k8s.io/v1\n"] {
            let one = Source::new("one.yaml", comment.to_owned() + &policy("a", "x"));
            let mut files = PolicyFiles::new(Vec::new());
            let snapshot = files.compile(&[one, Source::new("two.yaml", policy("a", "y"))]).unwrap();
            assert_eq!((snapshot.policies().len(), files.loaded.len()), (2, 2), "{comment}");
            assert_eq!(files.repeated(), ["ClusterPolicy a"], "{comment}");
        }
    }

    #[test]
    fn a_binding_finds_its_policy_in_another_file_however_the_kind_is_spelled() {
        let head = r#"{apiVersion: admissionregistration.k8s.io/v1, metadata: {name: a}, kind: "Validating\x41dmission"#;
        let rule = "{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}";
        let spec = format!(
            "{{matchConstraints: {{resourceRules: [{rule}]}}, validations: [{{expression: 'false'}}]}}"
        );
        let sources = [
            Source::new("one.yaml", format!("{head}Policy\", spec: {spec}}}")),
            Source::new(
                "two.yaml",
                format!("{head}PolicyBinding\", spec: {{policyName: a, validationActions: [Deny]}}}}"),
            ),
        ];
        assert_eq!(PolicyFiles::new(Vec::new()).compile(&sources).unwrap().policies().len(), 1);
    }

    #[test]
    fn only_what_changed_is_compiled_again() {
        let mut files = PolicyFiles::new(Vec::new());
        let [before, after] = ["old", "new"].map(|label| {
            let edited = Source::new("one.yaml", policy("a", label) + &policy("b", "same"));
            files.compile(&[edited, Source::new("two.yaml", policy("c", "same"))]).unwrap()
        });
        let shared = before.policies().iter().zip(after.policies()).map(|(old, new)| Arc::ptr_eq(old, new));
        assert_eq!(shared.collect::<Vec<_>>(), [false, true, true]);
    }
}
