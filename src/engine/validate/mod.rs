//! `validate` rules.

pub mod assert;
mod check;
mod enforcement;
pub mod pod_security;

use std::sync::Arc;

use assert::Assertion;
use check::{Check, Judge, Judged};
pub use enforcement::Enforcement;
use pod_security::PodSecurity;

use super::images::Manifests;
use super::pattern::RulePattern;
use super::{CompiledException, RuleResult, Scope, Verdict};
use crate::expr::Eval;
use crate::expr::template::Text;
use crate::policy::classic::Validation;
use crate::policy::{Invalid, Locate};

pub struct Validate {
    subrule: Subrule,
    message: Text,
    /// Ready made, since passing is the common case.
    passed: Arc<str>,
}

/// A `pattern` or an `anyPattern`, and the message for when one fits.
pub struct BarePatterns<'r> {
    pub patterns: &'r [RulePattern],
    pub passed: &'r Arc<str>,
}

enum Subrule {
    Check(Check),
    PodSecurity(PodSecurity),
    Assert(Assertion),
    Manifests(Manifests),
}

impl Subrule {
    fn compile(written: &Validation) -> Result<Self, Invalid> {
        if let Some(pod_security) = &written.pod_security {
            return PodSecurity::compile(pod_security).map(Self::PodSecurity).within("podSecurity");
        }
        if let Some(tree) = &written.assert {
            return Assertion::compile(tree).map(Self::Assert).within("assert");
        }
        if let Some(manifests) = &written.manifests {
            return Manifests::compile(manifests).map(Self::Manifests).within("manifests");
        }
        let Validation { deny, pattern, any_pattern, foreach, .. } = written;
        Check::compile(deny.as_ref(), pattern.as_ref(), any_pattern.as_deref(), foreach).map(Self::Check)
    }
}

impl Validate {
    pub fn compile(rule_name: &str, written: &Validation) -> Result<Self, Invalid> {
        let subrule = Subrule::compile(written)?;
        let word = if matches!(subrule, Subrule::Check(_)) { "validation" } else { "Validation" };
        Ok(Self {
            subrule,
            message: Text::compile_leniently(&written.message),
            passed: format!("{word} rule '{rule_name}' passed.").into(),
        })
    }

    pub fn bare_patterns(&self) -> Option<BarePatterns<'_>> {
        let patterns = match &self.subrule {
            Subrule::Check(Check::Pattern(pattern)) => std::slice::from_ref(pattern),
            Subrule::Check(Check::AnyPattern(patterns)) => patterns,
            _ => return None,
        };
        Some(BarePatterns { patterns, passed: &self.passed })
    }

    /// Whether `exceptions`, which all apply, let the request pass without a look at it.
    pub fn is_waived_by(&self, exceptions: &[&CompiledException]) -> bool {
        match self.subrule {
            Subrule::PodSecurity(_) => exceptions.iter().any(|exception| exception.pod_security.is_empty()),
            _ => !exceptions.is_empty(),
        }
    }

    pub fn evaluate<'a>(
        &'a self,
        scope: &Scope<'a>,
        result: &mut RuleResult<'a>,
    ) -> Eval<'a, Option<Verdict<'a>>> {
        match &self.subrule {
            Subrule::PodSecurity(rule) => rule.evaluate(&self.passed, scope, result),
            Subrule::Assert(assertion) => assert::check_request(assertion, &self.passed, scope).map(Some),
            Subrule::Manifests(manifests) => manifests.evaluate(scope),
            Subrule::Check(check) => {
                Judge { message: &self.message, passed: &self.passed }.check(check, scope, Judged::Resource)
            }
        }
    }
}
