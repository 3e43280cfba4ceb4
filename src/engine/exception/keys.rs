//! The keys under which exceptions are filed, and those that a request offers.
//!
//! A key is the hash of a field and of a text that it must have. A request offers every text that a condition could
//! read as its namespace, its name or a label, so it may find too many exceptions but never too few.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use crate::engine::Subject;
use crate::expr::Requirement;
use crate::value::Value;

/// Only so much of a prefix is filed, which bounds the keys that one name offers.
const LONGEST_PREFIX: usize = 32;

#[derive(Clone, Copy, Hash)]
enum Field<'a> {
    Namespace,
    Name,
    Label(&'a str),
}

impl<'a> Field<'a> {
    fn at(path: &[&'a str]) -> Option<Self> {
        Some(match path {
            ["request", "namespace"] | ["namespaceObject", "metadata", "name"] => Self::Namespace,
            ["request", "name"] => Self::Name,
            ["request", "object" | "oldObject", "metadata", rest @ ..]
            | ["object" | "oldObject", "metadata", rest @ ..] => match rest {
                ["namespace"] => Self::Namespace,
                ["name"] => Self::Name,
                ["labels", key] => Self::Label(key),
                _ => return None,
            },
            _ => return None,
        })
    }

    fn key(self, text: &[u8], is_prefix: bool) -> u64 {
        FixedState::default().hash_one((self, text, is_prefix))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Key {
    pub hash: u64,
    /// Zero unless the text is a prefix.
    pub prefix_length: usize,
}

/// A [`Requirement`] in terms of keys.
pub(super) enum Keys {
    One(Key),
    Any(Box<[Keys]>),
    All(Box<[Keys]>),
}

impl Keys {
    /// `None` if nothing that is filed is required.
    pub fn of(requirement: &Requirement) -> Option<Self> {
        match requirement {
            Requirement::Text { path, text, is_prefix } => {
                let path: Vec<_> = path.iter().map(|field| &**field).collect();
                let field =
                    Field::at(&path).filter(|field| !(*is_prefix && matches!(field, Field::Label(_))))?;
                let prefix_length = if *is_prefix { text.len().min(LONGEST_PREFIX) } else { 0 };
                let text = text.as_bytes().get(..if *is_prefix { prefix_length } else { text.len() })?;
                Some(Self::One(Key { hash: field.key(text, *is_prefix), prefix_length }))
            }
            Requirement::Any(choices) => choices.iter().map(Self::of).collect::<Option<_>>().map(Self::Any),
            Requirement::All(parts) => {
                let known: Box<[_]> = parts.iter().filter_map(Self::of).collect();
                (!known.is_empty()).then_some(Self::All(known))
            }
        }
    }

    pub fn namespace(name: &str) -> Key {
        Key { hash: Field::Namespace.key(name.as_bytes(), false), prefix_length: 0 }
    }

    pub fn visit(&self, visit: &mut impl FnMut(Key)) {
        match self {
            Self::One(key) => visit(*key),
            Self::Any(inner) | Self::All(inner) => inner.iter().for_each(|keys| keys.visit(visit)),
        }
    }

    /// Keys of which a request must offer one. Where there is a choice, they are those that `cost` the least.
    pub fn cheapest(&self, cost: &impl Fn(&Key) -> usize) -> Vec<Key> {
        match self {
            Self::One(key) => vec![*key],
            Self::Any(choices) => choices.iter().flat_map(|keys| keys.cheapest(cost)).collect(),
            Self::All(parts) => {
                let choices = parts.iter().map(|keys| keys.cheapest(cost));
                choices.min_by_key(|keys| keys.iter().map(cost).max()).unwrap_or_default()
            }
        }
    }
}

/// Shows `offer` the keys of a request. `None` means that the request is too unusual for keys to describe it.
pub(super) fn offered(
    subject: &Subject<'_>,
    prefix_lengths: &[usize],
    mut offer: impl FnMut(u64),
) -> Option<()> {
    let request = subject.request;
    if request.is_payload() || request.overrides.is_some() {
        return None;
    }
    let text = |value| if let Value::Null = value { Some("") } else { Value::as_str(value) };
    let metadata =
        [subject.object, request.object, request.old_object].map(|object| object.field("metadata"));
    let [now, sent, old] = metadata.map(|it| text(it.field("namespace")));
    let namespaces = [subject.namespace, text(request.value.field("namespace"))?, now?, sent?, old?];
    let [now, sent, old] = metadata.map(|it| text(it.field("name")));
    let names = [request.object_name(), text(request.value.field("name"))?, now?, sent?, old?];
    for (field, texts) in [(Field::Namespace, namespaces), (Field::Name, names)] {
        let mut previous = "";
        for text in texts.into_iter().filter(|text| !text.is_empty()) {
            if std::mem::replace(&mut previous, text) != text {
                offer(field.key(text.as_bytes(), false));
                let prefixes = prefix_lengths.iter().filter_map(|&length| text.as_bytes().get(..length));
                prefixes.for_each(|prefix| offer(field.key(prefix, true)));
            }
        }
    }
    let mut previous = Value::Null;
    for labels in metadata.map(|it| it.field("labels")) {
        if !std::mem::replace(&mut previous, labels).same(labels) {
            for (key, value) in labels.members() {
                offer(Field::Label(key).key(text(value)?.as_bytes(), false));
            }
        }
    }
    Some(())
}
