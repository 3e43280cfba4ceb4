//! `verifyImages`.

use super::attestation::Attestation;
use super::attestors::AttestorSet;
use super::image::{Held, Image, concat, is_unchanged};
use super::{annotation, required};
use crate::engine::conditions::{Conditions, Purpose, join};
use crate::engine::image_terms::{Proof, Terms, given};
use crate::engine::variables::images::Found;
use crate::engine::{Body, Origin, Phase, Scope, Status, Verdict};
use crate::expr::template::Text;
use crate::expr::{Context as _, Eval, Fault, Question};
use crate::policy::classic::{
    self as written, Attestor, ImageVerification, KeylessAttestor, KeysAttestor, SignatureType,
};
use crate::policy::{Invalid, Locate};
use crate::text::Wildcard;
use crate::value::ArenaVec;

pub struct VerifyImages(Box<[Verification]>);

struct Verification {
    references: Box<[Wildcard]>,
    skipped: Box<[Wildcard]>,
    /// The [`Terms`] for resolving a tag.
    access: Box<str>,
    attestors: Box<[AttestorSet]>,
    attestations: Box<[Attestation]>,
    denial: Option<(Conditions, Text)>,
    reads_image: bool,
    mutate_digest: bool,
    verify_digest: bool,
    required: bool,
}

impl VerifyImages {
    pub fn compile(written: &[ImageVerification]) -> Result<Self, Invalid> {
        let all = written.iter().enumerate().map(|(index, it)| Verification::compile(it).at_index(index));
        all.collect::<Result<_, _>>().map(Self).within("verifyImages")
    }

    /// `None` where the object has no image that the rule is about.
    pub fn evaluate<'a>(&'a self, scope: &Scope<'a>) -> Eval<'a, Option<Verdict<'a>>> {
        let (rt, request, extractors) = (scope.rt, scope.subject.request, &scope.rule.extractors);
        if request.object.is_null() {
            return Ok(None);
        }
        let (all, before) =
            (extractors.find(scope.subject.object, rt)?, extractors.find(request.old_object, rt)?);
        if scope.rule.phase == Phase::Mutate {
            return self.pin(all, before, scope).map(Some);
        }
        let (mut verdict, mut error) = (None::<Verdict<'a>>, None);
        for found in all {
            let is_unchanged = request.origin == Origin::Admission && is_unchanged(found, before);
            let image = match Image::parse(found.written, rt) {
                Ok(image) => image,
                Err(_) if is_unchanged => continue,
                Err(why) => return Ok(Some(Verdict::fail(why))),
            };
            for verification in self.0.iter().filter(|it| image.is_among(&it.references, rt)) {
                let judged = match is_unchanged {
                    true => Ok(Verdict::skip("no change in image")),
                    false => verification.judge(found, image, scope),
                };
                match judged {
                    Ok(failed) if failed.status == Status::Fail => return Ok(Some(failed)),
                    Ok(other) => verdict = verdict.filter(|it| it.status == Status::Pass).or(Some(other)),
                    // One image's error must not let another's failure slip through the failure policy.
                    Err(fault) => error = error.or(Some(fault.recoverable()?)),
                }
            }
        }
        error.map_or(Ok(verdict), Err)
    }

    /// Pins what is verified. The rest is left for the validating stage to refuse or report.
    fn pin<'a>(
        &'a self,
        all: &[Found<'a>],
        before: &[Found<'a>],
        scope: &Scope<'a>,
    ) -> Eval<'a, Verdict<'a>> {
        let (rt, mut object, mut results) =
            (scope.rt, scope.subject.object, ArenaVec::new_in(scope.rt.arena()));
        for found in all {
            let Ok(mut image) = Image::parse(found.written, rt) else { continue };
            let (written, mut worst) = (image, None);
            for it in self.0.iter().filter(|it| written.is_among(&it.references, rt)) {
                let status = match it.skips(&written) || is_unchanged(found, before) {
                    true => Status::Skip,
                    false => match it.verify(found, image, scope) {
                        Ok(Ok(resolved)) if it.mutate_digest && image.digest.is_none() => {
                            (image, object) = (resolved, resolved.pinned(found, object, rt)?);
                            Status::Pass
                        }
                        Ok(Ok(_)) => Status::Pass,
                        Ok(Err(_)) => Status::Fail,
                        Err(fault) => fault.recoverable().map(|_| Status::Fail)?,
                    },
                };
                if it.names_signers() && worst != Some(Status::Fail) {
                    worst = Some(status);
                }
            }
            results.extend(worst.map(|status| (image.name, status)));
        }
        if scope.subject.request.origin == Origin::Admission {
            object = annotation::recorded(object, &results, scope.subject.request, rt);
        }
        Ok(Verdict::patched(object, ""))
    }

    /// Whether this rule verifies `image`, or skips it by name.
    pub fn vouches_for<'a>(&'a self, found: &Found<'a>, scope: &Scope<'a>) -> Eval<'a, bool> {
        let Ok(image) = Image::parse(found.written, scope.rt) else { return Ok(false) };
        for it in self.0.iter().filter(|it| it.names_signers() && image.is_among(&it.references, scope.rt)) {
            if it.skips(&image) || it.verify(found, image, scope)?.is_ok() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Verification {
    fn compile(written: &ImageVerification) -> Result<Self, Invalid> {
        let written = &modernized(written.clone());
        let access = Terms::reaching(written.image_registry_credentials.as_ref());
        let is_notary = written.signature_type == Some(SignatureType::Notary);
        let base = Terms {
            bundles_only: written.signature_type == Some(SignatureType::SigstoreBundle),
            by_referrer: is_notary,
            repository: written.repository.clone(),
            uncached: !written.use_cache(),
            ..access.clone()
        };
        let attestations = written.attestations.iter().enumerate();
        let attestations =
            attestations.map(|(index, it)| Attestation::compile(it, &base, index).at_index(index));
        let attestations: Box<[_]> = attestations.collect::<Result<_, _>>().within("attestations")?;
        let annotated = Terms { annotations: written.annotations.clone(), ..base };
        let attestors = AttestorSet::compile_all(&written.attestors, &annotated, "")?;
        let denial = written.validate.as_ref().and_then(|validate| {
            let conditions =
                Conditions::compile(validate.deny.as_ref()?.conditions.as_ref(), Purpose::Denial);
            Some(conditions.map(|conditions| (conditions, Text::compile_leniently(&validate.message))))
        });
        let wildcards = |patterns: &[String]| patterns.iter().map(|pattern| Wildcard::new(pattern)).collect();
        Ok(Self {
            references: wildcards(&written.image_references),
            skipped: wildcards(&written.skip_image_references),
            access: access.text(),
            reads_image: !attestations.is_empty() || attestors.iter().any(AttestorSet::has_variables),
            attestors,
            attestations,
            denial: denial.transpose().within("conditions").within("deny").within("validate")?,
            mutate_digest: written.mutate_digest(),
            verify_digest: written.verify_digest(),
            required: written.required(),
        })
    }

    fn names_signers(&self) -> bool {
        !(self.attestors.is_empty() && self.attestations.is_empty())
    }

    /// Beside a digest a tag is mere text, so it earns no exemption.
    fn skips(&self, image: &Image<'_>) -> bool {
        self.skipped.iter().any(|pattern| pattern.matches(image.name))
    }

    fn judge<'a>(&'a self, found: &Found<'a>, image: Image<'a>, scope: &Scope<'a>) -> Eval<'a, Verdict<'a>> {
        let say = |words: &str| concat(&[words, image.name], scope.rt);
        if self.skips(&image) {
            return Ok(Verdict::skip(say("skipping image reference image ")));
        }
        let verified = self.verify(found, image, scope);
        Ok(match verified.context(scope.rt, format_args!("failed to verify image {}", image.name))? {
            Err(why) => Verdict::fail(why),
            Ok(_) if self.verify_digest && image.digest.is_none() => {
                Verdict::fail(say("missing digest for "))
            }
            Ok(_) if !self.attestations.is_empty() => Verdict::pass(say("verified image attestations for ")),
            Ok(_) if !self.attestors.is_empty() => Verdict::pass(say("verified image signatures for ")),
            Ok(_) if self.required && !is_vouched_for(found, scope)? => {
                Verdict::fail(say("unverified image "))
            }
            Ok(_) => Verdict::pass("image verified"),
        })
    }

    /// The image by its digest, if it has all that is asked for.
    fn verify<'a>(
        &'a self,
        found: &Found<'a>,
        image: Image<'a>,
        scope: &Scope<'a>,
    ) -> Eval<'a, Held<'a, Image<'a>>> {
        if !self.names_signers() && !self.mutate_digest {
            return Ok(Ok(image));
        }
        let (rt, mut scope) = (scope.rt, *scope);
        let failed = |why: &str| Ok(Err(concat(&["failed to verify image ", image.name, ": ", why], rt)));
        let resolved = match image.resolved(&self.access, &scope)? {
            Ok(resolved) => resolved,
            Err(why) => return failed(why),
        };
        if self.reads_image {
            let described = found.describe(rt)?.as_object();
            let digest = resolved.digest.unwrap_or_default().into();
            let described = described.map(|it| it.with("digest", digest, rt.arena()).into());
            scope = scope.with_variable("image", described.unwrap_or_default());
        }
        for set in &self.attestors {
            let mut prove = |terms| {
                Proof::ask(&scope.image_query(Question::Signature, resolved.address(rt), "", terms), rt)
            };
            let tally = set.tally(&scope, "; ", &mut prove)?;
            if !tally.is_met() {
                return failed(tally.reasons);
            }
        }
        for attestation in &self.attestations {
            match attestation.verify(&resolved, &scope)? {
                Ok(predicate) => scope = scope.with_variable(&attestation.name, predicate),
                Err(why) => return Ok(Err(why)),
            }
        }
        Ok(self.check_denial(&scope)?.map(|()| resolved))
    }

    fn check_denial<'a>(&'a self, scope: &Scope<'a>) -> Eval<'a, Held<'a>> {
        let Some((conditions, message)) = &self.denial else { return Ok(Ok(())) };
        let why = match conditions.hold(scope) {
            Ok(false) => return Ok(Ok(())),
            Ok(true) => {
                let message = scope.text(message).or_else(|fault| fault.recoverable().map(|_| ""))?;
                join(message, "; ", conditions.messages(scope)?, scope.rt)
            }
            Err(fault @ (Fault::Error(_) | Fault::NotFound(_))) => scope.rt.describe(fault),
            Err(fault) => return Err(fault),
        };
        Ok(Err(join("validation in verifyImages failed", ": ", why, scope.rt)))
    }
}

/// `required` without attestors: some other rule has to verify the image.
fn is_vouched_for<'a>(found: &Found<'a>, scope: &Scope<'a>) -> Eval<'a, bool> {
    required::any_rule(scope, |body, other| match body {
        Body::Classic(body) => body.vouches_for(found, other),
        _ => Ok(false),
    })
}

/// Moves the deprecated fields, one reference and one attestor written in place, to where they belong today.
fn modernized(mut written: ImageVerification) -> ImageVerification {
    written.image_references.extend(given(&written.image));
    let keys = given(&written.key).map(|public_keys| KeysAttestor { public_keys, ..KeysAttestor::default() });
    let is_keyless = [&written.issuer, &written.subject, &written.roots].iter().any(|it| !it.is_empty());
    let keyless = is_keyless.then(|| KeylessAttestor {
        issuer: written.issuer.clone(),
        subject: written.subject.clone(),
        roots: written.roots.clone(),
        additional_extensions: written.additional_extensions.clone(),
        ..KeylessAttestor::default()
    });
    if keys.is_some() || keyless.is_some() {
        let set = written::AttestorSet {
            count: None,
            entries: vec![Attestor { keys, keyless, ..Attestor::default() }],
        };
        written.attestations.iter_mut().for_each(|attestation| attestation.attestors.push(set.clone()));
        written.attestors.extend(written.attestations.is_empty().then_some(set));
    }
    written
}
