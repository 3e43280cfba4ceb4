//! Stands in for the kubelet and kube-proxy, so that the manifests run as they are.
//!
//! A test runs again inside network and mount namespaces of its own, where only loopback exists. There the
//! Pod can have its fixed ports and its files under /var/run, and the Service's address can be a local one.

use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::{fs, io, thread};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use crate::support::{Client, ControlPlane, Daemon, is_isolated, program, run, usher, wait_for, wait_until};

const ACCOUNT_FILES: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// Whether the caller is the copy of the test that runs where it can have a node. If not, that copy has passed.
pub fn has_node() -> bool {
    let needed = ["helm", "kube-apiserver", "kube-controller-manager"];
    if !needed.into_iter().all(|name| program(name).is_some()) || !is_isolated() {
        return false;
    }
    run(Command::new("mount").args(["-t", "tmpfs", "tmpfs", "/var/run"]), "").success();
    true
}

/// Runs the newest Pod that Kubernetes made for a component, and waits for its readiness probe.
pub fn run_pod(plane: &ControlPlane, component: &str) -> Daemon {
    let pod = wait_for("the Pods of the newest ReplicaSet", || {
        newest_pod(plane, component).ok_or("there are none")
    });
    let (spec, container) = (&pod["spec"], &pod["spec"]["containers"][0]);
    let account = spec["serviceAccountName"].as_str().unwrap();
    let token = plane.kubectl(&["create", "token", account, "-n", "usher"]).success();
    write(ACCOUNT_FILES, "token", token.trim());
    write(ACCOUNT_FILES, "namespace", "usher");
    write(ACCOUNT_FILES, "ca.crt", fs::read(plane.file("certs/apiserver.crt")).unwrap());
    for (volume, mount) in items(&spec["volumes"]).zip(items(&container["volumeMounts"])) {
        let name = volume["secret"]["secretName"].as_str().unwrap();
        let secret = plane.get(&format!("/api/v1/namespaces/usher/secrets/{name}")).json();
        for (file, data) in secret["data"].as_object().unwrap() {
            write(
                mount["mountPath"].as_str().unwrap(),
                file,
                STANDARD.decode(data.as_str().unwrap()).unwrap(),
            );
        }
    }

    let environment: Vec<_> = items(&container["env"]).map(|variable| resolve(variable, &pod)).collect();
    let expand = |argument: &Value| {
        let argument = argument.as_str().unwrap().to_owned();
        environment.iter().fold(argument, |text, (name, value)| text.replace(&format!("$({name})"), value))
    };
    let mut command = usher();
    command.env_clear().args(items(&container["args"]).map(expand)).envs(environment);
    command
        .env("KUBERNETES_SERVICE_HOST", "127.0.0.1")
        .env("KUBERNETES_SERVICE_PORT", plane.port().to_string());
    let name = pod["metadata"]["name"].as_str().unwrap();
    let mut process = Daemon::spawn(command.env("HOSTNAME", name), &plane.file(&format!("{name}.log")));

    for probe in [&container["livenessProbe"]["httpGet"], &container["readinessProbe"]["httpGet"]] {
        let port = items(&container["ports"]).find(|port| port["name"] == probe["port"]).unwrap();
        let client = Client::http(port["containerPort"].as_u64().unwrap() as u16);
        wait_until("the Pod's probe", || {
            process.assert_running();
            client.try_get(probe["path"].as_str().unwrap()).is_ok_and(|reply| reply.status == 200)
        });
    }
    process
}

fn newest_pod(plane: &ControlPlane, component: &str) -> Option<Value> {
    let list = |path: &str| {
        plane.get(&format!("{path}?labelSelector=app.kubernetes.io/component={component}")).json()["items"]
            .take()
    };
    let sets = list("/apis/apps/v1/namespaces/usher/replicasets");
    let revision =
        |set: &&Value| set["metadata"]["annotations"]["deployment.kubernetes.io/revision"].to_string();
    let newest = &items(&sets).max_by_key(revision)?["metadata"]["name"];
    let pods = list("/api/v1/namespaces/usher/pods");
    items(&pods).find(|pod| pod["metadata"]["ownerReferences"][0]["name"] == *newest).cloned()
}

fn resolve(variable: &Value, pod: &Value) -> (String, String) {
    let field = variable["valueFrom"]["fieldRef"]["fieldPath"].as_str();
    let value = field.map_or(&variable["value"], |path| path.split('.').fold(pod, |value, key| &value[key]));
    (variable["name"].as_str().unwrap().to_owned(), value.as_str().unwrap().to_owned())
}

/// Leads the webhook Service's address to the port that it names on a Pod that it selects.
pub fn route_service(plane: &ControlPlane) {
    let service = plane.get("/api/v1/namespaces/usher/services/usher-svc").json()["spec"].take();
    let pod = wait_for("a Pod", || newest_pod(plane, "admission-controller").ok_or("there is none"));
    assert!(
        service["selector"]
            .as_object()
            .unwrap()
            .iter()
            .all(|(key, value)| pod["metadata"]["labels"][key] == *value)
    );
    let mut ports = items(&pod["spec"]["containers"][0]["ports"]);
    let target = ports.find(|port| port["name"] == service["ports"][0]["targetPort"]).unwrap();
    let target = target["containerPort"].as_u64().unwrap() as u16;

    let address = service["clusterIP"].as_str().unwrap();
    run(Command::new("ip").args(["address", "add", address, "dev", "lo"]), "").success();
    let listener =
        TcpListener::bind((address, service["ports"][0]["port"].as_u64().unwrap() as u16)).unwrap();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let Ok(server) = TcpStream::connect(("127.0.0.1", target)) else { continue };
            for (mut from, mut to) in
                [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)]
            {
                thread::spawn(move || {
                    let _ = io::copy(&mut from, &mut to);
                    let _ = to.shutdown(Shutdown::Both);
                });
            }
        }
    });
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn write(folder: &str, name: &str, contents: impl AsRef<[u8]>) {
    fs::create_dir_all(folder).unwrap();
    fs::write(Path::new(folder).join(name), contents).unwrap();
}
