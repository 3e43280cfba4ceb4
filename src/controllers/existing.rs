//! Objects that exist already: which of them a policy is about, and how one is judged, read and deleted.

use bumpalo::Bump;
use http::Method;
use serde_json::json;

use crate::cluster::events::Reference;
use crate::engine::{Gvk, Origin, Request, Snapshot, SyntheticRequest};
use crate::expr::{Budget, Halt, Kinds, Lookup, Runtime, Scratch};
use crate::kube::{Api, ApiError, Call, Collection, Discovery, Resource, key_of, resource_version, uid_of};
use crate::policy::Operation;
use crate::policy::cleanup::Propagation;
use crate::value::{Document, Value};

/// The resources among `kinds` that can be listed, each once. A subresource has no objects of its own.
pub fn listable(kinds: &[Kinds], discovery: &Discovery) -> Vec<Resource> {
    let whole = kinds.iter().filter(|kinds| matches!(kinds.subresource.as_str(), "" | "*"));
    let mut found: Vec<Resource> = Vec::new();
    for resource in whole.flat_map(|kinds| discovery.preferred(kinds)) {
        if resource.allows("list") && !found.contains(resource) {
            found.push(resource.clone());
        }
    }
    found
}

pub fn reference(resource: &Resource, object: Value<'_>) -> Reference {
    let (namespace, name) = key_of(object);
    Reference {
        api_version: resource.api_version(),
        kind: resource.kind.clone(),
        namespace: namespace.into(),
        name: name.into(),
        uid: uid_of(object).into(),
    }
}

/// `None` also if another object has taken the name. An empty uid stands for any.
pub async fn read(api: &Api, collection: Collection, it: &Reference) -> Result<Option<Document>, ApiError> {
    let found = api.get_if_exists(&collection.within(&it.namespace).object(&it.name)).await?;
    Ok(found.filter(|found| it.uid.is_empty() || uid_of(found.value()) == it.uid))
}

/// Deletes `object` unless it has changed since it was read, which is a conflict. Says whether it was there.
pub async fn delete(
    api: &Api,
    collection: Collection,
    object: Value<'_>,
    propagation: Option<Propagation>,
) -> Result<bool, ApiError> {
    let (namespace, name) = key_of(object);
    let path = collection.within(namespace).object(name);
    let preconditions = json!({"uid": uid_of(object), "resourceVersion": resource_version(object)});
    let options = json!({"preconditions": preconditions, "propagationPolicy": propagation});
    match api.call(Call::new(Method::DELETE, &path).with_body(&options)).await {
        Err(error) if error.is_not_found() => Ok(false),
        other => other.map(|_| true),
    }
}

/// What is needed to judge the objects of one resource.
pub struct Judge<'j> {
    pub snapshot: &'j Snapshot,
    pub lookup: &'j dyn Lookup,
    pub resource: &'j Resource,
}

impl Judge<'_> {
    /// Shows `object` to `ask` as if nobody in particular were creating it.
    pub fn judge<T: Default>(
        &self,
        object: Value<'_>,
        budget: Budget,
        ask: impl for<'a> FnOnce(&'a Snapshot, &'a Request<'a>, &'a Runtime<'a>) -> Result<T, Halt>,
    ) -> Result<T, Halt> {
        self.judge_as(None, object, budget, ask)
    }

    /// Shows `object` to `ask` as if `user` were creating it. The name also serves as the user's uid and group.
    pub fn judge_as<T: Default>(
        &self,
        user: Option<&str>,
        object: Value<'_>,
        budget: Budget,
        ask: impl for<'a> FnOnce(&'a Snapshot, &'a Request<'a>, &'a Runtime<'a>) -> Result<T, Halt>,
    ) -> Result<T, Halt> {
        let scratch = Scratch::default();
        let rt = Runtime::new(&scratch, self.lookup, budget);
        let arena = rt.arena();
        let mut request = request_about(self.resource, object, Operation::Create, arena);
        if let (Some(user), Some(members)) = (user, request.as_object()) {
            let groups = Value::Array(arena.alloc([Value::String(user)]));
            let user =
                Value::object(&[("username", user.into()), ("uid", user.into()), ("groups", groups)], arena);
            request = members.with("userInfo", user, arena).into();
        }
        match Request::new(request, Origin::Background) {
            Ok(request) => ask(self.snapshot, &request, &rt),
            Err(_) => Ok(T::default()),
        }
    }
}

/// The AdmissionRequest that a watch stands in for. It has no user and no old object.
pub fn request_about<'a>(
    resource: &'a Resource,
    object: Value<'a>,
    operation: Operation,
    arena: &'a Bump,
) -> Value<'a> {
    let kind = Gvk { group: &resource.group, version: &resource.version, kind: &resource.kind };
    let request = SyntheticRequest::new(kind, &resource.plural, object, operation);
    let built = SyntheticRequest { object, old_object: Value::Null, ..request }.build(arena);
    // In Kyverno's background work, `request.namespace` is empty and not absent for a cluster-scoped object.
    built.as_object().map_or(built, |it| it.with("namespace", request.namespace.into(), arena).into())
}

/// A policy as the catalog would hold it.
#[cfg(test)]
pub fn load_entry(policy: &serde_json::Value) -> crate::cluster::catalog::Entry {
    use crate::cluster::{catalog::Entry, defaults::CrdDefaults, kinds::KINDS};
    let kind = KINDS.iter().find(|kind| policy["kind"] == kind.kind).unwrap();
    let defaults = CrdDefaults::new(&crate::expr::NoLookup, std::time::Instant::now());
    Entry::load(kind, Document::from_json(policy).into(), &Discovery::default(), &defaults, false)
}
