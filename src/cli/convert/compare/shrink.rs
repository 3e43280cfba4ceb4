//! Takes from a request all that a difference does not need.

use serde_json::{Value as Json, json};

use super::Case;
use crate::cli::convert::kinds::Kinds;
use crate::cli::convert::shape::{Presence, Shape};
use crate::value::pointer::Segment;

/// No member or element that the schema leaves optional can be taken from the result.
pub fn smallest(case: &Case, known: &Kinds, differs: &dyn Fn(&Case) -> bool) -> Case {
    let of = |object: &Json| {
        let named = known.of_object(object).shape.with_presence(&["metadata", "name"], Presence::Required);
        named.with_presence(&["metadata", "namespace"], Presence::Required)
    };
    let request = &case.request;
    let shape = of(if request["object"].is_null() { &request["oldObject"] } else { &request["object"] });
    let mut whole =
        json!({"object": request["object"], "oldObject": request["oldObject"], "objects": case.objects});
    let as_case = |whole: &Json| {
        let mut case =
            Case { objects: whole["objects"].as_array().cloned().unwrap_or_default(), ..case.clone() };
        (case.request["object"], case.request["oldObject"]) =
            (whole["object"].clone(), whole["oldObject"].clone());
        case
    };
    let mut trimmer =
        Trimmer { whole: &mut whole, differs: &|whole| differs(&as_case(whole)), is_changed: true };
    while std::mem::take(&mut trimmer.is_changed) {
        trimmer.trim("/object", &shape);
        trimmer.trim("/oldObject", &shape);
        for index in (0..trimmer.whole["objects"].as_array().map_or(0, Vec::len)).rev() {
            let shape = of(&trimmer.whole["objects"][index]);
            if !trimmer.remove("/objects", &index.to_string()) {
                trimmer.trim(&format!("/objects/{index}"), &shape);
            }
        }
    }
    as_case(&whole)
}

struct Trimmer<'t> {
    whole: &'t mut Json,
    differs: &'t dyn Fn(&Json) -> bool,
    is_changed: bool,
}

impl Trimmer<'_> {
    fn trim(&mut self, pointer: &str, shape: &Shape) {
        let children: Vec<_> = match self.whole.pointer(pointer) {
            Some(Json::Array(items)) => {
                (0..items.len()).map(|it| (it.to_string(), shape.item(), Presence::Optional)).collect()
            }
            Some(Json::Object(members)) => members
                .keys()
                .map(|key| (key.clone(), shape.field(key).shape, shape.field(key).presence))
                .collect(),
            _ => return,
        };
        for (key, shape, presence) in children.into_iter().rev() {
            if presence == Presence::Required || !self.remove(pointer, &key) {
                self.trim(&format!("{pointer}/{}", Segment(&key)), &shape);
            }
        }
    }

    /// Removes a member or an element, if the difference stays.
    fn remove(&mut self, pointer: &str, key: &str) -> bool {
        let mut smaller = self.whole.clone();
        match (smaller.pointer_mut(pointer), key.parse::<usize>()) {
            (Some(Json::Array(items)), Ok(index)) if index < items.len() => _ = items.remove(index),
            (Some(Json::Object(members)), _) => _ = members.shift_remove(key),
            _ => return false,
        }
        let stays = (self.differs)(&smaller);
        if stays {
            (*self.whole, self.is_changed) = (smaller, true);
        }
        stays
    }
}
