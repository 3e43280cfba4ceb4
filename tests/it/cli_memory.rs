//! `usher apply` holds its input in memory, and nothing else that grows with it.

use std::io::Read;
use std::process::Stdio;

use serde_json::{Value, json};
use usher::value::yaml;

use crate::support::{Files, repository, skip, usher};

fn pods(count: usize) -> Vec<Value> {
    let review: Value = serde_json::from_slice(include_bytes!("../reviews/pod-typical.json")).unwrap();
    let mut pods = vec![review["request"]["object"].clone(); count];
    (0..).zip(&mut pods).for_each(|(number, pod)| pod["metadata"]["name"] = format!("pod-{number}").into());
    pods
}

fn list(pods: Vec<Value>) -> Value {
    json!({"apiVersion": "v1", "items": pods, "kind": "List"})
}

/// What `apply` prints, and the most bytes that were resident. It cannot end before its output has been read.
fn apply(resources: &str, flags: &[&str]) -> (String, usize) {
    let files = Files::new(&[("pods.yaml", resources)]);
    let mut command = usher();
    command.arg("apply").args(["examples/mutate.yaml", "examples/pod-security/classic.yaml"].map(repository));
    command.arg("--resource").arg(files.path("pods.yaml")).args(flags).env("RAYON_NUM_THREADS", "2");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (mut stdout, mut printed, mut peak) = (child.stdout.take().unwrap(), Vec::new(), 0);
    while stdout.by_ref().take(64 << 10).read_to_end(&mut printed).unwrap() > 0 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        peak = line.map_or(peak, |kibibytes| kibibytes.trim().parse::<usize>().unwrap() << 10);
    }
    child.wait().unwrap();
    (String::from_utf8(printed).unwrap(), peak)
}

/// The tree of one Pod takes over 100 KiB, and each mutation and result adds to that.
#[track_caller]
fn assert_flat(flags: &[&str], write: impl Fn(Vec<Value>) -> String) {
    if !cfg!(target_os = "linux") {
        return skip("only Linux tells a process's peak memory");
    }
    let [(_, few), (printed, many)] = [64, 576].map(|count| apply(&write(pods(count)), flags));
    let places: Vec<_> = ["pod-63", "pod-64", "pod-575"].map(|name| printed.find(name).unwrap()).into();
    assert!(places.is_sorted(), "{places:?}");
    assert!(few > 0 && many < few + 512 * (64 << 10), "{few} bytes became {many}");
}

#[test]
fn findings_on_documents() {
    assert_flat(&[], |pods| pods.iter().map(|pod| format!("---\n{}", yaml::to_string(pod))).collect());
}

#[test]
fn a_report_on_a_list() {
    assert_flat(&["--policy-report"], |pods| yaml::to_string(&list(pods)));
}

#[test]
fn a_table_of_a_list_in_json() {
    assert_flat(&["--table"], |pods| list(pods).to_string());
}
