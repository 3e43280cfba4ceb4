//! Kubernetes' `authorizer`, which asks the API server by a SubjectAccessReview.

use super::Body::{Impure, Quick};
use super::{Answer, Arguments, Function, Opaque};
use crate::expr::cel::{Kind, Val};
use crate::expr::{Eval, Query, Runtime};
use crate::value::{Object, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    ("Authorizer::serviceAccount(string, string): Authorizer", Quick(service_account)),
    (
        "Authorizer::path(string): PathCheck",
        Quick(|call| refine(call, Kind::PathCheck, "path", required(call, "path")?)),
    ),
    (
        "Authorizer::group(string): GroupCheck",
        Quick(|call| refine(call, Kind::GroupCheck, "group", call.text(1).into())),
    ),
    (
        "GroupCheck::resource(string): ResourceCheck",
        Quick(|call| refine(call, Kind::ResourceCheck, "resource", required(call, "resource")?)),
    ),
    ("ResourceCheck::subresource(string): ResourceCheck", Quick(|call| narrow(call, "subresource"))),
    ("ResourceCheck::namespace(string): ResourceCheck", Quick(|call| narrow(call, "namespace"))),
    ("ResourceCheck::name(string): ResourceCheck", Quick(|call| narrow(call, "name"))),
    ("ResourceCheck::fieldSelector(string): ResourceCheck", Quick(|call| select(call, "fieldSelector"))),
    ("ResourceCheck::labelSelector(string): ResourceCheck", Quick(|call| select(call, "labelSelector"))),
    ("PathCheck::check(string): Decision", Impure(|call| decide(call, "nonResourceAttributes"))),
    ("ResourceCheck::check(string): Decision", Impure(|call| decide(call, "resourceAttributes"))),
    ("Decision::allowed(): bool", Quick(|call| Ok(Val::Bool(decision(call)?.allowed)))),
    ("Decision::reason(): string", Quick(|call| Ok(Val::String(decision(call)?.reason)))),
    ("Decision::errored(): bool", Quick(|call| Ok(Val::Bool(!decision(call)?.error.is_empty())))),
    ("Decision::error(): string", Quick(|call| Ok(Val::String(decision(call)?.error)))),
    ("parseServiceAccount(string): map<string,string>", Quick(parse_service_account)),
];

const REVIEWS: &str = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
const SERVICE_ACCOUNT: &str = "system:serviceaccount:";

/// Who asks, and what is known so far of the question.
#[derive(Clone, Copy, Debug)]
pub struct Check<'a> {
    user_info: Value<'a>,
    attributes: Object<'a>,
}

#[derive(Clone, Copy, Debug)]
pub struct Decision<'a> {
    allowed: bool,
    reason: &'a str,
    error: &'a str,
}

/// The root `authorizer`, for the user of an AdmissionRequest.
pub fn authorizer<'a>(request: Value<'a>, runtime: &Runtime<'a>) -> Val<'a> {
    let check = Check { user_info: request.field("userInfo"), attributes: Object::EMPTY };
    Val::Opaque(runtime.arena().alloc(Opaque::Check(Kind::Authorizer, check)))
}

/// The root `authorizer.requestResource`: a check on what an AdmissionRequest is about.
pub fn request_resource<'a>(request: Value<'a>, runtime: &Runtime<'a>) -> Val<'a> {
    let attributes = [
        ("group", request.at(&["resource", "group"])),
        ("resource", request.at(&["resource", "resource"])),
        ("subresource", request.field("subResource")),
        ("namespace", request.field("namespace")),
        ("name", request.field("name")),
    ];
    let attributes = Object::from_members(runtime.arena().alloc(attributes));
    let check = Check { user_info: request.field("userInfo"), attributes };
    Val::Opaque(runtime.arena().alloc(Opaque::Check(Kind::ResourceCheck, check)))
}

fn check<'a>(call: &Arguments<'a, '_>) -> Eval<'a, Check<'a>> {
    call.opaque(0, |opaque| if let Opaque::Check(_, check) = opaque { Some(check) } else { None })
}

fn decision<'a>(call: &Arguments<'a, '_>) -> Eval<'a, Decision<'a>> {
    call.opaque(0, |opaque| if let Opaque::Decision(decision) = opaque { Some(decision) } else { None })
}

fn required<'a>(call: &Arguments<'a, '_>, what: &str) -> Eval<'a> {
    if call.text(1).trim().is_empty() {
        call.fail(format_args!("{what} must not be empty"))
    } else {
        Ok(call.text(1).into())
    }
}

fn refine<'a>(call: &Arguments<'a, '_>, stage: Kind, key: &'static str, value: Value<'a>) -> Answer<'a> {
    let check = check(call)?;
    call.wrap(Opaque::Check(
        stage,
        Check { attributes: check.attributes.with(key, value, call.runtime.arena()), ..check },
    ))
}

fn narrow<'a>(call: &Arguments<'a, '_>, key: &'static str) -> Answer<'a> {
    refine(call, Kind::ResourceCheck, key, call.text(1).into())
}

fn select<'a>(call: &Arguments<'a, '_>, key: &'static str) -> Answer<'a> {
    refine(
        call,
        Kind::ResourceCheck,
        key,
        Value::object(&[("rawSelector", call.text(1).into())], call.runtime.arena()),
    )
}

fn service_account<'a>(call: &Arguments<'a, '_>) -> Answer<'a> {
    let (runtime, namespace, name) = (call.runtime, call.text(1), call.text(2));
    if ![namespace, name].into_iter().all(super::named_formats::is_name) {
        return call.fail(format_args!("invalid service account {namespace:?}/{name:?}"));
    }
    let username = runtime.text(format_args!("{SERVICE_ACCOUNT}{namespace}:{name}"));
    let groups = ["system:serviceaccounts", runtime.text(format_args!("system:serviceaccounts:{namespace}"))];
    let groups = Value::Array(runtime.arena().alloc(groups.map(Value::String)));
    let user_info = Value::object(&[("username", username.into()), ("groups", groups)], runtime.arena());
    call.wrap(Opaque::Check(Kind::Authorizer, Check { user_info, attributes: Object::EMPTY }))
}

/// A review that fails gives a decision that is not allowed and holds the error.
fn decide<'a>(call: &Arguments<'a, '_>, attributes_key: &'static str) -> Answer<'a> {
    let (Check { user_info: user, attributes }, arena) = (check(call)?, call.runtime.arena());
    let spec = [
        ("user", user.field("username")),
        ("groups", user.field("groups")),
        ("uid", user.field("uid")),
        ("extra", user.field("extra")),
        (attributes_key, attributes.with("verb", call.text(1).into(), arena).into()),
    ];
    let review = [
        ("apiVersion", "authorization.k8s.io/v1".into()),
        ("kind", "SubjectAccessReview".into()),
        ("spec", Value::object(&spec, arena)),
    ];
    let query = Query::Api { method: "POST", path: REVIEWS, body: Value::object(&review, arena) };
    call.wrap(Opaque::Decision(match call.runtime.fetch(&query).map(|answer| answer.field("status")) {
        Ok(status) => Decision {
            allowed: status.field("allowed").as_bool() == Some(true),
            reason: status.field("reason").text(),
            error: status.field("evaluationError").text(),
        },
        Err(fault) => {
            let error = call.runtime.text(format_args!("{}", fault.recoverable()?));
            Decision { allowed: false, reason: "", error }
        }
    }))
}

/// Kyverno's. Both fields are empty for any other user.
fn parse_service_account<'a>(call: &Arguments<'a, '_>) -> Answer<'a> {
    let account = call.text(0).strip_prefix(SERVICE_ACCOUNT).and_then(|rest| rest.split_once(':'));
    let (namespace, name) = account.unwrap_or_default();
    Ok(Value::object(&[("Name", name.into()), ("Namespace", namespace.into())], call.runtime.arena()).into())
}
