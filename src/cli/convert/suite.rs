//! The user's `kyverno-test.yaml`: runs it as it is written, to learn its requests and what the classic policies do.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::compare::{Base, Case, Judged};
use super::inputs::{Input, absolute};
use crate::cli::offline::{Evaluated, Resource, Resources, Runner};
use crate::cli::test::manifest::{Expectation, Test};
use crate::cli::{Error, Result};
use crate::expr::{Lookup, LookupError, Query, Wait};
use crate::policy::{Definition, Operation, files};
use crate::value::Document;

pub struct Suite {
    pub file: PathBuf,
    pub written: Json,
    /// Its Values, inline or from their file.
    pub values: Json,
    pub expectations: Vec<Expectation>,
    pub resources: Vec<Resource>,
    /// The files of its policies, and of its exceptions.
    pub policy_files: Vec<PathBuf>,
    pub exception_files: Vec<PathBuf>,
    /// Parameters and the sources of clones, which CEL policies look up.
    pub existing: Vec<Json>,
    runner: Arc<Runner>,
}

/// One request of a test to one policy.
pub struct Run {
    pub resource: usize,
    pub operation: Option<Operation>,
    pub case: Case,
    /// With the variables that the test's values set.
    pub as_tested: Judged,
}

impl Lookup for Runner {
    fn fetch(&self, query: &Query<'_>, wait: Option<Wait<'_>>) -> Result<Arc<Document>, LookupError> {
        self.lookup().fetch(query, wait)
    }
}

impl Suite {
    /// The tests in `file` that are about one of `policies`.
    pub fn read(file: &Path, policies: &[Input]) -> Result<Vec<Self>> {
        let folder = file.parent().unwrap_or(Path::new(""));
        let mut suites = Vec::new();
        for (mut test, document) in Test::read(file)?.into_iter().zip(files::read_file(file)?.documents()?) {
            let written = document.json;
            let paths = |key: &str| {
                Vec::from_iter(
                    written[key]
                        .as_array()
                        .into_iter()
                        .flatten()
                        .filter_map(|it| Some(absolute(&folder.join(it.as_str()?)))),
                )
            };
            let (policy_files, exception_files) = (paths("policies"), paths("exceptions"));
            if !policies.iter().any(|it| policy_files.iter().any(|file| it.file.starts_with(file))) {
                continue;
            }
            let mut inputs = test.inputs(folder)?;
            let sources = test.results.iter().map(|it| &it.clone_source_resource).filter(|it| !it.is_empty());
            inputs.existing.extend(sources.map(|it| folder.join(it)).collect::<BTreeSet<_>>());
            inputs.lookup.is_whole_cluster = true;
            let existing =
                Resources::read(&inputs.existing).complete()?.into_iter().map(|it| it.json).collect();
            let mut resources = Resources::read(&test.resource_paths(folder)).complete()?;
            let runner = Arc::new(Runner::load(inputs, &mut resources)?);
            let values = match written["variables"]
                .as_str()
                .filter(|it| !it.is_empty() && written["values"].is_null())
            {
                Some(name) => files::read_file(&folder.join(name))?
                    .documents()?
                    .pop()
                    .map(|it| it.json)
                    .unwrap_or_default(),
                None => written["values"].clone(),
            };
            if resources.is_empty() {
                return Err(Error::new(format_args!("{} names no resource", file.display())));
            }
            let expectations = test.results;
            suites.push(Self {
                file: absolute(file),
                values,
                expectations,
                resources,
                policy_files,
                exception_files,
                existing,
                runner,
                written,
            });
        }
        Ok(suites)
    }

    pub fn is_about(&self, policy: &Input) -> bool {
        self.policy_files.iter().any(|file| policy.file.starts_with(file))
    }

    /// `positions` gives the written rule behind each of the policy's rules.
    pub fn runs(&self, policy: &Input, positions: &dyn Fn(&str) -> Option<usize>) -> Vec<Run> {
        let operations: BTreeSet<_> = self.expectations.iter().map(|it| it.operation).chain([None]).collect();
        let (objects, key) = (self.config_maps(policy), policy.loaded.definition.metadata().key());
        let cluster_roles = self.cluster_roles();
        let run = |((resource, tested), operation)| {
            let (request, as_tested) = (RefCell::new(None), RefCell::new(Judged::default()));
            let observe = |it: &Evaluated<'_>| {
                if it.policy.key == key && it.policy.kind == policy.loaded.kind() {
                    request.borrow_mut().get_or_insert_with(|| it.request.value.to_json());
                    as_tested.borrow_mut().add(it.phase, it.request, it.outcome, &|_, rule| positions(rule));
                }
            };
            self.runner.evaluate(tested, operation, Some(&observe));
            let base: Base = self.runner.clone();
            let case = Case {
                objects: objects.clone(),
                cluster_roles: cluster_roles.clone(),
                base: Some(base),
                ..Case::new(request.take()?)
            };
            Some(Run { resource, operation, case, as_tested: as_tested.take() })
        };
        self.resources
            .iter()
            .enumerate()
            .flat_map(|resource| operations.iter().map(move |it| (resource, *it)))
            .filter_map(run)
            .collect()
    }

    fn cluster_roles(&self) -> Vec<String> {
        let roles = self.runner.fetch(&Query::Roles { namespace: "", username: "", groups: &[] }, None);
        roles
            .iter()
            .flat_map(|it| it.value().field("clusterRoles").items())
            .map(|it| it.text().to_owned())
            .collect()
    }

    /// A CEL policy has no variables that values could set. Where they stand for a ConfigMap, this is that ConfigMap.
    fn config_maps(&self, policy: &Input) -> Vec<Json> {
        let Definition::Policy(policy) = &policy.loaded.definition else { return Vec::new() };
        let own = self.values["policies"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|it| it["name"] == policy.metadata.name);
        let scopes = own
            .flat_map(|it| [&it["rules"], &it["resources"]])
            .filter_map(Json::as_array)
            .flatten()
            .map(|it| &it["values"]);
        let values: Vec<_> =
            scopes.chain([&self.values["globalValues"]]).filter_map(Json::as_object).flatten().collect();
        let mut maps = Vec::new();
        for (entry, map) in policy
            .spec
            .rules
            .iter()
            .flat_map(|it| &it.context)
            .filter_map(|it| Some((it, it.config_map.as_ref()?)))
        {
            let prefix = format!("{}.data.", entry.name);
            let as_text = |value: &Json| value.as_str().map_or_else(|| value.to_string(), String::from);
            let data: Json = values
                .iter()
                .filter_map(|(name, value)| {
                    Some((name.strip_prefix(&prefix)?.trim_matches('"'), as_text(value)))
                })
                .collect();
            let metadata = json!({"name": map.name, "namespace": if map.namespace.is_empty() { "default" } else { &map.namespace }});
            let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data});
            maps.extend((map["data"] != json!({}) && !maps.contains(&map)).then_some(map));
        }
        maps
    }
}
