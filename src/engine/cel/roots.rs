//! What `object`, `request` and the other roots of an expression stand for.

use crate::engine::{CompiledException, Subject};
use crate::expr::cel::{self, Environment, Host, Val};
use crate::expr::{Eval, Runtime};
use crate::value::{ArenaVec, Value};

use super::{PodTemplate, authorization};

#[derive(Clone, Copy)]
pub struct Roots<'a, 's> {
    pub subject: &'s Subject<'a>,
    /// Null on DELETE.
    pub object: Value<'a>,
    /// Where autogen finds the Pod in `object` and `oldObject`.
    pub template: PodTemplate,
    pub params: Value<'a>,
    /// Those that apply, and allow only some images or values.
    pub exceptions: &'a [&'a CompiledException],
}

impl<'a, 's> Roots<'a, 's> {
    #[inline]
    pub fn new(subject: &'s Subject<'a>) -> Self {
        let object = if subject.request.object.is_null() { Value::Null } else { subject.object };
        Self { subject, object, template: PodTemplate::NONE, params: Value::Null, exceptions: &[] }
    }

    /// Declares the roots that every expression has. `params` and `exceptions` are up to the kind.
    pub fn environment(policy_namespace: &str) -> Environment {
        let mut environment = Environment::with_roots(&["object", "oldObject", "request", "namespaceObject"]);
        environment.declare_authorizer();
        if !policy_namespace.is_empty() {
            environment.set_namespace(policy_namespace);
        }
        environment
    }

    fn allowances(&self, rt: &Runtime<'a>) -> Value<'a> {
        let gather = |list: fn(&'a super::CelException) -> &'a [String]| {
            let all = self.exceptions.iter().filter_map(|exception| exception.cel()).flat_map(list);
            Value::Array(
                ArenaVec::from_iter_in(all.map(|it| it.as_str().into()), rt.arena()).into_bump_slice(),
            )
        };
        let members =
            [("allowedImages", gather(|it| &it.images)), ("allowedValues", gather(|it| &it.allowed_values))];
        Value::object(&members, rt.arena())
    }
}

impl<'a> Host<'a> for Roots<'a, '_> {
    fn root(&self, name: &str, rt: &Runtime<'a>) -> Eval<'a, Val<'a>> {
        let request = self.subject.request;
        Ok(match name {
            "object" if request.is_payload() && !request.kind.kind.is_empty() => {
                authorization::payload(request, rt)?
            }
            // All policies then see the same object, and so can share what they compute from it.
            "object" if !self.template.is_none() && self.object.same(self.subject.object) => {
                self.subject.as_pod.get_or(|| Ok(self.template.as_pod(self.object, rt.arena())))?.into()
            }
            "object" => self.template.as_pod(self.object, rt.arena()).into(),
            "oldObject" => self.template.as_pod(request.old_object, rt.arena()).into(),
            "request" => self.subject.request_value(rt)?.into(),
            "namespaceObject" => self.subject.namespace_object(rt)?.into(),
            "params" => self.params.into(),
            "exceptions" => self.allowances(rt).into(),
            "authorizer" => cel::authorizer(request.value, rt),
            "authorizer.requestResource" => cel::request_resource(request.value, rt),
            _ => return Err(rt.error(format_args!("no such attribute(s): {name}"))),
        })
    }

    fn call(&self, function: &str, arguments: &[Val<'a>], rt: &Runtime<'a>) -> Eval<'a, Val<'a>> {
        authorization::call(function, arguments, rt)
    }
}
