//! PolicyException: requests that named rules let pass.

mod index;
mod keys;

use std::sync::atomic::{AtomicBool, Ordering};

use jiff::Timestamp;
use serde_json::Value as Json;

pub(super) use self::index::{Candidates, Exceptions};
use self::keys::Keys;
use super::cel::CelException;
use super::conditions::{Conditions, Purpose};
use super::matching::Matcher;
use super::roles::mentions_roles;
use super::validate::pod_security::Exclusion;
use super::{CompiledPolicy, Family, Origin, Rule, Scope, Settings};
use crate::expr::{Eval, Fault, Note, Requirement};
use crate::policy::classic::{ExceptedRules, PolicyException};
use crate::policy::{Invalid, Locate, Metadata, cel};
use crate::text::{ttl, wildcard};
use crate::value::ArenaVec;

pub struct CompiledException {
    pub metadata: Metadata,
    /// `NAMESPACE/NAME`, or `NAME` where it has no namespace.
    pub key: String,
    /// If any, only these controls of a `podSecurity` rule are excepted.
    pub pod_security: Vec<Exclusion>,
    /// When it stops counting.
    pub expiry: Option<Timestamp>,
    /// Set whenever it applies. Results do not show that of an exception for a part of a rule.
    pub was_used: AtomicBool,
    terms: Terms,
    /// What a request must have for it to apply.
    keys: Option<Keys>,
}

/// Which rules it names, and for which requests.
enum Terms {
    Classic {
        rules: Vec<ExceptedRules>,
        matcher: Matcher,
        conditions: Conditions,
        background: bool,
        reads_roles: bool,
    },
    Cel(CelException),
}

impl CompiledException {
    pub(super) fn classic(exception: &PolicyException, json: &Json) -> Result<Self, Invalid> {
        let spec = &exception.spec;
        let matcher = Matcher::exception(&spec.match_resources);
        let conditions = Conditions::compile(spec.conditions.as_ref(), Purpose::Permission);
        let conditions = conditions.within("conditions").within("spec")?;
        Ok(Self {
            keys: Keys::of(&Requirement::All(vec![matcher.requirement(), conditions.requirement()])),
            metadata: exception.metadata.clone(),
            key: exception.metadata.key(),
            pod_security: Exclusion::compile_all(&spec.pod_security).within("podSecurity").within("spec")?,
            expiry: end_of_ttl(&exception.metadata)?,
            was_used: AtomicBool::new(false),
            terms: Terms::Classic {
                rules: spec.exceptions.clone(),
                matcher,
                conditions,
                background: spec.background(),
                reads_roles: json.pointer("/spec/conditions").is_some_and(mentions_roles),
            },
        })
    }

    pub(super) fn of_cel(exception: &cel::PolicyException) -> Result<Self, Invalid> {
        let compiled = CelException::compile(exception)?;
        Ok(Self {
            keys: Keys::of(&compiled.conditions.requirement()),
            metadata: exception.metadata.clone(),
            key: exception.metadata.key(),
            pod_security: Vec::new(),
            expiry: exception.expires_at()?.into_iter().chain(end_of_ttl(&exception.metadata)?).min(),
            was_used: AtomicBool::new(false),
            terms: Terms::Cel(compiled),
        })
    }

    pub(super) fn cel(&self) -> Option<&CelException> {
        if let Terms::Cel(exception) = &self.terms { Some(exception) } else { None }
    }

    fn policy_keys(&self) -> Vec<&str> {
        match &self.terms {
            Terms::Classic { rules, .. } => {
                rules.iter().map(|excepted| excepted.policy_name.as_str()).collect()
            }
            Terms::Cel(exception) => exception.policies.iter().map(|named| named.name.as_str()).collect(),
        }
    }

    pub(super) fn names(&self, policy: &CompiledPolicy, rule: &Rule) -> bool {
        match &self.terms {
            Terms::Classic { rules, .. } => {
                let for_policy = rules.iter().filter(|excepted| excepted.policy_name == policy.key);
                let mut names = for_policy.flat_map(|excepted| &excepted.rule_names);
                policy.family == Family::Classic && names.any(|name| wildcard::matches(name, &rule.name))
            }
            Terms::Cel(exception) => policy.family == Family::Cel && exception.names(policy, rule),
        }
    }

    fn note<'a>(&'a self, applies: bool, scope: &Scope<'a>) -> Note {
        if self.has_expired() {
            return Note::Exception {
                key: self.key.clone(),
                applies,
                unmatched: Some("expiresAt or TTL label, which has run out"),
            };
        }
        let miss = match &self.terms {
            Terms::Classic { matcher, .. } => matcher.miss(scope.subject, scope.rt).ok().flatten(),
            Terms::Cel(_) => None,
        };
        Note::Exception { key: self.key.clone(), applies, unmatched: miss.map(|miss| miss.field()) }
    }

    fn has_expired(&self) -> bool {
        self.expiry.is_some_and(|expiry| expiry <= Timestamp::now())
    }

    /// The namespace that a tenant's exception is confined to.
    fn tenant_namespace(&self, settings: &Settings) -> Option<&str> {
        let trusted = settings.trusted_exceptions.as_deref()?;
        Some(self.metadata.namespace.as_str()).filter(|&own| own != trusted)
    }

    fn confinement(&self, scope: &Scope<'_>) -> Option<&str> {
        self.tenant_namespace(scope.subject.snapshot?.settings())
    }

    /// A tenant's expressions read nothing outside their own namespace. They run on the tenants' share of the
    /// budget, and it is their own error if that runs out.
    pub(super) fn confined<'a, T>(
        &'a self,
        scope: &Scope<'a>,
        evaluate: impl FnOnce() -> Eval<'a, T>,
    ) -> Eval<'a, T> {
        let Some(tenant_namespace) = self.confinement(scope) else { return evaluate() };
        let (rt, outer) = (scope.rt, scope.rt.policy_namespace());
        rt.confine(Some(tenant_namespace));
        let result = rt.as_tenant(|| {
            evaluate().or_else(|fault| {
                rt.carry_on_after_fault(fault)?;
                Err(Fault::Error(rt.describe(fault)))
            })
        });
        rt.confine(outer);
        result
    }

    /// An exception that cannot be evaluated excepts nothing.
    fn applies<'a>(&'a self, scope: &Scope<'a>) -> Eval<'a, bool> {
        let applies = match &self.terms {
            _ if self.has_expired() => Ok(false),
            Terms::Classic { background: false, .. }
                if scope.subject.request.origin == Origin::Background =>
            {
                Ok(false)
            }
            Terms::Classic { matcher, conditions, reads_roles, .. } => matcher
                .miss(scope.subject, scope.rt)
                .and_then(|miss| Ok(miss.is_none() && conditions.hold(&scope.with_roles(*reads_roles))?)),
            Terms::Cel(exception) => {
                exception.conditions.unmet(scope.subject, scope.rt).map(|it| it.is_none())
            }
        };
        Ok(applies.or_else(|fault| fault.recoverable().map(|_| false))?)
    }
}

/// An exception in a file may lack a `creationTimestamp`, and then counts as created now.
fn end_of_ttl(metadata: &Metadata) -> Result<Option<Timestamp>, Invalid> {
    let created = metadata.creation_timestamp.parse().unwrap_or_else(|_| Timestamp::now());
    let expiry = metadata.labels.get(ttl::LABEL).map(|text| ttl::expiry(text, Some(created)));
    expiry.transpose().map_err(Invalid::new).within(ttl::LABEL).within("labels").within("metadata")
}

/// Those of a rule's exceptions that apply to the request.
#[inline]
pub(super) fn applying<'a>(
    exceptions: &[&'a CompiledException],
    scope: &Scope<'a>,
) -> Eval<'a, &'a [&'a CompiledException]> {
    let mut applying = ArenaVec::new_in(scope.rt.arena());
    for &exception in exceptions {
        let applies = match exception.confinement(scope) {
            None => exception.applies(scope)?,
            Some(tenant_namespace) if tenant_namespace == scope.subject.request.object_namespace() => {
                // A tenant's conditions may not read the rule's context.
                let bare = Scope::new(scope.rt, scope.subject, scope.policy, scope.rule);
                let applies = exception.confined(scope, || exception.applies(&bare));
                applies.or_else(|fault| fault.recoverable().map(|_| false))?
            }
            Some(_) => continue,
        };
        scope.rt.spend(1)?;
        scope.rt.note(|| exception.note(applies, scope));
        if applies {
            // Reading first keeps the cores from fighting over the flag.
            if !exception.was_used.load(Ordering::Relaxed) {
                exception.was_used.store(true, Ordering::Relaxed);
            }
            applying.push(exception);
        }
    }
    Ok(applying.into_bump_slice())
}

#[cfg(test)]
mod tests;
