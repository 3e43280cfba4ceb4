//! `pattern`, `anyPattern`, `deny` and `foreach`: the checks that can nest, and their messages.

use std::fmt::{self, Write};

use serde_json::Value as Json;

use crate::engine::conditions::{Conditions, Purpose, join};
use crate::engine::foreach::Loop;
use crate::engine::pattern::{Mismatch, RulePattern};
use crate::engine::variables::compile_template;
use crate::engine::{Scope, Status, Verdict};
use crate::expr::template::Text;
use crate::expr::{Context as _, Eval, Fault};
use crate::policy::classic::{Deny, ForEachValidation};
use crate::policy::{Invalid, Locate, Operation};
use crate::value::{ArenaString, ArenaVec, Value};

pub(super) enum Check {
    Deny(Conditions),
    Pattern(RulePattern),
    AnyPattern(Box<[RulePattern]>),
    ForEach(Box<[ForEach]>),
}

pub(super) struct ForEach {
    each: Loop,
    /// Whether patterns are held against the element. Unset, they are if it is an object.
    element_scope: Option<bool>,
    check: Check,
}

impl Check {
    pub fn compile(
        deny: Option<&Deny>,
        pattern: Option<&Json>,
        any_pattern: Option<&[Json]>,
        foreach: &[ForEachValidation],
    ) -> Result<Self, Invalid> {
        let compile_pattern = |json| compile_template(json).map(RulePattern::new);
        Ok(if let Some(deny) = deny {
            Self::Deny(
                Conditions::compile(deny.conditions.as_ref(), Purpose::Denial)
                    .within("conditions")
                    .within("deny")?,
            )
        } else if let Some(pattern) = pattern {
            Self::Pattern(compile_pattern(pattern).within("pattern")?)
        } else if let Some(patterns) = any_pattern {
            let patterns =
                patterns.iter().enumerate().map(|(index, json)| compile_pattern(json).at_index(index));
            Self::AnyPattern(patterns.collect::<Result<_, _>>().within("anyPattern")?)
        } else {
            let loops =
                foreach.iter().enumerate().map(|(index, each)| ForEach::compile(each).at_index(index));
            Self::ForEach(loops.collect::<Result<_, _>>().within("foreach")?)
        })
    }
}

impl ForEach {
    fn compile(written: &ForEachValidation) -> Result<Self, Invalid> {
        let ForEachValidation { deny, pattern, any_pattern, foreach, .. } = written;
        Ok(Self {
            each: Loop::compile(&written.list, &written.context, written.preconditions.as_ref())?,
            element_scope: written.element_scope,
            check: Check::compile(deny.as_ref(), pattern.as_ref(), any_pattern.as_deref(), foreach)?,
        })
    }
}

/// What patterns are held against.
#[derive(Clone, Copy)]
pub(super) enum Judged<'a> {
    Resource,
    Element(Value<'a>),
}

/// Runs the checks of one rule. `None` from any of them means that there was nothing to check.
#[derive(Clone, Copy)]
pub(super) struct Judge<'a> {
    pub message: &'a Text,
    pub passed: &'a str,
}

impl<'a> Judge<'a> {
    pub fn check(
        self,
        check: &'a Check,
        scope: &Scope<'a>,
        judged: Judged<'a>,
    ) -> Eval<'a, Option<Verdict<'a>>> {
        let resource = match judged {
            Judged::Element(element) => Some(element),
            Judged::Resource if scope.subject.request.operation == Operation::Delete => None,
            Judged::Resource => Some(scope.subject.object),
        };
        match (check, resource) {
            (Check::Deny(conditions), _) => self.deny(conditions, scope).map(Some),
            (Check::ForEach(loops), _) => self.foreach(loops, scope, judged),
            (Check::Pattern(pattern), Some(resource)) => self.pattern(pattern, resource, scope).map(Some),
            (Check::AnyPattern(patterns), Some(resource)) => {
                self.any_pattern(patterns, resource, scope).map(Some)
            }
            (_, None) => Ok(None),
        }
    }

    fn deny(self, conditions: &'a Conditions, scope: &Scope<'a>) -> Eval<'a, Verdict<'a>> {
        let rt = scope.rt;
        if !conditions.hold(scope).context(rt, "failed to check deny conditions")? {
            return Ok(Verdict::pass(self.passed));
        }
        let detail = conditions.messages(scope)?;
        Ok(Verdict::fail(match self.render_message(scope)? {
            Some("") if detail.is_empty() => {
                rt.text(format_args!("validation error: rule {} failed", scope.rule.name))
            }
            Some(message) => join(message, "; ", detail, rt),
            None => detail,
        }))
    }

    fn pattern(
        self,
        pattern: &'a RulePattern,
        resource: Value<'a>,
        scope: &Scope<'a>,
    ) -> Eval<'a, Verdict<'a>> {
        let (rt, rule) = (scope.rt, &scope.rule.name);
        let Some(mismatch) = mismatch(pattern, resource, scope)? else {
            return Ok(Verdict::pass(self.passed));
        };
        if mismatch.is_skip() {
            return Ok(Verdict::skip(rt.text(format_args!("{mismatch}"))));
        }
        self.violation(format_args!("rule {rule} failed at path {}", mismatch.path()), mismatch, scope)
            .map(Verdict::fail)
    }

    fn any_pattern(
        self,
        patterns: &'a [RulePattern],
        resource: Value<'a>,
        scope: &Scope<'a>,
    ) -> Eval<'a, Verdict<'a>> {
        let (rt, rule) = (scope.rt, &scope.rule.name);
        let mut mismatches = ArenaVec::new_in(rt.arena());
        for pattern in patterns {
            match mismatch(pattern, resource, scope)? {
                Some(mismatch) => mismatches.push(mismatch),
                None => return Ok(Verdict::pass(self.passed)),
            }
        }
        let all_skip = mismatches.iter().all(Mismatch::is_skip);
        let mut details = ArenaString::new_in(rt.arena());
        for (index, mismatch) in mismatches.iter().enumerate().filter(|(_, each)| all_skip || !each.is_skip())
        {
            write!(details, " rule {rule}[{index}] ")?;
            if all_skip {
                write!(details, "skipped: {mismatch}")?;
            } else {
                write!(details, "failed at path {}", mismatch.path())?;
            }
        }
        let details = details.into_bump_str().trim_start();
        if all_skip {
            Ok(Verdict::skip(details))
        } else {
            self.violation(details, details, scope).map(Verdict::fail)
        }
    }

    fn foreach(
        self,
        loops: &'a [ForEach],
        scope: &Scope<'a>,
        judged: Judged<'a>,
    ) -> Eval<'a, Option<Verdict<'a>>> {
        let failure = |status, reason: &str| {
            Ok(Some(Verdict::new(status, scope.rt.concat(&["validation failure: ", reason]))))
        };
        // A violation goes before an error, which the failure policy may let through.
        let (mut any_passed, mut error) = (false, None);
        for foreach in loops {
            let elements = match foreach.each.elements(scope) {
                Ok(elements) => elements,
                Err(fault) => {
                    error = error.or(Some(scope.rt.describe(fault.recoverable()?)));
                    continue;
                }
            };
            for (index, element) in elements {
                match self.element(foreach, scope, judged, index, element) {
                    Ok(Some(Verdict { status: Status::Pass, .. })) => any_passed = true,
                    Ok(Some(Verdict { status: Status::Fail, message, .. })) => {
                        return failure(Status::Fail, message);
                    }
                    Ok(Some(Verdict { status: Status::Error, message, .. })) => {
                        error = error.or(Some(message))
                    }
                    Ok(_) => {}
                    Err(fault) => error = error.or(Some(scope.rt.describe(fault.recoverable()?))),
                }
            }
        }
        match error {
            Some(message) => failure(Status::Error, message),
            None => Ok(any_passed.then_some(Verdict::pass("rule passed"))),
        }
    }

    fn element(
        self,
        foreach: &'a ForEach,
        scope: &Scope<'a>,
        outer: Judged<'a>,
        index: usize,
        element: Value<'a>,
    ) -> Eval<'a, Option<Verdict<'a>>> {
        let judged = match (foreach.element_scope, element) {
            (None | Some(true), Value::Object(_)) => Judged::Element(element),
            (Some(true), _) => return Err(Fault::Error("elementScope needs elements that are objects")),
            _ => outer,
        };
        match foreach.each.enter(scope, index, element)? {
            Some(scope) => self.check(&foreach.check, &scope, judged),
            None => Ok(None),
        }
    }

    /// `validation error: MESSAGE. DETAIL`, or the `cause` if the message's variables cannot be filled in.
    fn violation(
        self,
        detail: impl fmt::Display,
        cause: impl fmt::Display,
        scope: &Scope<'a>,
    ) -> Eval<'a, &'a str> {
        let (rt, rule) = (scope.rt, &scope.rule.name);
        Ok(match self.render_message(scope)? {
            Some("") => rt.text(format_args!("validation error: {detail}")),
            Some(message) => rt.text(format_args!(
                "validation error: {}. {detail}",
                message.strip_suffix('.').unwrap_or(message)
            )),
            None => rt.text(format_args!(
                "validation error: variables substitution error in rule {rule} execution error: {cause}"
            )),
        })
    }

    fn render_message(self, scope: &Scope<'a>) -> Eval<'a, Option<&'a str>> {
        Ok(scope.text(self.message).map(Some).or_else(|fault| fault.recoverable().map(|_| None))?)
    }
}

#[inline]
fn mismatch<'a>(
    pattern: &'a RulePattern,
    resource: Value<'a>,
    scope: &Scope<'a>,
) -> Eval<'a, Option<Mismatch<'a>>> {
    let mismatch = pattern.check(resource, scope)?.inspect(|mismatch| scope.rt.note(|| mismatch.note()));
    Ok(mismatch.map(|mismatch| if scope.rt.conceals() { mismatch.concealed() } else { mismatch }))
}
