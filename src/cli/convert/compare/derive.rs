//! Derives requests from a policy's own paths and values.
//!
//! Random objects would nearly all fail a policy at its first field. So the search keeps requests of each outcome that
//! the classic policy has had, and changes them a field or two at a time, which keeps it near the edges of the rules.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::sketch::{Sketch, Surroundings, fitted, plain_values};
use super::{Comparison, Evidence, Judged};
use crate::cli::convert::clues::{Clues, Place, Root, Step};
use crate::cli::convert::kinds::{Kind, Kinds};
use crate::cli::convert::shape::{Presence, Shape};
use crate::engine::Status;
use crate::policy::{KindSelector, Operation};

const KEPT_FOR_A_MESSAGE: usize = 8;
const MOST_MESSAGES: usize = 64;

/// The values to try at one place. `None` removes what is there.
struct Edit {
    root: Root,
    steps: Vec<Step>,
    values: Vec<Option<Json>>,
    /// How many of the values, which come first, the policy itself names.
    named: usize,
}

/// Requests by the statuses that they had, and within those by the messages.
type Pool<'k> = BTreeMap<String, BTreeMap<String, Vec<Sketch<'k>>>>;

impl Comparison {
    /// Tries `count` requests for the `matched` kinds, or until one shows a difference. The result depends on nothing else.
    pub fn derive(
        &mut self,
        matched: &[KindSelector],
        clues: &Clues,
        examples: &[&Json],
        count: usize,
        known: &Kinds,
    ) {
        let kinds = kinds_for(matched, known);
        let (around, mut random) = (Surroundings::new(clues), fastrand::Rng::with_seed(0));
        let is_described =
            |kind: &Kind| kind.namespaced.is_some() && matched.iter().any(|it| it.kind == kind.name());
        let shapes = kinds.iter().filter(|it| is_described(it)).map(|it| it.shape.clone());
        let shared = shapes.reduce(|one, other| one.union(&other)).unwrap_or_default();
        let edits: Vec<_> = kinds
            .iter()
            .map(|kind| edits_for(kind, is_described(kind).then_some(&shared), &around))
            .collect();
        let edits_of = |kind| edits.get(kinds.iter().position(|it| std::ptr::eq(it, kind))?);
        let bare = kinds
            .iter()
            .map(|kind| Sketch::new(kind, json!({"metadata": {"namespace": clues.namespace}}), clues));
        let given = examples.iter().filter_map(|&it| {
            Some(Sketch::new(kinds.iter().find(|kind| it["kind"] == kind.name())?, it.clone(), clues))
        });
        let starts: Vec<_> = bare.chain(given).collect();
        let mut pool = Pool::new();
        for turn in 0..count {
            let is_fresh = turn < starts.len().min(count / 4) || random.u8(..8) == 0;
            let kept = if is_fresh { None } else { pick(&pool, &mut random) };
            let Some(mut sketch) = kept.or(starts.get(turn % starts.len().max(1))).cloned() else { return };
            let Some(edits) = edits_of(sketch.kind) else { return };
            if turn >= starts.len() && random.u8(..5) == 0 {
                sketch.operation = random
                    .choice([
                        Operation::Create,
                        Operation::Update,
                        Operation::Update,
                        Operation::Delete,
                        Operation::Connect,
                    ])
                    .unwrap_or(Operation::Create);
            }
            if random.u8(..8) == 0 {
                sketch.cluster_roles = clues.roles.iter().filter(|_| random.bool()).cloned().collect();
            }
            if is_fresh && turn >= starts.len() {
                // The first value that a policy names for a field is nearly always one that it asks for.
                for edit in edits.iter().filter(|it| it.named > 0 || it.values.len() > 2) {
                    if random.u8(..4) != 0 {
                        sketch.edit(
                            edit.root,
                            &edit.steps,
                            edit.values.first().and_then(Option::as_ref),
                            &mut random,
                        );
                    }
                }
            }
            // Each place gets its turn, and then chance adds to it.
            let more: Vec<_> =
                (0..random.choice([0, 0, 1, 2]).unwrap_or(0)).map(|_| random.usize(..)).collect();
            for edit in more
                .into_iter()
                .chain([turn])
                .filter(|_| turn >= starts.len())
                .filter_map(|it| edits.get(it % edits.len().max(1)))
            {
                let choices = if edit.named > 0 && random.bool() { edit.named } else { edit.values.len() };
                sketch.edit(
                    edit.root,
                    &edit.steps,
                    edit.values.get(random.usize(..choices)).and_then(Option::as_ref),
                    &mut random,
                );
            }
            let judged = self.check(&sketch.case(&around), Evidence::Derived, known);
            if self.difference.is_some() {
                return;
            }
            keep(&mut pool, &judged, sketch, &mut random);
        }
    }
}

/// The kinds that a policy names, and one that it may not.
fn kinds_for(matched: &[KindSelector], known: &Kinds) -> Vec<Kind> {
    let mut selectors = Vec::new();
    for selector in matched.iter().chain([&KindSelector::parse("v1/Secret")]) {
        let names = if selector.kind.contains(['*', '?']) {
            vec!["Pod", "Namespace", "ClusterRole"]
        } else {
            vec![&*selector.kind]
        };
        selectors
            .extend(names.into_iter().map(|name| KindSelector { kind: name.into(), ..selector.clone() }));
        selectors.extend(
            (selector.kind == "Pod" && selector.subresource.is_empty())
                .then(|| KindSelector::parse("Pod/ephemeralcontainers")),
        );
    }
    let mut kinds: Vec<Kind> = Vec::new();
    for kind in selectors.iter().map(|it| known.resolve(it)) {
        let identity =
            |it: &Kind| (it.api_version.clone(), it.plural.clone(), it.selector.subresource.clone());
        kinds.extend((!kinds.iter().any(|it| identity(it) == identity(&kind))).then_some(kind));
    }
    kinds
}

fn pick<'p, 'k>(pool: &'p Pool<'k>, random: &mut fastrand::Rng) -> Option<&'p Sketch<'k>> {
    // A mistake hides behind another violation, so requests that pass are the better start.
    let weighted = pool.iter().flat_map(|(statuses, kept)| {
        vec![kept; if statuses.contains("pass") && !statuses.contains("fail") { 3 } else { 1 }]
    });
    let messages = random.choice(Vec::from_iter(weighted))?;
    let kept = random.choice(messages.values())?;
    random.choice(kept)
}

fn keep<'k>(pool: &mut Pool<'k>, judged: &Judged, sketch: Sketch<'k>, random: &mut fastrand::Rng) {
    let statuses = String::from_iter(judged.results.iter().map(|it| it.status.as_str()));
    let messages = judged.results.iter().filter(|it| it.status != Status::Pass).map(|it| it.message.as_str());
    let message = format!("{}{:?}{}", sketch.kind.name(), sketch.operation, String::from_iter(messages));
    let by_message = pool.entry(statuses).or_default();
    if by_message.len() < MOST_MESSAGES || by_message.contains_key(&message) {
        let kept = by_message.entry(message).or_default();
        if kept.len() == KEPT_FOR_A_MESSAGE {
            kept.swap_remove(random.usize(..KEPT_FOR_A_MESSAGE));
        }
        kept.push(sketch);
    }
}

/// `shared` fits all the matched kinds. It gives the type of a field that only the others have.
fn edits_for(kind: &Kind, shared: Option<&Shape>, around: &Surroundings<'_>) -> Vec<Edit> {
    let clues = around.clues;
    let mut found = Clues { places: clues.places.clone(), ..Clues::default() };
    let root = if kind.has_pod() { Root::Pod } else { Root::Object };
    let pod = kind.pod_path().iter().fold(kind.shape.clone(), |shape, key| shape.field(key).shape);
    mentioned(&kind.shape, &Place::of(Root::Object, &[]), clues, &mut found);
    mentioned(&pod, &Place::of(root, &[]), clues, &mut found);
    for (number, kind) in clues.lookups.iter().enumerate() {
        mentioned(&kind.shape, &Place::of(Root::Lookup(number), &[]).then(Step::Item), clues, &mut found);
    }
    for key in ["name", "namespace"] {
        found.add(&Place::of(Root::Object, &["metadata", key]), []);
    }
    for place in found.places.keys().cloned().collect::<Vec<_>>() {
        (1..place.steps.len()).for_each(|end| {
            found.add(&Place { root: place.root, steps: place.steps.iter().take(end).cloned().collect() }, [])
        });
    }
    let places =
        found.places.iter().filter(|it| !it.0.steps.is_empty() && (it.0.root != Root::Pod || kind.has_pod()));
    let edit = |(place, named): (&Place, &Vec<Json>)| {
        let (root, steps) = around.locate(place, kind);
        let follow = |(shape, _): (Shape, _), step: &Step| match step {
            Step::Key(key) => (shape.field(key).shape, shape.field(key).presence),
            _ => (shape.item(), Presence::Optional),
        };
        // A path may lead through a field that, in this kind, holds no map or no list.
        let mut shapes = steps.iter().scan((root.clone(), Presence::Optional), |at, step| {
            Some((std::mem::replace(at, follow(at.clone(), step)).0, step))
        });
        if shapes.any(|(shape, step)| {
            shape != Shape::Unknown
                && match step {
                    Step::Item => !shape.is_list(),
                    Step::Parsed => !shape.is_single(),
                    _ => !shape.is_map(),
                }
        }) {
            return None;
        }
        let (mut shape, presence) = steps.iter().fold((root, Presence::Optional), follow);
        if let Some(shared) = shared.filter(|_| shape == Shape::Unknown && place.root == Root::Object) {
            shape = steps.iter().fold((shared.clone(), Presence::Optional), follow).0;
        }
        let next = found
            .places
            .range(place..)
            .nth(1)
            .filter(|it| it.0.root == place.root && it.0.steps.starts_with(&place.steps));
        if let Some(step) =
            next.and_then(|it| it.0.steps.get(place.steps.len())).filter(|_| shape == Shape::Unknown)
        {
            shape = match step {
                Step::Item => Shape::list(Shape::Unknown),
                Step::Parsed => Shape::Text,
                _ => Shape::map(Shape::Unknown),
            };
        }
        let key = if let Some(Step::Key(key)) = steps.last() { key } else { "" };
        let mut values: Vec<_> = named.iter().filter_map(|it| fitted(it, &shape, key)).map(Some).collect();
        let named = values.len();
        let texts = clues
            .texts
            .iter()
            .flat_map(|it| [it.clone(), format!("{it}a")])
            .filter(|_| shape.is_single() || shape == Shape::Unknown);
        values.extend(
            plain_values(&shape)
                .into_iter()
                .chain(texts.filter_map(|it| fitted(&it.into(), &shape, key)))
                .map(Some),
        );
        values.extend((presence == Presence::Nullable).then_some(Some(Json::Null)));
        values.extend(vec![None; 1 + values.len() / 8]);
        Some(Edit { root: place.root, steps, values, named })
    };
    places.filter_map(edit).collect()
}

/// Adds the fields that untranslated CEL has a word for, and for all the fields above them.
fn mentioned(shape: &Shape, place: &Place, clues: &Clues, found: &mut Clues) {
    let keys: Vec<_> = match shape {
        Shape::List(_) => return mentioned(&shape.item(), &place.then(Step::Item), clues, found),
        Shape::Map(_) => {
            clues.texts.iter().filter(|it| !it.is_empty() && !it.contains(' ')).take(16).collect()
        }
        _ => shape
            .fields()
            .map(|it| it.0)
            .filter(|key| clues.words.contains(*key) || clues.texts.contains(*key))
            .collect(),
    };
    found.add(place, []);
    keys.into_iter().for_each(|key| {
        mentioned(&shape.field(key).shape, &place.then(Step::Key(key.clone())), clues, found)
    });
}
