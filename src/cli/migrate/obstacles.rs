//! What would make the move change how the cluster behaves.

use std::collections::BTreeSet;

use super::kyverno::Kyverno;
use super::objects::{all, path_of};
use super::rights::Needs;
use super::values::LOST_FLAGS;
use crate::cli::Result;
use crate::cli::doctor::title;
use crate::cli::report::one_line;
use crate::cli::survey::{Survey, texts};
use crate::cluster::kinds::Role;
use crate::cluster::mode::KYVERNO_MUTATING;
use crate::cluster::webhooks::{Configuration, Stage};
use crate::kube::{AccessChecker, Api, Collection, Discovery, key_of};
use crate::value::Value;

/// So that the plan fits on a screen.
const SHOWN_LINES: usize = 5;
const SHOWN_CHARACTERS: usize = 200;

/// What blocks the take-over, however usher is installed.
pub async fn in_cluster(survey: &Survey, kyverno: &Kyverno) -> Result<Vec<String>> {
    let (entries, usher) = (&survey.catalog.entries, &survey.installation);
    let refused =
        entries.iter().filter_map(|it| Some(format!("usher refuses {}: {}", title(it), it.fault.as_ref()?)));
    let mut found: Vec<_> = refused.collect();
    if Configuration::Resources(Stage::Mutate).name(usher).as_str() <= KYVERNO_MUTATING {
        found.push(
            "the API server must call usher after Kyverno: choose a --name that sorts after kyverno".into(),
        );
    }
    for path in generated_by_kyverno(&survey.api, "mutatingadmissionpolicies").await? {
        let name = path.rsplit('/').next().unwrap_or_default();
        found.push(format!(
            "the MutatingAdmissionPolicy {name} would mutate a second time: switch its generation off in Kyverno"
        ));
    }
    let mut logins: BTreeSet<_> = pull_secrets(kyverno).collect();
    entries
        .iter()
        .filter(|it| !it.kind.namespaced)
        .for_each(|it| add_logins(it.object.value().field("spec"), &mut logins));
    for name in logins {
        let exists_in = async |namespace: &str| {
            let secret = Collection::new("v1", "secrets").within(namespace).named(name).metadata_only();
            all(&survey.api, &secret).await.map(|found| !found.is_empty())
        };
        if exists_in(kyverno.namespace()).await? && !exists_in(&usher.namespace).await? {
            found.push(format!(
                "the registry login {}/{name} is missing in {}: copy that Secret",
                kyverno.namespace(),
                usher.namespace
            ));
        }
    }
    Ok(found)
}

/// What blocks the take-over in the usher that runs as a shadow.
pub async fn in_shadow(survey: &Survey, kyverno: &Kyverno) -> Result<Vec<String>> {
    const AGAIN: &str = "run `usher migrate plan` and `usher migrate shadow` again";
    let mut found = Vec::new();
    if survey.is_on("shadow") {
        found.push("usher is a shadow for good: set its value `shadow` to false".into());
    }
    if survey.is_disabled() {
        found.push("usher's webhooks are disabled: run `usher webhooks enable`".into());
    }
    let counted = survey.flag("exception-namespace");
    for entry in
        survey.catalog.entries.iter().filter(|it| it.kind.role == Role::Exception && kyverno.heeds(it))
    {
        let is_anywhere = entry.kind.is_cel() && survey.is_on("cel-exceptions-anywhere")
            || survey.is_on("tenant-exceptions");
        if !counted.iter().any(|it| is_anywhere || it == "*" || it == key_of(entry.object.value()).0) {
            found.push(format!("{} would stop counting: {AGAIN}", title(entry)));
        }
    }
    let usher = &survey.installation;
    let accounts = [usher.name.clone(), format!("{}-background", usher.name)];
    let mut lacking = Needs::of(survey, kyverno).await?.required;
    for account in accounts {
        lacking = AccessChecker::for_service_account(&survey.api, &usher.namespace, &account)
            .refused(lacking)
            .await?;
    }
    found.extend(lacking.iter().map(|right| format!("usher may not {right}: grant that, or {AGAIN}")));
    Ok(found)
}

/// What changes, and may or may not matter.
pub async fn worth_a_look(survey: &Survey, kyverno: &Kyverno) -> Result<Vec<String>> {
    let lost = LOST_FLAGS.into_iter().filter(|it| kyverno.flag(it) == Some("true"));
    let mut found: Vec<_> = lost.map(|flag| format!("usher has nothing like Kyverno's --{flag}")).collect();
    if !kyverno.volume("ca-certificates").is_null() {
        found.push(
            "Kyverno trusts CAs of yours: copy its value `caCertificates` to your values for usher".into(),
        );
    }
    let settings = kyverno.config_map(&survey.api, "INIT_CONFIG").await?;
    let settings = settings
        .iter()
        .map(|it| ("Kyverno's ConfigMap".to_owned(), it.value().at(&["data", "excludeUsernames"])));
    let policies = survey.catalog.entries.iter().map(|it| (title(it), it.object.value().field("spec")));
    for (title, written) in policies.chain(settings) {
        let text = written.to_string();
        if let Some(account) = kyverno.accounts().find(|it| text.contains(it)) {
            found.push(format!("{title} names the ServiceAccount {account}: add usher's beside it"));
        }
    }
    for name in kyverno.accounts() {
        let path = Collection::new("v1", "serviceaccounts").within(kyverno.namespace()).object(name);
        let Some(account) = survey.api.get_if_exists(&path).await? else { continue };
        let identities = [
            "eks.amazonaws.com/role-arn",
            "iam.gke.io/gcp-service-account",
            "azure.workload.identity/client-id",
        ];
        if identities.iter().any(|key| account.value().at(&["metadata", "annotations"]).get(key).is_some()) {
            found.push(format!(
                "{name} has a cloud identity, so give usher's ServiceAccount one too: see docs/images.md"
            ));
        }
    }
    let generated = generated_by_kyverno(&survey.api, "validatingadmissionpolicies").await?.len();
    if generated > 0 {
        found.push(format!("take-over deletes the ValidatingAdmissionPolicies that Kyverno generated ({generated}), and usher enforces their policies"));
    }
    Ok(found)
}

/// The paths of the admission policies, or of their bindings, that Kyverno has made from its own policies. What a
/// generate rule has made has the same label, but no policy as its owner.
pub async fn generated_by_kyverno(api: &Api, plural: &str) -> Result<Vec<String>> {
    let discovery = Discovery::default().refreshed(api).await?;
    let Some(served) = discovery.versions("admissionregistration.k8s.io", plural).next() else {
        return Ok(Vec::new());
    };
    let labelled = all(api, &served.collection().labelled("app.kubernetes.io/managed-by=kyverno")).await?;
    let is_policys = |object: &Value<'_>| {
        let mut owners = object.at(&["metadata", "ownerReferences"]).items().iter();
        owners.any(|it| it.field("apiVersion").text().contains("kyverno.io/"))
    };
    Ok(labelled.iter().map(|it| it.value()).filter(is_policys).map(path_of).collect())
}

pub fn pull_secrets(kyverno: &Kyverno) -> impl Iterator<Item = &str> {
    kyverno.flag("imagePullSecrets").unwrap_or_default().split(',').filter(|it| !it.is_empty())
}

/// Each engine looks for the Secrets that a policy names in its own namespace.
fn add_logins<'a>(written: Value<'a>, logins: &mut BTreeSet<&'a str>) {
    for (key, member) in written.members() {
        if matches!(key, "imageRegistryCredentials" | "credentials") {
            logins.extend(texts(member.field("secrets")).filter(|it| !it.contains('/')));
        }
        add_logins(member, logins);
    }
    written.items().iter().for_each(|item| add_logins(*item, logins));
}

/// The first few, indented, each on a line.
pub fn shortened(lines: &[String]) -> String {
    let shown =
        lines.iter().take(SHOWN_LINES).map(|it| one_line(it).chars().take(SHOWN_CHARACTERS).collect());
    let rest = (lines.len() > SHOWN_LINES).then(|| format!("and {} more", lines.len() - SHOWN_LINES));
    shown.chain(rest).map(|line: String| format!("  {line}\n")).collect()
}
