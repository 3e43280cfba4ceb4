//! A cluster with a node, under a stream of good and bad Pods, that records every request of usher's.

use std::ops::Deref;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Expect, Node, PodStream, STREAM_POLICIES, StreamPods, items, wait_for, wait_until};

const LEASE: &str = "/apis/coordination.k8s.io/v1/namespaces/usher/leases/usher";

const AUDIT_POLICY: &str = "
apiVersion: audit.k8s.io/v1
kind: Policy
rules:
- {level: Metadata, userGroups: ['system:serviceaccounts:usher']}
- {level: Metadata, verbs: [delete], resources: [{group: admissionregistration.k8s.io}, {resources: [services]}]}
";

pub struct Cluster {
    pub stream: PodStream,
    node: Node,
    audit: TempDir,
}

impl Deref for Cluster {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.node
    }
}

impl Cluster {
    pub fn start() -> Option<Self> {
        let audit = tempfile::tempdir().unwrap();
        std::fs::write(audit.path().join("policy"), AUDIT_POLICY).unwrap();
        let folder = audit.path().display();
        let node = Node::start_with(&[
            &format!("--audit-policy-file={folder}/policy"),
            &format!("--audit-log-path={folder}/log"),
        ])?;
        Some(Self { stream: PodStream::start(&node), node, audit })
    }

    pub fn create_restricted_namespace(&self) {
        let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
        self.post("/api/v1/namespaces", &json!({"metadata": {"name": "usher", "labels": labels}})).success();
    }

    /// Runs helm on the release `usher`, and waits for its objects.
    #[track_caller]
    pub fn release(&self, verb: &str, arguments: &[&str]) {
        self.helm(&[&[verb, "usher", "--namespace=usher", "--wait", "--timeout=3m"], arguments].concat())
            .success();
    }

    #[track_caller]
    pub fn wait_for_rollout(&self) {
        self.kubectl(&["rollout", "status", "--timeout=3m", "-n", "usher", "deployment"]).success();
    }

    /// Applies the stream's policies at the first attempt. Once they are ready, no bad Pod may be admitted.
    #[track_caller]
    pub fn enforce(&self) {
        self.kubectl_with_input(&["apply", "-f", "-"], STREAM_POLICIES).success();
        self.wait_for_policies();
        self.stream.enter("the ready policies", Expect::Enforced);
    }

    /// For policies that an earlier installation has left: their status still says that they are ready.
    pub fn wait_for_enforcement(&self) {
        let pods = StreamPods::default();
        let create = |pod| self.post("/api/v1/namespaces/stream/pods?dryRun=All", pod);
        wait_until("the denials", || pods.bad.iter().all(|pod| create(pod).status != 201));
        wait_until("the patch", || (pods.patches)(&create(&pods.good[0]).json()) == [1]);
        self.stream.enter("the old policies", Expect::Enforced);
    }

    #[track_caller]
    pub fn wait_for_policies(&self) {
        let wait =
            |condition, kind| self.kubectl(&["wait", "--timeout=3m", "--all", condition, kind]).success();
        wait("--for=condition=Ready", "clusterpolicies");
        wait("--for=jsonpath={.status.conditionStatus.ready}=true", "validatingpolicies");
    }

    /// Stops every Pod, so that the webhooks lead nowhere.
    pub fn take_down(&self) {
        self.stream.enter("the outage", Expect::FailsClosed);
        self.kubectl(&["scale", "-n", "usher", "deployment/usher", "--replicas=0"]).success();
        wait_until("the Pods to be deleted", || {
            self.pods("usher").iter().all(|pod| pod["metadata"]["deletionTimestamp"].is_string())
        });
        // That is quicker than their drain.
        self.pods("usher").iter().for_each(|pod| self.crash(pod));
        self.stream.enter("the removal during the outage", Expect::Nothing);
    }

    /// Waits until one of the Pods holds the Lease.
    pub fn leader(&self) -> Value {
        wait_for("a leader", || {
            let lease = self.get(LEASE).json();
            let holder = lease["spec"]["holderIdentity"].as_str().unwrap_or_default();
            let mut pods = self.pods("usher").into_iter();
            pods.find(|pod| holder.starts_with(name(pod))).ok_or(holder.to_owned())
        })
    }

    fn audit_log(&self) -> String {
        std::fs::read_to_string(self.audit.path().join("log")).unwrap()
    }

    #[track_caller]
    pub fn assert_nothing_was_forbidden(&self) {
        let log = self.audit_log();
        assert!(log.contains("webhookconfigurations"), "the audit log lacks usher's requests");
        let forbidden: Vec<_> =
            log.lines().filter(|event| event.contains(r#"/decision":"forbid""#)).collect();
        assert_eq!(forbidden, [""; 0]);
    }

    pub fn webhook_configurations(&self) -> usize {
        let count = |kind| {
            let list =
                self.get(&format!("/apis/admissionregistration.k8s.io/v1/{kind}webhookconfigurations"));
            items(&list.json()["items"]).count()
        };
        count("mutating") + count("validating")
    }

    /// The policies stay, and usher must not write its webhooks anew while it drains.
    #[track_caller]
    pub fn uninstall(&self) {
        assert!(self.webhook_configurations() > 0);
        self.release("uninstall", &[]);
        wait_until("the webhooks to be collected", || self.webhook_configurations() == 0);
        self.wait_for_pods("usher", 0);
        assert_eq!(self.webhook_configurations(), 0);
        assert_eq!(self.get(LEASE).status, 404);
        self.kubectl(&["get", "cpol/stream-team", "vpol/stream-tier"]).success();

        // The wrong order refuses Pods for so short a time that the stream can miss it.
        let log = self.audit_log();
        let deletion = |name: &str| log.rfind(&format!(r#"/{name}","verb":"delete""#)).unwrap();
        for stage in ["validating", "mutating"] {
            assert!(deletion(&format!("usher-resource-{stage}-webhook-cfg")) < deletion("usher-svc"));
        }
    }

    #[track_caller]
    pub fn assert_no_drift(&self, manifests: &str) {
        for side in ["--server-side=false", "--server-side=true"] {
            let diff = self.kubectl_with_input(&["diff", side, "-f", "-"], manifests);
            assert!(diff.ok() && diff.stdout.is_empty(), "{side}: {}{}", diff.stdout, diff.stderr);
        }
    }
}

pub fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}
