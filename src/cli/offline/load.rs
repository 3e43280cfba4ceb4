//! From the user's files to a [`Runner`].

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::cluster_files::{UserInfo, read_contexts, read_single};
use super::{Packed, PolicyInfo, Resource, Resources, Runner, Values};
use crate::cli::{Error, Result};
use crate::engine::{CompiledPolicy, Settings, Snapshot};
use crate::lookups::offline::{Offline, is_definition};
use crate::policy::{self, Definition, Diagnostic, Loaded, PolicySet};
use crate::value::Document;

/// All that a run needs besides its resources.
#[derive(Default)]
pub struct Inputs {
    /// Files of policies and of exceptions.
    pub policies: Vec<PathBuf>,
    /// Exceptions that were found among the resources.
    pub inline_exceptions: Vec<Json>,
    pub values: Values,
    pub userinfo: Option<PathBuf>,
    /// Context and ClusterResource files.
    pub contexts: Vec<PathBuf>,
    /// Files of CustomResourceDefinitions.
    pub crds: Vec<PathBuf>,
    /// Files of objects that policies may look up: parameters and targets.
    pub existing: Vec<PathBuf>,
    /// Resources that are too many to be given to [`Runner::load`] unpacked.
    pub packed: Vec<Packed>,
    /// Whether policies may look up the resources themselves.
    pub resources_exist: bool,
    /// What is known before any file is read, such as a test's mocks.
    pub lookup: Offline,
}

impl Inputs {
    /// As in Kyverno's `apply`, the files stand for a cluster that holds all of their objects and nothing else.
    pub fn without_cluster() -> Self {
        let mut inputs = Self { resources_exist: true, ..Self::default() };
        inputs.lookup.is_whole_cluster = true;
        inputs
    }
}

impl Runner {
    /// Also makes `resources` what a webhook would get of them, which depends on the CRDs in all of the files.
    pub fn load(mut inputs: Inputs, resources: &mut [Resource]) -> Result<Self> {
        let set = policy_set(&inputs)?;
        let parents = inputs.values.subresources.iter().map(|it| &it.parent_resource);
        let kinds = parents.map(|parent| (parent.name.clone(), parent.kind.clone())).collect();
        let snapshot = Snapshot::compile(&set, Settings { kinds, ..Settings::default() })?;
        if snapshot.policies().is_empty() {
            return Err(Error::new("the files hold no policy"));
        }
        let mut warnings: Vec<_> = set.warnings().cloned().collect();
        warnings.extend(unused_values(&inputs.values, &snapshot));
        let mut lookup = lookup(&mut inputs, &set, resources)?;
        let UserInfo { roles, cluster_roles, user_info } =
            inputs.userinfo.as_deref().map(read_single).transpose()?.unwrap_or_default();
        if inputs.userinfo.is_some() {
            lookup.set_roles(&json!({ "roles": roles, "clusterRoles": cluster_roles }));
        }
        Ok(Self {
            exception_count: set.items.iter().filter(|item| item.kind() == "PolicyException").count(),
            gatekeeper_configs: set
                .items
                .iter()
                .filter_map(|it| it.definition.gatekeeper()?.config().cloned())
                .collect(),
            policies: describe_all(&snapshot, set),
            snapshot,
            values: inputs.values,
            user_info: Document::from_json(&json!(user_info)),
            lookup,
            warnings,
        })
    }
}

fn policy_set(inputs: &Inputs) -> Result<PolicySet> {
    let mut set = policy::load(&inputs.policies)?;
    for exception in &inputs.inline_exceptions {
        set.items.push(Loaded::from_json(exception.clone())?);
    }
    Ok(set)
}

fn lookup(inputs: &mut Inputs, set: &PolicySet, resources: &mut [Resource]) -> Result<Offline> {
    let mut lookup = std::mem::take(&mut inputs.lookup);
    let mut context = read_contexts(&inputs.contexts)?;
    let definitions = read_definitions(&[&inputs.crds[..], &context.crds].concat())?;
    let mut existing = Resources::read(&inputs.existing).complete()?;

    // A policy may come in one file with the CRD or the GlobalContextEntry that it needs.
    let beside_policies = set.others.iter().map(|it| &it.json);
    let beside_policies =
        beside_policies.filter(|it| is_definition(it) || it["kind"] == "GlobalContextEntry");
    let stored: Vec<_> = definitions.iter().chain(beside_policies).collect();
    let packed = Packed::of_kind(&inputs.packed, "CustomResourceDefinition");
    let others =
        existing.iter().chain(&*resources).map(|it| &it.json).chain(&packed).chain(&context.resources);
    stored.iter().copied().chain(others).for_each(|object| lookup.kinds.learn_from(object));

    context.resources.iter_mut().for_each(|object| lookup.kinds.clear_namespace(object));
    let from_files = existing.iter_mut().chain(&mut *resources).filter(|it| it.payload.is_none());
    from_files.for_each(|resource| lookup.kinds.normalize(&mut resource.json));

    inputs.values.namespaces().for_each(|namespace| lookup.add_object(&namespace));
    context.images.iter().for_each(|image| lookup.add_image(image));
    let reviewed = resources.iter().filter(|it| inputs.resources_exist && it.payload.is_none());
    let objects = context.resources.iter().chain(existing.iter().chain(reviewed).map(|it| &it.json));
    objects.for_each(|object| lookup.add_object(object));
    if inputs.resources_exist {
        Packed::add_to(&mut lookup, &inputs.packed);
    }
    stored.into_iter().for_each(|object| lookup.add_object(object));
    Ok(lookup)
}

pub fn read_definitions(paths: &[PathBuf]) -> Result<Vec<Json>> {
    let mut definitions = Vec::new();
    for path in paths {
        let before = definitions.len();
        let found = Resources::read(std::slice::from_ref(path)).complete()?;
        definitions.extend(found.into_iter().map(|it| it.json).filter(is_definition));
        if definitions.len() == before {
            return Err(Error::new(format_args!("{} holds no CustomResourceDefinition", path.display())));
        }
    }
    Ok(definitions)
}

fn unused_values(values: &Values, snapshot: &Snapshot) -> impl Iterator<Item = Diagnostic> {
    let known: Vec<_> = snapshot.policies().iter().map(|policy| policy.metadata.name.as_str()).collect();
    // One Values file often serves many policies, so only a near miss is worth a warning.
    values.policy_names().filter_map(move |name| {
        let meant = policy::nearest(name, &known).filter(|_| !known.contains(&name))?;
        let doubt = Diagnostic::warning(format_args!("there are values for `{name}`, but no such policy"));
        Some(doubt.with_help(format_args!("did you mean `{meant}`?")))
    })
}

fn describe_all(snapshot: &Snapshot, set: PolicySet) -> Vec<PolicyInfo> {
    let identity =
        |kind: &str, it: &policy::Metadata| (kind.to_owned(), it.namespace.clone(), it.name.clone());
    let written: HashMap<_, _> =
        set.items.iter().map(|item| (identity(item.kind(), item.definition.metadata()), item)).collect();
    let describe_one = |policy: &Arc<CompiledPolicy>| {
        describe(policy, written.get(&identity(&policy.kind, &policy.metadata)).copied())
    };
    snapshot.policies().iter().map(describe_one).collect()
}

fn describe(policy: &Arc<CompiledPolicy>, written: Option<&Loaded>) -> PolicyInfo {
    let classic = match written.map(|it| &it.definition) {
        Some(Definition::Policy(classic)) => Some(classic),
        _ => None,
    };
    let rules = classic.iter().flat_map(|classic| classic.rules());
    let names_namespace = written.is_some_and(|it| it.json["metadata"]["namespace"].is_string());
    PolicyInfo {
        compiled: Arc::clone(policy),
        namespace: if names_namespace { policy.metadata.namespace.clone() } else { String::new() },
        rule_names: rules.map(|each| each.rule.name.clone()).collect(),
        json: written.map(|it| it.json.clone()).unwrap_or_default(),
    }
}
