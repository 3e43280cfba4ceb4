//! The identity of an object, and digests that tell whether it has changed.

use std::hash::{BuildHasher, Hash, Hasher};

use crate::value::Value;

/// An object's namespace, empty if it has none, and its name.
pub fn key_of(object: Value<'_>) -> (&str, &str) {
    let metadata = object.field("metadata");
    (metadata.field("namespace").text(), metadata.field("name").text())
}

pub fn annotation<'a>(object: Value<'a>, key: &str) -> Option<&'a str> {
    object.at(&["metadata", "annotations"]).field(key).as_str()
}

pub fn resource_version(object: Value<'_>) -> &str {
    object.at(&["metadata", "resourceVersion"]).text()
}

/// Every API server that stores in etcd counts its versions up.
pub fn version_of(object: Value<'_>) -> Option<u64> {
    resource_version(object).parse().ok()
}

pub fn is_terminating(object: Value<'_>) -> bool {
    !object.at(&["metadata", "deletionTimestamp"]).is_null()
}

pub fn uid_of(object: Value<'_>) -> &str {
    object.at(&["metadata", "uid"]).text()
}

/// A digest of what a user can write to an object: not of its status, nor of the API server's bookkeeping.
pub fn fingerprint(object: Value<'_>) -> u64 {
    let body = object.members().filter(|(key, _)| !matches!(*key, "metadata" | "status"));
    let metadata = object.field("metadata").members();
    digest_members(
        body.chain(metadata.filter(|(key, _)| !matches!(*key, "resourceVersion" | "managedFields"))),
    )
}

/// The same for equal values, whatever the order of their keys.
pub fn digest(value: Value<'_>) -> u64 {
    let mut hasher = hasher();
    stacker::maybe_grow(32 << 10, 1 << 20, || match value {
        Value::Null => 0_u8.hash(&mut hasher),
        Value::Bool(flag) => (1_u8, flag).hash(&mut hasher),
        Value::Int(number) => (2_u8, number).hash(&mut hasher),
        Value::Float(number) => (3_u8, number.to_bits()).hash(&mut hasher),
        Value::String(text) => (4_u8, text).hash(&mut hasher),
        Value::Array(items) => items.iter().for_each(|&item| (5_u8, digest(item)).hash(&mut hasher)),
        Value::Object(members) => (6_u8, digest_members(members.iter())).hash(&mut hasher),
    });
    hasher.finish()
}

fn digest_members<'a>(members: impl Iterator<Item = (&'a str, Value<'a>)>) -> u64 {
    members.fold(0, |sum, (key, value)| {
        let mut hasher = hasher();
        (key, digest(value)).hash(&mut hasher);
        sum.wrapping_add(hasher.finish())
    })
}

/// Keyed anew in each process, so that nobody can craft an edit that looks like none.
fn hasher() -> impl Hasher {
    static KEYS: std::sync::LazyLock<std::hash::RandomState> = std::sync::LazyLock::new(Default::default);
    KEYS.build_hasher()
}
