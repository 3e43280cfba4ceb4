//! `usher migrate plan`.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use serde_json::Value as Json;

use super::gatekeeper::Gatekeeper;
use super::kyverno::{ADMISSION, GitOps, Kyverno};
use super::objects::as_yaml;
use super::rights::{Grants, Needs};
use super::verdicts::Comparison;
use super::{Migration, obstacles, protect, say, values};
use crate::cli::report::{listed, one_line};
use crate::cli::survey::Survey;
use crate::cli::{Error, Exit, Result};
use crate::cluster::catalog::Entry;
use crate::cluster::config::Config;
use crate::cluster::kinds::Role;
use crate::cluster::mode::Mode;
use crate::kube::Api;
use crate::lookups::images::{self, Images};
use crate::lookups::live::{Gate, Live};
use crate::value::{Document, Value, yaml};

pub const VALUES_FILE: &str = "values.yaml";
pub const RBAC_FILE: &str = "rbac.yaml";
const FINDINGS_FILE: &str = "findings.txt";

const RESPONSE_LIMIT: usize = 16 << 20;

const HEADING: &str =
    "# `usher migrate plan` writes this file anew each time, so keep your own changes in another.\n";

pub async fn run(migration: &Migration, folder: &Path) -> Result<Exit> {
    let api = &migration.api;
    let (kyverno, gatekeeper) = (Kyverno::if_installed(api).await?, Gatekeeper::find(api).await?);
    if kyverno.is_none() && gatekeeper.is_none() {
        return Err(Error::new(
            "the cluster has no Deployment of Kyverno 1.10 or later, and none of Gatekeeper",
        ));
    }
    let (mut is_blocked, has_kyverno) = (false, kyverno.is_some());
    if let Some(kyverno) = kyverno {
        is_blocked |= for_kyverno(migration, kyverno, folder).await?;
    }
    if let Some(gatekeeper) = gatekeeper {
        if has_kyverno {
            say("");
        }
        is_blocked |= for_gatekeeper(api, &gatekeeper, &folder.join("gatekeeper")).await?;
    }
    Ok(Exit::failure_if(is_blocked))
}

/// Says whether anything blocks the move.
async fn for_gatekeeper(api: &Api, gatekeeper: &Gatekeeper, folder: &Path) -> Result<bool> {
    let entries = &gatekeeper.catalog.entries;
    let backup = back_up(folder, entries.iter().map(|it| &*it.object))?;
    write(folder, VALUES_FILE, &format!("{HEADING}{}", yaml::to_string(&gatekeeper.values())))?;
    write(folder, RBAC_FILE, &format!("{HEADING}{}", as_yaml([gatekeeper.role()])))?;
    let sections = [
        ("Blocks the move".to_owned(), gatekeeper.blocking()),
        ("Totals that differ from Gatekeeper's audit".to_owned(), gatekeeper.differences(api).await?),
        ("Worth a look".to_owned(), gatekeeper.worth_a_look()),
    ];
    let introduction = format!("Gatekeeper in the namespace {}", gatekeeper.namespace);
    say(summary(&introduction, &carried(entries), &sections, folder, &backup)?
        + "Left to do: the steps in docs/gatekeeper.md");
    Ok(!sections[0].1.is_empty())
}

/// Says whether anything blocks the take-over.
async fn for_kyverno(migration: &Migration, kyverno: Kyverno, folder: &Path) -> Result<bool> {
    let api = &migration.api;
    let mut survey = Survey::take(api.clone(), migration.usher.clone()).await?;
    survey.catalog.entries.retain(|entry| entry.kind.role != Role::Gatekeeper);
    let maps =
        [kyverno.config_map(api, "INIT_CONFIG").await?, kyverno.config_map(api, "METRICS_CONFIG").await?];
    let [settings, metrics] =
        maps.each_ref().map(|map| map.as_ref().map_or(Value::Null, |it| it.value().field("data")));
    let (entries, needs) = (&survey.catalog.entries, Needs::of(&survey, &kyverno).await?);

    let backup = back_up(folder, entries.iter().map(|it| &*it.object).chain(maps.iter().flatten()))?;
    let values = values::of(&kyverno, settings, metrics, entries, &migration.usher);
    write(folder, VALUES_FILE, &format!("{HEADING}{}", yaml::to_string(&values)))?;
    let grants = Grants::of(&survey, &kyverno, &needs).await?.objects();
    write(folder, RBAC_FILE, &format!("{HEADING}{}", as_yaml(grants)))?;

    let carried = carried(entries);
    let blocking = obstacles::in_cluster(&survey, &kyverno).await?;
    let mut notes = obstacles::worth_a_look(&survey, &kyverno).await?;
    notes.extend(
        needs.withheld.iter().map(|it| {
            format!("a policy needs the right to {it}, which Kyverno lacks and usher is not given")
        }),
    );
    let comparison = compare(&mut survey, &kyverno, settings).await?;
    let sections = [
        ("Blocks the take-over".to_owned(), blocking),
        (
            format!("Verdicts that differ from Kyverno's reports (objects compared: {})", comparison.objects),
            comparison.lines(),
        ),
        ("Worth a look".to_owned(), notes),
    ];

    let screen = summary(&introduction(&kyverno), &carried, &sections, folder, &backup)?;
    say(format_args!(
        "{screen}Left to do: usher migrate {}",
        steps_left(migration, &survey, &kyverno).await?
    ));
    Ok(!sections[0].1.is_empty())
}

/// Gives the name of the file.
fn back_up<'d>(folder: &Path, objects: impl Iterator<Item = &'d Document>) -> Result<String> {
    let name = format!("backup-{}.yaml", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ"));
    write(folder, &name, &as_yaml(objects.map(restorable))).map(|()| name)
}

fn carried(entries: &[Entry]) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    entries
        .iter()
        .filter(|it| it.fault.is_none())
        .for_each(|it| *counts.entry(it.kind.kind).or_default() += 1);
    listed(counts.iter().map(|(kind, count)| format!("{count} {kind}")))
}

/// Writes all findings to their file, and gives what fits on a screen.
fn summary(
    introduction: &str,
    carried: &str,
    sections: &[(String, Vec<String>)],
    folder: &Path,
    backup: &str,
) -> Result<String> {
    let (mut screen, mut findings) = (String::new(), String::new());
    writeln!(
        screen,
        "{}\n\nCarries over: {}",
        introduction,
        if carried.is_empty() { "no policy" } else { carried }
    )?;
    for (title, lines) in sections {
        writeln!(
            screen,
            "\n{title}: {}",
            if lines.is_empty() { "none".into() } else { lines.len().to_string() }
        )?;
        screen += &obstacles::shortened(lines);
        writeln!(findings, "{title}:")?;
        lines.iter().try_for_each(|line| writeln!(findings, "  {}", one_line(line)))?;
    }
    write(folder, FINDINGS_FILE, &findings)?;
    writeln!(
        screen,
        "\nWritten to {}: {backup}, {VALUES_FILE}, {RBAC_FILE}, {FINDINGS_FILE}",
        folder.display()
    )?;
    Ok(screen)
}

fn introduction(kyverno: &Kyverno) -> String {
    let image =
        kyverno.pod(ADMISSION).field("containers").items().first().map_or("", |it| it.field("image").text());
    let manager = match (kyverno.footprint.git_ops, &kyverno.footprint.release) {
        (Some(GitOps::ArgoCd), _) => "Argo CD".into(),
        (Some(GitOps::Flux), _) => "Flux".into(),
        (None, Some(release)) => format!("the Helm release {}", release.name),
        (None, None) => "plain manifests".into(),
    };
    format!("Kyverno ({image}) in the namespace {}, from {manager}", kyverno.namespace())
}

async fn steps_left(migration: &Migration, survey: &Survey, kyverno: &Kyverno) -> Result<String> {
    let steps = [
        ("protect", protect::is_protected(&migration.api, &kyverno.footprint).await?),
        ("shadow", survey.deployment.is_some()),
        ("take-over", migration.mode().await.is_ok_and(|mode| mode == Mode::InForce)),
        ("finish", false),
    ];
    Ok(listed(steps.into_iter().filter(|(_, is_done)| !is_done).map(|(step, _)| step)))
}

/// Under Kyverno's settings, and with the exceptions that Kyverno heeds.
async fn compare(survey: &mut Survey, kyverno: &Kyverno, settings: Value<'_>) -> Result<Comparison> {
    survey.catalog.entries.retain(|entry| kyverno.heeds(entry));
    let snapshot =
        survey.catalog.snapshot(Config::parse(settings, &mut Vec::new()).engine_settings(&survey.discovery));
    let image_pull_secrets = obstacles::pull_secrets(kyverno).map(String::from).collect();
    let secrets = Some((survey.api.clone(), kyverno.namespace().to_owned()));
    let images = Images::new(
        &images::Args { image_pull_secrets, ..Default::default() },
        Gate::default(),
        secrets,
        true,
    );
    let live = Live::new(survey.api.clone(), Gate::default(), RESPONSE_LIMIT)
        .with_images(images.map_err(Error::new)?);
    live.globals().set(survey.catalog.globals(), usize::MAX);
    Comparison::make(survey, &snapshot, &live).await
}

/// As `kubectl create` takes it.
fn restorable(object: &Document) -> Json {
    let mut object = object.value().to_json();
    object.as_object_mut().map(|it| it.shift_remove("status"));
    if let Some(metadata) = object["metadata"].as_object_mut() {
        metadata.retain(|key, _| ["name", "namespace", "labels", "annotations"].contains(&key.as_str()));
    }
    object
}

/// Policies can hold secrets, so others may not enter the folder.
fn write(folder: &Path, name: &str, text: &str) -> Result<()> {
    let path = folder.join(name);
    let written = DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(folder)
        .and_then(|()| std::fs::write(&path, text));
    written.map_err(|error| Error::new(format_args!("cannot write {}: {error}", path.display())))
}
