//! `required`: an image that a rule is about must have been verified, by that rule or by another.

use crate::engine::{Body, Phase, Scope};
use crate::expr::Eval;

/// Whether `vouches` holds for an image rule that matches the request. A tenant's rule cannot vouch for the cluster's.
pub(super) fn any_rule<'a>(
    scope: &Scope<'a>,
    vouches: impl Fn(&'a Body, &Scope<'a>) -> Eval<'a, bool>,
) -> Eval<'a, bool> {
    let Scope { rt, subject, .. } = *scope;
    let Some(snapshot) = subject.snapshot else { return Ok(false) };
    for &slot in snapshot.slots(Phase::Validate, subject, rt) {
        let Some(entry) = snapshot.entries.get(slot as usize) else { continue };
        if let Some(rule) = entry.rule().filter(|rule| rule.verifies_images())
            && entry.policy.namespace().is_none_or(|namespace| Some(namespace) == scope.policy.namespace())
            && rule.matcher.miss(subject, rt)?.is_none()
            && vouches(&rule.body, &Scope::new(rt, subject, &entry.policy, rule))?
        {
            return Ok(true);
        }
    }
    Ok(false)
}
