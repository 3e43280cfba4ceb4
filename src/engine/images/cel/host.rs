//! The roots and functions that the validations of an ImageValidatingPolicy have.

use std::cell::{Cell, RefCell};

use super::{Attestation, ImageLibrary, Listed};
use crate::engine::Scope;
use crate::engine::image_terms::Proof;
use crate::engine::images::image::Image;
use crate::engine::variables::images::CONTAINER_LISTS;
use crate::expr::cel::{Activation, Host, Val};
use crate::expr::{Eval, Fault, Question, Runtime};
use crate::value::{ArenaVec, Value};

pub(super) const FUNCTIONS: [&str; 4] = [
    "verifyImageSignatures(string, list): int",
    "verifyAttestationSignatures(string, dyn, list): int",
    "extractPayload(string, dyn): dyn",
    "getImageData(string): dyn",
];

pub(super) struct ImageHost<'a, 'h> {
    pub library: &'a ImageLibrary,
    pub scope: &'h Scope<'a>,
    pub roots: &'h dyn Host<'a>,
    /// Without these functions, so that an attestor's expression cannot call for its own attestor.
    pub plain: &'h Activation<'a, 'h>,
    pub images: &'a [Listed<'a>],
    pub verified: RefCell<ArenaVec<'a, Verified<'a>>>,
    /// Why the last attestor that did not count was refused.
    pub refusal: Cell<&'a str>,
}

pub(super) struct Verified<'a> {
    image: &'a str,
    /// The attestation's name, or `None` for a signature.
    attestation: Option<&'a str>,
    statement: Value<'a>,
}

impl<'a> Host<'a> for ImageHost<'a, '_> {
    fn root(&self, name: &str, rt: &Runtime<'a>) -> Eval<'a, Val<'a>> {
        let (library, mut members) = (self.library, ArenaVec::new_in(rt.arena()));
        let itself = |name: &'a String| (name.as_str(), Value::String(name));
        match name {
            "attestors" => members.extend(library.attestors.iter().map(|it| itself(&it.name))),
            "attestations" => members.extend(library.attestations.iter().map(|it| itself(&it.name))),
            "images" => {
                let own = library.groups.iter().map(|(name, _)| name.as_str());
                for group in own.filter(|name| !CONTAINER_LISTS.contains(name)).chain(CONTAINER_LISTS) {
                    let images = self.images.iter().filter(|it| it.found.group == group);
                    let images = ArenaVec::from_iter_in(images.map(|it| it.found.written.into()), rt.arena());
                    members.push((group, Value::Array(images.into_bump_slice())));
                }
            }
            _ => return self.roots.root(name, rt),
        }
        Ok(Value::Object(members.into()).into())
    }

    fn call(&self, function: &str, arguments: &[Val<'a>], rt: &Runtime<'a>) -> Eval<'a, Val<'a>> {
        let image = arguments.first().and_then(|image| image.as_str()).unwrap_or_default();
        match (function, arguments) {
            ("verifyImageSignatures", &[_, attestors]) => self.count(image, None, attestors),
            ("verifyAttestationSignatures", &[_, attestation, attestors]) => {
                self.count(image, Some(self.attestation(attestation)?), attestors)
            }
            ("extractPayload", &[_, attestation]) => {
                let (wanted, verified) = (self.attestation(attestation)?, self.verified.borrow());
                let found =
                    verified.iter().find(|it| it.image == image && it.attestation == Some(&wanted.name));
                let found = found
                    .ok_or(Fault::Error("an attestation must be verified before its payload is read"))?;
                Ok(if wanted.is_referrer { found.statement.field("predicate") } else { found.statement }
                    .into())
            }
            _ => rt
                .fetch(&self.scope.image_query(Question::Metadata, image, "", &self.library.access))
                .map(Val::from),
        }
    }
}

impl<'a> ImageHost<'a, '_> {
    fn attestation(&self, named: Val<'a>) -> Eval<'a, &'a Attestation> {
        let found = self.library.attestations.iter().find(|it| Some(it.name.as_str()) == named.as_str());
        found.ok_or(Fault::Error("expected a member of `attestations`"))
    }

    /// How many of the attestors have signed the image, or the attestation.
    fn count(
        &self,
        written: &'a str,
        attestation: Option<&'a Attestation>,
        attestors: Val<'a>,
    ) -> Eval<'a, Val<'a>> {
        let (scope, rt, mut count) = (self.scope, self.scope.rt, 0);
        let Ok(image) = Image::parse(written, rt) else { return Ok(Val::Int(0)) };
        let resolved = image.resolved(&self.library.access, scope)?.inspect_err(|why| self.refusal.set(why));
        let Ok(image) = resolved else { return Ok(Val::Int(0)) };
        let (question, detail) =
            attestation.map_or((Question::Signature, ""), |it| (Question::Attestation, &it.kind));
        for named in attestors.as_list().into_iter().flat_map(|list| list.iter()) {
            let attestor = self.library.attestors.iter().find(|it| Some(it.name.as_str()) == named.as_str());
            let attestor = attestor.ok_or(Fault::Error("expected members of `attestors`"))?;
            let terms = attestor.terms(attestation.is_some_and(|it| it.is_referrer), self.plain, rt)?;
            let proof = Proof::ask(&scope.image_query(question, image.address(rt), detail, terms), rt)?;
            if proof.verified > 0 {
                let (attestation, statement) = (
                    attestation.map(|it| it.name.as_str()),
                    proof.statements.first().copied().unwrap_or_default(),
                );
                self.verified.borrow_mut().push(Verified { image: written, attestation, statement });
                count += 1;
            } else {
                self.refusal.set(proof.refusal);
            }
        }
        Ok(Val::Int(count))
    }

    pub fn has_verified(&self, image: &str) -> bool {
        self.verified.borrow().iter().any(|it| it.image == image)
    }
}
