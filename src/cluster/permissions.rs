//! Whether usher may read what a policy is about, which it must to report on existing objects.

use std::collections::BTreeSet;

use serde_json::json;

use super::webhooks::Demand;
use crate::sources::kubernetes::{Api, ApiError};
use crate::value::Value;

const REVIEWS: &str = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";

/// The resources of `demand` that usher may not list.
pub async fn unreadable<'d>(api: &Api, demand: &'d Demand) -> Result<Vec<&'d str>, ApiError> {
    let targets = demand.interests.iter().flat_map(|interest| &interest.targets).map(|(target, _)| target);
    let whole = targets.filter(|target| target.subresource.is_empty() && target.resource != "*");
    let resources: BTreeSet<_> = whole.map(|target| (&target.group, &target.resource)).collect();
    let mut refused = Vec::new();
    for (group, resource) in resources {
        let asked =
            json!({"verb": "list", "group": group, "resource": resource, "namespace": demand.namespace});
        let answer = api.create(REVIEWS, &json!({"spec": {"resourceAttributes": asked}})).await?;
        if answer.value().at(&["status", "allowed"]) != Value::Bool(true) {
            refused.push(resource.as_str());
        }
    }
    Ok(refused)
}
