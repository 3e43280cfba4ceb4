//! The fields that a policy reads and the values that it compares them with. Objects are derived from these.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::kinds::Kind;
use super::shape::Shape;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Root {
    Object,
    /// The object, or its Pod template.
    Pod,
    User,
    Namespace,
    /// The objects of one of [`Clues::lookups`], as a list.
    Lookup(usize),
    /// What a registry or a GlobalContextEntry says.
    Answer,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Key(String),
    Item,
    /// A list that was computed from the place before it. [`Step::Item`] leads back there.
    Whole,
    /// What the text before it holds as JSON.
    Parsed,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub root: Root,
    pub steps: Vec<Step>,
}

#[derive(Clone, Default)]
pub struct Clues {
    pub places: BTreeMap<Place, Vec<Json>>,
    /// The shape of [`Root::Answer`].
    pub answer: Shape,
    /// That of a namespaced policy, which sees no other.
    pub namespace: String,
    /// The kinds that it looks up.
    pub lookups: Vec<Kind>,
    /// The API version and the resource of those that it lists.
    pub listed: BTreeSet<[String; 2]>,
    /// The names in CEL that was not translated, which may be fields at any depth.
    pub words: BTreeSet<String>,
    /// Texts that may matter in any field.
    pub texts: BTreeSet<String>,
    /// The ClusterRoles that it asks whether the user has.
    pub roles: BTreeSet<String>,
}

impl Place {
    pub fn of(root: Root, keys: &[&str]) -> Self {
        Self { root, steps: keys.iter().map(|key| Step::Key((*key).into())).collect() }
    }

    pub fn then(&self, step: Step) -> Self {
        if let (Some((Step::Whole, before)), Step::Item) = (self.steps.split_last(), &step) {
            return Self { root: self.root, steps: before.to_vec() };
        }
        Self { root: self.root, steps: self.steps.iter().cloned().chain([step]).collect() }
    }
}

impl Clues {
    pub fn add(&mut self, place: &Place, values: impl IntoIterator<Item = Json>) {
        let steps = place.steps.iter().filter(|it| **it != Step::Whole).cloned().collect();
        let known = self.places.entry(Place { root: place.root, steps }).or_default();
        for value in values {
            if !known.contains(&value) {
                known.push(value);
            }
        }
    }
}

/// A text that fits a pattern with wildcards.
pub fn example_of(pattern: &str) -> String {
    pattern.replace(['*', '?'], "x")
}
