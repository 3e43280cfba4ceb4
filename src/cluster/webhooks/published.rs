//! The installation's webhook configurations as the cluster holds them.

use std::collections::BTreeSet;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::build::REINVOKED;
use super::{Configuration, Stage, Target};
use crate::cluster::Installation;
use crate::cluster::ca_bundle::blocks;
use crate::kube::{Api, Informer, InformerOptions, Signal};
use crate::server::PublishedRoutes;
use crate::value::{Document, Value};

pub struct Published {
    installation: Installation,
    mutating: Informer,
    validating: Informer,
}

impl Published {
    /// Not narrowed by label, since an outside edit can remove the label.
    pub fn watch(api: &Api, installation: &Installation, changed: &Signal) -> Self {
        let [mutating, validating] = [Stage::Mutate, Stage::Validate]
            .map(|stage| Informer::start(api, stage.collection(), InformerOptions::raising(changed)));
        Self { installation: installation.clone(), mutating, validating }
    }

    pub fn is_listed(&self) -> bool {
        self.mutating.health().listed && self.validating.health().listed
    }

    pub fn get(&self, configuration: Configuration) -> Option<Arc<Document>> {
        let mirror = if configuration.stage() == Stage::Mutate { &self.mutating } else { &self.validating };
        mirror.get("", &configuration.name(&self.installation))
    }

    pub fn all(&self) -> impl Iterator<Item = Arc<Document>> {
        Configuration::ALL.into_iter().filter_map(|configuration| self.get(configuration))
    }

    /// Which policies the resource webhooks single out.
    pub fn routes(&self) -> PublishedRoutes {
        let [mutating, validating] =
            [Stage::Mutate, Stage::Validate].map(|it| self.get(Configuration::Resources(it)));
        let reinvoked = mutating
            .iter()
            .flat_map(|it| it.value().at(&["metadata", "annotations", REINVOKED]).text().split(','));
        let webhooks = validating.iter().flat_map(|it| it.value().field("webhooks").items());
        let own = webhooks.clone().filter(|it| {
            it.field("matchConditions").items().iter().all(|it| it.field("name").text() != "usher/converted")
        });
        PublishedRoutes {
            combines_validation: webhooks.clone().any(is_combined),
            reinvoked: reinvoked.map(String::from).collect(),
            own_webhooks: own.filter_map(own_policy).map(String::from).collect(),
        }
    }

    /// What other webhooks may change after usher's. The API server calls configurations in the order of their names,
    /// and then once more the webhooks that ask for it.
    pub fn mutated_later(&self) -> Vec<Target> {
        let own = Configuration::Resources(Stage::Mutate).name(&self.installation);
        let mut targets = BTreeSet::new();
        for configuration in self.mutating.objects() {
            let name = configuration.value().at(&["metadata", "name"]).text();
            let is_later = |webhook: &&Value<'_>| {
                name > own.as_str() || name != own && webhook.field("reinvocationPolicy").text() == "IfNeeded"
            };
            let webhooks = configuration.value().field("webhooks").items().iter().filter(is_later);
            targets.extend(
                webhooks.flat_map(|it| it.field("rules").items()).flat_map(|&it| Target::of_rule(it)),
            );
        }
        Vec::from_iter(targets)
    }

    /// Each webhook's `caBundle`, decoded.
    fn bundles(&self) -> Vec<String> {
        let mut bundles = Vec::new();
        for configuration in self.all() {
            let webhooks = configuration.value().field("webhooks").items().iter();
            let decoded =
                webhooks.map(|webhook| STANDARD.decode(webhook.at(&["clientConfig", "caBundle"]).text()));
            bundles.extend(
                decoded.map(|bytes| String::from_utf8(bytes.unwrap_or_default()).unwrap_or_default()),
            );
        }
        bundles
    }

    /// The bundle of the first webhook that has one.
    pub fn bundle(&self) -> String {
        self.bundles().into_iter().find(|bundle| !bundle.is_empty()).unwrap_or_default()
    }

    /// Whether no webhook lacks a certificate of `ca`.
    pub fn trusts(&self, ca: &str) -> bool {
        let bundles = self.bundles();
        blocks(ca).all(|block| bundles.iter().all(|bundle| bundle.contains(&block)))
    }
}

/// Whether a stored webhook for resources serves the `Fail` policies of all families.
pub fn is_combined(webhook: &Value<'_>) -> bool {
    own_policy(webhook).is_none()
        && !address(webhook).contains("/converted/")
        && ["/validate", "/mutate"].iter().any(|route| address(webhook).ends_with(route))
}

/// The key of the policy that has `webhook` to itself.
fn own_policy<'a>(webhook: &Value<'a>) -> Option<&'a str> {
    Some(address(webhook).split_once("/finegrained/")?.1)
}

/// Its URL, or its path on the Service.
fn address<'a>(webhook: &Value<'a>) -> &'a str {
    let client = webhook.field("clientConfig");
    client.get("url").unwrap_or(client.at(&["service", "path"])).text()
}
