//! The places in the schemas that a value may come from.
//!
//! A field is undefined only if all of those places are known and none has it, so whatever cannot be followed passes.

use super::openapi::{Node, OpenApi};

/// A value with more places than this is not followed.
const MAX_PLACES: usize = 64;

#[derive(Clone, Copy)]
struct Place<'s> {
    api: &'s OpenApi,
    node: &'s Node,
    /// How many lists an expression has built around the value.
    lists: usize,
}

/// The default is that of a value which may come from anywhere.
#[derive(Clone, Default)]
pub struct Shape<'s>(Option<Vec<Place<'s>>>);

/// A field that a value cannot have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UndefinedField {
    pub name: String,
    /// The fields that it can have. A list has none.
    pub known: Vec<String>,
}

impl<'s> Shape<'s> {
    pub const UNKNOWN: Self = Self(None);
    /// Of a literal such as `[]`, which has no places and so adds no fields.
    pub const NOTHING: Self = Self(Some(Vec::new()));

    /// Of an object that is of one of `kinds`.
    pub fn of(kinds: impl IntoIterator<Item = (&'s OpenApi, impl AsRef<str>)>) -> Self {
        let places = kinds
            .into_iter()
            .map(|(api, kind)| Some(Place { api, node: api.kind(kind.as_ref())?, lists: 0 }));
        Self(places.collect())
    }

    /// Of a value that is any one of `all`.
    pub fn union(all: impl IntoIterator<Item = Self>) -> Self {
        let (mut places, mut is_known) = (Vec::<Place<'s>>::new(), true);
        for shape in all {
            is_known &= shape.0.is_some() && places.len() <= MAX_PLACES;
            for place in shape.0.into_iter().flatten().filter(|_| is_known) {
                if !places.iter().any(|it| std::ptr::eq(it.node, place.node) && it.lists == place.lists) {
                    places.push(place);
                }
            }
        }
        Self(is_known.then_some(places))
    }

    pub fn field(&self, name: &str) -> Result<Self, UndefinedField> {
        let Some(containers) = &self.0 else { return Ok(Self::UNKNOWN) };
        let (mut places, mut known) = (Vec::new(), Vec::new());
        for container in containers {
            match container.node {
                _ if container.lists > 0 => {}
                Node::List(_) => {}
                Node::Map(values) => places.push(container.at(values)),
                Node::Object { fields, keeps_unknown_fields } => {
                    match fields.iter().find(|it| it.0 == name) {
                        Some((_, node)) => places.push(container.at(node)),
                        // Kubernetes writes `a-b` as `a__dash__b`.
                        None if *keeps_unknown_fields || name.contains("__") => return Ok(Self::UNKNOWN),
                        None => known.extend(fields.iter().map(|it| &it.0)),
                    }
                }
                Node::Any | Node::Reference(_) => return Ok(Self::UNKNOWN),
            }
        }
        if places.is_empty() && !containers.is_empty() {
            return Err(UndefinedField { name: name.into(), known: known.into_iter().cloned().collect() });
        }
        Ok(Self(Some(places)))
    }

    /// Of a list of such values.
    pub fn listed(self) -> Self {
        Self(self.0.map(|places| places.into_iter().map(|it| Place { lists: it.lists + 1, ..it }).collect()))
    }

    /// Of the elements of a list.
    pub fn elements(&self) -> Self {
        self.inner(Place::element)
    }

    /// Of the elements of a list, or the values of a map.
    pub fn values(&self) -> Self {
        self.inner(|place| match place.node {
            Node::Map(node) if place.lists == 0 => Some(place.at(node)),
            _ => place.element(),
        })
    }

    /// Of the elements of a list, with those that are lists replaced by their own.
    pub fn flattened(&self) -> Self {
        self.elements().inner(|place| place.element().or(Some(place)))
    }

    fn inner(&self, of: impl Fn(Place<'s>) -> Option<Place<'s>>) -> Self {
        Self(self.0.as_ref().and_then(|places| places.iter().copied().map(of).collect()))
    }
}

impl<'s> Place<'s> {
    fn at(self, node: &'s Node) -> Self {
        Self { node: self.api.resolve(node), ..self }
    }

    fn element(self) -> Option<Self> {
        match (self.lists.checked_sub(1), self.node) {
            (Some(lists), _) => Some(Self { lists, ..self }),
            (None, Node::List(node)) => Some(self.at(node)),
            (None, _) => None,
        }
    }
}
