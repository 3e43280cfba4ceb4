//! Tells what kind of policy a document is, and reads it.

use serde::de::IgnoredAny;
use serde_json::Value as Json;

use super::common::Envelope;
use super::{Invalid, Metadata, cel, classic, cleanup, decode, gatekeeper, nearest};

/// A policy or an exception that has passed the checks at load.
#[derive(Clone, Debug)]
pub enum Definition {
    Policy(classic::Policy),
    Exception(classic::PolicyException),
    Cel(cel::Policy),
    CelException(cel::PolicyException),
    Cleanup(cleanup::Policy),
    /// A [`PolicySet`](super::PolicySet) has none: it moves each into its policy.
    Binding(cel::Binding),
    Gatekeeper(gatekeeper::Object),
}

/// A kind that usher reads.
struct Kind {
    group: &'static str,
    name: &'static str,
    versions: &'static [&'static str],
    namespaced: bool,
    read: Reader,
}

type Reader = fn(Metadata, &Json, &mut Vec<Invalid>) -> Result<Definition, Invalid>;

const KYVERNO: &str = "kyverno.io";
const CEL: &str = "policies.kyverno.io";
const NATIVE: &str = "admissionregistration.k8s.io";

const ALL_VERSIONS: &[&str] = &["v1", "v1beta1", "v1alpha1"];
const SINCE_BETA: &[&str] = &["v1", "v1beta1"];

const KINDS: &[Kind] = &[
    Kind::cluster(KYVERNO, "ClusterPolicy", &["v1", "v2beta1"], policy),
    Kind::namespaced(KYVERNO, "Policy", &["v1", "v2beta1"], policy),
    Kind::namespaced(KYVERNO, "PolicyException", &["v2", "v2beta1"], exception),
    Kind::cluster(KYVERNO, "ClusterCleanupPolicy", &["v2", "v2beta1"], cleanup::read_classic),
    Kind::namespaced(KYVERNO, "CleanupPolicy", &["v2", "v2beta1"], cleanup::read_classic),
    Kind::cluster(CEL, "DeletingPolicy", ALL_VERSIONS, cleanup::read_cel),
    Kind::namespaced(CEL, "NamespacedDeletingPolicy", SINCE_BETA, cleanup::read_cel),
    Kind::cluster(CEL, "ValidatingPolicy", ALL_VERSIONS, cel::validating::read),
    Kind::namespaced(CEL, "NamespacedValidatingPolicy", SINCE_BETA, cel::validating::read),
    Kind::cluster(CEL, "MutatingPolicy", ALL_VERSIONS, cel::mutating::read),
    Kind::namespaced(CEL, "NamespacedMutatingPolicy", SINCE_BETA, cel::mutating::read),
    Kind::cluster(CEL, "GeneratingPolicy", ALL_VERSIONS, cel::generating::read),
    Kind::namespaced(CEL, "NamespacedGeneratingPolicy", SINCE_BETA, cel::generating::read),
    Kind::cluster(CEL, "ImageValidatingPolicy", ALL_VERSIONS, cel::images::read),
    Kind::namespaced(CEL, "NamespacedImageValidatingPolicy", SINCE_BETA, cel::images::read),
    Kind::namespaced(CEL, "PolicyException", ALL_VERSIONS, cel_exception),
    Kind::cluster(NATIVE, "ValidatingAdmissionPolicy", ALL_VERSIONS, cel::validating::read_native),
    Kind::cluster(NATIVE, "ValidatingAdmissionPolicyBinding", ALL_VERSIONS, binding),
    Kind::cluster(NATIVE, "MutatingAdmissionPolicy", ALL_VERSIONS, cel::mutating::read_native),
    Kind::cluster(NATIVE, "MutatingAdmissionPolicyBinding", ALL_VERSIONS, binding),
];

fn policy(metadata: Metadata, json: &Json, warnings: &mut Vec<Invalid>) -> Result<Definition, Invalid> {
    classic::Policy::read(metadata, json, warnings).map(Definition::Policy)
}

fn exception(metadata: Metadata, json: &Json, _: &mut Vec<Invalid>) -> Result<Definition, Invalid> {
    classic::PolicyException::read(metadata, json).map(Definition::Exception)
}

fn cel_exception(metadata: Metadata, json: &Json, _: &mut Vec<Invalid>) -> Result<Definition, Invalid> {
    cel::PolicyException::read(metadata, json).map(Definition::CelException)
}

fn binding(metadata: Metadata, json: &Json, _: &mut Vec<Invalid>) -> Result<Definition, Invalid> {
    cel::Binding::read(metadata, json).map(Definition::Binding)
}

impl Definition {
    /// Reads and checks one object, from a file or from the cluster. Doubts go to `warnings`.
    pub fn from_json(json: &Json, warnings: &mut Vec<Invalid>) -> Result<Self, Invalid> {
        if Self::is_gatekeepers(json) {
            return gatekeeper::Object::read(json).map(Self::Gatekeeper);
        }
        let Envelope::<IgnoredAny> { api_version, kind, mut metadata, .. } = decode(json)?;
        let kind = Kind::find(&api_version, &kind)?;
        metadata.require_name()?;
        // The API server does the same to an object that is created with kubectl's defaults.
        if !kind.namespaced {
            metadata.namespace.clear();
        } else if metadata.namespace.is_empty() {
            metadata.namespace = "default".to_owned();
        }
        (kind.read)(metadata, json, warnings)
    }

    pub fn metadata(&self) -> &Metadata {
        match self {
            Self::Policy(policy) => &policy.metadata,
            Self::Exception(exception) => &exception.metadata,
            Self::Cel(policy) => &policy.metadata,
            Self::CelException(exception) => &exception.metadata,
            Self::Cleanup(policy) => &policy.metadata,
            Self::Binding(binding) => &binding.metadata,
            Self::Gatekeeper(object) => &object.metadata,
        }
    }

    pub fn gatekeeper(&self) -> Option<&gatekeeper::Object> {
        if let Self::Gatekeeper(object) = self { Some(object) } else { None }
    }

    /// Whether `json` is meant as one of Gatekeeper's objects.
    pub fn is_gatekeepers(json: &Json) -> bool {
        let text = |field| json.get(field).and_then(Json::as_str).unwrap_or_default();
        gatekeeper::is_meant(group_and_version(text("apiVersion")).0, text("kind"))
    }

    /// Whether `json` is meant as a policy or an exception, though perhaps of a kind that usher lacks or
    /// with a slip in its header. Passing over such a document would fail open.
    pub fn is_meant(json: &Json) -> bool {
        let text = |field| json.get(field).and_then(Json::as_str).unwrap_or_default();
        let (group, kind) = (group_and_version(text("apiVersion")).0, text("kind"));
        match group {
            "kyverno.io" | "policies.kyverno.io" => !matches!(kind, "GlobalContextEntry" | "UpdateRequest"),
            "admissionregistration.k8s.io" => kind.contains("AdmissionPolicy"),
            _ if Self::is_gatekeepers(json) => true,
            _ if nearest(group, &["kyverno.io", "policies.kyverno.io"]).is_some() => kind.contains("Polic"),
            _ => {
                let has_rules = json.pointer("/spec/rules/0/match").is_some();
                (has_rules && kind.is_empty())
                    || (!group.contains('.')
                        && KINDS.iter().any(|it| it.name == kind)
                        && json.get("spec").is_some())
            }
        }
    }
}

/// The values of the annotation `policies.kyverno.io/severity` that a report may carry.
pub const SEVERITIES: [&str; 5] = ["critical", "high", "medium", "low", "info"];

/// The `source` of the report entries that a policy of this kind gives.
pub fn report_source(kind: &str) -> &'static str {
    match kind.trim_start_matches("Namespaced") {
        "ValidatingPolicy" => "KyvernoValidatingPolicy",
        "ImageValidatingPolicy" => "KyvernoImageValidatingPolicy",
        "MutatingPolicy" => "KyvernoMutatingPolicy",
        "GeneratingPolicy" => "KyvernoGeneratingPolicy",
        "ValidatingAdmissionPolicy" => "ValidatingAdmissionPolicy",
        "MutatingAdmissionPolicy" => "MutatingAdmissionPolicy",
        _ => "kyverno",
    }
}

impl Kind {
    const fn cluster(
        group: &'static str,
        name: &'static str,
        versions: &'static [&str],
        read: Reader,
    ) -> Self {
        Self { group, name, versions, namespaced: false, read }
    }

    const fn namespaced(
        group: &'static str,
        name: &'static str,
        versions: &'static [&str],
        read: Reader,
    ) -> Self {
        Self { group, name, versions, namespaced: true, read }
    }

    fn find(api_version: &str, name: &str) -> Result<&'static Self, Invalid> {
        let (group, version) = group_and_version(api_version);
        let mut named = KINDS.iter().filter(|kind| kind.name == name);
        if let Some(kind) = named.clone().find(|kind| kind.group == group && kind.versions.contains(&version))
        {
            return Ok(kind);
        }
        let unsupported = Invalid::new(format_args!("usher does not support {name} of {api_version}"));
        Err(match named.clone().find(|kind| kind.group == group).or(named.next()) {
            Some(kind) => {
                let known: Vec<_> = kind.versions.iter().map(|it| format!("{}/{it}", kind.group)).collect();
                unsupported.with_help(format_args!("use {}", known.join(" or "))).within("apiVersion")
            }
            None => {
                let mut names: Vec<_> = KINDS.iter().map(|kind| kind.name).collect();
                names.sort_unstable();
                names.dedup();
                unsupported.suggesting(name, &names).within("kind")
            }
        })
    }
}

fn group_and_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(if api_version.contains('.') {
        (api_version, "")
    } else {
        ("", api_version)
    })
}
