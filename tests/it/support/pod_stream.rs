//! Creates good and bad Pods without a break while a test changes the cluster, and notes each wrong outcome.
//!
//! ```ignore
//! let stream = PodStream::start(&node);
//! // Install an engine, apply STREAM_POLICIES, and wait until they are ready.
//! stream.enter("the upgrade", Expect::Enforced);
//! // Upgrade.
//! stream.finish();
//! ```

use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{Client, ControlPlane, Response, items, wait_until};

const PODS: &str = "/api/v1/namespaces/stream/pods";
const PAUSE: Duration = Duration::from_millis(20);

/// For the default Pods: a rule of each family that refuses one of them, and a patch that shows if it is applied twice.
pub const STREAM_POLICIES: &str = include_str!("pod_stream.yaml");

/// What must hold during a phase.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Expect {
    /// Policies may not be in force. Every good Pod is admitted, with its patch or without.
    NoRefusals,
    /// Calls of the webhook may fail. No bad Pod is admitted, and no good one without its patch.
    FailsClosed,
    /// Both: every good Pod is admitted and patched, and no bad one.
    Enforced,
    /// Neither, as while a dead engine's webhooks are being removed.
    Nothing,
}

/// What the stream sends, into the namespace `stream`. Each Pod needs a `generateName`.
pub struct StreamPods {
    pub good: Vec<Value>,
    pub bad: Vec<Value>,
    /// How often each of the policies' patches was applied to a good Pod.
    pub patches: fn(&Value) -> Vec<usize>,
}

impl StreamPods {
    /// A Pod that is never scheduled, so that the node has no work with it.
    pub fn pod(name: &str, labels: &Value) -> Value {
        let spec = json!({"schedulerName": "none", "containers": [{"name": "app", "image": "registry.invalid/app:1"}]});
        json!({"metadata": {"generateName": format!("{name}-"), "labels": labels}, "spec": spec})
    }
}

/// The Pods that `STREAM_POLICIES` judge.
impl Default for StreamPods {
    fn default() -> Self {
        Self {
            good: vec![Self::pod("good", &json!({"team": "a", "tier": "b"}))],
            bad: vec![
                Self::pod("no-team", &json!({"tier": "b"})),
                Self::pod("no-tier", &json!({"team": "a"})),
            ],
            patches: |pod| {
                vec![items(&pod["spec"]["tolerations"]).filter(|it| it["key"] == "stream").count()]
            },
        }
    }
}

struct Phase {
    name: String,
    expect: Expect,
    start: Instant,
    sent: usize,
    /// Good Pods that were refused, whether or not the phase allows it.
    refused: usize,
    faults: Vec<String>,
}

/// Sends until it is dropped.
pub struct PodStream {
    /// It is emptied to stop the thread.
    phases: Arc<Mutex<Vec<Phase>>>,
    round: usize,
    thread: Option<JoinHandle<()>>,
}

impl PodStream {
    /// Begins with `Expect::NoRefusals`. The control plane must have its controllers.
    pub fn start(plane: &ControlPlane) -> Self {
        Self::start_with(plane, StreamPods::default())
    }

    pub fn start_with(plane: &ControlPlane, pods: StreamPods) -> Self {
        plane.apply("apiVersion: v1\nkind: Namespace\nmetadata: {name: stream}").success();
        wait_until("the namespace's account", || {
            plane.get("/api/v1/namespaces/stream/serviceaccounts/default").status == 200
        });
        let mut stream =
            Self { phases: Arc::default(), round: pods.good.len() + pods.bad.len(), thread: None };
        stream.begin("the start", Expect::NoRefusals);
        let (client, phases) = (plane.client(), stream.phases.clone());
        stream.thread = Some(thread::spawn(move || send(&client, &pods, &phases)));
        stream
    }

    /// Begins a phase, once the last has seen each Pod.
    pub fn enter(&self, name: &str, expect: Expect) {
        self.wait_for_a_round();
        self.begin(name, expect);
    }

    /// Stops, prints what each phase saw, and fails if any outcome was wrong.
    #[track_caller]
    pub fn finish(&self) {
        self.wait_for_a_round();
        let phases = std::mem::take(&mut *self.phases.lock().unwrap());
        for Phase { name, expect, sent, refused, faults, .. } in &phases {
            println!(
                "{name} ({expect:?}): {sent} Pods, {refused} good ones refused, {} faults",
                faults.len()
            );
            faults.iter().take(5).for_each(|fault| println!("    {fault:.500}"));
        }
        assert!(phases.iter().all(|phase| phase.faults.is_empty()), "the stream saw wrong outcomes");
    }

    fn begin(&self, name: &str, expect: Expect) {
        let phase = Phase {
            name: name.into(),
            expect,
            start: Instant::now(),
            sent: 0,
            refused: 0,
            faults: Vec::new(),
        };
        self.phases.lock().unwrap().push(phase);
    }

    fn wait_for_a_round(&self) {
        let sent = || self.phases.lock().unwrap().last().unwrap().sent;
        let goal = sent() + self.round;
        wait_until("the stream", || {
            assert!(!self.thread.as_ref().unwrap().is_finished(), "the stream has broken off");
            sent() >= goal
        });
    }
}

impl Drop for PodStream {
    fn drop(&mut self) {
        self.phases.lock().unwrap().clear();
        // `finish` reports a panic of the thread.
        _ = self.thread.take().map(JoinHandle::join);
    }
}

fn send(client: &Client, pods: &StreamPods, phases: &Mutex<Vec<Phase>>) {
    let mut connection = client.connect().unwrap();
    let good = pods.good.iter().map(|pod| (pod, true));
    for (pod, is_good) in good.chain(pods.bad.iter().map(|pod| (pod, false))).cycle() {
        let Some(before) = phases.lock().unwrap().last().map(|phase| phase.expect) else { return };
        let response = connection.post(PODS, pod.to_string().as_bytes()).unwrap();
        let admitted = (response.status == 201).then(|| response.json());
        if let Some(phase) = phases.lock().unwrap().last_mut() {
            // A request that spans two phases must meet only what both demand.
            let demands =
                |part| [before, phase.expect].iter().all(|&it| it == part || it == Expect::Enforced);
            let patches = admitted.as_ref().map(pods.patches);
            let fault = match patches {
                None if is_good && demands(Expect::NoRefusals) => Some("a good Pod was refused"),
                None if is_good && !is_failed_call(&response) => Some("a good Pod was denied"),
                None => None,
                Some(_) if !is_good => demands(Expect::FailsClosed).then_some("a bad Pod was admitted"),
                Some(counts) if counts.iter().any(|&count| count > 1) => Some("a patch was applied twice"),
                Some(counts) => {
                    (counts.contains(&0) && demands(Expect::FailsClosed)).then_some("a patch is missing")
                }
            };
            phase.sent += 1;
            phase.refused += usize::from(is_good && admitted.is_none());
            let time = phase.start.elapsed();
            phase.faults.extend(fault.map(|fault| format!("after {time:.1?} {fault}: {response:?}")));
        }
        if let Some(pod) = admitted {
            let path = format!("{PODS}/{}", pod["metadata"]["name"].as_str().unwrap());
            connection.request("DELETE", &path, "application/json", b"").unwrap();
        }
        thread::sleep(PAUSE);
    }
}

fn is_failed_call(response: &Response) -> bool {
    response.text().contains("failed calling webhook")
}
