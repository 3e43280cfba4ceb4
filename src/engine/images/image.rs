//! One image of an object: its full name, its digest, and pinning it to that.

use crate::engine::Scope;
use crate::engine::variables::images::Found;
use crate::expr::{Eval, Question, Runtime};
use crate::text::{ImageRef, Wildcard};
use crate::value::patch::{self, Dialect};
use crate::value::{ArenaString, Value};

/// A verdict on an image, where an error would be the failure policy's to decide.
pub(super) type Held<'a, T = ()> = Result<T, &'a str>;

#[derive(Clone, Copy)]
pub(super) struct Image<'a> {
    /// What policies match and messages say: the repository with its digest, or else with its tag.
    pub name: &'a str,
    repository: &'a str,
    /// The registry that `repository` leaves unsaid, if any.
    implied: &'a str,
    tag: Option<&'a str>,
    pub digest: Option<&'a str>,
}

impl<'a> Image<'a> {
    pub fn parse(written: &'a str, rt: &Runtime<'a>) -> Held<'a, Self> {
        let parsed = ImageRef::parse(written);
        let ImageRef { registry, path, tag, digest } =
            parsed.map_err(|error| rt.text(format_args!("invalid image {written:?}: {error}")))?;
        let (repository, implied) = match registry.or(rt.registry().mutate.then_some(rt.registry().default)) {
            Some(registry) => (concat(&[registry, "/", path], rt), ""),
            None => (path, concat(&[rt.registry().default, "/"], rt)),
        };
        let name = match digest {
            Some(digest) => concat(&[repository, "@", digest], rt),
            None => concat(&[repository, ":", tag.unwrap_or("latest")], rt),
        };
        Ok(Self { name, repository, implied, tag, digest })
    }

    /// The name that it had before it was pinned, so that a pattern on tags holds for it afterwards too.
    pub fn name_by_tag(&self, rt: &Runtime<'a>) -> Option<&'a str> {
        self.digest.and(self.tag).map(|tag| concat(&[self.repository, ":", tag], rt))
    }

    pub fn is_among(&self, patterns: &[Wildcard], rt: &Runtime<'a>) -> bool {
        let matches = |name: &str| patterns.iter().any(|pattern| pattern.matches(name));
        matches(self.name) || self.name_by_tag(rt).is_some_and(matches)
    }

    /// The image by the digest that it names, or that its tag stands for now.
    pub fn resolved(self, terms: &str, scope: &Scope<'a>) -> Eval<'a, Held<'a, Self>> {
        if self.digest.is_some() {
            return Ok(Ok(self));
        }
        let rt = scope.rt;
        let answer = rt.fetch(&scope.image_query(Question::Digest, self.address(rt), "", terms))?;
        let Some(digest) = answer.field("digest").as_str() else {
            return Ok(Err(answer.field("refusal").text()));
        };
        let (name, tag) = (concat(&[self.repository, "@", digest], rt), self.tag.or(Some("latest")));
        Ok(Ok(Self { name, tag, digest: Some(digest), ..self }))
    }

    /// The name with its registry.
    pub fn address(&self, rt: &Runtime<'a>) -> &'a str {
        if self.implied.is_empty() { self.name } else { concat(&[self.implied, self.name], rt) }
    }

    /// `object` with this image, tag and digest, in the place where `found` is.
    pub fn pinned(&self, found: &Found<'a>, object: Value<'a>, rt: &Runtime<'a>) -> Eval<'a> {
        let (Some(by_tag), Some(digest)) = (self.name_by_tag(rt), self.digest) else { return Ok(object) };
        let value = concat(&[by_tag, "@", digest], rt);
        let members = [("op", "replace".into()), ("path", found.pointer.into()), ("value", value.into())];
        let operations = Value::Array(rt.arena().alloc([Value::object(&members, rt.arena())]));
        patch::apply(object, operations, Dialect::Strict, rt.arena())
            .map_err(|error| rt.error(format_args!("{error}")))
    }
}

/// Whether an UPDATE leaves this image as it was. Such an image is running already, and pinning would restart it.
pub(super) fn is_unchanged(found: &Found<'_>, before: &[Found<'_>]) -> bool {
    before.iter().any(|old| old.written == found.written && old.pointer == found.pointer)
}

pub(super) fn concat<'a>(parts: &[&str], rt: &Runtime<'a>) -> &'a str {
    let mut text = ArenaString::with_capacity_in(parts.iter().map(|part| part.len()).sum(), rt.arena());
    parts.iter().for_each(|part| text.push_str(part));
    text.into_bump_str()
}
