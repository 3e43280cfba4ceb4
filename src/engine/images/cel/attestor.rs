//! The attestors of an ImageValidatingPolicy.

use crate::engine::cel::compile_as;
use crate::engine::image_terms::{Identity, Logs, Root, Signer, Terms, Tuf, given};
use crate::expr::cel::{Activation, Environment, Program, Type};
use crate::expr::{Eval, Runtime};
use crate::policy::cel::images::{self as written, Cosign, Keyless, Notary};
use crate::policy::{Invalid, Locate};

pub(super) struct Attestor {
    pub name: String,
    terms: Terms,
    /// `terms` as JSON.
    text: Box<str>,
    expressions: Box<[(Field, Program)]>,
}

/// What an expression can give.
#[derive(Clone, Copy)]
enum Field {
    Key,
    Certificate,
    Chain,
    /// That of the identity with this index.
    Subject(usize),
    TrustedRoot,
    Authorities,
    TimeStampers,
}

impl Attestor {
    pub fn compile(
        written: &written::Attestor,
        base: &Terms,
        environment: &Environment,
    ) -> Result<Self, Invalid> {
        let (terms, sources, tool) = match (&written.cosign, &written.notary) {
            (Some(cosign), None) => (cosign_terms(cosign, base), cosign_sources(cosign), "cosign"),
            (None, Some(notary)) => (notary_terms(notary, base), notary_sources(notary), "notary"),
            _ => return Err(Invalid::new("exactly one of cosign and notary is required")),
        };
        let expressions =
            sources.into_iter().filter(|(.., source)| !source.is_empty()).map(|(field, place, source)| {
                Ok((field, compile_as(environment, source, &Type::STRING).within(place)?))
            });
        let (terms, expressions) =
            (terms.within(tool)?, expressions.collect::<Result<_, Invalid>>().within(tool)?);
        Ok(Self { name: written.name.clone(), text: terms.text(), terms, expressions })
    }

    /// The [`Terms`] for a signature, or with `by_referrer` for an artifact that is attached to the image.
    pub fn terms<'a>(
        &'a self,
        by_referrer: bool,
        activation: &Activation<'a, '_>,
        rt: &Runtime<'a>,
    ) -> Eval<'a, &'a str> {
        if self.expressions.is_empty() && !by_referrer {
            return Ok(&self.text);
        }
        let mut terms = Terms { by_referrer, ..self.terms.clone() };
        for (field, program) in &self.expressions {
            field.set(&mut terms, activation.evaluate(program)?.as_str().unwrap_or_default().to_owned());
        }
        Ok(rt.arena().alloc_str(&terms.text()))
    }
}

impl Field {
    fn set(self, terms: &mut Terms, text: String) {
        match (self, &mut terms.signer) {
            (Self::TrustedRoot, _) => terms.root = Root::Given(text),
            (Self::Key, Signer::Keys(it)) | (Self::Authorities, Signer::Notary { authorities: it, .. }) => {
                *it = text
            }
            (Self::Certificate, Signer::Certificate { certificate: it, .. })
            | (Self::Chain, Signer::Certificate { chain: it, .. })
            | (Self::TimeStampers, Signer::Notary { time_stampers: it, .. }) => *it = Some(text),
            (Self::Subject(index), Signer::Keyless { identities, .. }) => {
                if let Some(identity) = identities.get_mut(index) {
                    identity.subject_regex = Some(text);
                }
            }
            // The sources are taken from the same part of the policy as the signer.
            _ => {}
        }
    }
}

/// An expression, with what it gives and the field that holds it.
type Source<'w> = (Field, &'static str, &'w str);

fn notary_sources(notary: &Notary) -> Vec<Source<'_>> {
    vec![
        (Field::Authorities, "certs", &notary.certs.expression),
        (Field::TimeStampers, "tsaCerts", &notary.tsa_certs.expression),
    ]
}

fn cosign_sources(cosign: &Cosign) -> Vec<Source<'_>> {
    let mut sources = vec![(Field::TrustedRoot, "trustedRoot", cosign.trusted_root.expression.as_str())];
    sources.extend(cosign.key.iter().map(|key| (Field::Key, "key", key.expression.as_str())));
    if let Some(it) = &cosign.certificate {
        sources.push((Field::Certificate, "certificate", &it.cert.expression));
        sources.push((Field::Chain, "certificate", &it.cert_chain.expression));
    }
    let identities = cosign.keyless.iter().flat_map(|keyless| &keyless.identities).enumerate();
    sources.extend(
        identities.map(|(index, it)| (Field::Subject(index), "keyless", it.subject_expression.as_str())),
    );
    sources
}

fn notary_terms(notary: &Notary, base: &Terms) -> Result<Terms, Invalid> {
    if notary.certs.value.is_empty() && notary.certs.expression.is_empty() {
        return Err(Invalid::new("a value or an expression is required").within("certs"));
    }
    let signer = Signer::Notary {
        authorities: notary.certs.value.clone(),
        time_stampers: given(&notary.tsa_certs.value),
    };
    Ok(Terms { signer, ..base.clone() })
}

fn cosign_terms(cosign: &Cosign, base: &Terms) -> Result<Terms, Invalid> {
    let Cosign { ctlog, source, .. } = cosign;
    if !source.tag_prefix.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte)) {
        return Err(Invalid::new("a tag may hold only letters, digits and _.-")
            .within("tagPrefix")
            .within("source"));
    }
    let mut terms = Terms {
        signer: signer(cosign)?,
        logs: Logs {
            ignore_log: ctlog.insecure_ignore_tlog,
            ignore_sct: ctlog.insecure_ignore_sct,
            url: ctlog.url.clone(),
            log_key: given(&ctlog.rekor_pub_key),
            sct_key: given(&ctlog.ct_log_pub_key),
            time_stampers: given(&ctlog.tsa_cert_chain),
        },
        root: root(cosign),
        repository: source.repository.clone(),
        tag_prefix: source.tag_prefix.clone(),
        annotations: cosign.annotations.clone(),
        enough: Some(1),
        ..base.clone()
    };
    terms.access.secrets.extend(source.pull_secrets.iter().map(|secret| secret.name.clone()));
    terms
        .hashing(cosign.key.as_ref().map_or("", |key| &key.hash_algorithm))
        .within("hashAlgorithm")
        .within("key")
}

fn root(cosign: &Cosign) -> Root {
    let of_tuf = |it: &written::Tuf| {
        Root::Tuf(Tuf {
            mirror: it.mirror.clone(),
            root_path: it.root.path.clone(),
            root_data: it.root.data.clone(),
        })
    };
    given(&cosign.trusted_root.value).map(Root::Given).or(cosign.tuf.as_ref().map(of_tuf)).unwrap_or_default()
}

fn signer(cosign: &Cosign) -> Result<Signer, Invalid> {
    match (&cosign.key, &cosign.certificate, &cosign.keyless) {
        (Some(key), None, None) if key.data.is_empty() => Signer::keys(&key.kms).within("kms").within("key"),
        (Some(key), None, None) => Signer::keys(&key.data).within("data").within("key"),
        (None, Some(it), None) => {
            Ok(Signer::Certificate { certificate: given(&it.cert.value), chain: given(&it.cert_chain.value) })
        }
        (None, None, Some(keyless)) => keyless_signer(keyless).within("keyless"),
        _ => Err(Invalid::new("exactly one of key, certificate and keyless is required")),
    }
}

fn keyless_signer(keyless: &Keyless) -> Result<Signer, Invalid> {
    if keyless.identities.is_empty() {
        return Err(Invalid::new("an identity is required"));
    }
    let identity = |it: &written::Identity| {
        if !it.subject_expression.is_empty() && !it.subject_reg_exp.is_empty() {
            return Err(Invalid::new("only one of subjectExpression and subjectRegExp is allowed"));
        }
        Identity::new([&it.subject, &it.subject_reg_exp, &it.issuer, &it.issuer_reg_exp])
    };
    let identities = keyless.identities.iter().enumerate().map(|(index, it)| identity(it).at_index(index));
    Ok(Signer::Keyless {
        roots: given(&keyless.roots),
        identities: identities.collect::<Result<_, _>>().within("identities")?,
        extensions: keyless.additional_extensions.clone(),
    })
}
