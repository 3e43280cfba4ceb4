//! Makes whole documents: the CEL policies for one classic policy, and their exceptions.

use serde_json::{Value as Json, json};

use super::cel::Cel;
use super::rule::{Draft, Drafter, Scoped, named};
use super::translate::{Matched, Setting, Translated, Unsupported, unsupported};
use crate::engine::Phase;
use crate::engine::conditions::Purpose;
use crate::policy::classic::{self, ApplyRules, PolicyException};
use crate::policy::cleanup::Criteria;
use crate::policy::{Definition, Loaded};
use crate::text::wildcard;

const API_VERSION: &str = "policies.kyverno.io/v1";

/// A policy's name ends up in labels.
const LONGEST_NAME: usize = 63;

/// What tools put on a classic policy that would be untrue of the new one.
const STALE_ANNOTATIONS: [&str; 4] = [
    "pod-policies.kyverno.io/autogen-controllers",
    "kubectl.kubernetes.io/last-applied-configuration",
    "policies.kyverno.io/minversion",
    "kyverno.io/kyverno-version",
];

/// One of the new documents.
pub struct Part {
    pub json: Json,
    /// The positions of the classic rules that it stands for.
    pub rules: Vec<usize>,
    /// For an exception, the position of the one that it was made from.
    pub exception: Option<usize>,
}

impl Part {
    pub fn name(&self) -> &str {
        self.json["metadata"]["name"].as_str().unwrap_or_default()
    }

    pub fn kind(&self) -> &str {
        self.json["kind"].as_str().unwrap_or_default()
    }
}

pub fn convert(drafter: &mut Drafter<'_>, loaded: &Loaded, exceptions: &[&Loaded]) -> Translated<Vec<Part>> {
    match &loaded.definition {
        Definition::Policy(policy) => convert_rules(drafter, loaded, policy, exceptions),
        Definition::Cleanup(policy) if let Criteria::Classic(spec) = &policy.criteria => {
            let spec = drafter.deleting(policy, spec, &loaded.json["spec"])?;
            let json = document(loaded, "DeletingPolicy", &policy.metadata.name, spec);
            Ok(vec![Part { json, rules: vec![0], exception: None }])
        }
        _ => unsupported("it is no classic policy"),
    }
}

fn convert_rules(
    drafter: &mut Drafter<'_>,
    loaded: &Loaded,
    policy: &classic::Policy,
    exceptions: &[&Loaded],
) -> Translated<Vec<Part>> {
    let within = |name: &str| {
        let name = name.to_owned();
        move |Unsupported(reason)| Unsupported(format!("rule {name}: {reason}"))
    };
    let own = policy.rules().filter(|it| !it.is_generated);
    let rules = own
        .map(|it| drafter.scope(policy, it.source, it.rule).map_err(within(&it.rule.name)))
        .collect::<Translated<Vec<_>>>()?;
    if rules.len() > 1 && policy.spec.apply_rules == Some(ApplyRules::One) {
        return unsupported(
            "with `applyRules: One` each rule depends on those before it, and CEL policies cannot",
        );
    }
    // Policies run in no stated order, so mutations stay together where they can.
    let are_together = |one: &Scoped<'_>, other: &Scoped<'_>| {
        [one, other].iter().all(|it| it.setting.phase == Phase::Mutate)
            && (&one.matched, &one.excluded, &one.setting.operations)
                == (&other.matched, &other.excluded, &other.setting.operations)
            && exceptions.is_empty()
    };
    let groups: Vec<_> = rules.chunk_by(are_together).collect();
    let mutations: Vec<_> =
        groups.iter().filter_map(|it| it.first()).filter(|it| it.setting.phase == Phase::Mutate).collect();
    let shares_kind = |one: &Scoped<'_>, other: &Scoped<'_>| {
        one.index < other.index
            && one.setting.kinds.iter().any(|one| {
                other
                    .setting
                    .kinds
                    .iter()
                    .any(|it| it.name() == one.name() || [it.name(), one.name()].contains(&"*"))
            })
    };
    let is_ordered = mutations.iter().any(|one| mutations.iter().any(|other| shares_kind(one, other)));
    if is_ordered {
        drafter.notes.insert("its mutations are separate policies now; usher runs them in the order of their names, and Kyverno in no stated order".into());
    }
    let mut parts: Vec<Part> = Vec::new();
    let mut placed = Vec::new();
    for (group, first) in groups.iter().filter_map(|it| Some((it, it.first()?))) {
        let drafts =
            drafter.drafts(policy, group, &loaded.json["spec"]["rules"]).map_err(within(&first.rule.name))?;
        for Draft { kind, suffix, spec } in drafts {
            let name = match groups.len() {
                1 => policy.metadata.name.clone(),
                _ if is_ordered => {
                    format!("{}-{:02}-{}", policy.metadata.name, first.index + 1, first.rule.name)
                }
                _ => format!("{}-{}", policy.metadata.name, first.rule.name),
            };
            let name = unique_name(&(name + suffix), &parts);
            placed.push((first, json!({"name": name, "kind": scoped_kind(loaded, kind)})));
            parts.push(Part {
                json: document(loaded, kind, &name, spec),
                rules: group.iter().map(|it| it.index).collect(),
                exception: None,
            });
        }
    }
    for (position, loaded) in exceptions.iter().enumerate() {
        let Definition::Exception(exception) = &loaded.definition else { continue };
        let specs = excepting(drafter, policy, exception, &placed);
        let specs = specs.map_err(|Unsupported(reason)| {
            Unsupported(format!("its exception {}: {reason}", exception.metadata.key()))
        })?;
        let is_shared = exception.spec.exceptions.iter().any(|it| it.policy_name != policy.metadata.key());
        let name = if is_shared {
            format!("{}-{}", exception.metadata.name, policy.metadata.name)
        } else {
            exception.metadata.name.clone()
        };
        let first = parts.len();
        for spec in specs {
            let mut json =
                document(loaded, "", &unique_name(&name, parts.get(first..).unwrap_or_default()), spec);
            json["kind"] = "PolicyException".into();
            parts.push(Part { json, rules: Vec::new(), exception: Some(position) });
        }
    }
    Ok(parts)
}

/// The `spec` of one exception for each set of conditions that the `placed` rules need.
fn excepting(
    drafter: &mut Drafter<'_>,
    policy: &classic::Policy,
    exception: &PolicyException,
    placed: &[(&Scoped<'_>, Json)],
) -> Translated<Vec<Json>> {
    if !exception.spec.pod_security.is_empty() {
        return unsupported("`podSecurity` in an exception is not converted");
    }
    if !exception.spec.background() {
        drafter
            .notes
            .insert(format!("the exception {} now counts in background scans too", exception.metadata.key()));
    }
    let for_policy = || exception.spec.exceptions.iter().filter(|it| it.policy_name == policy.metadata.key());
    let is_named =
        |rule: &str| for_policy().flat_map(|it| &it.rule_names).any(|it| wildcard::matches(it, rule));
    let mut specs: Vec<Json> = Vec::new();
    for (scoped, reference) in placed {
        let (named_rules, others): (Vec<_>, Vec<_>) =
            policy.rules().filter(|it| it.source == scoped.index).partition(|it| is_named(&it.rule.name));
        if named_rules.is_empty() {
            continue;
        }
        let spec = drafter.translate(
            &Setting { covers_templates: false, ..scoped.setting.clone() },
            |translator| {
                translator.inlined(|translator| {
                    let kinds: Vec<_> =
                        named_rules.iter().flat_map(|it| it.rule.match_resources.kinds()).cloned().collect();
                    let conditions = vec![
                        (
                            "rules".into(),
                            if others.is_empty() { Cel::from(true) } else { translator.is_of_kinds(&kinds) },
                        ),
                        (
                            "matches".into(),
                            translator.matches(&Matched::new(&exception.spec.match_resources, &[]))?,
                        ),
                        (
                            "conditions".into(),
                            translator.conditions(exception.spec.conditions.as_ref(), Purpose::Permission)?,
                        ),
                    ];
                    Ok(json!({"policyRefs": [reference], "matchConditions": named(conditions)}))
                })
            },
        )?;
        match specs
            .iter_mut()
            .find(|it| it["matchConditions"] == spec["matchConditions"])
            .and_then(|it| it["policyRefs"].as_array_mut())
        {
            Some(references) => references.push(reference.clone()),
            None => specs.push(spec),
        }
    }
    Ok(specs)
}

fn scoped_kind(loaded: &Loaded, kind: &str) -> String {
    format!("{}{kind}", if loaded.definition.metadata().namespace.is_empty() { "" } else { "Namespaced" })
}

fn document(loaded: &Loaded, kind: &str, name: &str, mut spec: Json) -> Json {
    let written = &loaded.json["metadata"];
    let mut annotations = written["annotations"].as_object().cloned().unwrap_or_default();
    annotations.retain(|key, _| !STALE_ANNOTATIONS.contains(&key.as_str()));
    let namespace =
        Some(&written["namespace"]).filter(|_| !loaded.definition.metadata().namespace.is_empty());
    let mut metadata = json!({"name": name, "namespace": namespace, "labels": written["labels"], "annotations": annotations});
    [&mut metadata, &mut spec].into_iter().for_each(drop_empty);
    json!({"apiVersion": API_VERSION, "kind": scoped_kind(loaded, kind), "metadata": metadata, "spec": spec})
}

pub fn drop_empty(json: &mut Json) {
    json.as_array_mut().into_iter().flatten().for_each(drop_empty);
    if let Some(members) = json.as_object_mut() {
        members.values_mut().for_each(drop_empty);
        members.retain(|_, it| !it.is_null() && *it != json!({}) && *it != json!([]));
    }
}

/// `wanted` as a name that Kubernetes accepts, and that none of `taken` has.
fn unique_name(wanted: &str, taken: &[Part]) -> String {
    let words = wanted.split(|it: char| !it.is_ascii_alphanumeric() && it != '.').filter(|it| !it.is_empty());
    let mut name = Vec::from_iter(words).join("-").to_lowercase();
    if name.len() > LONGEST_NAME || taken.iter().any(|it| it.name() == name) {
        use md5::Digest;
        let mut digest = hex::encode(md5::Md5::digest(format!("{wanted}{}", taken.len())));
        digest.truncate(6);
        name.truncate(LONGEST_NAME - digest.len() - 1);
        name = format!("{}-{digest}", name.trim_end_matches(['-', '.']));
    }
    name
}
