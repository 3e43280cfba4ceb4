//! The headline figures. Each is a ratio to its baseline, with the two interleaved, since absolute times
//! drift by a third between runs on a shared machine. An argument picks the rows whose name holds it.

#![allow(clippy::expect_used, clippy::panic, reason = "a benchmark fails by panicking")]

#[path = "support/gatekeeper.rs"]
mod gatekeeper;
#[path = "support/growth.rs"]
mod growth;
#[path = "support/image.rs"]
mod image;
mod support;

use std::hint::black_box;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use growth::compile;
use support::{CASES, Case};
use usher::admission::recording;
use usher::engine::{Compiled, Settings, Snapshot};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const BATCHES: usize = 40;
const BATCH_TIME: Duration = Duration::from_millis(5);
const MANY: usize = 10_000;

const LIBRARY: [Case; 2] = [
    Case::validating("library", "pod-typical", r#""allowed""#),
    Case::mutating("library", "pod-typical-mutating"),
];

fn main() {
    let wanted = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    println!("| Measure | Time | Baseline | Ratio |\n|---|---:|---:|---:|");
    for case in CASES.iter().filter(|case| case.name().contains(&wanted)) {
        let name = format!("{} ÷ parse floor", case.name());
        row(&name, BATCHES, case.bytes_to_bytes(case.snapshot()), case.parse_floor());
    }
    LIBRARY.iter().filter(|case| case.name().contains(&wanted)).for_each(library);
    if "exceptions".contains(&wanted) {
        [&CASES[0], &CASES[4]].into_iter().for_each(many_exceptions);
    }
    if "matching rules".contains(&wanted) {
        matching_rules(&CASES[0]);
    }
    if "ConfigMap".contains(&wanted) {
        long_lists(&CASES[0]);
    }
    if "cached image".contains(&wanted) {
        let (snapshot, hooks, body) = image::verified(&CASES[0].body());
        let review = CASES[0].reviewing(body.clone(), snapshot, hooks);
        row("A cached image given by digest ÷ parse floor", BATCHES, review, support::parse_floor(body));
    }
    if "10,000 policies".contains(&wanted) {
        many_policies(&CASES[0]);
    }
    if let Some(library) = gatekeeper::Library::read().filter(|_| "Gatekeeper".contains(&wanted)) {
        gatekeepers(&library, &CASES[4]);
    }
    if "replay".contains(&wanted) {
        replay(&CASES[0]);
    }
}

/// `usher replay` on one thread, from its start to its end, of one recording named over and over.
fn replay(case: &Case) {
    const IN_A_FILE: u32 = 1000;
    let (folder, arena) = (tempfile::tempdir().expect("a temporary folder"), bumpalo::Bump::new());
    let review = usher::value::Value::parse(case.body(), &arena).expect("JSON");
    let line = recording::line_of(review, case.phase, "", jiff::Timestamp::now(), &arena).expect("a review");
    let file = folder.path().join("a.jsonl");
    std::fs::write(&file, recording::HEADER.to_owned() + &line.repeat(IN_A_FILE as usize)).expect("room");
    let mut baseline = case.bytes_to_bytes(case.snapshot());
    for files in [100, 1000] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_usher"));
        command.args(["replay", "--workers=1", "--policies"]).arg(case.policy_file());
        let started = Instant::now();
        let memory = peak_memory(command.args((0..files).map(|_| &file)).stdout(Stdio::null()));
        let each = started.elapsed() / (files * IN_A_FILE);
        let best = (0..BATCHES).map(|_| batch(&mut baseline)).min().unwrap_or_default();
        let name = format!("Replay of {files} thousand reviews in {memory} ÷ {}", case.name());
        println!("| {name} | {each:.1?} | {best:.1?} | {:.3} |", each.div_duration_f64(best));
    }
}

/// Runs `command`, which must succeed, and gives what Linux last said of its resident memory.
fn peak_memory(command: &mut Command) -> String {
    let (mut child, mut peak) = (command.spawn().expect("the program"), "unknown memory".to_owned());
    while child.try_wait().expect("its state").is_none() {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap_or_default();
        peak =
            status.lines().find_map(|line| line.strip_prefix("VmHWM:")).map_or(peak, |it| it.trim().into());
        std::thread::sleep(Duration::from_millis(10));
    }
    assert!(child.wait().expect("its end").success());
    peak
}

/// The library is not part of the project, so this row needs `USHER_WORKLOADS`.
fn library(case: &Case) {
    if case.policy_file().exists() {
        let measured = case.reviewing(case.body(), case.snapshot(), growth::cached_list(0));
        row(&format!("{} ÷ parse floor", case.name()), BATCHES, measured, case.parse_floor());
    }
}

/// `cel` is the case of Kyverno's Pod Security policies in CEL.
fn gatekeepers(library: &gatekeeper::Library, cel: &Case) {
    let with = |unrelated| {
        let unrelated = (0..unrelated).map(gatekeeper::unrelated_constraint);
        cel.bytes_to_bytes(gatekeeper::snapshot(library.in_cel().into_iter().chain(unrelated)))
    };
    let name = format!("Gatekeeper's {} templates in CEL on {}", library.in_cel().len() / 2, cel.review);
    row(&format!("{name} ÷ parse floor"), BATCHES, with(0), cel.parse_floor());
    row(&format!("{name} ÷ {}", cel.policies), BATCHES, with(0), cel.bytes_to_bytes(cel.snapshot()));
    row("With 1,000 constraints for other kinds and namespaces ÷ without", BATCHES, with(1000), with(0));

    let (pairs, rego) =
        (library.in_rego(), |all| gatekeeper::reviewing(cel.body(), gatekeeper::snapshot(all)));
    let name = format!("Gatekeeper's {} templates in Rego on {} ÷ parse floor", pairs.len(), cel.review);
    row(&name, BATCHES, rego(pairs.concat()), cel.parse_floor());
    let idle = |constraints| rego(gatekeeper::idle(constraints));
    row("A constraint whose Rego does nothing ÷ parse floor", BATCHES, idle(1), cel.parse_floor());
    row("Eleven such constraints ÷ one", BATCHES, idle(11), idle(1));
    for pair in pairs {
        let name =
            format!("{} in Rego ÷ one that does nothing", pair[1]["kind"].as_str().unwrap_or_default());
        row(&name, BATCHES / 4, rego(pair), idle(1));
    }
}

fn of(documents: impl IntoIterator<Item = Compiled>) -> Snapshot {
    Snapshot::of(documents, Settings::default())
}

fn beside(case: &Case, more: impl IntoIterator<Item = Compiled>) -> impl FnMut() {
    let workload = case.snapshot();
    case.bytes_to_bytes(of(workload.policies().iter().cloned().map(Compiled::Policy).chain(more)))
}

fn many_policies(case: &Case) {
    let unrelated: Vec<_> = (0..MANY).map(growth::unrelated_policy).collect();
    let compile_all = || -> Vec<_> { unrelated.iter().cloned().map(compile).collect() };
    let mut compiled = compile_all();
    let (with, without) = (beside(case, compiled.clone()), beside(case, []));
    row("With 10,000 policies for other kinds and namespaces ÷ without", BATCHES, with, without);

    let change_one = || {
        compiled[0] = compile(unrelated[0].clone());
        black_box(of(compiled.iter().cloned()));
    };
    row("Changing one of 10,000 policies ÷ compiling all", 5, change_one, || {
        drop(black_box(of(compile_all())))
    });
}

fn many_exceptions(case: &Case) {
    let workload = case.snapshot();
    let exceptions = (0..MANY).map(|number| compile(growth::unrelated_exception(number, &workload)));
    let name = format!("{} with 10,000 exceptions for other namespaces ÷ without", case.policies);
    row(&name, BATCHES, beside(case, exceptions), beside(case, []));
}

fn matching_rules(case: &Case) {
    let with = |count| case.bytes_to_bytes(of((0..count).map(growth::matching_policy).map(compile)));
    for count in [100, 1000, MANY] {
        row(&format!("{count} matching rules ÷ a tenth as many"), BATCHES, with(count), with(count / 10));
    }
}

fn long_lists(case: &Case) {
    for (way, policy) in growth::list_readers() {
        let with = |entries| {
            case.reviewing(case.body(), of([compile(policy.clone())]), growth::cached_list(entries))
        };
        row(&format!("A ConfigMap's list of 10,000 ÷ one of 100, by {way}"), BATCHES, with(MANY), with(100));
    }
}

/// The best batch of each, since noise only ever adds time.
fn row(name: &str, batches: usize, mut measured: impl FnMut(), mut baseline: impl FnMut()) {
    let mut best = [Duration::MAX; 2];
    for _ in 0..batches {
        best = [best[0].min(batch(&mut measured)), best[1].min(batch(&mut baseline))];
    }
    println!("| {name} | {:.1?} | {:.1?} | {:.3} |", best[0], best[1], best[0].div_duration_f64(best[1]));
}

/// The mean time of one call.
fn batch(mut call: impl FnMut()) -> Duration {
    let warming = Instant::now();
    call();
    let calls = (BATCH_TIME.div_duration_f64(warming.elapsed()) as u32).max(1);
    let started = Instant::now();
    (0..calls).for_each(|_| call());
    started.elapsed() / calls
}
