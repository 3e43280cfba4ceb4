//! `usher report`: sums up the violations that the policy reports of one or several clusters hold.

mod csv;
mod gather;
mod html;
mod sums;

use std::io::{self, Write};
use std::path::PathBuf;

use futures_util::future::join_all;
use kube::config::Kubeconfig;

use self::sums::{Dimension, Sums, Violation};
use super::table::Table;
use super::terminal::{self, Palette};
use super::{Error, Exit, Result};

#[derive(clap::Args)]
pub struct Args {
    /// What to sum up by: policy, rule, namespace, kind, severity, category, context, or label:KEY
    #[arg(long, value_delimiter = ',', default_value = "policy", value_name = "WHAT", value_parser = Dimension::parse)]
    by: Vec<Dimension>,
    /// Only the objects in this namespace
    #[arg(short, long)]
    namespace: Option<String>,
    /// Only this policy
    #[arg(long, value_name = "NAME")]
    policy: Option<String>,
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,
    /// The kubeconfig file
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's contexts [default: the current one]
    #[arg(long, value_delimiter = ',', value_name = "NAME")]
    context: Vec<String>,
    /// Every context of the kubeconfig
    #[arg(long, conflicts_with = "context")]
    all_contexts: bool,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    #[value(alias = "text")]
    Table,
    Json,
    Csv,
    /// One page with charts, which needs nothing else
    Html,
}

/// What the clusters said.
#[derive(Default)]
struct Standing {
    contexts: Vec<String>,
    violations: Vec<Violation>,
    /// Why the sums are incomplete.
    gaps: Vec<String>,
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(args: &Args) -> Result<Exit> {
    let (contexts, mut standing) = (contexts(args)?, Standing::default());
    let reads = contexts.iter().map(|(name, is_named)| gather::read(args, name, *is_named));
    for ((name, _), read) in contexts.iter().zip(join_all(reads).await) {
        match read {
            Ok((violations, gaps)) => {
                standing.contexts.push(name.clone());
                standing.violations.extend(violations);
                standing.gaps.extend(gaps.iter().map(|gap| format!("{name}: {gap}")));
            }
            Err(error) => standing.gaps.push(format!("{name}: {error}")),
        }
    }
    standing.gaps.iter().for_each(|gap| terminal::error(terminal::printable(gap)));
    if !standing.contexts.is_empty() {
        print(args, &standing)?;
    }
    Ok(Exit::failure_if(!standing.gaps.is_empty()))
}

/// Each with whether it has to be asked for by name. In a Pod there is no kubeconfig.
fn contexts(args: &Args) -> Result<Vec<(String, bool)>> {
    let kubeconfig = || args.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from);
    let mut names = match args.all_contexts {
        true => kubeconfig()?.contexts.into_iter().map(|it| it.name).collect(),
        false => args.context.clone(),
    };
    names.sort();
    names.dedup();
    if !names.is_empty() {
        Ok(names.into_iter().map(|name| (name, true)).collect())
    } else if args.all_contexts {
        Err(Error::new("the kubeconfig has no context"))
    } else {
        let current = kubeconfig().ok().and_then(|it| it.current_context);
        Ok(vec![(current.unwrap_or_else(|| "this cluster".into()), false)])
    }
}

fn print(args: &Args, standing: &Standing) -> Result<()> {
    let (sums, mut out) = (Sums::of(&standing.violations, &args.by), terminal::stdout());
    match args.output {
        Format::Table => write_table(&mut out, &sums)?,
        Format::Json => {
            let mut json = sums.to_json();
            (json["contexts"], json["gaps"]) =
                (standing.contexts.clone().into(), standing.gaps.clone().into());
            writeln!(out, "{json:#}")?;
        }
        Format::Csv => csv::write(&mut out, &sums)?,
        Format::Html => html::write(&mut out, args, standing, &sums)?,
    }
    Ok(out.flush()?)
}

fn write_table(out: &mut dyn Write, sums: &Sums<'_>) -> io::Result<()> {
    if !sums.rows.is_empty() {
        let header: Vec<_> = sums.header().iter().map(|title| title.to_uppercase()).collect();
        let table = Table {
            header: header.iter().map(String::as_str).collect(),
            rows: sums.cells(sums::NONE).collect(),
        };
        table.write_boxed(out, Palette::PLAIN)?;
    }
    let [fail, warn, error, objects] = sums.total.numbers();
    writeln!(out, "fail: {fail}, warn: {warn}, error: {error}, objects: {objects}")
}
