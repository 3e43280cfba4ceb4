//! The dashboards and alerts, against a real Prometheus that scrapes usher and a real API server.

use std::collections::BTreeSet;
use std::process::Command;

use super::api_server::{CONFIGURATIONS, object_of, register, wait_for_denial};
use super::*;
use crate::support::{ADMIN_TOKEN, ControlPlane, Daemon, assert_contains, free_port, program, wait_for};

/// Errs on every ConfigMap, since there is no cluster to ask.
const LOOKING_UP: &str = "
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: looks-up}
spec:
  rules:
  - name: absent
    match: {any: [{resources: {kinds: [ConfigMap]}}]}
    context: [{name: other, configMap: {name: other, namespace: shop}}]
    validate: {pattern: {data: {a: '{{ other.data.a }}'}}}
";

struct Prometheus {
    client: Client,
    _process: Daemon,
}

impl Prometheus {
    /// The alerts are the shipped ones, less their waiting times.
    fn start(program: &std::path::Path, cluster: &ControlPlane, webhook: &Webhook) -> Self {
        let alerts = text_of("dashboards/alerts.yaml");
        let alerts: Vec<_> = alerts.lines().filter(|line| !line.trim_start().starts_with("for:")).collect();
        webhook.files.write("alerts.yaml", alerts.join("\n"));
        let target = |port: u16| json!([{"targets": [format!("127.0.0.1:{port}")]}]);
        let config = json!({
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": ["alerts.yaml"],
            "scrape_configs": [
                {"job_name": "usher", "static_configs": target(webhook.metrics_port)},
                {
                    "job_name": "apiserver", "static_configs": target(cluster.port()), "scheme": "https",
                    "scrape_interval": "4s", "authorization": {"credentials": ADMIN_TOKEN},
                    "tls_config": {"ca_file": cluster.file("certs/apiserver.crt")},
                    "metric_relabel_configs": [
                        {"source_labels": ["__name__"], "regex": "apiserver_admission_webhook.*", "action": "keep"},
                    ],
                },
            ],
        });
        webhook.files.write("prometheus.yml", config.to_string());
        let (port, mut command) = (free_port(), Command::new(program));
        command.arg(format!("--web.listen-address=127.0.0.1:{port}")).current_dir(webhook.files.path(""));
        let mut process = Daemon::spawn(&mut command, &webhook.files.path("prometheus.log"));
        let client = Client::http(port);
        crate::support::wait_until("Prometheus", || {
            process.assert_running();
            client.try_get("/-/ready").is_ok_and(|response| response.status == 200)
        });
        Self { client, _process: process }
    }

    fn query(&self, query: &str) -> Vec<Value> {
        let form = url::form_urlencoded::Serializer::new(String::new()).append_pair("query", query).finish();
        let answer = self.client.request(
            "POST",
            "/api/v1/query",
            "application/x-www-form-urlencoded",
            form.as_bytes(),
        );
        answer.success()["data"]["result"].as_array().unwrap().clone()
    }

    fn firing(&self) -> BTreeSet<String> {
        let alerts = self.query(r#"ALERTS{alertstate="firing"}"#);
        alerts.iter().map(|alert| alert["metric"]["alertname"].as_str().unwrap().to_owned()).collect()
    }

    /// Waits, while `traffic` goes on, until all of `alerts` fire.
    fn wait_for_alerts(&self, alerts: &[&str], mut traffic: impl FnMut()) {
        wait_for("alerts", || {
            traffic();
            let firing = self.firing();
            if alerts.iter().all(|alert| firing.contains(*alert)) { Ok(()) } else { Err(firing) }
        });
    }

    /// Waits, while `traffic` goes on, until each query of a dashboard gives a number.
    fn wait_for_data(&self, dashboard: &str, traffic: impl Fn()) {
        let mut empty = queries_of(dashboard);
        wait_for(dashboard, || {
            traffic();
            empty.retain(|query| self.query(query).iter().all(|series| series["value"][1] == "NaN"));
            if empty.is_empty() { Ok(()) } else { Err(empty.clone()) }
        });
    }
}

/// The queries of all panels and variables, as Grafana would fill them in.
fn queries_of(dashboard: &str) -> Vec<String> {
    let dashboard: Value = serde_json::from_str(&text_of(&format!("dashboards/{dashboard}.json"))).unwrap();
    let targets = dashboard["panels"].as_array().unwrap().iter().flat_map(|panel| {
        assert_eq!(panel["datasource"]["uid"], "${datasource}");
        panel["targets"].as_array().unwrap().iter().map(|target| target["expr"].as_str().unwrap())
    });
    let variables = dashboard["templating"]["list"].as_array().unwrap().iter().filter_map(|variable| {
        Some(variable["query"].as_str()?.strip_prefix("label_values(")?.rsplit_once(',')?.0)
    });
    let values = [
        ("$__rate_interval", "5m"),
        ("$__range", "1h"),
        ("$job", "usher"),
        ("$policy", ".*"),
        ("$webhook", ".*usher.*"),
    ];
    let fill =
        |query: &str| values.iter().fold(query.to_owned(), |query, (name, value)| query.replace(name, value));
    targets.chain(variables).map(fill).collect()
}

#[test]
fn every_panel_has_data_and_the_alerts_fire() {
    let Some((program, cluster)) = program("prometheus").and_then(|it| Some((it, ControlPlane::start()?)))
    else {
        return;
    };
    let policies = [NO_ESCALATION, LOOKING_UP, &text_of("examples/everyday/policies.yaml")].join("\n---\n");
    let mut webhook =
        Webhook::start(&policies, &["--reload-interval=50ms", "--max-requests=1", "--max-series=400"]);
    register(&cluster, &webhook);
    let ignore = br#"[{"op": "replace", "path": "/webhooks/0/failurePolicy", "value": "Ignore"}]"#;
    let mutating = format!("{CONFIGURATIONS}/mutatingwebhookconfigurations/usher");
    cluster.client().request("PATCH", &mutating, "application/json-patch+json", ignore).success();
    wait_for_denial(&cluster);
    let prometheus = Prometheus::start(&program, &cluster, &webhook);
    let send = |path: &str, body: &[u8], times: usize| {
        let mut connection = webhook.client().connect().unwrap();
        (0..times).for_each(|_| drop(connection.post(path, body).unwrap()));
    };

    for dashboard in ["overview", "policies", "runtime"] {
        prometheus.wait_for_data(dashboard, || {
            send("/validate", &review("pod-violating"), 50);
            send("/mutate", &review("pod-minimal"), 1);
            send("/validate", &review("configmap-large"), 1);
        });
    }
    // There is no background work without a cluster, so these can only be shown to be valid.
    queries_of("background").iter().for_each(|query| drop(prometheus.query(query)));
    // On a loaded machine a debug build can be slow in earnest.
    let false_alarms =
        || prometheus.firing().into_iter().filter(|alert| alert != "UsherSlow").collect::<Vec<_>>();
    wait_for("calm", || Some(false_alarms()).filter(|alarms| !alarms.is_empty()).map_or(Ok(()), Err));

    let pod = String::from_utf8(review("pod-minimal")).unwrap();
    (0..20)
        .for_each(|number| send("/validate", pod.replace("shop", &format!("team-{number}")).as_bytes(), 1));
    break_files(&webhook);
    prometheus.wait_for_alerts(
        &["UsherMetricsCapped", "UsherReloadFailed", "UsherCertificateExpiring", "UsherShedding"],
        || {
            let mut hog = webhook.client().connect().unwrap();
            hog.send(hog.head("POST", "/validate", "application/json", 1).as_bytes()).unwrap();
            send("/validate", pod.as_bytes(), 2);
        },
    );

    let create = || drop(cluster.post("/api/v1/namespaces/shop/pods?dryRun=All", &object_of("pod-minimal")));
    webhook.process.signal("KILL");
    webhook.process.wait();
    prometheus.wait_for_alerts(&["UsherDown", "UsherCallsFailing", "UsherFailingOpen"], create);
    prometheus.wait_for_data("api-server", create);
    let rules = prometheus.client.get("/api/v1/rules").success()["data"]["groups"][0]["rules"].take();
    rules.as_array().unwrap().iter().for_each(|rule| assert_eq!(rule["health"], "ok", "{rule}"));
}

/// A policy that does not parse, and a certificate that expires the day after tomorrow.
fn break_files(webhook: &Webhook) {
    webhook.files.write("policies/broken.yaml", "{");
    let mut params = rcgen::CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
    let date = jiff::Timestamp::now().to_zoned(jiff::tz::TimeZone::UTC).date() + jiff::Span::new().days(2);
    params.not_after = rcgen::date_time_ymd(date.year().into(), date.month() as u8, date.day() as u8);
    webhook.authority.sign(&params).write(&webhook.files.path("tls"));
}

#[test]
fn every_alert_has_its_section_in_the_runbook() {
    let (alerts, runbook) = (text_of("dashboards/alerts.yaml"), text_of("docs/runbook.md"));
    let names: Vec<_> = alerts.lines().filter_map(|line| line.strip_prefix("  - alert: ")).collect();
    assert_eq!(names, runbook.lines().filter_map(|line| line.strip_prefix("## ")).collect::<Vec<_>>());
    names.iter().for_each(|name| assert_contains(&alerts, &format!("runbook.md#{}\n", name.to_lowercase())));
}
