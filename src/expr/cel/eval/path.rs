//! Walking selections and indexings. As in Kubernetes, a null or a scalar merely lacks every field.

use super::{Scope, no_such_overload};
use crate::expr::cel::node::{Key, Node, Path, Step};
use crate::expr::cel::{List, Val};
use crate::expr::{Eval, Fault, Runtime};
use crate::value::{Object, Value};

/// Where a path ends: an optional that is not yet built.
enum Reached<'a> {
    /// No step was optional.
    Plain(Val<'a>),
    Present(Val<'a>),
    Absent,
}

impl<'a> Reached<'a> {
    #[inline(always)]
    fn at(value: Val<'a>, is_optional: bool) -> Self {
        if is_optional { Self::Present(value) } else { Self::Plain(value) }
    }
}

impl Node {
    /// The object in a variable that is already worked out.
    #[inline(always)]
    fn known_object<'a>(&self, scope: &Scope<'a, '_>) -> Option<Object<'a>> {
        match self {
            Self::Local(distance) if let Ok(Val::Object(object)) = scope.outward(*distance).innermost => {
                Some(object)
            }
            Self::Global(index) if let Some(Ok(Val::Object(object))) = scope.activation.known(*index) => {
                Some(object)
            }
            _ => None,
        }
    }
}

impl Path {
    #[inline(never)]
    pub(super) fn value<'a>(&'a self, scope: &Scope<'a, '_>) -> Eval<'a, Val<'a>> {
        Ok(match self.walk(scope)? {
            Reached::Plain(value) => value,
            Reached::Present(value) => Val::optional(Some(value), scope.runtime()),
            Reached::Absent => Val::Optional(None),
        })
    }

    #[inline(never)]
    pub(super) fn has_value<'a>(&'a self, scope: &Scope<'a, '_>) -> Eval<'a, bool> {
        match self.walk(scope)? {
            Reached::Plain(Val::Optional(inner)) => Ok(inner.is_some()),
            Reached::Plain(_) => Err(no_such_overload()),
            Reached::Present(_) => Ok(true),
            Reached::Absent => Ok(false),
        }
    }

    /// What is no optional stands for itself, which published policies rely on.
    #[inline(never)]
    pub(super) fn or_value<'a>(&'a self, default: &'a Node, scope: &Scope<'a, '_>) -> Eval<'a, Val<'a>> {
        match self.walk(scope)? {
            Reached::Absent => default.value(scope),
            Reached::Plain(value) | Reached::Present(value) => match value {
                Val::Optional(inner) => inner.map_or_else(|| default.value(scope), |inner| Ok(*inner)),
                plain => Ok(plain),
            },
        }
    }

    #[inline(never)]
    pub(super) fn or_optional<'a>(&'a self, other: &'a Node, scope: &Scope<'a, '_>) -> Eval<'a, Val<'a>> {
        match self.value(scope)? {
            Val::Optional(None) => other.value(scope),
            value => Ok(value),
        }
    }

    /// Nearly every path leads from a variable through the fields of objects, and that needs no [`Val`] on the way.
    #[inline(always)]
    fn walk<'a>(&'a self, scope: &Scope<'a, '_>) -> Eval<'a, Reached<'a>> {
        let Some(mut object) = self.base.known_object(scope) else { return self.walk_from_base(scope) };
        let (mut steps, mut optional) = (self.steps.as_slice(), false);
        while let [step @ Step { key: Key::Field(name), .. }, rest @ ..] = steps {
            optional |= step.optional;
            match object.get(name) {
                None if optional => return Ok(Reached::Absent),
                Some(member) if rest.is_empty() => return Ok(Reached::at(member.into(), optional)),
                Some(Value::Object(inner)) => (object, steps) = (inner, rest),
                _ => break,
            }
        }
        follow(Val::Object(object), steps, optional, scope)
    }

    #[inline(never)]
    fn walk_from_base<'a>(&'a self, scope: &Scope<'a, '_>) -> Eval<'a, Reached<'a>> {
        follow(self.base.value(scope)?, &self.steps, false, scope)
    }
}

#[inline(never)]
fn follow<'a>(
    mut current: Val<'a>,
    steps: &'a [Step],
    mut optional: bool,
    scope: &Scope<'a, '_>,
) -> Eval<'a, Reached<'a>> {
    for step in steps {
        optional |= step.optional || matches!(current, Val::Optional(_));
        current = match (current, &step.key) {
            (Val::Object(object), Key::Field(name)) if let Some(member) = object.get(name) => member.into(),
            (Val::Object(_), Key::Field(_)) if optional => return Ok(Reached::Absent),
            (Val::Object(_), Key::Field(name)) => {
                return Err(missing(current, Val::String(name), scope.runtime()));
            }
            (_, key) => {
                let Some(found) = look_up(current, key, optional, scope)? else { return Ok(Reached::Absent) };
                found
            }
        };
    }
    Ok(Reached::at(current, optional))
}

/// Any step but the usual one. `None` only if the step is `optional`.
fn look_up<'a>(
    container: Val<'a>,
    key: &'a Key,
    optional: bool,
    scope: &Scope<'a, '_>,
) -> Eval<'a, Option<Val<'a>>> {
    let container = match container {
        Val::Optional(None) => return Ok(None),
        Val::Optional(Some(inner)) => *inner,
        plain => plain,
    };
    let runtime = scope.runtime();
    let key = match key {
        Key::Field(name) => Val::String(name),
        Key::Computed(node) => node.value(scope)?,
    };
    let found = match (container.as_list(), container.as_map()) {
        (Some(list), _) => element(list, key, runtime)?,
        (_, Some(map)) => {
            runtime.spend(container.weight())?;
            map.get(key)
        }
        _ => None,
    };
    if found.is_none() && !optional { Err(missing(container, key, runtime)) } else { Ok(found) }
}

fn element<'a>(list: List<'a>, index: Val<'a>, runtime: &Runtime<'a>) -> Eval<'a, Option<Val<'a>>> {
    let position = match index {
        Val::Int(number) => usize::try_from(number).ok(),
        Val::Uint(number) => usize::try_from(number).ok(),
        Val::Double(number) if number.fract() == 0.0 => (number >= 0.0).then_some(number as usize),
        _ => {
            return Err(
                runtime.error(format_args!("unsupported index type '{}' in list", index.kind().name()))
            );
        }
    };
    Ok(position.and_then(|position| list.get(position)))
}

#[cold]
fn missing<'a>(container: Val<'a>, key: Val<'a>, runtime: &Runtime<'a>) -> Fault<'a> {
    let problem = if container.as_list().is_some() { "index out of bounds" } else { "no such key" };
    if let Err(halt) = runtime.spend(1 + key.weight()) {
        return halt.into();
    }
    match key {
        Val::String(text) => runtime.error(format_args!("{problem}: {text}")),
        Val::Int(number) => runtime.error(format_args!("{problem}: {number}")),
        Val::Uint(number) => runtime.error(format_args!("{problem}: {number}")),
        Val::Double(number) => runtime.error(format_args!("{problem}: {number}")),
        Val::Bool(truth) => runtime.error(format_args!("{problem}: {truth}")),
        _ => runtime.error(format_args!("invalid qualifier type: {}", key.kind().name())),
    }
}
