//! `match` and `applyTo`, with the meaning that they have in Gatekeeper.

use std::sync::Arc;

use super::{IndexKey, Miss};
use crate::engine::selector::Selector;
use crate::engine::{Gvk, Origin, Subject};
use crate::expr::{Eval, Runtime};
use crate::policy::gatekeeper::{ApplyTo, Match, Process, Reach, SUBRESOURCES, Scope, Source, Webhook};
use crate::policy::{LabelSelector, Operation};
use crate::text::{Wildcard, wildcard};
use crate::value::Value;

const IGNORE_LABEL: &str = "admission.gatekeeper.sh/ignore";

#[derive(PartialEq)]
pub struct Criteria {
    /// Each group with its kind.
    kinds: Box<[[Wildcard; 2]]>,
    /// `None` for a constraint.
    apply_to: Option<Box<[ApplyTo]>>,
    scope: Scope,
    source: Source,
    namespaces: Box<[Wildcard]>,
    excluded_namespaces: Box<[Wildcard]>,
    name: Option<Box<str>>,
    selector: Option<Selector>,
    namespace_selector: Option<Selector>,
    /// The only enforcement point that the rule is for.
    origin: Option<Origin>,
    reach: Arc<Reach>,
}

impl Criteria {
    pub fn new(
        written: &Match,
        apply_to: Option<&[ApplyTo]>,
        origin: Option<Origin>,
        reach: &Arc<Reach>,
    ) -> Self {
        let selector = |it: &LabelSelector| (*it != LabelSelector::default()).then(|| Selector::new(it));
        let patterns = |all: &[String]| all.iter().map(|it| Wildcard::new(it)).collect();
        Self {
            kinds: written.group_kinds().into_iter().map(|pair| pair.map(Wildcard::new)).collect(),
            apply_to: apply_to.map(Box::from),
            scope: written.scope.unwrap_or(Scope::All),
            source: written.source.unwrap_or(Source::All),
            namespaces: patterns(&written.namespaces),
            excluded_namespaces: patterns(&written.excluded_namespaces),
            name: (!written.name.is_empty()).then(|| written.name.as_str().into()),
            selector: selector(&written.label_selector),
            namespace_selector: selector(&written.namespace_selector),
            origin,
            reach: Arc::clone(reach),
        }
    }

    pub(super) fn index_keys(&self) -> Vec<IndexKey> {
        let applied = self.apply_to.iter().flatten().flat_map(|it| &it.kinds).map(|kind| Some(kind.as_str()));
        let mut kinds: Vec<_> = applied.collect();
        if kinds.is_empty() {
            kinds.extend(self.kinds.iter().map(|[_, kind]| kind.as_literal()));
        }
        // The index knows the request for a subresource by its parent, which can be any resource.
        let is_subresource = |kind: &&str| SUBRESOURCES.iter().any(|it| it.3 == *kind && it.1 != *kind);
        let kinds = kinds
            .into_iter()
            .map(|kind| kind.filter(|kind| !is_subresource(kind) && *kind != "TokenRequest"));
        // `namespaces` says nothing about cluster-wide objects.
        let literals: Option<Vec<_>> =
            self.namespaces.iter().map(Wildcard::as_literal).chain([Some("")]).collect();
        let namespaces = literals
            .filter(|all| all.len() > 1)
            .map_or(vec![None], |all| all.into_iter().map(Some).collect());
        kinds
            .flat_map(|kind| namespaces.iter().map(move |&namespace| IndexKey::new(kind, namespace)))
            .collect()
    }

    pub(super) fn miss<'a>(&self, subject: &Subject<'a>, rt: &Runtime<'a>) -> Eval<'a, Option<Miss<'a>>> {
        let (request, namespace) = (subject.request, subject.namespace);
        let is_among = |patterns: &[Wildcard]| patterns.iter().any(|pattern| pattern.matches(namespace));
        // For a constraint the old object counts too, so that removing a label is no way past it.
        let objects =
            [subject.object, if self.apply_to.is_none() { request.old_object } else { Value::Null }];
        let selects =
            |selector: &Selector| objects.iter().any(|it| !it.is_null() && selector.matches(labels(*it)));
        Ok(Some(if !self.is_for_kind(subject) {
            Miss::Kind
        } else if !self.is_for_operation(subject) {
            Miss::Operation
        } else if !namespace.is_empty() && !self.namespaces.is_empty() && !is_among(&self.namespaces) {
            Miss::Namespace
        } else if self.name.as_deref().is_some_and(|pattern| !is_named(pattern, subject.object)) {
            Miss::Name
        } else if self.selector.as_ref().is_some_and(|selector| !selects(selector)) {
            Miss::Selector
        } else if !namespace.is_empty()
            && (is_among(&self.excluded_namespaces) || self.is_exempt(subject, rt)?)
        {
            Miss::Excluded
        } else if let Some(selector) = self.namespace_selector.as_ref().filter(|_| !namespace.is_empty())
            && !if request.is_for_namespace() {
                selects(selector)
            } else {
                selector.matches(subject.namespace_labels(rt)?)
            }
        {
            Miss::NamespaceSelector
        } else {
            return Ok(None);
        }))
    }

    fn is_for_kind(&self, subject: &Subject<'_>) -> bool {
        let (request, Gvk { group, version, kind }) = (subject.request, subject.request.kind);
        let is_applied = |it: &ApplyTo| {
            let is_for = |it: &String| it == "*" || it == request.operation.as_str();
            it.includes(group, version, kind)
                && (it.operations.is_empty() || it.operations.iter().any(is_for))
        };
        self.kinds.iter().any(|[groups, kinds]| kinds.matches(kind) && groups.matches(group))
            && self.apply_to.as_deref().is_none_or(|all| all.is_empty() || all.iter().any(is_applied))
            && (self.scope == Scope::All
                || (self.scope == Scope::Cluster) == request.object_namespace().is_empty())
            && (self.source == Source::All || (self.source == Source::Generated) == subject.is_generated)
    }

    fn is_for_operation(&self, subject: &Subject<'_>) -> bool {
        let request = subject.request;
        let is_asked_for = |webhook: &Webhook| {
            let requested = (request.resource.group, subject.kind.kind, request.subresource);
            webhook.operations.contains(&request.operation)
                && (request.subresource.is_empty()
                    || SUBRESOURCES.iter().any(|it| (it.0, it.1, it.2) == requested))
        };
        self.origin.is_none_or(|origin| origin == request.origin)
            && (self.apply_to.is_none() || matches!(request.operation, Operation::Create | Operation::Update))
            && (request.origin != Origin::Admission
                || subject.is_generated
                || self.reach.webhook.as_ref().is_none_or(is_asked_for))
    }

    fn is_exempt<'a>(&self, subject: &Subject<'a>, rt: &Runtime<'a>) -> Eval<'a, bool> {
        let process = match subject.request.origin {
            _ if self.apply_to.is_some() && !subject.is_generated => Process::MutationWebhook,
            Origin::Background => Process::Audit,
            Origin::Admission | Origin::Offline => Process::Webhook,
        };
        if self.reach.exemptions.iter().any(|it| it.covers(process, subject.namespace)) {
            return Ok(true);
        }
        let mut may_opt_out = self.reach.webhook.iter().flat_map(|it| &it.exempt_namespaces);
        if process == Process::Audit || !may_opt_out.any(|it| wildcard::matches(it, subject.namespace)) {
            return Ok(false);
        }
        let labels = if subject.request.is_for_namespace() {
            labels(subject.object)
        } else {
            subject.namespace_labels(rt)?
        };
        Ok(labels.get(IGNORE_LABEL).is_some())
    }
}

fn labels(object: Value<'_>) -> Value<'_> {
    object.at(&["metadata", "labels"])
}

/// Of a name that is still to be generated, only the start is known.
fn is_named(pattern: &str, object: Value<'_>) -> bool {
    let [name, start] = ["name", "generateName"].map(|field| object.at(&["metadata", field]).text());
    wildcard::matches(pattern, name) || pattern.ends_with('*') && wildcard::matches(pattern, start)
}
