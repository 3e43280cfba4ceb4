//! The RBAC that gives usher the rights of Kyverno's accounts, and those that only usher needs for the same policies.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value as Json, json};

use super::kyverno::Kyverno;
use super::objects::{RBAC, all, label};
use crate::cli::Result;
use crate::cli::survey::{Survey, texts};
use crate::cluster::Installation;
use crate::controllers::permissions::{Controller, Permission, needed_by};
use crate::kube::{AccessChecker, Collection, ResourceAttributes, key_of};
use crate::value::{Document, Value};

/// Its value is the installation's name.
pub const LABEL: &str = "usher/migrated-for";

const READING: [&str; 3] = ["get", "list", "watch"];

/// Kyverno's `core` roles have rights in these groups for Kyverno's own work, and usher's chart has its own.
const OWN_GROUPS: [&str; 7] = [
    "admissionregistration.k8s.io",
    "coordination.k8s.io",
    "kyverno.io",
    "openreports.io",
    "policies.kyverno.io",
    "reports.kyverno.io",
    "wgpolicyk8s.io",
];

/// What the policies need of usher.
#[derive(Default)]
pub struct Needs {
    /// Without these, something that works in Kyverno could stop.
    pub required: Vec<ResourceAttributes>,
    /// Kyverno has nothing like these. A policy's author must not gain a right by the move, so they are not granted.
    pub withheld: BTreeSet<String>,
    /// What the copies of Kyverno's roles do not hold.
    added: Vec<ResourceAttributes>,
}

impl Needs {
    pub async fn of(survey: &Survey, kyverno: &Kyverno) -> Result<Self> {
        let access = |account| AccessChecker::for_service_account(&survey.api, kyverno.namespace(), account);
        let (accounts, mut needs) = (Vec::from_iter(kyverno.accounts().map(access)), Self::default());
        let kyverno_may = async |attributes: &ResourceAttributes| -> Result<bool> {
            for account in &accounts {
                if account.can_i_there(attributes).await? {
                    return Ok(true);
                }
            }
            Ok(false)
        };
        let own_namespace = &survey.installation.namespace;
        let needed =
            survey.catalog.entries.iter().flat_map(|it| needed_by(it, &survey.discovery, own_namespace));
        let mut seen = foldhash::HashSet::default();
        for Permission { controller, attributes } in needed {
            // The chart grants what usher needs in its own namespace.
            if attributes.namespace == *own_namespace || !seen.insert((controller.name(), attributes.clone()))
            {
                continue;
            }
            // usher watches what Kyverno learns of through its webhooks and then gets.
            let is_read = READING.contains(&attributes.verb);
            let is_kyvernos = kyverno_may(&attributes).await?;
            let is_granted = is_kyvernos
                || is_read && kyverno_may(&ResourceAttributes { verb: "get", ..attributes.clone() }).await?;
            if !is_granted {
                needs.withheld.insert(attributes.to_string());
            } else if !is_kyvernos || OWN_GROUPS.contains(&attributes.group.as_str()) {
                needs.added.push(attributes.clone());
            }
            if is_granted || is_read && controller == Controller::Background {
                needs.required.push(attributes);
            }
        }
        Ok(needs)
    }
}

/// A role by its namespace, which is empty for a ClusterRole, and its name.
type RoleName = (String, String);

/// The objects of `rbac.yaml`.
pub struct Grants<'a> {
    usher: &'a Installation,
    roles: BTreeMap<RoleName, Vec<Json>>,
    /// Each with the namespace in which it is bound, or an empty one for all.
    bindings: BTreeSet<(String, RoleName)>,
}

impl<'a> Grants<'a> {
    pub async fn of(survey: &'a Survey, kyverno: &Kyverno, needs: &Needs) -> Result<Self> {
        let listed = async |plural, selector| {
            all(&survey.api, &Collection::new(RBAC, plural).labelled(selector)).await
        };
        let of_chart = &kyverno.footprint.selector;
        let mut own_roles = listed("clusterroles", of_chart).await?;
        own_roles.extend(listed("roles", of_chart).await?);
        let (cluster_roles, mut bindings) =
            (listed("clusterroles", "").await?, listed("clusterrolebindings", "").await?);
        bindings.extend(listed("rolebindings", "").await?);

        let mut grants =
            Self { usher: &survey.installation, roles: BTreeMap::new(), bindings: BTreeSet::new() };
        let own = |key: (&str, &str)| own_roles.iter().map(Document::value).find(|it| key_of(*it) == key);
        for binding in bindings.iter().map(Document::value).filter(|it| binds(*it, kyverno)) {
            let (within, role) = (key_of(binding).0, binding.field("roleRef"));
            let key =
                (if role.field("kind").text() == "Role" { within } else { "" }, role.field("name").text());
            let sources = match own(key).and_then(|it| it.get("aggregationRule")) {
                Some(rule) => cluster_roles
                    .iter()
                    .map(Document::value)
                    .filter(|it| aggregates(rule, *it) && !is_aggregated_for_usher(*it))
                    .map(key_of)
                    .collect(),
                None => vec![key],
            };
            for key in sources {
                match own(key) {
                    // The chart's roles go when Kyverno does.
                    Some(role) => {
                        grants.add_rules(within, (key.0, &format!("from-{}", key.1)), carried_rules(role))
                    }
                    None => _ = grants.bindings.insert((within.into(), (key.0.into(), key.1.into()))),
                }
            }
        }
        for ResourceAttributes { verb, group, resource, subresource, namespace, name } in &needs.added {
            let resource = format!("{resource}/{subresource}").trim_end_matches('/').to_owned();
            let names = Vec::from_iter(Some(name).filter(|it| !it.is_empty()));
            let rule = json!({"apiGroups": [group], "resources": [resource], "resourceNames": names, "verbs": [verb]});
            grants.add_rules(namespace, (namespace, "policies"), vec![rule]);
        }
        Ok(grants)
    }

    fn add_rules(&mut self, within: &str, (namespace, name): (&str, &str), rules: Vec<Json>) {
        let role = (namespace.to_owned(), format!("{}:{name}", self.usher.name));
        for rule in rules {
            self.bindings.insert((within.into(), role.clone()));
            let known = self.roles.entry(role.clone()).or_default();
            if !known.contains(&rule) {
                known.push(rule);
            }
        }
    }

    pub fn objects(&self) -> Vec<Json> {
        let kind =
            |namespace: &str, kind| format!("{}{kind}", if namespace.is_empty() { "Cluster" } else { "" });
        let object = |namespace: &str, of_kind, name: &str| {
            let mut metadata = json!({"name": name, "labels": {LABEL: self.usher.name}});
            if !namespace.is_empty() {
                metadata["namespace"] = namespace.into();
            }
            json!({"apiVersion": RBAC, "kind": kind(namespace, of_kind), "metadata": metadata})
        };
        let roles = self.roles.iter().map(|((namespace, name), rules)| {
            let mut role = object(namespace, "Role", name);
            role["rules"] = json!(rules);
            role
        });
        let bindings = self.bindings.iter().map(|(within, (namespace, role))| {
            let (role_kind, Installation { name, namespace }) = (kind(namespace, "Role"), self.usher);
            let mut binding =
                object(within, "RoleBinding", &format!("{name}:{}:{role}", role_kind.to_lowercase()));
            binding["roleRef"] =
                json!({"apiGroup": "rbac.authorization.k8s.io", "kind": role_kind, "name": role});
            binding["subjects"] = json!([{"kind": "ServiceAccount", "name": name, "namespace": namespace}]);
            binding
        });
        roles.chain(bindings).collect()
    }
}

fn binds(binding: Value<'_>, kyverno: &Kyverno) -> bool {
    let is_kyvernos = |subject: &Value<'_>| {
        let (name, own) = (subject.field("name").text(), kyverno.namespace());
        let namespace = subject.field("namespace").as_str().unwrap_or(key_of(binding).0);
        match subject.field("kind").text() {
            "ServiceAccount" => namespace == own && kyverno.accounts().any(|it| it == name),
            "User" => kyverno.accounts().any(|it| name == format!("system:serviceaccount:{own}:{it}")),
            _ => name == format!("system:serviceaccounts:{own}"),
        }
    };
    binding.field("subjects").items().iter().any(is_kyvernos)
}

/// Kyverno's chart selects by `matchLabels` alone.
fn aggregates(rule: Value<'_>, role: Value<'_>) -> bool {
    let selects = |it: &Value<'_>| {
        it.field("matchLabels").members().all(|(key, value)| label(role, key) == value.as_str())
    };
    role.field("aggregationRule").is_null() && rule.field("clusterRoleSelectors").items().iter().any(selects)
}

/// Such a role needs no binding, so removing its label goes on revoking it.
fn is_aggregated_for_usher(role: Value<'_>) -> bool {
    let mut labels = role.at(&["metadata", "labels"]).members();
    labels.any(|(key, _)| key.starts_with("rbac.kyverno.io/aggregate-to-"))
        && label(role, "app.kubernetes.io/version").is_none()
}

/// Of Kyverno's rights in its own namespace, policies use only that to read Secrets.
fn carried_rules(role: Value<'_>) -> Vec<Json> {
    let ((namespace, name), rules) = (key_of(role), role.field("rules").items().iter());
    if !namespace.is_empty() {
        let for_secrets = rules.filter(|it| {
            texts(it.field("resources")).any(|it| it == "secrets") && it.get("resourceNames").is_none()
        });
        return for_secrets
            .map(|_| json!({"apiGroups": [""], "resources": ["secrets"], "verbs": READING}))
            .collect();
    }
    let is_own = |rule: &&Value<'_>| {
        name.ends_with(":core") && texts(rule.field("apiGroups")).any(|it| OWN_GROUPS.contains(&it))
    };
    rules.filter(|rule| !is_own(rule)).map(|rule| rule.to_json()).collect()
}
