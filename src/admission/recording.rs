//! The recording format: a header line, then one AdmissionReview a line. See `docs/rollout.md`.

use std::fmt::Write;

use bumpalo::Bump;
use jiff::Timestamp;

use crate::engine::Phase;
use crate::value::{ArenaVec, Escape, Object, Value};

/// The first line of every file.
pub const HEADER: &str = "{\"usherRecording\":1}\n";
pub const VERSION: i64 = 1;

/// Deployment tools keep a copy of the whole object in annotations with such keys.
const COPYING_ANNOTATIONS: [&str; 3] = ["applied", "original", "token-secret"];

/// The format's version, if `line` is a header.
pub fn version_of(line: Value<'_>) -> Option<Value<'_>> {
    line.get("usherRecording")
}

/// The webhook that received a recorded review. `None` for a review from elsewhere.
pub fn phase_of(review: Value<'_>) -> Option<Phase> {
    match review.field("webhook").text() {
        "mutate" => Some(Phase::Mutate),
        "validate" => Some(Phase::Validate),
        _ => None,
    }
}

/// The path at which a recorded review arrived. Empty in the recordings of 0.1.0.
pub fn route_of(review: Value<'_>) -> &str {
    review.field("route").text()
}

/// The line for `review`, with no secret in it. `None` if it holds no request.
pub fn line_of<'a>(
    review: Value<'a>,
    phase: Phase,
    route: &'a str,
    time: Timestamp,
    arena: &'a Bump,
) -> Option<String> {
    let request = review.field("request").without_duplicate_keys(arena).as_object()?;
    let members = [
        ("kind", review.field("kind")),
        ("apiVersion", review.field("apiVersion")),
        ("request", redacted(request, arena).into()),
        ("webhook", Value::String(if phase == Phase::Mutate { "mutate" } else { "validate" })),
        ("route", Value::String(route)),
        ("time", Value::String(arena.alloc_str(&time.to_string()))),
    ];
    let mut line = String::new();
    Value::object(&members, arena).write_json(&mut line, Escape::Minimal).ok()?;
    line.write_char('\n').ok()?;
    Some(line)
}

fn redacted<'a>(request: Object<'a>, arena: &'a Bump) -> Object<'a> {
    let kind = Value::Object(request).field("kind");
    let redact = match (kind.field("group").text(), kind.field("kind").text()) {
        ("", "Secret") => without_data,
        ("authentication.k8s.io", _) => without_token,
        _ => return request,
    };
    ["object", "oldObject"]
        .into_iter()
        .fold(request, |request, key| changed(request, key, arena, |object| redact(object, arena)))
}

/// The keys are kept, because policies check which keys exist.
fn without_data<'a>(secret: Object<'a>, arena: &'a Bump) -> Object<'a> {
    let secret = ["data", "stringData"]
        .into_iter()
        .fold(secret, |secret, key| changed(secret, key, arena, |data| blanked(data, arena, |_| true)));
    let is_copy = |key: &str| COPYING_ANNOTATIONS.iter().any(|part| key.contains(part));
    changed(secret, "metadata", arena, |metadata| {
        changed(metadata, "annotations", arena, |annotations| blanked(annotations, arena, is_copy))
    })
}

fn without_token<'a>(review: Object<'a>, arena: &'a Bump) -> Object<'a> {
    ["spec", "status"].into_iter().fold(review, |review, key| {
        changed(review, key, arena, |part| blanked(part, arena, |key| key == "token"))
    })
}

/// `parent`, with `change` applied to its member `key` if that is an object.
fn changed<'a>(
    parent: Object<'a>,
    key: &'static str,
    arena: &'a Bump,
    change: impl FnOnce(Object<'a>) -> Object<'a>,
) -> Object<'a> {
    let child = parent.get(key).and_then(Value::as_object);
    child.map_or(parent, |child| parent.with(key, change(child).into(), arena))
}

fn blanked<'a>(object: Object<'a>, arena: &'a Bump, is_secret: impl Fn(&str) -> bool) -> Object<'a> {
    let members = object.iter().map(|(key, value)| (key, if is_secret(key) { "".into() } else { value }));
    Object::from_members(ArenaVec::from_iter_in(members, arena).into_bump_slice())
}
