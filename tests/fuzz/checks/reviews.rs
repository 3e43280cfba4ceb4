//! Whole reviews: through the policies to a response, and through a recording to a replay.

use std::sync::{Arc, LazyLock};

use base64::prelude::{BASE64_STANDARD, Engine};
use bumpalo::Bump;
use parking_lot::Mutex;
use serde_json::{Value as Json, json};
use usher::admission::{Call, Reviewer, recording};
use usher::cli::replay::{Input, Worker};
use usher::engine::{Phase, Settings, Snapshot};
use usher::expr::{Lookup, LookupError, Query, Wait};
use usher::lookups::offline::Offline;
use usher::policy::{PolicySet, Source};
use usher::value::{Document, Parser, Value};

use super::budget;
use super::formats::alike;

/// Gives one answer to everything, so that rules go on after a lookup.
struct Anything(Arc<Document>);

impl Lookup for Anything {
    fn fetch(&self, _: &Query<'_>, _: Option<Wait<'_>>) -> Result<Arc<Document>, LookupError> {
        Ok(self.0.clone())
    }
}

fn compile(policies: &str) -> Result<Snapshot, String> {
    let set = PolicySet::from_sources(&[Source::new("policies", policies)]);
    set.and_then(|set| Snapshot::compile(&set, Settings::default())).map_err(|errors| errors.render(false))
}

/// The input is `{"policies": […], "request": …, "lookup": …}`.
pub fn review(input: &[u8]) {
    let Ok(input) = serde_json::from_slice::<Json>(input) else { return };
    let policies = input["policies"].as_array().into_iter().flatten().map(|policy| format!("{policy}\n"));
    let snapshot = match compile(&String::from_iter(policies)) {
        Ok(snapshot) => snapshot,
        Err(refusal) => return assert!(!refusal.is_empty()),
    };
    let request = &input["request"];
    let body = json!({"kind": "AdmissionReview", "apiVersion": "admission.k8s.io/v1", "request": request});
    let (body, lookup) = (body.to_string(), Anything(Document::from_json(&input["lookup"]).into()));
    for phase in [Phase::Mutate, Phase::Validate, Phase::Generate, Phase::MutateExisting, Phase::Delete] {
        let call = Call {
            snapshot: &snapshot,
            selection: phase.into(),
            lookup: &lookup,
            budget: budget(),
            annotate_patches: false,
        };
        let (mut reviewer, mut is_blocked, mut mutated) = (Reviewer::default(), false, Json::Null);
        let Ok(response) = reviewer.review(body.as_bytes(), &call, |_, outcome| {
            is_blocked = outcome.results.iter().any(|result| result.blocks());
            mutated = outcome.object.to_json();
        }) else {
            continue;
        };
        let response = &serde_json::from_str::<Json>(response).expect("strict JSON")["response"];
        assert_eq!(response["uid"], request["uid"]);
        assert_eq!(response["allowed"], !is_blocked);
        assert_eq!(response["status"]["message"].as_str().is_some_and(|why| !why.is_empty()), is_blocked);
        if phase == Phase::Mutate && !is_blocked {
            patch_gives(response, request["object"].clone(), &mutated);
        }
    }
}

fn patch_gives(response: &Json, mut object: Json, expected: &Json) {
    let Some(patch) = response["patch"].as_str() else { return };
    let patch = BASE64_STANDARD.decode(patch).expect("Base64");
    let patch = Document::parse(&patch).expect("JSON").value().to_json();
    let patch: json_patch::Patch = serde_json::from_value(patch).expect("a JSON Patch");
    json_patch::patch(&mut object, &patch).expect("a patch that applies");
    assert!(alike(&object, expected), "{patch} gives {object} and not {expected}");
}

/// Replays the input as a file. If it is a review, the line that records it must replay as it does.
pub fn recording(input: &[u8]) {
    let (arena, replayed) = (Bump::new(), replay(input));
    let recorded = Parser::default().parse(input, &arena, |review| {
        let line =
            recording::line_of(review, Phase::Validate, "/validate", jiff::Timestamp::UNIX_EPOCH, &arena);
        Some((line?, review.field("kind").text() == "AdmissionReview"))
    });
    let Ok(Some((line, is_review))) = recorded else { return };
    assert_eq!(line.find('\n'), Some(line.len() - 1));
    if is_review && !input.contains(&b'\n') {
        assert_eq!(replay([recording::HEADER, &line].concat().as_bytes()), replayed);
    }
    let request = Value::parse(&line, &arena).expect("its own line").field("request");
    if request.at(&["kind", "kind"]).text() == "Secret" && request.at(&["kind", "group"]).text().is_empty() {
        assert!(request.at(&["object", "data"]).members().all(|(_, value)| value.text().is_empty()));
    }
}

/// How many reviews `file` holds. `None` if it cannot be read.
fn replay(file: &[u8]) -> Option<u64> {
    static SNAPSHOTS: LazyLock<[Snapshot; 2]> = LazyLock::new(|| {
        [
            include_str!("../../../examples/everyday/policies.yaml"),
            include_str!("../../../examples/mutate.yaml"),
        ]
        .map(|policies| compile(policies).expect("valid policies"))
    });
    let stored = tempfile::NamedTempFile::new().expect("a temporary file");
    std::fs::write(&stored, file).expect("room");
    let input = Mutex::new(Input::open(&[stored.path().into()]).ok()?);
    let [new, old] = &*SNAPSHOTS;
    let findings = Worker { new, old, lookup: &Offline::default(), input: &input }.run().ok()?;
    assert!(serde_json::to_string(&findings).is_ok());
    Some(findings.reviews)
}
