//! `verifyImages` and `imageExtractors`.

use serde::{Deserialize, Serialize};

use super::{Conditions, Deny, FailureAction, NamespacedName};
use crate::policy::StringMap;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct ImageExtractor {
    pub path: String,
    pub value: String,
    pub name: String,
    pub key: String,
    pub jmes_path: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct ImageVerification {
    #[serde(rename = "type")]
    pub signature_type: Option<SignatureType>,
    pub failure_action: Option<FailureAction>,
    pub image_references: Vec<String>,
    pub skip_image_references: Vec<String>,
    pub attestors: Vec<AttestorSet>,
    pub attestations: Vec<Attestation>,
    pub validate: Option<AttestationValidation>,
    pub repository: String,
    #[serde(rename = "cosignOCI11")]
    pub cosign_oci11: bool,
    pub image_registry_credentials: Option<RegistryCredentials>,
    pub mutate_digest: Option<bool>,
    pub verify_digest: Option<bool>,
    pub required: Option<bool>,
    pub use_cache: Option<bool>,
    // The rest is deprecated: one reference and one attestor, written in place.
    pub image: String,
    pub key: String,
    pub roots: String,
    pub subject: String,
    pub issuer: String,
    pub additional_extensions: StringMap,
    pub annotations: StringMap,
}

impl ImageVerification {
    pub fn mutate_digest(&self) -> bool {
        self.mutate_digest.unwrap_or(true)
    }

    pub fn verify_digest(&self) -> bool {
        self.verify_digest.unwrap_or(true)
    }

    pub fn required(&self) -> bool {
        self.required.unwrap_or(true)
    }

    pub fn use_cache(&self) -> bool {
        self.use_cache.unwrap_or(true)
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
pub enum SignatureType {
    #[default]
    Cosign,
    SigstoreBundle,
    Notary,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct AttestorSet {
    /// How many entries must verify; all of them by default.
    pub count: Option<usize>,
    pub entries: Vec<Attestor>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Attestor {
    pub keys: Option<KeysAttestor>,
    pub certificates: Option<CertificateAttestor>,
    pub keyless: Option<KeylessAttestor>,
    pub attestor: Option<AttestorSet>,
    pub annotations: StringMap,
    pub repository: String,
    pub signature_algorithm: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct KeysAttestor {
    pub public_keys: String,
    pub signature_algorithm: String,
    pub kms: String,
    pub secret: Option<NamespacedName>,
    pub rekor: Option<Rekor>,
    pub ctlog: Option<CtLog>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct CertificateAttestor {
    pub cert: String,
    pub cert_chain: String,
    pub rekor: Option<Rekor>,
    pub ctlog: Option<CtLog>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct KeylessAttestor {
    pub issuer: String,
    pub issuer_reg_exp: String,
    pub subject: String,
    pub subject_reg_exp: String,
    pub roots: String,
    pub additional_extensions: StringMap,
    pub rekor: Option<Rekor>,
    pub ctlog: Option<CtLog>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Rekor {
    pub url: String,
    pub pubkey: String,
    pub ignore_tlog: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct CtLog {
    #[serde(rename = "ignoreSCT")]
    pub ignore_sct: bool,
    pub pubkey: String,
    pub tsa_cert_chain: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Attestation {
    pub name: String,
    #[serde(rename = "type")]
    pub statement_type: String,
    /// Deprecated in favour of `type`.
    pub predicate_type: String,
    pub attestors: Vec<AttestorSet>,
    pub conditions: Vec<Conditions>,
}

/// A check across several named attestations.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct AttestationValidation {
    pub message: String,
    pub deny: Option<Deny>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct RegistryCredentials {
    pub allow_insecure_registry: bool,
    pub providers: Vec<CredentialProvider>,
    pub secrets: Vec<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize, PartialEq, Eq, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum CredentialProvider {
    Default,
    Amazon,
    Azure,
    Google,
    Github,
}

impl CredentialProvider {
    pub const ALL: [Self; 5] = [Self::Default, Self::Amazon, Self::Azure, Self::Google, Self::Github];
}

impl std::fmt::Display for CredentialProvider {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&format!("{self:?}").to_lowercase())
    }
}
