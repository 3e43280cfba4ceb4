//! The webhook configurations that a set of policies calls for. A pure function.
//!
//! Every field that the API server would default is written out, so that the stored object equals the built one.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use md5::{Digest, Md5};
use serde_json::{Value as Json, json};

use super::combine::{fewest_groups, runs_every_policy};
use super::group::{Group, Key};
use super::requirements::{Stage, Target, WebhookRequirements};
use super::settings::{WebhookSettings, not_in_namespaces};
use super::{Configuration, KYVERNO_MANAGED_BY, MANAGED_BY, conditions};
use crate::cluster::kinds::{CONSTRAINT, GATEKEEPER, KINDS, Role};
use crate::cluster::{Installation, MatchPolicy};
use crate::policy::Operation;

/// The label of the Lease with which usher checks that the API server reaches it.
pub const PROBE_LABEL: &str = "usher/probe";

const LONGEST_NAME: usize = 253;

/// The annotation that lists the MutatingPolicies on the webhooks with `reinvocationPolicy: IfNeeded`.
pub const REINVOKED: &str = "usher/reinvoked";

pub struct Builder<'a> {
    pub installation: &'a Installation,
    /// Replaces the Service.
    pub url: Option<&'a url::Url>,
    pub match_policy: MatchPolicy,
    pub timeout_seconds: i32,
    pub settings: &'a WebhookSettings,
    /// PEM. Empty leaves `caBundle` out.
    pub ca_bundle: &'a str,
    /// The uid of the installation's ClusterRole.
    pub owner: Option<&'a str>,
    /// What other webhooks may change after usher's.
    pub mutated_later: &'a [Target],
}

impl Builder<'_> {
    pub fn build(&self, configuration: Configuration, all_requirements: &[&WebhookRequirements]) -> Json {
        let name = &self.installation.name;
        let checks = |name: String, role, path| vec![self.definition_webhook(&name, role, path)];
        let service = self.installation.service_host();
        let webhooks = match configuration {
            Configuration::Resources(stage) => self.resource_webhooks(stage, all_requirements),
            Configuration::Policies => {
                checks(format!("validate-policy.{name}.svc"), Role::Policy, "/policyvalidate")
            }
            Configuration::Exceptions => checks(service, Role::Exception, "/exceptionvalidate"),
            Configuration::CleanupPolicies => checks(service, Role::CleanupPolicy, "/policyvalidate"),
            Configuration::GlobalContext => checks(service, Role::GlobalContext, "/policyvalidate"),
            Configuration::Verify => vec![self.verify_webhook()],
        };
        let mut labels = self.settings.labels.clone();
        labels.insert(if name == "kyverno" { KYVERNO_MANAGED_BY } else { MANAGED_BY }.into(), name.clone());
        let mut annotations = self.settings.annotations.clone();
        if configuration == Configuration::Resources(Stage::Mutate) {
            let reinvoked: Vec<_> =
                all_requirements.iter().filter(|it| it.is_reinvoked).map(|it| it.key()).collect();
            annotations.insert(REINVOKED.into(), reinvoked.join(","));
        }
        let owner = self.owner.map(|uid| {
            json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "name": name, "uid": uid})
        });
        json!({
            "metadata": {
                "name": configuration.name(self.installation),
                "labels": labels,
                "annotations": annotations,
                "ownerReferences": Vec::from_iter(owner),
            },
            "webhooks": webhooks,
        })
    }

    fn webhook(&self, stage: Stage, name: &str, path: &str, rules: Vec<Json>) -> Json {
        let mut client = match self.url {
            Some(url) => json!({"url": format!("{}{path}", url.as_str().trim_end_matches('/'))}),
            None => json!({"service": {
                "namespace": self.installation.namespace,
                "name": self.installation.service(),
                "path": path,
                "port": 443,
            }}),
        };
        if !self.ca_bundle.is_empty() {
            client["caBundle"] = STANDARD.encode(self.ca_bundle).into();
        }
        let mut webhook = json!({
            "name": name,
            "clientConfig": client,
            "failurePolicy": "Fail",
            "matchPolicy": MatchPolicy::Equivalent,
            "namespaceSelector": {},
            "objectSelector": {},
            "sideEffects": "NoneOnDryRun",
            "timeoutSeconds": self.timeout_seconds,
            "admissionReviewVersions": ["v1"],
        });
        if !rules.is_empty() {
            webhook["rules"] = rules.into();
        }
        if stage == Stage::Mutate {
            webhook["reinvocationPolicy"] = "IfNeeded".into();
        }
        webhook
    }

    /// Refuses invalid policies, exceptions and the like as they are written.
    fn definition_webhook(&self, name: &str, role: Role, path: &str) -> Json {
        let rules = KINDS.iter().filter(|kind| kind.role == role && kind.watched).map(|kind| {
            json!({
                "operations": ["CREATE", "UPDATE"],
                "apiGroups": [kind.group],
                "apiVersions": kind.versions,
                "resources": [kind.plural()],
                "scope": "*",
            })
        });
        let gatekeepers = (role == Role::Policy && self.settings.checks_gatekeepers).then(|| {
            let groups: BTreeSet<_> = GATEKEEPER.iter().chain([&CONSTRAINT]).map(|kind| kind.group).collect();
            json!({
                "operations": ["CREATE", "UPDATE"],
                "apiGroups": groups,
                "apiVersions": ["*"],
                "resources": ["*"],
                "scope": "*",
            })
        });
        let mut webhook = self.webhook(Stage::Validate, name, path, rules.chain(gatekeepers).collect());
        // Removing a finalizer is an UPDATE, which must work for an invalid policy and without usher.
        let staying = "!has(object.metadata.deletionTimestamp)";
        webhook["matchConditions"] = json!([{"name": "not-being-deleted", "expression": staying}]);
        webhook
    }

    fn verify_webhook(&self) -> Json {
        let rule = json!({
            "operations": ["CREATE"],
            "apiGroups": ["coordination.k8s.io"],
            "apiVersions": ["v1"],
            "resources": ["leases"],
            "scope": "Namespaced",
        });
        let name = &self.installation.name;
        let mut webhook =
            self.webhook(Stage::Mutate, &format!("monitor-webhooks.{name}.svc"), "/verifymutate", vec![rule]);
        webhook["objectSelector"] = json!({"matchLabels": {PROBE_LABEL: name}});
        webhook
    }

    fn resource_webhooks(&self, stage: Stage, all_requirements: &[&WebhookRequirements]) -> Vec<Json> {
        let settings = |key: &Key<'_>, group: &Group<'_>| {
            (group.timeout_seconds(self.timeout_seconds), self.namespace_selector(key, group))
        };
        let groups = fewest_groups(all_requirements, stage, self.match_policy, self.mutated_later, settings);
        let has_reinvoked_cel = all_requirements.iter().any(|it| it.is_reinvoked);
        let route = |key| match runs_every_policy(key, &groups, has_reinvoked_cel) {
            true => format!("/{}", words(key).0),
            false => path(key),
        };
        let mut groups = Vec::from_iter(&groups);
        if stage == Stage::Mutate {
            groups.sort_by_key(|(key, _)| key.call_order());
        }
        let mut taken = BTreeSet::new();
        let webhooks = groups.iter().enumerate().map(|(position, &(key, group))| {
            let earlier = groups.iter().take(if stage == Stage::Mutate { position } else { 0 }).copied();
            let earlier: Vec<_> =
                earlier.filter(|(it, other)| it.is_alternative_to(key) && other.overlaps(group)).collect();
            self.resource_webhook(key, group, &route(key), &earlier, &mut taken)
        });
        webhooks.collect()
    }

    /// `earlier` are the webhooks that take a request in this one's place.
    fn resource_webhook(
        &self,
        key: &Key<'_>,
        group: &Group<'_>,
        path: &str,
        earlier: &[(&Key<'_>, &Group<'_>)],
        taken: &mut BTreeSet<String>,
    ) -> Json {
        let name = unique(self.name(key), &format!("{key:?}"), taken);
        let mut webhook = self.webhook(key.stage, &name, path, rules(&group.targets));
        webhook["timeoutSeconds"] = group.timeout_seconds(self.timeout_seconds).into();
        webhook["failurePolicy"] = if key.ignores_failures { "Ignore" } else { "Fail" }.into();
        if key.stage == Stage::Mutate && !key.is_reinvoked() {
            webhook["reinvocationPolicy"] = "Never".into();
        }
        webhook["matchPolicy"] = json!(self.match_policy);
        webhook["namespaceSelector"] = self.namespace_selector(key, group);
        webhook["objectSelector"] =
            self.settings.selectors.object_selector.clone().unwrap_or_default().into();
        let conditions = self.match_conditions(key, group, earlier);
        if !conditions.is_empty() {
            webhook["matchConditions"] = conditions.into();
        }
        webhook
    }

    fn name(&self, key: &Key<'_>) -> String {
        let family = if key.family.is_empty() { String::new() } else { format!("{}.", key.family) };
        let (stage, failure) = words(key);
        let mut name = format!("{family}{stage}.{}.svc-{failure}", self.installation.name);
        let policy = key.policy.into_iter().flat_map(|(namespace, name)| ["finegrained", namespace, name]);
        for part in policy.chain(key.converts_to.iter().copied()).filter(|part| !part.is_empty()) {
            name = format!("{name}-{part}");
        }
        name
    }

    fn namespace_selector(&self, key: &Key<'_>, group: &Group<'_>) -> Json {
        let mut selector = self.settings.selectors.namespace_selector.clone().unwrap_or_default();
        let filtered = self.settings.filtered_namespaces.iter().map(String::as_str);
        let mut excluded: BTreeSet<&str> = filtered.collect();
        excluded.extend(group.excluded_namespaces());
        excluded.insert(&self.installation.namespace);
        excluded.retain(|name| is_namespace_name(name));
        let given = selector.get("matchExpressions").and_then(Json::as_array).cloned().unwrap_or_default();
        // The API server runs a policy's match conditions, and denies where they fail: only in its own namespace.
        let policy_namespace = key.policy.map(|(namespace, _)| namespace).filter(|it| !it.is_empty());
        let in_own_namespace = policy_namespace
            .map(|it| json!({"key": "kubernetes.io/metadata.name", "operator": "In", "values": [it]}));
        selector.insert(
            "matchExpressions".into(),
            given.into_iter().chain([not_in_namespaces(excluded)]).chain(in_own_namespace).collect(),
        );
        selector.into()
    }

    fn match_conditions(
        &self,
        key: &Key<'_>,
        group: &Group<'_>,
        earlier: &[(&Key<'_>, &Group<'_>)],
    ) -> Vec<Json> {
        let condition = |name: &str, expression: &str| json!({"name": name, "expression": expression});
        let own = group.match_conditions.iter().map(|own| condition(&own.name, &own.expression));
        // As in Kyverno, a policy's own conditions replace those of the ConfigMap. A mutating webhook runs other
        // policies too, so there both count.
        let is_replaced = |general: &&Json| match key.stage {
            Stage::Validate => !group.match_conditions.is_empty(),
            Stage::Mutate => group.match_conditions.iter().any(|own| general["name"] == own.name),
        };
        let general = self.settings.match_conditions.iter().filter(|it| !is_replaced(it)).cloned();
        let added = [
            conditions::tenants(key, group, self.match_policy),
            conditions::once(earlier, self.match_policy, self.settings.excludes_bootstrap),
            conditions::converted(key),
            conditions::uninstallable(group, &self.installation.name),
            conditions::bootstrap(key, group, self.settings.excludes_bootstrap),
        ];
        let added =
            conditions::RESERVED.iter().zip(added).filter_map(|(name, it)| Some(condition(name, &it?)));
        own.chain(general).chain(added).collect()
    }
}

/// Anything else matches no namespace, and the API server would refuse it in a selector.
fn is_namespace_name(text: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
    (1..=63).contains(&text.len()) && text.bytes().all(allowed) && text.trim_matches('-') == text
}

fn words(key: &Key<'_>) -> (&'static str, &'static str) {
    let stage = if key.stage == Stage::Mutate { "mutate" } else { "validate" };
    (stage, if key.ignores_failures { "ignore" } else { "fail" })
}

fn path(key: &Key<'_>) -> String {
    let (stage, failure) = words(key);
    let is_converting = key.stage == Stage::Mutate && !key.converts_to.is_empty();
    let word = if is_converting { "converted" } else { "finegrained" };
    let policy = key.policy.into_iter().flat_map(|(namespace, name)| [word, namespace, name]);
    let segments = [key.family, stage, failure].into_iter().chain(policy);
    segments.filter(|segment| !segment.is_empty()).flat_map(|segment| ["/", segment]).collect()
}

/// `name`, or if it is too long or `taken`, its start and a digest of `identity`.
fn unique(name: String, identity: &str, taken: &mut BTreeSet<String>) -> String {
    if name.len() <= LONGEST_NAME && taken.insert(name.clone()) {
        return name;
    }
    let digest = hex::encode(Md5::digest(identity));
    let start: String = name.chars().take(LONGEST_NAME - digest.len() - 1).collect();
    format!("{}-{digest}", start.trim_end_matches(['.', '-']))
}

/// One rule for each group, version, scope and set of operations. The API server refuses a list of
/// resources in which one covers another, so what is covered is left out.
fn rules(targets: &BTreeMap<&Target, BTreeSet<Operation>>) -> Vec<Json> {
    let mut merged = BTreeMap::<_, BTreeSet<String>>::new();
    for (&target, operations) in targets {
        let covered = |(&other, its): (&&Target, &BTreeSet<_>)| {
            other != target && other.covers(target) && its.is_superset(operations)
        };
        if !targets.iter().any(covered) {
            let operations: BTreeSet<_> = operations.iter().map(|operation| operation.as_str()).collect();
            let resource =
                format!("{}/{}", target.resource, target.subresource).trim_end_matches('/').to_owned();
            merged
                .entry((&target.group, &target.version, target.scope, operations))
                .or_default()
                .insert(resource);
        }
    }
    let mut merged = Vec::from_iter(merged);
    merged.sort_by_key(|((group, version, ..), resources)| {
        (*group, *version, resources.len(), resources.clone())
    });
    let rules = merged.into_iter().map(|((group, version, scope, operations), resources)| {
        json!({
            "operations": operations,
            "apiGroups": [group],
            "apiVersions": [version],
            "resources": resources,
            "scope": scope,
        })
    });
    rules.collect()
}
