//! The part of `usher migrate plan` for a cluster that runs Gatekeeper. `docs/gatekeeper.md` has the steps.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value as Json, json};

use super::objects::{RBAC, all};
use crate::cli::doctor::title;
use crate::cli::survey::{self, texts};
use crate::cli::{Error, Result};
use crate::cluster::catalog::Catalog;
use crate::cluster::config::Config;
use crate::cluster::webhooks::Stage;
use crate::cluster::{GATEKEEPER_NAMESPACE, gatekeeper};
use crate::controllers::existing::{Judge, listable};
use crate::engine::{Phase, RuleResult};
use crate::expr::Budget;
use crate::kube::{Api, Collection, Discovery, Resource, key_of, list};
use crate::lookups::live::{Gate, Live};
use crate::policy::Operation;
use crate::policy::gatekeeper::{Object, Webhook};
use crate::server::STACK;
use crate::value::{Document, Value};

const LABEL: &str = "gatekeeper.sh/system=yes";
const VALIDATING_WEBHOOK: &str = "validation.gatekeeper.sh";
const RESPONSE_LIMIT: usize = 16 << 20;

pub struct Gatekeeper {
    pub namespace: String,
    pub catalog: Catalog,
    /// What its Deployments and its webhook configuration say, in usher's terms.
    webhook: Webhook,
    fails_open: bool,
    discovery: Discovery,
}

impl Gatekeeper {
    /// `None` in a cluster that has no Deployment of it.
    pub async fn find(api: &Api) -> Result<Option<Self>> {
        let deployments = all(api, &Collection::new("apps/v1", "deployments").labelled(LABEL)).await?;
        let Some(namespace) = deployments.first().map(|it| key_of(it.value()).0.to_owned()) else {
            return Ok(None);
        };
        let configurations = all(api, &Stage::Validate.collection().labelled(LABEL)).await?;
        let mut webhooks = configurations.iter().flat_map(|it| it.value().field("webhooks").items());
        let validating =
            webhooks.find(|it| it.field("name").text() == VALIDATING_WEBHOOK).copied().unwrap_or_default();
        let asked: Vec<_> =
            validating.field("rules").items().iter().flat_map(|it| texts(it.field("operations"))).collect();
        let is_asked = |operation: &Operation| match asked.as_slice() {
            [] => matches!(operation, Operation::Create | Operation::Update),
            asked => asked.contains(&"*") || asked.contains(&operation.as_str()),
        };
        let webhook = Webhook {
            operations: Operation::ALL.into_iter().filter(is_asked).collect(),
            exempt_namespaces: exempt_namespaces(&deployments),
            ignores_failures: false,
        };
        let discovery = Discovery::default().refreshed(api).await.map_err(survey::unreachable)?;
        let entries = survey::gatekeepers(api, &discovery, &namespace, webhook.clone()).await?;
        let fails_open = validating.field("failurePolicy").text() == "Ignore";
        Ok(Some(Self {
            namespace,
            catalog: Catalog { entries, ..Catalog::default() },
            webhook,
            fails_open,
            discovery,
        }))
    }

    pub fn values(&self) -> Json {
        let operations: Vec<_> = self.webhook.operations.iter().map(|it| it.as_str()).collect();
        json!({"gatekeeper": {
            "enabled": true,
            "namespace": self.namespace,
            "operations": operations,
            "exemptNamespaces": self.webhook.exempt_namespaces,
        }})
    }

    fn audited(&self) -> Vec<Resource> {
        let kinds = gatekeeper::objects(&self.catalog.entries).flat_map(Object::audited_kinds);
        listable(&kinds.collect::<Vec<_>>(), &self.discovery)
    }

    /// Gatekeeper may read everything. This role has only what the audit and the inventory read.
    pub fn role(&self) -> Json {
        let configs = gatekeeper::objects(&self.catalog.entries).filter_map(Object::config);
        let synced = configs
            .flat_map(|it| &it.synced)
            .filter_map(|it| self.discovery.by_kind(&it.api_version(), &it.kind));
        let (audited, mut groups) = (self.audited(), BTreeMap::<_, BTreeSet<_>>::new());
        for resource in audited.iter().chain(synced) {
            groups.entry(&resource.group).or_default().insert(&resource.plural);
        }
        let rule = |(group, resources)| json!({"apiGroups": [group], "resources": resources, "verbs": ["get", "list", "watch"]});
        let labels = json!({"rbac.kyverno.io/aggregate-to-reports-controller": "true"});
        let rules: Json = groups.into_iter().map(rule).collect();
        json!({"apiVersion": RBAC, "kind": "ClusterRole", "metadata": {"name": "usher:gatekeeper", "labels": labels}, "rules": rules})
    }

    pub fn blocking(&self) -> Vec<String> {
        let entries = self.catalog.entries.iter();
        entries
            .filter_map(|it| Some(format!("usher refuses {}: {}", title(it), it.fault.as_ref()?)))
            .collect()
    }

    pub fn worth_a_look(&self) -> Vec<String> {
        let fails_open = "Gatekeeper admits requests while it is down, and usher does not: to keep that, set \
            features.forceFailurePolicyIgnore.enabled";
        let filters =
            "usher leaves kube-system and the rest of its default resourceFilters alone at admission";
        let notes = self.fails_open.then_some(fails_open).into_iter().chain([filters]);
        notes.map(String::from).collect()
    }

    /// Audits the cluster, and names the constraints for which Gatekeeper's last audit has another total.
    pub async fn differences(&self, api: &Api) -> Result<Vec<String>> {
        let settings = Config::parse(Value::Null, &mut Vec::new()).engine_settings(&self.discovery);
        let (snapshot, live) =
            (self.catalog.snapshot(settings), Live::new(api.clone(), Gate::default(), RESPONSE_LIMIT));
        live.sync(gatekeeper::synced(&self.catalog.entries, &self.discovery));
        let mut totals = BTreeMap::<String, i64>::new();
        for resource in self.audited() {
            let mut count = |object: Value<'_>| {
                let judge = Judge { snapshot: &snapshot, lookup: &live, resource: &resource };
                let judging = || {
                    judge.judge(object, Budget::full(), |snapshot, request, rt| {
                        let results = snapshot.evaluate(Phase::Validate.into(), request, rt)?.results;
                        let total =
                            |it: &RuleResult<'_>| (it.policy.key.clone(), it.violations().count() as i64);
                        Ok(results.iter().filter(|it| it.status.is_bad()).map(total).collect::<Vec<_>>())
                    })
                };
                let found = tokio::task::block_in_place(|| stacker::maybe_grow(STACK / 2, STACK, judging));
                found.into_iter().flatten().for_each(|(key, count)| *totals.entry(key).or_default() += count);
            };
            let collection = resource.collection();
            let listed = list(api, &collection, &mut count).await;
            listed.map_err(|error| Error::new(format_args!("cannot list {collection}: {error}")))?;
        }
        let differences = self.catalog.entries.iter().filter_map(|entry| {
            let theirs = entry.object.value().at(&["status", "totalViolations"]).as_i64()?;
            let ours = totals.get(&entry.policy()?.key).copied().unwrap_or(0);
            (ours != theirs).then(|| format!("{}: {theirs} violation(s) become {ours}", title(entry)))
        });
        Ok(differences.collect())
    }
}

/// Gatekeeper's three flags for them, as patterns.
fn exempt_namespaces(deployments: &[Document]) -> Vec<String> {
    let containers =
        deployments.iter().flat_map(|it| it.value().at(&["spec", "template", "spec", "containers"]).items());
    let words: Vec<_> =
        containers.flat_map(|it| texts(it.field("args"))).flat_map(|it| it.splitn(2, '=')).collect();
    let patterns = words.iter().zip(words.iter().skip(1)).filter_map(|(flag, name)| {
        match flag.trim_start_matches('-') {
            "exempt-namespace" => Some((*name).to_owned()),
            "exempt-namespace-prefix" => Some(format!("{name}*")),
            "exempt-namespace-suffix" => Some(format!("*{name}")),
            _ => None,
        }
    });
    let patterns: BTreeSet<_> = patterns.collect();
    if patterns.is_empty() { vec![GATEKEEPER_NAMESPACE.into()] } else { patterns.into_iter().collect() }
}
