//! The writes to Kyverno's webhook configurations that move requests from one engine to the other.
//!
//! The API server takes the mutating webhooks of a request from one view of all configurations, and no write changes
//! two of them. So the choice of the engine has to lie in a single one. Kyverno's gets webhooks that mark each request
//! which Kyverno is about to mutate, and usher's leave a marked request alone. One write then switches Kyverno's
//! webhooks and the marks off together, or on.

use serde_json::{Value as Json, json};

use super::Migration;
use super::objects::{all, path_of};
use crate::cli::{Error, Result};
use crate::cluster::mode::{KYVERNO_LABEL, KYVERNO_MUTATING, Mode};
use crate::cluster::webhooks::shadow::{edit_address, is_adapted};
use crate::cluster::webhooks::{Configuration, Stage, is_disabled, not_in_namespaces, set_disabled};
use crate::kube::key_of;
use crate::server::MARK_ROUTE;
use crate::value::Document;

pub const KYVERNO_VALIDATING: &str = "kyverno-resource-validating-webhook-cfg";

const MARKER_SUFFIX: &str = ".mark.usher.svc";

impl Migration {
    /// Kyverno's configuration for mutating resources, which also records how far the move has come.
    pub async fn kyvernos_mutating(&self) -> Result<Option<Document>> {
        Ok(self.api.get_if_exists(&Stage::Mutate.collection().object(KYVERNO_MUTATING)).await?)
    }

    pub async fn mode(&self) -> Result<Mode> {
        let stored = self.kyvernos_mutating().await?;
        stored.map(|it| Mode::of(it.value())).ok_or_else(|| {
            Error::new(format_args!(
                "there is no {KYVERNO_MUTATING}, so Kyverno is not in force; start it first"
            ))
        })
    }

    pub async fn edit_kyvernos_mutating(&self, change: impl Fn(&mut Json)) -> Result<()> {
        self.api.edit(&Stage::Mutate.collection().object(KYVERNO_MUTATING), change).await?;
        Ok(())
    }

    /// Switches Kyverno's configurations of one stage off or on, but for those that are `spared`.
    pub async fn switch_kyverno(&self, stage: Stage, disabled: bool, spared: &[&str]) -> Result<()> {
        for stored in all(&self.api, &stage.collection().labelled(KYVERNO_LABEL)).await? {
            if !spared.contains(&key_of(stored.value()).1) {
                self.api.edit(&path_of(stored.value()), |it| set_disabled(it, disabled)).await?;
            }
        }
        Ok(())
    }

    async fn ushers(&self, configuration: Configuration) -> Result<Option<Document>> {
        let path = configuration.stage().collection().object(&configuration.name(&self.usher));
        Ok(self.api.get_if_exists(&path).await?)
    }

    /// It is not after `usher webhooks disable`, or once usher has been uninstalled.
    pub async fn is_usher_called(&self) -> Result<bool> {
        let stored = self.ushers(Configuration::Resources(Stage::Mutate)).await?;
        Ok(stored.is_some_and(|it| !is_disabled(it.value())))
    }

    /// Waits until usher's leader has written its webhooks for `mode`.
    pub async fn until_usher_is(&self, mode: Mode) -> Result<()> {
        let has_followed = async || {
            for stage in [Stage::Validate, Stage::Mutate] {
                let Some(stored) = self.ushers(Configuration::Resources(stage)).await? else {
                    return Ok(false);
                };
                if !stored.value().field("webhooks").items().iter().all(|it| is_adapted(mode, stage, *it)) {
                    return Ok(false);
                }
            }
            // This one is written last, and has a webhook whatever the policies are.
            let policy = self.verify_webhook().await?.map(|it| it["failurePolicy"].clone());
            Ok(policy.is_some_and(|it| (it == "Ignore") == (mode == Mode::Shadow)))
        };
        self.wait_until(
            &format!("usher has written its webhooks for the mode {}", mode.as_str()),
            has_followed,
        )
        .await
    }

    async fn verify_webhook(&self) -> Result<Option<Json>> {
        let stored = self.ushers(Configuration::Verify).await?;
        Ok(stored.and_then(|it| Some(it.value().field("webhooks").items().first()?.to_json())))
    }

    /// The `clientConfig` of the webhooks that mark.
    pub async fn marker(&self) -> Result<Json> {
        let mut webhook = self.verify_webhook().await?.ok_or_else(|| Error::new("usher has no webhooks"))?;
        edit_address(&mut webhook, |address| address.replace("/verifymutate", MARK_ROUTE));
        Ok(webhook["clientConfig"].take())
    }
}

/// Puts before Kyverno's webhooks a copy of each that calls `marker`. They come first, because a change after one of
/// Kyverno's would have the API server call that again.
pub fn add_marks(configuration: &mut Json, marker: &Json, ushers_namespace: &str) {
    remove_marks(configuration);
    let Some(webhooks) = configuration.get_mut("webhooks").and_then(Json::as_array_mut) else { return };
    let mut marks = webhooks.clone();
    for (number, mark) in marks.iter_mut().enumerate() {
        mark["name"] = format!("{number}{MARKER_SUFFIX}").into();
        mark["clientConfig"] = marker.clone();
        mark["reinvocationPolicy"] = "Never".into();
        // usher's Pods must be able to start while usher is down.
        let selected = mark["namespaceSelector"]["matchExpressions"].as_array().cloned().unwrap_or_default();
        mark["namespaceSelector"]["matchExpressions"] =
            json!([selected, vec![not_in_namespaces([ushers_namespace])]].concat());
    }
    webhooks.splice(..0, marks);
}

pub fn remove_marks(configuration: &mut Json) {
    if let Some(webhooks) = configuration.get_mut("webhooks").and_then(Json::as_array_mut) {
        webhooks.retain(|it| !it["name"].as_str().is_some_and(|name| name.ends_with(MARKER_SUFFIX)));
    }
}
