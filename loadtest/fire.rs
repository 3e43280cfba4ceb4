//! `loadtest fire`: one load on a webhook that is already running.

use std::path::PathBuf;
use std::time::Duration;

use crate::Result;
use crate::generator::{self, Load, Pace, Review, Target};

#[derive(clap::Args)]
pub struct Args {
    /// The webhook, as in https://127.0.0.1:9443/validate
    url: url::Url,
    /// The authority of the webhook's certificate, in PEM
    #[arg(long, value_name = "FILE")]
    ca: PathBuf,
    /// The name in the webhook's certificate [default: the URL's host]
    #[arg(long, value_name = "NAME")]
    server_name: Option<String>,
    /// Files or folders of AdmissionReviews or recordings, sent in turn
    #[arg(long, value_name = "PATH", num_args = 1.., required = true)]
    reviews: Vec<PathBuf>,
    /// Reviews a second, whether or not answers keep up [default: each connection as fast as it can]
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    rate: Option<u32>,
    /// Send bursts of CONNECTIONS reviews and keep only 25 connections between them, as the API server does
    #[arg(long, conflicts_with_all = ["rate", "http2"])]
    bursts: bool,
    /// Reviews in flight at most; with --http2 they share one connection
    #[arg(long, default_value_t = 32, value_parser = clap::value_parser!(u16).range(1..))]
    connections: u16,
    #[arg(long)]
    http2: bool,
    #[arg(long, default_value_t = 10, value_parser = clap::value_parser!(u16).range(1..))]
    seconds: u16,
}

/// Prints the result as JSON.
pub fn run(args: &Args) -> Result {
    let authority = String::from_utf8(crate::read(&args.ca)?)?;
    let target = Target::new(&args.url, &authority, args.server_name.as_deref())?;
    let pace = match args.rate {
        Some(rate) => Pace::Open { rate: rate.into(), patience: Duration::MAX },
        None if args.bursts => Pace::Bursts,
        None => Pace::Closed,
    };
    let load = Load {
        reviews: &Review::read_all(&args.reviews)?,
        pace,
        connections: args.connections.into(),
        http2: args.http2,
        duration: Duration::from_secs(args.seconds.into()),
    };
    let summary = generator::run(args.url.as_str(), &target, &load, || ())?;
    println!("{}", serde_json::to_string_pretty(&summary)?);
    summary.check()
}
