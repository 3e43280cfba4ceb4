//! Which requests a rule looks at.

mod constraints;
mod filter;
mod gatekeeper;

use std::sync::Arc;

use constraints::Constraints;
pub use filter::Filter;
use filter::Side;
pub use gatekeeper::Criteria;

use super::Subject;
use super::cel::MatchConditions;
use super::index::IndexKey;
use crate::expr::{Eval, Requirement, Runtime};
use crate::policy::cel::MatchConstraints;
use crate::policy::classic::MatchResources;

/// Why a rule does not look at a request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Miss<'a> {
    Kind,
    Operation,
    Namespace,
    Name,
    /// The `key=value` that the object lacks.
    Annotation(&'a str),
    Selector,
    NamespaceSelector,
    User,
    Excluded,
    /// The name of a webhook's match condition.
    Condition(&'a str),
}

impl Miss<'_> {
    /// The field of a classic rule that decided.
    pub fn field(self) -> &'static str {
        match self {
            Self::Kind => "kinds",
            Self::Operation => "operations",
            Self::Namespace => "namespaces",
            Self::Name => "names",
            Self::Annotation(_) => "annotations",
            Self::Selector => "selector",
            Self::NamespaceSelector => "namespaceSelector",
            Self::User => "subjects",
            Self::Excluded => "exclude",
            Self::Condition(_) => "matchConditions",
        }
    }
}

pub struct Matcher {
    requests: Requests,
    /// Between them they cover every request that the rule can match.
    pub(super) index_keys: Box<[IndexKey]>,
    /// The kinds whose subresources the rule names.
    pub(super) parent_kinds: Box<[Box<str>]>,
    /// Those of a ClusterPolicy's webhook, which all its rules share.
    conditions: Option<Arc<MatchConditions>>,
}

#[derive(PartialEq)]
enum Requests {
    Filtered {
        include: Filters,
        exclude: Filters,
    },
    Excepted(Filters),
    Constrained(Constraints, Option<Box<Constraints>>),
    Gatekeeper(Box<Criteria>),
    /// Documents that are no Kubernetes objects, by the kind that their request is given.
    Payloads(&'static str),
}

#[derive(PartialEq)]
enum Filters {
    Any(Box<[Filter]>),
    All(Box<[Filter]>),
}

impl Matcher {
    fn new(requests: Requests) -> Self {
        Self {
            index_keys: requests.index_keys().into(),
            parent_kinds: requests.parent_kinds(),
            requests,
            conditions: None,
        }
    }

    pub fn classic(include: &MatchResources, exclude: Option<&MatchResources>) -> Self {
        let exclude = exclude.map_or(Filters::Any([].into()), Filters::new);
        Self::new(Requests::Filtered { include: Filters::new(include), exclude })
    }

    pub fn exception(include: &MatchResources) -> Self {
        Self::new(Requests::Excepted(Filters::new(include)))
    }

    /// Whether the rule names this kind, which has this resource name, or is about every kind.
    pub(super) fn names(&self, kind: &str, resource: &str) -> bool {
        self.index_keys
            .iter()
            .any(|key| [Some(kind), Some(resource), None].into_iter().any(|it| key.is_for(it)))
    }

    /// A binding narrows what its policy matches.
    pub fn constraints(policy: &MatchConstraints, binding: Option<&MatchConstraints>) -> Self {
        Self::new(Requests::Constrained(
            Constraints::new(policy),
            binding.map(Constraints::new).map(Box::new),
        ))
    }

    pub(super) fn gatekeeper(criteria: Criteria) -> Self {
        Self::new(Requests::Gatekeeper(criteria.into()))
    }

    /// Matches JSON documents that are no Kubernetes objects, and nothing else.
    pub fn payloads() -> Self {
        Self::payloads_of("")
    }

    pub fn payloads_of(kind: &'static str) -> Self {
        Self::new(Requests::Payloads(kind))
    }

    #[must_use]
    pub fn provided(self, conditions: Option<Arc<MatchConditions>>) -> Self {
        Self { conditions, ..self }
    }

    /// What a request must have to match an exception.
    pub(super) fn requirement(&self) -> Requirement {
        let each = |filters: &[Filter]| filters.iter().map(Filter::requirement).collect();
        match &self.requests {
            Requests::Excepted(Filters::Any(filters)) => Requirement::Any(each(filters)),
            Requests::Excepted(Filters::All(filters)) => Requirement::All(each(filters)),
            _ => Requirement::NONE,
        }
    }

    /// Whether both are sure to match the same requests.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        self.index_keys == other.index_keys
            && self.conditions.is_none()
            && other.conditions.is_none()
            && self.requests == other.requests
    }

    /// `None` means that the rule applies.
    #[inline]
    pub fn miss<'a>(&'a self, subject: &Subject<'a>, rt: &Runtime<'a>) -> Eval<'a, Option<Miss<'a>>> {
        match (self.requests.miss(subject, rt)?, &self.conditions) {
            (None, Some(conditions)) if !subject.met_conditions => {
                Ok(conditions.unmet(subject, rt)?.map(Miss::Condition))
            }
            (miss, _) => Ok(miss),
        }
    }
}

impl Requests {
    fn index_keys(&self) -> Vec<IndexKey> {
        match self {
            Self::Filtered { include: Filters::Any(filters), .. } => {
                filters.iter().flat_map(keys_of).collect()
            }
            // All must hold, so any one will do: the first that names kinds is likely the narrowest.
            Self::Filtered { include: Filters::All(filters), .. } => {
                let narrowest = filters.iter().find(|filter| !filter.kinds.is_empty()).or(filters.first());
                narrowest.map(keys_of).unwrap_or_default()
            }
            Self::Excepted(_) => Vec::new(),
            Self::Constrained(policy, _) => policy.index_keys(),
            Self::Gatekeeper(criteria) => criteria.index_keys(),
            Self::Payloads(kind) => vec![IndexKey::new(Some(kind), None)],
        }
    }

    fn parent_kinds(&self) -> Box<[Box<str>]> {
        let Self::Filtered { include: Filters::Any(filters) | Filters::All(filters), .. } = self else {
            return [].into();
        };
        let parents = filters
            .iter()
            .flat_map(|filter| &filter.kinds)
            .filter(|kind| kind.subresource.as_literal() != Some(""));
        parents.filter_map(|parent| Some(parent.kind.as_literal()?.into())).collect()
    }

    #[inline]
    fn miss<'a>(&'a self, subject: &Subject<'a>, rt: &Runtime<'a>) -> Eval<'a, Option<Miss<'a>>> {
        match self {
            Self::Payloads(kind) => {
                Ok((!subject.request.is_payload() || subject.request.kind.kind != *kind)
                    .then_some(Miss::Kind))
            }
            _ if subject.request.is_payload() => Ok(Some(Miss::Kind)),
            Self::Filtered { include, exclude } => match include.miss(Side::Match, subject, rt)? {
                None => Ok(exclude.miss(Side::Exclude, subject, rt)?.is_none().then_some(Miss::Excluded)),
                miss => Ok(miss),
            },
            Self::Gatekeeper(criteria) => criteria.miss(subject, rt),
            Self::Excepted(include) => include.miss(Side::Exception, subject, rt),
            Self::Constrained(policy, binding) => match (policy.miss(subject, rt)?, binding) {
                (None, Some(binding)) => binding.miss(subject, rt),
                (miss, _) => Ok(miss),
            },
        }
    }
}

fn keys_of(filter: &Filter) -> Vec<IndexKey> {
    fn literals_or_all<'f>(names: impl Iterator<Item = Option<&'f str>>) -> Vec<Option<&'f str>> {
        let names: Vec<_> = names.collect();
        if names.is_empty() || names.contains(&None) { vec![None] } else { names }
    }
    let kinds = literals_or_all(filter.kinds.iter().map(|kind| kind.kind.as_literal()));
    let namespaces = literals_or_all(filter.namespaces.iter().map(|namespace| namespace.as_literal()));
    kinds
        .iter()
        .flat_map(|&kind| namespaces.iter().map(move |&namespace| IndexKey::new(kind, namespace)))
        .collect()
}

impl Filters {
    /// An empty filter matches nothing.
    fn new(written: &MatchResources) -> Self {
        let inline = [written.inline_filter()];
        if written.any.is_empty()
            && !written.all.is_empty()
            && written.all.iter().all(|filter| !filter.is_empty())
        {
            return Self::All(written.all.iter().map(Filter::new).collect());
        }
        let filters = if written.any.is_empty() { inline.as_slice() } else { &written.any };
        Self::Any(filters.iter().filter(|filter| !filter.is_empty()).map(Filter::new).collect())
    }

    #[inline]
    fn miss<'a>(&'a self, side: Side, subject: &Subject<'a>, rt: &Runtime<'a>) -> Eval<'a, Option<Miss<'a>>> {
        match self {
            Self::Any(filters) => {
                // Of several misses, the one that got past the kind says most.
                let mut nearest = Miss::Kind;
                for filter in filters {
                    match filter.miss(side, subject, rt)? {
                        None => return Ok(None),
                        Some(miss) if nearest == Miss::Kind => nearest = miss,
                        Some(_) => {}
                    }
                }
                Ok(Some(nearest))
            }
            Self::All(filters) => {
                filters.iter().find_map(|filter| filter.miss(side, subject, rt).transpose()).transpose()
            }
        }
    }
}
