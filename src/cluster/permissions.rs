//! Whether usher may read what a policy is about.

use std::collections::BTreeSet;

use super::webhooks::WebhookRequirements;
use crate::kube::{AccessChecker, ApiError, ResourceAttributes};

/// What the condition `RBACPermissionsGranted` says of resources that are [`unreadable`].
pub fn explain(unreadable: &[String]) -> String {
    format!(
        "Policy is not ready for reporting: usher may not list {}. Grant get, list and watch in a ClusterRole labelled \
         rbac.kyverno.io/aggregate-to-reports-controller=true, which `usher doctor` prints.",
        unreadable.join(", ")
    )
}

/// The resources of `requirements` that usher may not list, each as `RESOURCE.GROUP`.
pub async fn unreadable(
    access: &AccessChecker,
    requirements: &WebhookRequirements,
) -> Result<Vec<String>, ApiError> {
    let targets = requirements.rules.iter().flat_map(|rule| &rule.targets).map(|(target, _)| target);
    let whole = targets.filter(|target| target.subresource.is_empty() && target.resource != "*");
    let resources: BTreeSet<_> = whole.map(|target| (&target.group, &target.resource)).collect();
    let wanted = resources.into_iter().map(|(group, resource)| {
        let [group, resource, namespace] = [group, resource, &requirements.namespace].map(String::clone);
        ResourceAttributes { verb: "list", group, resource, namespace, ..ResourceAttributes::default() }
    });
    let refused = access.refused(wanted.collect()).await?.into_iter();
    Ok(refused.map(|it| format!("{}.{}", it.resource, it.group).trim_end_matches('.').into()).collect())
}
