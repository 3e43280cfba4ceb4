//! Asks the API server what RBAC allows, as `kubectl auth can-i` does.

use std::collections::HashMap;
use std::fmt;

use parking_lot::Mutex;
use serde::Serialize;
use serde_json::json;

use super::{Api, ApiError, Resource};
use crate::value::Value;

const AUTHORIZATION: &str = "/apis/authorization.k8s.io/v1";

/// An empty namespace or name stands for all.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct ResourceAttributes {
    pub verb: &'static str,
    pub group: String,
    pub resource: String,
    pub subresource: String,
    pub namespace: String,
    pub name: String,
}

impl ResourceAttributes {
    pub fn new(verb: &'static str, resource: &Resource, namespace: &str) -> Self {
        let (group, resource) = (resource.group.clone(), resource.plural.clone());
        Self { verb, group, resource, namespace: namespace.into(), ..Self::default() }
    }
}

/// `create rolebindings.rbac.authorization.k8s.io in shop`
impl fmt::Display for ResourceAttributes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.verb, self.resource)?;
        let parts =
            [(".", &self.group), ("/", &self.subresource), (" ", &self.name), (" in ", &self.namespace)];
        parts
            .iter()
            .filter(|(_, part)| !part.is_empty())
            .try_for_each(|(lead, part)| write!(formatter, "{lead}{part}"))
    }
}

/// Remembers its answers, so make a new one for each round of checks.
pub struct AccessChecker {
    api: Api,
    /// The namespace and name of the ServiceAccount that is asked about, unless that is the caller.
    account: Option<(String, String)>,
    answers: Mutex<HashMap<ResourceAttributes, bool>>,
}

impl AccessChecker {
    pub fn new(api: &Api) -> Self {
        Self { api: api.clone(), account: None, answers: Mutex::default() }
    }

    pub fn for_service_account(api: &Api, namespace: &str, name: &str) -> Self {
        Self { account: Some((namespace.into(), name.into())), ..Self::new(api) }
    }

    pub async fn can_i(&self, attributes: &ResourceAttributes) -> Result<bool, ApiError> {
        if let Some(&known) = self.answers.lock().get(attributes) {
            return Ok(known);
        }
        let (plural, mut spec) = match &self.account {
            None => ("selfsubjectaccessreviews", json!({})),
            Some((namespace, name)) => {
                let groups = [
                    "system:authenticated",
                    "system:serviceaccounts",
                    &format!("system:serviceaccounts:{namespace}"),
                ];
                (
                    "subjectaccessreviews",
                    json!({"user": format!("system:serviceaccount:{namespace}:{name}"), "groups": groups}),
                )
            }
        };
        spec["resourceAttributes"] = json!(attributes);
        let answer = self.api.create(&format!("{AUTHORIZATION}/{plural}"), &json!({"spec": spec})).await?;
        let is_allowed = answer.value().at(&["status", "allowed"]) == Value::Bool(true);
        self.answers.lock().insert(attributes.clone(), is_allowed);
        Ok(is_allowed)
    }

    /// The same with fewer requests: one answer for the whole cluster serves every namespace.
    pub async fn can_i_there(&self, attributes: &ResourceAttributes) -> Result<bool, ApiError> {
        let everywhere = ResourceAttributes { namespace: String::new(), ..attributes.clone() };
        Ok(self.can_i(&everywhere).await? || self.can_i(attributes).await?)
    }

    /// Those of `wanted` that are not allowed.
    pub async fn refused(
        &self,
        wanted: Vec<ResourceAttributes>,
    ) -> Result<Vec<ResourceAttributes>, ApiError> {
        let mut refused = Vec::new();
        for attributes in wanted {
            if !self.can_i(&attributes).await? {
                refused.push(attributes);
            }
        }
        Ok(refused)
    }
}
