//! The measures that need a real control plane.

use serde_json::{Value, json};

use super::pods::{Clients, pod_of};
use super::servers::{Lab, Placement, Server};
use super::{Measure, Plan, take_turns};
use crate::Result;
use crate::report::{Bar, Report, Row};
use crate::support::{ControlPlane, wait_for};

const WEBHOOKS: &str = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";

/// The namespace whose Pods no webhook sees.
const UNWATCHED: &str = "default";

pub fn measure(plan: &Plan, lab: &Lab, wanted: &dyn Fn(Measure) -> bool, report: &mut Report) -> Result {
    if !wanted(Measure::ApiServer) && !wanted(Measure::Memory) {
        return Ok(());
    }
    let Some(cluster) = ControlPlane::start() else {
        report.skip("everything that needs etcd, kube-apiserver and kubectl, which are not on PATH".into());
        return Ok(());
    };
    // Through a Service the API server speaks HTTP/1.1, as in production; a loopback URL would get HTTP/2.
    let service =
        json!({"metadata": {"name": "usher"}, "spec": {"type": "ExternalName", "externalName": "127.0.0.1"}});
    cluster.post("/api/v1/namespaces", &json!({"metadata": {"name": "usher"}})).success();
    cluster.post("/api/v1/namespaces/usher/services", &service).success();
    if wanted(Measure::ApiServer) {
        let violating = pod_of("pod-violating")?;
        match Clients::new(plan, lab)? {
            Some(clients) => Pods { plan, lab, cluster: &cluster, clients, violating }.compare(report)?,
            None => report.skip("Pods through the API server, since k6 is not on PATH".into()),
        }
    }
    if wanted(Measure::Memory) { memory(plan, lab, &cluster, report) } else { Ok(()) }
}

fn memory(plan: &Plan, lab: &Lab, cluster: &ControlPlane, report: &mut Report) -> Result {
    let Some(workload) = plan.policies.first() else { return Ok(()) };
    let usher = lab.usher_in(cluster, &workload.path)?;
    usher.put_under(&plan.crowd(), &plan.route)?;
    plan.check_verdicts(workload.name, &usher)?;
    let measure = format!("{}: peak memory, cluster mode, 500 connections", workload.name);
    report.add(
        Row::single(measure, "MiB", usher.peak_mebibytes()?)
            .with_bar(plan.standard.then_some(Bar::AtMost(56.0))),
    );
    Ok(())
}

/// Creates Pods with k6. Each webhook watches a namespace of its own, so that rounds can take turns at once.
struct Pods<'a> {
    plan: &'a Plan,
    lab: &'a Lab,
    cluster: &'a ControlPlane,
    clients: Clients,
    violating: Value,
}

impl Pods<'_> {
    fn compare(&self, report: &mut Report) -> Result {
        let floor = self.lab.floor(Placement::Anywhere)?;
        let mut ushers = Vec::new();
        for (index, workload) in self.plan.policies.iter().enumerate() {
            match self.lab.usher(&workload.path, Placement::Anywhere) {
                Ok(usher) => ushers.push((workload.name, format!("usher-{index}"), usher)),
                Err(error) => report.skip(format!("{} through the API server, since {error}", workload.name)),
            }
        }
        let servers = ushers.iter().map(|(_, namespace, usher)| (namespace.as_str(), usher));
        self.register(servers.chain([("floor", &floor)]));
        let (Some((name, first, _)), Some((last_name, last, _))) = (ushers.first(), ushers.last()) else {
            return Ok(());
        };
        self.wait_for_denial(first, true);
        self.rate(first)?;

        let bar = |bar| self.plan.standard.then_some(Bar::AtLeast(bar));
        let few = self.plan.rounds.div_ceil(3);
        let rounds = take_turns(self.plan.rounds, || self.rate(first), || self.rate("floor"))?;
        report.add(
            Row::ratio(format!("{name}: Pods through kube-apiserver ÷ floor"), "/s", rounds)
                .with_bar(bar(0.95)),
        );
        let rounds = take_turns(few, || self.rate(first), || self.rate(UNWATCHED))?;
        report.add(Row::ratio(format!("{name}: the same ÷ no admission"), "/s", rounds));
        if let Some(native) = &self.plan.native {
            let rounds = take_turns(few, || self.rate(last), || self.native_rate(native))?;
            report.add(
                Row::ratio(format!("{last_name}: the same ÷ pss-native"), "/s", rounds).with_bar(bar(4.0)),
            );
        }
        Ok(())
    }

    fn register<'s>(&self, servers: impl Iterator<Item = (&'s str, &'s Server<'s>)>) {
        let webhooks = servers.map(|(namespace, server)| {
            self.cluster.post("/api/v1/namespaces", &json!({"metadata": {"name": namespace}})).success();
            json!({
                "name": format!("{namespace}.loadtest.example"),
                "admissionReviewVersions": ["v1"],
                "sideEffects": "None",
                "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
                "rules": [{"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}],
                "clientConfig": {
                    "caBundle": self.lab.authority.bundle(),
                    "service": {"namespace": "usher", "name": "usher", "port": server.port, "path": "/validate"},
                },
            })
        });
        let configuration =
            json!({"metadata": {"name": "loadtest"}, "webhooks": webhooks.collect::<Vec<_>>()});
        self.cluster.post(WEBHOOKS, &configuration).success();
    }

    /// The API server takes a moment to notice a change. A user's own policies need not deny this Pod.
    fn wait_for_denial(&self, namespace: &str, denied: bool) {
        if self.plan.native.is_none() {
            return std::thread::sleep(std::time::Duration::from_secs(1));
        }
        wait_for("admission to change", || {
            let answer = self
                .cluster
                .post(&format!("/api/v1/namespaces/{namespace}/pods?dryRun=All"), &self.violating);
            let settled = if denied { answer.text().contains("denied") } else { answer.status == 201 };
            if settled { Ok(()) } else { Err(answer) }
        });
    }

    /// Native policies cost something in every namespace, so they exist only while they are measured.
    fn native_rate(&self, policies: &str) -> Result<f64> {
        self.cluster.kubectl_with_input(&["create", "-f", "-"], policies).success();
        // They take effect one by one, at the latest with the API server's next refresh a second later.
        std::thread::sleep(std::time::Duration::from_secs(1));
        self.wait_for_denial(UNWATCHED, true);
        let rate = self.rate(UNWATCHED);
        self.cluster.kubectl_with_input(&["delete", "--wait=false", "-f", "-"], policies).success();
        std::thread::sleep(std::time::Duration::from_secs(1));
        self.wait_for_denial(UNWATCHED, false);
        rate
    }

    fn rate(&self, namespace: &str) -> Result<f64> {
        self.clients.rate(self.cluster, namespace)
    }
}
