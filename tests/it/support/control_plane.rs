//! A real control plane on loopback: etcd, kube-apiserver and, on request, kube-controller-manager.
//! `Node` adds a node to it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Condvar, Mutex};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Authority, Client, Daemon, Finished, Response, free_port, program, run, skip, wait_for};

pub const ADMIN_TOKEN: &str = "admin-of-a-test-cluster";

#[derive(Default)]
pub struct ControlPlaneOptions<'a> {
    /// Run kube-controller-manager, without which nothing collects garbage, aggregates roles or finishes
    /// deleting a namespace.
    pub controllers: bool,
    pub apiserver_flags: &'a [&'a str],
}

/// Everything is stopped and deleted when this is dropped.
pub struct ControlPlane {
    daemons: Vec<Daemon>,
    kubectl: PathBuf,
    port: u16,
    folder: TempDir,
    _slot: Slot,
}

impl ControlPlane {
    /// Starts etcd and kube-apiserver. `None` means that they are not installed and the test is skipped.
    pub fn start() -> Option<Self> {
        Self::start_with(&ControlPlaneOptions::default())
    }

    pub fn start_with(options: &ControlPlaneOptions) -> Option<Self> {
        Self::start_at(options, None)
    }

    /// `node_address` is where Pods reach the API server. It then listens on every address, so the caller must be in
    /// a network namespace of its own.
    pub(super) fn start_at(options: &ControlPlaneOptions, node_address: Option<&str>) -> Option<Self> {
        let (etcd, apiserver, kubectl) = (program("etcd")?, program("kube-apiserver")?, program("kubectl")?);
        let controllers = if options.controllers { Some(program("kube-controller-manager")?) } else { None };
        let _slot = Slot::take();
        let folder = tempfile::Builder::new().prefix("usher-cluster").tempdir().unwrap();
        let mut cluster = Self { daemons: Vec::new(), kubectl, port: free_port(), folder, _slot };
        let storage = cluster.start_etcd(&etcd);
        let mut apiserver = Command::new(apiserver);
        match node_address {
            Some(address) => cluster.serve_pods(&mut apiserver, address),
            None => Self::serve_loopback(&mut apiserver),
        }
        cluster.start_apiserver(apiserver, &storage, options.apiserver_flags);
        cluster.kubeconfig_for("admin", ADMIN_TOKEN);
        cluster.wait_until_ready();
        if let Some(controllers) = controllers {
            cluster.start_controllers(&controllers);
        }
        Some(cluster)
    }

    fn start_etcd(&mut self, etcd: &Path) -> String {
        let [clients, peers] = [free_port(), free_port()].map(|port| format!("http://127.0.0.1:{port}"));
        let mut command = Command::new(etcd);
        command
            .args(["--data-dir=etcd", "--unsafe-no-fsync"])
            .args(["--listen-client-urls", &clients, "--advertise-client-urls", &clients])
            .args(["--listen-peer-urls", &peers, "--initial-advertise-peer-urls", &peers])
            .arg(format!("--initial-cluster=default={peers}"));
        self.spawn("etcd", &mut command);
        clients
    }

    fn serve_loopback(apiserver: &mut Command) {
        apiserver
            .args(["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1"])
            .arg("--endpoint-reconciler-type=none")
            // So that a Pod can be created before its namespace has a default account.
            .arg("--disable-admission-plugins=ServiceAccount");
    }

    fn serve_pods(&self, apiserver: &mut Command, address: &str) {
        apiserver.args(["--advertise-address", address, "--kubelet-preferred-address-types=InternalIP"]);
        // The certificate that it would make for itself lacks 127.0.0.1.
        let names = ["127.0.0.1", "10.96.0.1", address].map(String::from);
        let authority = Authority::generate();
        let identity = authority.sign(&rcgen::CertificateParams::new(names).unwrap());
        std::fs::create_dir(self.file("certs")).unwrap();
        std::fs::write(self.file("certs/apiserver.crt"), identity.certificate + &authority.pem()).unwrap();
        std::fs::write(self.file("certs/apiserver.key"), identity.key).unwrap();
    }

    fn start_apiserver(&mut self, mut command: Command, storage: &str, flags: &[&str]) {
        let key = rcgen::KeyPair::generate().unwrap();
        std::fs::write(self.file("sa.key"), key.serialize_pem()).unwrap();
        std::fs::write(self.file("sa.pub"), key.public_key_pem()).unwrap();
        let admin = format!("{ADMIN_TOKEN},kubernetes-admin,1,\"system:masters,kubeadm:cluster-admins\"\n");
        std::fs::write(self.file("tokens.csv"), admin).unwrap();
        command
            .args(["--etcd-servers", storage, "--secure-port", &self.port.to_string()])
            .args(["--cert-dir=certs", "--service-cluster-ip-range=10.96.0.0/16"])
            .args(["--token-auth-file=tokens.csv", "--authorization-mode=RBAC", "--allow-privileged"])
            .arg("--service-account-issuer=https://kubernetes.default.svc")
            .args(["--service-account-key-file=sa.pub", "--service-account-signing-key-file=sa.key"])
            .args(flags);
        self.spawn("kube-apiserver", &mut command);
    }

    fn start_controllers(&mut self, controllers: &Path) {
        let mut command = Command::new(controllers);
        command
            .args(["--kubeconfig=admin.kubeconfig", "--secure-port=0", "--leader-elect=false"])
            .args(["--use-service-account-credentials", "--kube-api-qps=200", "--kube-api-burst=400"])
            .args(["--service-account-private-key-file=sa.key", "--root-ca-file=certs/apiserver.crt"])
            .arg("--flex-volume-plugin-dir=flex");
        self.spawn("kube-controller-manager", &mut command);
    }

    /// Runs a program in the cluster's folder for as long as the cluster exists.
    pub(super) fn spawn(&mut self, name: &str, command: &mut Command) {
        let log = self.file(&format!("{name}.log"));
        self.daemons.push(Daemon::spawn(command.current_dir(self.folder.path()), &log));
    }

    pub(super) fn assert_running(&mut self) {
        self.daemons.iter_mut().for_each(Daemon::assert_running);
    }

    fn wait_until_ready(&mut self) {
        for path in ["/readyz", "/api/v1/namespaces/default"] {
            wait_for("kube-apiserver", || {
                self.assert_running();
                match self.client().try_get(path) {
                    Ok(response) if response.status == 200 => Ok(()),
                    other => Err(other),
                }
            });
        }
    }

    /// A path in the cluster's temporary folder.
    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// The administrator's kubeconfig.
    pub fn kubeconfig(&self) -> PathBuf {
        self.file("admin.kubeconfig")
    }

    /// Writes a kubeconfig for another bearer token, such as one from `kubectl create token`.
    pub fn kubeconfig_for(&self, user: &str, token: &str) -> PathBuf {
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "local",
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": user}}],
            "users": [{"name": user, "user": {"token": token.trim()}}],
            "clusters": [{"name": "local", "cluster": {
                "server": format!("https://127.0.0.1:{}", self.port),
                "certificate-authority": self.file("certs/apiserver.crt"),
            }}],
        });
        let path = self.file(&format!("{user}.kubeconfig"));
        std::fs::write(&path, config.to_string()).unwrap();
        path
    }

    /// A client with the administrator's rights.
    pub fn client(&self) -> Client {
        let authority = std::fs::read_to_string(self.file("certs/apiserver.crt")).unwrap_or_default();
        Client::https(self.port, &authority).with_token(ADMIN_TOKEN)
    }

    pub fn get(&self, path: &str) -> Response {
        self.client().get(path)
    }

    pub fn post(&self, path: &str, object: &Value) -> Response {
        self.client().post(path, object.to_string())
    }

    pub fn put(&self, path: &str, object: &Value) -> Response {
        self.client().request("PUT", path, "application/json", object.to_string().as_bytes())
    }

    /// Applies a JSON merge patch.
    pub fn patch(&self, path: &str, patch: &Value) -> Response {
        self.client().request("PATCH", path, "application/merge-patch+json", patch.to_string().as_bytes())
    }

    pub fn delete(&self, path: &str) -> Response {
        self.client().request("DELETE", path, "application/json", b"")
    }

    /// Says that the test is skipped if they are not served, as before Kubernetes 1.30.
    pub fn has_admission_policies(&self) -> bool {
        let is_served =
            self.get("/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies").status == 200;
        if !is_served {
            skip("this Kubernetes has no ValidatingAdmissionPolicies");
        }
        is_served
    }

    /// How often the API server has called any admission webhook.
    pub fn webhook_calls(&self) -> u64 {
        let metrics = self.get("/metrics").text();
        let series =
            metrics.lines().filter(|it| it.starts_with("apiserver_admission_webhook_request_total{"));
        series.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum::<f64>() as u64
    }

    pub fn kubectl(&self, args: &[&str]) -> Finished {
        self.kubectl_with_input(args, "")
    }

    pub fn kubectl_with_input(&self, args: &[&str], input: &str) -> Finished {
        let mut kubectl = Command::new(&self.kubectl);
        kubectl.env("KUBECONFIG", self.kubeconfig()).env("KUBECACHEDIR", self.file("kubectl-cache"));
        run(kubectl.args(args), input)
    }

    /// `kubectl apply --server-side` of YAML or JSON text.
    pub fn apply(&self, manifests: &str) -> Finished {
        // An older kubectl takes all that begins with a brace for JSON.
        let manifests = format!("---\n{manifests}");
        self.kubectl_with_input(&["apply", "--server-side", "--force-conflicts", "-f", "-"], &manifests)
    }
}

/// The right to run one control plane. Each takes a core and 300 MiB, so few run at once.
struct Slot;

static FREE_SLOTS: Mutex<usize> = Mutex::new(2);
static SLOT_FREED: Condvar = Condvar::new();

impl Slot {
    fn take() -> Self {
        *SLOT_FREED.wait_while(FREE_SLOTS.lock().unwrap(), |free| *free == 0).unwrap() -= 1;
        Self
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        *FREE_SLOTS.lock().unwrap() += 1;
        SLOT_FREED.notify_one();
    }
}
