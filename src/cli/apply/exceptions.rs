//! `apply --generate-exceptions`: a PolicyException for each violation.

use serde_json::{Value as Json, json};

use crate::cli::offline::{Evaluation, PolicyInfo, Resource, RuleResult, Verdict};
use crate::text::duration;

/// `ttl` is in nanoseconds; zero makes the exceptions permanent.
pub fn for_violations(evaluations: &[Evaluation], audit_warn: bool, ttl: i64) -> Vec<Json> {
    let mut exceptions = Vec::new();
    for evaluation in evaluations {
        for (response, rule) in evaluation.rules() {
            if response.verdict(rule, audit_warn) == Verdict::Fail {
                exceptions.push(exception(response.policy, rule, evaluation.resource, ttl));
            }
        }
    }
    exceptions
}

fn exception(policy: &PolicyInfo, rule: &RuleResult, resource: &Resource, ttl: i64) -> Json {
    let name = [&policy.name, &rule.name, resource.namespace(), resource.name()].join("-");
    let mut metadata = json!({ "name": name });
    if ttl > 0 {
        metadata["labels"] = json!({ "cleanup.kyverno.io/ttl": duration::Formatted(ttl).to_string() });
    }
    let mut rule_names = vec![rule.name.as_str()];
    let mut kinds = vec![resource.kind()];
    let mut names = vec![resource.name().to_owned()];
    if let Some(own) = rule.name.strip_prefix("autogen-") {
        // A controller is of no use unless what it creates is admitted too.
        let (own, created): (_, &[_]) = match own.strip_prefix("cronjob-") {
            Some(own) => (own, &["Job", "Pod"]),
            None if resource.kind() == "Deployment" => (own, &["ReplicaSet", "Pod"]),
            None => (own, &["Pod"]),
        };
        let between = policy.rule_names.iter().filter(|name| name.strip_prefix("autogen-") == Some(own));
        rule_names.extend(between.map(String::as_str).filter(|name| *name != rule.name));
        rule_names.push(own);
        kinds.extend(created);
        names.push(format!("{}-*", resource.name()));
    }
    let mut spec = json!({
        "exceptions": [{ "policyName": policy.key(), "ruleNames": rule_names }],
        "match": { "all": [{ "resources": { "kinds": kinds, "names": names, "namespaces": [resource.namespace()] } }] },
    });
    if let Some(controls) = violated_controls(rule) {
        spec["podSecurity"] = controls;
    }
    json!({ "apiVersion": "kyverno.io/v2beta1", "kind": "PolicyException", "metadata": metadata, "spec": spec })
}

/// Narrows the exception of a `podSecurity` rule to the controls that failed, for any tag of their images.
fn violated_controls(rule: &RuleResult) -> Option<Json> {
    let controls: Vec<Json> = serde_json::from_str(rule.properties.get("controlsJSON")?).ok()?;
    let exemptions = controls.iter().map(|control| {
        let images = control["Images"].as_array().into_iter().flatten().filter_map(Json::as_str);
        let patterns: Vec<_> = images.map(|image| format!("{}*", repository(image))).collect();
        if patterns.is_empty() {
            json!({ "controlName": control["Name"] })
        } else {
            json!({ "controlName": control["Name"], "images": patterns })
        }
    });
    Some(exemptions.collect())
}

fn repository(image: &str) -> &str {
    let named = image.split_once('@').map_or(image, |(named, _digest)| named);
    named.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(named, |(repository, _)| repository)
}
