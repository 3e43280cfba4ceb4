//! Large bodies, slow clients and overload.

use super::*;
use crate::support::{Connection, assert_contains, wait_until};

/// Sends all of a request but the last byte of its body.
fn hold(webhook: &Webhook, path: &str, body: &[u8]) -> Connection {
    let mut connection = webhook.client().connect().unwrap();
    let head = connection.head("POST", path, "application/json", body.len());
    connection.send(&[head.as_bytes(), &body[..body.len() - 1]].concat()).unwrap();
    connection
}

fn release(mut held: Connection, body: &[u8]) -> Value {
    held.send(&body[body.len() - 1..]).unwrap();
    held.receive().unwrap().success()["response"].take()
}

fn padded_review(bytes: usize) -> Vec<u8> {
    let review =
        edited_review("pod-violating", |review| review["request"]["object"]["padding"] = "PADDING".into());
    review.replace("PADDING", &"x".repeat(bytes)).into_bytes()
}

#[test]
fn the_size_limit_is_above_what_the_api_server_sends() {
    let webhook = Webhook::start(NO_ESCALATION, &[]);
    assert_contains(message(&webhook.ask("/validate?timeout=30s", padded_review(40 << 20))), "No escalation");
    assert_eq!(webhook.metric("usher_offloaded_total", &[("reason", "size")]), 1.0);
    let refused = webhook.client().post("/validate?timeout=30s", vec![b' '; (64 << 20) + 1]);
    assert_eq!((refused.status, refused.text().as_str()), (413, "the body is larger than 64 MiB\n"));
}

#[test]
fn a_costly_review_moves_to_the_pool_and_is_counted_once() {
    let webhook =
        Webhook::start(&NO_ESCALATION.replace("spec: {containers", "list: ['>0'], spec: {containers"), &[]);
    let review =
        edited_review("pod-violating", |review| review["request"]["object"]["list"] = vec![1; 55_000].into());
    assert_contains(message(&webhook.ask("/validate?timeout=30s", review)), "allowPrivilegeEscalation");
    assert_eq!(webhook.metric("usher_offloaded_total", &[("reason", "cost")]), 1.0);
    assert_eq!(webhook.metric("kyverno_policy_results_total", &[]), 1.0);
}

#[test]
fn beyond_the_request_limit_it_sheds_and_probes_still_answer() {
    let webhook = Webhook::start(NO_ESCALATION, &["--max-requests=2"]);
    let body = review("pod-violating");
    let held = [(); 2].map(|()| hold(&webhook, "/validate?timeout=30s", &body));
    wait_until("both requests to be in flight", || webhook.metric("usher_requests_in_flight", &[]) == 2.0);
    let mut connection = webhook.client().connect().unwrap();
    let shed = connection.post("/validate", &review("configmap-large")).unwrap();
    assert_eq!((shed.status, shed.header("retry-after")), (429, Some("1")));
    assert_eq!(webhook.client().get("/health/readiness").status, 200);
    assert_eq!(webhook.metric("usher_shed_total", &[("reason", "requests")]), 1.0);
    held.into_iter().for_each(|held| assert_eq!(release(held, &body)["allowed"], false));
    assert_eq!(connection.post("/validate", &body).unwrap().status, 200);
}

#[test]
fn large_bodies_are_shed_while_ordinary_ones_pass() {
    let webhook = Webhook::start(NO_ESCALATION, &["--max-mib-in-flight=1"]);
    let large = padded_review(1 << 20);
    let held = hold(&webhook, "/validate?timeout=30s", &large);
    wait_until("the body to be in flight", || webhook.metric("usher_request_bytes_in_flight", &[]) > 1e6);
    assert_eq!(webhook.client().post("/validate", &large).status, 429);
    assert_eq!(webhook.ask("/validate", review("pod-typical"))["allowed"], true);
    drop(held);
    wait_until("the bytes to be given back", || webhook.metric("usher_request_bytes_in_flight", &[]) == 0.0);
    assert_eq!(webhook.ask("/validate?timeout=30s", &large)["allowed"], false);
}

#[test]
fn a_stalled_body_is_dropped_at_its_deadline() {
    let webhook = Webhook::start(NO_ESCALATION, &[]);
    assert_eq!(
        hold(&webhook, "/validate?timeout=100ms", &review("pod-typical")).receive().unwrap().status,
        408
    );
    assert_eq!(webhook.metric("usher_requests_in_flight", &[]), 0.0);
}

#[test]
fn an_idle_connection_is_closed_and_makes_room() {
    let webhook = Webhook::start(NO_ESCALATION, &["--idle-timeout=2s", "--max-connections=1"]);
    let mut idle = webhook.client().connect().unwrap();
    assert_eq!(webhook.ask("/validate", review("pod-typical"))["allowed"], true);
    assert!(idle.post("/validate", &review("pod-typical")).is_err());
}

#[test]
fn a_review_whose_values_would_not_fit_in_memory_is_not_parsed() {
    let webhook = Webhook::start(NO_ESCALATION, &[]);
    let review = edited_review("pod-typical", |review| review["request"]["object"]["list"] = "ZEROS".into());
    let dense = review.replace(r#""ZEROS""#, &format!("[{}0]", "0,".repeat(8 << 20)));
    for path in ["/validate?timeout=30s", "/policyvalidate?timeout=30s"] {
        assert_contains(message(&webhook.ask(path, &dense)), "memory limit");
    }
    let anonymous = dense.replacen(r#""uid""#, r#""first":0,"uid""#, 1);
    assert_eq!(webhook.client().post("/verifymutate?timeout=30s", anonymous).status, 400);
}

/// Doubles a string without end for a Service, and makes a few mebibytes of it for a ConfigMap.
fn doubling_policy() -> String {
    let doubled = "{{ pattern_match('a', v40) }}";
    let context = (0..=40).map(|step| {
        let value = match step {
            0 => "a".to_owned(),
            _ => format!("{{{{- v{} }}}}", step - 1).repeat(2),
        };
        json!({"name": format!("v{step}"), "variable": {"value": value}})
    });
    let context: Vec<_> = context.collect();
    let rules = [("Service", doubled), ("ConfigMap", "{{ pattern_match('a', v22) }}")].map(|(kind, key)| {
        let conditions = json!({"all": [{"key": key, "operator": "Equals", "value": true}]});
        json!({
            "name": kind,
            "match": {"any": [{"resources": {"kinds": [kind]}}]},
            "context": context,
            "validate": {"failureAction": "Enforce", "deny": {"conditions": conditions}},
        })
    });
    let metadata = json!({"name": "doubling"});
    json!({"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": metadata, "spec": {"rules": rules}}).to_string()
}

#[test]
fn runaways_in_parallel_share_one_budget_and_fail_no_other_review() {
    let webhook = Webhook::start(&format!("{NO_ESCALATION}---\n{}", doubling_policy()), &["--workers=8"]);
    let ask = |kind: &str| {
        let object = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "a"}});
        webhook.ask("/validate?timeout=30s", creation(&object))
    };
    std::thread::scope(|scope| {
        let runaways = [(); 6].map(|()| scope.spawn(|| ask("Service")));
        while !runaways.iter().all(|runaway| runaway.is_finished()) {
            assert_eq!(webhook.ask("/validate", review("pod-typical"))["allowed"], true);
            assert_eq!(ask("ConfigMap")["allowed"], true);
        }
        runaways.into_iter().for_each(|it| assert_contains(message(&it.join().unwrap()), "memory limit"));
    });
    // Only Linux tells.
    let Ok(status) = std::fs::read_to_string(format!("/proc/{}/status", webhook.process.pid())) else {
        return;
    };
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    assert!(peak.trim_end_matches("kB").trim().parse::<usize>().unwrap() < 1 << 20, "{peak}");
}

#[test]
fn idle_clients_of_the_metrics_port_make_way() {
    let webhook = Webhook::start(NO_ESCALATION, &[]);
    let mut idle: Vec<_> = (0..200).map(|_| Client::http(webhook.metrics_port).connect().unwrap()).collect();
    assert!(webhook.is_ready());
    let answers = |connection: &mut Connection| {
        connection.request("GET", "/health/liveness", "text/plain", b"").is_ok()
    };
    let open: Vec<_> = idle.iter_mut().map(answers).collect();
    assert!(!open[..72].contains(&true) && !open[80..].contains(&false), "{open:?}");
}
