//! Every policy and exception in the cluster, each compiled once for each change of its own.

use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::defaults::CrdDefaults;
use super::kinds::{CONSTRAINT, Kind, Role};
use super::salvage;
use super::webhooks::{WebhookRequirements, WebhookSettings};
use crate::engine::{Compiled, CompiledPolicy, Settings, Snapshot};
use crate::kube::{Api, ApiError, Collection, Discovery, is_whole, key_of, uid_of};
use crate::lookups::live::GlobalEntry;
use crate::policy::{Definition, Invalid};
use crate::server::STACK;
use crate::value::{Document, Value};

const PARTLY_IN_FORCE: &str =
    "What compiles is in force, and what does not is an error for the requests that it matches";

#[derive(Default)]
pub struct Catalog {
    /// Grows whenever anything but a status changes.
    pub revision: u64,
    /// Whether every watch is up. Nothing is written to the cluster from a catalog that may be stale.
    pub is_current: bool,
    pub entries: Vec<Entry>,
    pub webhook_settings: WebhookSettings,
    /// Made of these entries.
    pub engine: Arc<Snapshot>,
}

#[derive(Clone)]
pub struct Entry {
    pub kind: &'static Kind,
    /// As the cluster holds it, with its status.
    pub object: Arc<Document>,
    /// The same `Arc` until what was written changes.
    pub content: Arc<Result<Content, String>>,
    /// Why it does not compile, wholly or in part.
    pub fault: Option<Arc<str>>,
    pub requirements: Option<Arc<WebhookRequirements>>,
}

pub enum Content {
    /// A policy or an exception.
    Definition(Box<Definition>, Compiled),
    Global(Arc<GlobalEntry>),
}

impl Content {
    /// Also gives what is wrong with a policy of which only a part is in force.
    fn load(
        kind: &Kind,
        object: Value<'_>,
        defaults: &CrdDefaults<'_>,
        ignores_failures: bool,
    ) -> Result<(Self, Option<String>), String> {
        if !is_whole(object) {
            return Err("it is nested too deeply".into());
        }
        let mut json = object.to_json();
        if kind.role == Role::GlobalContext {
            let entry = GlobalEntry::from_json(&json).map_err(|invalid| invalid.to_string())?;
            return Ok((Self::Global(Arc::new(entry)), None));
        }
        if ignores_failures && kind.role == Role::Policy {
            ignore_failures(&mut json);
        }
        let mut compiled = salvage::compile(&json);
        if compiled.as_ref().is_err_and(Invalid::is_unknown_field) {
            json = defaults.strip(json);
            compiled = salvage::compile(&json);
        }
        let ((definition, compiled), fault) = match compiled {
            Ok(whole) => (whole, None),
            Err(fault) => {
                (salvage::salvage(&json, &fault).ok_or_else(|| fault.to_string())?, Some(fault.to_string()))
            }
        };
        Ok((Self::Definition(Box::new(definition), compiled), fault))
    }
}

/// A ClusterPolicy or Policy has two places for its failure policy, and may use only one.
fn ignore_failures(policy: &mut Json) {
    if let Some(inner) =
        policy.pointer_mut("/spec/webhookConfiguration/failurePolicy").filter(|it| !it.is_null())
    {
        *inner = "Ignore".into();
    } else if let Some(Json::Object(spec)) = policy.get_mut("spec") {
        spec.insert("failurePolicy".into(), "Ignore".into());
    }
}

impl Entry {
    /// `ignores_failures` is `--force-failure-policy-ignore`.
    pub fn load(
        kind: &'static Kind,
        object: Arc<Document>,
        discovery: &Discovery,
        defaults: &CrdDefaults<'_>,
        ignores_failures: bool,
    ) -> Self {
        let load = || Content::load(kind, object.value(), defaults, ignores_failures);
        let (content, fault) = match stacker::grow(STACK, load) {
            Ok((content, None)) => (Ok(content), None),
            Ok((content, Some(fault))) => (Ok(content), Some(format!("{fault}. {PARTLY_IN_FORCE}").into())),
            Err(fault) => (Err(fault.clone()), Some(fault.into())),
        };
        Self { kind, object, content: Arc::new(content), fault, requirements: None }.resolved(discovery)
    }

    /// With its webhook requirements worked out against what the cluster serves now.
    pub fn resolved(self, discovery: &Discovery) -> Self {
        let policy = self.policy().filter(|policy| policy.admission).zip(self.definition());
        let requirements = policy.and_then(|(policy, written)| {
            Some(WebhookRequirements::of(written, discovery)?.at_admission(policy))
        });
        Self { requirements: requirements.map(Arc::new), ..self }
    }

    pub fn policy(&self) -> Option<&Arc<CompiledPolicy>> {
        if let Ok(Content::Definition(_, Compiled::Policy(policy))) = &*self.content {
            Some(policy)
        } else {
            None
        }
    }

    /// `None` for a GlobalContextEntry, and for what is invalid.
    pub fn definition(&self) -> Option<&Definition> {
        if let Ok(Content::Definition(definition, _)) = &*self.content { Some(definition) } else { None }
    }

    pub fn uid(&self) -> &str {
        uid_of(self.object.value())
    }

    /// Sets these fields of its status, unless they have those values. Null stands for a field that is absent.
    pub async fn patch_status(&self, api: &Api, fields: Json) -> Result<(), ApiError> {
        let (object, mut wanted) = (self.object.value(), fields.as_object().into_iter().flatten());
        if wanted.all(|(key, value)| object.at(&["status", key]).to_json() == *value) {
            return Ok(());
        }
        let is_constraint = self.kind.group == CONSTRAINT.group;
        let plural =
            if is_constraint { object.field("kind").text().to_lowercase() } else { self.kind.plural() };
        let (collection, (namespace, name)) =
            (Collection::new(object.field("apiVersion").text(), &plural), key_of(object));
        let path = format!("{}/status", collection.within(namespace).object(name));
        api.merge_patch(&path, &json!({ "status": fields })).await.map(drop)
    }

    /// Whether `newer` differs at most in its status. Annotations steer autogen, and raise no generation.
    pub fn is_same_definition(&self, newer: &Document) -> bool {
        if std::ptr::eq(&*self.object, newer) {
            return true;
        }
        let same = |key| self.object.value().at(&["metadata", key]) == newer.value().at(&["metadata", key]);
        ["generation", "annotations", "labels"].into_iter().all(same)
    }
}

impl Catalog {
    fn contents(&self) -> impl Iterator<Item = &Content> {
        self.entries.iter().filter_map(|entry| entry.content.as_ref().as_ref().ok())
    }

    pub fn snapshot(&self, settings: Settings) -> Snapshot {
        let compiled = self.contents().filter_map(|content| match content {
            Content::Definition(_, compiled) => Some(compiled.clone()),
            Content::Global(_) => None,
        });
        Snapshot::of(compiled, settings)
    }

    /// The oldest first, so that a limit on their number keeps those that are in use.
    pub fn globals(&self) -> impl Iterator<Item = Arc<GlobalEntry>> {
        let mut entries: Vec<_> =
            self.entries.iter().filter(|it| it.kind.role == Role::GlobalContext).collect();
        entries.sort_by_key(|entry| entry.object.value().at(&["metadata", "creationTimestamp"]).text());
        entries.into_iter().filter_map(|entry| match &*entry.content {
            Ok(Content::Global(entry)) => Some(Arc::clone(entry)),
            _ => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::cluster::kinds::KINDS;

    #[test]
    fn the_deepest_policy_compiles_whatever_the_threads_stack() {
        let pattern = (0..240).fold(json!("{{ request.name }}"), |inner, _| json!({"a": inner}));
        let rule = json!({"name": "a", "match": {"resources": {"kinds": ["Pod"]}}, "validate": {"pattern": pattern}});
        let object = Arc::new(Document::from_json(&json!({
            "apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": "a"}, "spec": {"rules": [rule]},
        })));
        let load = move || {
            Entry::load(
                &KINDS[0],
                object,
                &Discovery::default(),
                &CrdDefaults::new(&crate::expr::NoLookup, std::time::Instant::now()),
                false,
            )
        };
        let entry = std::thread::Builder::new().stack_size(64 << 10).spawn(load).unwrap().join().unwrap();
        assert_eq!(entry.content.as_ref().as_ref().err(), None);
    }
}
