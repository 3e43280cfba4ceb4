//! PolicyException: requests that named rules let pass.

use std::fmt::Write;
use std::sync::Arc;

use super::conditions::Conditions;
use super::matching::Matcher;
use super::validate::pod_security::Exclusion;
use super::{CompiledPolicy, Origin, Rule, Scope, Verdict};
use crate::expr::{Eval, Runtime};
use crate::policy::classic::{ExceptedRules, PolicyException};
use crate::policy::{Invalid, Locate, Metadata};
use crate::text::wildcard;
use crate::value::{ArenaString, ArenaVec};

pub struct CompiledException {
    pub metadata: Metadata,
    /// `NAMESPACE/NAME`, or `NAME` where it has no namespace.
    pub key: String,
    /// If any, only these controls of a `podSecurity` rule are excepted.
    pub pod_security: Vec<Exclusion>,
    rules: Vec<ExceptedRules>,
    matcher: Matcher,
    conditions: Conditions,
    background: bool,
}

impl CompiledException {
    pub(super) fn classic(exception: &PolicyException) -> Result<Self, Invalid> {
        let spec = &exception.spec;
        Ok(Self {
            metadata: exception.metadata.clone(),
            key: super::compiled::key_of(&exception.metadata),
            pod_security: Exclusion::compile_all(&spec.pod_security).within("podSecurity").within("spec")?,
            rules: spec.exceptions.clone(),
            matcher: Matcher::classic(&spec.match_resources, None),
            conditions: Conditions::compile(spec.conditions.as_ref()).within("conditions").within("spec")?,
            background: spec.background(),
        })
    }

    pub(super) fn policy_keys(&self) -> impl Iterator<Item = &str> {
        self.rules.iter().map(|excepted| excepted.policy_name.as_str())
    }

    pub(super) fn names(&self, policy: &CompiledPolicy, rule: &Rule) -> bool {
        let for_policy = self.rules.iter().filter(|excepted| excepted.policy_name == policy.key);
        for_policy.flat_map(|excepted| &excepted.rule_names).any(|name| wildcard::matches(name, &rule.name))
    }

    /// An exception that cannot be evaluated excepts nothing.
    fn applies<'a>(&'a self, scope: &Scope<'a>) -> Eval<'a, bool> {
        if scope.subject.request.origin == Origin::Background && !self.background {
            return Ok(false);
        }
        let matches = self.matcher.miss(scope.subject, scope.rt).map(|miss| miss.is_none());
        let applies = matches.and_then(|matches| Ok(matches && self.conditions.hold(scope)?));
        Ok(applies.or_else(|fault| fault.recoverable().map(|_| false))?)
    }
}

/// Those of a rule's exceptions that apply to the request.
#[inline]
pub(super) fn applying<'a>(
    exceptions: &'a [Arc<CompiledException>],
    scope: &Scope<'a>,
) -> Eval<'a, &'a [&'a CompiledException]> {
    let mut applying = ArenaVec::new_in(scope.rt.arena());
    for exception in exceptions {
        scope.rt.spend(1)?;
        if exception.applies(scope)? {
            applying.push(&**exception);
        }
    }
    Ok(applying.into_bump_slice())
}

pub(super) fn skipped<'a>(exceptions: &[&CompiledException], rt: &Runtime<'a>) -> Eval<'a, Verdict<'a>> {
    let mut message = ArenaString::from_str_in("rule is skipped due to policy exceptions", rt.arena());
    for (index, exception) in exceptions.iter().enumerate() {
        write!(message, "{} {}", if index == 0 { "" } else { "," }, exception.key)?;
    }
    Ok(Verdict::skip(message.into_bump_str()))
}
