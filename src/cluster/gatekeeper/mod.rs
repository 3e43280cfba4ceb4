//! Gatekeeper's objects in a cluster. They are entries of the catalog like all others, which are then linked.

mod crds;
pub(super) mod status;

use std::sync::Arc;

use super::catalog::{Content, Entry};
use super::kinds::TEMPLATE;
use crate::engine::Compiled;
use crate::kube::{Collection, Discovery, key_of};
use crate::lookups::live::Synced;
use crate::policy::gatekeeper::{Config, Linker, Object, Webhook};
use crate::policy::{Definition, Invalid, Loaded};

pub fn linker(entries: &[Entry], webhook: Option<Webhook>) -> Linker {
    Linker::new(entries.iter().filter_map(Entry::definition), webhook)
}

pub fn objects(entries: &[Entry]) -> impl Iterator<Item = &Object> {
    entries.iter().filter_map(|entry| entry.definition()?.gatekeeper())
}

/// Compiles again each constraint and mutator that is new, or about which the other objects now say something else.
pub fn link(entries: &mut [Entry], webhook: Webhook, discovery: &Discovery) {
    let linker = linker(entries, Some(webhook));
    let templates = entries.iter().filter(|entry| entry.kind.kind == TEMPLATE.kind);
    let templates: Vec<_> = templates.map(|entry| key_of(entry.object.value()).1.to_owned()).collect();
    for entry in entries {
        let is_stale = |object: &Object| entry.fault.is_some() || !linker.is_current(object);
        let is_linked = matches!(entry.kind.group, "constraints.gatekeeper.sh" | "mutations.gatekeeper.sh");
        if is_linked && entry.definition().and_then(Definition::gatekeeper).is_none_or(is_stale) {
            let (content, fault) = match linked(entry, &linker, &templates) {
                Ok((content, fault)) => (Ok(content), fault),
                Err(fault) => (Err(fault.clone()), Some(fault)),
            };
            let (content, fault) = (Arc::new(content), fault.map(Arc::from));
            *entry = Entry { content, fault, ..entry.clone() }.resolved(discovery);
        }
    }
}

/// A constraint whose template or parameters are at fault stays in force, as an error for the requests that it
/// matches. One whose template has been deleted is about to go too.
fn linked(entry: &Entry, linker: &Linker, templates: &[String]) -> Result<(Content, Option<String>), String> {
    let mut loaded = Loaded::from_json(entry.object.value().to_json()).map_err(|error| error.to_string())?;
    let has_template = templates.contains(&loaded.kind().to_lowercase());
    let fault = match &mut loaded.definition {
        Definition::Gatekeeper(object) => linker.link(object, &mut Vec::new()).err(),
        _ => None,
    };
    let fault = match fault.as_ref().map(Invalid::to_string) {
        Some(fault) if !has_template => return Err(fault),
        Some(_) if linker.template(loaded.kind()).is_none() => {
            Some("its template does not compile".to_owned())
        }
        fault => fault,
    };
    let mut compiled = Compiled::compile(&loaded).map_err(|error| error.to_string())?;
    if let Compiled::Policy(policy) = &mut compiled {
        let rules = Arc::get_mut(policy).into_iter().flat_map(|policy| &mut policy.rules);
        rules.for_each(|rule| rule.fault = fault.as_deref().map(Box::from));
    }
    Ok((Content::Definition(Box::new(loaded.definition), compiled), fault))
}

/// What the Config and the SyncSets want in `data.inventory`, of the kinds that the cluster serves.
pub fn synced(entries: &[Entry], discovery: &Discovery) -> Synced {
    synced_by(objects(entries).filter_map(Object::config), discovery)
}

pub fn synced_by<'c>(configs: impl IntoIterator<Item = &'c Config>, discovery: &Discovery) -> Synced {
    let mut synced = Synced::default();
    for config in configs {
        let served = config.synced.iter().filter_map(|it| discovery.by_kind(&it.api_version(), &it.kind));
        synced.collections.extend(served.map(|resource| resource.collection()));
        synced.exemptions.extend_from_slice(&config.exemptions);
    }
    synced.collections.sort_by_key(Collection::path);
    synced.collections.dedup();
    synced
}
