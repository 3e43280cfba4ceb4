//! The rule of a constraint.

use serde_json::Value as Json;

use super::template::Parameters;
use crate::engine::{RuleResult, Scope, Verdict};
use crate::expr::{Eval, Runtime};
use crate::policy::gatekeeper::Constraint;
use crate::value::{ArenaVec, Value};

pub struct ConstraintRule {
    parameters: Parameters,
    warns: bool,
}

impl ConstraintRule {
    pub(super) fn new(constraint: &Constraint, written: &Json, warns: bool) -> Self {
        Self { parameters: Parameters::new(constraint, written), warns }
    }

    pub(in crate::engine) fn evaluate<'a>(
        &'a self,
        scope: &Scope<'a>,
        result: &mut RuleResult<'a>,
    ) -> Eval<'a, Option<Verdict<'a>>> {
        let (kind, rt) = (scope.policy.kind.as_str(), scope.rt);
        result.is_warning = self.warns;
        let template = scope.subject.snapshot.and_then(|snapshot| snapshot.gatekeeper.templates.get(kind));
        let template =
            template.ok_or_else(|| rt.error(format_args!("the template of {kind} does not compile")))?;
        let Some((status, messages)) = template.violations(&self.parameters, scope)? else { return Ok(None) };
        if messages.is_empty() {
            return Ok(Some(Verdict::pass("success")));
        }
        result.properties = Value::Array(messages);
        Ok(Some(Verdict::new(status, joined(messages, rt))))
    }
}

/// The one message of a result that has several violations.
pub fn joined<'a>(messages: &[Value<'a>], rt: &Runtime<'a>) -> &'a str {
    let parts = messages.iter().flat_map(|message| ["; ", message.text()]).skip(1);
    rt.concat(&ArenaVec::from_iter_in(parts, rt.arena()))
}
