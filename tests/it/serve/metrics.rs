//! Metrics and traces.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use super::*;
use crate::support::{assert_contains, wait_until};

#[test]
fn audit_admits_and_counts_under_kyvernos_names() {
    let webhook = Webhook::start(&NO_ESCALATION.replace("Enforce", "Audit"), &[]);
    for name in ["pod-violating", "pod-violating", "pod-typical"] {
        assert_eq!(webhook.ask("/validate", review(name))["allowed"], true);
    }
    let metrics = webhook.metrics();
    let policy = r#"policy_name="no-escalation",policy_namespace="-",policy_type="cluster",policy_validation_mode="audit""#;
    let request = r#"resource_kind="Pod",resource_namespace="shop",resource_request_operation="create""#;
    let review =
        format!(r#"request_allowed="true",request_webhook="ValidatingWebhookConfiguration",{request}"#);
    let rule = r#"rule_execution_cause="admission_request",rule_name="containers",rule_result="fail",rule_type="validate""#;
    for line in [
        format!(
            r#"kyverno_policy_results_total{{policy_background_mode="true",{policy},{request},{rule}}} 2"#
        ),
        format!("kyverno_admission_requests_total{{{review}}} 3"),
        format!(r#"kyverno_admission_review_duration_seconds_bucket{{{review},le="0.000005"}} "#),
        format!("kyverno_admission_review_duration_seconds_count{{{review}}} 3"),
        format!(
            r#"kyverno_policy_changes_total{{policy_background_mode="true",policy_change_type="create",{policy}}} 1"#
        ),
        format!(r#"{policy},rule_name="containers",rule_type="validate",status_ready="true"}} 1"#),
    ] {
        assert_contains(&metrics, &line);
    }
}

#[test]
fn many_namespaces_stay_under_the_cap_and_are_all_counted() {
    let webhook = Webhook::start(NO_ESCALATION, &["--max-series=20"]);
    let mut connection = webhook.client().connect().unwrap();
    let review = String::from_utf8(review("pod-minimal")).unwrap();
    for number in 0..1100 {
        connection
            .post("/validate", review.replace("shop", &format!("team-{number}")).as_bytes())
            .unwrap()
            .success();
    }
    assert_eq!(webhook.metrics().matches("\nkyverno_policy_results_total{").count(), 11);
    assert_eq!(webhook.metric("kyverno_policy_results_total", &[("policy_name", "no-escalation")]), 1100.0);
    assert_eq!(webhook.metric("usher_metric_capped", &[("metric", "kyverno_policy_results_total")]), 1.0);
}

#[test]
fn a_deleted_policy_takes_its_series_with_it() {
    let webhook = Webhook::start(NO_ESCALATION, &["--reload-interval=20ms"]);
    webhook.ask("/validate", review("pod-violating"));
    assert_eq!(webhook.metric("kyverno_policy_results_total", &[]), 1.0);
    std::fs::remove_file(webhook.files.path("policies/policies.yaml")).unwrap();
    webhook.wait_for_log("every request is admitted");
    wait_until("the series to go", || !webhook.metrics().contains(r#"rule_name="containers""#));
    assert_eq!(webhook.metric("kyverno_admission_requests_total", &[("request_allowed", "false")]), 1.0);
}

#[test]
fn a_trace_continues_the_api_servers() {
    let collector = TcpListener::bind("127.0.0.1:0").unwrap();
    collector.set_nonblocking(true).unwrap();
    let endpoint = format!("--otlp-endpoint=http://{}", collector.local_addr().unwrap());
    let webhook = Webhook::start(NO_ESCALATION, &[&endpoint, "--trace-ratio=0"]);
    webhook.ask("/validate", review("pod-typical"));
    let (trace, parent, body) =
        ("0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331", review("pod-violating"));
    let mut connection = webhook.client().connect().unwrap();
    let head = connection.head("POST", "/validate", "application/json", body.len());
    let head = head.replace("Host:", &format!("Traceparent: 00-{trace}-{parent}-01\r\nHost:"));
    connection.send(&[head.as_bytes(), &body].concat()).unwrap();

    let export = receive_export(&collector);
    let spans = export["resourceSpans"][0]["scopeSpans"][0]["spans"].as_array().unwrap();
    let names: Vec<_> = spans.iter().map(|span| &span["name"]).collect();
    assert_eq!(names, ["admission review", "receive", "queue", "evaluate"]);
    assert_eq!([&spans[0]["traceId"], &spans[0]["parentSpanId"]], [trace, parent]);
    assert_eq!(
        (&spans[3]["parentSpanId"], &spans[0]["events"][0]["name"]),
        (&spans[0]["spanId"], &json!("no-escalation/containers"))
    );
    assert_eq!(
        webhook.metric("kyverno_policy_execution_duration_seconds_count", &[("rule_result", "fail")]),
        1.0
    );
}

#[test]
fn the_collectors_password_stays_out_of_the_log() {
    let collector = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("--otlp-endpoint=http://user:hunter2@{}", collector.local_addr().unwrap());
    let webhook = Webhook::start(NO_ESCALATION, &[&endpoint, "--trace-ratio=1"]);
    std::thread::spawn(move || drop(collector.accept()));
    webhook.ask("/validate", review("pod-typical"));
    webhook.wait_for_log("cannot export traces");
    assert!(!webhook.log().contains("hunter2"), "{}", webhook.log());
}

fn receive_export(collector: &TcpListener) -> Value {
    let (stream, _) = crate::support::wait_for("an export", || collector.accept());
    stream.set_nonblocking(false).unwrap();
    let mut reader = BufReader::new(&stream);
    let head: Vec<_> =
        reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    assert_eq!(head[0], "POST /v1/traces HTTP/1.1");
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap().parse().unwrap();
    let export = serde_json::from_reader(reader.take(length)).unwrap();
    (&stream).write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n").unwrap();
    export
}
