//! Judges the objects that Kyverno has reported on, and compares.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use crate::cli::survey::Survey;
use crate::cli::{Error, Result};
use crate::controllers::existing::Judge;
use crate::engine::{Phase, Snapshot};
use crate::expr::{Budget, Lookup, LookupError, Query, Wait};
use crate::kube::{Resource, key_of, list, uid_of};
use crate::lookups::live::Live;
use crate::report::{Finding, Process, ReportApi, ResultKind, RuleKey, rule_key};
use crate::server::STACK;
use crate::value::{Document, Value};

const ACCESS_REVIEWS: &str = "/apis/authorization.k8s.io/v1/subjectaccessreviews";

/// A rule by its place in the list of those that are compared.
type Results = Vec<(usize, ResultKind)>;

#[derive(Default)]
pub struct Comparison {
    pub objects: usize,
    /// By the rule, Kyverno's result and usher's: how many objects, and one of them.
    differences: BTreeMap<(String, ResultKind, ResultKind), (usize, String)>,
}

/// What Kyverno's reports say of the rules that a scan runs.
#[derive(Default)]
struct Reported {
    /// By the object's uid.
    results: HashMap<String, Results>,
    /// The API version and kind of the objects.
    kinds: BTreeSet<(String, String)>,
    rules: HashSet<usize>,
}

impl Comparison {
    pub async fn make(survey: &Survey, snapshot: &Snapshot, live: &Live) -> Result<Self> {
        let scanned = snapshot.policies().iter().filter(|policy| policy.background);
        let keys: Vec<RuleKey<'_>> = scanned
            .flat_map(|policy| {
                policy.rules.iter().filter(|it| it.phase == Phase::Validate).map(|it| rule_key(policy, it))
            })
            .collect();
        let numbers: HashMap<_, _> =
            keys.iter().enumerate().map(|(number, key)| (key.join("\n"), number)).collect();
        let number = |finding: &Finding| numbers.get(&finding.key().join("\n")).copied();
        let (reported, mut comparison) = (Reported::read(survey, &number).await?, Self::default());
        for resource in
            reported.kinds.iter().filter_map(|(version, kind)| survey.discovery.by_kind(version, kind))
        {
            let mut compare = |object: Value<'_>| {
                let Some(theirs) = reported.results.get(uid_of(object)) else { return };
                let judge = Judge { snapshot, lookup: &ReadOnly(live), resource };
                let mut ours = tokio::task::block_in_place(|| {
                    stacker::maybe_grow(STACK / 2, STACK, || findings(&judge, object))
                });
                // A rule that is in no report may be kept out of them.
                ours.retain(|it| number(it).is_some_and(|rule| reported.rules.contains(&rule)));
                comparison.objects += 1;
                let rules: BTreeSet<_> =
                    theirs.iter().map(|(rule, _)| *rule).chain(ours.iter().filter_map(number)).collect();
                for rule in rules {
                    let before = worst(theirs.iter().filter(|it| it.0 == rule).map(|it| it.1));
                    let own = || ours.iter().filter(|it| number(it) == Some(rule));
                    let after = worst(own().map(|it| it.result));
                    if let Some([_, policy, rule]) = keys.get(rule).filter(|_| before != after) {
                        let why = own()
                            .find(|it| it.result == after && after != ResultKind::Pass)
                            .map(|it| &*it.message);
                        let key =
                            (format!("{policy}/{rule}").trim_end_matches('/').to_owned(), before, after);
                        comparison
                            .differences
                            .entry(key)
                            .or_insert_with(|| (0, example(resource, object, why)))
                            .0 += 1;
                    }
                }
            };
            let collection = resource.collection();
            let listed = list(&survey.api, &collection, &mut compare).await;
            listed.map_err(|error| Error::new(format_args!("cannot list {collection}: {error}")))?;
        }
        Ok(comparison)
    }

    pub fn lines(&self) -> Vec<String> {
        let lines = self.differences.iter().map(|((rule, before, after), (count, example))| {
            format!("{rule}: {} becomes {} for {count}, such as {example}", before.as_str(), after.as_str())
        });
        lines.collect()
    }
}

impl Reported {
    async fn read(survey: &Survey, number: &(impl Fn(&Finding) -> Option<usize> + Sync)) -> Result<Self> {
        let mut reported = Self::default();
        let mut add = |report: Value<'_>| {
            let scope = |key| report.field("scope").field(key).text().to_owned();
            let findings = report.field("results").items().iter().filter_map(|it| Finding::read(*it));
            let results: Results = findings.filter_map(|it| Some((number(&it)?, it.result))).collect();
            if !results.is_empty() {
                reported.rules.extend(results.iter().map(|(rule, _)| *rule));
                reported.kinds.insert((scope("apiVersion"), scope("kind")));
                reported.results.entry(scope("uid")).or_default().extend(results);
            }
        };
        let apis = [ReportApi::WgPolicy, ReportApi::OpenReports].into_iter();
        let kinds = apis.flat_map(|api| {
            [true, false].map(|it| survey.discovery.by_kind(api.api_version(), api.kind(it)))
        });
        for collection in kinds.flatten().map(Resource::collection) {
            let listed = list(&survey.api, &collection, &mut add).await;
            listed.map_err(|error| Error::new(format_args!("cannot list {collection}: {error}")))?;
        }
        Ok(reported)
    }
}

/// The plan runs with an administrator's rights, which a policy's `POST` must not borrow.
struct ReadOnly<'a>(&'a Live);

impl Lookup for ReadOnly<'_> {
    fn fetch(&self, query: &Query<'_>, wait: Option<Wait<'_>>) -> Result<Arc<Document>, LookupError> {
        match *query {
            Query::Api { method, path, .. } if method != "GET" && path != ACCESS_REVIEWS => Err(
                LookupError::Failed(format!("the plan does not {method} {path}, since it changes nothing")),
            ),
            _ => self.0.fetch(query, wait),
        }
    }

    fn holds_secrets(&self, entry: &str) -> bool {
        self.0.holds_secrets(entry)
    }
}

/// A halt gives each rule its error, so it does not end the evaluation as a whole.
fn findings(judge: &Judge<'_>, object: Value<'_>) -> Vec<Finding> {
    let judged = judge.judge(object, Budget::full(), |snapshot, request, rt| {
        let results = snapshot.evaluate(Phase::Validate.into(), request, rt)?.results;
        Ok(results.iter().map(|it| Finding::new(it, Process::BackgroundScan)).collect())
    });
    judged.unwrap_or_default()
}

/// A skip and no result at all are as good as a pass.
fn worst(results: impl Iterator<Item = ResultKind>) -> ResultKind {
    results.filter(|it| *it != ResultKind::Skip).max().unwrap_or(ResultKind::Pass)
}

fn example(resource: &Resource, object: Value<'_>, why: Option<&str>) -> String {
    let (namespace, name) = key_of(object);
    let named = format!("{} {}", resource.kind, format!("{namespace}/{name}").trim_start_matches('/'));
    why.map_or_else(|| named.clone(), |why| format!("{named}: {why}"))
}
