//! Shorthands for tests of generate and mutate-existing rules.

use serde_json::{Value, json};

use super::{Installation, cluster_policy, wait_for, wait_until};

pub fn config_map(namespace: &str, name: &str) -> String {
    format!("/api/v1/namespaces/{namespace}/configmaps/{name}")
}

/// A ClusterPolicy `name` that gives each namespace a ConfigMap `name`. `how` is the rest of `generate`.
pub fn per_namespace(name: &str, mut how: Value) -> Value {
    (how["apiVersion"], how["kind"], how["name"]) = ("v1".into(), "ConfigMap".into(), name.into());
    how["namespace"] = "{{ request.object.metadata.name }}".into();
    let mut policy = cluster_policy(name, "Namespace", json!({"generate": how}));
    policy["spec"]["failurePolicy"] = "Ignore".into();
    policy
}

impl Installation {
    #[track_caller]
    pub fn create_namespace(&self, name: &str) -> Value {
        self.post("/api/v1/namespaces", &json!({"metadata": {"name": name}})).success()
    }

    #[track_caller]
    pub fn create_config_map(&self, namespace: &str, name: &str, data: &Value) -> Value {
        self.post(&config_map(namespace, ""), &json!({"metadata": {"name": name}, "data": data})).success()
    }

    /// Waits until the ConfigMap at `path` has exactly `data`.
    #[track_caller]
    pub fn wait_for_data(&self, path: &str, data: &Value) -> Value {
        wait_for(path, || {
            Some(self.get(path).json()).filter(|it| it["data"] == *data).ok_or_else(|| self.get(path).text())
        })
    }

    #[track_caller]
    pub fn wait_until_gone(&self, path: &str) {
        wait_until(path, || self.get(path).status == 404);
    }
}
