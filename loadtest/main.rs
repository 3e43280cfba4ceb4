//! The load test: usher beside the transport floor, interleaved, so that every result is a ratio.

mod fire;
mod floor;
mod generator;
mod plot;
mod report;
mod suite;
mod support;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

// The floor must not lose to usher for want of the same allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Measures usher beside a server that does nothing, and writes a table, JSON and a plot.
#[derive(Parser)]
#[command(args_conflicts_with_subcommands = true, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    suite: suite::Args,
}

#[derive(Subcommand)]
enum Command {
    /// Put load on a webhook that is already running
    Fire(fire::Args),
    /// Serve the transport floor: a webhook that allows everything unparsed
    Floor(floor::Args),
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let result = match cli.command {
        Some(Command::Fire(args)) => fire::run(&args),
        Some(Command::Floor(args)) => floor::run(&args),
        None => suite::run(&cli.suite),
    };
    result.inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn runtime() -> Result<tokio::runtime::Runtime> {
    Ok(tokio::runtime::Builder::new_current_thread().enable_all().build()?)
}

fn read(path: &std::path::Path) -> Result<Vec<u8>> {
    Ok(std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?)
}

fn provider() -> std::sync::Arc<rustls::crypto::CryptoProvider> {
    rustls::crypto::aws_lc_rs::default_provider().into()
}
