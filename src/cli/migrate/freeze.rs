//! Keeps a running Kyverno from writing webhook configurations, by taking that right from its ClusterRoles. Its own
//! flag for this would take a restart, and would not keep its shutdown from deleting them.

use serde_json::{Value as Json, json};

use super::Migration;
use super::kyverno::Kyverno;
use super::objects::{RBAC, all, disown, path_of, take_annotation};
use crate::cli::Result;
use crate::kube::{AccessChecker, Collection, ResourceAttributes};

pub const MUTATING: &str = "mutatingwebhookconfigurations";
pub const VALIDATING: &str = "validatingwebhookconfigurations";

const GROUP: &str = "admissionregistration.k8s.io";

/// The rules that a ClusterRole had.
const RULES: &str = "usher/rules";

/// Leaves Kyverno all its rights but that to write the `frozen` resources.
pub async fn allow_all_but(migration: &Migration, kyverno: &Kyverno, frozen: &[&str]) -> Result<()> {
    let roles = Collection::new(RBAC, "clusterroles").labelled(&kyverno.footprint.selector);
    let roles = all(&migration.api, &roles).await?;
    // Kubernetes writes the rules of a role that aggregates.
    for role in roles.iter().map(|it| it.value()).filter(|it| it.field("aggregationRule").is_null()) {
        migration.api.edit(&path_of(role), |role| restrict(role, frozen)).await?;
        if frozen.is_empty() {
            disown(&migration.api, &path_of(role)).await?;
        }
    }
    let is_frozen = async || {
        for account in kyverno.accounts() {
            let access = AccessChecker::for_service_account(&migration.api, kyverno.namespace(), account);
            for (resource, verb) in frozen.iter().flat_map(|it| [(it, "update"), (it, "deletecollection")]) {
                let (group, resource) = (GROUP.into(), (*resource).into());
                if access.can_i(&ResourceAttributes { verb, group, resource, ..Default::default() }).await? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    };
    let what = "Kyverno may not write webhook configurations, which a role other than its chart's allows";
    migration.wait_until(what, is_frozen).await
}

fn restrict(role: &mut Json, frozen: &[&str]) {
    let saved = take_annotation(role, RULES).and_then(|it| serde_json::from_str(it.as_str()?).ok());
    let Some(original): Option<Vec<Json>> = saved.or_else(|| role["rules"].as_array().cloned()) else {
        return;
    };
    let mut rules = Vec::new();
    for rule in &original {
        let is_of_group = rule["apiGroups"].as_array().is_some_and(|groups| groups.contains(&GROUP.into()));
        let resources = rule["resources"].as_array().into_iter().flatten();
        let (read_only, others): (Vec<_>, Vec<_>) =
            resources.partition(|it| is_of_group && frozen.iter().any(|name| *it == name));
        if read_only.is_empty() {
            rules.push(rule.clone());
            continue;
        }
        rules.push(json!({"apiGroups": [GROUP], "resources": read_only, "verbs": ["get", "list", "watch"]}));
        if !others.is_empty() {
            let mut rest = rule.clone();
            rest["resources"] = json!(others);
            rules.push(rest);
        }
    }
    if rules != original {
        role["metadata"]["annotations"][RULES] = Json::from(original).to_string().into();
    }
    role["rules"] = rules.into();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_role_loses_only_the_right_to_write_and_gets_it_back() {
        let rule = |resources: &[&str], verbs: &[&str]| json!({"apiGroups": [GROUP], "resources": resources, "verbs": verbs});
        let rules =
            [rule(&[MUTATING, VALIDATING], &["*"]), json!({"nonResourceURLs": ["/"], "verbs": ["get"]})];
        let original = json!({"metadata": {"annotations": {}}, "rules": rules});
        let mut role = original.clone();
        restrict(&mut role, &[MUTATING, VALIDATING]);
        restrict(&mut role, &[MUTATING]);
        assert_eq!(
            role["rules"],
            json!([rule(&[MUTATING], &["get", "list", "watch"]), rule(&[VALIDATING], &["*"]), rules[1]])
        );
        restrict(&mut role, &[]);
        assert_eq!(role, original);
    }
}
