//! Whether usher may do what the policies ask: look up, generate, mutate existing objects, clean up and scan.

use std::collections::BTreeSet;

use super::diagnosis::Finding;
use super::permissions::{Accounts, summary};
use super::policies::title;
use crate::cli::survey::Survey;
use crate::controllers::permissions::{Controller, Permission, cluster_roles, is_granted, needed_by};
use crate::kube::ApiError;
use crate::value::yaml;

/// Policies that one finding names, before it only counts the rest.
const SHOWN: usize = 3;

/// One finding for each controller that lacks something, with the ClusterRole that grants it.
pub async fn missing(survey: &Survey, accounts: &Accounts) -> Result<Vec<Finding>, ApiError> {
    let mut lacking: Vec<(Permission, String)> = Vec::new();
    for entry in &survey.catalog.entries {
        for permission in needed_by(entry, &survey.discovery, &survey.installation.namespace) {
            let access = &accounts.of(permission.controller).access;
            if is_at_work(survey, permission.controller)
                && !is_granted(&survey.api, access, &permission.attributes).await?
            {
                lacking.push((permission, title(entry)));
            }
        }
    }
    lacking.sort_by_key(|(permission, _)| permission.controller);
    let by_controller = lacking.chunk_by(|(left, _), (right, _)| left.controller == right.controller);
    Ok(by_controller.filter_map(|lacking| finding(survey, accounts, lacking)).collect())
}

fn is_at_work(survey: &Survey, controller: Controller) -> bool {
    match controller {
        Controller::Admission => true,
        _ if survey.is_shadow() => false,
        Controller::Reports => survey.flag("background-scan").is_none_or(|it| it != "false"),
        Controller::Background | Controller::Cleanup => true,
    }
}

fn finding(survey: &Survey, accounts: &Accounts, lacking: &[(Permission, String)]) -> Option<Finding> {
    let controller = lacking.first()?.0.controller;
    let permissions = lacking.iter().map(|(permission, _)| permission);
    let rights: BTreeSet<_> = permissions.clone().map(|it| it.attributes.to_string()).collect();
    let policies: BTreeSet<_> = lacking.iter().map(|(_, policy)| policy.clone()).collect();
    let work = match controller {
        Controller::Admission => "the reviews",
        Controller::Background => "the background rules",
        Controller::Cleanup => "the cleanup",
        Controller::Reports => "the reports",
    };
    let message = format!(
        "for {work} of {}, {} may not {}",
        summary(policies, SHOWN),
        accounts.of(controller).title,
        summary(rights, super::permissions::SHOWN),
    );
    let role = cluster_roles(&survey.installation.name, permissions).pop()?;
    let fix = format!("apply the ClusterRole {} below", role["metadata"]["name"].as_str()?);
    // Without reports the policies are enforced all the same, and a team may well keep Secrets from usher.
    let level = if controller == Controller::Reports { Finding::warning } else { Finding::fault };
    Some(level(message, fix).with_manifest(yaml::to_string(&role)))
}
