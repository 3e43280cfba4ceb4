//! Each stage of a review under criterion, beside the parse floor.

#![allow(clippy::expect_used, clippy::panic, reason = "a benchmark fails by panicking")]

mod support;

use std::hint::black_box;
use std::time::Duration;

use criterion::{Criterion, criterion_group, criterion_main};
use support::{CASES, Case};
use usher::engine::{Origin, Phase, Request, Subject};
use usher::expr::{Budget, NoLookup, Runtime, Scratch};
use usher::value::{Parser, Value, diff};

fn stages(criterion: &mut Criterion) {
    CASES.iter().for_each(|case| stages_of(case, criterion));
}

fn stages_of(case: &Case, criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group(case.name());
    group.warm_up_time(Duration::from_millis(300)).measurement_time(Duration::from_secs(1));
    let mut measure = |name: &str, stage: &mut dyn FnMut(&Scratch)| {
        let mut scratch = Scratch::default();
        group.bench_function(name, |bencher| {
            bencher.iter(|| {
                stage(&scratch);
                scratch.reset();
            });
        });
    };
    let (body, snapshot, mut parser) = (case.body(), case.snapshot(), Parser::default());
    let (mut floor, mut whole) = (case.parse_floor(), case.bytes_to_bytes(case.snapshot()));
    measure("parse floor", &mut |_| floor());
    measure("bytes to bytes", &mut |_| whole());
    measure("parse", &mut |scratch| {
        parser.parse(&body, scratch.arena(), |review| assert!(!black_box(review).is_null())).expect("JSON");
    });

    let kept = Scratch::default();
    let review = Value::parse(&body, kept.arena()).expect("JSON");
    let request = Request::new(review.field("request"), Origin::Admission).expect("a request");
    measure("match", &mut |scratch| {
        let rt = Runtime::new(scratch, &NoLookup, Budget::INLINE);
        let subject = Subject::new(&request, request.kind);
        let candidates = snapshot.candidates(case.phase, &subject, &rt);
        assert!(candidates.filter(|rule| rule.matcher.miss(&subject, &rt) == Ok(None)).count() > 0);
    });
    measure(if case.phase == Phase::Mutate { "mutate" } else { "validate" }, &mut |scratch| {
        let rt = Runtime::new(scratch, &NoLookup, Budget::INLINE);
        black_box(snapshot.evaluate(case.phase.into(), &request, &rt).expect("an outcome"));
    });
    if case.phase == Phase::Mutate {
        let rt = Runtime::new(&kept, &NoLookup, Budget::INLINE);
        let mutated = snapshot.evaluate(case.phase.into(), &request, &rt).expect("an outcome").object;
        let mut patch = String::new();
        measure("patch", &mut |scratch| {
            patch.clear();
            diff::write_patch(diff::diff(request.object, mutated, scratch.arena()), &mut patch)
                .expect("a patch");
        });
    }
}

criterion_group!(benches, stages);
criterion_main!(benches);
