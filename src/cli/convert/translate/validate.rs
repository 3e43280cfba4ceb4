//! `validate`: patterns, `deny` and `foreach`, with their messages.

use serde_json::Value as Json;

use super::{Operand, Translated, Translator, after, unsupported};
use crate::cli::convert::cel::{Cel, mentions};
use crate::cli::convert::shape::Shape;
use crate::engine::conditions::Purpose;
use crate::policy::classic::{self, Deny, ForEachValidation};

/// One entry of a policy's `validations`.
#[derive(Clone)]
pub struct Validation {
    pub holds: Cel,
    pub message: String,
    pub message_expression: Option<Cel>,
    pub reason: String,
}

impl Validation {
    pub(super) fn new(holds: Cel, message: &str) -> Self {
        // The API server refuses a message of several lines.
        let message = Vec::from_iter(message.lines().map(str::trim).filter(|it| !it.is_empty())).join(" ");
        Self { holds, message, message_expression: None, reason: String::new() }
    }
}

/// The checks that can nest.
struct Check<'p> {
    deny: Option<&'p Deny>,
    pattern: Option<&'p Json>,
    any_pattern: Option<&'p [Json]>,
    foreach: &'p [ForEachValidation],
}

impl Translator<'_> {
    pub fn validate(&mut self, rule: &str, written: &classic::Validation) -> Translated<Vec<Validation>> {
        let classic::Validation { deny, pattern, any_pattern, foreach, message, .. } = written;
        if let Some(cel) = &written.cel {
            return self.embedded(cel, message);
        } else if let Some(standard) = &written.pod_security {
            return self.pod_security(standard);
        } else if written.assert.is_some() || written.manifests.is_some() {
            return unsupported("`assert` and `manifests` are not translated");
        }
        let fallback = format!("validation error: rule {rule} failed");
        let message =
            Validation::new(true.into(), if message.trim().is_empty() { &fallback } else { message }).message;
        let subject = self.subject();
        self.check(
            &Check {
                deny: deny.as_ref(),
                pattern: pattern.as_ref(),
                any_pattern: any_pattern.as_deref(),
                foreach,
            },
            &subject,
            &message,
        )
    }

    fn check(&mut self, check: &Check<'_>, subject: &Operand, message: &str) -> Translated<Vec<Validation>> {
        let holds = if let Some(deny) = check.deny {
            let mut conditions = deny.conditions.iter().flat_map(|it| it.any.iter().flatten().chain(&it.all));
            if conditions.any(|it| !it.message.is_empty()) {
                self.note("the messages of single conditions are not added to the rule's message");
            }
            self.conditions(deny.conditions.as_ref(), Purpose::Denial)?.not()
        } else if check.foreach.is_empty() && subject.present.is(false) {
            true.into()
        } else if let Some(pattern) = check.pattern {
            let (fit, demands) = self.demanding(|it| it.pattern(pattern, subject));
            after(&demands, fit?.holds)
        } else if let Some(patterns) = check.any_pattern {
            let all = patterns.iter().map(|it| self.pattern(it, subject)).collect::<Translated<Vec<_>>>()?;
            Cel::any_of(all.iter().map(|it| it.fits.clone()))
                .or(&Cel::all_of(all.into_iter().map(|it| it.skips)))
        } else {
            let loops = check.foreach.iter().map(|each| self.scoped(|it| it.foreach(each, subject, message)));
            return Ok(loops.collect::<Translated<Vec<_>>>()?.concat());
        };
        let mut validation = Validation::new(holds, message);
        if message.contains("{{") {
            validation.message_expression = self.scoped(|it| it.message(message)).ok();
            if validation.message_expression.is_none() {
                self.note(
                    "the variables in the message could not be translated, and are shown as they are written",
                );
            }
        }
        Ok(vec![validation])
    }

    fn foreach(
        &mut self,
        each: &ForEachValidation,
        outer: &Operand,
        message: &str,
    ) -> Translated<Vec<Validation>> {
        let ForEachValidation { deny, pattern, any_pattern, foreach, .. } = each;
        let (elements, demands) = self.demanding(|it| it.foreach_elements(&each.list));
        let elements = elements?;
        let is_object = elements.item.shape.is_map() || elements.item.shape == Shape::Unknown;
        let subject = match (each.element_scope, is_object) {
            (None | Some(true), true) => &elements.item,
            (Some(true), false) => return unsupported("`elementScope` needs elements that are objects"),
            _ => outer,
        };
        let applies = self.enter(&elements.item, None, &each.context, each.preconditions.as_ref())?;
        let check = Check {
            deny: deny.as_ref(),
            pattern: pattern.as_ref(),
            any_pattern: any_pattern.as_deref(),
            foreach,
        };
        let over_all = |it: Validation| {
            let holds = applies.not().or_else(&it.holds);
            // A message about an element is about the first one at fault.
            let of_first = |message: Cel| {
                let mut faulty = elements.clone();
                faulty.keep(&holds.not());
                let names_element = elements.loops.iter().any(|it| mentions(message.text(), &it.variable));
                if names_element { faulty.collect(&message).index(&Cel::atom(0)) } else { message }
            };
            Validation {
                holds: after(&demands, elements.all(&holds)),
                message_expression: it.message_expression.map(of_first),
                ..it
            }
        };
        Ok(self.check(&check, subject, message)?.into_iter().map(over_all).collect())
    }
}
