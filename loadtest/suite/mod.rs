//! The comparison: every measure, in rounds that take turns between usher and its baseline.

mod api_server;
mod direct;
mod library;
mod native;
mod pods;
mod servers;

use std::path::{Path, PathBuf};
use std::time::Duration;

use self::servers::{Lab, Server};
use crate::Result;
use crate::generator::{Load, Pace, Review};
use crate::report::Report;

/// A busy cluster's reviews, with their shares of a hundred.
const MIX: [(&str, usize); 11] = [
    ("pod-typical", 40),
    ("pod-update", 15),
    ("pod-delete", 12),
    ("deployment-update", 10),
    ("pod-status", 6),
    ("deployment-create", 5),
    ("service", 4),
    ("cronjob", 3),
    ("pod-violating", 3),
    ("pod-exec", 1),
    ("pod-large", 1),
];

#[derive(clap::Args)]
pub struct Args {
    /// A folder with pss-classic.yaml, pss-cel.yaml, pss-native.yaml and library.yaml [default: the project's examples]
    #[arg(long, value_name = "FOLDER")]
    workloads: Option<PathBuf>,
    /// Your own policies, in place of the workloads
    #[arg(long, value_name = "PATH", conflicts_with = "workloads")]
    policies: Option<PathBuf>,
    /// Your own AdmissionReviews: files or folders
    #[arg(long, value_name = "PATH", num_args = 1..)]
    reviews: Vec<PathBuf>,
    /// The route that gets the reviews
    #[arg(long, default_value = "/validate")]
    route: String,
    /// Take only these measures [default: all]
    #[arg(long, value_delimiter = ',')]
    only: Vec<Measure>,
    /// Fewer and shorter rounds: under three minutes, and two more for the library
    #[arg(long)]
    quick: bool,
    /// Rounds of each measure [default: 9, or 5 with --quick]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: Option<u16>,
    /// The length of a round in milliseconds [default: 3000, or 500 with --quick]
    #[arg(long, value_name = "MS", value_parser = clap::value_parser!(u32).range(50..))]
    round_length: Option<u32>,
    /// The program to measure [default: the one built with this load test]
    #[arg(long, value_name = "FILE")]
    usher: Option<PathBuf>,
    /// Where results.md, results.json and latency.svg go
    #[arg(long, value_name = "FOLDER", default_value = "target/loadtest")]
    out: PathBuf,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Measure {
    Cpu,
    Latency,
    Overload,
    ApiServer,
    Memory,
    LibraryCpu,
    LibraryCalls,
    LibraryPods,
    LibraryMemory,
}

/// What is measured, and for how long.
struct Plan {
    /// The first is the one that most measures use.
    policies: Vec<Workload>,
    /// Kubernetes' own policies that do the same as the last of `policies`.
    native: Option<String>,
    /// A large set of policies of both families.
    library: Option<PathBuf>,
    reviews: Vec<Review>,
    /// Empty if the reviews are the user's.
    mix: Vec<Review>,
    /// Whether this is the workload that the bars are set for.
    standard: bool,
    route: String,
    rounds: usize,
    round_length: Duration,
}

struct Workload {
    name: &'static str,
    path: PathBuf,
}

impl Plan {
    fn new(args: &Args) -> Result<Self> {
        let workload = |name: &str| match &args.workloads {
            Some(folder) => folder.join(format!("pss-{name}.yaml")),
            None => repository(&format!("examples/pod-security/{name}.yaml")),
        };
        let policies = match &args.policies {
            Some(path) => vec![Workload { name: "your policies", path: path.clone() }],
            None => vec![
                Workload { name: "pss-classic", path: workload("classic") },
                Workload { name: "pss-cel", path: workload("cel") },
            ],
        };
        let (reviews, mix) = match args.reviews.is_empty() {
            true => (vec![review("pod-typical")?], mix()?),
            false => (Review::read_all(&args.reviews)?, Vec::new()),
        };
        let native = args.policies.is_none().then(|| native::policies(&workload("native"), &workload("cel")));
        let (rounds, round_length) = if args.quick { (5, 500) } else { (9, 3000) };
        Ok(Self {
            policies,
            native: native.transpose()?,
            library: args
                .workloads
                .as_ref()
                .map(|folder| folder.join("library.yaml"))
                .filter(|it| it.exists()),
            reviews,
            mix,
            standard: args.policies.is_none() && args.reviews.is_empty() && args.route == "/validate",
            route: args.route.clone(),
            rounds: args.rounds.unwrap_or(rounds).into(),
            round_length: Duration::from_millis(args.round_length.unwrap_or(round_length).into()),
        })
    }

    /// One round of the direct measures.
    fn load(&self, pace: Pace) -> Load<'_> {
        Load { reviews: &self.reviews, pace, connections: 32, http2: false, duration: self.round_length }
    }

    /// The load under which memory is measured.
    fn crowd(&self) -> Load<'_> {
        Load { connections: 500, duration: 4 * self.round_length, ..self.load(Pace::Closed) }
    }

    /// Makes sure that the policies are at work: a server that allowed everything would be fast too.
    fn check_verdicts(&self, name: &str, usher: &Server) -> Result {
        if !self.standard {
            return Ok(());
        }
        let reviews = &[review("pod-typical")?, review("pod-violating")?];
        let load =
            Load { reviews, pace: Pace::Closed, connections: 1, http2: false, duration: Duration::ZERO };
        if usher.put_under(&load, &self.route)?.summary.denied != ["pod-violating"] {
            return Err(format!("{name} must allow pod-typical and deny pod-violating").into());
        }
        Ok(())
    }
}

pub fn run(args: &Args) -> Result {
    let plan = Plan::new(args)?;
    let lab = Lab::new(args.usher.as_deref())?;
    let mut report = Report::default();
    let wanted = |measure| args.only.is_empty() || args.only.contains(&measure);
    let measured = direct::measure(&plan, &lab, &wanted, &mut report)
        .and_then(|()| api_server::measure(&plan, &lab, &wanted, &mut report))
        .and_then(|()| library::measure(&plan, &lab, &wanted, &mut report));
    report.write(&args.out)?;
    measured
}

/// Takes two measures `rounds` times, with each going first in turn, so that drift hits both alike.
fn take_turns<T>(
    rounds: usize,
    first: impl Fn() -> Result<T>,
    second: impl Fn() -> Result<T>,
) -> Result<Vec<(T, T)>> {
    let round = |number| match number % 2 {
        0 => Ok((first()?, second()?)),
        _ => second().and_then(|second| Ok((first()?, second))),
    };
    (0..rounds).map(round).collect()
}

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn review(name: &str) -> Result<Review> {
    Review::read(&repository(&format!("tests/reviews/{name}.json")))
}

fn mix() -> Result<Vec<Review>> {
    let mut reviews = Vec::new();
    for (name, share) in MIX {
        reviews.extend(std::iter::repeat_n(review(name)?, share));
    }
    fastrand::Rng::with_seed(1).shuffle(&mut reviews);
    Ok(reviews)
}
