//! The measures of a large set of policies, each beside the same measure of `pss-classic`.

use std::path::Path;

use super::pods::{Clients, pod_of};
use super::servers::{Lab, Placement, Server};
use super::{Measure, Plan, take_turns};
use crate::Result;
use crate::generator::Pace;
use crate::report::{Bar, Report, Row};
use crate::support::ControlPlane;

const NAMESPACE: &str = "default";

/// What the mutations of Kyverno's policy library refer to.
const PREREQUISITES: &str = "
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: prodclass}
handler: runc
---
apiVersion: v1
kind: ConfigMap
metadata: {name: kubeadm-config, namespace: kube-system}
data: {ClusterConfiguration: 'clusterName: loadtest'}
---
apiVersion: v1
kind: Namespace
metadata: {name: usher}";

const IN_A_CLUSTER: [Measure; 3] = [Measure::LibraryCalls, Measure::LibraryPods, Measure::LibraryMemory];

pub fn measure(plan: &Plan, lab: &Lab, wanted: &dyn Fn(Measure) -> bool, report: &mut Report) -> Result {
    let needs_cluster = IN_A_CLUSTER.into_iter().any(wanted);
    if !needs_cluster && !wanted(Measure::LibraryCpu) {
        return Ok(());
    }
    let (Some(library), Some(baseline)) = (&plan.library, plan.policies.first()) else {
        report.skip("the library, since no folder of --workloads holds library.yaml".into());
        return Ok(());
    };
    let comparison = Comparison { plan, lab, library, baseline: &baseline.path };
    if wanted(Measure::LibraryCpu) {
        report.add(comparison.cpu()?);
    }
    if needs_cluster { comparison.in_clusters(wanted, report) } else { Ok(()) }
}

struct Comparison<'a> {
    plan: &'a Plan,
    lab: &'a Lab,
    library: &'a Path,
    baseline: &'a Path,
}

/// Policies hold for a whole cluster, so each set has a control plane of its own.
struct Installation<'a> {
    usher: Server<'a>,
    cluster: ControlPlane,
}

impl Comparison<'_> {
    fn bar(&self, bar: Bar) -> Option<Bar> {
        self.plan.standard.then_some(bar)
    }

    fn cpu(&self) -> Result<Row> {
        let Self { plan, lab, .. } = self;
        let library = lab.usher(self.library, Placement::Pinned)?;
        let baseline = lab.usher(self.baseline, Placement::Pinned)?;
        plan.check_verdicts("pss-classic", &baseline)?;
        let cpu = |usher: &Server| Ok(usher.put_under(&plan.load(Pace::Closed), &plan.route)?.cpu_us);
        let rounds = after_warming_up(plan.rounds, || cpu(&library), || cpu(&baseline))?;
        Ok(Row::ratio("library: CPU a review ÷ pss-classic", "µs", rounds)
            .with_bar(self.bar(Bar::AtMost(2.2))))
    }

    fn in_clusters(&self, wanted: &dyn Fn(Measure) -> bool, report: &mut Report) -> Result {
        let Some(Installation { usher, cluster }) = &self.install(self.library)? else {
            report.skip(
                "the library in a cluster, since etcd, kube-apiserver or kubectl is not on PATH".into(),
            );
            return Ok(());
        };
        // This also shows that the Pod is admitted, and why if it is not.
        let before = cluster.webhook_calls();
        cluster
            .post(&format!("/api/v1/namespaces/{NAMESPACE}/pods?dryRun=All"), &pod_of("pod-typical")?)
            .success();
        if wanted(Measure::LibraryCalls) {
            let row = Row::single(
                "library: calls to usher for one Pod",
                "",
                (cluster.webhook_calls() - before) as f64,
            );
            report.add(row.with_bar(self.bar(Bar::AtMost(2.0))));
        }
        if wanted(Measure::LibraryPods) {
            self.pods(cluster, report)?;
        }
        if wanted(Measure::LibraryMemory) {
            usher.put_under(&self.plan.crowd(), &self.plan.route)?;
            let row = Row::single(
                "library: peak memory, cluster mode, 500 connections",
                "MiB",
                usher.peak_mebibytes()?,
            );
            report.add(row.with_bar(self.bar(Bar::AtMost(56.0))));
        }
        Ok(())
    }

    fn pods(&self, cluster: &ControlPlane, report: &mut Report) -> Result {
        let Some(clients) = Clients::new(self.plan, self.lab)? else {
            report.skip("the library's Pods through the API server, since k6 is not on PATH".into());
            return Ok(());
        };
        let baseline = self.install(self.baseline)?.ok_or("the second control plane did not start")?;
        self.plan.check_verdicts("pss-classic", &baseline.usher)?;
        let rate = |cluster| clients.rate(cluster, NAMESPACE);
        let rounds = after_warming_up(self.plan.rounds, || rate(cluster), || rate(&baseline.cluster))?;
        let row = Row::ratio("library: Pods through kube-apiserver ÷ pss-classic", "/s", rounds);
        report.add(row.with_bar(self.bar(Bar::AtLeast(0.45))));
        Ok(())
    }

    fn install(&self, policies: &Path) -> Result<Option<Installation<'_>>> {
        let Some(cluster) = ControlPlane::start() else { return Ok(None) };
        cluster.apply(PREREQUISITES).success();
        let usher = self.lab.usher_in(&cluster, policies)?;
        usher.wait_until_called();
        Ok(Some(Installation { usher, cluster }))
    }
}

fn after_warming_up(
    rounds: usize,
    first: impl Fn() -> Result<f64>,
    second: impl Fn() -> Result<f64>,
) -> Result<Vec<(f64, f64)>> {
    Ok(take_turns(rounds + 1, first, second)?.split_off(1))
}
