//! `attestors`: who must have signed, and how many of them.

use crate::engine::Scope;
use crate::engine::conditions::join;
use crate::engine::image_terms::{Identity, Logs, Proof, SECRET_SCHEME, Signer, Terms, given};
use crate::engine::variables::compile_template;
use crate::expr::template::Template;
use crate::expr::{Eval, Fault, Halt};
use crate::policy::classic::{self as written, CertificateAttestor, CtLog, KeysAttestor, Rekor};
use crate::policy::{Invalid, Locate};

pub(super) struct AttestorSet {
    count: Option<usize>,
    entries: Box<[Entry]>,
}

struct Entry {
    /// Where it is in the rule, for messages.
    path: String,
    kind: Kind,
}

enum Kind {
    /// [`Terms`] as JSON.
    Fixed(Box<str>),
    Templated(Template),
    Nested(AttestorSet),
}

pub(super) struct Tally<'a> {
    pub verified: usize,
    pub required: usize,
    pub reasons: &'a str,
}

impl Tally<'_> {
    pub fn is_met(&self) -> bool {
        self.verified >= self.required.max(1)
    }
}

impl AttestorSet {
    /// `base` has what the rule says for all its attestors, and `path` leads to the list.
    pub fn compile_all(
        sets: &[written::AttestorSet],
        base: &Terms,
        path: &str,
    ) -> Result<Box<[Self]>, Invalid> {
        let compile =
            |(index, set)| Self::compile(set, base, &format!("{path}.attestors[{index}]")).at_index(index);
        sets.iter().enumerate().map(compile).collect::<Result<_, _>>().within("attestors")
    }

    fn compile(set: &written::AttestorSet, base: &Terms, path: &str) -> Result<Self, Invalid> {
        let base = Terms { enough: set.count, ..base.clone() };
        let compile =
            |(index, it)| Entry::compile(it, &base, &format!("{path}.entries[{index}]")).at_index(index);
        let entries = set.entries.iter().enumerate().map(compile).collect::<Result<_, _>>();
        Ok(Self { count: set.count, entries: entries.within("entries")? })
    }

    pub fn has_variables(&self) -> bool {
        self.entries.iter().any(|entry| match &entry.kind {
            Kind::Fixed(_) => false,
            Kind::Templated(_) => true,
            Kind::Nested(set) => set.has_variables(),
        })
    }

    /// Gives `prove` the terms of each entry, until enough have signed. An entry without an answer matters only
    /// if the others do not suffice, so a retired key costs no wait.
    pub fn tally<'a>(
        &'a self,
        scope: &Scope<'a>,
        separator: &str,
        prove: &mut dyn FnMut(&'a str) -> Eval<'a, Proof<'a>>,
    ) -> Eval<'a, Tally<'a>> {
        let (rt, mut unanswered) = (scope.rt, None);
        let mut tally = Tally { verified: 0, required: self.count.unwrap_or(0), reasons: "" };
        for entry in &self.entries {
            let proof = match entry.prove(scope, prove) {
                Ok(proof) => proof,
                Err(fault @ (Fault::Halt(Halt::Miss) | Fault::Lookup(_))) if self.count.is_some() => {
                    unanswered =
                        unanswered.filter(|earlier| matches!(earlier, Fault::Halt(_))).or(Some(fault));
                    continue;
                }
                Err(Fault::Lookup(_)) if !tally.reasons.is_empty() => break,
                Err(fault) => return Err(fault),
            };
            tally.verified += proof.verified;
            if self.count.is_none() {
                tally.required += proof.signers;
            } else if tally.is_met() {
                return Ok(tally);
            }
            if proof.verified < proof.signers {
                tally.reasons =
                    join(tally.reasons, separator, join(&entry.path, ": ", proof.refusal, rt), rt);
            }
        }
        unanswered.map_or(Ok(tally), Err)
    }
}

impl Entry {
    fn compile(attestor: &written::Attestor, base: &Terms, path: &str) -> Result<Self, Invalid> {
        let mut terms = base.clone().hashing(&attestor.signature_algorithm).within("signatureAlgorithm")?;
        terms.repository = given(&attestor.repository).unwrap_or(terms.repository);
        if !attestor.annotations.is_empty() {
            terms.annotations = attestor.annotations.clone();
        }
        if let Some(nested) = &attestor.attestor {
            let set = AttestorSet::compile(nested, &terms, &format!("{path}.attestor")).within("attestor")?;
            return Ok(Self { path: String::new(), kind: Kind::Nested(set) });
        }
        let (field, signer, rekor, ctlog) = if let Some(keys) = &attestor.keys {
            terms = terms.hashing(&keys.signature_algorithm).within("signatureAlgorithm").within("keys")?;
            ("keys", signer_of_keys(keys), &keys.rekor, &keys.ctlog)
        } else if let Some(it) = &attestor.certificates {
            ("certificates", Ok(signer_of_certificates(it, base)), &it.rekor, &it.ctlog)
        } else if base.by_referrer
            && attestor.keyless.as_ref().is_some_and(|it| it.rekor.is_none() && it.roots.is_empty())
        {
            // Only an attestation without attestors has such an entry.
            ("keyless", Ok(Signer::Unsigned), &None, &None)
        } else if let Some(it) = &attestor.keyless {
            let identity = Identity::new([&it.subject, &it.subject_reg_exp, &it.issuer, &it.issuer_reg_exp]);
            let (roots, extensions) = (given(&it.roots), it.additional_extensions.clone());
            let signer =
                identity.map(|identity| Signer::Keyless { roots, identities: vec![identity], extensions });
            ("keyless", signer, &it.rekor, &it.ctlog)
        } else {
            return Err(Invalid::new("keys, certificates or keyless is required"));
        };
        terms.signer = signer.within(field)?;
        terms.logs = logs(rekor.clone().unwrap_or_default(), ctlog.clone().unwrap_or_default());
        // A keyless signature is worth nothing without the time that a log gives it.
        terms.logs.ignore_log |= base.logs.ignore_log && attestor.keyless.is_none();
        terms.logs.ignore_sct |= base.logs.ignore_sct && attestor.keyless.is_none();
        let template = compile_template(&terms.to_json()).map_err(|invalid| Invalid::new(invalid.message))?;
        let fixed = template.as_constant().map(|terms| Kind::Fixed(terms.to_string().into()));
        Ok(Self { path: format!("{path}.{field}"), kind: fixed.unwrap_or(Kind::Templated(template)) })
    }

    fn prove<'a>(
        &'a self,
        scope: &Scope<'a>,
        prove: &mut dyn FnMut(&'a str) -> Eval<'a, Proof<'a>>,
    ) -> Eval<'a, Proof<'a>> {
        match &self.kind {
            Kind::Fixed(terms) => prove(terms),
            Kind::Templated(terms) => prove(scope.rt.text(format_args!("{}", scope.render(terms)?))),
            Kind::Nested(set) => {
                let tally = set.tally(scope, "; ", prove)?;
                Ok(Proof { verified: tally.is_met().into(), ..Proof::refused(tally.reasons) })
            }
        }
    }
}

fn signer_of_keys(keys: &KeysAttestor) -> Result<Signer, Invalid> {
    match &keys.secret {
        _ if !keys.public_keys.is_empty() => Signer::keys(&keys.public_keys).within("publicKeys"),
        Some(secret) => Ok(Signer::Keys(format!("{SECRET_SCHEME}{}/{}", secret.namespace, secret.name))),
        None => Signer::keys(&keys.kms).within("kms"),
    }
}

/// In `verifyImages`, only Notary goes by referrers.
fn signer_of_certificates(written: &CertificateAttestor, base: &Terms) -> Signer {
    if !base.by_referrer {
        return Signer::Certificate { certificate: given(&written.cert), chain: given(&written.cert_chain) };
    }
    let time_stampers = written.ctlog.as_ref().and_then(|it| given(&it.tsa_cert_chain));
    Signer::Notary { authorities: format!("{}\n{}", written.cert, written.cert_chain), time_stampers }
}

fn logs(rekor: Rekor, ctlog: CtLog) -> Logs {
    Logs {
        ignore_log: rekor.ignore_tlog,
        ignore_sct: ctlog.ignore_sct,
        log_key: given(&rekor.pubkey),
        sct_key: given(&ctlog.pubkey),
        time_stampers: given(&ctlog.tsa_cert_chain),
        url: rekor.url,
    }
}
