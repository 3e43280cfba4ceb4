//! A whole cluster of one node: the control plane, a scheduler, containerd, a kubelet and kube-proxy.
//!
//! It has no DNS, and enforces neither resource limits nor NetworkPolicies.

mod daemons;
mod images;
mod sandbox;

use std::ffi::OsStr;
use std::ops::Deref;
use std::process::Command;

use serde_json::Value;

use self::images::ctr;
use super::{
    ControlPlane, ControlPlaneOptions, Finished, items, program, repository, run, wait_for, wait_until,
};

/// Where Pods and the API server reach a server that the test itself runs.
pub const NODE_ADDRESS: &str = "10.244.0.1";
const SERVICES: &str = "10.96.0.0/16";
const PAUSE_IMAGE: &str = "registry.invalid/pause:1";

const PROGRAMS: &str = "etcd kube-apiserver kube-controller-manager kube-scheduler kubelet kube-proxy kubectl helm \
                        containerd ctr runc catatonit iptables python3 dpkg-query";

pub struct Node(ControlPlane);

impl Deref for Node {
    type Target = ControlPlane;

    fn deref(&self) -> &ControlPlane {
        &self.0
    }
}

impl Node {
    /// Runs the calling test again in namespaces of its own, and gives that copy the node, with usher's image on it.
    /// `None` means that the copy has passed, or that the test is skipped.
    pub fn start() -> Option<Self> {
        Self::start_with(&[])
    }

    pub fn start_with(apiserver_flags: &[&str]) -> Option<Self> {
        let bridge = format!("{}/bridge", daemons::NETWORK_PLUGINS);
        let mut needed = PROGRAMS.split(' ').chain([bridge.as_str()]);
        if !needed.all(|name| program(name).is_some()) || !sandbox::enter() {
            return None;
        }
        let options = ControlPlaneOptions { controllers: true, apiserver_flags };
        let mut node = Self(ControlPlane::start_at(&options, Some(NODE_ADDRESS))?);
        daemons::start_containerd(&mut node.0);
        daemons::start_scheduler(&mut node.0);
        node.wait_while_running("containerd", |_| run(ctr().arg("version"), "").ok());
        node.load_idle(PAUSE_IMAGE);
        daemons::start_kubelet(&mut node.0);
        daemons::start_proxy(&mut node.0);
        node.load_usher();
        node.wait_while_running("the node", |plane| {
            let node = plane.get("/api/v1/nodes/node");
            node.status == 200 && node.json()["spec"]["taints"].is_null()
        });
        Some(node)
    }

    fn wait_while_running(&mut self, what: &str, condition: impl Fn(&ControlPlane) -> bool) {
        wait_until(what, || {
            self.0.assert_running();
            condition(&self.0)
        });
    }

    /// A command that runs in the repository's root, as this cluster's administrator.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(repository("")).env("KUBECONFIG", self.kubeconfig());
        command.env("KUBECACHEDIR", self.file("kubectl-cache"));
        command
    }

    pub fn helm(&self, arguments: &[&str]) -> Finished {
        run(self.command("helm").args(arguments), "")
    }

    pub fn pods(&self, namespace: &str) -> Vec<Value> {
        items(&self.get(&format!("/api/v1/namespaces/{namespace}/pods")).success()["items"])
            .cloned()
            .collect()
    }

    /// Waits until the namespace has `count` Pods, all of them ready and none on its way out.
    #[track_caller]
    pub fn wait_for_pods(&self, namespace: &str, count: usize) -> Vec<Value> {
        let is_ready = |pod: &&Value| {
            let mut conditions = items(&pod["status"]["conditions"]);
            pod["metadata"]["deletionTimestamp"].is_null()
                && conditions.any(|condition| condition["type"] == "Ready" && condition["status"] == "True")
        };
        wait_for("the Pods", || {
            let pods = self.pods(namespace);
            match (pods.len(), pods.iter().filter(is_ready).count()) {
                counts if counts == (count, count) => Ok(pods),
                (all, ready) => Err(format!("{ready} of {all} are ready")),
            }
        })
    }

    /// Ends a Pod's first container with SIGKILL, as a crash would. The kubelet starts it again.
    pub fn crash(&self, pod: &Value) {
        run(ctr().args(["tasks", "kill", "--signal=KILL", container_id(pod)]), "").success();
    }

    /// Waits until a Pod's first container has ended. One that was deleted by force outlives its Pod.
    pub fn wait_until_ended(&self, pod: &Value) {
        wait_until("the container to end", || {
            !run(ctr().args(["tasks", "list", "--quiet"]), "").success().contains(container_id(pod))
        });
    }
}

fn container_id(pod: &Value) -> &str {
    pod["status"]["containerStatuses"][0]["containerID"].as_str().unwrap().trim_start_matches("containerd://")
}

/// Shows what the Pods did if the test is failing.
impl Drop for Node {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let script = "kubectl get pods -A
                kubectl events -A --types=Warning | grep -v -e ClusterDNS -e PolicyViolation | tail -n 15
                tail -n 15 /var/log/containers/* | cut -c -400";
            eprintln!("{}", run(self.command("sh").args(["-c", script]), "").stdout);
        }
    }
}
