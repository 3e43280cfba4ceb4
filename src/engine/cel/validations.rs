//! `validations` and `auditAnnotations`.

use super::compile_as;
use crate::engine::{Status, Verdict};
use crate::expr::cel::{Activation, Environment, Program, Type, Val};
use crate::expr::{Context as _, Eval, Note, Runtime};
use crate::policy::{AuditAnnotation, CelValidation, Invalid, Locate};
use crate::value::{ArenaVec, Object, Value};

const INDEX_PROPERTY: &str = "cel.validationIndex";

/// Whose words are used where a policy has none.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::engine) enum Wording<'w> {
    Kyverno,
    /// With the message of a validation that has none, which may be empty too.
    Kubernetes(&'w str),
}

pub(in crate::engine) struct Validations {
    checks: Box<[Validation]>,
    /// Where a message expression fails and there is no plain message, only Kyverno's kinds show the error.
    is_native: bool,
}

struct Validation {
    program: Program,
    index: Box<str>,
    source: Box<str>,
    message: Box<str>,
    has_own_message: bool,
    message_expression: Option<Program>,
}

impl Validations {
    pub fn compile(
        environment: &Environment,
        written: &[CelValidation],
        wording: Wording<'_>,
    ) -> Result<Self, Invalid> {
        let compile = |(index, each): (usize, &CelValidation)| {
            Validation::compile(environment, each, index, plain_message(each, index, wording)).at_index(index)
        };
        let checks = written.iter().enumerate().map(compile).collect::<Result<_, _>>()?;
        Ok(Self { checks, is_native: wording != Wording::Kyverno })
    }

    /// The failure of the first one that does not hold. Kyverno's kinds add its position to `properties`.
    #[inline]
    pub fn violation<'a>(
        &'a self,
        activation: &Activation<'a, '_>,
        properties: &mut Value<'a>,
        rt: &Runtime<'a>,
    ) -> Eval<'a, Option<Verdict<'a>>> {
        for check in &self.checks {
            let holds = activation.holds(&check.program);
            if let Ok(true) = holds {
                continue;
            }
            if !self.is_native && properties.get(INDEX_PROPERTY).is_none() {
                let own = properties.as_object().unwrap_or(Object::EMPTY);
                *properties = own.with(INDEX_PROPERTY, Value::String(&check.index), rt.arena()).into();
            }
            holds.context(rt, format_args!("expression '{}' resulted in error", check.source))?;
            rt.note(|| Note::Refuted(check.source.to_string()));
            return self.message(check, activation, rt).map(Verdict::fail).map(Some);
        }
        Ok(None)
    }

    /// Shows `found` the failure or the error of each one that does not hold.
    #[inline]
    pub fn each_violation<'a>(
        &'a self,
        activation: &Activation<'a, '_>,
        rt: &Runtime<'a>,
        mut found: impl FnMut(Verdict<'a>),
    ) -> Eval<'a, ()> {
        for check in &self.checks {
            let holds = activation.holds(&check.program);
            if let Ok(true) = holds {
                continue;
            }
            match holds.context(rt, format_args!("expression '{}' resulted in error", check.source)) {
                Ok(_) => {
                    rt.note(|| Note::Refuted(check.source.to_string()));
                    found(Verdict::fail(self.message(check, activation, rt)?));
                }
                Err(fault) => found(Verdict::new(Status::Error, rt.describe(fault.recoverable()?))),
            }
        }
        Ok(())
    }

    fn message<'a>(
        &self,
        check: &'a Validation,
        activation: &Activation<'a, '_>,
        rt: &Runtime<'a>,
    ) -> Eval<'a, &'a str> {
        let Some(program) = &check.message_expression else { return Ok(&check.message) };
        let computed = match activation.evaluate(program).map(Val::as_str) {
            Ok(text) if self.is_native => text.map(str::trim).filter(|text| !text.contains('\n')),
            Ok(text) => text,
            Err(fault) => {
                let error = fault.recoverable()?;
                (!self.is_native && !check.has_own_message).then(|| {
                    rt.text(format_args!("failed to evaluate message expression: {}", rt.describe(error)))
                })
            }
        };
        Ok(computed.filter(|text| !text.trim().is_empty()).unwrap_or(&check.message))
    }
}

fn plain_message(written: &CelValidation, index: usize, wording: Wording<'_>) -> String {
    match (wording, written.message.as_str()) {
        (Wording::Kyverno, "") => format!("CEL expression validation failed at index {index}"),
        (Wording::Kyverno, message) => message.to_owned(),
        (Wording::Kubernetes(""), "") => format!("failed expression: {}", written.expression.trim()),
        (Wording::Kubernetes(message), "") | (_, message) => message.trim().to_owned(),
    }
}

impl Validation {
    fn compile(
        environment: &Environment,
        written: &CelValidation,
        index: usize,
        message: String,
    ) -> Result<Self, Invalid> {
        let message_expression = Some(&written.message_expression).filter(|source| !source.is_empty());
        let message_expression =
            message_expression.map(|source| compile_as(environment, source, &Type::STRING));
        Ok(Self {
            program: compile_as(environment, &written.expression, &Type::BOOL).within("expression")?,
            index: index.to_string().into(),
            source: written.expression.as_str().into(),
            message: message.into(),
            has_own_message: !written.message.is_empty(),
            message_expression: message_expression.transpose().within("messageExpression")?,
        })
    }
}

pub(in crate::engine) struct AuditAnnotations(Box<[(Box<str>, Program)]>);

impl AuditAnnotations {
    pub fn compile(environment: &Environment, written: &[AuditAnnotation]) -> Result<Self, Invalid> {
        let compile = |(index, each): (usize, &AuditAnnotation)| {
            let program = environment.compile(&each.value_expression).map_err(Invalid::new);
            Ok((each.key.as_str().into(), program.within("valueExpression").at_index(index)?))
        };
        written.iter().enumerate().map(compile).collect::<Result<_, _>>().map(Self).within("auditAnnotations")
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// An object of those that give text, or null. One that fails is left out: it must not change a verdict.
    #[inline]
    pub fn values<'a>(&'a self, activation: &Activation<'a, '_>, rt: &Runtime<'a>) -> Eval<'a> {
        if self.is_empty() {
            return Ok(Value::Null);
        }
        let mut members = ArenaVec::new_in(rt.arena());
        for (key, program) in &self.0 {
            let value =
                activation.evaluate(program).or_else(|fault| fault.recoverable().map(|_| Val::Null))?;
            if let Some(text) = value.as_str().filter(|text| !text.is_empty()) {
                members.push((&**key, text.into()));
            }
        }
        Ok(Value::Object(members.into()))
    }
}
