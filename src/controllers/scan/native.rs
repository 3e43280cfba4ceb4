//! Kubernetes' own admission policies and their bindings. The API server enforces them, and usher only reports on
//! them.

use std::collections::HashMap;
use std::sync::Arc;

use crate::controllers::reports::Args;
use crate::engine::{Compiled, CompiledPolicy, Settings, Snapshot};
use crate::kube::{Api, Collection, Discovery, Informer, InformerOptions, Signal, fingerprint, key_of};
use crate::policy::{Definition, Loaded};
use crate::server::STACK;
use crate::value::{Document, Value};

const GROUP: &str = "admissionregistration.k8s.io";

#[derive(Default)]
pub struct NativePolicies {
    /// By a digest of the policy and its bindings. One that does not compile is `None`.
    compiled: HashMap<u64, Option<Arc<NativePolicy>>>,
    pub engine: Snapshot,
}

type NativePolicy = (Definition, Arc<CompiledPolicy>);

impl NativePolicies {
    pub fn policies(&self) -> impl Iterator<Item = (&Definition, &Arc<CompiledPolicy>)> {
        self.compiled.values().flatten().map(|policy| (&policy.0, &policy.1))
    }
}

pub struct NativeWatches {
    api: Api,
    changed: Signal,
    /// Each kind that is reported on, as the plurals of its policies and of its bindings.
    kinds: Vec<[&'static str; 2]>,
    informers: HashMap<&'static str, (Collection, Informer)>,
    current: Arc<NativePolicies>,
}

impl NativeWatches {
    pub fn new(api: &Api, args: &Args, changed: &Signal) -> Self {
        let kinds = [
            (
                args.validating_admission_policy_reports,
                ["validatingadmissionpolicies", "validatingadmissionpolicybindings"],
            ),
            (
                args.mutating_admission_policy_reports,
                ["mutatingadmissionpolicies", "mutatingadmissionpolicybindings"],
            ),
        ];
        let kinds = kinds
            .into_iter()
            .filter(|(is_on, _)| args.background_scan && *is_on)
            .map(|(_, kind)| kind)
            .collect();
        Self {
            api: api.clone(),
            changed: changed.clone(),
            kinds,
            informers: HashMap::new(),
            current: Arc::default(),
        }
    }

    /// The same `Arc` until a policy or a binding changes. `None` while they are still to be listed.
    pub fn policies(&mut self, discovery: &Discovery) -> Option<Arc<NativePolicies>> {
        self.watch(discovery);
        let mut compiled = HashMap::new();
        for &[policies, bindings] in &self.kinds {
            // Without its bindings, a policy would seem to apply to everything.
            let (Some(policies), Some(bindings)) = (self.objects(policies)?, self.objects(bindings)?) else {
                continue;
            };
            for policy in policies.iter().map(|it| it.value()).filter(|it| !is_generated_by_kyverno(*it)) {
                let is_bound =
                    |binding: &Value<'_>| binding.at(&["spec", "policyName"]).text() == key_of(policy).1;
                let bound: Vec<_> = bindings.iter().map(|it| it.value()).filter(is_bound).collect();
                let digest =
                    bound.iter().fold(fingerprint(policy), |sum, &it| sum.wrapping_add(fingerprint(it)));
                let known = self.current.compiled.get(&digest).cloned();
                compiled.insert(digest, known.unwrap_or_else(|| compile_or_warn(policy, &bound)));
            }
        }
        let known = &self.current.compiled;
        if compiled.len() != known.len() || compiled.keys().any(|digest| !known.contains_key(digest)) {
            let policies = compiled.values().flatten().map(|policy| Arc::clone(&policy.1)).collect();
            let engine = Snapshot::new(policies, Vec::new(), Settings::default());
            self.current = Arc::new(NativePolicies { compiled, engine });
        }
        Some(Arc::clone(&self.current))
    }

    fn watch(&mut self, discovery: &Discovery) {
        for &plural in self.kinds.iter().flatten() {
            match discovery.versions(GROUP, plural).next().map(|served| served.collection()) {
                None => _ = self.informers.remove(plural),
                Some(served) if self.informers.get(plural).is_some_and(|(watched, _)| *watched == served) => {
                }
                Some(served) => {
                    let informer =
                        Informer::start(&self.api, served.clone(), InformerOptions::raising(&self.changed));
                    self.informers.insert(plural, (served, informer));
                }
            }
        }
    }

    /// `None` while it is being listed, and `Some(None)` if it is not served or usher may not list it.
    fn objects(&self, plural: &str) -> Option<Option<Vec<Arc<Document>>>> {
        let Some((_, informer)) = self.informers.get(plural) else { return Some(None) };
        let health = informer.health();
        if health.listed {
            return Some(Some(informer.objects()));
        }
        health.failure.filter(|error| !error.is_transient()).map(|_| None)
    }
}

/// Such a policy repeats one of Kyverno's kinds, whose results are reported already.
fn is_generated_by_kyverno(policy: Value<'_>) -> bool {
    let owners = policy.at(&["metadata", "ownerReferences"]).items();
    let group = |owner: &Value<'_>| owner.field("apiVersion").text().split('/').next().map(String::from);
    owners
        .iter()
        .filter_map(group)
        .any(|group| matches!(group.as_str(), "kyverno.io" | "policies.kyverno.io"))
}

fn compile_or_warn(policy: Value<'_>, bindings: &[Value<'_>]) -> Option<Arc<NativePolicy>> {
    let compiled = stacker::grow(STACK, || compile(policy, bindings)).inspect_err(|error| {
        let (kind, name) = (policy.field("kind").text(), key_of(policy).1);
        tracing::warn!(
            kind,
            name,
            error,
            "usher cannot evaluate this policy, so it gets no reports; the API server still enforces it"
        );
    });
    compiled.ok().map(Arc::new)
}

fn compile(policy: Value<'_>, bindings: &[Value<'_>]) -> Result<NativePolicy, String> {
    let read = |object: Value<'_>| Loaded::from_json(object.to_json()).map_err(|error| error.to_string());
    let mut loaded = read(policy)?;
    for &binding in bindings {
        if let (Definition::Cel(policy), Definition::Binding(binding)) =
            (&mut loaded.definition, read(binding)?.definition)
        {
            policy.native.get_or_insert_default().bindings.push(binding);
        }
    }
    match Compiled::compile(&loaded).map_err(|error| error.to_string())? {
        Compiled::Policy(compiled) => Ok((loaded.definition, compiled)),
        Compiled::Exception(_) | Compiled::Part(_) => Err("it is no policy".into()),
    }
}
