//! Rewrites the text of a Pod rule for one family of controllers.

use serde_json::{Map, Value as Json, json};

use super::{CRON_JOB, Family, is_pod};
use crate::policy::classic::{MAX_NAME_LENGTH, MatchResources, Rule};

/// The fields that are copied with only their expressions changed.
const COPIED: [&str; 5] =
    ["context", "preconditions", "celPreconditions", "verifyImages", "skipBackgroundRequests"];

/// `None` if the rule has nothing that could apply to a controller.
pub(super) fn for_family(rule: &Rule, written: &Json, family: &Family<'_>) -> Option<Json> {
    let mut out = pick(written, &COPIED);
    if rule.has_mutate() {
        out.insert("mutate".into(), mutation(written.get("mutate")?, family, &[])?);
    } else if rule.has_validate() {
        out.insert("validate".into(), validation(written.get("validate")?, family));
    } else if rule.verify_images.is_empty() {
        return None;
    }
    out.insert("match".into(), with_kinds(&rule.match_resources, written.get("match")?, family)?);
    if let Some(exclude) = &rule.exclude {
        out.insert("exclude".into(), with_kinds(exclude, written.get("exclude")?, family)?);
    }
    let name = format!("{}{}", family.name_prefix, rule.name);
    out.insert("name".into(), name.get(..name.floor_char_boundary(MAX_NAME_LENGTH))?.into());

    let is_cel = rule.validate.as_ref().is_some_and(|validate| validate.cel.is_some());
    let mut json = Json::Object(out);
    redirect(&mut json, &redirections(is_cel, family));
    Some(json)
}

fn pick(json: &Json, fields: &[&str]) -> Map<String, Json> {
    let present =
        |field: &&str| Some(((*field).to_owned(), json.get(*field).filter(|it| !it.is_null())?.clone()));
    fields.iter().filter_map(present).collect()
}

/// `written` with the controllers in the place of `Pod`.
fn with_kinds(block: &MatchResources, written: &Json, family: &Family<'_>) -> Option<Json> {
    let mut json = written.clone();
    let (list, filters) = if block.any.is_empty() { ("all", &block.all) } else { ("any", &block.any) };
    if filters.is_empty() && !block.resources.kinds.is_empty() {
        *json.pointer_mut("/resources/kinds")? = json!(family.kinds);
    }
    for (index, filter) in filters.iter().enumerate() {
        // Kyverno's CronJob rule puts its kind into every filter, whatever that was about.
        if filter.resources.kinds.iter().any(is_pod) || family.kinds == [CRON_JOB] {
            let resources =
                json.get_mut(list)?.get_mut(index)?.as_object_mut()?.entry("resources").or_insert(Json::Null);
            let mut members = resources.as_object().cloned().unwrap_or_default();
            members.insert("kinds".into(), json!(family.kinds));
            *resources = members.into();
        }
    }
    Some(json)
}

/// Moves `json` from the root of a Pod to the controller's template.
fn nest(json: &mut Json, family: &Family<'_>) {
    for key in family.template.iter().rev() {
        *json = Map::from_iter([((*key).to_owned(), json.take())]).into();
    }
}

/// Of a `mutate` or one of its `foreach` blocks, the patch and the fields in `kept`.
fn mutation(written: &Json, family: &Family<'_>, kept: &[&str]) -> Option<Json> {
    let mut out = pick(written, kept);
    if let Some(mut patch) = written.get("patchStrategicMerge").filter(|it| !it.is_null()).cloned() {
        nest(&mut patch, family);
        out.insert("patchStrategicMerge".into(), patch);
    } else {
        // The paths of a JSON Patch cannot be moved, so a rule with one at any depth is left alone.
        let blocks = written.get("foreach")?.as_array()?.iter();
        let blocks = blocks.map(|block| mutation(block, family, &["list", "context", "preconditions"]));
        out.insert("foreach".into(), blocks.collect::<Option<_>>()?);
    }
    Some(out.into())
}

fn validation(written: &Json, family: &Family<'_>) -> Json {
    let mut json = written.clone();
    for pointer in ["/pattern", "/assert/object", "/assert/oldObject"] {
        json.pointer_mut(pointer).filter(|it| !it.is_null()).into_iter().for_each(|it| nest(it, family));
    }
    if let Some(Json::Array(patterns)) = json.get_mut("anyPattern") {
        patterns.iter_mut().for_each(|pattern| nest(pattern, family));
    }
    if let Some(Json::String(message)) = json.get_mut("message") {
        *message = shift_references(message, family);
    }
    json
}

/// Makes each `$(…/pattern/spec/x)` of a message follow the pattern to its new place.
fn shift_references(message: &str, family: &Family<'_>) -> String {
    let shift = |reference: &str| {
        let (path, rest) = reference.split_once(')')?;
        let mut steps: Vec<&str> = path.split('/').collect();
        let after = |name, skipped| steps.iter().position(|step| *step == name).map(|at| at + skipped);
        let root = after("pattern", 1).or(after("anyPattern", 2)).filter(|root| *root <= steps.len())?;
        steps.splice(root..root, family.template.iter().copied());
        Some(format!("{}){rest}", steps.join("/")))
    };
    let mut parts = message.split("$(");
    let mut shifted = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let is_escaped = shifted.ends_with('\\');
        shifted.push_str("$(");
        shifted.push_str(shift(part).filter(|_| !is_escaped).as_deref().unwrap_or(part));
    }
    shifted
}

/// What expressions say for a Pod, and what they must say for a controller.
fn redirections(is_cel: bool, family: &Family<'_>) -> Vec<(String, String)> {
    let template = family.template.join(".");
    let request = if is_cel { "" } else { "request." };
    // `spec` goes first, or it would be found again in what replaces `metadata`.
    let pairs =
        [("object", "spec"), ("oldObject", "spec"), ("object", "metadata"), ("oldObject", "metadata")];
    let redirection =
        |(root, field)| (format!("{request}{root}.{field}"), format!("{request}{root}.{template}.{field}"));
    pairs.into_iter().map(redirection).collect()
}

/// Replaces text in every key and string, as Kyverno does in the rule's JSON.
fn redirect(json: &mut Json, redirections: &[(String, String)]) {
    let is_affected = |text: &String| text.contains("bject.");
    let replace = |text: String| redirections.iter().fold(text, |text, (from, to)| text.replace(from, to));
    match json {
        Json::String(text) if is_affected(text) => *text = replace(std::mem::take(text)),
        Json::Array(items) => items.iter_mut().for_each(|item| redirect(item, redirections)),
        Json::Object(members) => {
            members.values_mut().for_each(|value| redirect(value, redirections));
            if members.keys().any(is_affected) {
                *members =
                    std::mem::take(members).into_iter().map(|(key, value)| (replace(key), value)).collect();
            }
        }
        _ => {}
    }
}
