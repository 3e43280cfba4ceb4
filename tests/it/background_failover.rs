//! Background work across crashes: nothing is lost, and nothing that is done is done again.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::background::{config_map, per_namespace};
use crate::support::{Installation, POLICIES, Usher, wait_for, wait_until};

fn leader(cluster: &Installation) -> Usher {
    let url = format!("--webhook-url=https://127.0.0.1:{}", cluster.webhook_port);
    let flags = ["serve", "--cluster", &url, "--lease-duration=3", "--background-rate=50"];
    Usher::spawn(&mut cluster.command(&flags), cluster.webhook_port)
}

fn kill(mut usher: Usher) {
    usher.process.signal("KILL");
    usher.process.wait();
}

/// `NAMESPACE/NAME` of every generated ConfigMap.
fn generated(cluster: &Installation) -> BTreeSet<String> {
    let list = cluster.get("/api/v1/configmaps?labelSelector=generate.kyverno.io/policy-name").success();
    let name = |it: &Value| ["namespace", "name"].map(|key| it["metadata"][key].as_str().unwrap()).join("/");
    list["items"].as_array().unwrap().iter().map(name).collect()
}

/// Waits until the ledger says that the namespace `done` has been dealt with by the policy `name`.
fn wait_until_recorded(cluster: &Installation, name: &str, done: &Value) {
    let version: u64 = done["metadata"]["resourceVersion"].as_str().unwrap().parse().unwrap();
    wait_until("the ledger has moved on", || {
        let ledger = cluster.get(&config_map("usher", "usher-background")).success();
        let records: Vec<Value> = serde_json::from_str(ledger["data"]["rules"].as_str().unwrap()).unwrap();
        records.iter().any(|it| {
            it["id"]["policy"] == name && it["marks"]["namespaces"]["version"].as_u64() >= Some(version)
        })
    });
}

#[test]
fn each_of_500_namespaces_gets_exactly_its_resources_while_leaders_die() {
    let Some(cluster) = Installation::prepare() else { return };
    cluster.create_namespace("older-than-the-policies");
    cluster.create_config_map("default", "source", &json!({"a": "1"}));
    let mut usher = leader(&cluster);
    usher.wait_until_ready();
    cluster.enforce(&per_namespace("once", json!({"data": {"data": {"a": "1"}}})));
    let source = json!({"namespace": "default", "name": "source"});
    cluster.enforce(&per_namespace("kept", json!({"synchronize": true, "clone": source})));

    // What is not synchronized may be deleted, and no later leader brings it back.
    let opted_out = cluster.create_namespace("opted-out");
    cluster.wait_for_data(&config_map("opted-out", "once"), &json!({"a": "1"}));
    wait_until_recorded(&cluster, "once", &opted_out);
    cluster.delete(&config_map("opted-out", "once")).success();

    let mut expected = BTreeSet::from(["opted-out/kept".to_owned()]);
    let mut create = |number: usize| {
        cluster.create_namespace(&format!("team-{number}"));
        expected.extend(["once", "kept"].map(|name| format!("team-{number}/{name}")));
    };
    // Half of them come while a leader is at work, and half while there is none.
    for first in (0..500).step_by(100) {
        let before = generated(&cluster).len();
        (first..first + 50).for_each(&mut create);
        wait_until("the leader is at work", || generated(&cluster).len() > before);
        kill(usher);
        (first + 50..first + 100).for_each(&mut create);
        usher = leader(&cluster);
    }
    wait_for("all resources", || {
        let missing = expected.difference(&generated(&cluster)).count();
        if missing == 0 { Ok(()) } else { Err(missing) }
    });
    wait_until("the queue is empty", || {
        usher.metric("usher_background_queue_depth", &[("work", "generate")]) == 0.0
    });
    assert_eq!(generated(&cluster), expected);
    let bookkeeping = cluster.get("/api/v1/secrets?labelSelector=usher/bookkeeping").success();
    assert_eq!(bookkeeping["items"], json!([]));
}

#[test]
fn a_new_leader_makes_up_for_what_happened_without_one() {
    let Some(cluster) = Installation::prepare() else { return };
    let mut usher = leader(&cluster);
    usher.wait_until_ready();
    let data = json!({"a": "1"});
    for name in ["kept", "dropped"] {
        cluster.enforce(&per_namespace(name, json!({"synchronize": true, "data": {"data": data}})));
    }
    let password = json!({"data": {"password": "{{ random('[a-z]{20}') }}"}});
    cluster.enforce(&per_namespace("drawn", json!({"synchronize": true, "data": password})));
    for name in ["deleted", "edited", "ended"] {
        cluster.create_namespace(name);
    }
    wait_until("all is generated", || generated(&cluster).len() == 9);
    let drawn = cluster.get(&config_map("edited", "drawn")).success();

    kill(usher);
    cluster.delete(&config_map("deleted", "kept")).success();
    cluster.patch(&config_map("edited", "kept"), &json!({"data": {"extra": "x"}})).success();
    cluster.delete("/api/v1/namespaces/ended").success();
    // Policies cannot be changed while their webhook is down, unless it is switched off.
    cluster.delete("/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/usher-policy-validating-webhook-cfg");
    wait_until("the policy is deleted", || cluster.delete(&format!("{POLICIES}/dropped")).status == 200);

    let usher = leader(&cluster);
    cluster.wait_for_data(&config_map("deleted", "kept"), &data);
    cluster.wait_for_data(&config_map("edited", "kept"), &data);
    let expected = ["deleted/drawn", "deleted/kept", "edited/drawn", "edited/kept"];
    wait_for("the rest to go", || {
        Some(()).filter(|()| generated(&cluster).iter().eq(expected)).ok_or_else(|| generated(&cluster))
    });
    wait_until("the queue is empty", || {
        usher.metric("usher_background_queue_depth", &[("work", "generate")]) == 0.0
    });
    assert_eq!(cluster.get(&config_map("edited", "drawn")).success(), drawn);
}
