//! Guards the request path's speed without a clock: when warm, it must not touch the heap.

use std::path::PathBuf;

use usher::admission::{Call, Reviewer};
use usher::engine::{Phase, Settings, Snapshot};
use usher::expr::{Budget, NoLookup};

use crate::support::{repository, shared};

const PODS: [&str; 4] = ["pod-typical", "pod-update", "pod-large", "pod-violating"];

#[track_caller]
fn assert_no_allocation(policies: PathBuf, phase: Phase, reviews: &[&str]) {
    let snapshot =
        Snapshot::compile(&usher::policy::load([&policies]).unwrap(), Settings::default()).unwrap();
    let (selection, budget) = (phase.into(), Budget::INLINE);
    let call = Call { snapshot: &snapshot, selection, lookup: &NoLookup, budget, annotate_patches: false };
    for name in reviews {
        let body = std::fs::read(repository(&format!("tests/reviews/{name}.json"))).unwrap();
        let mut reviewer = Reviewer::default();
        let mut review = || {
            reviewer.review(&body, &call, |_, outcome| assert!(!outcome.results.is_empty())).unwrap();
        };
        assert!(allocation_counter::measure(&mut review).count_total > 0, "a cold reviewer allocates");
        // The arena keeps only its last chunk, so it takes a few rounds to fit a whole review in one.
        (0..4).for_each(|_| review());
        assert_eq!(allocation_counter::measure(review).count_total, 0, "{policies:?} on {name}");
    }
}

#[test]
fn the_examples_allocate_nothing() {
    assert_no_allocation(repository("examples/pod-security/classic.yaml"), Phase::Validate, &PODS);
    assert_no_allocation(repository("examples/pod-security/cel.yaml"), Phase::Validate, &PODS);
    assert_no_allocation(repository("examples/mutate.yaml"), Phase::Mutate, &["pod-typical-mutating"]);
}

#[test]
fn gatekeepers_templates_in_cel_and_its_mutators_allocate_nothing() {
    let Some(library) = shared("gatekeeper") else { return };
    for template in ["privileged-containers", "capabilities", "seccompv2"] {
        assert_no_allocation(
            library.join("library/pod-security-policy").join(template),
            Phase::Validate,
            &PODS,
        );
    }
    assert_no_allocation(
        library.join("mutation/pod-security-policy/users"),
        Phase::Mutate,
        &["pod-typical-mutating"],
    );
}

#[test]
fn the_reference_workloads_allocate_nothing() {
    let Some(workloads) = shared("workloads") else { return };
    assert_no_allocation(workloads.join("pss-classic.yaml"), Phase::Validate, &PODS);
    assert_no_allocation(workloads.join("pss-cel.yaml"), Phase::Validate, &PODS);
}
