//! The objects that are meant for a cluster: an exception, a ClusterRole and the metrics' ConfigMap.

use std::collections::BTreeMap;

use clap::ArgAction;
use serde_json::{Value as Json, json};

use super::{assignment, drop_unset};
use crate::cli::Result;
use crate::policy::Loaded;

const FILTER: &str = "kind=…,name=…,namespace=…,operation=…";

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("filters").required(true))]
pub struct Exception {
    /// The name of the exception
    name: String,
    /// Its namespace
    #[arg(short, long)]
    namespace: Option<String>,
    /// A policy, and those of its rules that are waived
    #[arg(long, required = true, value_name = "POLICY,RULE,...", value_parser = policy_rules)]
    policy_rules: Vec<Json>,
    /// A resource is excepted if any of these filters matches it. A key may be repeated
    #[arg(long, group = "filters", value_name = FILTER, value_parser = filter)]
    any: Vec<Json>,
    /// A resource is excepted if all of these filters match it
    #[arg(long, group = "filters", value_name = FILTER, value_parser = filter)]
    all: Vec<Json>,
    /// Whether background scans heed the exception
    #[arg(short, long, action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_value_t = true,
        default_missing_value = "true", value_name = "BOOL")]
    background: bool,
}

impl Exception {
    /// Fails if usher itself would refuse the exception.
    pub fn document(self) -> Result<Json> {
        let mut exception = json!({
            "apiVersion": "kyverno.io/v2",
            "kind": "PolicyException",
            "metadata": { "name": self.name, "namespace": self.namespace },
            "spec": {
                "background": self.background,
                "match": { "any": self.any, "all": self.all },
                "exceptions": self.policy_rules,
            },
        });
        drop_unset(&mut exception);
        Ok(Loaded::from_json(exception)?.json)
    }
}

fn policy_rules(text: &str) -> Result<Json, &'static str> {
    let (policy, rules) = text.split_once(',').ok_or("expected a policy, then its rules")?;
    Ok(json!({ "policyName": policy.trim(), "ruleNames": Json::from_iter(rules.split(',').map(str::trim)) }))
}

fn filter(text: &str) -> Result<Json, String> {
    let mut resources = BTreeMap::<_, Vec<_>>::new();
    for term in text.split(',') {
        let (key, value) = assignment(term)?;
        if !["kind", "name", "namespace", "operation"].contains(&key.as_str()) {
            return Err(format!("expected kind, name, namespace or operation, found `{key}`"));
        }
        resources.entry(key + "s").or_default().push(value);
    }
    Ok(json!({ "resources": resources }))
}

#[derive(clap::Args)]
pub struct ClusterRole {
    /// The ClusterRole is called kyverno-NAME-permission
    name: String,
    /// The API groups of the resources; "" is the core group
    #[arg(short = 'g', long, required = true, value_delimiter = ',', value_name = "GROUP")]
    api_groups: Vec<String>,
    /// The resources, by their plurals
    #[arg(long, required = true, value_delimiter = ',', value_name = "RESOURCE")]
    resources: Vec<String>,
    /// The verbs; `all` stands for create, get, update, delete, list and watch
    #[arg(long, required = true, value_delimiter = ',', value_name = "VERB")]
    verbs: Vec<String>,
    /// The controllers whose roles it is aggregated to
    #[arg(long, default_value = "background-controller", value_delimiter = ',', value_name = "NAME",
        value_parser = ["admission-controller", "background-controller", "cleanup-controller", "reports-controller"])]
    controllers: Vec<String>,
}

impl ClusterRole {
    pub fn document(self) -> Json {
        let labels = self.controllers.iter().map(|it| (format!("rbac.kyverno.io/aggregate-to-{it}"), "true"));
        let verbs = self.verbs.iter().flat_map(|verb| match verb.as_str() {
            "all" => vec!["create", "get", "update", "delete", "list", "watch"],
            verb => vec![verb],
        });
        json!({
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "ClusterRole",
            "metadata": { "name": format!("kyverno-{}-permission", self.name), "labels": Json::from_iter(labels) },
            "rules": [{ "apiGroups": self.api_groups, "resources": self.resources, "verbs": Json::from_iter(verbs) }],
        })
    }
}

#[derive(clap::Args)]
pub struct MetricsConfig {
    /// The name of the ConfigMap
    #[arg(short, long, default_value = "usher-metrics")]
    name: String,
    /// The namespace of the installation
    #[arg(long, default_value = "usher")]
    namespace: String,
    /// Count only what happens in these namespaces
    #[arg(short, long, value_delimiter = ',', value_name = "NAMESPACE")]
    include: Vec<String>,
    /// Do not count what happens in these namespaces
    #[arg(short, long, value_delimiter = ',', value_name = "NAMESPACE")]
    exclude: Vec<String>,
}

impl MetricsConfig {
    pub fn document(self) -> Json {
        json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": { "name": self.name, "namespace": self.namespace },
            "data": { "namespaces": json!({ "include": self.include, "exclude": self.exclude }).to_string() },
        })
    }
}
