//! `usher crds`: the CustomResourceDefinitions, for `kubectl apply -f -`.

use std::io::Write;

use super::{Error, Exit, Result, terminal};
use crate::cluster::crds;
use crate::value::yaml;

#[derive(clap::Args)]
pub struct Args {
    /// Also print those of openreports.io, for `usher serve --openreports`
    #[arg(long)]
    openreports: bool,
    /// Print only those of this kind
    #[arg(long)]
    kind: Option<String>,
}

pub fn run(args: &Args) -> Result<Exit> {
    let mut out = terminal::stdout();
    let mut definitions: Vec<_> = crds::definitions(args.openreports).collect();
    if let Some(kind) = &args.kind {
        definitions.retain(|it| it["spec"]["names"]["kind"] == *kind);
        if definitions.is_empty() {
            return Err(Error::new(format_args!("usher has no CRD for the kind {kind:?}")));
        }
    }
    for definition in definitions {
        write!(out, "---\n{}", yaml::to_string(&definition))?;
    }
    Ok(Exit::SUCCESS)
}
