//! What the expressions of one policy share: an environment with variables, and match conditions.

use super::Roots;
use crate::engine::Subject;
use crate::expr::cel::{Activation, Environment, Host, Program, Type};
use crate::expr::{Context as _, Eval, Fault, Requirement, Runtime};
use crate::policy::{CelVariable, FailurePolicy, Invalid, Locate, MatchCondition};

pub fn compile_as(environment: &Environment, source: &str, expected: &Type) -> Result<Program, Invalid> {
    environment.compile_as(source, expected).map_err(Invalid::new)
}

/// Named conditions that must all hold.
#[derive(Default)]
pub struct Conditions(Box<[(MatchCondition, Program)]>);

#[derive(Clone, Copy)]
pub struct Unmet<'a> {
    pub name: &'a str,
    /// Why it could not be evaluated, if it was not simply false.
    pub ignored_error: Option<&'a str>,
}

impl Conditions {
    pub fn compile(environment: &Environment, written: &[MatchCondition]) -> Result<Self, Invalid> {
        let compile = |(index, condition): (usize, &MatchCondition)| {
            let program = compile_as(environment, &condition.expression, &Type::BOOL);
            Ok((condition.clone(), program.within("expression").at_index(index)?))
        };
        written.iter().enumerate().map(compile).collect::<Result<_, _>>().map(Self)
    }

    /// The one that keeps the request out. A false one does, whatever errors the others gave.
    /// Otherwise an error stands, unless the failure policy ignores it; a failed lookup always does.
    #[inline]
    pub fn unmet<'a>(
        &'a self,
        activation: &Activation<'a, '_>,
        on_error: FailurePolicy,
        rt: &Runtime<'a>,
    ) -> Eval<'a, Option<Unmet<'a>>> {
        let mut broken = None;
        for (written, program) in &self.0 {
            match activation.holds(program) {
                Ok(true) => {}
                Ok(false) => return Ok(Some(Unmet { name: &written.name, ignored_error: None })),
                Err(fault) => broken = broken.or(Some((written, fault.recoverable()?))),
            }
        }
        match broken {
            None => Ok(None),
            Some((written, fault @ (Fault::Error(_) | Fault::NotFound(_))))
                if on_error == FailurePolicy::Ignore =>
            {
                Ok(Some(Unmet { name: &written.name, ignored_error: Some(rt.describe(fault)) }))
            }
            Some((written, fault)) => {
                Err(fault).context(rt, format_args!("expression '{}' resulted in error", written.expression))
            }
        }
    }
}

/// The environment of one policy with its variables declared, and the conditions under which it runs.
pub struct Expressions {
    pub environment: Environment,
    pub conditions: Conditions,
}

impl Expressions {
    /// `environment` comes from [`Roots::environment`], with whatever the kind adds.
    pub fn compile(
        mut environment: Environment,
        variables: &[CelVariable],
        conditions: &[MatchCondition],
    ) -> Result<Self, Invalid> {
        for (index, CelVariable { name, expression }) in variables.iter().enumerate() {
            let declared = environment.declare_variable(name, expression).map_err(Invalid::new);
            declared.within("expression").at_index(index).within("variables")?;
        }
        let conditions = Conditions::compile(&environment, conditions).within("matchConditions")?;
        Ok(Self { environment, conditions })
    }

    #[inline]
    pub fn activate<'a, 'r>(&'a self, host: &'r dyn Host<'a>, rt: &'r Runtime<'a>) -> Activation<'a, 'r> {
        Activation::new(&self.environment, host, rt)
    }
}

/// Conditions that stand alone: of an exception, or of a ClusterPolicy's webhook.
pub struct MatchConditions {
    expressions: Expressions,
    on_error: FailurePolicy,
}

impl MatchConditions {
    pub fn compile(written: &[MatchCondition], on_error: FailurePolicy) -> Result<Self, Invalid> {
        Ok(Self { expressions: Expressions::compile(Roots::environment(""), &[], written)?, on_error })
    }

    pub(in crate::engine) fn expressions(&self) -> &Expressions {
        &self.expressions
    }

    pub(in crate::engine) fn requirement(&self) -> Requirement {
        let Expressions { environment, conditions } = &self.expressions;
        Requirement::All(conditions.0.iter().map(|(_, program)| environment.requirement(program)).collect())
    }

    /// See [`Conditions::unmet`]. As for the API server, the object is the one that came in.
    pub fn unmet<'a>(&'a self, subject: &Subject<'a>, rt: &Runtime<'a>) -> Eval<'a, Option<&'a str>> {
        let roots = Roots { object: subject.request.object, ..Roots::new(subject) };
        let unmet =
            self.expressions.conditions.unmet(&self.expressions.activate(&roots, rt), self.on_error, rt)?;
        Ok(unmet.map(|it| it.name))
    }
}
