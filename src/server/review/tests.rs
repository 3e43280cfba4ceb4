//! The ways off the fast path, with lookups that wait, hang or panic.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Value as Json, json};

use super::*;
use crate::engine::{Settings, Snapshot};
use crate::expr::{Lookup, LookupError, Query, Wait};
use crate::policy::{PolicySet, Source};
use crate::server::route::Route;
use crate::server::{Hooks, Observer, Options};
use crate::value::Document;

const POLICY: &str = "
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: by-lookup}
spec:
  failurePolicy: FAILURE_POLICY
  rules:
  - name: open
    match: {resources: {kinds: [Service]}}
    context: [{name: gate, configMap: {name: '{{ request.name }}', namespace: shop}}]
    validate:
      failureAction: Enforce
      deny: {conditions: {all: [{key: '{{ gate.data.open }}', operator: NotEquals, value: wide}]}}
";

/// Does what the ConfigMap's name says, and counts the outcomes that it is shown.
#[derive(Default)]
struct World {
    observed: AtomicUsize,
}

impl Lookup for World {
    fn fetch(&self, query: &Query<'_>, wait: Option<Wait<'_>>) -> Result<Arc<Document>, LookupError> {
        let Query::ConfigMap { name, .. } = *query else {
            return Err(LookupError::NotFound(query.subject()));
        };
        match (name, wait.map(|wait| wait.deadline)) {
            ("panics", _) | ("panics-later", Some(_)) => panic!("a fault in a lookup"),
            ("cached", _) | ("uncached", Some(_)) => {
                Ok(Document::from_json(&json!({"data": {"open": "wide"}})).into())
            }
            (_, None) => Err(Halt::Miss.into()),
            (_, Some(deadline)) => {
                std::thread::sleep(deadline - Instant::now() + 10 * GRACE);
                Err(Halt::Deadline.into())
            }
        }
    }
}

impl Observer for World {
    fn observe(&self, _: &Request<'_>, _: &Outcome<'_>, _: Duration) {
        self.observed.fetch_add(1, Ordering::Relaxed);
    }
}

fn gateway(failure_policy: &str) -> (Arc<Gateway>, Arc<World>) {
    let world = Arc::new(World::default());
    let hooks = Hooks { lookup: world.clone(), observers: vec![world.clone()], ..Hooks::default() };
    let gateway =
        Gateway::new(Options { workers: 1, max_requests: 8, max_bytes: 100, ..Options::default() }, hooks)
            .unwrap();
    let source = Source::new("policy.yaml", POLICY.replace("FAILURE_POLICY", failure_policy));
    let set = PolicySet::from_sources(&[source]).unwrap();
    gateway.install(Snapshot::compile(&set, Settings::default()).unwrap().into());
    (gateway, world)
}

async fn ask(gateway: &Arc<Gateway>, path: &str, name: &str, milliseconds: u64) -> Result<Json, Refusal> {
    let Some(Route::Resource(webhook)) = Route::parse(path) else { panic!("{path}") };
    let kind = json!({"group": "", "version": "v1", "kind": "Service"});
    let request = json!({"uid": "7", "kind": kind, "name": name, "operation": "CREATE", "object": {}});
    let body = json!({"kind": "AdmissionReview", "apiVersion": "admission.k8s.io/v1", "request": request});
    let received = Received {
        is_shadow: false,
        body: body.to_string().into(),
        deadline: Instant::now() + Duration::from_millis(milliseconds),
        timing: Timing::begin(Instant::now(), None, &http::HeaderMap::new()),
        worker: 0,
        _permit: gateway.in_flight.admit(1).unwrap(),
    };
    let answer = answer(gateway, webhook, received).await?;
    Ok(serde_json::from_slice::<Json>(&answer).unwrap()["response"].take())
}

#[tokio::test]
async fn a_miss_is_run_again_and_observed_once() {
    let (gateway, world) = gateway("Fail");
    let answer = ask(&gateway, "/validate", "uncached", 100_000).await.unwrap();
    assert_eq!((answer, world.observed.load(Ordering::Relaxed)), (json!({"uid": "7", "allowed": true}), 1));
}

#[tokio::test]
async fn a_panic_or_a_deadline_gets_the_routes_failure_policy() {
    let ((failing, world), (ignoring, _)) = (gateway("Fail"), gateway("Ignore"));
    for (name, milliseconds, reason) in [
        ("panics", 100_000, "internal error"),
        ("panics-later", 100_000, "internal error"),
        ("hangs", 30, "deadline"),
    ] {
        let denied = ask(&failing, "/validate/fail", name, milliseconds).await.unwrap();
        assert_eq!((&denied["uid"], &denied["allowed"]), (&json!("7"), &json!(false)));
        assert!(denied["status"]["message"].as_str().unwrap().contains(reason), "{denied}");
        let admitted = ask(&ignoring, "/validate/ignore", name, milliseconds).await.unwrap();
        assert!(admitted["allowed"] == true && admitted["warnings"][0].as_str().unwrap().contains(reason));
    }
    assert_eq!(world.observed.load(Ordering::Relaxed), 0);
    assert_eq!(ask(&failing, "/validate", "cached", 100_000).await.unwrap()["allowed"], true);
}

#[tokio::test]
async fn slow_lookups_fill_their_own_queue_and_hold_up_nothing_else() {
    let (gateway, _) = gateway("Fail");
    let slow = || ask(&gateway, "/validate", "hangs", 300);
    let others = async {
        assert!(matches!(slow().await, Err(Refusal::Overloaded(Shed::Queue))));
        assert_eq!(ask(&gateway, "/validate", "cached", 100_000).await.unwrap()["allowed"], true);
    };
    // One pass over these polls each once, so the two slow ones have their places when the others run.
    let (first, second, ()) = tokio::join!(biased; slow(), slow(), others);
    assert!(first.is_ok() && second.is_ok());
}
