//! What a policy asks of one signature. As JSON it is part of the question, and so of the cache's key.

use serde::{Deserialize, Serialize};

use crate::expr::{Eval, Query, Runtime};
use crate::policy::classic::{CredentialProvider, RegistryCredentials};
use crate::policy::{Invalid, Locate, StringMap};
use crate::text::go_regex;
use crate::value::Value;

/// Starts the address of a Secret that holds a public key.
pub const SECRET_SCHEME: &str = "k8s://";

/// A refusal has these words if the registry wants a login.
pub const LOGIN_ADVICE: &str = "to log in to";

const KEY_SCHEMES: [&str; 5] = ["k8s", "awskms", "azurekms", "gcpkms", "hashivault"];

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Terms {
    pub access: Access,
    pub signer: Signer,
    pub logs: Logs,
    /// The signature's hash function, if not SHA-256.
    pub hash: String,
    #[serde(skip)]
    pub takes_any_algorithm: bool,
    pub root: Root,
    pub bundles_only: bool,
    /// An attestation is an artifact that refers to the image, and not an in-toto statement.
    pub by_referrer: bool,
    pub tag_prefix: String,
    /// Where the signatures are, if not beside the image.
    pub repository: String,
    pub annotations: StringMap,
    /// How many of several keys must have signed; all of them by default.
    pub enough: Option<usize>,
    pub uncached: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Access {
    pub insecure: bool,
    pub secrets: Vec<String>,
    pub providers: Vec<CredentialProvider>,
}

/// Where Sigstore's trusted root comes from.
#[derive(Clone, Default, Serialize, Deserialize)]
pub enum Root {
    #[default]
    Installations,
    /// Its JSON.
    Given(String),
    Tuf(Tuf),
}

/// What is empty is that of the public Sigstore instance.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tuf {
    pub mirror: String,
    /// A URL or a file.
    pub root_path: String,
    /// In base64.
    pub root_data: String,
}

impl Tuf {
    pub fn is_url(place: &str) -> bool {
        place.starts_with("https://") || place.starts_with("http://")
    }

    pub fn names_files(&self) -> bool {
        [&self.mirror, &self.root_path].into_iter().any(|place| !place.is_empty() && !Self::is_url(place))
    }
}

/// What the policy left out is `None`, so that a variable that gives no text cannot widen a demand.
#[derive(Clone, Default, Serialize, Deserialize)]
pub enum Signer {
    /// For questions that are not about signatures.
    #[default]
    Nobody,
    /// For a Notary attestation without attestors, which only has to exist.
    Unsigned,
    /// PEM, or the address of a Secret or of a key in a KMS.
    Keys(String),
    Certificate {
        certificate: Option<String>,
        chain: Option<String>,
    },
    Keyless {
        roots: Option<String>,
        identities: Vec<Identity>,
        extensions: StringMap,
    },
    /// Trust stores in PEM.
    Notary {
        authorities: String,
        time_stampers: Option<String>,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Identity {
    pub subject: Option<String>,
    pub subject_regex: Option<String>,
    pub issuer: Option<String>,
    pub issuer_regex: Option<String>,
}

/// The transparency logs of signatures and of certificates. Without keys, those of the trusted root.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Logs {
    pub ignore_log: bool,
    pub ignore_sct: bool,
    pub url: String,
    pub log_key: Option<String>,
    pub sct_key: Option<String>,
    /// The certificates of a time-stamp authority.
    pub time_stampers: Option<String>,
}

pub(super) fn given(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

impl Terms {
    pub fn reaching(credentials: Option<&RegistryCredentials>) -> Self {
        let access = credentials.cloned().map(|it| Access {
            insecure: it.allow_insecure_registry,
            secrets: it.secrets,
            providers: it.providers,
        });
        Self { access: access.unwrap_or_default(), ..Self::default() }
    }

    /// A key without a log needs none, and then no TUF repository has to be reached.
    pub fn needs_trusted_root(&self) -> bool {
        let Logs { ignore_log, ignore_sct, log_key, sct_key, .. } = &self.logs;
        let knows_scts = *ignore_sct || sct_key.is_some();
        let knows_signer = match &self.signer {
            Signer::Keyless { roots, .. } => roots.is_some() && knows_scts,
            Signer::Certificate { certificate: None, .. } => knows_scts,
            _ => true,
        };
        !knows_signer || !ignore_log && log_key.is_none()
    }

    pub fn to_json(&self) -> serde_json::Value {
        serde_json::to_value(self).unwrap_or_default()
    }

    pub fn text(&self) -> Box<str> {
        self.to_json().to_string().into()
    }

    pub(super) fn hashing(self, hash: &str) -> Result<Self, Invalid> {
        match hash.to_lowercase().as_str() {
            "" | "sha256" => Ok(self),
            hash @ ("sha224" | "sha384" | "sha512") => Ok(Self { hash: hash.to_owned(), ..self }),
            _ => Err(Invalid::new(format_args!("usher does not support signatures with {hash}"))),
        }
    }
}

impl Signer {
    pub fn keys(text: &str) -> Result<Self, Invalid> {
        match Self::scheme_of(text) {
            Some(scheme) if !KEY_SCHEMES.contains(&scheme) => {
                let invalid = Invalid::new(format_args!("usher does not support keys at `{scheme}://`"));
                Err(invalid.with_help(format_args!("give PEM, or one of {}://", KEY_SCHEMES.join("://, "))))
            }
            _ => Ok(Self::Keys(text.to_owned())),
        }
    }

    /// `None` for PEM, and for what starts with a variable.
    pub fn scheme_of(keys: &str) -> Option<&str> {
        let (scheme, _) = keys.trim().split_once("://")?;
        scheme.bytes().all(|byte| byte.is_ascii_alphanumeric()).then_some(scheme)
    }
}

impl Identity {
    pub(super) fn new([subject, subject_regex, issuer, issuer_regex]: [&String; 4]) -> Result<Self, Invalid> {
        for (field, regex) in [("subjectRegExp", subject_regex), ("issuerRegExp", issuer_regex)] {
            if !regex.contains("{{") {
                go_regex::compile(regex).map_err(Invalid::new).within(field)?;
            }
        }
        let [subject, subject_regex, issuer, issuer_regex] =
            [subject, subject_regex, issuer, issuer_regex].map(|text| given(text));
        Ok(Self { subject, subject_regex, issuer, issuer_regex })
    }
}

/// The answer to a question about signatures.
#[derive(Clone, Copy)]
pub(super) struct Proof<'a> {
    /// How many of the `signers` have signed. There are several where one PEM text holds several keys.
    pub verified: usize,
    pub signers: usize,
    pub refusal: &'a str,
    /// What they signed: in-toto statements, or manifests.
    pub statements: &'a [Value<'a>],
}

impl<'a> Proof<'a> {
    pub fn ask(query: &Query<'_>, rt: &Runtime<'a>) -> Eval<'a, Self> {
        let answer = rt.fetch(query)?;
        let count = |field| answer.field(field).as_i64().and_then(|n| usize::try_from(n).ok()).unwrap_or(0);
        Ok(Self {
            verified: count("verified"),
            signers: count("signers").max(1),
            refusal: answer.field("refusal").text(),
            statements: answer.field("statements").items(),
        })
    }

    pub fn refused(refusal: &'a str) -> Self {
        Self { verified: 0, signers: 1, refusal, statements: &[] }
    }
}
