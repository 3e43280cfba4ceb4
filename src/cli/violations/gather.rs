//! Reads the violations of one cluster.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::Args;
use super::sums::{Dimension, Subject, Violation};
use crate::cli::survey::unreachable;
use crate::cli::{Error, Result};
use crate::controllers::reports::{Entry, managed_reports};
use crate::kube::{Api, ApiError, Collection, Discovery, key_of, list, uid_of};
use crate::policy::StringMap;
use crate::report::{ReportApi, ResultKind};
use crate::value::Value;

/// Also returns what could not be read.
pub async fn read(args: &Args, context: &str, is_named: bool) -> Result<(Vec<Violation>, Vec<String>)> {
    let api = Api::connect(args.kubeconfig.as_deref(), is_named.then_some(context)).await?;
    let discovery = Discovery::default().refreshed(&api).await.map_err(unreachable)?;
    let cluster = Cluster { api, discovery, namespace: args.namespace.as_deref().unwrap_or_default() };
    let mut gaps = Vec::new();
    let mut found = cluster.reports(context, &mut gaps).await?;
    if let Some(name) = &args.policy {
        gaps.extend(keep_policy(name, &mut found));
    }
    found.retain(|(_, entries)| !entries.is_empty());
    let keys: Vec<_> = args
        .by
        .iter()
        .filter_map(|it| if let Dimension::Label(key) = it { Some(key) } else { None })
        .collect();
    if !keys.is_empty() {
        gaps.extend(cluster.add_labels(&keys, &mut found).await);
    }
    let violations = found.into_iter().flat_map(|(subject, entries)| {
        let subject = Arc::new(subject);
        entries.into_iter().map(move |Brief { policy, rule, severity, category, result }| Violation {
            subject: Arc::clone(&subject),
            policy,
            rule,
            severity,
            category,
            result,
        })
    });
    Ok((violations.collect(), gaps))
}

/// Drops the violations of other policies, and says how many of those dropped could be this one's.
fn keep_policy(name: &str, found: &mut [Found]) -> Option<String> {
    let mut counted = 0;
    for (_, entries) in found {
        counted += entries.iter().filter(|it| it.policy == Entry::ONLY_COUNTED).count();
        entries.retain(|it| it.policy == name || it.policy.rsplit('/').next() == Some(name));
    }
    (counted > 0).then(|| {
        format!("{counted} violation(s) are only counted and may be those of {name}; raise --report-budget")
    })
}

/// What the sums need of an entry. Messages are left out, since they take most of the room of a report.
struct Brief {
    policy: String,
    rule: String,
    severity: String,
    category: String,
    result: ResultKind,
}

impl Brief {
    fn of(entry: &Entry) -> Self {
        let names = entry.finding.as_ref().map(|it| [it.rule.as_str(), &it.severity, &it.category]);
        let [rule, severity, category] = names.unwrap_or([Entry::ONLY_COUNTED; 3]).map(String::from);
        Self { policy: entry.policy().into(), rule, severity, category, result: entry.result }
    }
}

/// An object with its violations.
type Found = (Subject, Vec<Brief>);

struct Cluster<'c> {
    api: Api,
    discovery: Discovery,
    /// Empty for all.
    namespace: &'c str,
}

impl Cluster<'_> {
    async fn reports(&self, context: &str, gaps: &mut Vec<String>) -> Result<Vec<Found>> {
        // After a switch to OpenReports the old reports may still be there, and the newer ones replace them.
        let apis = [ReportApi::WgPolicy, ReportApi::OpenReports].into_iter();
        let apis: Vec<_> =
            apis.filter(|it| self.discovery.by_kind(it.api_version(), it.kind(true)).is_some()).collect();
        if apis.is_empty() {
            return Err(Error::new("the cluster has no CRD for policy reports; is usher installed?"));
        }
        let (mut by_name, mut api_versions) = (HashMap::new(), BTreeSet::new());
        let mut visit = |report: Value<'_>| {
            api_versions.insert(report.field("apiVersion").text().to_owned());
            let ((namespace, name), all) = (key_of(report), Entry::all_in(report));
            let entries: Vec<_> = all.iter().filter(|it| it.result.is_violation()).map(Brief::of).collect();
            let [api_version, kind, uid] =
                ["apiVersion", "kind", "uid"].map(|key| report.at(&["scope", key]).text().into());
            let (context, labels) = (context.into(), StringMap::new());
            let subject = Subject { context, api_version, kind, namespace: namespace.into(), uid, labels };
            by_name.insert(format!("{namespace}/{name}"), (subject, entries));
        };
        for [in_namespaces, outside] in apis.into_iter().map(managed_reports) {
            let outside = self.namespace.is_empty().then_some(outside);
            for reports in [in_namespaces.within(self.namespace)].iter().chain(&outside) {
                let listed = list(&self.api, reports, &mut visit).await;
                listed.map_err(|error| Error::new(format_args!("cannot list {reports}: {error}")))?;
            }
        }
        if api_versions.len() > 1 {
            gaps.push(format!(
                "there are reports in both {}; delete those that usher no longer writes",
                Vec::from_iter(api_versions).join(" and ")
            ));
        }
        Ok(by_name.into_values().collect())
    }

    /// Returns what could not be read.
    async fn add_labels(&self, keys: &[&String], found: &mut [Found]) -> Vec<String> {
        let wanted = |object: Value<'_>| -> StringMap {
            let labels = object.at(&["metadata", "labels"]);
            keys.iter().filter_map(|&key| Some((key.clone(), labels.get(key)?.text().to_owned()))).collect()
        };
        let (mut of_objects, mut of_namespaces, mut gaps) = (HashMap::new(), HashMap::new(), Vec::new());
        let mut note = |what: &Collection, outcome: Result<(), ApiError>| {
            gaps.extend(outcome.err().map(|error| format!("cannot read the labels of {what}: {error}")));
        };
        let namespaces = Collection::new("v1", "namespaces").metadata_only();
        let mut visit = |it: Value<'_>| drop(of_namespaces.insert(key_of(it).1.to_owned(), wanted(it)));
        // Whoever may read only one namespace may not list them.
        let outcome = match self.namespace {
            "" => list(&self.api, &namespaces, &mut visit).await.map(drop),
            only => self
                .api
                .get_if_exists(&namespaces.object(only))
                .await
                .map(|it| it.iter().for_each(|it| visit(it.value()))),
        };
        note(&namespaces, outcome);
        let kinds: BTreeSet<_> = found.iter().map(|(it, _)| (&it.api_version, &it.kind)).collect();
        let mut unserved = Vec::new();
        for (api_version, kind) in kinds {
            let Some(resource) = self.discovery.by_kind(api_version, kind) else {
                unserved.push(format!("cannot read the labels of {kind}: {api_version} does not serve it"));
                continue;
            };
            let objects = resource.collection().within(self.namespace).metadata_only();
            let mut visit = |it: Value<'_>| drop(of_objects.insert(uid_of(it).to_owned(), wanted(it)));
            note(&objects, list(&self.api, &objects, &mut visit).await.map(drop));
        }
        gaps.extend(unserved);
        for (subject, _) in found {
            subject.labels = of_namespaces.get(&subject.namespace).cloned().unwrap_or_default();
            subject.labels.extend(of_objects.remove(&subject.uid).unwrap_or_default());
        }
        gaps
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;
    use crate::kube::Resource;
    use crate::kube::testing::{answer, scripted};

    /// It serves the reports of `apis`, and answers each request with the next of `lists`.
    async fn cluster(apis: &[ReportApi], lists: &[Json]) -> Cluster<'static> {
        let (api, _) = scripted(lists.iter().map(|items| answer("200 OK", &json!({"items": items})))).await;
        let resources = apis.iter().map(|it| {
            let (group, version) = it.api_version().split_once('/').unwrap();
            Resource {
                group: group.into(),
                version: version.into(),
                kind: it.kind(true).into(),
                ..Resource::default()
            }
        });
        Cluster { api, discovery: Discovery { resources: resources.collect() }, namespace: "shop" }
    }

    /// It lists one failure, and counts another and a pass.
    fn report() -> Json {
        let annotations = json!({"usher/counted-results": "zJIE3kxAf zJIE3kxAp"});
        json!({
            "kind": "PolicyReport",
            "metadata": {"namespace": "shop", "name": "1", "annotations": annotations},
            "scope": {"apiVersion": "example.com/v1", "kind": "Widget", "uid": "1"},
            "results": [{"policy": "team", "severity": "high", "result": "fail"}],
        })
    }

    #[tokio::test]
    async fn a_counted_violation_is_neither_without_severity_nor_dropped_in_silence() {
        let cluster = cluster(&[ReportApi::WgPolicy], &[json!([report()])]).await;
        let mut found = cluster.reports("a", &mut Vec::new()).await.unwrap();
        let severities: Vec<_> = found[0].1.iter().map(|it| it.severity.as_str()).collect();
        assert_eq!(severities, ["high", "(only counted)"]);
        assert!(keep_policy("team", &mut found).unwrap().starts_with("1 violation(s) are only counted"));
        assert_eq!(found[0].1.len(), 1);
    }

    #[tokio::test]
    async fn reports_in_both_groups_count_once_and_are_pointed_out() {
        let apis = [ReportApi::WgPolicy, ReportApi::OpenReports];
        let list = |api_version: &str| {
            let mut report = report();
            report["apiVersion"] = api_version.into();
            json!([report])
        };
        let [old, new] = ["wgpolicyk8s.io/v1alpha2", "openreports.io/v1alpha1"].map(list);
        for (lists, expected) in [([json!([]), new.clone()], 0), ([old, new], 1)] {
            let mut gaps = Vec::new();
            let found = cluster(&apis, &lists).await.reports("a", &mut gaps).await.unwrap();
            assert_eq!((found.len(), gaps.len()), (1, expected));
        }
    }

    #[tokio::test]
    async fn the_labels_of_a_kind_that_is_not_served_are_said_to_be_missing() {
        let cluster = cluster(&[ReportApi::WgPolicy], &[json!([report()]), json!([])]).await;
        let mut found = cluster.reports("a", &mut Vec::new()).await.unwrap();
        let gaps = cluster.add_labels(&[&"team".to_owned()], &mut found).await;
        assert_eq!(gaps, ["cannot read the labels of Widget: example.com/v1 does not serve it"]);
    }
}
