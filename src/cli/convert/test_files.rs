//! Writes a test anew for the converted policies, with copies of the files that it reads.

use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use super::compare::{Judged, bindings_for};
use super::conversion::{Conversion, to_yaml};
use super::output::Output;
use super::placeholders;
use super::policy::{Part, drop_empty};
use super::suite::{Run, Suite};
use crate::cli::Result;
use crate::cli::offline::API_VERSION;
use crate::cli::remote::as_url;
use crate::cli::test::manifest::Expectation;
use crate::policy::files;

/// The fields of a test, and of its results, that name files to be copied.
const TEST_FILES: [&str; 4] = ["resources", "userinfo", "targetResources", "clusterResources"];
const RESULT_FILES: [&str; 3] = ["patchedResources", "generatedResource", "generatedResources"];

/// How many of a test's results are carried over, and what became of the others.
#[derive(Default)]
pub struct Tally {
    pub kept: usize,
    /// They hold only with values for context variables or for the user, which a CEL policy cannot be given.
    pub mocked: usize,
}

/// The new test, unless none of its results can be carried over.
pub fn convert(
    suite: &Suite,
    conversions: &[&Conversion<'_>],
    output: &mut Output,
) -> Result<(Option<Json>, Tally)> {
    let (mut results, mut tally, mut objects) =
        (Vec::<Json>::new(), Tally::default(), suite.existing.clone());
    let mut values = suite.values.clone();
    let (mut of_policies, mut cases) = (Vec::new(), Vec::new());
    for (conversion, comparison) in conversions.iter().filter_map(|it| Some((it, it.proof()?))) {
        let name = &conversion.input.loaded.definition.metadata().name;
        let runs = suite.runs(conversion.input, &|rule| comparison.classic_rules.get(rule).copied());
        let judged: Vec<_> = runs.iter().map(|run| (run, comparison.judge(&run.case))).collect();
        cases.extend(runs.iter().map(|run| (comparison, run.case.clone())));
        let parts =
            || conversion.parts.iter().filter(|it| it.exception.is_none() && !it.kind().ends_with("Binding"));
        let expectations =
            suite.expectations.iter().zip(suite.written["results"].as_array().into_iter().flatten());
        for (expectation, written) in expectations.filter(|it| it.0.policy.rsplit('/').next() == Some(name)) {
            let rule = comparison.classic_rules.get(&expectation.rule);
            for (run, [classic, converted]) in judged
                .iter()
                .filter(|it| it.0.operation == expectation.operation && selects(expectation, suite, it.0))
            {
                if classic.effects != run.as_tested.effects {
                    tally.mocked += 1;
                    continue;
                }
                tally.kept += 1;
                for part in parts().filter(|it| rule.is_none_or(|rule| it.rules.contains(rule))) {
                    let is_own = |name: &str| {
                        comparison.classic_rules.get(name).is_none_or(|it| rule.is_none_or(|rule| it == rule))
                    };
                    let tested = run.as_tested.results.iter().find(|it| is_own(&it.rule));
                    // A test that fails goes on failing.
                    let is_met = tested.is_none_or(|it| {
                        it.status.as_str() == written["result"] || written["result"] == "warn"
                    });
                    let result = if is_met {
                        result_of(part, converted, &written["result"])
                    } else {
                        written["result"].clone()
                    };
                    let differs = |other: usize| {
                        let mut others = judged
                            .iter()
                            .filter(|it| it.0.resource == other && it.0.operation == run.operation);
                        others.any(|(_, [_, it])| {
                            it.results
                                .iter()
                                .any(|it| it.policy == part.name() && it.status.as_str() != result)
                        })
                    };
                    add(&mut results, entry(part, written, result.clone(), suite, run), suite, run, &differs);
                }
            }
        }
        let own = suite.values["policies"].as_array().into_iter().flatten().filter(|it| it["name"] == *name);
        of_policies.extend(own.flat_map(|it| {
            parts().map(|part| json!({"name": part.name(), "resources": of_requests(&it["resources"])}))
        }));
        if conversion.reads_roles() {
            objects.extend(placeholders::for_roles());
        }
        if let Some(case) = runs.first().map(|it| &it.case) {
            objects.extend(
                case.objects
                    .iter()
                    .cloned()
                    .chain(bindings_for(&case.cluster_roles, &case.request["userInfo"]["username"])),
            );
        }
    }
    if results.is_empty() {
        return Ok((None, tally));
    }

    let mut test = json!({"apiVersion": API_VERSION, "kind": "Test", "metadata": suite.written["metadata"]});
    let from = |file: &PathBuf| output.path_between(&suite.file, file);
    let converted = || conversions.iter().filter(|it| it.proof().is_some());
    let excepting = converted().flat_map(|it| {
        it.exceptions
            .iter()
            .enumerate()
            .filter(|(at, _)| it.parts.iter().any(|part| part.exception == Some(*at)))
    });
    let excepting = excepting
        .map(|it| &it.1.file)
        .filter(|file| suite.exception_files.iter().any(|it| file.starts_with(it)));
    for (key, mut files) in [
        ("policies", Vec::from_iter(converted().map(|it| from(&it.input.file)))),
        ("exceptions", excepting.map(from).collect()),
    ] {
        files.sort();
        files.dedup();
        test[key] = json!(files);
    }
    for key in TEST_FILES {
        test[key] = copied(&suite.written[key], suite, output)?;
    }
    for result in &mut results {
        for key in RESULT_FILES {
            result[key] = copied(&result[key], suite, output)?;
        }
    }
    let folder = suite.file.parent().unwrap_or(Path::new(""));
    let mut context =
        json!({"apiVersion": API_VERSION, "kind": "Context", "metadata": {"name": "context"}, "spec": {}});
    if let Some(file) = suite.written["context"].as_str().filter(|it| !it.is_empty()) {
        context["spec"] = files::read_file(&folder.join(file))?
            .documents()?
            .pop()
            .map_or(json!({}), |it| it.json["spec"].clone());
        objects.extend(context["spec"]["resources"].as_array().cloned().unwrap_or_default());
    }
    // With `clusterResources`, Kyverno answers lookups from those and not from the context.
    if suite.written["clusterResources"].is_null() {
        let missing = placeholders::for_lists(conversions, &objects, &cases);
        objects.extend(missing);
    }
    if !objects.is_empty() || context["spec"].get("images").is_some() {
        let distinct = objects
            .iter()
            .enumerate()
            .filter(|(at, it)| !objects.iter().take(*at).any(|earlier| earlier == *it));
        context["spec"]["resources"] = distinct.map(|it| it.1.clone()).collect();
        test["context"] = output.beside(&suite.file, Path::new("context.yaml"), to_yaml([&context])).into();
    }
    if converted()
        .flat_map(|it| &it.parts)
        .any(|part| part.json["spec"].to_string().contains("namespaceObject"))
    {
        placeholders::add_namespaces(
            &mut values,
            &Vec::from_iter(suite.resources.iter().map(|it| &it.json)),
            &objects,
        );
    }
    if let Some(members) = values.as_object_mut() {
        members.retain(|key, _| !["apiVersion", "kind", "metadata"].contains(&key.as_str()));
        members.insert(
            "policies".into(),
            of_policies.into_iter().filter(|it| it["resources"] != json!([])).collect(),
        );
        members
            .entry("globalValues")
            .or_insert(json!({}))
            .as_object_mut()
            .into_iter()
            .for_each(|it| it.retain(|name, _| name.starts_with("request")));
    }
    (test["values"], test["apiCallResponses"]) = (values, suite.written["apiCallResponses"].clone());
    (test["globalContextEntries"], test["results"]) =
        (suite.written["globalContextEntries"].clone(), results.into());
    drop_empty(&mut test["results"]);
    for part in ["/values", ""] {
        test.pointer_mut(part)
            .and_then(Json::as_object_mut)
            .into_iter()
            .for_each(|it| it.retain(|_, it| !it.is_null() && *it != json!([]) && *it != json!({})));
    }
    Ok((Some(test), tally))
}

/// As in `usher test`, naming no resource that exists selects them all.
fn selects(expectation: &Expectation, suite: &Suite, run: &Run) -> bool {
    let is_named = |resource| {
        expectation.resources.iter().any(|name| crate::cli::offline::Resource::is_called(resource, name))
            || expectation.resource_specs.iter().any(|spec| spec.names(resource))
    };
    suite.resources.get(run.resource).is_some_and(is_named) || !suite.resources.iter().any(is_named)
}

/// The comparison has shown the effects to be the same, so this differs from `expected` only as a pass does from a
/// skip, or an error from a failure.
fn result_of(part: &Part, converted: &Judged, expected: &Json) -> Json {
    match converted.results.iter().find(|it| it.policy == part.name()).map(|it| it.status.as_str()) {
        Some("fail") if expected == "warn" => expected.clone(),
        status => status.unwrap_or("skip").into(),
    }
}

fn entry(part: &Part, written: &Json, result: Json, suite: &Suite, run: &Run) -> Json {
    let kind = suite.resources.get(run.resource).map(|it| it.kind());
    let mut entry = json!({"policy": part.name(), format!("is{}", part.kind().trim_start_matches("Namespaced")): true, "kind": kind});
    (entry["operation"], entry["resources"], entry["resourceSpecs"]) =
        (written["operation"].clone(), json!([]), json!([]));
    RESULT_FILES.iter().filter(|_| result != "skip").for_each(|key| entry[key] = written[key].clone());
    entry["result"] = result;
    entry
}

/// Names the run's resource in the result that is like `entry`. Its name is enough, unless a resource that `differs` has it too.
fn add(results: &mut Vec<Json>, entry: Json, suite: &Suite, run: &Run, differs: &dyn Fn(usize) -> bool) {
    let Some(resource) = suite.resources.get(run.resource) else { return };
    let is_like = |it: &Json| {
        entry
            .as_object()
            .into_iter()
            .flatten()
            .all(|(key, own)| key.starts_with("resource") || it[key] == *own)
    };
    if !results.iter().any(is_like) {
        results.push(entry.clone());
    }
    let namesakes: Vec<_> = suite
        .resources
        .iter()
        .enumerate()
        .filter(|(at, it)| it.name() == resource.name() && !it.is_same_object(resource) && differs(*at))
        .map(|it| it.1)
        .collect();
    let (group, version) = resource.group_and_version();
    let (key, name) = match &namesakes[..] {
        [] => ("resources", json!(resource.name())),
        _ if namesakes.iter().all(|it| !it.is_in(resource.namespace()))
            && !resource.namespace().is_empty() =>
        {
            ("resources", json!(format!("{}/{}", resource.namespace(), resource.name())))
        }
        _ => (
            "resourceSpecs",
            json!({"group": group, "version": version, "kind": resource.kind(), "namespace": resource.namespace(), "name": resource.name()}),
        ),
    };
    if let Some(names) = results
        .iter_mut()
        .find(|it| is_like(it))
        .and_then(|it| it[key].as_array_mut())
        .filter(|it| !it.contains(&name))
    {
        names.push(name);
    }
}

/// Of values by resource, those that change the request.
fn of_requests(resources: &Json) -> Json {
    let own = |resource: &Json| {
        let values = resource["values"].as_object()?.iter().filter(|it| it.0.starts_with("request"));
        let values: Json = values.map(|(name, value)| (name.clone(), value.clone())).collect();
        (values != json!({})).then(|| json!({"name": resource["name"], "values": values}))
    };
    resources.as_array().into_iter().flatten().filter_map(own).collect()
}

/// Copies the file or files that `named` names, and gives their new names.
fn copied(named: &Json, suite: &Suite, output: &mut Output) -> Result<Json> {
    let mut copies = Vec::new();
    for name in
        named.as_array().map_or(std::slice::from_ref(named), Vec::as_slice).iter().filter_map(Json::as_str)
    {
        let path = suite.file.with_file_name(name);
        if as_url(Path::new(name)).is_some() {
            copies.push(name.to_owned());
        } else if !name.is_empty() {
            for file in if path.is_dir() { files::list(&path)? } else { vec![path] } {
                copies.push(output.beside(&suite.file, &file, files::read_file(&file)?.text.clone()));
            }
        }
    }
    Ok(if named.is_array() { copies.into() } else { copies.pop().into() })
}
