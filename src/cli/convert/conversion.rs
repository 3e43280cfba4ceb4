//! One classic policy on its way: converted, compared, and then kept or left.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value as Json;

use super::cel::runs;
use super::clues::Clues;
use super::compare::Comparison;
use super::inputs::Input;
use super::kinds::{Kind, Kinds};
use super::layout::lay_out;
use super::native;
use super::policy::{self, Part};
use super::rule::{Drafter, expressions};
use super::translate::Unsupported;
use crate::policy::cleanup::Criteria;
use crate::policy::{Definition, KindSelector, Loaded, PolicySet, Source};
use crate::value::yaml;

/// What a policy is compared with.
#[derive(Clone, Copy)]
pub enum Goal<'g> {
    Cel,
    Native,
    /// The user's own conversion.
    Given(&'g [Json]),
}

pub struct Conversion<'i> {
    pub input: &'i Input,
    pub exceptions: Vec<&'i Input>,
    pub parts: Vec<Part>,
    pub notes: BTreeSet<String>,
    clues: Clues,
    /// Or why there is nothing to compare.
    pub comparison: Result<Comparison, String>,
}

impl<'i> Conversion<'i> {
    pub fn new(input: &'i Input, exceptions: Vec<&'i Input>, goal: Goal<'_>, known: &Kinds) -> Self {
        let mut drafter = Drafter { known, clues: Clues::default(), notes: BTreeSet::new() };
        let classic: Vec<_> = exceptions.iter().map(|it| &it.loaded).collect();
        let mut parts =
            policy::convert(&mut drafter, &input.loaded, &classic).map_err(|Unsupported(reason)| reason);
        let Drafter { mut clues, mut notes, .. } = drafter;
        clues.namespace.clone_from(&input.loaded.definition.metadata().namespace);
        match (goal, &parts) {
            (Goal::Native, Ok(own)) => match native::convert(own, input.loaded.definition.metadata()) {
                Ok(native) => parts = Ok(native),
                Err(reason) => _ = notes.insert(format!("it stays in Kyverno's kinds, since {reason}")),
            },
            (Goal::Given(given), _) => {
                let literals = given.iter().flat_map(expressions).flat_map(runs);
                for (run, is_code) in literals {
                    match is_code {
                        true => {
                            clues.words.extend(run.split(|it: char| !it.is_alphanumeric()).map(String::from))
                        }
                        false => _ = clues.texts.insert(run.trim_matches(['\'', '"']).into()),
                    }
                }
                let own =
                    given.iter().map(|json| Part { json: json.clone(), rules: Vec::new(), exception: None });
                notes.clear();
                parts = if given.is_empty() {
                    Err("no CEL policy has its name, or a name that starts with it".into())
                } else {
                    Ok(own.collect())
                };
            }
            _ => {}
        }
        let comparison = parts.as_ref().map_err(String::clone).and_then(|parts| {
            // What is compared is the text that is written.
            let (set, errors) = PolicySet::gather(&[Source::new(
                "the converted policy",
                to_yaml(parts.iter().map(|it| &it.json)),
            )]);
            let rules: HashMap<_, _> =
                parts.iter().filter_map(|it| Some((it.name().to_owned(), *it.rules.first()?))).collect();
            let classic = std::iter::once(&input.loaded).chain(classic).cloned().collect();
            let compiled = if errors.is_empty() {
                Comparison::new(classic, &set, rules, known, &clues).map_err(|it| it.0)
            } else {
                Err(errors)
            };
            compiled.map_err(|errors| {
                format!("its CEL does not load: {}", errors.first().map_or("", |it| &it.message))
            })
        });
        Self { input, exceptions, parts: parts.unwrap_or_default(), notes, clues, comparison }
    }

    pub fn derive(&mut self, examples: &[&Json], count: usize, known: &Kinds) {
        if let Some(comparison) = self.comparison.as_mut().ok().filter(|it| it.difference.is_none()) {
            comparison.derive(&matched_kinds(&self.input.loaded), &self.clues, examples, count, known);
        }
    }

    pub fn reads_roles(&self) -> bool {
        !self.clues.roles.is_empty()
    }

    pub fn listed_kinds(&self) -> impl Iterator<Item = &Kind> {
        let Clues { lookups, listed, .. } = &self.clues;
        lookups.iter().filter(move |it| listed.contains(&[it.api_version.clone(), it.plural.clone()]))
    }

    /// The comparison, if it has found the forms to be the same.
    pub fn proof(&self) -> Option<&Comparison> {
        self.comparison
            .as_ref()
            .ok()
            .filter(|it| it.difference.is_none() && it.counts.iter().any(|count| *count > 0))
    }
}

/// The rule `b` of a policy `a` gets the name of a policy `a-b`, and a cluster would keep only one of the two.
pub fn refuse_taken_names(conversions: &mut [Conversion<'_>]) {
    let mut owners = HashMap::new();
    for conversion in conversions {
        let title = conversion.input.title();
        for part in conversion.parts.iter().filter(|it| it.exception.is_none()) {
            let identity = format!("{} {} {}", part.kind(), part.json["metadata"]["namespace"], part.name());
            let owner = owners.entry(identity).or_insert_with(|| title.clone());
            if *owner != title {
                conversion.comparison = Err(format!(
                    "it would have the name {}, as {owner} has; rename one of their rules",
                    part.name()
                ));
            }
        }
    }
}

fn matched_kinds(loaded: &Loaded) -> Vec<KindSelector> {
    match &loaded.definition {
        Definition::Policy(policy) => {
            policy.rules().flat_map(|it| it.rule.match_resources.kinds()).cloned().collect()
        }
        Definition::Cleanup(policy) if let Criteria::Classic(spec) = &policy.criteria => {
            spec.match_resources.kinds().cloned().collect()
        }
        _ => Vec::new(),
    }
}

/// Documents as one YAML text, with their members in order and their expressions laid out.
pub fn to_yaml<'j>(documents: impl IntoIterator<Item = &'j Json>) -> String {
    fn laid_out(key: &str, json: &Json) -> Json {
        match json {
            Json::String(text) if ["expression", "messageExpression", "valueExpression"].contains(&key) => {
                // A final line break makes a block of it, in which nothing is quoted or folded.
                let is_word = text.chars().all(|it| it.is_alphanumeric() || it == '.');
                if is_word { json.clone() } else { format!("{}\n", lay_out(text.trim_end())).into() }
            }
            Json::Array(items) => items.iter().map(|it| laid_out(key, it)).collect(),
            Json::Object(members) if key != "metadata" => {
                members.iter().map(|(key, it)| (key.clone(), laid_out(key, it))).collect()
            }
            other => other.clone(),
        }
    }
    Vec::from_iter(documents.into_iter().map(|it| yaml::to_string_in_order(&laid_out("", it)))).join("---\n")
}
