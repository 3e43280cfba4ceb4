//! Finds an image's signatures and attestations in both of Cosign's formats, and holds each against the signers.

use std::sync::Arc;

use super::Problem;
use super::cache::SHORT_TTL;
use super::findings::Findings;
use super::registry::Repository;
use super::signatures::{self, SignedPayload};
use super::trust::{SignatureVerifier, Trusted};
use crate::engine::image_terms::Terms;

pub struct Verifier<'v> {
    terms: &'v Terms,
    signers: Vec<Trusted<'v>>,
    trusted_root: Arc<str>,
}

impl<'v> Verifier<'v> {
    pub fn new(terms: &'v Terms, trusted_root: Arc<str>) -> Result<Self, Problem> {
        Ok(Self { terms, signers: Trusted::all(&terms.signer).map_err(Problem::Refused)?, trusted_root })
    }

    pub fn findings(&self) -> Findings {
        Findings::of(self.signers.len())
    }

    /// An empty `predicate_type` asks for signatures.
    pub async fn examine(
        &self,
        repository: &mut Repository<'_>,
        digest: &str,
        predicate_type: &str,
    ) -> Result<Findings, Problem> {
        let (terms, mut findings) = (self.terms, self.findings());
        if !terms.bundles_only {
            let found = signatures::tagged(repository, &terms.tag_prefix, digest, predicate_type).await?;
            self.weigh(found, digest, predicate_type, &mut findings);
        }
        // Conditions must hold for the attestations of both formats.
        if !predicate_type.is_empty() || !findings.suffice(terms.enough) {
            match signatures::referring(repository, digest, predicate_type).await {
                Ok(found) => self.weigh(found, digest, predicate_type, &mut findings),
                // Some registries answer so to an API that they lack.
                Err(Problem::Unavailable(_)) if findings.suffice(terms.enough) => {
                    findings.expire_in(SHORT_TTL)
                }
                Err(problem) => return Err(problem),
            }
        }
        Ok(findings)
    }

    fn weigh(&self, found: Vec<SignedPayload>, digest: &str, predicate_type: &str, findings: &mut Findings) {
        let is_attestation = !predicate_type.is_empty();
        for signed in found {
            if is_attestation && !(signed.is_statement && signed.claim["predicateType"] == predicate_type) {
                continue;
            }
            match signed.check_claim(digest, &self.terms.annotations) {
                Ok(()) if self.is_genuine(&signed, digest, findings) && is_attestation => {
                    findings.statements.push(signed.claim)
                }
                Ok(()) => {}
                Err(objection) => findings.object(objection),
            }
        }
    }

    /// Says whether any of the signers made `signed`, and records which.
    pub fn is_genuine(&self, signed: &SignedPayload, digest: &str, findings: &mut Findings) -> bool {
        let verifier = SignatureVerifier { terms: self.terms, trusted_root: &self.trusted_root, digest };
        let checks: Vec<_> = self.signers.iter().map(|signer| verifier.examine(signed, signer)).collect();
        findings
            .has_signed
            .iter_mut()
            .zip(&checks)
            .for_each(|(has_signed, check)| *has_signed |= check.is_ok());
        let is_genuine = checks.iter().any(Result::is_ok);
        checks.into_iter().filter_map(Result::err).for_each(|objection| findings.object(objection));
        is_genuine
    }
}
