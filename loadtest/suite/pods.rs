//! Creates Pods through kube-apiserver, as dry runs.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use super::servers::Lab;
use super::{Plan, repository, review};
use crate::Result;
use crate::support::{ADMIN_TOKEN, ControlPlane, program, run};

/// k6 with `pods.js`.
pub struct Clients {
    k6: PathBuf,
    pod: PathBuf,
    seconds: f64,
}

impl Clients {
    /// `None` without k6.
    pub fn new(plan: &Plan, lab: &Lab) -> Result<Option<Self>> {
        let pod = lab.folder.path().join("pod.json");
        std::fs::write(&pod, pod_of("pod-typical")?.to_string())?;
        let seconds = (4.0 * plan.round_length.as_secs_f64()).clamp(1.0, 6.0);
        Ok(program("k6").map(|k6| Self { k6, pod, seconds }))
    }

    /// The Pods that are admitted in a second. It fails if any is refused.
    pub fn rate(&self, cluster: &ControlPlane, namespace: &str) -> Result<f64> {
        let mut k6 = Command::new(&self.k6);
        k6.args(["run", "--quiet", "--no-usage-report", "--address="]).arg(repository("loadtest/pods.js"));
        k6.env("SERVER", format!("https://127.0.0.1:{}", cluster.port()))
            .env("SSL_CERT_FILE", cluster.file("certs/apiserver.crt"))
            .env("SECONDS", self.seconds.to_string())
            .envs([("TOKEN", ADMIN_TOKEN), ("NAMESPACE", namespace)])
            .env("POD", &self.pod);
        let finished = run(&mut k6, "");
        if !finished.ok() {
            return Err(format!("k6 failed in {namespace}: {}{}", finished.stdout, finished.stderr).into());
        }
        let summary: Value = serde_json::from_str(&finished.stdout)?;
        Ok(summary["pods_per_second"].as_f64().ok_or("k6 gave no rate")?)
    }
}

/// The Pod of a review, as its client sent it.
pub fn pod_of(name: &str) -> Result<Value> {
    let mut pod = serde_json::from_slice::<Value>(&review(name)?.body)?["request"]["object"].take();
    let metadata = pod["metadata"].as_object_mut().ok_or("the review has no object")?;
    metadata.retain(|key, _| ["generateName", "name", "labels", "annotations"].contains(&key.as_str()));
    pod["status"] = json!({});
    Ok(pod)
}
