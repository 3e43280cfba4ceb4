//! Whether a signature is that of the signer whom a policy names. The cryptography is Sigstore's and webpki's.

use aws_lc_rs::digest::{self, Digest};
use aws_lc_rs::signature::{ECDSA_P256_SHA256_ASN1, ECDSA_P384_SHA384_ASN1, UnparsedPublicKey};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use jiff::Timestamp;
use serde_json::{Value as Json, json};
use sigstore_verify::crypto::{
    CertificateInfo, KeyAlgorithm, parse_certificate_info, sha256, verify_signature,
};
use sigstore_verify::trust_root::TrustedRoot;
use sigstore_verify::types::{
    Artifact, Bundle, DerCertificate, DerPublicKey, HashAlgorithm, Sha256Hash, SignatureBytes,
};
use sigstore_verify::{Policy, PublicKeyVerificationPolicy, VerificationPolicy, Verifier};

use super::certificates::{CODE_SIGNING, Checked, check_chain, is_signed_by};
use super::pem_blocks::pem_blocks;
use super::registry::items;
use super::signatures::SignedPayload;
use super::time_stamp::{self, TimeStamp};
use crate::engine::image_terms::{Identity, Logs, Signer, Terms};
use crate::policy::StringMap;
use crate::text::{go_regex, wildcard};

/// One signer.
pub enum Trusted<'t> {
    Key(DerPublicKey),
    /// Accepts any signer that has a certificate for one of the identities. It must come from these CAs or, if
    /// there are none, from those of the trusted root.
    Certified {
        authorities: Option<Vec<Vec<u8>>>,
        identities: &'t [Identity],
        extensions: Option<&'t StringMap>,
    },
}

impl<'t> Trusted<'t> {
    /// Each key of a PEM text is a signer of its own.
    pub fn all(signer: &'t Signer) -> Checked<Vec<Self>> {
        let certificates =
            |pem: &Option<String>| pem.as_ref().map(|pem| pem_blocks(pem, "CERTIFICATE")).transpose();
        Ok(match signer {
            Signer::Nobody | Signer::Unsigned | Signer::Notary { .. } => {
                return Err("the attestor is not for Cosign".into());
            }
            Signer::Keys(pem) => {
                pem_blocks(pem, "PUBLIC KEY")?.into_iter().map(DerPublicKey::new).map(Self::Key).collect()
            }
            Signer::Certificate { certificate, chain } => {
                match (certificates(certificate)?, certificates(chain)?) {
                    (Some(own), chain) => {
                        // The policy names this very certificate, so it is accepted even if it has expired.
                        let info = describe(&own)?;
                        let issued = Timestamp::from_second(info.not_before.as_second()).unwrap_or_default();
                        chain.map_or(Ok(()), |chain| check_chain(&own, &chain, CODE_SIGNING, issued))?;
                        vec![Self::Key(info.public_key)]
                    }
                    (None, None) => return Err("neither a certificate nor a chain is given".into()),
                    (None, authorities) => {
                        vec![Self::Certified { authorities, identities: &[], extensions: None }]
                    }
                }
            }
            Signer::Keyless { roots, identities, extensions } => {
                vec![Self::Certified {
                    authorities: certificates(roots)?,
                    identities,
                    extensions: Some(extensions),
                }]
            }
        })
    }
}

pub struct SignatureVerifier<'e> {
    pub terms: &'e Terms,
    pub trusted_root: &'e str,
    /// The digest of the image.
    pub digest: &'e str,
}

impl SignatureVerifier<'_> {
    pub fn examine(&self, signed: &SignedPayload, signer: &Trusted<'_>) -> Checked {
        let stamp = self.time_stamp(signed)?;
        match signer {
            Trusted::Key(key) => {
                self.check_signature(signed, key)?;
                self.check_log_of_key(signed, key)
            }
            Trusted::Certified { authorities, identities, extensions } => {
                let info = describe(&signed.certificates)?;
                self.check_signature(signed, &info.public_key)?;
                self.check_certificate(signed, authorities.as_deref(), stamp.map(|it| it.time))?;
                check_identity(&info, identities)?;
                extensions
                    .iter()
                    .copied()
                    .flatten()
                    .try_for_each(|(name, wanted)| check_extension(&info, name, wanted))
            }
        }
    }

    /// In its older format Cosign uses the configured hash algorithm. In bundles it uses the one that suits the
    /// key.
    fn check_signature(&self, signed: &SignedPayload, key: &DerPublicKey) -> Checked {
        let holds = match self.terms.hash.as_str() {
            _ if self.terms.takes_any_algorithm
                && is_signed_by(key.as_bytes(), &signed.signed, &signed.signature) =>
            {
                true
            }
            "sha224" if holds_with_sha224(signed, key) => true,
            hash => {
                let algorithm = KeyAlgorithm::from_spki(key).map_err(|error| error.to_string())?;
                let hash = match hash {
                    "sha384" => HashAlgorithm::Sha2384,
                    "sha512" => HashAlgorithm::Sha2512,
                    _ => HashAlgorithm::Sha2256,
                };
                let signature = SignatureBytes::from_bytes(&signed.signature);
                let mut schemes = algorithm
                    .resolve_signing_scheme(hash)
                    .into_iter()
                    .chain([algorithm.default_signing_scheme()]);
                schemes.any(|scheme| verify_signature(key, &signed.signed, &signature, scheme).is_ok())
            }
        };
        if holds { Ok(()) } else { Err("invalid signature".into()) }
    }

    /// `None` unless the policy names an authority and the signature has a time stamp.
    fn time_stamp(&self, signed: &SignedPayload) -> Checked<Option<TimeStamp>> {
        let Some(pem) = &self.terms.logs.time_stampers else { return Ok(None) };
        let authorities = pem_blocks(pem, "CERTIFICATE")?;
        let stamps =
            signed.time_stamps.iter().map(|token| time_stamp::verify(token, &signed.stamped, &authorities));
        stamps.reduce(Result::or).transpose()
    }

    fn check_log_of_key(&self, signed: &SignedPayload, key: &DerPublicKey) -> Checked {
        if self.terms.logs.ignore_log {
            return Ok(());
        }
        // The log has recorded the certificate, if the key came with one.
        if signed.certificates.is_empty() {
            self.check_bundle(signed, None, &PublicKeyVerificationPolicy::new(key.clone()))
        } else if describe(&signed.certificates)?.public_key == *key {
            self.check_bundle(signed, None, &VerificationPolicy::any_identity().skip_certificate_chain())
        } else {
            Err("the signature's certificate is for another key".into())
        }
    }

    fn check_certificate(
        &self,
        signed: &SignedPayload,
        authorities: Option<&[Vec<u8>]>,
        stamped_at: Option<Timestamp>,
    ) -> Checked {
        let Logs { ignore_log, ignore_sct, .. } = self.terms.logs;
        let check_at = |time| {
            let issuers = trusted_root(&self.root(authorities)?)?
                .fulcio_certs()
                .into_iter()
                .map(DerCertificate::into_bytes);
            check_chain(&signed.certificates, &issuers.collect::<Vec<_>>(), CODE_SIGNING, time)
        };
        let stamps = &signed.bundle["verificationMaterial"]["timestampVerificationData"]["rfc3161Timestamps"];
        match stamped_at {
            Some(time) if ignore_log && ignore_sct => return check_at(time),
            Some(time) => check_at(time)?,
            // Nothing trusted says when it was signed, so the certificate has to be valid now.
            None if ignore_log && ignore_sct && items(stamps).is_empty() => return check_at(Timestamp::now()),
            None => {}
        }
        let mut policy = VerificationPolicy::any_identity();
        if ignore_log {
            policy = policy.skip_tlog_unsafe();
        }
        if ignore_sct {
            policy = policy.skip_sct();
        }
        self.check_bundle(signed, authorities, &policy)
    }

    fn check_bundle(
        &self,
        signed: &SignedPayload,
        authorities: Option<&[Vec<u8>]>,
        policy: &impl Policy,
    ) -> Checked {
        if !self.terms.logs.ignore_log
            && items(&signed.bundle["verificationMaterial"]["tlogEntries"]).is_empty()
        {
            return Err("the signature carries no entry of a transparency log".into());
        }
        let mut root = self.root(authorities)?;
        let (Some(stamp), Some(pem)) = (self.time_stamp(signed)?, &self.terms.logs.time_stampers) else {
            return self.verify(signed, &signed.bundle, &root, policy);
        };
        // The time stamp is verified. Sigstore's check cannot read every kind, so it is given the stamp only if the
        // signature has no other proof of its time.
        let with_stamps = |tokens: &[Vec<u8>]| {
            let (mut bundle, stamps) = (
                signed.bundle.clone(),
                tokens.iter().map(|it| json!({"signedTimestamp": STANDARD.encode(it)})),
            );
            bundle["verificationMaterial"]["timestampVerificationData"] =
                json!({"rfc3161Timestamps": Json::from_iter(stamps)});
            bundle
        };
        let mut chain = pem_blocks(pem, "CERTIFICATE")?;
        chain.retain(|it| *it != stamp.certificate);
        root["timestampAuthorities"] = authorities_of(&[vec![stamp.certificate], chain].concat());
        self.verify(signed, &with_stamps(&[]), &root, policy)
            .or_else(|_| self.verify(signed, &with_stamps(&signed.time_stamps), &root, policy))
    }

    fn verify(&self, signed: &SignedPayload, bundle: &Json, root: &Json, policy: &impl Policy) -> Checked {
        let bundle = Bundle::from_json(&bundle.to_string()).map_err(|error| error.to_string())?;
        // The certificate whose identity was checked must be the one that is verified.
        if bundle.signing_certificate().map(DerCertificate::as_bytes)
            != signed.certificates.first().map(Vec::as_slice)
        {
            return Err("the bundle names several signers".into());
        }
        let artifact = if signed.is_statement {
            let digest =
                hex::decode(self.digest.trim_start_matches("sha256:")).map_err(|error| error.to_string())?;
            Artifact::from(Sha256Hash::try_from(digest.as_slice()).map_err(|error| error.to_string())?)
        } else {
            Artifact::from_blob(&signed.signed)
        };
        let verifier = Verifier::new(&trusted_root(root)?).map_err(|error| error.to_string())?;
        verifier.verify(artifact, &bundle, policy).map(drop).map_err(|error| error.to_string())
    }

    /// The trusted root, with what the policy gives in place of its authorities and logs.
    fn root(&self, authorities: Option<&[Vec<u8>]>) -> Checked<Json> {
        let root = serde_json::from_str(self.trusted_root).map(Json::Object);
        let mut root = root.map_err(|error| format!("the trusted root is invalid: {error}"))?;
        let Logs { url, log_key, sct_key, .. } = &self.terms.logs;
        for (field, keys) in [("tlogs", log_key), ("ctlogs", sct_key)] {
            if let Some(keys) = keys {
                root[field] = logs_of(url, keys)?;
            }
        }
        if let Some(authorities) = authorities {
            root["certificateAuthorities"] = authorities_of(authorities);
        }
        Ok(root)
    }
}

fn trusted_root(root: &Json) -> Checked<TrustedRoot> {
    TrustedRoot::from_json(&root.to_string()).map_err(|error| format!("the trusted root is invalid: {error}"))
}

/// As a trusted root lists them.
pub fn authorities_of(chain: &[Vec<u8>]) -> Json {
    let chain = Json::from_iter(chain.iter().map(|der| json!({"rawBytes": STANDARD.encode(der)})));
    json!([{"uri": "", "certChain": {"certificates": chain}}])
}

/// As a trusted root lists them. `keys` is PEM.
pub fn logs_of(url: &str, keys: &str) -> Checked<Json> {
    let log = |key: &Vec<u8>| {
        json!({
            "baseUrl": url,
            "hashAlgorithm": "SHA2_256",
            "publicKey": {"rawBytes": STANDARD.encode(key), "keyDetails": "PUBLIC_KEY_DETAILS_UNSPECIFIED"},
            "logId": {"keyId": STANDARD.encode(sha256(key).as_bytes())},
        })
    };
    Ok(pem_blocks(keys, "PUBLIC KEY")?.iter().map(log).collect())
}

/// No library has ECDSA with SHA-224. ECDSA reads a hash as a number, so one with zeros in front is the same to it.
fn holds_with_sha224(signed: &SignedPayload, key: &DerPublicKey) -> bool {
    let hash = digest::digest(&digest::SHA224, &signed.signed);
    [(&ECDSA_P256_SHA256_ASN1, &digest::SHA256), (&ECDSA_P384_SHA384_ASN1, &digest::SHA384)].into_iter().any(
        |(curve, longer)| {
            let padded = [&vec![0; longer.output_len() - hash.as_ref().len()], hash.as_ref()].concat();
            Digest::import_less_safe(&padded, longer)
                .and_then(|padded| {
                    UnparsedPublicKey::new(curve, key.as_bytes()).verify_digest(&padded, &signed.signature)
                })
                .is_ok()
        },
    )
}

fn describe(chain: &[Vec<u8>]) -> Checked<CertificateInfo> {
    let own = chain.first().ok_or("the signature comes without a certificate")?;
    parse_certificate_info(&DerCertificate::from_bytes(own)).map_err(|error| error.to_string())
}

fn check_identity(info: &CertificateInfo, identities: &[Identity]) -> Checked {
    let subject = info.identity.as_ref().map_or("", |name| name.as_str());
    let issuer = info.issuer.as_deref().unwrap_or_default();
    let mut checked = Ok(());
    for wanted in identities {
        checked = check_name("subject", subject, &wanted.subject, &wanted.subject_regex)
            .and_then(|()| check_name("issuer", issuer, &wanted.issuer, &wanted.issuer_regex));
        if checked.is_ok() {
            break;
        }
    }
    checked
}

fn check_name(what: &str, found: &str, pattern: &Option<String>, regex: &Option<String>) -> Checked {
    let mismatch = |expected: &str| Err(format!("{what} mismatch: expected {expected}, received {found}"));
    if let Some(pattern) = pattern.as_ref().filter(|pattern| !wildcard::matches(pattern, found)) {
        return mismatch(pattern);
    }
    let Some(regex) = regex else { return Ok(()) };
    // An empty name comes from a variable without a value. It is refused, because it would match any signer.
    let matches =
        !regex.is_empty() && go_regex::compile(regex).map_err(|error| error.to_string())?.is_match(found);
    if matches { Ok(()) } else { mismatch(regex) }
}

fn check_extension(info: &CertificateInfo, name: &str, wanted: &str) -> Checked {
    let github = &info.ci_claims.deprecated_github;
    let found = match name {
        "Issuer" | "1.3.6.1.4.1.57264.1.1" => &info.issuer,
        "githubWorkflowTrigger" | "1.3.6.1.4.1.57264.1.2" => &github.workflow_trigger,
        "githubWorkflowSha" | "1.3.6.1.4.1.57264.1.3" => &github.workflow_sha,
        "githubWorkflowName" | "1.3.6.1.4.1.57264.1.4" => &github.workflow_name,
        "githubWorkflowRepository" | "1.3.6.1.4.1.57264.1.5" => &github.workflow_repository,
        "githubWorkflowRef" | "1.3.6.1.4.1.57264.1.6" => &github.workflow_ref,
        _ => return Err(format!("invalid certificate extension {name} in additionalExtensions")),
    };
    check_name(name, found.as_deref().unwrap_or_default(), &Some(wanted.to_owned()), &None)
}
