//! `usher webhooks disable|enable`: the emergency switch.

use std::io::Write;

use super::{Error, Exit, Result, terminal};
use crate::cluster::{InstallationArgs, webhooks};

#[derive(clap::Args)]
pub struct Args {
    action: Action,

    #[command(flatten)]
    installation: InstallationArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Action {
    /// Stop the API server from calling usher. No policy is enforced until `enable`
    Disable,
    /// Enforce policies again
    Enable,
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(args: Args) -> Result<Exit> {
    let (api, installation) = (args.installation.connect().await?, args.installation.installation());
    let disable = args.action == Action::Disable;
    let switched = webhooks::switch(&api, &installation, disable).await?;
    if switched.is_empty() {
        let name = &installation.name;
        return Err(Error::new(format_args!("no webhook configuration belongs to {name:?}; check --name")));
    }
    let mut out = terminal::stdout();
    for name in switched {
        writeln!(out, "{name} {}", if disable { "disabled" } else { "enabled" })?;
    }
    Ok(Exit::SUCCESS)
}
