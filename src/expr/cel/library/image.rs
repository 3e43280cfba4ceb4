//! Kyverno's image references and image metadata.

use std::ops::RangeInclusive;

use super::Body::{Impure, Pure, Quick};
use super::{Answer, Arguments, Function, Opaque};
use crate::expr::cel::Val;
use crate::expr::{Eval, Query, Question};

pub const FUNCTIONS: &[Function] = &[
    ("image(string): Image", Pure(make)),
    ("parseImageReference(string): Image", Pure(make)),
    ("isImage(string): bool", Pure(|call| Ok(Val::Bool(parse(call.text(0)).is_some())))),
    ("Image::registry(): string", Quick(|call| Ok(Val::String(image(call)?.registry)))),
    ("Image::repository(): string", Quick(|call| Ok(Val::String(image(call)?.repository)))),
    ("Image::tag(): string", Quick(|call| Ok(Val::String(image(call)?.tag)))),
    ("Image::digest(): string", Quick(|call| Ok(Val::String(image(call)?.digest.unwrap_or_default())))),
    (
        "Image::identifier(): string",
        Quick(|call| image(call).map(|image| Val::String(image.digest.unwrap_or(image.tag)))),
    ),
    ("Image::containsDigest(): bool", Quick(|call| Ok(Val::Bool(image(call)?.digest.is_some())))),
    ("image.GetMetadata(string): dyn", Impure(metadata)),
];

const DOCKER_HUB: &str = "index.docker.io";

/// A reference completed as Docker's client completes it, whatever the default registry is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Image<'a> {
    registry: &'a str,
    repository: &'a str,
    /// Empty where a digest overrules it.
    tag: &'a str,
    digest: Option<&'a str>,
}

/// Kyverno reads references here by laxer rules than those of [`crate::text::ImageRef`].
fn parse(text: &str) -> Option<Image<'_>> {
    let (rest, digest) = text.split_once('@').map_or((text, None), |(rest, digest)| (rest, Some(digest)));
    let (rest, tag) = rest.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((rest, "latest"));
    let (registry, repository) =
        rest.split_once('/').filter(|(first, _)| first.contains(['.', ':'])).unwrap_or((DOCKER_HUB, rest));
    let is_digest = |digest: &str| {
        digest.strip_prefix("sha256:").is_some_and(|hex| {
            hex.len() == 64 && hex.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
        })
    };
    let is_valid = digest.is_none_or(is_digest)
        && is_spelt(tag, 1..=128, "_-.")
        && is_spelt(registry, 1..=255, "_-.:[]")
        && is_spelt(repository, 2..=255, "_-./")
        && !repository.contains(|letter: char| letter.is_ascii_uppercase());
    let registry = if registry == "docker.io" { DOCKER_HUB } else { registry };
    is_valid.then_some(Image { registry, repository, tag: if digest.is_some() { "" } else { tag }, digest })
}

fn is_spelt(text: &str, length: RangeInclusive<usize>, signs: &str) -> bool {
    length.contains(&text.len())
        && text.chars().all(|letter| letter.is_ascii_alphanumeric() || signs.contains(letter))
}

fn make<'a>(call: &Arguments<'a, '_>) -> Answer<'a> {
    let Some(mut image) = parse(call.text(0)) else {
        return call.fail(format_args!("could not parse reference: {}", call.text(0)));
    };
    if image.registry == DOCKER_HUB && !image.repository.contains('/') {
        image.repository = call.runtime.text(format_args!("library/{}", image.repository));
    }
    call.wrap(Opaque::Image(image))
}

fn image<'a>(call: &Arguments<'a, '_>) -> Eval<'a, Image<'a>> {
    call.opaque(0, |opaque| if let Opaque::Image(image) = opaque { Some(image) } else { None })
}

fn metadata<'a>(call: &Arguments<'a, '_>) -> Answer<'a> {
    let (reference, policy_namespace) = (call.text(0), call.runtime.policy_namespace().unwrap_or_default());
    let query = Query::Image {
        question: Question::Metadata,
        reference,
        detail: "",
        terms: "",
        policy_namespace,
        pull_secrets: "",
    };
    call.runtime.fetch(&query).map(Val::from)
}
