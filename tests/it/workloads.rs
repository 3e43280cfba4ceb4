//! Workloads that are older than a policy go through their lives under the real controller manager.
//!
//! `WORKLOAD_POLICIES` may name a file of further cluster-wide policies, with any objects that they need.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use usher::value::yaml;

use crate::images::registry::Registry;
use crate::support::{ControlPlaneOptions, Installation, cel_addition, cel_policy, cluster_policy, wait_for};

/// Each has a namespace of its name, with workloads of every kind in it.
const MUTATING: [&str; 3] = ["classic-mutation", "cel-mutation", "relabelling"];
const PINNING: &str = "digests";
const CLASSIC_ENFORCE: &str = "classic-enforce";
/// Unlike a ClusterPolicy, a ValidatingPolicy lets no update keep a violation.
const CEL_ENFORCE: &str = "cel-enforce";

/// The workloads whose templates can change. Each is named after its kind.
const ROLLING: [&str; 3] = ["deployment", "statefulset", "daemonset"];

/// How long nothing may change before a state counts as settled. A loop makes dozens of objects in this time.
const QUIET: Duration = Duration::from_secs(1);

/// The Pods of the Deployment, StatefulSet, DaemonSet, Job and CronJob, then the ReplicaSets and the Jobs.
type Counts = ([usize; 5], usize, usize);

struct World {
    cluster: Installation,
    namespaces: Vec<&'static str>,
    repository: String,
}

fn is_enforcing(namespace: &str) -> bool {
    [CLASSIC_ENFORCE, CEL_ENFORCE].contains(&namespace)
}

fn policies() -> Vec<Value> {
    let classic = |name: &str, rule| {
        let mut policy = cluster_policy(name, "Pod", rule);
        policy["spec"]["rules"][0]["match"]["any"][0]["resources"]["namespaces"] = json!([name]);
        policy
    };
    let cel = |kind, name: &str, mut spec: Value| {
        spec["matchConditions"] =
            json!([{"name": "here", "expression": format!("request.namespace == '{name}'")}]);
        cel_policy(kind, name, "pods", spec)
    };
    let merging = |patch| json!({"mutate": {"patchStrategicMerge": patch}});
    let approved = json!([{"expression": "object.spec.containers.all(it, it.workingDir == '/approved')"}]);
    vec![
        // A patch of the Pods' metadata everywhere must not turn a controller's upkeep into a change that is denied.
        cluster_policy("annotating", "Pod", merging(json!({"metadata": {"annotations": {"seen": "yes"}}}))),
        classic(MUTATING[0], merging(json!({"spec": {"schedulerName": "mutated"}}))),
        cel(
            "MutatingPolicy",
            MUTATING[1],
            json!({"mutations": cel_addition("/spec/schedulerName", "'mutated'")}),
        ),
        classic(MUTATING[2], merging(json!({"metadata": {"labels": {"app": "mutated", "tier": "mutated"}}}))),
        classic(PINNING, json!({"verifyImages": [{"imageReferences": ["127.0.0.1:*"], "required": false}]})),
        classic(
            CLASSIC_ENFORCE,
            json!({"validate": {"pattern": {"spec": {"containers": [{"workingDir": "/approved"}]}}}}),
        ),
        cel("ValidatingPolicy", CEL_ENFORCE, json!({"validationActions": ["Deny"], "validations": approved})),
    ]
}

/// Whether the policy of its namespace has had its way with `pod`.
fn obeys(pod: &Value) -> bool {
    let container = &pod["spec"]["containers"][0];
    match pod["metadata"]["namespace"].as_str().unwrap() {
        "relabelling" => pod["metadata"]["labels"]["tier"] == "mutated",
        PINNING => container["image"].as_str().unwrap().contains("@sha256:"),
        CLASSIC_ENFORCE | CEL_ENFORCE => container["workingDir"] == "/approved",
        _ => pod["spec"]["schedulerName"] == "mutated",
    }
}

#[test]
fn workloads_that_are_older_than_a_policy_settle() {
    let options = ControlPlaneOptions { controllers: true, ..ControlPlaneOptions::default() };
    let Some(cluster) = Installation::prepare_with(&options) else { return };
    let further = std::env::var_os("WORKLOAD_POLICIES").map(|path| std::fs::read_to_string(path).unwrap());
    // Further policies could move an image to a registry that is not the test's.
    let registry = further.is_none().then(Registry::start).flatten();
    let repository = registry.as_ref().map_or("app".into(), |registry| {
        ["old", "new"].iter().for_each(|tag| drop(registry.push_image("app", tag, tag)));
        registry.name("app")
    });
    let namespaces =
        MUTATING.into_iter().chain([CLASSIC_ENFORCE, CEL_ENFORCE]).chain(registry.as_ref().map(|_| PINNING));
    let world = World { cluster, namespaces: namespaces.collect(), repository };
    world.create_workloads();

    let _usher = world.cluster.serve(&["--allow-egress=127.0.0.1"]);
    world.cluster.install_all(&policies());
    if let Some(text) = further {
        let documents = text.split("\n---\n").map(|document| yaml::parse_one(document).unwrap());
        let (policies, others): (Vec<_>, Vec<_>) =
            documents.partition(|it| it["kind"].as_str().unwrap().ends_with("Policy"));
        others.iter().for_each(|object| drop(world.cluster.apply(&object.to_string()).success()));
        world.cluster.install_all(&policies);
    }
    world.scale_up();
    world.scale_down();
    world.restart();
    world.fix();
    world.undo();
    world.refuse_a_persons_replica_set();
}

fn path(namespace: &str, kind: &str) -> String {
    let group = if kind.ends_with("job") { "batch" } else { "apps" };
    format!("/apis/{group}/v1/namespaces/{namespace}/{kind}s")
}

fn own_path(namespace: &str, kind: &str) -> String {
    format!("{}/{kind}", path(namespace, kind))
}

impl World {
    fn template(&self, kind: &str, is_fixed: bool) -> Value {
        let (tag, folder) = if is_fixed { ("new", "/approved") } else { ("old", "/") };
        let container =
            json!({"name": "app", "image": format!("{}:{tag}", self.repository), "workingDir": folder});
        let restart = if kind.ends_with("job") { "Never" } else { "Always" };
        // The nodes have no kubelet, so they are tainted as not ready.
        let tolerations = ["not-ready", "unreachable"]
            .map(|it| json!({"key": format!("node.kubernetes.io/{it}"), "operator": "Exists"}));
        let volumes = json!([{"name": "scratch", "emptyDir": {}}]);
        let spec = json!({"containers": [container], "restartPolicy": restart, "tolerations": tolerations, "volumes": volumes});
        json!({"metadata": {"labels": {"app": kind, "tier": "plain"}}, "spec": spec})
    }

    fn workload(&self, kind: &str, is_fixed: bool) -> Value {
        let template = self.template(kind, is_fixed);
        let spec = match kind {
            "job" => json!({"parallelism": 2, "template": template}),
            "cronjob" => json!({"schedule": "0 0 1 7 *", "jobTemplate": {"spec": {"template": template}}}),
            "daemonset" => json!({"selector": {"matchLabels": {"app": kind}}, "template": template}),
            _ => json!({"replicas": 2, "selector": {"matchLabels": {"app": kind}}, "template": template}),
        };
        json!({"metadata": {"name": kind}, "spec": spec})
    }

    fn add_node(&self, name: &str) {
        let labels = self.cluster.get("/api/v1/nodes/first").json()["metadata"]["labels"].take();
        self.cluster.post("/api/v1/nodes", &json!({"metadata": {"name": name, "labels": labels}})).success();
    }

    fn create_workloads(&self) {
        self.add_node("first");
        for namespace in &self.namespaces {
            self.cluster.create_namespace(namespace);
            for kind in ROLLING.into_iter().chain(["job", "cronjob"]) {
                self.cluster.post(&path(namespace, kind), &self.workload(kind, false)).success();
            }
        }
        self.settle("creation", |_| ([2, 2, 1, 2, 0], 1, 1));
    }

    /// Makes a CronJob believe that it has missed a run.
    fn run_cron_job(&self, namespace: &str) {
        let missed = json!({"status": {"lastScheduleTime": "2020-01-01T00:00:00Z"}});
        self.cluster.patch(&format!("{}/status", own_path(namespace, "cronjob")), &missed).success();
    }

    /// Patches a workload, which must work unless a policy `denies` it.
    #[track_caller]
    fn patch(&self, namespace: &str, kind: &str, patch: &Value, denies: bool) {
        let response = self.cluster.patch(&own_path(namespace, kind), patch);
        let is_as_expected =
            if denies { response.text().contains("denied the request") } else { response.status == 200 };
        assert!(is_as_expected, "{namespace}/{kind}: {response:?}");
    }

    fn scale_up(&self) {
        self.add_node("second");
        for &namespace in &self.namespaces {
            for kind in ["deployment", "statefulset"] {
                let scale = format!("{}/scale", own_path(namespace, kind));
                self.cluster.patch(&scale, &json!({"spec": {"replicas": 3}})).success();
            }
            self.patch(namespace, "job", &json!({"spec": {"parallelism": 3}}), namespace == CEL_ENFORCE);
            self.run_cron_job(namespace);
        }
        self.settle("scaling up", |it| {
            if is_enforcing(it) { ([2, 2, 1, 2, 0], 1, 1) } else { ([3, 3, 2, 3, 1], 1, 2) }
        });
    }

    fn scale_down(&self) {
        // In older versions, the DaemonSet controller would not notice that a node was deleted.
        let retired = json!({"spec": {"taints": [{"key": "retired", "effect": "NoExecute"}]}});
        self.cluster.patch("/api/v1/nodes/second", &retired).success();
        for namespace in &self.namespaces {
            for (kind, field) in
                [("deployment", "replicas"), ("statefulset", "replicas"), ("job", "parallelism")]
            {
                self.patch(namespace, kind, &json!({"spec": {field: 1}}), false);
            }
        }
        self.settle(
            "scaling down",
            |it| if is_enforcing(it) { ([1, 1, 1, 1, 0], 1, 1) } else { ([1; 5], 1, 2) },
        );
    }

    fn restart(&self) {
        let metadata = json!({"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": "now"}}});
        for &namespace in &self.namespaces {
            for kind in ROLLING {
                self.patch(
                    namespace,
                    kind,
                    &json!({"spec": {"template": metadata}}),
                    namespace == CEL_ENFORCE,
                );
            }
            self.patch(namespace, "job", &metadata, namespace == CEL_ENFORCE);
        }
        self.settle("a restart", |namespace| match namespace {
            CEL_ENFORCE => ([1, 1, 1, 1, 0], 1, 1),
            // The restart is admitted with a warning, and its Pods are refused.
            CLASSIC_ENFORCE => ([1, 0, 0, 1, 0], 2, 1),
            _ => ([1; 5], 2, 2),
        });
    }

    /// A Job's template cannot change, so the Jobs are replaced.
    fn fix(&self) {
        for namespace in &self.namespaces {
            self.cluster
                .delete(&format!("{}?propagationPolicy=Background", path(namespace, "job")))
                .success();
            self.cluster.post(&path(namespace, "job"), &self.workload("job", true)).success();
            for kind in ROLLING.into_iter().chain(["cronjob"]) {
                self.patch(namespace, kind, &self.workload(kind, true), false);
            }
            self.run_cron_job(namespace);
        }
        self.settle_obediently("a fixing rollout", |it| {
            ([2, 2, 1, 2, 1], if it == CEL_ENFORCE { 2 } else { 3 }, 2)
        });
    }

    fn undo(&self) {
        for namespace in &self.namespaces {
            let workloads = ROLLING.map(|kind| format!("{kind}/{kind}"));
            let mut arguments = vec!["rollout", "undo", "--to-revision=1", "--namespace", namespace];
            arguments.extend(workloads.iter().map(String::as_str));
            let undone = self.cluster.kubectl(&arguments);
            let denials = undone.stderr.matches("denied the request").count();
            assert_eq!(
                (undone.ok(), denials),
                if is_enforcing(namespace) { (false, 3) } else { (true, 0) },
                "{}",
                undone.stderr
            );
        }
        self.settle_obediently("an undo", |namespace| match namespace {
            CEL_ENFORCE => ([2, 2, 1, 2, 1], 2, 2),
            CLASSIC_ENFORCE => ([2, 2, 1, 2, 1], 3, 2),
            _ => ([2, 2, 1, 2, 1], 4, 2),
        });
    }

    fn refuse_a_persons_replica_set(&self) {
        for namespace in [CLASSIC_ENFORCE, CEL_ENFORCE] {
            let mut bad = self.workload("replicaset", false);
            let refused = self.cluster.post(&path(namespace, "replicaset"), &bad);
            assert!(refused.text().contains("denied the request"), "{refused:?}");

            let uid =
                self.cluster.get(&own_path(namespace, "deployment")).success()["metadata"]["uid"].take();
            bad["metadata"]["ownerReferences"] = json!([{"apiVersion": "apps/v1", "kind": "Deployment", "name": "deployment", "uid": uid, "controller": true}]);
            self.cluster.post(&path(namespace, "replicaset"), &bad).success();
            wait_for("the refusal of its Pods", || {
                let status = self.cluster.get(&own_path(namespace, "replicaset")).success()["status"].take();
                if status["conditions"].to_string().contains("denied the request") {
                    Ok(())
                } else {
                    Err(status)
                }
            });
        }
        assert!(self.cluster.list("/api/v1/pods").iter().all(obeys));
    }

    /// The Pods, after doing a kubelet's part for those that are new.
    fn run_pods(&self) -> Vec<Value> {
        let pods = self.cluster.list("/api/v1/pods");
        let running =
            json!({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}});
        for pod in pods.iter().filter(|pod| pod["status"]["phase"] == "Pending") {
            let [namespace, name] = ["namespace", "name"].map(|key| pod["metadata"][key].as_str().unwrap());
            // A controller may have deleted it since.
            self.cluster.patch(&format!("/api/v1/namespaces/{namespace}/pods/{name}/status"), &running);
        }
        pods
    }

    fn settle_obediently(&self, step: &str, expected: impl Fn(&str) -> Counts) {
        self.settle(step, expected);
        let pods = self.cluster.list("/api/v1/pods");
        assert_eq!(pods.iter().find(|pod| !obeys(pod)), None, "after {step}");
    }

    /// Waits until each namespace has the `expected` objects, and the same ones for a while.
    fn settle(&self, step: &str, expected: impl Fn(&str) -> Counts) {
        let (mut last, mut since) = (Vec::new(), Instant::now());
        wait_for(&format!("the end of {step}"), || {
            let (pods, sets, jobs) = (
                self.run_pods(),
                self.cluster.list("/apis/apps/v1/replicasets"),
                self.cluster.list("/apis/batch/v1/jobs"),
            );
            assert!(sets.len() < 50 && pods.len() < 200, "{step} started a loop");
            let all = pods.iter().chain(&sets).chain(&jobs);
            let versions: Vec<_> =
                all.map(|it| (it["metadata"]["uid"].clone(), it["metadata"]["generation"].clone())).collect();
            if versions != last {
                (last, since) = (versions, Instant::now());
            }
            let count = |objects: &[Value], namespace: &str, prefix: &str| {
                let named =
                    objects.iter().map(|it| &it["metadata"]).filter(|it| it["namespace"] == namespace);
                named.filter(|it| it["name"].as_str().unwrap().starts_with(prefix)).count()
            };
            let counts = |it| -> Counts {
                let kinds = ["deployment", "statefulset", "daemonset", "job", "cronjob"];
                (kinds.map(|kind| count(&pods, it, kind)), count(&sets, it, ""), count(&jobs, it, ""))
            };
            let found = self.namespaces.iter().map(|&namespace| (namespace, counts(namespace)));
            let wrong: BTreeMap<_, _> =
                found.filter(|(namespace, counts)| *counts != expected(namespace)).collect();
            if wrong.is_empty() && since.elapsed() > QUIET && self.are_observed() {
                Ok(())
            } else {
                Err(wrong)
            }
        });
    }

    /// Whether the controllers have seen the latest change of each workload.
    fn are_observed(&self) -> bool {
        let mut all = ROLLING.iter().flat_map(|kind| self.cluster.list(&format!("/apis/apps/v1/{kind}s")));
        all.all(|it| it["status"]["observedGeneration"] == it["metadata"]["generation"])
    }
}
