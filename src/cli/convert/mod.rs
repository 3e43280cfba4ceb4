//! `usher convert`: classic policies into the CEL kinds, with a comparison of both forms.

mod cel;
mod clues;
mod compare;
mod conversion;
mod inputs;
mod kinds;
mod layout;
mod native;
mod output;
mod placeholders;
mod policy;
mod requests;
mod rule;
mod shape;
mod suite;
mod summary;
mod test_files;
mod translate;

use std::io::Write;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use self::compare::Evidence;
use self::conversion::{Conversion, Goal, to_yaml};
use self::inputs::{Input, Inputs, absolute};
use self::kinds::Kinds;
use self::output::Output;
use self::suite::Suite;
use super::apply::LiveCluster;
use super::offline::Resources;
use super::terminal::{self, printable};
use super::test::manifest;
use super::{Error, Exit, Result, progress};
use crate::lookups::live::Gate;

/// Apart from 1, which says that the command itself went wrong.
const INCOMPLETE: Exit = Exit(2);

#[derive(clap::Args)]
pub struct Args {
    /// Files or folders of policies and exceptions, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Write the policies and their tests into this new folder, and not the policies to standard output
    #[arg(short, long, value_name = "FOLDER")]
    output: Option<PathBuf>,
    /// The kinds to convert to
    #[arg(long, value_enum, default_value = "cel", value_name = "KINDS")]
    to: Target,
    /// Convert nothing, and compare the policies with these CEL policies of the same names
    #[arg(long, value_name = "PATH", conflicts_with_all = ["output", "to"])]
    compare: Vec<PathBuf>,
    /// Tests besides the kyverno-test.yaml files in the folders of policies
    #[arg(long, value_name = "PATH")]
    test: Vec<PathBuf>,
    /// Also compare on these recordings, from `usher serve --record`
    #[arg(long, value_name = "PATH")]
    recording: Vec<PathBuf>,
    /// Also compare on the cluster's objects, and take CRDs and lookups from it
    #[arg(long)]
    cluster: bool,
    /// The kubeconfig for --cluster
    #[arg(long, value_name = "FILE", requires = "cluster")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context
    #[arg(long, value_name = "NAME", requires = "cluster")]
    context: Option<String>,
    /// Files of the CustomResourceDefinitions of the kinds that the policies name
    #[arg(long, value_name = "PATH")]
    crd: Vec<PathBuf>,
    /// How many requests to derive from each policy
    #[arg(long, default_value_t = 5000, value_name = "COUNT")]
    derive: usize,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Target {
    /// ValidatingPolicy and Kyverno's other CEL kinds
    Cel,
    /// ValidatingAdmissionPolicy where that suffices, and else Kyverno's kinds
    Native,
}

pub fn run(args: Args) -> Result<Exit> {
    args.output.as_deref().map(output::check_empty).transpose()?;
    let (mut known, mut inputs, mut given) = (Kinds::default(), Inputs::default(), Inputs::default());
    inputs.read(&args.paths, &mut known)?;
    given.read(&args.compare, &mut known)?;
    if inputs.policies.is_empty() {
        return Err(Error::new("the files hold no ClusterPolicy, Policy or cleanup policy"));
    }
    let suites = suites(&args, &inputs.policies)?;
    let named = inputs.exceptions.len();
    inputs.read(&Vec::from_iter(suites.iter().flat_map(|it| it.exception_files.clone())), &mut known)?;
    inputs.exceptions.iter_mut().skip(named).for_each(|it| it.is_for_test = true);
    Resources::read(&args.crd)
        .complete()?
        .iter()
        .chain(suites.iter().flat_map(|it| &it.resources))
        .for_each(|it| known.learn(&it.json));
    let connect = || {
        LiveCluster::connect_to(
            args.kubeconfig.as_deref(),
            args.context.as_deref(),
            Gate::allowing(Vec::new()),
        )
    };
    let cluster = args.cluster.then(connect).transpose()?;
    if let Some(cluster) = &cluster {
        requests::learn_kinds(cluster, &mut known)?;
    }

    let mut conversions = progress::map("policies", &inputs.policies, |policy| {
        let own = inputs.given_for(policy, &given.others);
        let goal = match args.to {
            _ if !args.compare.is_empty() => Goal::Given(&own),
            Target::Cel => Goal::Cel,
            Target::Native => Goal::Native,
        };
        let exceptions = inputs.exceptions.iter().filter(|it| it.excepts(policy)).collect();
        let mut conversion = Conversion::new(policy, exceptions, goal, &known);
        let own: Vec<_> = suites.iter().filter(|it| it.is_about(policy)).collect();
        if let Ok(comparison) = &mut conversion.comparison {
            let runs = own.iter().flat_map(|it| it.runs(policy, &|_| None));
            runs.for_each(|run| _ = comparison.check(&run.case, Evidence::Tests, &known));
        }
        conversion.derive(
            &Vec::from_iter(own.iter().flat_map(|it| &it.resources).map(|it| &it.json)),
            args.derive,
            &known,
        );
        conversion
    });
    conversion::refuse_taken_names(&mut conversions);
    let definitions: Vec<_> = inputs.policies.iter().map(|it| &it.loaded.definition).collect();
    let mut check = |cases: &[compare::Case], evidence| {
        let comparisons = conversions.par_iter_mut().filter_map(|it| it.comparison.as_mut().ok());
        comparisons.for_each(|comparison| {
            cases.iter().for_each(|case| _ = comparison.check(case, evidence, &known))
        });
    };
    requests::recorded(&args.recording, cluster.as_ref(), &mut check)?;
    if let Some(cluster) = &cluster {
        requests::stored(cluster, &definitions, &mut check)?;
    }
    finish(&args, &inputs, &conversions, &suites)
}

/// The tests in the folders of policies, and those that the user names.
fn suites(args: &Args, policies: &[Input]) -> Result<Vec<Suite>> {
    let mut files = Vec::new();
    for path in args.paths.iter().filter(|it| it.is_dir()).chain(&args.test) {
        manifest::find(path, "kyverno-test.yaml", &mut files)?;
    }
    let files = Vec::from_iter(std::collections::BTreeSet::from_iter(files.iter().map(|it| absolute(it))));
    let mut suites = Vec::new();
    for (file, read) in files.iter().zip(progress::map("tests", &files, |file| Suite::read(file, policies))) {
        match read {
            Ok(read) => suites.extend(read),
            Err(error) => terminal::warning(printable(&format!(
                "{} cannot be run, so it is neither used nor converted: {error}",
                file.display()
            ))),
        }
    }
    Ok(suites)
}

fn finish(args: &Args, inputs: &Inputs, conversions: &[Conversion<'_>], suites: &[Suite]) -> Result<Exit> {
    let prints_policies = args.output.is_none() && args.compare.is_empty();
    let mut report: Box<dyn Write> =
        if prints_policies { Box::new(terminal::stderr()) } else { Box::new(terminal::stdout()) };
    let verb = if args.compare.is_empty() { "converted" } else { "same" };
    conversions.iter().try_for_each(|it| summary::write_conversion(&mut report, it, verb))?;
    let orphans: Vec<_> = inputs
        .exceptions
        .iter()
        .filter(|it| !it.is_for_test && !inputs.policies.iter().any(|policy| it.excepts(policy)))
        .collect();
    for orphan in &orphans {
        writeln!(report, "left: {}\n  none of its policies is among the files", printable(&orphan.title()))?;
    }

    let converted: Vec<_> = conversions.iter().filter(|it| it.proof().is_some()).collect();
    let files = inputs
        .policies
        .iter()
        .chain(&inputs.exceptions)
        .map(|it| &it.file)
        .chain(suites.iter().map(|it| &it.file));
    let named = args.paths.iter().filter(|it| it.is_dir()).map(|it| absolute(it));
    let mut output = Output::new(files.filter_map(|it| it.parent().map(Path::to_owned)).chain(named));
    let mut texts = Vec::new();
    for conversion in &converted {
        let notes = String::from_iter(conversion.notes.iter().flat_map(|it| {
            printable(&format!("Note: {it}.")).lines().map(|it| format!("# {it}\n")).collect::<Vec<_>>()
        }));
        for (position, part) in conversion.parts.iter().enumerate() {
            let source =
                part.exception.and_then(|it| conversion.exceptions.get(it)).unwrap_or(&conversion.input);
            let text = format!("{}{}", if position == 0 { &notes } else { "" }, to_yaml([&part.json]));
            output.append(&source.file, &text);
            texts.extend((!source.is_for_test).then_some(text));
        }
    }
    if let Some(folder) = &args.output {
        for suite in suites {
            let own: Vec<_> = converted.iter().copied().filter(|it| suite.is_about(it.input)).collect();
            let (test, tally) = test_files::convert(suite, &own, &mut output)?;
            test.iter().for_each(|test| output.append(&suite.file, &to_yaml([test])));
            summary::write_test(&mut report, suite, &tally)?;
        }
        output.write(folder)?;
    } else if prints_policies {
        let mut out = terminal::stdout();
        write!(out, "{}", texts.join("---\n")).and_then(|()| out.flush())?;
    }
    writeln!(
        report,
        "\n{} of {} policies {}",
        converted.len(),
        conversions.len(),
        if args.compare.is_empty() { "converted" } else { "are the same" }
    )?;
    report.flush()?;
    Ok(if converted.len() == conversions.len() && orphans.is_empty() { Exit::SUCCESS } else { INCOMPLETE })
}
