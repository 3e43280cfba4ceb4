//! Workloads and the parse floor, for both benchmarks.

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bytes::Bytes;
use simd_json::{Buffers, Tape};
use usher::admission::{Call, Reviewer};
use usher::engine::{Phase, Settings, Snapshot};
use usher::expr::Budget;
use usher::server::{Gateway, Hooks, Options};

/// A set of policies, a review, and what the answer must hold for the measurement to count.
pub struct Case {
    pub policies: &'static str,
    pub review: &'static str,
    pub phase: Phase,
    expected: &'static str,
}

const ALLOWED: &str = r#""allowed":true}"#;
const DENIED: &str = r#""allowed":false"#;

pub const CASES: [Case; 9] = [
    Case::validating("pss-classic", "pod-typical", ALLOWED),
    Case::validating("pss-classic", "pod-update", ALLOWED),
    Case::validating("pss-classic", "pod-large", ALLOWED),
    Case::validating("pss-classic", "pod-violating", DENIED),
    Case::validating("pss-cel", "pod-typical", ALLOWED),
    Case::validating("pss-cel", "pod-update", ALLOWED),
    Case::validating("pss-cel", "pod-large", ALLOWED),
    Case::validating("pss-cel", "pod-violating", DENIED),
    Case::mutating("mutate", "pod-typical-mutating"),
];

impl Case {
    pub const fn validating(policies: &'static str, review: &'static str, expected: &'static str) -> Self {
        Self { policies, review, phase: Phase::Validate, expected }
    }

    pub const fn mutating(policies: &'static str, review: &'static str) -> Self {
        Self { policies, review, phase: Phase::Mutate, expected: r#""patch":"# }
    }

    pub fn name(&self) -> String {
        format!("{} on {}", self.policies, self.review)
    }

    /// `NAME.yaml` in the folder that `USHER_WORKLOADS` names, or else the project's own example.
    pub fn policy_file(&self) -> PathBuf {
        match (std::env::var_os("USHER_WORKLOADS"), self.policies.strip_prefix("pss-")) {
            (Some(folder), _) => Path::new(&folder).join(format!("{}.yaml", self.policies)),
            (None, Some(family)) => in_repository(&format!("examples/pod-security/{family}.yaml")),
            (None, None) => in_repository(&format!("examples/{}.yaml", self.policies)),
        }
    }

    pub fn snapshot(&self) -> Snapshot {
        let set = usher::policy::load([self.policy_file()]);
        set.and_then(|set| Snapshot::compile(&set, Settings::default()))
            .unwrap_or_else(|errors| panic!("{errors}"))
    }

    pub fn body(&self) -> Vec<u8> {
        std::fs::read(in_repository(&format!("tests/reviews/{}.json", self.review)))
            .expect("the review's file")
    }

    pub fn bytes_to_bytes(&self, snapshot: Snapshot) -> impl FnMut() + use<> {
        self.reviewing(self.body(), snapshot, Hooks::default())
    }

    /// The server's whole path from the request's bytes to the response's, with metrics on, as a closure to time.
    pub fn reviewing(&self, body: Vec<u8>, snapshot: Snapshot, hooks: Hooks) -> impl FnMut() + use<> {
        // The first review may need the full budget to fill caches, as it would get it on the server's pool.
        let (selection, lookup, budget) = (self.phase.into(), &*hooks.lookup, Budget::full());
        let call = Call { snapshot: &snapshot, selection, lookup, budget, annotate_patches: false };
        Reviewer::default().review(&body, &call, |_, _| ()).expect("an answer");
        let gateway = Gateway::new(options(), hooks).expect("a gateway");
        gateway.install(snapshot.into());
        let route = if self.phase == Phase::Mutate { "/mutate" } else { "/validate" };
        let body = Bytes::from(body);
        let review = move || gateway.review_inline(route, black_box(body.clone())).expect("an inline answer");
        let response = String::from_utf8_lossy(&review()).into_owned();
        assert!(response.contains(self.expected), "{}: {response}", self.name());
        move || drop(black_box(review()))
    }

    pub fn parse_floor(&self) -> impl FnMut() + use<> {
        parse_floor(self.body())
    }
}

/// The baseline: copy the review and fill a reused simd-json tape.
pub fn parse_floor(body: Vec<u8>) -> impl FnMut() {
    let (mut copy, mut buffers, mut spare) = (body.clone(), Buffers::new(body.len()), Some(Tape::null()));
    move || {
        copy.copy_from_slice(black_box(&body));
        let mut tape = spare.take().expect("the tape of the last round").reset();
        simd_json::fill_tape(&mut copy, &mut buffers, &mut tape).expect("strict JSON");
        spare = Some(black_box(tape).reset());
    }
}

fn options() -> Options {
    Options {
        workers: 1,
        max_connections: 1,
        max_requests: 1,
        max_bytes: 1 << 20,
        max_series: 10_000,
        idle_timeout: Duration::ZERO,
        log_rate: 100,
        annotate_patches: false,
        client_certificates: false,
        tracer: None,
        recorder: None,
        shadow: false,
    }
}

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}
