//! Signatures of the Notary Project, verified at its level `strict` with any identity, as Kyverno does.

mod chain;
mod envelope;
mod revocation;

use jiff::Timestamp;
use serde_json::Value as Json;
use x509_parser::certificate::X509Certificate;

use self::envelope::{EXPIRY, Envelope, SCHEME};
use super::certificates::{self, Checked};
use super::findings::Findings;
use super::pem_blocks::pem_blocks;
use super::registry::{Repository, items, text};
use super::signatures::MAX_ATTACHED;
use super::{Environment, Problem, time_stamp};
use crate::policy::StringMap;

const SIGNATURE: &str = "application/vnd.cncf.notary.signature";
const PAYLOAD: &str = "application/vnd.cncf.notary.payload.v1+json";

const MAX_CHAIN: usize = 10;

pub struct Verifier<'v> {
    environment: &'v Environment,
    /// The trust stores of the types `ca` and `tsa`.
    authorities: Vec<Vec<u8>>,
    time_stampers: Option<Vec<Vec<u8>>>,
    /// What the signer must have recorded about the image.
    annotations: &'v StringMap,
}

impl<'v> Verifier<'v> {
    pub fn new(
        environment: &'v Environment,
        authorities: &str,
        time_stampers: Option<&str>,
        annotations: &'v StringMap,
    ) -> Result<Self, Problem> {
        let store = |pem: &str| pem_blocks(pem, "CERTIFICATE").map_err(Problem::Refused);
        Ok(Self {
            environment,
            authorities: store(authorities)?,
            time_stampers: time_stampers.map(store).transpose()?,
            annotations,
        })
    }

    /// One good signature suffices.
    pub async fn examine(&self, repository: &mut Repository<'_>, digest: &str) -> Result<Findings, Problem> {
        let (mut findings, mut outage) = (Findings::of(1), None);
        let listed = repository.referrers(digest).await?;
        for listed in listed.iter().rev().filter(|it| it["artifactType"] == SIGNATURE).take(MAX_ATTACHED) {
            let manifest = repository.referrer(listed).await?.unwrap_or_default();
            let [layer] = items(&manifest["layers"]) else { continue };
            let envelope =
                Envelope::read(text(&layer["mediaType"]), &repository.blob(text(&layer["digest"])).await?);
            let Some(envelope) = envelope else {
                findings.object("the signature is malformed".into());
                continue;
            };
            match self.verify(&envelope, digest).await {
                Ok(expiry) => {
                    findings
                        .expire_in(Timestamp::now().duration_until(expiry).try_into().unwrap_or_default());
                    return Ok(findings.all_signed());
                }
                Err(problem @ Problem::Unavailable(_)) => outage = Some(problem),
                Err(objection) => findings.object(objection.to_string()),
            }
        }
        outage.map_or(Ok(findings), Err)
    }

    /// Gives the time until which the signature stays good.
    async fn verify(&self, envelope: &Envelope, digest: &str) -> Result<Timestamp, Problem> {
        let chain = envelope.certificates.iter().take(MAX_CHAIN).map(|der| certificates::parse(der));
        let chain = chain.collect::<Checked<Vec<_>>>().map_err(Problem::Refused)?;
        let expiry = self.verify_offline(envelope, &chain, digest).map_err(Problem::Refused)?;
        // Only what a trusted authority has issued gets to name addresses for usher to call.
        for (certificate, issuer) in chain.iter().zip(chain.iter().skip(1)) {
            revocation::check(certificate, issuer, self.environment).await?;
        }
        Ok(expiry)
    }

    fn verify_offline(
        &self,
        envelope: &Envelope,
        chain: &[X509Certificate<'_>],
        digest: &str,
    ) -> Checked<Timestamp> {
        chain::check_signature(envelope, chain.first().ok_or("the signature comes without a certificate")?)?;
        check_attributes(envelope)?;
        self.check_payload(&envelope.payload, digest)?;
        chain::check_links(chain)?;
        if !envelope.certificates.iter().take(chain.len()).any(|it| self.authorities.contains(it)) {
            return Err("the signature's certificates are not trusted".into());
        }
        let (now, expiry) = (Timestamp::now(), envelope.expiry.unwrap_or(Timestamp::MAX));
        if expiry <= now {
            return Err(format!("the signature expired on {expiry}"));
        }
        let Some(time_stampers) = &self.time_stampers else {
            return Ok(expiry.min(chain::check_validity(chain, now)?));
        };
        let token = envelope.time_stamp.as_ref().ok_or("the signature has no time stamp")?;
        chain::check_validity(chain, time_stamp::verify(token, &envelope.signature, time_stampers)?.time)?;
        Ok(expiry)
    }

    fn check_payload(&self, payload: &[u8], digest: &str) -> Checked {
        let payload: Json = serde_json::from_slice(payload).unwrap_or_default();
        let target = &payload["targetArtifact"];
        if target["digest"] != digest {
            return Err("the signature is for another image".into());
        }
        super::signatures::check_annotations(&target["annotations"], self.annotations)
    }
}

fn check_attributes(envelope: &Envelope) -> Checked {
    if envelope.content_type != PAYLOAD {
        return Err(format!("the signature's payload is of the type {:?}", envelope.content_type));
    }
    if envelope.scheme != "notary.x509" {
        return Err(format!("a policy has no trust store for the signing scheme {:?}", envelope.scheme));
    }
    match envelope.critical.iter().find(|it| ![SCHEME, EXPIRY].contains(&it.as_str())) {
        Some(name) => Err(format!("the signature's attribute {name:?} needs a plugin of Notation")),
        None => Ok(()),
    }
}
