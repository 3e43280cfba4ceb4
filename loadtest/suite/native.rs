//! The workload as Kubernetes' own ValidatingAdmissionPolicies.

use std::path::Path;

use serde_json::json;

use crate::Result;

/// The text of the file `native`, or if there is none the ValidatingPolicies of `cel`, converted.
pub fn policies(native: &Path, cel: &Path) -> Result<String> {
    if native.exists() {
        return Ok(String::from_utf8(crate::read(native)?)?);
    }
    let mut items = Vec::new();
    for policy in usher::value::yaml::parse(str::from_utf8(&crate::read(cel)?)?)? {
        let name = &policy["metadata"]["name"];
        let object = |kind, spec| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec});
        let shared = ["matchConstraints", "matchConditions", "variables", "validations"];
        items.push(object(
            "ValidatingAdmissionPolicy",
            shared.iter().map(|&key| (key, policy["spec"][key].clone())).collect(),
        ));
        items.push(object(
            "ValidatingAdmissionPolicyBinding",
            json!({"policyName": name, "validationActions": ["Deny"]}),
        ));
    }
    Ok(json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string())
}
