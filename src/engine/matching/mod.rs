//! Which requests a rule looks at.

mod filter;
mod selector;

use filter::Side;
pub use filter::{Filter, Kind};
pub use selector::Selector;

use super::Subject;
use crate::expr::{Eval, Runtime};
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
}

pub struct Matcher {
    include: Filters,
    exclude: Filters,
}

enum Filters {
    Any(Box<[Filter]>),
    All(Box<[Filter]>),
}

/// Where the index files a rule. `None` stands for every kind, or every namespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndexKey<'a> {
    pub kind: Option<&'a str>,
    pub namespace: Option<&'a str>,
}

impl Matcher {
    pub fn classic(include: &MatchResources, exclude: Option<&MatchResources>) -> Self {
        Self {
            include: Filters::new(include),
            exclude: exclude.map_or(Filters::Any([].into()), Filters::new),
        }
    }

    /// `None` means that the rule applies.
    #[inline]
    pub fn miss<'a>(&'a self, subject: &Subject<'a>, rt: &Runtime<'a>) -> Eval<'a, Option<Miss<'a>>> {
        if let Some(miss) = self.include.miss(Side::Match, subject, rt)? {
            return Ok(Some(miss));
        }
        Ok(self.exclude.miss(Side::Exclude, subject, rt)?.is_none().then_some(Miss::Excluded))
    }

    /// Keys that between them cover every request that the rule can match.
    pub fn index_keys(&self) -> Vec<IndexKey<'_>> {
        match &self.include {
            Filters::Any(filters) => filters.iter().flat_map(keys_of).collect(),
            // All must hold, so any one will do: the first that names kinds is likely the narrowest.
            Filters::All(filters) => {
                let narrowest = filters.iter().find(|filter| !filter.kinds.is_empty()).or(filters.first());
                narrowest.map(keys_of).unwrap_or_default()
            }
        }
    }
}

fn keys_of(filter: &Filter) -> Vec<IndexKey<'_>> {
    fn literals_or_all<'f>(names: impl Iterator<Item = Option<&'f str>>) -> Vec<Option<&'f str>> {
        let names: Vec<_> = names.collect();
        if names.is_empty() || names.contains(&None) { vec![None] } else { names }
    }
    let kinds = literals_or_all(filter.kinds.iter().map(|kind| kind.kind.as_literal()));
    let namespaces = literals_or_all(filter.namespaces.iter().map(|namespace| namespace.as_literal()));
    kinds
        .iter()
        .flat_map(|&kind| namespaces.iter().map(move |&namespace| IndexKey { kind, namespace }))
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
