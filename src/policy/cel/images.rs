//! ImageValidatingPolicy: a ValidatingPolicy that can ask who signed an image.

use serde::Deserialize;
use serde_json::Value as Json;

use super::{Action, Frame, Policy, Validating, ValidationAction};
use crate::policy::classic::RegistryCredentials;
use crate::policy::decode::decode_spec;
use crate::policy::{CelVariable, Definition, Invalid, Metadata, StringMap};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ImageChecks {
    pub match_image_references: Vec<ImageMatch>,
    /// Further groups of images, each a list of texts.
    pub images: Vec<CelVariable>,
    pub attestors: Vec<Attestor>,
    pub attestations: Vec<Attestation>,
    pub credentials: Option<RegistryCredentials>,
    pub validation_configurations: Configurations,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ImageMatch {
    pub glob: String,
    pub expression: String,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Configurations {
    pub mutate_digest: Option<bool>,
    pub verify_digest: Option<bool>,
    pub required: Option<bool>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Attestor {
    pub name: String,
    pub cosign: Option<Cosign>,
    pub notary: Option<Notary>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Notary {
    pub certs: TextOrExpression,
    pub tsa_certs: TextOrExpression,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Cosign {
    pub key: Option<Key>,
    pub certificate: Option<Certificate>,
    pub keyless: Option<Keyless>,
    pub ctlog: CtLog,
    pub source: SignatureSource,
    pub annotations: StringMap,
    pub trusted_root: TextOrExpression,
    pub tuf: Option<Tuf>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tuf {
    pub mirror: String,
    pub root: TufRoot,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TufRoot {
    pub path: String,
    pub data: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Key {
    pub data: String,
    pub expression: String,
    pub hash_algorithm: String,
    pub kms: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Certificate {
    pub cert: TextOrExpression,
    pub cert_chain: TextOrExpression,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TextOrExpression {
    pub value: String,
    pub expression: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Keyless {
    pub additional_extensions: StringMap,
    pub identities: Vec<Identity>,
    pub roots: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Identity {
    pub issuer: String,
    pub issuer_reg_exp: String,
    pub subject: String,
    pub subject_reg_exp: String,
    pub subject_expression: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct CtLog {
    pub url: String,
    pub rekor_pub_key: String,
    pub ct_log_pub_key: String,
    pub tsa_cert_chain: String,
    pub insecure_ignore_tlog: bool,
    #[serde(rename = "insecureIgnoreSCT")]
    pub insecure_ignore_sct: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct SignatureSource {
    pub repository: String,
    #[serde(rename = "PullSecrets")]
    pub pull_secrets: Vec<Named>,
    pub tag_prefix: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Named {
    pub name: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Attestation {
    pub name: String,
    pub intoto: Typed,
    pub referrer: Typed,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Typed {
    #[serde(rename = "type")]
    pub name: String,
}

const FIELDS: &[&str] = &[
    "attestations",
    "attestors",
    "auditAnnotations",
    "autogen",
    "credentials",
    "evaluation",
    "failurePolicy",
    "images",
    "matchConditions",
    "matchConstraints",
    "matchImageReferences",
    "validationActions",
    "validationConfigurations",
    "validations",
    "variables",
    "webhookConfiguration",
];

pub fn read(metadata: Metadata, json: &Json, warnings: &mut Vec<Invalid>) -> Result<Definition, Invalid> {
    let (frame, validating) = Frame::read(json, FIELDS, warnings)?;
    let validating = Validating { image_checks: Some(decode_spec(json)?), ..validating };
    Ok(Definition::Cel(Policy { metadata, frame, action: Action::Validate(validating), native: None }))
}

impl Policy {
    pub fn image_checks(&self) -> Option<&ImageChecks> {
        let Action::Validate(validating) = &self.action else { return None };
        validating.image_checks.as_deref()
    }

    /// A policy that only audits changes nothing.
    pub fn pins_images(&self) -> bool {
        let Action::Validate(Validating { validation_actions: actions, .. }) = &self.action else {
            return false;
        };
        self.image_checks().is_some_and(|it| it.validation_configurations.mutate_digest != Some(false))
            && (actions.is_empty() || actions.contains(&ValidationAction::Deny))
            && self.frame.admission()
    }
}
