//! Short ways to write a policy in a test.

use serde_json::{Value as Json, json};

use super::{Definition, Invalid, classic};
use crate::value::yaml;

/// A ClusterPolicy with `settings` in its spec and one rule, `r`, which matches Pods unless `rule` says otherwise.
/// Both are the members of a YAML flow mapping.
pub fn object(settings: &str, rule: &str) -> Json {
    let rule = format!("{{name: r, match: {{any: [{{resources: {{kinds: [Pod]}}}}]}}, {rule}}}");
    let spec = yaml::parse_one(&format!("{{rules: [{rule}], {settings}}}")).unwrap();
    json!({"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": "p"}, "spec": spec})
}

pub fn read(object: &Json) -> Result<classic::Policy, Invalid> {
    match Definition::from_json(object, &mut Vec::new())? {
        Definition::Policy(policy) => Ok(policy),
        other => panic!("not a classic policy: {other:?}"),
    }
}
