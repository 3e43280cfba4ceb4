//! Where the objects that policies mutated or generated go: to the screen, into a pipe, or into files.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use crate::cli::offline::{Evaluation, Response};
use crate::cli::terminal::printable;
use crate::cli::{Error, Result};
use crate::engine::{Phase, Status};
use crate::value::yaml;

/// Shows each object after the first mutating policy, and again after each later one that changed it.
pub fn show(out: &mut dyn Write, evaluation: &Evaluation) -> io::Result<()> {
    // Kyverno shows what its own kinds did not match, but not what Kubernetes' did not.
    let is_shown = |it: &Response| !it.rules.is_empty() || it.policy.kind() != "MutatingAdmissionPolicy";
    let mutations = evaluation.steps().filter(|(it, _)| it.phase == Phase::Mutate && is_shown(it));
    for (position, (response, object)) in mutations.enumerate() {
        let any_passed = response.rules.iter().any(|rule| rule.status == Status::Pass);
        let remark = match response.patched {
            // An image rule pins digests without a result.
            Some(_) if any_passed || response.rules.is_empty() => "Mutation has been applied successfully.",
            None if position > 0 => continue,
            _ => "The policy left the resource unchanged.",
        };
        let heading = format!("policy {} applied to {}", response.policy.name(), evaluation.resource.path());
        writeln!(out, "\n{}:\n{}\n---\n\nMutation:\n{remark}", printable(&heading), yaml::to_string(object))?;
    }
    show_effects(out, evaluation)
}

fn show_effects(out: &mut dyn Write, evaluation: &Evaluation) -> io::Result<()> {
    for (response, trigger) in
        evaluation.steps().filter(|(response, _)| Phase::REACTING.contains(&response.phase))
    {
        let heading = format!("policy {} applied to {}", response.policy.name(), evaluation.resource.path());
        let (heading, targets) =
            (printable(&heading), patched_targets(response).map(document).collect::<String>());
        if response.rules.iter().any(|rule| rule.target.is_some()) {
            let remark = if targets.is_empty() {
                "The policy left its targets unchanged."
            } else {
                "Mutation has been applied successfully."
            };
            write!(
                out,
                "\n{heading}:\n{}\n---\npatched targets: \n\n{targets}\nMutation:\n{remark}\n",
                yaml::to_string(trigger)
            )?;
        }
        for object in generated(response) {
            writeln!(
                out,
                "\n{heading}:\n{}\nGenerate:\nGeneration completed successfully.",
                document(object)
            )?;
        }
    }
    Ok(())
}

fn patched_targets<'r>(response: &'r Response) -> impl Iterator<Item = &'r Json> {
    let passed = response.rules.iter().filter(|rule| rule.status == Status::Pass);
    passed.filter_map(|rule| Some(&rule.target.as_ref()?.json))
}

fn generated<'r>(response: &'r Response) -> impl Iterator<Item = &'r Json> {
    response.rules.iter().flat_map(|rule| &rule.generated).map(|resource| &resource.json)
}

/// Writes the objects as they would be admitted, patched or generated, and nothing else.
pub fn pipe(out: &mut dyn Write, evaluation: &Evaluation) -> io::Result<()> {
    let others = evaluation.responses.iter().flat_map(|it| patched_targets(it).chain(generated(it)));
    let mut objects = final_object(evaluation).into_iter().chain(others);
    objects.try_for_each(|object| out.write_all(document(object).as_bytes()))
}

/// `--output` names a folder unless it ends in `.yaml` or `.yml`.
fn is_file(target: &Path) -> bool {
    target.extension().is_some_and(|extension| extension == "yaml" || extension == "yml")
}

/// The text of each object, with the file in or at `target` that it belongs in.
pub fn files(target: &Path, evaluation: &Evaluation) -> Vec<(PathBuf, String)> {
    let file = |name: &str, suffix: &str, object: &Json| {
        let path = if is_file(target) { target.to_owned() } else { target.join(file_name(name, suffix)) };
        (path, document(object))
    };
    let targets = evaluation.responses.iter().flat_map(patched_targets);
    let mutated = final_object(evaluation).into_iter().chain(targets);
    let mut files: Vec<_> = mutated.map(|it| file(evaluation.resource.name(), "mutated", it)).collect();
    for response in &evaluation.responses {
        files.extend(generated(response).map(|object| file(response.policy.name(), "generated", object)));
    }
    files
}

/// The files of `--output` that this run has begun.
pub struct Files(HashSet<PathBuf>);

impl Files {
    pub fn start(target: &Path) -> Result<Self> {
        let mut files = Self(HashSet::new());
        if is_file(target) {
            // What an earlier run left there must not pass for this run's result.
            files.add(&[(target.to_owned(), String::new())])?;
        }
        Ok(files)
    }

    pub fn add(&mut self, texts: &[(PathBuf, String)]) -> Result<()> {
        texts.iter().try_for_each(|(path, text)| {
            let file = match self.0.insert(path.clone()) {
                true => path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create(path)),
                false => File::options().append(true).open(path),
            };
            let written = file.and_then(|mut file| file.write_all(text.as_bytes()));
            written.map_err(|error| Error::new(format_args!("cannot write {}: {error}", path.display())))
        })
    }
}

/// The object after the last mutating policy, if there is such a policy.
fn final_object<'e>(evaluation: &'e Evaluation) -> Option<&'e Json> {
    let mutations = evaluation.steps().filter(|(response, _)| response.phase == Phase::Mutate);
    mutations.last().map(|(_, object)| object)
}

fn document(object: &Json) -> String {
    format!("{}\n---\n\n", yaml::to_string(object))
}

/// A name is the resource's own text, and must not lead out of the folder.
fn file_name(resource_name: &str, suffix: &str) -> String {
    format!("{}-{suffix}.yaml", resource_name.replace(|c: char| c == '/' || c == '\\' || c.is_control(), "_"))
}
