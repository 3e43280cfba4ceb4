//! The emergency switch. It lives in the configurations themselves, which no webhook can guard, so it
//! works while usher is down. A disabled webhook keeps its rules and gains a condition that is never true.

use serde_json::{Value as Json, json};

use super::Configuration;
use crate::cluster::Installation;
use crate::kube::{Api, ApiError};
use crate::value::Value;

/// The name of the annotation, and of the condition.
const DISABLED: &str = "usher/disabled";

pub fn is_disabled(configuration: Value<'_>) -> bool {
    configuration.at(&["metadata", "annotations", DISABLED]).text() == "true"
}

pub fn set_disabled(configuration: &mut Json, disabled: bool) {
    let annotations = &mut configuration["metadata"]["annotations"];
    if disabled {
        annotations[DISABLED] = "true".into();
    } else if let Some(annotations) = annotations.as_object_mut() {
        annotations.shift_remove(DISABLED);
    }
    let webhooks = configuration.get_mut("webhooks").and_then(Json::as_array_mut).into_iter().flatten();
    for webhook in webhooks {
        let mut conditions = webhook["matchConditions"].as_array().cloned().unwrap_or_default();
        conditions.retain(|condition| condition["name"] != DISABLED);
        conditions.extend(disabled.then(|| json!({"name": DISABLED, "expression": "false"})));
        webhook["matchConditions"] = conditions.into();
    }
}

/// Switches every configuration of the installation, and returns the names of those that exist.
pub async fn switch(api: &Api, installation: &Installation, disabled: bool) -> Result<Vec<String>, ApiError> {
    let mut switched = Vec::new();
    for configuration in Configuration::ALL {
        let name = configuration.name(installation);
        if api
            .edit(&configuration.stage().collection().object(&name), |it| set_disabled(it, disabled))
            .await?
        {
            switched.push(name);
        }
    }
    Ok(switched)
}
