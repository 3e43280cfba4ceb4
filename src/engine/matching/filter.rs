//! One entry of `match` or `exclude`: every part of it must hold.

use super::Miss;
use crate::engine::selector::{Selector, Tag};
use crate::engine::{Origin, Subject};
use crate::expr::{Eval, Requirement, Runtime};
use crate::policy::classic::{self, ResourceFilter};
use crate::policy::{KindSelector, Operation};
use crate::text::{Wildcard, wildcard};
use crate::value::Value;

#[derive(PartialEq)]
pub struct Filter {
    pub kinds: Box<[Kind]>,
    pub operations: Box<[Operation]>,
    pub namespaces: Box<[Wildcard]>,
    name: Option<Wildcard>,
    names: Box<[Wildcard]>,
    annotations: Box<[Tag]>,
    selector: Option<Selector>,
    namespace_selector: Option<Selector>,
    users: Option<Users>,
}

#[derive(PartialEq)]
pub struct Kind {
    pub group: Wildcard,
    pub version: Wildcard,
    pub kind: Wildcard,
    pub subresource: Wildcard,
}

#[derive(PartialEq)]
struct Users {
    subjects: Vec<classic::Subject>,
    roles: Vec<String>,
    cluster_roles: Vec<String>,
}

/// Whether a filter is read to take requests in, to keep them out, or to let them off.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Match,
    Exclude,
    Exception,
}

impl Filter {
    pub(super) fn new(filter: &ResourceFilter) -> Self {
        let wildcards = |patterns: &[String]| patterns.iter().map(|pattern| Wildcard::new(pattern)).collect();
        let resources = &filter.resources;
        Self {
            kinds: resources.kinds.iter().map(Kind::new).collect(),
            operations: resources.operations.as_slice().into(),
            namespaces: wildcards(&resources.namespaces),
            name: (!resources.name.is_empty()).then(|| Wildcard::new(&resources.name)),
            names: wildcards(&resources.names),
            annotations: resources.annotations.iter().map(|(key, value)| Tag::new(key, value)).collect(),
            selector: resources.selector.as_ref().map(Selector::new),
            namespace_selector: resources.namespace_selector.as_ref().map(Selector::new),
            users: filter.has_user_info().then(|| Users {
                subjects: filter.subjects.clone(),
                roles: filter.roles.clone(),
                cluster_roles: filter.cluster_roles.clone(),
            }),
        }
    }

    pub(super) fn requirement(&self) -> Requirement {
        Requirement::All(vec![
            Requirement::matching_any(&["request", "namespace"], &self.namespaces),
            Requirement::matching_any(&["request", "name"], self.name.as_slice()),
            Requirement::matching_any(&["request", "name"], &self.names),
            self.selector.as_ref().map_or(Requirement::NONE, Selector::requirement),
        ])
    }

    /// The first part that does not hold. Those that may need a lookup come last.
    pub(super) fn miss<'a>(
        &'a self,
        side: Side,
        subject: &Subject<'a>,
        rt: &Runtime<'a>,
    ) -> Eval<'a, Option<Miss<'a>>> {
        let request = subject.request;
        let metadata = |field| subject.object.at(&["metadata", field]);
        Ok(Some(if !none_or_any(&self.kinds, |kind| kind.matches(subject)) {
            Miss::Kind
        } else if !none_or_any(&self.operations, |&operation| operation == request.operation) {
            Miss::Operation
        } else if !none_or_any(&self.namespaces, |namespace| namespace.matches(subject.namespace)) {
            Miss::Namespace
        } else if ![self.name.as_slice(), &self.names]
            .iter()
            .all(|names| none_or_any(names, |name| name.matches(request.object_name())))
        {
            Miss::Name
        } else if let Some(lacking) =
            self.annotations.iter().find(|tag| !tag.is_among(metadata("annotations")))
        {
            Miss::Annotation(&lacking.text)
        } else if self.selector.as_ref().is_some_and(|selector| !selector.matches(metadata("labels"))) {
            Miss::Selector
        } else if let Some(selector) = &self.namespace_selector
            && (request.is_for_namespace() || !selector.matches(subject.namespace_labels(rt)?))
        {
            Miss::NamespaceSelector
        } else if let Some(users) = &self.users
            && !users.include(side, subject, rt)?
        {
            Miss::User
        } else {
            return Ok(None);
        }))
    }
}

#[inline]
fn none_or_any<T>(options: &[T], holds: impl Fn(&T) -> bool) -> bool {
    options.is_empty() || options.iter().any(holds)
}

impl Kind {
    fn new(selector: &KindSelector) -> Self {
        Self {
            group: Wildcard::new(&selector.group),
            version: Wildcard::new(&selector.version),
            kind: Wildcard::new(&selector.kind),
            subresource: Wildcard::new(&selector.subresource),
        }
    }

    #[inline]
    fn matches(&self, subject: &Subject<'_>) -> bool {
        let (gvk, subresource) = (subject.kind, subject.request.subresource);
        // Ephemeral containers are added through a subresource, and must not slip past a rule on Pods.
        let adds_containers =
            || subresource == "ephemeralcontainers" && gvk.kind == "Pod" && gvk.group.is_empty();
        self.kind.matches(gvk.kind)
            && self.group.matches(gvk.group)
            && self.version.matches(gvk.version)
            && (self.subresource.matches(subresource) || adds_containers() && self.subresource.matches(""))
    }
}

impl Users {
    fn include<'a>(&self, side: Side, subject: &Subject<'a>, rt: &Runtime<'a>) -> Eval<'a, bool> {
        if subject.is_prior {
            return Ok(false);
        }
        if side != Side::Exclude && is_anonymous(subject, rt)? {
            return Ok(true);
        }
        if !none_or_any(&self.subjects, |named| is_user(named, subject)) {
            return Ok(false);
        }
        for (wanted, field) in [(&self.roles, "roles"), (&self.cluster_roles, "clusterRoles")] {
            if !wanted.is_empty() {
                let bound = subject.roles(rt)?.field(field).items();
                // A Role frees its holder from a rule only in its own namespace.
                let counts =
                    |role: &&String| side == Side::Match || field != "roles" || subject.is_within_role(role);
                if !wanted.iter().filter(counts).any(|role| bound.contains(&Value::String(role))) {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}

/// Where nobody is known to be asking, `match` does not ask who.
fn is_anonymous<'a>(subject: &Subject<'a>, rt: &Runtime<'a>) -> Eval<'a, bool> {
    let request = subject.request;
    Ok(request.origin != Origin::Admission
        && request.username().is_empty()
        && request.groups().is_empty()
        && subject.roles(rt)?.members().all(|(_, roles)| roles.items().is_empty()))
}

fn is_user(named: &classic::Subject, subject: &Subject<'_>) -> bool {
    let request = subject.request;
    match named.kind.as_str() {
        "User" => wildcard::matches(&named.name, request.username()),
        "Group" => request.groups().iter().any(|group| wildcard::matches(&named.name, group.text())),
        "ServiceAccount" => request.service_account().is_some_and(|(namespace, name)| {
            wildcard::matches(&named.namespace, namespace) && wildcard::matches(&named.name, name)
        }),
        _ => false,
    }
}
