//! The programs that make a control plane a cluster with a node, and their settings.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::json;

use super::{NODE_ADDRESS, PAUSE_IMAGE, SERVICES};
use crate::support::ControlPlane;

const PODS: &str = "10.244.0.0/24";
const KUBECONFIG: &str = "--kubeconfig=admin.kubeconfig";

/// Where Debian puts them.
pub const NETWORK_PLUGINS: &str = "/usr/lib/cni";

pub fn start_containerd(plane: &mut ControlPlane) {
    let addresses = json!({"type": "host-local", "subnet": PODS, "routes": [{"dst": SERVICES}]});
    let bridge = json!({"type": "bridge", "bridge": "pods", "isGateway": true, "hairpinMode": true, "ipam": addresses});
    let network = json!({"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge]});
    fs::create_dir("/run/networks").unwrap();
    fs::write("/run/networks/pods.conflist", network.to_string()).unwrap();

    // The cgroups are read-only, which runc accepts only as a rootless runtime.
    fs::write("/run/rootless-runc", "#!/bin/sh\nexec runc --rootless=true \"$@\"\n").unwrap();
    fs::set_permissions("/run/rootless-runc", fs::Permissions::from_mode(0o755)).unwrap();
    let settings = format!(
        r#"version = 2
        disabled_plugins = ["io.containerd.internal.v1.opt"]
        [plugins."io.containerd.grpc.v1.cri"]
        sandbox_image = "{PAUSE_IMAGE}"
        disable_cgroup = true
        disable_apparmor = true
        restrict_oom_score_adj = true
        cni.bin_dir = "{NETWORK_PLUGINS}"
        cni.conf_dir = "/run/networks"
        [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
        runtime_type = "io.containerd.runc.v2"
        options.BinaryName = "/run/rootless-runc""#
    );
    fs::write(plane.file("containerd.toml"), settings).unwrap();
    let mut containerd = Command::new("containerd");
    // It has no way out, and must not look for one.
    containerd.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    plane.spawn("containerd", containerd.arg("--config=containerd.toml"));
}

pub fn start_kubelet(plane: &mut ControlPlane) {
    let settings = json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
        // For `kubectl logs`.
        "authentication": {"anonymous": {"enabled": true}, "webhook": {"enabled": false}},
        "authorization": {"mode": "AlwaysAllow"},
        // It does not manage the machine's memory, disk or cgroups.
        "cgroupsPerQOS": false,
        "enforceNodeAllocatable": [],
        "evictionHard": {"memory.available": "1Mi"},
        "failSwapOn": false,
        "imageGCHighThresholdPercent": 100,
        "oomScoreAdj": 0,
        "resolvConf": "",
        "volumePluginDir": "/run/volume-plugins",
    });
    fs::write(plane.file("kubelet.json"), settings.to_string()).unwrap();
    let flags = [KUBECONFIG, "--config=kubelet.json", "--node-ip", NODE_ADDRESS];
    plane.spawn("kubelet", Command::new("kubelet").args(flags));
}

pub fn start_scheduler(plane: &mut ControlPlane) {
    let flags = [KUBECONFIG, "--secure-port=0", "--leader-elect=false"];
    plane.spawn("kube-scheduler", Command::new("kube-scheduler").args(flags));
}

pub fn start_proxy(plane: &mut ControlPlane) {
    let mut proxy = Command::new("kube-proxy");
    proxy
        .args([KUBECONFIG, "--cluster-cidr", PODS, "--oom-score-adj=0"])
        // In Kubernetes 1.29, the mode `nftables` is not ready yet.
        .args([
            "--proxy-mode=iptables",
            "--iptables-localhost-nodeports=false",
            "--iptables-min-sync-period=0",
        ])
        // With zeros it leaves the kernel's connection tracking as it is.
        .args(
            ["max-per-core", "tcp-timeout-established", "tcp-timeout-close-wait"]
                .map(|it| format!("--conntrack-{it}=0")),
        );
    plane.spawn("kube-proxy", &mut proxy);
}
