//! The whole move on a real node, from a release of Kyverno's own chart, under a stream of Pods.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::stand_in::{StandIn, UPDATE_REQUESTS};
use super::{CONFIGURATIONS, release};
use crate::support::{
    Expect, Node, POLICIES, PodStream, STREAM_POLICIES, StreamPods, assert_contains, items, run, shared,
    wait_for, wait_until,
};

const COUNTER: &str = "/api/v1/namespaces/shop/configmaps/counter";
const HANDED_OVER: &str = "validatingadmissionpolicies/vpol-handed-over";
const TEAMS_VALUES: [&str; 3] = [
    "--set=customLabels.owner=platform",
    "--set=admissionController.replicas=2",
    "--set=admissionController.drainSeconds=1",
];

struct Move<'a> {
    node: &'a Node,
    stream: PodStream,
    /// Those of all policies and generated objects that have been seen.
    uids: BTreeMap<String, Value>,
    tenants: usize,
}

#[test]
fn the_whole_move_is_interrupted_undone_and_finished_without_a_wrong_outcome() {
    let Some(source) = shared("corpus-1.19/kyverno") else { return };
    let Some(node) = Node::start() else { return };
    release::install(&node, &source);
    node.apply(&format!("{}\n---\n{STREAM_POLICIES}", include_str!("cluster.yaml"))).success();
    let (kyverno, stream) = (StandIn::start(&node), PodStream::start_with(&node, pods()));
    let try_pod =
        |labels| node.post("/api/v1/namespaces/stream/pods?dryRun=All", &StreamPods::pod("try", &labels));
    wait_until("Kyverno to enforce", || {
        let good = try_pod(json!({"team": "a", "tier": "b"}));
        good.status == 201 && patches(&good.json()) == [1, 1] && try_pod(json!({"tier": "b"})).status == 400
    });
    stream.enter("Kyverno alone", Expect::Enforced);
    let mut moving = Move { node: &node, stream, uids: BTreeMap::new(), tenants: 0 };
    moving.add_tenant();
    moving.check_objects();

    moving.plan();
    moving.interrupt_and_repeat(&["protect"], 0);
    let shadow = ["shadow", "--chart=deploy/chart", "--"];
    let refusal = run(&mut moving.command(&shadow), "").failure();
    assert_contains(&refusal, "refuses usher's Deployment");
    assert_contains(&refusal, "the policy owner is violated");
    let shadow = [&shadow[..], &TEAMS_VALUES].concat();
    run(&mut moving.command(&shadow), "").success();
    moving.interrupt_and_repeat(&["undo", "--uninstall"], 0);
    let installed = || {
        node.kubectl(&[
            "get",
            "clusterroles,clusterrolebindings,validatingwebhookconfigurations,pods",
            "-A",
            "-o",
            "name",
        ])
    };
    wait_until("usher to be gone", || !installed().success().contains("/usher"));
    moving.interrupt_and_repeat(&shadow, 2);
    let reports = node.kubectl(&["get", "policyreports,clusterpolicyreports", "-A", "-o", "name"]).success();
    assert_eq!((kyverno.foreign_statuses(), reports.as_str()), (0, ""));

    moving.interrupt_and_repeat(&["take-over"], 5);
    moving.check_usher_is_in_force();
    // Once usher lacks a right for this policy it is not ready, and Kyverno would enforce none of its rules.
    let generate =
        json!({"apiVersion": "v1", "kind": "Secret", "name": "a", "namespace": "shop", "data": {}});
    let rule = json!({"name": "greedy", "match": {"any": [{"resources": {"kinds": ["Namespace"], "names": ["none"]}}]}, "generate": generate});
    let edit = |change: Value| {
        node.kubectl(&["patch", "cpol", "stream-team", "--type=json", "-p", &json!([change]).to_string()])
            .success()
    };
    edit(json!({"op": "add", "path": "/spec/rules/-", "value": rule}));
    let status = || node.get(&format!("{POLICIES}/stream-team")).json()["status"].take();
    wait_until("the policy to be unready", || status()["conditions"][0]["status"] == "False");
    moving.interrupt_and_repeat(&["undo"], 3);
    assert_contains(&try_pod(json!({"tier": "b"})).text(), "validate.kyverno.svc-fail");
    let restored = node.kubectl(&[
        "get",
        "clusterrole,deploy",
        "-n",
        "kyverno",
        "-l",
        "app.kubernetes.io/part-of=kyverno",
        "-o",
        "json",
        "--show-managed-fields",
    ]);
    let restored = restored.success();
    assert_eq!(Vec::from_iter(restored.lines().filter(|it| it.contains("usher"))), [""; 0]);

    edit(json!({"op": "remove", "path": "/spec/rules/1"}));
    // From here on Flux seems to manage the release.
    node.kubectl(&["label", "deploy", "--all", "-n", "kyverno", "helm.toolkit.fluxcd.io/name=kyverno"])
        .success();
    for (step, change, interruptions) in
        [("take-over", "spec.suspend", 0), ("finish", "remove Kyverno's HelmRelease", 1)]
    {
        let printed = run(&mut moving.command(&[step]), "");
        assert!(!printed.ok() && printed.stdout.contains(change), "{printed:#?}");
        moving.interrupt_and_repeat(&[step, "--committed"], interruptions);
    }
    moving.check_usher_is_in_force();
    moving.check_kyverno_is_gone();
    assert_eq!(node.get(COUNTER).success()["data"]["patches"], "x");
    node.patch("/api/v1/namespaces/shop/configmaps/trigger", &json!({"data": {"round": "2"}})).success();
    wait_until("usher to mutate the target", || node.get(COUNTER).json()["data"]["patches"] == "xx");
    moving.stream.finish();
}

fn pods() -> StreamPods {
    let mut pods = StreamPods { patches, ..StreamPods::default() };
    pods.good.push(StreamPods::pod("excused", &json!({"excused": "yes"})));
    pods
}

fn patches(pod: &Value) -> Vec<usize> {
    assert!(pod["metadata"].get("selfLink").is_none(), "the mark was stored: {pod}");
    let count = |key| items(&pod["spec"]["tolerations"]).filter(|it| it["key"] == key).count();
    vec![count("stream"), count("stream-cel")]
}

impl Move<'_> {
    fn command(&self, step: &[&str]) -> Command {
        let mut command = self.node.command(env!("CARGO_BIN_EXE_usher"));
        command.args(["migrate", step[0], "--settle=500ms", "--timeout=3m"]);
        if ["plan", "shadow"].contains(&step[0]) {
            command.arg("--dir").arg(self.node.file("plan"));
        }
        command.args(&step[1..]);
        command
    }

    fn plan(&self) {
        let plan = run(&mut self.command(&["plan"]), "").success();
        println!("{plan}");
        assert_contains(&plan, "Blocks the take-over: none");
        assert!(plan.lines().count() <= 30, "{plan}");
        let folder = std::fs::read_dir(self.node.file("plan")).unwrap().map(|it| it.unwrap().path());
        let backup = folder.filter(|it| it.to_str().unwrap().contains("/backup-")).last().unwrap();
        let saved = usher::value::yaml::parse(&std::fs::read_to_string(backup).unwrap()).unwrap();
        // Kyverno's two ConfigMaps are saved, and the one NetworkPolicy is not.
        assert_eq!(saved.len(), self.uids.len() + 2 - 1);
    }

    /// Kills the step after its first line, then after its second, and so on. Then it runs twice to its end.
    fn interrupt_and_repeat(&mut self, step: &[&str], interruptions: usize) {
        self.stream.enter(step[0], Expect::Enforced);
        for lines in 1..=interruptions {
            let mut child = self.command(step).stdout(Stdio::piped()).spawn().unwrap();
            let said = BufReader::new(child.stdout.take().unwrap()).lines().take(lines).count();
            child.kill().unwrap();
            child.wait().unwrap();
            assert_eq!(said, lines, "{step:?} has ended early");
            self.add_tenant();
            self.stream.enter(&format!("{} after {lines} lines", step[0]), Expect::Enforced);
        }
        for _ in 0..2 {
            run(&mut self.command(step), "").success();
        }
        self.add_tenant();
        self.check_objects();
    }

    fn add_tenant(&mut self) {
        self.tenants += 1;
        let metadata = json!({"name": format!("tenant-{}", self.tenants), "labels": {"tenant": "yes"}});
        self.node.post("/api/v1/namespaces", &json!({"metadata": metadata})).success();
    }

    /// Every tenant gets its NetworkPolicy from one engine or the other, and nothing is deleted or made anew.
    fn check_objects(&mut self) {
        wait_for("a NetworkPolicy for every tenant", || {
            let found =
                items(&self.node.get("/apis/networking.k8s.io/v1/networkpolicies").success()["items"])
                    .count();
            if found == self.tenants { Ok(()) } else { Err(format!("{found} of {}", self.tenants)) }
        });
        let mut now = BTreeMap::new();
        let groups = ["kyverno.io/v1", "kyverno.io/v2", "policies.kyverno.io/v1"].map(|group| {
            let served = self.node.get(&format!("/apis/{group}")).success();
            Vec::from_iter(
                items(&served["resources"]).map(|it| format!("{group}/{}", it["name"].as_str().unwrap())),
            )
        });
        let resources = groups
            .into_iter()
            .flatten()
            .filter(|it| !it.ends_with("/status") && !it.ends_with("/updaterequests"));
        for resource in resources.chain(["networking.k8s.io/v1/networkpolicies".to_owned()]) {
            let listed = self.node.get(&format!("/apis/{resource}")).success();
            assert!(items(&listed["items"]).next().is_some(), "there is none of {resource}");
            let identify =
                |it: &Value| (format!("{resource} {} {}", it["namespace"], it["name"]), it["uid"].clone());
            now.extend(items(&listed["items"]).map(|it| identify(&it["metadata"])));
        }
        self.uids.iter().for_each(|(name, uid)| assert_eq!(now.get(name), Some(uid), "{name}"));
        self.uids = now;
    }

    fn check_usher_is_in_force(&self) {
        let node = self.node;
        wait_for("usher doctor to find no fault", || {
            let doctor = run(node.command(env!("CARGO_BIN_EXE_usher")).arg("doctor"), "");
            if doctor.ok() { Ok(()) } else { Err(doctor.stdout) }
        });
        assert_eq!(node.get(&format!("{CONFIGURATIONS}/{HANDED_OVER}")).status, 404);
        wait_until("usher to enforce what the API server did", || {
            let forbidden = node.post(
                "/api/v1/namespaces/shop/configmaps?dryRun=All",
                &json!({"metadata": {"name": "forbidden"}}),
            );
            forbidden.text().contains("admission webhook") && forbidden.text().contains("handed-over")
        });
        for right in ["create rolebindings", "delete services", "get secrets"] {
            let account = ["-n", "shop", "--as=system:serviceaccount:usher:usher"];
            node.kubectl(&[&["auth", "can-i"], &Vec::from_iter(right.split(' '))[..], &account].concat())
                .success();
        }
    }

    fn check_kyverno_is_gone(&self) {
        let node = self.node;
        let kinds =
            "mutatingwebhookconfigurations,validatingwebhookconfigurations,clusterroles,deploy,svc,sa,cm";
        let left = node.kubectl(&["get", kinds, "-n", "kyverno", "-o", "name"]).success();
        assert!(!left.contains("/kyverno"), "{left}");
        wait_until("Kyverno's own CRDs to go", || node.get(UPDATE_REQUESTS).status == 404);
        assert_eq!(node.helm(&["list", "-n", "kyverno", "--short"]).success().trim(), "kyverno-policies");
        // Kyverno's CRDs stay with their schemas, and are in the way of no upgrade.
        assert_contains(&node.kubectl(&["explain", "validatingpolicy.spec"]).success(), "matchConstraints");
        node.helm(&["upgrade", "usher", "deploy/chart", "-n", "usher", "--reuse-values"]).success();
    }
}
