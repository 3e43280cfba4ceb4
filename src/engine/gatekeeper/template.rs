//! The code of a ConstraintTemplate, and what it is shown of a request.

use std::sync::OnceLock;

use serde_json::{Value as Json, json};

use crate::engine::cel::validations::{Validations, Wording};
use crate::engine::cel::{Expressions, Roots};
use crate::engine::{Origin, Scope, Status, Subject};
use crate::expr::cel::{Host, Type, Val};
use crate::expr::rego::{Data, Program};
use crate::expr::{Eval, Note, Runtime};
use crate::policy::gatekeeper::{Cel, Code, Constraint, Rego, Template};
use crate::policy::{CelVariable, FailurePolicy, Invalid, Locate, Operation};
use crate::value::{ArenaVec, Document, Object, Value};

/// How much larger than its footprint a value is once Rego can read it.
const GROWTH: usize = 4;

pub struct CompiledTemplate {
    pub kind: Box<str>,
    logic: Logic,
}

enum Logic {
    Cel { checks: Checks, on_error: FailurePolicy },
    Rego { program: Box<Program>, reads_namespace: bool },
}

struct Checks {
    expressions: Expressions,
    validations: Validations,
}

/// A constraint's parameters, in the form of each engine.
pub struct Parameters {
    /// What CEL knows as `params`: the constraint's kind, name, labels, annotations and parameters.
    constraint: Document,
    /// The template's CEL, compiled for these parameters and for requests that have an object. It then depends on
    /// `object` alone, so templates share what they work out alike, such as the containers that are not exempt.
    specialised: Option<Checks>,
    converted: OnceLock<Data>,
}

impl Parameters {
    pub fn new(Constraint { parameters, template, .. }: &Constraint, written: &Json) -> Self {
        let spec = if parameters.is_null() { json!({}) } else { json!({ "parameters": parameters }) };
        let metadata = ["name", "labels", "annotations"].into_iter();
        let metadata: Json =
            metadata.filter_map(|key| Some((key, written["metadata"].get(key)?.clone()))).collect();
        let constraint = json!({"apiVersion": written["apiVersion"], "kind": written["kind"], "metadata": metadata, "spec": spec});
        // A parameter may keep it from compiling, as an invalid pattern does. The template's own code then says so.
        let specialised = match template.as_ref().and_then(|template| template.code.first()) {
            Some(Code::Cel(_, cel)) => Checks::new(cel, Some(parameters)).ok(),
            _ => None,
        };
        Self { constraint: Document::from_json(&constraint), specialised, converted: OnceLock::new() }
    }
}

impl CompiledTemplate {
    pub fn new(template: &Template) -> Result<Self, Invalid> {
        let logic = match template.code.first().ok_or_else(|| Invalid::new("the template has no code"))? {
            Code::Cel(index, cel) => {
                let checks = Checks::new(cel, None).within("source").at_index(*index).within("code")?;
                Logic::Cel { checks, on_error: template.failure_policy() }
            }
            Code::Rego(Some(index), rego) => {
                compile_rego(rego).within("source").at_index(*index).within("code")?
            }
            Code::Rego(None, rego) => compile_rego(rego)?,
        };
        Ok(Self { kind: template.kind.as_str().into(), logic })
    }

    /// The messages of the violations or else of the errors, with their status. `None` where the match conditions do not hold.
    pub fn violations<'a>(
        &'a self,
        parameters: &'a Parameters,
        scope: &Scope<'a>,
    ) -> Eval<'a, Option<(Status, &'a [Value<'a>])>> {
        let (subject, rt) = (scope.subject, scope.rt);
        let [mut messages, mut ignored] = [(); 2].map(|()| ArenaVec::new_in(rt.arena()));
        let constraint = parameters.constraint.value();
        match &self.logic {
            Logic::Cel { checks, on_error } => {
                let has_object = !subject.request.object.is_null();
                let checks = parameters.specialised.as_ref().filter(|_| has_object).unwrap_or(checks);
                let roots = TemplateRoots(Roots { params: constraint, ..Roots::new(subject) });
                let activation = checks.expressions.activate(&roots, rt);
                // The policy's failure policy lets an error through, and tells the user.
                let unmet = checks.expressions.conditions.unmet(&activation, FailurePolicy::Fail, rt)?;
                rt.note(|| Note::MatchConditions { unmet: unmet.map(|it| it.name.into()) });
                if unmet.is_some() {
                    return Ok(None);
                }
                // As in Gatekeeper, an expression that fails is a violation unless the template ignores failures.
                checks.validations.each_violation(&activation, rt, |verdict| {
                    let is_ignored = verdict.status == Status::Error && *on_error == FailurePolicy::Ignore;
                    if is_ignored { &mut ignored } else { &mut messages }.push(verdict.message.into());
                })?;
            }
            Logic::Rego { program, reads_namespace } => {
                let given = constraint.at(&["spec", "parameters"]);
                let convert = || Data::new(if given.is_null() { Value::EMPTY_OBJECT } else { given });
                let review = review(subject, *reads_namespace, rt)?;
                let found = program.violations(&review, parameters.converted.get_or_init(convert), rt)?;
                messages.extend(found.into_iter().map(Value::String));
            }
        }
        let (status, messages) =
            if messages.is_empty() { (Status::Error, ignored) } else { (Status::Fail, messages) };
        Ok(Some((status, messages.into_bump_slice())))
    }
}

fn compile_rego(Rego { rego, libs, version }: &Rego) -> Result<Logic, Invalid> {
    let program = Program::compile(rego, libs, version == "v1").map_err(|error| match error.library {
        Some(index) => Invalid::new(error).at_index(index).within("libs"),
        None => Invalid::new(error).within("rego"),
    })?;
    // The Namespace takes a lookup, so it is there only for a template that mentions it.
    let reads_namespace =
        libs.iter().chain([rego]).any(|it| it.contains("_unstable") || it.contains("namespaceObject"));
    Ok(Logic::Rego { program: program.into(), reads_namespace })
}

impl Checks {
    fn new(cel: &Cel, parameters: Option<&Json>) -> Result<Self, Invalid> {
        let is_reserved = |it: &CelVariable| matches!(it.name.as_str(), "params" | "anyObject");
        if let Some(index) = cel.variables.iter().position(is_reserved) {
            return Err(Invalid::new("this name is reserved")
                .within("name")
                .at_index(index)
                .within("variables"));
        }
        let mut environment = Roots::environment("");
        environment.declare_root("params", Type::Dyn);
        if let Some(parameters) = parameters {
            environment.declare_constant("params", parameters);
            environment.declare_variable("anyObject", "object").map_err(Invalid::new)?;
        } else {
            environment.declare_root("variables.params", Type::Dyn);
            environment.declare_root("variables.anyObject", Type::Dyn);
        }
        let expressions = Expressions::compile(environment, &cel.variables, &cel.match_conditions)?;
        let validations =
            Validations::compile(&expressions.environment, &cel.validations, Wording::Kubernetes(""));
        Ok(Self { validations: validations.within("validations")?, expressions })
    }
}

struct TemplateRoots<'a, 's>(Roots<'a, 's>);

impl<'a> Host<'a> for TemplateRoots<'a, '_> {
    fn root(&self, name: &str, rt: &Runtime<'a>) -> Eval<'a, Val<'a>> {
        match name {
            "variables.params" => Ok(self.0.params.at(&["spec", "parameters"]).into()),
            "variables.anyObject" => Ok(self.0.subject.object.into()),
            "request" => Ok(request(self.0.subject, rt)?.into()),
            _ => self.0.root(name, rt),
        }
    }
}

/// As in Gatekeeper, an audit and an expansion have no operation and no user.
fn request<'a>(subject: &Subject<'a>, rt: &Runtime<'a>) -> Eval<'a> {
    let request = subject.request_value(rt)?;
    if subject.request.origin != Origin::Background && !subject.is_generated {
        return Ok(request);
    }
    let members = request.as_object().unwrap_or(Object::EMPTY).with("operation", "".into(), rt.arena());
    Ok(members.with("userInfo", Value::EMPTY_OBJECT, rt.arena()).into())
}

/// `input.review`. All templates share one conversion.
fn review<'a>(subject: &Subject<'a>, with_namespace: bool, rt: &Runtime<'a>) -> Eval<'a, Data> {
    let review = match subject.review.get() {
        Some(review) => review,
        None => {
            let mut request = request(subject, rt)?.as_object().unwrap_or(Object::EMPTY);
            if subject.request.operation == Operation::Delete {
                request = request.with("object", subject.object, rt.arena());
            }
            let bytes = Value::Object(request).footprint() * GROWTH;
            rt.reserve(bytes)?;
            rt.hold(bytes)?;
            let review = rt.keep(Data::new(request.into()));
            subject.review.set(Some(review));
            review
        }
    };
    let namespace = if with_namespace { subject.namespace_object(rt)? } else { Value::Null };
    if namespace.is_null() {
        return Ok(review.clone());
    }
    let unstable = Value::object(&[("namespace", namespace)], rt.arena());
    Ok(review.clone().with("namespaceObject", namespace).with("_unstable", unstable))
}
