//! `context`: the variables that a rule defines or looks up.

use serde::Deserialize;
use serde_json::Value as Json;

use super::RegistryCredentials;

/// The checks see to it that an entry has exactly one source.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct ContextEntry {
    pub name: String,
    pub variable: Option<Variable>,
    pub config_map: Option<NamespacedName>,
    pub api_call: Option<ApiCall>,
    pub image_registry: Option<ImageRegistry>,
    pub global_reference: Option<GlobalReference>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Variable {
    pub value: Option<Json>,
    pub jmes_path: String,
    pub default: Option<Json>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct NamespacedName {
    pub name: String,
    pub namespace: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct ApiCall {
    pub url_path: String,
    pub method: Option<Method>,
    pub data: Vec<RequestData>,
    pub service: Option<ServiceCall>,
    pub jmes_path: String,
    pub default: Option<Json>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "UPPERCASE")]
pub enum Method {
    #[default]
    Get,
    Post,
}

/// One member of a POST's JSON body.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RequestData {
    pub key: String,
    pub value: Json,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct ServiceCall {
    pub url: String,
    pub headers: Vec<Header>,
    pub ca_bundle: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Header {
    pub key: String,
    pub value: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct ImageRegistry {
    pub reference: String,
    pub jmes_path: String,
    pub image_registry_credentials: Option<RegistryCredentials>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct GlobalReference {
    pub name: String,
    pub jmes_path: String,
}
