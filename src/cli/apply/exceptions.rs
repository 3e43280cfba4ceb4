//! `apply --generate-exceptions`: a PolicyException for each violation.

use serde_json::{Value as Json, json};

use super::args::Args;
use crate::cli::Result;
use crate::cli::offline::{Evaluation, PolicyInfo, Resource, RuleResult};
use crate::cli::terminal::printable;
use crate::engine::{Family, Phase};
use crate::report::ResultKind;
use crate::text::duration;

/// Appends the exceptions to `out`, and returns a warning for each violation that can have none.
pub fn write(out: &mut Vec<u8>, evaluation: &Evaluation, args: &Args) -> Result<Vec<String>> {
    let violations = evaluation.rules().filter(|(response, rule)| {
        response.phase != Phase::Delete && rule.result(args.audit_warn) == ResultKind::Fail
    });
    let mut warnings = Vec::new();
    for (response, rule) in violations {
        let (policy, resource) = (response.policy, evaluation.resource);
        if policy.compiled.api_version.starts_with("admissionregistration.k8s.io/")
            || policy.compiled.family == Family::Gatekeeper
            || resource.payload.is_some()
        {
            let violation = format!("{} violates the {} {}", resource.path(), policy.kind(), policy.name());
            warnings.push(format!("{}, for which no exception can be made", printable(&violation)));
        } else {
            args.format().append(out, &exception(policy, rule, resource, args.generated_exception_ttl))?;
        }
    }
    Ok(warnings)
}

/// `ttl` is in nanoseconds; zero makes the exception permanent.
fn exception(policy: &PolicyInfo, rule: &RuleResult, resource: &Resource, ttl: i64) -> Json {
    let parts = [policy.name(), rule.name(), resource.namespace(), resource.name()];
    let name = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-");
    let mut metadata = json!({ "name": name });
    if ttl > 0 {
        metadata["labels"] = json!({ "cleanup.kyverno.io/ttl": duration::Formatted(ttl).to_string() });
    }
    let (api_version, spec) = match policy.compiled.family {
        Family::Classic => ("kyverno.io/v2beta1", classic_spec(policy, rule, resource)),
        Family::Cel | Family::Gatekeeper => ("policies.kyverno.io/v1beta1", cel_spec(policy, resource)),
    };
    json!({ "apiVersion": api_version, "kind": "PolicyException", "metadata": metadata, "spec": spec })
}

/// The kinds that a Pod controller creates. To admit the controller is of no use unless they are admitted too.
fn created_by(resource: &Resource) -> &'static [&'static str] {
    match (resource.group_and_version().0, resource.kind()) {
        ("batch", "CronJob") => &["Job", "Pod"],
        ("apps", "Deployment") => &["ReplicaSet", "Pod"],
        ("apps", "DaemonSet" | "ReplicaSet" | "StatefulSet")
        | ("batch", "Job")
        | ("", "ReplicationController") => &["Pod"],
        _ => &[],
    }
}

/// Names are written as JSON strings, which are also CEL strings.
fn cel_spec(policy: &PolicyInfo, resource: &Resource) -> Json {
    let (kind, name, created) = (json!(resource.kind()), json!(resource.name()), created_by(resource));
    let mut is_named = format!("request.kind.kind == {kind} && request.name == {name}");
    if !created.is_empty() {
        let (created, prefix) = (json!(created), json!(format!("{}-", resource.name())));
        is_named += &format!(" || request.kind.kind in {created} && request.name.startsWith({prefix})");
    }
    let mut conditions = vec![json!({ "name": "name", "expression": is_named })];
    if !resource.namespace().is_empty() {
        let expression = format!("request.namespace == {}", json!(resource.namespace()));
        conditions.insert(0, json!({ "name": "namespace", "expression": expression }));
    }
    json!({ "policyRefs": [{ "name": policy.name(), "kind": policy.kind() }], "matchConditions": conditions })
}

fn classic_spec(policy: &PolicyInfo, rule: &RuleResult, resource: &Resource) -> Json {
    let mut rule_names = vec![rule.name()];
    let mut kinds = vec![resource.kind()];
    let mut names = vec![resource.name().to_owned()];
    if let Some(own) = rule.name().strip_prefix("autogen-") {
        let own = own.strip_prefix("cronjob-").unwrap_or(own);
        let between = policy.rule_names.iter().filter(|name| name.strip_prefix("autogen-") == Some(own));
        rule_names.extend(between.map(String::as_str).filter(|name| *name != rule.name()));
        rule_names.push(own);
        kinds.extend(created_by(resource));
        names.push(format!("{}-*", resource.name()));
    }
    let mut resources = json!({ "kinds": kinds, "names": names });
    if !resource.namespace().is_empty() {
        resources["namespaces"] = json!([resource.namespace()]);
    }
    let mut spec = json!({
        "exceptions": [{ "policyName": policy.key(), "ruleNames": rule_names }],
        "match": { "all": [{ "resources": resources }] },
    });
    if let Some(controls) = violated_controls(rule) {
        spec["podSecurity"] = controls;
    }
    spec
}

/// Narrows the exception of a `podSecurity` rule to the controls that failed, for any tag of their images.
fn violated_controls(rule: &RuleResult) -> Option<Json> {
    let controls: Vec<Json> = serde_json::from_str(rule.finding.properties.get("controlsJSON")?).ok()?;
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
