//! `kyverno.io/verify-images`: a record for people and tools. No verdict depends on it.

use crate::engine::{Request, Status};
use crate::expr::Runtime;
use crate::value::{Document, Object, Value};

const NAME: &str = "kyverno.io/verify-images";

fn of(object: Value<'_>) -> Option<&str> {
    object.at(&["metadata", "annotations", NAME]).as_str()
}

/// `object` with `results` on record, and without whatever the user put there.
pub(super) fn recorded<'a>(
    object: Value<'a>,
    results: &[(&'a str, Status)],
    request: &Request<'a>,
    rt: &Runtime<'a>,
) -> Value<'a> {
    let arena = rt.arena();
    let earlier = match (of(object), of(request.object)) {
        (Some(now), Some(sent)) if std::ptr::eq(now, sent) => of(request.old_object),
        (now, _) => now.or(of(request.old_object)),
    };
    let members = |value: Value<'a>| value.as_object().unwrap_or(Object::EMPTY);
    let parsed = earlier.and_then(|text| Document::parse(text.as_bytes()).ok());
    let mut record = parsed.map_or(Object::EMPTY, |document| members(document.value().copy_into(arena)));
    for &(image, status) in results {
        // What a new image replaces is of no interest any more.
        let repository = |name: &'a str| name.split('@').next();
        let is_replaced = |name: &&'a str| {
            repository(name) == repository(image) && results.iter().all(|(current, _)| current != name)
        };
        let before = record;
        for (name, _) in before.iter().filter(|(name, _)| is_replaced(name)) {
            record = record.without(name, arena);
        }
        if record.get(image).is_none() || status != Status::Skip {
            record = record.with(image, status.as_str().into(), arena);
        }
    }
    let annotations = members(object.at(&["metadata", "annotations"]));
    let annotations = match record.is_empty() {
        true if of(object).is_none() => return object,
        true => annotations.without(NAME, arena),
        false => annotations.with(NAME, rt.text(format_args!("{}", Value::Object(record))).into(), arena),
    };
    let metadata = members(object.field("metadata")).with("annotations", annotations.into(), arena);
    members(object).with("metadata", metadata.into(), arena).into()
}
