//! Tells from the engine's notes which field of a resource a violation is about.
//!
//! A pattern and a Pod Security control name their field. For a condition or a CEL expression it is the deepest of the
//! fields that they spell out.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value as Json;

use crate::engine::RuleResult;
use crate::expr::{Note, Observation};
use crate::policy::FieldPath;
use crate::value::yaml::Step;

type Path = Vec<Step>;

/// Where controllers keep the Pod that a policy for Pods sees.
const TEMPLATES: [&[&str]; 2] = [&["spec", "template"], &["spec", "jobTemplate", "spec", "template"]];

/// `variables` are those of a CEL policy. The rule saw `object`, which mutations have made of `manifest`. Without any
/// clue the field is the resource's name.
pub fn field(
    result: &RuleResult<'_>,
    notes: &[Note],
    variables: Option<&Json>,
    object: &Json,
    manifest: &Json,
) -> FieldPath {
    let mut by_rule = notes.chunk_by(|_, next| !matches!(next, Note::Rule(_)));
    let own = by_rule.find(|notes| matches!(notes.first(), Some(Note::Rule(slot)) if *slot == result.slot));
    let resource = Resource { object, sees_template: result.rule.covers_pod_templates };
    let (mut element, mut found) = (None, None);
    for note in own.unwrap_or_default() {
        found = match note {
            Note::Preconditions(_) | Note::Exception { .. } => element.clone(),
            Note::Saw(Observation::Element { value, .. }) => {
                element = search(object, value, &mut Vec::new());
                element.clone()
            }
            Note::Saw(Observation::Mismatch { path, .. }) => {
                let names: Vec<_> = path.split('/').filter(|name| !name.is_empty()).collect();
                let in_element = element.as_deref().map(|element| resource.follow(element, &names));
                // Without `elementScope`, the pattern of a `foreach` is about the whole resource.
                let from_root = resource.follow(&[], &names);
                match in_element {
                    Some(inner) if from_root.is_empty() || Some(&inner) != element.as_ref() => Some(inner),
                    _ => Some(from_root),
                }
            }
            Note::Saw(Observation::Condition { written, holds: true, .. }) => {
                resource.named_in(written, element.as_deref()).or(found)
            }
            Note::Refuted(source) => resource.named_in(&with_variables(source, variables), None),
            _ => found,
        };
    }
    let found = found.or_else(|| resource.named_in(result.message, None));
    let found = found.map(|path| in_manifest(path, object, manifest)).filter(|path| !path.is_empty());
    FieldPath(found.unwrap_or_else(|| ["metadata", "name"].map(|key| Step::Key(key.into())).into()))
}

/// As much of `path` in `object` as the manifest has too. A mutation that adds to a list can move its other items.
fn in_manifest(path: Path, mut object: &Json, mut manifest: &Json) -> Path {
    let mut found = Vec::new();
    for step in path {
        let Some(inner) = child(object, &step) else { break };
        let written = match step {
            Step::Index(index) => index_in_manifest(index, object, manifest).map(Step::Index),
            key => Some(key),
        };
        let Some(step) = written else { break };
        let Some(original) = child(manifest, &step) else { break };
        found.push(step);
        (object, manifest) = (inner, original);
    }
    found
}

/// An item is known by its name, or else by its value. One that was changed in place keeps its index.
fn index_in_manifest(index: usize, mutated: &Json, written: &Json) -> Option<usize> {
    let (mutated, written) = (mutated.as_array()?, written.as_array()?);
    let item = mutated.get(index)?;
    let is_it = |other: &Json| item.get("name").map_or(item == other, |name| other.get("name") == Some(name));
    if written.get(index).is_some_and(is_it) {
        return Some(index);
    }
    written.iter().position(is_it).or((mutated.len() == written.len()).then_some(index))
}

struct Resource<'r> {
    object: &'r Json,
    sees_template: bool,
}

impl Resource<'_> {
    /// The deepest of the paths that `text` spells out, and of those the first.
    fn named_in(&self, text: &str, element: Option<&[Step]>) -> Option<Path> {
        static PATH: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
            Regex::new(
                r#"\b(object|element|spec|metadata)(?:\.\??(?:\w+|"[^"]+")|\[\??(?:\d+|'[^']+'|"[^"]+")\])+"#,
            )
        });
        let paths = PATH.iter().flat_map(|regex| regex.find_iter(text)).filter_map(|found| {
            let names = names_in(found.as_str());
            match names.split_first()? {
                (&"element", rest) => Some(self.follow(element?, rest)),
                (&"object", rest) => Some(self.follow_in_pod(rest, self.sees_template)),
                _ => Some(self.follow_in_pod(&names, false)),
            }
        });
        paths.filter(|path| !path.is_empty()).min_by_key(|path| std::cmp::Reverse(path.len()))
    }

    /// Follows `names` in the resource or in its Pod template, whichever has more of them.
    fn follow_in_pod(&self, names: &[&str], prefers_template: bool) -> Path {
        let direct = self.follow(&[], names);
        let in_template = TEMPLATES.iter().find_map(|keys| {
            let template = Some(self.follow(&[], keys)).filter(|it| it.len() == keys.len())?;
            let path = self.follow(&template, names);
            (prefers_template || path.len() - template.len() > direct.len()).then_some(path)
        });
        in_template.unwrap_or(direct)
    }

    /// `start`, and as many of `names` as lead on from it. A key with slashes may have been split at them.
    fn follow(&self, start: &[Step], mut names: &[&str]) -> Path {
        let mut path = start.to_vec();
        let mut value = start.iter().try_fold(self.object, child);
        while let Some(parent) = value {
            let next = (1..=names.len()).rev().find_map(|count| {
                let (taken, rest) = names.split_at(count);
                let name = taken.join("/");
                let step = if parent.is_array() { Step::Index(name.parse().ok()?) } else { Step::Key(name) };
                Some((child(parent, &step)?, step, rest))
            });
            let Some((inner, step, rest)) = next else { break };
            path.push(step);
            (value, names) = (Some(inner), rest);
        }
        path
    }
}

fn child<'j>(parent: &'j Json, step: &Step) -> Option<&'j Json> {
    match step {
        Step::Key(key) => parent.get(key),
        Step::Index(index) => parent.get(index),
    }
}

/// `a.?b["c.d"][0]` has the names `a`, `b`, `c.d` and `0`.
fn names_in(path: &str) -> Vec<&str> {
    let parts = path.split(['"', '\'']).enumerate();
    let split = parts.flat_map(|(index, part)| {
        let is_quoted = index % 2 == 1;
        part.split(move |character| !is_quoted && ".?[]".contains(character))
    });
    split.filter(|name| !name.is_empty()).collect()
}

/// The path of the first value below `json` that equals `wanted`.
fn search(json: &Json, wanted: &Json, path: &mut Path) -> Option<Path> {
    if json == wanted {
        return Some(path.clone());
    }
    let items = json.as_array().into_iter().flatten().enumerate().map(|(index, it)| (Step::Index(index), it));
    let members = json.as_object().into_iter().flatten().map(|(key, it)| (Step::Key(key.clone()), it));
    items.chain(members).find_map(|(step, inner)| {
        path.push(step);
        let found = search(inner, wanted, path);
        path.pop();
        found
    })
}

/// `source`, followed by the expressions of the variables that it depends on. A variable reads only earlier ones.
fn with_variables(source: &str, variables: Option<&Json>) -> String {
    let mut text = source.to_owned();
    for variable in variables.and_then(Json::as_array).into_iter().flatten().rev() {
        let [name, expression] = ["name", "expression"].map(|key| variable[key].as_str().unwrap_or_default());
        if text.contains(&format!("variables.{name}")) {
            text = format!("{text}\n{expression}");
        }
    }
    text
}
