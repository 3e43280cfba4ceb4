//! A new installation whose Service does not reach it yet.

use serde_json::json;

use crate::support::{Installation, POLICIES, Relay, Usher, is_denial, require_label, wait_until};

const CONFIGURATIONS: &str = "/apis/admissionregistration.k8s.io/v1";

#[test]
fn no_webhook_fails_closed_before_the_api_server_reaches_usher() {
    let Some(cluster) = Installation::prepare() else { return };
    cluster.post(POLICIES, &require_label("team", "Pod")).success();
    let service = Relay::to(cluster.webhook_port);
    service.cut();
    let url = format!("--webhook-url=https://127.0.0.1:{}", service.port);
    let mut usher = Usher::spawn(&mut cluster.command(&["serve", "--cluster", &url]), cluster.webhook_port);
    usher.wait_until_ready();

    // The webhook for usher's own probe is there, and cannot be called.
    let probe = json!({"metadata": {"name": "probe", "labels": {"usher/probe": "usher"}}});
    let leases = "/apis/coordination.k8s.io/v1/namespaces/usher/leases?dryRun=All";
    wait_until("the probe's webhook", || {
        cluster.post(leases, &probe).text().contains("failed calling webhook")
    });
    let good_pod = || cluster.try_pod("default", &json!({"team": "a"})).success();
    good_pod();
    assert_eq!(
        cluster.get(&format!("{CONFIGURATIONS}/validatingwebhookconfigurations")).success()["items"],
        json!([])
    );
    assert!(cluster.get(&format!("{POLICIES}/team")).success()["status"].is_null());

    service.mend();
    wait_until("the policy to be enforced", || {
        good_pod();
        is_denial(&cluster.try_pod("default", &json!({})))
    });
    good_pod();

    // From now on an usher that cannot be reached keeps its webhooks.
    service.cut();
    let path =
        format!("{CONFIGURATIONS}/validatingwebhookconfigurations/usher-resource-validating-webhook-cfg");
    cluster.delete(&path).success();
    wait_until("the configuration to be back", || cluster.get(&path).status == 200);
}
