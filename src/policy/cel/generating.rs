//! GeneratingPolicy.

use serde::Deserialize;
use serde_json::Value as Json;

use super::frame::Switch;
use super::{Action, Frame, Policy};
use crate::policy::{Definition, Invalid, Metadata};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Generating {
    pub generate: Vec<Generation>,
    evaluation: Evaluation,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Generation {
    pub expression: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Evaluation {
    #[serde(rename = "admission")]
    _admission: Switch,
    generate_existing: Switch,
    synchronize: Switch,
    orphan_downstream_on_policy_delete: Switch,
}

impl Generating {
    pub fn covers_existing(&self) -> bool {
        self.evaluation.generate_existing.enabled == Some(true)
    }

    pub fn synchronizes(&self) -> bool {
        self.evaluation.synchronize.enabled == Some(true)
    }

    pub fn orphans(&self) -> bool {
        self.evaluation.orphan_downstream_on_policy_delete.enabled == Some(true)
    }
}

const FIELDS: &[&str] =
    &["evaluation", "generate", "matchConditions", "matchConstraints", "variables", "webhookConfiguration"];

pub fn read(metadata: Metadata, json: &Json, warnings: &mut Vec<Invalid>) -> Result<Definition, Invalid> {
    let generating: Generating = crate::policy::definition::decode_spec(json)?;
    // The frame knows only the switches that all kinds have.
    let mut shared = json.clone();
    if let Some(switches) = shared.pointer_mut("/spec/evaluation").and_then(Json::as_object_mut) {
        switches.retain(|name, _| name == "admission");
    }
    let (frame, Generating { .. }) = Frame::read(&shared, FIELDS, warnings)?;
    if generating.generate.is_empty() {
        return Err(Invalid::new("Required value: at least one expression is required")
            .within("generate")
            .within("spec"));
    }
    Ok(Definition::Cel(Policy { metadata, frame, action: Action::Generate(generating), native: None }))
}
