//! Whether the installation's ServiceAccount may do what usher does whatever the policies are. The API server is asked.

use futures_util::{StreamExt, TryStreamExt, stream};

use super::diagnosis::Finding;
use crate::cli::report::listed;
use crate::cli::survey::Survey;
use crate::cluster::kinds::{KINDS, Role};
use crate::cluster::webhooks::{Configuration, Stage};
use crate::controllers::permissions::Controller;
use crate::kube::{AccessChecker, ApiError, ResourceAttributes};

const ADMISSION: &str = "admissionregistration.k8s.io";
const RBAC: &str = "rbac.authorization.k8s.io";

const FOLLOW: &[&str] = &["list", "watch"];
const READ: &[&str] = &["get", "list", "watch"];

const CONCURRENT_REVIEWS: usize = 8;

/// Rights that one finding names, before it only counts the rest.
pub const SHOWN: usize = 8;

#[derive(Default)]
struct Need {
    verbs: &'static [&'static str],
    group: &'static str,
    /// Perhaps with `/SUBRESOURCE`.
    resource: String,
    namespace: String,
    name: String,
}

fn need(verbs: &'static [&'static str], group: &'static str, resource: &str) -> Need {
    Need { verbs, group, resource: resource.into(), ..Need::default() }
}

pub struct Account {
    name: String,
    /// `NAMESPACE/NAME`
    pub title: String,
    pub access: AccessChecker,
}

pub struct Accounts {
    admission: Account,
    /// That of the Pods with `--role background`, if there are any.
    background: Option<Account>,
}

impl Accounts {
    pub async fn find(survey: &Survey) -> Result<Self, Finding> {
        let name = &survey.installation.name;
        let admission =
            Account::find(survey, survey.pod().field("serviceAccountName").as_str().unwrap_or(name)).await?;
        let is_separate = survey.flag("role").is_some_and(|role| role == "admission") && !survey.is_shadow();
        let background = if is_separate {
            Some(Account::find(survey, &format!("{name}-background")).await?)
        } else {
            None
        };
        Ok(Self { admission, background })
    }

    pub fn of(&self, controller: Controller) -> &Account {
        self.background.as_ref().filter(|_| controller != Controller::Admission).unwrap_or(&self.admission)
    }
}

impl Account {
    async fn find(survey: &Survey, name: &str) -> Result<Self, Finding> {
        let (namespace, all) =
            (&survey.installation.namespace, survey.installation.collection("v1", "serviceaccounts"));
        let (title, found) =
            (format!("{namespace}/{name}"), survey.api.get_if_exists(&all.object(name)).await);
        if found.map_err(|error| Finding::unchecked(error.to_string()))?.is_none() {
            let message = format!("there is no ServiceAccount {title}");
            return Err(match survey.deployment {
                Some(_) => Finding::fault(message, "install the chart or the manifests again"),
                None => Finding::unchecked(message),
            });
        }
        Ok(Self {
            name: name.into(),
            title,
            access: AccessChecker::for_service_account(&survey.api, namespace, name),
        })
    }

    async fn lacks(&self, needs: &[Need]) -> Result<Option<Finding>, ApiError> {
        let asked = stream::iter(needs).map(|need| refused(&self.access, need)).buffered(CONCURRENT_REVIEWS);
        let (refused, name): (Vec<String>, _) = (asked.try_concat().await?, &self.name);
        Ok((!refused.is_empty()).then(|| {
            Finding::fault(
                format!("{} may not {}", self.title, summary(refused, SHOWN)),
                format!("restore the roles and bindings whose names start with {name}: install the chart or the manifests again"),
            )
        }))
    }
}

pub async fn missing(survey: &Survey, accounts: &Accounts) -> Result<Vec<Finding>, ApiError> {
    let (mut of_admission, of_background) = (admission_needs(survey), background_needs(survey));
    let separate = match &accounts.background {
        Some(account) => account.lacks(&of_background).await?,
        None => {
            of_admission.extend(of_background);
            None
        }
    };
    Ok(accounts.admission.lacks(&of_admission).await?.into_iter().chain(separate).collect())
}

/// The first `shown` of `all`, and how many follow.
pub fn summary(all: impl IntoIterator<Item = String>, shown: usize) -> String {
    let mut all = all.into_iter();
    let first: Vec<_> = all.by_ref().take(shown).collect();
    let more = Some(all.count()).filter(|&count| count > 0).map(|count| format!("and {count} more"));
    listed(first.into_iter().chain(more))
}

/// `VERB/VERB RESOURCE`, if any verb of `need` is refused.
async fn refused(access: &AccessChecker, need: &Need) -> Result<Vec<String>, ApiError> {
    let (resource, subresource) = need.resource.split_once('/').unwrap_or((&need.resource, ""));
    let wanted = need.verbs.iter().map(|verb| ResourceAttributes {
        verb,
        group: need.group.into(),
        resource: resource.into(),
        subresource: subresource.into(),
        namespace: need.namespace.clone(),
        name: need.name.clone(),
    });
    let verbs: Vec<_> = access.refused(wanted.collect()).await?.iter().map(|it| it.verb).collect();
    let words = format!("{} {} {}", verbs.join("/"), need.resource, need.name);
    Ok(Vec::from_iter((!verbs.is_empty()).then(|| words.trim_end().to_owned())))
}

fn admission_needs(survey: &Survey) -> Vec<Need> {
    let installation = &survey.installation;
    let in_namespace = |need: Need, name: &str| Need {
        namespace: installation.namespace.clone(),
        name: name.into(),
        ..need
    };
    let mut needs = vec![
        need(READ, "", "namespaces"),
        need(READ, "", "configmaps"),
        need(FOLLOW, "apiextensions.k8s.io", "customresourcedefinitions"),
        need(FOLLOW, "apiregistration.k8s.io", "apiservices"),
        need(FOLLOW, RBAC, "rolebindings"),
        need(FOLLOW, RBAC, "clusterrolebindings"),
        Need { name: installation.name.clone(), ..need(FOLLOW, RBAC, "clusterroles") },
        need(&["list", "watch", "create"], ADMISSION, "mutatingwebhookconfigurations"),
        need(&["list", "watch", "create"], ADMISSION, "validatingwebhookconfigurations"),
        in_namespace(need(&["create"], "coordination.k8s.io", "leases"), ""),
        in_namespace(
            need(&["get", "list", "watch", "patch"], "coordination.k8s.io", "leases"),
            &installation.name,
        ),
    ];
    for configuration in Configuration::ALL {
        let stage = if configuration.stage() == Stage::Mutate { "mutating" } else { "validating" };
        let update = need(&["update"], ADMISSION, &format!("{stage}webhookconfigurations"));
        needs.push(Need { name: configuration.name(installation), ..update });
    }
    if survey.flag("tls-cert").is_none() {
        needs.push(in_namespace(need(&["create"], "", "secrets"), ""));
        let own = [installation.ca_secret(), installation.tls_secret()];
        needs.extend(
            own.iter().map(|name| in_namespace(need(&["list", "watch", "patch"], "", "secrets"), name)),
        );
    }
    let reads_exceptions = survey.flag("exception-namespace").is_some();
    let kinds =
        || KINDS.iter().filter(|kind| kind.watched && (kind.role != Role::Exception || reads_exceptions));
    needs.extend(kinds().map(|kind| need(FOLLOW, kind.group, &kind.plural())));
    if !survey.is_shadow() {
        needs.push(need(&["create"], "events.k8s.io", "events"));
        let exceptions = kinds().filter(|kind| kind.role == Role::Exception);
        needs.extend(exceptions.map(|kind| need(&["patch"], kind.group, "policyexceptions/status")));
        let policies = kinds().filter(|kind| kind.role == Role::Policy);
        needs
            .extend(policies.map(|kind| need(&["update"], kind.group, &format!("{}/status", kind.plural()))));
    }
    needs
}

fn background_needs(survey: &Survey) -> Vec<Need> {
    if survey.is_shadow() {
        return Vec::new();
    }
    let in_namespace = |need| Need { namespace: survey.installation.namespace.clone(), ..need };
    let reports = if survey.is_on("openreports") {
        [("openreports.io", "reports"), ("openreports.io", "clusterreports")]
    } else {
        [("wgpolicyk8s.io", "policyreports"), ("wgpolicyk8s.io", "clusterpolicyreports")]
    };
    let mut needs = vec![
        in_namespace(need(&["create", "update", "delete"], "", "configmaps")),
        in_namespace(need(&["get", "list", "watch", "delete"], "", "secrets")),
    ];
    needs.extend(reports.map(|(group, resource)| {
        need(&["get", "list", "watch", "create", "update", "delete"], group, resource)
    }));
    let cleanups = KINDS.iter().filter(|kind| kind.role == Role::CleanupPolicy);
    needs.extend(cleanups.map(|kind| need(&["patch"], kind.group, &format!("{}/status", kind.plural()))));
    needs
}
