//! `apply --cluster`: the resources, and the answers to lookups, come from a cluster.

use std::path::Path;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use tokio::runtime::Runtime;

use super::Args;
use crate::cli::offline::{Packed, Resource, Runner};
use crate::cli::{Error, Result, terminal};
use crate::cluster::gatekeeper::synced_by;
use crate::cluster::webhooks::{Target, WebhookRequirements};
use crate::engine::CleanupRule;
use crate::kube::{self, Api, Discovery, list};
use crate::lookups::live::{Gate, Live};
use crate::policy::{Definition, Loaded};
use crate::value::Value;

const RESPONSE_LIMIT: usize = 256 << 20;

pub struct LiveCluster {
    pub api: Api,
    pub lookup: Arc<Live>,
    pub discovery: Discovery,
    runtime: Runtime,
}

impl LiveCluster {
    pub fn connect(args: &Args) -> Result<Self> {
        let gate = Gate::allowing(args.allow_egress.clone());
        Self::connect_to(args.kubeconfig.as_deref(), args.context.as_deref(), gate)
    }

    pub fn connect_to(kubeconfig: Option<&Path>, context: Option<&str>, gate: Gate) -> Result<Self> {
        let runtime = Runtime::new()?;
        let api = runtime.block_on(Api::connect(kubeconfig, context))?;
        let lookup = runtime.block_on(async { Arc::new(Live::new(api.clone(), gate, RESPONSE_LIMIT)) });
        let discovery = runtime
            .block_on(Discovery::default().refreshed(&api))
            .map_err(|error| Error::new(format_args!("cannot reach the cluster: {error}")))?;
        Ok(Self { api, lookup, discovery, runtime })
    }

    /// Answers the lookups of `runner`. Its Configs and SyncSets say what `data.inventory` holds.
    pub fn serve(&self, runner: &mut Runner) {
        let synced = synced_by(runner.gatekeeper_configs(), &self.discovery);
        runner.use_cluster(self.lookup.clone(), !synced.collections.is_empty());
        self.runtime.block_on(async { self.lookup.sync(synced) });
    }

    pub fn resources_of(&self, definition: &Definition) -> Vec<&kube::Resource> {
        resources_of(definition, &self.discovery)
    }

    pub fn objects(&self, served: &kube::Resource) -> Result<Vec<serde_json::Value>> {
        let (collection, mut found) = (served.collection(), Vec::new());
        self.runtime
            .block_on(list(&self.api, &collection, &mut |it| found.push(it.to_json())))
            .map_err(|error| Error::new(format_args!("cannot list {collection}: {error}")))?;
        Ok(found)
    }

    /// The objects of every kind that the policies match. A kind that cannot be listed is an error.
    pub fn resources(&self, args: &Args, runner: &Runner) -> Result<Vec<Packed>> {
        let namespace = args.namespace.as_deref().unwrap_or_default();
        let in_scope = |served: &&kube::Resource| {
            if served.namespaced { !args.cluster_wide_resources } else { namespace.is_empty() }
        };
        let lists = matched(runner, &self.discovery)?.into_iter().filter(in_scope).map(|served| async move {
            let (collection, mut found) =
                (served.collection().within(namespace).paged(args.batch_size), Vec::new());
            let pack = |it: Value<'_>| Packed::from_cluster(Resource::object(it.to_json()));
            let listed = list(&self.api, &collection, &mut |it| found.push(pack(it))).await;
            listed
                .map(|_| found)
                .map_err(|error| Error::new(format_args!("cannot list {collection}: {error}")))
        });
        self.runtime.block_on(stream::iter(lists).buffered(args.concurrent.max(1)).try_concat())
    }
}

/// Each resource that a policy matches, once.
fn matched<'d>(runner: &Runner, discovery: &'d Discovery) -> Result<Vec<&'d kube::Resource>> {
    let mut matched = Vec::new();
    for policy in runner.policies() {
        let resources = resources_of(&Loaded::from_json(policy.json.clone())?.definition, discovery);
        if resources.is_empty() {
            terminal::warning(format_args!("the cluster serves no kind that {} matches", policy.name()));
        }
        for served in resources {
            if !matched.contains(&served) {
                matched.push(served);
            }
        }
    }
    Ok(matched)
}

/// For each rule, each resource that it matches, in the most preferred version that it accepts.
fn resources_of<'d>(definition: &Definition, discovery: &'d Discovery) -> Vec<&'d kube::Resource> {
    if let Definition::Cleanup(policy) = definition {
        let kinds = CleanupRule::kinds(policy);
        let whole = kinds.iter().filter(|kinds| matches!(kinds.subresource.as_str(), "" | "*"));
        return whole.flat_map(|kinds| discovery.preferred(kinds)).filter(|it| it.allows("list")).collect();
    }
    let mut found = Vec::new();
    for rule_targets in WebhookRequirements::of(definition, discovery)
        .map(|requirements| requirements.rules)
        .unwrap_or_default()
    {
        let wanted = |served: &&kube::Resource| {
            let accepts = |(target, _): &(Target, _)| {
                target.includes(&served.group, &served.plural)
                    && ["*", &served.version].contains(&&*target.version)
            };
            served.allows("list") && rule_targets.targets.iter().any(accepts)
        };
        found.extend(discovery.resources.iter().filter(wanted).filter(|&served| {
            discovery.versions(&served.group, &served.plural).find(wanted) == Some(served)
        }));
    }
    found
}
