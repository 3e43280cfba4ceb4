//! `validate.assert`: an assertion about the request, with the rule's context as its bindings.

use super::{Assertion, Node, Projection};
use crate::engine::{Origin, Scope, Verdict};
use crate::expr::jmespath::Variables;
use crate::expr::{Context as _, Eval};
use crate::value::{ArenaString, Object, Value};

pub(in crate::engine::validate) fn check_request<'a>(
    assertion: &'a Assertion,
    passed: &'a str,
    scope: &Scope<'a>,
) -> Eval<'a, Verdict<'a>> {
    let rt = scope.rt;
    let mut bindings = Object::EMPTY;
    for name in &assertion.free {
        if let Some(value) = scope.get(name).context(rt, "failed to load context")? {
            bindings = bindings.with(name, value, rt.arena());
        }
    }
    let failures = assertion
        .failures(payload(assertion, scope)?, bindings, rt)
        .context(rt, "failed to apply assertion")?;
    Ok(match failures {
        [] => Verdict::pass(passed),
        _ => Verdict::fail(joined(failures, scope)),
    })
}

fn joined<'a>(failures: &[&str], scope: &Scope<'a>) -> &'a str {
    let mut message = ArenaString::new_in(scope.rt.arena());
    for failure in failures {
        message.push_str(if message.is_empty() { "" } else { "; " });
        message.push_str(failure);
    }
    message.into_bump_str()
}

/// What the root of the tree is held against. Parts that need a lookup are there only if it can read them.
fn payload<'a>(assertion: &Assertion, scope: &Scope<'a>) -> Eval<'a> {
    let (subject, rt) = (scope.subject, scope.rt);
    let request = scope.get("request")?.unwrap_or_default();
    let kind = [
        ("group", subject.kind.group.into()),
        ("version", subject.kind.version.into()),
        ("kind", subject.kind.kind.into()),
        ("subResource", subject.request.subresource.into()),
    ];
    let info = ["roles", "clusterRoles", "userInfo"].map(|key| (key, request.field(key)));
    let labels =
        if reads(assertion, "namespaceLabels") { subject.namespace_labels(rt)? } else { Value::Null };
    let members = [
        ("object", request.field("object")),
        ("oldObject", request.field("oldObject")),
        ("operation", request.field("operation")),
        ("admissionInfo", Value::object(&info, rt.arena())),
        ("admissionOperation", Value::Bool(subject.request.origin == Origin::Admission)),
        ("namespaceLabels", labels),
        ("requestResource", request.field("requestResource")),
        ("resourceKind", Value::object(&kind, rt.arena())),
    ];
    Ok(Value::object(&members, rt.arena()))
}

fn reads(assertion: &Assertion, member: &str) -> bool {
    let Node::Map(branches) = &assertion.root else { return true };
    branches.iter().any(|branch| match &branch.projection {
        Projection::Field(name) => **name == *member,
        Projection::Expression(expression) => expression.may_read(member),
    })
}
