//! A request at one point of its evaluation: the object as mutated so far, and facts found on demand.

use std::cell::Cell;

use super::{Gvk, Origin, Request};
use crate::expr::rego::Data;
use crate::expr::{Eval, Query, Runtime};
use crate::policy::Operation;
use crate::value::{Object, Value};

#[derive(Clone)]
pub struct Subject<'a> {
    pub request: &'a Request<'a>,
    /// The kind that policies name: for a subresource, that of its parent.
    pub kind: Gvk<'a>,
    /// What `namespaces` in a policy is compared with: for a Namespace, its own name.
    pub namespace: &'a str,
    /// The object as earlier rules left it; on DELETE the old one.
    pub object: Value<'a>,
    /// This is the old object of an UPDATE, judged as if some unknown user were creating it.
    pub is_prior: bool,
    /// The match conditions of the policy's webhook are known to hold.
    pub met_conditions: bool,
    /// An ExpansionTemplate has made it up.
    pub(super) is_generated: bool,
    /// The request as Rego reads it.
    pub(super) review: Cell<Option<&'a Data>>,
    /// For its settings, and for the one kind of rule that asks what other rules have found.
    pub(super) snapshot: Option<&'a super::Snapshot>,
    request_value: Lazy<'a>,
    /// The object's Pod template as autogen shows it, and its `images`.
    pub(super) as_pod: Lazy<'a>,
    pub(super) images: Lazy<'a>,
    namespace_object: Lazy<'a>,
    roles: Lazy<'a>,
}

/// A value that is worked out at most once, if at all.
#[derive(Clone, Default)]
pub(super) struct Lazy<'a>(Cell<Option<Eval<'a>>>);

impl<'a> Lazy<'a> {
    #[inline]
    pub fn get_or(&self, find: impl FnOnce() -> Eval<'a>) -> Eval<'a> {
        self.0.get().unwrap_or_else(|| {
            let found = find();
            self.0.set(Some(found));
            found
        })
    }

    /// Keeps no fault, for work that a tenant's budget may end and a later rule's may not.
    pub fn get_or_retry(&self, find: impl FnOnce() -> Eval<'a>) -> Eval<'a> {
        self.0.get().unwrap_or_else(|| find().inspect(|&found| self.0.set(Some(Ok(found)))))
    }
}

impl<'a> Subject<'a> {
    pub fn new(request: &'a Request<'a>, kind: Gvk<'a>) -> Self {
        Self {
            request,
            kind,
            namespace: if request.is_for_namespace() { request.object_name() } else { request.namespace },
            object: request.current_object(),
            is_prior: false,
            met_conditions: false,
            is_generated: false,
            review: Cell::new(None),
            snapshot: None,
            request_value: Lazy(Cell::new(Some(Ok(request.value)))),
            as_pod: Lazy::default(),
            images: Lazy::default(),
            namespace_object: Lazy::default(),
            roles: Lazy::default(),
        }
    }

    /// The same request after a mutation.
    pub fn with_object(&self, object: Value<'a>, rt: &Runtime<'a>) -> &'a Self {
        let [request_value, as_pod, images] = Default::default();
        rt.arena().alloc(Self {
            object,
            request_value,
            as_pod,
            images,
            review: Cell::new(None),
            ..self.clone()
        })
    }

    /// The creation of the object that this UPDATE replaces.
    pub fn prior(&self, rt: &Runtime<'a>) -> &'a Self {
        let (arena, object) = (rt.arena(), self.request.old_object);
        let value = self.request.value.as_object().unwrap_or(Object::EMPTY);
        let value = value
            .with("operation", Operation::Create.as_str().into(), arena)
            .with("object", object, arena)
            .with("oldObject", Value::Null, arena)
            .into();
        // Nothing is created through a subresource, so a rule on one tolerates no earlier violation.
        let (operation, old_object) = (Operation::Create, Value::Null);
        let request = Request { value, operation, object, old_object, subresource: "", ..*self.request };
        arena.alloc(Self {
            is_prior: true,
            met_conditions: true,
            snapshot: self.snapshot,
            ..Self::new(arena.alloc(request), request.kind)
        })
    }

    /// The AdmissionRequest, holding the object as it now is.
    #[inline]
    pub fn request_value(&self, rt: &Runtime<'a>) -> Eval<'a> {
        self.request_value.get_or(|| {
            let request = self.request.value.as_object().unwrap_or(Object::EMPTY);
            Ok(request.with("object", self.object, rt.arena()).into())
        })
    }

    /// The Namespace that the object lives in; null if it has none or that does not exist.
    pub fn namespace_object(&self, rt: &Runtime<'a>) -> Eval<'a> {
        self.namespace_object.get_or(|| match self.request.object_namespace() {
            "" => Ok(Value::Null),
            name => rt.fetch_if_exists(&Query::Namespace { name }).map(Option::unwrap_or_default),
        })
    }

    pub fn namespace_labels(&self, rt: &Runtime<'a>) -> Eval<'a> {
        Ok(self.namespace_object(rt)?.at(&["metadata", "labels"]))
    }

    /// Whether `role`, written `NAMESPACE:NAME`, belongs to the namespace of this request.
    pub fn is_within_role(&self, role: &str) -> bool {
        role.split_once(':').is_some_and(|(namespace, _)| namespace == self.namespace)
    }

    /// `{"roles": […], "clusterRoles": […]}` of the requesting user.
    pub fn roles(&self, rt: &Runtime<'a>) -> Eval<'a> {
        self.roles.get_or(|| {
            if self.request.origin == Origin::Background {
                return Ok(Value::Null);
            }
            let (username, groups) = (self.request.username(), self.request.groups());
            let query = Query::Roles { namespace: self.namespace, username, groups };
            rt.fetch_if_exists(&query).map(Option::unwrap_or_default)
        })
    }
}
