//! `usher migrate`: the move from a running Kyverno. `docs/migrate.md` explains why the steps are in this order.
//!
//! A step keeps nothing outside the cluster, and each of its writes is skipped if it has been made. So a step that
//! was interrupted is simply run again.

mod finish;
mod freeze;
mod gatekeeper;
mod helm;
mod kyverno;
mod objects;
mod obstacles;
mod plan;
mod protect;
mod rights;
mod shadow;
mod take_over;
mod undo;
mod values;
mod verdicts;
mod webhooks;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::{Error, Exit, Result, terminal};
use crate::cluster::{Installation, InstallationArgs};
use crate::kube::Api;
use crate::text::duration;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    step: Step,
}

#[derive(clap::Subcommand)]
enum Step {
    /// Say what the move would change, and write a backup, usher's values and its RBAC, for Gatekeeper too. Changes nothing
    Plan {
        #[command(flatten)]
        folder: Folder,
        #[command(flatten)]
        common: Common,
    },
    /// Keep Kyverno's CRDs, and so the policies, from being deleted with Kyverno
    Protect {
        #[command(flatten)]
        common: Common,
    },
    /// Install usher beside Kyverno, where it only counts and logs
    Shadow {
        /// usher's chart, as Helm would be given it
        #[arg(long, value_name = "CHART")]
        chart: Option<String>,
        /// More for Helm, such as --values FILE
        #[arg(last = true, value_name = "HELM FLAGS")]
        helm_flags: Vec<String>,
        #[command(flatten)]
        folder: Folder,
        #[command(flatten)]
        common: Common,
    },
    /// Put usher in force, and scale Kyverno to zero
    TakeOver {
        #[command(flatten)]
        git: Git,
        #[command(flatten)]
        common: Common,
    },
    /// Put Kyverno back in force, and usher back in its shadow
    Undo {
        /// Then uninstall usher too
        #[arg(long)]
        uninstall: bool,
        #[command(flatten)]
        common: Common,
    },
    /// Remove Kyverno and what it leaves, but for its CRDs and its namespace. This cannot be undone
    Finish {
        #[command(flatten)]
        git: Git,
        #[command(flatten)]
        common: Common,
    },
}

#[derive(clap::Args)]
struct Folder {
    /// The folder of the plan's files
    #[arg(long, value_name = "DIR", default_value = "usher-migration")]
    dir: PathBuf,
}

#[derive(clap::Args)]
struct Git {
    /// Under Argo CD or Flux: the change for Git that this step has printed is in effect
    #[arg(long)]
    committed: bool,
}

#[derive(clap::Args)]
struct Common {
    /// How long every API server may take to see a change, and to finish the requests that began before it
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = duration::parse_flag)]
    settle: Duration,
    /// How long to wait for each thing that the cluster has to do
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = duration::parse_flag)]
    timeout: Duration,
    #[command(flatten)]
    cluster: InstallationArgs,
}

/// What every step has at hand.
struct Migration {
    api: Api,
    usher: Installation,
    args: Common,
}

#[tokio::main(worker_threads = 2)]
pub async fn run(args: Args) -> Result<Exit> {
    match args.step {
        Step::Plan { folder, common } => plan::run(&Migration::connect(common).await?, &folder.dir).await,
        Step::Protect { common } => protect::run(&Migration::connect(common).await?).await,
        Step::Shadow { chart, helm_flags, folder, common } => {
            shadow::run(&Migration::connect(common).await?, &folder.dir, chart.as_deref(), &helm_flags).await
        }
        Step::TakeOver { git, common } => {
            take_over::run(&Migration::connect(common).await?, git.committed).await
        }
        Step::Undo { uninstall, common } => undo::run(&Migration::connect(common).await?, uninstall).await,
        Step::Finish { git, common } => finish::run(&Migration::connect(common).await?, git.committed).await,
    }
}

impl Migration {
    async fn connect(args: Common) -> Result<Self> {
        Ok(Self { api: args.cluster.connect().await?, usher: args.cluster.installation(), args })
    }

    async fn settle(&self) {
        tokio::time::sleep(self.args.settle).await;
    }

    /// Asks until `is_so` says yes.
    async fn wait_until(&self, what: &str, is_so: impl AsyncFn() -> Result<bool>) -> Result<()> {
        let start = Instant::now();
        while !is_so().await? {
            if start.elapsed() > self.args.timeout {
                return Err(Error::new(format_args!(
                    "gave up waiting until {what}; remove the cause, and run this step again"
                )));
            }
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
        Ok(())
    }
}

/// Says what has just been done, or what to do next.
fn say(line: impl std::fmt::Display) {
    use std::io::Write;
    let mut out = terminal::stdout();
    // A step must not stop halfway because nobody reads its output.
    _ = writeln!(out, "{}", terminal::printable(&line.to_string())).and_then(|()| out.flush());
}
