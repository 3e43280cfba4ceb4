//! Whether anything answers where webhooks point: the installation's own, and those left behind.

use super::diagnosis::{Check, Diagnosis, Finding};
use crate::cli::survey::{Survey, objects};
use crate::cluster::webhooks::{Configuration, KYVERNO_MANAGED_BY, MANAGED_BY};
use crate::kube::{Api, ApiError, Collection, key_of};
use crate::value::{Document, Value};

/// The Service in a webhook's `clientConfig`.
#[derive(Clone, Copy, PartialEq)]
struct Target<'a> {
    namespace: &'a str,
    name: &'a str,
    port: i64,
}

enum State {
    Absent,
    LacksPort,
    Unbacked,
    /// An ExternalName Service, which has no endpoints to look at.
    External,
    Backed,
}

impl<'a> Target<'a> {
    fn of(webhook: &Value<'a>) -> Option<Self> {
        let service = webhook.field("clientConfig").get("service")?;
        let (namespace, name) = (service.field("namespace").text(), service.field("name").text());
        Some(Self { namespace, name, port: service.field("port").as_i64().unwrap_or(443) })
    }

    async fn state(self, api: &Api) -> Result<State, ApiError> {
        let path = Collection::new("v1", "services").within(self.namespace).object(self.name);
        let Some(service) = api.get_if_exists(&path).await? else { return Ok(State::Absent) };
        let spec = service.value().field("spec");
        if spec.field("type").text() == "ExternalName" {
            return Ok(State::External);
        }
        if spec.field("ports").items().iter().all(|port| port.field("port").as_i64() != Some(self.port)) {
            return Ok(State::LacksPort);
        }
        let label = format!("kubernetes.io/service-name={}", self.name);
        let slices =
            Collection::new("discovery.k8s.io/v1", "endpointslices").within(self.namespace).labelled(&label);
        let slices = objects(api, &slices).await?;
        let mut endpoints = slices.iter().flat_map(|slice| slice.value().field("endpoints").items());
        let is_backed = endpoints.any(|it| it.at(&["conditions", "ready"]).as_bool() != Some(false));
        Ok(if is_backed { State::Backed } else { State::Unbacked })
    }
}

pub async fn own(survey: &Survey, diagnosis: &mut Diagnosis) {
    const BOTH: [Check; 2] = [Check::Service, Check::Endpoints];
    let mut webhooks = Configuration::ALL.into_iter().flat_map(|it| survey.webhooks(it));
    let Some(target @ Target { namespace, name, port }) = webhooks.find_map(Target::of) else {
        return diagnosis.skip(&BOTH, "no webhook calls a Service");
    };
    let restore = "install the chart or the manifests again";
    let (service, endpoints) = match target.state(&survey.api).await {
        Err(error) => return diagnosis.skip(&BOTH, &error.to_string()),
        Ok(State::Absent) => (
            Some(Finding::fault(
                format!("the webhooks call {namespace}/{name}, which does not exist"),
                restore,
            )),
            Some(Finding::unchecked("there is no Service")),
        ),
        Ok(State::LacksPort) => (
            Some(Finding::fault(format!("the Service {namespace}/{name} has no port {port}"), restore)),
            Some(Finding::unchecked("the Service lacks the port")),
        ),
        Ok(State::Unbacked) => {
            let fix = format!(
                "see why with `kubectl -n {namespace} describe pods`, and that the Service selects them"
            );
            (None, Some(Finding::fault(format!("no ready Pod is behind {namespace}/{name}"), fix)))
        }
        Ok(State::External) => (None, Some(Finding::unchecked("the Service is an ExternalName"))),
        Ok(State::Backed) => (None, None),
    };
    diagnosis.add(Check::Service, Vec::from_iter(service));
    diagnosis.add(Check::Endpoints, Vec::from_iter(endpoints));
}

/// Configurations that a removed usher or Kyverno left behind. Those of one that still runs do not count.
pub async fn leftovers(survey: &Survey) -> Result<Vec<Finding>, ApiError> {
    let own = Configuration::ALL.map(|it| it.name(&survey.installation));
    let mut findings = Vec::new();
    for configuration in survey.configurations.iter().map(Document::value) {
        let (name, webhooks) = (key_of(configuration).1, configuration.field("webhooks").items());
        let label = |key| configuration.at(&["metadata", "labels", key]).as_str();
        let Some(manager) = label(MANAGED_BY).or(label(KYVERNO_MANAGED_BY)) else { continue };
        let why = match webhooks.iter().find_map(Target::of) {
            _ if own.iter().any(|it| it == name) => continue,
            _ if manager == survey.installation.name => "usher does not keep it".to_owned(),
            None => continue,
            Some(target) => match target.state(&survey.api).await? {
                State::External | State::Backed => continue,
                _ => format!("nothing answers at {}/{}", target.namespace, target.name),
            },
        };
        let message = format!("{name} was left behind by {manager}: {why}");
        let fix = format!("kubectl delete {} {name}", configuration.field("kind").text().to_lowercase());
        let blocks = webhooks.iter().any(|it| it.field("failurePolicy").text() == "Fail");
        findings.push(if blocks { Finding::fault(message, fix) } else { Finding::warning(message, fix) });
    }
    Ok(findings)
}
