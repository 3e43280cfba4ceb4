//! `usher apply`: runs policies on resources from files or from a cluster.

mod annotate;
mod args;
mod exceptions;
mod format;
mod live;
mod objects;
mod offending;
mod printer;
mod report;
mod spool;
mod text;

use std::path::{Path, PathBuf};
use std::time::Instant;

pub use self::args::Args;
pub(super) use self::live::LiveCluster;
use self::printer::{Printer, Renderer};
use super::annotations::{Annotation, Format, INVALID, github};
use super::offline::{Inputs, Packed, Resource, Resources, Runner, Values};
use super::{Error, Exit, Result, progress, terminal};
use crate::lookups::images::Images;
use crate::lookups::live::Gate;
use crate::policy::Diagnostic;
use crate::report::Summary;

pub fn run(args: Args) -> Result<Exit> {
    args.check()?;
    let mut annotations = Vec::new();
    let exit = apply(&args, &mut annotations);
    if let Some(format) = args.annotation_format() {
        annotations.extend(exit.as_ref().err().into_iter().flat_map(Annotation::of_error));
        format.print("apply", annotations)?;
    }
    match args.annotation_format() {
        Some(Format::Github) => exit.map_err(|error| Error::new(github::without_commands(error))),
        _ => exit,
    }
}

/// Prints the results, or else adds them to `annotations` if those are asked for.
fn apply(args: &Args, annotations: &mut Vec<Annotation>) -> Result<Exit> {
    let annotates = args.annotation_format().is_some();
    let pack = if annotates { Packed::with_origin } else { Packed::from_file };
    let show: fn(&Diagnostic) =
        if args.annotation_format() == Some(Format::Github) { github::log } else { terminal::diagnostic };
    let start = Instant::now();
    let policies = args.git.fetch(&[&args.policies[..], &args.exception].concat())?;
    let Resources { found: mut resources, errors, warnings } =
        Resources::read_as(&args.git.fetch(&args.resource)?.paths, pack);
    warnings.iter().chain(&errors).for_each(show);
    annotations.extend(errors.iter().filter(|_| annotates).map(|error| Annotation::of(error, INVALID, "")));
    if !errors.is_empty() && (resources.is_empty() || !args.continue_on_error) {
        return Ok(Exit::FAILURE);
    }
    for (file, mode) in args.payloads() {
        resources.push(pack(Resource::read_payload(Path::new(""), file, mode)?));
    }
    let cluster = args.cluster.then(|| LiveCluster::connect(args)).transpose()?;
    let mut inputs = inputs(args, &policies.paths, &resources)?;
    for served in cluster.iter().flat_map(|cluster| &cluster.discovery.resources) {
        inputs.lookup.kinds.learn_served(served);
    }
    let mut runner = Runner::load(inputs, &mut [])?;
    runner.warnings().iter().for_each(show);
    let secrets = cluster.as_ref().map(|cluster| (cluster.api.clone(), "usher".to_owned()));
    let images = Images::new(&args.images, Gate::allowing(args.allow_egress.clone()), secrets, args.registry);
    runner.use_registries(images.map_err(Error::new)?, args.registry || args.cluster);
    if let Some(cluster) = &cluster {
        cluster.serve(&mut runner);
        if args.resource.is_empty() {
            resources.extend(cluster.resources(args, &runner)?);
        }
    }
    // A step that renders nothing, or a wrong folder, must not look like a clean result.
    if resources.is_empty() && !args.resource.is_empty() && !args.allow_empty {
        return Err(Error::new("the files hold no resource; pass --allow-empty if that can be right"));
    }

    let loading = start.elapsed();
    let summary = if annotates {
        annotate::all(args, &runner, &resources, annotations)?
    } else {
        print(args, &runner, &resources)?
    };
    if args.show_performance {
        terminal::note(format_args!("loading: {loading:.1?}, evaluation: {:.1?}", start.elapsed() - loading));
    }
    Ok(if errors.is_empty() { exit(args, summary) } else { Exit::FAILURE })
}

fn print(args: &Args, runner: &Runner, resources: &[Packed]) -> Result<Summary> {
    let renderer = Renderer::new(args);
    let mut printer = Printer::start(renderer, runner, resources.len())?;
    let judge =
        |packed: &Packed| renderer.render(&runner.evaluate(&packed.unpack(runner.kinds()), None, None));
    progress::in_batches("resources", resources, judge, |batch| printer.print(batch))?;
    printer.finish()
}

fn inputs(args: &Args, policies: &[PathBuf], resources: &[Packed]) -> Result<Inputs> {
    let mut values = args.values_file.as_deref().map(Values::read).transpose()?.unwrap_or_default();
    values.assignments.clone_from(&args.set);
    let exceptions = args.exceptions_within_resources.then(|| Packed::of_kind(resources, "PolicyException"));
    let inputs = if args.cluster { Inputs::default() } else { Inputs::without_cluster() };
    Ok(Inputs {
        policies: policies.to_vec(),
        inline_exceptions: exceptions.unwrap_or_default(),
        packed: resources.to_vec(),
        values,
        userinfo: args.userinfo.clone(),
        contexts: args.context_file.iter().cloned().collect(),
        existing: [&args.parameter_resource[..], &args.target_resource].concat(),
        crds: args.crd_paths.clone(),
        ..inputs
    })
}

fn exit(args: &Args, summary: Summary) -> Exit {
    if summary.fail > 0 || summary.error > 0 {
        Exit::FAILURE
    } else if summary.warn > 0 || (args.warn_no_pass && summary.pass == 0) {
        Exit(args.warn_exit_code)
    } else {
        Exit::SUCCESS
    }
}
