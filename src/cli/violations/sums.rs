//! Violations, and their sums by policy, namespace or the like.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde_json::{Map, Value as Json, json};

use crate::policy::StringMap;
use crate::report::ResultKind;

/// What people see where a violation has no namespace, label or the like.
pub const NONE: &str = "(none)";

pub const COUNTS: [&str; 4] = ["fail", "warn", "error", "objects"];

/// An object that has violations.
#[derive(Default)]
pub struct Subject {
    pub context: String,
    pub api_version: String,
    pub kind: String,
    pub namespace: String,
    pub uid: String,
    /// Those that are summed up by: its own, or else its namespace's.
    pub labels: StringMap,
}

pub struct Violation {
    pub subject: Arc<Subject>,
    pub policy: String,
    pub rule: String,
    pub severity: String,
    pub category: String,
    pub result: ResultKind,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Dimension {
    Policy,
    Rule,
    Namespace,
    Kind,
    Severity,
    Category,
    Context,
    Label(String),
}

impl Dimension {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let named = [
            Self::Policy,
            Self::Rule,
            Self::Namespace,
            Self::Kind,
            Self::Severity,
            Self::Category,
            Self::Context,
        ];
        let label =
            text.strip_prefix("label:").filter(|key| !key.is_empty()).map(|key| Self::Label(key.into()));
        let found = label.or_else(|| named.into_iter().find(|it| it.name() == text));
        found.ok_or(
            "expected policy, rule, namespace, kind, severity, category, context, or the like of label:team",
        )
    }

    pub fn name(&self) -> String {
        match self {
            Self::Policy => "policy".into(),
            Self::Rule => "rule".into(),
            Self::Namespace => "namespace".into(),
            Self::Kind => "kind".into(),
            Self::Severity => "severity".into(),
            Self::Category => "category".into(),
            Self::Context => "context".into(),
            Self::Label(key) => format!("label:{key}"),
        }
    }

    fn of<'v>(&self, violation: &'v Violation) -> &'v str {
        let subject = &violation.subject;
        match self {
            Self::Policy => &violation.policy,
            Self::Rule => &violation.rule,
            Self::Namespace => &subject.namespace,
            Self::Kind => &subject.kind,
            Self::Severity => &violation.severity,
            Self::Category => &violation.category,
            Self::Context => &subject.context,
            Self::Label(key) => subject.labels.get(key).map_or("", String::as_str),
        }
    }
}

#[derive(Default)]
pub struct Counts {
    results: BTreeMap<ResultKind, usize>,
    objects: HashSet<*const Subject>,
}

impl Counts {
    fn add(&mut self, violation: &Violation) {
        *self.results.entry(violation.result).or_default() += 1;
        self.objects.insert(Arc::as_ptr(&violation.subject));
    }

    /// In the order of [`COUNTS`].
    pub fn numbers(&self) -> [usize; 4] {
        let of = |result| self.results.get(&result).copied().unwrap_or(0);
        [of(ResultKind::Fail), of(ResultKind::Warn), of(ResultKind::Error), self.objects.len()]
    }

    pub fn violations(&self) -> usize {
        self.results.values().sum()
    }

    fn members(&self) -> impl Iterator<Item = (String, Json)> {
        COUNTS.map(String::from).into_iter().zip(self.numbers().map(Json::from))
    }
}

pub struct Sums<'v> {
    by: &'v [Dimension],
    /// The one with the most violations first.
    pub rows: Vec<(Vec<&'v str>, Counts)>,
    pub total: Counts,
}

impl<'v> Sums<'v> {
    pub fn of(violations: &'v [Violation], by: &'v [Dimension]) -> Self {
        let (mut groups, mut total) = (BTreeMap::<Vec<&str>, Counts>::new(), Counts::default());
        for violation in violations {
            groups.entry(by.iter().map(|it| it.of(violation)).collect()).or_default().add(violation);
            total.add(violation);
        }
        let mut rows = Vec::from_iter(groups);
        rows.sort_by_key(|(_, counts)| Reverse(counts.violations()));
        Self { by, rows, total }
    }

    pub fn header(&self) -> Vec<String> {
        self.by.iter().map(Dimension::name).chain(COUNTS.map(String::from)).collect()
    }

    /// The rows below [`Self::header`], with `none` for an empty name.
    pub fn cells(&self, none: &str) -> impl Iterator<Item = Vec<String>> {
        self.rows.iter().map(move |(names, counts)| {
            let names = names.iter().map(|name| if name.is_empty() { none } else { name }.to_owned());
            names.chain(counts.numbers().map(|number| number.to_string())).collect()
        })
    }

    pub fn to_json(&self) -> Json {
        let rows = self.rows.iter().map(|(names, counts)| {
            let names = self.by.iter().map(Dimension::name).zip(names.iter().copied().map(Json::from));
            names.chain(counts.members()).collect::<Map<_, _>>()
        });
        json!({"rows": rows.collect::<Vec<_>>(), "total": self.total.members().collect::<Map<_, _>>()})
    }
}
