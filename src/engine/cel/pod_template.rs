//! Autogen at request time: shows a controller's Pod template as if it were the object.

use bumpalo::Bump;

use crate::policy::cel::template_path;
use crate::value::{Object, Value};

/// The fields of `metadata` that a template lacks, and that are read from its controller.
const IDENTITY: [&str; 2] = ["name", "namespace"];

/// The path of the template in a controller. Empty where the object is to be seen as it is.
#[derive(Clone, Copy)]
pub struct PodTemplate(&'static [&'static str]);

impl PodTemplate {
    pub const NONE: Self = Self(&[]);

    /// For a resource that autogen covers.
    #[inline]
    pub fn of(resource: &str) -> Self {
        Self(template_path(resource))
    }

    pub fn is_none(self) -> bool {
        self.0.is_empty()
    }

    /// `controller` with the `metadata` and `spec` of its template in place of its own.
    #[inline]
    pub fn as_pod<'a>(self, controller: Value<'a>, arena: &'a Bump) -> Value<'a> {
        if self.is_none() || controller.is_null() {
            return controller;
        }
        let template = controller.at(self.0);
        let metadata = copy(&IDENTITY, controller.field("metadata"), template.field("metadata"), arena);
        let pod = copy(&["spec"], template, controller, arena);
        members(pod).with("metadata", metadata, arena).into()
    }

    /// `controller` with its template changed as `before`, from [`as_pod`](Self::as_pod), changed to `after`.
    pub fn with_pod<'a>(
        self,
        controller: Value<'a>,
        before: Value<'a>,
        after: Value<'a>,
        arena: &'a Bump,
    ) -> Value<'a> {
        if self.is_none() {
            return after;
        }
        let mut template = copy(&["spec"], after, controller.at(self.0), arena);
        if after.field("metadata") != before.field("metadata") {
            let metadata = copy(&IDENTITY, template.field("metadata"), after.field("metadata"), arena);
            template = members(template).with("metadata", metadata, arena).into();
        }
        replaced(controller, self.0, template, arena)
    }
}

fn members(value: Value<'_>) -> Object<'_> {
    value.as_object().unwrap_or(Object::EMPTY)
}

/// `onto`, with the `fields` as they are in `from`: absent if they are absent there.
fn copy<'a>(fields: &[&'static str], from: Value<'a>, onto: Value<'a>, arena: &'a Bump) -> Value<'a> {
    let copy_one = |onto: Object<'a>, &field: &&'static str| match from.get(field) {
        Some(value) => onto.with(field, value, arena),
        None => onto.without(field, arena),
    };
    fields.iter().fold(members(onto), copy_one).into()
}

fn replaced<'a>(within: Value<'a>, path: &[&'static str], value: Value<'a>, arena: &'a Bump) -> Value<'a> {
    let Some((&key, rest)) = path.split_first() else { return value };
    members(within).with(key, replaced(within.field(key), rest, value, arena), arena).into()
}
