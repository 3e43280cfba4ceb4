//! Shorthands for policies of the CEL kinds.

use serde_json::{Value, json};

use super::{Installation, wait_for};

/// A policy of `kind` on the creation of `resource` in the core group, with the rest of its `spec`.
pub fn cel_policy_on_creation(kind: &str, name: &str, resource: &str, mut spec: Value) -> Value {
    let rule =
        json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": [resource]});
    spec["matchConstraints"]["resourceRules"] = json!([rule]);
    json!({"apiVersion": "policies.kyverno.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

/// The same, on updates too.
pub fn cel_policy(kind: &str, name: &str, resource: &str, spec: Value) -> Value {
    let mut policy = cel_policy_on_creation(kind, name, resource, spec);
    policy["spec"]["matchConstraints"]["resourceRules"][0]["operations"] = json!(["CREATE", "UPDATE"]);
    policy
}

/// The `mutations` that set `path` to the value of a CEL expression.
pub fn cel_addition(path: &str, value: &str) -> Value {
    let expression = format!("[JSONPatch{{op: 'add', path: '{path}', value: {value}}}]");
    json!([{"patchType": "JSONPatch", "jsonPatch": {"expression": expression}}])
}

impl Installation {
    /// Creates cluster-wide policies of either family, and waits until all are ready.
    #[track_caller]
    pub fn install_all(&self, policies: &[Value]) {
        let create = |policy: &Value| {
            let text = |pointer| policy.pointer(pointer).and_then(Value::as_str).unwrap();
            let collection = format!("/apis/{}/{}", text("/apiVersion"), usher::text::plural(text("/kind")));
            self.post(&collection, policy).success();
            format!("{collection}/{}", text("/metadata/name"))
        };
        for path in policies.iter().map(create).collect::<Vec<_>>() {
            wait_for(&path, || {
                let status = self.get(&path).success()["status"].take();
                let is_ready =
                    status["conditionStatus"]["ready"] == true || status["conditions"][0]["status"] == "True";
                if is_ready { Ok(()) } else { Err(status) }
            });
        }
    }
}
