//! The release, the chart, the plain manifests and the Argo CD examples.

mod cluster;
mod kyverno_values;
mod lifecycle;
mod platforms;
mod release;
mod rendering;
mod upgrade;

use std::process::Command;

use crate::support::{Finished, program, repository, run};

/// Runs helm in the repository's root. `None` means that it is not installed and the test is skipped.
fn helm(arguments: &[&str]) -> Option<Finished> {
    Some(run(Command::new(program("helm")?).args(arguments).current_dir(repository("")), ""))
}

fn render(chart: &str, values: &[&str]) -> Option<Finished> {
    let mut arguments = vec!["template", "usher", chart, "--namespace", "usher", "--kube-version", "1.34.0"];
    arguments.extend(values.iter().flat_map(|value| ["--set", value]));
    helm(&arguments)
}
