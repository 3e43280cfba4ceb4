//! `usher webhooks status|disable|enable`: the emergency switch.

use std::io::Write;

use super::table::Table;
use super::terminal::Palette;
use super::{Error, Exit, Result, terminal};
use crate::cluster::webhooks::{self, Configuration};
use crate::cluster::{Installation, InstallationArgs};
use crate::kube::Api;

/// Apart from 1, which says that the state is unknown.
const DISABLED: Exit = Exit(2);

#[derive(clap::Args)]
pub struct Args {
    action: Action,

    #[command(flatten)]
    installation: InstallationArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Action {
    /// Show whether the API server calls usher. The exit code is 2 if it does not
    Status,
    /// Stop the API server from calling usher. No policy is enforced until `enable`
    Disable,
    /// Enforce policies again
    Enable,
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(args: Args) -> Result<Exit> {
    let (api, installation) = (args.installation.connect().await?, args.installation.installation());
    if args.action == Action::Status {
        return status(&api, &installation).await;
    }
    let disable = args.action == Action::Disable;
    let switched = webhooks::switch(&api, &installation, disable).await?;
    if switched.is_empty() {
        return Err(none_of(&installation));
    }
    let mut out = terminal::stdout();
    for name in switched {
        writeln!(out, "{name} {}", if disable { "disabled" } else { "enabled" })?;
    }
    Ok(Exit::SUCCESS)
}

async fn status(api: &Api, installation: &Installation) -> Result<Exit> {
    let (mut rows, mut is_any_disabled) = (Vec::new(), false);
    for configuration in Configuration::ALL {
        let name = configuration.name(installation);
        let path = configuration.stage().collection().object(&name);
        let Some(stored) = api.get_if_exists(&path).await? else { continue };
        let (is_disabled, hooks) =
            (webhooks::is_disabled(stored.value()), stored.value().field("webhooks").items());
        let failing_closed = hooks.iter().filter(|it| it.field("failurePolicy").text() == "Fail").count();
        let state = if is_disabled { "disabled" } else { "enabled" };
        rows.push(vec![name, state.into(), hooks.len().to_string(), failing_closed.to_string()]);
        is_any_disabled |= is_disabled;
    }
    if rows.is_empty() {
        return Err(none_of(installation));
    }
    let header = vec!["CONFIGURATION", "STATE", "WEBHOOKS", "FAILING CLOSED"];
    Table { header, rows }.write_boxed(&mut terminal::stdout(), Palette::PLAIN)?;
    Ok(if is_any_disabled { DISABLED } else { Exit::SUCCESS })
}

fn none_of(Installation { name, .. }: &Installation) -> Error {
    Error::new(format_args!("no webhook configuration belongs to {name:?}; check --name"))
}
