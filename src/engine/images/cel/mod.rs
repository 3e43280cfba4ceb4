//! What an ImageValidatingPolicy has beyond a ValidatingPolicy.

mod attestor;
mod host;

use self::attestor::Attestor;
use self::host::{FUNCTIONS, ImageHost};
use super::image::{Image, concat, is_unchanged};
use super::required;
use crate::engine::cel::{Expressions, compile_as};
use crate::engine::image_terms::{LOGIN_ADVICE, Terms};
use crate::engine::variables::images::Found;
use crate::engine::{Body, Origin, Scope, Status, Verdict};
use crate::expr::cel::{Activation, Environment, Host, Program, Type, Val};
use crate::expr::{Eval, Fault, Runtime};
use crate::policy::cel::images::{self as written, Configurations, ImageChecks, ImageMatch};
use crate::policy::{CelVariable, Invalid, Locate};
use crate::text::Wildcard;
use crate::value::ArenaVec;

pub struct ImageLibrary {
    selectors: Box<[Selector]>,
    /// Has only `ref`.
    selector_environment: Environment,
    groups: Box<[(String, Program)]>,
    attestors: Box<[Attestor]>,
    attestations: Box<[Attestation]>,
    /// The [`Terms`] for resolving a tag.
    access: Box<str>,
    configurations: Configurations,
    pins: bool,
}

struct Attestation {
    name: String,
    /// The type of its predicate, or of its artifact.
    kind: String,
    is_referrer: bool,
}

enum Selector {
    Glob(Wildcard),
    Expression(Program),
}

/// An image that the policy is about.
#[derive(Clone, Copy)]
struct Listed<'a> {
    found: Found<'a>,
    /// `None` if it is malformed.
    image: Option<Image<'a>>,
    /// It is a container's, and new in this request.
    can_be_pinned: bool,
}

fn each<T, U>(
    field: &str,
    all: &[T],
    compile: impl Fn(&T) -> Result<U, Invalid>,
) -> Result<Box<[U]>, Invalid> {
    all.iter()
        .enumerate()
        .map(|(index, it)| compile(it).at_index(index))
        .collect::<Result<_, _>>()
        .within(field)
}

impl ImageLibrary {
    /// Call it before any expression is compiled.
    pub fn declare(environment: &mut Environment) -> Result<(), Invalid> {
        environment.declare_root("images", Type::map(Type::STRING, Type::list(Type::STRING)));
        environment.declare_root("attestors", Type::map(Type::STRING, Type::Dyn));
        environment.declare_root("attestations", Type::map(Type::STRING, Type::Dyn));
        FUNCTIONS
            .into_iter()
            .try_for_each(|signature| environment.declare_function(signature))
            .map_err(Invalid::new)
    }

    pub fn compile(written: &ImageChecks, pins: bool, environment: &Environment) -> Result<Self, Invalid> {
        let base = Terms::reaching(written.credentials.as_ref());
        let selector_environment = Environment::with_roots(&["ref"]);
        let selector = |it: &ImageMatch| match (it.glob.as_str(), it.expression.as_str()) {
            ("", "") => Err(Invalid::new("a glob or an expression is required")),
            (glob, "") => Ok(Selector::Glob(Wildcard::new(glob))),
            ("", source) => compile_as(&selector_environment, source, &Type::BOOL)
                .map(Selector::Expression)
                .within("expression"),
            _ => Err(Invalid::new("only one of glob and expression is allowed")),
        };
        let group = |it: &CelVariable| {
            let program = compile_as(environment, &it.expression, &Type::list(Type::STRING));
            Ok((it.name.clone(), program.within("expression")?))
        };
        let attestation =
            |it: &written::Attestation| match (it.intoto.name.as_str(), it.referrer.name.as_str()) {
                (kind, "") | ("", kind) if !kind.is_empty() => Ok(Attestation {
                    name: it.name.clone(),
                    kind: kind.into(),
                    is_referrer: it.intoto.name.is_empty(),
                }),
                _ => Err(Invalid::new("exactly one of intoto.type and referrer.type is required")),
            };
        Ok(Self {
            attestors: each("attestors", &written.attestors, |it| Attestor::compile(it, &base, environment))?,
            attestations: each("attestations", &written.attestations, attestation)?,
            selectors: each("matchImageReferences", &written.match_image_references, selector)?,
            selector_environment,
            groups: each("images", &written.images, group)?,
            access: base.text(),
            configurations: written.validation_configurations,
            pins,
        })
    }

    /// Pins each container's image. One that cannot be resolved is left for the validating stage.
    pub fn pin<'a>(&'a self, plain: &Activation<'a, '_>, scope: &Scope<'a>) -> Eval<'a, Verdict<'a>> {
        let (rt, mut object) = (scope.rt, scope.subject.object);
        for listed in self.list(plain, scope)?.iter().filter(|it| it.can_be_pinned) {
            if let Some(image) = listed.image.filter(|image| image.digest.is_none())
                && let Ok(resolved) = image.resolved(&self.access, scope)?
            {
                object = resolved.pinned(&listed.found, object, rt)?;
            }
        }
        Ok(Verdict::patched(object, ""))
    }

    /// Runs `validate` with the images and the functions at hand, then checks `validationConfigurations`.
    pub fn judge<'a>(
        &'a self,
        expressions: &'a Expressions,
        roots: &dyn Host<'a>,
        scope: &Scope<'a>,
        validate: impl FnOnce(&Activation<'a, '_>) -> Eval<'a, Verdict<'a>>,
    ) -> Eval<'a, Verdict<'a>> {
        let (rt, plain) = (scope.rt, &expressions.activate(roots, scope.rt));
        let images = self.list(plain, scope)?;
        let host = self.host(roots, plain, images, scope);
        let verdict = validate(&expressions.activate(&host, rt))?;
        if verdict.status == Status::Fail && host.refusal.get().contains(LOGIN_ADVICE) {
            // The policy's own message would send the user looking for a signature.
            return Ok(Verdict {
                message: concat(&[verdict.message, ": ", host.refusal.get()], rt),
                ..verdict
            });
        }
        if verdict.status != Status::Pass || scope.subject.request.object.is_null() {
            return Ok(verdict);
        }
        let Configurations { mutate_digest, verify_digest, required } = self.configurations;
        let pinned_here = self.pins && scope.subject.request.origin == Origin::Admission;
        for listed in images {
            let written = listed.found.written;
            let needs_digest = mutate_digest == Some(false) || (pinned_here && listed.can_be_pinned);
            if needs_digest
                && verify_digest != Some(false)
                && listed.image.is_none_or(|it| it.digest.is_none())
            {
                // If the registry is the reason, the failure policy decides.
                listed
                    .image
                    .filter(|_| pinned_here)
                    .map(|it| it.resolved(&self.access, scope))
                    .transpose()?;
                return Ok(Verdict::fail(concat(&["missing digest for ", written], rt)));
            }
            let by_another = |body: &'a Body, other: &Scope<'a>| match body {
                Body::Cel(body) if !std::ptr::eq(other.rule, scope.rule) => body.vouches_for(written, other),
                _ => Ok(false),
            };
            if required != Some(false)
                && !host.has_verified(written)
                && !required::any_rule(scope, by_another)?
            {
                let why = " is not verified: no policy has found a signature or an attestation of it";
                return Ok(Verdict::fail(concat(&["image ", written, why], rt)));
            }
        }
        Ok(verdict)
    }

    /// Whether `validate` verifies `image` on its way.
    pub fn verifies<'a>(
        &'a self,
        image: &str,
        expressions: &'a Expressions,
        roots: &dyn Host<'a>,
        scope: &Scope<'a>,
        validate: impl FnOnce(&Activation<'a, '_>) -> Eval<'a, ()>,
    ) -> Eval<'a, bool> {
        if self.attestors.is_empty() {
            return Ok(false);
        }
        let plain = &expressions.activate(roots, scope.rt);
        let host = self.host(roots, plain, self.list(plain, scope)?, scope);
        // An error is that policy's own to report.
        validate(&expressions.activate(&host, scope.rt)).or_else(|fault| fault.recoverable().map(drop))?;
        Ok(host.has_verified(image))
    }

    fn host<'a, 'h>(
        &'a self,
        roots: &'h dyn Host<'a>,
        plain: &'h Activation<'a, 'h>,
        images: &'a [Listed<'a>],
        scope: &'h Scope<'a>,
    ) -> ImageHost<'a, 'h> {
        let verified = ArenaVec::new_in(scope.rt.arena()).into();
        ImageHost { library: self, scope, roots, plain, images, verified, refusal: Default::default() }
    }

    fn list<'a>(&'a self, plain: &Activation<'a, '_>, scope: &Scope<'a>) -> Eval<'a, &'a [Listed<'a>]> {
        let (rt, request, extractors) = (scope.rt, scope.subject.request, &scope.rule.extractors);
        let (before, mut listed) = (extractors.find(request.old_object, rt)?, ArenaVec::new_in(rt.arena()));
        let mut add = |found: Found<'a>, can_be_pinned| -> Eval<'a, ()> {
            let image = Image::parse(found.written, rt).ok();
            if self.selects(found.written, image, rt)? {
                listed.push(Listed { found, image, can_be_pinned });
            }
            Ok(())
        };
        if !request.object.is_null() {
            for found in extractors.find(scope.subject.object, rt)? {
                add(*found, !is_unchanged(found, before))?;
            }
        }
        for (group, program) in &self.groups {
            let malformed = Fault::Error("an expression under `images` gave no list of texts");
            for item in plain.evaluate(program)?.as_list().ok_or(malformed)?.iter() {
                add(Found { group, key: "", pointer: "", written: item.as_str().ok_or(malformed)? }, false)?;
            }
        }
        Ok(listed.into_bump_slice())
    }

    /// By any of its names, so that neither pinning nor a short name takes an image out of the policy's sight.
    fn selects<'a>(&'a self, written: &'a str, image: Option<Image<'a>>, rt: &Runtime<'a>) -> Eval<'a, bool> {
        let names = [Some(written), image.map(|it| it.name), image.and_then(|it| it.name_by_tag(rt))];
        for selector in &self.selectors {
            for name in names.into_iter().flatten() {
                let matches = match selector {
                    Selector::Glob(glob) => glob.matches(name),
                    Selector::Expression(program) => {
                        Activation::new(&self.selector_environment, &[("ref", Val::String(name))], rt)
                            .holds(program)?
                    }
                };
                if matches {
                    return Ok(true);
                }
            }
        }
        Ok(self.selectors.is_empty())
    }
}
