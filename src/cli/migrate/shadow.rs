//! `usher migrate shadow`. usher is installed as it will stay, and is a shadow because it finds Kyverno in force.

use std::path::Path;

use serde_json::{Value as Json, json};

use super::helm::Release;
use super::kyverno::Kyverno;
use super::objects::{apply, is_rolled_out, path_of};
use super::plan::{RBAC_FILE, VALUES_FILE};
use super::{Migration, say};
use crate::cli::{Error, Exit, Result};
use crate::cluster::mode::Mode;
use crate::cluster::webhooks::probe;
use crate::kube::{ApiError, Collection};
use crate::value::{Document, yaml};

pub async fn run(
    migration: &Migration,
    folder: &Path,
    chart: Option<&str>,
    helm_flags: &[String],
) -> Result<Exit> {
    let (api, usher, kyverno) = (&migration.api, &migration.usher, Kyverno::find(&migration.api).await?);
    if migration.mode().await? != Mode::Shadow {
        return Err(Error::new("the take-over has begun: go on with it, or run `usher migrate undo`"));
    }
    let deployment = usher.collection("apps/v1", "deployments").object(&usher.name);
    if kyverno.footprint.git_ops.is_none() {
        install(
            migration,
            &kyverno,
            folder,
            chart.ok_or_else(|| Error::new("name usher's chart with --chart"))?,
            helm_flags,
        )
        .await?;
    } else if api.get_if_exists(&deployment).await?.is_none() {
        let (values, rbac) = (folder.join(VALUES_FILE), folder.join(RBAC_FILE));
        say("Add these to Git. Then run this step again.");
        say(format_args!(
            "  usher's chart in the namespace {}, with the values {}",
            usher.namespace,
            values.display()
        ));
        say(format_args!("  the objects of {}", rbac.display()));
        say(format_args!(
            "  {}, in Kyverno's values, unless usher passes your policies",
            exclusion(migration)
        ));
        return Ok(Exit::FAILURE);
    }
    migration.wait_until("usher's Pods are ready", async || is_rolled_out(api, &deployment).await).await?;
    migration.until_usher_is(Mode::Shadow).await?;
    let what = "the API server reaches usher, which a firewall or a NetworkPolicy can prevent";
    migration.wait_until(what, async || Ok(probe(api, usher).await.is_ok())).await?;
    say(
        "usher runs as Kyverno's shadow. Its log says `would have denied` for each request that it would deny.",
    );
    say("Next: usher migrate take-over");
    Ok(Exit::SUCCESS)
}

async fn install(
    migration: &Migration,
    kyverno: &Kyverno,
    folder: &Path,
    chart: &str,
    helm_flags: &[String],
) -> Result<()> {
    let (api, release) = (&migration.api, Release::of_usher(migration));
    let (values, rbac) = (folder.join(VALUES_FILE).display().to_string(), folder.join(RBAC_FILE));
    let rbac = std::fs::read(&rbac)
        .map_err(|error| {
            Error::new(format_args!("cannot read {}: {error}; run `usher migrate plan`", rbac.display()))
        })
        .and_then(|bytes| parse(bytes, RBAC_FILE))?;
    let mut arguments = vec![chart, "--values", &values];
    arguments.extend(helm_flags.iter().map(String::as_str));
    let rendered = parse(release.run(migration, "template", &arguments)?.into(), "the chart")?;

    let refused = |object: &Json, error: ApiError| {
        let (kind, name) = (object["kind"].as_str().unwrap_or_default(), &object["metadata"]["name"]);
        Error::new(format_args!(
            "the cluster refuses usher's {kind} {name}: {error}\nIf a policy is the cause, pass values that satisfy it, \
             or add {} to Kyverno's values, or run every step with --namespace {}",
            exclusion(migration),
            kyverno.namespace(),
        ))
    };
    let namespaces = Collection::new("v1", "namespaces");
    if api.get_if_exists(&namespaces.object(&release.namespace)).await?.is_none() {
        let namespace = json!({"kind": "Namespace", "metadata": {"name": release.namespace}});
        api.create(&namespaces.path(), &namespace).await.map_err(|error| refused(&namespace, error))?;
    }
    let path = |object: &Json| path_of(Document::from_json(object).value());
    for object in rendered.iter().chain(&rbac) {
        match apply(api, &path(object), object, true).await {
            // A dry run does not see the objects that would have been made before.
            Err(error) if !error.is_not_found() => return Err(refused(object, error)),
            _ => {}
        }
    }
    say("The policies in force admit usher's objects.");
    for object in &rbac {
        apply(api, &path(object), object, false).await.map_err(|error| refused(object, error))?;
    }
    // Helm refuses to go on with a release whose installation was interrupted.
    if release.revision(api).await?.is_some_and(|it| it.is_pending_install()) {
        release.run(migration, "uninstall", &[])?;
    }
    arguments.push("--install");
    release.run(migration, "upgrade", &arguments)?;
    say("usher is installed.");
    Ok(())
}

fn parse(bytes: Vec<u8>, source: &str) -> Result<Vec<Json>> {
    let objects = yaml::text_of(bytes).and_then(|text| yaml::parse(&text));
    let objects =
        objects.map_err(|it| Error::new(format_args!("{source}, line {}: {}", it.line, it.message)))?;
    Ok(objects.into_iter().filter(Json::is_object).collect())
}

fn exclusion(migration: &Migration) -> String {
    format!("config.resourceFiltersIncludeNamespaces: [{}]", migration.usher.namespace)
}
