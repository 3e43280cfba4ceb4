//! The supported Rust API.

use std::cell::RefCell;
use std::fmt;
use std::path::Path;

use crate::admission::{Call, ReviewError, Reviewer};
use crate::engine::{Phase, Settings, Snapshot};
use crate::expr::{Budget, NoLookup};
use crate::policy::{self, Diagnostics, FailurePolicy, PolicySet, Source};

thread_local! {
    static REVIEWER: RefCell<Reviewer> = RefCell::default();
}

/// Why policies did not load, or why a body is not an AdmissionReview.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// Compiled policies, ready to answer AdmissionReviews from any number of threads.
///
/// There is no cluster behind it: a rule that needs a lookup ends in an error, and the policy's failure
/// policy decides.
///
/// ```
/// let policies = usher::Policies::from_yaml(
///     "
///     apiVersion: kyverno.io/v1
///     kind: ClusterPolicy
///     metadata: {name: require-team}
///     spec:
///       rules:
///       - name: label
///         match: {any: [{resources: {kinds: [Pod]}}]}
///         validate:
///           failureAction: Enforce
///           pattern: {metadata: {labels: {team: '?*'}}}
///     ",
/// )?;
/// let response = policies.validate(
///     br#"{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
///         "uid": "1", "operation": "CREATE", "kind": {"group": "", "version": "v1", "kind": "Pod"},
///         "object": {"metadata": {"name": "web"}}}}"#,
/// )?;
/// assert!(response.contains(r#""allowed":false"#));
/// # Ok::<(), usher::Error>(())
/// ```
pub struct Policies(Snapshot);

impl Policies {
    /// Loads the policies and exceptions in files and folders.
    pub fn load(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self, Error> {
        Self::compile(policy::load(paths))
    }

    /// Loads the policies and exceptions in YAML or JSON text.
    pub fn from_yaml(text: &str) -> Result<Self, Error> {
        Self::compile(PolicySet::from_sources(&[Source::new("policies", text)]))
    }

    /// Gives the JSON that a validating webhook answers `review` with.
    pub fn validate(&self, review: &[u8]) -> Result<String, Error> {
        self.review(Phase::Validate, review)
    }

    /// Gives the JSON that a mutating webhook answers `review` with.
    pub fn mutate(&self, review: &[u8]) -> Result<String, Error> {
        self.review(Phase::Mutate, review)
    }

    fn compile(set: Result<PolicySet, Diagnostics>) -> Result<Self, Error> {
        let snapshot = set.and_then(|set| Snapshot::compile(&set, Settings::default()));
        snapshot.map(Self).map_err(|errors| Error(errors.render(false)))
    }

    fn review(&self, phase: Phase, body: &[u8]) -> Result<String, Error> {
        let budget = Budget::full();
        let call = Call {
            snapshot: &self.0,
            selection: phase.into(),
            lookup: &NoLookup,
            budget,
            annotate_patches: false,
        };
        let response = REVIEWER.with_borrow_mut(|reviewer| match reviewer.review(body, &call, |_, _| {}) {
            Err(ReviewError::Halted(halt)) => {
                reviewer.undecided(body, FailurePolicy::Fail, &halt.to_string()).map(str::to_owned)
            }
            response => response.map(str::to_owned),
        });
        response.map_err(|error| Error(error.to_string()))
    }
}

impl fmt::Debug for Policies {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.0.policies().iter().map(|policy| &policy.key)).finish()
    }
}
