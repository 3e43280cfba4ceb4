//! One reading of an installation, for `doctor` and `explain --cluster`.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value as Json;

use super::{Error, Result};
use crate::cluster::catalog::{Catalog, Entry};
use crate::cluster::config::Config;
use crate::cluster::defaults::CrdDefaults;
use crate::cluster::kinds::{CONSTRAINT, GATEKEEPER, KINDS, Kind};
use crate::cluster::webhooks::{
    Builder, Configuration, Stage, WebhookRequirements, is_combined, is_disabled,
};
use crate::cluster::{GATEKEEPER_NAMESPACE, GATEKEEPER_OPERATIONS, Installation, MatchPolicy, gatekeeper};
use crate::expr::NoLookup;
use crate::kube::{Api, ApiError, Collection, Discovery, Resource, key_of, list};
use crate::lookups::live::{Gate, Live};
use crate::policy::gatekeeper::Webhook;
use crate::policy::{FailurePolicy, Operation};
use crate::value::{Document, Value};

type Stored = (&'static Kind, Arc<Document>);

pub struct Survey {
    pub api: Api,
    pub installation: Installation,
    pub discovery: Discovery,
    /// Policies, exceptions and GlobalContextEntries, compiled as the server compiles them.
    pub catalog: Catalog,
    pub config: Config,
    pub config_problems: Vec<String>,
    /// Every webhook configuration of the cluster, whoever made it.
    pub configurations: Vec<Document>,
    /// `None` where usher runs outside the cluster, or the Deployment may not be read.
    pub deployment: Option<Document>,
    /// What a tenant may not read.
    pub unread: Vec<String>,
    pub knows_webhooks: bool,
    pub knows_deployment: bool,
}

/// Empty if the cluster does not serve the resource. Discovery goes on naming one for a moment after its CRD is deleted.
pub async fn objects(api: &Api, collection: &Collection) -> Result<Vec<Document>, ApiError> {
    let mut found = Vec::new();
    match list(api, collection, &mut |object| found.push(Document::copy_of(object))).await {
        Err(error) if !error.is_not_found() => Err(error),
        _ => Ok(found),
    }
}

/// The version in which usher reads `kind`, if its CRD is there.
pub fn served<'d>(kind: &Kind, discovery: &'d Discovery) -> Option<&'d Resource> {
    kind.versions
        .iter()
        .find_map(|version| discovery.by_kind(&format!("{}/{version}", kind.group), kind.kind))
}

pub fn texts<'a>(list: Value<'a>) -> impl Iterator<Item = &'a str> {
    list.items().iter().map(|item| item.text())
}

pub fn unreachable(error: ApiError) -> Error {
    Error::new(format_args!("cannot reach the cluster: {error}"))
}

struct Reader<'r> {
    api: &'r Api,
    /// Those of a tenant.
    namespaces: Option<&'r BTreeSet<String>>,
    unread: Vec<String>,
}

impl Reader<'_> {
    async fn list(&mut self, collection: Collection, is_namespaced: bool) -> Result<Vec<Document>> {
        let unlisted = |error| Error::new(format_args!("cannot list {collection}: {error}"));
        let namespaces = match (objects(self.api, &collection).await, self.namespaces) {
            (Err(error), Some(namespaces)) if error.is_forbidden() => namespaces,
            (found, _) => return found.map_err(unlisted),
        };
        // Policies in other namespaces do not apply in these, but exceptions can.
        let name = collection.to_string();
        let (mut found, mut is_whole) = (Vec::new(), is_namespaced && !name.starts_with("policyexceptions."));
        for namespace in namespaces.iter().filter(|_| is_namespaced) {
            match objects(self.api, &collection.clone().within(namespace)).await {
                Err(error) if error.is_forbidden() => is_whole = false,
                listed => found.extend(listed.map_err(unlisted)?),
            }
        }
        self.unread.extend((!is_whole).then_some(name));
        Ok(found)
    }

    /// The objects of those among `kinds` that the cluster serves.
    async fn stored(
        &mut self,
        kinds: impl Iterator<Item = &'static Kind>,
        discovery: &Discovery,
    ) -> Result<Vec<Stored>> {
        let mut stored = Vec::new();
        for kind in kinds {
            let defined = discovery
                .resources
                .iter()
                .filter(|it| it.group == kind.group && kind.versions.contains(&&*it.version));
            let resources: Vec<_> = if kind.group == CONSTRAINT.group {
                defined.collect()
            } else {
                served(kind, discovery).into_iter().collect()
            };
            for collection in resources.into_iter().map(Resource::collection) {
                let found = self.list(collection, kind.namespaced).await?;
                stored.extend(found.into_iter().map(|it| (kind, Arc::new(it))));
            }
        }
        Ok(stored)
    }

    /// Gatekeeper's objects, compiled and linked as the server does it. Only the Config in `namespace` counts.
    async fn gatekeepers(
        &mut self,
        discovery: &Discovery,
        namespace: &str,
        webhook: Webhook,
    ) -> Result<Vec<Entry>> {
        let mut stored = self.stored(GATEKEEPER.iter().chain([&CONSTRAINT]), discovery).await?;
        stored.retain(|(kind, object)| !kind.namespaced || key_of(object.value()).0 == namespace);
        let defaults = CrdDefaults::new(&NoLookup, Instant::now());
        let mut entries: Vec<_> =
            stored.into_iter().map(|(kind, it)| Entry::load(kind, it, discovery, &defaults, false)).collect();
        gatekeeper::link(&mut entries, webhook, discovery);
        Ok(entries)
    }
}

pub async fn gatekeepers(
    api: &Api,
    discovery: &Discovery,
    namespace: &str,
    webhook: Webhook,
) -> Result<Vec<Entry>> {
    Reader { api, namespaces: None, unread: Vec::new() }.gatekeepers(discovery, namespace, webhook).await
}

impl Survey {
    pub async fn take(api: Api, installation: Installation) -> Result<Self> {
        let discovery = Discovery::default().refreshed(&api).await.map_err(unreachable)?;
        Self::take_as_tenant(api, discovery, installation, None).await
    }

    /// With the `namespaces` of a tenant, it makes do with what the user may read there.
    pub async fn take_as_tenant(
        api: Api,
        discovery: Discovery,
        installation: Installation,
        namespaces: Option<&BTreeSet<String>>,
    ) -> Result<Self> {
        let mut reader = Reader { api: &api, namespaces, unread: Vec::new() };
        let stored = reader.stored(KINDS.iter().filter(|kind| kind.watched), &discovery).await?;
        let (mut configurations, unread_policies) = (Vec::new(), reader.unread.len());
        for collection in [Stage::Mutate, Stage::Validate].map(Stage::collection) {
            configurations.extend(reader.list(collection, false).await?);
        }
        let (knows_webhooks, mut unread) = (reader.unread.len() == unread_policies, reader.unread);
        let own =
            |api_version, plural| installation.collection(api_version, plural).object(&installation.name);
        let settings = match api.get_if_exists(&own("v1", "configmaps")).await {
            Err(error) if error.is_forbidden() && namespaces.is_some() => {
                unread.push("usher's settings".into());
                None
            }
            read => read.map_err(|error| Error::new(format_args!("cannot read the settings: {error}")))?,
        };
        let mut config_problems = Vec::new();
        let data = settings.as_ref().map_or(Value::Null, |map| map.value().field("data"));
        let config = Config::parse(data, &mut config_problems);
        let deployment = api.get(&own("apps/v1", "deployments")).await;
        let catalog = Catalog::default();
        let survey = Self {
            api,
            installation,
            discovery,
            catalog,
            config,
            config_problems,
            configurations,
            unread,
            knows_webhooks,
            knows_deployment: !deployment.as_ref().is_err_and(ApiError::is_forbidden),
            deployment: deployment.ok(),
        };
        survey.with_policies(stored).await?.with_gatekeepers(namespaces).await
    }

    /// Only an usher that runs them checks them as they are written.
    async fn with_gatekeepers(mut self, namespaces: Option<&BTreeSet<String>>) -> Result<Self> {
        let mut rules =
            self.webhooks(Configuration::Policies).iter().flat_map(|it| it.field("rules").items());
        if self.is_on("gatekeeper")
            || rules.any(|it| texts(it.field("apiGroups")).any(|it| it == CONSTRAINT.group))
        {
            let flag = |name, default: &str| self.flag(name).unwrap_or_else(|| default.to_owned());
            let webhook = Webhook {
                operations: flag("gatekeeper-operations", GATEKEEPER_OPERATIONS)
                    .split(',')
                    .filter_map(Operation::parse)
                    .collect(),
                exempt_namespaces: flag("gatekeeper-exempt-namespaces", GATEKEEPER_NAMESPACE)
                    .split(',')
                    .map(String::from)
                    .collect(),
                ignores_failures: self.is_on("force-failure-policy-ignore"),
            };
            let namespace = flag("gatekeeper-namespace", GATEKEEPER_NAMESPACE);
            let mut reader = Reader { api: &self.api, namespaces, unread: Vec::new() };
            self.catalog.entries.extend(reader.gatekeepers(&self.discovery, &namespace, webhook).await?);
            self.unread.extend(reader.unread);
        }
        Ok(self)
    }

    async fn with_policies(self, stored: Vec<Stored>) -> Result<Self> {
        let (live, served) = (Live::new(self.api.clone(), Gate::default(), 16 << 20), self.discovery.clone());
        let ignores_failures = self.is_on("force-failure-policy-ignore");
        let loading = tokio::task::spawn_blocking(move || {
            let defaults = CrdDefaults::new(&live, Instant::now() + Duration::from_secs(30));
            let load = |(kind, object)| Entry::load(kind, object, &served, &defaults, ignores_failures);
            stored.into_iter().map(load).collect()
        });
        Ok(Self {
            catalog: Catalog { entries: loading.await.map_err(Error::new)?, ..Catalog::default() },
            ..self
        })
    }

    pub fn stored(&self, configuration: Configuration) -> Option<Value<'_>> {
        let name = configuration.name(&self.installation);
        self.configurations.iter().map(Document::value).find(|stored| key_of(*stored).1 == name)
    }

    pub fn webhooks(&self, configuration: Configuration) -> &[Value<'_>] {
        self.stored(configuration).unwrap_or_default().field("webhooks").items()
    }

    pub fn is_disabled(&self) -> bool {
        Configuration::ALL.into_iter().filter_map(|it| self.stored(it)).any(is_disabled)
    }

    /// Only in shadow mode may the webhook that checks the path fail unnoticed.
    pub fn is_shadow(&self) -> bool {
        self.webhooks(Configuration::Verify).iter().any(|it| it.field("failurePolicy").text() == "Ignore")
    }

    /// The webhook that one policy needs, as the leader would write it, and the stored one in its place.
    pub fn webhook_for(
        &self,
        stage: Stage,
        requirements: &WebhookRequirements,
    ) -> Option<(Document, Option<Value<'_>>)> {
        let builder = Builder {
            installation: &self.installation,
            url: None,
            match_policy: MatchPolicy::Exact,
            timeout_seconds: 10,
            settings: &self.config.webhooks,
            ca_bundle: "",
            owner: None,
            mutated_later: &[],
        };
        let configuration = Configuration::Resources(stage);
        let mut wanted: Json = builder.build(configuration, &[requirements])["webhooks"].get_mut(0)?.take();
        let mut stored = self.webhooks(configuration).iter().copied();
        let named = stored.clone().find(|it| wanted["name"] == it.field("name").text());
        let is_combinable = requirements.failure_policy == FailurePolicy::Fail;
        let stored = named.or_else(|| stored.find(|it| is_combinable && is_combined(it)));
        if let Some(stored) = stored {
            wanted["name"] = stored.field("name").to_json();
        }
        Some((Document::from_json(&wanted), stored))
    }

    /// The Pod that the Deployment runs; null without one.
    pub fn pod(&self) -> Value<'_> {
        self.deployment.as_ref().map_or(Value::Null, |it| it.value().at(&["spec", "template", "spec"]))
    }

    /// What the Deployment gives the flag `--name`, as an argument or through the environment.
    pub fn flag(&self, name: &str) -> Option<String> {
        let container = *self.pod().field("containers").items().first()?;
        let (flag, variable) =
            (format!("--{name}"), format!("USHER_{}", name.to_uppercase().replace('-', "_")));
        let mut words = texts(container.field("args")).flat_map(|argument| argument.splitn(2, '='));
        let argument = words.find(|word| *word == flag).and_then(|_| words.next());
        let mut environment = container.field("env").items().iter();
        let set =
            environment.find(|it| it.field("name").text() == variable).map(|it| it.field("value").text());
        Some(argument.or(set)?.replace("$(POD_NAMESPACE)", &self.installation.namespace))
    }

    /// Whether the Deployment sets a flag that takes no value.
    pub fn is_on(&self, name: &str) -> bool {
        let (containers, flag) = (self.pod().field("containers").items(), format!("--{name}"));
        let is_given = containers.first().is_some_and(|it| texts(it.field("args")).any(|word| word == flag));
        is_given || self.flag(name).is_some_and(|value| value == "true")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::kube::testing::{answer, scripted};

    #[tokio::test]
    async fn a_resource_that_is_gone_has_no_objects_and_other_errors_stand() {
        let (api, _) = scripted(["404 Not Found", "403 Forbidden"].map(|it| answer(it, &json!({})))).await;
        let policies = Collection::new("kyverno.io/v1", "policies");
        assert!(objects(&api, &policies).await.unwrap().is_empty());
        assert!(objects(&api, &policies).await.is_err_and(|error| error.is_forbidden()));
    }
}
