//! What a generated object records of where it comes from: Kyverno's labels, and usher's annotations.

use md5::{Digest, Md5};
use serde_json::{Value as Json, json};

use crate::cluster::checkpoints::{RuleId, TriggerRef};
use crate::controllers::rules::{ActiveRule, Evaluation};
use crate::engine::generate::labels;
use crate::kube::{Discovery, annotation, key_of, resource_version, uid_of};
use crate::value::Value;

/// The trigger's name, which Kyverno's labels lack and a label could not always hold.
const TRIGGER_NAME: &str = "usher/trigger-name";

/// The rule's [`blueprint`](crate::engine::Reaction::blueprint) at the time of writing.
const BLUEPRINT: &str = "usher/blueprint";

/// What the object was made from, if a second evaluation would not give the same object. Slashes part the policy's
/// uid and generation, a digest of its `spec`, and a digest of the trigger and of what the rule has read.
pub const INPUTS: &str = "usher/inputs";

pub const ANNOTATIONS: [&str; 3] = [TRIGGER_NAME, BLUEPRINT, INPUTS];

pub struct Provenance<'a> {
    pub rule: RuleId,
    /// Kyverno records only the trigger's uid.
    pub trigger: Option<TriggerRef>,
    pub trigger_uid: &'a str,
    /// `None` if Kyverno wrote the object.
    pub blueprint: Option<&'a str>,
}

impl<'a> Provenance<'a> {
    pub fn of(object: Value<'a>) -> Option<Self> {
        let trigger = || {
            let [group, kind, namespace] =
                ["group", "kind", "namespace"].map(|part| label(object, "trigger", part));
            Some(TriggerRef::new(group?, kind?, (namespace?, annotation(object, TRIGGER_NAME)?)))
        };
        Some(Self {
            rule: RuleId::that_generated(object)?,
            trigger: trigger(),
            trigger_uid: object.at(&["metadata", "labels", labels::TRIGGER_UID]).text(),
            blueprint: annotation(object, BLUEPRINT),
        })
    }
}

fn label<'a>(object: Value<'a>, role: &str, part: &str) -> Option<&'a str> {
    object.at(&["metadata", "labels"]).field(&format!("{}{role}-{part}", labels::PREFIX)).as_str()
}

/// The path of what `object` was cloned from.
pub fn source_path(object: Value<'_>, discovery: &Discovery) -> Option<String> {
    let [group, version, kind, namespace, name] =
        ["group", "version", "kind", "namespace", "name"].map(|part| label(object, "source", part));
    let resource = discovery.by_kind(format!("{}/{}", group?, version?).trim_start_matches('/'), kind?)?;
    Some(resource.collection().within(if resource.namespaced { namespace? } else { "" }).object(name?))
}

/// Adds usher's annotations to what the rule wants written. The engine has seen to it that `metadata` and its
/// annotations are objects.
pub fn annotate(evaluation: &mut Evaluation, rule: &ActiveRule, trigger: Value<'_>) {
    let reaction = &rule.reaction;
    let is_unrepeatable = reaction.synchronizes && (reaction.is_volatile || reaction.reads_request);
    let inputs = is_unrepeatable.then(|| inputs(evaluation, rule, trigger));
    for write in &mut evaluation.writes {
        let metadata = &mut write.object["metadata"];
        metadata["annotations"][TRIGGER_NAME] = key_of(trigger).1.into();
        metadata["annotations"][BLUEPRINT] = reaction.blueprint.as_str().into();
        match &inputs {
            Some(inputs) => metadata["annotations"][INPUTS] = inputs.as_str().into(),
            // A clone would otherwise inherit it from a source that was itself generated.
            None => _ = metadata["annotations"].as_object_mut().map(|all| all.shift_remove(INPUTS)),
        }
        if let Some(metadata) = metadata.as_object_mut().filter(|_| !write.resource.namespaced) {
            metadata.shift_remove("namespace");
        }
    }
}

fn inputs(evaluation: &Evaluation, rule: &ActiveRule, trigger: Value<'_>) -> String {
    let policy = &rule.policy.metadata;
    // If the rule reads the request, a change of the trigger comes by hand-over, and that always writes.
    let trigger = if rule.reaction.reads_request { uid_of(trigger).into() } else { revision(trigger) };
    // A rule that lists the kind that it generates would never come to rest if its own objects counted, and neither
    // would two such rules that draw random values. An object that is read by name is a source like any other.
    let counts = |object: &Value<'_>, is_named: bool| {
        RuleId::that_generated(*object)
            .is_none_or(|id| id != *rule.id && (is_named || annotation(*object, INPUTS).is_none()))
    };
    let read = evaluation
        .read
        .iter()
        .flat_map(|read| read.objects.value().items().iter().filter(|it| counts(it, read.is_named)));
    let read: Vec<_> = read.map(|object| revision(*object)).collect();
    let digest = |json: Json| hex::encode(Md5::digest(json.to_string()));
    let (spec, objects) =
        (digest(rule.written.value().field("spec").to_json()), digest(json!([trigger, read])));
    format!("{}.{}/{spec}/{objects}", policy.uid, policy.generation.unwrap_or_default())
}

/// Whether two values of [`INPUTS`] differ at most in a way that is no reason to write the object anew. A policy that
/// is applied again keeps its `spec`, and one that gets new defaults from its CRD keeps its uid and generation.
pub fn are_equivalent(recorded: &str, current: &str) -> bool {
    let same: Vec<_> = recorded.split('/').zip(current.split('/')).map(|(old, new)| old == new).collect();
    matches!(same[..], [true, _, true] | [_, true, true])
}

/// Changes when a user changes `object`, and not with its status or with the API version in which it is read.
fn revision(object: Value<'_>) -> Json {
    let metadata = object.field("metadata");
    let content: Json = match metadata.field("generation") {
        // A digest of a Secret's data would let others test their guesses.
        _ if object.field("kind").text() == "Secret" => resource_version(object).into(),
        Value::Null => {
            let content = object
                .members()
                .filter(|(key, _)| !matches!(*key, "apiVersion" | "kind" | "metadata" | "status"));
            content.map(|(key, member)| (key, member.to_json())).collect()
        }
        generation => generation.to_json(),
    };
    json!([
        uid_of(object),
        metadata.field("labels").to_json(),
        metadata.field("annotations").to_json(),
        content
    ])
}
