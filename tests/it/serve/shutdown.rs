//! Stopping without failing a request.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use super::*;
use crate::support::wait_until;

#[test]
fn while_draining_every_request_is_answered_and_told_to_reconnect() {
    let mut webhook = Webhook::start(NO_ESCALATION, &["--drain-delay=1h"]);
    let (client, body) = (webhook.client(), review("pod-violating"));
    let (closed, stop) = (AtomicUsize::new(0), AtomicBool::new(false));
    let mut connections = [(); 3].map(|()| client.connect().unwrap());
    std::thread::scope(|scope| {
        let clients = connections.each_mut().map(|connection| {
            scope.spawn(|| {
                while !stop.load(Ordering::Relaxed) {
                    let response = connection.post("/validate", &body).unwrap();
                    assert_eq!(response.success()["response"]["allowed"], false);
                    if response.header("connection") == Some("close") {
                        closed.fetch_add(1, Ordering::Relaxed);
                        *connection = client.connect().unwrap();
                    }
                }
            })
        });
        webhook.process.signal("TERM");
        let failed = || clients.iter().any(|client| client.is_finished());
        wait_until("connections to be closed", || closed.load(Ordering::Relaxed) > 20 || failed());
        stop.store(true, Ordering::Relaxed);
    });
    assert_eq!(
        ["readiness", "liveness"].map(|probe| client.get(&format!("/health/{probe}")).status),
        [503, 200]
    );
    assert!(webhook.terminate().success());
    webhook.wait_for_log("second signal");
}

#[test]
fn a_request_under_way_outlasts_the_listener() {
    let mut webhook = Webhook::start(NO_ESCALATION, &["--drain-delay=0"]);
    let ([mut busy, _idle], body) =
        ([(); 2].map(|()| webhook.client().connect().unwrap()), review("pod-violating"));
    busy.send(busy.head("POST", "/validate?timeout=30s", "application/json", body.len()).as_bytes()).unwrap();
    wait_until("the request to be in flight", || webhook.metric("usher_requests_in_flight", &[]) == 1.0);
    webhook.process.signal("TERM");
    wait_until("the port to close", || webhook.client().connect().is_err());
    wait_until("the idle connection to close", || webhook.metric("usher_connections", &[]) == 1.0);
    busy.send(&body).unwrap();
    assert_eq!(busy.receive().unwrap().success()["response"]["allowed"], false);
    assert!(webhook.process.wait().success());
    webhook.wait_for_log("stopped");
}
