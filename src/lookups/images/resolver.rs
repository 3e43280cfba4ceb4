//! Answers one question about an image after a cache miss, by asking the registry.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value as Json, json};

use super::cache::{Key, OwnedKey, SHORT_TTL};
use super::findings::Findings;
use super::manifests::Annotations;
use super::registry::{Asker, Repository, parse_reference};
use super::{Answer, Environment, Problem, clouds, cosign, data, manifests, notary, referrers, refused};
use crate::engine::image_terms::{Root, SECRET_SCHEME, Signer, Terms};
use crate::expr::{LookupError, Question};
use crate::text::ImageRef;
use crate::value::Document;

/// usher watches neither the Secrets that hold keys nor the tags of signed manifests, so an answer that depends on one
/// expires this soon.
const UNWATCHED_LIFETIME: Duration = Duration::from_secs(60);

pub struct Resolver<'i> {
    environment: &'i Arc<Environment>,
    asker: Asker<'i>,
    terms: Terms,
    /// How long a successful answer is cached.
    lifetime: Duration,
}

/// The answer, and how long it holds.
pub async fn run(environment: Arc<Environment>, key: OwnedKey) -> (Answer, Duration) {
    let (key, document) = (key.borrowed(), |json: Json| Ok(Arc::new(Document::from_json(&json))));
    match answer(&environment, key).await {
        Ok((json, lifetime)) => (document(json), lifetime),
        Err(Problem::Unavailable(why)) => (Err(LookupError::Failed(why)), SHORT_TTL),
        Err(problem) if key.question.is_for_data() => {
            (Err(LookupError::NotFound(problem.to_string())), SHORT_TTL)
        }
        Err(Problem::Unauthorized(why)) => (document(json!({"refusal": why, "needsLogin": true})), SHORT_TTL),
        Err(Problem::Refused(why)) => (document(json!({"refusal": why})), SHORT_TTL),
    }
}

async fn answer(environment: &Arc<Environment>, key: Key<'_>) -> Result<(Json, Duration), Problem> {
    let Key { question, reference, detail, policy_namespace, pull_secrets, .. } = key;
    let terms = match key.terms {
        "" => Terms::default(),
        text => serde_json::from_str(text).map_err(|_| refused("a variable in the attestor gave no text"))?,
    };
    let resolver = Resolver::new(environment, terms, Asker { policy_namespace, pull_secrets }).await?;
    let (findings, attestation_type) = match question {
        Question::Blob => (resolver.examine_manifest(reference).await?, ""),
        Question::Digest => {
            let image = parse_reference(reference)?;
            return Ok((json!({"digest": resolver.open(&image).await?.digest_of(&image).await?}), SHORT_TTL));
        }
        Question::Data | Question::Metadata => {
            let image = parse_reference(reference)?;
            let (mut repository, digest) = (resolver.open(&image).await?, image.digest.unwrap_or(detail));
            return Ok((data::describe(&mut repository, question, &image, digest).await?, resolver.lifetime));
        }
        Question::Attestation if detail.is_empty() => return Err(refused("the attestation has no type")),
        Question::Signature | Question::Attestation => {
            (resolver.examine_image(reference, detail).await?, detail)
        }
    };
    let (answer, lifetime) = findings.conclude(attestation_type, resolver.terms.enough);
    Ok((answer, lifetime.min(resolver.lifetime)))
}

impl<'i> Resolver<'i> {
    /// Fetches the key, if the terms only say where it is.
    pub async fn new(
        environment: &'i Arc<Environment>,
        mut terms: Terms,
        asker: Asker<'i>,
    ) -> Result<Self, Problem> {
        let mut lifetime = if terms.uncached { Duration::ZERO } else { environment.lifetime };
        if let Signer::Keys(keys) = &mut terms.signer {
            if let Some(address) = keys.trim().strip_prefix(SECRET_SCHEME) {
                *keys = environment.key_in_secret(address, asker.policy_namespace).await?;
                lifetime = lifetime.min(UNWATCHED_LIFETIME);
            } else if Signer::scheme_of(keys).is_some() {
                *keys = environment.clouds.public_key(keys.trim()).await?;
                lifetime = lifetime.min(clouds::KEY_LIFETIME / 2);
                // A KMS signs with the algorithm that the key was made for.
                terms.takes_any_algorithm = true;
            }
        }
        Ok(Self { environment, asker, terms, lifetime })
    }

    pub async fn open(&self, image: &ImageRef<'_>) -> Result<Repository<'i>, Problem> {
        Repository::open(self.environment, image, &self.terms.access, self.asker).await
    }

    async fn examine_image(&self, reference: &str, attestation_type: &str) -> Result<Findings, Problem> {
        let image = parse_reference(reference)?;
        let digest = image.digest.ok_or_else(|| refused("only a digest can be verified"))?;
        let holder =
            if self.terms.repository.is_empty() { image } else { parse_reference(&self.terms.repository)? };
        let repository = &mut self.open(&holder).await?;
        match (attestation_type, &self.terms.signer) {
            ("", _) => self.signers_of(repository, digest).await,
            _ if self.terms.by_referrer => self.examine_referrers(repository, digest, attestation_type).await,
            (_, Signer::Notary { .. }) => Err(refused("Notary signs referrers, and no in-toto attestations")),
            _ => self.cosign().await?.examine(repository, digest, attestation_type).await,
        }
    }

    pub async fn signers_of(
        &self,
        repository: &mut Repository<'_>,
        digest: &str,
    ) -> Result<Findings, Problem> {
        match &self.terms.signer {
            Signer::Unsigned => Ok(Findings::of(1).all_signed()),
            Signer::Notary { authorities, time_stampers } => {
                let verifier = notary::Verifier::new(
                    self.environment,
                    authorities,
                    time_stampers.as_deref(),
                    &self.terms.annotations,
                )?;
                verifier.examine(repository, digest).await
            }
            _ => self.cosign().await?.examine(repository, digest, "").await,
        }
    }

    /// The newest artifact that is signed counts, since a new scan is meant to replace the one before.
    async fn examine_referrers(
        &self,
        repository: &mut Repository<'_>,
        digest: &str,
        artifact_type: &str,
    ) -> Result<Findings, Problem> {
        let mut refusal = None;
        for artifact in referrers::about(repository, digest, artifact_type).await? {
            let mut findings = self.signers_of(repository, &artifact.digest).await?;
            if findings.suffice(self.terms.enough) {
                findings.statements = vec![artifact.statement(repository).await?];
                return Ok(findings);
            }
            refusal = refusal.or(Some(findings.refusal("")));
        }
        let mut findings = Findings::of(1);
        refusal.into_iter().for_each(|why| findings.object(why));
        Ok(findings)
    }

    async fn examine_manifest(&self, annotations: &str) -> Result<Findings, Problem> {
        let annotations = Annotations::parse(annotations)?;
        // What the attestor demands is about the object, and not about its signature.
        let terms = Terms { annotations: Default::default(), ..self.terms.clone() };
        let verifier = cosign::Verifier::new(&terms, self.trusted_root().await?)?;
        let mut findings = verifier.findings();
        let references = if terms.repository.is_empty() { annotations.image() } else { &terms.repository };
        if references.is_empty() {
            for signed in annotations.signatures()? {
                if verifier.is_genuine(&signed, "", &mut findings) {
                    findings.statements = manifests::objects(&signed.signed)?;
                }
            }
        } else {
            let image = parse_reference(references)?;
            let repository = &mut self.open(&image).await?;
            let digest = repository.digest_of(&image).await?;
            findings = verifier.examine(repository, &digest, "").await?;
            findings.expire_in(UNWATCHED_LIFETIME);
            if findings.verified() > 0 {
                findings.statements = manifests::objects_in_image(repository, &digest).await?;
            }
        }
        let is_annotated = |object: &Json| {
            super::signatures::check_annotations(&object["metadata"]["annotations"], &self.terms.annotations)
        };
        if let Some(Err(objection)) = findings.statements.iter().map(is_annotated).reduce(Result::or) {
            return Err(Problem::Refused(objection));
        }
        findings.statements.retain(|object| is_annotated(object).is_ok());
        Ok(findings)
    }

    async fn cosign(&self) -> Result<cosign::Verifier<'_>, Problem> {
        cosign::Verifier::new(&self.terms, self.trusted_root().await?)
    }

    async fn trusted_root(&self) -> Result<Arc<str>, Problem> {
        let (environment, terms) = (self.environment, &self.terms);
        let tuf = match &terms.root {
            Root::Given(root) => return Ok(root.as_str().into()),
            Root::Tuf(tuf) if tuf.names_files() && !self.asker.policy_namespace.is_empty() => {
                return Err(refused("a namespaced policy may name no file under `tuf`"));
            }
            Root::Tuf(tuf) => Some(tuf),
            Root::Installations => environment.tuf.as_ref(),
        };
        match tuf.filter(|_| terms.needs_trusted_root()) {
            Some(tuf) => environment.roots.get(tuf, environment).await,
            None => Ok(Arc::clone(&environment.trusted_root)),
        }
    }
}
