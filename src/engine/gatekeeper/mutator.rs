//! The rule of a mutator: walks to its location, makes what is missing on the way, and changes what is there.

use crate::engine::{Scope, Verdict};
use crate::expr::{Eval, Fault, Runtime};
use crate::policy::gatekeeper::{Change, Condition, Key, Mutator, Step, split_image};
use crate::value::{ArenaVec, Document, Object, Value};

type Steps = [(Step, Option<Condition>)];

pub struct MutatorRule {
    location: Box<Steps>,
    change: Change,
    /// The JSON of `change`, if it has any.
    value: Document,
}

impl MutatorRule {
    pub(super) fn new(Mutator { location, change, .. }: &Mutator) -> Self {
        let value = match change {
            Change::Assign(json) | Change::Merge(json) | Change::Prune(json) => Document::from_json(json),
            Change::FromMetadata(_) | Change::Image(_) => Document::copy_of(Value::Null),
        };
        Self { location: location.as_slice().into(), change: change.clone(), value }
    }

    pub(in crate::engine) fn evaluate<'a>(&'a self, scope: &Scope<'a>) -> Eval<'a, Verdict<'a>> {
        let (subject, rt) = (scope.subject, scope.rt);
        let value = match self.change {
            // An object that is being created may leave its namespace to the request.
            Change::FromMetadata("namespace") => subject.request.object_namespace().into(),
            Change::FromMetadata(field) => subject.object.at(&["metadata", field]).text().into(),
            _ => self.value.value(),
        };
        Ok(
            match (Walk { change: &self.change, value, rt }).changed(Some(subject.object), &self.location)? {
                Some(object) => Verdict::patched(object, "success"),
                None => Verdict::skip("no patches applied"),
            },
        )
    }
}

struct Walk<'a, 'r> {
    change: &'a Change,
    value: Value<'a>,
    rt: &'r Runtime<'a>,
}

impl<'a> Walk<'a, '_> {
    /// What `current`, which may be missing, becomes. `None` leaves it as it is.
    fn changed(&self, current: Option<Value<'a>>, steps: &'a Steps) -> Eval<'a, Option<Value<'a>>> {
        let Some(((step, condition), rest)) = steps.split_first() else {
            return Ok(self.replacement(current)?.filter(|new| Some(*new) != current));
        };
        self.rt.spend(4)?;
        let refuses =
            |exists| *condition == Some(if exists { Condition::MustNotExist } else { Condition::MustExist });
        match (step, current.filter(|it| !it.is_null())) {
            (Step::Field(name), None | Some(Value::Object(_))) => {
                let object = current.and_then(Value::as_object).unwrap_or(Object::EMPTY);
                let member = object.get(name);
                let changed = if refuses(member.is_some()) { None } else { self.changed(member, rest)? };
                Ok(changed.map(|member| object.with(name, member, self.rt.arena()).into()))
            }
            (Step::Element(field, key), None | Some(Value::Array(_))) => {
                let items = current.unwrap_or_default().items();
                let key = match key {
                    Key::All => None,
                    Key::Text(text) => Some(Value::String(text)),
                    Key::Number(number) => Some(Value::Int(*number)),
                };
                let is_meant = |item: &Value<'_>| key.is_none_or(|key| item.field(field) == key);
                let exists = key.is_none() || items.iter().any(is_meant);
                if refuses(exists) {
                    return Ok(None);
                }
                self.rt.spend(items.len())?;
                let mut items = ArenaVec::from_iter_in(items.iter().copied(), self.rt.arena());
                items.extend(
                    key.filter(|_| !exists).map(|key| Value::object(&[(field, key)], self.rt.arena())),
                );
                // An element that is new changes the list, even if its key is all that is assigned.
                let mut is_changed = !exists && rest.is_empty();
                for item in items.iter_mut().filter(|item| is_meant(item)) {
                    if let Some(changed) = self.changed(Some(*item), rest)? {
                        (*item, is_changed) = (changed, true);
                    }
                }
                Ok(is_changed.then(|| Value::Array(items.into_bump_slice())))
            }
            (Step::Field(name), Some(found)) => {
                Err(self.mismatch(format_args!("an object with the field {name}"), found))
            }
            (Step::Element(..), Some(found)) => Err(self.mismatch("a list", found)),
        }
    }

    fn replacement(&self, current: Option<Value<'a>>) -> Eval<'a, Option<Value<'a>>> {
        let (arena, given) = (self.rt.arena(), self.value.items());
        let list = |items: ArenaVec<'a, _>| Some(Value::Array(items.into_bump_slice()));
        Ok(match (self.change, current.unwrap_or_default()) {
            (Change::Assign(_) | Change::FromMetadata(_), _) => Some(self.value),
            (Change::Prune(_), Value::Null) => None,
            (Change::Merge(_), found @ (Value::Null | Value::Array(_))) => {
                let items = found.items();
                self.rt.spend((items.len() + given.len()) * given.len())?;
                let mut merged = ArenaVec::from_iter_in(items.iter().copied(), arena);
                for value in given {
                    if !merged.contains(value) {
                        merged.push(*value);
                    }
                }
                list(merged)
            }
            (Change::Prune(_), Value::Array(items)) => {
                self.rt.spend(items.len() * given.len())?;
                list(ArenaVec::from_iter_in(items.iter().copied().filter(|it| !given.contains(it)), arena))
            }
            (Change::Merge(_) | Change::Prune(_), found) => return Err(self.mismatch("a list", found)),
            (Change::Image(parts), image @ (Value::Null | Value::String(_))) => {
                let mut image = split_image(image.text());
                image
                    .iter_mut()
                    .zip(parts)
                    .filter(|(_, new)| !new.is_empty())
                    .for_each(|(old, new)| *old = new);
                let [domain, path, tag] = image;
                Some(self.rt.concat(&[domain, if domain.is_empty() { "" } else { "/" }, path, tag]).into())
            }
            (Change::Image(_), found) => return Err(self.mismatch("an image", found)),
        })
    }

    fn mismatch(&self, expected: impl std::fmt::Display, found: Value<'_>) -> Fault<'a> {
        self.rt.error(format_args!(
            "the location expects {expected}, and finds a value of type {}",
            found.type_name()
        ))
    }
}
