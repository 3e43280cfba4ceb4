//! Holds the optimised evaluation against the plain one, rule by rule.
//!
//! In the plain one a rule shares nothing with the others, parses its built expressions anew and tries each exception,
//! and the whole review is parsed. That is how `explain` evaluates.

use std::path::PathBuf;

use fastrand::Rng;
use serde_json::{Value as Json, json};
use usher::admission::read_request;
use usher::engine::{Phase, Settings, Snapshot};
use usher::expr::{Budget, NoLookup, Runtime, Scratch};
use usher::value::{Parser, Value};

use crate::support::{repository, shared};

const REVIEWS: [&str; 4] = ["pod-typical", "pod-violating", "pod-update", "deployment-create"];

/// Removes, copies or replaces one part of `json`, at any depth.
fn disturb(json: &mut Json, rng: &mut Rng) {
    let others =
        [json!(true), json!(0), json!("*"), json!("nginx"), json!("it's"), json!([]), json!({}), Json::Null];
    match json {
        Json::Object(members) if !members.is_empty() && rng.usize(..8) > 0 => {
            let key = members.keys().nth(rng.usize(..members.len())).unwrap().clone();
            match rng.usize(..6) {
                0 => drop(members.shift_remove(&key)),
                _ => disturb(&mut members[&key], rng),
            }
        }
        Json::Array(items) if !items.is_empty() && rng.usize(..8) > 0 => {
            let position = rng.usize(..items.len());
            match rng.usize(..6) {
                0 => items.push(items[position].clone()),
                _ => disturb(&mut items[position], rng),
            }
        }
        _ => *json = others[rng.usize(..others.len())].clone(),
    }
}

fn results(snapshot: &Snapshot, phase: Phase, body: &str, is_plain: bool) -> Vec<String> {
    let scratch = Scratch::default();
    let evaluate = |review: Value<'_>| {
        let rt = Runtime::new(&scratch, &NoLookup, Budget::full());
        if is_plain {
            rt.start_trail();
        }
        let request = read_request(review.field("request"), rt.arena()).unwrap();
        let outcome = snapshot.evaluate(phase.into(), &request, &rt).unwrap();
        let results = outcome.results.iter().map(|it| {
            let patched = it.patched.map(|object| object.field("spec"));
            format!(
                "{}/{} {:?} {} {patched:?} {}",
                it.policy.key, it.rule.name, it.status, it.message, it.properties
            )
        });
        results.chain([outcome.object.to_string()]).collect()
    };
    if is_plain {
        return evaluate(Value::parse(body, scratch.arena()).unwrap());
    }
    Parser::default().parse(body.as_bytes(), scratch.arena(), evaluate).unwrap()
}

fn assert_alike(policies: &[PathBuf], rounds: usize) {
    let snapshot = Snapshot::compile(&usher::policy::load(policies).unwrap(), Settings::default()).unwrap();
    let (mut rng, mut failures) = (Rng::with_seed(21), 0);
    for name in REVIEWS.iter().cycle().take(rounds) {
        let text = std::fs::read_to_string(repository(&format!("tests/reviews/{name}.json"))).unwrap();
        let mut review: Json = serde_json::from_str(&text).unwrap();
        for _ in 0..rng.usize(..6) {
            disturb(&mut review["request"]["object"][["spec", "spec", "metadata"][rng.usize(..3)]], &mut rng);
        }
        let body = review.to_string();
        for phase in [Phase::Mutate, Phase::Validate] {
            let [optimised, plain] = [false, true].map(|is_plain| results(&snapshot, phase, &body, is_plain));
            optimised
                .iter()
                .zip(&plain)
                .for_each(|(optimised, plain)| assert_eq!(optimised, plain, "{body}"));
            assert_eq!(optimised.len(), plain.len());
            failures += plain.iter().filter(|result| result.contains(" Fail ")).count();
        }
    }
    assert!(failures > rounds, "{failures}");
}

#[test]
fn the_examples_give_the_same_results() {
    let files = ["pod-security/classic.yaml", "pod-security/cel.yaml", "mutate.yaml"];
    assert_alike(&files.map(|file| repository(&format!("examples/{file}"))), 200);
}

#[test]
fn the_library_gives_the_same_results() {
    let Some(workloads) = shared("workloads") else { return };
    assert_alike(&[workloads.join("library.yaml")], 120);
}
