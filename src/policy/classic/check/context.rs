//! Checks of `context` entries.

use super::{Checked, count, each, optional, refuse, refuse_here};
use crate::policy::classic::{ApiCall, ContextEntry, Rule, Variable};

const RESERVED: [&str; 6] =
    ["images", "request", "serviceAccountName", "serviceAccountNamespace", "element", "elementIndex"];

/// The entries of the rule itself, of which Kyverno asks more than of those in `foreach` or `targets`.
pub(super) fn rule(rule: &Rule) -> Checked {
    entries(&rule.context)?;
    let asserts = rule.validate.as_ref().is_some_and(|validate| validate.assert.is_some());
    each("context", &rule.context, |entry| {
        name(&entry.name, asserts)?;
        optional("variable", &entry.variable, variable)?;
        optional("apiCall", &entry.api_call, api_call)?;
        optional("configMap", &entry.config_map, |it| {
            refuse(
                it.namespace.is_empty(),
                "namespace",
                "a namespace is required for configMap context entry",
            )
        })
    })
}

pub(super) fn entries(entries: &[ContextEntry]) -> Checked {
    each("context", entries, |entry| {
        refuse(entry.name.is_empty(), "name", "a name is required for context entries")?;
        let sources = count(&[
            entry.variable.is_some(),
            entry.config_map.is_some(),
            entry.api_call.is_some(),
            entry.image_registry.is_some(),
            entry.global_reference.is_some(),
        ]);
        let message =
            "exactly one of configMap, apiCall, imageRegistry, globalReference or variable is required";
        refuse_here(sources != 1, message)?;
        let required = |field, value: &str| refuse(value.is_empty(), field, "Required value");
        optional("configMap", &entry.config_map, |it| required("name", &it.name))?;
        optional("globalReference", &entry.global_reference, |it| required("name", &it.name))?;
        optional("imageRegistry", &entry.image_registry, |it| required("reference", &it.reference))?;
        optional("apiCall", &entry.api_call, |call| {
            optional("service", &call.service, |it| required("url", &it.url))
        })
    })
}

fn name(name: &str, asserts: bool) -> Checked {
    let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let message = "it must be a single word when the validation rule uses `assert`";
    refuse(asserts && !is_word, "name", format_args!("context entry name {name} is invalid, {message}"))?;
    let root = name.split('.').next().unwrap_or_default();
    let message =
        format_args!("entry name {name} is invalid as it conflicts with a pre-defined variable {root}");
    refuse(RESERVED.contains(&root), "name", message)
}

fn variable(variable: &Variable) -> Checked {
    if !variable.jmes_path.is_empty() {
        return Ok(());
    }
    refuse_here(variable.value.is_none(), "a variable must define a value or a jmesPath expression")?;
    let message = "a variable must define a default value only when a jmesPath expression is defined";
    refuse(variable.default.is_some(), "default", message)
}

fn api_call(call: &ApiCall) -> Checked {
    let has_both = !call.url_path.is_empty() && call.service.is_some();
    refuse(has_both, "urlPath", "a URLPath cannot be used for service API calls")
}
