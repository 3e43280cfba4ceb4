//! The command line. Each subcommand is a file or folder with an `Args` and a `run(Args) -> Result<Exit>`.

mod annotations;
mod apply;
mod check;
mod completion;
mod convert;
mod crds;
mod create;
mod docs;
mod doctor;
mod exceptions;
mod exit;
mod explain;
mod go_flags;
mod jp;
mod junit;
mod migrate;
mod oci;
mod offline;
mod progress;
mod remote;
pub mod replay;
mod report;
mod schema;
mod serve;
mod survey;
mod table;
mod terminal;
mod test;
mod version;
mod violations;
mod webhooks;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use self::exit::{Error, Exit, Result};

/// A Kubernetes admission gateway that runs Kyverno's policies unchanged.
#[derive(Parser)]
#[command(name = "usher", version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Serve the admission webhook
    Serve(Box<serve::Args>),
    /// Apply policies to resources in files or in a cluster
    Apply(Box<apply::Args>),
    /// Run the tests that kyverno-test.yaml files describe
    Test(Box<test::Args>),
    /// Find what loads but cannot be meant, without any resource
    Check(check::Args),
    /// Show why each rule did what it did with a resource, or did not apply
    Explain(Box<explain::Args>),
    /// Convert classic policies to CEL, and show that nothing changes
    Convert(Box<convert::Args>),
    /// Examine an installation, and say how to fix what is wrong
    Doctor(doctor::Args),
    /// Sum up the standing violations of one or several clusters
    Report(violations::Args),
    /// List the exceptions, with when each was last used and when it expires
    Exceptions(exceptions::Args),
    /// Move from a running Kyverno, step by step
    Migrate(migrate::Args),
    /// Push policies to a registry, or pull them
    Oci(Box<oci::Args>),
    /// Show what new policies would change for recorded requests
    Replay(replay::Args),
    /// Print the CustomResourceDefinitions, for `kubectl apply -f -`
    Crds(crds::Args),
    /// Print the JSON Schema of policies and exceptions, for editors
    Schema(schema::Args),
    /// Show whether the webhooks are on, or switch them off in an emergency
    Webhooks(webhooks::Args),
    /// Print a shell's completion script
    Completion(completion::Args),
    /// Try out JMESPath expressions
    Jp(jp::Args),
    /// Write a test, values, an exception or another file that usher reads
    Create(create::Args),
    /// Write the reference of this command line, as Markdown files
    Docs(docs::Args),
    /// Print the version
    Version(version::Args),
}

impl Command {
    fn run(self) -> Result<Exit> {
        match self {
            Self::Serve(args) => serve::run(*args),
            Self::Apply(args) => apply::run(*args),
            Self::Test(args) => test::run(*args),
            Self::Check(args) => check::run(&args),
            Self::Report(args) => violations::run(&args),
            Self::Exceptions(args) => exceptions::run(&args),
            Self::Schema(args) => schema::run(&args),
            Self::Explain(args) => explain::run(*args),
            Self::Convert(args) => convert::run(*args),
            Self::Doctor(args) => doctor::run(args),
            Self::Migrate(args) => migrate::run(args),
            Self::Oci(args) => oci::run(*args),
            Self::Replay(args) => replay::run(args),
            Self::Completion(args) => completion::run(args),
            Self::Jp(args) => jp::run(args),
            Self::Crds(args) => crds::run(&args),
            Self::Webhooks(args) => webhooks::run(args),
            Self::Create(args) => create::run(args),
            Self::Docs(args) => docs::run(args),
            Self::Version(args) => version::run(args),
        }
    }
}

/// Runs the subcommand that the process's arguments name.
pub fn main() -> ExitCode {
    let exit = match go_flags::parse(std::env::args_os()) {
        Ok(cli) => cli.command.run().unwrap_or_else(Error::report),
        Err(usage) => {
            // Nothing more can be said if the help cannot be printed.
            let _ = usage.print();
            // clap would exit with 2, which scripts written for Kyverno use as `--warn-exit-code`.
            Exit::failure_if(usage.use_stderr())
        }
    };
    exit.into()
}
