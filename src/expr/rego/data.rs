//! JSON in the form that regorus reads. A copy shares its memory.

use std::collections::BTreeMap;

use regorus::Value as Term;
use regorus::value::Object;

use crate::value::Value;

#[derive(Clone)]
pub struct Data(pub(super) Term);

impl Data {
    pub fn new(value: Value<'_>) -> Self {
        Self(term(value))
    }

    /// This object with `key` set.
    #[must_use]
    pub fn with(mut self, key: &str, value: Value<'_>) -> Self {
        if let Ok(members) = self.0.as_object_mut() {
            members.insert(key.into(), term(value));
        }
        self
    }
}

pub(super) fn term(value: Value<'_>) -> Term {
    let inner = |value| stacker::maybe_grow(32 << 10, 1 << 20, || term(value));
    match value {
        Value::Null => Term::Null,
        Value::Bool(truth) => truth.into(),
        Value::Int(number) => number.into(),
        Value::Float(number) => value.as_i64().map_or(number.into(), Term::from),
        Value::String(text) => text.into(),
        Value::Array(items) => items.iter().copied().map(inner).collect::<Vec<_>>().into(),
        Value::Object(members) => object(members.iter().map(|(key, value)| (key, inner(value)))),
    }
}

pub(super) fn object<'k>(members: impl IntoIterator<Item = (&'k str, Term)>) -> Term {
    members.into_iter().map(|(key, value)| (key.into(), value)).collect::<Object>().into()
}

/// `data.inventory`: `cluster[apiVersion][kind][name]` and `namespace[namespace][apiVersion][kind][name]`.
#[derive(Clone, Default)]
pub struct Inventory(pub(super) Option<Term>);

impl<'d> FromIterator<&'d Data> for Inventory {
    fn from_iter<I: IntoIterator<Item = &'d Data>>(objects: I) -> Self {
        let mut root = Term::from(BTreeMap::new());
        for Data(object) in objects {
            let metadata = &object["metadata"];
            let scope = match &metadata["namespace"] {
                Term::String(name) if !name.is_empty() => {
                    vec!["namespace".into(), Term::String(name.clone())]
                }
                _ => vec!["cluster".into()],
            };
            let identity = [&object["apiVersion"], &object["kind"], &metadata["name"]].map(Term::clone);
            if identity.iter().all(|part| part.as_string().is_ok())
                && let Some(place) = scope.into_iter().chain(identity).try_fold(&mut root, |parent, key| {
                    Some(parent.as_object_mut().ok()?.get_or_insert_with(key, Term::new_object))
                })
            {
                *place = object.clone();
            }
        }
        Self(Some(root))
    }
}
