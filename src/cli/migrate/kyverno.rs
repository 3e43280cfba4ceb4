//! The Kyverno that runs in the cluster: its Deployments, their flags, and who manages them.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::objects::{all, disown, is_rolled_out, label, path_of, take_annotation};
use super::{Migration, helm};
use crate::cli::survey::texts;
use crate::cli::{Error, Result};
use crate::cluster::catalog::Entry;
use crate::cluster::kinds::Role;
use crate::kube::{Api, Collection, annotation, key_of};
use crate::value::{Document, Value};

pub const ADMISSION: &str = "admission-controller";
pub const BACKGROUND: &str = "background-controller";
pub const CLEANUP: &str = "cleanup-controller";
pub const REPORTS: &str = "reports-controller";
pub const CONTROLLERS: [&str; 4] = [ADMISSION, BACKGROUND, CLEANUP, REPORTS];

const COMPONENT: &str = "app.kubernetes.io/component";

/// How many replicas a Deployment had before it was stopped.
const REPLICAS: &str = "usher/replicas";

pub struct Kyverno {
    /// That of the admission controller comes first.
    deployments: Vec<Document>,
    pub footprint: Footprint,
}

/// What it takes to find the rest of Kyverno once its Deployments are gone.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Footprint {
    pub namespace: String,
    /// Selects the objects of Kyverno's chart. Roles that users wrote for aggregation have no version.
    pub selector: String,
    pub release: Option<helm::Release>,
    pub git_ops: Option<GitOps>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
pub enum GitOps {
    ArgoCd,
    Flux,
}

impl GitOps {
    fn of(object: Value<'_>) -> Option<Self> {
        let metadata = object.field("metadata");
        let keys = ["labels", "annotations"].into_iter().flat_map(|map| metadata.field(map).members());
        // Argo CD may track by a label that Helm sets too, and then only its field manager tells.
        let managers = metadata.field("managedFields").items().iter().map(|it| it.field("manager").text());
        keys.map(|(key, _)| key).chain(managers).find_map(|name| match name {
            "helm.toolkit.fluxcd.io/name" | "kustomize.toolkit.fluxcd.io/name" => Some(Self::Flux),
            "argocd.argoproj.io/tracking-id" | "argocd.argoproj.io/instance" => Some(Self::ArgoCd),
            "argocd-controller" | "argocd-application-controller" => Some(Self::ArgoCd),
            _ => None,
        })
    }
}

impl Kyverno {
    pub async fn find(api: &Api) -> Result<Self> {
        Self::if_installed(api)
            .await?
            .ok_or_else(|| Error::new("the cluster has no Deployment of Kyverno 1.10 or later"))
    }

    pub async fn if_installed(api: &Api) -> Result<Option<Self>> {
        let selector = format!("{COMPONENT} in ({})", CONTROLLERS.join(","));
        let mut deployments =
            all(api, &Collection::new("apps/v1", "deployments").labelled(&selector)).await?;
        deployments.retain(|it| variable(it.value(), "KYVERNO_NAMESPACE").is_some());
        deployments.sort_by_key(|it| label(it.value(), COMPONENT).map(String::from));
        let mut admitting =
            deployments.iter().map(Document::value).filter(|it| label(*it, COMPONENT) == Some(ADMISSION));
        let admission = match (admitting.next(), admitting.next()) {
            (Some(only), None) => only,
            (None, _) => return Ok(None),
            _ => return Err(Error::new("the cluster has more than one Kyverno; remove all but one")),
        };
        let part_of = label(admission, "app.kubernetes.io/part-of").unwrap_or("kyverno");
        let release =
            ["namespace", "name"].map(|it| annotation(admission, &format!("meta.helm.sh/release-{it}")));
        let footprint = Footprint {
            namespace: key_of(admission).0.into(),
            selector: format!("app.kubernetes.io/part-of={part_of},app.kubernetes.io/version"),
            release: release[0]
                .zip(release[1])
                .map(|(namespace, name)| helm::Release { namespace: namespace.into(), name: name.into() }),
            git_ops: GitOps::of(admission),
        };
        Ok(Some(Self { deployments, footprint }))
    }

    pub fn namespace(&self) -> &str {
        &self.footprint.namespace
    }

    /// Null if that controller is switched off.
    pub fn deployment(&self, controller: &str) -> Value<'_> {
        let mut deployments = self.deployments.iter().map(Document::value);
        deployments.find(|it| label(*it, COMPONENT) == Some(controller)).unwrap_or_default()
    }

    pub fn pod(&self, controller: &str) -> Value<'_> {
        self.deployment(controller).at(&["spec", "template", "spec"])
    }

    /// Null if the admission controller has no such volume.
    pub fn volume(&self, name: &str) -> Value<'_> {
        named(self.pod(ADMISSION).field("volumes"), name).unwrap_or_default()
    }

    /// The names of the controllers' ServiceAccounts.
    pub fn accounts(&self) -> impl Iterator<Item = &str> {
        CONTROLLERS.into_iter().filter_map(|it| self.pod(it).field("serviceAccountName").as_str())
    }

    /// The admission controller's `env`.
    pub fn variables(&self) -> &[Value<'_>] {
        container(self.deployment(ADMISSION)).field("env").items()
    }

    /// The value that the first controller with this flag gives it. As in Go, the last mention counts.
    pub fn flag(&self, name: &str) -> Option<&str> {
        self.deployments.iter().find_map(|deployment| {
            let arguments = texts(container(deployment.value()).field("args"));
            let flags = arguments
                .map(|it| it.trim_start_matches('-'))
                .map(|it| it.split_once('=').unwrap_or((it, "true")));
            flags.filter(|(flag, _)| *flag == name).map(|(_, value)| value).last()
        })
    }

    /// The ConfigMap that the admission controller's variable `key` names.
    pub async fn config_map(&self, api: &Api, key: &str) -> Result<Option<Document>> {
        let Some(name) = variable(self.deployment(ADMISSION), key).and_then(|it| it.field("value").as_str())
        else {
            return Ok(None);
        };
        Ok(api
            .get_if_exists(&Collection::new("v1", "configmaps").within(self.namespace()).object(name))
            .await?)
    }

    /// Kyverno's `--exceptionNamespace` does not hold for the exceptions of `policies.kyverno.io`.
    pub fn heeds(&self, entry: &Entry) -> bool {
        let is_within = |it| it == "*" || it == key_of(entry.object.value()).0;
        entry.kind.role != Role::Exception
            || self.flag("enablePolicyException") == Some("true")
                && (entry.kind.is_cel() || self.flag("exceptionNamespace").is_some_and(is_within))
    }

    pub fn is_stopped(&self) -> bool {
        self.deployments.iter().all(|it| it.value().at(&["spec", "replicas"]).as_i64() == Some(0))
    }

    /// Scales every controller to zero, and waits until its Pods have ended.
    pub async fn stop(&self, migration: &Migration) -> Result<()> {
        let scale_to_zero = |deployment: &mut Json| {
            if deployment["spec"]["replicas"] != 0 {
                deployment["metadata"]["annotations"][REPLICAS] =
                    deployment["spec"]["replicas"].to_string().into();
                deployment["spec"]["replicas"] = 0.into();
            }
        };
        for deployment in &self.deployments {
            migration.api.edit(&path_of(deployment.value()), scale_to_zero).await?;
        }
        for deployment in self.deployments.iter().map(Document::value) {
            let labels = deployment.at(&["spec", "selector", "matchLabels"]).members();
            let selector: Vec<_> = labels.map(|(key, value)| format!("{key}={}", value.text())).collect();
            let pods = Collection::new("v1", "pods").within(self.namespace()).labelled(&selector.join(","));
            let has_ended = |pod: &Document| {
                matches!(pod.value().at(&["status", "phase"]).text(), "Succeeded" | "Failed")
            };
            let have_ended = async || Ok(all(&migration.api, &pods).await?.iter().all(has_ended));
            migration.wait_until("Kyverno's Pods have ended", have_ended).await?;
        }
        Ok(())
    }

    /// Gives `controllers` their replicas back, and waits until those are ready.
    pub async fn start(&self, migration: &Migration, controllers: &[&str]) -> Result<()> {
        let deployments = controllers.iter().map(|it| self.deployment(it)).filter(|it| !it.is_null());
        let paths: Vec<_> = deployments.map(path_of).collect();
        let scale_back = |deployment: &mut Json| {
            if let Some(replicas) =
                take_annotation(deployment, REPLICAS).and_then(|it| it.as_str()?.parse::<u32>().ok())
            {
                deployment["spec"]["replicas"] = replicas.into();
            }
        };
        for path in &paths {
            migration.api.edit(path, scale_back).await?;
            disown(&migration.api, path).await?;
        }
        for path in &paths {
            migration
                .wait_until("Kyverno's Pods are ready", async || is_rolled_out(&migration.api, path).await)
                .await?;
        }
        Ok(())
    }
}

/// Sidecars have no `KYVERNO_NAMESPACE`.
fn container(deployment: Value<'_>) -> Value<'_> {
    let mut containers = deployment.at(&["spec", "template", "spec", "containers"]).items().iter().copied();
    containers.find(|it| named(it.field("env"), "KYVERNO_NAMESPACE").is_some()).unwrap_or_default()
}

fn variable<'a>(deployment: Value<'a>, name: &str) -> Option<Value<'a>> {
    named(container(deployment).field("env"), name)
}

fn named<'a>(list: Value<'a>, name: &str) -> Option<Value<'a>> {
    list.items().iter().copied().find(|it| it.field("name").text() == name)
}
