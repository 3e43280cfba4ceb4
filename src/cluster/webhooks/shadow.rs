//! What becomes of the webhook configurations beside Kyverno.

use serde_json::{Value as Json, json};

use super::{Configuration, Stage};
use crate::cluster::mode::Mode;
use crate::server::{MARK, SHADOW_PREFIX};
use crate::value::Value;

/// What an unreachable shadow may add to a request, for each of its webhooks.
const LONGEST_TIMEOUT_SECONDS: i64 = 3;

/// The match condition that leaves a request with the [`MARK`] to Kyverno.
pub(super) const UNMARKED: &str = "usher/unmarked";

/// `url` is what the addresses start with, if the webhooks call no Service.
pub fn adapt(mode: Mode, configuration: Configuration, url: Option<&url::Url>, built: &mut Json) {
    let Some(webhooks) = built.get_mut("webhooks").and_then(Json::as_array_mut) else { return };
    match (mode, configuration) {
        (Mode::Shadow, Configuration::Resources(_)) => {
            let base = url.map_or("", |url| url.as_str().trim_end_matches('/'));
            for webhook in webhooks {
                soften(webhook);
                edit_address(webhook, |address| {
                    format!("{base}{SHADOW_PREFIX}{}", address.strip_prefix(base).unwrap_or(address))
                });
            }
        }
        (Mode::Shadow, Configuration::Verify) => webhooks.iter_mut().for_each(soften),
        // Policies and exceptions are left to the engine in force.
        (Mode::Shadow, _) => webhooks.clear(),
        (Mode::TakingOver | Mode::HandingBack, Configuration::Resources(Stage::Mutate)) => {
            webhooks.iter_mut().for_each(leave_marked_requests);
        }
        _ => {}
    }
}

/// Whether a stored webhook for resources is as `mode` calls for.
pub fn is_adapted(mode: Mode, stage: Stage, webhook: Value<'_>) -> bool {
    let client = webhook.field("clientConfig");
    let address = client.get("url").unwrap_or(client.at(&["service", "path"])).text();
    let route = address.split("/finegrained/").next().and_then(|it| it.split("/converted/").next());
    let is_shadow = route.is_some_and(|it| it.contains(&format!("{SHADOW_PREFIX}/")));
    let yields =
        webhook.field("matchConditions").items().iter().any(|it| it.field("name").text() == UNMARKED);
    is_shadow == (mode == Mode::Shadow)
        && yields == (stage == Stage::Mutate && matches!(mode, Mode::TakingOver | Mode::HandingBack))
}

/// Changes the webhook's URL, or its path on the Service.
pub fn edit_address(webhook: &mut Json, edit: impl FnOnce(&str) -> String) {
    let place = if webhook["clientConfig"]["url"].is_string() { "url" } else { "service/path" };
    if let Some(Json::String(address)) = webhook.pointer_mut(&format!("/clientConfig/{place}")) {
        *address = edit(address);
    }
}

/// The webhook can then fail no request.
fn soften(webhook: &mut Json) {
    let timeout = webhook["timeoutSeconds"].as_i64().unwrap_or(LONGEST_TIMEOUT_SECONDS);
    webhook["timeoutSeconds"] = timeout.min(LONGEST_TIMEOUT_SECONDS).into();
    webhook["failurePolicy"] = "Ignore".into();
}

fn leave_marked_requests(webhook: &mut Json) {
    let expression = format!(
        "object == null || !has(object.metadata) || !has(object.metadata.selfLink) \
         || object.metadata.selfLink != '{MARK}'"
    );
    let conditions = webhook["matchConditions"].as_array().cloned().unwrap_or_default();
    webhook["matchConditions"] =
        conditions.into_iter().chain([json!({"name": UNMARKED, "expression": expression})]).collect();
}
