//! The values of usher's chart that give Kyverno's behaviour. They come from what runs, and not from Kyverno's values,
//! so templates are expanded and it does not matter how Kyverno was installed.

use serde_json::{Value as Json, json};

use super::kyverno::{ADMISSION, BACKGROUND, CLEANUP, Kyverno, REPORTS};
use crate::cluster::Installation;
use crate::cluster::catalog::Entry;
use crate::cluster::kinds::Role;
use crate::kube::key_of;
use crate::value::Value;

/// How a flag's or a setting's text becomes a value.
#[derive(Clone, Copy)]
enum Form {
    Text,
    /// A switch, a number or a structure.
    Json,
    /// Parted by commas.
    List,
}

/// Each with its default in Kyverno's chart, for which usher's own default will do, and the path of its value.
const FLAGS: [(&str, &str, &str, Form); 30] = [
    ("admissionReports", "true", "features.admissionReports.enabled", Form::Json),
    ("aggregateReports", "true", "features.aggregateReports.enabled", Form::Json),
    ("allowHTTPInNamespacedPolicies", "false", "features.httpCalls.allowInNamespacedPolicies", Form::Json),
    ("allowInsecureRegistry", "false", "features.registryClient.allowInsecure", Form::Json),
    ("allowedResults", "", "reportsController.extraArgs.allowedResults", Form::Text),
    ("apiCallTimeout", "30s", "features.globalContext.apiCallTimeout", Form::Text),
    ("backgroundScan", "true", "features.backgroundScan.enabled", Form::Json),
    ("backgroundScanInterval", "1h", "features.backgroundScan.backgroundScanInterval", Form::Text),
    ("enablePolicyException", "false", "features.policyExceptions.enabled", Form::Json),
    (
        "enableReporting",
        "validate,mutate,mutateExisting,imageVerify,generate",
        "reportsController.extraArgs.enableReporting",
        Form::Text,
    ),
    ("enableTuf", "false", "features.tuf.enabled", Form::Json),
    ("exceptionNamespace", "", "features.policyExceptions.namespace", Form::Text),
    ("excludeBootstrapResources", "false", "features.excludeBootstrapResources.enabled", Form::Json),
    ("forceFailurePolicyIgnore", "false", "features.forceFailurePolicyIgnore.enabled", Form::Json),
    ("httpAllowlist", "", "features.httpCalls.allowlist", Form::List),
    ("httpBlocklist", "", "features.httpCalls.blocklist", Form::List),
    ("imagePullSecrets", "", "existingImagePullSecrets", Form::List),
    ("loggingFormat", "text", "features.logging.format", Form::Text),
    ("maxAPICallResponseLength", "2000000", "features.globalContext.maxApiCallResponseLength", Form::Json),
    ("maxGlobalContextEntries", "0", "features.globalContext.maxGlobalContextEntries", Form::Json),
    (
        "mutatingAdmissionPolicyReports",
        "false",
        "features.mutatingAdmissionPolicyReports.enabled",
        Form::Json,
    ),
    ("omitEvents", "", "features.omitEvents.eventTypes", Form::List),
    ("openreportsEnabled", "false", "openreports.enabled", Form::Json),
    ("policyReports", "true", "features.policyReports.enabled", Form::Json),
    (
        "registryCredentialHelpers",
        "default,google,amazon,azure,github",
        "features.registryClient.credentialHelpers",
        Form::List,
    ),
    ("tufMirror", "", "features.tuf.mirror", Form::Text),
    ("tufRoot", "", "features.tuf.root", Form::Text),
    ("tufRootRaw", "", "features.tuf.rootRaw", Form::Text),
    (
        "validatingAdmissionPolicyReports",
        "true",
        "features.validatingAdmissionPolicyReports.enabled",
        Form::Json,
    ),
    ("webhookTimeout", "10", "admissionController.container.extraArgs.webhookTimeout", Form::Text),
];

/// The flags that change what Kyverno does when they are on, and that usher has no counterpart of.
pub const LOST_FLAGS: [&str; 1] = ["protectManagedResources"];

const SETTINGS: [(&str, Form); 13] = [
    ("defaultRegistry", Form::Text),
    ("enableDefaultRegistryMutation", Form::Json),
    ("excludeClusterRoles", Form::List),
    ("excludeGroups", Form::List),
    ("excludeRoles", Form::List),
    ("excludeUsernames", Form::List),
    ("generateSuccessEvents", Form::Json),
    ("matchConditions", Form::Json),
    ("maxContextSize", Form::Text),
    ("successEventActions", Form::Text),
    ("webhookAnnotations", Form::Json),
    ("webhookLabels", Form::Json),
    ("webhooks", Form::Json),
];

/// The starts of the names of the variables for proxies, clouds and Vault.
const VARIABLES: [&str; 10] = [
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "NO_PROXY",
    "AWS_",
    "AZURE_",
    "GOOGLE_",
    "GITHUB_",
    "VAULT_",
    "BAO_",
    "TRANSIT_",
];

impl Form {
    fn read(self, text: &str) -> Json {
        match self {
            Self::Text => text.into(),
            Self::Json => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
            Self::List => text.split(',').map(str::trim).filter(|it| !it.is_empty()).collect(),
        }
    }
}

/// `settings` and `metrics` are the `data` of Kyverno's two ConfigMaps.
pub fn of(
    kyverno: &Kyverno,
    settings: Value<'_>,
    metrics: Value<'_>,
    entries: &[Entry],
    usher: &Installation,
) -> Json {
    let mut values =
        json!({"fullnameOverride": usher.name, "crds": {"install": false}, "config": config(settings)});
    let mut set =
        |path: &str, value: Json| *path.split('.').fold(&mut values, |it, key| &mut it[key]) = value;
    for key in ["namespaces", "metricsExposure"] {
        metrics
            .field(key)
            .as_str()
            .inspect(|text| set(&format!("metricsConfig.{key}"), Form::Json.read(text)));
    }
    for (flag, default, path, form) in FLAGS {
        kyverno.flag(flag).filter(|text| *text != default).inspect(|text| set(path, form.read(text)));
    }
    let is_elsewhere = |entry: &&Entry| {
        kyverno.flag("exceptionNamespace").is_none_or(|it| it != "*" && it != key_of(entry.object.value()).0)
    };
    if entries
        .iter()
        .filter(|it| it.kind.role == Role::Exception)
        .filter(is_elsewhere)
        .any(|it| kyverno.heeds(it))
    {
        set("admissionController.container.extraArgs.cel-exceptions-anywhere", true.into());
    }
    for (controller, key) in
        [(BACKGROUND, "backgroundController"), (CLEANUP, "cleanupController"), (REPORTS, "reportsController")]
    {
        if kyverno.deployment(controller).is_null() {
            set(&format!("{key}.enabled"), false.into());
        }
    }
    let pod = kyverno.pod(ADMISSION);
    for key in ["nodeSelector", "tolerations", "priorityClassName", "hostNetwork"] {
        pod.get(key).inspect(|it| set(&format!("admissionController.{key}"), it.to_json()));
    }
    if pod.get("hostNetwork").is_some() {
        // Kyverno has the usual ports of the node.
        set("admissionController.webhookServer.port", 9543.into());
        set("admissionController.metering.port", 8100.into());
    }
    let token = kyverno.volume("apicall-token").at(&["projected", "sources"]).items().first();
    token.inspect(|it| set("apiCallToken.audience", it.at(&["serviceAccountToken", "audience"]).to_json()));
    let is_read = |variable: &&Value<'_>| {
        let name = variable.field("name").text().to_uppercase();
        VARIABLES.iter().any(|start| name.starts_with(start))
    };
    let variables: Vec<_> = kyverno.variables().iter().filter(is_read).map(|it| it.to_json()).collect();
    if !variables.is_empty() {
        set("admissionController.container.extraEnvVars", variables.into());
    }
    values
}

/// A key that Kyverno's ConfigMap lacks means none, where usher's would have a default.
fn config(settings: Value<'_>) -> Json {
    let mut config = json!({"excludeGroups": [], "webhooks": {}});
    for (key, form) in SETTINGS {
        settings.field(key).as_str().inspect(|text| config[key] = form.read(text));
    }
    // Before Kyverno 1.13, `webhooks` was a list of one.
    if let Some(list) = config["webhooks"].as_array() {
        config["webhooks"] = list.first().cloned().unwrap_or_else(|| json!({}));
    }
    let filters = settings.field("resourceFilters").text().split_inclusive(']');
    config["resourceFilters"] = filters.filter_map(|it| Some(&it[it.find('[')?..])).collect();
    config
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::Document;

    #[test]
    fn settings_get_the_forms_of_the_charts_values_and_no_default_of_ushers() {
        let settings = json!({
            "resourceFilters": "[Event,*,*][*/*,a,*]\n [Pod/?*, b, c] ",
            "excludeUsernames": "a, !b",
            "webhooks": r#"[{"objectSelector": {}}]"#,
            "generateSuccessEvents": "true",
            "updateRequestThreshold": "1000",
        });
        let expected = json!({
            "resourceFilters": ["[Event,*,*]", "[*/*,a,*]", "[Pod/?*, b, c]"],
            "excludeUsernames": ["a", "!b"],
            "excludeGroups": [],
            "webhooks": {"objectSelector": {}},
            "generateSuccessEvents": true,
        });
        assert_eq!(config(Document::from_json(&settings).value()), expected);
    }
}
