//! `usher replay`: what a change of policies would do to requests that were really made.

mod audit;
mod calls;
mod compare;
mod findings;
mod input;
mod worker;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::thread;

use parking_lot::Mutex;

use self::compare::Change;
use self::findings::Findings;
pub use self::input::{Batch, Input};
pub use self::worker::Worker;
use super::offline::Resources;
use super::report::Output;
use super::{Error, Exit, Result, terminal};
use crate::cluster::config::Config;
use crate::engine::{Settings, Snapshot};
use crate::kube::Discovery;
use crate::lookups::offline::Offline;
use crate::policy;
use crate::server::STACK;
use crate::value::{Document, Value};

/// Apart from 1, which says that the replay itself went wrong.
const CHANGED: Exit = Exit(2);

#[derive(clap::Args)]
pub struct Args {
    /// Recordings, AdmissionReviews or audit logs: files, folders, or `-` for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The new policies and exceptions: files or folders
    #[arg(long, required = true, value_name = "NEW", value_delimiter = ',')]
    policies: Vec<PathBuf>,
    /// Those to compare with [default: none, which admit everything as it is]
    #[arg(long, value_name = "OLD", value_delimiter = ',')]
    against: Vec<PathBuf>,
    /// Namespaces, ConfigMaps and other objects for policies to look up, as `kubectl get -o yaml` prints them
    #[arg(long, value_name = "PATH", value_delimiter = ',')]
    objects: Vec<PathBuf>,
    /// The installation's ConfigMap, for resourceFilters and the like [default: the defaults of a cluster]
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// The changes that make the exit code 2
    #[arg(long, value_enum, value_name = "CHANGE", value_delimiter = ',', default_values_t = Change::ALL)]
    fail_on: Vec<Change>,
    /// Threads [default: the CPU limit]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    workers: Option<u16>,
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Output,
}

pub fn run(args: Args) -> Result<Exit> {
    let settings = settings(args.settings.as_deref())?;
    let (new, old) = (snapshot(&args.policies, &settings)?, snapshot(&args.against, &settings)?);
    let mut lookup = Offline::default();
    let objects = Resources::read(&args.objects).complete()?;
    objects.iter().for_each(|object| lookup.kinds.learn_from(&object.json));
    for mut object in objects {
        lookup.kinds.normalize(&mut object.json);
        lookup.add_object(&object.json);
    }
    let input = Mutex::new(Input::open(&args.paths)?);
    let cores = || thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let worker = Worker { new: &new, old: &old, lookup: &lookup, input: &input };
    let findings = on_threads(args.workers.map_or_else(cores, usize::from), &worker)?;
    args.output.print(&findings)?;
    if findings.reviews == 0 {
        return Err(Error::new("there was no review to replay"));
    }
    if findings.unreadable.count > 0 {
        return Ok(Exit::FAILURE);
    }
    Ok(if args.fail_on.iter().any(|&change| findings.has(change)) { CHANGED } else { Exit::SUCCESS })
}

fn on_threads(count: usize, worker: &Worker<'_>) -> Result<Findings> {
    thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().stack_size(STACK).spawn_scoped(scope, || worker.run());
        let mut findings = Findings::default();
        for thread in (0..count).map(spawn).collect::<Result<Vec<_>, _>>()? {
            findings.merge(thread.join().map_err(|_| Error::new("a thread met an internal error"))??);
        }
        findings.count_recorded_requests();
        Ok(findings)
    })
}

fn snapshot(paths: &[PathBuf], settings: &Settings) -> Result<Snapshot> {
    let set = policy::load(paths)?;
    set.warnings().for_each(terminal::diagnostic);
    let snapshot = Snapshot::compile(&set, settings.clone())?;
    match paths.first() {
        Some(path) if snapshot.policies().is_empty() => {
            Err(Error::new(format_args!("{} holds no policy", path.display())))
        }
        _ => Ok(snapshot),
    }
}

fn settings(file: Option<&Path>) -> Result<Settings> {
    let objects = Resources::read(&Vec::from_iter(file.map(Path::to_owned))).complete()?;
    let data = match objects.as_slice() {
        [] if file.is_none() => Document::copy_of(Value::Null),
        [only] if only.kind() == "ConfigMap" => Document::from_json(&only.json["data"]),
        _ => return Err(Error::new("--settings takes a file of one ConfigMap")),
    };
    let mut problems = Vec::new();
    let config = Config::parse(data.value(), &mut problems);
    match problems.first() {
        Some(problem) => Err(Error::new(format_args!("--settings: {problem}"))),
        None => Ok(config.engine_settings(&Discovery::default())),
    }
}
