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
    let mut found = cluster.reports(context).await?;
    for (_, entries) in &mut found {
        let is_it = |name: &String, policy: &str| policy == name || policy.rsplit('/').next() == Some(name);
        entries.retain(|entry| args.policy.as_ref().is_none_or(|name| is_it(name, &entry.policy)));
    }
    found.retain(|(_, entries)| !entries.is_empty());
    let keys: Vec<_> = args
        .by
        .iter()
        .filter_map(|it| if let Dimension::Label(key) = it { Some(key) } else { None })
        .collect();
    let gaps = if keys.is_empty() { Vec::new() } else { cluster.add_labels(&keys, &mut found).await };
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
        let [rule, severity, category] = names.unwrap_or_default().map(String::from);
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
    async fn reports(&self, context: &str) -> Result<Vec<Found>> {
        // After a switch to OpenReports the old reports may still be there, and the newer ones replace them.
        let apis = [ReportApi::WgPolicy, ReportApi::OpenReports].into_iter();
        let apis: Vec<_> =
            apis.filter(|it| self.discovery.by_kind(it.api_version(), it.kind(true)).is_some()).collect();
        if apis.is_empty() {
            return Err(Error::new("the cluster has no CRD for policy reports; is usher installed?"));
        }
        let mut by_name = HashMap::new();
        let mut visit = |report: Value<'_>| {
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
        for resource in
            kinds.into_iter().filter_map(|(api_version, kind)| self.discovery.by_kind(api_version, kind))
        {
            let objects = resource.collection().within(self.namespace).metadata_only();
            let mut visit = |it: Value<'_>| drop(of_objects.insert(uid_of(it).to_owned(), wanted(it)));
            note(&objects, list(&self.api, &objects, &mut visit).await.map(drop));
        }
        for (subject, _) in found {
            subject.labels = of_namespaces.get(&subject.namespace).cloned().unwrap_or_default();
            subject.labels.extend(of_objects.remove(&subject.uid).unwrap_or_default());
        }
        gaps
    }
}
