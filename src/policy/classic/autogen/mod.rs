//! Autogen: a rule about Pods also applies to the Pod templates of their controllers.

mod rewrite;
#[cfg(test)]
mod tests;

use serde_json::{Value as Json, json};

use super::{MatchResources, ResourceDescription, Rule};
use crate::policy::{Invalid, KindSelector, Locate, Metadata, decode};

/// Names the controllers to generate rules for, or `none`.
pub const AUTOGEN_ANNOTATION: &str = "pod-policies.kyverno.io/autogen-controllers";

/// The controllers that keep their template at `spec.template`, sorted.
pub(super) const CONTROLLERS: [&str; 6] =
    ["DaemonSet", "Deployment", "Job", "ReplicaSet", "ReplicationController", "StatefulSet"];
pub(super) const CRON_JOB: &str = "CronJob";

pub fn is_pod_controller(kind: &str) -> bool {
    kind == CRON_JOB || CONTROLLERS.contains(&kind)
}

/// Controllers that share the place of their Pod template.
struct Family<'a> {
    name_prefix: &'static str,
    kinds: Vec<&'a str>,
    template: &'static [&'static str],
}

#[derive(Clone, Debug)]
pub(super) struct Generated {
    pub rule: Rule,
    pub source: usize,
    json: Json,
}

impl Generated {
    /// The rule as Kyverno shows it in a status: with the defaults of its CRD and Go's empty structs.
    pub(super) fn status(&self) -> Json {
        let mut json = self.json.clone();
        let defaults = [
            ("", "skipBackgroundRequests", json!(true)),
            ("/validate", "allowExistingViolations", json!(true)),
            ("/match", "resources", json!({})),
            ("/exclude", "resources", json!({})),
        ];
        for (pointer, field, default) in defaults {
            if let Some(Json::Object(members)) = json.pointer_mut(pointer) {
                members.entry(field).or_insert(default);
            }
        }
        json
    }
}

pub(super) fn is_generated_name(name: &str) -> bool {
    name.starts_with("autogen-")
}

/// The rules for controllers. `written` is `rules` as JSON, which is what gets rewritten.
pub(super) fn generate(
    metadata: &Metadata,
    rules: &[Rule],
    written: &[Json],
) -> Result<Vec<Generated>, Invalid> {
    if !is_possible(rules) {
        return Ok(Vec::new());
    }
    let families = families(metadata.annotations.get(AUTOGEN_ANNOTATION).map(String::as_str));
    let mut generated = Vec::new();
    for (source, (rule, written)) in
        rules.iter().zip(written).enumerate().filter(|(_, (rule, _))| is_about_pods(rule))
    {
        for json in families.iter().filter_map(|family| rewrite::for_family(rule, written, family)) {
            let mut rule: Rule = decode(&json).at_index(source).within("rules").within("spec")?;
            [&mut rule.match_resources].into_iter().chain(&mut rule.exclude).for_each(name_groups);
            generated.push(Generated { rule, source, json });
        }
    }
    Ok(generated)
}

/// A custom resource may share a controller's kind name, and has no Pod template for all that. No supported cluster
/// serves a controller in a version other than `v1`.
fn name_groups(block: &mut MatchResources) {
    let filters = block.any.iter_mut().chain(&mut block.all).map(|filter| &mut filter.resources);
    for kind in filters.chain([&mut block.resources]).flat_map(|description| &mut description.kinds) {
        match kind.text.as_str() {
            "DaemonSet" | "Deployment" | "ReplicaSet" | "StatefulSet" => kind.group = "apps".into(),
            "Job" | CRON_JOB => kind.group = "batch".into(),
            "ReplicationController" => kind.group.clear(),
            _ => continue,
        }
        kind.version = "v1".into();
    }
}

fn families(annotation: Option<&str>) -> Vec<Family<'_>> {
    let mut kinds: Vec<&str> = match annotation {
        None => CONTROLLERS.into_iter().chain([CRON_JOB]).collect(),
        Some("none") => Vec::new(),
        Some(list) => list.split(',').filter(|kind| !kind.is_empty()).collect(),
    };
    kinds.sort_unstable();
    kinds.dedup();
    let (cron_jobs, others) = kinds.into_iter().partition(|kind| *kind == CRON_JOB);
    let mut families = vec![
        Family { name_prefix: "autogen-", kinds: others, template: &["spec", "template"] },
        Family {
            name_prefix: "autogen-cronjob-",
            kinds: cron_jobs,
            template: &["spec", "jobTemplate", "spec", "template"],
        },
    ];
    families.retain(|family| !family.kinds.is_empty());
    families
}

/// One rule that would mean something else for a controller turns autogen off for the whole policy.
fn is_possible(rules: &[Rule]) -> bool {
    let descriptions =
        || rules.iter().flat_map(Rule::match_blocks).flat_map(|(_, block)| block.descriptions());
    let is_workload = |kind: &KindSelector| {
        let kind = kind.text.as_str();
        kind == "Pod" || is_pod_controller(kind)
    };
    rules.iter().all(|rule| !rule.has_generate() && !has_json_patch(rule))
        && descriptions().all(carries_over)
        && descriptions().flat_map(|description| &description.kinds).any(is_workload)
}

fn has_json_patch(rule: &Rule) -> bool {
    rule.mutate.as_ref().is_some_and(|mutate| {
        !mutate.patches_json6902.is_empty() || mutate.foreach.iter().any(|it| !it.patches_json6902.is_empty())
    })
}

/// A Pod's name, labels and annotations are not those of its controller.
fn carries_over(description: &ResourceDescription) -> bool {
    description.name.is_empty()
        && description.names.is_empty()
        && description.selector.is_none()
        && description.annotations.is_empty()
        && !(description.kinds.len() > 1 && description.kinds.iter().any(is_pod))
}

fn is_about_pods(rule: &Rule) -> bool {
    let excluded = || rule.exclude.iter().flat_map(MatchResources::kinds);
    !is_generated_name(&rule.name)
        && rule.match_resources.kinds().any(is_pod)
        && (excluded().next().is_none() || excluded().any(is_pod))
}

fn is_pod(kind: &KindSelector) -> bool {
    kind.kind == "Pod"
}
