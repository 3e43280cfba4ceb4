//! `validate` rules.

mod check;
mod enforcement;
pub mod pattern;

use check::{Check, Judge, Judged};
pub use enforcement::Enforcement;

use super::{CompiledException, Scope, Verdict};
use crate::expr::Eval;
use crate::expr::template::Text;
use crate::policy::Invalid;
use crate::policy::classic::Validation;

pub struct Validate {
    subrule: Subrule,
    message: Text,
    /// Ready made, since passing is the common case.
    passed: Box<str>,
    pub allows_existing_violations: bool,
}

enum Subrule {
    Check(Check),
}

impl Validate {
    pub fn compile(rule_name: &str, written: &Validation) -> Result<Self, Invalid> {
        let lacking = [
            ("podSecurity", written.pod_security.is_some()),
            ("assert", written.assert.is_some()),
            ("cel", written.cel.is_some()),
            ("manifests", written.manifests.is_some()),
        ];
        if let Some((field, _)) = lacking.into_iter().find(|(_, is_used)| *is_used) {
            return Err(super::classic::unsupported(field));
        }
        let check = Check::compile(
            written.deny.as_ref(),
            written.pattern.as_ref(),
            written.any_pattern.as_deref(),
            &written.foreach,
        );
        Ok(Self {
            subrule: Subrule::Check(check?),
            message: Text::compile_leniently(&written.message),
            passed: format!("validation rule '{rule_name}' passed.").into(),
            allows_existing_violations: written.allow_existing_violations(),
        })
    }

    /// Whether `exceptions`, which all apply, let the request pass without a look at it.
    pub fn is_waived_by(&self, exceptions: &[&CompiledException]) -> bool {
        match self.subrule {
            Subrule::Check(_) => !exceptions.is_empty(),
        }
    }

    pub fn evaluate<'a>(&'a self, scope: &Scope<'a>) -> Eval<'a, Option<Verdict<'a>>> {
        match &self.subrule {
            Subrule::Check(check) => {
                Judge { message: &self.message, passed: &self.passed }.check(check, scope, Judged::Resource)
            }
        }
    }
}
