//! Checks of `verifyImages` and of attestors.

use super::variables::has_variables;
use super::{Checked, count, each, optional, refuse, refuse_here};
use crate::policy::classic::{
    Attestor, AttestorSet, FailureAction, ImageVerification, Policy, Rule, SignatureType,
};

pub(super) fn check(rule: &Rule, policy: &Policy) -> Checked {
    let extracts_by_expression = rule.image_extractors.values().flatten().any(|it| !it.jmes_path.is_empty());
    each("verifyImages", &rule.verify_images, |verification| {
        if verification.mutate_digest() {
            let action =
                verification.failure_action.or(policy.spec.validation_failure_action).unwrap_or_default();
            let message = "mutateDigest must be set to false for the Audit failure action";
            refuse(action == FailureAction::Audit, "mutateDigest", message)?;
            let message =
                "jmespath may not be used in an image extractor when mutating digests with verify images";
            refuse(extracts_by_expression, "mutateDigest", message)?;
        }
        references(verification)?;
        each("attestors", &verification.attestors, attestor_set)?;
        each("attestations", &verification.attestations, |it| {
            each("attestors", &it.attestors, attestor_set)
        })?;
        let mut entries = verification.attestors.iter().flat_map(|set| &set.entries);
        let is_notary = verification.signature_type == Some(SignatureType::Notary);
        let is_misfit = is_notary && entries.any(|it| it.keys.is_some() || it.keyless.is_some());
        refuse(is_misfit, "attestors", "keys and keyless are not allowed for type Notary")
    })
}

fn references(verification: &ImageVerification) -> Checked {
    let has_none = verification.image.is_empty() && verification.image_references.is_empty();
    refuse(has_none, "imageReferences", "An image reference is required")?;
    let message = "a rule should not have variables in image reference section";
    refuse(has_variables(&verification.image), "image", message)?;
    each("imageReferences", &verification.image_references, |it| refuse_here(has_variables(it), message))
}

pub(super) fn attestor_set(set: &AttestorSet) -> Checked {
    refuse(set.entries.is_empty(), "entries", "An entry is required")?;
    refuse(set.count == Some(0), "count", "Count must be at least 1")?;
    refuse(
        set.count.is_some_and(|count| count > set.entries.len()),
        "count",
        "Count cannot exceed length of entries",
    )?;
    each("entries", &set.entries, attestor)
}

fn attestor(attestor: &Attestor) -> Checked {
    let Attestor { keys, certificates, keyless, attestor: nested, .. } = attestor;
    let kinds = count(&[keys.is_some(), certificates.is_some(), keyless.is_some(), nested.is_some()]);
    refuse_here(kinds != 1, "exactly one of keys, certificates, keyless, or a nested attestor is required")?;
    optional("keys", keys, |keys| {
        let has_none = keys.public_keys.is_empty() && keys.kms.is_empty() && keys.secret.is_none();
        refuse_here(has_none, "A public key, kms key or secret is required")?;
        let is_known =
            ["", "sha224", "sha256", "sha384", "sha512"].contains(&keys.signature_algorithm.as_str());
        refuse(
            !is_known,
            "signatureAlgorithm",
            "Invalid signature algorithm: use sha224, sha256, sha384 or sha512",
        )
    })?;
    optional("certificates", certificates, |it| {
        refuse_here(it.cert.is_empty() && it.cert_chain.is_empty(), "cert or certChain required")
    })?;
    optional("keyless", keyless, |it| {
        refuse_here(it.rekor.is_none() && it.roots.is_empty(), "Either Rekor URL or roots are required")?;
        optional("rekor", &it.rekor, |rekor| refuse(rekor.url.is_empty(), "url", "An URL is required"))
    })?;
    optional("attestor", nested, attestor_set)
}
