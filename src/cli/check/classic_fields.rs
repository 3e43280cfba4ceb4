//! Follows the patterns, patches and JMESPath of a classic rule through the schemas.

use serde_json::Value as Json;

use super::findings::{At, Notes};
use super::kinds::KnownApis;
use crate::expr::cel::Shape;
use crate::expr::jmespath::FieldCheck;
use crate::expr::template::replace_variables;
use crate::expr::{Kinds, PLACEHOLDER};
use crate::text::anchor::Anchor;
use crate::text::wildcard;
use crate::value::yaml;

pub struct Walk<'w, 's, 'l> {
    pub apis: &'s KnownApis,
    pub notes: &'w mut Notes<'l>,
}

impl<'s> Walk<'_, 's, '_> {
    /// A rule, or a part of one that can have variables of its own. Its patterns and patches are about `subject`.
    pub fn block(&mut self, at: &At, block: &Json, mut subject: Shape<'s>, mut scope: FieldCheck<'s>) {
        if let Some(targets) = block["targets"].as_array().filter(|it| !it.is_empty()) {
            subject = self.apis.shape(&targets.iter().map(kinds_of).collect::<Vec<_>>());
            scope.define("target", subject.clone());
        }
        for (at, entry) in items(at, block, "context") {
            self.context_entry(&at, entry, &mut scope);
        }
        for (key, member) in block.as_object().into_iter().flatten() {
            let here = at.key(key);
            match key.as_str() {
                // These have been followed, or are in another language.
                "context" | "list" | "cel" | "celPreconditions" | "assert" => continue,
                "validate" | "mutate" | "generate" => {
                    self.block(&here, member, subject.clone(), scope.clone());
                    continue;
                }
                "foreach" => {
                    items(at, block, key).for_each(|(at, it)| self.each(&at, it, &subject, scope.clone()));
                    continue;
                }
                "pattern" | "patchStrategicMerge" => self.pattern(&here, member, &subject),
                "anyPattern" => items(at, block, key).for_each(|(at, it)| self.pattern(&at, it, &subject)),
                "patchesJson6902" => self.json_patch(&here, member.as_str().unwrap_or_default(), &subject),
                "data" => self.pattern(&here, member, &self.apis.shape(&[kinds_of(block)])),
                _ => {}
            }
            self.texts(&here, member, &scope);
        }
    }

    /// One entry of `foreach`.
    fn each(&mut self, at: &At, block: &Json, subject: &Shape<'s>, mut scope: FieldCheck<'s>) {
        let list = block["list"].as_str().unwrap_or_default().trim();
        let inside_braces =
            list.strip_prefix("{{").and_then(|it| it.strip_suffix("}}")).filter(|it| !it.contains("{{"));
        let element = self.expression(&at.key("list"), inside_braces.unwrap_or(list), &scope).elements();
        scope.define("element", element.clone());
        // A patch is about the whole object, and so is a pattern where the elements are not maps.
        let has_pattern = block.get("pattern").or(block.get("anyPattern")).is_some();
        let subject = if has_pattern && block["elementScope"] != false { element } else { subject.clone() };
        self.block(at, block, subject, scope);
    }

    fn context_entry(&mut self, at: &At, entry: &Json, scope: &mut FieldCheck<'s>) {
        let variable = &entry["variable"];
        let shape = match variable["jmesPath"].as_str().filter(|_| variable["value"].is_null()) {
            Some(source) => self.expression(&at.key("variable").key("jmesPath"), source, scope),
            None => Shape::UNKNOWN,
        };
        self.texts(at, entry, scope);
        let shape = if variable["default"].is_null() { shape } else { Shape::UNKNOWN };
        scope.define(entry["name"].as_str().unwrap_or_default(), shape);
    }

    /// JMESPath that is written without braces.
    fn expression(&mut self, at: &At, source: &str, scope: &FieldCheck<'s>) -> Shape<'s> {
        let (source, mut found) = (self.template(at, source, scope), Vec::new());
        let shape = scope.follow(&source, &mut found);
        found.iter().for_each(|field| self.notes.undefined(at, false, field));
        shape
    }

    /// Follows the `{{ variables }}` of `text`, and returns it without them.
    fn template(&mut self, at: &At, text: &str, scope: &FieldCheck<'s>) -> String {
        let mut found = Vec::new();
        let rest = replace_variables(text, &mut |source| {
            scope.follow(source.trim().trim_start_matches('-'), &mut found);
            PLACEHOLDER.into()
        });
        found.iter().for_each(|field| self.notes.undefined(at, false, field));
        rest
    }

    /// Every string and key in and below `json`.
    fn texts(&mut self, at: &At, json: &Json, scope: &FieldCheck<'s>) {
        match json {
            Json::String(text) => drop(self.template(at, text, scope)),
            Json::Array(items) => {
                items.iter().enumerate().for_each(|(index, it)| self.texts(&at.index(index), it, scope))
            }
            Json::Object(members) => members.iter().for_each(|(key, member)| {
                self.template(&at.key(key), key, scope);
                self.texts(&at.key(key), member, scope);
            }),
            _ => {}
        }
    }

    /// A pattern, a patch or an object to generate: all of them mirror the object.
    fn pattern(&mut self, at: &At, pattern: &Json, shape: &Shape<'s>) {
        for (index, item) in pattern.as_array().into_iter().flatten().enumerate() {
            self.pattern(&at.index(index), item, &shape.elements());
        }
        for (key, member) in pattern.as_object().into_iter().flatten() {
            let name = Anchor::strip(key);
            // `$patch` and its like are instructions.
            if name.contains("{{") || name.starts_with('$') || wildcard::has_wildcard(name) {
                continue;
            }
            match shape.field(name) {
                Ok(inner) => self.pattern(&at.key(key), member, &inner),
                Err(undefined) => self.notes.undefined(&at.key(key), true, &undefined),
            }
        }
    }

    fn json_patch(&mut self, at: &At, text: &str, object: &Shape<'s>) {
        let operations =
            yaml::parse_one(&replace_variables(text, &mut |_| PLACEHOLDER.into())).unwrap_or_default();
        for path in operations.as_array().into_iter().flatten().filter_map(|it| it["path"].as_str()) {
            let followed = path.split('/').skip(1).try_fold(object.clone(), |shape, name| match name {
                _ if name == "-" || name.parse::<i64>().is_ok() => Ok(shape.values()),
                _ if name.contains(PLACEHOLDER) => Ok(shape.values()),
                _ => shape.field(name),
            });
            if let Err(undefined) = followed {
                self.notes.undefined(at, false, &undefined);
            }
        }
    }
}

fn items<'j>(at: &At, block: &'j Json, key: &str) -> impl Iterator<Item = (At, &'j Json)> + use<'j> {
    at.each(key, block[key].as_array().map_or(&[][..], Vec::as_slice))
}

/// What a target or a `generate` is of.
fn kinds_of(block: &Json) -> Vec<Kinds> {
    let [api_version, kind] = ["apiVersion", "kind"].map(|key| block[key].as_str().unwrap_or_default());
    vec![Kinds::by_kind(api_version, kind)]
}
