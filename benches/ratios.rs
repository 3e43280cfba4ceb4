//! The headline figures. Each is a ratio to its baseline, with the two interleaved, since absolute times
//! drift by a third between runs on a shared machine. An argument picks the rows whose name holds it.

#![allow(clippy::expect_used, clippy::panic, reason = "a benchmark fails by panicking")]

#[path = "support/image.rs"]
mod image;
mod support;

use std::hint::black_box;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;
use support::{CASES, Case};
use usher::admission::recording;
use usher::engine::{Compiled, Settings, Snapshot};
use usher::policy::Loaded;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const BATCHES: usize = 40;
const BATCH_TIME: Duration = Duration::from_millis(5);
const UNRELATED_POLICIES: usize = 10_000;

fn main() {
    let wanted = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    println!("| Measure | Time | Baseline | Ratio |\n|---|---:|---:|---:|");
    for case in CASES.iter().filter(|case| case.name().contains(&wanted)) {
        let name = format!("{} ÷ parse floor", case.name());
        row(&name, BATCHES, case.bytes_to_bytes(case.snapshot()), case.parse_floor());
    }
    if "cached image".contains(&wanted) {
        let (snapshot, hooks, body) = image::verified(&CASES[0].body());
        let review = CASES[0].reviewing(body.clone(), snapshot, hooks);
        row("A cached image given by digest ÷ parse floor", BATCHES, review, support::parse_floor(body));
    }
    if "10,000 policies".contains(&wanted) {
        many_policies(&CASES[0]);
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
    let line = recording::line_of(review, case.phase, jiff::Timestamp::now(), &arena).expect("a review");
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

fn many_policies(case: &Case) {
    let compile = |loaded: &Loaded| Compiled::new(loaded).expect("a valid policy");
    let unrelated: Vec<_> = (0..UNRELATED_POLICIES).map(unrelated_policy).collect();
    let compile_all = || -> Vec<_> { unrelated.iter().map(|json| compile(&load(json))).collect() };
    let mut compiled = compile_all();

    let workload = usher::policy::load([case.policy_file()]).expect("valid policies");
    let crowded =
        Snapshot::of(workload.items.iter().map(compile).chain(compiled.clone()), Settings::default());
    let (with, without) = (case.bytes_to_bytes(crowded), case.bytes_to_bytes(case.snapshot()));
    row("With 10,000 policies for other kinds and namespaces ÷ without", BATCHES, with, without);

    let change_one = || {
        compiled[0] = compile(&load(&unrelated[0]));
        black_box(Snapshot::of(compiled.iter().cloned(), Settings::default()));
    };
    let change_all = || drop(black_box(Snapshot::of(compile_all(), Settings::default())));
    row("Changing one of 10,000 policies ÷ compiling all", 5, change_one, change_all);
}

fn load(json: &serde_json::Value) -> Loaded {
    Loaded::from_json(json.clone()).expect("a valid policy")
}

/// By turns: for another kind, a Policy on Pods elsewhere, and a ClusterPolicy on Pods elsewhere.
fn unrelated_policy(number: usize) -> serde_json::Value {
    let elsewhere = format!("tenant-{number}");
    let (kind, resources) = match number % 3 {
        0 => ("ClusterPolicy", json!({"kinds": [format!("example.com/v1/Widget{number}")]})),
        1 => ("Policy", json!({"kinds": ["Pod"]})),
        _ => ("ClusterPolicy", json!({"kinds": ["Pod"], "namespaces": [elsewhere]})),
    };
    let validate = json!({
        "failureAction": "Enforce",
        "message": "{{ request.object.metadata.name }} needs an owner.",
        "pattern": {"metadata": {"labels": {"owner": "?*"}}},
    });
    json!({
        "apiVersion": "kyverno.io/v1",
        "kind": kind,
        "metadata": {"name": format!("owner-{number}"), "namespace": elsewhere},
        "spec": {"rules": [{"name": "owner", "match": {"any": [{"resources": resources}]}, "validate": validate}]},
    })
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
