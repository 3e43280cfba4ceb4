//! `usher doctor`: examines an installation, and gives a fix for each finding. It changes nothing.

mod certificates;
mod diagnosis;
mod permissions;
mod policies;
mod service;
mod webhooks;
mod work;

use self::diagnosis::{Check, Diagnosis, Finding};
pub(super) use self::policies::title;
use super::report::Output;
use super::survey::{Survey, unreachable};
use super::{Exit, Result};
use crate::cluster::InstallationArgs;
use crate::cluster::webhooks::{Configuration, probe};
use crate::value::Value;

/// The first with aggregated discovery and match conditions switched on.
const OLDEST_MINOR: u32 = 28;

/// A fault in one of these stops a dry run, which would then only repeat it.
const ON_THE_PATH: [Check; 7] = [
    Check::Crds,
    Check::Configurations,
    Check::Service,
    Check::Endpoints,
    Check::Names,
    Check::Expiry,
    Check::CaBundle,
];

#[derive(clap::Args)]
pub struct Args {
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Output,
    #[command(flatten)]
    installation: InstallationArgs,
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(args: Args) -> Result<Exit> {
    let api = args.installation.connect().await?;
    let mut diagnosis = Diagnosis::default();
    diagnosis.add(Check::Version, version(api.get("/version").await.map_err(unreachable)?.value()));
    if diagnosis.is_sound() {
        examine(&Survey::take(api, args.installation.installation()).await?, &mut diagnosis).await;
    }
    args.output.print(&diagnosis)?;
    Ok(Exit::failure_if(!diagnosis.is_sound()))
}

async fn examine(survey: &Survey, diagnosis: &mut Diagnosis) {
    diagnosis.add(Check::Crds, policies::crds(survey));
    diagnosis.add(Check::Settings, policies::settings(survey));
    diagnosis.add(Check::Ready, policies::readiness(survey));
    diagnosis.add(Check::Kinds, policies::kinds(survey));
    diagnosis.add(Check::Configurations, webhooks::configurations(survey));
    diagnosis.add(Check::Rules, webhooks::rules(survey));
    diagnosis.add(Check::Exact, webhooks::exact_rules(survey));
    webhooks::selectors(survey, diagnosis).await;
    service::own(survey, diagnosis).await;
    certificates::examine(survey, diagnosis).await;
    match permissions::Accounts::find(survey).await {
        Ok(accounts) => {
            diagnosis.attempt(Check::Rbac, permissions::missing(survey, &accounts).await);
            diagnosis.attempt(Check::Work, work::missing(survey, &accounts).await);
        }
        Err(finding) => {
            diagnosis.add(Check::Rbac, vec![finding]);
            diagnosis.skip(&[Check::Work], "the ServiceAccount is not known");
        }
    }
    diagnosis.attempt(Check::Leftovers, service::leftovers(survey).await);
    if ON_THE_PATH.iter().any(|&check| diagnosis.faults(check)) {
        diagnosis.add(Check::DryRun, vec![Finding::unchecked("a fault above is in its way")]);
    } else {
        diagnosis.add(Check::DryRun, dry_run(survey).await);
    }
}

fn version(info: Value<'_>) -> Vec<Finding> {
    // Managed clusters say `28+`.
    let minor = info.field("minor").text().trim_end_matches('+').parse::<u32>();
    let name = info.field("gitVersion").text();
    match minor {
        Ok(OLDEST_MINOR..) => Vec::new(),
        Ok(_) => vec![Finding::fault(
            format!("Kubernetes {name} is too old for usher"),
            format!("upgrade to 1.{OLDEST_MINOR} or later"),
        )],
        Err(_) => vec![Finding::unchecked(format!("the version {name:?} cannot be read"))],
    }
}

async fn dry_run(survey: &Survey) -> Vec<Finding> {
    let Err(error) = probe(&survey.api, &survey.installation).await else { return Vec::new() };
    if error.is_forbidden() {
        return vec![Finding::unchecked(error.to_string())];
    }
    let client = survey.webhooks(Configuration::Verify).first().map(|it| it.field("clientConfig"));
    let target = client.and_then(|it| it.field("url").as_str()).unwrap_or("the webhook port of usher's Pods");
    vec![Finding::fault(
        format!("a dry run did not get through usher: {error}"),
        format!(
            "see that usher runs, and that no firewall or NetworkPolicy keeps the API server from {target}"
        ),
    )]
}
