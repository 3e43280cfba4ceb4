//! A request under construction. However it is edited, its objects keep to their schemas.

use serde_json::{Value as Json, json};

use super::Case;
use crate::cli::convert::clues::{Clues, Place, Root, Step};
use crate::cli::convert::kinds::{Kind, builtin_shape};
use crate::cli::convert::shape::{Presence, Shape};
use crate::policy::Operation;
use crate::text::{ImageRef, Quantity};

const LONGEST_LIST: usize = 3;

#[derive(Clone)]
pub struct Sketch<'k> {
    pub kind: &'k Kind,
    pub operation: Operation,
    pub object: Json,
    pub old: Json,
    pub cluster_roles: Vec<String>,
    user: Json,
    namespace: Json,
    answer: Json,
    /// A list of objects for each of [`Clues::lookups`].
    lookups: Vec<Json>,
}

/// The shapes of what is not the request's own object.
pub struct Surroundings<'k> {
    pub clues: &'k Clues,
    user: Shape,
    namespace: Shape,
}

impl<'k> Surroundings<'k> {
    pub fn new(clues: &'k Clues) -> Self {
        let user = builtin_shape("authentication.v1.UserInfo")
            .with(&["groups"], &|it| it.shape = Shape::list(Shape::Name));
        let user =
            user.with(&["username"], &|it| (it.shape, it.presence) = (Shape::Name, Presence::Required));
        Self { clues, user, namespace: builtin_shape("core.v1.Namespace") }
    }

    /// The shape at the root of `place`, and the steps from there.
    pub fn locate(&self, place: &Place, kind: &Kind) -> (Shape, Vec<Step>) {
        let (shape, before) = match place.root {
            Root::Object => (kind.shape.clone(), &[][..]),
            Root::Pod => (kind.shape.clone(), kind.pod_path()),
            Root::User => (self.user.clone(), &[][..]),
            Root::Namespace => (self.namespace.clone(), &[][..]),
            Root::Answer => (self.clues.answer.clone(), &[][..]),
            Root::Lookup(number) => (
                Shape::list(self.clues.lookups.get(number).map(|it| it.shape.clone()).unwrap_or_default()),
                &[][..],
            ),
        };
        (
            shape,
            before.iter().map(|key| Step::Key((*key).into())).chain(place.steps.iter().cloned()).collect(),
        )
    }
}

impl<'k> Sketch<'k> {
    pub fn new(kind: &'k Kind, object: Json, clues: &Clues) -> Self {
        Self {
            kind,
            operation: Operation::Create,
            old: object.clone(),
            object,
            cluster_roles: Vec::new(),
            user: json!({"username": "someone", "groups": ["a"]}),
            namespace: json!({}),
            answer: json!({}),
            lookups: vec![json!([]); clues.lookups.len()],
        }
    }

    /// Sets or removes what is at the end of `steps`. Of an update, one side or both are changed.
    pub fn edit(&mut self, root: Root, steps: &[Step], value: Option<&Json>, random: &mut fastrand::Rng) {
        let sides = match root {
            Root::Object | Root::Pod => match random.u8(..6) {
                0 if self.operation == Operation::Update => vec![&mut self.old],
                1 | 2 if self.operation == Operation::Update => vec![&mut self.object],
                _ => vec![&mut self.object, &mut self.old],
            },
            Root::User => vec![&mut self.user],
            Root::Namespace => vec![&mut self.namespace],
            Root::Answer => vec![&mut self.answer],
            Root::Lookup(number) => Vec::from_iter(self.lookups.get_mut(number)),
        };
        let random = random.fork();
        sides.into_iter().for_each(|side| put(side, steps, value, &mut random.clone()));
    }

    pub fn case(&self, around: &Surroundings<'_>) -> Case {
        let (object, mut old) = (completed(&self.object, self.kind), completed(&self.old, self.kind));
        ["name", "namespace"]
            .iter()
            .filter(|key| object["metadata"].get(key).is_some())
            .for_each(|key| old["metadata"][key] = object["metadata"][key].clone());
        let subresource = self.kind.selector.subresource.replace('*', "status");
        let operation = match self.operation {
            _ if ["status", "ephemeralcontainers"].contains(&&*subresource) => Operation::Update,
            Operation::Connect if !["exec", "attach", "portforward", "proxy"].contains(&&*subresource) => {
                Operation::Create
            }
            other => other,
        };
        let (mut user, mut answer, mut namespace) =
            (self.user.clone(), self.answer.clone(), self.namespace.clone());
        conform(&mut user, &around.user);
        conform(&mut answer, &around.clues.answer);
        let mut objects: Vec<Json> = Vec::new();
        for (kind, listed) in around.clues.lookups.iter().zip(&self.lookups) {
            for object in listed.as_array().into_iter().flatten().map(|it| completed(it, kind)) {
                let identity = |it: &Json| {
                    [&it["kind"], &it["metadata"]["name"], &it["metadata"]["namespace"]].map(Json::clone)
                };
                objects
                    .extend((!objects.iter().any(|it| identity(it) == identity(&object))).then_some(object));
            }
        }
        if let Some(name) = object["metadata"].get("namespace") {
            for (keys, value) in [
                (&["apiVersion"][..], "v1".into()),
                (&["kind"], "Namespace".into()),
                (&["metadata", "name"], name.clone()),
            ] {
                put(
                    &mut namespace,
                    &Place::of(Root::Namespace, keys).steps,
                    Some(&value),
                    &mut fastrand::Rng::with_seed(0),
                );
            }
            put(
                &mut namespace,
                &Place::of(Root::Namespace, &["metadata", "labels", "kubernetes.io/metadata.name"]).steps,
                Some(name),
                &mut fastrand::Rng::with_seed(0),
            );
            objects.retain(|it| it["kind"] != "Namespace" || it["metadata"]["name"] != *name);
            objects.push(namespace);
        }
        let case = Case::about(&object, Some(&old), operation, [&self.kind.plural, &subresource], &user);
        Case { objects, answer, cluster_roles: self.cluster_roles.clone(), ..case }
    }
}

fn put(json: &mut Json, steps: &[Step], value: Option<&Json>, random: &mut fastrand::Rng) {
    let Some((step, rest)) = steps.split_first() else {
        return value.into_iter().for_each(|it| *json = it.clone());
    };
    let removes = rest.is_empty() && value.is_none();
    match (step, &mut *json) {
        (Step::Parsed, _) => {
            let mut parsed = json.as_str().and_then(|it| serde_json::from_str(it).ok()).unwrap_or(json!({}));
            put(&mut parsed, rest, value, random);
            *json = parsed.to_string().into();
        }
        (Step::Key(key), Json::Object(members)) if removes => _ = members.shift_remove(key),
        (Step::Key(key), Json::Object(members)) if value.is_some() || members.contains_key(key) => {
            put(members.entry(key).or_insert(Json::Null), rest, value, random);
        }
        (Step::Item, Json::Array(items)) => {
            if value.is_some() && (items.is_empty() || items.len() < LONGEST_LIST && random.u8(..6) == 0) {
                items.push(Json::Null);
                items.rotate_right(1);
                return items.iter_mut().take(1).for_each(|it| put(it, rest, value, random));
            }
            let index = random.usize(..items.len().max(1));
            match items.get_mut(index) {
                Some(_) if removes => _ = items.remove(index),
                Some(item) => put(item, rest, value, random),
                None => {}
            }
        }
        _ if value.is_none() => {}
        _ => {
            *json = if *step == Step::Item { json!([]) } else { json!({}) };
            put(json, steps, value, random);
        }
    }
}

/// `object` with all that its kind requires.
pub fn completed(object: &Json, kind: &Kind) -> Json {
    let mut object = if object.is_object() { object.clone() } else { json!({}) };
    (object["apiVersion"], object["kind"]) = (kind.api_version.clone().into(), kind.name().into());
    conform(&mut object, &kind.shape);
    if !object["metadata"].is_object() {
        object["metadata"] = json!({});
    }
    for key in ["name", "namespace"] {
        if object["metadata"][key].as_str().is_none_or(str::is_empty) {
            object["metadata"][key] = "a".into();
        }
    }
    if kind.namespaced == Some(false) {
        object["metadata"].as_object_mut().into_iter().for_each(|it| _ = it.shift_remove("namespace"));
    }
    object
}

/// Adds what `shape` requires, and makes the names within a list differ where they must.
fn conform(json: &mut Json, shape: &Shape) {
    match json {
        Json::Object(members) => {
            for (key, field) in shape.fields().filter(|it| it.1.presence == Presence::Required) {
                members.entry(key).or_insert_with(|| plain_values(&field.shape).swap_remove(0));
            }
            members.iter_mut().for_each(|(key, member)| conform(member, &shape.field(key).shape));
        }
        Json::Array(items) => {
            let (item, mut names) = (shape.item(), Vec::new());
            for element in items {
                conform(element, &item);
                if let Some(name) =
                    element.get_mut("name").filter(|_| item.field("name").presence == Presence::Required)
                {
                    if names.contains(name) {
                        *name = format!("n{}", names.len()).into();
                    }
                    names.push(name.clone());
                }
            }
        }
        _ => {}
    }
}

/// Values that are worth trying in any field of this shape. There is at least one.
pub fn plain_values(shape: &Shape) -> Vec<Json> {
    match shape {
        Shape::Text => vec!["a".into(), "b".into(), "".into(), "/a/b".into()],
        Shape::Name | Shape::Unknown => vec!["a".into(), "b".into()],
        Shape::Scalar => vec!["a".into(), "b".into(), 0.into(), 2.into()],
        Shape::Int => vec![1.into(), 0.into(), 2.into(), 3_000_000_000_i64.into()],
        Shape::Float => vec![1.into(), 0.5.into()],
        Shape::Bool => vec![true.into(), false.into()],
        Shape::Quantity => vec!["1".into(), "500m".into(), "1Gi".into(), "4Gi".into()],
        Shape::List(_) => vec![json!([])],
        Shape::Map(_) | Shape::Object(_) => vec![json!({})],
    }
}

/// `value` as the field `key` of this shape can hold it, if it can.
pub fn fitted(value: &Json, shape: &Shape, key: &str) -> Option<Json> {
    let text = value.as_str().map_or_else(|| value.to_string(), String::from);
    match (shape, value) {
        (_, Json::Null) => None,
        (Shape::List(item), Json::Array(items)) => items.iter().map(|it| fitted(it, item, "")).collect(),
        (Shape::List(item), _) => fitted(value, item, "").map(|it| json!([it])),
        (Shape::Unknown, _) => Some(value.clone()),
        (Shape::Map(_) | Shape::Object(_), _) | (_, Json::Array(_) | Json::Object(_)) => None,
        (Shape::Scalar, _) => Some(value.clone()),
        (Shape::Int | Shape::Float, _) => text.parse::<i64>().ok().map(Json::from),
        (Shape::Bool, _) => text.parse::<bool>().ok().map(Json::from),
        (Shape::Quantity, _) => Quantity::parse(&text).map(|_| text.into()),
        (Shape::Name, _)
            if text.contains(['*', '?']) || key == "image" && ImageRef::parse(&text).is_err() =>
        {
            None
        }
        (Shape::Name | Shape::Text, _) => Some(text.into()),
    }
}
